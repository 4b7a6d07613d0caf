"""What the agents know of Power Grid."""
