"""The board game Ticket to Ride, as pure JAX functions. docs/ticket-to-ride.md describes it."""

from powergrid_jax.ticket_to_ride.board import Board
from powergrid_jax.ticket_to_ride.env import GAME, Env, make
from powergrid_jax.ticket_to_ride.state import State
from powergrid_jax.ticket_to_ride.table import PHASES

__all__ = ["GAME", "PHASES", "Board", "Env", "State", "make"]
