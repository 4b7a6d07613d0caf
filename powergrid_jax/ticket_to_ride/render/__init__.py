"""Pictures of the table, moves in plain words, and the viewer of saved games."""
