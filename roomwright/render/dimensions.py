"""Dimension lines, and how far each piece stands from the walls."""

import cmath
import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import shapely

from roomwright.geometry.polygons import xy
from roomwright.layout.room import nearest_wall, walls_of
from roomwright.render.drawing import BLUE, GREY, Style, Text, View
from roomwright.render.labels import Labeller
from roomwright.render.lettering import width_of
from roomwright.render.shell import wall_thickness
from roomwright.render.subject import DOT, Placed, Subject

FIRST_ROW, ROW_PITCH = 19.0, 15.0  # points outside the wall
TOUCHING = 0.015


class Offset(NamedTuple):
    """The clear distance from a wall to the nearest point of a footprint, and the two ends of it."""

    wall: str
    distance: float
    start: complex
    end: complex


def offsets(subject: Subject) -> dict[str, list[Offset]]:
    """For each object, the nearest wall that it stands before, and the nearest such wall across that one."""
    walls = walls_of(subject.room)
    names = list(walls)
    centre, heading = np.array([(wall.centre, wall.heading) for wall in walls.values()]).T
    reach = np.array([wall.size.real / 2 for wall in walls.values()])
    shapely.prepare(floor := subject.floor.buffer(1e-3, join_style="mitre"))

    def of(placed: Placed) -> list[Offset]:
        local = (placed.outline - centre[:, None]) / heading[:, None]
        gaps, found = local.imag.min(1), list[Offset]()
        facing = (gaps > -TOUCHING) & (local.real.max(1) > 1e-3 - reach) & (local.real.min(1) < reach - 1e-3)
        for n in sorted(np.flatnonzero(facing).tolist(), key=lambda n: round(gaps[n], 4)):
            if found and abs((heading[n] / walls[found[0].wall].heading).imag) < 0.5:
                continue
            nearest = np.clip(local[n].real[local[n].imag < gaps[n] + 1e-4], -reach[n], reach[n])
            start = complex(centre[n] + heading[n] * (nearest.min() + nearest.max()) / 2)
            end = start + 1j * complex(heading[n]) * max(float(gaps[n]), 0)
            if floor.covers(shapely.LineString(xy(np.array([start, end])))):
                found.append(Offset(names[n], abs(end - start), start, end))
            if len(found) == 2:
                break
        return found

    return {placed.item.id: of(placed) for placed in subject.placed}


def reading_angle(along: complex) -> float:
    """The angle for text along a direction on the page, read from below or from the right."""
    return round((89.9 - math.degrees(cmath.phase(along))) % 180 - 89.9, 1) + 0.0


def dimension(
    labeller: Labeller, start: complex, end: complex, out: complex, texts: list[str], size: float, colour: str = GREY
) -> bool:
    """A line with ticks between two points of the page, and on its `out` side the first of `texts` that fits."""
    if abs(end - start) < 3:
        return False
    along, style = (end - start) / abs(end - start), Style(stroke=colour, width=0.4)
    fitting = [text for text in texts if width_of(text, size) < abs(end - start) + 6]
    places = [start + (end - start) * share + out * 0.72 * size for share in (0.5, 0.3, 0.7)]
    choices = (Text(text, at, size, colour, angle=reading_angle(along)) for text in fitting for at in places)
    if not any(map(labeller.write_if_free, choices)):
        return False
    labeller.drawing.line([start, end], style)
    labeller.reserve_line(start, end)
    for point in (start, end):
        labeller.drawing.line([point - 3 * out, point + 3 * out], style)
        labeller.drawing.line([point - 1.7 * (along + out), point + 1.7 * (along + out)], style._replace(width=0.8))
    return True


def wall_dimensions(subject: Subject, view: View, labeller: Labeller, with_openings: bool) -> None:
    """Each wall's name and length, and in a row within that, the distances between its openings."""
    walls = walls_of(subject.room)
    cuts: dict[str, list[float]] = {}
    for opening in subject.openings.values() if with_openings else ():
        name = nearest_wall(walls, opening.centre)
        middle = ((opening.centre - walls[name].centre) / walls[name].heading).real
        cuts.setdefault(name, []).extend(middle + side * opening.size.real / 2 for side in (-1, 1))
    for name, wall in sorted(walls.items(), key=lambda entry: -entry[1].size.real):
        half, out = wall.size.real / 2, (-1j * wall.heading).conjugate()
        rows = [sorted([-half, *cuts[name], half])] if name in cuts else []
        for row, marks in enumerate([*rows, [-half, half]]):
            away = out * (wall_thickness(view) * view.scale + FIRST_ROW + row * ROW_PITCH)
            for low, high in pairwise(marks):
                start, end = (view.at(wall.centre + wall.heading * mark) + away for mark in (low, high))
                length = subject.length(high - low)
                whole = [name.replace("_", " ") + DOT + length] * (row == len(rows))
                dimension(labeller, start, end, out, [*whole, length], 8 if whole else 6.5)


def offset_dimensions(subject: Subject, view: View, labeller: Labeller) -> None:
    """From the walls to each piece that stands on the floor and leads its group, where no other piece is in the way."""
    family, found = subject.problem.hierarchy, offsets(subject)
    carried = {load for loads in subject.problem.loads.values() for load in loads}
    solid = [placed for placed in subject.placed if not placed.z and not subject.entities[placed.item.id].flat]
    leading = [p for p in solid if p.item.id not in carried]
    tree = shapely.STRtree([shapely.Polygon(xy(placed.outline)).buffer(-0.01) for placed in leading])
    on_grid = {
        subject.entities[source].anchor or source for grid in subject.problem.lattices for source in grid.sources
    }
    set_out = set[tuple[str, float]]()
    for name in (placed.item.id for placed in leading):
        if name in family.parent and family.objects_in(family.parent[name])[0] != name:
            continue
        for wall, distance, start, end in found[name]:
            line = shapely.LineString(xy(np.array([start, end])))
            if name in on_grid and (wall, round(distance, 2)) in set_out:
                continue  # one figure serves a whole line of a grid
            if distance > TOUCHING and not len(tree.query(line, "intersects")):
                set_out.add((wall, round(distance, 2)))
                _across_floor(subject, view, labeller, start, end)


def _across_floor(subject: Subject, view: View, labeller: Labeller, start: complex, end: complex) -> None:
    words, start, end = subject.length(abs(end - start)), view.at(start), view.at(end)
    up = -1j * cmath.rect(1, -math.radians(reading_angle(end - start)))
    dimension(labeller, start, end, up, [words], 6.5, BLUE)


def grid_dimensions(subject: Subject, view: View, labeller: Labeller) -> None:
    """The gap across each aisle of a grid, once, between the things that stand on the lattice."""
    placed = {placed.item.id: placed for placed in subject.placed}
    for grid in subject.problem.lattices:
        cells = [
            placed[name] for source in grid.sources if (name := subject.entities[source].anchor or source) in placed
        ]
        centres, pitch = np.array([cell.centre for cell in cells]), grid.pitch
        for side, step in ((1, pitch.real), (1j, pitch.imag)):
            aisles = set()
            for cell in cells:
                way = side * cell.heading
                far, aisle = abs(centres - cell.centre - step * way), round((cell.centre / way).real, 1)
                if far.min() < TOUCHING and aisle not in aisles:
                    aisles.add(aisle)
                    start, end = (
                        c.centre + sign * way * c.item.size[side == 1j] / 2
                        for c, sign in ((cell, 1), (cells[far.argmin()], -1))
                    )
                    _across_floor(subject, view, labeller, start, end)
