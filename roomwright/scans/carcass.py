"""Recognises a cabinet with doors or drawers standing open, and tells its fixed body from the parts that move."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from roomwright.scans.cloud import Cloud
from roomwright.scans.evidence import Evidence
from roomwright.scans.frame import Array, Mask, turn

# Lengths here are shares of the object's size.
TOP_FLATNESS, NARROWEST_TOP, STICKS_OUT = 0.03, 0.12, 0.04
# The top's share of the plan and of its own rectangle, and the share of the body that is filled in side view.
LEAST_TOP, LEAST_SQUARENESS, LEAST_SIDE = 0.5, 0.9, 0.4
LEAST_MOVING_SHARE = 0.02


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
    brush = np.ones((NARROWEST_TOP * size / spacing[:2]).astype(int))
    top = ndimage.binary_opening(levels > height - TOP_FLATNESS * size / spacing[2], brush)
    if top.sum() < LEAST_TOP * np.count_nonzero(levels):
        return None
    first, last = np.argwhere(top).min(0), np.argwhere(top).max(0) + 1
    body = solid[first[0] : last[0], first[1] : last[1], :height]
    if top.sum() < LEAST_SQUARENESS * (last - first).prod() or min(body.any(0).mean(), body.any(1).mean()) < LEAST_SIDE:
        return None
    low, high = frame.low[:2] + np.array([first, last]) * spacing[:2]
    opened = (_beyond(turn(seen.samples.points, -frame.yaw), low, high) > STICKS_OUT * size).mean(
        0
    ) > LEAST_MOVING_SHARE
    return Carcass(frame.yaw, low, high, STICKS_OUT * size, opened) if opened.any() else None
