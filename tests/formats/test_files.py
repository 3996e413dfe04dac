import json
import sys
import zipfile
from pathlib import Path

import pytest

from roomwright import tools
from roomwright.errors import Refusal
from roomwright.formats.table import FORMATS
from roomwright.schemas.scene import RULES, Solve

WRITTEN = ["json", *(name for name, entry in FORMATS.items() if entry.writer)]


def words_in(path):
    if path.suffix != ".sh3d":
        return path.read_bytes()
    with zipfile.ZipFile(path) as archive:
        return archive.read("Home.xml")


@pytest.mark.parametrize("format", WRITTEN)
def test_only_a_failing_layout_is_marked(flat, workspace, export, format):
    assert b"FAILING" not in words_in(path := export(format))
    assert export(format) == path
    solve = Solve(status="infeasible", request="", digest=flat.digest(), reply={}, rules=RULES)
    workspace.store.change("flat", "solve", lambda scene: scene.but(solve=solve))
    assert b"FAILING" in words_in(export(format))
    tools.edit_scene(workspace, scene="flat", objects=[{"id": "9-plant", "x": 6}])
    reply = tools.export_scene(workspace, scene="flat", format=format)
    assert "FAILING" in reply["summary"]
    assert b"blocking a door: 9-plant" in words_in(Path(reply["path"]))


@pytest.mark.parametrize("format", WRITTEN)
def test_a_room_with_nothing_placed_exports(workspace, format):
    marks = {
        "zones": [{"id": "nook", "outline": [[0, 0], [1, 0], [1, 1]]}],
        "points": [{"id": "socket", "center": [0, 2]}],
    }
    tools.create_scene(
        workspace, scene="bare", size=[3, 3], slopes=[{"wall": "north", "knee_height": 1, "run": 1}], **marks
    )
    tools.add_objects(workspace, scene="bare", objects=[{"id": "bed", "category": "bed"}])
    reply = tools.export_scene(workspace, scene="bare", format=format)
    assert ("Not placed, so not shown: bed." in reply.get("notes", [])) == (format not in ("json", "csv"))


def test_no_file_is_overwritten_unasked(flat, workspace, folder, export):
    (theirs := folder / "room-map.pgm").write_text("mine")
    with pytest.raises(Refusal, match=r"room-map\.pgm exists"):
        tools.export_scene(workspace, scene="flat", path=str(folder / "room.xml"))
    assert (theirs.read_text(), (folder / "room.xml").exists()) == ("mine", False)
    tools.export_scene(workspace, scene="flat", path=str(folder / "room.xml"), overwrite=True)
    assert theirs.read_bytes().startswith(b"P5")

    (edited := export("csv")).write_text("mine")
    assert export("csv") != edited
    assert edited.read_text() == "mine"


def test_paths_stay_in_the_allowed_folders(flat, workspace, folder, tmp_path):
    (outside := tmp_path / "outside.json").write_text("{}")
    (folder / "room-map.yaml").symlink_to(outside)
    with pytest.raises(Refusal, match="outside the allowed"):
        tools.export_scene(workspace, scene="flat", path=str(folder / "room.usda"), overwrite=True)
    with pytest.raises(Refusal, match="outside the allowed"):
        tools.import_scene(workspace, scene="other", path=str(outside))
    assert outside.read_text() == "{}"


@pytest.mark.parametrize(
    ("format", "name"), [("glb", "room.dxf"), ("usd", "room.usdz"), (None, "room.fbx"), (None, "room.tsv")]
)
def test_a_suffix_cannot_promise_another_format(flat, workspace, format, name):
    with pytest.raises(Refusal, match=Path(name).suffix):
        tools.export_scene(workspace, scene="flat", format=format, path=name)


def test_usd_without_its_library_gives_the_install_command(flat, export, monkeypatch):
    monkeypatch.delitem(sys.modules, "roomwright.formats.usd", raising=False)
    monkeypatch.setitem(sys.modules, "pxr", None)
    with pytest.raises(Refusal, match="pip install usd-core"):
        export("usd")


def test_json_with_own_meshes_reloads_whole_in_another_workspace(flat, export, tmp_path):
    other = tools.Workspace(tmp_path / "other", allow=[(path := export("json")).parent])
    tools.import_scene(other, scene="flat", path=str(path))
    assert other.store.load("flat").scene == flat
    assert (
        Path(tools.export_scene(other, scene="flat", format="glb")["path"]).read_bytes() == export("glb").read_bytes()
    )


@pytest.mark.parametrize(("meshes", "message"), [({}, "not in the file"), ({"../scenes.db": "AAAA"}, "damaged")])
def test_a_mesh_in_json_is_never_a_path(flat, export, load, folder, meshes, message):
    fields = json.loads(export("json").read_text()) | {"meshes": meshes}
    fields["objects"][-1]["mesh"] = "../scenes.db"
    (folder / "edited.json").write_text(json.dumps(fields))
    with pytest.raises(Refusal, match=message):
        load(folder / "edited.json")


@pytest.mark.parametrize("format", ["json", "dxf", "sh3d"])
@pytest.mark.parametrize("share", [0, 0.3, 0.97])
def test_a_truncated_file_is_refused_and_stores_nothing(flat, workspace, export, load, format, share):
    data = (path := export(format)).read_bytes()
    path.write_bytes(data[: int(share * len(data))])
    with pytest.raises(Refusal, match=r"cut short|not complete"):
        load(path)
    assert list(workspace.store.heads()) == ["flat"]


def test_a_file_over_its_limit_is_refused(folder, load):
    with (folder / "huge.dxf").open("wb") as file:
        file.truncate(31_000_000)
    with pytest.raises(Refusal, match="limit of 30 MB"):
        load(folder / "huge.dxf")


def test_an_import_can_be_repeated_but_replaces_no_scene(flat, workspace, export):
    path = str(export("dxf"))
    assert tools.import_scene(workspace, scene="a", path=path) == tools.import_scene(workspace, scene="a", path=path)
    with pytest.raises(Refusal, match="different scene"):
        tools.import_scene(workspace, scene="flat", path=path)
