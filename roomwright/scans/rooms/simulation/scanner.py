"""A range scanner set up at a few places in a furnished room. Needs embreex."""

from dataclasses import dataclass

import numpy as np
import shapely
import trimesh
from embreex.mesh_construction import TriangleMesh
from embreex.rtcore_scene import EmbreeScene
from numpy.typing import NDArray

from roomwright.scans.cloud import unit
from roomwright.scans.frame import Array
from roomwright.scans.rooms.simulation.furnishing import FurnishedRoom

DOOR_WIDTH, DOOR_HEIGHT = 0.9, 2.05
STRAYS = 2e-4  # the share of returns at a wrong range


@dataclass(frozen=True)
class SimulatedScan:
    """`owners` is 0 for the building and n for the room's n-th thing, counted from 1."""

    points: Array
    owners: NDArray[np.int32]


def _panel(start: Array, end: Array, bottom: float, top: float) -> Array:
    return np.array([(*start, bottom), (*end, bottom), (*end, top), (*start, top)])


def _building(room: FurnishedRoom) -> trimesh.Trimesh:
    """Floor, ceiling and walls, with an open door onto a corridor and a window that returns nothing."""
    panels = [np.array([(-3, -1.6, z), (20, -1.6, z), (20, 20, z), (-3, 20, z)]) for z in (0, room.height)]
    panels.append(_panel(np.array([-3, -1.6]), np.array([20, -1.6]), 0, room.height))
    for number, (start, end) in enumerate(zip(room.outline, np.roll(room.outline, -1, axis=0), strict=True)):
        along = unit(end - start)
        if number in (0, len(room.outline) - 1):
            middle, half = (start + room.door * along, DOOR_WIDTH / 2) if number == 0 else ((start + end) / 2, 0.7)
            left, right, sill = middle - half * along, middle + half * along, 0.9 * (number > 0)
            panels += [_panel(start, left, 0, room.height), _panel(right, end, 0, room.height)]
            panels += [_panel(left, right, 0, sill), _panel(left, right, DOOR_HEIGHT, room.height)]
        else:
            panels.append(_panel(start, end, 0, room.height))
    faces = 4 * np.arange(len(panels))[:, None, None] + [(0, 1, 2), (0, 2, 3)]
    return trimesh.Trimesh(np.concatenate(panels), faces.reshape(-1, 3), process=False)


def _stations(room: FurnishedRoom, count: int, rng: np.random.Generator) -> Array:
    """Places on the free floor, spread out as a person would spread them."""
    taken = shapely.union_all([thing.footprint for thing in room.things]).buffer(0.2)
    places = rng.uniform(0, room.outline.max(0), (600, 2))
    places = places[shapely.contains_xy(shapely.Polygon(room.outline).buffer(-0.35).difference(taken), *places.T)]
    chosen = places[:1]
    while len(chosen) < count:
        options = rng.permutation(places)[:8]
        chosen = np.vstack([chosen, options[np.linalg.norm(options[:, None] - chosen, axis=2).min(1).argmax()]])
    return np.column_stack([chosen, rng.uniform(1.1, 1.7, count)])


def scanned(
    room: FurnishedRoom, seed: int, stations: int = 6, rays: int = 1_200_000, noise: float = 0.005
) -> SimulatedScan:
    """What `rays` sent in all directions meet first, with Gaussian `noise` in metres on each range."""
    rng, scene = np.random.default_rng(seed), EmbreeScene()
    building = _building(room)
    meshes: list[tuple[Array, NDArray[np.integer]]] = [(building.vertices, building.faces)]
    meshes += [(thing.motion(thing.piece.mesh.vertices), thing.piece.mesh.faces) for thing in room.things]
    for vertices, faces in meshes:
        TriangleMesh(scene, np.asarray(vertices, np.float32), np.asarray(faces, np.int32))
    points, owners = [], []
    for station in _stations(room, stations, rng).astype(np.float32):
        directions = unit(rng.standard_normal((rays // stations, 3), np.float32)).astype(np.float32)
        directions = directions[np.lexsort((8 * directions.T).astype(np.int8))]  # like rays are cast faster together
        hits = scene.run(np.tile(station, (len(directions), 1)), directions, output=1)
        reach = hits["tfar"] + rng.normal(0, noise, len(directions))
        stray = rng.random(len(reach)) < STRAYS
        reach[stray] *= rng.uniform(0.2, 1.5, stray.sum())
        seen = (hits["geomID"] >= 0) & (reach < 10)
        found = (station + reach[:, None] * directions)[seen]
        indoors = found[:, 0] > -0.3
        points.append(found[indoors])
        owners.append(np.where(stray, 0, hits["geomID"])[seen][indoors])
    return SimulatedScan(np.concatenate(points), np.concatenate(owners).astype(np.int32))
