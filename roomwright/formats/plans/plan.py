"""What an importer found in a file, in metres with +y north. Points are complex numbers."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple, get_args

from shapely import Polygon

from roomwright.formats.units import Unit
from roomwright.schemas.scene import Shape


def shape_named(text: str | None, is_round: object = False) -> Shape:
    """The shape that a file states, or else what it looks like."""
    shapes: tuple[Shape, ...] = get_args(Shape)
    usual: Shape = "round" if is_round else "box"
    return next((shape for shape in shapes if shape == text), usual)


class Options(NamedTuple):
    """The caller's answers to what a file may leave open."""

    units: Unit | None = None
    layer: str | None = None
    room: str | None = None


class Space(NamedTuple):
    """A room. Holes in its floor become obstacles."""

    floor: Polygon
    name: str = ""
    height: float | None = None
    level: str = ""
    is_drawn: bool = False  # as an area, so that its edge need not be a wall


class Opening(NamedTuple):
    """Between two points in or beside a wall. A hinged door turns about `start`, and opens in the direction `opens`."""

    kind: Literal["door", "window"]
    start: complex
    end: complex
    opens: complex | None = None
    sill: float | None = None
    height: float | None = None
    name: str = ""
    level: str = ""


class Fixture(NamedTuple):
    outline: Polygon
    name: str = "obstacle"
    height: float | None = None
    level: str = ""


class Thing(NamedTuple):
    """A piece of furniture. Where its front is not known, `yaw` is right only to a quarter turn."""

    name: str
    category: str
    size: tuple[float, float, float]
    centre: complex | None = None
    yaw: float = 0
    z: float = 0
    shape: Shape = "box"
    label: str | None = None
    level: str = ""
    front_known: bool = True


@dataclass
class FloorPlan:
    """Openings that overlap are one opening, and the first listed is kept."""

    spaces: list[Space] = field(default_factory=list)
    openings: list[Opening] = field(default_factory=list)
    fixtures: list[Fixture] = field(default_factory=list)
    things: list[Thing] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    closing_error: float | None = None
    to_origin: bool = False  # its coordinates mean nothing to the user
