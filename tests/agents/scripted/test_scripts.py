"""The scripted agents: their characters, the expert's judgement, its weights and their tuner."""

import functools
import json
from pathlib import Path
from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import powergrid_jax as pg
from agents import scripted
from agents.games.power_grid.action_encoding import ActionTable
from agents.games.power_grid.derived_features import DerivedFeatures
from agents.scripted import characters, expert_params, search, strategy, tune, weights
from tests.paths import FIXTURES

FIXTURE = FIXTURES / "expert-v1.json"
NAMES = ("expert", "combined", "evaluator", "blocker", "follower", "noisy", "vote")
TABLES = [(name,) * 4 for name in NAMES] + [("expert", *[name] * 3) for name in NAMES[1:]]
GAMES_PER_TABLE = 12
ENV = pg.make("classic", "germany", max_rounds=40)


@functools.cache
def played():
    """Whole games at each of TABLES, with what every script would have done at every move.

    One program serves all the tests, as compiling is what takes the time.
    """
    table, tuned = ActionTable(ENV), weights.weights_for(ENV)
    seats = np.repeat([[NAMES.index(name) for name in t] for t in TABLES], GAMES_PER_TABLE, axis=0)

    @jax.jit
    @functools.partial(jax.vmap, in_axes=(None, 0, 0))
    def move(key, state, seats):
        derived = DerivedFeatures(ENV, state)
        ballots = characters.ballots(key, derived, table)
        expert = strategy.act(key, derived, table, tuned)
        wishes = jnp.stack([expert, *ballots, characters.majority(ballots)])
        mover = seats[state.current_player]
        seen = {
            "wishes": wishes,
            "mover": mover,
            "task": state.task,
            "legal": derived.legal[wishes],
            "seat": state.current_player,
            "cities": derived.everyones_cities,
            "waiting": derived.waiting,
            "fuelled": derived.everyones_fuelled_capacity,
            "house": derived.expansion.first,
            "costs": jnp.stack(derived.expansion.costs[:2]),
            "money": derived.money,
        }
        return ENV.step(state, wishes[mover]), seen

    states = jax.jit(jax.vmap(ENV.init))(jax.random.split(jax.random.key(0), len(seats)))
    moves = []
    while not (np.asarray(states.terminated) | np.asarray(states.truncated)).all():
        states, seen = move(jax.random.key(len(moves)), states, seats)
        moves.append(jax.device_get(seen))
    log = {name: np.stack([seen[name] for seen in moves]) for name in moves[0]}
    return SimpleNamespace(final=states, winners=np.asarray(states.winners), **log)


def games_of(*table):
    first = TABLES.index(table) * GAMES_PER_TABLE
    return slice(first, first + GAMES_PER_TABLE)


def wishes(name, task=None):
    log = played()
    asked = log.task == pg.TASKS.index(task) if task else log.task != pg.TASKS.index("none")
    return log.wishes[asked, NAMES.index(name)]


@pytest.mark.slow
def test_every_wish_is_legal_also_in_positions_that_others_led_to():
    assert played().legal.all()


@pytest.mark.parametrize("name", NAMES)
def test_copies_of_a_script_finish_their_games(name):
    final, games = played().final, games_of(*[name] * 4)
    assert np.asarray(final.terminated)[games].all()
    assert np.asarray(final.round)[games].mean() <= (11 if name == "expert" else 16)


def test_no_two_scripts_play_alike():
    for place, name in enumerate(NAMES):
        for other in NAMES[:place]:
            assert (wishes(name) != wishes(other)).mean() > 0.005, (name, other)


def test_the_noisy_twin_leaves_the_rules_now_and_then():
    assert 0.02 < (wishes("noisy") != wishes("follower")).mean() < 0.1


@pytest.mark.parametrize("epsilon", [-0.1, 1.5, float("nan"), "0.1", True])
def test_epsilon_must_be_a_probability(epsilon):
    with pytest.raises(ValueError, match="epsilon must be a number from 0 to 1"):
        scripted.noisy(ENV, epsilon)


@pytest.mark.parametrize(("task", "passing"), [("bid", "pass_bid"), ("buy", "pass_round")])
def test_the_blocker_bids_and_hoards_where_the_evaluator_passes(task, passing):
    blocker, combined, evaluator = (
        (wishes(name, task) != ENV.action_names.index(passing)).sum()
        for name in ("blocker", "combined", "evaluator")
    )
    assert blocker > combined > evaluator


