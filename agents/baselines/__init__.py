"""Further algorithms. Each is one file on the public names of `agents.rl`, to copy and change."""
