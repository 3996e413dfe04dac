import json
import runpy
import shutil
from dataclasses import replace
from itertools import product
from pathlib import Path

import anyio
import numpy as np
import pytest
import shapely
import trimesh
from mcp import Client
from PIL import Image
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from roomwright.errors import Refusal
from roomwright.scans.rooms.imported import imported_instances
from roomwright.server.app import build_server
from roomwright.store.scans import Scans
from roomwright.tools import Workspace, import_scan, job
from roomwright.tools.surveying import importing
from roomwright.training.rooms.room import Placed
from roomwright.training.rooms.scanner import FIRST_THING, Caster, dense_scan, scanned
from roomwright.training.sensors import HANDHELD, HEADSET
from tests.room_scans.helpers import ids, saved


def boxes(reply):
    """Each instance's place and size, in an order that does not depend on its number."""
    rows = [[found["pose"]["x"], found["pose"]["y"], *found["size"]] for found in reply["instances"]]
    return np.array(sorted(rows, key=lambda row: row[0] + 3 * row[1] - row[4]))


def test_outline_doors_window_and_picture(clean, room):
    workspace, reply = clean
    np.testing.assert_allclose(reply["outline"], room.outline, atol=0.05)
    found = Scans(workspace.store).load("room").room
    assert found.height == pytest.approx(2.5, abs=0.02)
    for opening, true in zip([*found.doors, *found.windows], room.openings, strict=True):
        assert [*opening.center, opening.width] == pytest.approx([*true.centre, true.width], abs=0.25)
    assert found.windows[0].sill == pytest.approx(room.openings[-1].sill, abs=0.1)
    with Image.open(reply["picture"]) as picture:
        assert np.ptp(np.asarray(picture.convert("RGB")), axis=2).max() > 100


def test_chairs_are_parted_from_the_table_that_they_are_under_and_grouped(clean, room, scan):
    workspace, reply = clean
    tree, things = KDTree(scan.points), []
    for one in imported_instances(workspace.store, [found["id"] for found in reply["instances"]]):
        owners = np.bincount(scan.owners[tree.query(one.levelling.undo(one.points))[1]])
        assert owners.max() > 0.9 * owners.sum()
        things.append(owners.argmax() - FIRST_THING)
        truth, pose = room.things[things[-1]], one.found.pose
        assert [pose.x, pose.y, pose.z] == pytest.approx([truth.x, truth.y, truth.z], abs=0.08)
        assert sorted(one.found.size) == pytest.approx(sorted(truth.piece.size), abs=0.2 if truth.z else 0.13)
        if truth.piece.category in ("chair", "dresser"):
            assert np.cos(np.radians(pose.yaw) - truth.yaw) > 0.99
    assert sorted(things) == [0, 1, 2, 3, 4, 5]
    assert reply["groups"] == [{"members": ids(reply, "chair")}] and len(ids(reply, "chair")) == 3


@pytest.mark.parametrize("sensor", [HANDHELD, HEADSET], ids=lambda sensor: sensor.name)
def test_pieces_stand_on_the_floor_whatever_the_sensor_loses(workspace, room, sensor):
    points = scanned(room, sensor, np.random.default_rng(1)).points
    reply = import_scan(workspace, path=saved(workspace, points))
    for thing in room.things[:5]:
        x, y, _, _ = np.array(reply["to_room"]) @ (thing.x, thing.y, 0, 1)
        found = min(
            reply["instances"],
            key=lambda one: np.hypot(one["pose"]["x"] - x, one["pose"]["y"] - y) + one["pose"].get("z", 0),
        )
        assert np.hypot(found["pose"]["x"] - x, found["pose"]["y"] - y) < 0.15 and "z" not in found["pose"]
        assert found["size"][2] == pytest.approx(thing.piece.size[2], abs=0.15)


def test_the_scene_holds_every_instance_and_stacks_the_lamp(clean):
    workspace, reply = clean
    scene = workspace.store.load("room").scene
    assert [item.id for item in scene.objects] == [found["id"] for found in reply["instances"]]
    assert [(relation.kind, relation.target) for relation in scene.relations] == [("on", *ids(reply, "cabinet"))]


def test_ground_outside_a_window_is_not_the_floor(workspace, scan, room):
    ground = np.random.default_rng(0).uniform((-14, -6, -3), (-2, 10, -3), (150_000, 3))
    reply = import_scan(workspace, path=saved(workspace, np.vstack([scan.points[::3], ground])))
    np.testing.assert_allclose(reply["outline"], room.outline, atol=0.05)
    assert reply["to_room"][2][3] == pytest.approx(0, abs=0.01)


def test_a_glb_is_y_up_and_keeps_its_colours(workspace, scan, clean):
    points, linear = scan.points[::3], np.where(scan.owners[::3, None] == FIRST_THING, (55, 0, 0), (0, 0, 255))
    path = workspace.allowed[0] / "room.glb"
    trimesh.PointCloud(points[:, [0, 2, 1]] * (1, 1, -1), linear.astype(np.uint8)).export(path)
    reply = import_scan(workspace, path=str(path))
    np.testing.assert_allclose(reply["outline"], clean[1]["outline"], atol=0.05)
    (table,) = imported_instances(workspace.store, ids(reply, "table"))
    assert np.median(table.colours, axis=0).tolist() == [128, 0, 0]
    with Image.open(reply["picture"]) as picture:
        red, green, blue = np.asarray(picture.convert("RGB"))[:, :1000].transpose(2, 0, 1)
    assert ((red > 100) & (green < 30) & (blue < 30)).mean() > 0.02


