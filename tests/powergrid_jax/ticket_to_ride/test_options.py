"""Each option, on under `printed` or `engine` and off under `paper`."""

import jax
import numpy as np
import pytest

from powergrid_jax import ticket_to_ride
from tests.powergrid_jax.ticket_to_ride.tables import BARE, Game, cards, random_game, yard

HANDS = "rrrr rrrr bbbb bbbb"
PASS = " draw_pile draw_pile"


def test_an_endless_pile_is_replaced_only_when_a_card_has_to_be_drawn():
    game = Game(ticket_to_ride.make("engine", BARE), "rrwbb rrbb rrbb w").play("keep_0 keep_0")
    assert (game.pile_size, "draw_pile" in game.legal) == (0, True)
    game.play("draw_face_up_0")
    assert (game.face_up[0], game.pile) == ("wild", {"red": 6, "blue": 6, "wild": 0})


def test_endless_tickets_come_back_at_once_and_each_copy_counts():
    game = Game(ticket_to_ride.make("engine", BARE), "rrwbb rrbb rrbb", [0, 1, 0])
    assert game.play("keep_0").ticket_pile == [0, 1]
    assert game.play("keep_0 draw_tickets keep_0").open_tickets[0] == [0, 0]
    game.play(PASS + " claim_0_red2")
    assert (game.done_tickets[0], game.scores[0]) == ([0, 0], 2 + 1 + 1)


def test_counts_and_scores_hold_a_whole_endless_game_which_max_turns_ends():
    env = ticket_to_ride.make("engine", BARE)
    game = Game(env, "rrwbb rrbb rrbb").play("keep_0 keep_0")
    for _ in range(500):
        assert not game.state.terminated
        for name in ("draw_tickets", "keep_0", "draw_pile", "draw_pile"):
            game.state = env.step(game.state, env.action_names.index(name))
    assert (game.phase, game.turn, bool(game.state.truncated)) == ("over", 1000, False)
    assert (game.ticket_counts, game.hand_sizes) == ([501, 1], [4, 1004])
    assert min(game.hands[1]["red"], game.hands[1]["blue"]) > 450
    assert (game.scores, env.winners(game.state)) == ([-751, -2], [1])


@pytest.mark.exhaustive
def test_a_set_up_holds_all_the_draws_of_such_a_game():
    env = ticket_to_ride.make("engine", BARE)
    states, actions = random_game(env, 0, {"claim": 1e-12})
    state = env.from_setup(env.setup(states[0], actions))
    for action in actions:
        state = env.step(state, action)
    assert env.position(state) == env.position(states[-1])
    assert sum(env.position(state, full=True)["hand_sizes"]) > 1024


def test_the_first_offer_needs_more_tickets_kept_than_a_later_one():
    game = Game(ticket_to_ride.make("engine"), "rbygw rrbb yygg")
    assert game.legal == {"keep_0_1", "keep_0_2", "keep_1_2", "keep_0_1_2"}
    assert len(game.play("keep_0_1 keep_0_1 draw_tickets").legal) == 7


def test_returned_tickets_come_up_last_and_in_the_order_of_their_offers():
    game = yard("printed", tickets=[0, 7, 2, 5, 4, 3, 6, 1, 8, 9, 10])
    assert game.ticket_pile == [1, 3, 5, 7, 8, 9, 10]
    assert game.play("draw_tickets keep_1 draw_tickets").offer == [10, 7]
    assert game.play("keep_0_1 draw_tickets").offer == [5, 3]
    assert game.play("keep_0_1 draw_tickets").offer == [1, 8]


def test_otherwise_they_leave_the_game():
    assert yard("paper").ticket_pile == [8, 9, 10]


def test_three_wilds_clear_the_first_row_once_the_hands_are_dealt():
    game = yard("printed", f"wwwrb {HANDS} rbrbw")
    assert (game.face_up, game.discards) == (cards("rbrbw"), {"red": 1, "blue": 1, "wild": 3})
    assert game.hands[0]["red"] == 4
    assert yard("paper", f"wwwrb {HANDS}").face_up == cards("wwwrb")


def test_a_third_wild_that_is_turned_up_clears_the_row_before_the_second_card():
    game = yard("printed", f"wwrrb {HANDS} w wwwww bbwrr").play("draw_face_up_2")
    assert (game.face_up, game.discards["wild"]) == (cards("bbwrr"), 8)
    assert game.legal == {"draw_pile", *(f"draw_face_up_{slot}" for slot in (0, 1, 3, 4))}


