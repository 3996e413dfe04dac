"""Doors and windows from their symbols: a swing's arc, or lines along a gap in a wall."""

import cmath
import math
from collections.abc import Iterator, Sequence

import numpy as np
import shapely
from shapely import Polygon
from shapely.geometry.base import BaseGeometry

from roomwright.formats.dxf.linework import Stroke, number_in
from roomwright.formats.plans.enclosures import MARKED, NARROWEST_DOOR, THICKEST_WALL, Enclosures, line
from roomwright.formats.plans.plan import Opening
from roomwright.geometry.polygons import points_of, xy

SYMBOLS = ("door", "window", "opening")
Gap = tuple[complex, complex]


def leaf_of(stroke: Stroke) -> float | None:
    """The radius of an arc that could be a door's swing."""
    if stroke.centre is None or stroke.part not in ("door", "opening", "wall", "other"):
        return None
    start, end = stroke.points[[0, -1]] - stroke.centre
    least = 20 if stroke.part in SYMBOLS else 80
    is_swing = (
        start
        and least < abs(math.degrees(cmath.phase(end / start))) < 100
        and math.isclose(abs(start), abs(end), rel_tol=0.25)
    )
    return float(abs(start)) if is_swing else None


def _shared(gap: Gap, start: complex, end: complex) -> float:
    """How much of a gap another line runs beside."""
    width = abs(gap[1] - gap[0])
    first, second = ((point - gap[0]) / (gap[1] - gap[0]) * width for point in (start, end))
    beside = abs((second - first).imag) < 0.1 * abs(second - first) and abs(first.imag) < 0.45
    return beside * max(min(max(first.real, second.real), width) - max(min(first.real, second.real), 0), 0)


def _hinged(arc: Stroke, gaps: Sequence[Gap], drawn: shapely.STRtree, walls: BaseGeometry) -> Opening:
    """Shut, a door fills a gap. Failing that, it is drawn open; failing that, it lies along a wall."""
    hinge = arc.centre or 0j

    def openness(tip: complex) -> tuple[bool, bool, float]:
        middle = shapely.Point(xy(np.array(0.4 * hinge + 0.6 * tip)))
        in_gap = any(
            _shared(gap, hinge, tip) > 0.8 * abs(tip - hinge) and line(*gap).distance(middle) < 0.2 for gap in gaps
        )
        return not in_gap, len(drawn.query(middle, "dwithin", 0.06)) > 0, walls.distance(middle)

    shut, ajar = sorted(arc.points[[0, -1]].tolist(), key=openness)
    along = (shut - hinge) / abs(shut - hinge)
    return Opening("door", hinge, shut, 1j * along * math.copysign(1, ((ajar - hinge) / along).imag))


def _long_axis(points: BaseGeometry) -> tuple[complex, complex, float] | None:
    box = shapely.oriented_envelope(points)
    corners = points_of(shapely.get_coordinates(box)).tolist()
    if len(corners) < 4:
        return (corners[0], corners[1], 0) if len(corners) == 2 else None
    a, b, c, d = corners[:4] if abs(corners[1] - corners[0]) >= abs(corners[2] - corners[1]) else corners[1:5]
    return (a + d) / 2, (b + c) / 2, abs(d - a)


def _ours(stroke: Stroke, floor: BaseGeometry) -> Opening:
    """Roomwright draws an opening as a rectangle in the wall, which carries the rest as data."""
    facts, corners = stroke.facts, stroke.points[:-1].tolist()
    start, end = sorted(corners, key=lambda point: round(floor.distance(shapely.Point(point.real, point.imag)), 4))[:2]
    inward = (start + end) / 2 - np.mean(corners)
    if stroke.part == "window":
        return Opening(
            "window",
            start,
            end,
            None,
            number_in(facts, "sill"),
            number_in(facts, "height"),
            facts.get("id", ""),
        )
    if (((start - end) / inward).imag < 0) != (facts.get("hinge") == "left"):
        start, end = end, start
    return Opening(
        "door", start, end, {"in": inward, "out": -inward}.get(facts.get("swing", "")), name=facts.get("id", "")
    )


def _strips(strokes: list[Stroke]) -> Iterator[tuple[str, complex, complex]]:
    """The part and ends of each symbol that is long and thin: a block, or lines that touch."""
    groups: dict[tuple[str, int], list[BaseGeometry]] = {}
    for stroke in strokes:
        groups.setdefault((stroke.part, stroke.group), []).append(line(*stroke.points))
    for (part, group), drawn in groups.items():
        lines = np.array(drawn, object)
        clumps = shapely.get_parts(shapely.union_all(shapely.buffer(lines, 0.04, quad_segs=1)))
        tree = shapely.STRtree(lines)
        for members in [lines] if group else (lines[tree.query(clump, "intersects")] for clump in clumps):
            axis = _long_axis(shapely.MultiLineString(list(members)))
            if axis and axis[2] < THICKEST_WALL and abs(axis[1] - axis[0]) >= NARROWEST_DOOR:
                yield part, axis[0], axis[1]


def openings_of(strokes: list[Stroke], found: Enclosures, floors: list[Polygon], notes: list[str]) -> Iterator[Opening]:
    """The surest first, since the first of several in one place is kept."""
    rooms, gaps = shapely.multipolygons(floors), found.gaps
    indoors = shapely.STRtree([*floors, *found.faces])
    starts = np.array([start for start, _ in gaps], complex)

    def gaps_near(point: complex) -> list[Gap]:
        return [gaps[number] for number in np.flatnonzero(abs(starts - point) < MARKED)]

    ours = [s for s in strokes if s.facts and s.part in SYMBOLS and len(s.points) == 5]
    yield from (_ours(stroke, rooms) for stroke in ours)
    arcs = [stroke for stroke in strokes if 0.3 < (leaf_of(stroke) or 0) < 1.5]
    arcs = [arc for arc in arcs if arc.part in SYMBOLS] or arcs
    straight = [stroke for stroke in strokes if stroke.part in SYMBOLS and stroke.centre is None]
    drawn = shapely.STRtree([line(*stroke.points) for stroke in straight])
    edges = rooms.boundary
    doors = [_hinged(arc, gaps_near(arc.centre or 0j), drawn, edges) for arc in arcs]
    yield from doors

    # A leaf drawn open against a wall is not a sliding door in that wall.
    swept = shapely.GeometryCollection(
        [line(arc.centre or 0j, *arc.points).convex_hull.buffer(0.07, quad_segs=1) for arc in arcs]
    )
    leaves = set(drawn.query(shapely.get_parts(swept), "contains")[1].tolist())
    for part, start, end in _strips([stroke for number, stroke in enumerate(straight) if number not in leaves]):
        start, end = next(
            (
                gap
                for gap in gaps_near(start)
                if _shared(gap, start, end) > 0.4 * abs(gap[1] - gap[0]) > 0.3 * abs(end - start)
            ),
            (start, end),
        )
        if part == "opening":
            notes.append("Doors and windows share a layer: one with no swing is a window if no room lies beyond it.")
            sides = [(start + end) / 2 + side * 0.5j * (end - start) / abs(end - start) for side in (-1, 1)]
            part = (
                "door"
                if all(len(indoors.query(shapely.Point(s.real, s.imag), "intersects")) for s in sides)
                else "window"
            )
        yield Opening("window" if part == "window" else "door", start, end)
    yield from (Opening("door", *gap) for gap in gaps)
