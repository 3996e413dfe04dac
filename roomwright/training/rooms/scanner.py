"""Scans of a simulated room, as a handheld depth camera, a phone, a headset or a laser would make them."""

from dataclasses import dataclass

import numpy as np
import shapely
from embreex.mesh_construction import TriangleMesh
from embreex.rtcore_scene import EmbreeScene
from numpy.typing import NDArray
from scipy import ndimage
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from roomwright.scans.frame import Array, Mask
from roomwright.scans.rooms.classes import BACKGROUND
from roomwright.scans.rooms.voxels import one_a_cell
from roomwright.training.rooms.room import SimulatedRoom
from roomwright.training.rooms.solids import Random, Solid
from roomwright.training.sensors import HANDHELD, HEADSET, LASER, Sensor, degraded, smooth_noise

FIRST_THING = len(BACKGROUND)
SPACING = 0.03  # scans are thinned to this, which is finer than the segmenter's grid
Owners = NDArray[np.int16]


@dataclass(frozen=True)
class SimulatedScan:
    """`owners` is a class of the background, or FIRST_THING + n for the room's thing n."""

    points: Array
    owners: Owners

    def __getitem__(self, which: Mask | NDArray[np.integer] | slice) -> "SimulatedScan":
        return SimulatedScan(self.points[which], self.owners[which])


def _mesh(room: SimulatedRoom) -> tuple[Solid, Owners]:
    """The room as one mesh, and the owner of each face."""
    owned = list(room.background)
    for number, thing in enumerate(room.things, FIRST_THING):
        owned += [(number, thing.to_room(solid)) for solid in (thing.piece.solid, *thing.extras)]
    owners = np.repeat([owner for owner, _ in owned], [len(solid.faces) for _, solid in owned])
    return Solid.joined([solid for _, solid in owned]), owners.astype(np.int16)


class Caster:
    """Rays against a room, less its furniture's parts that are thinner than `thinnest`."""

    def __init__(self, room: SimulatedRoom, thinnest: float = 0.0) -> None:
        whole, owners = _mesh(room)
        kept = whole.thickness >= thinnest
        self._scene, self._owners = EmbreeScene(), owners[kept]
        TriangleMesh(self._scene, whole.vertices.astype(np.float32), whole.faces[kept].astype(np.int32))

    def cast(self, origins: Array, rays: Array) -> tuple[Array, Owners, Array]:
        """For unit rays [..., 3]: how far each goes (100 m for a miss), what it meets, and the cosine of incidence."""
        shape = rays.shape[:-1]
        origins, rays = (np.ascontiguousarray(a, np.float32).reshape(-1, 3) for a in np.broadcast_arrays(origins, rays))
        hits = self._scene.run(origins, rays, output=1)
        met, normals = hits["primID"] >= 0, hits["Ng"]
        with np.errstate(all="ignore"):  # the normals of misses are not set
            cosines = np.abs(np.einsum("ni,ni->n", normals, rays)) / np.sqrt(np.einsum("ni,ni->n", normals, normals))
        reach, owners = np.where(met, hits["tfar"], 100), self._owners[np.where(met, hits["primID"], 0)]
        return reach.reshape(shape), owners.reshape(shape), np.where(met, cosines, 0).reshape(shape)


def stations(room: SimulatedRoom, count: int, rng: Random) -> Array:
    """Places [count, 3] at eye or hand height over the free floor, spread out as a person would spread them."""
    floor = shapely.Polygon(room.outline).buffer(-0.3)
    places = rng.uniform(0, room.outline.max(0), (500, 2))
    places = places[shapely.contains_xy(floor, *places.T)]
    free = ~shapely.contains_xy(shapely.union_all([t.footprint for t in room.things]).buffer(0.15), *places.T)
    places = places[free] if free.any() else places
    chosen = places[:1]
    while len(chosen) < count:
        options = places[rng.integers(len(places), size=5)]
        chosen = np.vstack([chosen, options[np.linalg.norm(options[:, None] - chosen, axis=2).min(1).argmax()]])
    return np.column_stack([chosen, rng.uniform(1.15, 1.75, count)])


def _panorama(columns: int, rows: int) -> Array:
    """Unit rays [rows, columns, 3], at the middles of even steps of elevation and azimuth."""
    elevation = ((np.arange(rows)[:, None] + 0.5) / rows - 0.5) * np.pi
    azimuth = ((np.arange(columns) + 0.5) / columns - 0.5) * 2 * np.pi
    parts = np.cos(elevation) * np.cos(azimuth), np.cos(elevation) * np.sin(azimuth), np.sin(elevation)
    return np.stack(np.broadcast_arrays(*parts), -1).astype(np.float32)


