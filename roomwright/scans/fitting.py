"""Makes a generated field agree with the measured points, which overrule it wherever there are any."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from roomwright.scans.cloud import Cloud, dot
from roomwright.scans.config import FITTING
from roomwright.scans.field import Field
from roomwright.scans.frame import Array


def _binned(field: Field, points: Array, values: Array) -> Array:
    side = len(field.distances)
    cells = np.ravel_multi_index(tuple((field.frame.to_unit(points).T * side).astype(int)), (side,) * 3, "clip")
    return np.bincount(cells, values, side**3).astype(np.float32).reshape((side,) * 3)


def bent(field: Field, cloud: Cloud) -> Field:
    """Moves the surface onto the points that face as it does, by an amount that fades away from them."""
    size = field.frame.size
    trust = dot(field.slope(cloud.points), cloud.normals).clip(0, 1)
    misses = field.at(cloud.points).clip(-FITTING.most_bend * size, FITTING.most_bend * size)
    total, weight = (
        ndimage.gaussian_filter(
            _binned(field, cloud.points, each), FITTING.bend_radius * size / field.spacing, truncate=2.5
        )
        for each in (trust * misses, trust)
    )
    usual = replace(field, distances=weight).at(cloud.points).mean()
    return replace(field, distances=field.distances - total / (weight + 0.15 * usual + 1e-9))
