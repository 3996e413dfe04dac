"""Turns any mesh, closed or not, into a training shape. Inside and outside are decided by what rays can reach."""

from functools import cache
from itertools import product

import numpy as np
import trimesh
from embreex.mesh_construction import TriangleMesh
from embreex.rtcore_scene import EmbreeScene
from numpy.typing import NDArray
from scipy import ndimage
from scipy.spatial import KDTree

from roomwright.scans.frame import FALLOFF, Array
from roomwright.training.shapes import DEPTH_RANGE, FIELD_MARGIN, Shape, pixel_rays

NODES = 48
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
def _lines(step: tuple[int, ...]) -> tuple[NDArray[np.integer], NDArray[np.integer], NDArray[np.integer]]:
    """The nodes where lines along `step` enter the grid, then each node's line and its place along it."""
    nodes = np.indices((NODES,) * 3).reshape(3, -1).T
    place = np.min(
        [nodes[:, axis] if way > 0 else NODES - 1 - nodes[:, axis] for axis, way in enumerate(step) if way], 0
    )
    entries, line = np.unique(
        np.ravel_multi_index((nodes - place[:, None] * step).T, (NODES,) * 3), return_inverse=True
    )
    return nodes[entries], line, place


def _field(caster: Caster, surface: Array) -> NDArray[np.int8]:
    low = caster.extents * (-0.5, -0.5, 0) - FIELD_MARGIN
    spacing = (caster.extents + 2 * FIELD_MARGIN) / (NODES - 1)
    reached, hits = np.zeros(NODES**3, bool), [surface]
    for step in SIGHT_LINES:
        entries, line, place = _lines(step)
        stride = np.linalg.norm(spacing * step)
        origins, ray = low + entries * spacing, spacing * step / stride
        reach = caster.reach(origins, ray)
        reached |= place < (reach / stride)[line]
        hits.append(origins[reach < np.inf] + reach[reach < np.inf, None] * ray)
    # Opening the free space closes the sheets of it that leak in through the cracks around doors.
    outside = ndimage.maximum_filter(ndimage.minimum_filter(reached.reshape((NODES,) * 3), 2), 2, origin=-1)
    surface = np.concatenate(hits)
    empty = np.ones((NODES,) * 3, bool)
    empty[tuple(np.rint((surface - low) / spacing).astype(int).T)] = False
    distance = ndimage.distance_transform_edt(empty, sampling=spacing)
    near = distance < 1.1 * spacing.max()
    distance[near] = KDTree(surface, balanced_tree=False).query(low + np.argwhere(near) * spacing, eps=0.2)[0]
    return np.asarray(np.rint(127 * np.tanh(np.where(outside, distance, -distance) / FALLOFF)), np.int8)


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
