"""Quadric edge collapse (Garland and Heckbert, 1997) that keeps a closed mesh closed.

The usual libraries skip the link condition, and so pinch the thin legs and rails that furniture is made of. Here each
round collapses many edges at once, chosen so that no two touch the same face.
"""

import numpy as np
from scipy import sparse

from roomwright.scans.cloud import dot, unit
from roomwright.scans.frame import Array, Mask
from roomwright.scans.surfaces import Faces, adjacency, area_vectors, to_vertices

# Each round looks at this share of the edges, the cheapest, and at more when few of those can go.
CANDIDATE_SHARE = 0.4
MOST_ROUNDS = 120
# The cosine below which a face has turned too far, and the length of edge that costs as much as a unit of error.
LEAST_COSINE, LONG_EDGE = 0.4, 500.0


def _quadrics(vertices: Array, faces: Faces) -> Array:
    """Q [n, 4, 4], such that (p, 1)ᵀ Q (p, 1) sums the squared distances to a vertex's planes, weighted by area."""
    corners = vertices[faces]
    vectors = area_vectors(corners)
    normals = unit(vectors)
    planes = np.column_stack([normals, -dot(normals, corners[:, 0])])
    weighted = planes[:, :, None] * (planes * dot(normals, vectors)[:, None])[:, None]
    return to_vertices(weighted.reshape(-1, 16), faces, len(vertices)).reshape(-1, 4, 4)


def _collapses(vertices: Array, quadrics: Array, edges: Faces) -> tuple[Array, Array]:
    """For each edge, how far along it the merged vertex is best put, and the mean squared distance that this costs."""
    first, second = edges.T
    summed = quadrics.take(first, 0) + quadrics.take(second, 0)
    start = np.column_stack([vertices.take(first, 0), np.ones(len(edges))])
    step = vertices.take(second, 0) - start[:, :3]
    pulled = np.einsum("nij,nj->ni", summed, start)
    curvature = dot(step, np.einsum("nij,nj->ni", summed[:, :3, :3], step))
    slope, area = dot(step, pulled[:, :3]), np.trace(summed[:, :3, :3], axis1=1, axis2=2) + 1e-12
    shares = ((0.5e-6 * area - slope) / (curvature + 1e-6 * area)).clip(0, 1)
    error = (dot(start, pulled) + shares * (2 * slope + shares * curvature)) / area
    return shares, error + dot(step, step) / LONG_EDGE**2


def _independent(edges: Faces, neighbours: sparse.csr_array, rng: np.random.Generator) -> Faces:
    """The indices of many edges, no two of which have an end next to each other."""
    count, chosen, free = neighbours.shape[0], [], rng.permutation(len(edges))
    for _ in range(4):
        ends, lowest = edges[free], np.full(count, len(edges))
        np.minimum.at(lowest, ends.ravel(), np.repeat(np.arange(len(free)), 2))
        around = np.minimum.reduceat(lowest.take(neighbours.indices), neighbours.indptr[:-1])
        first = np.minimum(around[ends[:, 0]], around[ends[:, 1]]) == np.arange(len(free))
        chosen.append(free[first])
        taken = np.zeros(count, np.float32)
        taken[ends[first]] = 1
        blocked = neighbours @ taken > 0
        free = free[~(blocked[ends[:, 0]] | blocked[ends[:, 1]])]
    return np.concatenate(chosen)


def _allowed(
    vertices: Array, faces: Faces, neighbours: sparse.csr_array, edges: Faces, targets: Array, cosine: float
) -> Mask:
    """The collapses that neither pinch the surface nor turn a face further than this `cosine`."""
    allowed: Mask = neighbours[edges[:, 0]].multiply(neighbours[edges[:, 1]]).sum(1) == 2
    allowed &= np.diff(neighbours.indptr)[edges].sum(1) > 6
    owner, moved = np.full(len(vertices), -1), vertices.copy()
    owner[edges], moved[edges] = np.arange(len(edges))[:, None], targets[:, None]
    touched = (owner >= 0).astype(np.int8).take(faces.T)
    changed = faces[touched[0] + touched[1] + touched[2] == 1]
    before, after = unit(area_vectors(vertices.take(changed, 0))), unit(area_vectors(moved.take(changed, 0)))
    allowed[owner[changed[dot(before, after) < cosine]].max(1, initial=-1)] = False
    return allowed


def decimated(vertices: Array, faces: Faces, most_faces: int, error: float, values: Array) -> tuple[Array, Faces]:
    """At most `most_faces`, and fewer where that moves the surface by under `error`.

    `values` [n, k] are colours or the like, scaled so that a difference in them counts as that distance.
    """
    if len(faces) <= most_faces and not error:
        return vertices, faces
    rng, quadrics, share = np.random.default_rng(0), _quadrics(vertices, faces), CANDIDATE_SHARE
    vertices, values, cosine = vertices.copy(), values.copy(), LEAST_COSINE
    for _ in range(MOST_ROUNDS):
        neighbours = adjacency(faces, len(vertices))
        edges = np.column_stack(neighbours.nonzero())
        edges = edges[edges[:, 0] < edges[:, 1]]
        shares, costs = _collapses(vertices, quadrics, edges)
        costs += np.square(values.take(edges[:, 0], 0) - values.take(edges[:, 1], 0)).sum(1)
        excess, limit = len(faces) - most_faces, np.quantile(costs, max(share, min(0.7, 1 - most_faces / len(faces))))
        cheap = np.flatnonzero(costs <= (max(float(limit), error**2) if excess > 0 else error**2))
        if excess <= 0 and len(cheap) < 0.25 * len(edges):
            break
        chosen = cheap[_independent(edges[cheap], neighbours, rng)]
        (kept, gone), along = edges[chosen].T, shares[chosen, None]
        targets = vertices[kept] + along * (vertices[gone] - vertices[kept])
        allowed = np.flatnonzero(_allowed(vertices, faces, neighbours, edges[chosen], targets, cosine))
        if len(allowed) < 0.01 * len(vertices):
            if excess <= 0:
                break
            share, cosine = min(1.0, 1.5 * share), cosine - 0.2 * (share == 1)
        kept, gone, along = kept[allowed], gone[allowed], along[allowed]
        vertices[kept], values[kept] = targets[allowed], values[kept] + along * (values[gone] - values[kept])
        quadrics[kept] += quadrics[gone]
        alive = np.ones(len(vertices), bool)
        alive[gone] = False
        renumbered = np.cumsum(alive) - 1
        renumbered[gone] = renumbered[kept]
        faces = renumbered[faces]
        faces = faces[(faces[:, 0] != faces[:, 1]) & (faces[:, 1] != faces[:, 2]) & (faces[:, 2] != faces[:, 0])]
        vertices, quadrics, values = vertices[alive], quadrics[alive], values[alive]
    return vertices, faces
