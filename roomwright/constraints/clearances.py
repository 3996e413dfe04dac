"""The floor that each door and each thing in use needs, which nobody has to state."""

from collections.abc import Iterator

import shapely

from roomwright.catalog.categories import L_ARM
from roomwright.constraints.constraint import WEIGHTS, Access, Constraint, Space, strip_beside
from roomwright.constraints.entities import FITTED, Entities, Entity
from roomwright.constraints.profiles import Clearances
from roomwright.constraints.waivers import Waivers, placements

DOUBLE_BED = 1.25  # metres wide
FIXTURE_WIDTH = 0.76  # of the space before a toilet or basin
BEDSIDE_SHARE = 0.6  # of the bed's length, from its foot: the head end is for a table
DRAWN_UP = 0.6  # a chair that relations hold this near a table is a chair at that table
PULL_SIDE_EXTRA = 0.305  # ADA 404.2.4.1: 60 in before a door that is pulled, against 48 in
TRANSFER_DEPTH = 1.42  # ADA 604.3.1: 56 in from the rear wall
SIDE_WALL_SLACK = 0.05  # ADA 604.2: the toilet's centre line is 16 to 18 in from the side wall
TABLES = ("table", "desk", "counter")

Options = list[list[Space]]


def _before_door(name: str, door: Entity, clearances: Clearances) -> Iterator[tuple[str, Options]]:
    depth, latch = clearances["door"], clearances["latch"]
    if depth:
        yield "door", [[strip_beside(name, door, "front", depth)._replace(may_cross_walls=True)]]
    if depth and latch and door.hinge is not None:
        slide = ((door.centre - door.hinge) / door.heading).real / door.size.real * latch
        space = strip_beside(name, door, "front", depth + PULL_SIDE_EXTRA, door.size.real + latch, slide)
        yield "latch", [[space._replace(what="space to pull it open", bars_obstacles=True)]]


def _beside_toilet(name: str, toilet: Entity, clearances: Clearances) -> Iterator[tuple[str, Options]]:
    """These are the minima of building codes, so no relation waives them."""
    if toilet.elbow_room:
        yield "toilet_side", [[strip_beside(name, toilet, side, toilet.elbow_room) for side in ("left", "right")]]
    if (width := clearances["transfer"]) and toilet.is_a("toilet"):
        near, ahead = clearances["toilet_side"], 0.5j * (TRANSFER_DEPTH - toilet.size.imag)
        shifts = [side * (width / 2 - wall) for wall in (near, near + SIDE_WALL_SLACK) for side in (-1, 1)]
        size = complex(width, TRANSFER_DEPTH)
        yield "transfer", [[Space("space to transfer", name, size, shift + ahead)] for shift in shifts]


def _bedside(name: str, bed: Entity, depth: float, both: bool) -> Options:
    length = bed.size.imag * BEDSIDE_SHARE
    sides = [strip_beside(name, bed, side, depth, length, (bed.size.imag - length) / 2) for side in ("left", "right")]
    return [sides] if both else [[side] for side in sides]


def _in_the_crook(name: str, entity: Entity, depth: float) -> Space:
    """Before the back arm of an L, beside the other arm."""
    arm = L_ARM * min(entity.size.real, entity.size.imag)
    centre = complex(-entity.long_arm * arm / 2, arm + (depth - entity.size.imag) / 2)
    return Space("space at its front", name, complex(entity.size.real - arm, depth), centre, outward=1j)


class _InUse:
    """The clear spaces of a room's objects."""

    def __init__(self, entities: Entities, clearances: Clearances, waivers: Waivers) -> None:
        self.entities, self.clearances, self.waivers = entities, clearances, waivers
        self.table_of = {name: entity.table for name, entity in entities.items() if entity.table}
        self.faced = set(self.table_of.values())  # tables whose sitters' own spaces stand for theirs
        for chair in (name for name, entity in entities.items() if entity.use == "chair" and not entity.table):
            for table in (name for name in waivers.tied_to(chair) if entities[name].use in TABLES):
                own, tables = placements(waivers.pair(chair, table))
                if len(tables) and shapely.dwithin(tables, own, DRAWN_UP).all():
                    self.table_of[chair] = table
                    ahead = shapely.LineString([(0, 0), (0, entities[chair].size.imag + DRAWN_UP)])
                    self.faced |= {table} if shapely.intersects(tables, ahead).all() else set()
        self.shower_seats = frozenset(name for name, entity in entities.items() if entity.is_a("shower_seat"))

    def _options(self, name: str, use: str, depth: float) -> Options:
        entity = self.entities[name]
        if table := self.table_of.get(name):
            if self.entities[table].use == "desk" and entity.clearance is None:
                depth = max(self.clearances["desk"] - 0.7 * entity.size.imag, 0.1)
            return [[strip_beside(name, entity, "back", depth)]]
        if use == "bed":
            both = entity.size.real >= DOUBLE_BED and self.clearances.profile == "comfortable"
            return _bedside(name, entity, depth, both)
        if use in ("play", "cue"):
            return [[Space("space round it", name, entity.size + depth * (2 + 2j))]]
        if use in ("toilet", "basin"):
            return [[strip_beside(name, entity, "front", depth, max(entity.size.real, FIXTURE_WIDTH))]]
        return [[_in_the_crook(name, entity, depth) if entity.long_arm else strip_beside(name, entity, "front", depth)]]

    def spaces_of(self, name: str) -> Iterator[tuple[str, Options]]:
        entity = self.entities[name]
        use = "chair" if name in self.table_of else "seat" if entity.use == "chair" else entity.use
        by_default, depth = (
            entity.clearance is None,
            self.clearances[use] if entity.clearance is None else entity.clearance,
        )
        if use == "toilet" and entity.clearance != 0:
            yield from _beside_toilet(name, entity, self.clearances)
        if use == "area" and by_default:
            options = [[Space("floor", name, entity.size, ignores=self.shower_seats)]]
        elif not depth or (by_default and entity.z > 0 and use not in ("board", "basin")):
            return
        elif by_default and use == "desk" and name in self.faced:
            return  # its chair's space is on whichever side the chair is
        else:
            options = self._options(name, use, depth)
        access: Access = "sidle" if use in ("chair", "seat") else "walk"
        if use == "seat" and (entity.use == "chair" or entity.is_a("bench", "banquette")):
            access = "slide"
        run = {
            unit for unit in entity.next_run if by_default and use == "counter" and self.entities[unit].use in FITTED
        }
        options = self.waivers.applied(name, options)
        yield use, [[s._replace(access=access, ignores=s.ignores | run) for s in option] for option in options]


def clear_spaces(entities: Entities, clearances: Clearances, waivers: Waivers) -> Iterator[Constraint]:
    """A constraint for each piece of floor, named for the clearance that asks for it."""
    in_use = _InUse(entities, clearances, waivers)
    for name, entity in entities.items():
        if entity.role in ("door", "object"):
            spaces = _before_door(name, entity, clearances) if entity.role == "door" else in_use.spaces_of(name)
            yield from (
                Constraint(name, options, "clearance", WEIGHTS["clearance"], name=use) for use, options in spaces
            )
