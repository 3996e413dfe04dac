"""Measured points with their normals."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from roomwright.scans.field import Field
from roomwright.scans.frame import Array, Mask
from roomwright.scans.transform import RigidTransform

NEIGHBOURS = 14


def dot(first: Array, second: Array) -> Array:
    return np.asarray(np.einsum("...i,...i->...", first, second))


def unit(vectors: Array) -> Array:
    return vectors / (np.sqrt(dot(vectors, vectors))[..., None] + 1e-20)


def voxel_labels(points: Array, side: float) -> tuple[NDArray[np.integer], NDArray[np.integer]]:
    """The first point in each occupied voxel, and the voxel that each point is in."""
    cells = ((points - points.min(0)) / side).astype(np.int64)
    keys = np.ravel_multi_index(tuple(cells.T), tuple(cells.max(0) + 1))
    _, first, which = np.unique(keys, return_index=True, return_inverse=True)
    return first, which


@dataclass(frozen=True)
class Cloud:
    """Points in a random order, their unit normals, and the scanner's noise in metres."""

    points: Array
    normals: Array
    noise: float

    @classmethod
    def fitted(cls, points: Array) -> "Cloud":
        """Each point moved towards the plane of its neighbours. The normals may face either way."""
        around = points[KDTree(points).query(points, NEIGHBOURS + 4)[1]]
        centres = around.mean(1)
        offsets = around - centres[:, None]
        spreads, axes = np.linalg.eigh(offsets.transpose(0, 2, 1) @ offsets / around.shape[1])
        normals, roughness = axes[:, :, 0], np.sqrt(spreads[:, 0].clip(0))
        noise = float(np.median(roughness))
        # An edge or a thin leg is rougher than the noise, and smoothing would wear it away.
        flatness = np.minimum((1.3 * noise + 1e-9) / (roughness + 1e-9), 1) ** 2
        return cls(points - (flatness * dot(points - centres, normals))[:, None] * normals, normals, noise)

    @classmethod
    def joined(cls, clouds: Sequence["Cloud"]) -> "Cloud":
        points = np.concatenate([cloud.points for cloud in clouds])
        order = np.random.default_rng(0).permutation(len(points))
        normals = np.concatenate([cloud.normals for cloud in clouds])
        return cls(points[order], normals[order], max(cloud.noise for cloud in clouds))

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, which: Mask | NDArray[np.integer] | slice) -> "Cloud":
        return Cloud(self.points[which], self.normals[which], self.noise)

    @cached_property
    def tree(self) -> KDTree:
        return KDTree(self.points, balanced_tree=False)

    @cached_property
    def spacing(self) -> float:
        """The radius of the patch that a point stands for."""
        return float(np.median(self.tree.query(self.points[:300], [4])[0]))

    def moved(self, transform: RigidTransform) -> "Cloud":
        return Cloud(transform(self.points), transform.turned(self.normals), self.noise)

    def evened(self, side: float) -> "Cloud":
        """One point a voxel, so that counting points measures area."""
        return self[np.sort(voxel_labels(self.points, side)[0])]

    def facing_out(self, field: Field) -> "Cloud":
        """Normals turned out of the guessed solid. On thin parts they face where the rest of the scan was seen from."""
        lean = dot(field.slope(self.points), self.normals)
        towards_scanner = (lean[:, None] * self.normals).mean(0) / (np.abs(lean).mean() + 1e-9)
        votes = lean + 0.8 * self.normals @ towards_scanner
        neighbours = self.tree.query(self.points, NEIGHBOURS)[1]
        alike = dot(self.normals[neighbours], self.normals[:, None])
        for _ in range(2):
            votes = (votes + (votes[neighbours] * alike).mean(1)) / 2
        return replace(self, normals=np.where(votes[:, None] < 0, -self.normals, self.normals))
