"""The picture of the table as pixels, for videos."""

import io
from pathlib import Path

import numpy as np

from powergrid_jax.interop import _needing

with _needing("gymnasium"):
    import matplotlib
    import resvg_py
    from PIL import Image, ImageOps


def frame(svg: str, size: tuple[int, int] | None = None) -> np.ndarray:
    """uint8[height, width, 3]. Matplotlib's font stands in on a machine that has none.

    The picture is fitted into `size`, a width and a height. Both are even, as video needs.
    """
    fonts = Path(matplotlib.get_data_path(), "fonts", "ttf")
    png = resvg_py.svg_to_bytes(
        str(svg), background="white", font_dirs=[str(fonts)], sans_serif_family="DejaVu Sans"
    )
    image = Image.open(io.BytesIO(png)).convert("RGB")
    size = size or (image.width + image.width % 2, image.height + image.height % 2)
    return np.array(ImageOps.pad(image, size, color="white", centering=(0, 0)))
