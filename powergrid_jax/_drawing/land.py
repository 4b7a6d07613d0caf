"""The shapes of the regions: the land around their cities, as smooth outlines."""

import numpy as np

from powergrid_jax._drawing.geometry import length

_CELLS = 90  # across the map
_COAST, _SMOOTHING, _BORDER, _STRAIT = 74, 24, 2.5, 14

Cell = tuple[int, int]


class Land:
    """`depths[region, x, y]` is positive inside a region, at the points of `grid`."""

    def __init__(
        self,
        places: np.ndarray,
        regions: np.ndarray,
        lines: np.ndarray,
        overseas: np.ndarray,
        size: np.ndarray,
    ) -> None:
        spacing = size[0] / _CELLS
        axes = (np.linspace(0, side, round(side / spacing) + 1) for side in size)
        self.grid = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)

        # Each city claims the nearer part of its connections.
        starts, ends = np.concatenate([lines, lines[:, ::-1]]).T
        shares = np.array([0.2, 0.4])[:, None, None]
        along = places[starts] + shares * (places[ends] - places[starts])
        claims = np.concatenate([places, *along])
        claimants = np.concatenate([regions, regions[starts], regions[starts]])
        at_home = np.concatenate([regions >= 0, *[regions[starts] == regions[ends]] * 2])

        def distance(points: np.ndarray) -> np.ndarray:
            return length(self.grid[:, :, None] - points).min(axis=-1)

        every = range(regions.max() + 1)
        inland = _blurred(_COAST - distance(claims), _SMOOTHING / spacing) - 14
        inland = np.minimum(inland, np.minimum(self.grid, size - self.grid).min(axis=-1) - 4)
        far = [_blurred(distance(claims[at_home & (claimants == r)]), 1.2) for r in every]
        sea = 2 * _STRAIT * overseas  # how much further apart two regions keep
        rivals = [
            np.min([far[r] + size[0], *(far[o] - sea[r, o] for o in every if o != r)], axis=0)
            for r in every
        ]
        self.depths = np.minimum(inland, (np.array(rivals) - far) / 2 - _BORDER)

    def outline(self, region: int) -> str:
        """An SVG path, by marching squares."""
        depth = self.depths[region]
        inside = depth > 0
        corners = inside[:-1, :-1].astype(int) + inside[1:, :-1] + inside[1:, 1:] + inside[:-1, 1:]
        # A crossing is named by its two points of the grid, the one inside first.
        following: dict[tuple[Cell, Cell], tuple[Cell, Cell]] = {}
        for x, y in np.argwhere(corners % 4).tolist():
            ring = [(x, y), (x + 1, y), (x + 1, y + 1), (x, y + 1)]
            sides = list(zip(ring, ring[1:] + ring[:1], strict=True))
            leaving = [(a, b) for a, b in sides if inside[a] and not inside[b]]
            entering = [(b, a) for a, b in sides if inside[b] and not inside[a]]
            following.update(zip(leaving, entering, strict=True))

        path = ""
        while following:
            crossing, points = next(iter(following)), []
            while crossing in following:
                a, b = crossing
                share = depth[a] / (depth[a] - depth[b])
                points.append(self.grid[a] + share * (self.grid[b] - self.grid[a]))
                crossing = following.pop(crossing)
            if len(points) > 12:  # less is a speck
                path += _curve(np.array(points[::2]))
        return path


def _blurred(field: np.ndarray, cells: float) -> np.ndarray:
    def kernel(count: int) -> np.ndarray:
        weights = np.exp(-(((np.arange(count)[:, None] - np.arange(count)) / cells) ** 2) / 2)
        return weights / weights.sum(axis=1, keepdims=True)

    return kernel(field.shape[0]) @ field @ kernel(field.shape[1]).T


def _curve(points: np.ndarray) -> str:
    middles = (points + np.roll(points, -1, axis=0)) / 2
    bends = " ".join(f"{number:.0f}" for number in np.hstack([points, middles]).flat)
    return f"M{middles[-1, 0]:.0f} {middles[-1, 1]:.0f}Q{bends}Z"
