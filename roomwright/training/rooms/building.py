"""Random buildings: walls with doors and windows, and all that is fastened to them.

A wall is built in its own frame, with x along it and y into the room, and then moved into place.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, repeat

import numpy as np
import shapely

from roomwright.scans.frame import Array, turn
from roomwright.scans.rooms.classes import CEILING, CURTAIN, DOOR, FIXTURE, FLOOR, WALL, WINDOW
from roomwright.training.rooms.room import Opening, SimulatedRoom
from roomwright.training.rooms.solids import Random, Solid, block, rod
from roomwright.training.rooms.stock import catalogue_solid

Parts = Iterator[tuple[int, Solid]]


def _outline(width: float, depth: float, rng: Random) -> Array:
    """A rectangle whose corners may be notched, by a duct or by a whole other room, or cut across."""
    corners = np.array([(0, 0), (width, 0), (width, depth), (0, depth)], float)
    points = []
    for before, corner, after in zip(np.roll(corners, 1, 0), corners, np.roll(corners, -1, 0), strict=True):
        back, on = (before - corner) * rng.uniform(0.08, 0.38), (after - corner) * rng.uniform(0.08, 0.38)
        style = rng.choice(3, p=[0.8, 0.17, 0.03])
        points += [[corner], [corner + back, corner + back + on, corner + on], [corner + back, corner + on]][style]
    return np.array(points)


def _frame(left: float, right: float, sill: float, head: float, y: tuple[float, float], width: float) -> Solid:
    sides = [block((x - width / 2, y[0], sill), (x + width / 2, y[1], head)) for x in (left, right)]
    return Solid.joined([*sides, block((left, y[0], head - width / 2), (right, y[1], head + width / 2))])


def _door(kind: str, left: float, right: float, head: float, thick: float, rng: Random) -> Parts:
    yield DOOR if kind == "shut door" else WALL, _frame(left, right, 0, head, (-thick, rng.uniform(0.005, 0.03)), 0.07)
    if kind == "shut door":
        face = -rng.uniform(0, thick - 0.03) * (rng.random() < 0.7)
        yield DOOR, block((left, face - 0.04, 0), (right, face, head))
        yield DOOR, block((left + 0.06, face, 1.0), (left + 0.2, face + 0.06, 1.04))
        return
    # The next room: its floor, ceiling and far wall.
    far, low, high = thick + rng.uniform(1, 3), left - rng.uniform(0.2, 2), right + rng.uniform(0.2, 2)
    yield FLOOR, block((low, -far, -0.1), (high, 0, 0))
    yield WALL, block((low, -far - 0.1, 0), (high, -far, 2.6))
    if right - left < 1.1 and rng.random() < 0.65:
        swing, at_left = rng.uniform(0.5, 2.6 if rng.random() < 0.3 else 1.7), rng.random() < 0.5
        leaf = block((0, -0.02, 0.01), (right - left, 0.02, head))
        yield FIXTURE, leaf.moved((left if at_left else right, 0.03, 0), swing if at_left else np.pi - swing)


def _window(left: float, right: float, sill: float, head: float, thick: float, rng: Random) -> Parts:
    """Glass returns nothing, so a window is its frame and whatever hangs before it."""
    glass, width = -rng.uniform(0.03, thick), right - left
    yield WINDOW, _frame(left, right, sill, head, (glass - 0.05, glass), 0.1)
    yield WINDOW, block((left - 0.03, -thick, sill - 0.03), (right + 0.03, rng.uniform(0, 0.12), sill + 0.005))
    for x in np.linspace(left, right, rng.integers(2, 5))[1:-1]:
        yield WINDOW, block((x - 0.04, glass - 0.05, sill), (x + 0.04, glass, head))
    if rng.random() < 0.45:
        yield (
            WINDOW,
            block((left, glass, sill + rng.choice([0, rng.random()]) * (head - sill)), (right, glass + 0.02, head)),
        )
    if rng.random() < 0.4:
        hem, cover = rng.choice([0.03, max(sill - 0.15, 0.03)]), rng.choice([0.5, rng.uniform(0.1, 0.4)]) * width + 0.2
        for x in (left - 0.2 + cover / 2, right + 0.2 - cover / 2):
            size = (cover, rng.uniform(0.06, 0.2), head + 0.15 - hem)
            yield CURTAIN, catalogue_solid("curtain", rng, size).moved((x, 0.14, hem))
    if sill > 0.65 and rng.random() < 0.5:
        size = (width * rng.uniform(0.5, 1), rng.uniform(0.06, 0.16), sill - 0.25)
        yield FIXTURE, catalogue_solid("radiator", rng, size).moved(((left + right) / 2, 0.03 + size[1] / 2, 0.12))


def _fittings(left: float, right: float, height: float, rng: Random) -> Parts:
    """What may be on a plain stretch of wall: skirting, pictures, shelves, a radiator, pipes or a pilaster."""
    yield WALL, block((left, 0, 0), (right, rng.uniform(0.003, 0.025), rng.uniform(0.05, 0.15)))
    for _ in range(rng.poisson(0.3 * (right - left))):
        width = min(rng.uniform(0.3, 1.8), right - left)
        x, z, style = rng.uniform(left, right - width + 1e-6), rng.uniform(0.95, 1.6), rng.random()
        if style < 0.55:
            yield FIXTURE, block((x, 0, z), (x + width, rng.uniform(0.015, 0.1), z + rng.uniform(0.3, 1)))
        elif style < 0.75:
            depth = rng.uniform(0.15, 0.3)
            for level in z + 0.35 * np.arange(rng.integers(1, 4)):
                yield FIXTURE, block((x, 0, level), (x + width, depth, level + 0.03))
                for at in rng.uniform(x, x + width, rng.integers(0, 5)):
                    yield FIXTURE, block((at, 0, level), (at + rng.uniform(0.05, 0.3), 0.8 * depth, level + 0.25))
        elif style < 0.85:
            yield FIXTURE, block((x, 0.03, 0.12), (x + width, rng.uniform(0.08, 0.16), rng.uniform(0.5, 0.9)))
        elif style < 0.9:
            yield FIXTURE, rod((x, 0.06, 0), (x, 0.06, height), 0.06)
        else:
            yield WALL, block((x, 0, 0), (x + min(width, 0.6), rng.uniform(0.04, 0.15), height))


def _wall(room: SimulatedRoom, start: Array, yaw: float, length: float, kinds: Sequence[str], rng: Random) -> Parts:
    """One wall, with an opening of each of `kinds` that fits."""
    thick, done = rng.uniform(0.1, 0.3), 0.0
    for number, kind in enumerate(kinds):
        is_window, end = kind == "window", length * (number + 1) / len(kinds)
        wide = is_window or (kind == "open door" and rng.random() < 0.15)
        width = rng.uniform(0.8, 2.4) if wide else rng.uniform(0.72, 1.0)
        if end - done < width + 0.3:
            continue
        left = rng.uniform(done + 0.12, end - width - 0.12)
        right, sill = left + width, rng.choice([0.15, rng.uniform(0.6, 1.15)], p=[0.12, 0.88]) * is_window
        head = min(rng.uniform(2.0, 2.4 if is_window else 2.12), room.height - 0.12)
        yield WALL, block((done, -thick, 0), (left, 0, room.height))
        yield WALL, block((left, -thick, head), (right, 0, room.height))
        yield from _fittings(done, left, room.height, rng)
        if is_window:
            yield WALL, block((left, -thick, 0), (right, 0, sill))
            yield from _window(left, right, sill, head, thick, rng)
        else:
            yield from _door(kind, left, right, head, thick, rng)
        front = turn(np.array([(left, 0, 0), (right, 0, 0), (right, 0.85, 0), (left, 0.85, 0)]), yaw)[:, :2] + start
        room.openings.append(Opening(kind, front[:2].mean(0), width, sill, head))
        room.reserved += [shapely.Polygon(front)] * (not is_window)
        done = right
    yield WALL, block((done, -thick, 0), (length, 0, room.height))
    yield from _fittings(done, length, room.height, rng)


def _structure(room: SimulatedRoom, width: float, depth: float, rng: Random) -> Parts:
    """Now and then a pillar, a stub of wall, stairs, a fireplace, a sloping roof, a beam or a hanging lamp."""
    x, y = rng.uniform(0.25, 0.75, 2) * (width, depth)
    style, large = rng.random(), width * depth > 18
    if large and style < 0.12:
        side = rng.uniform(0.2, 0.6)
        room.reserved.append(shapely.box(x, y, x + side, y + side))
        yield WALL, block((x, y, 0), (x + side, y + side, room.height), str(rng.choice(["box", "box", "cylinder"])))
    elif large and style < 0.35:
        reach, top = rng.uniform(0.5, 0.45 * depth), rng.choice([room.height, rng.uniform(1.0, 1.7)], p=[0.75, 0.25])
        room.reserved.append(shapely.box(x, 0, x + 0.12, reach))
        yield WALL, block((x, 0, 0), (x + rng.uniform(0.05, 0.14), reach, top))
    elif large and style < 0.45:
        room.reserved.append(shapely.box(0, depth - 0.95, 3.4, depth))
        solid = rng.random() < 0.6
        for step in range(13):
            rise = 0.19 * (13 - step)
            yield (
                FIXTURE,
                block((0.26 * step, depth - 0.95, 0 if solid else rise - 0.2), (0.26 * step + 0.28, depth, rise)),
            )
    elif style > 0.9:  # a chimney breast with its hearth
        side, deep = rng.uniform(1, 1.6), rng.uniform(0.1, 0.45)
        room.reserved.append(shapely.box(x - side / 2, 0, x + side / 2, deep + 0.3))
        yield WALL, block((x - side / 2, 0, 0), (x + side / 2, deep, room.height))
        yield FIXTURE, catalogue_solid("fireplace", rng, (side, 0.3, 1.1)).moved((x, deep + 0.1, 0))
    elif style > 0.82:  # a roof that slopes down to a wall
        knee, run = rng.uniform(1.1, 1.8), rng.uniform(0.8, 1.6)
        slab = block((0, 0, knee), (run, depth, knee + 0.1))
        yield (
            CEILING,
            replace(slab, vertices=slab.vertices + np.outer(slab.vertices[:, 0], (0, 0, (room.height - knee) / run))),
        )
    if rng.random() < 0.2:
        yield CEILING, block((x, 0, max(room.height - rng.uniform(0.15, 0.5), 2.05)), (x + 0.3, depth, room.height))
    if rng.random() < 0.3:
        drop = rng.uniform(0.3, room.height - 1.6)
        yield FIXTURE, catalogue_solid("pendant", rng, (0.45, 0.45, drop)).moved((x, y, room.height - drop))


def walled_room(outline: Array, height: float, openings: Sequence[Sequence[str]], rng: Random) -> SimulatedRoom:
    """A building on ground that may lie a storey below its windows. `openings` lists the kinds in each wall, in turn.

    The outline's least x and y are 0.
    """
    room, (width, depth) = SimulatedRoom(outline, height), outline.max(0)
    room.background += [
        (FLOOR, block((-0.1, -0.1, -0.1), (width + 0.1, depth + 0.1, 0))),
        (CEILING, block((-0.1, -0.1, height), (width + 0.1, depth + 0.1, height + 0.1))),
        (FLOOR, block((-12, -12, -7), (20, 20, -rng.choice([0.15, 0.6, 3.0])))),
    ]
    for (start, yaw, length), kinds in zip(room.walls(), chain(openings, repeat(())), strict=False):
        parts = _wall(room, start, yaw, length, kinds, rng)
        room.background += [(label, solid.moved((*start, 0), yaw)) for label, solid in parts]
    return room


def empty_room(width: float, depth: float, rng: Random) -> SimulatedRoom:
    outline = _outline(width, depth, rng)
    choices = [["shut door"], ["open door"], [], [], ["window"], ["window"], ["window", "window"]]
    openings = [choices[rng.integers(len(choices) if wall else 2)] for wall in range(len(outline))]
    room = walled_room(outline, rng.uniform(2.3, 3.2), openings, rng)
    room.background += list(_structure(room, width, depth, rng))
    return room
