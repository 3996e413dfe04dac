"""One closed mesh from a guessed shape and measured points. Where they differ, the points win."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, sparse
from scipy.spatial import KDTree
from skimage.measure import marching_cubes

from roomwright.scans.cloud import Cloud, dot, unit
from roomwright.scans.field import Field
from roomwright.scans.frame import FALLOFF, Array, turn
from roomwright.scans.transform import RigidTransform

MOST_FACES = 50_000
# Lengths here are shares of the object's size.
FINEST_VOXEL = 1 / 96
SHARPEN_RADIUS, SHARPEN_GAIN = 0.022, 1.1
BEND_RADIUS, MOST_BEND = 0.035, 0.02
WALL_VOXELS, PATCH_VOXELS = 1.3, 0.85
WALL_NEIGHBOURS = 10
EVENING_ROUNDS, NORMAL_ROUNDS, VERTEX_ROUNDS = 3, 8, 10
# Normals further apart than about this many radians lie on either side of a crease.
CREASE = 0.4

Faces = NDArray[np.integer]


@dataclass(frozen=True)
class _Grid:
    """Cubic voxels of side `step`, the first centred at `origin`."""

    origin: Array
    step: float
    shape: tuple[int, ...]

    def places(self, points: Array) -> Array:
        return ((points - self.origin) / self.step).T

    def cells(self, points: Array) -> tuple[NDArray[np.integer], ...]:
        return tuple(np.rint(self.places(points)).astype(int))


def sharpened(field: Field) -> Field:
    """Deepens the dips where a thin part is likely but its exact place is not known. Flat faces do not move."""
    size = field.frame.size
    blurred = ndimage.gaussian_filter(
        field.distances, SHARPEN_RADIUS * size / field.spacing, mode="nearest", truncate=3
    )
    return replace(field, distances=field.distances - SHARPEN_GAIN * (blurred - field.distances))


def _bent(field: Field, cloud: Cloud) -> Field:
    """Moves the guessed surface onto the points, by an amount that fades away from them."""
    size, side = field.frame.size, len(field.distances)
    cells = np.ravel_multi_index(tuple((field.frame.to_unit(cloud.points).T * side).astype(int)), (side,) * 3, "clip")
    trust = dot(field.slope(cloud.points), cloud.normals).clip(0, 1)
    misses = field.at(cloud.points).clip(-MOST_BEND * size, MOST_BEND * size)
    total, weight = (
        ndimage.gaussian_filter(
            np.bincount(cells, values, side**3).astype(np.float32).reshape((side,) * 3),
            BEND_RADIUS * size / field.spacing,
            truncate=3,
        )
        for values in (trust * misses, trust)
    )
    return replace(field, distances=field.distances - total / (weight + 0.15 * weight.ravel()[cells].mean() + 1e-9))


def _with_walls(volume: Array, grid: _Grid, cloud: Cloud) -> Array:
    """Puts a thin wall just behind the measured surface and clears the space before it."""
    marked = np.zeros(grid.shape, bool)
    marked[grid.cells(cloud.points)] = True
    cells = np.argwhere(ndimage.maximum_filter(marked, 5))
    nodes = grid.origin + cells * grid.step
    distances, nearest = cloud.tree.query(nodes, WALL_NEIGHBOURS, eps=0.5)
    normals = cloud.normals[nearest]
    weights = 1.05 - (distances / distances[:, -1:]) ** 2
    weights /= weights.sum(1, keepdims=True)
    offsets = nodes - np.einsum("nk,nki->ni", weights, cloud.points[nearest])
    signed = np.copysign(weights, dot(normals, normals[:, :1]))
    normals = unit(np.einsum("nk,nki->ni", signed, normals))
    # A sheet or rod seen from both sides has no behind, so there the wall is centred and nothing is cleared.
    sidedness = signed.sum(1)
    height = dot(offsets, normals)
    aside = np.sqrt((dot(offsets, offsets) - height**2).clip(0))
    guessed, wall, patch = volume[tuple(cells.T)], WALL_VOXELS * grid.step, PATCH_VOXELS * grid.step
    over = (1.5 - aside / patch).clip(0, 1) * (2 - np.abs(height) / (1.5 * grid.step)).clip(0, 1)
    cleared = guessed + sidedness.clip(0) ** 2 * over * (height - guessed).clip(0)
    volume[tuple(cells.T)] = np.minimum(
        cleared, np.maximum(np.abs(height + sidedness * wall / 2) - wall / 2, aside - patch)
    )
    return volume


def _in_one_piece(volume: Array, grid: _Grid, cloud: Cloud) -> Array:
    """Drops small guessed islands, joins the rest to the largest by thin struts, and fills closed hollows."""
    labels, _ = ndimage.label(volume < 0)
    sizes = np.bincount(labels.ravel())
    sizes[0] = 0
    measured = np.bincount(labels[grid.cells(cloud.points - 0.7 * grid.step * cloud.normals)], minlength=len(sizes))
    kept = (sizes > 0.03 * sizes.max()) | ((measured >= 5) & (sizes >= 8))
    volume[(labels > 0) & ~kept[labels]] = grid.step / 2
    cells = np.argwhere(kept[labels] & ~ndimage.binary_erosion(labels > 0))
    owners = labels[tuple(cells.T)]
    body, *islands = sorted(np.flatnonzero(kept), key=lambda label: -sizes[label])
    if islands:
        tree = KDTree(cells[owners == body], balanced_tree=False)
        for island in islands:
            starts = cells[owners == island]
            gaps, ends = tree.query(starts, eps=0.2)
            line = np.linspace(starts[gaps.argmin()], tree.data[ends[gaps.argmin()]], int(2 * gaps.min()) + 2)
            strut = tuple((line.astype(int)[:, None] + np.indices((2, 2, 2)).reshape(3, -1).T).reshape(-1, 3).T)
            volume[strut] = np.minimum(volume[strut], -0.4 * grid.step)
    air, _ = ndimage.label(volume >= 0)
    volume[(air > 0) & (air != air[0, 0, 0])] = -grid.step / 2
    return volume


def _edges(faces: Faces, count: int) -> sparse.csr_array:
    """How many faces run from each vertex to each other."""
    return sparse.csr_array((np.ones(faces.size), (faces.ravel(), np.roll(faces, 1, 1).ravel())), (count, count))


def _smoothed(vertices: Array, faces: Faces, edges: sparse.csr_array) -> Array:
    """Flattens ripples but keeps creases and the girth of legs.

    Taubin's smoothing evens out the triangles. Then each vertex's normal is averaged with those of its neighbours that
    point nearly the same way, and the vertices are moved to suit the new normals.
    """
    degrees = edges.sum(1)[:, None]
    for rate in (0.6, -0.63) * EVENING_ROUNDS:
        vertices = vertices + rate * (edges @ vertices / degrees - vertices)
    first, second = edges.nonzero()
    normals = vertex_normals(vertices, faces).astype(np.float32)
    for _ in range(NORMAL_ROUNDS):
        alike = np.exp((dot(normals[first], normals[second]) - 1) / CREASE**2)
        normals = unit(normals + sparse.csr_array((alike, edges.indices, edges.indptr), edges.shape) @ normals)
    between = unit(normals[first] + normals[second])
    for _ in range(VERTEX_ROUNDS):
        gaps = dot(vertices[second] - vertices[first], between)
        vertices = vertices + np.bincount(first, gaps)[:, None] / degrees * 0.8 * normals
    return vertices


def vertex_normals(vertices: Array, faces: Faces) -> Array:
    corners = vertices[faces]
    areas = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]).repeat(3, 0)
    return unit(np.column_stack([np.bincount(faces.ravel(), column) for column in areas.T]))


def _volume(field: Field, cloud: Cloud, step: float) -> tuple[_Grid, Array]:
    """The signed distance on a grid just large enough. The field and cloud are in the frame's own axes."""
    inside = field.frame.to_world((np.argwhere(field.distances < 0) + 0.5) / len(field.distances))
    extent = np.concatenate([inside, cloud.points])
    origin = extent.min(0) - 4 * step
    grid = _Grid(origin, step, tuple(((extent.max(0) - origin) / step).astype(int) + 6))
    first = (origin - field.frame.low) / field.spacing - 0.5
    far = FALLOFF * field.frame.size
    volume = ndimage.affine_transform(
        field.distances, np.diag(step / field.spacing), first, grid.shape, order=1, cval=far
    )
    volume = _with_walls(volume, grid, cloud)
    volume = np.maximum(volume, -(origin[2] + step * np.arange(grid.shape[2])))
    volume = _in_one_piece(np.pad(volume[1:-1, 1:-1, 1:-1], 1, constant_values=far), grid, cloud)
    # A value at zero would put several vertices in one place, and readers that merge them would open the mesh.
    return grid, np.where(volume < 0, np.minimum(volume, -0.03 * step), np.maximum(volume, 0.03 * step))


def closed_mesh(field: Field, cloud: Cloud) -> tuple[Array, Faces]:
    """Vertices and outward faces, on the finest grid that keeps within MOST_FACES."""
    size, yaw = field.frame.size, field.frame.yaw
    cloud = cloud.evened(0.006 * size).moved(RigidTransform(-yaw))
    field = _bent(sharpened(replace(field, frame=replace(field.frame, yaw=0.0))), cloud)
    crossings = [np.count_nonzero(np.diff(field.distances < 0, axis=axis)) for axis in range(3)]
    area = float(crossings @ (field.spacing.prod() / field.spacing))
    step = max(FINEST_VOXEL * size, (2.3 * area / MOST_FACES) ** 0.5)
    while True:
        grid, volume = _volume(field, cloud, step)
        vertices, faces, *_ = marching_cubes(volume, 0.0)
        edges = _edges(faces, len(vertices))
        if len(faces) <= MOST_FACES and edges.max() == 1:
            return turn(_smoothed(grid.origin + step * vertices.astype(float), faces, edges), yaw), faces
        step *= 1.03 * max(1, len(faces) / MOST_FACES) ** 0.5
