"""One room of a plan as a scene: its outline, the openings in its walls, and what stands in it."""

from collections.abc import Iterator
from typing import NamedTuple

import shapely
from shapely import Polygon, affinity

from roomwright.constraints.entities import Entity
from roomwright.errors import Refusal, listed
from roomwright.formats.plans.furnishing import furnished, with_surfaces_as_found
from roomwright.formats.plans.naming import Ids
from roomwright.formats.plans.plan import Fixture, FloorPlan, Opening, Space
from roomwright.formats.text import printable
from roomwright.layout.integrity import checked_scene
from roomwright.layout.moves import at_their_heights
from roomwright.layout.room import checked_room, walls_of
from roomwright.meshes.footprints import areas_of
from roomwright.schemas.room import MOST_OUTLINE_POINTS, Door, Obstacle, Room, Window
from roomwright.schemas.scene import Scene

REACH = 0.5  # from a wall's face to an opening drawn in it
TOUCHING = 0.01
FAR = 1000.0
ROOMS_SHOWN = 12


class Imported(NamedTuple):
    scene: Scene
    notes: list[str]


def _chosen(spaces: list[Space], wanted: str | None, notes: list[str]) -> Space:
    """By number or name, the largest first. Rooms that are open to each other can be joined, as in `1+3`."""
    ranked = sorted(spaces, key=lambda space: (-round(space.floor.area, 2), space.floor.bounds))
    names = [printable(" ".join(filter(None, (space.level, space.name))))[:40] for space in ranked]
    lines = [" ".join(f"{n + 1}: {names[n]} {space.floor.area:.1f} m2".split()) for n, space in enumerate(ranked)]

    def place(key: str) -> int:
        places = range(len(ranked))
        found = [n for n in places if key == str(n + 1)] or [n for n in places if key == ranked[n].name.lower()]
        found = found or [n for n in places if not key.isdigit() and key in names[n].lower()]
        if len(found) != 1:
            options = listed([lines[n] for n in found] or lines, ROOMS_SHOWN)
            raise Refusal(f"room: {key!r} names {len(found) or 'no'} rooms. Give a number or a name from {options}.")
        return found[0]

    taken = sorted({place(key.strip()) for key in (wanted or "1").lower().split("+")})
    space, others = ranked[taken[0]], [n for n in range(len(ranked)) if n not in taken]
    if len(taken) > 1:
        whole = shapely.union_all([ranked[n].floor.buffer(TOUCHING, join_style="mitre") for n in taken])
        if not isinstance(whole, Polygon) or any(
            ranked[n].level != space.level or not ranked[n].is_drawn for n in taken
        ):
            raise Refusal("room: only rooms that are open to each other can be joined. Import each as its own scene.")
        space = space._replace(floor=tidied(whole.buffer(-TOUCHING, join_style="mitre")))
    if others:
        rest = listed((lines[n] for n in others), ROOMS_SHOWN)
        notes.append(f"Took room {' and '.join(lines[n] for n in taken)}. For another, give room from {rest}.")
    edge = space.floor.buffer(TOUCHING)
    beside = [
        n for n in others if ranked[n].level == space.level and edge.intersection(ranked[n].floor).area > TOUCHING
    ]
    if beside and space.is_drawn:
        joined = "+".join(str(n + 1) for n in sorted(taken + beside))
        notes.append(f'Where it is open to the next room, a wall is assumed; room "{joined}" joins them.')
    return space


def _corners(polygon: Polygon, shift: complex) -> list[list[float]]:
    ring, slack = Polygon(polygon.exterior), 0.002
    while len(ring.exterior.coords) > MOST_OUTLINE_POINTS + 1:
        ring, slack = areas_of(ring.simplify(slack))[0], 2 * slack
    return [[round(x + shift.real, 6) + 0.0, round(y + shift.imag, 6) + 0.0] for x, y in ring.exterior.coords[:-1]]


def tidied(floor: Polygon) -> Polygon:
    """A traced floor without needless corners, counter-clockwise from the south-west as a `size` room is."""
    ring = areas_of(shapely.orient_polygons(floor.simplify(0.003)))[0].exterior.coords[:-1]
    first = min(range(len(ring)), key=lambda n: round(ring[n][0] + ring[n][1], 4))
    return Polygon(ring[first:] + ring[:first], list(floor.interiors))


def _in_walls(opening: Opening, walls: list[Entity]) -> Iterator[tuple[int, float, float]]:
    """The stretch of wall that an opening takes: of several walls, if it lies round a curve."""
    width, found = abs(opening.end - opening.start), []
    for number, wall in enumerate(walls):
        start, end = ((point - wall.centre) / wall.heading for point in (opening.start, opening.end))
        low, high = sorted((start.real, end.real))
        low, high, depth = max(low, -wall.size.real / 2), min(high, wall.size.real / 2), (start + end).imag / 2
        if abs((end - start).imag) < 0.26 * width and -REACH < depth < REACH / 2 and high - low > 0.25 * width:
            found.append((high - low < 0.8 * width, abs(depth), number, low, high))
    if found and (not min(found)[0] or sum(high - low for *_, low, high in found) > 0.6 * width):
        yield from (entry[2:] for entry in (found if min(found)[0] else [min(found)]))


