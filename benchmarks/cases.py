"""What the benchmark times. Each case gives a first carry, and a jitted way to play on from it."""

import functools
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from powergrid_jax.agents.core.compiling import UNSHARED_KERNELS
from powergrid_jax.agents.games.power_grid.spec import PowerGrid
from powergrid_jax.agents.loading import load
from powergrid_jax.agents.search.mcts import Mcts

import powergrid_jax as pg
from powergrid_jax import ticket_to_ride

# Longer than a random game, so that every timed call pays for its share of deals.
MOVES_WITH_RESETS = 1024
PGX_MOVES = 200
EXPERT_MOVES = 256
ALL_CORES = ("sharded", "training", "expert")  # the others get one
# The named scopes of a move with resets, inner ones first.
PARTS = ("keys", "random_action", "restart", "step", "observation", "mask", "rewards")


class Workload(NamedTuple):
    carry: Any
    play: Any  # jitted: from a carry to the next one, and a result
    count: Callable[[Any], int]  # from that result to the moves played
    repeats_itself: bool = False  # each call starts from the first carry again


def plain(game: dict[str, Any], size: int) -> Workload:
    """`vmap` of `random_action` and `step`, from the start. Finished games do not count."""
    env = pg.make(**game)

    def move(states: pg.State, key: jax.Array) -> tuple[pg.State, jax.Array]:
        keys = jax.random.split(key, len(states.terminated))
        actions = jax.vmap(env.random_action)(keys, states)
        return jax.vmap(env.step)(states, actions), (~states.terminated & ~states.truncated).sum()

    def play(states: pg.State) -> tuple[pg.State, jax.Array]:
        return lax.scan(move, states, jax.random.split(jax.random.key(1), 128 * env.num_players))

    first = jax.vmap(env.init)(jax.random.split(jax.random.key(0), size))
    return Workload(first, jax.jit(play), lambda moves: sum(moves.tolist()), repeats_itself=True)


def classic(game: dict[str, Any], size: int) -> Workload:
    """The same under the printed rules, on usa."""
    return plain({"rules": "classic", "num_players": game["num_players"]}, size)


def sharded(game: dict[str, Any], size: int) -> Workload:
    """The same as `plain`, with the games shared among the devices."""
    return _on_all_devices(plain(game, size), size)


def with_resets(game: dict[str, Any], size: int, observe: bool = False) -> Workload:
    return _with_resets(pg.make(**game), size, observe)


def second_game(rules: str, board: str, _: dict[str, Any], size: int) -> Workload:
    """The same for two players of Ticket to Ride, whatever game of Power Grid was asked for."""
    return _with_resets(ticket_to_ride.make(rules, board), size, observe=False)


def _with_resets(env: Any, size: int, observe: bool) -> Workload:
    """`BatchEnv.step`. With `observe`, every move also writes out what a learner would read."""
    games = pg.BatchEnv(env, size)

    def written(states: pg.State, reached: pg.State) -> tuple[jax.Array, ...]:
        if not observe:
            return ()
        with jax.named_scope("observation"):
            observations = jax.vmap(env.observe)(states, states.current_player)
        with jax.named_scope("mask"):
            masks = states.legal_action_mask
        with jax.named_scope("rewards"):
            return observations, masks, reached.rewards

    def move(_: jax.Array, carry: tuple[Any, ...]) -> tuple[Any, ...]:
        key, batch, _written = carry
        with jax.named_scope("keys"):
            key, move_key = jax.random.split(key)
            keys = jax.random.split(move_key, size)
        with jax.named_scope("random_action"):
            actions = jax.vmap(env.random_action)(keys, batch.states)
        with jax.named_scope("step"):
            batch, reached = games.step(batch, actions)
        return key, batch, written(batch.states, reached)

    batch = games.init(jax.random.key(0))
    shapes = jax.eval_shape(written, batch.states, batch.states)
    carry = jax.random.key(1), batch, jax.tree.map(jnp.zeros_like, shapes)
    play = jax.jit(lambda carry: (lax.fori_loop(0, MOVES_WITH_RESETS, move, carry), None))
    return Workload(carry, play, lambda _: size * MOVES_WITH_RESETS)


def rollout(game: dict[str, Any], size: int) -> Workload:
    """Random play by `BatchEnv.rollout`, which on a GPU deals once for a block of moves."""
    env, key = pg.make(**game), jax.random.key(1)
    games = pg.BatchEnv(env, size)

    def play(batch: pg.Batch) -> tuple[pg.Batch, None]:
        return games.rollout(key, batch, env.random_action, MOVES_WITH_RESETS, lambda _: None)

    batch = games.init(jax.random.key(0))
    return Workload(batch, jax.jit(play), lambda _: size * MOVES_WITH_RESETS)


