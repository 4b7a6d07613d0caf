// The viewer. Position n is the table after n moves.
// The game has a title, rules, players and panels. A position has a round, a moment, a headline, standings,
// each panel's parts, and a number by seat for each chart. A move has a seat, an action, a piece and a text.

const MILLISECONDS_A_MOVE = 350;
// Lines differ in more than colour.
const DASHES = ["", "6 2", "2 2", "8 2 2 2", "4 4", "10 3"];

async function unpack(base64) {
  const bytes = Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream).json();
}

const { game, markup, positions, moves, start, notes } = await unpack($("data").textContent);
const { players } = game;
const last = moves.length;
const roundStarts = [...positions.keys()].filter((n) => positions[n].round !== positions[n - 1]?.round);
let now = null;
let timer = null;
let dragging = false;

/** Adds a chart of `lines`, each a list of [position, number]. Returns what moves its cursor. */
function chart(title, lines, digits = 0) {
  const [left, right, top, bottom] = [32, 242, 8, 72];
  const numbers = lines.flat().map(([, number]) => number);
  const low = numbers.reduce((a, b) => Math.min(a, b), 0);
  const high = numbers.reduce((a, b) => Math.max(a, b), low + 10 ** -digits);
  const x = (n) => left + ((right - left) * n) / (last || 1);
  const y = (number) => bottom - ((bottom - top) * (number - low)) / (high - low);
  const svg = shape("svg", { viewBox: "0 0 268 90", role: "img", "aria-label": title });

  for (const number of [low, high]) {
    svg.append(
      shape("path", { class: "grid", d: `M${left} ${y(number)}H${right}` }),
      shape("text", { x: left - 4, y: y(number) + 3, "text-anchor": "end" }, number.toFixed(digits)),
    );
  }
  let free = 0;
  for (const n of roundStarts) {
    if (x(n) < free) continue;
    free = x(n) + 20;
    svg.append(
      shape("path", { class: "grid", d: `M${x(n)} ${top}V${bottom + 3}` }),
      shape("text", { x: x(n), y: bottom + 13, "text-anchor": "middle" }, `${positions[n].round}`),
    );
  }

  const ends = lines.flatMap((line, seat) => (line.length ? [[y(line.at(-1)[1]), seat]] : []));
  let below = 0;
  ends.sort(([a], [b]) => a - b).forEach(([end, seat], place) => {
    below = Math.min(Math.max(end, below + 11), bottom + 11 - 11 * (ends.length - 1 - place));
    const points = lines[seat].map(([n, number]) => `${x(n)},${y(number)}`).join(" ");
    const line = { class: `line seat-${seat}`, "stroke-dasharray": DASHES[seat] };
    svg.append(
      shape("polyline", { ...line, points }, shape("title", {}, players[seat])),
      shape("path", { ...line, d: `M${right + 3} ${below}h12` }),
      shape("text", { class: "name", x: right + 17, y: below + 3.5 }, `${seat}`),
    );
  });

  const cursor = shape("path", { class: "cursor" });
  svg.append(cursor);
  svg.onpointerdown = svg.onpointermove = (event) => {
    if (event.buttons !== 1) return;
    const point = new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());
    go(Math.round(((point.x - left) / (right - left)) * last));
  };
  $("charts").append(make("h2", {}, title), svg);
  return (n) => cursor.setAttribute("d", `M${x(n)} ${top - 4}V${bottom + 3}`);
}

const bySeat = (key, when) => players.map((_, seat) => when.map((n) => [n, positions[n][key][seat]]));
const cursors = CHARTS.map(({ title, key, onceARound }) =>
  chart(title, bySeat(key, onceARound ? [...roundStarts, last] : [...positions.keys()])),
);
if (moves.some((move) => move.values)) {
  const own = (seat) => moves.flatMap((m, n) => (m.seat === seat && m.values ? [[n, m.values[seat]]] : []));
  cursors.push(chart("A policy’s value for its own seat", players.map((_, seat) => own(seat)), 1));
  $("thinking").hidden = false;
}

const table = layTable(game);
// Where the moves lie below the table, the charts scroll with the table.
function placeAnalysis() {
  const stacked = getComputedStyle(document.body).display === "flex";
  const home = document.querySelector(stacked ? "main" : "aside");
  if ($("analysis").parentNode !== home) home.append($("analysis"));
}
placeAnalysis();

const lines = moves.map((move, n) => {
  if (positions[n].moment !== positions[n - 1]?.moment) $("log").append(logHeading(positions[n].moment));
  return $("log").appendChild(Object.assign(logLine(move), { onclick: () => go(n + 1) }));
});
for (const n of roundStarts) $("round").append(new Option(`Round ${positions[n].round}`, n));
$("scrub").max = last;

