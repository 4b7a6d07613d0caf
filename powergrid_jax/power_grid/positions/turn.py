"""Reads whose turn it is in a position, and what they have to decide."""

from collections.abc import Sequence
from typing import NamedTuple

from powergrid_jax._io.entries import listing
from powergrid_jax.power_grid.positions.fields import Fields
from powergrid_jax.power_grid.positions.holdings import Holding
from powergrid_jax.power_grid.rules.actions import MAX_BID
from powergrid_jax.power_grid.rules.figures import read_plant_number
from powergrid_jax.power_grid.rules.layers import MAX_MONEY
from powergrid_jax.power_grid.rules.plants import NO_PLANT
from powergrid_jax.power_grid.rules.ruleset import Rules
from powergrid_jax.power_grid.rules.table import NOBODY, PHASES, TASKS, Task

SALE_KEYS = ("plant", "bid", "bidder")


class Sale(NamedTuple):
    plant: int = NO_PLANT
    bid: int = 0
    leader: int = NOBODY


class Turn(NamedTuple):
    task: int
    mover: int
    waiting: Sequence[int]
    bidders: Sequence[int] = ()


def read_sale(rules: Rules, fields: Fields, market: Sequence[int]) -> Sale:
    if "auction" not in fields:
        return Sale()
    entry = fields.get("auction")
    sale = Fields(rules, entry, SALE_KEYS)
    plant = read_plant_number(sale.get("plant"), rules.figures.plant_numbers)
    if plant not in market:
        sale.get("plant").fail(f"plant {plant} is not in the market")
    if "bid" not in sale and "bidder" not in sale and rules.any_bids:
        return Sale(plant)
    if "bid" not in sale or "bidder" not in sale:
        entry.fail("needs both a bid and a bidder; only bids='any' has a sale without them")
    bid = sale.get("bid").integer(1, MAX_BID if rules.any_bids else MAX_MONEY)
    return Sale(plant, bid, sale.seat("bidder", NOBODY))


def read_turn(
    rules: Rules,
    fields: Fields,
    *,
    phase: str,
    round_number: int,
    order: Sequence[int],
    holdings: Sequence[Holding],
    sale: Sale,
    regions_picked: int,
) -> Turn:
    task, buyer = _find_task(rules, fields, phase, holdings, sale)
    if (stated := fields.get("task", TASKS[task]).choice("task", TASKS)) != TASKS[task]:
        fields.get("task").fail(f"the position calls for {TASKS[task]!r}, not {stated!r}")
    if task in (Task.BUY, Task.BUILD):
        order = order[::-1]
    # In the first auction of a game, whoever owns a plant has finished.
    owners = [seat for seat in order if holdings[seat].plants or holdings[seat].aside]
    is_first = round_number == 1 and not any(h.cities or any(h.fuel) for h in holdings)
    bought = owners if phase == "auction" and is_first and len(owners) < len(order) else []

    if task == Task.BID:
        turn = _read_bidding(rules, fields, order, bought, sale)
    elif task == Task.DRAFT:
        turn = Turn(task, order[regions_picked % rules.num_players], order)
    elif buyer != NOBODY:
        later = [seat for seat in order if seat == buyer or seat not in bought]
        turn = Turn(task, buyer, fields.seats("waiting", later, least=1))
    else:
        listed = fields.seats("waiting", order, least=1)
        mover = fields.seat("mover", next(seat for seat in order if seat in listed))
        later = [mover, *(seat for seat in order[order.index(mover) + 1 :] if seat not in bought)]
        turn = Turn(task, mover, fields.seats("waiting", order if task == Task.NONE else later))

    if fields.seat("mover", turn.mover) != turn.mover:
        fields.get("mover").fail(f"it is for seat {turn.mover} to {TASKS[task]}")
    if turn.mover not in turn.waiting:
        fields.get("waiting").fail(f"lacks the mover, seat {turn.mover}")
    if task != Task.BID and fields.seats("bidders", ()):
        fields.get("bidders").fail("must be empty while no plant is under the hammer")
    return turn


def read_buyers(rules: Rules, fields: Fields, turn: Turn) -> Sequence[int]:
    """Unless the position says otherwise, those who have left the auction phase bought a plant."""
    if turn.task > Task.RETURN:
        return fields.seats("buyers", ())
    finished = [seat for seat in rules.seats if seat not in turn.waiting]
    if turn.task in (Task.DISCARD, Task.RETURN):
        finished.append(turn.mover)
    buyers = fields.seats("buyers", finished)
    if still := sorted(set(buyers).difference(finished)):
        fields.get("buyers").fail(f"seats {listing(still)} are still waiting to buy a plant")
    return buyers


def _find_task(
    rules: Rules, fields: Fields, phase: str, holdings: Sequence[Holding], sale: Sale
) -> tuple[int, int]:
    """Also returns the seat that has to make room for a new plant, or NOBODY."""
    most = rules.figures.max_plants
    task, buyer = Task.PHASE.index(PHASES.index(phase)), NOBODY
    if sale.plant != NO_PLANT:
        if task != Task.CHOOSE:
            fields.get("auction").fail(f"no plant is sold in the phase {phase!r}")
        task = Task.BID
    for seat, holding in enumerate(holdings):
        if len(holding.plants) > most:
            if task != Task.CHOOSE:
                fields.get("plants").fail(
                    f"seat {seat} has {most + 1} plants, and may keep {most}; only the buyer of "
                    "a plant has one more, until its discard"
                )
            task, buyer = Task.DISCARD, seat
        if holding.overflows:
            # Only the printed rules let a player choose what to give up, after a discard.
            if task != Task.CHOOSE or not rules.printed or len(holding.plants) < most:
                both = " and ".join(rules.figures.fuels[f] for f in rules.figures.hybrid_fuels)
                fields.get("fuel").fail(f"the {both} of seat {seat} do not fit its plants together")
            task, buyer = Task.RETURN, seat
    return task, buyer


def _read_bidding(
    rules: Rules, fields: Fields, order: Sequence[int], bought: Sequence[int], sale: Sale
) -> Turn:
    involved = {sale.leader, *fields.seats("bidders", ())}
    if "mover" in fields:
        involved.add(fields.seat("mover", NOBODY))
    unserved = [seat for seat in order if seat in involved or seat not in bought]
    waiting = fields.seats("waiting", unserved or order, least=1)
    bidders = fields.seats("bidders", waiting, least=1)

    if sale.leader == NOBODY:
        mover = fields.seat("mover", next(seat for seat in order if seat in bidders))
    else:
        circle = list(rules.seats if rules.printed else order)
        after = circle.index(sale.leader) + 1
        circle = circle[after:] + circle[:after]
        mover = fields.seat("mover", next(seat for seat in circle if seat in bidders))
        # Those between the high bidder and the mover have passed.
        bidders = fields.seats(
            "bidders", [s for s in circle[circle.index(mover) :] if s in waiting]
        )

    if outside := sorted({mover, sale.leader, *bidders} - {NOBODY} - set(waiting)):
        fields.get("waiting").fail(f"lacks seats {listing(outside)}, which take part in the sale")
    if outside := sorted({mover, sale.leader} - {NOBODY} - set(bidders)):
        fields.get("bidders").fail(f"lacks seats {listing(outside)}, which lead or are to move")
    # The paper's engine asks an opener who has no rival once more.
    if mover == sale.leader and (rules.printed or len(bidders) > 1):
        fields.get("mover").fail(f"seat {mover} cannot bid against itself")
    return Turn(Task.BID, mover, waiting, bidders)
