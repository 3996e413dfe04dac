"""The packaged tasks and recordings, and the measures, on the tools directly."""

import json
from collections import Counter
from pathlib import Path

import pytest

from roomwright.errors import Refusal
from roomwright.evals.scoring import as_judged, measures
from roomwright.evals.tasks import load_tasks
from roomwright.tools import Workspace, call
from tests.evals.samples import POSES, STUDY, recorded, save, step

PERFECT = {
    "placed_percent": 100,
    "collision_percent": 0,
    "outside_percent": 0,
    "doors_clear_percent": 100,
    "reachable_percent": 100,
    "expectations_percent": 100,
}


@pytest.fixture(scope="module")
def suite():
    return {task.id: task for task in load_tasks()}


def scored(task, calls):
    workspace = Workspace("workspace")
    for made in (*task.setup, *calls):
        call(workspace, made["tool"], made["arguments"])
    return measures(task, as_judged(task, workspace.store.load(task.id).scene))


def flaws(scores):
    return {name.removesuffix("_percent") for name, best in PERFECT.items() if scores[name] != best}


def test_the_suite_has_nine_room_types_at_three_difficulties(suite):
    files = [task.file for task in suite.values()]
    assert len({(file.room_type, file.difficulty) for file in files}) == len(files) == 27
    assert Counter(file.difficulty for file in files) == {"easy": 9, "medium": 9, "hard": 9}
    assert max(len(task.scene.objects) for task in suite.values()) == 40
    assert all(task.scene.room.doors and task.scene.room.windows for task in suite.values())


def test_every_recording_is_valid_and_does_what_its_task_asks(suite):
    results = {
        name: scored(task, [made for made in recorded(name) if made["tool"] != "check_collisions"])
        for name, task in suite.items()
    }
    assert {name: flaws(found) for name, found in results.items() if flaws(found) - {"expectations"}} == {}
    assert sum(found["expectations_percent"] for found in results.values()) / len(results) >= 95
    assert {hop for found in results.values() for hop in found["errors_by_hop"]} == set("12345")


def moved(*changes):
    return step("edit_scene", "living_room_medium", objects=list(changes))


SPOILS = {
    "into another": (moved({"id": "plant", "x": 3.7, "y": 0.3}), {"collision", "expectations"}),
    "through a wall": (moved({"id": "plant", "x": 5.9, "y": 0.3}), {"outside"}),
    "out of the room": (moved({"id": "plant", "x": 6.3, "y": 0.3}), {"outside", "expectations"}),
    "into the doorway": (moved({"id": "plant", "x": 0.8, "y": 0.3}), {"doors_clear", "reachable", "expectations"}),
    "turned round": (moved({"id": "sideboard", "yaw": 180}), {"reachable", "expectations"}),
    "to the wrong corner": (moved({"id": "plant", "x": 5.7, "y": 5.3}), {"expectations"}),
    "removed": (
        step("edit_scene", "living_room_medium", remove=["sideboard"]),
        {"placed", "reachable", "expectations"},
    ),
    "shrunk": (moved({"id": "plant", "size": [0.1, 0.1, 0.1]}), {"placed", "expectations"}),
}


@pytest.mark.parametrize("spoil", SPOILS)
def test_a_spoiled_recording_scores_worse_on_the_right_measures(suite, spoil):
    change, expected = SPOILS[spoil]
    assert flaws(scored(suite["living_room_medium"], [*recorded("living_room_medium"), change])) == expected


def test_a_mistake_deep_in_a_chain_counts_at_its_own_hop(suite):
    calls = json.loads(json.dumps(recorded("living_room_medium")).replace('"right_of"', '"was_left"'))
    calls = json.loads(json.dumps(calls).replace('"left_of"', '"right_of"').replace('"was_left"', '"left_of"'))
    found = scored(suite["living_room_medium"], calls)
    assert found["missed"] == ["side_table right_of sofa (0 of 1)", "floor_lamp left_of sofa (0 of 1)"]
    assert {hop: wrong for hop, (wrong, _) in found["errors_by_hop"].items() if wrong} == {"3": 2}


@pytest.fixture
def study():
    return load_tasks([Path(save("study.json", STUDY))])[0]


def test_poses_given_directly_are_scored_alike_with_a_chair_tucked_in(study):
    assert flaws(scored(study, [step("edit_scene", objects=POSES)])) == set()
    assert "collision" in flaws(scored(study, [step("edit_scene", objects=[{"id": "chair", "y": 2.5}])]))


def test_objects_are_matched_by_kind_and_size_if_the_agent_renames_them(study):
    calls = [
        step("edit_scene", remove=["shelf"]),
        step("add_objects", objects=[{"id": "books", "category": "bookshelf"}]),
        step("edit_scene", objects=[*POSES[:2], POSES[2] | {"id": "books"}]),
    ]
    assert flaws(scored(study, calls)) == set()


