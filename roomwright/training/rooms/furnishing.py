"""Random rooms of several kinds, furnished with arrangements set against walls or out on the floor."""

from dataclasses import replace

import numpy as np
import shapely

from roomwright.scans.frame import turn
from roomwright.training.rooms.arrangements import (
    Arrangement,
    bedside,
    classroom,
    desks,
    dining,
    island,
    kitchen,
    lounge,
    seats,
    single,
    storage,
)
from roomwright.training.rooms.building import empty_room
from roomwright.training.rooms.clutter import make_untidy
from roomwright.training.rooms.room import Placed, SimulatedRoom
from roomwright.training.rooms.solids import Random
from roomwright.training.rooms.stock import Stock

_seat = single("chair chair office_chair armchair armchair stool ottoman bench")
_other = single("bin bin plant plant floor_lamp floor_lamp side_table side_table nightstand ottoman piano table")
# Arrangements in the order that they are placed, each with its chance of being there and of backing on a wall.
Plan = list[tuple[Arrangement, float, float]]
_ANYWHERE: Plan = [(storage, 0.8, 1), (_seat, 0.6, 0.4), (storage, 0.5, 0.95), (_other, 0.7, 0.9), (_other, 0.4, 0.9)]
# Each kind of room: how often it is drawn, its shortest and longest side, and its plan.
KINDS: dict[str, tuple[float, tuple[float, float], Plan]] = {
    "living": (
        0.25,
        (3.4, 7),
        [(lounge, 1, 0.7), (dining, 0.6, 0.2), (storage, 0.8, 1), (desks, 0.35, 0.9), (seats, 0.2, 0.6)],
    ),
    "bedroom": (
        0.19,
        (2.8, 5.2),
        [(bedside, 1, 1), (desks, 0.65, 1), (bedside, 0.15, 1), (single("wardrobe"), 0.5, 1)],
    ),
    "office": (
        0.2,
        (2.6, 6.5),
        [(desks, 1, 0.85), (desks, 0.7, 0.7), (desks, 0.4, 0.6), (lounge, 0.25, 1), (dining, 0.3, 0.2)],
    ),
    "meeting": (
        0.14,
        (3.4, 7),
        [(dining, 1, 0), (classroom, 0.5, 0.3), (dining, 0.5, 0.3), (seats, 0.6, 0.7), (desks, 0.3, 1)],
    ),
    "kitchen": (
        0.18,
        (3, 6.5),
        [(kitchen, 1, 1), (island, 0.45, 0.2), (dining, 0.8, 0.25), (kitchen, 0.4, 1), (lounge, 0.2, 0.8)],
    ),
    "bathroom": (
        0.04,
        (2.2, 3.4),
        [(single(name), 0.8, 1) for name in ("bathtub", "toilet", "basin", "washing_machine")],
    ),
}
STEP = 0.04


def _fitted(things: list[Placed], room: SimulatedRoom, on_wall: bool, rng: Random) -> list[Placed]:
    """The arrangement at a free place, often hard against a corner or a neighbour; or nothing if none is found."""
    hull = shapely.get_coordinates(shapely.MultiPoint(np.vstack([thing.corners for thing in things])).convex_hull)
    floor, taken, walls = shapely.Polygon(room.outline).buffer(0.001, quad_segs=1), room.taken(), room.walls()
    shapely.prepare([floor, taken])
    for _ in range(10):
        start, yaw, length = walls[rng.integers(len(walls))]
        free_turn = rng.choice(
            [0, np.pi, rng.uniform(0, 2 * np.pi)], p=[0.35, 0.3, 0.35] if len(things) > 1 else [0.1, 0.1, 0.8]
        )
        across_corner = len(things) == 1 and things[0].piece.size[:2].max() < 1.1 and rng.random() < 0.2
        askew = rng.normal(0, 0.6 if across_corner else 0.01) if on_wall else free_turn
        local = turn(np.pad(hull, ((0, 0), (0, 1))), askew)
        away = (rng.exponential(0.04) + 0.01 if on_wall else rng.uniform(0.3, 2.2)) - local[:, 1].min()
        alongs = np.arange(0.01 - local[:, 0].min(), length - local[:, 0].max(), STEP)
        places = turn(np.column_stack([alongs, np.full(len(alongs), away), 0 * alongs]), yaw)[:, :2] + start
        covers = shapely.polygons(turn(local, yaw)[:, :2] + places[:, None])
        free = np.asarray(shapely.contains(floor, covers) & ~shapely.dwithin(taken, covers, 0.005 if on_wall else 0.1))
        if on_wall and rng.random() < 0.6:
            free &= ~(np.append(free[1:], False) & np.append(False, free[:-1]))[: len(free)]
        if free.any():
            x, y = rng.choice(places[free])
            return [thing.moved(x, y, yaw + askew) for thing in things]
    return []


def furnished_room(stock: Stock, seed: int, kind: str | None = None, mess: float | None = None) -> SimulatedRoom:
    """The room of that seed. Its `kind` and `mess` (see `make_untidy`) are drawn too, unless they are given."""
    rng = np.random.default_rng(seed)
    _, sides, plan = KINDS[kind or str(rng.choice(list(KINDS), p=[share for share, _, _ in KINDS.values()]))]
    width, depth = rng.uniform(*sides, 2)
    room = empty_room(width, depth, rng)
    for arrange, chance, on_wall in plan + _ANYWHERE:
        for _ in range(2 * (rng.random() < chance)):
            things = arrange(stock, rng)
            fits = all(thing.z + thing.piece.size[2] < room.height for thing in things)
            if fits and (placed := _fitted(things, room, rng.random() < on_wall, rng)):
                room.things += placed
                break
    make_untidy(room, stock, rng.uniform(0.1, 2) if mess is None else mess, rng)
    return room


def rearranged(room: SimulatedRoom, seed: int) -> SimulatedRoom:
    """The room on another day: about half of its seats stand somewhere else."""
    rng, after = np.random.default_rng(seed), replace(room, things=list(room.things))
    for thing in room.things:
        if thing.piece.category in ("chair", "office_chair", "armchair", "stool") and rng.random() < 0.5:
            after.things.remove(thing)
            after.things += _fitted([Placed(thing.piece, extras=thing.extras)], after, False, rng) or [thing]
    return after
