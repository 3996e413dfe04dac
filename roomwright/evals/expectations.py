"""What a task's instruction asks for, measured on footprints alone, so that it holds any agent to the same test."""

import cmath
import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import Annotated, Literal, NamedTuple, Self

import numpy as np
import shapely
from pydantic import BeforeValidator, Field, model_validator
from shapely.geometry.base import BaseGeometry

from roomwright.fields import Coordinate, Length, Name, Record
from roomwright.geometry.polygons import points_of, rectangle, xy

Kind = Literal[
    "against", "corner", "near", "apart", "left_of", "right_of", "beside", "in_front_of", "behind",
    "facing", "parallel", "seated", "aligned", "within", "clear",
]  # fmt: skip
Names = Annotated[list[Name], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]
Groups = Mapping[str, Sequence[str]]

SIDES: dict[str, list[complex]] = {
    "left_of": [-1],
    "right_of": [1],
    "beside": [-1, 1],
    "in_front_of": [1j],
    "behind": [-1j],
}
USUAL_MAX = {"against": 0.15, "corner": 0.35, "near": 1.0, "seated": 0.4, "aligned": 0.15} | dict.fromkeys(SIDES, 0.6)
NOT_PLACING = ("apart", "clear", "facing", "parallel")
SQUARE, AIMED = 10, 30  # degrees
SLACK = 0.02
WALLS = "walls"
LAST_HOP = 5


class Footprint(NamedTuple):
    """`heading` turns a thing's own axes into the room's, so its front is `1j * heading`."""

    shape: BaseGeometry
    centre: complex
    heading: complex
    is_wall: bool = False
    is_solid: bool = False

    def span(self, frame: "Footprint", axis: complex) -> tuple[float, float]:
        """How far it reaches along one of `frame`'s own axes, from that one's centre."""
        along = ((points_of(shapely.get_coordinates(self.shape)) - frame.centre) / (frame.heading * axis)).real
        return float(along.min()), float(along.max())

    def turn_from(self, heading: complex) -> float:
        return abs(math.degrees(cmath.phase(self.heading / heading)))

    def points_at(self, other: "Footprint") -> bool:
        ray = shapely.LineString(xy(np.array([self.centre, self.centre + 1000j * self.heading])))
        return bool(ray.intersects(other.shape))


Footprints = Mapping[str, Footprint]


