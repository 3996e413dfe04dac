"""Finds the upright motion that lays one scan on another, or on its own mirror image.

Two scans from opposite sides share few points, but their guessed shapes overlap fully. So every heading is tried on
the guesses, and the best few are refined on points and guesses together.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np

from roomwright.scans.cloud import Motion, dot
from roomwright.scans.evidence import Evidence
from roomwright.scans.frame import FALLOFF, Array, turn

# How far apart matched points may be at each step of refinement, as a share of the size.
ROUGH_REACHES, FINE_REACHES = (0.08, 0.07, 0.055, 0.045, 0.04), (0.035, 0.03, 0.03, 0.03)
POLISHING_REACHES = (0.07, 0.06, 0.05, 0.04, 0.03, 0.03)
# What a point's distance from the guessed shape counts for, beside its distance from measured points.
ROUGH_GUESS_WEIGHT, FINE_GUESS_WEIGHT = 0.12, 0.03
CLOSE_MERIT = 0.12


@dataclass(frozen=True)
class Match:
    """A motion, with the shares of measured surface that then agree, conflict and leave the guessed shape."""

    motion: Motion
    agreement: float
    conflict: float
    adrift: float
    surprise: float

    @property
    def merit(self) -> float:
        return 0.3 * self.agreement - 3 * self.conflict - self.surprise


def _rows(points: Array, directions: Array, centre: Array) -> Array:
    """How a distance along each direction grows as its point turns about `centre` and shifts along x, y and z."""
    arms = points - centre
    return np.column_stack([arms[:, 0] * directions[:, 1] - arms[:, 1] * directions[:, 0], directions])


def _step(fixed: Evidence, moving: Evidence, motion: Motion, reach: float, *, rough: bool) -> Motion:
    """One robust Gauss-Newton step. A mirrored motion is kept a pure reflection."""
    count, guess_weight = (350, ROUGH_GUESS_WEIGHT) if rough else (1200, FINE_GUESS_WEIGHT)
    size, centre = fixed.size, fixed.field.surface[:300].mean(0)
    across = np.array([np.cos(motion.yaw / 2), np.sin(motion.yaw / 2), 0])
    if motion.mirrored:
        centre = (centre + motion(centre)) / 2
    moved = moving.samples[:count].moved(motion)
    found, matched = fixed.match(moved, reach)
    near, normals = moved.points[found], (matched.normals + moved.normals[found]) / 2
    gaps = dot(near - matched.points, normals)
    terms = [(_rows(near, normals, centre), gaps, 1 / (1 + (gaps / (0.22 * reach * size)) ** 2) ** 2)]
    anchors = fixed.samples.points[:count]
    back = motion.inverse()(anchors)
    for points, distances, slopes in [
        (moved.points, fixed.field.at(moved.points), fixed.field.slope(moved.points)),
        (anchors, moving.field.at(back), -motion.turned(moving.field.slope(back))),
    ]:
        terms.append((_rows(points, slopes, centre), distances, np.full(len(points), guess_weight)))
    rows, residuals, weights = (np.concatenate(column) for column in zip(*terms, strict=True))
    freedoms = np.array([[1 / size, 0, 0, 0], [0, *across]]) if motion.mirrored else np.diag([1 / size, 1, 1, 1])[:3]
    rows = rows @ freedoms.T
    weighted = rows.T * weights
    spin, *shift = -np.linalg.solve(weighted @ rows + 0.3 * np.eye(len(freedoms)), weighted @ residuals) @ freedoms
    if motion.mirrored:
        return Motion.reflection((motion.yaw + spin) / 2, centre + np.array(shift) / 2)
    return Motion(spin, tuple(centre - turn(centre, spin) + shift)).after(motion)


def assessed(fixed: Evidence, moving: Evidence, motion: Motion) -> Match:
    verdicts = [fixed.judge(moving.samples[:700].moved(motion))]
    if fixed is not moving:
        verdicts.append(moving.judge(fixed.samples[:700].moved(motion.inverse())))
    parts = [(verdict.agrees, verdict.conflicts, verdict.surprise > 0.6, verdict.surprise) for verdict in verdicts]
    return Match(motion, *np.mean([np.mean(each, 1) for each in parts], 0))


def refined(fixed: Evidence, moving: Evidence, motion: Motion, *, rough: bool = False) -> Match:
    for reach in ROUGH_REACHES if rough else FINE_REACHES:
        motion = _step(fixed, moving, motion, reach, rough=rough)
    return assessed(fixed, moving, motion)


def polished(fixed: Evidence, moving: Evidence, motion: Motion) -> Motion:
    for reach in POLISHING_REACHES:
        motion = _step(fixed, moving, motion, reach, rough=False)
    return motion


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
        starts.append(Motion(yaw, tuple(centred[misfit.argmin()])))
        misfits.append(misfit.min() + _misfit(moving, starts[-1].inverse()(_probes(fixed))))
    rough = [refined(fixed, moving, starts[index], rough=True) for index in _lowest_dips(np.array(misfits), 4, 3)]
    rough.sort(key=lambda match: -match.merit)
    return [match for match in rough[:2] if match.merit > rough[0].merit - CLOSE_MERIT]


def mirror_matches(evidence: Evidence) -> list[Match]:
    """The best mirror plane, however poor, and the best at right angles to it."""
    yaws = evidence.field.frame.yaw + np.linspace(0, np.pi, 36, endpoint=False)
    middle, probes, offsets = _middle(evidence), _probes(evidence), evidence.size * np.linspace(-0.08, 0.08, 9)
    starts, misfits = [], []
    for yaw in yaws:
        planes = [Motion.reflection(yaw, middle + turn(np.array([offset, 0, 0]), yaw)) for offset in offsets]
        misfit = _misfit(evidence, planes[0].turned(probes) + np.array([plane.shift for plane in planes])[:, None])
        starts.append(planes[misfit.argmin()])
        misfits.append(misfit.min())
    rough = [refined(evidence, evidence, starts[index], rough=True) for index in _lowest_dips(np.array(misfits), 3, 3)]
    first = refined(evidence, evidence, max(rough, key=lambda match: match.merit).motion)
    square = round((first.motion.yaw / 2 - yaws[0]) / np.pi * len(yaws) + len(yaws) / 2) % len(yaws)
    second = refined(evidence, evidence, starts[square], rough=True)
    return [first, refined(evidence, evidence, second.motion)]
