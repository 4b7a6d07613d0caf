"""Small boards, and games that are laid out card by card."""

import jax
import numpy as np

from powergrid_jax import ticket_to_ride

YARD = {
    "name": "yard",
    "colors": ["red", "blue"],
    "cards_per_color": 16,
    "wild_cards": 40,
    "cars": 5,
    "route_points": [1, 2, 4],
    "tickets_dealt": 2,
    "tickets_kept_at_start": 1,
    "cities": list("ABCDEFGH"),
    "routes": [
        ["A", "B", 1, "grey"],
        ["A", "B", 1, "grey"],
        ["B", "C", 1, "grey"],
        ["C", "D", 2, "grey"],
        ["D", "E", 3, "grey"],
        ["E", "F", 3, "red"],
        ["F", "G", 3, "blue"],
        ["G", "H", 1, "grey"],
    ],
    "twins": [[0, 1]],
    "tickets": [["A", "H", 0]] * 8 + [["A", "B", 0], ["A", "C", 3], ["A", "H", 12]],
}
# The deal uses up its cards and its tickets.
BARE = {
    "name": "bare",
    "colors": ["red", "blue"],
    "cards_per_color": 6,
    "wild_cards": 1,
    "cars": 20,
    "route_points": [1, 2, 4, 7, 10, 15, 18],
    "tickets_dealt": 1,
    "cities": list("ABC"),
    "routes": [["A", "B", 2, "red"], ["A", "B", 2, "blue"], ["B", "C", 7, "red"]],
    "twins": [[0, 1]],
    "tickets": [["A", "B", 1], ["A", "C", 2]],
}
_CARDS = {"r": "red", "b": "blue", "y": "yellow", "g": "green", "w": "wild"}


def cards(letters):
    return [_CARDS[letter] for letter in letters.replace(" ", "")]


class Game:
    """`letters` are the row, the hands and then the pile. Its position is read as attributes."""

    def __init__(self, env, letters, tickets=None):
        tickets = range(len(env.board.tickets)) if tickets is None else tickets
        self.env = env
        self.state = env.from_setup({"cards": cards(letters), "tickets": list(tickets)})

    def play(self, moves):
        for name in moves.split():
            assert name in self.legal, name
            self.state = self.env.step(self.state, self.env.action_names.index(name))
        return self

    @property
    def legal(self):
        return {self.env.action_names[a] for a in np.flatnonzero(self.state.legal_action_mask)}

    def __getattr__(self, key):
        return self.env.position(self.state, full=True)[key]


def yard(rules, letters="rbrbr rrrr rrrr bbbb bbbb", tickets=None, keeps="keep_0 " * 4):
    """Four players, at the first turn."""
    return Game(ticket_to_ride.make(rules, YARD, 4), letters, tickets).play(keeps)


def random_game(env, seed, weights=None):
    """Its states and actions. `weights` makes some kinds of action likelier."""
    rng, states, actions = np.random.default_rng(seed), [env.init(jax.random.key(seed))], []
    chances = np.array([(weights or {}).get(m.kind, 1.0) for m in env.action_meanings])
    while not states[-1].terminated:
        legal = chances * np.asarray(states[-1].legal_action_mask)
        actions.append(int(rng.choice(len(legal), p=legal / legal.sum())))
        states.append(env.step(states[-1], actions[-1]))
    return states, actions