def _fitted(openings: list[Opening], room: Room, ids: Ids, notes: list[str]) -> tuple[list[Door], list[Window]]:
    walls, doors, windows, guessed = list(walls_of(room).values()), [], [], []
    taken: list[tuple[int, float, float, float, float]] = []
    for opening in openings:
        sill = min(max(0.9 if opening.sill is None else round(opening.sill, 5), 0), room.height - 0.01) * (
            opening.kind == "window"
        )
        top = min(sill + (opening.height or (1.2 if opening.kind == "window" else 2.0)), room.height)
        for number, low, high in _in_walls(opening, walls):
            if any(
                n == number and min(b, high) - max(a, low) > 0.1 and min(d, top) > max(c, sill)
                for n, a, b, c, d in taken
            ):
                continue
            taken.append((number, low, high, sill, top))
            wall, name = walls[number], ids.new(opening.name or opening.kind, opening.kind)
            centre = wall.centre + wall.heading * (low + high) / 2
            place = {
                "id": name,
                "center": [round(centre.real, 6), round(centre.imag, 6)],
                "width": round(high - low, 5),
            }
            if opening.kind == "window":
                windows.append(Window.model_validate(place | {"sill": round(sill, 5), "height": round(top - sill, 5)}))
                guessed += [name] * (opening.height is None)
            elif opening.opens is None:
                doors.append(Door.model_validate(place | {"swing": "sliding"}))
            else:
                swing = "in" if (opening.opens / wall.heading).imag > 0 else "out"
                hinge = "left" if ((opening.start - opening.end) / wall.heading).real > 0 else "right"
                doors.append(Door.model_validate(place | {"swing": swing, "hinge": hinge}))
    unhinged = [door.id for door in doors if door.swing == "sliding"]
    notes += [f"No swing is shown, so taken as sliding or open: {listed(unhinged)}."] * bool(unhinged)
    notes += [f"Window heights were assumed (sill 0.9 m, 1.2 m high): {listed(guessed)}."] * bool(guessed)
    notes += ["No door was found; add one with edit_room."] * (not doors)
    return doors, windows


def assembled(plan: FloorPlan, name: str, wanted_room: str | None) -> Imported:
    notes = list(plan.notes)
    space = _chosen(plan.spaces, wanted_room, notes)
    corner = complex(*space.floor.bounds[:2])
    shift = -corner if plan.to_origin or abs(corner) > FAR else 0j
    notes += [f"The file's point ({corner.real:.3f}, {corner.imag:.3f}) m is now the origin."] * (abs(corner) > FAR)
    notes += ["The file gives no ceiling height, so it is 2.6 m."] * (not space.height)
    room = checked_room(Room(outline=_corners(space.floor, shift), height=round(space.height or 2.6, 5)))
    floor, ids = affinity.translate(Polygon(space.floor.exterior), shift.real, shift.imag), Ids()

    openings = [o._replace(start=o.start + shift, end=o.end + shift) for o in plan.openings if o.level == space.level]
    doors, windows = _fitted(openings, room, ids, notes)
    holes = [Fixture(Polygon(ring), "pillar", level=space.level) for ring in space.floor.interiors]
    obstacles = [
        Obstacle(id=ids.new(fixture.name, "obstacle"), outline=_corners(area, shift), height=fixture.height)
        for fixture in (*holes, *plan.fixtures)
        for area in areas_of(shapely.make_valid(fixture.outline))
        if fixture.level == space.level
        and area.intersection(Polygon(space.floor.exterior) if fixture in holes else space.floor).area > 1e-4
    ]
    room = checked_room(Room.model_validate(dict(room) | {"doors": doors, "windows": windows, "obstacles": obstacles}))

    here = [
        thing._replace(centre=thing.centre + shift)
        for thing in plan.things
        if thing.centre is not None and thing.level == space.level
    ]
    inside = [
        thing
        for thing in here
        if thing.centre is not None
        and shapely.dwithin(floor, shapely.Point(thing.centre.real, thing.centre.imag), 0.02)
    ]
    items, relations = furnished(room, inside, ids, notes)
    notes += [
        f"Skipped, being outside this room: {len(plan.things) - len(inside)} of the file's {len(plan.things)} objects."
    ] * (len(inside) < len(plan.things))
    notes += ["Nothing is pinned: pin what is built in with edit_scene before solving."] * bool(items)
    scene = Scene.model_validate({"name": name, "room": room, "objects": items, "relations": relations})
    return Imported(at_their_heights(checked_scene(with_surfaces_as_found(scene))), notes)
