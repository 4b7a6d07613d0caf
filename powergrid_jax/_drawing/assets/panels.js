// The panels of a table. A game's own script arranges them: it defines layTable(game), which returns
// at least show and panTo, and the columns of the STANDINGS and the viewer's CHARTS.

/** The elements that show a piece, which is a kind and a name. A region's include its cities. */
function elementsOf(piece) {
  if (!piece) return [];
  const [kind, name] = [piece[0], CSS.escape(piece[1])];
  return [...document.querySelectorAll(`[data-${kind}="${name}"], [data-in-${kind}="${name}"]`)];
}

/** Scrolls a column of a wide table, and never the page, so that the panel is in sight. */
function revealIn(column, panel) {
  const [box, own] = [panel.getBoundingClientRect(), column.getBoundingClientRect()];
  column.scrollTop += Math.min(box.top - own.top, Math.max(0, box.bottom - own.bottom));
}

/** The first of a game's panels is the map. */
function makePanels(game) {
  const panels = game.panels.map(({ name, width, height }) =>
    shape("svg", { viewBox: `0 0 ${width} ${height}`, width, height, "data-panel": name }),
  );
  const named = (...names) => panels.filter((panel) => names.includes(panel.dataset.panel));
  const map = mapWindow(panels[0], game.panels[0]);
  const [moment, headline] = [make("strong", { id: "moment" }), make("span", { id: "headline" })];
  const rules = make("section", { id: "rules" }, make("h2", {}, "Rules"), make("p", {}, make("strong", {}, game.title)));
  if (game.rules.length) rules.append(make("ul", {}, ...game.rules.map((rule) => make("li", {}, rule))));
  const players = make("div", { id: "players" }, ...named("player"));

  /** `markets` are the panels that belong to no player. `targets` names those that get a tab. */
  function arrange(targets, markets) {
    const tabs = Object.entries({ Map: map.element, ...targets, Players: players, Rules: rules }).map(
      ([title, target]) => make("button", { onclick: () => target.scrollIntoView() }, title),
    );
    $("table").replaceChildren(
      make("div", { id: "tabs" }, ...tabs),
      make("header", {}, moment, headline),
      map.element,
      make("div", { id: "markets" }, ...markets),
      players,
    );
  }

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
    if (!shown) map.open();
    shown = position;

    const [marked] = elementsOf(latest?.piece);
    const classes = ["latest", `seat-${latest?.seat}`];
    marked?.classList.add(...classes);
    unmark = () => marked?.classList.remove(...classes);
  }

  function panTo(piece) {
    const [element] = elementsOf(piece);
    if (map.element.contains(element ?? null)) map.reveal(element);
  }

  return { named, map, players, rules, arrange, show, panTo };
}

