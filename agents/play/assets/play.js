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

let view = null;
let busy = false;
let timer = null;
let bidLimit = null; // while the page raises for the person: the round, the plant and the most

function notify(text) {
  $("notice").textContent = text;
  $("notice").hidden = !text;
}

async function request(path, options) {
  try {
    return await (await fetch(path, options)).json();
  } catch {
    return { error: "The game cannot be reached. Is python -m agents.play still running?", lost: true };
  }
}

async function load() {
  const answer = await request("game");
  if (answer.error) notify(answer.error);
  else show(answer);
}

async function send(command, more = {}) {
  if (busy) return;
  clearTimeout(timer);
  document.body.ariaBusy = busy = true;
  const answer = await request(command, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ version: view.version, ...more }),
  });
  if (answer.error) {
    bidLimit = null;
    if (!answer.lost) await load();
    notify(answer.error);
  } else if (answer.hint) {
    showHint(answer.hint);
  } else if (answer.saved) {
    notify(`Saved as ${answer.saved}`);
  } else {
    if (command === "move" || command === "undo") notify("");
    show(answer);
  }
  document.body.ariaBusy = busy = false;
  if (!answer.lost) goOn();
}

/** Asks for the moves that need no click. */
function goOn() {
  clearTimeout(timer);
  if (!view || view.over) return;
  const pace = Number($("pace").value);
  const { turn } = view;
  if (!turn) {
    const dull = view.log.at(-1)?.action.startsWith("pass") || bidLimit;
    timer = setTimeout(send, dull ? pace / 3 : pace, pace ? "advance" : "skip");
  } else if (bidLimit) {
    const { round, plant, most } = bidLimit;
    if (turn.round === round && turn.plant === plant && turn.bid < most) send("move", { action: "increase_bid" });
    else bidLimit = null;
  }
}

function button(choice, label = choice.text) {
  const piece = pieceFor(choice);
  const element = make("button", { title: choice.text, onclick: (event) => choose(event, choice.action) }, label);
  element.dataset.action = choice.action;
  element.onpointerenter = () => piece?.classList.add("pointed");
  element.onpointerleave = () => piece?.classList.remove("pointed");
  return element;
}

let lastChoice = null;
function choose(event, action) {
  // The second click of a double click would land on whatever took the button's place.
  const doubled = event.detail > 1 && action !== lastChoice;
  lastChoice = action;
  if (!doubled) send("move", { action });
}

function pieceFor({ action, text }) {
  if (action.startsWith("buy_")) return null;
  return pieceOf(action.startsWith("discard_") ? `run_${text.match(/\d+/)[0]}` : action);
}

function fuelButtons(choices) {
  const byFuel = Map.groupBy(choices, ({ action }) => action.split("_")[1]);
  return [...byFuel].flatMap(([fuel, offers]) => {
    const buttons = offers.map((offer) => button(offer, `${offer.action.split("_")[2]} for ${offer.price}`));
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
  if (choices[0].action === "increase_bid") {
    const raise = (most) => {
      bidLimit = { round: turn.round, plant: turn.plant, most };
      goOn();
    };
    return [button(choices[0]), amountForm("Keep raising up to", turn.bid + 1, turn.money, raise)];
  }
  const [least, most] = [choices[0], choices.at(-1)].map(({ action }) => action.split("_")[1]);
  const bid = (amount) => send("move", { action: `bid_${amount}` });
  return [...choices.slice(0, 4).map((choice) => button(choice)), amountForm("Bid", least, most, bid)];
}

function offer(turn) {
  const pass = turn.choices.find(({ action }) => action.startsWith("pass_"));
  const others = turn.choices.filter((choice) => choice !== pass);
  if (turn.task === "build") others.sort((a, b) => a.price - b.price);
  const buttons = { buy: fuelButtons, bid: bidButtons }[turn.task] ?? ((all) => all.map((one) => button(one)));
  $("choices").append(make("div", { id: "options" }, ...buttons(others, turn)));
  if (pass) $("choices").append(Object.assign(button(pass), { className: "primary" }));

  // A hybrid plant that can run in several ways is left to the buttons.
  for (const [piece, choices] of Map.groupBy(others, pieceFor)) {
    if (!piece || choices.length > 1) continue;
    piece.classList.add("offered");
    piece.onclick = (event) => choose(event, choices[0].action);
  }
}

function show(next) {
  view = next;
  const { turn, log, over } = view;
  const keyboard = $("choices").querySelector(":focus-visible");
  $("table").innerHTML = view.picture;
  $("table").className = turn?.task ?? "";
  markLatest(log.at(-1));

  const waiting = over ? [view.won ? "You won" : "The game is over", log.at(-1).text] : ["The others are moving…", ""];
  [$("prompt").textContent, $("advice").textContent] = turn ? PROMPTS[turn.task](turn) : waiting;
  $("turn").className = turn ? "yours" : "";
  $("choices").replaceChildren();
  if (turn) offer(turn);
  if (over) $("choices").append(make("a", { href: "review" }, "Go through the game in the viewer"));
  if (keyboard) $("choices").querySelector("button")?.focus();

  const lines = log.flatMap((move, n) => {
    const heading = move.round === log[n - 1]?.round ? [] : [logHeading(`Round ${move.round}`)];
    return [...heading, logLine(move)];
  });
  $("log").replaceChildren(...lines);
  $("log").scrollTop = $("log").scrollHeight;
  $("hinted").hidden = true;
  $("hint").disabled = !turn;
  $("undo").disabled = !view.can_undo;
  $("save").disabled = false;
}

function showHint(hint) {
  const heading = make("h2", {}, `${view.adviser} would`);
  const play = button(hint);
  $("hinted").replaceChildren(heading, play, ...(hint.choices ? judgement(hint) : []));
  $("hinted").hidden = false;
  $("log").scrollTop = $("log").scrollHeight;
  pieceFor(hint)?.classList.add("hinted");
  const offered = $("choices").querySelector(`[data-action="${CSS.escape(hint.action)}"]`);
  offered?.classList.add("hinted");
  offered?.scrollIntoView({ block: "nearest" });
}

$("hint").onclick = () => send("hint");
$("save").onclick = () => send("save");
$("undo").onclick = () => {
  bidLimit = null;
  send("undo");
};
$("pace").value = sessionStorage.pace ?? $("pace").value;
$("pace").onchange = () => (sessionStorage.pace = $("pace").value);

await load();
goOn();
