"""A simulated room: its building, furniture and clutter, with the right answer for each."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import shapely
from shapely import Polygon

from roomwright.scans.frame import Array, turn
from roomwright.training.rooms.solids import Solid
from roomwright.training.rooms.stock import Piece


@dataclass(frozen=True, eq=False)
class Placed:
    """A piece turned by `yaw` radians and moved to x, y, z. `extras` are cushions, books or taps that belong to it."""

    piece: Piece
    x: float = 0.0
    y: float = 0.0
    yaw: float = 0.0
    z: float = 0.0
    extras: tuple[Solid, ...] = ()

    def moved(self, x: float, y: float, yaw: float = 0.0) -> "Placed":
        place = turn(np.array([self.x, self.y, 0.0]), yaw)
        return Placed(self.piece, place[0] + x, place[1] + y, self.yaw + yaw, self.z, self.extras)

    def to_room(self, solid: Solid) -> Solid:
        return solid.moved((self.x, self.y, self.z), self.yaw)

    @cached_property
    def corners(self) -> Array:
        local = self.piece.size * [(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)] / 2
        return np.asarray(turn(local, self.yaw)[:, :2] + np.array([self.x, self.y]))

    @cached_property
    def footprint(self) -> Polygon:
        return Polygon(self.corners)


@dataclass(frozen=True)
class Opening:
    """`kind` is `open door`, `shut door` or `window`."""

    kind: str
    centre: Array
    width: float
    sill: float
    head: float


@dataclass
class SimulatedRoom:
    """`outline` runs counter-clockwise. `background` holds all that is not furniture, each solid with its class.

    `reserved` are the parts of the floor that doors, stairs and pillars keep free of furniture.
    """

    outline: Array
    height: float
    openings: list[Opening] = field(default_factory=list)
    background: list[tuple[int, Solid]] = field(default_factory=list)
    reserved: list[Polygon] = field(default_factory=list)
    things: list[Placed] = field(default_factory=list)

    def walls(self) -> list[tuple[Array, float, float]]:
        """Each wall's start, heading and length. The room lies to its left."""
        steps = np.roll(self.outline, -1, axis=0) - self.outline
        headings, lengths = np.arctan2(steps[:, 1], steps[:, 0]).tolist(), np.hypot(*steps.T).tolist()
        return list(zip(self.outline, headings, lengths, strict=True))

    def taken(self) -> shapely.Geometry:
        return shapely.union_all([*self.reserved, *(thing.footprint for thing in self.things if not thing.z)])
