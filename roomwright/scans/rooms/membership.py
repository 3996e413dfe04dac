"""Which piece each point belongs to, once the pieces' boxes are known."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from roomwright.scans.cloud import dot
from roomwright.scans.rooms.boxes import Box
from roomwright.scans.rooms.votes import VOXEL, Votes, furniture_chance, overlaps
from roomwright.scans.rooms.voxels import Indices, Surface

ROUNDS, SPREAD = 30, 0.97
LEAST_OVERLAP = 0.15


def _neighbours(surface: Surface) -> sparse.csr_array:
    """Weights [n, n] between points that touch, highest where they lie in one plane. A row sums to at most 1."""
    a, b = surface.tree.query_pairs(1.6 * VOXEL, output_type="ndarray").T
    offsets, normals = surface.points[a] - surface.points[b], surface.normals
    step = np.abs(dot(offsets, normals[a])) + np.abs(dot(offsets, normals[b]))
    weights = np.exp(-((step / (0.8 * VOXEL)) ** 2)) * (0.1 + dot(normals[a], normals[b]) ** 2) + 0.01
    links = sparse.csr_array((np.tile(weights, 2), (np.append(a, b), np.append(b, a))), (len(surface),) * 2)
    return sparse.diags_array(1 / (links.sum(1) + 0.02)) @ links


def owners_of(votes: Votes, labels: Indices, boxes: Sequence[Box], box_labels: Sequence[int]) -> Indices:
    """Each voter's box, counted from 1, or 0. A voter and its box have the same label.

    A voter leans to the boxes that hold it and are like its vote. Those leanings are then spread along the surface, so
    that where two pieces meet, the boundary falls on a gap or a crease.
    """
    owners, rows = np.zeros(len(labels), np.int32), np.flatnonzero(furniture_chance(votes) > 0.35)
    if not boxes or len(rows) < 3:
        return owners
    votes, entries = votes[rows], []
    for column, (box, label) in enumerate(zip(boxes, box_labels, strict=True)):
        inside = np.flatnonzero(box.holds(votes.points, 0.1) & (labels[rows] == label))
        fits = overlaps(votes.bounds[inside], box.bounds)
        entries.append((fits + 1e-9, inside, np.full(len(inside), column)))
    values, *places = map(np.concatenate, zip(*entries, strict=True))
    leanings = spread = sparse.csr_array((values, tuple(places)), (len(rows), len(boxes)))
    links, allowed = _neighbours(Surface.fitted(votes.points)), leanings.sign()
    for _ in range(ROUNDS):
        spread = (1 - SPREAD) * leanings + SPREAD * (links @ spread) * allowed
    owners[rows] = (spread.argmax(axis=1) + 1) * (spread.max(axis=1).toarray().ravel() > LEAST_OVERLAP)
    return owners
