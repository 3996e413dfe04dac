"""Floors, walls and ceilings as real scans show them: sheets that stray a little from their planes."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import shapely
from scipy import ndimage
from scipy.spatial import KDTree

from roomwright.scans.frame import Array, Mask, thinned

TILE = 0.3
MOST_WARP = 0.12


@dataclass(frozen=True)
class Sheet:
    """How far a surface lies from its plane: `offsets` for tiles of side TILE that start at `corner`."""

    corner: Array
    offsets: Array

    @classmethod
    def fitted(cls, samples: Array, neighbours: int = 150) -> "Sheet":
        """Samples [n, 3] are two coordinates in the plane and the offset. Each tile takes the median of the nearest."""
        if len(samples := thinned(samples[np.abs(samples[:, 2]) < MOST_WARP], 40_000)) < 30:
            return cls(np.zeros(2), np.zeros((1, 1)))
        corner = samples[:, :2].min(0)
        shape = (np.ptp(samples[:, :2], axis=0) / TILE).astype(int) + 2
        centres = corner + TILE * np.indices(shape).reshape(2, -1).T
        count = min(len(samples), neighbours, max(4_000_000 // len(centres), 8))
        offsets = np.median(samples[KDTree(samples[:, :2]).query(centres, count, eps=0.3)[1], 2], axis=1)
        return cls(corner, ndimage.median_filter(offsets.reshape(shape), 3))

    def at(self, places: Array) -> Array:
        tiles = (places[:, :2] - self.corner).T / TILE
        return np.asarray(ndimage.map_coordinates(self.offsets, tiles, order=1, mode="nearest"))

    def holds(self, points: Array) -> Mask:
        """Which points lie on the sheet, to within the scan's noise, or just behind it."""
        on, near = np.zeros(len(points), bool), np.flatnonzero(np.abs(points[:, 2]) < 2 * MOST_WARP)
        residuals = points[near, 2] - self.at(points[near])
        behind = -residuals[(residuals < 0) & (residuals > -0.05)]
        noise = 1.5 * np.median(behind) if len(behind) else 0
        on[near] = residuals < np.clip(3.2 * noise, 0.02, 0.04)
        return on


def on_walls(points: Array, wall_points: Array, outline: Array) -> Mask:
    """Which points lie on the outline's walls, whose true places `wall_points` show."""
    on = np.zeros(len(points), bool)
    for start, end in pairwise(shapely.get_coordinates(shapely.LinearRing(outline))):
        along = (end - start) / (length := np.linalg.norm(end - start))
        axes = np.array([[*along, 0], [0, 0, 1], [-along[1], along[0], 0]]).T
        local, sample = ((some - (*start, 0)) @ axes for some in (points, wall_points))
        beside = np.abs(local[:, 0] - length / 2) < length / 2 + 0.03
        sample = sample[(np.abs(sample[:, 0] - length / 2) < length / 2) & (np.abs(sample[:, 2]) < MOST_WARP)]
        if len(sample) >= 30:
            on[beside] |= Sheet.fitted(sample).holds(local[beside])
    return on