if (notes) $("notes").append(...noteList(notes));
$("notes").hidden = !notes;
// A link to the present move changes no address, and so has to be followed here.
$("notes").addEventListener("click", (event) => event.target.closest(".note")?.hash === location.hash && follow());

function centreLog() {
  const { offsetTop = 0, offsetHeight = 0 } = lines[now - 1] ?? {};
  $("log").scrollTop = offsetTop - Math.max(0, $("log").clientHeight - offsetHeight) / 2;
}

/** The address holds the move, so that a reload or a link comes back to it. */
function remember(n) {
  try {
    history.replaceState(null, "", `#move=${n}`);
  } catch {
    // A notebook's frame has no address of its own.
  }
}

const moveInAddress = () => Number(location.hash.match(/^#move=(\d+)$/)?.[1] ?? start);

function show(wanted) {
  const n = Math.max(0, Math.min(last, wanted));
  const [position, latest] = [positions[n], moves[n - 1]];
  table.show({ ...position, parts: position.parts.map((own) => own.map((part) => markup[part])) }, latest);
  table.panTo(latest?.piece);
  lines[now - 1]?.classList.remove("current");
  lines[n - 1]?.classList.add("current");
  $("log").classList.toggle("unplayed", n === 0);
  for (const note of $("notes").querySelectorAll(".note")) note.classList.toggle("current", note.hash === `#move=${n}`);
  now = n;
  if (!dragging) remember(n);
  $("result").hidden = !position.standings.length;
  $("result").replaceChildren(make("h2", {}, "Standings"), standings(position.standings, players));
  centreLog(); // in the room that the standings leave

  const next = moves[n];
  const nothing = make("p", { className: "muted" }, "No policy has a choice to make here.");
  $("thinker").textContent = next?.choices ? `${players[next.seat]} weighs; it plays the bold one` : "Policy";
  $("judgement").replaceChildren(...(next?.choices ? judgement(next) : [nothing]));
  for (const moveCursor of cursors) moveCursor(n);
  $("scrub").value = n;
  $("round").value = roundStarts.findLast((first) => first <= n);
  $("count").textContent = `Move ${n} of ${last}`;
}

/** Goes to the move in the address. If a note is about it, the table shows what was to be decided. */
function follow() {
  go(moveInAddress());
  if ($("notes").querySelector(".current")) table.turnTo(positions[now].task, moves[now].seat, moves[now].piece);
}

function pause() {
  clearInterval(timer);
  timer = null;
  $("play").textContent = "Play";
}

function go(n) {
  pause();
  show(n);
}

function playOrPause() {
  if (timer) return pause();
  if (now === last) show(0);
  timer = setInterval(() => (now < last ? show(now + 1) : pause()), MILLISECONDS_A_MOVE);
  $("play").textContent = "Pause";
}

const controls = [
  ["first", "Home", () => go(0)],
  ["round-back", "PageUp", () => go(roundStarts.findLast((n) => n < now) ?? 0)],
  ["back", "ArrowLeft", () => go(now - 1)],
  ["play", " ", playOrPause],
  ["forward", "ArrowRight", () => go(now + 1)],
  ["round-forward", "PageDown", () => go(roundStarts.find((n) => n > now) ?? last)],
  ["last", "End", () => go(last)],
];
for (const [id, , action] of controls) $(id).onclick = action;
$("scrub").oninput = $("round").onchange = (event) => go(Number(event.target.value));

// Space presses a button that the keyboard has reached, but not one that was merely clicked.
let tabbed = true;
addEventListener("pointerdown", () => (tabbed = false));
addEventListener("keydown", (event) => {
  tabbed ||= event.key === "Tab";
  const action = controls.find(([, key]) => key === event.key)?.[2];
  if (!action || event.altKey || event.ctrlKey || event.metaKey) return;
  if (event.key === " " && event.target.matches("select, button")) {
    if (tabbed) return;
    event.target.blur();
  }
  event.preventDefault();
  action();
});
// Browsers limit how often the address may change, so a drag or a held key does so only at its end.
for (const type of ["pointermove", "keydown"]) {
  addEventListener(type, (event) => (dragging = Boolean(event.buttons || event.repeat)), true);
}
for (const type of ["pointerup", "pointercancel", "keyup"]) {
  addEventListener(type, () => {
    if (dragging) remember(now);
    dragging = false;
  });
}
addEventListener("hashchange", follow);
addEventListener("resize", () => {
  placeAnalysis();
  centreLog();
});

follow();
