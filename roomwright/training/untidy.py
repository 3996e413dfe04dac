"""What a real crop of one object suffers: the sensor's faults, and clutter that is not the object.

Lengths are shares of the piece's longest side, in the coordinates of `Shape`.
"""

from collections.abc import Callable

import numpy as np
import torch

from roomwright.scans.frame import Array, turn
from roomwright.training import sensors, simulate
from roomwright.training.shapes import Shape
from roomwright.training.simulate import Random

# How often something is left on a piece of each family, in an untidy crop.
LITTERED = {"table": 0.6, "storage": 0.45, "chair": 0.12, "sofa": 0.1, "bed": 0.05, "lamp": 0.0, "other": 0.1}


def with_losses(points: Array, rng: Random) -> Array:
    """The scan less its feet, which are taken for floor, and less the holes that dark or shiny patches leave."""
    kept = points[:, 2] > rng.uniform(0.01, 0.2) * points[:, 2].max() * (rng.random() < 0.65)
    if rng.random() < 0.12:  # a headset's mesh has no thin legs at all
        kept &= points[:, 2] > rng.uniform(0.2, 0.45) * points[:, 2].max()
    kept &= sensors.outside_holes(points, rng.uniform(0, 0.15), rng)
    return points[kept] if kept.mean() > 0.3 else points


def _rounded(points: Array, radius: float) -> Array:
    """`sensors.smoothed` for a few thousand points, without the scipy that a borrowed GPU machine may lack."""
    scaled = torch.from_numpy(points / radius).float()
    return np.asarray(radius * (torch.cdist(scaled, scaled[::2]).square().neg().softmax(1) @ scaled[::2]).double())


def with_drift(points: Array, rng: Random) -> Array:
    """Tracking errors, which bend a scan and double parts of it, and now and then the rounding of a coarse mesh."""
    if rng.random() < 0.15:
        points = _rounded(points, rng.uniform(0.02, 0.05))
    if rng.random() < 0.5:
        points = sensors.doubled(points, 0.008, rng)
    for wavelength in (1.5, 0.55):
        points = points + rng.uniform(0, 0.0045) * sensors.smooth_noise(points, wavelength, rng, 3)
    return points


def wall_scrap(shape: Shape, points: Array, rng: Random) -> Array:
    """An upright patch, small or as large as the piece, touching it or a little beyond what was seen of it."""
    yaw = rng.uniform(0, 2 * np.pi) if rng.random() < 0.5 else rng.integers(4) * np.pi / 2
    local = turn(points, -yaw)
    low, high = local.min(0), local.max(0)
    furthest = high[0] if rng.random() < 0.5 else np.abs([np.cos(yaw), np.sin(yaw)]) @ shape.extents[:2] / 2
    half = rng.uniform((0.04, 0.12 * high[2]), (0.4, 0.6 * high[2]))
    centre = np.array([rng.uniform(low[1], high[1]) * 0.7, rng.uniform(0.3, 0.9) * high[2]])
    count = int(len(points) * np.clip(half.prod() * rng.uniform(0.5, 2.5), 0.015, 0.3))
    spots = centre + half * rng.uniform(-1, 1, (count, 2))
    if rng.random() < 0.5:
        spots = spots[np.square((spots - centre) / half).sum(1) < 1]
    scrap = np.column_stack([np.full(len(spots), furthest + rng.uniform(0.01, 0.14)), spots])
    return turn(scrap[scrap[:, 2] > 0], yaw)


def floor_patch(points: Array, rng: Random) -> Array:
    """A piece of floor or rug, which may lie a little above the level given."""
    centre = rng.uniform(points.min(0) - 0.05, points.max(0) + 0.05)[:2]
    spots = centre + rng.uniform(0.06, 0.3, 2) * rng.uniform(-1, 1, (int(len(points) * rng.uniform(0.02, 0.08)), 2))
    return np.column_stack([spots, np.full(len(spots), rng.uniform(0, 0.035))])


