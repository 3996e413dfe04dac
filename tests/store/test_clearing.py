import os
import time
from pathlib import Path

import pytest
import trimesh

from roomwright import tools
from roomwright.cli import main


def files_in(folder):
    return {path for path in folder.rglob("*") if not path.is_dir() and not path.name.startswith("scenes.db")}


def age(folder, days):
    for path in files_in(folder):
        os.utime(path, (time.time() - days * 86400,) * 2, follow_symlinks=False)


def naming(record, file):
    record.parent.mkdir(exist_ok=True)
    record.write_text(f'{{"file": "{file.name}"}}')
    return record


def test_clean_lists_then_deletes_only_what_is_old_and_unreferenced(tmp_path, capsys):
    (own := tmp_path / "own").mkdir()
    trimesh.creation.box().export(own / "box.stl")
    workspace = tools.Workspace(folder := tmp_path / "workspace", [own])
    tools.create_scene(workspace, scene="den", size=[4, 4])
    tools.add_objects(workspace, scene="den", objects=[{"id": "box", "category": "box", "mesh": own / "box.stl"}])
    tools.edit_scene(workspace, scene="den", remove=["box"])
    of_scan, of_job, of_old_job, stray, reused = (workspace.store.keep_file(bytes(n), ".npy") for n in range(5))
    naming(folder / "scans/lounge.1.json", of_scan)
    (workspace.exports / "linked").parent.mkdir()
    (workspace.exports / "linked").symlink_to(own)
    guest = tools.Workspace(folder / "users/ana")
    old = {
        *(of_old_job, stray, guest.store.keep_file(b"", ".png"), naming(folder / "jobs/old.json", of_old_job)),
        Path(tools.export_scene(workspace, scene="den", path="plans/den.json")["path"]),
    }
    age(tmp_path, 31)
    naming(folder / "jobs/new.json", of_job)
    assert workspace.store.keep_file(bytes(4), ".npy") == reused
    tools.export_scene(workspace, scene="den")
    before = files_in(tmp_path)

    main(["clean", "--workspace", str(folder)])
    assert set(capsys.readouterr().out.splitlines()[:-1]) == set(map(str, old))
    assert files_in(tmp_path) == before
    main(["clean", "--workspace", str(folder), "--delete"])
    assert before - files_in(tmp_path) == old

    main(["clean", "--workspace", str(folder), "--delete", "--days", "0"])
    assert (own / "box.stl").exists()
    assert of_scan.exists()
    tools.scene_history(workspace, scene="den", action="restore", revision=2)
    assert '"meshes"' in Path(tools.export_scene(workspace, scene="den")["path"]).read_text()


def test_clean_refuses_a_folder_that_is_no_workspace(tmp_path):
    (tmp_path / "exports").mkdir()
    (tmp_path / "exports/thesis.pdf").touch()
    with pytest.raises(SystemExit, match="not a Roomwright workspace"):
        main(["clean", "--workspace", str(tmp_path), "--delete", "--days", "0"])
    assert [path.name for path in files_in(tmp_path)] == ["thesis.pdf"]
