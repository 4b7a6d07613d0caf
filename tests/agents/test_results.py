"""A result tells better play from worse in any game, and says how sure it is."""

import csv
import gc
import shutil
import weakref

import jax
import jax.numpy as jnp
import numpy as np
import pgx
import pytest

import agents
import powergrid_jax as pg
from agents import tournament
from agents.arena.intervals import wilson
from agents.core.policy import Policy
from agents.games.power_grid.spec import PowerGrid
from agents.games.ticket_to_ride.spec import TicketToRide
from agents.loading import built_in
from powergrid_jax import ticket_to_ride
from powergrid_jax._xla import programs
from powergrid_jax.core.wrapper import EnvWrapper
from tests.games import Nim, Points, Tally, Waiting, always, perfect
from tests.helpers import compilations
from tests.paths import FIXTURES


def test_points_that_are_paid_along_the_way_decide_who_wins():
    result = agents.match(Points(), [always(1), always(0)], games=8)
    assert (result.win_rates, result.returns) == ([1, 0], [9, 3])
    assert "9.000" in str(result)


def test_the_returns_tell_players_apart_who_play_alone():
    good, lucky = (agents.match(Points(1), [a], games=256) for a in (always(1), "random"))
    (low, high), error = lucky.return_intervals[0], np.sqrt(3 / 256)  # three draws of 2 ± 1
    assert low < 6 < high < good.returns[0] == 9
    assert high - low == pytest.approx(2 * 1.97 * error, rel=0.15)


@pytest.mark.parametrize(("winners", "rates"), [([0, 0], [0, 0]), ([1, 1], [0.5, 0.5])])
def test_a_game_that_names_its_winners_is_won_by_those_alone(winners, rates):
    class Named(Tally):
        @property
        def winners(self):
            return jnp.array(winners, bool)

    class Naming(Points):
        def init(self, key):
            return Named(*super().init(key))

        def step(self, state, action):
            return Named(*super().step(state, action))

    assert agents.match(Naming(), [always(1), always(0)], games=8).win_rates == rates


@pytest.mark.slow
@pytest.mark.parametrize("search", ["osla", "mcts:budget=200"])
def test_the_searches_seek_those_points(search):
    assert agents.match(Points(), [search, always(0)], games=8).returns == [9, 3]


def test_games_that_only_repeat_each_other_do_not_narrow_the_interval():
    result = agents.match(Points(), [always(1), always(0)], games=1000)
    assert (result.distinct_games, result.intervals[0]) == (2, wilson(2, 2))
    # Its state holds a key that nothing reads, and its deal has seven outcomes.
    assert agents.match(Nim(), [perfect, perfect], games=1000).distinct_games == 2 * 7
    # These games repeat too, but by chance.
    assert agents.match(Points(turns=1), [always(1), "random"], games=1000).distinct_games == 1000


def test_nor_those_of_a_round_robin():
    entrants = {"high": always(1), "low": always(0)}
    few, many = (agents.round_robin(Points(), entrants, games=games) for games in (4, 256))
    assert (many.intervals, many.returns) == (few.intervals, {"high": 9, "low": 3})
    assert many.intervals["high"][0] < many.intervals["low"][1]


def test_a_game_without_an_end_is_truncated():
    lineup = [always(1), always(1)]
    assert agents.match(Waiting(), lineup, games=2).mean_rounds == 10_000
    short = agents.match(Waiting(), lineup, games=2, max_moves=7)
    assert (short.truncated, short.win_rates, short.returns) == (2, [0, 0], [3.5, 3.5])
    assert agents.round_robin(Waiting(), lineup, games=4, max_moves=7).returns != {}


def test_nan_is_never_played_on_with(tmp_path):
    policy = Policy.read(FIXTURES / "run-v1" / "policy.safetensors")
    policy._replace(weights=jax.tree.map(lambda w: w * np.nan, policy.weights)).write(
        tmp_path / "policy", {}
    )
    with pytest.raises(ValueError, match=r"weights .* are not all finite"):
        agents.load(tmp_path / "policy", pg.make())
    with pytest.raises(ValueError, match="paid a reward that is NaN"):
        agents.match(Points(pay=(1, np.nan)), [always(1), always(0)], games=2)


def test_a_users_game_and_agent_play_as_they_are_now_and_compile_only_when_they_change():
    class Bot:
        action = 0

        def __call__(self, key, state):
            return self.action

    game, bot = Points(), Bot()
    lineup = [agents.load(bot, game), always(0)]
    assert agents.match(game, lineup, games=8).returns == [3, 3]
    with compilations() as compiled:
        assert agents.match(Points(), [Bot(), always(0)], games=8).returns == [3, 3]
    assert compiled == []
    game.pay, bot.action = (2, 5), 1
    assert agents.match(game, lineup, games=8).returns == [15, 6]


