"""Writes the fixtures of the present format. Run it once for each new FORMAT_VERSION, and never again for that one.

usage: python -m tests.store.make_fixtures
"""

import json
import shutil
import sqlite3
import tempfile
import zipfile
from contextlib import closing
from pathlib import Path

import numpy as np
import trimesh

from benchmarks.service_limits import room_points
from roomwright import tools
from roomwright.demo import bedroom
from roomwright.schemas.scene import FORMAT_VERSION
from tests.constraints.test_kinds import EXAMPLES, OBJECTS, ROOM
from tests.support.driving import program, replay

FIXTURES = Path(__file__).with_name("fixtures")
SQUARE = [[0, 3.9], [0.3, 3.9], [0.3, 4.2], [0, 4.2]]
FEATURES = {
    "obstacles": [{"id": "pillar", "outline": SQUARE}],
    "zones": [{"id": "middle", "outline": [[1, 1], [3, 1], [3, 2], [1, 2]]}],
    "points": [{"id": "socket", "center": [0, 2]}],
    "slopes": [{"wall": "west", "knee_height": 2.2, "run": 0.5}],
    "overrides": {"walkway": 0.6},
    "display_units": "cm",
}


def fill(workspace, folder):
    """A solved room with every sort of record, a scene for each kind of relation, and a corrected scan."""
    trimesh.creation.cylinder(0.2, 0.45, sections=8).export(folder / "stool.stl")
    stool = {"id": "stool", "category": "stool", "mesh": folder / "stool.stl", "label": "Tabouret d'été"}
    tools.create_scene(workspace, scene="home", **bedroom.ROOM, **FEATURES)
    tools.add_objects(workspace, scene="home", objects=[*bedroom.OBJECTS, stool | {"optional": True}])
    members = ["nightstand_*", "lamp_*"]
    tools.create_unit(
        workspace, scene="home", unit="sleeping", anchor="bed", members=members, relations=bedroom.BEDSIDE
    )
    tools.add_relation(workspace, scene="home", relations=bedroom.PLACES)
    tools.edit_scene(workspace, scene="home", remove=["wardrobe_place"])
    assert tools.optimize_layout(workspace, scene="home", variants=2)["status"] == "solved"
    for number, example in enumerate(EXAMPLES):
        replay(workspace, program(ROOM, OBJECTS, [example], scene=f"{example['kind']}_{number}"))
    np.save(folder / "lounge.npy", room_points(60_000))
    for arguments in ({"path": folder / "lounge.npy", "up": "z", "units": "m"}, {"remove": ["1"]}):
        tools.import_scan(workspace, scan="lounge", **arguments)


def main(folder):
    (target := FIXTURES / f"format_{FORMAT_VERSION}").mkdir(parents=True)
    workspace = tools.Workspace(folder / "workspace", [folder])
    fill(workspace, folder)
    shutil.copyfile(tools.export_scene(workspace, scene="home")["path"], target / "scene.json")
    (target / "revisions.json").write_text(json.dumps(workspace.store.heads()) + "\n")
    with closing(sqlite3.connect(workspace.folder / "scenes.db")) as db:
        db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    with zipfile.ZipFile(target / "workspace.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for pattern in ("scenes.db", "files/*.glb", "files/*.np[yz]", "scans/*.json"):
            for path in workspace.folder.glob(pattern):
                archive.write(path, path.relative_to(workspace.folder))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
