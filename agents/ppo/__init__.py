"""The address of the trainer's command. The algorithm is in `rl/ppo.py`."""
