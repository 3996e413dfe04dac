"""What earlier versions wrote must always open. If this fails, convert the old format; never remake its fixtures."""

import json
import zipfile
from pathlib import Path

import pytest

from roomwright import tools
from roomwright.errors import Refusal
from roomwright.schemas.scene import FORMAT_VERSION
from roomwright.store.scans import Scans

FIXTURES = Path(__file__).with_name("fixtures")


@pytest.fixture(params=range(1, FORMAT_VERSION + 1))
def written(request):
    return FIXTURES / f"format_{request.param}"


def assert_same_home(workspace, written):
    then = json.loads((written / "scene.json").read_bytes())
    now = json.loads(Path(tools.export_scene(workspace, scene="home")["path"]).read_bytes())
    assert now["status"] == "solved"
    for group in ("objects", "units", "relations"):
        assert [{key: new[key] for key in old} for old, new in zip(then[group], now[group], strict=True)] == then[group]
    assert {key: now["room"][key] for key in then["room"]} == then["room"]
    assert now["meshes"] == then["meshes"] != {}


def test_an_old_workspace_opens_and_can_be_edited(written, tmp_path):
    with zipfile.ZipFile(written / "workspace.zip") as archive:
        archive.extractall(tmp_path)
    workspace, heads = tools.Workspace(tmp_path), json.loads((written / "revisions.json").read_bytes())
    assert workspace.store.heads() == heads
    for name, head in heads.items():
        assert [workspace.store.load(name, number).scene.name for number in range(1, head + 1)] == [name] * head
    assert_same_home(workspace, written)
    assert "variant 1" in tools.scene_history(workspace, scene="home", action="restore", variant=1)["summary"]
    assert tools.edit_room(workspace, scene="home", height=3)["revision"] > heads["home"]
    scans = Scans(workspace.store)
    first, corrected = scans.load("lounge", 1), scans.load("lounge")
    assert len(first.instances) == len(corrected.instances) + 1
    assert len(scans.array(corrected.points)) == len(scans.array(corrected.owners)) > 0


def test_an_old_scene_file_imports(written, tmp_path):
    workspace = tools.Workspace(tmp_path, [written])
    tools.import_scene(workspace, scene="home", path=written / "scene.json")
    assert_same_home(workspace, written)


def test_a_newer_scene_file_is_refused(tmp_path):
    content = json.loads((FIXTURES / f"format_{FORMAT_VERSION}/scene.json").read_bytes())
    (path := tmp_path / "newer.json").write_text(json.dumps(content | {"version": FORMAT_VERSION + 1, "stairs": []}))
    workspace = tools.Workspace(tmp_path / "workspace", [tmp_path])
    with pytest.raises(Refusal, match="Upgrade"):
        tools.import_scene(workspace, scene="home", path=path)
    assert workspace.store.heads() == {}
