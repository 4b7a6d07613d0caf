// The play page. The server holds the game; this shows it, and sends what is clicked.

const PROMPTS = {
  draft: () => ["Pick a region", "Tap it on the map."],
  choose: (turn) => ["Choose a plant to auction", `You have ${turn.money}.`],
  bid: (turn) => [`Bid for plant ${turn.plant}`, `You have ${turn.money}.`],
  discard: () => ["Scrap a plant", "You have one too many."],
  return: () => ["Give up fuel", "Your plants cannot store it all."],
  buy: (turn) => ["Buy fuel", `You have ${turn.money}, and fuel to power ${turn.fuelled}.`],
  build: (turn) => ["Build", `You have ${turn.money}, and fuel to power ${turn.fuelled}. Prices include the route.`],
  run: (turn) => ["Run your plants", `Cities to power: ${turn.cities}.`],
};
const LOST = "The game cannot be reached. Is it still running in the terminal? Trying again…";
const WAITING = {
  forGame: "Setting the table. The first time, that can take a minute…",
  forLevel: "The new opponents are getting ready. The first time, that can take a minute…",
  forHint: "Playing your moves out to the end, some thousand times…",
  forReview: "Going through your moves, which can take a minute…",
};
const SLOW = ["level", "new", "hint", "mistakes"]; // requests that may have to compile
const MILLISECONDS = { toAnswer: 60_000, toCompile: 600_000, toRetry: 1000, toRead: 2000 };
const fields = $("form").elements;

let view = null;
let table = null;
let offers = new Map(); // by element of the table: the choice that a click on it makes
let timer = null;
let queue = Promise.resolve();
let queued = 0;

function notify(text) {
  for (const id of ["notice", "status"]) [$(id).textContent, $(id).hidden] = [text, !text];
}

async function request(path, body) {
  const signal = AbortSignal.timeout(SLOW.includes(path) ? MILLISECONDS.toCompile : MILLISECONDS.toAnswer);
  const posting = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  try {
    const response = await fetch(path, { ...posting, signal });
    // Another run of the command has this port now, with another token.
    if (response.status === 403) leave();
    return await response.json();
  } catch {
    return { error: LOST };
  }
}

