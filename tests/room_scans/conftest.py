import shutil

import numpy as np
import pytest

from roomwright.tools import Workspace, import_scan
from roomwright.training.rooms.building import walled_room
from roomwright.training.rooms.room import Placed
from roomwright.training.rooms.scanner import dense_scan
from roomwright.training.rooms.stock import Piece
from tests.room_scans.helpers import saved


@pytest.fixture
def workspace(tmp_path):
    return Workspace(tmp_path / "workspace", [tmp_path])


@pytest.fixture(scope="session")
def room():
    """An L-shaped room with two doors and a window: a table, three chairs pushed in, and a lamp on a dresser."""
    table, chair, dresser, lamp = map(Piece.usual, ("table", "chair", "dresser", "table_lamp"))
    outline = np.array([(0, 0), (4, 0), (4, 2.6), (2.9, 2.6), (2.9, 3.6), (0, 3.6)])
    room = walled_room(outline, 2.5, [["open door"], ["shut door"], [], [], [], ["window"]], np.random.default_rng(4))
    room.things += [Placed(table, 1.7, 1.7), Placed(chair, 1.42, 1.25), Placed(chair, 1.98, 1.25)]
    room.things += [Placed(chair, 1.7, 2.15, np.pi), Placed(dresser, 1, 3.33, np.pi)]
    room.things += [Placed(lamp, 1.1, 3.33, z=dresser.size[2])]
    return room


@pytest.fixture(scope="session")
def scan(room):
    return dense_scan(room, seed=0, rays=300_000)


@pytest.fixture(scope="session")
def clean(tmp_path_factory, scan):
    folder = tmp_path_factory.mktemp("clean")
    workspace = Workspace(folder / "workspace", [folder])
    return workspace, import_scan(workspace, path=saved(workspace, scan.points), scene="room")


@pytest.fixture
def imported(clean, tmp_path):
    """A workspace of its own that holds the clean scan."""
    shutil.copytree(clean[0].folder, tmp_path / "workspace")
    return Workspace(tmp_path / "workspace", [tmp_path, *clean[0].allowed])
