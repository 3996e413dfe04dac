"""What the segmenter says of each point of a room: what it lies on, and the box of that piece.

A box is given by how far its footprint reaches along each of eight DIRECTIONS, and by its top and bottom. Unlike
a centre, size and heading, those ten numbers change smoothly as a box turns, so votes for one box can be averaged.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from roomwright.scans.frame import Array, Mask
from roomwright.scans.rooms.classes import BACKGROUND

# The segmenter sees a room as voxels of this side, between these heights above the floor.
VOXEL, LOWEST, SLICES = 0.05, -0.125, 52
HIGHEST = LOWEST + SLICES * VOXEL
# Unit vectors [10, 3]: east, north-east, north, north-west and up, then their opposites.
_HALF = np.array([(1, 0, 0), (0.5**0.5, 0.5**0.5, 0), (0, 1, 0), (-(0.5**0.5), 0.5**0.5, 0), (0, 0, 1)], np.float32)
DIRECTIONS = np.vstack([_HALF, -_HALF])


@dataclass(frozen=True)
class Votes:
    """For n points: `chances` [n, CLASSES], `bounds` [n, 10] and the overlap with the true box that each expects.

    bounds[i, k] is the greatest p . DIRECTIONS[k] over the box. `fronts` is exp(i yaw) and `squares` exp(4 i yaw), each
    shorter where it is less sure. `upright` is the log odds that the scan is the right way up.
    """

    points: Array
    chances: Array
    bounds: Array
    quality: Array
    fronts: NDArray[np.complexfloating]
    squares: NDArray[np.complexfloating]
    upright: Array

    def __getitem__(self, which: Mask | NDArray[np.integer]) -> "Votes":
        return Votes(*(values[which] for values in vars(self).values()))


class Voter(Protocol):
    def __call__(self, points: Array, voters: Array, *, quick: bool = False) -> Votes:
        """The votes of `voters` [n, 3] in a scan of `points`, both in metres with the floor at z = 0."""


def overlaps(bounds: Array, other: Array) -> Array:
    """Nearly the IoU of each of the boxes [n, 10] with another [10], from how much they share along five axes."""
    inner, outer = np.minimum(bounds, other), np.maximum(bounds, other)
    shares = (inner[:, :5] + inner[:, 5:]).clip(0) / (outer[:, :5] + outer[:, 5:]).clip(1e-3)
    return np.asarray(np.sqrt(shares[:, :4].prod(1)) * shares[:, 4])


def furniture_chance(votes: Votes) -> Array:
    return np.asarray(votes.chances[:, len(BACKGROUND) :].sum(1))


def bounds_of(boxes: Array) -> Array:
    """[n, 10] for boxes [n, 7], each x, y, z of its base, width, depth, height and yaw in radians."""
    cos, sin = np.cos(boxes[:, 6:]), np.sin(boxes[:, 6:])
    east, north, up = DIRECTIONS.T
    across, along = np.abs(cos * east + sin * north), np.abs(cos * north - sin * east)
    halves = (across * boxes[:, 3:4] + along * boxes[:, 4:5]) / 2
    return np.asarray(boxes[:, :3] @ DIRECTIONS.T + halves + up.clip(0) * boxes[:, 5:6])


def voxels_of(points: Array, shape: tuple[int, int]) -> NDArray[np.uint8]:
    """Occupancy [x, y, SLICES] of a grid whose corner is at x = y = 0. Points outside it are left out."""
    x, y, z = (
        np.floor(column / np.float32(VOXEL)).astype(np.int32) for column in (*points.T[:2], points[:, 2] - LOWEST)
    )
    inside = (x >= 0) & (x < shape[0]) & (y >= 0) & (y < shape[1]) & (z >= 0) & (z < SLICES)
    grid = np.zeros((*shape, SLICES), np.uint8)
    grid.ravel()[((x * shape[1] + y) * SLICES + z)[inside]] = 1
    return grid
