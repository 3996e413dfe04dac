"""Whether people can walk where they need to, and what stops them.

A walker is a disc on the floor plane. Its configuration space is the free floor eroded by its radius, and each
connected piece of that is a *lane*. A route is open when one lane meets the goal regions of both its ends, so every
part of it is real floor: there is no last step that could pass through something.
"""

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import NamedTuple

import numpy as np
import shapely
from shapely import LineString, Point, Polygon
from shapely.geometry.base import BaseGeometry

from roomwright.constraints.constraint import Space
from roomwright.constraints.entities import FITTED, HEADROOM
from roomwright.constraints.measures import TOLERANCE
from roomwright.constraints.relations.base import Relation
from roomwright.constraints.relations.placement import FLUSH
from roomwright.geometry.boxes import Array, Boxes
from roomwright.geometry.polygons import points_of, polygons_of, rectangle, xy
from roomwright.layout.colliders import Layer
from roomwright.layout.problem import Problem
from roomwright.layout.room import low_ceilings, strip_before

USING_REACH = 0.15  # metres from a walker's edge to the face of the thing that they use
TOUCHING_REACH, RAISED_REACH = 0.3, 0.7  # to a thing that has no clear space: on the floor, and off it
ARM_WIDTH = 0.05  # a narrower slit cannot be reached through
SIDLING_DISTANCE = 1.5  # the furthest that someone shuffles sideways from the walkway into a seat
SEAT_DEPTH = 0.3  # of the part of a seat's end that one can sit down on
CHEST_HEIGHT, CHEST_DEPTH = 1.1, 0.45  # knees pass a narrower gap than this, but only beside something lower
SQUEEZE = 0.35  # what cannot be reached through a gap this wide is cut off
DOORWAY_NARROWING = 0.1  # ADA 403.5.1 lets a route of 0.915 m narrow to 0.815 m at a door
ONE_PERSON = 0.915  # a wider straight aisle is for passing inside the room, and asks no more of its door
ARC_SEGMENTS = 12  # with fewer, a walker cuts corners by millimetres
NO_DOOR = "the open floor"


class Destination(NamedTuple):
    """One end of a route. `goal(width)` is where the centre of a walker of that width must come to.

    `sidling` is the narrower width at which a seat may be approached, in metres.
    """

    goal: Callable[[float], BaseGeometry]
    sidling: float = math.inf


class Pinch(NamedTuple):
    """The narrowest point of the widest way through, and the things on either side of it."""

    width: float
    point: complex
    between: tuple[str, ...]


class NarrowDoor(NamedTuple):
    """A door narrower than the clearance profile requires, or than the route that `relation` states from `source`."""

    door: str
    width: float
    required: float
    relation: Relation | None = None
    source: str = ""


def wall_segments(problem: Problem) -> dict[str, LineString]:
    return {name: LineString(xy(np.array(f.outline))) for name, f in problem.entities.items() if f.role == "wall"}


def _pieces(area: BaseGeometry) -> Array:
    pieces = shapely.get_parts(area)
    return pieces[shapely.area(pieces) > 0]


def _eroded(area: BaseGeometry, width: float) -> BaseGeometry:
    return area.buffer(-max(width - TOLERANCE, 0.004) / 2, quad_segs=ARC_SEGMENTS)


