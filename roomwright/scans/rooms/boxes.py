"""Upright boxes, and how they are fitted to the segmenter's votes and to points."""

from dataclasses import dataclass, replace

import numpy as np
import shapely

from roomwright.geometry.polygons import rectangle
from roomwright.scans.frame import QUARTER, Array, Mask, turn
from roomwright.scans.rooms.votes import DIRECTIONS, bounds_of
from roomwright.schemas.scan import Instance

SHORTEST_SIDE = 0.05


@dataclass(frozen=True)
class Box:
    """From `low` to `high` in axes turned by `yaw` radians about the room's origin. Its front is its +y side."""

    yaw: float
    low: Array
    high: Array

    @classmethod
    def at(cls, base: Array, size: Array, yaw: float) -> "Box":
        """`base` is the middle of its underside."""
        middle = turn(np.asarray(base, float), -yaw)
        return cls(yaw, middle - size * (0.5, 0.5, 0), middle + size * (0.5, 0.5, 1))

    @classmethod
    def of(cls, found: Instance) -> "Box":
        pose = found.pose
        return cls.at(np.array([pose.x, pose.y, pose.z]), np.array(found.size), float(np.radians(pose.yaw)))

    @classmethod
    def around(cls, points: Array, yaw: float, skipped: float = 0.5) -> "Box":
        """The box of all but the outermost `skipped` percent of the points on each side."""
        low, high = np.percentile(turn(points.astype(float), -yaw), [skipped, 100 - skipped], axis=0)
        return cls(yaw, low, np.maximum(high, low + 0.01))

    @classmethod
    def within(cls, bounds: Array, yaw: float) -> "Box":
        """The box at this yaw that best matches `bounds` [10] (see `votes`), by least squares."""
        local = turn(DIRECTIONS.astype(float), -yaw)
        ends = np.linalg.lstsq(np.hstack([local.clip(max=0), local.clip(min=0)]), bounds)[0]
        spare = (SHORTEST_SIDE - (ends[3:] - ends[:3])).clip(0) / 2
        return cls(yaw, ends[:3] - spare, ends[3:] + spare)

    @property
    def size(self) -> Array:
        return self.high - self.low

    @property
    def base(self) -> Array:
        return turn(np.append((self.low + self.high)[:2] / 2, self.low[2]), self.yaw)

    @property
    def bounds(self) -> Array:
        return np.asarray(bounds_of(np.array([[*self.base, *self.size, self.yaw]]))[0])

    @property
    def footprint(self) -> shapely.Polygon:
        return rectangle(complex(*self.base[:2]), complex(np.exp(1j * self.yaw)), complex(*self.size[:2]) / 2)

    def outside(self, points: Array) -> Array:
        """How far each point is beyond the box's furthest side; negative inside."""
        local = turn(points, -self.yaw)
        return np.asarray(np.maximum(self.low - local, local - self.high).max(1))

    def holds(self, points: Array, margin: float = 0.0) -> Mask:
        return self.outside(points) <= margin

    def facing(self, yaw: float) -> "Box":
        """The same box, with its front on the side that is nearest to that of a box at `yaw`."""
        quarters = round((yaw - self.yaw) / QUARTER)
        size = self.size[[1, 0, 2]] if quarters % 2 else self.size
        return Box.at(self.base, size, self.yaw + quarters * QUARTER)

    def moved(self, shift: Array) -> "Box":
        return Box.at(self.base + shift, self.size, self.yaw)

    def on_floor(self) -> "Box":
        return replace(self, low=self.low * (1, 1, 0), high=np.maximum(self.high, (-np.inf, -np.inf, SHORTEST_SIDE)))

    def shared_volume(self, other: "Box") -> float:
        height = min(self.high[2], other.high[2]) - max(self.low[2], other.low[2])
        return float(self.footprint.intersection(other.footprint).area * height) if height > 0 else 0.0

    def iou(self, other: "Box") -> float:
        shared = self.shared_volume(other)
        return shared / float(self.size.prod() + other.size.prod() - shared)
