"""A GPU plays a block of moves for each read. Here the CPU does, and is held to its own way."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import agents
import powergrid_jax as pg
from agents.arena import blocks, match
from agents.arena.schedule import Schedule
from agents.core.spec import GameSpec
from agents.games.power_grid.spec import PowerGrid
from agents.loading import seat
from tests.games import Nim, perfect
from tests.helpers import compilations
from tests.paths import FIXTURES


class LongNim(Nim):
    def init(self, key):
        return self.at(jax.random.randint(key, (), 100, 200), key=key)


class Counting(GameSpec):
    """Its ledger has the stones that each game's moves took, and the actions that took them."""

    def stats_collector(self, first_states, count):
        self.notes = []
        return self

    def watch(self, before, after):
        return blocks.compiled(taken)(before, after)

    def note(self, actions, watched):
        self.notes.append([watched[: len(actions)], actions + 1])

    def ledger(self, last_states):
        return np.sum(self.notes, axis=0)


def taken(before, after):
    return before.stones - after.stones


def moody(key, state):
    return jax.random.randint(key, (), 0, 2)


SPEC = Counting(LongNim(3))


def play(lineup, queued, spec=SPEC, progress=lambda *_: None):
    """Seven games, in a batch of eight."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(blocks, "on_gpu", lambda: queued)
        schedule, key = Schedule.rotating(range(3), 7), jax.random.key(0)
        return match.play(spec, seat(spec, lineup), schedule, key, progress, range(7), True)


def assert_alike(first, second):
    np.testing.assert_equal(first.results._asdict(), second.results._asdict())
    np.testing.assert_equal(list(first.ledger), list(second.ledger))
    assert [game.actions for game in first.kept] == [game.actions for game in second.kept]


LINEUP = [agents.load(agent, SPEC.game) for agent in (perfect, moody, "random")]


def test_blocks_give_the_same_games_ledger_and_progress():
    told = []
    outcome = play(LINEUP, True, progress=lambda finished, _: told.append(finished))
    assert_alike(outcome, play(LINEUP, False))
    stones = [game.first_state.stones for game in outcome.kept]
    np.testing.assert_array_equal(outcome.ledger, [stones, stones])
    assert (told[0], told[-1], sorted(told)) == (0, 7, told)


class Remote:
    """A program's result, as on another device: the host can only read it, and has to wait."""

    def __init__(self, array, events):
        self.array, self._events = array, events

    def __array__(self, *_, **__):
        self._events.append("read")
        return np.asarray(self.array)

    def __len__(self):
        return len(self.array)


@pytest.fixture
def events(monkeypatch):
    """The names of the programs that are started, and "read" for each array that is read."""
    events = []

    def remote(compiled):
        def make(function, *subject, **options):
            def run(*arguments):
                events.append(function.__name__)
                arguments = jax.tree.map(lambda leaf: getattr(leaf, "array", leaf), arguments)
                return jax.tree.map(lambda array: Remote(array, events), made(*arguments))

            made = compiled(function, *subject, **options)
            return made if function is match._deal else run

        return make

    monkeypatch.setattr(blocks, "compiled", remote(blocks.compiled))
    monkeypatch.setattr(blocks, "program", remote(blocks.program))
    return events


@pytest.mark.parametrize(("queued", "length"), [(True, blocks.MOVES_PER_READ), (False, 1)])
def test_the_host_waits_once_for_each_block(queued, length, events):
    longest = play(LINEUP, queued).results.rounds.max()
    waits = sum(a != "read" == b for a, b in itertools.pairwise(events))
    assert longest > 2 * blocks.MOVES_PER_READ
    assert waits == -(-longest // length) + 2  # also for the deal, and for the results


def test_a_search_runs_as_seldom_as_without_blocks():
    calls = []

    def search(key, state, to_move):
        jax.debug.callback(lambda: calls.append(1))
        return jnp.where(to_move, moody(key, state), 99)

    lineup = [agents.load(search, SPEC.game), *LINEUP[1:]]
    outcome, searches = play(lineup, True), len(calls)
    assert_alike(outcome, play(lineup, False))
    assert 0 < searches == len(calls) - searches <= outcome.results.rounds.max() / 3 + 1


def test_a_host_agent_gets_the_same_calls():
    calls = []

    @agents.host_agent
    def bot(position, seat, legal):
        calls.append(seat)
        return legal[len(calls) % len(legal)]

    outcome, first_calls = play([bot, *LINEUP[1:]], True), calls.copy()
    calls.clear()
    assert_alike(outcome, play([bot, *LINEUP[1:]], False))
    assert calls == first_calls != []


@pytest.mark.parametrize("action", [3, -1])
def test_an_illegal_move_within_a_block_is_named_with_its_position(action):
    def cheat(key, state):
        """With another key it would often move on."""
        return jnp.where((state.stones < 90) & (moody(key, state) == 0), action, 0)

    lineup, errors = [*LINEUP[1:], cheat], []
    for queued in (True, False):
        with pytest.raises(ValueError, match=f"cheat in seat . .* move, {action}\n") as caught:
            play(lineup, queued)
        errors.append(str(caught.value))
    assert errors[0] == errors[1]


def test_another_line_up_compiles_no_agent_again():
    play(LINEUP, True)
    with compilations() as compiled:
        play([LINEUP[1], LINEUP[0], LINEUP[0]], True)
    assert compiled == []


@pytest.mark.slow
def test_power_grid_has_the_same_games_and_ledger_in_blocks():
    spec = PowerGrid(pg.make(num_players=3))
    lineup = [f"{FIXTURES / 'run-v1'}:sample=true", "random", "random"]
    outcome = play(lineup, True, spec)
    assert_alike(outcome, play(lineup, False, spec))
    assert outcome.ledger.prices.any()
