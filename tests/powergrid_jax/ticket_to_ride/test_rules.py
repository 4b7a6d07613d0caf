"""The rules that all rule sets share."""

import pytest

from powergrid_jax import ticket_to_ride
from tests.powergrid_jax.ticket_to_ride.tables import BARE, Game, cards, yard

FACE_UP = {f"draw_face_up_{slot}" for slot in range(5)}


def bare(letters):
    return Game(ticket_to_ride.make("paper", BARE), letters).play("keep_0 keep_0")


@pytest.mark.parametrize(
    ("rules", "board", "count"),
    [
        ("paper", "small", 78),
        ("engine", "small", 82),
        ("paper", "usa", 879),
        ("printed", "usa", 1074),
    ],
)
def test_the_number_of_actions(rules, board, count):
    assert ticket_to_ride.make(rules, board).num_actions == count


def test_the_order_of_actions():
    assert ticket_to_ride.make().action_names[5:13] == (
        *("draw_face_up_4", "draw_tickets", "keep_0", "keep_1", "keep_0_1"),
        *("claim_0_red2", "claim_0_red1wild1", "claim_0_wild2"),
    )


def test_the_row_is_dealt_first_and_each_offer_after_the_choice_before_it():
    game = yard("paper", "rbrbw rrrr rrbb bbbb wwww", keeps="")
    assert game.face_up == cards("rbrbw")
    assert [list(hand.values()) for hand in game.hands] == [
        [4, 0, 0],
        [2, 2, 0],
        [0, 4, 0],
        [0, 0, 4],
    ]
    assert (game.phase, game.offer, game.ticket_pile_size) == ("setup", [0, 1], 9)
    assert (game.play("keep_1").mover, game.offer, game.open_tickets[0]) == (1, [2, 3], [1])
    game.play("keep_0 keep_0 keep_0_1")
    assert (game.phase, game.mover, game.turn, game.offer) == ("turn", 0, 0, [])


def test_a_face_up_wild_is_a_whole_turn():
    game = yard("paper", "wbrbr rrrr rrrr bbbb bbbb r").play("draw_face_up_0")
    assert (game.mover, game.hands[0]["wild"], game.face_up) == (1, 1, cards("rbrbr"))


def test_a_wild_from_the_pile_is_not():
    game = yard("paper", "rbrbr rrrr rrrr bbbb bbbb w").play("draw_pile")
    assert (game.mover, game.phase, game.hands[0]["wild"]) == (0, "second_card", 1)
    assert game.legal == {"draw_pile", *FACE_UP}


def test_the_second_card_is_no_face_up_wild_not_even_a_new_one():
    game = yard("paper", "wbrbr rrrr rrrr bbbb bbbb w").play("draw_face_up_1")
    assert game.legal == {"draw_pile", "draw_face_up_2", "draw_face_up_3", "draw_face_up_4"}
    assert (game.play("draw_pile").mover, game.turn) == (1, 1)


def test_a_route_is_paid_in_one_colour_and_any_number_of_wilds():
    game = yard("paper", "rbrbr rbww rrrr bbbb bbbb")
    payments = {name.split("_", 1)[1] for name in game.legal if name.startswith("claim")}
    assert {payment for payment in payments if payment[0] in "3456"} == {
        *("3_red1wild1", "3_blue1wild1", "3_wild2", "4_red1wild2", "4_blue1wild2"),
        *("5_red1wild2", "6_blue1wild2"),
    }
    game.play("claim_3_blue1wild1")
    assert game.hands[0] == {"red": 1, "blue": 0, "wild": 1}
    assert game.discards == {"red": 0, "blue": 1, "wild": 1}
    assert (game.cars[0], game.scores[0], game.routes[0]) == (3, 2, [3])


