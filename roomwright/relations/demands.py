"""What relations are made of, and what they may ask about the scene."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from roomwright.relations.measures import UNBOUNDED, Measure

Role = Literal["object", "unit", "wall", "door", "window", "obstacle", "zone", "point"]
Range = tuple[float, float]

ROOM = "#room"
ANY_WALL = "any"
EXACT: Range = (0.0, 0.0)
AT_MOST_ZERO: Range = (-UNBOUNDED, 0.0)
SIDES = {"left": -1 + 0j, "right": 1 + 0j, "front": 1j, "back": -1j}
FLAT_HEIGHT = 0.035
BODY_HEIGHT = 1.2  # what hangs above this leaves the floor under it usable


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


class Space(NamedTuple):
    """Floor that stays empty: a box in `carrier`'s frame, or a strip from its centre to that of `to`."""

    what: str
    carrier: str
    size: complex
    centre: complex = 0
    radius: float = 0
    heights: Range = (0.0, BODY_HEIGHT)
    ignores: frozenset[str] = frozenset()
    to: str | None = None
    may_cross_walls: bool = False
    bars_rugs: bool = False


Option = Sequence[Row | Space]


class Demand(NamedTuple):
    """Holds when all of any one option does. `taste` marks a default that gives without comment."""

    source: str
    options: Sequence[Option]
    taste: bool = False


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
