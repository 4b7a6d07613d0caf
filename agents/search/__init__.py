"""Agents that look ahead by playing moves, in any game."""
