"""No path reaches outside the workspace and the allowed folders, and no refusal quotes a file."""

import json
import os
import sys
import zipfile

import pytest

from roomwright import tools
from roomwright.errors import Refusal

SECRET = "hunter2hunter2"
TRIANGLES = "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nf 1 2 3\nf 1 2 4\nf 1 3 4\nf 2 3 4\n"
READERS = {
    "import_scene": lambda path: {"scene": "new", "path": path},
    "add_objects": lambda path: {"scene": "room", "objects": [{"id": "own", "category": "box", "mesh": path}]},
    "import_scan": lambda path: {"path": path},
    "reconstruct_group": lambda path: {"instances": [{"path": path}]},
}


@pytest.fixture
def private(tmp_path, folder):
    """A folder beside the allowed one, whose name begins the same, and links to it from inside."""
    (private := tmp_path / "documents-private").mkdir()
    (private / "thing.obj").write_text(TRIANGLES)
    (folder / "door").symlink_to(private)
    (folder / "link.obj").symlink_to(private / "thing.obj")
    (folder / "dangling.json").symlink_to(private / "new.json")
    (folder / "loop").symlink_to("loop")
    return private


def ways_out(folder, private, name):
    return [
        f"{private}/{name}",
        f"../../documents-private/{name}",
        f"{folder}/../documents-private/{name}",
        f"{folder}/door/{name}",
        f"{folder}/loop/../door/{name}",
    ]


@pytest.mark.parametrize("tool", READERS)
def test_nothing_is_read_from_outside(client, folder, private, tool):
    for path in [*ways_out(folder, private, "thing.obj"), f"{folder}/link.obj", f"{private}/missing.obj"]:
        assert "outside the allowed folders" in client.refusal(tool, **READERS[tool](path)), path


def test_nothing_is_written_outside(client, folder, private):
    for path in [*ways_out(folder, private, "new/new.json"), f"{folder}/dangling.json"]:
        assert "outside the allowed folders" in client.refusal("export_scene", scene="room", path=path), path
    os.link(private / "thing.obj", folder / "hard.json")
    client.call("export_scene", scene="room", path=f"{folder}/hard.json", overwrite=True)
    assert {path.name: path.read_text() for path in private.iterdir()} == {"thing.obj": TRIANGLES}


@pytest.mark.parametrize("name", [".profile", ".git/hooks/pre-commit", "plans/.envrc"])
def test_hidden_files_are_not_written(client, folder, name):
    assert "hidden" in client.refusal("export_scene", scene="room", path=f"{folder}/{name}", overwrite=True)
    assert not any(folder.iterdir())


def test_the_store_is_out_of_reach_even_inside_an_allowed_folder(workspace):
    roomy = tools.Workspace(workspace.folder, [workspace.folder.parent])
    for path in (roomy.folder / "scenes.db", roomy.folder / "users/ana/exports/a.json", roomy.store.files / "a.json"):
        with pytest.raises(Refusal, match="outside"):
            roomy.writable(path)
    with pytest.raises(Refusal, match="outside"):
        roomy.readable(roomy.folder / "scenes.db")


@pytest.mark.parametrize("path", ["a\0.json", "a\n.json", "x" * 300, "x/" * 3000, "~nobody_at_all/a.json", "", "."])
def test_an_impossible_path_gets_a_short_refusal(client, path):
    assert len(client.refusal("import_scene", scene="new", path=path, format="json")) < 1000


@pytest.mark.skipif(os.name != "posix", reason="only POSIX systems have pipes in folders")
def test_a_pipe_is_neither_read_nor_replaced(client, folder):
    os.mkfifo(pipe := folder / "pipe.json")
    assert "no file" in client.refusal("import_scene", scene="new", path=str(pipe))
    assert "name a file" in client.refusal("export_scene", scene="room", path=str(pipe), overwrite=True)


def test_one_string_is_not_taken_for_a_list_of_folders(tmp_path):
    with pytest.raises(Refusal, match="list of folders"):
        tools.Workspace(tmp_path, allow=str(tmp_path))


@pytest.fixture(scope="module")
def opened():
    """Every path that Python opens from now on. A hook cannot be removed, so it is left with nowhere to write."""
    lists = [paths := []]
    sys.addaudithook(lambda event, arguments: event == "open" and lists and paths.append(str(arguments[0])))
    yield paths
    lists.clear()


@pytest.mark.parametrize("reference", ["../documents-private/thing.obj", "door/thing.obj", "{private}/thing.obj"])
def test_references_inside_files_lead_nowhere(client, folder, private, opened, reference):
    reference = reference.format(private=private)
    (folder / "a.obj").write_text(f"mtllib {reference}\nusemtl wood\n{TRIANGLES}")
    (folder / "b.obj").write_text(f"mtllib b.mtl\nusemtl wood\n{TRIANGLES}")
    (folder / "b.mtl").write_text(f"newmtl wood\nmap_Kd {reference}\n")
    gltf = {
        "asset": {"version": "2.0"},
        "buffers": [{"uri": reference, "byteLength": 36}],
        "bufferViews": [{"buffer": 0, "byteLength": 36}],
        "accessors": [{"bufferView": 0, "componentType": 5126, "count": 3, "type": "VEC3"}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}}]}],
    }
    (folder / "c.gltf").write_text(json.dumps(gltf))
    corners = "".join(f'<point x="{x}" y="{y}"/>' for x, y in [(0, 0), (400, 0), (400, 300), (0, 300)])
    piece = f'<pieceOfFurniture name="Box" x="99" y="99" width="50" depth="50" height="50" model="{reference}"/>'
    with zipfile.ZipFile(folder / "d.sh3d", "w") as archive:
        archive.writestr("Home.xml", f"<home>{piece}<room>{corners}</room></home>")
        archive.writestr(reference, "not a mesh")
    scene = json.loads(client.read_resource("roomwright://scenes/room/scene.json").contents[0].text)
    scene["objects"][0]["mesh"] = reference
    (folder / "e.json").write_text(json.dumps(scene))

    opened.clear()
    for path in (folder / name for name in ("a.obj", "b.obj", "c.gltf", "d.sh3d", "e.json")):
        for tool in ("import_scene", "add_objects", "import_scan"):  # reconstruct_group reads as import_scan does
            result = client.call_tool(tool, READERS[tool](str(path)))
            assert "inside Roomwright" not in result.content[0].text, (tool, path)
    assert str(folder / "a.obj") in opened
    assert not [path for path in opened if os.path.realpath(path).startswith(str(private))]
    assert (private / "thing.obj").read_text() == TRIANGLES


@pytest.mark.parametrize(
    "suffix",
    ["json", "dxf", "csv", "sh3d", "obj", "ply", "stl", "glb", "gltf", "xyz", "npy", "npz", "pcd", "las", "e57", "txt"],
)
def test_no_refusal_quotes_the_file(client, folder, suffix):
    (path := folder / f"notes.{suffix}").write_text(f"{SECRET} {SECRET} {SECRET}\n" * 30)
    for tool, arguments in READERS.items():
        assert SECRET[:6] not in client.refusal(tool, **arguments(str(path)) | {"scene": "room"}), tool
