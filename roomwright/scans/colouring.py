"""Carries a scan's colours onto its mesh, and over to the parts that it did not see."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from roomwright.scans.cloud import Cloud, voxel_labels
from roomwright.scans.config import COLOURING
from roomwright.scans.frame import Array
from roomwright.scans.transform import RigidTransform

Colours = NDArray[np.uint8]


class Paint(NamedTuple):
    """Points and their sRGB colours, often many more than the geometry needs."""

    points: Array
    colours: Array

    def on(self, cloud: Cloud, size: float) -> "Paint":
        """One mean colour for each small cell that lies on `cloud`, which leaves out whatever clutter was dropped."""
        _, which = voxel_labels(self.points, COLOURING.spacing * size)
        totals = np.column_stack([np.bincount(which, column) for column in np.hstack([self.points, self.colours]).T])
        means = totals / np.bincount(which)[:, None]
        near = cloud.tree.query(means[:, :3], distance_upper_bound=max(0.012 * size, cloud.spacing))[0] < np.inf
        return Paint(means[near, :3], means[near, 3:])

    def moved(self, transform: RigidTransform) -> "Paint":
        return Paint(transform(self.points), self.colours)


def palettes(paints: dict[int, Paint]) -> list[list[int]]:
    """The numbers of copies that are of one colour, and so can share a coloured mesh."""
    groups: list[tuple[Array, list[int]]] = []
    for number, paint in paints.items():
        usual = np.median(paint.colours, 0)
        # Light changes a colour's brightness much more than its hue.
        usual = usual - 0.6 * usual.mean()
        alike = [numbers for colour, numbers in groups if np.linalg.norm(colour - usual) < COLOURING.same_colour]
        if alike:
            alike[0].append(number)
        else:
            groups.append((usual, [number]))
    return [numbers for _, numbers in groups]


def vertex_colours(vertices: Array, paints: Sequence[Paint], mirror_axes: Sequence[int], size: float) -> Colours:
    """The measured colour where there is one, else the mirror image's, else the usual colour at that height."""
    points, colours = (np.concatenate(column) for column in zip(*paints, strict=True))
    # Furniture changes its material going up far more than going round.
    stretch, step = np.array([1, 1, COLOURING.height_weight]), max(len(points) // 1500, 1)
    sparse = KDTree(points[::step] * stretch)
    nearest = sparse.query(vertices * stretch, range(1, min(15, sparse.n) + 1), eps=1)[1]
    result, tree = np.median(colours[::step][nearest], 1), KDTree(points, balanced_tree=False)
    images = [vertices * np.where(np.arange(3) == axis, -1, 1) for axis in mirror_axes]
    for places in [*images, vertices]:
        distances, nearest = tree.query(
            places, range(1, min(4, tree.n) + 1), distance_upper_bound=COLOURING.reach * size
        )
        weights = np.exp(-4 * (distances / (COLOURING.reach * size)) ** 2)
        measured = np.einsum("nk,nki->ni", weights, colours[nearest % tree.n]) / (weights.sum(1, keepdims=True) + 1e-9)
        result += (3 * weights[:, :1]).clip(0, 1) * (measured - result)
    return np.asarray(result.round().clip(0, 255), np.uint8)
