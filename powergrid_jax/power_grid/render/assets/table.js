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
const WIDE = matchMedia("(width >= 1100px) and (height >= 520px)");

function layTable(game) {
  const panels = makePanels(game);
  const { named, map, players, rules, panTo } = panels;
  const [[plants], [auction], [fuel], [income]] = ["plants", "auction", "fuel", "income"].map((name) => named(name));
  $("specials")?.remove();
  const specials = make("div", { id: "specials", hidden: !named("special").length }, ...named("special"));
  panels.arrange({ Plants: plants, Fuel: fuel }, [plants, auction, fuel, rules, income]);
  // Beside the map, the markets leave no room for the panels of special rules.
  WIDE.onchange = () => (WIDE.matches && !specials.hidden ? $("history").before(specials) : fuel.after(specials));
  WIDE.onchange();
  let task = null;

  function show(position, latest) {
    auction.classList.toggle("idle", position.task !== "bid");
    panels.show(position, latest);
    if (task === "draft" && position.task !== "draft") map.open();
    if (position.task !== task) revealIn($("markets"), position.task === "buy" ? fuel : plants);
    task = position.task;
  }

  /** Brings into sight what a seat's task is about, and on the map this piece. */
  function turnTo(task, seat, piece) {
    const own = players.querySelector(`[data-seat="${seat}"]`)?.ownerSVGElement;
    // The last is the last to give way.
    const wanted = { map: [map.element], player: [own], plants: [plants], auction: [plants, auction], fuel: [specials, fuel] };
    for (const each of wanted[PANEL_FOR_TASK[task]] ?? []) each.scrollIntoView({ block: "nearest" });
    panTo(piece);
  }

  return { show, turnTo, panTo };
}

