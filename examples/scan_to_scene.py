"""From a scan of a dining room to a rearranged, exported scene: `python examples/scan_to_scene.py [FOLDER]`.

The scan is simulated, so this needs embreex (`pip install ".[train]"`). It is saved as a phone might save it: in
millimetres, with Y up and a slight tilt.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import trimesh
from scipy.spatial.transform import Rotation

from roomwright.catalog.meshes import furniture, joined
from roomwright.scans.rooms.simulation.furnishing import FurnishedRoom, Placed
from roomwright.scans.rooms.simulation.scanner import scanned
from roomwright.scans.rooms.simulation.stock import Piece
from roomwright.scans.transform import RigidTransform
from roomwright.tools import Workspace, call


def write_scan(path):
    table, chair, sideboard = (
        Piece.stood(name, name, joined(furniture(name))) for name in ("dining_table", "dining_chair", "sideboard")
    )
    things = [Placed(table, RigidTransform(0, (2.1, 2.0, 0))), Placed(sideboard, RigidTransform(np.pi, (1.5, 3.95, 0)))]
    things += [
        Placed(chair, RigidTransform(yaw, (x, y, 0))) for x in (1.78, 2.42) for y, yaw in ((1.5, 0), (2.5, np.pi))
    ]
    room = FurnishedRoom(np.array([(0, 0), (5.2, 0), (5.2, 4.2), (0, 4.2)]), height=2.6, door=4.4, things=things)
    points = scanned(room, seed=0).points
    trimesh.PointCloud(1000 * Rotation.from_euler("x", -86, degrees=True).apply(points)).export(path)


def main(folder):
    folder.mkdir(parents=True, exist_ok=True)
    workspace = Workspace(folder / "workspace", allow=[folder])

    def run(tool, **arguments):
        reply = call(workspace, tool, arguments)
        while reply.get("state") == "running":
            reply = call(workspace, "job", {"id": reply["job"]})
        print(f"{tool}: {reply['summary']}")
        return reply

    write_scan(folder / "dining.ply")
    scan = run("import_scan", path=str(folder / "dining.ply"), scene="dining")
    chairs = scan["groups"][0]["members"]
    table, sideboard = (
        next(found["id"] for found in scan["instances"] if found["category"] == category)
        for category in ("table", "cabinet")
    )
    for group in (chairs, [table], [sideboard]):
        run("reconstruct_group", instances=[{"instance": name} for name in group], scene="dining")

    seats = {"kind": "seats", "sources": chairs, "target": table}
    run("create_unit", scene="dining", unit="meal", anchor=table, members=chairs, relations=[seats])
    run("add_relation", scene="dining", relations=[{"kind": "against_wall", "source": sideboard, "target": "west"}])
    layout = run("optimize_layout", scene="dining")
    exports = [run("export_scene", scene="dining", format=kind)["path"] for kind in ("glb", "pdf")]
    print("\n".join([scan["picture"], *exports]))
    return layout


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else tempfile.mkdtemp()).resolve())
