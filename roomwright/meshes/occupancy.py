"""Where a robot can stand: a place to start, and an occupancy grid."""

import math
from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray
from shapely import Polygon
from shapely.geometry.base import BaseGeometry

from roomwright.catalog.curves import Floats
from roomwright.constraints.entities import FLAT_HEIGHT
from roomwright.geometry.lengths import heading_of, yaw_of
from roomwright.layout.entities import is_a
from roomwright.layout.room import fixed_entities, low_ceilings, strip_before
from roomwright.meshes.footprints import areas_of, floor_of
from roomwright.meshes.walls import WALL_THICKNESS, building_outline
from roomwright.schemas.scene import Pose, Scene

HEADROOM = 1.8
CELL, MOST_CELLS = 0.05, 1100
OFF_THE_DOCK = 0.5
DOOR_REACH = 0.2  # half the width of the narrowest robot that should get from its start to a door


class Spawn(NamedTuple):
    pose: Pose
    radius: float  # of the empty circle round it

    @property
    def note(self) -> str:
        return f"spawn is at ({self.pose.x:.2f}, {self.pose.y:.2f}), with {self.radius:.2f} m free all round."


class OccupancyGrid(NamedTuple):
    """Masks [rows, columns] of square cells, `cell` metres wide, that run north and east from the corner `origin`."""

    known: NDArray[np.bool_]
    free: NDArray[np.bool_]
    origin: tuple[float, float]
    cell: float


def free_floor(scene: Scene) -> BaseGeometry:
    room = scene.room
    taken = [
        floor_of(item)
        for item in scene.objects
        if item.pose and item.pose.z < HEADROOM and item.pose.z + item.size[2] > FLAT_HEIGHT
    ]
    taken += [Polygon(obstacle.outline) for obstacle in room.obstacles]
    taken += [floor for _, floor in low_ceilings(room, fixed_entities(room), HEADROOM)]
    return Polygon(room.outline).difference(shapely.union_all(taken))


def spawn_of(scene: Scene) -> Spawn | None:
    """Before a charging dock, or else the most open spot that a door leads to. None if the floor is full."""
    free, doors = (
        free_floor(scene),
        shapely.multipoints(np.reshape([door.center for door in scene.room.doors], (-1, 2))),
    )
    for dock in scene.objects:
        if dock.pose and is_a(dock, "charging_dock"):
            at = complex(dock.pose.x, dock.pose.y) + 1j * heading_of(dock.pose.yaw) * (dock.size[1] / 2 + OFF_THE_DOCK)
            if free.contains(shapely.Point(at.real, at.imag).buffer(DOOR_REACH)):
                return _spawn_at(free, at.real, at.imag, dock.pose.yaw)
    roomy = areas_of(free.buffer(-DOOR_REACH, quad_segs=4))
    reached = [area for area in roomy if area.distance(doors) < 2 * DOOR_REACH]
    if not (areas := reached or roomy or areas_of(free)):
        return None
    circle = max((shapely.maximum_inscribed_circle(area, 0.01) for area in areas), key=lambda radius: radius.length)
    (x, y), middle = circle.coords[0], Polygon(scene.room.outline).centroid
    ahead = complex(middle.x - x, middle.y - y)
    return _spawn_at(free, x, y, round(yaw_of(-1j * ahead)) % 360 if abs(ahead) > 0.1 else 0)


def _spawn_at(free: BaseGeometry, x: float, y: float, yaw: float) -> Spawn:
    pose = Pose(x=round(x, 3), y=round(y, 3), yaw=yaw)
    return Spawn(pose, math.floor(1000 * free.boundary.distance(shapely.Point(pose.x, pose.y))) / 1000)


def _covered(shape: BaseGeometry, xs: Floats, ys: Floats) -> NDArray[np.bool_]:
    """Which points of a grid are in a shape: those with an odd number of its edges to their west."""
    points, ring = shapely.get_coordinates(shapely.get_rings(shapely.get_parts(shape)), return_index=True)
    (x0, y0), (x1, y1) = points[:-1][ring[:-1] == ring[1:]].T, points[1:][ring[:-1] == ring[1:]].T
    row, edge = np.nonzero((y0 <= ys[:, None]) != (y1 <= ys[:, None]))
    crossings = np.zeros((len(ys), len(xs) + 1), np.uint8)
    at = x0[edge] + (ys[row] - y0[edge]) * (x1 - x0)[edge] / (y1 - y0)[edge]
    np.add.at(crossings, (row, np.searchsorted(xs, at)), 1)
    return np.asarray(crossings.cumsum(1, np.uint8)[:, :-1] % 2, bool)


def occupancy_grid(scene: Scene) -> OccupancyGrid:
    """A cell is free only if nothing touches it."""
    floor, entities = Polygon(scene.room.outline), fixed_entities(scene.room)
    building = building_outline(floor)
    left, bottom, right, top = building.bounds
    cell = CELL * math.ceil(max(right - left, top - bottom) / (CELL * MOST_CELLS))
    left, bottom = round(left - cell, 6), round(bottom - cell, 6)
    xs, ys = np.arange(left + cell / 2, right + cell, cell), np.arange(bottom + cell / 2, top + cell, cell)
    doorways = [
        strip_before(entities[door.id], -3 * WALL_THICKNESS).buffer(1e-5, join_style="mitre")
        for door in scene.room.doors
    ]
    clear = shapely.union_all([free_floor(scene), *doorways]).buffer(-cell / math.sqrt(2), quad_segs=4)
    return OccupancyGrid(_covered(building.buffer(cell / 2), xs, ys), _covered(clear, xs, ys), (left, bottom), cell)