def _tops(shape: Shape, points: Array) -> Array:
    """The points that have solid just beneath them and open air above."""
    clear_above = shape.distances(points + np.array([0, 0, 0.06])) > 0.048
    return np.asarray(points[clear_above & (points[:, 2] > 0.3 * shape.extents[2])])


def litter(shape: Shape, points: Array, other: Shape, rng: Random) -> Array:
    """One thing standing on the piece: a rounded or boxy lump, or a small copy of another shape."""
    if not len(tops := _tops(shape, points[:400])):
        return np.zeros((0, 3))
    size = min(np.exp(rng.uniform(np.log(0.07), np.log(0.4))) / shape.metres, 0.35)
    count = int(np.clip(len(points) * size**2 * rng.uniform(0.7, 3), 15, len(points) / 6))
    if rng.random() < 0.35:
        thing = simulate.partial_scan(other, rng, count) * size
    else:
        ways = rng.normal(size=(count, 3))
        ways = ways[ways @ (*rng.normal(size=2), 0.7) > rng.choice([-9, -0.3])]
        lump = ways / np.linalg.norm(ways, ord=rng.choice([2, 8]), axis=1, keepdims=True)
        thing = (lump + np.array([0, 0, 1])) * size / 2 * rng.uniform((0.5, 0.5, 0.25), 1.1)
    return np.asarray(turn(thing, rng.uniform(0, np.pi)) + tops[rng.integers(len(tops))])


def intruder(shape: Shape, other: Shape, rng: Random, count: int) -> Array:
    """Part of a neighbour that reaches into the piece's box, as a chair under a table or a table over a chair."""
    points = turn(simulate.partial_scan(other, rng), rng.uniform(0, 2 * np.pi)) * other.metres / shape.metres
    way = turn(np.array([1.0, 0, 0]), rng.integers(4) * np.pi / 2)
    points = points + way * (np.abs(way) @ shape.extents / 2 - (points @ way).min() - rng.uniform(0, 0.15))
    caught = (np.abs(points[:, :2]) < shape.extents[:2] / 2 + rng.uniform(0.02, 0.12)).all(1)
    return np.asarray(points[caught & (points[:, 2] < shape.extents[2] + 0.1)][:count])


def table_edge(shape: Shape, points: Array, rng: Random) -> Array:
    """The part of a table's top that a crop catches over a chair which is tucked under it."""
    half, height = shape.extents[:2] / 2 + rng.uniform(0.02, 0.08), rng.uniform(0.68, 0.78) / shape.metres
    spots = rng.uniform(-half, half, (int(len(points) * rng.uniform(0.2, 0.6)), 2))
    spots = spots[spots @ (rng.normal(0, 0.25), 1) > rng.uniform(-0.2, 0.8) * half[1]]
    thickness = rng.choice([0, rng.uniform(0.02, 0.08)])
    return np.column_stack([spots, height - thickness * rng.integers(2, size=len(spots))])


def clutter(shape: Shape, points: Array, pick: Callable[[], Shape], rng: Random) -> Array:
    """A random choice of what a loose crop catches besides `points`. `pick` draws another shape."""
    scraps = [simulate.strays(points, rng, rng.uniform(0, 0.004))]
    scraps += [wall_scrap(shape, points, rng) for _ in range(rng.choice(3, p=[0.45, 0.47, 0.08]))]
    if rng.random() < 0.4:
        scraps.append(floor_patch(points, rng))
    if rng.random() < 0.2:
        scraps.append(simulate.neighbour_scrap(shape, pick(), rng, len(points) // 8))
    if rng.random() < 0.15:
        scraps.append(intruder(shape, pick(), rng, len(points) // 8))
    if shape.family == "chair" and rng.random() < 0.25:
        scraps.append(table_edge(shape, points, rng))
    if rng.random() < LITTERED[shape.family]:
        scraps += [litter(shape, points, pick(), rng) for _ in range(rng.choice([1, 1, 2, 3]))]
    return np.concatenate(scraps)