def test_a_route_is_claimed_once_and_needs_enough_cars():
    game = yard("printed").play("claim_4_red3")
    assert "claim_5_red3" in game.legal
    assert "claim_4_red3" not in game.legal
    game = yard("printed", "rbrbr wwww rrrr bbbb bbbb ww").play("draw_pile " * 8)
    game.play("claim_4_wild3" + " draw_pile" * 6)
    assert (game.hands[0]["wild"], game.cars[0]) == (3, 2)
    assert "claim_3_wild2" in game.legal
    assert "claim_5_wild3" not in game.legal


def test_a_ticket_counts_against_its_holder_until_its_cities_are_joined():
    game = yard("paper", tickets=[9, *range(7)])
    assert game.play("claim_0_red1").scores[0] == 1 - 3
    game.play("draw_pile " * 6 + "claim_2_red1")
    assert (game.scores[0], game.open_tickets[0], game.done_tickets[0]) == (2 + 3, [], [9])


def test_a_ticket_whose_cities_are_joined_is_done_when_it_is_kept():
    game = yard("paper").play("claim_0_red1" + " draw_pile" * 6 + " draw_tickets")
    assert (game.phase, game.mover, game.offer) == ("tickets", 0, [8, 9])
    assert (game.play("keep_0").done_tickets[0], game.mover) == ([8], 1)


def test_an_offer_falls_short_when_the_tickets_run_out():
    game = yard("paper").play("draw_tickets keep_0 draw_tickets")
    assert (game.offer, game.legal) == ([10], {"keep_0"})
    assert "draw_tickets" not in game.play("keep_0").legal


def test_with_two_players_a_claim_closes_its_twin_to_both():
    game = bare("rrwbb rrbb rrbb").play("claim_0_red2")
    assert not [name for name in game.legal if name.startswith("claim")]
    assert game.state.free_routes.tolist() == [[False, False, True]] * 2


def test_a_payment_becomes_the_pile_if_that_is_empty():
    game = bare("rrwbb rrbb rrbb")
    assert "draw_pile" not in game.legal
    assert game.play("claim_0_red2").pile == {"red": 2, "blue": 0, "wild": 0}
    assert not any(game.discards.values())


def test_slots_stay_empty_until_a_payment_fills_the_lowest():
    game = bare("rrwbb rrbb rrbb").play("draw_face_up_4 draw_face_up_0 draw_face_up_2")
    assert game.face_up == [None, "red", None, "blue", None]
    assert game.legal & FACE_UP == {"draw_face_up_1", "draw_face_up_3"}
    assert game.play("claim_1_blue2").face_up == ["blue", "red", "blue", "blue", None]


def test_the_turn_ends_with_the_first_card_if_no_second_can_be_taken():
    game = bare("rrrbb rrbb rwbb").play("draw_face_up_0 draw_face_up_1 draw_face_up_2")
    game.play("draw_face_up_3 draw_face_up_4")
    assert (game.mover, game.phase, game.turn) == (1, "turn", 3)


def test_a_player_who_cannot_move_is_skipped_and_the_turn_counts():
    game = bare("rrbbb rrrr wbbb")
    game.play("draw_face_up_0 draw_face_up_1 claim_1_blue1wild1")
    game.play(f"draw_face_up_{game.face_up.index('wild')}")
    left = [slot for slot, card in enumerate(game.face_up) if card]
    game.play(" ".join(f"draw_face_up_{slot}" for slot in left))
    assert (game.mover, game.turn, game.legal) == (0, 6, {"claim_2_red6wild1"})


def test_the_game_is_over_at_once_if_nobody_can_move():
    game = bare("rrwbb rrbb rrbb").play("claim_0_red2 draw_pile draw_pile draw_face_up_2")
    game.play("draw_face_up_0 draw_face_up_1 draw_face_up_3")
    assert (game.phase, game.turn) == ("second_card", 4)
    game.play("draw_face_up_4")
    assert (game.phase, game.turn, game.env.winners(game.state)) == ("over", 5, [0])
