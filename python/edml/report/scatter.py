"""Layout of the report's scatter plot."""

import numpy as np
from numpy.typing import NDArray

from ..explain.projection import compute_neighbor_embedding

WIDTH, HEIGHT = 640, 480
_MARGIN = 16
# In units of the font size.
_CHARACTER_WIDTH = 0.6
_LINE_HEIGHT = 1.45


def compute_positions(coordinates: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return a neighbour-preserving 2-D embedding of `coordinates`, scaled to the SVG viewport."""
    points = compute_neighbor_embedding(coordinates)
    minima, ranges = points.min(axis=0), np.ptp(points, axis=0)
    scaled = np.where(ranges > 0, (points - minima) / np.where(ranges > 0, ranges, 1), 0.5)
    positions: NDArray[np.float64] = _MARGIN + scaled * (np.array([WIDTH, HEIGHT]) - 2 * _MARGIN)
    return positions


def compute_label_positions(
    centers: list[NDArray[np.float64]], labels: list[str], font_size: int
) -> list[tuple[int, int] | None]:
    """Position each label greedily within one line of its centre, or return None if it overlaps."""
    boxes: list[tuple[float, float, float]] = []
    positions: list[tuple[int, int] | None] = []
    line_height = font_size * _LINE_HEIGHT
    for (x, y), label in zip(centers, labels, strict=True):
        half_width = font_size * _CHARACTER_WIDTH * len(label) / 2
        x = float(np.clip(x, half_width, WIDTH - half_width))
        free_baselines = (
            candidate
            for candidate in (y, y - line_height, y + line_height)
            if _MARGIN <= candidate <= HEIGHT
            and all(
                abs(x - box_x) > half_width + box_half_width
                or abs(candidate - box_y) >= line_height
                for box_x, box_y, box_half_width in boxes
            )
        )
        baseline = next(free_baselines, None)
        positions.append(None if baseline is None else (round(x), round(baseline)))
        if baseline is not None:
            boxes.append((x, baseline, half_width))
    return positions
