"""The one form that every relation, clearance and prior takes: residuals to keep in range, and floor to keep empty."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

from roomwright.constraints.entities import BODY_HEIGHT, ROOM, SIDES, Entities, Entity
from roomwright.constraints.measures import TOLERANCE, UNBOUNDED, Measure, Terms

if TYPE_CHECKING:
    from roomwright.constraints.relations.base import Relation

Access = Literal["none", "walk", "sidle", "slide"]  # one slides onto a seat without arms from its end
Origin = Literal["relation", "share", "tie", "clearance", "prior"]
Range = tuple[float, float]

EXACT: Range = (0.0, 0.0)
AT_MOST_ZERO: Range = (-UNBOUNDED, 0.0)
MUST = 100.0
WEIGHTS = {"must": MUST, "should": 1.0, "clearance": 0.3, "prefer": 0.1, "prior": 0.02}  # the cost of giving each up


class Residual(NamedTuple):
    """A measure m of `source` in `target`'s frame, held to `bounds`: r = m - clip(m, low, high), in metres or degrees.

    `axis`, `own` and `other` are the constants of `Measure.OFFSET`. A `period` makes m cyclic. `what` names it in
    messages, and `is_number` marks the value that a relation's `share` acts on.
    """

    what: str
    measure: Measure
    source: str
    target: str
    bounds: Range = EXACT
    axis: complex = 1
    own: float = 0
    other: float = 0
    period: float = UNBOUNDED
    is_number: bool = False
    minus: str = ROOM  # the frame whose x, a shared number, is taken from m


def terms_of(rows: Sequence[Residual]) -> Terms:
    """As numpy arrays of shape [rows]."""
    numbers = [(row.own, row.other, *row.bounds, row.period, TOLERANCE if row.period == 360 else 1) for row in rows]
    return Terms(np.array([row.axis for row in rows], complex), *np.array(numbers, float).reshape(-1, 6).T.copy())


class Space(NamedTuple):
    """Floor that stays empty between two `heights`: a box in `carrier`'s frame, or a strip from its centre to `to`'s.

    Lengths are metres. A strip along one of the carrier's sides has that side's direction as `outward`.
    """

    what: str
    carrier: str
    size: complex
    centre: complex = 0
    radius: float = 0
    heights: Range = (0.0, BODY_HEIGHT)
    ignores: frozenset[str] = frozenset()
    to: str | None = None
    trim: float = 0  # left off each end of a strip to `to`
    may_cross_walls: bool = False
    only_building: bool = False  # it meets walls and low ceilings, and another space stands for it otherwise
    bars_rugs: bool = False
    bars_obstacles: bool = False  # even where its carrier is fixed, so that nothing could be done about them
    outward: complex = 0
    access: Access = "none"  # how a route must come into it
    waived: tuple[tuple[str, float], ...] = ()  # objects that relations force into it, and the depth that each leaves

    @property
    def frame(self) -> str:
        return f"#{self.carrier}>{self.to}:{self.trim}" if self.to else self.carrier

    @property
    def depth(self) -> float:
        """Of a strip, away from its carrier; otherwise 0."""
        return abs((self.size * self.outward.conjugate()).real)

    @property
    def length(self) -> float:
        """Of a strip, along its carrier."""
        return abs((self.size * self.outward.conjugate()).imag)


Option = Sequence[Residual | Space]


class Constraint(NamedTuple):
    """Holds when every term of any one option does. `source` is the thing that it places, and is blamed if it fails.

    A `prior` gives without comment. A `share` holds a shared number to its stated value, and a `tie` holds one relation
    to that number. `name` is that of the clearance or the shared number.
    """

    source: str
    options: Sequence[Option]
    origin: Origin = "relation"
    weight: float = WEIGHTS["should"]
    relation: "Relation | None" = None
    name: str = ""


def prior(source: str, *options: Option) -> Constraint:
    return Constraint(source, options, "prior", WEIGHTS["prior"])


def edge_gap(source: str, target: str, side: complex, bounds: Range, is_number: bool = False) -> Residual:
    return Residual("gap", Measure.OFFSET, source, target, bounds, side, -1, -1, is_number=is_number)


def centre_at(what: str, source: str, target: str, axis: complex, value: float) -> Residual:
    return Residual(what, Measure.OFFSET, source, target, (value, value), axis)


def placed_at(source: str, target: str, position: complex) -> list[Residual]:
    return [
        centre_at("sideways position", source, target, 1, position.real),
        centre_at("forward position", source, target, 1j, position.imag),
    ]


def turned(source: str, target: str, angle: float = 0) -> Residual:
    return Residual("angle", Measure.TURN, source, target, (angle, angle), period=360)


def within(source: str, target: str, axis: complex) -> list[Residual]:
    """The source overhangs the target at neither end of an axis."""
    return [Residual("overhang", Measure.OFFSET, source, target, AT_MOST_ZERO, end, 1, -1) for end in (axis, -axis)]


def backed_on(source: str, wall: str, bounds: Range = EXACT, is_number: bool = False) -> list[Residual]:
    return [edge_gap(source, wall, 1j, bounds, is_number), *within(source, wall, 1), turned(source, wall)]


def contained(source: str, target: str, entities: Entities) -> list[Residual]:
    """The source's whole footprint lies in the target's."""
    entity = entities[target]
    if entity.role == "zone":
        rows = []
        for start, end in zip(entity.outline, [*entity.outline[1:], entity.outline[0]], strict=True):
            outward = -1j * (end - start) / abs(end - start)
            limit = ((start - entity.centre) / outward).real
            rows.append(
                Residual("reach", Measure.OFFSET, source, target, (-UNBOUNDED, limit), outward / entity.heading, 1)
            )
        return rows
    axes = [1j ** (n / 4) for n in range(8)] if entity.round else [1, 1j]
    return [row for axis in axes for row in within(source, target, axis)]


def strip_beside(
    name: str, entity: Entity, side: str, depth: float, width: float | None = None, slide: float = 0
) -> Space:
    """Floor along one of a thing's own sides: as long as that side, unless `width` is given, and centred on it."""
    outward, size = SIDES[side], entity.size
    along, across = (size.real, size.imag) if outward.imag else (size.imag, size.real)
    size = complex(width or along, depth) if outward.imag else complex(depth, width or along)
    centre = outward * (across + depth) / 2 + slide * (1 if outward.imag else 1j)
    return Space(f"space at its {side}", name, size, centre, outward=outward)
