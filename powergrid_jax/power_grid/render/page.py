"""A page with Power Grid's table on it."""

from pathlib import Path

from powergrid_jax._drawing import page as pages

TABLE = Path(__file__).parent / "assets" / "table"


def page(title: str, assets: Path) -> str:
    return pages.page(title, assets, TABLE)
