"""The board game Power Grid. `powergrid_jax` itself offers its public names."""
