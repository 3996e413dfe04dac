import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from roomwright.errors import Refusal
from roomwright.scans.rooms.imported import imported_instances
from roomwright.store.scans import Scans
from roomwright.tools import Workspace, import_scan
from tests.room_scans.helpers import ids


def place(found):
    return [found["pose"]["x"], found["pose"]["y"]]


def test_merge_split_and_restore(imported, clean):
    chair, table = ids(clean[1], "chair")[0], *ids(clean[1], "table")
    merged = import_scan(imported, scan="room", merge=[chair, int(table.split("_")[1])])
    assert len(merged["instances"]) == len(merged["gone"]) == 1
    assert [len(group["members"]) for group in merged["groups"]] == [2]
    assert import_scan(imported, scan="room", merge=[chair, int(table.split("_")[1])])["revision"] == 2
    parts = import_scan(imported, scan="room", split=merged["instances"][0]["id"])
    assert len(ids(parts, "chair")) == len(ids(parts, "table")) == 1
    assert [len(group["members"]) for group in parts["groups"]] == [3]
    assert import_scan(imported, scan="room", split=merged["instances"][0]["id"])["revision"] == 3
    import_scan(imported, scan="room", revision=1)
    assert import_scan(imported, scan="ROOM")["instances"] == clean[1]["instances"]


def test_remove_crop_and_regroup(imported, clean):
    (dresser,), chairs = ids(clean[1], "cabinet"), ids(clean[1], "chair")
    assert import_scan(imported, scan="room", remove=[dresser])["gone"] == [dresser]
    (again,) = import_scan(imported, scan="room", crop=[1.7, 3.6, 0, 0.3, 3, "84 cm"])["instances"]
    assert again["id"] == "room_7" and again["size"] == pytest.approx([1.1, 0.48, 0.84], abs=0.07)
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
        ({"scan": "room", "split": 2, "remove": [2]}, "named twice"),
        ({"scan": "room", "remove": [2], "pieces": [{"id": 2, "yaw": 0}]}, "removed or merged away"),
        ({"scan": "room", "pieces": [{"yaw": 0}, {"at": [1, 1], "category": "chiar"}]}, "give id(.|\n)*Nearest: chair"),
        ({"scan": "room", "remove": [1], "pieces": [{"at": [30, 1], "category": "chair"}]}, "only floor and wall"),
        ({"scan": "room", "outline": [[0, 0], [4, 3], [4, 0], [0, 3]]}, "crosses itself"),
        ({"scan": "room", "zoom": [1, 1, 1, 2]}, "opposite corners"),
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


def test_one_call_takes_hints_a_turned_box_and_a_new_name(imported, clean, room):
    (table,), (dresser,), chairs = (ids(clean[1], kind) for kind in ("table", "cabinet", "chair"))
    pieces = [{"category": "dining chair", "at": [thing.x + 0.1, thing.y - 0.1]} for thing in room.things[1:4]]
    pieces += [{"id": dresser, "category": "sideboard"}, {"at": [1.7, 1.7], "size": [0.82, 1.42, 0.76], "yaw": 92}]
    reply = import_scan(imported, scan="room", remove=[table, *chairs], pieces=pieces)
    renamed, boxed, *hinted = reply["instances"]
    assert (renamed["id"], renamed["category"]) == (dresser, "sideboard")
    assert (boxed["size"], boxed["pose"]) == ([0.82, 1.42, 0.76], {"x": 1.7, "y": 1.7, "yaw": 92})
    for found, thing in zip(hinted, room.things[1:4], strict=True):
        assert found["category"] == "dining_chair" and place(found) == pytest.approx([thing.x, thing.y], abs=0.08)
    assert reply["groups"] == [{"members": [found["id"] for found in hinted]}]
    (top,) = imported_instances(imported.store, [boxed["id"]])
    assert ((top.points[:, 2] > 0.4) & (top.points[:, 2] < 0.5)).mean() < 0.06  # the seats under it are the chairs'
    assert import_scan(imported, scan="room", remove=[table, *chairs], pieces=pieces)["revision"] == 2


def test_a_yaw_alone_turns_the_front_and_leaves_the_box_where_it_is(imported, clean):
    (before,) = (found for found in clean[1]["instances"] if found["category"] == "cabinet")
    (after,) = import_scan(imported, scan="room", pieces=[{"id": before["id"], "yaw": 90}])["instances"]
    assert after["pose"] == before["pose"] | {"yaw": 90} and after["size"][:2] == before["size"][1::-1]


def test_what_a_wrong_outline_leaves_out_comes_back_with_the_right_one(imported, clean):
    (dresser,) = ids(clean[1], "cabinet")
    reply = import_scan(imported, scan="room", outline=[[0, 0], [4, 0], [4, 2.6], [0, 2.6]], scene="small")
    assert f"{dresser}" in reply["not_in_scene"] and "outside the outline" in reply["not_in_scene"]
    reply = import_scan(imported, scan="room", outline=clean[1]["outline"][::-1], scene="whole")
    assert "not_in_scene" not in reply and "2 doors, 1 window" in reply["summary"]


def test_a_close_up_shows_the_region_and_changes_nothing(imported, clean):
    reply = import_scan(imported, scan="room", zoom=[1.2, 1.5, 2.2, 1.9])
    with Image.open(reply["picture"]) as near, Image.open(clean[1]["picture"]) as far:
        coloured = [(np.ptp(np.asarray(one.convert("RGB"))[:, :1000], axis=2) > 60).mean() for one in (near, far)]
    assert reply["revision"] == 1 and coloured[0] > 2 * coloured[1]


def test_a_scan_that_the_first_release_stored_can_be_drawn_and_corrected(workspace):
    shutil.unpack_archive(
        Path(__file__).parents[1] / "store/fixtures/format_1/workspace.zip", workspace.folder.with_name("old")
    )
    old = Workspace(workspace.folder.with_name("old"))
    assert [place(found) for found in import_scan(old, scan="lounge")["instances"]] == [[1, 2], [2.6, 0.9], [2.6, 2]]
    reply = import_scan(old, scan="lounge", remove=[2], pieces=[{"category": "chair", "at": [1, 2]}], scene="again")
    assert reply["groups"] == [{"members": ["lounge_3", "lounge_4", "lounge_5"]}]
