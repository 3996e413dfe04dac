import json
from itertools import combinations
from pathlib import Path

import mujoco
import pytest

from roomwright.evals import generate
from roomwright.evals.distinct import Distinct
from roomwright.schemas.scene import Item, Scene
from roomwright.tools import Workspace, call
from tests.evals.samples import RELATIONS, lines_of, save, study_calls

LOOSE = study_calls(relations=[RELATIONS[0] | {"target": "any"}, RELATIONS[1]])


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(generate, "BATCH", 6)
    monkeypatch.setattr(generate, "BARREN_BATCHES", 3)


def test_layouts_are_valid_and_different_and_a_run_goes_on_where_it_stopped(roomwright):
    save("calls.json", LOOSE)
    assert roomwright("generate", "calls.json", "-n", 10, "--out", "whole")[0] is None
    lines, workspace = lines_of("whole/index.jsonl"), Workspace("checking", ["whole"], base=Path("whole").resolve())
    assert len(lines) == 10 and len(list(Path("whole").iterdir())) == 11
    for number, line in enumerate(lines):
        call(workspace, "import_scene", {"scene": f"s{number}", "path": line["files"][0]})
        assert call(workspace, "check_collisions", {"scene": f"s{number}"})["status"] == "solved"
    for one, two in combinations((line["poses"].values() for line in lines), 2):
        assert any(abs(complex(a[0] - b[0], a[1] - b[1])) > 0.5 or a[3] != b[3] for a, b in zip(one, two, strict=True))

    roomwright("generate", "calls.json", "-n", 3, "--out", "parts")
    assert "(7 made" in roomwright("generate", "calls.json", "-n", 10, "--out", "parts")[1]
    assert lines_of("parts/index.jsonl") == lines
    assert "other options" in roomwright("generate", "calls.json", "-n", 11, "--out", "parts", "--seed", 1)[0]


def test_a_scene_comes_from_the_workspace_or_its_export_and_goes_to_any_format(roomwright):
    roomwright("replay", save("calls.json", LOOSE))
    roomwright("call", "export_scene", json.dumps({"scene": "study", "path": "exported.json"}))
    roomwright("generate", "exported.json", "-n", 1, "--out", "other")
    assert roomwright("generate", "study", "-n", 1, "--format", "mjcf", "--format", "csv")[0] is None
    (line,) = lines_of("study-layouts/index.jsonl")
    assert line["poses"] == lines_of("other/index.jsonl")[0]["poses"]
    assert {Path(name).suffix for name in line["files"]} >= {".xml", ".csv", ".yaml"}
    desk = mujoco.MjModel.from_xml_path(f"study-layouts/{line['name']}.xml").body("desk")
    assert desk.pos[:2] == pytest.approx(line["poses"]["desk"][:2], abs=1e-4)


def test_a_scene_with_too_few_layouts_says_so_and_keeps_what_it_found(roomwright):
    corners = [RELATIONS[0] | {"kind": "corner", "other": "east"}, RELATIONS[2] | {"kind": "corner", "other": "south"}]
    stop, _ = roomwright("generate", save("calls.json", study_calls(relations=[*corners, RELATIONS[1]])), "-n", 5)
    assert "Only 1 of 5" in stop and "Remove relations" in stop and len(lines_of("study-layouts/index.jsonl")) == 1


def test_a_layout_in_which_something_gave_is_made_only_on_request(roomwright, monkeypatch):
    monkeypatch.setattr(generate, "BATCH", 1)
    save("calls.json", study_calls(relations=[*RELATIONS, RELATIONS[0] | {"target": "south"}])[:-1])
    stop, _ = roomwright("generate", "calls.json", "-n", 1)
    assert "Only 0 of 1" in stop and "--relaxed" in stop and not Path("study-layouts").exists()
    assert roomwright("generate", "calls.json", "-n", 1, "--relaxed")[0] is None
    assert lines_of("study-layouts/index.jsonl")[0]["status"] == "relaxed"


def test_a_call_whose_job_fails_stops_the_run(roomwright, failing_job):
    stop, _ = roomwright("generate", save("calls.json", LOOSE), "-n", 1)
    assert "Call 4" in stop and "The disk is full" in stop


def test_swapping_like_things_or_turning_a_round_one_is_no_new_layout():
    chairs = [Item(id=name, category="chair", size=[0.5, 0.5, 0.9]) for name in "ab"]
    table = Item(id="t", category="table", size=[1, 1, 0.7], shape="round")
    distinct = Distinct(Scene.model_construct(objects=[*chairs, table]), 0.5)
    poses = {"a": [1, 1, 0, 0], "b": [3, 1, 0, 0], "t": [2, 3, 0, 0]}
    for shift in range(100):
        distinct.add({name: [x + 9 * shift, *rest] for name, (x, *rest) in poses.items()})
    assert not distinct.is_new({"a": poses["b"], "b": poses["a"], "t": [2, 3, 0, 90]})
    assert not distinct.is_new(poses | {"a": [1.4, 1, 0, 30], "b": [5, 5, 0, 0]})
    assert distinct.is_new(poses | {"a": [1, 1, 0, 90], "b": [5, 5, 0, 0]})
