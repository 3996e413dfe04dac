"""The room's own nodes: floor, walls, doors, windows, slopes, obstacles and ceiling."""

from collections.abc import Iterable

import numpy as np
from shapely import Polygon

from roomwright.catalog.shaped import prism
from roomwright.catalog.solids import Solid, box
from roomwright.constraints.entities import Entity
from roomwright.geometry.lengths import yaw_of
from roomwright.layout.room import strip_before
from roomwright.meshes.footprints import areas_of
from roomwright.meshes.graph import Mesh, Node, Primitive, Role
from roomwright.meshes.walls import WALL_THICKNESS, building_outline, built_walls
from roomwright.schemas.room import Room
from roomwright.schemas.scene import Pose

SLAB_THICKNESS = 0.1
FRAME_WIDTH = 0.05


def room_node(room: Room) -> Node:
    """Doors and windows have frames of their own. All else is modelled in the world frame, with the floor at z = 0."""
    floor, walls = Polygon(room.outline), built_walls(room)
    # The floor runs under the walls, so that a doorway has a threshold.
    nodes = [_fixed("#floor", "floor", [prism(building_outline(floor), -SLAB_THICKNESS, 0)], "floor")]
    for name, wall in walls.items():
        openings = tuple(_opening(opening, entity, name) for opening, entity in wall.openings.items())
        blocks = [prism(*block) for block in wall.blocks]
        nodes.append(_fixed(name, "wall", blocks)._replace(children=openings, wall=name))
    for number, slope in enumerate(room.slopes, 1):
        entity = walls[slope.wall].entity
        under = areas_of(strip_before(entity, slope.run).intersection(floor))
        wedges = [_wedge(area, entity, slope.knee_height, slope.run) for area in under]
        nodes.append(_fixed(f"#slope_{number}", "slope", wedges)._replace(wall=slope.wall))
    for obstacle in room.obstacles:
        column = prism(Polygon(obstacle.outline), 0, obstacle.height or room.height)
        nodes.append(_fixed(obstacle.id, "obstacle", [column]))
    return Node("#room", "group", children=tuple(nodes))


def ceiling_node(room: Room) -> Node:
    """Not part of `room_node`, since it would hide the room from every camera but one inside it."""
    outline = Polygon(room.outline).buffer(WALL_THICKNESS, join_style="mitre")
    return _fixed("#ceiling", "ceiling", [prism(outline, room.height, room.height + SLAB_THICKNESS)], "trim")


def _fixed(name: str, role: Role, solids: Iterable[Solid], material: str = "wall") -> Node:
    return Node(name, role, Mesh(name, tuple(Primitive.of(solid, material) for solid in solids)))


def _wedge(area: Polygon, wall: Entity, knee_height: float, run: float) -> Solid:
    """The solid above a ceiling that rises from `knee_height` at the wall to full height `run` metres from it."""
    solid = prism(area, 0, wall.top + 0.01)
    x, y, z = solid.vertices.T
    ceiling = knee_height + ((x + 1j * y - wall.centre) / wall.heading).imag / run * (wall.top - knee_height)
    return Solid(np.column_stack([x, y, np.maximum(z, ceiling)]), solid.faces)


def _opening(name: str, opening: Entity, wall: str) -> Node:
    """A frame round a shut leaf or a pane. Its origin is mid-sill on the wall's inner face, and +y is into the room."""
    half, top, is_door = opening.size.real / 2, opening.height, opening.role == "door"
    frame, depth, middle = min(FRAME_WIDTH, half / 4, top / 8), (-WALL_THICKNESS, 0.0), (-0.07, -0.03)
    bars = [box((side * half, side * (half - frame)), depth, (0, top)) for side in (-1, 1)]
    between, foot = 2 * (half - frame), 0.0 if is_door else frame
    bars += [box(between, depth, span) for span in [(top - frame, top), (0.0, frame)][: 1 if is_door else 2]]
    filling = box(between, middle if is_door else (-0.053, -0.047), (foot, top - frame))
    parts = (*(Primitive.of(bar, "trim") for bar in bars), Primitive.of(filling, "pale_wood" if is_door else "glass"))
    pose = Pose(x=opening.centre.real, y=opening.centre.imag, z=opening.z, yaw=yaw_of(opening.heading))
    return Node(name, "door" if is_door else "window", Mesh(name, parts), pose, wall=wall)
