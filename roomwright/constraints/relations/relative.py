"""Relations between two things, in the target's own frame."""

from collections.abc import Collection, Iterator
from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, model_validator

from roomwright.constraints.constraint import (
    AT_MOST_ZERO,
    Constraint,
    Option,
    Residual,
    centre_at,
    edge_gap,
    placed_at,
    prior,
    turned,
)
from roomwright.constraints.entities import SIDES, Entities
from roomwright.constraints.measures import Measure
from roomwright.constraints.relations.base import ANYTHING, THINGS, PaperWeights, Relation, Roles
from roomwright.fields import Degrees, Length, Name, Offset
from roomwright.geometry.lengths import heading_of

SIDES_OF: dict[str, list[complex]] = {
    "left_of": [-1],
    "right_of": [1],
    "beside": [-1, 1],
    "in_front_of": [1j],
    "behind": [-1j],
}


IN_VIEW = 30.0  # degrees either side of straight ahead


class Side(Relation):
    number = "gap"
    paper_weights = PaperWeights(0.75, 0.75, absolute=True)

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

    def options(self, source: str, entities: Entities) -> list[Option]:
        if self.align == "any":
            ends = (self.slide, -self.slide)
            along = [
                Residual("overhang", Measure.OFFSET, source, self.target, AT_MOST_ZERO, end, 0, -1) for end in ends
            ]
        else:
            edge = (SIDES.get(self.align, 0j) / self.slide).real
            along = [centre_at("offset", source, self.target, self.slide, self.offset)._replace(own=edge, other=-edge)]
        return [[edge_gap(source, self.target, side, self.bounds, True), *along] for side in SIDES_OF[self.kind]]

    def priors(self, entities: Entities, turned_already: Collection[str]) -> Iterator[Constraint]:
        """A thing beside another faces the same way."""
        loose = [source for source in self.sources if source not in turned_already and self.slide == 1j]
        return (prior(source, [turned(source, self.target)]) for source in loose)


class Facing(Relation):
    sets_yaw = True
    paper_weights = PaperWeights(3.0, 3.0)

    kind: Literal["facing"]
    target: Name
    mode: Literal["square", "center"] = "square"

    def options(self, source: str, entities: Entities) -> list[Option]:
        role = entities[self.target].role
        if role == "wall":
            return [[turned(source, self.target, 180)]]
        measure = Measure.AIM if self.mode == "center" or entities[self.target].round else Measure.SQUARE
        return [[Residual("turn away from it", measure, source, self.target, period=360)]]

    def priors(self, entities: Entities, turned_already: Collection[str]) -> Iterator[Constraint]:
        """Square to a thing's side can still be looking past its corner."""
        for source in self.sources if self.mode == "square" and entities[self.target].role != "wall" else []:
            ahead = Residual("turn away from it", Measure.AIM, source, self.target, (-IN_VIEW, IN_VIEW), period=360)
            abreast = [Residual("overhang", Measure.OFFSET, self.target, source, AT_MOST_ZERO, x, -1) for x in (1, -1)]
            yield prior(source, abreast, [ahead])


class Angle(Relation):
    number = "angle"
    sets_yaw = True
    paper_weights = PaperWeights(1.5, 1.5)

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

    def options(self, source: str, entities: Entities) -> list[Option]:
        low, high = self.bounds
        ranges = [(low, high), (-high, -low)] if self.mode == "either" else [(low, high)]
        return [[turned(source, self.target)._replace(bounds=bounds, is_number=True)] for bounds in ranges]


class Proximity(Relation):
    """How far apart two things are, in any direction."""

    many_targets = True
    paper_weights = PaperWeights(0.1, 0.1)

    @property
    def gives_a_place(self) -> bool:
        return not self.ranged


class Distance(Proximity):
    number = "distance"

    kind: Literal["distance"]
    target: Name
    distance: Length | None = None

    def options(self, source: str, entities: Entities) -> list[Option]:
        if entities[self.target].role == "wall":
            return [[Residual("distance", Measure.OFFSET, source, self.target, self.bounds, 1j, is_number=True)]]
        return [[Residual("distance", Measure.DISTANCE, source, self.target, self.bounds, is_number=True)]]


class Gap(Proximity):
    number = "gap"

    kind: Literal["gap"]
    target: Name
    gap: Length = 0

    def options(self, source: str, entities: Entities) -> list[Option]:
        return [[Residual("gap", Measure.GAP, source, self.target, self.bounds, is_number=True)]]


class Around(Relation):
    references: ClassVar[dict[str, Roles]] = {"target": THINGS}
    number = "distance"
    paper_weights = PaperWeights(2.5, 2.5)

    kind: Literal["around"]
    target: Name
    distance: Length | None = None
    sweep: Annotated[Degrees, Field(gt=0, le=360)] = 360
    angle: Degrees = 0

    def constraints(self, entities: Entities) -> Iterator[Constraint]:
        count = len(self.sources)
        step = self.sweep / (count if self.sweep == 360 else max(count - 1, 1))
        for place, source in enumerate(self.sources):
            outward = 1j * heading_of(self.angle + step * (place - (count - 1) / 2))
            radial = Residual("distance", Measure.OFFSET, source, self.target, self.bounds, outward, is_number=True)
            yield Constraint(
                source, [[radial, centre_at("offset along the arc", source, self.target, 1j * outward, 0)]]
            )


class Aligned(Relation):
    number = "offset"

    kind: Literal["aligned"]
    target: Name
    mode: Literal["ahead", "abreast"] = "ahead"
    offset: Offset = 0

    def options(self, source: str, entities: Entities) -> list[Option]:
        axis = 1 if self.mode == "ahead" else 1j
        return [[Residual("offset", Measure.OFFSET, source, self.target, self.bounds, axis, is_number=True)]]


class Between(Relation):
    references: ClassVar[dict[str, Roles]] = {"target": ANYTHING, "other": ANYTHING}

    kind: Literal["between"]
    target: Name
    other: Name

    def midpoints(self) -> dict[str, tuple[str, str]]:
        return {f"{self.target}~{self.other}": (self.target, self.other)}

    def options(self, source: str, entities: Entities) -> list[Option]:
        return [placed_at(source, midpoint, 0) for midpoint in self.midpoints()]
