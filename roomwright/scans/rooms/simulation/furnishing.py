"""Random rooms, furnished as people furnish them: chairs pushed in to tables, nightstands against beds."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import shapely
from shapely import Polygon

from roomwright.scans.frame import QUARTER, Array
from roomwright.scans.rooms.simulation.stock import Piece, Stock
from roomwright.scans.transform import RigidTransform

TOUCHING = 0.015
Rng = np.random.Generator


@dataclass(frozen=True)
class Placed:
    piece: Piece
    motion: RigidTransform = field(default_factory=RigidTransform)

    @cached_property
    def footprint(self) -> Polygon:
        return Polygon(self.motion(self.piece.size * [(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)] / 2)[:, :2])

    @property
    def on_floor(self) -> bool:
        return self.motion.shift[2] == 0

    def touches(self, other: "Placed") -> bool:
        if self.footprint.distance(other.footprint) > TOUCHING:
            return False
        points = other.motion.inverse()(self.motion(self.piece.surface[:2500]))
        return bool(other.piece.tree.query(points, distance_upper_bound=TOUCHING)[0].min() < np.inf)


@dataclass(frozen=True)
class FurnishedRoom:
    """`outline` runs counter-clockwise. `door` is the middle of an opening 0.9 m wide in the first wall."""

    outline: Array
    height: float
    door: float
    things: list[Placed]


def _at(piece: Piece, x: float, y: float, yaw: float = 0.0, z: float = 0.0) -> Placed:
    return Placed(piece, RigidTransform(yaw, (x, y, z)))


def _pushed_in(chair: Piece, others: list[Placed], edge: Array, yaw: float, rng: Rng) -> Iterator[Placed]:
    """A chair slid towards a table's edge: half of them until they touch something, the rest part of the way."""
    forward, askew = np.array([-np.sin(yaw), np.cos(yaw)]), rng.normal(0, rng.choice([0.03, 0.25]))
    deepest = 0.8 * chair.size[1] if rng.random() < 0.5 else rng.uniform(-0.15, 0.25)
    best = None
    for depth in np.arange(-0.25, deepest, 0.025):
        x, y = edge + forward * (depth - chair.size[1] / 2)
        placed = _at(chair, x, y, yaw + askew)
        if any(placed.footprint.intersects(other.footprint) for other in others[1:]):
            break
        touching = placed.touches(others[0])
        best = placed if best or not touching else None
        if touching:
            break
    yield from [best] if best else []


def _dining(stock: Stock, rng: Rng) -> list[Placed]:
    table, chair = stock("table", rng), stock("chair", rng)
    things, ends = [Placed(table)], rng.random() < 0.5
    for quarter in (0, 2, 1, 3) if ends or table.size[0] < 1.25 else (0, 2):
        length, depth = table.size[[quarter % 2, 1 - quarter % 2]]
        seats = max(int((length - 0.15) / (chair.size[0] + rng.uniform(0.04, 0.2))), 1)
        for seat in range(seats):
            along = ((seat + 0.5) / seats - 0.5) * (length - 0.15) + rng.normal(0, 0.015)
            edge = RigidTransform(quarter * QUARTER)(np.array([along, -depth / 2, 0]))[:2]
            things += list(_pushed_in(chair, things, edge, quarter * QUARTER, rng))
    return things


def _desk(stock: Stock, rng: Rng) -> list[Placed]:
    things = [Placed(desk := stock("desk", rng))]
    edge = np.array([rng.normal(0, 0.12), desk.size[1] / 2])
    return things + list(_pushed_in(stock("chair", rng), things, edge, np.pi, rng))


def _row(pieces: list[Piece], gaps: Array) -> list[Placed]:
    """Side by side, with their backs in line."""
    ends = np.cumsum([piece.size[0] for piece in pieces] + gaps)
    return [_at(p, end - p.size[0] / 2, p.size[1] / 2) for p, end in zip(pieces, ends, strict=True)]


def _bedside(stock: Stock, rng: Rng) -> list[Placed]:
    nightstand = stock("nightstand", rng)
    pieces = [nightstand, stock("bed", rng), nightstand][: rng.integers(2, 4)]
    return _row(pieces, rng.uniform(0.01, 0.15, len(pieces)))


def _lounge(stock: Stock, rng: Rng) -> list[Placed]:
    sofa, table, armchair = (stock(role, rng) for role in ("sofa", "coffee_table", "armchair"))
    middle = (sofa.size[1] + table.size[1]) / 2 + rng.uniform(0.15, 0.5)
    things = [Placed(sofa), _at(table, rng.normal(0, 0.1), middle)]
    for side in (-1, 1)[: rng.integers(0, 3)]:
        x = side * (table.size[0] / 2 + armchair.size[1] / 2 + rng.uniform(0.25, 0.5))
        y = max(middle, (sofa.size[1] + armchair.size[0]) / 2 + 0.2)
        things.append(_at(armchair, x, y, side * QUARTER + rng.normal(0, 0.15)))
    return things


