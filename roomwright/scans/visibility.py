"""Where a scan was probably seen from, worked out from its points, and what would have hidden them.

A scan of a bookcase's shelves rules out a panel across its front, though no point touches that panel. This is how
empty space speaks against a wrong match, mirror plane or sample when the scanner's positions are not given.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from roomwright.scans.cloud import Cloud, unit
from roomwright.scans.config import VISIBILITY
from roomwright.scans.frame import Array, Mask

SIDE = 72  # of a depth buffer, in cells


def _candidates() -> Array:
    """Camera axes [views, 3, 3], each as right, up and back, from all round and from three heights."""
    azimuths, elevations = np.radians([(a + e, e) for e in (8, 28, 50) for a in range(0, 360, 20)]).T
    back = np.column_stack([np.cos(azimuths), np.sin(azimuths), np.tan(elevations)])
    right = np.column_stack([-np.sin(azimuths), np.cos(azimuths), 0 * azimuths])
    return np.stack([right, np.cross(unit(back), right), unit(back)], 1).astype(np.float32)


CANDIDATES = _candidates()


def _projected(points: Array, views: Array) -> tuple[NDArray[np.integer], Array]:
    """Cells and nearness [views, n] of points that are given about the object's middle, in shares of its size."""
    right, up, nearness = (views @ points.T.astype(np.float32)).transpose(1, 0, 2)
    scale = 1 / (VISIBILITY.cell * (1 - nearness / VISIBILITY.distance).clip(0.2))
    columns, rows = ((along * scale + SIDE / 2).astype(int).clip(0, SIDE - 1) for along in (right, up))
    return (np.arange(len(views))[:, None] * SIDE + rows) * SIDE + columns, nearness


def _hidden(points: Array, occluders: Array, views: Array) -> Mask:
    cells, nearness = _projected(occluders, views)
    nearest = np.full(len(views) * SIDE**2, -np.inf, np.float32)
    np.maximum.at(nearest, cells.ravel(), nearness.ravel())
    cells, nearness = _projected(points, views)
    return np.asarray(nearest[cells] > nearness + VISIBILITY.depth)


@dataclass(frozen=True)
class Sight:
    """Likely `views` of a scan, and which of some of its `points` each one has `visible` [views, n]."""

    centre: Array
    size: float
    points: Array
    views: Array
    visible: Mask

    @classmethod
    def of(cls, cloud: Cloud, samples: Cloud, size: float) -> "Sight":
        """Views are added until they explain the `samples` of `cloud`. With each come those nearly as good."""
        centre, samples = (cloud.points.min(0) + cloud.points.max(0)) / 2, samples[:800]
        points = (samples.points - centre) / size
        facing = CANDIDATES[:, 2] @ samples.normals.T > VISIBILITY.grazing
        visible = facing & ~_hidden(points, (cloud.points[:3000] - centre) / size, CANDIDATES)
        likely, unseen = np.zeros(len(CANDIDATES), bool), np.ones(len(points), bool)
        while (gains := (visible & unseen).mean(1)).max() > VISIBILITY.least_gain:
            likely[np.argsort(-gains)[: VISIBILITY.alternatives]] = True
            unseen &= ~visible[gains.argmax()]
        return cls(centre, size, points, CANDIDATES[likely], visible[likely])

    @property
    def stations(self) -> Array:
        """Where the scanner would have stood for each view."""
        return np.asarray(self.centre + VISIBILITY.distance * self.size * self.views[:, 2])

    def buried_by(self, surface: Array) -> float:
        """The share of the scan that points on another `surface` would have hidden from every likely view."""
        still = self.visible & ~_hidden(self.points, (surface - self.centre) / self.size, self.views)
        return float((self.visible.any(0) & ~still.any(0)).mean())
