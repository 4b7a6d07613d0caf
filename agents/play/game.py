"""A game between a person and agents: its moves so far, undo and redo, and saving."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np

import powergrid_jax as pg
from powergrid_jax import render
from powergrid_jax.core.agent import Agent, BaseAgent
from powergrid_jax.core.seating import as_agent
from powergrid_jax.core.wrapper import EnvWrapper
from powergrid_jax.power_grid.render import table
from powergrid_jax.power_grid.render.scene import look

from ..arena.saving import Opinion, judge, remember
from ..core.compiling import compiler_options
from .running import best_plan

_SECONDS_A_SKIP = 0.5  # after which the page shows the moves so far, since searches take time


class Refused(Exception):
    """What was asked cannot be done now, and nothing has changed."""


class Move(NamedTuple):
    before: pg.State
    seat: int
    action: str
    piece: tuple[str, int | str] | None
    text: str
    round: int
    chosen: bool  # by the person, with a click of its own
    judgement: Opinion | None
    names: tuple[str, ...]  # of those who then sat at the table


class Game:
    """`agents` and `names` go by seat, and the person's seat has no agent."""

    def __init__(
        self,
        env: pg.Env,
        first_state: pg.State,
        agents: Sequence[Agent | None],
        names: Sequence[str],
        key: jax.Array,
    ) -> None:
        self.env, self.names, self.seat = env, tuple(names), list(agents).index(None)
        self.state = self._first_state = first_state
        self.moves: list[Move] = []
        self.bid_limit = 0  # up to this, the person's bids in the present sale are made for them
        self._undone: list[tuple[list[Move], pg.State, int]] = []  # moves, and what they led to
        self._wrapper, self._key = EnvWrapper(env), key
        self._step: dict[BaseAgent, Callable[..., Any]] = {}  # equal agents are compiled once
        seated = {agent: self._seated(agent) for agent in agents if agent}
        self._agents = [seated[agent] if agent else None for agent in agents]

    @property
    def opponents(self) -> list[tuple[BaseAgent, str]]:
        """With their names, by seat."""
        return [(a, name) for a, name in zip(self._agents, self.names, strict=True) if a]

    @property
    def over(self) -> bool:
        return bool(self.state.terminated) or bool(self.state.truncated)

    @property
    def persons_turn(self) -> bool:
        """Whether the person has a choice. Their forced moves and raises are played for them."""
        state = self.state
        if int(state.current_player) != self.seat or int(state.auction_bid) < self.bid_limit:
            return False
        return int(state.num_legal_actions) > 1

    @property
    def can_undo(self) -> bool:
        return any(move.chosen for move in self.moves)

    @property
    def can_redo(self) -> bool:
        return bool(self._undone)

    def rematch(self, deal_key: jax.Array, move_key: jax.Array) -> "Game":
        game = Game(self.env, self.env.init(deal_key), self._agents, self.names, move_key)
        game._step = self._step
        return game

    def replay(self, saved: pg.SavedGame) -> None:
        """Plays its moves under the names of those who made them. A turn of running is one step."""
        names = self.names
        for index, action in enumerate(saved.actions):
            then = saved.players_at(index) or names
            self.names = then if then[self.seat] == names[self.seat] else names
            goes_on = (
                self.moves and self.moves[-1].seat == self.seat and self.state.plants_run.any()
            )
            self.record(action, is_click=not goes_on)
        self.names = names

    def warm_up(self) -> None:
        """Compiles all now, so that no click has to wait for it."""
        for agent in list(self._step):
            self.prepare(agent)
        self.env.step(self.state, 0)
        self.env.init(self._key)
        self.env.render(self.state)
        best_plan(self.env, self.state)

    def prepare(self, agent: BaseAgent) -> None:
        """Compiles an agent, which changes nothing in the game."""
        # A forced move would leave `judge` uncompiled, and the first move is never forced.
        agent, state = self._seated(agent), self._first_state
        if not agent.traits.on_host:
            memory = agent.initial_memory()
            jax.block_until_ready(self._step[agent](self._move_key(), state, memory))
            judge(agent, state, memory)
            remember(agent, state, memory)

    def play_against(self, opponents: Sequence[tuple[BaseAgent, str]]) -> None:
        """They take over the other seats, as the game stands."""
        agents: list[BaseAgent | None] = [self._seated(agent) for agent, _ in opponents]
        names = [name for _, name in opponents]
        agents.insert(self.seat, None)
        names.insert(self.seat, self.names[self.seat])
        self._agents, self.names = agents, tuple(names)

    def choose(self, action: str) -> None:
        self.need_persons_turn()
        if action not in render.legal_moves(self.state):
            raise Refused("That move is not legal.")
        self.record(action)

    def keep_raising(self, most: int) -> None:
        """Raises now, and again whenever the person is outbid below `most`."""
        if not int(self.state.auction_bid) < most <= np.asarray(self.state.money)[self.seat]:
            raise Refused("The limit must be above the bid, and within your money.")
        self.choose("increase_bid")
        self.bid_limit = most if self.state.auction_plant else 0

    def run_best(self) -> None:
        """Runs the best set of plants, and finishes the turn."""
        self.need_persons_turn()
        if pg.TASKS[self.state.task] != "run":
            raise Refused("No plants can be run now.")
        runs = [self.env.action_names[run] for run in best_plan(self.env, self.state).runs]
        first, *others = *runs, "pass_round"
        self.record(first)
        for action in others:
            self.record(action, is_click=False)

    def advance(self) -> None:
        """Plays one move that is not the person's to choose."""
        if self.over or self.persons_turn:
            raise Refused("No agent is to move.")
        if int(self.state.current_player) == self.seat and self.state.num_legal_actions > 1:
            self.record("increase_bid")  # or it would be the person's turn
            return
        agent = self._agents[int(self.state.current_player)]
        if agent is None or self.state.num_legal_actions == 1:
            action = int(np.asarray(self.state.legal_action_mask).argmax())
        else:
            action = int(self._step[agent](self._move_key(), self.state, self._memory(agent))[0])
            if self.env.step(self.state, action).illegal:
                name = self.names[int(self.state.current_player)]
                raise self._wrapper.illegal_move(name, action, self.state)
        self.record(self.env.action_names[action])

    def skip(self) -> None:
        """Up to the person's next choice, or the next round: a person may have none for long."""
        first_round, deadline = int(self.state.round), time.monotonic() + _SECONDS_A_SKIP
        self.advance()
        while not (self.over or self.persons_turn or time.monotonic() > deadline):
            if int(self.state.round) != first_round:
                break
            self.advance()

    def record(self, action: str, is_click: bool = True) -> None:
        """Plays a legal action for whoever is to move."""
        state, seat = self.state, int(self.state.current_player)
        agent, text = self._agents[seat], render.narrate(state, action, self.names)
        judgement = judge(agent, state, self._memory(agent)) if agent else None
        index, chosen = self.env.action_names.index(action), is_click and self.persons_turn
        piece = table.piece(look(state), self.env.action_meanings[index])
        self.state = self.env.step(state, index)
        self.moves.append(
            Move(state, seat, action, piece, text, int(state.round), chosen, judgement, self.names)
        )
        self._undone.clear()
        if not self.state.auction_plant:
            self.bid_limit = 0

    def undo(self) -> None:
        """Takes back the person's last choice, and all that came after it."""
        if not self.can_undo:
            raise Refused("There is no move of yours to take back.")
        index = max(index for index, move in enumerate(self.moves) if move.chosen)
        self._undone.append((self.moves[index:], self.state, self.bid_limit))
        self.state, self.bid_limit = self.moves[index].before, 0
        del self.moves[index:]

    def redo(self) -> None:
        """Puts back what the last undo took, the agents' replies included."""
        if not self._undone:
            raise Refused("There is no move to put back.")
        moves, self.state, self.bid_limit = self._undone.pop()
        self.moves += moves

    def opinion_of(self, agent: BaseAgent) -> str:
        """What it would play in the person's place."""
        deal_key, move_key = jax.random.split(self._move_key())
        # An agent that peeks must not pass on what it saw.
        agent, state = self._seated(agent), self.env.resample_hidden(deal_key, self.state)
        return self.env.action_names[self._step[agent](move_key, state, self._memory(agent))[0]]

    def save(self, path: Path, *, overwrite: bool) -> None:
        names = [*(move.names for move in self.moves), self.names]
        pg.save_game(
            path,
            self.env,
            self._first_state,
            [move.action for move in self.moves],
            players=self.names,
            earlier_players={n + 1: own for n, own in enumerate(names[:-1]) if own != names[n + 1]},
            judgements={i: move.judgement for i, move in enumerate(self.moves) if move.judgement},
            overwrite=overwrite,
        )

    def _seated(self, given: Agent) -> BaseAgent:
        agent = as_agent(given, self._wrapper)
        compiled = jax.jit(agent.step, compiler_options=compiler_options())
        self._step.setdefault(agent, agent.step if agent.traits.on_host else compiled)
        return agent

    def _memory(self, agent: BaseAgent) -> Any:
        """What it would remember in the mover's seat, whatever was undone or whoever sat there."""
        memory, seat = agent.initial_memory(), int(self.state.current_player)
        for move in self.moves if agent.traits.remembers else ():
            if move.seat == seat and move.before.num_legal_actions > 1:
                memory = remember(agent, move.before, memory)
        return memory

    def need_persons_turn(self) -> None:
        if not self.persons_turn:
            raise Refused("The game is over." if self.over else "It is not your turn.")

    def _move_key(self) -> jax.Array:
        """By the number of the move, so that an undo does not draw the agents' luck again."""
        return jax.random.fold_in(self._key, len(self.moves))
