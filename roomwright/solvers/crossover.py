"""Partition crossover: a round changes several places in a large layout, and each change can be kept by itself."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from roomwright.geometry.boxes import Array
from roomwright.solvers.arrays import Poses
from roomwright.solvers.contacts import bounds_of, near_pairs
from roomwright.solvers.subproblem import Subproblem

MOVED = 0.01  # metres, plus radians


def improvements(subproblem: Subproblem, old: Poses, new: Poses, gain: Array) -> Array:
    """Mask [bodies, layouts] of the bodies to take from `new`. `gain` is how much less each is to blame there.

    Bodies that moved form a cluster if a residual ties them, or if they touch in either layout or across the two.
    A cluster is taken whole, if it gains.
    """
    sub, (count, size) = subproblem, gain.shape
    moved = (abs(new.centre - old.centre) + abs(new.heading - old.heading) > MOVED) & ~sub.frozen[:, None]
    piece, layout = np.nonzero(moved[sub.pieces.body])
    both = Poses(
        *(np.append(a[piece, layout], b[piece, layout]) for a, b in zip(*map(sub.pieces.at, (old, new)), strict=True))
    )
    piece, layout = np.tile(piece, 2), np.tile(layout, 2)
    one, two = near_pairs(
        bounds_of(both, sub.shapes[0, piece, 0], sub.sweep, layout * sub.regions + sub.piece_region[piece])
    )
    meet, cell = sub.may_not_meet(piece[one], piece[two]), sub.pieces.body[piece] * size + layout
    row, where = np.nonzero(moved[sub.source.body] & moved[sub.target.body])
    starts = np.append(cell[one[meet]], sub.source.body[row] * size + where)
    ends = np.append(cell[two[meet]], sub.target.body[row] * size + where)
    graph = coo_array((np.ones(len(starts)), (starts, ends)), shape=(count * size,) * 2)
    cluster = connected_components(graph, directed=False)[1]
    return moved & (np.bincount(cluster, gain.ravel()) > 0)[cluster].reshape(count, size)
