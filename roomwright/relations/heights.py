"""Relations that leave the floor: on, under, mounted and hanging."""

from collections.abc import Iterator
from typing import ClassVar, Literal, Self

from pydantic import model_validator

from roomwright.relations.base import BACKINGS, Priority, Relation, Roles
from roomwright.relations.demands import (
    Demand,
    Facts,
    Option,
    backed_on,
    centre_at,
    contained,
    placed_at,
    turned,
    wall_choices,
)
from roomwright.relations.fields import Length, Name, Offset

TOP_THICKNESS = 0.03
EYE_LEVEL = 1.5
GAP_ABOVE = {"mounted": 0.3, "hanging": 0.75}


class Stacked(Relation):
    """The source's footprint lies within the target's. `x` and `y` place its centre in the target's frame."""

    references: ClassVar[dict[str, Roles]] = {"target": ("object", "obstacle")}
    source_roles = ("object",)
    carries = True
    lets_overlap = True

    priority: Priority = "must"
    target: Name
    x: Offset | None = None
    y: Offset | None = None

    def demands(self, facts: Facts) -> Iterator[Demand]:
        for place, source in enumerate(self.sources):
            spread = facts[self.target].size.real * (place + 0.5 - len(self.sources) / 2) / len(self.sources)
            is_rug = facts[source].flat and self.kind == "under"
            rows = [] if is_rug else contained(source, self.target, facts)
            for row, value in zip(placed_at(source, self.target, spread), (self.x, self.y), strict=True):
                if value is not None or is_rug:
                    rows.append(row._replace(bounds=(value or 0, value or 0)))
                else:
                    yield Demand(source, [[row]], taste=True)
            yield Demand(source, [rows])
            yield Demand(source, [[turned(source, self.target)]], taste=True)

    def objections(self, facts: Facts) -> Iterator[str]:
        room = facts[self.target].size
        for source in self.sources:
            size = facts[source].size
            spare = max(min((room - turn).real, (room - turn).imag) for turn in (size, complex(size.imag, size.real)))
            if spare < -0.01 and not (facts[source].flat and self.kind == "under"):
                yield (
                    f"{source} ({size.real:g} x {size.imag:g} m) is larger than {self.target} "
                    f"({room.real:g} x {room.imag:g} m), so it cannot be {self.kind} it"
                )


class On(Stacked):
    kind: Literal["on"]

    def underside(self, source: str, facts: Facts, ceiling: float) -> float | None:
        return 0.0 if facts[self.target].flat else facts[self.target].top


class Under(Stacked):
    references: ClassVar[dict[str, Roles]] = {"target": ("object", "unit")}

    kind: Literal["under"]

    def objections(self, facts: Facts) -> Iterator[str]:
        target = facts[self.target]
        headroom = target.z or target.height - TOP_THICKNESS
        solid = [source for source in self.sources if not facts[source].flat]
        if solid and target.role == "unit":
            yield f"only a flat thing can lie under a whole unit; name the member that {solid[0]} goes under"
            return
        yield from super().objections(facts)
        for source in solid:
            if facts[source].height > headroom:
                yield f"{source} is {facts[source].height:g} m high, and {self.target} has {headroom:g} m under it"


class Mounted(Relation):
    """On a wall, its underside at `z`, or `gap` above `other` and centred on it."""

    references: ClassVar[dict[str, Roles]] = {"target": BACKINGS, "other": ("object", "obstacle", "door", "window")}
    source_roles = ("object",)

    kind: Literal["mounted"]
    priority: Priority = "must"
    target: Name
    other: Name | None = None
    z: Length | None = None
    gap: Length | None = None

    @model_validator(mode="after")
    def _has_one_height(self) -> Self:
        if self.gap is not None and (self.other is None or self.z is not None):
            raise ValueError("mounted takes z (its underside), or other with gap (its height above that thing)")
        return self

    def options(self, source: str, facts: Facts) -> list[Option]:
        over = [centre_at("offset", self.other, source, 1, 0)] if self.other else []
        # Measured from the source, so that a thing standing sideways to the wall can still be under it.
        near = (
            [centre_at("distance", self.other, source, 1j, 0)._replace(bounds=(-1, 0.6), own=-1)] if self.other else []
        )
        walls = wall_choices(self.target, facts, facts[source].size.real)
        return [[*backed_on(source, wall), *over, *near] for wall in walls]

    def underside(self, source: str, facts: Facts, ceiling: float) -> float | None:
        if self.z is None and self.other:
            return facts[self.other].top + (GAP_ABOVE[self.kind] if self.gap is None else self.gap)
        return max(EYE_LEVEL - facts[source].height / 2, 0) if self.z is None else self.z


class Hanging(Relation):
    """From the ceiling: its underside at `z`, or `gap` above the target, over whose centre it hangs."""

    references: ClassVar[dict[str, Roles]] = {"target": ("object", "obstacle", "zone", "point")}
    source_roles = ("object",)
    carries = True

    kind: Literal["hanging"]
    target: Name | None = None
    z: Length | None = None
    gap: Length | None = None
    x: Offset = 0
    y: Offset = 0

    @model_validator(mode="after")
    def _has_one_height(self) -> Self:
        if self.gap is not None and (self.target is None or self.z is not None):
            raise ValueError("hanging takes z (its underside), or a target with gap (its height above that thing)")
        return self

    def demands(self, facts: Facts) -> Iterator[Demand]:
        for source in self.sources if self.target else []:
            yield Demand(source, [placed_at(source, self.target or "", complex(self.x, self.y))])
            yield Demand(source, [[turned(source, self.target or "")]], taste=True)

    def underside(self, source: str, facts: Facts, ceiling: float) -> float | None:
        highest = max(ceiling - facts[source].height, 0)
        if self.z is not None or not self.target:
            return highest if self.z is None else self.z
        below = facts[self.target].top
        if self.gap is not None:
            return below + self.gap
        return min(below + GAP_ABOVE[self.kind], highest) if below > 0.5 else highest
