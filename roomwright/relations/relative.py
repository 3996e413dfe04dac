"""Relations between two things, in the target's own frame."""

from collections.abc import Iterator
from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, model_validator

from roomwright.geometry.lengths import heading_of
from roomwright.relations.base import ANYTHING, THINGS, Relation, Roles
from roomwright.relations.demands import (
    AT_MOST_ZERO,
    SIDES,
    Demand,
    Facts,
    Option,
    Row,
    centre_at,
    edge_gap,
    placed_at,
    turned,
)
from roomwright.relations.fields import Degrees, Length, Name, Offset
from roomwright.relations.measures import Measure

SIDES_OF: dict[str, list[complex]] = {
    "left_of": [-1],
    "right_of": [1],
    "beside": [-1, 1],
    "in_front_of": [1j],
    "behind": [-1j],
}


def between_name(one: str, two: str) -> str:
    """The frame midway between two things, which the scene's compiler supplies."""
    return f"{one}~{two}"


class Side(Relation):
    number = "gap"

    kind: Literal["left_of", "right_of", "beside", "in_front_of", "behind"]
    target: Name
    gap: Offset = 0
    align: Literal["back", "front", "left", "right", "center", "any"] = "center"
    offset: Offset = 0

    @property
    def slide(self) -> complex:
        return 1 if self.kind in ("in_front_of", "behind") else 1j

    @model_validator(mode="after")
    def _aligns_along_its_side(self) -> Self:
        valid = [name for name, side in SIDES.items() if side in (self.slide, -self.slide)]
        if self.align in SIDES and self.align not in valid:
            raise ValueError(f"align for {self.kind} is {', '.join(valid)}, center or any")
        return self

    def options(self, source: str, facts: Facts) -> list[Option]:
        if self.align == "any":
            ends = (self.slide, -self.slide)
            along = [Row("overhang", Measure.OFFSET, source, self.target, AT_MOST_ZERO, end, 0, -1) for end in ends]
        else:
            edge = (SIDES.get(self.align, 0j) / self.slide).real
            along = [centre_at("offset", source, self.target, self.slide, self.offset)._replace(own=edge, other=-edge)]
        return [[edge_gap(source, self.target, side, self.bounds, True), *along] for side in SIDES_OF[self.kind]]


class Facing(Relation):
    kind: Literal["facing"]
    target: Name
    mode: Literal["square", "center"] = "square"

    def options(self, source: str, facts: Facts) -> list[Option]:
        role = facts[self.target].role
        if role == "wall":
            return [[turned(source, self.target, 180)]]
        measure = Measure.AIM if self.mode == "center" or facts[self.target].round else Measure.SQUARE
        return [[Row("turn away from it", measure, source, self.target, period=360)]]


class Angle(Relation):
    number = "angle"

    kind: Literal["angle"]
    target: Name
    angle: Degrees = 0
    mode: Literal["signed", "either"] = "signed"

    @model_validator(mode="after")
    def _has_both_ends(self) -> Self:
        if (self.min is None) != (self.max is None):
            raise ValueError("a range of angles needs both min and max")
        if self.share and self.mode == "either":
            raise ValueError("a shared angle has one sign; leave out share or mode")
        return self

    def options(self, source: str, facts: Facts) -> list[Option]:
        low, high = self.bounds
        ranges = [(low, high), (-high, -low)] if self.mode == "either" else [(low, high)]
        return [[turned(source, self.target)._replace(bounds=bounds, is_number=True)] for bounds in ranges]


class Distance(Relation):
    number = "distance"

    kind: Literal["distance"]
    target: Name
    distance: Length | None = None

    def options(self, source: str, facts: Facts) -> list[Option]:
        if facts[self.target].role == "wall":
            return [[Row("distance", Measure.OFFSET, source, self.target, self.bounds, 1j, is_number=True)]]
        return [[Row("distance", Measure.DISTANCE, source, self.target, self.bounds, is_number=True)]]


class Gap(Relation):
    number = "gap"

    kind: Literal["gap"]
    target: Name
    gap: Length = 0

    def options(self, source: str, facts: Facts) -> list[Option]:
        return [[Row("gap", Measure.GAP, source, self.target, self.bounds, is_number=True)]]


class Around(Relation):
    references: ClassVar[dict[str, Roles]] = {"target": THINGS}
    number = "distance"

    kind: Literal["around"]
    target: Name
    distance: Length | None = None
    sweep: Annotated[Degrees, Field(gt=0, le=360)] = 360
    angle: Degrees = 0

    def demands(self, facts: Facts) -> Iterator[Demand]:
        count = len(self.sources)
        step = self.sweep / (count if self.sweep == 360 else max(count - 1, 1))
        for place, source in enumerate(self.sources):
            outward = 1j * heading_of(self.angle + step * (place - (count - 1) / 2))
            radial = Row("distance", Measure.OFFSET, source, self.target, self.bounds, outward, is_number=True)
            yield Demand(source, [[radial, centre_at("offset along the arc", source, self.target, 1j * outward, 0)]])


class Aligned(Relation):
    number = "offset"

    kind: Literal["aligned"]
    target: Name
    mode: Literal["ahead", "abreast"] = "ahead"
    offset: Offset = 0

    def options(self, source: str, facts: Facts) -> list[Option]:
        axis = 1 if self.mode == "ahead" else 1j
        return [[Row("offset", Measure.OFFSET, source, self.target, self.bounds, axis, is_number=True)]]


class Between(Relation):
    references: ClassVar[dict[str, Roles]] = {"target": ANYTHING, "other": ANYTHING}

    kind: Literal["between"]
    target: Name
    other: Name

    def options(self, source: str, facts: Facts) -> list[Option]:
        return [placed_at(source, between_name(self.target, self.other), 0)]
