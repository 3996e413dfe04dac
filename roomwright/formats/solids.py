"""A scene as 3D meshes, for pictures and exports alike. Z is up and lengths are metres."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from shapely import Polygon

from roomwright.catalog.shaped import prism, shaped_parts
from roomwright.catalog.solids import Solid, box
from roomwright.constraints.entities import Entity
from roomwright.formats.pieces import Model, Piece, areas_of
from roomwright.formats.walls import THICKNESS, built_walls
from roomwright.geometry.lengths import heading_of, yaw_of
from roomwright.geometry.surfaces import Surface, surfaces_of
from roomwright.layout.entities import own_outline
from roomwright.layout.room import strip_before
from roomwright.schemas.room import Room
from roomwright.schemas.scene import Item, Pose, Scene

Role = Literal["floor", "wall", "door", "window", "slope", "obstacle", "object"]


ORIGIN = Pose(x=0, y=0)
FLOOR_THICKNESS = 0.1
FRAME = 0.05


class Body(NamedTuple):
    """`model` at `pose`. Bodies that look alike have one `model_name` and share their model.

    `wall` names the wall that a wall, door, window or slope goes with.
    """

    name: str
    role: Role
    model_name: str
    model: Model
    pose: Pose = ORIGIN
    wall: str | None = None
    item: Item | None = None

    @property
    def matrix(self) -> NDArray[np.float64]:
        """From the model's frame to the room's, 4 by 4."""
        turn, pose = heading_of(self.pose.yaw), self.pose
        rows = [(turn.real, -turn.imag, 0, pose.x), (turn.imag, turn.real, 0, pose.y), (0, 0, 1, pose.z), (0, 0, 0, 1)]
        return np.array(rows, float)

    def placed(self) -> list[Piece]:
        """The pieces in the room's frame."""
        matrix = self.matrix
        return [replace(piece, vertices=piece.vertices @ matrix[:3, :3].T + matrix[:3, 3]) for piece in self.model]


def bodies_of(scene: Scene, files: Path) -> list[Body]:
    """The room, then each object that has a pose. `files` is the store's folder of files."""
    return [*room_bodies(scene.room), *object_bodies(scene.objects, files)]


def object_bodies(items: Sequence[Item], files: Path) -> Iterator[Body]:
    models: dict[str, tuple[str, Model]] = {}
    for item in items:
        if item.pose and not item.left_out:
            look = item.model_dump_json(include={"category", "size", "shape", "outline", "mesh"})
            if look not in models:
                models[look] = item.id, model_of(item, files)
            yield Body(item.id, "object", *models[look], item.pose, item=item)


def model_of(item: Item, files: Path) -> Model:
    """An object in its own frame, filling its size: centred, standing on z = 0 and facing +y."""
    if item.mesh:
        from roomwright.formats.own_meshes import stored_file, stored_pieces

        pieces = stored_pieces(stored_file(item, files))
        extent = np.ptp(np.concatenate([piece.vertices for piece in pieces]), axis=0)
        return tuple(piece.scaled(*(item.size / np.maximum(extent, 1e-6))) for piece in pieces)
    parts = shaped_parts(item.category, tuple(item.size), item.shape, own_outline(item))
    return tuple(Piece.of(part, part.material) for part in parts)


def mesh_surfaces(item: Item, files: Path) -> list[Surface]:
    """Where things can rest on and under an object's own mesh."""
    triangles = np.concatenate([piece.vertices[piece.faces] for piece in model_of(item, files)])
    return list(surfaces_of(triangles, outline.area if (outline := own_outline(item)) else item.size[0] * item.size[1]))


def room_bodies(room: Room) -> Iterator[Body]:
    def built(name: str, role: Role, solids: Sequence[Solid], wall: str | None = None) -> Body:
        return Body(
            name,
            role,
            name,
            tuple(Piece.of(solid, "floor" if role == "floor" else "wall") for solid in solids),
            wall=wall,
        )

    floor, walls = Polygon(room.outline), built_walls(room)
    # The floor runs under the walls, so that a doorway has a threshold.
    slab = floor.buffer(THICKNESS, join_style="mitre", mitre_limit=3)
    yield built("#floor", "floor", [prism(slab, -FLOOR_THICKNESS, 0)])
    for name, wall in walls.items():
        if wall.blocks:
            yield built(name, "wall", [prism(*block) for block in wall.blocks], name)
        for opening, entity in wall.openings.items():
            pose = Pose(x=entity.centre.real, y=entity.centre.imag, z=entity.z, yaw=yaw_of(entity.heading))
            yield Body(opening, "door" if entity.role == "door" else "window", opening, _joinery(entity), pose, name)
    for number, slope in enumerate(room.slopes, 1):
        entity = walls[slope.wall].entity
        under = areas_of(strip_before(entity, slope.run).intersection(floor))
        wedges = [_wedge(area, entity, slope.knee_height, slope.run) for area in under]
        yield built(f"#slope_{number}", "slope", wedges, slope.wall)
    for obstacle in room.obstacles:
        yield built(obstacle.id, "obstacle", [prism(Polygon(obstacle.outline), 0, obstacle.height or room.height)])


def _wedge(area: Polygon, wall: Entity, knee_height: float, run: float) -> Solid:
    """What a sloping ceiling takes from the room over some floor."""
    solid = prism(area, 0, wall.top + 0.01)
    x, y, z = solid.vertices.T
    ceiling = knee_height + ((x + 1j * y - wall.centre) / wall.heading).imag / run * (wall.top - knee_height)
    return Solid(np.column_stack([x, y, np.maximum(z, ceiling)]), solid.faces)


def _joinery(opening: Entity) -> Model:
    """A frame in the wall's thickness, round a shut leaf or a pane. Its +y is into the room."""
    half, top, is_door = opening.size.real / 2, opening.height, opening.role == "door"
    frame, depth, middle = min(FRAME, half / 4, top / 8), (-THICKNESS, 0.0), (-0.07, -0.03)
    bars = [box((side * half, side * (half - frame)), depth, (0, top)) for side in (-1, 1)]
    between, foot = 2 * (half - frame), 0.0 if is_door else frame
    bars += [box(between, depth, span) for span in [(top - frame, top), (0.0, frame)][: 1 if is_door else 2]]
    filling = box(between, middle if is_door else (-0.053, -0.047), (foot, top - frame))
    return (*(Piece.of(bar, "trim") for bar in bars), Piece.of(filling, "pale_wood" if is_door else "glass"))
