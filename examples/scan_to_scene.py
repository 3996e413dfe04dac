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

from roomwright.tools import Workspace, call
from roomwright.training.rooms.building import walled_room
from roomwright.training.rooms.room import Placed
from roomwright.training.rooms.scanner import dense_scan
from roomwright.training.rooms.stock import Piece


def write_scan(path):
    table, chair, sideboard = map(Piece.usual, ("dining_table", "dining_chair", "sideboard"))
    outline = np.array([(0, 0), (5.2, 0), (5.2, 4.2), (0, 4.2)])
    room = walled_room(outline, 2.6, [["open door"], ["window"]], np.random.default_rng(1))
    room.things += [Placed(table, 2.1, 2.0), Placed(sideboard, 1.5, 3.93, np.pi)]
    room.things += [Placed(chair, x, y, yaw) for x in (1.78, 2.42) for y, yaw in ((1.5, 0), (2.5, np.pi))]
    points = dense_scan(room, seed=0).points
    trimesh.PointCloud(1000 * Rotation.from_euler("x", -86, degrees=True).apply(points)).export(path)


def main(folder):
    folder.mkdir(parents=True, exist_ok=True)
    workspace = Workspace(folder / "workspace", allow=[folder])

    def run(tool, **arguments):
        reply = call(workspace, tool, arguments)
        print(f"{tool}: {reply['summary']}")
        return reply

    write_scan(folder / "dining.ply")
    scan = run("import_scan", path=str(folder / "dining.ply"), scene="dining")
    chairs = scan["groups"][0]["members"]
    table, sideboard = sorted(
        (found for found in scan["instances"] if found["id"] not in chairs), key=lambda found: found["pose"]["y"]
    )
    table, sideboard = table["id"], sideboard["id"]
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
