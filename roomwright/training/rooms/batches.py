"""Training batches for the segmenter: pieces of simulated scans, turned, stretched and thinned afresh each time."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from roomwright.scans.frame import QUARTER, Array, turn
from roomwright.scans.rooms.classes import BACKGROUND, WALL
from roomwright.scans.rooms.votes import DIRECTIONS, HIGHEST, LOWEST, VOXEL, bounds_of, voxels_of
from roomwright.training.rooms.examples import MILLIMETRE, Example

Random = np.random.Generator
SHAPES = ((80, 80), (80, 80), (104, 64), (64, 104))  # in voxels; the long ones take in a whole kitchen run
VOTERS = 640
UPSET_SHARE = 0.08
FEWEST_POINTS = 25  # a piece of which less was seen teaches nothing
# How often a point of each class of the background is asked about, against a point of a piece that has 1,000.
INTEREST = {"floor": 0.05, "wall": 0.1, "ceiling": 0.04, "door": 0.25, "window": 0.25, "curtain": 0.2, "fixture": 0.3}


class Batch(NamedTuple):
    """`voxels` [scans, x, y, SLICES], and for `points` [scans, VOTERS, 3] the right answers.

    `has_box` marks the points of pieces that lie within the grid, or nearly. A scan that is not `upright` [scans]
    teaches only that.
    """

    voxels: Tensor
    points: Tensor
    classes: Tensor
    reach: Tensor
    yaw: Tensor
    has_box: Tensor
    upright: Tensor


def _moved(example: Example, rng: Random) -> tuple[Array, Array]:
    """The 3 by 3 matrix of a random turn, mirroring and stretch, and the boxes after it.

    Scans are squared to the axes before the segmenter sees them, so most turns are quarter turns.
    """
    yaw = QUARTER * rng.integers(4) + (rng.normal(0, 0.015) if rng.random() < 0.88 else rng.uniform(0, QUARTER))
    mirror = rng.choice([-1, 1])
    scale = np.exp(rng.normal(0, (0.05, 0.05, 0.03)))
    matrix, boxes = turn(np.diag(scale * (mirror, 1, 1)), yaw), example.boxes.astype(float)
    for column, heading in ((3, boxes[:, 6]), (4, boxes[:, 6] + QUARTER)):
        boxes[:, column] *= np.hypot(scale[0] * np.cos(heading), scale[1] * np.sin(heading))
    boxes[:, :3] = boxes[:, :3] @ matrix
    boxes[:, 5] *= scale[2]
    boxes[:, 6] = mirror * boxes[:, 6] + yaw
    return matrix, boxes


def _upset(example: Example, rng: Random) -> Example:
    """The scan stood on a wall or on its ceiling."""
    axis, way = (2, -1) if rng.random() < 0.4 else (rng.integers(2), rng.choice([-1, 1]))
    millimetres = np.roll(example.millimetres, 2 - axis, axis=1) * np.array([1, way, way], np.int16)
    ground = millimetres[:3000, 2][(example.owners[:3000] == WALL) | (axis == 2)]
    millimetres[:, 2] -= int(np.percentile(ground, 1 if axis == 2 else 6)) if len(ground) else 0
    return replace(example, millimetres=millimetres)


def _sample(example: Example, shape: tuple[int, int], upright: bool, rng: Random) -> tuple[np.ndarray, ...]:
    original, example = example, example if upright else _upset(example, rng)
    matrix, boxes = _moved(example, rng)
    # An example's points are in a random order, so a run of them is a sparser scan.
    count = int(len(example.owners) * min(rng.uniform(0.3, 2), 1))
    start = rng.integers(len(example.owners) - count + 1)
    points = example.millimetres[start : start + count].astype(np.float32) @ (MILLIMETRE * matrix).astype(np.float32)
    sides, (low, high) = VOXEL * np.array(shape), np.percentile(points[:400, :2], [2, 98], axis=0)
    middle = (boxes[rng.integers(len(boxes)), :2] if len(boxes) else low) + rng.normal(0, 0.4, 2)
    limits = np.sort([low - 0.3, high + 0.3 - sides], axis=0)
    corner = np.append(np.clip(middle - sides / 2, *limits) + rng.uniform(-0.2, 0.2, 2), rng.normal(0, 0.012))
    points -= corner.astype(np.float32)
    boxes[:, :2] -= corner[:2]
    boxes[:, 5] -= corner[2]
    x, y, z = points.T
    inside = np.flatnonzero((x > 0) & (x < sides[0]) & (y > 0) & (y < sides[1]) & (z > LOWEST) & (z < HIGHEST))
    if not len(inside):
        return _sample(original, shape, True, rng)
    points, owners = points[inside], example.owners[start : start + count][inside]

    # Small pieces are asked about nearly as often as large ones.
    counts = np.bincount(owners, minlength=len(BACKGROUND) + len(boxes))[len(BACKGROUND) :]
    of_things = (counts >= FEWEST_POINTS) * (1000 / (counts + 150)) ** 0.6
    weights = np.cumsum(np.append([INTEREST.get(name, 0.8) for name in BACKGROUND], of_things)[owners] + 1e-9)
    asked = np.searchsorted(weights, rng.uniform(0, weights[-1], VOTERS))
    voters, owners = points[asked], owners[asked]
    boxes = np.vstack([np.ones((len(BACKGROUND), 7)), boxes])
    bounds = bounds_of(boxes)
    overhang = np.maximum(bounds[:, [0, 2]] - sides, bounds[:, [5, 7]]).max(1)
    return (
        voxels_of(points, shape),
        voters,
        np.append(np.arange(len(BACKGROUND)), example.classes)[owners],
        (bounds[owners] - voters @ DIRECTIONS.T).astype(np.float32),
        boxes[owners, 6].astype(np.float32),
        (owners >= len(BACKGROUND)) & (overhang[owners] < 0.4) & upright,
        np.array(upright),
    )


def random_batch(examples: Sequence[Example], size: int, rng: Random) -> Batch:
    shape = SHAPES[rng.integers(len(SHAPES))]
    numbers = rng.integers(len(examples), size=size)
    samples = [
        _sample(examples[n], shape, not place or rng.random() > UPSET_SHARE, rng) for place, n in enumerate(numbers)
    ]
    return Batch(*(torch.from_numpy(np.stack(column)) for column in zip(*samples, strict=True)))