def _storage(stock: Stock, rng: Rng) -> list[Placed]:
    first = stock("cabinet", rng)
    roles = rng.choice(["cabinet", "cabinet", "other", "chair", "sofa", "desk"], rng.choice([0, 0, 1, 1, 2]))
    pieces = [first, *(first if rng.random() < 0.3 else stock(str(role), rng) for role in roles)]
    return _row(pieces, rng.uniform(0.02, 0.3, len(pieces)))


def _seats(stock: Stock, rng: Rng) -> list[Placed]:
    pieces = [stock(str(rng.choice(["chair", "chair", "armchair", "stool"])), rng)] * int(rng.integers(2, 5))
    return _row(pieces, np.full(len(pieces), rng.uniform(0.02, 0.3)))


def _single(stock: Stock, rng: Rng) -> list[Placed]:
    return [Placed(stock(str(rng.choice(["other", "other", "armchair", "stool", "chair"])), rng))]


def _dressed(things: list[Placed], stock: Stock, rng: Rng) -> list[Placed]:
    """The things, with a lamp, vase or screen on some of those that have a flat top."""
    extras = []
    for thing in things:
        width, depth, height = thing.piece.size
        if thing.piece.role in ("table", "desk", "nightstand", "cabinet") and height < 1.3 and rng.random() < 0.35:
            small, spot = stock("small", rng), np.array([rng.uniform(-0.25, 0.25) * width, 0, height])
            if small.size[0] < width and small.size[1] < depth and thing.piece.tree.query(spot)[0] < 0.02:
                extras.append(Placed(small, thing.motion.after(RigidTransform(rng.normal(0, 0.3), tuple(spot)))))
    return things + extras


def _outline(rng: Rng) -> Array:
    width, depth = rng.uniform(4.5, 8), rng.uniform(4, 6.5)
    x, y = width - rng.uniform(0.9, 0.4 * width), depth - rng.uniform(0.9, 0.4 * depth)
    corner = [[(width, depth)], [(width, y), (x, y), (x, depth)], [(width, y), (x, depth)]]
    return np.array([(0, 0), (width, 0), *corner[rng.choice(3, p=[0.5, 0.3, 0.2])], (0, depth)], float)


def _fitted(things: list[Placed], room: FurnishedRoom, on_wall: bool, rng: Rng) -> list[Placed]:
    """A set of things moved to a free place in the room, or none if no place is found."""
    floor, cover = Polygon(room.outline), shapely.union_all([thing.footprint for thing in things])
    doorway = shapely.box(room.door - 0.5, 0, room.door + 0.5, 0.9)
    taken = shapely.union_all([doorway, *(thing.footprint for thing in room.things)])
    left, back, right, _ = cover.bounds
    for _ in range(60):
        start, end = np.roll(room.outline, -rng.integers(len(room.outline)), axis=0)[:2]
        yaw, x = float(np.arctan2(*(end - start)[::-1])), rng.uniform(0, np.linalg.norm(end - start))
        away = rng.uniform(0.01, 0.08) if on_wall else rng.uniform(0.3, 2.5)
        askew = 0 if on_wall or rng.random() < 0.5 else rng.uniform(-0.8, 0.8)
        motion = RigidTransform(yaw, (*start, 0)).after(RigidTransform(askew, (x - (left + right) / 2, away - back, 0)))
        placed = [Placed(thing.piece, motion.after(thing.motion)) for thing in things]
        hull = shapely.MultiPolygon([thing.footprint for thing in placed]).convex_hull
        if floor.contains(hull) and hull.distance(taken) > (0.15 if on_wall else 0.4):
            return placed
    return []


def furnished_room(stock: Stock, seed: int) -> FurnishedRoom:
    rng = np.random.default_rng(seed)
    outline = _outline(rng)
    room = FurnishedRoom(outline, rng.uniform(2.4, 3.1), rng.uniform(0.7, outline[1, 0] - 0.7), [])
    sets: list[tuple[Callable[[Stock, Rng], list[Placed]], float, bool]] = [
        (_dining, 0.85, False),
        (_bedside, 0.4, True),
        (_lounge, 0.6, rng.random() < 0.8),
        (_dining, 0.25, False),
        (_desk, 0.6, True),
        (_storage, 0.9, True),
        (_storage, 0.5, True),
        (_seats, 0.4, True),
        (_single, 0.7, rng.random() < 0.7),
    ]
    for make, chance, on_wall in sets:
        if rng.random() < chance:
            things = _dressed(make(stock, rng), stock, rng)
            if all(thing.motion.shift[2] + thing.piece.size[2] < room.height - 0.1 for thing in things):
                room.things.extend(_fitted(things, room, on_wall, rng))
    return room


def rearranged(room: FurnishedRoom, seed: int) -> FurnishedRoom:
    """The room on another day: about half of what has nothing on it now stands somewhere else."""
    rng, after = np.random.default_rng(seed), FurnishedRoom(room.outline, room.height, room.door, list(room.things))
    raised = shapely.union_all([thing.footprint for thing in room.things if not thing.on_floor])
    for thing in room.things:
        if not thing.footprint.intersects(raised) and rng.random() < 0.5:
            after.things.remove(thing)
            on_wall = thing.piece.role in ("cabinet", "bed", "desk", "nightstand")
            after.things.extend(_fitted([Placed(thing.piece)], after, on_wall, rng) or [thing])
    return after
