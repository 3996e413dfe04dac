"""Recognises a cabinet with doors or drawers standing open, and tells its fixed body from the parts that move."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from roomwright.scans.cloud import Cloud
from roomwright.scans.config import ARTICULATION
from roomwright.scans.evidence import Evidence
from roomwright.scans.frame import Array, Mask, turn


@dataclass(frozen=True)
class Carcass:
    """The rectangle of a body's top in axes turned by `yaw`, and which sides (-x, -y, +x, +y) have something open."""

    yaw: float
    low: Array
    high: Array
    margin: float
    opened: Mask

    def without_open_sides(self, cloud: Cloud) -> Cloud:
        beyond = _beyond(turn(cloud.points, -self.yaw), self.low, self.high)
        return cloud[beyond[:, self.opened].max(1) < -self.margin]

    def is_open(self, points: Array) -> Mask:
        """Which points lie beyond a side that has something open."""
        beyond = _beyond(turn(points, -self.yaw), self.low, self.high)
        return np.asarray(beyond[:, self.opened].max(1) > self.margin)

    def open_parts(self, cloud: Cloud) -> Cloud:
        return cloud[self.is_open(cloud.points)]


def _beyond(points: Array, low: Array, high: Array) -> Array:
    return np.hstack([low - points[:, :2], points[:, :2] - high])


def opened_carcass(seen: Evidence) -> Carcass | None:
    """A box with a flat top and closed sides, from under which measured parts stick out. Seats and tables are not."""
    frame, spacing, size = seen.field.frame, seen.field.spacing, seen.size
    solid = seen.field.distances < 0.01 * size
    levels = (solid * np.arange(1, len(solid) + 1)).max(2)
    if not levels.any():
        return None
    height = int(np.percentile(levels[levels > 0], 90))
    brush = np.ones((ARTICULATION.narrowest_top * size / spacing[:2]).astype(int))
    top = ndimage.binary_opening(levels > height - ARTICULATION.top_flatness * size / spacing[2], brush)
    if top.sum() < ARTICULATION.least_top * np.count_nonzero(levels):
        return None
    first, last = np.argwhere(top).min(0), np.argwhere(top).max(0) + 1
    body = solid[first[0] : last[0], first[1] : last[1], :height]
    if (
        top.sum() < ARTICULATION.least_squareness * (last - first).prod()
        or min(body.any(0).mean(), body.any(1).mean()) < ARTICULATION.least_side
    ):
        return None
    low, high = frame.low[:2] + np.array([first, last]) * spacing[:2]
    beyond = _beyond(turn(seen.samples.points, -frame.yaw), low, high) / size
    # An open part is large, or else reaches well out without a gap. A scrap of wall or a moulding does neither.
    steps = np.linspace(ARTICULATION.sticks_out, ARTICULATION.least_reach, 4)
    reaching = np.array([np.histogram(side, steps)[0].all() for side in beyond.T])
    least = np.where(reaching, ARTICULATION.least_moving_share, ARTICULATION.least_detached_share)
    opened = (beyond > ARTICULATION.sticks_out).mean(0) > least
    return Carcass(frame.yaw, low, high, ARTICULATION.sticks_out * size, opened) if opened.any() else None