class Expectation(Record):
    """Holds when `count` of the subjects (default all) each stand so to one of the targets, at most `per` to each."""

    kind: Kind
    subject: Annotated[Names, Field(min_length=1)]
    target: Names = Field(default_factory=list)
    min: Length | None = None
    max: Length | None = None
    count: Annotated[int, Field(ge=1)] | None = None
    per: Annotated[int, Field(ge=1, le=1000)] | None = None
    area: Annotated[list[Coordinate], Field(min_length=4, max_length=4)] | None = None

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.kind in ("apart", "clear") and self.min is None:
            raise ValueError(f"{self.kind} needs min")
        if self.area and (self.kind != "within" or self.target):
            raise ValueError("area goes with within, in place of a target")
        if self.area and not (self.area[0] < self.area[2] and self.area[1] < self.area[3]):
            raise ValueError("area is [west, south, east, north]")
        if not (self.target or self.area or self.kind in ("against", "corner", "clear")):
            raise ValueError(f"{self.kind} needs a target")
        if self.per and (self.area or self.kind in ("corner", "apart", "clear")):
            raise ValueError(f"this {self.kind} takes no per")
        if self.max is not None and self.kind not in USUAL_MAX:
            raise ValueError(f"{self.kind} takes no max")
        if self.min is not None and self.min > self.most:
            raise ValueError(f"min {self.min:g} is above max {self.most:g}")
        return self

    @property
    def most(self) -> float:
        return USUAL_MAX.get(self.kind, math.inf) if self.max is None else self.max

    def describe(self) -> str:
        numbers = self.model_dump(exclude={"kind", "subject", "target"}, exclude_none=True)
        words = ["/".join(self.subject), self.kind, "/".join(self.target), *(f"{k}={v}" for k, v in numbers.items())]
        return " ".join(filter(None, words))

    def _spaced(self, gap: float) -> bool:
        return (self.min or 0) - SLACK <= gap <= self.most + SLACK

    def _on_side(self, one: Footprint, other: Footprint, side: complex) -> bool:
        (low, high), (first, last) = one.span(other, 1j * side), other.span(other, 1j * side)
        return low < last and first < high and self._spaced(one.span(other, side)[0] - other.span(other, side)[1])

    def relates(self, one: Footprint, other: Footprint) -> bool:
        gap = one.shape.distance(other.shape)
        match self.kind:
            case "against":
                return self._spaced(gap) and one.turn_from(other.heading) <= SQUARE
            case "near":
                return self._spaced(gap)
            case "facing" if other.is_wall:
                return one.turn_from(-other.heading) <= SQUARE
            case "facing":
                return one.points_at(other) or one.turn_from((other.centre - one.centre) / 1j or 1) <= AIMED
            case "parallel":
                return one.turn_from(other.heading) <= SQUARE
            case "seated":
                centred_outside = not shapely.contains_xy(other.shape, one.centre.real, one.centre.imag)
                return self._spaced(gap) and centred_outside and one.points_at(other)
            case "aligned":
                return self._spaced(abs(((one.centre - other.centre) / other.heading).real))
            case "within":
                return bool(shapely.intersects_xy(other.shape, one.centre.real, one.centre.imag))
        return any(self._on_side(one, other, side) for side in SIDES[self.kind])

    def _holds(self, one: Footprint, targets: list[Footprint], everything: Footprints) -> bool:
        if self.area:
            west, south, east, north = self.area
            return west <= one.centre.real <= east and south <= one.centre.imag <= north
        if self.kind == "corner":
            near = [wall for wall in targets if self._spaced(one.shape.distance(wall.shape))]
            return any(
                a.shape.dwithin(b.shape, SLACK) and a.turn_from(b.heading) > 30 for a, b in combinations(near, 2)
            )
        if self.kind == "apart":
            return all(self._spaced(one.shape.distance(other.shape)) for other in targets)
        if self.kind == "clear":
            half = complex(one.span(one, 1)[1], (self.min or 0) / 2)
            middle = one.centre + 1j * one.heading * (one.span(one, 1j)[1] + half.imag)
            strip = rectangle(middle, one.heading, half - SLACK * (1 + 1j))
            return not any(o.shape.intersects(strip) for o in everything.values() if o.is_solid or o.is_wall)
        return any(self.relates(one, other) for other in targets)

    def tally(self, groups: Groups, placed: Footprints) -> tuple[int, int]:
        """How many subjects stand as asked, and how many should. What is not placed does not."""
        names = members(self.subject, groups)
        subjects = [placed[name] for name in names if name in placed]
        targets = [placed[name] for name in members(self.target or [WALLS], groups) if name in placed]
        if self.per and subjects and targets:
            from scipy.optimize import linear_sum_assignment

            fits = np.array([[a is not b and self.relates(a, b) for b in targets] for a in subjects])
            places = np.repeat(fits, self.per, axis=1)
            met = int(places[linear_sum_assignment(places, maximize=True)].sum())
        else:
            met = sum(self._holds(one, [other for other in targets if other is not one], placed) for one in subjects)
        wanted = self.count or len(names)
        return min(met, wanted), wanted


def members(names: Sequence[str], groups: Groups) -> list[str]:
    return list(dict.fromkeys(member for name in names for member in groups[name]))


def hops_of(expectations: Sequence[Expectation], groups: Groups, objects: Sequence[str]) -> Iterator[int]:
    """For each expectation, the changes of frame between its subject and the room: a wall is 1, a thing on it 2."""
    depth = dict.fromkeys(objects, math.inf)

    def hops(expectation: Expectation) -> float:
        return 1 + min((depth.get(name, 0) for name in members(expectation.target, groups)), default=0)

    placing = [e for e in expectations if e.kind not in NOT_PLACING and e.subject != e.target]
    placed = {name for expectation in placing for name in members(expectation.subject, groups)}
    depth |= {name: 1 for name in objects if name not in placed}
    for _ in range(LAST_HOP):
        for expectation in placing:
            depth |= {name: min(depth[name], hops(expectation)) for name in members(expectation.subject, groups)}
    return (int(min(hops(expectation), LAST_HOP)) for expectation in expectations)
