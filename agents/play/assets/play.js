// The play page. The server holds the game; this shows it, and sends what is clicked.

const PROMPTS = {
  draft: () => ["Pick a region", "Click it on the map."],
  choose: (turn) => ["Choose a plant to auction", `You have ${turn.money}.`],
  bid: (turn) => [`Bid for plant ${turn.plant}`, `You have ${turn.money}.`],
  discard: () => ["Scrap a plant", "You have one too many."],
  return: () => ["Give up fuel", "Your plants cannot store it all."],
  buy: (turn) => ["Buy fuel", `You have ${turn.money}, and fuel to power ${turn.fuelled}.`],
  build: (turn) => ["Build", `You have ${turn.money}, and fuel to power ${turn.fuelled}. Prices include the route.`],
  run: (turn) => ["Run your plants", `Cities to power: ${turn.cities}.`],
};
const LOST = "The game cannot be reached. Is python -m agents.play still running? Trying again…";
const WAITING = {
  forLevel: "The new opponents are getting ready. The first time, that can take a minute…",
  forReview: "The champion is going through your moves. The first time, that can take a minute…",
};
const MILLISECONDS = { toAnswer: 60_000, toCompile: 600_000, toRetry: 1000, toRead: 2000 };

let view = null;
let table = null;
let offers = new Map(); // by element of the table: the choice that a click on it makes
let timer = null;
let queue = Promise.resolve();
let queued = 0;

function notify(text) {
  $("notice").textContent = text;
  $("notice").hidden = !text;
}

async function request(path, options) {
  const patience = ["level", "mistakes"].includes(path) ? MILLISECONDS.toCompile : MILLISECONDS.toAnswer;
  try {
    return await (await fetch(path, { ...options, signal: AbortSignal.timeout(patience) })).json();
  } catch {
    return { error: LOST };
  }
}

/** Runs jobs one at a time, so that no click is lost. A job returns how long to rest after it. */
function enqueue(job) {
  clearTimeout(timer);
  document.body.ariaBusy = ++queued > 0;
  queue = queue.then(job).catch(reportError).then((rest) => {
    document.body.ariaBusy = --queued > 0;
    if (!queued) goOn(rest);
  });
}

/** Asks for the game until it comes. */
async function load() {
  let answer;
  while ((answer = await request("game")).error) {
    notify(answer.error);
    for (const id of ["hint", "undo", "save", "level"]) $(id).disabled = true;
    await new Promise((wake) => setTimeout(wake, MILLISECONDS.toRetry));
  }
  notify("");
  show(answer);
}

async function post(command, more = {}) {
  const { version } = view;
  const answer = await request(command, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ version, ...more }),
  });
  if (answer.error) return recover(command, answer.error, version);
  if (answer.saved) return showSaved(answer);
  if (answer.hint) return showHint(answer.hint);
  notify("");
  show(answer);
}

async function recover(command, error, version) {
  notify(error);
  await load();
  const clicked = command !== "advance" && command !== "skip";
  if (error !== LOST) notify(error);
  else if (clicked && view.version === version) notify("The game is back, but missed your last click. Please repeat it.");
  return MILLISECONDS.toRetry;
}

/** A move holds only for the position in which it was clicked. */
function play(command, more) {
  const { version } = view;
  enqueue(() => (view.version === version ? post(command, more) : undefined));
}

/** Asks for the moves that need no click. */
function goOn(rest = 0) {
  if (view.over || view.turn) return;
  const pace = Number($("pace").value);
  const dull = view.raising || view.log.at(-1)?.piece === null;
  timer = setTimeout(play, Math.max(rest, dull ? pace / 3 : pace), pace ? "advance" : "skip");
}

function mark(piece, name, on = true) {
  for (const element of elementsOf(piece)) element.classList.toggle(name, on);
}