function leave() {
  for (const part of document.querySelectorAll("main, aside")) part.hidden = true;
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  $("gone").show();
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

/** Asks for the game until it comes, and until any new table or opponents are ready. */
async function load() {
  for (;;) {
    const answer = await request("game");
    if ($("gone").open) await new Promise(() => {});
    if (answer.error) for (const id of ["hint", "undo", "redo", "save"]) $(id).disabled = true;
    else show(answer);
    const { game, level } = answer.coming ?? {};
    notify(answer.error ?? (game ? WAITING.forGame : level ? WAITING.forLevel : ""));
    if (!(answer.error || game || level)) return;
    await new Promise((wake) => setTimeout(wake, MILLISECONDS.toRetry));
  }
}

async function post(command, more = {}) {
  const { version } = view;
  const answer = await request(command, { version, ...more });
  if (answer.error) return recover(command, answer.error, version);
  if (answer.saved) return showSaved(answer);
  notify(answer.earlier.map((file) => `The last game is saved as ${file}`).join());
  show(answer);
  return answer.earlier.length ? MILLISECONDS.toRead : 0;
}

async function recover(command, error, version) {
  const { id } = view;
  notify(error);
  await load();
  if (view.id !== id) return 0; // another tab has begun a new game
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
  if (!view.game || view.over || view.turn) return;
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

/** A list that scrolls, above a row with `main`. While there is more below, a button says so. */
function scrolling(items, main) {
  const options = make("div", { className: "options" }, ...items);
  const down = () => options.scrollBy({ top: 0.8 * options.clientHeight, behavior: "smooth" });
  const more = make("button", { className: "more", hidden: true, onclick: down }, "More ▾");
  options.onscroll = () => (more.hidden = options.scrollHeight - options.scrollTop - options.clientHeight < 6);
  new ResizeObserver(() => requestAnimationFrame(options.onscroll)).observe(options);
  return [options, make("div", { className: "row foot" }, ...main, more)];
}

function offer(turn) {
  const pass = turn.choices.find(({ kind }) => kind === "pass_round" || kind === "pass_bid");
  const others = turn.choices.filter((choice) => choice !== pass);
  if (turn.task === "build") others.sort((a, b) => a.price - b.price);
  const buttons = { buy: fuelButtons, bid: bidButtons }[turn.task] ?? ((all) => all.map((one) => button(one)));
  const options = [...buttons(others, turn), ...(turn.best && pass ? [button(pass)] : [])];
  const main = turn.best ? make("button", { onclick: () => play("run") }, turn.best) : pass && button(pass);
  $("choices").append(...scrolling(options, [main ? Object.assign(main, { className: "primary" }) : make("span")]));

  // A tap on a fuel buys one unit. A second way into a city, or to run a hybrid, is left to the buttons.
  const usual = others.filter((choice) => !choice.second_way && (turn.task !== "buy" || choice.number === 1));
  for (const [choice, ...rivals] of Map.groupBy(usual, ({ piece }) => `${piece}`).values()) {
    if (rivals.length) continue;
    mark(choice.piece, "offered");
    for (const element of elementsOf(choice.piece)) offers.set(element, choice);
  }
  return others[0]?.piece;
}

function showEnd() {
  const { position, game } = view;
  const notes = make("div", { id: "notes", ariaLive: "polite" }, make("p", { className: "muted" }, WAITING.forReview));
  const parts = [...(position.standings.length ? [standings(position.standings, game.players)] : []), notes];
  const rematch = make("button", { id: "rematch", className: "primary", onclick: () => play("rematch") }, "Rematch");
  const link = make("a", { id: "replay", href: "review" }, "Go through the whole game");
  const [options, foot] = scrolling([...parts, link], [rematch, make("button", { onclick: openForm }, "New game…")]);
  $("choices").append(options, foot);
  // The review comes when it is ready, and meanwhile the buttons work.
  request("mistakes").then((answer) => {
    notes.replaceChildren(...(answer.error ? [make("p", {}, answer.error)] : noteList(answer, "review")));
    options.onscroll();
  });
}

function showTurn() {
  const { turn, over, position } = view;
  const waiting = over ? [view.won ? "You won" : "The game is over", `${position.headline}.`] : ["The others are moving…", ""];
  [$("prompt").textContent, $("advice").textContent] = turn ? PROMPTS[turn.task](turn) : waiting;
  $("turn").className = turn ? "yours" : over ? "over" : "";
  $("choices").replaceChildren();
  if (over) showEnd();
  return turn && offer(turn);
}

/** Gives a menu these choices, and keeps `wanted` if that is among them. */
function fill(select, choices, wanted) {
  select.replaceChildren(...choices.map(([value, label]) => new Option(label, value)));
  select.value = choices.some(([value]) => value === wanted) ? wanted : choices[0][0];
}

function fillForm(answer) {
  const { editions, levels } = view.form;
  const edition = editions.find(({ rules }) => rules === answer.rules);
  fill(fields.rules, editions.map(({ rules, name }) => [rules, name]), answer.rules);
  fill(fields.board, edition.boards, answer.board);
  fill(fields.players, edition.players.map((n) => [`${n}`, `${n}: you and ${n - 1} more`]), answer.players);
  fill(fields.level, levels, answer.level);
  for (const name of ["bids", "money", "regions"]) fields[name].value = answer[name];
  fields.bids[0].disabled = edition.rules === "paper";
  if (fields.bids[0].disabled) fields.bids.value = "increment";
  $("about").textContent = edition.about;
}

const formAnswer = () => Object.fromEntries(Object.keys(view.form.answer).map((name) => [name, fields[name].value]));

function openForm() {
  if ($("new").open) return;
  fillForm(view.form.answer);
  $("cancel").hidden = !view.game;
  $("new").showModal();
}

/** Only what is new is added, since a game has hundreds of moves. */
function showLog(before) {
  const goesOn = before.length <= view.log.length && before.every(({ text }, n) => text === view.log[n].text);
  const lines = view.log.flatMap((move, n) => {
    if (goesOn && n < before.length) return [];
    const heading = move.round === view.log[n - 1]?.round ? [] : [logHeading(`Round ${move.round}`)];
    return [...heading, logLine(move)];
  });
  $("log")[goesOn ? "append" : "replaceChildren"](...lines);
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
  const isNewGame = next.id !== before?.id;
  view = next;
  if (isNewGame) $("new").close();
  if (!view.game || view.coming.game) openForm();
  $("fields").disabled = Boolean(view.coming.game);
  if (!view.game) return;
  document.querySelector("aside").hidden = false;
  if (isNewGame) table = layTable(view.game);
  fill($("level"), view.levels, view.coming.level ?? view.level);
  $("opponents").hidden = view.over;
  for (const [id, can] of Object.entries({ hint: view.turn, undo: view.can_undo, redo: view.can_redo, save: true })) $(id).disabled = !can;
  if (view.version === before?.version) return;

  for (const element of document.querySelectorAll(".offered, .pointed")) element.classList.remove("offered", "pointed");
  offers = new Map();
  const { turn } = view;
  const latest = view.log.at(-1);
  table.show(view.position, latest);
  closeHint();
  const piece = showTurn();
  if (turn && (isNewGame || turn.task !== before.turn?.task)) table.turnTo(turn.task, view.seat, piece);
  else if (!turn) table.panTo(latest?.piece);
  showLog(before?.log ?? []);
  restoreFocus(focused);
}

function closeHint() {
  for (const element of document.querySelectorAll(".hinted")) element.classList.remove("hinted");
  [$("hinted").hidden, $("choices").hidden, $("hint").ariaExpanded] = [true, false, false];
}

/** It takes the place of the choices until it is closed, and meanwhile the other buttons work. */
async function showHint() {
  const { version } = view;
  const fillWith = (items, note) => {
    const close = make("button", { id: "close", onclick: closeHint }, "Close");
    $("hinted").replaceChildren(...scrolling(items, [make("p", { className: "muted" }, note), close]));
  };
  [$("hinted").hidden, $("choices").hidden, $("hint").ariaExpanded] = [false, true, true];
  fillWith([make("p", { className: "muted" }, WAITING.forHint)], "");
  const { hint, error } = await request("hint", { version });
  if (view.version !== version || $("hinted").hidden) return;
  if (error) return fillWith([make("p", {}, error)], "");

  const offered = hint.choices.map(({ action }) => view.turn.choices.find((choice) => choice.action === action));
  const bars = hint.choices.map(({ text, chance }, place) => {
    const percent = `${Math.round(100 * chance)}%`;
    const bar = Object.assign(button(offered[place]), { className: place ? "choice" : "choice marked" });
    bar.replaceChildren(make("span", {}, text), make("span", {}, percent));
    bar.style.setProperty("--share", percent);
    return bar;
  });
  const notes = [hint.limit && `Bid up to ${hint.limit}.`, hint.other].filter(Boolean);
  const margin = Math.max(1, Math.round(200 * hint.error));
  fillWith([...notes.map((note) => make("strong", {}, note)), ...bars], `Your chance of winning, give or take ${margin}.`);
  mark(offered[0].piece, "hinted");
  table.turnTo(view.turn.task, view.seat, offered[0].piece);
}

function showSaved({ saved, instead_of }) {
  notify(`Saved as ${saved}` + (instead_of ? `; ${instead_of} is left as it was` : ""));
  $("save").title = `Last saved as ${saved}`;
  return MILLISECONDS.toRead; // the next move takes the notice away
}

addEventListener("click", (event) => {
  const choice = offers.get(event.target.closest(".offered"));
  if (choice) play("move", { action: choice.action });
});
// The second click of a double click, or a held key, would land on the next move, at its price.
function ignore(event) {
  if (!event.target.closest("#turn button:not(.more), #undo, #redo, .offered")) return;
  event.preventDefault();
  event.stopPropagation();
}
addEventListener("click", (event) => event.detail > 1 && ignore(event), true);
addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && ignore(event), true);

$("hint").onclick = () => ($("hinted").hidden ? showHint() : closeHint());
$("save").onclick = () => enqueue(() => post("save"));
$("undo").onclick = () => enqueue(() => (view.can_undo ? post("undo") : undefined));
$("redo").onclick = () => enqueue(() => (view.can_redo ? post("redo") : undefined));
$("menu").onclick = () => $("settings").showModal();
$("another").onclick = openForm;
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

fields.rules.onchange = () => fillForm({ ...formAnswer(), bids: "any" });
$("cancel").onclick = () => $("new").close();
$("new").onclose = () => view.game || openForm(); // behind it there is nothing yet
$("form").onsubmit = (event) => {
  event.preventDefault();
  const answer = formAnswer();
  $("fields").disabled = true;
  enqueue(() => {
    notify(WAITING.forGame);
    return post("new", answer);
  });
};
// Meanwhile another tab may have moved, or begun another game.
addEventListener("visibilitychange", () => document.hidden || queued || enqueue(load));
new ResizeObserver(scrollLog).observe($("log"));

enqueue(load);
