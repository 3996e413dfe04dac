"""Proposes which pieces are copies of one design, by laying their points on each other.

This is a quick look with no model. `reconstruct_group` tests each match again before it borrows from it.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from roomwright.scans.cloud import Cloud
from roomwright.scans.frame import QUARTER, Array, turn
from roomwright.scans.icp import align
from roomwright.scans.rooms.classes import KINDS
from roomwright.scans.rooms.voxels import Surface, evened
from roomwright.scans.transform import RigidTransform
from roomwright.schemas.scan import Instance

SPACING = 0.03
MEMBERS_TRIED = 4
# A logistic regression on pairs of pieces in simulated scans: `python benchmarks/room_scans.py pairs` fits a new one.
EVEN_ODDS, SEAT_ODDS = 9.4, 1.4
SIZE_WEIGHTS, MISFIT_WEIGHTS = np.array([4.2, 5.2, 9.1]), np.array([3.3, 11.3])
LEAST_MISFIT, UNLIKE = 0.3, -4.0


@dataclass(frozen=True)
class Specimen:
    """A piece's points in the frame of its box."""

    category: str
    points: Array
    size: Array

    @classmethod
    def of(cls, found: Instance, points: Array) -> "Specimen":
        pose = found.pose
        local = turn(points.astype(float) - (pose.x, pose.y, pose.z), -np.radians(pose.yaw))
        return cls(found.category, local, np.array(found.size))

    @cached_property
    def cloud(self) -> Cloud:
        """Evenly spread points in a random order."""
        surface = Surface.fitted(np.random.default_rng(0).permutation(evened(self.points, SPACING)))
        return Cloud(surface.points, surface.normals, SPACING / 3)

    @property
    def is_seat(self) -> bool:
        """Seats come in sets more often than other furniture does."""
        return self.category in KINDS["seat"]


def size_gaps(a: Specimen, b: Specimen) -> Array:
    """How far the short sides, the long sides and the heights differ, as logarithms of their ratios."""
    return np.asarray(np.abs(np.log(np.divide(*(np.append(np.sort(one.size[:2]), one.size[2]) for one in (a, b))))))


def _misses(points: Array, cloud: Cloud) -> Array:
    """How far each point is from the cloud, from 0 to 1 for 8 cm or more."""
    return np.asarray(cloud.tree.query(points, distance_upper_bound=0.08)[0].clip(0, 0.08) / 0.08)


def misfits(a: Specimen, b: Specimen) -> tuple[float, float]:
    """The mean miss of each on the other when they fit best, the smaller first."""
    moving, fixed = sorted((a, b), key=lambda one: len(one.cloud))
    # A small piece may be nearly round, so that its box says little about its heading.
    yaws = np.arange(0, 4, 0.5 if fixed.size[:2].max() < 0.9 else 1) * QUARTER
    probes = moving.cloud.points[:120]
    likeliest = sorted(yaws, key=lambda yaw: fixed.cloud.tree.query(turn(probes, yaw))[0].mean())[:3]
    rough = [align(fixed.cloud, probes, RigidTransform(yaw), (0.2, 0.15, 0.1, 0.08)) for yaw in likeliest]
    best = min(rough, key=lambda transform: _misses(transform(probes), fixed.cloud).mean())
    best = align(fixed.cloud, moving.cloud.points[:400], best, (0.08, 0.06, 0.05))
    forth = _misses(best(moving.cloud.points[:400]), fixed.cloud).mean()
    back = _misses(best.inverse()(fixed.cloud.points[:400]), moving.cloud).mean()
    return float(min(forth, back)), float(max(forth, back))


def likeness(a: Specimen, b: Specimen) -> float:
    """The log odds that two pieces are copies."""
    odds = EVEN_ODDS + SEAT_ODDS * (a.is_seat and b.is_seat) - SIZE_WEIGHTS @ size_gaps(a, b)
    if odds < MISFIT_WEIGHTS.sum() * LEAST_MISFIT:  # they could not be copies however well they fitted
        return UNLIKE
    return max(float(odds - MISFIT_WEIGHTS @ misfits(a, b)), UNLIKE)


def grouped(
    specimens: Mapping[str, Specimen], groups: Sequence[Sequence[str]], tick: Callable[[], None] = lambda: None
) -> list[list[str]]:
    """`groups`, with the specimens that are in none of them added. One with no copy is a group of its own.

    Each joins the group whose best-seen members it is most like. New groups that prove alike are then joined.
    """

    @cache
    def odds(one: str, other: str) -> float:
        return odds(other, one) if one > other else likeness(specimens[one], specimens[other])

    def affinity(some: Sequence[str], others: Sequence[str]) -> float:
        """Between the mean and the best of the pairs: a copy that was seen from another side matches few of them."""
        pairs = [odds(one, other) for one in some[:MEMBERS_TRIED] for other in others[:MEMBERS_TRIED]]
        return float(np.mean(pairs) + max(pairs)) / 2

    found, settled = [list(group) for group in groups], {name for group in groups for name in group}
    names = sorted(specimens.keys() - settled, key=lambda name: (-len(specimens[name].points), name))
    for name in names:
        tick()
        scores = [affinity([name], group) for group in found]
        if max(scores, default=0) > 0:
            found[int(np.argmax(scores))].append(name)
        else:
            found.append([name])
    for group in found[len(groups) :][::-1]:
        tick()
        others = found[: found.index(group)]
        if max(scores := [affinity(group, other) for other in others], default=0) > 0:
            others[int(np.argmax(scores))].extend(group)
            found.remove(group)
    return found
