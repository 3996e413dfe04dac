"""The ways in which design servers are known to let an agent down. Paths are in test_confinement."""

import json
import sqlite3
from contextlib import closing

import numpy as np
import pytest

from roomwright.tools import TOOLS, objects

STOOL = {"id": "stool", "category": "stool"}


def test_broken_geometry_is_never_reported_as_success(client):
    client.call("add_objects", scene="room", objects=[{"id": "twin", "category": "bed", "size": [1.6, 2, 0.5]}])
    on_one_spot = [{"id": name, "x": 2, "y": 2, "pinned": True} for name in ("bed", "twin")]
    assert "twin" in str(client.call("edit_scene", scene="room", objects=on_one_spot)["broke"])
    assert client.call("optimize_layout", scene="room")["status"] == "infeasible"
    assert client.call("check_collisions", scene="room")["faults"]
    assert "FAILING" in client.call("export_scene", scene="room")["summary"]


def test_the_names_in_replies_are_the_names_that_work(client):
    assert client.call("add_objects", scene="ROOM", objects=[STOOL | {"count": 2}])["ids"] == "stool_1..stool_2"
    relation = {"kind": "left_of", "source": "STOOL_2", "target": "bed"}
    name = client.call("add_relation", scene="room", relations=[relation])["ids"]
    (line,) = client.call("inspect_scene", scene="room", show="relations")["relations"]
    assert line.startswith(f"{name} stool_2 left_of Bed")
    assert client.call("edit_scene", scene="room", remove=[name])["summary"] == f"Removed {name}."
    assert "Scene room " in client.call("create_scene", scene="Room", size=[5, 4])["summary"]


def test_one_bad_object_or_scene_breaks_no_listing(client, workspace):
    odd = {"id": "odd", "category": "?\N{CHAIR}", "size": [900, 0.001, 0.001], "label": '"\\\n\0<b>\u2028'}
    client.call("add_objects", scene="room", objects=[odd])
    assert len(client.call("inspect_scene", scene="room")["poses"]) == 2
    client.call("create_scene", scene="hall", size=[3, 3])
    with closing(sqlite3.connect(workspace.folder / "scenes.db")) as db, db:
        db.execute("INSERT INTO revisions (scene, number, note, body) VALUES ('hall', 2, '', x'00')")
    assert "damaged" in client.refusal("inspect_scene", scene="hall")
    assert len(client.call("inspect_scene")["scenes"]) == 2
    assert any("room" in str(resource.uri) for resource in client.list_resources().resources)


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("add_objects", {"objects": [STOOL | {"count": 3}]}),
        ("add_relation", {"relations": [{"kind": "against_wall", "source": "bed", "target": "north"}]}),
        ("create_unit", {"unit": "sleep", "anchor": "bed", "copies": 2}),
        ("edit_scene", {"objects": [{"id": "bed", "x": 2, "y": 2, "yaw": 90}]}),
        ("edit_scene", {"remove": ["bed"]}),
        ("edit_room", {"doors": [{"id": "door", "center": [1, 0]}]}),
        ("scene_history", {"action": "restore", "revision": 1}),
        ("optimize_layout", {}),
    ],
)
def test_an_edit_sent_six_times_at_once_is_applied_once(client, workspace, tool, arguments):
    results = [future.result() for future in [client.start(tool, {"scene": "room"} | arguments) for _ in range(6)]]
    assert [result.structured_content["revision"] for result in results] == [3] * 6
    assert workspace.store.heads() == {"room": 3}


@pytest.mark.parametrize("tool", TOOLS)
def test_no_tool_ignores_a_misspelt_argument(client, tool):
    name = next(iter(TOOLS[tool].schema["properties"]))
    assert f"{name}x: unknown argument. Nearest: {name}" in client.refusal(tool, **{f"{name}x": 1})


def test_a_refusal_names_every_bad_item_and_applies_none(each_client, workspace):
    items = [STOOL, STOOL | {"id": "a", "sise": [1, 1, 1]}, STOOL | {"id": "b", "size": ["NaN", 1, -1]}]
    refusal = each_client.refusal("add_objects", scene="room", objects=items)
    assert "objects[1].sise: unknown argument. Nearest: size" in refusal
    assert "objects[2].size[0]" in refusal
    assert "objects[2].size[2]" in refusal
    assert "Nearest: add_objects" in each_client.refusal("add_object")
    assert workspace.store.heads() == {"room": 2}


def test_arguments_as_careless_hosts_send_them(client):
    quoted = json.dumps([STOOL | {"size": None, "count": "2", "label": "[1]"}])
    assert client.call("add_objects", scene="room", objects=quoted)["ids"] == "stool_1..stool_2"
    assert "'[1]'" in client.call("inspect_scene", scene="room", ids=["stool_1"], page=None, show=None)["poses"][0]
    assert "objects: should be a valid list" in client.refusal("add_objects", scene="room", objects="[{")
    assert "nest" in client.refusal("add_objects", scene="room", objects="[" * 500 + "]" * 500)


def test_nothing_that_a_user_sends_is_run(client, folder):
    class Marker:
        def __reduce__(self):
            return (folder / "ran").touch, ()

    np.save(folder / "scan.npy", np.array([Marker()]), allow_pickle=True)
    np.savez(folder / "scan.npz", points=np.array([Marker()]))
    for path in map(str, folder.glob("scan.*")):
        client.refusal("reconstruct_group", instances=[{"path": path}])
        client.refusal("import_scan", path=path)
    client.refusal("create_scene", scene="sum", size=["2 + 2", f"open({str(folder / 'ran')!r}, 'w')"])
    assert not (folder / "ran").exists()


def test_replies_and_pictures_stay_small_however_large_the_scene(client):
    client.call("create_scene", scene="hall", size=[30, 30])
    heap = [{"id": f"stool_{n}", "x": n % 20 * 0.3, "y": n // 20 * 0.3} for n in range(1, 301)]
    edits = [
        client.call("add_objects", scene="hall", objects=[STOOL | {"id": item["id"]} for item in heap]),
        client.call("edit_scene", scene="hall", objects=heap),
        client.refusal("edit_scene", scene="hall", remove=[f"chair_{n}" for n in range(300)]),
    ]
    assert max(len(json.dumps(reply)) for reply in edits) < 2000
    for show in ("poses", "faults"):
        reply = client.call("inspect_scene", scene="hall", show=show)
        assert len(json.dumps(reply)) < 4000
        assert "Page 1 of" in reply["summary"]
    result = client.call_tool("render_scene", {"scene": "hall"})
    picture, caption = result.content
    assert len(picture.data) < 900_000
    assert len(caption.text) < 1000
    assert result.structured_content is None  # hosts that see it drop the picture


def test_a_bug_is_reported_without_its_details_and_the_server_goes_on(client, workspace, monkeypatch, caplog):
    monkeypatch.setattr(objects, "with_items", lambda scene, items: {}["a private detail"])
    result = client.call_tool("add_objects", {"scene": "room", "objects": [STOOL]})
    assert result.is_error
    assert "private" not in result.content[0].text
    assert "a private detail" in caplog.text
    assert client.call("edit_room", scene="room", height=3)["revision"] == 3
