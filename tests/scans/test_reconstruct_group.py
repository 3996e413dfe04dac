import asyncio
import json
import re
import sys
from pathlib import Path

import numpy as np
import pytest
import trimesh
from mcp import Client, StdioServerParameters
from PIL import Image
from scipy.spatial.transform import Rotation

from roomwright import tools
from roomwright.errors import Refusal
from roomwright.formats.marked_meshes import MESH_WRITERS, SOURCE_COLOURS, MarkedMesh
from roomwright.scans.level import level_scans
from roomwright.tools import Workspace


@pytest.fixture
def workspace(tmp_path):
    return Workspace(tmp_path / "workspace", [tmp_path], "cpu", base=tmp_path)


@pytest.fixture(scope="module")
def served(tmp_path_factory, chair, table):
    """Two chairs and a table, in three file formats, reconstructed into a scene by the real server."""
    folder, rng = tmp_path_factory.mktemp("served"), np.random.default_rng(1)
    scans = [chair.scan(rng, pose=(1, 1, 0.5)), chair.scan(rng, pose=(3, 2, 4)), table.scan(rng, pose=(9, 9, 1))]
    trimesh.PointCloud(scans[0][0]).export(folder / "my chair.ply")
    np.savetxt(folder / "my chair.xyz", scans[1][0])
    np.save(folder / "table.npy", scans[2][0])
    instances = [{"path": str(folder / name)} for name in ("my chair.ply", "my chair.xyz", "table.npy")]
    arguments = ["serve", "--workspace", str(folder / "workspace"), "--allow", str(folder)]
    server = StdioServerParameters(command=str(Path(sys.executable).with_name("roomwright")), args=arguments)

    async def run():
        async with Client(server) as client:
            await client.call_tool("create_scene", {"scene": "room", "size": [4, 3]})
            group = {"instances": instances, "floor": 0, "format": "ply", "scene": "room", "category": "chair"}
            reply = json.loads((await client.call_tool("reconstruct_group", group)).content[0].text)
            while reply.get("state") == "running":
                reply = json.loads((await client.call_tool("job", {"id": reply["job"]})).content[0].text)
            return reply

    return asyncio.run(run()), scans, Workspace(folder / "workspace")


def test_meshes_are_closed_and_nearer_the_truth_than_their_scans(served):
    reply, scans, _ = served
    for row, (points, truth) in zip(reply["instances"], scans, strict=True):
        mesh = trimesh.load_mesh(row["mesh"])
        assert mesh.is_volume and len(mesh.faces) <= 20_000
        after = truth.score_mesh(mesh.vertices, mesh.faces).chamfer
        assert after < min(2.0, 0.8 * truth.score(points, np.zeros_like(points)).chamfer)
        assert row["fit"] < 0.005


def test_the_reply_gives_sizes_poses_shares_and_the_odd_one_out(served):
    reply, scans, _ = served
    assert reply["same_shape"] == [["my_chair", "my_chair_2"]]
    assert reply["unmatched"] == ["table"]
    for row, (_, truth) in zip(reply["instances"][:2], scans, strict=False):
        assert row["size"] == pytest.approx([0.46, 0.54, 0.9], abs=0.04)
        assert [row["pose"][axis] for axis in "xyz"] == pytest.approx(truth.shift, abs=0.025)
        assert row["pose"]["yaw"] == pytest.approx(np.degrees(truth.yaw), abs=3)
        mesh = trimesh.load_mesh(row["mesh"], process=False)
        sources = mesh.metadata["_ply_raw"]["vertex"]["data"]["source"][mesh.faces]
        shares = [np.average((sources == source).mean(1), weights=mesh.area_faces) for source in range(3)]
        assert [row["observed"], row["borrowed"], row["generated"]] == pytest.approx(shares, abs=0.07)
        assert row["observed"] > 0.1 and row["borrowed"] > 0.1
    drawn = np.array(Image.open(reply["pictures"][0]))[50:]
    assert (drawn[..., 1] > drawn[..., 0] + 40.0).mean() > 0.03


def test_the_meshes_become_objects_that_can_be_laid_out(served):
    reply, _, workspace = served
    objects = workspace.store.load("room").scene.objects
    assert [(item.id, item.pose is not None) for item in objects] == [
        ("my_chair", True),
        ("my_chair_2", True),
        ("table", False),
    ]
    assert objects[0].mesh == objects[1].mesh != objects[2].mesh
    assert all((workspace.store.files / item.mesh).is_file() for item in objects)
    assert "table" in reply["notes"][-1]
    assert tools.optimize_layout(workspace, scene="room")["status"] == "solved"