def _depth_frames(room: SimulatedRoom, caster: Caster, sensor: Sensor, rng: Random) -> SimulatedScan:
    """Frames from a walk round the room. Depth fails at edges, at grazing angles and far away.

    A handheld camera looks down at the furniture and so misses the ceiling; a headset looks everywhere.
    """
    count = int(np.ptp(room.outline, axis=0).prod() ** 0.5 * rng.uniform(7, 15))
    eyes, wide = stations(room, count, rng), 0.62 if sensor is HANDHELD else 0.8
    if rng.random() < 0.3:  # from only a few places, so that much is seen from one side
        eyes = eyes[rng.integers(rng.integers(2, 6), size=count)] + rng.normal(0, 0.08, (count, 3))
    targets = rng.uniform((-0.5, -0.5, 0), (*(room.outline.max(0) + 0.5), 1.2), (count, 3))
    for frame, thing in zip(range(0, count, 2), rng.permutation(len(room.things)), strict=False):
        targets[frame] = room.things[thing].x, room.things[thing].y, room.things[thing].z + 0.5
    if rng.random() < (0.2 if sensor is HANDHELD else 0.8):
        targets[1::4, 2] += 1.7
    towards = targets - eyes
    angles = (
        np.arctan2(towards[:, 1], towards[:, 0]),
        -np.arctan2(towards[:, 2], np.hypot(*towards[:, :2].T)).clip(-0.9),
    )
    across, down = np.meshgrid(np.linspace(-wide, wide, 108), np.linspace(-0.75 * wide, 0.75 * wide, 81))
    lens = np.stack([np.ones_like(across), across, down], -1) / np.sqrt(1 + across**2 + down**2)[..., None]
    turns = Rotation.from_euler("ZY", np.column_stack(angles)).as_matrix().astype(np.float32)
    rays = lens.astype(np.float32) @ turns.transpose(0, 2, 1)[:, None]
    reach, owners, cosines = caster.cast(eyes[:, None, None], rays)
    seen = (reach < rng.uniform(3.2, 5.5)) & (cosines > rng.uniform(0.05, 0.25))
    if rng.random() < 0.5:  # a pixel with background on both sides is too narrow to match
        seen[:, :, 1:-1] &= np.minimum(reach[:, :, 2:], reach[:, :, :-2]) < reach[:, :, 1:-1] + 0.15
    if sensor is HANDHELD and rng.random() < 0.3:  # raw frames, whose errors in depth grow with its square
        reach = reach + rng.uniform(0.001, 0.003) * reach**2 * rng.normal(0, 1, (count, 1, 1)).astype(np.float32)
        rays = rays @ Rotation.from_rotvec(rng.normal(0, 0.005, (count, 3))).as_matrix().astype(np.float32)[:, None]
    tracked = (eyes + rng.normal(0, rng.uniform(*sensor.drift) / 2, eyes.shape)).astype(np.float32)
    return SimulatedScan((tracked[:, None, None] + reach[..., None] * rays)[seen], owners[seen])


