"""The algorithms of the report "CSE 202: Project Algorithmic Solutions and Analysis"."""

from agents.planning.model import Plant
from agents.planning.powering import Run, max_pow
from agents.planning.prim import prim_order
from agents.planning.purchase import Purchase, choose_plant
from agents.planning.solitaire import Round, Solution, solve
from agents.planning.tree import Tree, cheapest_tree, start_city
from agents.planning.turn import Plan, plan_turn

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
