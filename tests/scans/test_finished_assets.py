"""What an engine or a simulator gets from reconstruct_group: colours, shared instances and clean twins."""

import json
import struct
from pathlib import Path

import numpy as np
import pytest
import trimesh

from roomwright import tools
from roomwright.catalog.meshes import furniture
from roomwright.formats.jointed_meshes import jointed_glb
from roomwright.formats.marked_meshes import SOURCE_COLOURS
from roomwright.tools import Workspace

RED, GREY = (190, 30, 30), (60, 60, 60)


def gltf(data):
    return json.loads(data[20 : 20 + struct.unpack_from("<I", data, 12)[0]])


@pytest.fixture
def workspace(tmp_path):
    made = Workspace(tmp_path / "workspace", [tmp_path], "cpu", base=tmp_path)
    tools.create_scene(made, scene="room", size=[4, 3])
    return made


def test_coloured_copies_share_one_coloured_mesh_within_the_budget(workspace, tmp_path, chair):
    rng = np.random.default_rng(1)
    for name, pose in {"a": (1, 1, 0.5), "b": (3, 2, 4)}.items():
        points = chair.scan(rng, pose=pose)[0]
        trimesh.PointCloud(points, np.where(points[:, 2:] > 0.4, RED, GREY)).export(tmp_path / f"{name}.ply")
    call = {"instances": [{"path": "a.ply"}, {"path": "b.ply"}], "floor": 0, "format": "ply", "max_faces": 2000}
    reply = tools.reconstruct_group(workspace, **call, scene="room", category="chair")
    mesh = trimesh.load_mesh(reply["instances"][0]["mesh"])
    assert mesh.is_volume and len(mesh.faces) <= 2000
    heights, colours = mesh.vertices[:, 2], mesh.visual.vertex_colors[:, :3]
    assert np.abs(colours[heights > 0.5] - RED).max() < 15 > np.abs(colours[heights < 0.3] - GREY).max()
    tree = gltf(Path(tools.export_scene(workspace, scene="room", format="glb")["path"]).read_bytes())
    (shared,) = {node["mesh"] for node in tree["nodes"] if node["name"] in ("a", "b")}
    assert "COLOR_0" in tree["meshes"][shared]["primitives"][0]["attributes"]
    marked = trimesh.load_mesh(tools.reconstruct_group(workspace, **call, colors="source")["instances"][0]["mesh"])
    assert (marked.visual.vertex_colors[:, :3] == SOURCE_COLOURS[0]).all(1).mean() > 0.1


def test_a_clean_twin_is_a_light_catalogue_model_near_the_scan(workspace, tmp_path, chair):
    points, truth = chair.scan(np.random.default_rng(1), pose=(1, 1, 0.5))
    np.save(tmp_path / "scan.npy", points)
    reply = tools.reconstruct_group(workspace, instances=[{"path": "scan.npy"}], floor=0, clean_twin=True, scene="room")
    twin = reply["instances"][0]["twin"]
    mesh = trimesh.load_mesh(twin["mesh"])
    assert twin["category"] == "chair" and twin["faces"] == len(mesh.faces) < 3000 and twin["fit"] < 0.012
    assert {"seat", "back"} <= set(twin["parts"])
    assert truth.score_mesh((mesh.vertices * (1, 1, -1))[:, [0, 2, 1]], mesh.faces).chamfer < 1.8
    (item,) = workspace.store.load("room").scene.objects
    assert (item.category, item.size) == ("chair", pytest.approx(twin["size"], abs=0.002))
    assert item.pose.yaw == pytest.approx(np.degrees(0.5), abs=4)


@pytest.mark.parametrize("category", ["wardrobe", "dresser", "chest"])
def test_a_twins_joints_move_its_parts_as_the_catalogue_opens_them(category):
    shut, opened = (furniture(category, [1.3, 0.5, 1.1], 3, openness) for openness in (0, 1))
    nodes = [node for node in gltf(jointed_glb(category, shut, np.eye(4)))["nodes"] if "extras" in node]
    assert nodes
    for node in nodes:
        joint, pivot = node["extras"]["joint"], np.array(node["matrix"][12:15])
        before, after = (
            np.concatenate([part.vertices for part in parts if part.name == node["name"]])[:, [0, 2, 1]] * (1, 1, -1)
            for parts in (shut, opened)
        )
        if joint["type"] == "revolute":
            motion = trimesh.transformations.rotation_matrix(sum(joint["range"]), joint["axis"], pivot)
        else:
            motion = trimesh.transformations.translation_matrix(sum(joint["range"]) * np.array(joint["axis"]))
        assert trimesh.transform_points(before, motion) == pytest.approx(after, abs=1e-3)