def test_a_y_up_survey_in_millimetres_comes_back_in_its_own_coordinates_and_only_once(workspace, tmp_path, chair):
    points, truth = chair.scan(np.random.default_rng(1), pose=(0, 0, 1))
    far = np.array([5.2e8, 7.5e4, -4.1e9])
    np.save(tmp_path / "scan.npy", 1000 * points[:, [0, 2, 1]] * (1, 1, -1) + far)
    tools.create_scene(workspace, scene="room", size=[4, 3])
    call = {"instances": [{"path": "scan.npy"}], "up": "y", "units": "mm", "floor": far[1], "scene": "room"}
    call["format"] = "ply"
    reply = tools.reconstruct_group(workspace, **call)
    mesh = trimesh.load_mesh(reply["instances"][0]["mesh"])
    assert truth.score_mesh(((mesh.vertices - far) * (1, 1, -1))[:, [0, 2, 1]] / 1000, mesh.faces).chamfer < 2
    assert tools.reconstruct_group(workspace, **call) == reply


@pytest.mark.parametrize("name", ["scan.npy", "scan.glb"])
def test_a_glb_stands_upright_in_metres_whatever_the_scan_was(workspace, tmp_path, chair, name):
    points, truth = chair.scan(np.random.default_rng(1), pose=(1, 2, 0))
    np.save(tmp_path / "scan.npy", 100 * points)
    trimesh.PointCloud(100 * points[:, [0, 2, 1]] * (1, 1, -1)).export(tmp_path / "scan.glb")
    path = tools.reconstruct_group(workspace, instances=[{"path": name}], units="cm", floor=0)["instances"][0]["mesh"]
    mesh = trimesh.load_mesh(path)
    assert truth.score_mesh((mesh.vertices * (1, 1, -1))[:, [0, 2, 1]], mesh.faces).chamfer < 2
    tools.create_scene(workspace, scene="room", size=[4, 3])
    tools.add_objects(workspace, scene="room", objects=[{"id": "seat", "category": "chair", "mesh": path}])
    assert workspace.store.load("room").scene.objects[0].size == pytest.approx([0.46, 0.54, 0.9], abs=0.05)


@pytest.mark.parametrize("kind", MESH_WRITERS)
def test_each_format_keeps_far_coordinates_and_marks(kind, tmp_path):
    box = trimesh.creation.box()
    vertices, sources = box.vertices / 3 + (512345.678, 4123456.789, 20), np.arange(8, dtype=np.uint8) % 3
    placement = trimesh.transformations.translation_matrix(vertices.mean(0))
    marked = MarkedMesh(box.vertices / 3, box.faces, placement, sources, np.zeros(8, bool))
    (path := tmp_path / f"mesh.{kind}").write_bytes(MESH_WRITERS[kind](marked))
    scene = trimesh.load_scene(path, process=False)
    mesh, (visual,) = scene.to_mesh(), (part.visual for part in scene.geometry.values())
    written = visual.vertex_attributes["color"] if kind == "glb" else visual.vertex_colors
    colours = SOURCE_COLOURS[sources].astype(int)
    if kind == "glb":
        vertices, colours = vertices[:, [0, 2, 1]] * (1, 1, -1), 255 * ((colours / 255 + 0.055) / 1.055) ** 2.4
    assert mesh.vertices == pytest.approx(vertices, abs=1e-5, rel=0)
    assert np.abs(written[:, :3] - colours).max() <= 1


