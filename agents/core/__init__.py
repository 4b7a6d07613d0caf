"""What the trainer, the arena and the searches share. Nothing here knows a game."""
