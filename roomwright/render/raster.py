"""A z-buffer in numpy: which triangle is nearest at each pixel."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from roomwright.geometry.boxes import Array

INDEX_BITS, DEPTH_BITS = 22, 38  # one integer holds both, so that a maximum picks the nearest triangle
BATCH = 1 << 17  # fragments at a time, to stay in the processor's cache


class Raster(NamedTuple):
    keys: Array
    farthest: float
    step: float

    @property
    def triangle(self) -> Array:
        """-1 where there is none."""
        return (self.keys & ((1 << INDEX_BITS) - 1)).astype(np.int32) - 1

    @property
    def nearness(self) -> Array:
        return ((self.keys >> INDEX_BITS) * self.step + self.farthest).astype(np.float32)

    def every(self, stride: int) -> "Raster":
        return self._replace(keys=self.keys[::stride, ::stride])


def gradients(x: Array, y: Array, value: Array) -> tuple[Array, Array]:
    """How a value given at three corners changes along x and y. Arrays are 3 by the number of triangles."""
    dx, dy, change = x[1:] - x[0], y[1:] - y[0], value[1:] - value[0]
    area = dx[0] * dy[1] - dx[1] * dy[0]
    area = np.where(abs(area) < 1e-12, np.inf, area)
    return (change[0] * dy[1] - change[1] * dy[0]) / area, (change[1] * dx[0] - change[0] * dx[1]) / area


def _batches(counts: Array, size: int) -> Iterator[slice]:
    ends = np.cumsum(counts)
    cuts = np.unique([0, *np.searchsorted(ends, np.arange(size, ends[-1] if len(ends) else 0, size)), len(ends)])
    return (slice(start, end) for start, end in pairwise(cuts.tolist()))


def _first_centre(edge: Array, limit: int) -> Array:
    return np.clip(np.ceil(edge - 0.5), 0, limit).astype(np.int64)


def _spans(x: Array, y: Array, top: Array, rows: Array, width: int) -> tuple[Array, Array, Array, Array]:
    """For each row of each triangle: the triangle, the row, its first column and how many columns it has."""
    order = np.argsort(y, axis=0)
    x, y = np.take_along_axis(x, order, 0), np.take_along_axis(y, order, 0)
    long, upper, lower = ((x[b] - x[a]) / np.maximum(y[b] - y[a], 1e-12) for a, b in ((0, 2), (0, 1), (1, 2)))
    owner = np.repeat(np.arange(len(rows)), rows)
    row = np.arange(len(owner)) + (top - np.cumsum(rows) + rows)[owner]
    past_middle = row + 0.5 - y[1][owner]
    one = x[0][owner] + long[owner] * (row + 0.5 - y[0][owner])
    two = x[1][owner] + np.where(past_middle < 0, upper[owner], lower[owner]) * past_middle
    first = _first_centre(np.minimum(one, two), width)
    count = _first_centre(np.maximum(one, two), width) - first
    filled = np.flatnonzero(count)
    return owner[filled], row[filled], first[filled], count[filled]


def rasterised(x: Array, y: Array, nearness: Array, width: int, height: int) -> Raster:
    """Draws the triangles that turn counter-clockwise as seen, with y down. `nearness` is linear across the picture."""
    keys = np.zeros(width * height, np.int64)
    top = _first_centre(y.min(0), height)
    rows = _first_centre(y.max(0), height) - top
    facing = (x[1] - x[0]) * (y[2] - y[0]) < (x[2] - x[0]) * (y[1] - y[0])
    drawn = np.flatnonzero(facing & (rows > 0) & (_first_centre(x.max(0), width) > _first_centre(x.min(0), width)))
    farthest, nearest = (float(nearness.min()), float(nearness.max())) if nearness.size else (0.0, 0.0)
    farthest -= 1e-3 * (nearest - farthest) + 1e-9
    step = (nearest - farthest) / (1 << DEPTH_BITS)
    for group in (drawn[batch] for batch in _batches(rows[drawn], 2 * BATCH)):
        xs, ys, levels = x[:, group].astype(float), y[:, group].astype(float), (nearness[:, group] - farthest) / step
        along, down = gradients(xs, ys, levels)
        owner, row, first, count = _spans(xs, ys, top[group], rows[group], width)
        level = (
            levels[0][owner] + along[owner] * (first + 0.5 - xs[0][owner]) + down[owner] * (row + 0.5 - ys[0][owner])
        )
        start = np.clip(level, 1, 1 << DEPTH_BITS).astype(np.int64) << INDEX_BITS | group[owner] + 1
        slope = (np.clip(along, -(1 << DEPTH_BITS), 1 << DEPTH_BITS).astype(np.int64) << INDEX_BITS)[owner]
        pixel = row * width + first
        for part in _batches(count, BATCH):
            counts = count[part]
            place = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
            fragments = np.repeat(start[part], counts) + place * np.repeat(slope[part], counts)
            np.maximum.at(keys, place + np.repeat(pixel[part], counts), fragments)
    return Raster(keys.reshape(height, width), farthest, step)
