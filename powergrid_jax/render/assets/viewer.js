// The viewer. Position n is the table after n moves.

const MILLISECONDS_A_MOVE = 350;
// Lines differ in more than colour.
const DASHES = ["", "6 2", "2 2", "8 2 2 2", "4 4", "10 3"];

async function unpack(base64) {
  const bytes = Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream).json();
}

function shape(tag, attributes = {}, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

const { frame, markup, players, positions, moves, start } = await unpack($("data").textContent);
const last = moves.length;
const roundStarts = [...positions.keys()].filter((n) => positions[n].round !== positions[n - 1]?.round);
let now = null;
let timer = null;

/** Adds a chart of `lines`, each a list of [position, number]. Returns what moves its cursor. */
function chart(title, lines, digits = 0) {
  const [left, right, top, bottom] = [30, 292, 8, 72];
  const numbers = lines.flat().map(([, number]) => number);
  const low = numbers.reduce((a, b) => Math.min(a, b), 0);
  const high = numbers.reduce((a, b) => Math.max(a, b), low + 10 ** -digits);
  const x = (n) => left + ((right - left) * n) / (last || 1);
  const y = (number) => bottom - ((bottom - top) * (number - low)) / (high - low);
  const svg = shape("svg", { viewBox: "0 0 316 90", role: "img", "aria-label": title });

  for (const number of [low, high]) {
    svg.append(
      shape("path", { class: "grid", d: `M${left} ${y(number)}H${right}` }),
      shape("text", { x: left - 4, y: y(number) + 3, "text-anchor": "end" }, number.toFixed(digits)),
    );
  }
  let free = 0;
  for (const n of roundStarts) {
    if (x(n) < free) continue;
    free = x(n) + 18;
    svg.append(
      shape("path", { class: "grid", d: `M${x(n)} ${top}V${bottom + 3}` }),
      shape("text", { x: x(n), y: bottom + 13, "text-anchor": "middle" }, `${positions[n].round}`),
    );
  }

  const ends = lines.flatMap((line, seat) => (line.length ? [[y(line.at(-1)[1]), seat]] : []));
  let below = 0;
  ends.sort(([a], [b]) => a - b).forEach(([end, seat], place) => {
    below = Math.min(Math.max(end, below + 10), bottom + 10 - 10 * (ends.length - 1 - place));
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
const cursors = [
  chart("Cities, by round", bySeat("cities", [...positions.keys()])),
  chart("Money as each round starts", bySeat("money", [...roundStarts, last])),
];
if (moves.some((move) => move.values)) {
  const own = (seat) => moves.flatMap((m, n) => (m.seat === seat && m.values ? [[n, m.values[seat]]] : []));
  cursors.push(chart("A policy’s value for its own seat", players.map((_, seat) => own(seat)), 1));
  $("thinking").hidden = false;
}

$("table").innerHTML = frame;
const layers = positions[0].parts.map(() => $("table").firstChild.appendChild(shape("g")));
const lines = moves.map((move, n) => {
  if (positions[n].moment !== positions[n - 1]?.moment) $("log").append(logHeading(positions[n].moment));
  return $("log").appendChild(Object.assign(logLine(move), { onclick: () => go(n + 1) }));
});
for (const n of roundStarts) $("round").append(new Option(`Round ${positions[n].round}`, n));
$("scrub").max = last;

function show(wanted) {
  const n = Math.max(0, Math.min(last, wanted));
  positions[n].parts.forEach((part, layer) => {
    if (part !== positions[now]?.parts[layer]) layers[layer].innerHTML = markup[part];
  });
  markLatest(moves[n - 1]);
  lines[now - 1]?.classList.remove("current");
  lines[n - 1]?.classList.add("current");
  $("log").classList.toggle("unplayed", n === 0);
  $("log").scrollTop = (lines[n - 1]?.offsetTop ?? 0) - $("log").clientHeight / 2;
  now = n;

  const next = moves[n];
  const nothing = make("p", { className: "muted" }, "No policy has a choice to make here.");
  $("thinker").textContent = next?.choices ? `${players[next.seat]} weighs; it plays the bold one` : "Policy";
  $("judgement").replaceChildren(...(next?.choices ? judgement(next) : [nothing]));
  for (const moveCursor of cursors) moveCursor(n);
  $("scrub").value = n;
  $("round").value = roundStarts.findLast((first) => first <= n);
  $("count").textContent = `Move ${n} of ${last}`;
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
addEventListener("keydown", (event) => {
  const action = controls.find(([, key]) => key === event.key)?.[2];
  if (!action || event.altKey || event.ctrlKey || event.metaKey) return;
  if (event.key === " " && event.target.matches("select, button:focus-visible")) return;
  event.preventDefault();
  action();
});

show(start);
