"""The fixed things in a room: its walls, openings and obstacles, as frames that relations can refer to."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

import numpy as np
import shapely
from shapely import Polygon

from roomwright.constraints.entities import Entities, Entity
from roomwright.errors import nearest, refuse_if
from roomwright.fields import MOST_EXTENT
from roomwright.geometry.lengths import compass
from roomwright.geometry.polygons import bounds_in, points_of, rectangle, xy
from roomwright.schemas.room import Door, Obstacle, Room, Window, Zone

SNAP = 0.02
DOOR_HEIGHT = 2.0
Opening = TypeVar("Opening", Door, Window)


def walls_of(room: Room) -> dict[str, Entity]:
    """Each wall as a box of no depth that faces into the room."""
    points = [complex(*point) for point in room.outline]
    inward = 1 if shapely.is_ccw(shapely.linearrings(room.outline)) else -1
    walls = {}
    for number, (start, end) in enumerate(zip(points, [*points[1:], points[0]], strict=True), 1):
        length = abs(end - start)
        heading = inward * (end - start) / length
        walls[f"wall_{number}"] = Entity(
            "wall", length, room.height, 0, False, (start + end) / 2, heading, (start, end)
        )
    return walls


def wall_side(wall: Entity) -> str:
    return compass(-1j * wall.heading)


def compass_walls(walls: Entities) -> dict[str, list[str]]:
    """The walls that each compass word could mean."""
    sides: dict[str, list[str]] = {}
    for name, wall in walls.items():
        if wall.role == "wall":
            sides.setdefault(wall_side(wall), []).append(name)
    return sides


def _distance_to(wall: Entity, point: complex) -> float:
    local = (point - wall.centre) / wall.heading
    return abs(complex(max(abs(local.real) - wall.size.real / 2, 0), local.imag))


def nearest_wall(walls: Entities, point: complex) -> str:
    return min(walls, key=lambda name: _distance_to(walls[name], point))


def same_walls(old: Room, new: Room) -> dict[str, tuple[str, bool]]:
    """For each old wall, the nearest new one on its side, or "" if none is; and whether the two are the same wall."""
    walls, found = walls_of(new), {}
    sides = compass_walls(walls)
    for name, wall in walls_of(old).items():
        if not (alike := {other: walls[other] for other in sides.get(wall_side(wall), [])}):
            found[name] = "", False
            continue
        line = shapely.LineString(xy(np.array(wall.outline))).buffer(SNAP, cap_style="flat")
        shared = {
            other: line.intersection(shapely.LineString(xy(np.array(w.outline)))).length for other, w in alike.items()
        }
        longest = max(shared, key=shared.__getitem__)
        found[name] = (longest, True) if shared[longest] > SNAP else (nearest_wall(alike, wall.centre), False)
    return found


def _framed(outline: Sequence[Sequence[float]], walls: Entities, backs_on_wall: bool) -> Entity:
    """The smallest box round an outline. It faces away from a wall that it stands on, or else most nearly north."""
    polygon = shapely.orient_polygons(Polygon(outline))
    points = points_of(shapely.get_coordinates(polygon))[:-1]
    edges = np.append(np.roll(points, -1) - points, 1)[::-1]
    heading = min((edge / abs(edge) for edge in edges), key=lambda h: round(_area(bounds_in(points, h)[1]), 6))
    headings = [complex(heading * 1j**turn) for turn in range(4)]
    centre = bounds_in(points, heading)[0]
    wall = walls[nearest_wall(walls, centre)]
    touches = backs_on_wall and min(_distance_to(wall, point) for point in points) < 0.5
    heading = max(headings, key=lambda h: (h / (wall.heading if touches else 1)).real)
    return Entity("zone", 2 * bounds_in(points, heading)[1], centre=centre, heading=heading, outline=points.tolist())


def _area(half: complex) -> float:
    return half.real * half.imag


def fixed_entities(room: Room) -> dict[str, Entity]:
    walls = walls_of(room)
    entities = dict(walls)
    openings: list[Door | Window] = [*room.doors, *room.windows]
    for opening in openings:
        centre = complex(*opening.center)
        heading = walls[nearest_wall(walls, centre)].heading
        if isinstance(opening, Door):
            door = Entity("door", opening.width, min(DOOR_HEIGHT, room.height), 0, False, centre, heading)
            entities[opening.id], door.hinge = door, hinge_of(opening, door) if opening.swing == "in" else None
        else:
            entities[opening.id] = Entity("window", opening.width, opening.height, opening.sill, False, centre, heading)
    for obstacle in room.obstacles:
        entities[obstacle.id] = entity = _framed(obstacle.outline, walls, backs_on_wall=True)
        entity.role, entity.height = "obstacle", obstacle.height or room.height
    for zone in room.zones:
        entities[zone.id] = _framed(zone.outline, walls, backs_on_wall=False)
    for point in room.points:
        centre = complex(*point.center)
        wall = walls[nearest_wall(walls, centre)]
        entities[point.id] = Entity(
            "point", centre=centre, heading=wall.heading if _distance_to(wall, centre) < 0.3 else 1
        )
    return entities


def openings_by_wall(entities: Entities) -> dict[str, dict[str, Entity]]:
    """Every wall, with the doors and windows in it."""
    walls = {name: entity for name, entity in entities.items() if entity.role == "wall"}
    openings: dict[str, dict[str, Entity]] = {name: {} for name in walls}
    for name, entity in entities.items():
        if entity.role in ("door", "window"):
            openings[nearest_wall(walls, entity.centre)][name] = entity
    return openings


def hinge_of(door: Door, entity: Entity) -> complex:
    """Someone inside who faces the door has the wall's own right on their left."""
    return entity.centre + entity.heading * door.width / 2 * (1 if door.hinge == "left" else -1)