def training(game: dict[str, Any], size: int) -> Workload:
    """One update of the trainer with its defaults."""
    from powergrid_jax.agents.run_setup import RunSetup

    network = "general" if game.get("observation", "full") == "full" else "flat"
    trainer = RunSetup(pg.make(**game), {"num_envs": size, "network": network}, None).trainer()
    return Workload(trainer.init(), _Updates(trainer), lambda metrics: int(metrics["moves"][0]))


class _Updates:
    """A run's own programs, behind the two methods by which a jitted function is measured."""

    def __init__(self, trainer: Any) -> None:
        from powergrid_jax.agents.runs.update import Update

        self._update, self._hyper = Update(trainer), trainer.config.hyperparameters([0])

    def lower(self, _state: Any) -> "_Updates":
        return self

    def compile(self) -> Callable[[Any], Any]:
        with ThreadPoolExecutor() as pool:
            self._update.compile(pool)
        self._update.wait()
        return lambda state: self._update(state, self._hyper)


def experts(game: dict[str, Any], size: int) -> Workload:
    """`expert` in every seat, with resets. The devices share the games."""
    env = pg.make(**game)
    expert = load("expert", env)

    def play(batch: pg.Batch) -> tuple[pg.Batch, None]:
        games = pg.BatchEnv(env, len(batch.states.terminated))
        return games.rollout(jax.random.key(1), batch, expert, EXPERT_MOVES, lambda _: None)

    batch = jax.jit(pg.BatchEnv(env, size).init)(jax.random.key(0))
    return _on_all_devices(Workload(batch, play, lambda _: size * EXPERT_MOVES), size)


def _on_all_devices(whole: Workload, size: int) -> Workload:
    count = max(n for n in range(1, jax.local_device_count() + 1) if size % n == 0)
    devices = jax.local_devices()[:count]
    mesh, split = jax.sharding.Mesh(devices, "games"), jax.sharding.PartitionSpec("games")
    play = jax.shard_map(whole.play, mesh=mesh, in_specs=split, out_specs=split, check_vma=False)
    carry = jax.device_put(whole.carry, jax.sharding.NamedSharding(mesh, split))
    return whole._replace(carry=carry, play=jax.jit(play, compiler_options=UNSHARED_KERNELS))


def searching(game: dict[str, Any], size: int) -> Workload:
    """One decision of `mcts` in each game, at all stages of random play. Counts simulated moves."""
    env = pg.make(**game)
    games = pg.BatchEnv(env, size)

    @jax.jit
    def mixed_states(key: jax.Array) -> pg.State:
        moves = 8 * MOVES_WITH_RESETS  # long enough for the games to drift apart
        batch, _ = games.rollout(key, games.init(key), env.random_action, moves, lambda _: None)
        return batch.states

    def play(states: pg.State) -> tuple[None, jax.Array]:
        keys = jax.random.split(jax.random.key(1), size)
        return None, Mcts(PowerGrid(env), peek=True).search(
            keys, states, jnp.ones(size, bool)
        ).moves

    states = mixed_states(jax.random.key(0))
    return Workload(states, jax.jit(play), lambda moves: sum(moves.tolist()), repeats_itself=True)


def pgx_game(name: str, size: int) -> Workload:
    """Random play in a game of Pgx. A finished game goes back to its first state.

    The paper's engine was timed against exactly this way of playing: do not speed it up.
    """
    import pgx

    env = pgx.make(name)
    first = jax.jit(jax.vmap(env.init))(jax.random.split(jax.random.key(0), size))

    @jax.vmap
    def move(key: jax.Array, state: Any, first: Any) -> Any:
        legal = state.legal_action_mask
        state = env.step(state, jnp.where(legal, jax.random.uniform(key, legal.shape), -1).argmax())
        return jax.tree.map(lambda old, new: jnp.where(state.terminated, old, new), first, state)

    def play(key: jax.Array) -> tuple[Any, None]:
        keys = jax.random.split(key, PGX_MOVES)
        return lax.scan(lambda s, k: (move(jax.random.split(k, size), s, first), None), first, keys)

    return Workload(
        jax.random.key(1), jax.jit(play), lambda _: size * PGX_MOVES, repeats_itself=True
    )


def build(case: str, game: dict[str, Any], size: int) -> Workload:
    if case.startswith("pgx:"):
        return pgx_game(case.removeprefix("pgx:"), size)
    return _BUILDERS[case](game, size)


_BUILDERS: dict[str, Callable[[dict[str, Any], int], Workload]] = {
    "plain": plain,
    "classic": classic,
    "sharded": sharded,
    "resets": with_resets,
    "observe": functools.partial(with_resets, observe=True),
    "rollout": rollout,
    "training": training,
    "expert": experts,
    "mcts": searching,
    "ticket-small": functools.partial(second_game, "paper", "small"),
    "ticket-usa": functools.partial(second_game, "printed", "usa"),
}
