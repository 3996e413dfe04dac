"""Batches of poses, and the way between the host and the device.

Arithmetic on batches runs in torch, on whichever device is set. Bookkeeping of variable shape, such as which pairs are
near and which body moves next, runs in numpy, once for each linearization or round and never within a step.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from roomwright.geometry.boxes import Array

to_device = torch.as_tensor


def to_host(values: Tensor) -> Array:
    return values.numpy(force=True)


class Poses(NamedTuple):
    """Complex centres in metres and unit headings, each [bodies, layouts], in numpy or in torch."""

    centre: Array
    heading: Array

    def layouts(self, index: Array) -> "Poses":
        return Poses(self.centre[:, index], self.heading[:, index])

    def where(self, keep: Array, other: "Poses") -> "Poses":
        return Poses(np.where(keep, self.centre, other.centre), np.where(keep, self.heading, other.heading))

    def beside(self, other: "Poses") -> "Poses":
        return Poses(np.hstack([self.centre, other.centre]), np.hstack([self.heading, other.heading]))

    def moved(self, start: "Poses", end: "Poses") -> "Poses":
        """By the rigid transform that takes `start` to `end`."""
        turn = end.heading / start.heading
        turn = turn / abs(turn)  # or rounding errors in the headings' lengths would multiply with every move
        return Poses(end.centre + turn * (self.centre - start.centre), turn * self.heading)


class Attached(NamedTuple):
    """Frames fixed to bodies: each one's body, [frames], and its pose in that body's frame, [frames, 1]."""

    body: Array
    centre: Array
    heading: Array

    def at(self, poses: Poses) -> Poses:
        heading = poses.heading[self.body]
        return Poses(poses.centre[self.body] + heading * self.centre, heading * self.heading)


def ranges(starts: Array, ends: Array) -> tuple[Array, Array]:
    """All of range(starts[i], ends[i]) for every i, in one array, after an array of the i that each came from."""
    counts = np.maximum(ends - starts, 0)
    owner = np.repeat(np.arange(len(counts)), counts)
    return owner, np.arange(len(owner)) + (starts + counts - counts.cumsum())[owner]


def sums(rows: Array, columns: Array, values: Array, shape: tuple[int, int]) -> Array:
    """A matrix with each value added at its row and column. The three arrays broadcast."""
    cells, values = np.broadcast_arrays(rows * shape[1] + columns, values)
    return np.bincount(cells.ravel(), values.ravel(), shape[0] * shape[1]).reshape(shape).astype(float, copy=False)
