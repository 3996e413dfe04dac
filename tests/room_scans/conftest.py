import numpy as np
import pytest

from roomwright.catalog.meshes import furniture, joined
from roomwright.scans.rooms.simulation.furnishing import FurnishedRoom, Placed
from roomwright.scans.rooms.simulation.scanner import scanned
from roomwright.scans.rooms.simulation.stock import Piece
from roomwright.scans.transform import RigidTransform
from roomwright.tools import Workspace


@pytest.fixture
def workspace(tmp_path):
    return Workspace(tmp_path / "workspace", [tmp_path])


@pytest.fixture(scope="session")
def room():
    """An L-shaped room: a table, three chairs pushed in until they touch it, and a dresser with a lamp on it."""
    table, chair, dresser, lamp = (
        Piece.stood(name, name, joined(furniture(name))) for name in ("table", "chair", "dresser", "table_lamp")
    )
    things = [Placed(table, RigidTransform(0, (1.7, 1.5, 0)))]
    for x, y, yaw in ((1.42, 0.7, 0), (1.98, 0.7, 0), (1.7, 2.3, np.pi)):
        while not (placed := Placed(chair, RigidTransform(yaw, (x, y, 0)))).touches(things[0]):
            y += 0.01 * np.cos(yaw)
        things.append(placed)
    things += [
        Placed(dresser, RigidTransform(np.pi, (1, 3.34, 0))),
        Placed(lamp, RigidTransform(0, (1.1, 3.34, dresser.size[2]))),
    ]
    return FurnishedRoom(np.array([(0, 0), (4, 0), (4, 2.6), (2.9, 2.6), (2.9, 3.6), (0, 3.6)]), 2.5, 3.2, things)


@pytest.fixture(scope="session")
def scan(room):
    return scanned(room, seed=0, rays=350_000)
