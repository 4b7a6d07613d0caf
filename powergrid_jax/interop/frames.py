"""The picture of the table as pixels, for videos."""

import io
from pathlib import Path

import numpy as np

from powergrid_jax.interop import _needing

with _needing("gymnasium"):
    import matplotlib
    import resvg_py
    from PIL import Image


def frame(svg: str) -> np.ndarray:
    """uint8[height, width, 3]. Matplotlib's font stands in on a machine that has none."""
    fonts = Path(matplotlib.get_data_path(), "fonts", "ttf")
    png = resvg_py.svg_to_bytes(
        str(svg), background="white", font_dirs=[str(fonts)], sans_serif_family="DejaVu Sans"
    )
    return np.array(Image.open(io.BytesIO(png)).convert("RGB"))