def test_programs_that_read_different_arguments_are_not_taken_for_each_other():
    users, given = EnvWrapper(Nim()), np.int32([[1], [2]])
    first, second = (programs.program(lambda _, *x, i=i: -x[i], users) for i in range(2))
    assert (first(*given), second(*given)) == (-1, -2)


@pytest.mark.slow
def test_a_sweep_over_games_keeps_only_so_many_programs(monkeypatch):
    monkeypatch.setattr(programs, "MOST_OF_USERS", 4)
    alive = []
    for turns in range(1, 6):
        agents.match(Points(turns=turns), [always(turns % 2), "random"], games=8)
        alive.append(len(jax.devices()[0].client.live_executables()))
    assert alive[-1] <= alive[1]


@pytest.mark.slow
def test_a_match_lets_go_of_a_users_game():
    game = Points()
    agents.match(game, ["mcts:budget=4", "osla"], games=8)
    game = weakref.ref(game)
    gc.collect()  # the first frees the agents, and with them JAX's traces of the game
    gc.collect()
    assert game() is None


@pytest.mark.slow
@pytest.mark.parametrize("name", ["backgammon", "2048"])
def test_a_game_of_pgx_gets_the_key_that_its_step_needs(name):
    game = pgx.make(name)

    def first_legal(key, state):
        assert isinstance(state, pgx.State)
        return state.legal_action_mask.argmax()

    result = agents.match(game, [first_legal] * game.num_players, games=8)
    assert (result.truncated, result.distinct_games) == (0, 8)
    assert result.return_intervals[0][0] < result.return_intervals[0][1]


class Dice(Points):
    """A move pays if it names the coin that its step then throws."""

    def step(self, state, action, key):
        return super().step(state, jnp.int32(action == jax.random.bernoulli(key)))


class KeptDice(Nim):
    """The same for one move, with the key in the state."""

    def step(self, state, action):
        right = action == jax.random.randint(state.key, (), 0, 3)
        return state._replace(rewards=jnp.ones(1) * right, terminated=True)


@pytest.mark.slow
@pytest.mark.parametrize(("game", "fair"), [(Dice(1, pay=(0, 1)), 1.5), (KeptDice(1), 1 / 3)])
def test_a_search_cannot_read_the_dice_to_come_from_a_key(game, fair):
    low, high = agents.match(game, ["osla"], games=256).return_intervals[0]
    assert low < fair < high


@pytest.mark.parametrize("spec", [PowerGrid(pg.make()), TicketToRide(ticket_to_ride.make())])
def test_no_built_in_agent_peeks_unless_it_is_asked_to(spec):
    assert not [name for name, agent in built_in(spec).items() if agent.options.get("peek")]
    assert [agents.load(n, spec.game).traits.peeks for n in ("mcts", "mcts:peek=true")] == [0, 1]


STEERING = "\x1b]0;title\x07\r\u202e"


def test_names_do_not_steer_the_terminal():
    def bot(key, state):
        return 0

    bot.__name__ = f"bot{STEERING}\n"
    ranking = agents.round_robin(Points(), {STEERING: bot, "other": always(1)}, games=4)
    result = agents.match(Points(), [bot, always(1)], games=4)
    assert STEERING in ranking.ratings
    assert all(line.isprintable() for line in f"{ranking}\n{result}".split("\n"))
    assert len(str(result).splitlines()) == 5


@pytest.mark.slow
def test_nor_do_they_reach_a_report(tmp_path, capsys):
    policy, out = shutil.copytree(FIXTURES / "run-v1", tmp_path / STEERING), tmp_path / "out"
    flags = f"--num-players 4 --games 5 --max-rounds 1 --out {out}".split()
    assert tournament.main(["round-robin", str(policy), "random", *flags]) == 0
    assert (
        tournament.main(
            ["round-robin", str(policy / "absent"), "random", *flags[:-1], str(tmp_path / "no")]
        )
        == 2
    )
    texts = [*capsys.readouterr(), (out / "report.html").read_text(encoding="utf-8")]
    for file in (out / "tables").iterdir():
        texts += [cell for row in csv.reader(file.open(encoding="utf-8")) for cell in row]
    assert "title" in texts[0]
    assert not {"\x1b", "\x07", "\u202e"} & set("".join(texts))
