"""The room itself on a plan: floor, walls, doors, windows, obstacles, zones, slopes and fixed points."""

import cmath
from collections.abc import Iterator

import numpy as np
import shapely
from shapely import Polygon
from shapely.geometry.base import BaseGeometry

from roomwright.constraints.entities import HEADROOM, Entity
from roomwright.formats.symbols import circle
from roomwright.geometry.polygons import rectangle, xy
from roomwright.layout.room import hinge_of, low_ceilings
from roomwright.meshes.footprints import arc
from roomwright.meshes.walls import WALL_THICKNESS
from roomwright.render.drawing import BLUE, FAINT, GREY, INK, PAPER, Shape, Style, View
from roomwright.render.subject import Subject
from roomwright.schemas.room import Door

FLOOR, WALL, ZONE = "#faf7f1", "#343a43", "#3f8f8a"
THINNEST = 3.0  # points: a wall is drawn no thinner, however small the scale
HATCH_PITCH = 5.0


def wall_thickness(view: View) -> float:
    """Walls are drawn outside the outline, which is their inner face."""
    return max(WALL_THICKNESS, THINNEST / view.scale)


def low_floor(subject: Subject) -> list[BaseGeometry]:
    """Where a sloping ceiling leaves no room to stand."""
    low = low_ceilings(subject.room, subject.entities, min(HEADROOM, subject.room.height))
    return [strip.intersection(subject.floor) for _, strip in low]


def hatch(view: View, area: BaseGeometry, colour: str) -> Shape:
    left, bottom, right, top = area.bounds
    height = top - bottom
    pitch = max(HATCH_PITCH / view.scale, (right - left + height) / 400)
    starts = np.arange(left - height, right, pitch) + 1j * bottom
    lines = shapely.multilinestrings(xy(np.stack([starts, starts + height * (1 + 1j)], 1)))
    return view.lines(shapely.intersection(lines, area), Style(stroke=colour, width=0.35))


def ground(subject: Subject, view: View) -> Iterator[Shape]:
    """What lies under the furniture."""
    yield view.area(subject.floor, Style(FLOOR))
    for zone in subject.room.zones:
        yield view.area(Polygon(zone.outline), Style(ZONE, ZONE, 0.6, 5, 0.06))
    for strip in (strip for strip in low_floor(subject) if strip.area):
        yield hatch(view, strip, "#d9d4c9")
        yield view.area(strip, Style(stroke=FAINT, dash=4))


def _reveal(entity: Entity, thickness: float, spare: float = 0) -> Polygon:
    """The piece of wall that an opening takes out."""
    half = complex(entity.size.real, thickness + spare) / 2
    return rectangle(entity.centre - 0.5j * entity.heading * thickness, entity.heading, half)


def _door(door: Door, entity: Entity, view: View, thickness: float) -> Iterator[Shape]:
    hinge, inward = hinge_of(door, entity), 1j * entity.heading
    shut = 2 * (entity.centre - hinge)
    leaf = Style(PAPER, INK, 0.6)
    yield view.area(_reveal(entity, thickness), Style(FLOOR))
    if door.swing == "sliding":
        for along, depth in ((0.275, 0.33), (0.725, 0.67)):
            half = complex(0.275 * door.width, thickness / 6)
            yield view.area(rectangle(hinge + along * shut - depth * thickness * inward, entity.heading, half), leaf)
        return
    hinge, way = (hinge, inward) if door.swing == "in" else (hinge - thickness * inward, -inward)
    swing = arc(hinge, shut, cmath.phase(way / shut), 24)
    yield Shape([view.at(swing)], Style(stroke=GREY, width=0.5), closed=False)
    edge = 0.04 * shut / max(door.width, 0.4)
    yield Shape([view.at(hinge + np.array([0, edge, edge + way * door.width, way * door.width]))], leaf)


def built(subject: Subject, view: View) -> Iterator[Shape]:
    """Walls and what is fixed to them."""
    room, entities, thickness = subject.room, subject.entities, wall_thickness(view)
    for obstacle in room.obstacles:
        outline = Polygon(obstacle.outline)
        full_height = entities[obstacle.id].top >= room.height
        yield view.area(outline, Style("#d5d7db" if full_height else "#ebecee", WALL, 1.1 if full_height else 0.6))
        yield hatch(view, outline, GREY if full_height else FAINT)
    walls = subject.floor.buffer(thickness, join_style="mitre").difference(subject.floor)
    holes = [_reveal(opening, thickness, 0.002) for opening in subject.openings.values()]
    yield view.area(walls.difference(shapely.union_all(holes)) if holes else walls, Style(WALL))
    for window in room.windows:
        entity = entities[window.id]
        yield view.area(_reveal(entity, thickness), Style(PAPER, WALL, 0.6))
        yield view.area(_reveal(entity, thickness, -0.7 * thickness), Style("#cfe4f2", BLUE, 0.4))
    for door in room.doors:
        yield from _door(door, entities[door.id], view, thickness)


def fixed_points(subject: Subject, view: View) -> Iterator[Shape]:
    for point in subject.room.points:
        centre = view.at(complex(*point.center))
        yield Shape([circle(centre, 3)], Style(PAPER, BLUE, 0.8))
        yield Shape([centre + np.array([-3, 3]), centre + np.array([-3j, 3j])], Style(stroke=BLUE), closed=False)
