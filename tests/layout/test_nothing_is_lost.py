"""No call drops, removes or forgets more than it was asked to, and no claim is unsound."""

import json
from pathlib import Path

import numpy as np
import pytest

from roomwright.errors import Refusal
from roomwright.solvers.budget import Budget
from roomwright.solvers.solve import solve
from roomwright.tools import Workspace, call
from tests.support.driving import program, relation, replay, solved

DOOR = {"id": "door", "center": [0.6, 0]}


def stored(workspace):
    return workspace.store.load("room").scene


@pytest.mark.parametrize("kind", ["on", "hanging"])
def test_a_required_thing_keeps_its_optional_support(workspace, kind):
    objects = [
        ("big", "box", [1.9, 1.3, 1]),
        ("stand", "box", [1, 0.5, 0.5], {"optional": True}),
        ("vase", "vase", None),
    ]
    relations = [relation(kind, "vase", "stand"), relation("keep_clear", "big", depth=0.6)]
    reply, judge = solved(workspace, program({"size": [2, 2], "clearances": "off"}, objects, relations))
    assert set(judge.objects) == {"big", "stand", "vase"}
    assert (reply["status"], reply["optional_but_kept"]) == ("relaxed", "stand, for vase")


def test_when_time_runs_out_what_fits_so_far_is_kept(workspace):
    objects = [("desk", "desk", None, {"count": 30, "optional": True})]
    replay(workspace, program({"size": [8, 7], "doors": [DOOR]}, objects))
    (validation,) = solve(stored(workspace), Budget(np.random.default_rng(0), deadline=0))
    assert validation.status == "solved" and len(validation.problem.objects) >= 4
    reply = call(workspace, "optimize_layout", {"scene": "room", "time_limit": 1e-3})
    assert reply["summary"].startswith("Unfinished") and " 0 objects" not in reply["summary"]


@pytest.mark.parametrize(
    ("second", "stated"),
    [
        (("unit", "desk_pedestal", [0.45, 0.55, 0.6]), [relation("under", "unit", "desk")]),
        (("unit", "box", [0.6, 0.6, 0.5], {"shape": "round"}), []),
    ],
)
def test_things_that_can_share_a_stretch_of_wall_are_no_contradiction(workspace, second, stated):
    desk = ("desk", "desk", [1.6, 0.7 if stated else 0.06, 0.75])
    relations = [relation("against_wall", ["desk", "unit"], "north"), *stated]
    calls = program({"size": [2.12, 4], "clearances": "off"}, [desk, second], relations)
    assert "contradictions" not in replay(workspace, calls)[-1]
    assert call(workspace, "optimize_layout", {"scene": "room"})["status"] == "solved"


def test_each_tool_removes_only_its_own_kinds(workspace):
    replay(
        workspace, program({"size": [5, 5], "doors": [DOOR]}, [("desk", "desk", None), ("dresser", "dresser", None)])
    )
    call(workspace, "edit_scene", {"scene": "room", "remove": ["dr*"]})
    with pytest.raises(Refusal, match="desk is of type object"):
        call(workspace, "edit_room", {"scene": "room", "remove": ["desk"]})
    call(workspace, "scene_history", {"scene": "room", "action": "copy", "to": "other"})
    call(workspace, "edit_room", {"scene": "room", "remove": ["d*"]})
    assert ([item.id for item in stored(workspace).objects], stored(workspace).room.doors) == (["desk"], [])
    call(workspace, "edit_scene", {"scene": "other", "remove": ["d*"]})
    other = workspace.store.load("other").scene
    assert (other.objects, len(other.room.doors)) == ([], 1)


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"target": "desk", "gap": 0.2}, "lamp_3 left_of desk_3"),
        ({"target": "bin", "gap": 0.2}, "lamp_3 left_of bin_3"),
        ({"sources": ["lamp", "bin"], "gap": 0.2}, "lamp_3,bin_3 left_of desk_3"),
    ],
)
def test_an_edit_reaches_every_copy(workspace, change, expected):
    objects = [("desk", "desk", None), ("lamp", "floor_lamp", None), ("bin", "bin", None)]
    unit = {"unit": "u", "anchor": "desk", "members": ["lamp", "bin"], "copies": 3}
    replay(
        workspace,
        program({"size": [8, 8]}, objects, units=[unit | {"relations": [relation("left_of", "lamp", "desk")]}]),
    )
    call(workspace, "edit_scene", {"scene": "room", "relations": [{"id": "r1"} | change]})
    relations = stored(workspace).relations
    assert [r.gap for r in relations] == [0.2] * 3 and relations[-1].describe() == expected


