"""Partial scans of a training shape: a few nearby views, things in the way, noise, and what a loose crop catches."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from roomwright.scans.frame import Array, Mask, turn
from roomwright.training.shapes import Shape

Random = np.random.Generator
Box = tuple[float, Array, Array]


class Sweep(NamedTuple):
    """What a scanner saw, where it stood, and the boxes that hid the rest."""

    points: Array
    cameras: Array
    boxes: list[Box]


def _occluder(shape: Shape, camera: Array, rng: Random) -> Box:
    """The yaw and corners of a box on the camera's side of the piece: a solid, or a top on nothing, like a table's."""
    yaw = float(np.arctan2(camera[1], camera[0]) + rng.normal(0, 0.4))
    clear = np.abs([np.cos(yaw), np.sin(yaw)]) @ shape.extents[:2] / 2 + rng.uniform(0, 0.25)
    half, aside = rng.uniform(0.12, 0.5), rng.uniform(-0.5, 0.5)
    top = shape.extents[2] * rng.uniform(0.4, 1.0) + rng.uniform(0, 0.45)
    bottom, depth = (top - 0.1, rng.uniform(0.3, 0.8)) if rng.random() < 0.3 else (0, rng.uniform(0.1, 0.4))
    return yaw, np.array([clear, aside - half, bottom]), np.array([clear + depth, aside + half, top])


def _hidden(points: Array, camera: Array, yaw: float, low: Array, high: Array) -> Mask:
    eye = turn(camera, -yaw)[:, None]
    inverse = 1 / (np.ascontiguousarray(turn(points, -yaw).T) - eye + 1e-9)
    first, second = (low[:, None] - eye) * inverse, (high[:, None] - eye) * inverse
    return np.asarray(np.minimum(first, second).max(0) < np.minimum(np.maximum(first, second).min(0), 1))


def sweep(shape: Shape, rng: Random, most: int = 3000, around: Sequence[float] = ()) -> Sweep:
    """One to three views from the same side, in the shape's own coordinates, without noise.

    `around` fixes where the views are from, in turns about the piece.
    """
    count, start = len(shape.cameras), rng.random()
    drawn = start + rng.choice([-1, 1]) * np.cumsum([0, *rng.uniform(0.05, 0.19, 2)])
    drawn = drawn[: rng.choice([1, 2, 3], p=[0.25, 0.6, 0.15])]
    views = (np.array(around or drawn) * count).astype(int) % count
    boxes = [_occluder(shape, shape.cameras[rng.choice(views)], rng) for _ in range(rng.choice([0, 1, 1, 2, 2, 2]))]
    seen = [shape.view(view) for view in views]
    least, in_the_way = 0.25 * sum(map(len, seen)), []
    for box in boxes:
        left = [part[~_hidden(part, shape.cameras[view], *box)] for part, view in zip(seen, views, strict=True)]
        if sum(map(len, left)) > least:
            seen = left
            in_the_way.append(box)
    points = np.concatenate(seen)
    return Sweep(points[rng.permutation(len(points))[:most]], shape.cameras[views], in_the_way)


def partial_scan(shape: Shape, rng: Random, most: int = 3000) -> Array:
    return sweep(shape, rng, most).points


def with_noise(points: Array, rng: Random, deviation: float) -> Array:
    return points + deviation * rng.standard_normal(points.shape, np.float32)


def strays(points: Array, rng: Random, share: float) -> Array:
    return rng.uniform(points.min(0) - 0.08, points.max(0) + 0.08, (int(share * len(points)), 3))


def floor_scrap(shape: Shape, rng: Random, count: int) -> Array:
    """A patch of the floor beside and under the piece."""
    half = shape.extents[:2] / 2 + 0.08
    spots = rng.uniform(-half, half, (2 * count, 2))
    return np.pad(spots[spots @ rng.normal(size=2) > 0], ((0, 0), (0, 1)))


def neighbour_scrap(shape: Shape, neighbour: Shape, rng: Random, count: int) -> Array:
    """The edge of a piece that stands just beside this one."""
    points = turn(partial_scan(neighbour, rng), rng.uniform(0, 2 * np.pi)) * rng.uniform(0.7, 1.3)
    axis, side = rng.integers(2), rng.choice([-1, 1])
    beyond = points[:, axis] - points[:, axis].min()
    points[:, axis] = side * (shape.extents[axis] / 2 + rng.uniform(0.03, 0.08) + beyond)
    caught = (beyond < rng.uniform(0.04, 0.12)) & (points[:, 2] < shape.extents[2] + 0.05)
    return np.asarray(points[caught & (np.abs(points[:, 1 - axis]) < shape.extents[1 - axis] / 2 + 0.1)][:count])
