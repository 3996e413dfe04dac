"""What is known of one shape, and the test of whether other points could lie on it."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from roomwright.scans.cloud import Cloud, dot, unit
from roomwright.scans.config import CLUSTERING, REGISTRATION
from roomwright.scans.field import Field
from roomwright.scans.frame import FALLOFF, Array, Mask
from roomwright.scans.visibility import Sight


class Verdict(NamedTuple):
    """For each point: on measured surface; against the measurements; and 0 to 1 for how far off the guessed shape."""

    agrees: Mask
    conflicts: Mask
    surprise: Array


@dataclass(frozen=True)
class Evidence:
    """Measured points with outward normals, and the shape guessed from them."""

    cloud: Cloud
    field: Field

    @property
    def size(self) -> float:
        return self.field.frame.size

    @cached_property
    def samples(self) -> Cloud:
        return self.cloud.evened(REGISTRATION.sample_spacing * self.size)

    @cached_property
    def tolerance(self) -> float:
        return max(REGISTRATION.noise_tolerance * self.cloud.noise, REGISTRATION.least_tolerance * self.size)

    @cached_property
    def sight(self) -> Sight:
        return Sight.of(self.cloud, self.samples, self.size)

    def _with_normals(self, cloud: Cloud) -> Array:
        return np.hstack([cloud.points, REGISTRATION.normal_weight * self.size * cloud.normals])

    @cached_property
    def _facing(self) -> KDTree:
        return KDTree(self._with_normals(self.cloud), balanced_tree=False)

    def match(self, other: Cloud, reach: float) -> tuple[NDArray[np.integer], Cloud]:
        """Which points have a measured one within reach that faces the same way, and those measured points."""
        distance, nearest = self._facing.query(
            self._with_normals(other), distance_upper_bound=reach * self.size, eps=0.3
        )
        found = np.flatnonzero(distance < np.inf)
        return found, self.cloud[nearest[found]]

    @cached_property
    def _in_front(self) -> KDTree:
        """The space straight out from measured surfaces, which the scanner must mostly have looked through."""
        steps = np.arange(0.04, 0.36, 0.025)[:, None, None] * self.size
        return KDTree((self.samples.points + steps * self.samples.normals).reshape(-1, 3), balanced_tree=False)

    def judge(self, other: Cloud) -> Verdict:
        guessed = self.field.at(other.points) / (FALLOFF * self.size)
        agrees, conflicts = np.zeros((2, len(other)), bool)
        found, matched = self.match(other, 0.07)
        offsets = other.points[found] - matched.points
        height = np.abs(dot(offsets, matched.normals))
        over = dot(offsets, offsets) - height**2 < max(1.5 * self.cloud.spacing, 0.015 * self.size) ** 2
        over &= dot(other.normals[found], matched.normals) > 0.8
        agrees[found] = over & (height < self.tolerance)
        conflicts[found] = over & (height > REGISTRATION.conflict_tolerances * self.tolerance)
        adrift = np.flatnonzero(guessed > 0.8)
        conflicts[adrift] |= (
            self._in_front.query(other.points[adrift], distance_upper_bound=0.018 * self.size)[0] < np.inf
        )
        suspects = np.flatnonzero(conflicts)
        conflicts[suspects] = (
            self.cloud.tree.query(other.points[suspects])[0] > REGISTRATION.conflict_tolerances * self.tolerance
        )
        return Verdict(agrees, conflicts, np.abs(guessed))

    def on_outside(self, other: Cloud) -> Cloud:
        """The points of `other` that lie near the guessed surface and face as it does, with nothing measured ahead."""
        ahead = other.points + np.arange(0.04, 0.2, 0.025)[:, None, None] * self.size * other.normals
        other = other[np.isinf(self.cloud.tree.query(ahead, distance_upper_bound=0.02 * self.size)[0].min(0))]
        near = np.abs(self.field.at(other.points)) < 0.85 * FALLOFF * self.size
        return other[near & (dot(unit(self.field.slope(other.points)), other.normals) > 0.5)]

    def not_hiding(self, other: Cloud) -> Cloud:
        """The points of `other` that have no measured surface behind them facing their way, as a shut door would."""
        behind = other.points - np.arange(0.05, 0.4, 0.025)[:, None, None] * self.size * other.normals
        gaps, nearest = self.samples.tree.query(behind, distance_upper_bound=0.02 * self.size)
        facing = dot(self.samples.normals[nearest % len(self.samples)], other.normals) > -0.5
        inner = self.field.at(behind) < -0.3 * FALLOFF * self.size
        return other[~((gaps < np.inf) & facing & inner).any(0)]

    def admitted(self, other: Cloud) -> Cloud:
        """The parts of `other` that nothing measured here speaks against, such as a drawer open in only one of them."""
        other = other.evened(CLUSTERING.pooled_spacing * self.size)
        verdict = self.judge(other)
        if not verdict.conflicts.any():
            return other
        coarse = other.evened(REGISTRATION.sample_spacing * self.size)
        coarse_verdict = self.judge(coarse)
        neighbours = coarse.tree.query(coarse.points, min(20, len(coarse)))[1].reshape(len(coarse), -1)
        doubt, support = coarse_verdict.conflicts[neighbours].mean(1), coarse_verdict.agrees[neighbours].mean(1)
        refuted = doubt > 0.25 + support
        # A refuted part takes with it whatever hangs on it, all the way back to the guessed surface.
        loose = (coarse_verdict.surprise > 0.3) & ~coarse_verdict.agrees
        for _ in range(8):
            refuted |= refuted[neighbours[:, :10]].any(1) & loose
        return other[~verdict.conflicts & ~refuted[coarse.tree.query(other.points)[1]]]