def test_the_vote_goes_to_the_largest_group():
    ballots = np.stack([wishes(name) for name in NAMES[1:6]])
    largest = (ballots[:, None] == ballots).sum(axis=0).max(axis=0)
    assert ((ballots == wishes("vote")).sum(axis=0) == largest).all()


@pytest.mark.parametrize("name", NAMES[1:])
def test_the_expert_wins_more_than_its_share(name):
    assert played().winners[games_of("expert", name, name, name), 0].mean() >= 0.5


def experts_one_city_short():
    """The build moves at which an expert may end the game and no rival can answer."""
    log, end = played(), ENV.figures["end_cities"]
    is_me = log.seat[..., None] == np.arange(4)
    powered = np.minimum(log.fuelled, log.cities + is_me)
    lead = (powered * is_me).sum(axis=-1) - (powered * ~is_me).max(axis=-1)
    decides = (
        (log.task == pg.TASKS.index("build"))
        & ((log.cities * is_me).sum(axis=-1) == end - 1)
        & (log.cities.max(axis=-1) < end)
    )
    builds = log.wishes != ENV.action_names.index("pass_round")
    last = log.waiting.sum(axis=-1) == 1
    return lead[decides], last[decides], builds[decides]


def test_the_expert_does_not_end_a_game_that_it_would_lose():
    lead, _, builds = experts_one_city_short()
    assert builds[lead < -1, 1:].any()
    # Not never: several houses at once can turn a loss into a win.
    assert builds[lead < -1, 0].mean() < 0.2


def test_the_expert_ends_a_game_that_it_would_win():
    lead, last, builds = experts_one_city_short()
    can_win = (lead > 0) & last & builds.any(axis=1)
    assert can_win.any()
    assert builds[can_win, 0].all()


def test_planned_houses_cost_what_the_game_charges():
    log = played()
    actions = np.take_along_axis(log.wishes, log.mover[..., None], axis=-1)[..., 0]
    as_planned = (actions == ENV.action_names.index("build_city_0") + log.house)[:-1]
    paid = (log.money[:-1] - log.money[1:])[as_planned]
    first, both = log.costs[:-1][as_planned].T
    assert len(paid) > 1000
    assert (paid == first).all()
    second = log.costs[1:][as_planned][:, 0]
    assert (first + second == both)[second < 1000].all()


@pytest.mark.exhaustive
def test_each_factory_plays_its_own_ballot():
    key, table = jax.random.key(0), ActionTable(ENV)
    states = jax.jit(jax.vmap(ENV.init))(jax.random.split(key, 16))
    agents = [getattr(scripted, name)(ENV) for name in NAMES[1:]]

    @jax.jit
    @jax.vmap
    def move(state):
        ballots = characters.ballots(key, DerivedFeatures(ENV, state), table)
        expected = jnp.append(ballots, characters.majority(ballots))
        return ENV.step(state, ballots[0]), expected == jnp.stack([a(key, state) for a in agents])

    for _ in range(200):
        states, agree = move(states)
        assert agree.all()


def test_weights_blend_from_stage_to_stage():
    stages = np.array([[0], [10], [30]], np.float32).repeat(len(expert_params.PARAMS), axis=1)
    blend = jax.jit(lambda progress: expert_params.at_progress(stages, progress)["house"])
    assert [blend(t) for t in (0.0, 0.25, 0.5, 0.75, 1.0, 1.2)] == [0, 5, 10, 20, 30, 30]


def test_a_file_of_version_1_loads():
    written = json.loads(FIXTURE.read_text())
    house = list(expert_params.PARAMS).index("house")
    for rules, family in [("paper", "paper"), ("classic", "printed"), ("recharged", "printed")]:
        loaded = weights.weights_for(pg.make(rules), str(FIXTURE))
        assert loaded[:, house] == pytest.approx(written[family]["house"])


