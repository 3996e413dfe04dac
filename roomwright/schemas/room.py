"""The room and what is built into it."""

from typing import Annotated, Literal

from pydantic import Field

from roomwright.constraints.profiles import Clearances
from roomwright.fields import Extent, Id, Length, Name, Point, Record
from roomwright.geometry.lengths import DisplayUnits

MOST_OUTLINE_POINTS = 500
FEATURES = ("doors", "windows", "obstacles", "zones", "points")

Outline = Annotated[list[Point], Field(min_length=3, max_length=MOST_OUTLINE_POINTS)]
Profile = Literal["off", "tight", "comfortable", "accessible"]


class Door(Record):
    id: Id
    center: Point
    width: Extent = 0.8
    swing: Literal["in", "out", "sliding"] = "in"
    hinge: Literal["left", "right"] = "left"


class Window(Record):
    id: Id
    center: Point
    width: Extent
    sill: Length = 0.9
    height: Extent = 1.2


class Obstacle(Record):
    id: Id
    outline: Outline
    height: Extent | None = None


class Zone(Record):
    id: Id
    outline: Outline


class FixedPoint(Record):
    id: Id
    center: Point


class Slope(Record):
    """A ceiling that rises from `knee_height` at a wall to the room's height, `run` further in."""

    wall: Name
    knee_height: Length
    run: Extent


class Overrides(Record):
    """Clearances that replace the profile's. Zero switches one off."""

    route: Length | None = None
    walkway: Length | None = None
    door: Length | None = None
    bed: Length | None = None
    chair: Length | None = None
    seat: Length | None = None
    desk: Length | None = None
    storage: Length | None = None
    shelves: Length | None = None
    appliance: Length | None = None
    counter: Length | None = None
    toilet: Length | None = None
    basin: Length | None = None
    shower: Length | None = None
    fireplace: Length | None = None
    board: Length | None = None
    play: Length | None = None
    cue: Length | None = None
    sidling: Length | None = None
    doorway: Length | None = None
    latch: Length | None = None
    toilet_side: Length | None = None
    transfer: Length | None = None


class Room(Record):
    outline: Outline
    height: Extent = 2.6
    doors: list[Door] = Field(default_factory=list, max_length=200)
    windows: list[Window] = Field(default_factory=list, max_length=500)
    obstacles: list[Obstacle] = Field(default_factory=list, max_length=500)
    zones: list[Zone] = Field(default_factory=list, max_length=500)
    points: list[FixedPoint] = Field(default_factory=list, max_length=500)
    slopes: list[Slope] = Field(default_factory=list, max_length=8)
    clearances: Profile = "comfortable"
    overrides: Overrides = Field(default_factory=Overrides)
    display_units: DisplayUnits = "m"

    @property
    def figures(self) -> Clearances:
        return Clearances(self.clearances, self.overrides.model_dump(exclude_none=True))
