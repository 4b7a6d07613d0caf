"""The mover's chance of winning after each of a few moves, from paired playouts.

All moves are played out in the same worlds. After a first round, the rest of the budget goes to
those that could still be the best, and in a sale to the bids near the limit.
"""

import dataclasses
import itertools
import math
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import jax
import numpy as np

from powergrid_jax._io.entries import printable
from powergrid_jax.core.agent import check_one_game
from powergrid_jax.core.chance import key_from_seed
from powergrid_jax.core.game import AnyState

from ..core.spec import Sale
from .outcomes import JOBS, WORLDS, Job, Outcomes

if TYPE_CHECKING:  # flax takes a second or two, and the scripts do without it
    from ..networks.agent import PolicyAgent

MAX_PLAYOUTS = 1_000_000
_DECISIONS = 5_600_000  # for one piece of advice, over the players plus 2: more seats cost more
_MOST_PLAYOUTS = 16_384  # by default, however short they are
_MOVES = 6  # that are tried, outside a sale
_RAISES = (0, 2, 5, 9, 14, 21, 32)  # above the least bid
_FIRST_SHARE = 0.4  # of the budget, which all moves share equally


class Option(NamedTuple):
    action: int
    bid: int = 0


@dataclasses.dataclass(frozen=True, eq=False)
class Advice:
    """What `advise` returns, for the player to move. It prints as a table.

    Attributes:
        win_chance: float[actions]. It is NaN where a move is illegal or was not tried.
        error: float[actions]: the standard error of each chance.
        best: the action with the highest chance.
        bid_limit: in a sale, the highest bid that beats passing, if any does. Otherwise None.
        bid_chances: in a sale, the chance after a bid of each amount that was tried.
        playouts: how many were played.
    """

    win_chance: np.ndarray
    error: np.ndarray
    best: int
    bid_limit: int | None
    bid_chances: dict[int, float]
    playouts: int
    _words: dict[int, str]  # by action that was tried, the best first

    def __repr__(self) -> str:
        width = max(map(len, self._words.values()))
        lines = [f"{'move':{width}}  chance of winning"]
        for action, words in self._words.items():
            chance, error = self.win_chance[action], self.error[action]
            lines.append(f"{words:{width}}  {chance:6.1%} +/- {100 * error:.1f}")
        if self.bid_limit:
            lines.append(f"Bid up to {self.bid_limit}.")
        elif self.bid_chances:
            lines.append("No bid beats passing.")
        lines.append(f"From {self.playouts:,} playouts. After +/- stands one standard error.")
        return "\n".join(map(printable, lines))