def test_the_expert_plays_by_the_file_that_it_is_given(tmp_path, monkeypatch):
    changed = {family: own + 7 for family, own in weights.read().items()}
    (tmp_path / "mine.json").write_bytes(weights.encode(changed))
    used = []
    monkeypatch.setattr(strategy, "act", lambda *_, weights: used.append(weights) or 0)
    key = jax.random.key(0)
    act = scripted.expert(ENV, str(tmp_path / "mine.json"))
    jax.eval_shape(act, key, jax.eval_shape(ENV.init, key))
    np.testing.assert_allclose(used, [changed["printed"]], atol=1e-3)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_loads(tmp_path, encoding):
    path = tmp_path / "weights.json"
    path.write_bytes(FIXTURE.read_text().replace("\n", "\r\n").encode(encoding))
    assert weights.encode(weights.read(path)) == weights.encode(weights.read(FIXTURE))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda file: file.pop("format"), "not a weights file"),
        (lambda file: file.update(version=2), "has version 2"),
        (lambda file: file.pop("printed"), "the file lacks printed"),
        (lambda file: file.update(paper=[]), "paper must be an object"),
        (lambda file: file["paper"].pop("house"), "paper lacks house"),
        (lambda file: file["paper"].update(hose=[1, 2, 3]), "unknown key 'hose'.*house"),
        (lambda file: file["paper"].update(house=3), "paper.house must be a list of 3"),
        (lambda file: file["paper"].update(house=[1, 2, "3"]), "paper.house must be"),
        (lambda file: file["paper"].update(house=[1, 2, float("nan")]), "paper.house must be"),
        (lambda file: file["paper"].update(house=[1, 2, 10**400]), "paper.house must be"),
    ],
)
def test_a_bad_file_says_what_is_wrong(tmp_path, spoil, message):
    content, path = json.loads(FIXTURE.read_text()), tmp_path / "bad.json"
    spoil(content)
    path.write_text(json.dumps(content))
    with pytest.raises(ValueError, match=rf"bad\.json: .*{message}"):
        scripted.expert(ENV, str(path))


@pytest.mark.parametrize(
    ("text", "message"),
    [(None, "cannot be read"), ("{\n", "line 2 is not valid JSON"), ("[" * 10**5, "too deeply")],
    ids=["missing", "cut", "deep"],
)
def test_an_unreadable_file_says_why(tmp_path, text, message):
    if text:
        (tmp_path / "bad.json").write_text(text)
    with pytest.raises(ValueError, match=message):
        scripted.expert(ENV, str(tmp_path / "bad.json"))


class InterruptedSearch:
    """Adds 1 to every weight in each of two generations, and then meets Ctrl-C."""

    def __init__(self, env, start, games, seed):
        self.weights, self.left = start, 2

    def generation(self, step_size):
        if not self.left:
            raise KeyboardInterrupt
        self.weights, self.left = self.weights + 1, self.left - 1
        return search.Report(rounds=10, wins=0.5)


@pytest.mark.parametrize(("generations", "status"), [("2", 0), ("9", 130)])
def test_the_tuner_writes_what_it_has_reached(tmp_path, monkeypatch, generations, status):
    monkeypatch.setattr(tune, "Search", InterruptedSearch)
    out = tmp_path / "new.json"
    assert tune.main(["--out", str(out), "--generations", generations]) == status
    before, after = weights.read(), weights.read(out)
    assert after["paper"] == pytest.approx(before["paper"] + 2, abs=1e-3)
    assert (after["printed"] == before["printed"]).all()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--out", "mine.json"], "exists already"),
        (["--out", "nowhere/new.json"], "is not a folder"),
        (["--out", "new.json", "--games", "0"], "--games must be from 4"),
        (["--out", "new.json", "--step-size", "nan"], "--step-size must be from 0"),
        (["--out", "new.json", "--start", "mine.json"], "not valid JSON"),
        (["--out", "new.json", "--rules", "deluxe"], "recharged"),
    ],
)
def test_the_tuner_refuses_before_it_searches(tmp_path, monkeypatch, capsys, flags, message):
    monkeypatch.chdir(tmp_path)
    Path("mine.json").write_text("mine")
    assert tune.main(flags) == 2
    assert message in capsys.readouterr().err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.exhaustive
def test_the_search_repairs_a_bad_weight_and_compiles_once():
    price = list(expert_params.PARAMS).index("house_income")
    start = expert_params.untuned()
    start[:, price] = 0
    tuner = search.Search(ENV, start, games=128, seed=0)
    for _ in range(12):
        tuner.generation(step_size=25)
    assert tuner.weights[:, price].mean() > 0.1
    assert tuner._play._cache_size() == 1