def test_after_five_new_rows_the_wilds_stay_until_a_card_is_turned_up():
    game = yard("printed", f"wwwww {HANDS} {'wwwww' * 4} wwwrb rr b rbrbr")
    assert game.face_up == cards("wwwrb")
    assert game.play(PASS + " claim_0_red1").face_up == cards("wwwrb")
    assert game.play("draw_face_up_3").face_up == cards("rbrbr")


def test_with_four_players_a_twin_is_closed_only_to_the_owner_of_the_other_half():
    game = yard("printed").play("claim_0_red1")
    assert "claim_1_red1" in game.legal
    assert game.state.free_routes[:, 1].tolist() == [False, True, True, True]
    assert "claim_1_red1" not in game.play(PASS * 3).legal


def test_with_own_both_twins_it_is_closed_to_nobody():
    game = yard("paper").play("claim_0_red1" + PASS * 3)
    assert game.state.free_routes[:, 1].all()
    assert game.play("claim_1_red1").routes[0] == [0, 1]


def test_three_cars_end_the_game_at_once_under_paper_and_not_at_all_under_printed():
    assert yard("paper").play("claim_0_red1").phase == "turn"
    game = yard("paper").play("claim_3_red2")
    assert (game.phase, game.turn, game.scores) == ("over", 1, [2, 0, 0, 0])
    game = yard("printed").play("claim_3_red2" + PASS * 5)
    assert (game.phase, game.turns_left) == ("turn", None)


def test_in_the_last_round_everyone_has_one_turn_which_no_claim_extends():
    game = yard("printed").play("claim_4_red3")
    assert game.turns_left == 4
    game.play("claim_5_red3" + PASS * 2)
    assert (game.phase, game.mover, game.turns_left) == ("turn", 0, 1)
    assert (game.play("draw_tickets").phase, game.play("keep_0").phase) == ("tickets", "over")


def test_the_bonus_goes_to_the_longest_line_and_only_at_the_end():
    game = yard("printed").play("claim_4_red3 claim_5_red3" + PASS * 2)
    assert game.scores == [4, 4, 0, 0]
    game.play("claim_0_red1")  # which does not touch the other route
    assert (game.longest_lines, game.scores) == ([3, 3, 0, 0], [15, 14, 0, 0])
    game = yard("printed").play("claim_4_red3 claim_3_red2" + PASS * 3)
    assert (game.longest_lines, game.scores) == ([3, 2, 0, 0], [14, 2, 0, 0])
    assert game.env.standings(game.state)[0] == {
        **{"seat": 0, "place": 1, "score": 14},
        **{"done_tickets": 0, "longest_line": 3, "bonus": 10},
    }


def test_nobody_gets_the_bonus_without_a_route():
    game = yard("printed")
    game.state = _with_turns_left(game.state, 1)
    assert (game.play(PASS).phase, game.scores) == ("over", [0] * 4)


def _with_turns_left(state, turns):
    last_turn = state._table.last_turn
    return jax.tree.map(lambda leaf: state.turn + turns if leaf is last_turn else leaf, state)


def test_a_tie_goes_to_the_most_done_tickets():
    game = yard("printed", tickets=[0, 1, 8, 2, 3, 4, 5, 6])
    game.play("claim_7_red1 claim_0_red1" + PASS * 2 + " claim_4_red3 claim_5_red3" + PASS * 3)
    assert (game.scores[:2], game.done_tickets[1]) == ([15, 15], [8])
    assert game.state.places.tolist() == [1, 0, 2, 2]


def test_and_then_to_the_bonus():
    game = yard("printed", tickets=[0, 1, 10, 2, 3, 4, 5, 6])
    game.play("claim_3_red2 claim_4_red3" + PASS * 4)
    assert (game.scores[:2], game.env.winners(game.state)) == ([2, 4 - 12 + 10], [1])


def test_without_tie_breaks_equal_scores_share_the_win_and_its_reward():
    game = yard("paper", tickets=[8, 0, 1, 2, 3, 4, 5, 6]).play("claim_0_red1")
    game.state = _with_turns_left(game.state, 1)
    game.play("claim_2_red1")
    assert (game.scores, game.done_tickets[0]) == ([1, 1, 0, 0], [8])
    assert game.env.winners(game.state) == [0, 1]
    np.testing.assert_allclose(game.state.rewards, np.array([1, 1, -1, -1]) / 3)
