"""Finds the upright transform that lays one scan on another, or on its own mirror image.

Two scans from opposite sides share few points, but their guessed shapes overlap fully. So every heading is tried on
the guesses, and the best few are refined on points and guesses together.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np

from roomwright.scans.config import REGISTRATION
from roomwright.scans.evidence import Evidence
from roomwright.scans.frame import FALLOFF, Array, turn
from roomwright.scans.icp import Residuals, improved
from roomwright.scans.transform import RigidTransform


@dataclass(frozen=True)
class Match:
    """A transform, with the shares of measured surface that then agree, conflict and leave the guessed shape.

    `surprise` is the mean distance from the guessed shape, from 0 to 1, and `buried` the share that would be hidden.
    """

    transform: RigidTransform
    agreement: float
    conflict: float
    adrift: float
    surprise: float
    buried: float

    @property
    def merit(self) -> float:
        return 0.3 * self.agreement - 3 * self.conflict - self.surprise - REGISTRATION.burial_weight * self.buried


def _step(fixed: Evidence, moving: Evidence, transform: RigidTransform, reach: float, *, rough: bool) -> RigidTransform:
    """One step of ICP, with each side's points also drawn towards the other's guessed shape."""
    count, weight = (350, REGISTRATION.rough_guess_weight) if rough else (1200, REGISTRATION.fine_guess_weight)
    moved, anchors = moving.samples[:count].moved(transform), fixed.samples.points[:count]
    found, matched = fixed.match(moved, reach)
    normals, back = (matched.normals + moved.normals[found]) / 2, transform.inverse()(anchors)
    terms = [
        Residuals.to_planes(moved.points[found], matched.points, normals, reach * fixed.size),
        Residuals(
            moved.points, fixed.field.slope(moved.points), fixed.field.at(moved.points), np.full(len(moved), weight)
        ),
        Residuals(
            anchors, -transform.turned(moving.field.slope(back)), moving.field.at(back), np.full(len(back), weight)
        ),
    ]
    return improved(transform, terms, fixed.field.surface[:300].mean(0), fixed.size)


def assessed(fixed: Evidence, moving: Evidence, transform: RigidTransform) -> Match:
    verdicts = [fixed.judge(moving.samples[:700].moved(transform))]
    buried = fixed.sight.buried_by(transform(moving.cloud.points[:3000]))
    if fixed is not moving:
        buried = max(buried, moving.sight.buried_by(transform.inverse()(fixed.cloud.points[:3000])))
        verdicts.append(moving.judge(fixed.samples[:700].moved(transform.inverse())))
    parts = [(verdict.agrees, verdict.conflicts, verdict.surprise > 0.6, verdict.surprise) for verdict in verdicts]
    agreement, conflict, adrift, surprise = np.mean([np.mean(each, 1) for each in parts], 0)
    return Match(transform, agreement, conflict, adrift, surprise, buried)


def refined(fixed: Evidence, moving: Evidence, transform: RigidTransform, *, rough: bool = False) -> Match:
    for reach in REGISTRATION.rough_reaches if rough else REGISTRATION.fine_reaches:
        transform = _step(fixed, moving, transform, reach, rough=rough)
    return assessed(fixed, moving, transform)


def polished(fixed: Evidence, moving: Evidence, transform: RigidTransform) -> RigidTransform:
    for reach in REGISTRATION.polishing_reaches:
        transform = _step(fixed, moving, transform, reach, rough=False)
    return transform


def _misfit(fixed: Evidence, placed: Array) -> Array:
    """The mean distance of each placing of some points [..., points, 3] from the guessed shape."""
    return np.asarray(np.abs(fixed.field.at(placed, order=0)).mean(-1) / (FALLOFF * fixed.size))


def _probes(evidence: Evidence) -> Array:
    return np.concatenate([evidence.samples.points[:130], evidence.field.surface[:70]])


def _lowest_dips(misfits: Array, count: int, apart: int) -> list[int]:
    """The lowest places on a circle of values, none within `apart` of another."""
    chosen: list[int] = []
    for index in np.argsort(misfits):
        if all(apart < (index - other) % len(misfits) < len(misfits) - apart for other in chosen):
            chosen.append(int(index))
    return chosen[:count]


def _middle(evidence: Evidence) -> Array:
    return np.asarray(evidence.field.surface[:2000].mean(0) * (1, 1, 0))


def rough_matches(fixed: Evidence, moving: Evidence) -> list[Match]:
    """The best way to lay `moving` on `fixed`, however poor, and the next if it is nearly as good."""
    yaws = fixed.field.frame.yaw - moving.field.frame.yaw + np.linspace(0, 2 * np.pi, 36, endpoint=False)
    shifts = fixed.size * np.array([(x, y, 0) for x, y in product(np.linspace(-0.105, 0.105, 7), repeat=2)])
    starts, misfits = [], []
    here, there, probes = _middle(fixed), _middle(moving), _probes(moving)
    for yaw in yaws:
        centred = here - turn(there, yaw) + shifts
        misfit = _misfit(fixed, turn(probes, yaw) + centred[:, None])
        starts.append(RigidTransform(yaw, tuple(centred[misfit.argmin()])))
        misfits.append(misfit.min() + _misfit(moving, starts[-1].inverse()(_probes(fixed))))
    rough = [refined(fixed, moving, starts[index], rough=True) for index in _lowest_dips(np.array(misfits), 4, 3)]
    rough.sort(key=lambda match: -match.merit)
    return [match for match in rough[:2] if match.merit > rough[0].merit - REGISTRATION.close_merit]


def mirror_matches(evidence: Evidence) -> list[Match]:
    """The best mirror plane, however poor, and the best at right angles to it."""
    yaws = evidence.field.frame.yaw + np.linspace(0, np.pi, 36, endpoint=False)
    middle, probes, offsets = _middle(evidence), _probes(evidence), evidence.size * np.linspace(-0.08, 0.08, 9)
    starts, misfits = [], []
    for yaw in yaws:
        planes = [RigidTransform.reflection(yaw, middle + turn(np.array([offset, 0, 0]), yaw)) for offset in offsets]
        misfit = _misfit(evidence, planes[0].turned(probes) + np.array([plane.shift for plane in planes])[:, None])
        starts.append(planes[misfit.argmin()])
        misfits.append(misfit.min())
    rough = [refined(evidence, evidence, starts[index], rough=True) for index in _lowest_dips(np.array(misfits), 3, 3)]

    def merit(match: Match) -> float:
        across, along = np.ptp(turn(evidence.field.surface[:500], -match.transform.yaw / 2)[:, :2], axis=0)
        return float(match.merit + REGISTRATION.long_side_merit * (across > 1.2 * along))

    first = refined(evidence, evidence, max(rough, key=merit).transform)
    square = round((first.transform.yaw / 2 - yaws[0]) / np.pi * len(yaws) + len(yaws) / 2) % len(yaws)
    second = refined(evidence, evidence, starts[square], rough=True)
    return [first, refined(evidence, evidence, second.transform)]
