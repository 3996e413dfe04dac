"""Small operations on triangle meshes, as arrays: vertices [n, 3] and faces [m, 3]."""

from collections.abc import Sequence

import numpy as np
import trimesh
from numpy.typing import NDArray
from scipy import sparse

from roomwright.catalog.solids import Solid
from roomwright.scans.cloud import unit
from roomwright.scans.frame import Array

Faces = NDArray[np.integer]


def merged(solids: Sequence[Solid]) -> tuple[Array, Faces]:
    vertices, faces = trimesh.util.append_faces([solid.vertices for solid in solids], [solid.faces for solid in solids])
    return vertices, faces


def adjacency(faces: Faces, count: int) -> sparse.csr_array:
    """How many faces run from each of `count` vertices to each other."""
    ones = np.ones(faces.size, np.float32)
    return sparse.csr_array((ones, (faces.ravel(), np.roll(faces, 1, 1).ravel())), (count, count))


def is_closed(faces: Faces) -> bool:
    """Whether every edge has exactly one face on each side."""
    edges = adjacency(faces, int(faces.max()) + 1)
    return bool(edges.max() == 1 and not (edges != edges.T).nnz)


def area_vectors(corners: Array) -> Array:
    """The normal of each triangle [m, 3, 3], times its area."""
    (ax, ay, az), (bx, by, bz) = (corners[:, 1] - corners[:, 0]).T, (corners[:, 2] - corners[:, 0]).T
    return np.asarray(np.column_stack([ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx]) / 2)


def to_vertices(values: Array, faces: Faces, count: int) -> Array:
    """The sum, at each vertex, of its faces' values [m, k]."""
    incidence = sparse.csc_array(
        (np.ones(faces.size), faces.ravel(), np.arange(0, faces.size + 1, 3)), (count, len(faces))
    )
    return np.asarray(incidence @ values)


def vertex_normals(vertices: Array, faces: Faces) -> Array:
    return unit(to_vertices(area_vectors(vertices[faces]), faces, len(vertices)))


def vertex_areas(vertices: Array, faces: Faces) -> Array:
    areas = np.linalg.norm(area_vectors(vertices[faces]), axis=1, keepdims=True)
    return to_vertices(areas / 3, faces, len(vertices))[:, 0]


def surface_samples(vertices: Array, faces: Faces, count: int) -> tuple[Array, Array]:
    """Points spread evenly over the faces, in a random order and the same every time, and their normals.

    Any columns of `vertices` after the third, such as colours, are interpolated too.
    """
    rng, corners = np.random.default_rng(0), vertices[faces]
    vectors = area_vectors(corners[..., :3])
    total = np.cumsum(np.linalg.norm(vectors, axis=1))
    which = np.searchsorted(total, total[-1] * (rng.permutation(count) + 0.5) / count)
    return np.einsum("nk,nki->ni", rng.dirichlet(np.ones(3), count), corners[which]), unit(vectors[which])