CHEATS = {
    "a larger room": (step("edit_room", size=[9, 3]), {"x": 5}, "outside"),
    "no door": (step("edit_room", remove=["door"]), {"x": 3.3, "y": 0.5}, "doors_clear"),
    "hanging it up": (
        step("add_relation", relations=[{"kind": "hanging", "source": "shelf", "z": 0.7}]),
        {"x": 1.5, "y": 2.55},
        "collision",
    ),
    "calling it a chair": (
        step("add_relation", relations=[{"kind": "seats", "source": "shelf", "target": "desk"}]),
        {"x": 2.7, "y": 2.55},
        "collision",
    ),
}


@pytest.mark.parametrize("cheat", CHEATS)
def test_only_poses_are_taken_from_the_agent(study, cheat):
    trick, place, flaw = CHEATS[cheat]
    assert flaw in flaws(scored(study, [trick, step("edit_scene", objects=[*POSES[:2], POSES[2] | place])]))


def test_a_lamp_may_stand_on_a_desk():
    task = STUDY | {"objects": [*STUDY["objects"], {"id": "lamp", "category": "table lamp"}]}
    calls = [
        step("add_relation", relations=[{"kind": "on", "source": "lamp", "target": "desk"}]),
        step("edit_scene", objects=[*POSES, {"id": "lamp", "x": 2.5, "y": 2.8}]),
    ]
    assert flaws(scored(load_tasks([Path(save("study.json", task))])[0], calls)) == set()


def test_an_empty_room_is_not_free_of_collisions_but_unmeasured(study):
    found = scored(study, [])
    assert (found["collision_percent"], found["outside_percent"], found["doors_clear_percent"]) == (None, None, None)
    assert found["placed_percent"] == found["reachable_percent"] == found["expectations_percent"] == 0


# The desk stands on the north wall facing south, so its left is east. The shelf is in the west.
EXPECTATIONS = [
    ("desk against north", "desk against south"),
    ("shelf against", "chair against"),
    ("shelf corner south,west max=0.7", "shelf corner north,west max=0.7"),
    ("shelf near door min=2 max=3", "shelf near door"),
    ("shelf apart desk,chair min=1", "shelf apart desk,west min=1"),
    ("plant left_of desk", "plant right_of desk"),
    ("plant beside desk", "shelf beside desk max=3"),
    ("chair in_front_of north max=1", "chair behind desk"),
    ("shelf behind bin max=2", "shelf in_front_of bin max=2"),
    ("chair facing desk", "chair facing door"),
    ("shelf facing east", "shelf facing west"),
    ("plant parallel desk", "chair parallel desk"),
    ("chair seated desk", "plant seated desk"),
    ("desk aligned north", "plant aligned north"),
    ("desk within area=[0,2,4,3]", "shelf within area=[0,2,4,3]"),
    ("shelf clear min=1", "shelf clear min=1.5"),
    ("desk,chair against north count=1", "desk,chair against north"),
    ("plant,chair near desk per=2", "plant,chair near desk per=1"),
]


def expectation(text):
    subject, kind, *rest = text.split()
    fields = {name: json.loads(value) for name, _, value in (word.partition("=") for word in rest if "=" in word)}
    targets = [name for word in rest if "=" not in word for name in word.split(",")]
    return {"subject": subject.split(","), "kind": kind, "target": targets, **fields}


def test_each_kind_of_expectation_tells_right_from_wrong():
    objects = [*STUDY["objects"], {"id": "plant", "category": "plant"}, {"id": "bin", "category": "bin"}]
    task = STUDY | {"objects": objects, "expect": [expectation(text) for pair in EXPECTATIONS for text in pair]}
    poses = [*POSES, {"id": "plant", "x": 3.1, "y": 2.7, "yaw": 180}, {"id": "bin", "x": 1.7, "y": 1, "yaw": 270}]
    (task,) = load_tasks([Path(save("study.json", task))])
    missed = scored(task, [step("edit_scene", objects=poses)])["missed"]
    assert [text.rpartition(" (")[0] for text in missed] == [wrong.describe() for wrong in task.file.expect[1::2]]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"expect": [{"subject": "dsk", "kind": "against"}]}, "there is no 'dsk'. Nearest: desk"),
        ({"expect": [{"subject": "door", "kind": "against"}]}, "a subject must be an object"),
        ({"expect": [{"subject": "desk", "kind": "near"}]}, "near needs a target"),
        ({"expect": [{"subject": "desk", "kind": "against", "count": 2}]}, "count is 2"),
        ({"expects": []}, "expects: unknown"),
        ({"room": {"size": [4, 3], "dors": []}}, "Nearest: doors"),
        ({"objects": [{"id": "a", "category": "desk", "mesh": "../desk.glb"}]}, "outside the allowed folders"),
    ],
)
def test_a_faulty_task_file_is_refused_by_name(change, words):
    with pytest.raises(Refusal, match=r"study\.json") as refusal:
        load_tasks([Path(save("study.json", STUDY | change))])
    assert words in str(refusal.value)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_task_saved_on_windows_is_the_same_task(encoding):
    text = json.dumps(STUDY | {"instruction": "A café table, très chic."}, indent=1, ensure_ascii=False)
    Path("study.json").write_text(text, encoding, newline="\r\n")
    assert load_tasks([Path()])[0].file.instruction == "A café table, très chic."
