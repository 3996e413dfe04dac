"""What constraints may know of a thing before anything is placed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from shapely import Polygon

from roomwright.catalog.categories import Category, Mount
from roomwright.geometry.surfaces import OPEN_SKY, Rectangle, Surface

Role = Literal["object", "unit", "wall", "door", "window", "obstacle", "zone", "point"]

ROOM = "#room"  # the entity whose frame is the room's
ANY_WALL = "any"
SIDES = {"left": -1 + 0j, "right": 1 + 0j, "front": 1j, "back": -1j}  # directions in a thing's own frame
FLAT_HEIGHT = 0.035  # metres; what is no higher can be walked on
BODY_HEIGHT = 1.2  # what hangs above this leaves the floor under it usable
HEADROOM = 1.9  # and what hangs above this can be walked under
FITTED = ("counter", "appliance")  # the uses of what stands in a kitchen run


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
class Entity:
    """Anything that a relation can name. Lengths are metres, and `size` is width + i depth.

    Only fixed things have a `centre` and `heading`. A unit has no size until its members are placed.
    """

    role: Role
    size: complex = 0
    height: float = 0
    z: float = 0
    round: bool = False
    centre: complex = 0
    heading: complex = 1
    outline: Sequence[complex] = ()  # of a fixed thing, in the room's frame
    anchor: str | None = None  # of a unit: the object that it faces with
    hinge: complex | None = None  # of a door that opens inwards

    # Of an object, as it was stated.
    category: Category | None = None
    footprint: Polygon | None = None  # in its own frame, if it is neither a box nor round
    long_arm: int = 0  # of an L: -1 on its left, 1 on its right
    clearance: float | None = None  # replaces its category's
    elbow_room: float = 0  # kept free at each side, as at a toilet
    pinned: bool = False
    surfaces: Sequence[Surface] = ()  # only if something is on or under it

    # What its relations say of it.
    mount: Mount = "floor"
    ceiling: float = OPEN_SKY  # the height of the shelf or table top over it
    rests: dict[str, list[Area]] = field(default_factory=dict)  # by support, where it may be; its own area first
    loads: dict[Surface, dict[str, complex]] = field(default_factory=dict)  # the size of each object on each surface
    companions: list[frozenset[str]] = field(
        default_factory=list
    )  # groups that it is placed among, if it is on something
    table: str | None = None  # that it is a seat at
    enters: set[str] = field(default_factory=set)  # the things whose boxes or areas it is meant to be in
    next_run: set[str] = field(default_factory=set)  # what may turn a corner across its front
    is_backed: bool = False  # its back is to a wall

    @property
    def top(self) -> float:
        return self.z + self.height

    @property
    def flat(self) -> bool:
        return self.role == "object" and self.top <= FLAT_HEIGHT

    @property
    def radius(self) -> float:
        """Of its corners."""
        return self.round * min(self.size.real, self.size.imag) / 2

    @property
    def use(self) -> str:
        return self.category.use if self.category else "none"

    def is_a(self, *categories: str) -> bool:
        return self.category is not None and self.category.name in categories


Entities = Mapping[str, Entity]


def leading_object(name: str, entities: Entities) -> str:
    """A unit's anchor; anything else stands for itself."""
    return (entities[name].anchor if name in entities else None) or name


def wall_choices(target: str, entities: Entities, width: float = 0, most: int = 16) -> list[str]:
    """The wall named, or for `any` the longest walls, keeping to those that can take `width`."""
    if target != ANY_WALL:
        return [target]
    walls = [name for name, entity in entities.items() if entity.role == "wall"]
    walls.sort(key=lambda wall: -entities[wall].size.real)
    return [wall for wall in walls[:most] if entities[wall].size.real >= width] or walls[:1]