@pytest.mark.parametrize(
    ("tool", "change", "kept"),
    [
        ("edit_scene", {"objects": [{"id": "bed", "label": "Oak"}]}, True),
        ("edit_scene", {"objects": [{"id": "bed", "pinned": True}]}, True),
        ("edit_room", {"display_units": "ft"}, True),
        ("edit_scene", {"objects": [{"id": "bed", "size": [1.6, 2, 1]}]}, False),
    ],
)
def test_only_a_change_of_geometry_discards_a_solve(workspace, tool, change, kept):
    solved(workspace, program({"size": [4, 4], "doors": [DOOR]}, [("bed", "bed", None)]), variants=2)
    call(workspace, tool, {"scene": "room"} | change)
    assert len(stored(workspace).variants) == 2 * kept


def test_a_layout_stored_under_earlier_rules_opens_and_is_judged_again(tmp_path):
    workspace = Workspace(tmp_path / "workspace", [tmp_path])
    objects = [("bed", "box", [1.5, 2, 1]), ("chest", "box", [0.8, 0.45, 0.8])]
    solved(workspace, program({"size": [4, 4]}, objects, [relation("under", "chest", "bed")]))
    scene = stored(workspace)
    scene = scene.but(objects=[scene.objects[0].model_copy(update={"category": "bed"}), scene.objects[1]])
    old = scene.but(solve=scene.solve.model_copy(update={"digest": scene.digest(), "rules": 1}))
    workspace.store.change("room", "as an earlier release left it", lambda _: old)
    exported = Path(call(workspace, "export_scene", {"scene": "room", "format": "json"})["path"])
    assert json.loads(exported.read_bytes())["status"] == "infeasible"
    call(workspace, "import_scene", {"scene": "again", "path": str(exported)})
    assert workspace.store.load("again").scene.objects == old.objects
    call(workspace, "edit_scene", {"scene": "again", "objects": [{"id": "bed", "label": "still editable"}]})
    assert call(workspace, "inspect_scene", {"scene": "again"})["status"] == "infeasible"


L_SHAPE = [[0, 0], [6, 0], [6, 3], [4, 3], [4, 5], [0, 5]]


@pytest.mark.parametrize(
    ("outline", "wall", "is_said"),
    [
        ([*L_SHAPE[2:], *L_SHAPE[:2]], "wall_1", False),
        (L_SHAPE[::-1], "wall_3", False),
        ([[0, 0], [2, 0], [2, -1], [6, -1], *L_SHAPE[2:]], "wall_5", False),
        ([[0, 0], [6, 0], [6, 5], [0, 5]], "wall_3", True),
    ],
)
def test_relations_and_slopes_stay_on_their_wall_or_the_reply_says_so(workspace, outline, wall, is_said):
    room = {"outline": L_SHAPE, "slopes": [{"wall": "wall_3", "knee_height": 1, "run": 1}]}
    replay(workspace, program(room, [("sofa", "sofa", None)], [relation("against_wall", "sofa", "wall_3")]))
    reply = call(workspace, "edit_room", {"scene": "room", "outline": outline})
    assert stored(workspace).relations[0].target == stored(workspace).room.slopes[0].wall == wall
    assert reply.get("wall_moved") == (
        ["r1, its slope: wall_3 is gone from there, so now on wall_3"] if is_said else None
    )