def test_every_bad_scan_is_named_with_its_cause(workspace, tmp_path, chair):
    rng = np.random.default_rng(0)
    good, sheet = chair.scan(rng, pose=(0, 0, 0))[0], rng.random((900, 3)) * (1, 0, 1)
    bad = {
        "no_points": (np.zeros((0, 3)), "0 usable points"),
        "few": (good[:12], "12 usable points"),
        "nans": (good * np.nan, "0 usable points"),
        "speck": (good / 1000, "What unit"),
        "millimetres": (good * 1000, "What unit"),
        "one_spot": (good * 0 + 1, "in one place"),
        "sunk": (good - (0, 0, 0.6), "below the floor"),
        "rug": (sheet[:, [0, 2, 1]], "flat"),
        "sheet": (sheet, "flat"),
    }
    np.save(tmp_path / "good.npy", good)
    for name, (points, cause) in bad.items():
        np.save(tmp_path / f"{name}.npy", points)
        with pytest.raises(Refusal, match=rf"{name}\.npy.*{cause}") as refusal:
            tools.reconstruct_group(workspace, instances=[{"path": "good.npy"}, {"path": f"{name}.npy"}], floor=0)
        assert "good.npy" not in str(refusal.value)
    (tmp_path / "words.ply").write_text("private words")
    with pytest.raises(Refusal, match=r"(?s)words\.ply cannot be read.*few\.npy") as refusal:
        tools.reconstruct_group(workspace, instances=[{"path": "words.ply"}, {"path": "few.npy"}])
    assert "private" not in str(refusal.value)
    assert not any(workspace.store.files.iterdir())


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"instances": [{}]}, "either path"),
        ({"instances": [{"path": "scan.npy"}] * 65}, "limit is 64"),
        ({"instances": [{"path": "scan.npy", "id": "a"}, {"path": "scan.npy", "id": "A"}]}, "given twice"),
        ({"instances": [{"path": "../elsewhere.ply"}]}, "outside the allowed folders"),
        ({"instances": [{"instance": "lounge_1"}]}, "not an instance from import_scan"),
        ({"up": "z", "up_vector": [0, 0, 1]}, "not both"),
        ({"units": "m", "scale": 2}, "not both"),
        ({"up_vector": [0, 0, 0]}, "no length"),
        ({"scene": "nowhere"}, "nowhere"),
        ({}, "Is Y up"),
    ],
)
def test_bad_arguments_are_refused(workspace, tmp_path, chair, arguments, cause):
    np.save(tmp_path / "scan.npy", chair.surface[0][:2000, [0, 2, 1]])
    with pytest.raises(Refusal, match=cause):
        tools.reconstruct_group(workspace, **{"instances": [{"path": "scan.npy"}]} | arguments)


@pytest.mark.parametrize("seed", range(3))
def test_a_leaning_scan_is_refused_with_the_up_that_would_level_it(chair, table, seed):
    lean = Rotation.from_rotvec([0.6, 0.4, 0])
    for subject in (chair, table):
        points = subject.scan(np.random.default_rng(seed), pose=(0, 0, 0))[0]
        level_scans([("upright", points)])
        with pytest.raises(Refusal, match="seems to lean") as refusal:
            level_scans([("leaning", lean.apply(points))])
        offered = [json.loads(vector) for vector in re.findall(r"\[.*?\]", str(refusal.value))]
        assert np.max(offered @ lean.apply([0, 0, 1])) > np.cos(np.radians(5))  # a seat slopes
        level_scans([("leaning", lean.apply(points))], ups=[(0, 0, 1)])


def test_a_scan_whose_legs_are_hidden_stands_on_its_twins_floor(chair):
    whole = chair.surface[0][:3000] + np.array([0, 0, 31])
    levelled = level_scans([("whole", whole), ("top", whole[whole[:, 2] > 31.4])])
    assert [scan.levelling.origin[2] for scan in levelled] == pytest.approx([31, 31], abs=0.01)


def test_a_cabinet_whose_feet_were_not_seen_keeps_its_height_in_a_scene(workspace, tmp_path):
    body = trimesh.creation.box(bounds=[[1, 1, 0.08], [2.6, 1.45, 0.8]])
    np.save(tmp_path / "cabinet.npy", trimesh.sample.sample_surface(body, 12_000, seed=0)[0])
    tools.create_scene(workspace, scene="room", size=[4, 3])
    tools.reconstruct_group(workspace, instances=[{"path": "cabinet.npy"}], floor=0, scene="room")
    assert workspace.store.load("room").scene.objects[0].size[2] == pytest.approx(0.8, abs=0.015)


def test_a_cancelled_call_leaves_the_scene_alone(workspace, tmp_path, chair):
    np.save(tmp_path / "scan.npy", chair.surface[0][:2000])
    tools.create_scene(workspace, scene="room", size=[4, 3])

    def cancel(fraction, message):
        if message == "reconstructing":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        tools.reconstruct_group(workspace.watched(cancel), instances=[{"path": "scan.npy"}], scene="room")
    assert workspace.store.load("room").scene.objects == []
