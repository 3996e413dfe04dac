"""Whether people can walk where they need to, and what stops them."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import shapely
from shapely import LineString, Point
from shapely.geometry.base import BaseGeometry

from roomwright.geometry.boxes import Array, Boxes
from roomwright.geometry.polygons import points_of, polygons_of, xy
from roomwright.layout.colliders import Layer
from roomwright.layout.program import Program
from roomwright.layout.room import low_ceilings
from roomwright.layout.usable import clearance
from roomwright.relations.demands import BODY_HEIGHT
from roomwright.relations.measures import TOLERANCE
from roomwright.relations.spaces import KeepClear, Path

HEADROOM = 1.9
# How far short of a place a walker's edge may stop. People shuffle sideways into a seat, and reach for a cup.
STEP = {"chair": 0.6, "seat": 0.45, "door": 0.15, "thing": 0.3, "raised": 0.7}
SQUEEZE = 0.35
LEAST_STEP = 0.03
ARC_SEGMENTS = 12  # with fewer, a walker cuts corners by millimetres


class Stop(NamedTuple):
    shape: BaseGeometry
    step: float


class Pinch(NamedTuple):
    """The narrowest point of the widest way through, and the things on either side of it."""

    width: float
    point: complex
    between: tuple[str, ...]


def wall_segments(program: Program) -> dict[str, LineString]:
    return {name: LineString(xy(np.array(f.outline))) for name, f in program.facts.items() if f.role == "wall"}


class Floor:
    """The floor that can be walked on, and the parts of it that a walker of a given width can keep to."""

    def __init__(self, program: Program, shapes: Array, placed: Array) -> None:
        colliders, room = program.colliders, program.scene.room
        solid = (colliders.layer & (Layer.SOLID | Layer.OBSTACLE) > 0) & (colliders.bottom < BODY_HEIGHT)
        numbers = np.flatnonzero(solid & placed[colliders.carrier])
        low = list(low_ceilings(room, program.facts, min(HEADROOM, room.height)))
        walls = wall_segments(program)
        self.names = [*(colliders.records[n].owner for n in numbers), *(f"the slope of {w}" for w, _ in low), *walls]
        solids = [*shapes[numbers], *(strip for _, strip in low)]
        self.blockers = np.array([*solids, *walls.values()], object)
        self.free = program.floor.difference(shapely.union_all(solids))
        self._lanes: dict[float, Array] = {}

    def lanes(self, width: float) -> Array:
        """Where the walker's centre can be, as connected pieces."""
        if width not in self._lanes:
            pieces = shapely.get_parts(self.free.buffer(-max(width - TOLERANCE, 0.004) / 2, quad_segs=ARC_SEGMENTS))
            self._lanes[width] = pieces[~shapely.is_empty(pieces)]
            shapely.prepare(self._lanes[width])
        return self._lanes[width]

    def touching(self, stop: Stop | None, width: float) -> Array:
        """Which lanes come to a stop. With none, the largest lane stands for the way in."""
        lanes = self.lanes(width)
        if stop is None:
            return shapely.area(lanes) >= shapely.area(lanes).max(initial=0)
        return shapely.dwithin(lanes, stop.shape, width / 2 + stop.step)

    def joining(self, start: Stop | None, end: Stop, width: float) -> Array:
        return self.lanes(width)[self.touching(start, width) & self.touching(end, width)]