class Floor:
    """The floor that has `HEADROOM` over it and nothing on it, and the lanes of walkers of any width."""

    def __init__(self, problem: Problem, shapes: Array, placed: Array) -> None:
        colliders, room = problem.colliders, problem.scene.room
        solid = (colliders.layer & (Layer.SOLID | Layer.OBSTACLE) > 0) & (colliders.bottom < HEADROOM - 1e-3)
        numbers = np.flatnonzero(solid & placed[colliders.carrier])
        low = list(low_ceilings(room, problem.entities, min(HEADROOM, room.height)))
        walls = wall_segments(problem)
        self.names = [*(colliders.records[n].owner for n in numbers), *(f"the slope of {w}" for w, _ in low), *walls]
        self._outline, self._solids = problem.floor, np.array([*shapes[numbers], *(strip for _, strip in low)], object)
        self._tops = np.append(colliders.top[numbers], [room.height] * len(low))
        self.blockers = np.array([*self._solids, *walls.values()], object)
        self.free = self.free_above(0.0)
        self._lanes: dict[float, Array] = {}
        self._reached: dict[tuple[Destination | None, float, float], Array] = {}

    def free_above(self, height: float, but: Collection[str] = ()) -> BaseGeometry:
        """The room less whatever rises above `height`, except the things named."""
        counted = (self._tops > height) & ~np.isin(self.names[: len(self._solids)], list(but))
        return self._outline.difference(shapely.union_all(self._solids[counted]))

    def lanes(self, width: float) -> Array:
        if width not in self._lanes:
            self._lanes[width] = _pieces(_eroded(self.free, width))
            shapely.prepare(self._lanes[width])
        return self._lanes[width]

    @cached_property
    def _chest_lanes(self) -> BaseGeometry:
        return _eroded(self.free_above(CHEST_HEIGHT), CHEST_DEPTH)

    def _sidled(self, walked: Array, width: float) -> Array:
        """The narrower lanes that lead a few steps off those `walked`, with room for the chest above the knees."""
        walkway = shapely.multipolygons(walked)
        near = shapely.buffer(shapely.simplify(walkway, 0.02), SIDLING_DISTANCE, quad_segs=4)
        chest = _pieces(shapely.intersection(self._chest_lanes, near))
        lean = max(CHEST_DEPTH - width, 0) / 2 + TOLERANCE
        knees = shapely.buffer(shapely.multipolygons(chest[shapely.intersects(chest, walkway)]), lean, quad_segs=2)
        lanes = _pieces(shapely.intersection(shapely.multipolygons(self.lanes(width)), knees))
        return lanes[shapely.intersects(lanes, walkway)]

    def reached(self, start: Destination | None, width: float, sidling: float = math.inf) -> Array:
        """The lanes that a walker can keep to from `start`; with `sidling`, also the gaps within a few steps of them.

        With no start, the largest lane stands for the way in.
        """
        if (key := (start, width, sidling)) not in self._reached:
            lanes = self.lanes(width)
            if sidling < width:
                self._reached[key] = self._sidled(self.reached(start, width), sidling)
            elif start:
                self._reached[key] = lanes[shapely.intersects(lanes, start.goal(width))]
            else:
                self._reached[key] = lanes[shapely.area(lanes) >= shapely.area(lanes).max(initial=0)]
            shapely.prepare(self._reached[key])
        return self._reached[key]

    def joins(self, start: Destination | None, end: Destination, width: float) -> bool:
        if shapely.intersects(self.reached(start, width), end.goal(width)).any():
            return True
        if end.sidling >= width or not len(self.reached(start, width)):
            return False
        return bool(shapely.intersects(self.reached(start, width, end.sidling), end.goal(end.sidling)).any())


@dataclass
class Route:
    """A way of `width` metres that a clearance asks for, or `relation`. `space` is the collider that it serves."""

    start: str
    end: str
    width: float
    floor: Floor
    ends: tuple[Destination | None, Destination]
    relation: Relation | None = None
    space: int | None = None
    place: str = ""  # which part of `end`, in words, where it has several

    @cached_property
    def open(self) -> bool:
        return self.floor.joins(*self.ends, self.width)

    @cached_property
    def cut_off(self) -> bool:
        """Whether nobody could even squeeze through."""
        return not (self.open or self.floor.joins(*self.ends, min(SQUEEZE, self.width)))

    @property
    def lane(self) -> Polygon:
        """The lane of an open route that comes nearest to its end."""
        lanes = self.floor.reached(self.ends[0], self.width)
        lane: Polygon = lanes[shapely.distance(lanes, self.ends[1].goal(self.width)).argmin()]
        return lane

    def _bisect(self, passes: float, fails: float, precision: float) -> tuple[float, float]:
        while fails - passes > precision:
            middle = (passes + fails) / 2
            passes, fails = (middle, fails) if self.floor.joins(*self.ends, middle) else (passes, middle)
        return passes, fails

    def widest(self) -> float:
        """The width of the largest walker that an open route takes all the way."""
        left, bottom, right, top = self.floor.free.bounds
        return self._bisect(self.width, min(right - left, top - bottom) + 2 * TOLERANCE, 0.002)[1] - TOLERANCE

    @cached_property
    def pinch(self) -> Pinch:
        floor, (start, end) = self.floor, self.ends
        passes, fails = self._bisect(0.0, self.width, 0.015)
        goal, near = end.goal(fails), shapely.union_all(floor.reached(start, fails))
        near = (start or end).goal(fails) if near.is_empty else near
        # The way narrows where the floor that only the thinner walker reaches begins.
        thin = shapely.union_all(floor.reached(start, passes)) if passes else goal
        far = min(_pieces(thin.difference(near.buffer(0.03))), key=goal.distance, default=goal)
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


