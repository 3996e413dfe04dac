"""`clean --delete` removes what can be made again, and nothing else."""

import json
import os
import time
import zipfile
from pathlib import Path

import numpy as np
import pytest
import trimesh

from roomwright import tools
from roomwright.cli import main
from roomwright.tools import jobs


def files_in(folder):
    own = ("scenes.db", "receipts")
    return {path for path in folder.rglob("*") if not path.is_dir() and not any(name in str(path) for name in own)}


def age(folder, days):
    for path in files_in(folder):
        os.utime(path, (time.time() - days * 86400,) * 2, follow_symlinks=False)


def cleaned(folder, *options):
    """The files that are gone afterwards."""
    before = files_in(folder.parent)
    main(["clean", "--workspace", str(folder), *options])
    return before - files_in(folder.parent)


def exported(workspace, **arguments):
    return Path(tools.export_scene(workspace, scene="den", **arguments)["path"])


@pytest.fixture
def workspace(workspace):
    tools.create_scene(workspace, scene="den", size=[4, 4])
    return workspace


def test_old_exports_and_pictures_are_listed_then_deleted_and_can_be_made_again(workspace, capsys):
    guest = tools.Workspace(workspace.folder / "users/ana")
    tools.create_scene(guest, scene="den", size=[3, 3])
    main(["call", "--workspace", str(workspace.folder), "render_scene", '{"scene": "den"}'])
    picture = Path(json.loads(capsys.readouterr().out)["path"])
    old = {picture, exported(guest), plan := exported(workspace, path="plans/den.svg")}
    drawn = plan.read_bytes()
    age(workspace.folder, 31)
    exported(workspace)

    assert cleaned(workspace.folder) == set()
    assert set(capsys.readouterr().out.splitlines()[:-1]) == set(map(str, old))
    assert cleaned(workspace.folder, "--delete") == old
    assert exported(workspace, path="plans/den.svg").read_bytes() == drawn


def test_what_the_user_put_or_changed_there_is_kept(workspace, tmp_path):
    plain, edited, replaced = (exported(workspace, format=format) for format in ("json", "csv", "svg"))
    edited.write_bytes(edited.read_bytes().swapcase())  # the same name and size
    (tmp_path / "mine.svg").write_bytes(replaced.read_bytes())
    replaced.unlink()
    replaced.symlink_to(tmp_path / "mine.svg")
    (workspace.exports / "linked").symlink_to(tmp_path)
    (workspace.exports / "copy.json").write_bytes(plain.read_bytes())
    exported(workspace, path=tmp_path / "outside.json")
    for name in ("exports/lounge.ply", "exports/draft.partial", "files/scan.npy", "files/photo.png", "jobs/notes.json"):
        (workspace.folder / name).parent.mkdir(exist_ok=True)
        (workspace.folder / name).write_bytes(b"the only copy")
    age(tmp_path, 400)
    assert cleaned(workspace.folder, "--delete", "--days", "0") == {plain}


def test_a_reconstruction_and_the_record_of_its_job_are_kept(workspace, tmp_path, monkeypatch):
    monkeypatch.setattr(jobs, "PATIENCE", 0)  # every call leaves a record
    np.save(tmp_path / "box.npy", trimesh.sample.sample_surface(trimesh.creation.box([0.5] * 3), 3000, seed=0)[0])
    reply = tools.reconstruct_group(workspace, instances=[{"path": str(tmp_path / "box.npy")}], up="z", units="m")
    (record,) = workspace.folder.glob("jobs/*")
    jobs.as_job(workspace, "slow", None, 1000, lambda _, job: job.stopping.wait(0.1) or {"summary": "Done."})
    (spent,) = set(workspace.folder.glob("jobs/*")) - {record}
    age(tmp_path, 400)
    assert cleaned(workspace.folder, "--delete") == {spent}
    assert Path(reply["instances"][0]["mesh"]).is_file()


def test_leftovers_go_only_once_no_call_can_still_be_using_them(workspace):
    (half := workspace.store.files / f".{'0' * 32}.partial").touch()
    points = workspace.store.keep_file(b"of an import that was cancelled", ".npy")
    assert cleaned(workspace.folder, "--delete", "--days", "0") == set()
    age(workspace.folder, 2)
    assert cleaned(workspace.folder, "--delete", "--days", "0") == {half, points}


def test_stored_scenes_and_scans_keep_all_their_files(tmp_path):
    with zipfile.ZipFile(Path(__file__).with_name("fixtures") / "format_1/workspace.zip") as archive:
        archive.extractall(folder := tmp_path / "workspace")
    tools.Workspace(folder)
    age(folder, 400)
    assert {path.suffix for path in files_in(folder / "files")} == {".glb", ".npy"}
    assert cleaned(folder, "--delete", "--days", "0") == set()


def test_clean_refuses_a_folder_that_is_no_workspace(tmp_path):
    (tmp_path / "exports").mkdir()
    (tmp_path / "exports/thesis.pdf").touch()
    with pytest.raises(SystemExit, match="not a Roomwright workspace"):
        main(["clean", "--workspace", str(tmp_path), "--delete", "--days", "0"])
    assert [path.name for path in files_in(tmp_path)] == ["thesis.pdf"]
