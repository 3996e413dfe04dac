"""The floor that each door and each thing in use needs, which nobody has to state."""

from collections import defaultdict
from collections.abc import Iterator

import shapely

from roomwright.catalog.categories import L_ARM
from roomwright.layout.facts import FITTED, is_a, use_of
from roomwright.layout.profiles import clearance
from roomwright.layout.room import hinge_of
from roomwright.layout.waivers import Waivers, placements
from roomwright.relations.demands import Access, Demand, Fact, Facts, Space
from roomwright.relations.patterns import Run, Seats
from roomwright.relations.placement import Corner
from roomwright.relations.spaces import strip_beside
from roomwright.schemas.room import Door, Room
from roomwright.schemas.scene import Item, Scene

DOUBLE_BED = 1.25  # metres wide
FIXTURE_WIDTH = 0.76  # of the space before a toilet or basin
BEDSIDE_SHARE = 0.6  # of the bed's length, from its foot: the head end is for a table
DRAWN_UP = 0.6  # a chair that relations hold this near a table is a chair at that table
PULL_SIDE_EXTRA = 0.305  # ADA 404.2.4.1: 60 in before a door that is pulled, against 48 in
TRANSFER_DEPTH = 1.42  # ADA 604.3.1: 56 in from the rear wall
SIDE_WALL_SLACK = 0.05  # ADA 604.2: the toilet's centre line is 16 to 18 in from the side wall
TABLES = ("table", "desk", "counter")

Options = list[list[Space]]


def _before_door(room: Room, door: Door, fact: Fact) -> Iterator[tuple[str, Space]]:
    depth, latch = clearance(room, "door"), clearance(room, "latch")
    if depth:
        yield "door", strip_beside(door.id, fact, "front", depth)._replace(may_cross_walls=True)
    if depth and latch and door.swing == "in":
        away_from_hinge = ((fact.centre - hinge_of(door, fact)) / fact.heading).real / (door.width / 2)
        space = strip_beside(
            door.id, fact, "front", depth + PULL_SIDE_EXTRA, door.width + latch, away_from_hinge * latch / 2
        )
        yield "latch", space._replace(what="space to pull it open", bars_obstacles=True)


def _beside_toilet(room: Room, item: Item, fact: Fact) -> Iterator[tuple[str, Options]]:
    """These are the minima of building codes, so no relation waives them."""
    if fact.elbow_room:
        yield "toilet_side", [[strip_beside(item.id, fact, side, fact.elbow_room) for side in ("left", "right")]]
    if (width := clearance(room, "transfer")) and is_a(item, "toilet"):
        near, ahead = clearance(room, "toilet_side"), 0.5j * (TRANSFER_DEPTH - fact.size.imag)
        shifts = [side * (width / 2 - wall) for wall in (near, near + SIDE_WALL_SLACK) for side in (-1, 1)]
        size = complex(width, TRANSFER_DEPTH)
        yield "transfer", [[Space("space to transfer", item.id, size, shift + ahead)] for shift in shifts]


def _bedside(name: str, fact: Fact, depth: float, both: bool) -> Options:
    length = fact.size.imag * BEDSIDE_SHARE
    sides = [strip_beside(name, fact, side, depth, length, (fact.size.imag - length) / 2) for side in ("left", "right")]
    return [sides] if both else [[side] for side in sides]


def _in_the_crook(item: Item, fact: Fact, depth: float) -> Space:
    """Before the back arm of an L, beside the other arm."""
    arm, side = L_ARM * min(item.size[:2]), 1 if item.shape == "l_right" else -1
    centre = complex(-side * arm / 2, arm + (depth - fact.size.imag) / 2)
    return Space("space at its front", item.id, complex(fact.size.real - arm, depth), centre, outward=1j)


