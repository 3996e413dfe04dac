"""A guess at a whole shape, and the interface of whatever makes such guesses."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np
from scipy import ndimage

from roomwright.scans.config import Sampling
from roomwright.scans.frame import FALLOFF, Array, Frame, turn
from roomwright.scans.hints import Hints


@dataclass(frozen=True)
class Field:
    """Signed distances in metres at the centres of a cubic grid of voxels that fills `frame`.

    They level off at FALLOFF * size, and where the guess is unsure a thin part is a dip that stays above zero.
    """

    frame: Frame
    distances: Array

    @property
    def spacing(self) -> Array:
        return (self.frame.high - self.frame.low) / len(self.distances)

    def _sample(self, grid: Array, points: Array, outside: float, order: int = 1) -> Array:
        places = self.frame.to_unit(points.reshape(-1, 3)).T * len(grid) - 0.5
        return np.asarray(ndimage.map_coordinates(grid, places, order=order, cval=outside)).reshape(points.shape[:-1])

    def at(self, points: Array, order: int = 1) -> Array:
        return self._sample(self.distances, points, FALLOFF * self.frame.size, order)

    @cached_property
    def _slopes(self) -> list[Array]:
        return list(np.gradient(self.distances, *self.spacing))

    def slope(self, points: Array) -> Array:
        """The gradient: about a unit normal on a solid's surface, and near zero on a thin sheet."""
        return turn(np.stack([self._sample(slope, points, 0) for slope in self._slopes], -1), self.frame.yaw)

    @cached_property
    def surface(self) -> Array:
        """Points on or near the surface, in a random order."""
        near = np.abs(self.distances) <= np.abs(self.distances).min() + 0.35 * FALLOFF * self.frame.size
        return self.frame.to_world((np.random.default_rng(0).permutation(np.argwhere(near)) + 0.5) / len(near))


class Generated(NamedTuple):
    """One shape's mean and its samples, all in one frame."""

    mean: Field
    samples: list[Field]


class Observed(NamedTuple):
    """What a shape is generated from: points that are square to the axes, with the floor at z = 0.

    The shape is symmetric about the plane where each of `mirror_axes` is 0. The model sees it turned by `quarters`.
    """

    points: Array
    mirror_axes: tuple[int, ...]
    quarters: int
    hints: Hints


class Prior(Protocol):
    seed: int

    def guess(self, points: Array, yaw: float) -> tuple[Field, Array]:
        """The mean shape of a scan whose floor is z = 0, and each point's probability of being clutter."""

    def affinity(self, pair: Sequence[Array], yaw: float) -> float:
        """The log odds that two scans, both square to the axes at `yaw`, are of one design."""

    def generate(self, subjects: Sequence[Observed], sampling: Sampling) -> list[Generated]:
        """Samples of each subject's shape, drawn together."""

    def refine(self, coarse: Array, places: Array) -> Array:
        """Signed distances in voxels, from a grid of tanh(distance / falloff) and measured points [n, 3] in voxels."""
