"""The scoring network's features and moves, and the champions that play by it."""

import functools

import jax
import numpy as np
import pytest
from scipy.sparse.csgraph import floyd_warshall

import agents
from agents.games import spec_for
from agents.games.ticket_to_ride.derived_features import DerivedFeatures
from agents.networks.flat import _one_hot
from powergrid_jax import ticket_to_ride
from tests.variants import only

SMALL = ticket_to_ride.make()
GAMES = {
    "small": SMALL,
    "usa": ticket_to_ride.make("printed", "usa", 4, tickets_dealt=4, tickets_kept_at_start=4),
}
ANY_GAME = ["small", pytest.param("usa", marks=pytest.mark.exhaustive)]


@functools.cache
def seen_in_random_play(name):
    """On the host, by move: states, what their movers see, and the same with a new hidden part."""
    env = GAMES[name]
    network = agents.load(spec_for(GAMES["usa"]).champion(), env).network
    keys = jax.random.split(jax.random.key(0), 16)

    @jax.jit
    @jax.vmap
    def move(key, state):
        following = env.step(state, env.random_action(key, state))
        return jax.random.split(key)[0], following, env.resample_hidden(key, state)

    observe = jax.jit(jax.vmap(lambda state: network.observe(state, state.current_player)))
    states, moves = jax.jit(jax.vmap(env.init))(keys), []
    while not states.terminated.all():
        keys, following, other = move(keys, states)
        moves.append(jax.device_get((states, observe(states), observe(other))))
        states = following
    return network.feature_names, moves


def positions(name, every):
    """Each with its mover's features by name, and the moves that it may choose."""
    env, (names, moves) = GAMES[name], seen_in_random_play(name)
    for states, (seen, actions), _ in moves[::every]:
        for game in np.flatnonzero(~np.asarray(states.terminated)):
            features = {
                feature: values
                for part, inputs in seen.inputs.items()
                for feature, values in zip(
                    (n for n in names if n.startswith(f"{part}.")), inputs[game].T, strict=True
                )
            }
            state = jax.tree.map(lambda leaf, game=game: leaf[game], states)
            yield env.position(state, full=True), features, actions[game][seen.allowed[game]]


@pytest.mark.parametrize("name", ANY_GAME)
def test_the_features_do_not_depend_on_what_is_hidden(name):
    for states, seen, other in seen_in_random_play(name)[1]:
        going = ~np.asarray(states.terminated)
        for one, another in zip(*map(jax.tree.leaves, (seen, other)), strict=True):
            np.testing.assert_array_equal(one[going], another[going])


@pytest.mark.parametrize("name", ANY_GAME)
def test_there_is_always_a_move_and_all_are_legal(name):
    masks = jax.jit(lambda states: states.legal_action_mask)
    for states, (seen, actions), _ in seen_in_random_play(name)[1]:
        assert seen.allowed.any(axis=1).all()
        assert np.take_along_axis(np.asarray(masks(states)), actions, 1)[seen.allowed].all()


def test_every_route_that_can_be_paid_for_is_offered_once_and_wastes_no_wild():
    board, claims = SMALL.board, 0
    for position, _, actions in positions("small", every=3):
        hand = position["hands"][position["mover"]]
        owned = {number for routes in position["routes"] for number in routes}
        fewest = {}
        for number, route in enumerate(board.routes):
            colours = board.colors if route.color == "grey" else [route.color]
            wilds = max(0, route.length - max(hand[colour] for colour in colours))
            if number not in owned and wilds <= hand["wild"] and position["phase"] == "turn":
                fewest[number] = wilds
        meanings = [SMALL.action_meanings[action] for action in actions]
        paid = [(m.route, m.wilds) for m in meanings if m.kind == "claim"]
        assert [route for route, _ in paid] == list(fewest)
        assert all(wilds == fewest[n] for n, wilds in paid if board.routes[n].color != "grey")
        claims += len(fewest)
    assert claims > 30


def test_the_distances_of_open_tickets_agree_with_scipys():
    board, totals = SMALL.board, set()
    for position, features, _ in positions("small", every=3):
        mover, costs = position["mover"], np.zeros((8, 8))
        for number, (first, second, length, _) in enumerate(board.routes):
            if number not in position["routes"][1 - mover]:
                costs[first, second] = (
                    1e-6 if number in position["routes"][mover] else 2 * length + 1
                )
        distances = floyd_warshall(costs, directed=False)
        tickets = [board.tickets[number] for number in position["open_tickets"][mover]]
        ways = [(distances[ticket[:2]], ticket.points) for ticket in tickets]
        total = sum(distance for distance, _ in ways if distance < np.inf)
        unreachable = sum(points for distance, points in ways if distance == np.inf)
        if len(tickets) <= 5:
            assert 30 * features["table.plan_distance"] == pytest.approx(total, abs=0.1)
            assert 10 * features["table.lost_points"] == pytest.approx(unreachable, abs=0.1)
            totals.add(round(total))
    assert len(totals) > 10


def test_a_code_beyond_its_choices_counts_as_the_last():
    assert _one_hot(np.float32([1, 0, 9]), (3, 2, 2)).tolist() == [0, 1, 0, 1, 0, 0, 1]


@pytest.mark.parametrize(("routes", "length"), [(10, 6), (19, 10)])
def test_a_ticket_over_many_long_routes_is_reachable(routes, length):
    board = {"name": "line", "colors": ["red"], "cards_per_color": 60, "wild_cards": 9, "cars": 200}
    board |= {"route_points": [1] * length, "cities": [f"c{n}" for n in range(routes + 1)]}
    board |= {"routes": [[n, n + 1, length, "red"] for n in range(routes)]}
    env = ticket_to_ride.make("printed", board | {"tickets": [[0, routes, 20]] * 8})

    def offered(key):
        state = env.init(key)
        derived = DerivedFeatures(env, state, state.current_player)
        return derived.reachable[-1], derived.distance[-1], derived.ways[-1].sum()

    assert jax.jit(offered)(jax.random.key(0)) == (True, routes * (2 * length + 1), routes)


def test_each_board_has_its_champion_at_home():
    for env in (SMALL, ticket_to_ride.make("printed", "usa")):
        assert agents.load("champion", env).traits.away == ""
        assert spec_for(env).champion().stat().st_size < 300_000


@pytest.mark.parametrize(
    "rival", only(["base"], ["base", "cf_random", "adversarial"], marks=pytest.mark.slow)
)
def test_the_champion_of_small_beats_the_heuristics(rival):
    assert agents.match(SMALL, ["champion", rival], games=64).win_rates[0] > 0.6


@pytest.mark.exhaustive
@pytest.mark.parametrize("rival", ["base", "action_eval", "adversarial", "vote"])
def test_the_champion_of_usa_beats_the_heuristics(rival):
    env = ticket_to_ride.make("printed", "usa")
    assert agents.match(env, ["champion", rival], games=256).win_rates[0] > 0.65
