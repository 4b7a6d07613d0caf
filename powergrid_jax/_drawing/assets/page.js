// What the viewer and the play page share. Words enter the page only as text nodes.

const $ = (id) => document.getElementById(id);

function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function shape(tag, attributes = {}, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

const house = (seat) => make("span", { className: `house seat-${seat}` }, `${seat}`);
const logHeading = (text) => make("li", { className: "heading" }, text);
const logLine = (move) => make("li", {}, house(move.seat), make("span", {}, move.text));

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
  const meaning = "A value is the training reward that the policy expects for a seat. Higher is better; it is not a chance of winning.";
  return [...bars, make("div", { className: "row values" }, "Value", ...bySeat), make("p", { className: "muted" }, meaning)];
}

/** Notes on some moves, each a link to its position in the viewer at `address`. */
function noteList({ heading, items, about }, address = "") {
  const links = items.map(({ move, title, lines }) => {
    const parts = [make("strong", {}, title), ...lines.map((line) => make("span", {}, line))];
    return make("a", { className: "note", href: `${address}#move=${move}` }, ...parts);
  });
  return [make("h2", {}, heading), ...links, make("p", { className: "muted" }, about)];
}

function standings(rows, players) {
  const row = (tag, ...cells) => make("tr", {}, ...cells.map((cell) => make(tag, {}, ...[cell].flat())));
  return make(
    "table",
    { className: "standings", ariaLabel: "Standings" },
    row("th", "Place", "Player", ...Object.keys(STANDINGS)),
    ...rows.map((r) => row("td", r.place, [house(r.seat), ` ${players[r.seat]}`], ...Object.values(STANDINGS).map((key) => r[key]))),
  );
}