def test_frames_say_which_way_is_up_and_give_each_instance_its_best_photos(workspace, room):
    caster, folder = Caster(room), workspace.allowed[0] / "frames"
    folder.mkdir()
    np.savetxt(folder / "camera-intrinsics.txt", [(70, 0, 59.5), (0, 70, 44.5), (0, 0, 1)])
    rays = np.stack([*np.meshgrid((np.arange(120) - 59.5) / 70, (np.arange(90) - 44.5) / 70), np.ones((90, 120))], -1)
    lengths, world = np.linalg.norm(rays, axis=2), Rotation.from_euler("xy", (70, 30), degrees=True).as_matrix()
    for number, (eye, turn) in enumerate(product([(0.5, 0.5, 1.5), (3.4, 2, 1.5), (0.6, 2.7, 1.5)], range(0, 360, 60))):
        pose, camera = np.eye(4), Rotation.from_euler("xz", (-112, turn), degrees=True).as_matrix()
        reach, owners, _ = caster.cast(np.array(eye), rays / lengths[..., None] @ camera.T)
        pose[:3, :3], pose[:3, 3] = world @ camera, world @ eye
        np.savetxt(folder / f"frame-{number}.pose.txt", pose)
        depth = np.where(reach < 6, 1000 * reach / lengths, 0).astype(np.uint16)
        Image.fromarray(depth).save(folder / f"frame-{number}.depth.png")
        Image.fromarray(255 * (owners == FIRST_THING + 4).astype(np.uint8)).save(folder / f"frame-{number}.color.png")
    reply = import_scan(workspace, path=str(folder))
    assert np.array(reply["to_room"])[2, :3] @ world[:, 2] > 0.999
    shutil.rmtree(folder)
    (dresser,) = imported_instances(workspace.store, ids(reply, "cabinet"))
    path, photo = dresser.photos[0]
    local = (dresser.points - np.array(photo.pose)[:3, 3]) @ np.array(photo.pose)[:3, :3]
    columns, rows = (
        np.rint(local[:, :2] / local[:, 2:] * photo.lens[:2] + photo.lens[2:]).astype(int).clip(0, (119, 89)).T
    )
    with Image.open(path) as image:
        assert np.asarray(image)[rows, columns].mean() > 0.75 * 255


def test_nans_millimetres_y_up_a_tilt_and_survey_coordinates_change_nothing(clean, workspace, scan):
    turn = Rotation.from_euler("zxz", (20, -90, 9), degrees=True)
    points = 1000 * (turn.apply(scan.points) + np.array([512_000, 90, 4_300_000]))
    points = np.insert(points, np.arange(0, len(points), 7), [np.nan, np.inf, 0], axis=0)
    reply = import_scan(workspace, path=saved(workspace, np.vstack([np.zeros((5000, 3)), points])))
    np.testing.assert_allclose(reply["outline"], clean[1]["outline"], atol=0.05)
    np.testing.assert_allclose(boxes(reply), boxes(clean[1]), atol=0.05)
    assert reply["groups"] == clean[1]["groups"]
    assert {"y is up", "read in mm", "levelled by 9 deg"} <= set(reply["notes"])
    (chair,) = imported_instances(workspace.store, ids(reply, "chair")[:1])
    assert KDTree(points[np.isfinite(points).all(1)]).query(chair.levelling.undo(chair.points))[0].max() < 15
    corner = np.array(reply["to_room"]) @ [*1000 * (turn.apply((4, 0, 0)) + np.array([512_000, 90, 4_300_000])), 1]
    assert corner == pytest.approx([4, 0, 0, 1], abs=0.03)


def test_it_asks_where_unit_or_up_cannot_be_told(workspace, scan):
    with pytest.raises(Refusal, match=r"What unit.*'m' makes that 8.2 m.*'ft' makes that 2.5 m"):
        import_scan(workspace, path=saved(workspace, scan.points[::4] / 0.3048))
    path = saved(
        workspace, trimesh.sample.sample_surface(trimesh.creation.box((4, 2.5, 3.5)), 60_000, seed=0)[0] / 0.3048
    )
    with pytest.raises(Refusal, match="Which way is up"):
        import_scan(workspace, path=path)
    reply = import_scan(workspace, path=path, up="y", units="ft")
    assert reply["instances"] == [] and shapely.Polygon(reply["outline"]).area == pytest.approx(14, abs=0.1)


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
    labels = np.array([9] * FIRST_THING + [7, 7, 7, 7, 8, 0])[scan.owners]
    path = workspace.allowed[0] / "room.csv"
    np.savetxt(path, np.column_stack([scan.points, labels])[::3], "%.3f", ",", header="x,y,z,instance", comments="")
    assert [found.get("label") for found in import_scan(workspace, path=str(path))["instances"]] == [7, 8, None]


def test_copies_are_grouped_across_a_rescan(imported, room, clean):
    moved = replace(room, things=[room.things[0], Placed(room.things[1].piece, 3.2, 1.9, 2.2)])
    reply = import_scan(
        imported, path=saved(imported, dense_scan(moved, 1, rays=200_000).points, "later"), rescan_of="room"
    )
    expected = [ids(reply, kind) + ids(clean[1], kind) for kind in ("chair", "table")]
    assert [group["members"] for group in reply["groups"]] == expected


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


def test_the_example_turns_a_scan_into_a_solved_scene(tmp_path):
    example = runpy.run_path(Path(__file__).parents[2] / "examples/scan_to_scene.py")
    assert example["main"](tmp_path)["status"] == "solved"
    objects = Workspace(tmp_path / "workspace").store.load("dining").scene.objects
    assert len(objects) == 6 and all(item.mesh for item in objects)
