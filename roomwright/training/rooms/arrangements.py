"""Pieces that stand together as people put them: chairs pushed in to a table, units side by side.

An arrangement faces +y, so it can be set with its lowest y against a wall.
"""

from collections.abc import Callable

import numpy as np

from roomwright.scans.frame import QUARTER
from roomwright.training.rooms.room import Placed
from roomwright.training.rooms.solids import Random, Solid, block
from roomwright.training.rooms.stock import Piece, Stock, catalogue_solid

Arrangement = Callable[[Stock, Random], list[Placed]]


def _one_of(categories: str, stock: Stock, rng: Random) -> Piece:
    return stock(str(rng.choice(categories.split())), rng)


def _gap(rng: Random) -> float:
    return float(rng.choice([rng.uniform(0, 0.03), rng.uniform(0.03, 0.25)]))


def _row(pieces: list[Piece], rng: Random) -> list[Placed]:
    """Side by side, with their backs in line."""
    ends = np.cumsum([piece.size[0] + _gap(rng) for piece in pieces])
    return [Placed(p, end - p.size[0] / 2, p.size[1] / 2) for p, end in zip(pieces, ends, strict=True)]


def _seated(table: Placed, seat: Piece, side: int, along: float, tidy: bool, rng: Random) -> Placed:
    """A seat at one side of a table, 0 being its front, anywhere from pulled out to pushed right in."""
    inside = rng.uniform(0.35, 0.75) if tidy else rng.uniform(-0.5, 0.6)
    askew = rng.normal(0, 0.08 if tidy else rng.choice([0.3, 1.1]) * (1 - max(inside, 0)))
    away = table.piece.size[1 - side % 2] / 2 + seat.size[1] * (0.5 - inside)
    return Placed(seat, along, away, np.pi + askew).moved(0, 0, side * QUARTER).moved(table.x, table.y, table.yaw)


def _without_clashes(tables: list[Placed], seats: list[Placed]) -> list[Placed]:
    kept = list[Placed]()
    for seat in seats:
        if all(seat.footprint.intersection(other.footprint).area < 0.015 for other in kept):
            kept.append(seat)
    return tables + kept


def dining(stock: Stock, rng: Random) -> list[Placed]:
    table = Placed(_one_of("table table table round_table", stock, rng))
    seat, tidy = _one_of("chair chair chair chair office_chair", stock, rng), rng.random()
    seats, present = [], rng.choice([1, 0.85, 0.5])
    for side in (0, 2, 1, 3)[: rng.choice([1, 2, 4], p=[0.1, 0.35, 0.55])]:
        length = table.piece.size[side % 2] - 0.1
        count = (
            1
            if table.piece.category == "round_table"
            else max(int(length / (seat.size[0] + rng.uniform(0.05, 0.3))), 1)
        )
        for along in ((np.arange(count) + 0.5) / count - 0.5) * length + rng.normal(0, 0.025, count):
            seats += [_seated(table, seat, side, along, rng.random() < tidy, rng)] * int(rng.random() < present)
    return _without_clashes([table], seats)


def desks(stock: Stock, rng: Random) -> list[Placed]:
    """One desk or several: in a row, round a corner or back to back."""
    desk, seat = stock("desk", rng), _one_of("office_chair office_chair chair", stock, rng)
    style, tables = rng.random(), _row([desk], rng)
    if style < 0.25:
        tables = _row([desk if rng.random() < 0.8 else stock("desk", rng) for _ in range(rng.integers(2, 4))], rng)
    elif style < 0.33:
        tables.append(Placed(desk, tables[0].x, -desk.size[1] / 2 - _gap(rng) / 3, np.pi))
    seats = [
        _seated(table, seat, 0, rng.normal(0, 0.15), rng.random() < 0.3, rng) for table in tables if rng.random() < 0.8
    ]
    if 0.33 < style < 0.48:
        wing, side = desk if rng.random() < 0.5 else stock("desk", rng), rng.choice([-1, 1])
        x = tables[0].x + side * (desk.size[0] + wing.size[1] * rng.choice([-1, 1])) / 2
        beside = abs(x - tables[0].x) > desk.size[0] / 2
        tables.append(Placed(wing, x, wing.size[0] / 2 + desk.size[1] * (not beside) + 0.01, side * QUARTER))
        seats = [one for one in seats if one.footprint.intersection(tables[1].footprint).area < 0.08]
    return _without_clashes(tables, seats)