def _standing_in(space: Space, centre: complex, heading: complex, width: float) -> BaseGeometry:
    """Where the centre of a walker is when they stand in a clear space and can use its owner, whose pose is given.

    A walker of radius r who is wider than the space's depth d can only come to its mouth. Their centre is then
    sqrt(r² - d²/4) short of it, so the region is lengthened by that much at each end.
    """
    radius = width / 2
    if not space.outward:
        return rectangle(centre + heading * space.centre, heading, space.size / 2)
    free_depth = min([space.depth, *(depth for _, depth in space.waived)])
    short = min(math.sqrt(max(radius**2 - free_depth**2 / 4, 0)), radius - TOLERANCE)
    near, far = 0.0, radius + min(USING_REACH, space.depth)  # from the owner's face
    if space.access == "slide":
        near, short = -SEAT_DEPTH, radius + 2 * TOLERANCE
    middle = centre + heading * (space.centre + space.outward * (near + far - space.depth) / 2)
    return rectangle(middle, heading * space.outward, complex((far - near) / 2, space.length / 2 + short))


class Routes:
    """The routes that one layout needs. `shapes` has each collider's polygon, and `placed` which things have a pose."""

    def __init__(self, problem: Problem, boxes: Boxes, shapes: Array, placed: Array) -> None:
        self.problem, self.boxes, self.shapes, self.placed = problem, boxes, shapes, placed
        self.floor, self.room = Floor(problem, shapes, placed), problem.scene.room
        doors = self.room.doors
        self.origin = doors[0].id if doors else NO_DOOR
        self.entrance = self._at_door(self.origin) if doors else None
        colliders = problem.colliders
        self._fitted = {name: entity.use for name, entity in problem.entities.items() if entity.use in FITTED}
        self._spaces = {
            number: space
            for number in np.flatnonzero((colliders.constraint >= 0) & placed[colliders.carrier]).tolist()
            if (space := colliders.records[number].whole_space) and space.access != "none"
        }

    def _at_door(self, name: str) -> Destination:
        return Destination(cache(lambda width: strip_before(self.problem.entities[name], width / 2 + 2 * TOLERANCE)))

    def _in_space(self, number: int) -> Destination:
        space, carrier = self._spaces[number], self.problem.colliders.carrier[number]
        goal = cache(partial(_standing_in, space, self.boxes.centre[carrier], self.boxes.heading[carrier]))
        return Destination(goal, math.inf if space.access == "walk" else self.problem.clearances["sidling"] or math.inf)

    def _within_reach(self, name: str) -> Destination:
        """For a thing with no clear space. An arm passes over what is lower than a raised thing, and nothing else."""
        problem, entity = self.problem, self.problem.entities[name]
        shape = shapely.convex_hull(polygons_of(self.boxes.take([problem.index[name]]))[0])
        own = problem.hierarchy.objects_in(name)
        height, reach = (entity.top, RAISED_REACH) if entity.z else (0.0, TOUCHING_REACH)
        beneath = [support for support, loads in problem.loads.items() if name in loads]
        passable = _eroded(self.floor.free_above(height, [*own, *beneath]), ARM_WIDTH)

        def goal(width: float) -> BaseGeometry:
            pieces = _pieces(passable.intersection(shape.buffer(width / 2 + reach)))
            touching = pieces[shapely.dwithin(pieces, shape, ARM_WIDTH)]
            return shapely.union_all(touching) if len(touching) else shape.centroid

        return Destination(cache(goal))

    def _at(self, name: str) -> Destination:
        """An end of a stated route, which goes all the way at its full width: a wheelchair does not sidle."""
        if self.problem.entities[name].role == "door":
            return self._at_door(name)
        spaces = [self._in_space(number) for number, space in self._spaces.items() if space.carrier == name]
        if not spaces:
            return self._within_reach(name)
        return Destination(cache(lambda width: shapely.union_all([space.goal(width) for space in spaces])))

    def _is_blind(self, name: str) -> bool:
        """Whether this is a counter in the corner of a kitchen, with the next run of units square across its front."""
        if self._fitted.get(name) != "counter":
            return False
        problem, box = self.problem, self.boxes.take(self.problem.index[name])
        front = rectangle(box.centre + 1j * box.heading * box.half.imag, box.heading, complex(box.half.real / 2, FLUSH))
        across = [
            unit for unit in self._fitted if abs((self.boxes.heading[problem.index[unit]] / box.heading).real) < 0.02
        ]
        return bool(shapely.intersects(self.shapes[[problem.colliders.body[unit] for unit in across]], front).any())

    def from_entrance(self, end: str, width: float, destination: Destination) -> Route:
        return Route(self.origin, end, width, self.floor, (self.entrance, destination))

    def between_doors(self) -> Iterator[Route]:
        for door in self.room.doors[1:] if (width := self.problem.clearances["route"]) else []:
            yield self.from_entrance(door.id, width, self._at_door(door.id))

    def to_clear_spaces(self) -> Iterator[Route]:
        """To every space that someone stands in, of every option; and to each circle that is kept clear."""
        problem, walkway = self.problem, self.problem.clearances["walkway"]
        for number, space in self._spaces.items():
            relation = problem.constraints[problem.colliders.constraint[number]].relation
            if space.radius:
                stated = relation.route_width if relation else None
                inner = self.shapes[number]
                goal = Destination(partial(_inside_circle, inner.centroid, space.radius))
                route = self.from_entrance(space.carrier.lstrip("#"), stated or walkway, goal)
                route.relation = relation if stated else None
            elif self._is_blind(space.carrier):
                continue
            else:
                route = self.from_entrance(space.carrier, walkway, self._in_space(number))
                route.place = space.what
            route.space = number
            yield from [route] if route.width else []

    def stated(self) -> Iterator[Route]:
        index = self.problem.index
        for relation in self.problem.scene.relations:
            for start, end in relation.winding_routes():
                if self.placed[[index[start], index[end]]].all():
                    ends = self._at(start), self._at(end)
                    yield Route(start, end, relation.route_width or 0, self.floor, ends, relation)


def _inside_circle(centre: Point, radius: float, width: float) -> BaseGeometry:
    return centre.buffer(max(radius - width / 2, 2 * TOLERANCE))


def narrow_doors(problem: Problem) -> Sequence[NarrowDoor]:
    """No layout changes these, so they are judged apart from the floor."""
    room = problem.scene.room
    widths = {door.id: door.width for door in room.doors}
    asked = [NarrowDoor(name, width, problem.clearances["doorway"]) for name, width in widths.items()]
    for relation in (relation for relation in problem.scene.relations if relation.route_width):
        is_aisle = bool(relation.sources) and not relation.winding_routes()
        required = min(relation.route_width or 0, ONE_PERSON if is_aisle else math.inf) - DOORWAY_NARROWING
        for source in relation.sources or [relation.marker]:
            ends = [source, *relation.named.values()] if relation.sources else list(widths)[:1]
            asked += [NarrowDoor(end, widths[end], required, relation, source) for end in ends if end in widths]
    return [door for door in asked if door.width < door.required - TOLERANCE - 1e-9]
