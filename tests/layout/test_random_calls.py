import json

import pytest

from roomwright.errors import Refusal
from roomwright.tools import call
from tests.support.driving import exported
from tests.support.judge import Judge
from tests.support.random_calls import random_calls


def judge_of(workspace):
    """Knows the room and which things are meant to overlap, from what is stored."""
    scene = workspace.store.load("room").scene
    objects = exported(workspace, "room")
    resting = [r.model_dump(exclude_none=True) for r in scene.relations if r.lets_overlap]
    calls = [("create_scene", scene.room.model_dump(exclude_none=True)), ("add_relation", {"relations": resting})]
    return Judge([{"tool": tool, "arguments": arguments} for tool, arguments in calls], objects)


def run(workspace, seed, time_limit=1):
    first, *steps = random_calls(seed)
    call(workspace, first["tool"], first["arguments"])
    for step in steps:
        before, solves = workspace.store.load("room"), step["tool"] == "optimize_layout"
        try:
            reply = call(workspace, step["tool"], step["arguments"] | ({"time_limit": time_limit} if solves else {}))
        except Refusal:
            assert workspace.store.load("room") == before
            continue
        assert len(json.dumps(reply, allow_nan=False)) < 4000
        if solves and reply["status"] != "infeasible":
            assert judge_of(workspace).physical_faults() == []


@pytest.mark.parametrize("seed", range(16))
def test_no_sequence_of_calls_crashes_or_passes_an_invalid_layout(workspace, seed):
    run(workspace, seed)
