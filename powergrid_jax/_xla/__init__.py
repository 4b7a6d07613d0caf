"""What makes a game fast under XLA: packed states, fences, kernels, loops and compiling."""