def strip_before(entity: Entity, depth: float) -> Polygon:
    """The floor in front of a wall or opening."""
    return rectangle(
        entity.centre + 1j * entity.heading * depth / 2, entity.heading, complex(entity.size.real, depth) / 2
    )


def swing_of(door: Door, entity: Entity) -> Polygon:
    hinge = hinge_of(door, entity)
    swing = shapely.Point(hinge.real, hinge.imag).buffer(door.width).intersection(strip_before(entity, door.width))
    assert isinstance(swing, Polygon)
    return swing


def low_ceilings(room: Room, entities: Entities, height: float) -> Iterator[tuple[str, Polygon]]:
    """Each sloping wall, with the floor before it that has less headroom than `height`."""
    for slope in room.slopes:
        if height > slope.knee_height + 1e-3:
            share = min((height - slope.knee_height) / (room.height - slope.knee_height), 1)
            yield slope.wall, strip_before(entities[slope.wall], slope.run * share)


def free_runs(name: str, room: Room, entities: Entities) -> list[tuple[float, float]]:
    """The stretches of a wall that no door or obstacle takes, as distances from its first point."""
    start, end = entities[name].outline
    along = (end - start) / abs(end - start)
    taken = []
    for feature in [door.id for door in room.doors] + [obstacle.id for obstacle in room.obstacles]:
        entity = entities[feature]
        points = entity.outline or [entity.centre + entity.heading * entity.size / 2 * sign for sign in (-1, 1)]
        local = [(point - start) / along for point in points]
        parallel = entity.role != "door" or abs(entity.heading - entities[name].heading) < 1e-6
        if parallel and min(abs(point.imag) for point in local) <= SNAP:
            taken.append((min(point.real for point in local), max(point.real for point in local)))
    runs, reached, length = [], 0.0, abs(end - start)
    for low, high in [*sorted(taken), (length, length)]:
        if min(low, length) - reached > 0.05:
            runs.append((reached, min(low, length)))
        reached = max(reached, high)
    return runs


