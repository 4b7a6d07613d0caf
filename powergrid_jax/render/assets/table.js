// The table, from what render/table.py gives.

const PANEL_FOR_TASK = {
  draft: "map", choose: "plants", bid: "auction", buy: "fuel", build: "map",
  discard: "player", return: "player", run: "player",
};

/** The elements that show a piece, which is a kind and a name. A region's include its cities. */
function elementsOf(piece) {
  if (!piece) return [];
  const [kind, name] = [piece[0], CSS.escape(piece[1])];
  return [...$("table").querySelectorAll(`[data-${kind}="${name}"], [data-in-${kind}="${name}"]`)];
}

/** Builds the table of a game, and returns what shows a position on it. */
function layTable(game) {
  const panels = game.panels.map(({ name, width, height }) =>
    shape("svg", { viewBox: `0 0 ${width} ${height}`, width, height, "data-panel": name }),
  );
  const named = (...names) => panels.filter((panel) => names.includes(panel.dataset.panel));
  const map = mapWindow(panels[0], game.panels[0]);
  const [moment, headline] = [make("strong", { id: "moment" }), make("span", { id: "headline" })];
  const rules = make("section", { id: "rules" }, make("h2", {}, "Rules"), make("p", {}, game.title));
  if (game.rules.length) rules.append(make("ul", {}, ...game.rules.map((rule) => make("li", {}, rule))));
  const players = make("div", { id: "players" }, ...named("player"));
  const [[plants], [auction], [fuel], [income]] = ["plants", "auction", "fuel", "income"].map((name) => named(name));
  const tabs = Object.entries({ Map: map.element, Plants: plants, Fuel: fuel, Players: players, Rules: rules }).map(
    ([title, target]) => make("button", { onclick: () => target.scrollIntoView() }, title),
  );
  $("table").replaceChildren(
    make("div", { id: "tabs" }, ...tabs),
    make("header", {}, moment, headline),
    map.element,
    make("div", { id: "markets" }, plants, auction, ...named("fuel", "special"), rules, income),
    players,
  );

  let shown = null;
  let unmark = () => {};

  /** `latest` is the move that led here. */
  function show(position, latest) {
    unmark();
    position.parts.forEach((parts, p) => {
      parts.forEach((part, layer) => {
        const group = panels[p].children[layer] ?? panels[p].appendChild(shape("g"));
        if (part !== shown?.parts[p][layer]) group.innerHTML = part;
      });
    });
    [moment.textContent, headline.textContent] = [position.moment, position.headline];
    auction.classList.toggle("idle", position.task !== "bid");
    if (!shown || (shown.task === "draft" && position.task !== "draft")) map.open();
    shown = position;

    const [marked] = elementsOf(latest?.piece);
    const classes = ["latest", `seat-${latest?.seat}`];
    marked?.classList.add(...classes);
    unmark = () => marked?.classList.remove(...classes);
  }

  /** Brings into sight what a seat's task is about, and on the map this piece. */
  function turnTo(task, seat, piece) {
    const name = PANEL_FOR_TASK[task];
    const panel = { map: map.element, player: players.querySelector(`[data-seat="${seat}"]`)?.ownerSVGElement }[name];
    if (name === "auction") plants.scrollIntoView({ block: "nearest" });
    // Of several markets, the first is the last to give way.
    for (const each of panel ? [panel] : named(name).reverse()) each.scrollIntoView({ block: "nearest" });
    panTo(piece);
  }

  function panTo(piece) {
    const [element] = elementsOf(piece);
    if (map.element.contains(element ?? null)) map.reveal(element);
  }

  return { show, turnTo, panTo };
}

