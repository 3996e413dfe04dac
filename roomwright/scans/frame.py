"""The upright box in which the model sees a scan. Training and serving both make it here, with numpy alone."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.floating]
Mask = NDArray[np.bool_]

QUARTER = np.pi / 2
# Fields hold tanh(signed distance / (FALLOFF * size)): precise at the surface, flat far from it.
FALLOFF = 0.05


def turn(points: Array, yaw: float) -> Array:
    """Points turned counter-clockwise about the z axis."""
    cos, sin = np.cos(yaw), np.sin(yaw)
    return points @ np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]], dtype=points.dtype)


def thinned(points: Array, most: int) -> Array:
    """At most `most` of the points, taken at even steps."""
    return points if len(points) <= most else points[np.linspace(0, len(points) - 1, most).astype(int)]


def bounds(points: Array) -> tuple[Array, Array]:
    """The box around all but the few outermost points."""
    ordered, skipped = np.sort(points, axis=0), len(points) // 400
    return ordered[skipped], ordered[-1 - skipped]


def squareness(points: Array, yaws: Array) -> Array:
    """How sharply the points pile up along the two level axes at each yaw: panels, legs and edges all do."""
    bins = 64
    level = points[:, :2] - points[:, :2].mean(0)
    level = level * (bins / 2 - 1) / max(np.linalg.norm(level, axis=1).max(), 1e-9)
    angles = np.concatenate([yaws, yaws + QUARTER])
    along = np.stack([np.cos(angles), np.sin(angles)], 1) @ level.T + bins / 2
    cells = along.astype(int) + bins * np.arange(len(angles))[:, None]
    share = np.bincount(cells.ravel(), minlength=bins * len(angles)).reshape(2, len(yaws), bins) / len(points)
    return np.asarray((share * np.log(share + 1e-9)).sum((0, 2)))


def square_yaw(points: Array) -> float:
    """The heading, up to a quarter turn, at which the scan is squarest to the axes."""
    yaws = np.linspace(0, QUARTER, 30, endpoint=False)
    scores = squareness(thinned(points, 1200), yaws)
    best = int(scores.argmax())
    before, peak, after = scores[best - 1], scores[best], scores[(best + 1) % len(yaws)]
    return float(yaws[best] + yaws[1] * (after - before) / (2 * (2 * peak - before - after) + 1e-9))


def facing_yaw(points: Array, yaw: float) -> float:
    """`yaw` plus the quarter turns that put a backrest or headboard at -y, or else the side best seen at +y."""
    local = turn(thinned(points, 1200), -yaw)
    low, high = bounds(local)
    offsets = ((local - (low + high) / 2) / (high - low + 0.1 * (high - low).max() + 1e-9))[:, :2]
    front = 0.4 * offsets.mean(0) - offsets[local[:, 2] >= 0.8 * high[2] + 0.2 * low[2]].mean(0)
    return yaw + QUARTER * int(np.argmax([front[1], -front[0], -front[1], front[0]]))


@dataclass(frozen=True)
class Frame:
    """A box from `low` to `high` in axes turned by `yaw`. `size` is the scan's longest side, floor included."""

    yaw: float
    low: Array
    high: Array
    size: float

    @classmethod
    def around(cls, points: Array, yaw: float, padding: float) -> "Frame":
        """The frame of a scan whose floor is z = 0, with room on every side for what was not seen."""
        low, high = bounds(turn(points, -yaw))
        width = float((high - low)[:2].max())
        size = max(width, float(high[2]))
        margin = padding * (size + width) / 2
        low, high = low - margin, high + np.array([1, 1, 0.5]) * margin
        low[2] = -0.03 * size
        return cls(yaw, low, high, size)

    def to_unit(self, points: Array) -> Array:
        """World points in the box's own coordinates, which run from 0 to 1."""
        return (turn(points, -self.yaw) - self.low) / (self.high - self.low)

    def to_world(self, unit: Array) -> Array:
        return turn(self.low + unit * (self.high - self.low), self.yaw)

    def proportions(self) -> Array:
        """What stretching the box to a cube hides from the model: its sides' ratios and its real size."""
        return np.append(np.log(np.abs(self.high - self.low) / self.size), np.clip(np.log(self.size), -1.2, 1.2))
