"""A small task, and scenes to generate from."""

import copy
import json
from pathlib import Path

from roomwright.evals.agents import RECORDINGS

STUDY = {
    "instruction": "Put the desk on the north wall with its chair, and the shelf on the west wall.",
    "room": {"size": [4, 3], "doors": [{"id": "door", "center": [3.3, 0]}]},
    "objects": [
        {"id": "desk", "category": "desk"},
        {"id": "chair", "category": "office chair"},
        {"id": "shelf", "category": "bookcase"},
    ],
    "expect": [
        {"subject": "desk", "kind": "against", "target": "north"},
        {"subject": "chair", "kind": "seated", "target": "desk"},
        {"subject": "shelf", "kind": "against", "target": "west"},
    ],
}
RELATIONS = [
    {"kind": "against_wall", "source": "desk", "target": "north"},
    {"kind": "seats", "source": "chair", "target": "desk"},
    {"kind": "against_wall", "source": "shelf", "target": "west"},
]
POSES = [
    {"id": "desk", "x": 2, "y": 2.65, "yaw": 180},
    {"id": "chair", "x": 2, "y": 2.15, "yaw": 0},
    {"id": "shelf", "x": 0.15, "y": 1, "yaw": 270},
]


def step(tool, scene="study", **arguments):
    return {"tool": tool, "arguments": {"scene": scene, **arguments}}


def save(path, content):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(json.dumps(content))
    return path


def study_calls(scene="study", relations=RELATIONS):
    return [
        step("create_scene", scene, **STUDY["room"]),
        step("add_objects", scene, objects=STUDY["objects"]),
        step("add_relation", scene, relations=copy.deepcopy(relations)),
        step("optimize_layout", scene),
    ]


def recorded(task):
    return json.loads((RECORDINGS / f"{task}.json").read_text())["calls"]


def lines_of(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]
