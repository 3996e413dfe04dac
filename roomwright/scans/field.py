"""A guess at a whole shape, and the interface of whatever makes such guesses."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
from scipy import ndimage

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


class Prior(Protocol):
    def complete(self, scans: Sequence[Array], yaws: Sequence[float], guesses: int) -> list[Field]:
        """The shapes of scans whose floor is z = 0, guessed together, as the mean of `guesses` attempts."""

    def given(self, hints: Sequence[Hints]) -> "Prior":
        """The same prior, for completing as many scans as there are hints, in their order."""
