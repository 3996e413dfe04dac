import json
import runpy
import shutil
from dataclasses import replace
from pathlib import Path

import anyio
import numpy as np
import pytest
import shapely
from mcp import Client
from PIL import Image
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from roomwright.errors import Refusal
from roomwright.scans.rooms.imported import imported_instances
from roomwright.scans.rooms.simulation import learning
from roomwright.scans.rooms.simulation.furnishing import Placed
from roomwright.scans.rooms.simulation.scanner import scanned
from roomwright.scans.transform import RigidTransform
from roomwright.server.app import build_server
from roomwright.store.scans import Scans
from roomwright.tools import Workspace, import_scan, job
from roomwright.tools.surveying import importing


def saved(workspace, points, name="room"):
    np.save(path := workspace.allowed[0] / f"{name}.npy", points)
    return str(path)


@pytest.fixture(scope="module")
def clean(tmp_path_factory, scan):
    folder = tmp_path_factory.mktemp("clean")
    workspace = Workspace(folder / "workspace", [folder])
    return workspace, import_scan(workspace, path=saved(workspace, scan.points), scene="room")


@pytest.fixture
def imported(clean, tmp_path):
    """A workspace of its own that holds the clean scan."""
    shutil.copytree(clean[0].folder, tmp_path / "workspace")
    return Workspace(tmp_path / "workspace", [tmp_path, *clean[0].allowed])


def ids(reply, category):
    return [found["id"] for found in reply["instances"] if found["category"] == category]


def boxes(reply):
    """Each instance's place and size, in an order that does not depend on its number."""
    rows = [[found["pose"]["x"], found["pose"]["y"], *found["size"]] for found in reply["instances"]]
    return np.array(sorted(rows, key=lambda row: row[0] + 3 * row[1] - row[4]))


def test_outline_door_and_picture(clean, room):
    workspace, reply = clean
    np.testing.assert_allclose(reply["outline"], room.outline, atol=0.02)
    found = workspace.store.load("room").scene.room
    (door,) = found.doors
    assert [found.height, *door.center, door.width] == pytest.approx([2.5, 3.2, 0, 0.9], abs=0.06)
    with Image.open(reply["picture"]) as picture:
        assert np.ptp(np.asarray(picture.convert("RGB")), axis=2).max() > 100


def test_chairs_are_parted_from_the_table_that_they_touch_and_grouped(clean, room, scan):
    workspace, reply = clean
    tree, things = KDTree(scan.points), []
    for one in imported_instances(workspace.store, [found["id"] for found in reply["instances"]]):
        owners = np.bincount(scan.owners[tree.query(one.levelling.undo(one.points))[1]])
        assert owners.max() > 0.9 * owners.sum()
        things.append(owners.argmax())
        truth, pose = room.things[owners.argmax() - 1], one.found.pose
        assert [pose.x, pose.y, pose.z] == pytest.approx(truth.motion.shift, abs=0.12)  # the table hides a front
        if truth.piece.role in ("chair", "dresser"):
            assert np.cos(np.radians(pose.yaw) - truth.motion.yaw) > 0.99
    assert sorted(things) == [1, 2, 3, 4, 5, 6]
    assert reply["groups"] == [{"members": ids(reply, "chair")}] and len(ids(reply, "chair")) == 3


def test_the_scene_holds_every_instance_and_stacks_the_lamp(clean):
    workspace, reply = clean
    scene = workspace.store.load("room").scene
    assert [item.id for item in scene.objects] == [found["id"] for found in reply["instances"]]
    assert [(relation.kind, relation.target) for relation in scene.relations] == [("on", *ids(reply, "cabinet"))]


