import itertools
import shutil
import subprocess
from pathlib import Path

import pytest
import trimesh

from roomwright import tools
from roomwright.catalog.meshes import furniture, joined

LABEL = '=1+1 <b>"Gran\'s"</b> & 100%%d é \\P^J'
OBJECTS = {
    "table": ("dining_table", 2.4, 2.0, 20),
    "chair_1": ("dining_chair", 2.5847, 1.4926, 20),
    "chair_2": ("dining_chair", 2.2153, 2.5074, 200),
    "lamp": ("table_lamp", 2.4, 2.0, 20),
    "sofa": ("sofa", 1.2, 5.0, 180),
    "rug": ("rug", 2.4, 2.0, 0),
    "picture": ("picture", 4.0, 0.02, 0),
    "9-plant": ("plant", 5.3, 2.3, 137.5),
    "seat": ("corner_sofa", 4.6, 1.0, 0),
}


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "documents").mkdir()
    return folder


@pytest.fixture
def workspace(tmp_path, folder):
    return tools.Workspace(tmp_path / "workspace", allow=[folder])


@pytest.fixture
def flat(workspace, folder):
    """An L-shaped room with every kind of opening, tucked chairs, lifted things and an object with its own mesh."""
    mesh = joined(furniture("corner_sofa", (2.0, 1.3, 0.8)))
    mesh.apply_transform(trimesh.transformations.rotation_matrix(3.141592653589793, (0, 0, 1))).export(
        folder / "seat.ply"
    )
    tools.create_scene(
        workspace,
        scene="flat",
        outline=[[0, 0], [6, 0], [6, 4], [3.5, 4], [3, 6], [0, 6]],
        height=2.7,
        doors=[
            {"id": "front", "center": [0.7, 0], "width": 0.9, "hinge": "right"},
            {"id": "back", "center": [6, 3.2], "swing": "out"},
            {"id": "pocket", "center": [0, 3.2], "swing": "sliding"},
        ],
        windows=[{"id": "bay", "center": [1.5, 6], "width": 1.6, "sill": 0.7, "height": 1.5}],
        obstacles=[{"id": "flue", "outline": [[4, 4], [4, 3.5], [4.4, 3.7], [4.8, 3.5], [4.8, 4]], "height": 1.1}],
        clearances="off",
    )
    extras = {
        "sofa": {"shape": "l_left", "size": [2.2, 1.6, 0.8], "label": LABEL},
        "seat": {"mesh": str(folder / "seat.ply")},
    }
    objects = [{"id": name, "category": row[0]} | extras.get(name, {}) for name, row in OBJECTS.items()]
    tools.add_objects(workspace, scene="flat", objects=objects)
    poses = [{"id": name, "x": x, "y": y, "yaw": yaw} for name, (_, x, y, yaw) in OBJECTS.items()]
    tools.edit_scene(workspace, scene="flat", objects=poses)
    relations = [
        {"kind": "seats", "source": "chair_*", "target": "table"},
        {"kind": "on", "source": "lamp", "target": "table"},
        {"kind": "mounted", "source": "picture", "target": "wall_1", "z": 1.4},
    ]
    tools.add_relation(workspace, scene="flat", relations=relations)
    return workspace.store.load("flat").scene


@pytest.fixture
def export(workspace):
    return lambda format, scene="flat": Path(tools.export_scene(workspace, scene=scene, format=format)["path"])


@pytest.fixture
def load(workspace):
    """Imports into a new scene, and gives that scene and the reply."""
    names = (f"imported_{number}" for number in itertools.count())

    def imported(path=None, **arguments):
        reply = tools.import_scene(workspace, scene=(name := next(names)), path=path and str(path), **arguments)
        return workspace.store.load(name).scene, reply

    return imported


@pytest.fixture
def assert_same_objects():
    def check(found, scene):
        assert {item.id for item in found.objects} == {item.id for item in scene.objects}
        for item in scene.objects:
            other = next(other for other in found.objects if other.id == item.id)
            assert (other.category, other.label, other.shape) == (item.category, item.label, item.shape)
            assert other.size == pytest.approx(item.size, abs=1e-4)
            assert other.pose.model_dump() == pytest.approx(item.pose.model_dump(), abs=1e-4)

    return check


@pytest.fixture(scope="session")
def run():
    def output(program, *arguments):
        assert shutil.which(program), f"These tests need {program}: see docs/install.md."
        done = subprocess.run([program, *map(str, arguments)], capture_output=True, encoding="utf-8", check=False)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return output
