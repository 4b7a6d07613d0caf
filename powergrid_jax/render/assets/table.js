// What the viewer and the play page share. Words enter the page only as text nodes.

const $ = (id) => document.getElementById(id);

function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

const house = (seat) => make("span", { className: `house seat-${seat}` }, `${seat}`);
const logHeading = (text) => make("li", { className: "heading" }, text);
const logLine = (move) => make("li", {}, house(move.seat), make("span", {}, move.text));

/** The piece of the picture that an action is about, or null. */
function pieceOf(action) {
  const pieces = {
    city: /^build_city_(\d+)$/,
    plant: /^(?:auction_plant|run)_(\d+)/,
    fuel: /^buy_([a-z]+)/,
    region: /^pick_region_(.+)$/,
  };
  for (const [kind, pattern] of Object.entries(pieces)) {
    const name = action.match(pattern)?.[1];
    if (name) return $("table").querySelector(`[data-${kind}="${CSS.escape(name)}"]`);
  }
  return null;
}

function markLatest(move) {
  $("table").querySelector(".latest")?.removeAttribute("class");
  if (move) pieceOf(move.action)?.classList.add("latest", `seat-${move.seat}`);
}

/** Bars for a policy's top choices, and its value for each seat. */
function judgement({ choices, values }) {
  const bars = choices.map(({ text, probability, marked }) => {
    const percent = `${(100 * probability).toFixed(probability < 0.01 ? 1 : 0)}%`;
    const className = marked ? "choice marked" : "choice";
    const bar = make("div", { className }, make("span", {}, text), make("span", {}, percent));
    bar.style.setProperty("--share", percent);
    return bar;
  });
  const bySeat = values.flatMap((value, seat) => [house(seat), value.toFixed(2)]);
  return [...bars, make("div", { className: "row values" }, "Value", ...bySeat)];
}