def _laser(room: SimulatedRoom, caster: Caster, rng: Random) -> SimulatedScan:
    """A few sweeps from a tripod, which is blind beneath itself. Half of lasers have only sparse rings."""
    eyes = stations(room, int(rng.integers(1, 5)), rng)[:, None, None]
    rays = _panorama(int(rng.uniform(220, 420)), int(rng.choice([rng.uniform(70, 120), 200])))
    rays = np.broadcast_to(rays[len(rays) // 6 :], (len(eyes), *rays[len(rays) // 6 :].shape))
    reach, owners, _ = caster.cast(eyes, rays)
    return SimulatedScan((eyes + reach[..., None] * rays)[reach < 12], owners[reach < 12])


def _closed_mesh(room: SimulatedRoom, caster: Caster, rng: Random) -> SimulatedScan:
    """A watertight headset mesh: the blurred boundary of the space that was seen to be empty.

    All that was not seen is solid, so the gaps behind and under furniture are filled in.
    """
    side, columns, rows = 0.05, 200, 100
    low = np.array([-0.3, -0.3, -0.2]) - rng.uniform(0, side, 3)
    ends = (*(room.outline.max(0) + 0.3), min(room.height + 0.2, 2.75))
    x, y, z = (np.arange(start, end, side, dtype=np.float32) for start, end in zip(low, ends, strict=True))
    eyes, rays = stations(room, int(rng.integers(4, 10)), rng).astype(np.float32), _panorama(columns, rows)
    reach, owners, _ = caster.cast(eyes[:, None, None], np.broadcast_to(rays, (len(eyes), *rays.shape)))
    solid = np.ones((len(x), len(y), len(z)), bool)
    for eye, depths in zip(eyes, reach, strict=True):
        east, north, up = x[:, None] - eye[0], y - eye[1], z - eye[2]
        level = np.hypot(east, north)[..., None]
        column = ((np.arctan2(north, east) / (2 * np.pi) + 0.5) * columns).astype(np.int32) % columns
        row = ((np.arctan2(up, level) / np.pi + 0.5) * rows).astype(np.int32).clip(0, rows - 1)
        solid &= level**2 + up**2 > depths.ravel()[row * columns + column[..., None]] ** 2
    solid |= ~shapely.contains_xy(shapely.Polygon(room.outline).buffer(0.12), x[:, None], y)[..., None]
    solid[:, :, z < 0] = True
    hits = SimulatedScan((eyes[:, None, None] + reach[..., None] * rays)[reach < 12], owners[reach < 12])
    hits = _thinned(hits, side)
    cells = np.rint((hits.points[hits.owners >= FIRST_THING] - low) / side).astype(int)
    solid[tuple(cells.clip(0, np.array(solid.shape) - 1).T)] = True
    field = ndimage.gaussian_filter(solid.astype(np.float32), rng.uniform(0.7, 1.4), truncate=2.5) - rng.uniform(
        0.36, 0.5
    )
    crossings = []
    for axis, step in enumerate(np.eye(3, dtype=int)):
        nodes = np.argwhere(np.diff(field > 0, axis=axis))
        here, there = field[tuple(nodes.T)], field[tuple((nodes + step).T)]
        for _ in range(2):
            across = rng.uniform(-0.45, 0.45, nodes.shape) * (1 - step)
            crossings.append(nodes + np.outer(here / (here - there), step) + across)
    points = low + side * np.concatenate(crossings)
    return SimulatedScan(points, hits.owners[KDTree(hits.points, balanced_tree=False).query(points, eps=1)[1]])


def _thinned(scan: SimulatedScan, spacing: float) -> SimulatedScan:
    return scan[one_a_cell(scan.points, spacing)]


def _unfinished(room: SimulatedRoom, scan: SimulatedScan, rng: Random) -> SimulatedScan:
    """People stop early, crop their scans and cut the ceiling off; and dark or shiny things return little."""
    points, kept = scan.points, np.ones(len(scan.points), bool)
    if rng.random() < 0.25:
        kept &= points[:, 2] < rng.uniform(1.2, 2.4) + rng.choice([0, 0.25]) * smooth_noise(points, 2.0, rng)[:, 0]
    if rng.random() < 0.25:
        axis = rng.integers(2)
        beyond = (points[:, axis] / room.outline[:, axis].max() - 0.5) * rng.choice([-1, 1])
        kept &= beyond + rng.choice([0, 0.05]) * smooth_noise(points, 1.5, rng)[:, 0] < rng.uniform(0.25, 0.48)
    if rng.random() < 0.25:  # the floor is what people forget
        kept &= (points[:, 2] > rng.uniform(0.03, 0.3)) | (smooth_noise(points, 3.0, rng)[:, 0] < rng.uniform(-0.3, 1))
    dark = FIRST_THING + np.flatnonzero(rng.random(len(room.things)) < 0.12)
    return scan[kept & ~(np.isin(scan.owners, dark) & (smooth_noise(points, 0.5, rng)[:, 0] > 0.2))]


def scanned(room: SimulatedRoom, sensor: Sensor, rng: Random) -> SimulatedScan:
    """A scan with all the faults of its sensor and of the person who held it."""
    caster = Caster(room, rng.uniform(*sensor.thinnest))
    if sensor is HEADSET and rng.random() < 0.5:
        return _closed_mesh(room, caster, rng)
    exact = _laser(room, caster, rng) if sensor is LASER else _depth_frames(room, caster, sensor, rng)
    exact = _unfinished(room, _thinned(exact, SPACING), rng)
    points, kept = degraded(exact.points, sensor, rng, lose_thin_parts=False)
    return SimulatedScan(points, exact.owners[kept])


def sampled(room: SimulatedRoom, rng: Random) -> SimulatedScan:
    """No scan, but points on every face inside the room, hidden or not, as when a modelled room is imported."""
    whole, owners = _mesh(room)
    corners = whole.vertices[whole.faces]
    areas = np.linalg.norm(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]), axis=1) / 2
    faces = np.repeat(
        np.arange(len(areas)),
        rng.poisson(rng.uniform(350, 1100) * areas * (corners[:, :, 2].min(1) > -0.05) * (areas < 60)),
    )
    points = np.einsum("nk,nki->ni", rng.dirichlet(np.ones(3), len(faces)), corners[faces])
    inside = shapely.contains_xy(
        shapely.Polygon(room.outline).buffer(rng.choice([0.01, 0.35]), quad_segs=1), *points.T[:2]
    )
    points += rng.normal(0, rng.uniform(0, 0.004), points.shape)
    return _thinned(SimulatedScan(points, owners[faces])[inside & (points[:, 2] < room.height + 0.02)], SPACING)


def dense_scan(
    room: SimulatedRoom, seed: int, count: int = 6, rays: int = 1_200_000, noise: float = 0.005
) -> SimulatedScan:
    """A dense and faultless scan from `count` places, with Gaussian `noise` in metres on each range."""
    rng, caster, rows = np.random.default_rng(seed), Caster(room), int(np.sqrt(rays / count / 2))
    points, owners = [], []
    for eye in stations(room, count, rng):
        directions = _panorama(2 * rows, rows) @ Rotation.random(rng=rng).as_matrix()
        reach, met, _ = caster.cast(eye, directions)
        points.append((eye + (reach + rng.normal(0, noise, reach.shape))[..., None] * directions)[reach < 12])
        owners.append(met[reach < 12])
    return SimulatedScan(np.concatenate(points), np.concatenate(owners))
