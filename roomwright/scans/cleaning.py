"""Removes what is not the object from a scan whose floor is z = 0: strays, floor, and clutter."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.spatial import KDTree

from roomwright.scans.cloud import Cloud, voxel_labels
from roomwright.scans.config import CLEANING
from roomwright.scans.evidence import Evidence
from roomwright.scans.field import Prior
from roomwright.scans.frame import Array, Mask, facing_yaw, square_yaw


def rough_size(points: Array) -> float:
    """The longest side of the box around the bulk of the points."""
    return float(np.ptp(np.percentile(points, [2, 98], axis=0), axis=0).max())


def _reduced(points: Array, size: float) -> Array:
    """At most `most_points`, each the mean of a voxel, in a random order that the file's own order does not affect."""
    side = size / 400
    while True:
        _, which = voxel_labels(points, side)
        counts = np.bincount(which)
        if len(counts) <= CLEANING.most_points:
            means = np.column_stack([np.bincount(which, column) / counts for column in points.T])
            return np.random.default_rng(0).permutation(means)
        side *= max(1.1, (len(counts) / CLEANING.most_points) ** 0.5)


def _patches(points: Array, reach: float) -> NDArray[np.integer]:
    first, which = voxel_labels(points, reach / 3)
    pairs = KDTree(points[first]).query_pairs(reach, output_type="ndarray")
    links = sparse.coo_array((np.ones(len(pairs)), tuple(pairs.T)), (len(first),) * 2)
    return np.asarray(sparse.csgraph.connected_components(links, directed=False)[1][which])


def _is_floor(cloud: Cloud, size: float) -> Mask:
    """At floor level, with nothing standing on it."""
    heights, band = cloud.points[:, 2], max(3.5 * cloud.noise, CLEANING.floor_band * size)
    standing = cloud.points[(heights > band) & (heights < band + 0.04 * size), :2]
    floor = heights < band
    floor[floor] = KDTree(standing).query(cloud.points[floor, :2])[0] > 0.01 * size
    return floor | (heights < -band)


def cleaned(points: Array) -> Cloud:
    """The scan without strays or floor. It may come back too small to use."""
    size = rough_size(points)
    points = _reduced(points[np.abs(points - np.median(points, axis=0)).max(1) < 3 * size], size)
    if len(points) >= CLEANING.fewest_points:
        loneliness = KDTree(points).query(points, [4])[0][:, 0]
        points = points[loneliness < max(3.5 * np.median(loneliness), CLEANING.stray_distance * size)]
    if len(points) < CLEANING.fewest_points:
        return Cloud(points, np.zeros_like(points), 0.0)
    cloud = Cloud.fitted(points)
    return cloud[~_is_floor(cloud, size)]


def is_clutter(cloud: Cloud, probability: Array, size: float) -> Mask:
    """Decides from the model's probability for each point, so that a separate patch goes or stays as a whole."""
    patches = _patches(cloud.points, max(CLEANING.patch_gap * size, 2.5 * cloud.spacing))
    counts = np.bincount(patches)
    small = counts < CLEANING.largest_scrap * len(cloud)
    scraps = small & (np.bincount(patches, probability) / counts > CLEANING.scrap_probability)
    smoothed = probability[cloud.tree.query(cloud.points, 6)[1]].mean(1)
    return np.asarray(scraps[patches] | (smoothed > CLEANING.point_probability))


def without_clutter(prior: Prior, cloud: Cloud, yaw: float | None = None) -> Evidence:
    """The points that the model takes to be on the object, and its mean shape. `yaw` squares the object, if known."""
    least = max(len(cloud) / 3, CLEANING.fewest_points)
    for _ in range(CLEANING.passes):
        heading = facing_yaw(cloud.points, square_yaw(cloud.points) if yaw is None else yaw)
        field, probability = prior.guess(cloud.points, heading)
        clutter = is_clutter(cloud, probability, field.frame.size)
        if (~clutter).sum() < least:
            break
        cloud = cloud[~clutter]
        if clutter.mean() < CLEANING.settled:
            break
    return Evidence(cloud, field)