function button(choice, label = choice.text) {
  const { action, text, piece } = choice;
  const element = make("button", { title: text, onclick: () => play("move", { action }) }, label);
  element.dataset.action = action;
  element.onpointerenter = () => mark(piece, "pointed");
  element.onpointerleave = () => mark(piece, "pointed", false);
  return element;
}

function fuelButtons(choices) {
  // A fuel that several markets sell has its rows together.
  const byFuel = choices.toSorted((a, b) => a.fuel - b.fuel);
  return [...Map.groupBy(byFuel, ({ piece }) => piece[1])].flatMap(([fuel, amounts]) => {
    const buttons = amounts.map((choice) => button(choice, `${choice.number} for ${choice.price}`));
    return [make("h2", {}, fuel), make("div", { className: "fuel" }, ...buttons)];
  });
}

/** A field for an amount from `least` to `most`. */
function amountForm(label, least, most, submit) {
  const amount = make("input", { type: "number", min: least, max: most, value: least, required: true });
  amount.ariaLabel = label;
  const onsubmit = (event) => {
    event.preventDefault();
    submit(amount.valueAsNumber);
  };
  return make("form", { className: "row", onsubmit }, make("button", {}, label), amount);
}

function bidButtons(choices, turn) {
  if (choices[0].kind === "increase_bid") {
    const raise = (most) => play("raise", { most: `${most}` });
    return [button(choices[0]), amountForm("Keep raising up to", turn.bid + 1, turn.money, raise)];
  }
  const bid = (amount) => play("move", { action: choices.find(({ number }) => number === amount).action });
  const form = amountForm("Bid", choices[0].number, choices.at(-1).number, bid);
  return [...choices.slice(0, 4).map((choice) => button(choice)), form];
}

function offer(turn) {
  const pass = turn.choices.find(({ kind }) => kind === "pass_round" || kind === "pass_bid");
  const others = turn.choices.filter((choice) => choice !== pass);
  if (turn.task === "build") others.sort((a, b) => a.price - b.price);
  const buttons = { buy: fuelButtons, bid: bidButtons }[turn.task] ?? ((all) => all.map((one) => button(one)));
  const options = make("div", { id: "options" }, ...buttons(others, turn));
  if (turn.best && pass) options.append(button(pass));
  const main = turn.best ? make("button", { onclick: () => play("run") }, turn.best) : pass && button(pass);
  $("choices").append(options, ...(main ? [Object.assign(main, { className: "primary" })] : []));

  // Fuel, a second way into a city, and a hybrid that can run in several ways are left to the buttons.
  const usual = others.filter((choice) => !choice.second_way);
  for (const [choice, ...rivals] of Map.groupBy(usual, ({ piece }) => `${piece}`).values()) {
    if (rivals.length || turn.task === "buy") continue;
    mark(choice.piece, "offered");
    for (const element of elementsOf(choice.piece)) offers.set(element, choice);
  }
  return others[0]?.piece;
}

function showTurn() {
  const { turn, over, position, game } = view;
  const waiting = over ? [view.won ? "You won" : "The game is over", `${position.headline}.`] : ["The others are moving…", ""];
  [$("prompt").textContent, $("advice").textContent] = turn ? PROMPTS[turn.task](turn) : waiting;
  $("turn").className = turn ? "yours" : over ? "over" : "";
  $("choices").replaceChildren();
  if (position.standings.length) $("choices").append(standings(position.standings, game.players));
  if (over) $("choices").append(make("a", { href: "review" }, "Go through the game in the viewer"));
  return turn && offer(turn);
}

function showLevel() {
  if (!$("level").length) $("level").append(...view.levels.map(([name, label]) => new Option(label, name)));
  $("level").value = view.level;
  $("level").disabled = false;
  $("opponents").hidden = view.over;
}

