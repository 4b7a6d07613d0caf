// Ticket to Ride's table, from what render/review.py gives.

const STANDINGS = { Score: "score", "Tickets done": "tickets" };
const CHARTS = [
  { title: "Score, by round", key: "scores" },
  { title: "Cars left", key: "cars" },
];

function layTable(game) {
  const panels = makePanels(game);
  const [cards] = panels.named("cards");
  panels.arrange({ Cards: cards }, [cards]);
  panels.players.append(panels.rules);
  panels.map.element.style.setProperty("--height", `${game.panels[0].height}px`);
  panels.map.element.style.setProperty("--ground", game.ground);

  function show(position, latest) {
    panels.show(position, latest);
    const hand = panels.named("player")[position.mover ?? latest?.seat];
    if (hand) revealIn(panels.players, hand);
  }
  return { ...panels, show };
}

