"""Turns any mesh, closed or not, into a training shape. Inside and outside are decided by what rays can reach."""

from dataclasses import replace
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np
import trimesh
from embreex.mesh_construction import TriangleMesh
from embreex.rtcore_scene import EmbreeScene
from numpy.typing import NDArray
from scipy import ndimage
from scipy.spatial import KDTree

from roomwright.scans.cloud import voxel_labels
from roomwright.scans.frame import FALLOFF, Array, Mask
from roomwright.training.shapes import DEPTH_RANGE, DETAIL_BAND, DETAIL_MARGIN, FIELD_MARGIN, Shape, pixel_rays

NODES, DETAIL_NODES = 48, 104
# Nothing looks straight up, so a cabinet modelled without a bottom is still solid.
SIGHT_LINES = [(1, 0, 0), (-1, 0, 0), (0, 1, 0), (0, -1, 0), (0, 0, -1), *product((-1, 1), repeat=3)]


class Caster:
    """Rays against a mesh that has been scaled to a longest side of 1 and stood on the origin."""

    def __init__(self, mesh: trimesh.Trimesh) -> None:
        low, high = mesh.bounds
        self.metres = float((high - low).max())
        self.extents = (high - low) / self.metres
        base = np.append((low + high)[:2] / 2, low[2])
        self.mesh = trimesh.Trimesh((mesh.vertices - base) / self.metres, mesh.faces, process=False)
        self._scene = EmbreeScene()
        TriangleMesh(self._scene, self.mesh.vertices.astype(np.float32), self.mesh.faces.astype(np.int32))

    def reach(self, origins: Array, rays: Array) -> Array:
        """How far each unit ray goes; infinity if it meets nothing."""
        origins, rays = (np.ascontiguousarray(a, np.float32) for a in np.broadcast_arrays(origins, rays))
        found = self._scene.run(origins, rays, query="DISTANCE")
        return np.where(found < 100, found, np.inf)

    def strike(self, origins: Array, rays: Array) -> tuple[Array, NDArray[np.integer]]:
        """How far each unit ray goes, and the face that it meets."""
        origins, rays = (np.ascontiguousarray(a, np.float32) for a in np.broadcast_arrays(origins, rays))
        found = self._scene.run(origins, rays, output=1)
        return np.where(found["primID"] >= 0, found["tfar"], np.inf), found["primID"]

    def outer_surface(self, count: int, seed: int) -> tuple[Array, Array]:
        """Points and normals spread evenly over what can be seen from outside."""
        points, faces = trimesh.sample.sample_surface(self.mesh, 3 * count, seed=seed)[:2]
        hidden = np.arange(len(points))
        for ray in trimesh.creation.icosphere(1).vertices:
            hidden = hidden[self.reach(points[hidden] + 3 * ray, -ray) < 3 - 1e-3]
        seen = np.setdiff1d(np.arange(len(points)), hidden)[:count]
        return points[seen], self.mesh.face_normals[faces[seen]]


@cache
def _lines(step: tuple[int, ...], side: int) -> tuple[NDArray[np.integer], NDArray[np.integer], NDArray[np.integer]]:
    """The nodes where lines along `step` enter a grid of side³ nodes, then each node's line and its place along it."""
    nodes = np.indices((side,) * 3, np.int32).reshape(3, -1).T
    place = np.min(
        [nodes[:, axis] if way > 0 else side - 1 - nodes[:, axis] for axis, way in enumerate(step) if way], 0
    )
    starts = np.ravel_multi_index((nodes - place[:, None] * step).T, (side,) * 3)
    entries = np.flatnonzero(place == 0)
    return nodes[entries], np.searchsorted(entries, starts).astype(np.int32), place.astype(np.uint8)


class _Survey(NamedTuple):
    """A grid of nodes `spacing` apart from `low`: those that a ray reached, those beside the surface, and the hits."""

    low: Array
    spacing: Array
    outside: Mask
    touched: Mask
    hits: Array


def _survey(caster: Caster, surface: Array, side: int, margin: float) -> _Survey:
    low = caster.extents * (-0.5, -0.5, 0) - margin
    spacing = (caster.extents + 2 * margin) / (side - 1)
    reached, hits = np.zeros(side**3, bool), [surface]
    for step in SIGHT_LINES:
        entries, line, place = _lines(step, side)
        stride = np.linalg.norm(spacing * step)
        origins, ray = low + entries * spacing, spacing * step / stride
        reach = caster.reach(origins, ray)
        reached |= place < np.ceil(reach / stride).clip(0, side).astype(np.uint8)[line]
        hits.append(origins[reach < np.inf] + reach[reach < np.inf, None] * ray)
    # Opening the free space closes the sheets of it that leak in through the cracks around doors.
    outside = ndimage.maximum_filter(ndimage.minimum_filter(reached.reshape((side,) * 3), 2), 2, origin=-1)
    surface, touched = np.concatenate(hits), np.zeros((side,) * 3, bool)
    touched[tuple(np.rint((surface - low) / spacing).astype(int).T)] = True
    return _Survey(low, spacing, outside, touched, surface)