@dataclass
class Route:
    start: str
    end: str
    width: float
    floor: Floor
    stops: tuple[Stop | None, Stop]
    relation: Path | KeepClear | None = None

    @cached_property
    def open(self) -> bool:
        return bool(len(self.floor.joining(*self.stops, self.width)))

    @cached_property
    def cut_off(self) -> bool:
        """Whether nobody could even squeeze through."""
        return not (self.open or len(self.floor.joining(*self.stops, min(SQUEEZE, self.width))))

    def _bisect(self, passes: float, fails: float) -> tuple[float, float]:
        while fails - passes > 0.015:
            middle = (passes + fails) / 2
            passes, fails = (middle, fails) if len(self.floor.joining(*self.stops, middle)) else (passes, middle)
        return passes, fails

    def widest(self) -> float:
        """The width that an open route keeps all the way, up to three times what is required."""
        return max(self._bisect(self.width, 3 * self.width)[0] - TOLERANCE, self.width)

    @cached_property
    def pinch(self) -> Pinch:
        floor, (start, end) = self.floor, self.stops
        passes, fails = self._bisect(0.0, self.width)
        near = shapely.union_all(floor.lanes(fails)[floor.touching(start, fails)])
        near = (start or end).shape if near.is_empty else near
        # The way narrows where the floor that only the thinner walker reaches begins.
        thin = shapely.union_all(floor.joining(start, end, passes)) if passes else end.shape
        beyond = [part for part in shapely.get_parts(thin.difference(near.buffer(0.03))) if not part.is_empty]
        far = min(beyond, key=end.shape.distance, default=end.shape)
        ends = points_of(shapely.get_coordinates(shapely.shortest_line(far, near)))
        point = complex(ends[0] if passes else ends.mean())
        links = shapely.shortest_line(Point(point.real, point.imag), floor.blockers)
        outward = points_of(shapely.get_coordinates(links))[1::2] - point
        first, *others = np.argsort(abs(outward), kind="stable")
        across = [n for n in others if (outward[n] * outward[first].conjugate()).real <= 1e-9] or others
        if not passes:
            return Pinch(0.0, point, (floor.names[first],))
        gap = floor.blockers[first].distance(floor.blockers[across[0]])
        return Pinch(gap if abs(gap - passes) < 0.05 else passes, point, (floor.names[first], floor.names[across[0]]))


def routes_of(program: Program, boxes: Boxes, shapes: Array, placed: Array) -> list[Route]:
    """From the first door to every other door, thing in use and free circle, and each winding `path`."""
    scene, colliders = program.scene, program.colliders
    paths = [r for r in scene.relations if isinstance(r, Path) and r.mode == "winding"]
    if not program.has_routes:
        return []
    floor, stops, circles = Floor(program, shapes, placed), dict[str, Stop](), list[tuple[KeepClear, Stop]]()
    for number in np.flatnonzero((colliders.demand >= 0) & placed[colliders.carrier]):
        want = program.wants[colliders.demand[number]]
        if want.origin == "clearance" and want.name != "door":
            space = stops[want.source].shape.union(shapes[number]) if want.source in stops else shapes[number]
            stops[want.source] = Stop(space, STEP.get(want.name, LEAST_STEP))
        elif isinstance(want.relation, KeepClear) and not want.relation.sources:
            circles.append((want.relation, Stop(shapes[number], 0)))

    def stop(name: str) -> Stop:
        box = boxes.take([program.index[name]])
        if program.facts[name].role == "door":
            return Stop(shapely.convex_hull(polygons_of(box._replace(core=box.core / 2))[0]), STEP["door"])
        step = STEP["raised" if program.facts[name].role == "object" and program.facts[name].z else "thing"]
        return stops.get(name) or Stop(shapely.convex_hull(polygons_of(box)[0]), step)

    doors = [door.id for door in scene.room.doors]
    origin, entry = (doors[0], stop(doors[0])) if doors else ("the open floor", None)
    routes = [
        Route(origin, name, width, floor, (entry, stop(name)))
        for names, width in (
            (doors[1:], clearance(scene.room, "route")),
            (list(stops), clearance(scene.room, "walkway")),
        )
        for name in names
        if width
    ]
    for circle, end in circles:
        if width := circle.width or clearance(scene.room, "walkway"):
            routes.append(Route(origin, str(circle.id), width, floor, (entry, end), circle if circle.width else None))
    # A route that was asked for goes all the way: a wheelchair does not shuffle sideways.
    stops = {name: end._replace(step=LEAST_STEP) for name, end in stops.items()}
    for path in paths:
        for source in (s for s in path.sources if placed[[program.index[s], program.index[path.target]]].all()):
            routes.append(Route(source, path.target, path.width, floor, (stop(source), stop(path.target)), path))
    return routes
