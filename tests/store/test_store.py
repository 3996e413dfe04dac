import json
import os
import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest

from roomwright import tools
from roomwright.errors import Refusal
from roomwright.schemas.room import Room
from roomwright.schemas.scene import FORMAT_VERSION, Item, Scene
from roomwright.store import store as storing
from roomwright.store.store import Store

EMPTY = Scene(name="Den", room=Room(outline=[[0, 0], [4, 0], [0, 4]]))


def adding(name):
    return lambda scene: scene.but(objects=[*scene.objects, Item(id=name, category="box", size=[1, 1, 1])])


@pytest.fixture
def store(tmp_path):
    (store := Store(tmp_path)).put("Den", "made", lambda _: EMPTY)
    return store


def test_every_change_is_a_revision_that_another_store_reads(store, tmp_path):
    other = Store(tmp_path)
    assert other.load("den") == (EMPTY, 1)
    before, (after, number) = store.change("DEN", "added", adding("box"))
    assert (before, number) == (EMPTY, 2)
    assert store.change("den", "nothing", lambda scene: scene)[1].number == 2
    assert [other.load("den", 1), other.load("den")] == [(EMPTY, 1), (after, 2)]
    assert [entry[:2] for entry in other.history("den")] == [(2, "added"), (1, "made")]
    other.put("hall", "made", lambda _: EMPTY.but(name="hall"))
    assert list(store.heads().items()) == [("hall", 1), ("Den", 2)]


def test_what_is_missing_is_named(store):
    for attempt in (lambda: store.load("dem"), lambda: store.change("dem", "", adding("box"))):
        with pytest.raises(Refusal, match="Nearest: Den"):
            attempt()
    for number in (0, 2):
        with pytest.raises(Refusal, match=f"1 to 1, not {number}"):
            store.load("den", number)


def test_an_edit_that_fails_or_is_cancelled_stores_nothing(store):
    with pytest.raises(KeyError):
        store.change("den", "", lambda scene: {}["bug"])
    with pytest.raises(SystemExit):
        store.watched(sys.exit).change("den", "", adding("box"))
    assert store.load("den") == (EMPTY, 1)
    assert store.change("den", "", adding("box"))[1].number == 2


def test_a_scene_that_could_not_be_loaded_again_is_not_stored(store, tmp_path):
    with pytest.raises(Refusal, match=r"room\.height"):
        store.change("den", "", lambda scene: scene.but(room=scene.room.model_copy(update={"height": -1.0})))
    assert Store(tmp_path).load("den") == (EMPTY, 1)


def test_stores_that_start_together_on_a_new_folder_lose_no_update(tmp_path):
    together = threading.Barrier(6)

    def work(worker):
        together.wait()
        (store := Store(tmp_path)).put("den", "", lambda scene: scene or EMPTY)
        for number in range(8):
            store.change("den", "", adding(f"box_{worker}_{number}"))

    with ThreadPoolExecutor(6) as threads:
        list(threads.map(work, range(6)))
    scene, revision = Store(tmp_path).load("den")
    assert (len(scene.objects), revision) == (48, 49)


def test_reading_does_not_wait_for_an_edit(store):
    def edit(scene):
        assert threads.submit(store.load, "den").result(60) == (EMPTY, 1)
        return adding("box")(scene)

    with ThreadPoolExecutor(1) as threads:
        assert store.change("den", "", edit)[1].number == 2


def test_only_recent_scenes_stay_in_memory(store, monkeypatch):
    monkeypatch.setattr(storing, "CACHED_BYTES", 1000)
    first = store.load("den").scene
    assert store.load("den").scene is first
    for number in range(10):
        store.put(f"s{number}", "", lambda _, number=number: EMPTY.but(name=f"s{number}"))
    assert (again := store.load("den").scene) is not first
    assert again == first


@contextmanager
def no_file_larger_than(size):
    """As a full disk does, it cuts a write short and then fails it."""
    resource = pytest.importorskip("resource")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_a_full_disk_is_a_refusal_and_harms_nothing(tmp_path):
    workspace = tools.Workspace(tmp_path)
    tools.create_scene(workspace, scene="den", size=[30, 30])
    tools.export_scene(workspace, scene="den", path="den.json")
    tools.add_objects(workspace, scene="den", objects=[{"id": "stool", "category": "stool", "count": 50}])
    many = [{"id": f"box_{n}", "category": "stool", "label": os.urandom(90).hex()} for n in range(200)]
    room = (tmp_path / "scenes.db-wal").stat().st_size + 5000
    with no_file_larger_than(room), pytest.raises(Refusal, match="nothing was changed"):
        tools.add_objects(workspace, scene="den", objects=many)
    with no_file_larger_than(2000), pytest.raises(Refusal, match=r"File too large\.$"):
        tools.export_scene(workspace, scene="den", path="den.json", overwrite=True)
    (export,) = workspace.exports.iterdir()
    assert json.loads(export.read_bytes())["objects"] == []
    assert Store(tmp_path).load("den").number == 2
    assert tools.add_objects(workspace, scene="den", objects=many)["revision"] == 3


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*")}


def test_a_newer_workspace_is_refused_untouched(tmp_path):
    with closing(sqlite3.connect(tmp_path / "scenes.db")) as db:
        db.executescript(f"PRAGMA journal_mode = WAL; CREATE TABLE new (x); PRAGMA user_version = {FORMAT_VERSION + 1}")
    before = contents(tmp_path)
    with pytest.raises(Refusal, match="Upgrade"):
        Store(tmp_path)
    assert contents(tmp_path) == before


def test_a_running_server_stops_writing_once_a_newer_one_has_upgraded_the_store(store, tmp_path):
    with closing(sqlite3.connect(tmp_path / "scenes.db")) as db:
        db.execute(f"PRAGMA user_version = {FORMAT_VERSION + 1}")
    with pytest.raises(Refusal, match="Upgrade"):
        store.change("den", "", adding("box"))


def test_a_file_that_is_no_database_is_refused_untouched(tmp_path):
    (tmp_path / "scenes.db").write_text("Someone's notes. " * 100)
    before = contents(tmp_path)
    with pytest.raises(Refusal, match="not a database"):
        Store(tmp_path)
    assert contents(tmp_path) == before


@pytest.mark.skipif(os.name != "posix", reason="the servers are forked")
def test_killed_servers_lose_nothing_that_they_acknowledged(pytestconfig):
    command = [sys.executable, "-m", "benchmarks.service_kills", "--kills", "8"]
    totals = json.loads(subprocess.run(command, cwd=pytestconfig.rootpath, stdout=subprocess.PIPE, check=True).stdout)
    assert (totals["kills"], totals["lost"]) == (8, 0)
    assert totals["acknowledged"] > 0
