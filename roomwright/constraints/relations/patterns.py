"""Relations that arrange many things at once: seats, rows and grids."""

import math
from collections.abc import Collection, Iterator
from itertools import combinations, pairwise
from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, model_validator

from roomwright.constraints.constraint import (
    EXACT,
    Constraint,
    Range,
    Residual,
    backed_on,
    centre_at,
    contained,
    edge_gap,
    placed_at,
    prior,
    turned,
    within,
)
from roomwright.constraints.entities import ROOM, SIDES, Entities, Entity, wall_choices
from roomwright.constraints.measures import UNBOUNDED, Measure
from roomwright.constraints.relations.base import BACKINGS, Lattice, Relation, Roles
from roomwright.fields import Degrees, Extent, Length, Name
from roomwright.geometry.lengths import heading_of, yaw_of

SideName = Literal["front", "back", "left", "right"]

PLACE_WIDTH = 0.61
LEG_ROOM = 0.08  # kept between a table's corner and the nearest tucked chair
MOST_FREE_ORDER = 24


class Seats(Relation):
    """Chairs spread evenly along a table's sides or round it, facing it and tucked under it."""

    references: ClassVar[dict[str, Roles]] = {"target": ("object",)}
    source_roles = ("object",)
    carries = True
    lets_overlap = True
    sets_yaw = True

    kind: Literal["seats"]
    target: Name
    sides: Annotated[list[SideName], Field(min_length=1, max_length=4)] | None = None
    tuck: Length | None = None

    def annotate(self, entities: Entities) -> None:
        super().annotate(entities)
        for source in self.sources:
            entities[source].table = self.target

    def _width(self, entities: Entities) -> float:
        """The least distance between neighbouring chairs' centres."""
        widths = [entities[source].size.real for source in self.sources]
        return max(((a + b) / 2 for a, b in pairwise(widths)), default=widths[0])

    def _deal(self, entity: Entity, width: float) -> dict[complex, int]:
        """How many chairs each side takes: the long sides first, and the ends once those are full."""
        count, table = len(self.sources), entity.size
        long_sides, ends = ([1j, -1j], [-1, 1]) if table.real >= table.imag else ([-1, 1], [1j, -1j])
        fit_along = 2 * int(max(table.real, table.imag) / max(PLACE_WIDTH, width) + 0.02)
        default = long_sides if count <= fit_along else long_sides + ends
        if entity.use in ("desk", "counter") and count * width <= table.real + 0.02:
            default = [1j]
        dealt = dict.fromkeys([SIDES[side] for side in self.sides] if self.sides else default, 0)
        for _ in range(count):
            empty = [side for side, taken in dealt.items() if not taken]
            dealt[empty[0] if empty else max(dealt, key=lambda s: _side_length(table, s) / (dealt[s] + 1))] += 1
        return dealt

    def _places(self, entities: Entities) -> Iterator[tuple[complex, complex, float]]:
        """Each chair's point on the table's edge, the outward direction there, and how far it can be tucked."""
        table, count = entities[self.target], len(self.sources)
        width = self._width(entities)
        if table.round and abs(table.size.real - table.size.imag) < 0.02 and not self.sides:
            radius = table.size.real / 2
            closest = (width / 2 + 0.005) / math.tan(math.pi / max(count, 3))
            for place in range(count):
                outward = 1j * heading_of(360 * place / count)
                yield outward * radius, outward, radius - closest
            return
        dealt = self._deal(table, width)
        for outward, taken in dealt.items():
            length, across = _side_length(table.size, outward), _side_length(table.size, 1j * outward)
            pitch = max(min(length / max(taken, 1), (length - width - 2 * LEG_ROOM) / max(taken - 1, 1)), width)
            to_corner = (length - width - pitch * (taken - 1)) / 2
            has_neighbours = dealt.get(1j * outward) or dealt.get(-1j * outward)
            room = min(across / 2, to_corner if has_neighbours else UNBOUNDED) if to_corner >= 0 else 0
            for place in range(taken):
                yield outward * complex(across / 2, pitch * (place - (taken - 1) / 2)), outward, room

    def constraints(self, entities: Entities) -> Iterator[Constraint]:
        places = list(self._places(entities))
        room = min(room for _, _, room in places)
        for source, (edge, outward, _) in zip(self.sources, places, strict=True):
            depth = entities[source].size.imag
            tuck = min(0.3 * depth, room) if self.tuck is None else self.tuck
            rows = placed_at(source, self.target, edge + outward * (depth / 2 - tuck))
            yield Constraint(source, [[*rows, turned(source, self.target, yaw_of(1j * outward))]])

    def objections(self, entities: Entities) -> Iterator[str]:
        table, width = entities[self.target], self._width(entities)
        if table.round and not self.sides:
            crowded = min(room for _, _, room in self._places(entities)) < -0.3
        else:
            dealt = self._deal(table, width).items()
            crowded = any(taken > 1 and taken * width > _side_length(table.size, side) + 0.02 for side, taken in dealt)
        if crowded:
            yield f"{len(self.sources)} chairs {width:g} m wide do not fit at {self.target}; use fewer, or more sides"
        if self.tuck and self.tuck > 0.8 * min(entities[source].size.imag for source in self.sources):
            yield "tuck is over four fifths of a chair's depth, which puts its back in the table"


