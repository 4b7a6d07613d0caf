"""`agents.advise`, and its command."""

import json

import jax
import numpy as np
import pytest

import powergrid_jax as pg
from agents.commands import advise as command
from agents.core.spec import Sale
from agents.search import advice
from powergrid_jax import agents
from powergrid_jax.agents import rl
from tests.games import Nim
from tests.helpers import Game

POLICY = "champion-v1"


def trials(**chances):
    made = advice.Trials(None, 0)
    for name, chance in chances.items():
        option = advice.Option(0) if name == "passing" else advice.Option(1, int(name[1:]))
        made.wins[option] = np.arange(100) < 100 * chance
    return made


def test_the_limit_is_where_the_chances_cross_that_of_passing():
    sale = Sale(0, dict.fromkeys(range(10, 60), 1))
    crossing = trials(passing=0.25, b10=0.35, b15=0.3, b25=0.2, b40=0.26)
    assert advice._break_even(crossing, sale) == 22
    assert advice._bid_limit(crossing, sale, advice.Option(1, 10)) == 15  # 40 is luck
    assert advice._bid_limit(crossing, sale, advice.Option(0)) is None
    assert advice._break_even(trials(passing=0.1, b10=0.3, b40=0.2), sale) == 59


def test_it_advises_in_a_users_game_with_the_chances_of_its_policy():
    env = Nim()
    network = rl.network(env, "flat", hidden=[8])
    uniform = rl.policy(network, jax.tree.map(np.zeros_like, network.init(jax.random.key(0))))
    state = env.at(3)
    found = agents.advise(env, state, uniform, playouts=4096)
    # Whoever takes the last stone wins. After one, the rival takes both with a chance of a half.
    assert found.win_chance[1:].tolist() == [0, 1]
    assert abs(found.win_chance[0] - 0.5) < 3 * found.error[0] < 0.1
    assert (found.best, found.bid_limit, found.playouts) == (2, None, 4096)
    with pytest.raises(ValueError, match="there is no champion"):
        agents.advise(env, state)


def test_bad_input_is_named():
    table = Game("paper")
    for state, keywords, message in [
        (table.state, {"policy": "expert"}, "needs a trained policy, and expert is none"),
        (table.state, {"moves": ["pass_bid"]}, "unknown legal move 'pass_bid'"),
        (table.state, {"playouts": 0}, "`playouts` must be from 1"),
        ({"round": 1}, {}, "must be a state"),
        (Game("paper").at("run", cities=[17]).finish_round().state, {}, "the game is over"),
    ]:
        with pytest.raises(ValueError, match=message):
            agents.advise(table.env, state, **keywords)


@pytest.mark.slow
def test_a_sale_has_a_limit_and_the_advice_is_blind_to_the_pile():
    table = Game("paper")
    env, state = table.env, table.play("auction_plant_3").state
    found = agents.advise(env, state, POLICY, playouts=768)
    assert np.isnan(found.win_chance).tolist() == (~state.legal_action_mask).tolist()
    assert found.best == np.nanargmax(found.win_chance)
    assert found.bid_chances[36] < found.bid_chances[4] - 0.05
    assert (found.bid_limit or 0) < 25
    again = agents.advise(env, env.resample_hidden(jax.random.key(1), state), POLICY, playouts=768)
    assert (str(again), again.bid_chances) == (str(found), found.bid_chances)


@pytest.mark.slow
def test_the_command_advises_at_a_typed_table_and_saves_it(tmp_path, capsys):
    file, saved = tmp_path / "table.json", tmp_path / "game.json"
    table = {"rules": "paper", "players": ["Ann", "Ben", "Cy"], "mover": "Ben"}
    file.write_text(json.dumps(table | {"auction": {"plant": 3, "bid": 48, "bidder": "Ann"}}))
    flags = f"--policy {POLICY} --playouts 512 --json --save {saved}"
    assert command.main([str(file), *flags.split()]) == 0
    said = json.loads(capsys.readouterr().out)
    assert (said["best"], said["bid_limit"]) == ("pass_bid", None)
    assert pg.load_game(saved).last_state.auction_bid == 48
    assert command.main([str(file), "--save", str(saved)]) == 2