def bedside(stock: Stock, rng: Random) -> list[Placed]:
    bed = _one_of("double_bed " * 9 + "single_bed " * 6 + "bunk_bed crib", stock, rng)
    if bed.category != "double_bed" and rng.random() < 0.5:
        return [Placed(bed, yaw=rng.choice([-1, 1]) * QUARTER)]
    stand = _one_of("nightstand nightstand nightstand side_table", stock, rng)
    return _row([*[stand] * (rng.random() < 0.7), bed, *[stand] * (rng.random() < 0.6)], rng)


def lounge(stock: Stock, rng: Random) -> list[Placed]:
    sofa, end = _one_of("sofa sofa sofa sofa sofa corner_sofa", stock, rng), stock("side_table", rng)
    things = _row([*[end] * (rng.random() < 0.25), sofa, *[end] * (rng.random() < 0.25)], rng)
    x, front = next(thing.x for thing in things if thing.piece is sofa), sofa.size[1]
    if rng.random() < 0.7:
        table = _one_of("coffee_table coffee_table coffee_table ottoman side_table", stock, rng)
        things.append(Placed(table, x + rng.normal(0, 0.15), front + table.size[1] / 2 + rng.uniform(0.05, 0.5)))
    elif rng.random() < 0.3:  # a dining table drawn up to the sofa, as in a booth
        table = stock("table", rng)
        things.append(Placed(table, x, front + table.size[1] / 2 + rng.uniform(-0.1, 0.1)))
    other = _one_of("armchair armchair armchair sofa", stock, rng)
    for side in rng.permutation([-1, 1])[: rng.choice(3, p=[0.45, 0.4, 0.15])]:
        at = x + side * (sofa.size[0] / 2 + rng.uniform(-0.3, 0.5)), front + other.size[0] / 2 + _gap(rng)
        seat = Placed(other, *at, side * QUARTER + rng.normal(0, 0.3) * (other.category == "armchair"))
        things += [seat] * all(seat.footprint.intersection(thing.footprint).area < 0.02 for thing in things)
    return things


def storage(stock: Stock, rng: Random) -> list[Placed]:
    kinds = "cabinet cabinet cabinet bookcase bookcase wardrobe tv_stand"
    first = _one_of(kinds, stock, rng)
    if first.size[2] < 1.1 and rng.random() < 0.15:  # shelves on a cupboard are one piece
        width, depth, height = first.size
        size = width, depth * rng.uniform(0.55, 0.95), rng.uniform(1.7, 2.3) - height
        upper = catalogue_solid("bookcase", rng, size).moved((0, (size[1] - depth) / 2, height))
        first = Piece(first.identity, "bookcase", Solid.joined([first.solid, upper]))
    if rng.random() < 0.16:  # so is a wall of fitted units
        count, (width, _, _) = int(np.clip(rng.uniform(2, 4.5) / first.size[0], 1, 5)), first.size
        units = [first.solid.moved(((number - (count - 1) / 2) * width, 0, 0)) for number in range(count)]
        return [Placed(Piece(first.identity, first.category, Solid.joined(units)))]
    others = (_one_of(f"{kinds} chair desk bin", stock, rng) for _ in range(rng.choice([0, 0, 0, 1, 1, 2])))
    return _row([first, *(first if rng.random() < 0.2 else other for other in others)], rng)


def _counter(length: float, depth: float, height: float, rng: Random) -> Placed:
    """A straight run of kitchen units under one worktop is one piece. Taps stand above its box."""
    count, units = max(round(length / 0.65), 1), []
    for x in ((np.arange(count) + 0.5) / count - 0.5) * length:
        kind = str(rng.choice(["base_cabinet", "dishwasher", "cooker"], p=[0.8, 0.1, 0.1]))
        units.append(catalogue_solid(kind, rng, (length / count, depth - 0.02, height - 0.02)).moved((x, -0.01, 0)))
    units.append(block((-length / 2, -depth / 2, height - 0.04), (length / 2, depth / 2, height)))
    tap = block((0, -depth / 2 + 0.08, height), (0.04, -depth / 2 + 0.25, height + 0.28))
    piece = Piece(f"counter-{rng.integers(10**9)}", "base_cabinet", Solid.joined(units))
    return Placed(piece, extras=(tap,) * (rng.random() < 0.5))