def _side_length(size: complex, outward: complex) -> float:
    return size.real if outward.imag else size.imag


class Run(Relation):
    """Things side by side with their backs in line, from the left as you face their fronts."""

    references: ClassVar[dict[str, Roles]] = {"target": BACKINGS}
    number = "gap"
    sets_yaw = True

    kind: Literal["row"]
    target: Name | None = None
    gap: Length = 0
    order: Literal["fixed", "free"] = "fixed"
    bends: Annotated[list[Annotated[int, Field(ge=1)]], Field(max_length=3)] | None = None
    mode: Literal["inward", "outward"] = "inward"

    @model_validator(mode="after")
    def _bends_need_an_order(self) -> Self:
        if self.order == "free" and (self.bends or self.ranged or self.share):
            raise ValueError("a row in free order is straight and has a plain gap; for an L, state a row for each leg")
        return self

    @property
    def first_leg(self) -> list[str]:
        return self.sources[: min(self.bends or [len(self.sources)])]

    def backed_sources(self) -> list[str]:
        return self.first_leg if self.target else []

    def _gap(self, one: str, two: str, entities: Entities) -> float:
        """Between two neighbours, unless a range or shared number is given. A toilet keeps its elbow room."""
        return max(self.gap, entities[one].elbow_room, entities[two].elbow_room)

    def annotate(self, entities: Entities) -> None:
        for bend in self.bends or []:
            entities[self.sources[:bend][-1]].next_run.update(self.sources[bend:])

    def without(self, gone: Collection[str]) -> Self:
        left, legs = super().without(gone), {sum(s not in gone for s in self.sources[:n]) for n in self.bends or []}
        return left.model_copy(update={"bends": sorted(legs - {0, len(left.sources)})}) if legs else left

    def marker_entity(self, entities: Entities) -> Entity | None:
        if self.order == "fixed":
            return None
        pieces = [entities[source] for source in self.sources]
        extra = sum(2 * max(piece.elbow_room - self.gap, 0) for piece in pieces)
        return Entity("point", complex(sum(piece.size.real + self.gap for piece in pieces) - self.gap + extra, 0))

    def constraints(self, entities: Entities) -> Iterator[Constraint]:
        head = self.sources[0] if self.order == "fixed" else self.marker
        if self.target:
            walls = wall_choices(self.target, entities, sum(entities[source].size.real for source in self.first_leg))
            ends = [self.first_leg[-1]] if self.order == "fixed" else []
            on_wall = [[*backed_on(head, w), *(row for end in ends for row in within(end, w, 1))] for w in walls]
            yield Constraint(self.sources[0], on_wall)
        if self.order == "free":
            # Packed into a frame exactly as long as the run, the pieces can leave no gap, whatever their order.
            yield from (Constraint(source, [backed_on(source, head)]) for source in self.sources)
            for one, two in combinations(self.sources, 2):
                if gap := self._gap(one, two, entities):
                    yield Constraint(two, [[Residual("gap", Measure.GAP, two, one, (gap, UNBOUNDED))]])
            return
        for count, (last, source) in enumerate(pairwise(self.sources), 1):
            bounds = self.bounds if self.ranged or self.share else (self._gap(last, source, entities),) * 2
            yield Constraint(source, [self._joint(source, last, bounds, bent=count in (self.bends or []))])

    def _joint(self, source: str, last: str, gap: Range, bent: bool) -> list[Residual]:
        if not bent:
            backs = Residual("offset of backs", Measure.OFFSET, source, last, EXACT, -1j, 1, -1)
            return [edge_gap(source, last, -1, gap, True), backs, turned(source, last)]
        outer_ends = Residual("offset at the bend", Measure.OFFSET, source, last, EXACT, -1, 1, -1)
        side, angle = (1j, -90) if self.mode == "inward" else (-1j, 90)
        return [edge_gap(source, last, side, gap, True), outer_ends, turned(source, last, angle)]

    def objections(self, entities: Entities) -> Iterator[str]:
        if any(bend >= len(self.sources) for bend in self.bends or []):
            yield f"bends count the pieces before each bend, so they must be under {len(self.sources)}"
        if self.order == "free" and any(entities[source].role != "object" for source in self.sources):
            yield "a row in free order takes objects, not units; give order fixed"
        if self.order == "free" and len(self.sources) > MOST_FREE_ORDER:
            yield f"a row in free order is limited to {MOST_FREE_ORDER} pieces"


