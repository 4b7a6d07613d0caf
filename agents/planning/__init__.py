"""The algorithms of the report "CSE 202: Project Algorithmic Solutions and Analysis"."""

from .model import Plant
from .powering import Run, max_pow
from .prim import prim_order
from .purchase import Purchase, choose_plant
from .solitaire import Round, Solution, solve
from .tree import Tree, cheapest_tree, start_city
from .turn import Plan, plan_turn

__all__ = [
    "Plan",
    "Plant",
    "Purchase",
    "Round",
    "Run",
    "Solution",
    "Tree",
    "cheapest_tree",
    "choose_plant",
    "max_pow",
    "plan_turn",
    "prim_order",
    "solve",
    "start_city",
]