class Trials:
    """The results so far in one position: for each option, a win or a loss in each world."""

    def __init__(self, state: AnyState, seed: int) -> None:
        self.state, self._seed = jax.device_get(state), seed
        self.wins: dict[Option, np.ndarray] = {}

    def chance(self, option: Option) -> float:
        return float(self.wins[option].mean())

    def error(self, option: Option) -> float:
        """Never 0: a few playouts that all agree prove nothing."""
        wins = self.wins[option]
        return max(float(wins.std()), 1 / math.sqrt(len(wins))) / math.sqrt(len(wins))

    def gain(self, better: Option, worse: Option) -> tuple[float, float]:
        """Of the first over the second, in the worlds that both had, and its standard error."""
        worlds = min(len(self.wins[better]), len(self.wins[worse]))
        differences = self.wins[better][:worlds] - self.wins[worse][:worlds]
        return float(differences.mean()), float(differences.std()) / math.sqrt(worlds)

    def jobs(self, options: Sequence[Option], count: int) -> list[tuple[Option, Job]]:
        """The next `count`. Each goes to the option that has had the fewest."""
        had = {option: len(self.wins.get(option, ())) // WORLDS for option in options}
        jobs = []
        for _ in range(count):
            option = min(had, key=had.__getitem__)
            key = np.array([self._seed, had[option]], np.uint32)
            jobs.append((option, Job(self.state, *option, key)))
            had[option] += 1
        return jobs


class Adviser:
    """Its advice depends only on the seed, and on what the mover can see."""

    def __init__(self, policy: "PolicyAgent", seed: int = 0) -> None:
        if policy.traits.remembers:
            raise ValueError(
                "advice cannot come from a policy with a memory: it would have to guess what the "
                "other seats remember"
            )
        self.policy, self._spec, self._seed = policy, policy.spec, seed
        self._outcomes = Outcomes(policy)

    def advise(self, state: AnyState, playouts: int = 0, also: Iterable[int] = ()) -> Advice:
        return self.advice_from(self.race(state, playouts, also))

    def trials(self, state: AnyState) -> Trials:
        check_one_game(state)
        if state.terminated or state.truncated:
            raise ValueError("the game is over, so there is no move to advise on")
        return Trials(self._spec.wrapper.with_key(key_from_seed(0), state), self._seed)

    def play(self, wanted: Iterable[tuple[Trials, Sequence[Option], int]]) -> None:
        """So many more jobs for these options, in each of several positions."""
        jobs = [(own, *job) for own, options, count in wanted for job in own.jobs(options, count)]
        found: Any = self._outcomes.wins([job for *_, job in jobs]) if jobs else []
        for (trials, option, _), wins in zip(jobs, found, strict=True):
            trials.wins[option] = np.append(trials.wins.get(option, ()), wins)

    def option(self, state: AnyState, action: int) -> Option:
        """Where bids rise by 1, the action stands for the least one."""
        sale = self._spec.sale(state)
        amounts = [amount for amount, own in sale.bids.items() if own == action] if sale else []
        return Option(action, min(amounts, default=0))

    def likeliest(self, state: AnyState) -> list[int]:
        """The policy's likeliest moves, its own choice first."""
        odds, legal = np.asarray(self.policy.judge(state)[0]), np.asarray(state.legal_action_mask)
        return sorted(np.flatnonzero(legal).tolist(), key=lambda action: -odds[action])[:_MOVES]

    def race(self, state: AnyState, playouts: int = 0, also: Iterable[int] = ()) -> Trials:
        """Spends `playouts`, or by default what one core plays in a few seconds."""
        trials, sale = self.trials(state), self._spec.sale(state)
        options = [self.option(state, action) for action in self.likeliest(state)]
        if sale:
            least, most = min(sale.bids), max(sale.bids)
            amounts = [min(least + more, most) for more in _RAISES]
            options = [
                options[0],
                Option(sale.passing),
                *(Option(sale.bids[a], a) for a in amounts),
            ]
        options = list(dict.fromkeys([*options, *(self.option(state, action) for action in also)]))

        before = self._outcomes.decisions
        self.play([(trials, options, JOBS * math.ceil(len(options) / JOBS))])
        done = sum(map(len, trials.wins.values())) // (JOBS * WORLDS)
        if not playouts:
            each = (self._outcomes.decisions - before) / (done * JOBS * WORLDS)
            affordable = _DECISIONS / (self._spec.wrapper.num_players + 2) / each
            playouts = min(_MOST_PLAYOUTS, int(affordable))
        rounds = playouts // (JOBS * WORLDS)
        for number in range(done, rounds):
            is_early = number < _FIRST_SHARE * rounds
            self.play([(trials, options if is_early else self._in_doubt(trials, sale), JOBS)])
        return trials

    def advice_from(self, trials: Trials) -> Advice:
        chances, errors = np.full((2, self._spec.wrapper.num_actions), np.nan)
        ranked, sale = self._ranked(trials), self._spec.sale(trials.state)
        for option in ranked:
            chances[option.action], errors[option.action] = (
                trials.chance(option),
                trials.error(option),
            )
        words = self._spec.legal_moves(trials.state)
        return Advice(
            win_chance=chances,
            error=errors,
            best=ranked[0].action,
            bid_limit=_bid_limit(trials, sale, ranked[0]) if sale else None,
            bid_chances={option.bid: trials.chance(option) for option in _bids(trials)},
            playouts=sum(map(len, trials.wins.values())),
            _words={option.action: words[option.action] for option in ranked},
        )

    def _ranked(self, trials: Trials) -> list[Option]:
        """The options that can be played now, best first. Among equals the policy decides."""
        lowest = {option.action: option for option in sorted(trials.wins, reverse=True)}
        playable = [option for option in trials.wins if lowest[option.action] == option]
        return sorted(playable, key=lambda option: -trials.chance(option))

    def _in_doubt(self, trials: Trials, sale: Sale | None) -> list[Option]:
        best, *others = self._ranked(trials)
        gains = (trials.gain(best, other) for other in others)
        close = [other for other, (gain, error) in zip(others, gains, strict=True) if gain < error]
        if not sale:
            return [best, *(close or others[:1])]
        limit = _break_even(trials, sale)
        # A neighbour that has been tried serves as well, and has more worlds already.
        limit = next((own.bid for own in _bids(trials) if 0 <= limit - own.bid <= 1), limit)
        return list(dict.fromkeys([best, Option(sale.passing), Option(sale.bids[limit], limit)]))


def _bids(trials: Trials) -> list[Option]:
    return sorted((option for option in trials.wins if option.bid), key=lambda option: option.bid)


def _smoothed(trials: Trials) -> dict[int, float]:
    """By bid: the nearest chances that never rise with the price, which takes out much noise."""
    from scipy.optimize import isotonic_regression  # late, since it is slow to import

    bids = _bids(trials)
    chances, weights = list(map(trials.chance, bids)), [len(trials.wins[bid]) for bid in bids]
    fitted = isotonic_regression(chances, weights=weights, increasing=False).x
    return dict(zip((option.bid for option in bids), fitted.tolist(), strict=True))


def _break_even(trials: Trials, sale: Sale) -> int:
    """The highest bid that seems to beat passing, between those that were tried."""
    passing, smoothed = trials.chance(Option(sale.passing)), _smoothed(trials)
    for (low, before), (high, after) in itertools.pairwise(smoothed.items()):
        if before > passing >= after:
            return min(high - 1, low + int((high - low) * (before - passing) / (before - after)))
    highest = max(smoothed)
    is_open = smoothed[highest] > passing
    return min(max(sale.bids), 2 * highest - min(smoothed)) if is_open else min(smoothed)


def _bid_limit(trials: Trials, sale: Sale, best: Option) -> int | None:
    passing, smoothed = trials.chance(Option(sale.passing)), _smoothed(trials)
    better = [o.bid for o in _bids(trials) if min(smoothed[o.bid], trials.chance(o)) > passing]
    return max([best.bid, *better]) if best.bid else None
