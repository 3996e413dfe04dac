"""A camera, with or without perspective."""

from typing import NamedTuple

import numpy as np

from roomwright.geometry.boxes import Array

NEAREST = 0.05


def axes_towards(direction: complex, pitch: float) -> Array:
    """Right, up and back, for looking along a compass direction and down by `pitch` radians."""
    level = np.array([direction.real, direction.imag, 0]) / abs(direction)
    forward, right = level * np.cos(pitch) - [0, 0, np.sin(pitch)], np.array([level[1], -level[0], 0])
    return np.array([right, np.cross(right, forward), -forward])


class Camera(NamedTuple):
    """`zoom` is pixels to the metre, at a metre away in perspective. The axis meets the picture at `centre`."""

    eye: Array
    axes: Array
    zoom: float
    centre: complex
    size: tuple[int, int]
    perspective: bool = True

    def enlarged(self, times: int) -> "Camera":
        size = (self.size[0] * times, self.size[1] * times)
        return self._replace(zoom=self.zoom * times, centre=self.centre * times, size=size)

    def seen(self, points: Array) -> Array:
        """Points in the camera's own frame. Here and below, x, y and z are along the first axis."""
        flat = self.axes.astype(points.dtype) @ points.reshape(3, -1)
        return (flat - (self.axes @ self.eye).astype(points.dtype)[:, None]).reshape(points.shape)

    def projected(self, seen: Array) -> tuple[Array, Array, Array]:
        """The column, the row, and a nearness that is linear across the picture."""
        nearness = -1 / seen[2] if self.perspective else seen[2]
        scale = self.zoom * nearness if self.perspective else self.zoom
        return self.centre.real + seen[0] * scale, self.centre.imag - seen[1] * scale, nearness

    def unprojected(self, x: Array, y: Array, nearness: Array) -> Array:
        depth = -1 / nearness if self.perspective else nearness
        scale = -depth / self.zoom if self.perspective else 1 / self.zoom
        seen = np.stack([(x - self.centre.real) * scale, (self.centre.imag - y) * scale, depth])
        return self.axes.T.astype(seen.dtype) @ seen + self.eye.astype(seen.dtype)[:, None]


def framing(points: Array, axes: Array, most: tuple[int, int], distance: float | None = None) -> Camera:
    """A camera whose picture just holds the points, from `distance` times their radius, or without perspective."""
    middle = (points.min(1) + points.max(1)) / 2
    radius = float(np.linalg.norm(points - middle[:, None], axis=0).max())
    camera = Camera(middle + axes[2] * radius * (distance or 2), axes, 1, 0, most, distance is not None)
    x, y, _ = camera.projected(camera.seen(points))
    spans = np.maximum([np.ptp(x), np.ptp(y)], 1e-6)
    zoom = float(0.98 * (np.array(most) / spans).min())
    width, height = (
        2 * int(np.clip(np.ceil(zoom * span / 0.98 / 2), 8, top // 2)) for span, top in zip(spans, most, strict=True)
    )
    centre = (complex(width, height) - zoom * complex(x.min() + x.max(), y.min() + y.max())) / 2
    return camera._replace(zoom=zoom, centre=centre, size=(width, height))


def clipped(corners: Array) -> tuple[Array, Array]:
    """Triangles cut to what is in front of the lens, and the one that each came from.

    `corners` is values by corners by triangles, and its third value is the camera's z. The others are interpolated.
    """
    ahead = corners[2] < -NEAREST
    count = ahead.sum(0)
    kept, sources = [corners[:, :, count == 3]], [np.flatnonzero(count == 3)]
    for inside in (1, 2):
        source = np.flatnonzero(count == inside)
        lone = (ahead[:, source] == (inside == 1)).argmax(0)
        a, b, c = (corners[:, (lone + turn) % 3, source] for turn in range(3))
        ab, ac = (a + (other - a) * (-NEAREST - a[2]) / (other[2] - a[2]) for other in (b, c))
        pieces = [(a, ab, ac)] if inside == 1 else [(ab, b, c), (ab, c, ac)]
        kept += [np.stack(piece, 1) for piece in pieces]
        sources += [source] * len(pieces)
    return np.concatenate(kept, 2), np.concatenate(sources)