def _field(caster: Caster, surface: Array) -> NDArray[np.int8]:
    low, spacing, outside, touched, hits = _survey(caster, surface, NODES, FIELD_MARGIN)
    distance = ndimage.distance_transform_edt(~touched, sampling=spacing)
    near = distance < 1.1 * spacing.max()
    distance[near] = KDTree(hits, balanced_tree=False).query(low + np.argwhere(near) * spacing, eps=0.2)[0]
    return np.asarray(np.rint(127 * np.tanh(np.where(outside, distance, -distance) / FALLOFF)), np.int8)


def with_detail(caster: Caster, shape: Shape) -> Shape:
    """The shape with its fine field, which takes about ten times as long to make as the rest of it."""
    low, spacing, outside, touched, hits = _survey(caster, np.zeros((0, 3)), DETAIL_NODES, DETAIL_MARGIN)
    hits = hits[voxel_labels(hits, 0.002)[0]]
    nearest = ndimage.distance_transform_edt(~touched, spacing, return_distances=False, return_indices=True)
    band = ndimage.maximum_filter(touched, 2 * np.ceil(DETAIL_BAND / spacing).astype(int) + 1)
    nodes, cells = np.argwhere(band), nearest[:, band].T
    # Further out, the hit in the nearest touched cell is as good as the nearest hit, and much quicker to find.
    hit_in = np.zeros(touched.shape, np.int32)
    hit_in[touched] = (tree := KDTree(hits, balanced_tree=False)).query(low + np.argwhere(touched) * spacing)[1]
    gaps = np.linalg.norm(low + nodes * spacing - hits[hit_in[tuple(cells.T)]], axis=1)
    close = gaps < 0.014
    gaps[close] = tree.query(low + nodes[close] * spacing, eps=0.05)[0]
    distance = np.full(touched.shape, DETAIL_BAND)
    distance[band] = gaps.clip(max=DETAIL_BAND)
    return replace(shape, detail=np.rint(np.where(outside, 127, -127) * distance / DETAIL_BAND).astype(np.int8))


def _look(caster: Caster, azimuth: float, pixels: int, rng: np.random.Generator) -> tuple[Array, Array, Array]:
    """A camera at `azimuth`, a lens that just takes in the piece, and how far each pixel sees."""
    elevation = np.radians(rng.triangular(2, 27, 58))
    back = np.array([np.cos(azimuth), np.sin(azimuth), np.tan(elevation)]) * np.cos(elevation)
    camera = caster.extents * (0, 0, 0.5) + back * rng.uniform(1.3, 2.6)
    right = np.array([-np.sin(azimuth), np.cos(azimuth), 0])
    axes = np.stack([right, np.cross(back, right), -back])
    corners = (trimesh.bounds.corners(caster.mesh.bounds) - camera) @ axes.T
    image = corners[:, :2] / corners[:, 2:]
    lens = np.vstack([np.ptp(image, axis=0)[:, None] * axes[:2], np.append(image.min(0), 1) @ axes])
    return camera, lens, caster.reach(camera, pixel_rays(lens, pixels, np.arange(pixels**2))).reshape(pixels, pixels)


def prepare(
    caster: Caster, identity: str, family: str, *, procedural: bool, seed: int, views: int, pixels: int = 64
) -> Shape:
    """The piece's field, and `views` depth images from cameras in order around it."""
    rng = np.random.default_rng(seed)
    azimuths = (np.arange(views) + rng.random(views)) * 2 * np.pi / views
    cameras, lenses, reach = map(np.array, zip(*(_look(caster, at, pixels, rng) for at in azimuths), strict=True))
    middle = np.linalg.norm(cameras - caster.extents * (0, 0, 0.5), axis=1)[:, None, None]
    depths = np.where(reach < np.inf, np.rint(128 + (reach - middle) * 127 / DEPTH_RANGE), 0).astype(np.uint8)
    described = (identity, family, procedural, caster.metres, caster.extents)
    seen = Shape(*described, np.zeros(0, np.int8), cameras, lenses, depths)
    surface = np.concatenate([seen.view(index) for index in range(0, views, max(views // 8, 1))])
    return Shape(*described, _field(caster, surface), cameras, lenses, depths)
