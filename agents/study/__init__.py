"""The paper's study, run again: `python -m agents.reproduce`."""