class _InUse:
    """The clear spaces of a scene's objects."""

    def __init__(self, scene: Scene, facts: Facts, waivers: Waivers) -> None:
        self.room, self.facts, self.waivers = scene.room, facts, waivers
        self.uses = {item.id: use_of(item) for item in scene.objects}
        self.table_of = {chair: r.target for r in scene.relations if isinstance(r, Seats) for chair in r.sources}
        self.faced = set(self.table_of.values())  # tables whose sitters' own spaces stand for theirs
        for chair in [name for name, use in self.uses.items() if use == "chair" and name not in self.table_of]:
            for table in (name for name in waivers.tied_to(chair) if self.uses[name] in TABLES):
                own, tables = placements(waivers.pair(chair, table))
                if len(tables) and shapely.dwithin(tables, own, DRAWN_UP).all():
                    self.table_of[chair] = table
                    ahead = shapely.LineString([(0, 0), (0, facts[chair].size.imag + DRAWN_UP)])
                    self.faced |= {table} if shapely.intersects(tables, ahead).all() else set()
        self.shower_seats = frozenset(item.id for item in scene.objects if is_a(item, "shower_seat"))
        self.next_runs = defaultdict[str, set[str]](set)
        for counter, run in self._next_runs(scene):
            self.next_runs[counter] |= run

    def _next_runs(self, scene: Scene) -> Iterator[tuple[str, frozenset[str]]]:
        """Each counter in a corner or at a bend, with the fitted units that are meant to turn across its front."""
        backed = [name for relation in scene.relations for name in relation.backed_sources()]
        for relation in scene.relations:
            corners = dict.fromkeys(relation.sources, backed) if isinstance(relation, Corner) else {}
            for bend in (relation.bends or []) if isinstance(relation, Run) else []:
                corners[relation.sources[bend - 1]] = relation.sources[bend:]
            for name, run in corners.items():
                if self.uses.get(name) == "counter":
                    yield name, frozenset(unit for unit in run if self.uses.get(unit) in FITTED and unit != name)

    def _options(self, item: Item, use: str, depth: float) -> Options:
        fact, table = self.facts[item.id], self.table_of.get(item.id)
        if table:
            if self.uses[table] == "desk" and item.clearance is None:
                depth = max(clearance(self.room, "desk") - 0.7 * fact.size.imag, 0.1)
            return [[strip_beside(item.id, fact, "back", depth)]]
        if use == "bed":
            both = fact.size.real >= DOUBLE_BED and self.room.clearances == "comfortable"
            return _bedside(item.id, fact, depth, both)
        if use in ("play", "cue"):
            return [[Space("space round it", item.id, fact.size + depth * (2 + 2j))]]
        if use in ("toilet", "basin"):
            return [[strip_beside(item.id, fact, "front", depth, max(fact.size.real, FIXTURE_WIDTH))]]
        if item.shape.startswith("l_"):
            return [[_in_the_crook(item, fact, depth)]]
        return [[strip_beside(item.id, fact, "front", depth)]]

    def spaces_of(self, item: Item) -> Iterator[tuple[str, Options]]:
        fact, use, by_default = self.facts[item.id], self.uses[item.id], item.clearance is None
        use = "chair" if item.id in self.table_of else "seat" if use == "chair" else use
        depth = clearance(self.room, use) if item.clearance is None else item.clearance
        if use == "toilet" and item.clearance != 0:
            yield from _beside_toilet(self.room, item, fact)
        if use == "area" and by_default:
            options = [[Space("floor", item.id, fact.size, ignores=self.shower_seats)]]
        elif not depth or (by_default and fact.z > 0 and use not in ("board", "basin")):
            return
        elif by_default and use == "desk" and item.id in self.faced:
            return  # its chair's space is on whichever side the chair is
        else:
            options = self._options(item, use, depth)
        access: Access = "sidle" if use in ("chair", "seat") else "walk"
        if use == "seat" and (self.uses[item.id] == "chair" or is_a(item, "bench") or is_a(item, "banquette")):
            access = "slide"
        run = self.next_runs[item.id] if by_default else set()
        options = self.waivers.applied(item.id, options)
        yield use, [[s._replace(access=access, ignores=s.ignores | run) for s in option] for option in options]


def clear_spaces(scene: Scene, facts: Facts, waivers: Waivers) -> Iterator[tuple[str, Demand]]:
    """Each demand for floor, with the name of the clearance that makes it."""
    for door in scene.room.doors:
        for name, space in _before_door(scene.room, door, facts[door.id]):
            yield name, Demand(door.id, [[space]])
    in_use = _InUse(scene, facts, waivers)
    for item in scene.objects:
        yield from ((name, Demand(item.id, options)) for name, options in in_use.spaces_of(item))
