"""Iterated closest points for upright objects: robust Gauss-Newton over a turn about z and a level shift.

Both the quick grouping of a room's objects and the registration of reconstruction are built on `improved`.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from roomwright.scans.cloud import Cloud, dot
from roomwright.scans.frame import Array, turn
from roomwright.scans.transform import RigidTransform

# The scale of the Geman-McClure loss, as a share of the reach, and the damping that holds a free direction still.
ROBUST_SCALE, DAMPING = 0.22, 0.3


class Residuals(NamedTuple):
    """Weighted distances [n] in metres, of moved `points` [n, 3], each growing along its unit direction [n, 3]."""

    points: Array
    directions: Array
    distances: Array
    weights: Array

    @classmethod
    def to_planes(cls, points: Array, targets: Array, normals: Array, reach: float) -> "Residuals":
        gaps = dot(points - targets, normals)
        return cls(points, normals, gaps, 1 / (1 + (gaps / (ROBUST_SCALE * reach)) ** 2) ** 2)


def improved(transform: RigidTransform, terms: Sequence[Residuals], centre: Array, size: float) -> RigidTransform:
    """One step towards the least sum of weighted squares, turning about `centre`. A reflection stays a reflection."""
    points, directions, distances, weights = (np.concatenate(column) for column in zip(*terms, strict=True))
    if transform.mirrored:
        centre = (centre + transform(centre)) / 2
        freedoms = np.array([[1 / size, 0, 0, 0], [0, np.cos(transform.yaw / 2), np.sin(transform.yaw / 2), 0]])
    else:
        freedoms = np.diag([1 / size, 1, 1, 1])[:3]
    arms = points - centre
    rows = np.column_stack([arms[:, 0] * directions[:, 1] - arms[:, 1] * directions[:, 0], directions]) @ freedoms.T
    weighted = rows.T * weights
    spin, *shift = -np.linalg.solve(weighted @ rows + DAMPING * np.eye(len(freedoms)), weighted @ distances) @ freedoms
    if transform.mirrored:
        return RigidTransform.reflection((transform.yaw + spin) / 2, centre + np.array(shift) / 2)
    return RigidTransform(spin, tuple(centre - turn(centre, spin) + shift)).after(transform)


def align(fixed: Cloud, moving: Array, start: RigidTransform, reaches: Sequence[float]) -> RigidTransform:
    """Lays `moving` points on `fixed`, whose normals may face either way, with a step for each reach in metres."""
    centre, size, transform = fixed.points.mean(0), float(np.ptp(fixed.points, axis=0).max()), start
    for reach in reaches:
        moved = transform(moving)
        distances, nearest = fixed.tree.query(moved, distance_upper_bound=reach, eps=0.2)
        found = distances < np.inf
        matched = fixed[nearest[found]]
        planes = Residuals.to_planes(moved[found], matched.points, matched.normals, 2 * reach)
        transform = improved(transform, [planes], centre, size)
    return transform