def distinct_points(outline: list[list[float]]) -> list[list[float]]:
    """An outline without repeated points, such as a last one that closes it."""
    kept = [point for n, point in enumerate(outline) if not n or abs(complex(*point) - complex(*outline[n - 1])) > 1e-6]
    return kept[:-1] if len(kept) > 1 and abs(complex(*kept[0]) - complex(*kept[-1])) <= 1e-6 else kept


def outline_faults(where: str, outline: list[list[float]]) -> Iterator[str]:
    if len(outline) < 3:
        yield f"{where}: an outline needs three different points."
    elif not (polygon := Polygon(outline)).is_valid or polygon.area < 1e-6:
        reason = shapely.is_valid_reason(polygon).replace("Valid Geometry", "no area")
        yield f"{where}: the outline crosses itself or is flat ({reason}). List its corners in order round the edge."
    elif np.ptp(outline, axis=0).max() > MOST_EXTENT:
        yield f"{where}: the outline is wider than the limit of {MOST_EXTENT:g} m. Lengths are in metres."


def _snapped(opening: Opening, walls: Entities, faults: list[str]) -> Opening:
    name = nearest_wall(walls, centre := complex(*opening.center))
    wall = walls[name]
    along = ((centre - wall.centre) / wall.heading).real
    on_wall = wall.centre + wall.heading * along
    point = [round(on_wall.real, 6) + 0.0, round(on_wall.imag, 6) + 0.0]
    if (away := _distance_to(wall, centre)) > SNAP + 1e-9:
        faults.append(f"{opening.id}: its center is {away:.2f} m off {name}, the nearest wall. On it would be {point}.")
    elif (over := abs(along) + (opening.width - wall.size.real) / 2) > SNAP:
        faults.append(f"{opening.id}: it runs {over:.2f} m past the end of {name}. Move its center or narrow it.")
    return opening if abs(on_wall - centre) < 1e-5 else opening.model_copy(update={"center": point})


def checked_room(room: Room) -> Room:
    """The room with its openings on their walls and its slopes' walls numbered, or a refusal."""

    def tidy(records: Sequence[Obstacle | Zone]) -> list[Obstacle | Zone]:
        return [r.model_copy(update={"outline": distinct_points(r.outline)}) for r in records]

    changes = {"outline": distinct_points(room.outline), "obstacles": tidy(room.obstacles), "zones": tidy(room.zones)}
    room = room.model_copy(update=changes)
    refuse_if(outline_faults("outline", room.outline))
    floor, walls, faults = Polygon(room.outline), walls_of(room), list[str]()
    areas: list[Obstacle | Zone] = [*room.obstacles, *room.zones]
    for area in areas:
        if bad := list(outline_faults(area.id, area.outline)):
            faults += bad
        elif (polygon := Polygon(area.outline)).intersection(floor).area < 1e-7:
            faults.append(f"{area.id}: its outline is outside the room.")
        elif area in room.zones and polygon.convex_hull.area > polygon.area * 1.001:
            faults.append(f"{area.id}: a zone must be convex. Split it into two zones.")
    faults += [
        f"{p.id}: it is outside the room." for p in room.points if floor.distance(shapely.Point(p.center)) > SNAP
    ]
    faults += [
        f"{window.id}: sill + height is above the room's height of {room.height:g} m."
        for window in room.windows
        if window.sill + window.height > room.height + 1e-6
    ]
    names = {name: name for name in walls} | {
        s: found[0] for s, found in compass_walls(walls).items() if len(found) == 1
    }
    for slope in room.slopes:
        if slope.wall.lower() not in names:
            faults.append(f"slopes: {slope.wall!r} does not name one wall. {nearest(slope.wall, names)}")
        if slope.knee_height >= room.height:
            faults.append(f"slopes: knee_height must be below the room's height of {room.height:g} m.")
    doors = [_snapped(door, walls, faults) for door in room.doors]
    windows = [_snapped(window, walls, faults) for window in room.windows]
    refuse_if(faults)
    slopes = [slope.model_copy(update={"wall": names[slope.wall.lower()]}) for slope in room.slopes]
    return room.model_copy(update={"doors": doors, "windows": windows, "slopes": slopes})
