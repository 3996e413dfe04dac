"""A scene: everything that one revision stores."""

import hashlib
from typing import Annotated, Any, Literal, Self

from pydantic import Field

from roomwright.constraints.relations.kinds import AnyRelation
from roomwright.fields import Coordinate, Degrees, Id, Length, Name, Offset, Record, Size, Text
from roomwright.geometry.surfaces import Surface
from roomwright.schemas.room import Outline, Room

FORMAT_VERSION = 1
RULES = 2  # raised whenever a layout that was `solved` may no longer be, so that stored ones are judged again
MOST_OBJECTS, MOST_RELATIONS = 5_000, 20_000

Shape = Literal["box", "round", "l_left", "l_right"]
Status = Literal["solved", "relaxed", "infeasible"]


class Pose(Record):
    """The centre of the footprint, the underside, and the turn counter-clockwise from facing north."""

    x: Coordinate
    y: Coordinate
    z: Offset = 0
    yaw: Degrees = 0


class Item(Record):
    """An object. `outline` is a footprint other than its shape's, in its own frame; `mesh` is a file in the store.

    `surfaces` are where things rest on and under it, if those are not its category's.
    """

    id: Id
    category: Name
    size: Size
    shape: Shape = "box"
    outline: Outline | None = None
    mesh: str | None = None
    label: Text | None = None
    clearance: Length | None = None
    optional: bool = False
    pinned: bool = False
    left_out: bool = False
    pose: Pose | None = None
    surfaces: Annotated[list[Surface], Field(max_length=500)] | None = None


class Unit(Record):
    """`members` are objects or units, the anchor first. `stated` identifies the call that made it."""

    id: Id
    members: list[Id] = Field(min_length=1)
    stated: str = ""

    @property
    def anchor(self) -> str:
        return self.members[0]


class Layout(Record):
    """Poses by name, including relations' own frames. An object that has none was left out."""

    status: Status
    poses: dict[str, Pose]


class Solve(Record):
    """The last solve: its arguments, the digest of the scene that it left, its reply and its other layouts."""

    status: Status
    request: str
    digest: str
    reply: dict[str, Any]
    variants: list[Layout] = Field(default_factory=list)
    rules: int = 1


class Scene(Record):
    name: Id
    room: Room
    objects: list[Item] = Field(default_factory=list, max_length=MOST_OBJECTS)
    units: list[Unit] = Field(default_factory=list, max_length=MOST_OBJECTS)
    relations: list[AnyRelation] = Field(default_factory=list, max_length=MOST_RELATIONS)
    markers: dict[str, Pose] = Field(default_factory=dict)
    removed: list[Id] = Field(default_factory=list)  # so that a repeated removal is not mistaken for a typo
    solve: Solve | None = None

    def but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)

    def digest(self) -> str:
        content = self.model_dump_json(include={"room", "objects", "units", "relations"}, exclude_defaults=True)
        return hashlib.sha256(content.encode()).hexdigest()[:16]

    @property
    def status(self) -> Status | Literal["unsolved"]:
        """The last solve's verdict, for as long as nothing has changed since."""
        return self.solve.status if self.solve and self.solve.digest == self.digest() else "unsolved"

    @property
    def is_judged(self) -> bool:
        """Whether `status` is a verdict on this very layout, by today's rules."""
        return self.solve is not None and self.solve.rules == RULES and self.status != "unsolved"

    @property
    def variants(self) -> list[Layout]:
        """The layouts that the last solve found, for as long as nothing has changed since."""
        return self.solve.variants if self.solve and self.status != "unsolved" else []

    @property
    def is_placed(self) -> bool:
        """Whether every object has a pose or was left out."""
        return all(item.pose or item.left_out for item in self.objects)

    def arranged(self, poses: dict[str, Pose]) -> Self:
        """The scene with these poses and no others."""
        objects = [
            item.model_copy(update={"pose": poses.get(item.id), "left_out": item.id not in poses})
            for item in self.objects
        ]
        return self.but(objects=objects, markers={name: pose for name, pose in poses.items() if name[0] == "#"})