def test_nans_millimetres_y_up_a_tilt_and_survey_coordinates_change_nothing(clean, workspace, scan):
    turn = Rotation.from_euler("zxz", (20, -90, 9), degrees=True)
    points = 1000 * (turn.apply(scan.points) + np.array([512_000, 90, 4_300_000]))
    points = np.insert(points, np.arange(0, len(points), 7), [np.nan, np.inf, 0], axis=0)
    reply = import_scan(workspace, path=saved(workspace, np.vstack([np.zeros((5000, 3)), points])))
    np.testing.assert_allclose(reply["outline"], clean[1]["outline"], atol=0.011)
    np.testing.assert_allclose(boxes(reply), boxes(clean[1]), atol=0.025)
    assert reply["groups"] == clean[1]["groups"]
    assert {"y is up", "read in mm", "levelled by 9 deg"} <= set(reply["notes"])
    (chair,) = imported_instances(workspace.store, ids(reply, "chair")[:1])
    assert KDTree(points[np.isfinite(points).all(1)]).query(chair.levelling.undo(chair.points))[0].max() < 15


def test_it_asks_where_unit_or_up_cannot_be_told(workspace, scan, room):
    with pytest.raises(Refusal, match=r"What unit.*'m' makes that 8.2 m.*'ft' makes that 2.5 m"):
        import_scan(workspace, path=saved(workspace, scan.points / 0.3048))
    empty = scanned(replace(room, things=[]), seed=0, rays=60_000).points
    path = saved(workspace, Rotation.from_euler("x", -90, degrees=True).apply(empty) / 0.3048)
    with pytest.raises(Refusal, match="Which way is up"):
        import_scan(workspace, path=path)
    reply = import_scan(workspace, path=path, up="y", units="ft")
    assert reply["instances"] == [] and shapely.Polygon(reply["outline"]).area == pytest.approx(13.3, abs=0.2)


@pytest.mark.parametrize(
    ("points", "cause"),
    [
        (np.full((5000, 3), np.nan), "0 usable points"),
        (np.ones((5000, 3)), "one place"),
        (np.random.default_rng(0).random((5000, 3)) * (4, 4, 0), "flat"),
        (np.random.default_rng(0).random((20_000, 3)) * 3, "no flat floor"),
    ],
)
def test_what_is_not_a_room_is_refused(workspace, points, cause):
    with pytest.raises(Refusal, match=cause):
        import_scan(workspace, path=saved(workspace, points))
    assert Scans(workspace.store).names() == []


def test_a_files_own_instances_are_followed(workspace, scan):
    """Here they call the table and its chairs one thing, give the building a label, and leave the lamp without."""
    labels = np.array([9, 7, 7, 7, 7, 8, 0])[scan.owners]
    path = workspace.allowed[0] / "room.csv"
    np.savetxt(path, np.column_stack([scan.points, labels])[::3], "%.3f", ",", header="x,y,z,instance", comments="")
    assert [found.get("label") for found in import_scan(workspace, path=str(path))["instances"]] == [7, 8, None]


def test_copies_are_grouped_across_a_rescan(imported, room, clean):
    moved = replace(room, things=[room.things[0], Placed(room.things[1].piece, RigidTransform(2.2, (3.3, 1.9, 0)))])
    reply = import_scan(
        imported, path=saved(imported, scanned(moved, 1, rays=300_000).points, "later"), rescan_of="room"
    )
    expected = [ids(reply, kind) + ids(clean[1], kind) for kind in ("chair", "table")]
    assert [group["members"] for group in reply["groups"]] == expected


def test_merge_split_and_restore(imported, clean):
    chair, table = ids(clean[1], "chair")[0], *ids(clean[1], "table")
    merged = import_scan(imported, scan="room", merge=[chair, int(table.split("_")[1])])
    assert len(merged["instances"]) == len(merged["gone"]) == 1
    assert [len(group["members"]) for group in merged["groups"]] == [2]
    assert import_scan(imported, scan="room", merge=[chair, int(table.split("_")[1])])["revision"] == 2
    parts = import_scan(imported, scan="room", split=merged["instances"][0]["id"])
    assert sorted(found["category"] for found in parts["instances"]) == ["chair", "table"]
    assert [len(group["members"]) for group in parts["groups"]] == [3]
    assert import_scan(imported, scan="room", split=merged["instances"][0]["id"])["revision"] == 3
    import_scan(imported, scan="room", revision=1)
    assert import_scan(imported, scan="ROOM")["instances"] == clean[1]["instances"]