def kitchen(stock: Stock, rng: Random) -> list[Placed]:
    length, depth, height = rng.uniform(0.7, 4.4), rng.uniform(0.56, 0.68), rng.uniform(0.85, 0.95)
    things, side = [_counter(length, depth, height, rng).moved(0, depth / 2)], rng.choice([-1, 1])
    if rng.random() < 0.7:
        size = (length * rng.choice([1, rng.uniform(0.4, 1)]), rng.uniform(0.3, 0.4), rng.uniform(0.55, 0.8))
        upper = Piece(f"upper-{rng.integers(10**9)}", "wall_cabinet", catalogue_solid("wall_cabinet", rng, size))
        things.append(Placed(upper, side * (length - size[0]) / 2, size[1] / 2, z=rng.uniform(1.35, 1.5)))
    if rng.random() < 0.65:
        tall = _one_of("fridge fridge fridge wardrobe washing_machine", stock, rng)
        things.append(Placed(tall, -side * ((length + tall.size[0]) / 2 + _gap(rng) / 3), tall.size[1] / 2 + 0.03))
    if length > 1.6 and rng.random() < 0.4:
        wing = rng.uniform(0.6, 2.2)
        things.append(
            _counter(wing, depth, height, rng).moved(side * (length - depth) / 2, depth + wing / 2, side * QUARTER)
        )
    return things


def island(stock: Stock, rng: Random) -> list[Placed]:
    """A kitchen island or a high table, with high seats."""
    top = _one_of("kitchen_island table", stock, rng)
    scale = rng.uniform(0.7, 1.1), rng.uniform(0.7, 1), rng.uniform(0.88, 1.08) / top.size[2]
    table, seat = (
        Placed(Piece(top.identity, top.category, top.solid.moved(scale=scale))),
        _one_of("stool chair", stock, rng),
    )
    height = rng.uniform(0.62, 0.8) if seat.category == "stool" else rng.uniform(0.95, 1.15)
    seat = Piece(seat.identity, seat.category, seat.solid.moved(scale=(0.95, 0.95, height / seat.size[2])))
    count = max(int(table.piece.size[0] / 0.58), 1)
    places = ((np.arange(count) + 0.5) / count - 0.5) * table.piece.size[0]
    tidy = top.category == "table" and rng.random() < 0.5
    return _without_clashes([table], [_seated(table, seat, 0, x, tidy, rng) for x in places if rng.random() < 0.85])


def classroom(stock: Stock, rng: Random) -> list[Placed]:
    """Like tables in rows, end to end or with aisles, and chairs behind them."""
    table, seat, tidy = _one_of("table desk", stock, rng), _one_of("chair chair office_chair", stock, rng), rng.random()
    pitch = table.size[0] + rng.choice([0.01, rng.uniform(0.4, 0.8)]), table.size[1] + rng.uniform(0.8, 1.1)
    tables = [Placed(table, x * pitch[0], y * pitch[1]) for x, y in np.ndindex(*rng.integers(1, 3, 2))]
    count = max(int(table.size[0] / (seat.size[0] + 0.15)), 1)
    places = ((np.arange(count) + 0.5) / count - 0.5) * table.size[0]
    chairs = [_seated(one, seat, 0, x, rng.random() < tidy, rng) for one in tables for x in places]
    return _without_clashes(tables, chairs)


def seats(stock: Stock, rng: Random) -> list[Placed]:
    seat = _one_of("chair chair chair armchair armchair stool office_chair", stock, rng)
    return [
        Placed(seat, one.x, one.y, rng.normal(0, rng.choice([0.05, 0.3])))
        for one in _row([seat] * int(rng.integers(2, 5)), rng)
    ]


def single(categories: str) -> Arrangement:
    return lambda stock, rng: [Placed(_one_of(categories, stock, rng))]
