"""Hint and the review. Both have the same judge, and speak in chances of winning."""

import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import powergrid_jax as pg
from powergrid_jax import render

from ..search.advice import Advice, Adviser, Option, Trials
from ..search.outcomes import WORLDS
from .game import Move

LISTED = 5
LEAST_LOSS, LEAST_ERRORS = 0.03, 2  # a mistake costs so much, and so many standard errors
# The review narrows its suspects down in rounds: the jobs that each gets, and how many go on.
_ROUNDS = ((1, 24), (3, LISTED + 2))
_DOUBLED = ("Bid", "Run", "Drop", "Scrap")


class Mistake(NamedTuple):
    number: int  # of the moves before it
    round: int
    played: str  # in words, as is the next
    better: str
    before: float  # the chance of winning with the better move
    after: float


class Suspect(NamedTuple):
    number: int
    trials: Trials
    played: Option
    other: Option

    @property
    def loss(self) -> float:
        """With the benefit of the doubt against it, so that no large one is dropped early."""
        gain, error = self.trials.gain(self.other, self.played)
        return gain + error / 2


class Coach:
    """It sees only what the mover could, so hindsight counts for nothing."""

    def __init__(self, env: pg.Env, adviser: Adviser, playouts: int = 0) -> None:
        self._env, self._adviser, self._playouts = env, adviser, playouts
        self._judged: dict[int, tuple[pg.State, Trials, Advice]] = {}  # by the id of the state

    def warm_up(self, state: pg.State) -> None:
        self._adviser.advise(state, playouts=1)

    def forget(self) -> None:
        self._judged.clear()

    def hint(self, state: pg.State) -> dict[str, Any]:
        advice, words = self._judge(state)[1], render.legal_moves(state)
        names, chances = self._env.action_names, advice.win_chance.tolist()
        tried = [action for action, chance in enumerate(chances) if not math.isnan(chance)]
        tried.sort(key=lambda action: (action != advice.best, -chances[action]))
        choices = [
            {"action": names[a], "text": words[names[a]], "chance": chances[a]} for a in tried
        ]
        return {"choices": choices, "error": advice.error[advice.best], "limit": advice.bid_limit}

    def mistakes(self, moves: Sequence[Move], seat: int) -> list[Mistake]:
        """The worst first, and at most one for each sale or turn."""
        suspects = [s for n in self._choices(moves, seat) if (s := self._suspect(moves, n))]
        for jobs, kept in _ROUNDS:
            self._adviser.play([(s.trials, [s.played, s.other], 2 * jobs) for s in suspects])
            ranked = sorted(suspects, key=lambda suspect: suspect.loss, reverse=True)
            worst = {_decision(moves[s.number]): s for s in reversed(ranked)}.values()
            suspects = [s for s in ranked if s in worst and s.loss >= LEAST_LOSS][:kept]
        found = filter(None, (self._verdict(moves[s.number], s) for s in suspects))
        return sorted(found, key=lambda mistake: mistake.after - mistake.before)[:LISTED]

    def _judge(self, state: pg.State) -> tuple[Trials, Advice]:
        if id(state) not in self._judged:
            trials = self._adviser.race(state, self._playouts)
            self._judged[id(state)] = state, trials, self._adviser.advice_from(trials)
        return self._judged[id(state)][1:]

    def _choices(self, moves: Sequence[Move], seat: int) -> list[int]:
        """The person's. Of their bids in one sale only the last counts, unless Hint advised it."""
        own = [n for n, m in enumerate(moves) if m.seat == seat and m.before.num_legal_actions > 1]
        numbers = []
        for _, group in itertools.groupby(own, lambda n: _decision(moves[n])):
            some = list(group)
            if not moves[some[0]].before.auction_plant:
                numbers += some
                continue
            hints = [self._judged.get(id(moves[n].before)) for n in some]
            limit = max((hint[2].bid_limit or 0 for hint in hints if hint), default=0)
            bids = [n for n in some if moves[n].action != "pass_bid"]
            numbers += [n for n in bids[-1:] if not 0 < self._played(moves[n]).bid <= limit]
            numbers += [n for n in some if n not in bids]
        return numbers

    def _played(self, move: Move) -> Option:
        return self._adviser.option(move.before, self._env.action_names.index(move.action))

    def _suspect(self, moves: Sequence[Move], number: int) -> Suspect | None:
        """A move that the policy would have played too is beyond suspicion."""
        state, played = moves[number].before, self._played(moves[number])
        usual = self._adviser.option(state, self._adviser.likeliest(state)[0])
        return (
            None if usual == played else Suspect(number, self._adviser.trials(state), played, usual)
        )

    def _verdict(self, move: Move, suspect: Suspect) -> Mistake | None:
        """By the very advice that Hint gives, or would have given."""
        trials, advice = self._judge(move.before)
        best, played = self._adviser.option(move.before, advice.best), suspect.played
        lacking = len(trials.wins[best]) - len(trials.wins.get(played, ()))
        self._adviser.play([(trials, [played], max(0, lacking // WORLDS))])
        before, after = float(advice.win_chance[advice.best]), trials.chance(played)
        if before - after < max(LEAST_LOSS, LEAST_ERRORS * trials.gain(best, played)[1]):
            return None
        words = render.legal_moves(move.before)
        better = words[self._env.action_names[advice.best]]
        return Mistake(suspect.number, move.round, words[move.action], better, before, after)


def _decision(move: Move) -> tuple[int, ...]:
    """What the moves of one turn, or of one sale, have in common."""
    return move.round, int(move.before.task), int(move.before.auction_plant)


def as_notes(mistakes: Sequence[Mistake]) -> dict[str, Any]:
    """For the play page and the viewer."""
    items = [
        {
            "move": mistake.number,
            "title": f"Round {mistake.round}: {_doing(mistake.played)} took you from "
            f"{mistake.before:.0%} to {mistake.after:.0%}",
            "lines": [f"Better: {mistake.better}"],
        }
        for mistake in mistakes
    ]
    about = (
        "These are your chances of winning, if all had played like Hint's judge from there on."
        if items
        else "Hint's judge found no move that clearly lowered your chance of winning."
    )
    return {"heading": "Where you lost most", "items": items, "about": about}


def _doing(order: str) -> str:
    """From "Bid 29 for plant 21" to "Bidding 29 for plant 21"."""
    verb, _, rest = order.partition(",")[0].partition(" ")
    return f"{verb + verb[-1] if verb in _DOUBLED else verb.removesuffix('e')}ing {rest}"
