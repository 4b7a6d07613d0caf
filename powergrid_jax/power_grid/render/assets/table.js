// Power Grid's table, from what render/table.py gives.

const STANDINGS = { Powered: "powered", Money: "money", Cities: "cities" };
const CHARTS = [
  { title: "Cities, by round", key: "cities" },
  { title: "Money as each round starts", key: "money", onceARound: true },
];
const PANEL_FOR_TASK = {
  draft: "map", choose: "plants", bid: "auction", buy: "fuel", build: "map",
  discard: "player", return: "player", run: "player",
};

function layTable(game) {
  const panels = makePanels(game);
  const { named, map, players, rules, panTo } = panels;
  const [[plants], [auction], [fuel], [income]] = ["plants", "auction", "fuel", "income"].map((name) => named(name));
  panels.arrange({ Plants: plants, Fuel: fuel }, [plants, auction, ...named("fuel", "special"), rules, income]);
  let task = null;

  function show(position, latest) {
    auction.classList.toggle("idle", position.task !== "bid");
    panels.show(position, latest);
    if (task === "draft" && position.task !== "draft") map.open();
    task = position.task;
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

  return { show, turnTo, panTo };
}

