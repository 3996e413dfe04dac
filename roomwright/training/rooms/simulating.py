"""Fills a folder with scans of simulated rooms. Needs embreex."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from roomwright.scans.rooms.classes import CLASSES
from roomwright.training.rooms.examples import MILLIMETRE, Example
from roomwright.training.rooms.furnishing import furnished_room
from roomwright.training.rooms.scanner import sampled, scanned
from roomwright.training.rooms.stock import ARTIST_MODELS, Stock
from roomwright.training.sensors import SENSORS
from roomwright.training.sweethome import artist_meshes

FIRST_SEED = 1_000_000  # rooms with lower seeds are never trained on
SENSOR_SHARES = {"handheld": 0.43, "headset": 0.31, "phone": 0.1, "laser": 0.08, "none": 0.08}


def training_stock(libraries: Path | None) -> Stock:
    """The catalogue, and the Sweet Home 3D models in `libraries` that may be trained on."""
    meshes = artist_meshes(libraries, "train") if libraries else ()
    return Stock.of({name.partition("#")[2]: mesh for name, _, mesh in meshes}, ARTIST_MODELS)


def example(stock: Stock, seed: int) -> Example:
    rng, room = np.random.default_rng([seed, 1]), furnished_room(stock, seed)
    sensor = str(rng.choice(list(SENSOR_SHARES), p=list(SENSOR_SHARES.values())))
    scan = sampled(room, rng) if sensor == "none" else scanned(room, SENSORS[sensor], rng)
    scan = scan[rng.permutation(len(scan.points))]
    boxes = [(thing.x, thing.y, thing.z, *thing.piece.size, thing.yaw) for thing in room.things]
    return Example(
        np.rint(scan.points / MILLIMETRE).astype(np.int16),
        scan.owners,
        np.array(boxes, np.float32).reshape(-1, 7),
        np.array([CLASSES.index(thing.piece.category) for thing in room.things], int),
        np.unique([thing.piece.identity for thing in room.things], return_inverse=True)[1],
    )


def store_examples(stock: Stock, count: int, folder: Path) -> Iterator[Path]:
    """Simulates each of the first `count` training rooms that `folder` lacks, and yields its file."""
    folder.mkdir(parents=True, exist_ok=True)
    for seed in range(FIRST_SEED, FIRST_SEED + count):
        if not (path := folder / f"{seed}.npz").exists():
            example(stock, seed).save(path)
        yield path
