"""Power Grid's pictures, and its moves in plain words."""
