"""What the paper prints."""

import tomllib
from pathlib import Path

PLAYERS = (3, 4, 5, 6)
PRINTED = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
