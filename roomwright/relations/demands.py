"""What relations are made of, and what they may ask about the scene."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from roomwright.geometry.surfaces import OPEN_SKY, Rectangle, Surface
from roomwright.relations.measures import TOLERANCE, UNBOUNDED, Batch, Measure, Terms

Role = Literal["object", "unit", "wall", "door", "window", "obstacle", "zone", "point"]
Access = Literal["none", "walk", "sidle", "slide"]  # one slides onto a seat without arms from its end
Range = tuple[float, float]

ROOM = "#room"
ANY_WALL = "any"
EXACT: Range = (0.0, 0.0)
AT_MOST_ZERO: Range = (-UNBOUNDED, 0.0)
SIDES = {"left": -1 + 0j, "right": 1 + 0j, "front": 1j, "back": -1j}
FLAT_HEIGHT = 0.035
BODY_HEIGHT = 1.2  # what hangs above this leaves the floor under it usable
HEADROOM = 1.9  # and what hangs above this can be walked under


class Row(NamedTuple):
    """One measure of `source` in `target`'s frame, held to a range. `what` names it in messages."""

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


def batch_of(rows: Sequence[Row], trailing_axes: int = 0) -> Batch:
    """Rows, sorted by measure, as numpy arrays of shape [rows] with `trailing_axes` more of length 1."""
    numbers = [(row.own, row.other, *row.bounds, row.period, TOLERANCE if row.period == 360 else 1) for row in rows]
    fields = np.array([row.axis for row in rows], complex), *np.array(numbers, float).reshape(-1, 6).T
    terms = Terms(*(field.reshape(-1, *[1] * trailing_axes) for field in fields))
    return Batch(np, np.bincount([row.measure for row in rows], minlength=len(Measure)).tolist(), terms)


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
    def depth(self) -> float:
        """Of a strip, away from its carrier; otherwise 0."""
        return abs((self.size * self.outward.conjugate()).real)

    @property
    def length(self) -> float:
        """Of a strip, along its carrier."""
        return abs((self.size * self.outward.conjugate()).imag)


Option = Sequence[Row | Space]


class Demand(NamedTuple):
    """Holds when all of any one option does. `taste` marks a default that gives without comment."""

    source: str
    options: Sequence[Option]
    taste: bool = False


class Area(NamedTuple):
    """Where an object may be on one of its support's surfaces, in the support's frame, and the turn at which it fits.

    With no rectangles, that is anywhere in the support's footprint.
    """

    surface: Surface
    whole_within: Rectangle | None = None
    centre_within: Rectangle | None = None
    angle: float = 0

    def turned(self, size: complex) -> complex:
        return complex(size.imag, size.real) if self.angle else size


@dataclass(slots=True)
class Fact:
    """What is known of a thing before it is placed. Only fixed things have a centre; a unit has no size yet."""

    role: Role
    size: complex = 0
    height: float = 0
    z: float = 0
    round: bool = False
    centre: complex = 0
    heading: complex = 1
    outline: Sequence[complex] = ()
    anchor: str | None = None
    one_sided: bool = False  # sat at from its front only, as a desk is
    elbow_room: float = 0  # kept free at each side, as at a toilet
    surfaces: Sequence[Surface] = ()  # only of things that have something on or under them
    loads: dict[Surface, dict[str, complex]] = field(default_factory=dict)  # the size of each object on each surface
    rests: dict[str, list[Area]] = field(default_factory=dict)  # by support, where it may be; its own area first
    ceiling: float = OPEN_SKY  # the height of the shelf or table top over it

    @property
    def top(self) -> float:
        return self.z + self.height

    @property
    def flat(self) -> bool:
        return self.role == "object" and self.top <= FLAT_HEIGHT


Facts = Mapping[str, Fact]


def edge_gap(source: str, target: str, side: complex, bounds: Range, is_number: bool = False) -> Row:
    return Row("gap", Measure.OFFSET, source, target, bounds, side, -1, -1, is_number=is_number)


def centre_at(what: str, source: str, target: str, axis: complex, value: float) -> Row:
    return Row(what, Measure.OFFSET, source, target, (value, value), axis)


def placed_at(source: str, target: str, position: complex) -> list[Row]:
    return [
        centre_at("sideways position", source, target, 1, position.real),
        centre_at("forward position", source, target, 1j, position.imag),
    ]


def turned(source: str, target: str, angle: float = 0) -> Row:
    return Row("angle", Measure.TURN, source, target, (angle, angle), period=360)


def within(source: str, target: str, axis: complex) -> list[Row]:
    """The source overhangs the target at neither end of an axis."""
    return [Row("overhang", Measure.OFFSET, source, target, AT_MOST_ZERO, end, 1, -1) for end in (axis, -axis)]


def backed_on(source: str, wall: str, bounds: Range = EXACT, is_number: bool = False) -> list[Row]:
    return [edge_gap(source, wall, 1j, bounds, is_number), *within(source, wall, 1), turned(source, wall)]


def contained(source: str, target: str, facts: Facts) -> list[Row]:
    """The source's whole footprint lies in the target's."""
    fact = facts[target]
    if fact.role == "zone":
        rows = []
        for start, end in zip(fact.outline, [*fact.outline[1:], fact.outline[0]], strict=True):
            outward = -1j * (end - start) / abs(end - start)
            limit = ((start - fact.centre) / outward).real
            rows.append(Row("reach", Measure.OFFSET, source, target, (-UNBOUNDED, limit), outward / fact.heading, 1))
        return rows
    axes = [1j ** (n / 4) for n in range(8)] if fact.round else [1, 1j]
    return [row for axis in axes for row in within(source, target, axis)]


def wall_choices(target: str, facts: Facts, width: float = 0, most: int = 16) -> list[str]:
    """The wall named, or for `any` the longest walls, keeping to those that can take `width`."""
    if target != ANY_WALL:
        return [target]
    walls = sorted((name for name, fact in facts.items() if fact.role == "wall"), key=lambda w: -facts[w].size.real)
    return [wall for wall in walls[:most] if facts[wall].size.real >= width] or walls[:1]
