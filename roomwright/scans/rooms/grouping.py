"""Proposes which things are copies of one design, by laying their points on each other.

This is a quick look with no model. `reconstruct_group` tests each match again before it borrows from it.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from roomwright.scans.frame import Array, turn
from roomwright.scans.rooms.voxels import evened
from roomwright.schemas.scan import Instance

HEADINGS = 16
TOLERANCE = 0.025
# The shares of the less complete scan and of the more complete one that must lie on the other.
LESSER_ON_GREATER, GREATER_ON_LESSER = 0.8, 0.45
MEMBERS_TRIED = 3


@dataclass(frozen=True)
class Specimen:
    """A thing's points in the frame of its box."""

    points: Array
    size: Array

    @classmethod
    def of(cls, found: Instance, points: Array) -> "Specimen":
        pose = found.pose
        return cls(turn(points - (pose.x, pose.y, pose.z), -np.radians(pose.yaw)), np.array(found.size))

    @cached_property
    def tree(self) -> KDTree:
        return KDTree(self.points, balanced_tree=False)

    @cached_property
    def probes(self) -> Array:
        """Evenly spread points in a random order."""
        return np.random.default_rng(0).permutation(evened(self.points, 0.04))


def _could_match(a: Specimen, b: Specimen) -> bool:
    sides = np.sort([a.size[:2], b.size[:2]], axis=1)
    return bool(
        abs(a.size[2] - b.size[2]) < 0.03 + 0.02 * a.size[2]
        and (np.ptp(sides, axis=0) < 0.04 + 0.2 * sides.max(0)).all()
    )


def _laid(
    moving: Array, fixed: Specimen, turns: Array, shifts: Array, reaches: Sequence[float]
) -> tuple[Array, Array, Array]:
    """Iterated closest points from several starts at once. Turns and shifts are complex; also gives the distances."""
    flat, targets = moving[:, :2] @ (1, 1j), np.append(fixed.points[:, :2] @ (1, 1j), 0)
    for step, reach in enumerate(reaches):
        placed = turns[:, None] * flat + shifts[:, None]
        places = np.stack(np.broadcast_arrays(placed.real, placed.imag, moving[:, 2]), -1)
        distances, nearest = fixed.tree.query(places, distance_upper_bound=reach, eps=0.2)
        if step < len(reaches) - 1:
            weights = (distances < np.inf) / ((distances < np.inf).sum(1, keepdims=True) + 1e-9)
            here, there = (weights * placed).sum(1), (weights * targets[nearest]).sum(1)
            spin = np.exp(1j * np.angle((weights * (placed - here[:, None]).conj() * targets[nearest]).sum(1)))
            turns, shifts = spin * turns, spin * (shifts - here) + there
    return turns, shifts, distances.clip(0, reaches[-1])


def overlaps(a: Specimen, b: Specimen) -> tuple[float, float]:
    """The shares of each on the other when they fit best, the larger share first."""
    lesser, greater = sorted((a, b), key=lambda one: len(one.probes))
    turns = np.exp(2j * np.pi * np.arange(HEADINGS) / HEADINGS)
    turns, shifts, distances = _laid(lesser.probes[:100], greater, turns, 0 * turns, (0.15, 0.12, 0.09, 0.07, 0.06))
    best = np.argsort(distances.mean(1))[:2]
    turns, shifts, distances = _laid(lesser.probes[:500], greater, turns[best], shifts[best], (0.08,) * 5 + (0.05,) * 6)
    best = distances.mean(1).argmin(keepdims=True)
    back = _laid(greater.probes[:500], lesser, turns[best].conj(), -shifts[best] * turns[best].conj(), (0.05,))[2]
    shares = float((distances[best] < TOLERANCE).mean()), float((back < TOLERANCE).mean())
    return max(shares), min(shares)


def _likeness(a: Specimen, b: Specimen) -> float:
    """Above 0 for copies."""
    if not _could_match(a, b):
        return 0
    more, less = overlaps(a, b)
    return (more + less) * (more > LESSER_ON_GREATER and less > GREATER_ON_LESSER)


def grouped(
    specimens: Mapping[str, Specimen], groups: Sequence[Sequence[str]], tick: Callable[[], None] = lambda: None
) -> list[list[str]]:
    """`groups`, with each specimen that is in none of them joined to the one it is most like, or left as one alone."""
    found = [list(group) for group in groups]
    settled = {name for group in groups for name in group}
    for name in sorted(specimens.keys() - settled, key=lambda name: (-len(specimens[name].probes), name)):
        tick()
        scores = [max(_likeness(specimens[name], specimens[other]) for other in g[:MEMBERS_TRIED]) for g in found]
        if any(scores):
            found[int(np.argmax(scores))].append(name)
        else:
            found.append([name])
    return found
