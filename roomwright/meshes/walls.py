"""Walls with a thickness. They stand outside the room's outline, and have holes for doors and windows."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from shapely import Polygon, make_valid

from roomwright.constraints.entities import Entity
from roomwright.geometry.polygons import rectangle
from roomwright.layout.room import fixed_entities, openings_by_wall, walls_of
from roomwright.meshes.footprints import areas_of
from roomwright.schemas.room import Room

WALL_THICKNESS = 0.1  # metres
LONGEST_MITRE_RATIO = 3
LONGEST_MITRE = LONGEST_MITRE_RATIO * WALL_THICKNESS


class Block(NamedTuple):
    """Solid wall over `outline`, between two heights."""

    outline: Polygon
    bottom: float
    top: float


class BuiltWall(NamedTuple):
    """`entity` is the inner face, and `blocks` are what is solid once the openings are cut out."""

    entity: Entity
    openings: dict[str, Entity]
    blocks: list[Block]


def building_outline(floor: Polygon) -> Polygon:
    """The floor together with the ground that its walls stand on."""
    return floor.buffer(WALL_THICKNESS, join_style="mitre", mitre_limit=LONGEST_MITRE_RATIO)


def mitre(wall: Entity, neighbour: Entity, longest: float = LONGEST_MITRE) -> complex:
    """The vector x + iy from a corner of the room to that of the walls' outer faces. Past `longest`, a square end."""
    outward, other = -1j * wall.heading, -1j * neighbour.heading
    reach = WALL_THICKNESS * (outward + other) / max(1 + (outward / other).real, 1e-9)
    return reach if WALL_THICKNESS / 2 < abs(reach) <= longest else WALL_THICKNESS * outward


def _blocks(wall: Entity, openings: list[Entity], plan: list[Polygon]) -> Iterator[Block]:
    """Slices the wall's `plan` at each jamb, and keeps the heights of each slice that no opening spans."""
    middles = [((opening.centre - wall.centre) / wall.heading).real for opening in openings]
    holes = [(m - o.size.real / 2, m + o.size.real / 2, o.z, o.top) for m, o in zip(middles, openings, strict=True)]
    end = wall.size.real / 2 + LONGEST_MITRE
    for left, right in pairwise(sorted({-end, end, *(round(edge, 6) for hole in holes for edge in hole[:2])})):
        middle = (left + right) / 2
        strip = rectangle(wall.centre + wall.heading * middle, wall.heading, complex((right - left) / 2, 1))
        outlines = [area for whole in plan for area in areas_of(whole.intersection(strip) if holes else whole)]
        reached = 0.0
        for low, high in [*sorted(hole[2:] for hole in holes if hole[0] < middle < hole[1]), (wall.top, wall.top)]:
            if low - reached > 1e-4:
                yield from (Block(outline, reached, low) for outline in outlines)
            reached = max(reached, high)


def built_walls(room: Room) -> dict[str, BuiltWall]:
    walls, openings, floor = walls_of(room), openings_by_wall(fixed_entities(room)), Polygon(room.outline)
    ring, built = list(walls.values()), {}
    for place, (name, wall) in enumerate(walls.items()):
        start, end = wall.outline
        corners = (start, end, end + mitre(wall, ring[(place + 1) % len(ring)]), start + mitre(wall, ring[place - 1]))
        # A wall of a narrow recess would otherwise come out in the room on its other side.
        plan = [
            area
            for whole in areas_of(make_valid(Polygon([(corner.real, corner.imag) for corner in corners])))
            for area in areas_of(whole.difference(floor) if whole.intersection(floor).area > 1e-7 else whole)
        ]
        built[name] = BuiltWall(wall, openings[name], list(_blocks(wall, list(openings[name].values()), plan)))
    return built
