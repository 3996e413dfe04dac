"""Removes what is not the object from a scan whose floor is z = 0: strays, floor, and scraps of its neighbours."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.spatial import KDTree

from roomwright.scans.cloud import Cloud, voxel_labels
from roomwright.scans.field import Field
from roomwright.scans.frame import FALLOFF, Array, Mask

MOST_POINTS = 6000
FEWEST_POINTS = 50


def rough_size(points: Array) -> float:
    """The longest side of the box around the bulk of the points."""
    return float(np.ptp(np.percentile(points, [2, 98], axis=0), axis=0).max())


def _reduced(points: Array, size: float) -> Array:
    """At most MOST_POINTS, each the mean of a voxel, in a random order that the file's own order does not affect."""
    side = size / 400
    while True:
        _, which = voxel_labels(points, side)
        counts = np.bincount(which)
        if len(counts) <= MOST_POINTS:
            means = np.column_stack([np.bincount(which, column) / counts for column in points.T])
            return np.random.default_rng(0).permutation(means)
        side *= max(1.1, (len(counts) / MOST_POINTS) ** 0.5)


def _clusters(points: Array, reach: float) -> NDArray[np.integer]:
    first, which = voxel_labels(points, reach / 3)
    pairs = KDTree(points[first]).query_pairs(reach, output_type="ndarray")
    links = sparse.coo_array((np.ones(len(pairs)), tuple(pairs.T)), (len(first),) * 2)
    return np.asarray(sparse.csgraph.connected_components(links, directed=False)[1][which])


def _is_floor(cloud: Cloud, size: float) -> Mask:
    """At floor level, with nothing standing on it."""
    heights, band = cloud.points[:, 2], max(3.5 * cloud.noise, 0.012 * size)
    standing = cloud.points[(heights > band) & (heights < band + 0.04 * size), :2]
    floor = heights < band
    floor[floor] = KDTree(standing).query(cloud.points[floor, :2])[0] > 0.01 * size
    return floor | (heights < -band)


def cleaned(points: Array) -> Cloud:
    """The scan without strays or floor. It may come back too small to use."""
    size = rough_size(points)
    points = _reduced(points[np.abs(points - np.median(points, axis=0)).max(1) < 3 * size], size)
    if len(points) >= FEWEST_POINTS:
        loneliness = KDTree(points).query(points, [4])[0][:, 0]
        points = points[loneliness < max(3.5 * np.median(loneliness), 0.025 * size)]
    if len(points) < FEWEST_POINTS:
        return Cloud(points, np.zeros_like(points), 0.0)
    cloud = Cloud.fitted(points)
    return cloud[~_is_floor(cloud, size)]


def without_scraps(cloud: Cloud, field: Field) -> Cloud:
    """Drops the small, separate patches that the guessed shape leaves out."""
    size = field.frame.size
    labels = _clusters(cloud.points, max(0.03 * size, 2.5 * cloud.spacing))
    counts = np.bincount(labels)
    distance = np.bincount(labels, field.at(cloud.points)) / counts
    kept = ((counts > 0.15 * len(cloud)) | (distance < 0.65 * FALLOFF * size))[labels]
    return cloud[kept] if kept.mean() > 0.5 else cloud