/** The review comes when it is ready, and meanwhile the buttons work. */
async function showMistakes() {
  const { version, over } = view;
  $("notes").hidden = !over;
  if (!over) return;
  $("notes").replaceChildren(make("p", { className: "muted" }, WAITING.forReview));
  const answer = await request("mistakes");
  if (view.version !== version) return;
  $("notes").replaceChildren(...(answer.error ? [make("p", {}, answer.error)] : noteList(answer, "review")));
}

function showLog() {
  const lines = view.log.flatMap((move, n) => {
    const heading = move.round === view.log[n - 1]?.round ? [] : [logHeading(`Round ${move.round}`)];
    return [...heading, logLine(move)];
  });
  $("log").replaceChildren(...lines);
  scrollLog();
}

const scrollLog = () => ($("log").scrollTop = $("log").scrollHeight);

/** The keyboard's place stays in the choices as they change, and waits there for the next ones. */
function restoreFocus(focused) {
  if (!focused || (focused !== $("turn") && focused.checkVisibility() && !focused.disabled)) return;
  const same = $("choices").querySelector(`[data-action="${CSS.escape(focused.dataset.action)}"]`);
  (same ?? $("choices").querySelector("button, a") ?? $("turn")).focus();
}

function show(next) {
  const [before, focused] = [view, document.querySelector("aside :focus-visible")];
  view = next;
  table ??= layTable(view.game);
  for (const element of $("table").querySelectorAll(".offered, .pointed, .hinted")) {
    element.classList.remove("offered", "pointed", "hinted");
  }
  offers = new Map();
  const { turn } = view;
  const latest = view.log.at(-1);
  table.show(view.position, latest);
  $("hinted").hidden = true;
  const piece = showTurn();
  if (turn && turn.task !== before?.turn?.task) table.turnTo(turn.task, view.seat, piece);
  else if (!turn) table.panTo(latest?.piece);
  showLog();
  showLevel();
  showMistakes();
  $("hint").disabled = !turn;
  $("undo").disabled = !view.can_undo;
  $("save").disabled = false;
  restoreFocus(focused);
}

function showHint(hint) {
  const choice = view.turn.choices.find(({ action }) => action === hint.action);
  const heading = make("h2", {}, `${view.adviser} would`);
  $("hinted").replaceChildren(heading, button(choice), ...(hint.choices ? judgement(hint) : []));
  $("hinted").hidden = false;
  mark(choice.piece, "hinted");
  table.turnTo(view.turn.task, view.seat, choice.piece);
  const offered = $("choices").querySelector(`[data-action="${CSS.escape(hint.action)}"]`);
  offered?.classList.add("hinted");
  offered?.scrollIntoView({ block: "nearest" });
}

function showSaved({ saved, instead_of }) {
  notify(`Saved as ${saved}` + (instead_of ? `; ${instead_of} is left as it was` : ""));
  $("save").title = `Last saved as ${saved}`;
  return MILLISECONDS.toRead; // the next move takes the notice away
}

$("table").onclick = (event) => {
  const choice = offers.get(event.target.closest(".offered"));
  if (choice) play("move", { action: choice.action });
};
// The second click of a double click, or a held key, would land on the next move, at its price.
function ignore(event) {
  if (!event.target.closest("#choices button, #hinted button, #table .offered")) return;
  event.preventDefault();
  event.stopPropagation();
}
addEventListener("click", (event) => event.detail > 1 && ignore(event), true);
addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && ignore(event), true);

$("hint").onclick = () => play("hint");
$("save").onclick = () => enqueue(() => post("save"));
$("undo").onclick = () => enqueue(() => (view.can_undo ? post("undo") : undefined));
$("level").onchange = () => {
  const level = $("level").value;
  enqueue(() => {
    $("level").value = level;
    notify(WAITING.forLevel);
    return post("level", { level });
  });
};
$("pace").value = sessionStorage.pace ?? $("pace").value;
$("pace").onchange = () => (sessionStorage.pace = $("pace").value);
new ResizeObserver(scrollLog).observe($("log"));

enqueue(load);
