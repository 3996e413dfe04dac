"""The untidiness of a room that is lived in: things on, in, under and beside the furniture."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import shapely

from roomwright.scans.rooms.classes import CLUTTER, KINDS
from roomwright.training.rooms.room import Placed, SimulatedRoom
from roomwright.training.rooms.solids import Random, Solid, block, lump, rod
from roomwright.training.rooms.stock import Stock, catalogue_solid

# What may stand on each piece with a top, besides clutter.
STANDS_ON = {
    "desk": "monitor monitor monitor table_lamp",
    "table": "",
    "round_table": "",
    "coffee_table": "",
    "side_table": "table_lamp",
    "nightstand": "table_lamp",
    "cabinet": "table_lamp tv microwave",
    "tv_stand": "tv",
    "base_cabinet": "microwave",
    "kitchen_island": "",
    "bookcase": "",
    "wardrobe": "",
    "fridge": "",
    "washing_machine": "",
    "piano": "",
}
ODDMENTS = ("laptop", "keyboard", "vase", "bowl", "book", "coffee_machine", "plant", "speaker")
LARGE_ODDMENTS = ("coat_stand", "music_stand", "easel", "mannequin", "exercise_bike", "clothes_rack", "drum_kit")


def _oddment(longest: float, rng: Random) -> Solid:
    """A small thing on the origin: a box, a jar, a heap or a gadget."""
    size, style = longest * rng.uniform(0.25, 1, 3), rng.random()
    if style < 0.35:
        return lump(size, rng)
    if style < 0.8:
        return block(
            size * (-0.5, -0.5, 0), size * (0.5, 0.5, rng.uniform(0.2, 1)), "box" if style < 0.65 else "cylinder"
        )
    solid = catalogue_solid(str(rng.choice(ODDMENTS)), rng)
    return solid.moved(scale=min(1, 1.3 * longest / np.ptp(solid.vertices, axis=0).max()))


def _large_oddment(rng: Random) -> Solid:
    """A pile, a tangle of rods, a leaning board, a person, or something that the segmenter has no word for."""
    style = rng.random()
    if style < 0.35:
        spots = rng.normal(0, (0.14, 0.14, 0), (rng.integers(2, 6), 3))
        return Solid.joined([_oddment(0.55, rng).moved((x, y, 0.13 * n), x * 20) for n, (x, y, _) in enumerate(spots)])
    if style < 0.55:
        ends = rng.uniform((-0.5, -0.15, 0), (0.5, 0.15, rng.uniform(0.6, 1.6)), (rng.integers(3, 10), 2, 3))
        return Solid.joined([rod(start, end, rng.uniform(0.03, 0.09)) for start, end in ends])
    if style < 0.7:
        board = block((0, 0, 0), (rng.uniform(0.3, 1), rng.uniform(0.03, 0.12), rng.uniform(0.5, 1.6)))
        return replace(board, vertices=board.vertices - np.outer(board.vertices[:, 2], (0, 0.15, 0)))
    if style < 0.8:
        return lump((0.5, 0.35, rng.uniform(0.8, 1.9)), rng)
    return catalogue_solid(str(rng.choice(LARGE_ODDMENTS)), rng)


def _belongings(thing: Placed, mess: float, rng: Random) -> Iterator[Solid]:
    """What becomes part of a piece in a scan: bedding, cushions, a coat over a chair, the books in a bookcase."""
    category, (width, depth, height) = thing.piece.category, thing.piece.size
    if category in ("double_bed", "single_bed") and rng.random() < 0.7:
        level = float(np.median(thing.piece.solid.vertices[:, 2]).clip(0.35, 0.55))
        yield lump((width * 1.05, depth * rng.uniform(0.5, 0.9), rng.uniform(0.2, 0.4)), rng).moved(
            (0, 0.1, level - 0.1)
        )
    if category in (*KINDS["sofa"], "armchair", "double_bed", "single_bed"):
        for _ in range(rng.poisson(1.5 * mess * width)):
            spot = rng.uniform(-0.38, 0.38) * width, rng.uniform(-0.3, 0) * depth, 0.42
            yield lump(rng.uniform((0.3, 0.15, 0.15), (0.55, 0.4, 0.42)), rng).moved(spot, rng.normal(0, 0.5))
    if category in ("chair", "office_chair") and rng.random() < 0.15 * mess:
        yield lump((width, 0.2, 0.55), rng).moved((0, 0.06 - depth / 2, height - 0.48))
    if category == "bookcase":
        full = rng.uniform(0.2, 1)
        for z in np.arange(0.06, height - 0.25, 0.34):
            for x in np.arange(-width / 2 + 0.03, width / 2 - 0.2, 0.2):
                if rng.random() < full:
                    yield block((x, -depth / 2, z), (x + 0.19, depth * rng.uniform(0, 0.5), z + rng.uniform(0.12, 0.3)))


def _on_top(room: SimulatedRoom, thing: Placed, stock: Stock, mess: float, rng: Random) -> None:
    size, choices = thing.piece.size, STANDS_ON[thing.piece.category].split()
    if choices and size[2] < 1.2 and rng.random() < 0.55:
        small = stock(str(rng.choice(choices)), rng)
        count = 2 if small.category == "monitor" and size[0] > 2.1 * small.size[0] and rng.random() < 0.4 else 1
        if (spare := size[0] - count * small.size[0]) > 0:
            for x in (np.arange(count) - (count - 1) / 2) * small.size[0] + rng.uniform(-0.5, 0.5) * spare:
                on = Placed(small, x, -0.4 * max(size[1] - small.size[1], 0), rng.normal(0, 0.15), size[2])
                room.things.append(on.moved(thing.x, thing.y, thing.yaw))
    for _ in range(rng.poisson(mess * (0.7 + 3.5 * size[0] * size[1]))):
        spot = np.append(rng.uniform(-0.4, 0.4, 2), 1) * size
        oddment = _oddment(rng.uniform(0.12, 0.45), rng).moved(spot, rng.uniform(0, 6))
        room.background.append((CLUTTER, thing.to_room(oddment)))
    if thing.piece.category in KINDS["table"]:
        for _ in range(rng.poisson(0.8 * mess * size[0] * size[1])):
            under = _oddment(0.75 * size[2], rng).moved(rng.uniform(-0.4, 0.4, 3) * (size[0], 0.6 * size[1], 0))
            room.background.append((CLUTTER, thing.to_room(under)))


def make_untidy(room: SimulatedRoom, stock: Stock, mess: float, rng: Random) -> None:
    """Adds clutter. `mess` is 0 for none, about 1 for a home and 2 for a student's room."""
    room.things = [replace(thing, extras=(*thing.extras, *_belongings(thing, mess, rng))) for thing in room.things]
    for thing in list(room.things):
        if thing.piece.category in STANDS_ON:
            _on_top(room, thing, stock, mess, rng)
    # Things on the floor gather along walls and furniture.
    free = shapely.Polygon(room.outline).difference(room.taken())
    for _ in range(rng.poisson(0.22 * mess * shapely.Polygon(room.outline).length)):
        large = rng.random() < 0.25
        edge = free.buffer(-rng.uniform(0.25, 0.4) if large else -rng.uniform(0.08, 0.3), quad_segs=1).boundary
        if not edge.is_empty:
            spot = shapely.get_coordinates(edge.interpolate(rng.random(), normalized=True))[0]
            solid = _large_oddment(rng) if large else _oddment(rng.uniform(0.2, 0.55), rng)
            room.background.append((CLUTTER, solid.moved((*spot, 0), rng.uniform(0, 6))))
