"""The rules, one file for each part of the rulebook. All are written for one game."""
