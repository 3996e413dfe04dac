import json

import numpy as np
import pytest
import trimesh
from PIL import Image

from roomwright import tools
from roomwright.geometry.lengths import heading_of

VALIDATE = """
const [folder, path] = process.argv.slice(1);
require(folder + "/gltf-validator").validateBytes(new Uint8Array(require("fs").readFileSync(path)))
  .then(report => console.log(JSON.stringify(report.issues)));
"""


def tree_of(path):
    data = path.read_bytes()
    return json.loads(data[20 : 20 + int.from_bytes(data[12:16], "little")])


@pytest.mark.external
def test_the_khronos_validator_finds_nothing_wrong(flat, workspace, folder, export, run):
    crate = trimesh.creation.box((0.4, 0.4, 0.4))
    crate.visual = trimesh.visual.TextureVisuals(crate.vertices[:, :2] + 0.5, image=Image.new("RGB", (8, 8), "red"))
    crate.export(folder / "crate.glb")
    tools.add_objects(
        workspace, scene="flat", objects=[{"id": "crate", "category": "crate", "mesh": str(folder / "crate.glb")}]
    )
    tools.edit_scene(workspace, scene="flat", objects=[{"id": "crate", "x": 1, "y": 3.6}])
    issues = json.loads(run("node", "-e", VALIDATE, run("npm", "root", "--global").strip(), path := export("glb")))
    assert (issues["numErrors"], issues["numWarnings"]) == (0, 0), issues["messages"]
    assert len(tree_of(path)["images"]) == 1


def test_nodes_are_named_instanced_and_at_their_poses_with_y_up(flat, export):
    path = export("glb")
    nodes = {node["name"]: node for node in tree_of(path)["nodes"]}
    assert nodes["chair_1"]["mesh"] == nodes["chair_2"]["mesh"] != nodes["table"]["mesh"]
    assert {"wall_1", "front", "bay", "flue"} < nodes.keys()
    scene = trimesh.load_scene(path)
    assert scene.bounds[:, 1] == pytest.approx([-0.1, 2.7])
    for item in flat.objects:
        matrix, _ = scene.graph[item.id]
        assert matrix[:3, 3] == pytest.approx([item.pose.x, item.pose.z, -item.pose.y], abs=1e-5)
        assert complex(matrix[0, 0], -matrix[2, 0]) == pytest.approx(heading_of(item.pose.yaw), abs=1e-5)
        assert nodes[item.id]["extras"].get("label") == item.label
    # A chair's back is its highest part, and lies away from the table that it faces.
    points = scene.to_mesh().vertices
    near = points[(np.hypot(points[:, 0] - 2.5847, points[:, 2] + 1.4926) < 0.36) & (points[:, 1] > 0.85)]
    assert (-near[:, 2]).max() < 1.4
