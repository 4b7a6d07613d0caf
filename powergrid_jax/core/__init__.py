"""What any game uses. Nothing here knows Power Grid."""
