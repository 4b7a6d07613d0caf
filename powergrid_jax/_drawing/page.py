"""One self-contained HTML page. The viewer and `agents.play` share its look and its helpers."""

import base64
import hashlib
from pathlib import Path

from powergrid_jax._drawing import svg
from powergrid_jax._drawing.colours import SEAT_COLOURS, SEAT_INKS

ASSETS = Path(__file__).parent / "assets"


def page(title: str, assets: Path, table: Path, data: str = "") -> str:
    """Joins `assets` with the endings .html, .css and .js to the shared ones.

    `table`, with the endings .css and .js, arranges a game's panels. The script finds `data` as
    the text of the element #data.
    """

    def read(ending: str, *shared: str) -> str:
        files = *(ASSETS / name for name in shared), table, assets
        return "".join(file.with_suffix(ending).read_text(encoding="utf-8") for file in files)

    seats = "".join(
        f".seat-{seat} {{ --seat: {colour}; --on-seat: {ink}; }}\n"
        for seat, (colour, ink) in enumerate(zip(SEAT_COLOURS, SEAT_INKS, strict=True))
    )
    script = read(".js", "page", "map", "panels")
    style = read(".css", "page", "panels") + seats
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = (
        f"default-src 'none'; script-src 'sha256-{digest}'; style-src 'unsafe-inline'; "
        "img-src data:; connect-src 'self'"
    )
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<link rel="icon" href="data:,">
<title>{svg.escape(title)}</title>
<style>{style}</style>
</head>
<body>
<noscript>This page needs JavaScript.</noscript>
{assets.with_suffix(".html").read_text(encoding="utf-8")}
<script type="text/plain" id="data">{svg.escape(data)}</script>
<script type="module">{script}</script>
</body>
</html>
"""
