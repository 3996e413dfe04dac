"""Even samples of a large cloud, and the local planes of a sample."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.spatial import KDTree

from roomwright.scans.frame import Array, Mask

Indices = NDArray[np.integer]
NEIGHBOURS = 14
POINTS_AT_ONCE = 200_000
_CELLS = 2**21  # along each axis, so that three cell numbers fit in one integer


def cell_keys(points: Array, side: float) -> NDArray[np.int64]:
    """A number for each point's cell, in a grid that has a cell centred on the origin."""
    keys = np.zeros(len(points), np.int64)
    for column in points.T:
        keys = keys * _CELLS + (column.astype(float) / side + (_CELLS + 1) / 2).clip(0, _CELLS - 1).astype(np.int64)
    return keys


def _summed(keys: Indices, rows: Array, labels: Indices) -> tuple[Indices, Array, Indices]:
    keys, which = np.unique(keys, return_inverse=True)
    highest = np.zeros(len(keys), labels.dtype)
    np.maximum.at(highest, which, labels)
    sums = np.empty((len(keys), rows.shape[1]), rows.dtype, order="F")
    for total, column in zip(sums.T, rows.T, strict=True):
        total[:] = np.bincount(which, column, len(keys))
    return keys, sums, highest


def voxel_means(chunks: Iterable[tuple[Array, Indices]], side: float) -> tuple[Array, Indices]:
    """The mean row of each occupied voxel and the highest label in it, from chunks of rows that begin x, y, z."""
    held: list[tuple[Indices, Array, Indices]] = []
    for points, labels in chunks:
        held.append(
            _summed(
                cell_keys(points[:, :3], side), np.column_stack([points, np.ones(len(points), points.dtype)]), labels
            )
        )
        # Merging whenever the new chunks outweigh the old keeps both time and memory in proportion to the input.
        if sum(len(keys) for keys, _, _ in held[1:]) > len(held[0][0]):
            held = [_summed(*map(np.concatenate, zip(*held, strict=True)))]
    _, sums, labels = _summed(*map(np.concatenate, zip(*held, strict=True))) if len(held) > 1 else held[0]
    return sums[:, :-1] / sums[:, -1:], labels


def evened(points: Array, side: float) -> Array:
    return voxel_means([(points, np.zeros(len(points), np.int8))], side)[0]


def one_a_cell(points: Array, side: float) -> Indices:
    """The rows of one point in each occupied voxel."""
    return np.unique(cell_keys(points, side), return_index=True)[1]


def components(count: int, pairs: Indices) -> Indices:
    """A number for each of `count` things, shared by those that `pairs` [n, 2] link."""
    links = sparse.coo_array((np.ones(len(pairs), bool), tuple(pairs.T)), (count, count))
    return np.asarray(sparse.csgraph.connected_components(links, directed=False)[1])


def members_of(labels: Indices) -> dict[int, Indices]:
    """Where each label occurs."""
    order = np.argsort(labels, kind="stable")
    names, starts = np.unique(labels[order], return_index=True)
    return dict(zip(names.tolist(), np.split(order, starts[1:]), strict=False))


@dataclass(frozen=True)
class Surface:
    """Points with the plane of their neighbours: its normal, facing either way, and how rough it is, from 0 to 1.

    `reach` is the distance to the farthest of those neighbours.
    """

    points: Array
    normals: Array
    roughness: Array
    reach: Array

    @classmethod
    def fitted(cls, points: Array) -> "Surface":
        tree, parts = KDTree(points, balanced_tree=False), []
        for chunk in np.array_split(points, 1 + len(points) // POINTS_AT_ONCE):
            distances, nearest = tree.query(chunk, range(1, min(NEIGHBOURS, len(points)) + 1))
            offsets = points[nearest] - points[nearest].mean(1, keepdims=True)
            spreads, axes = np.linalg.eigh(offsets.transpose(0, 2, 1) @ offsets)
            parts.append((axes[:, :, 0], np.sqrt(spreads[:, 0].clip(0) / (spreads[:, 1] + 1e-30)), distances[:, -1]))
        return cls(points, *map(np.concatenate, zip(*parts, strict=True)))

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, which: Mask | Indices) -> "Surface":
        return Surface(self.points[which], self.normals[which], self.roughness[which], self.reach[which])

    @cached_property
    def tree(self) -> KDTree:
        return KDTree(self.points, balanced_tree=False)

    @property
    def level(self) -> Mask:
        return (np.abs(self.normals[:, 2]) > 0.9) & (self.roughness < 0.4)

    @property
    def upright(self) -> Mask:
        return (np.abs(self.normals[:, 2]) < 0.25) & (self.roughness < 0.4)