def test_remove_crop_and_regroup(imported, clean):
    (dresser,), chairs = ids(clean[1], "cabinet"), ids(clean[1], "chair")
    assert import_scan(imported, scan="room", remove=[dresser])["gone"] == [dresser]
    (again,) = import_scan(imported, scan="room", crop=[1.7, 3.6, 0, 0.3, 3, "84 cm"])["instances"]
    assert again["id"] == "room_7" and again["size"] == pytest.approx([1.1, 0.48, 0.84], abs=0.05)
    assert import_scan(imported, scan="room", group=chairs[:1])["groups"] == [{"members": chairs[1:]}]
    import_scan(imported, scan="room", group=[chairs[0], "7"])
    assert {tuple(group) for group in Scans(imported.store).load("room").groups} == {
        (chairs[0], "room_7"),
        tuple(chairs[1:]),
    }


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({}, "Give path"),
        ({"scan": "rom"}, "Nearest: room"),
        ({"scan": "room", "merge": [1, 40, "x"]}, "room_40(.|\n)*no instance x"),
        ({"scan": "room", "merge": [1, "room_1"]}, "two or more"),
        ({"scan": "room", "crop": [3.5, 1, 3.6, 1.1]}, "points that are not floor"),
        ({"scan": "room", "split": 1, "remove": [2]}, "one correction"),
        ({"scan": "room", "units": "mm"}, "give path too"),
        ({"scan": "room", "revision": 2}, "revisions 1 to 1"),
        ({"scan": "room", "remove": [1], "scene": "room"}, "different scene"),
        ({"path": "../../../elsewhere.ply"}, "outside the allowed"),
    ],
)
def test_a_refused_call_changes_nothing(imported, arguments, cause):
    with pytest.raises(Refusal, match=cause):
        import_scan(imported, **arguments)
    assert Scans(imported.store).head("room") == imported.store.heads()["room"] == 1


def test_a_file_is_known_by_its_content_over_mcp(imported, clean, scan):
    async def send(**arguments):
        async with Client(build_server(imported)) as client:
            return (await client.call_tool("import_scan", arguments)).content[0].text

    again = json.loads(anyio.run(lambda: send(path=saved(imported, scan.points, "copy"), scan="room")))
    assert (again["revision"], again["instances"]) == (1, clean[1]["instances"])
    assert "another file" in anyio.run(lambda: send(path=saved(imported, scan.points[1:]), scan="room"))


def test_a_slow_import_is_a_job_that_can_be_cancelled(workspace, scan, monkeypatch):
    monkeypatch.setattr(importing, "BYTES_A_SECOND", 1)
    path, workspace = saved(workspace, scan.points[::4]), workspace.returning_jobs()
    assert job(workspace, id=import_scan(workspace, path=path)["job"], cancel=True)["state"] == "cancelled"
    assert Scans(workspace.store).names() == []
    assert len(job(workspace, id=import_scan(workspace, path=path)["job"])["outline"]) == 6


def test_training_learns_which_pieces_belong_together():
    rng = np.random.default_rng(0)
    inputs, answers = learning.link_examples(learning.lesson(learning.FIRST_SEED), None, rng)
    network = learning.fitted([(inputs[::2], answers[::2])], [32, 2], 150, rng)
    wrong = network(inputs[1::2]).argmax(1) != answers[1::2]
    assert wrong.mean() < 0.6 * (1 - answers.mean())


def test_the_example_turns_a_scan_into_a_solved_scene(tmp_path):
    example = runpy.run_path(Path(__file__).parents[2] / "examples/scan_to_scene.py")
    assert example["main"](tmp_path)["status"] == "solved"
    objects = Workspace(tmp_path / "workspace").store.load("dining").scene.objects
    assert len(objects) == 6 and all(item.mesh for item in objects)