def _middle_of_room(entities: Entities) -> float:
    ends = [end.real for entity in entities.values() if entity.role == "wall" for end in entity.outline]
    return (min(ends) + max(ends)) / 2


class Grid(Relation):
    """Things on a regular lattice. With `columns` it is a full block; without, cells that are in the way are skipped.

    A unit stands on the lattice by its anchor, so that the gaps are between tables, not between their chairs.
    """

    references: ClassVar[dict[str, Roles]] = {"target": ("zone",)}
    sets_yaw = True

    kind: Literal["grid"]
    target: Name | None = None
    gap: Length = 0.9
    gap_y: Length | None = None
    columns: Annotated[int, Field(ge=1)] | None = None
    angle: Degrees = 0
    pitch: Annotated[list[Extent], Field(min_length=2, max_length=2)] | None = None

    def marker_entity(self, entities: Entities) -> Entity | None:
        return Entity("point")

    def lattice(self, entities: Entities) -> Lattice | None:
        return Lattice(self.sources, self.marker, self._pitch(entities), self.target, not self.columns)

    def _pitch(self, entities: Entities) -> complex:
        if self.pitch:
            return complex(*self.pitch)
        sizes = [entities[entities[source].anchor or source].size for source in self.sources]
        gap_y = self.gap if self.gap_y is None else self.gap_y
        return complex(max(size.real for size in sizes) + self.gap, max(size.imag for size in sizes) + gap_y)

    def constraints(self, entities: Entities) -> Iterator[Constraint]:
        pitch, frame = self._pitch(entities), self.target or ROOM
        columns = min(self.columns or 1, len(self.sources))
        rows = math.ceil(len(self.sources) / columns)
        yield Constraint(self.sources[0], [[turned(self.marker, frame, self.angle)]])
        if self.columns and self.target:
            yield from (prior(self.sources[0], [row]) for row in placed_at(self.marker, frame, 0))
        elif self.angle % 180 == 0:  # so that the two halves can mirror each other
            centred = centre_at("offset", self.marker, frame, 1, 0 if self.target else _middle_of_room(entities))
            centred = centred if self.columns else centred._replace(period=pitch.real / 2)
            yield prior(self.sources[0], [centred])
        for place, source in enumerate(self.sources):
            anchor = entities[source].anchor or source
            if self.columns:
                row, column = divmod(place, columns)
                cell = complex((column - (columns - 1) / 2) * pitch.real, ((rows - 1) / 2 - row) * pitch.imag)
                lattice = placed_at(anchor, self.marker, cell)
            else:
                lattice = [
                    centre_at("offset from the grid", anchor, self.marker, axis, 0)._replace(period=period)
                    for axis, period in ((1, pitch.real), (1j, pitch.imag))
                ]
            zone = contained(source, self.target, entities) if self.target else []
            yield Constraint(source, [[*lattice, turned(anchor, self.marker), *zone]])
