"""What the tools say when something cannot be had."""

import pytest

from roomwright.errors import Refusal
from roomwright.tools import call
from tests.support.driving import exported, program, relation, replay, solved

DOOR = {"id": "door", "center": [0.55, 0], "width": 0.8, "hinge": "right"}
CRAMPED = program(
    {"size": [2.3, 2.5], "doors": [DOOR], "clearances": "off"},
    [("bed", "king_bed", [1.85, 2.1, 0.6]), ("wardrobe", "wardrobe", [1, 0.6, 2]), ("stool", "stool", [0.3, 0.3, 0.4])],
)
PLAIN = {"size": [4, 3], "clearances": "off"}
PAIR = [("a", "thing", [1, 0.5, 1]), ("b", "thing", [1, 0.5, 1])]


def test_a_room_that_cannot_fit_is_explained_and_each_fix_works(workspace):
    reply, judge = solved(workspace, CRAMPED)
    assert reply["summary"].startswith("No valid layout") and judge.physical_faults() and len(judge.objects) == 3
    assert reply["smallest_conflict"]["of"].startswith("bed (") and "," not in reply["smallest_conflict"]["of"]
    assert reply["certainty"] == "proved impossible" and "door" in reply["proof"][0]
    assert "at most 0.65 m" in reply["floor_left"] and len(reply["tested_fixes"]) == 3
    for number, fix in enumerate(reply["tested_fixes"]):
        call(workspace, "scene_history", {"scene": "room", "action": "copy", "to": f"fix{number}"})
        for tool in fix.keys() & {"edit_scene", "edit_room"}:
            call(workspace, tool, {"scene": f"fix{number}"} | fix[tool])
        assert call(workspace, "optimize_layout", {"scene": f"fix{number}"})["status"] == "solved", fix


def test_what_is_only_not_found_is_not_called_impossible(workspace):
    objects = [("crate", "thing", [1.1, 1.1, 1], {"count": 2})]
    reply, _ = solved(workspace, program({"size": [2, 2], "clearances": "off"}, objects))
    assert (reply["status"], reply["certainty"]) == ("infeasible", "not found; not proved impossible")
    assert reply["collision_percent"] + reply["outside_percent"] > 0


def test_a_relaxed_room_is_explained_on_request(workspace):
    relations = [
        relation("against_wall", "a", "north"),
        relation("at", "b", x=3),
        relation("against_wall", "a", "east"),
    ]
    reply, _ = solved(workspace, program(PLAIN, PAIR, relations), explain=True)
    conflict = reply["smallest_conflict"]["of"]
    assert "r1" in conflict and "r3" in conflict and "r2" not in conflict and reply["certainty"] == "proved impossible"
    assert [fix["edit_scene"]["remove"] for fix in reply["tested_fixes"][:2]] == [["r3"], ["r1"]]


def test_imagining_names_a_forced_overlap_and_a_change_that_clears_it(workspace):
    relations = [relation("against_wall", ["a", "b"], "south"), relation("at", "a", x=0.5), relation("at", "b", x=1.2)]
    revision = replay(workspace, program(PLAIN, PAIR, relations))[-1]["revision"]
    (fault,) = call(workspace, "check_collisions", {"scene": "room"})["faults"]
    assert "by 0.3 m" in fault and fault.endswith("setting x of r3 to 1.5 clears it")
    assert workspace.store.load("room").number == revision and not any(
        i.get("pose") for i in exported(workspace, "room")
    )
    call(workspace, "edit_scene", {"scene": "room", "relations": [{"id": "r3", "x": 1.5}]})
    assert "faults" not in call(workspace, "check_collisions", {"scene": "room"})


def test_imagining_says_what_is_left_open_and_blames_nothing_for_it(workspace):
    replay(workspace, program(PLAIN, PAIR, [relation("against_wall", "a", "south")]))
    reply = call(workspace, "check_collisions", {"scene": "room"})
    assert "faults" not in reply and reply["left_to_the_solver"] == {"slides": "a", "anywhere": "b", "any_facing": "b"}


def test_the_cognitive_map_has_rotated_extents_and_bounds(workspace):
    replay(workspace, program(PLAIN, PAIR[:1], [relation("at", "a", x=2, y=1), relation("facing", "a", "west")]))
    reply = call(workspace, "check_collisions", {"scene": "room", "map": True})
    assert reply["map"] == ["a at 2,1 yaw 90 extents 0.5x1 x 1.75..2.25 y 0.5..1.5"]


def test_a_unit_reports_its_own_clash_and_round_tables_have_no_false_ones(workspace):
    objects = [
        ("table", "round_table", [1.8, 1.8, 0.75], {"shape": "round"}),
        ("chair", "chair", None, {"count": 10}),
        *PAIR,
    ]
    ring = [relation("around", "chair_*", "table", distance=1.2), relation("facing", "chair_*", "table")]
    units = [{"unit": "ring", "anchor": "table", "members": ["chair_*"], "relations": ring}]
    units.append(
        {
            "unit": "pair",
            "anchor": "a",
            "members": ["b"],
            "relations": [relation("left_of", "b", "a", gap=-0.2), relation("angle", "b", "a")],
        }
    )
    *_, clean, clashing = replay(workspace, program({"size": [6, 6], "clearances": "off"}, objects, units=units))
    assert (
        "faults" not in clean and clashing["local_map"] == {"b": [-0.8, 0, 0]} and "by 0.2 m" in clashing["faults"][0]
    )


def test_a_thing_stated_to_be_outside_is_reported_and_then_brought_in(workspace):
    replay(workspace, program(PLAIN, PAIR[:1], [relation("at", "a", x=40, y=1)]))
    assert "outside the room" in call(workspace, "check_collisions", {"scene": "room"})["faults"][0]
    assert call(workspace, "optimize_layout", {"scene": "room"})["status"] == "relaxed"


def test_contradictions_are_named_as_they_are_stated(workspace):
    relations = [
        relation("facing", "a", "north"),
        relation("angle", "b", "a", angle=90),
        relation("facing", "b", "south"),
    ]
    (found,) = replay(workspace, program(PLAIN, PAIR, relations))[-1]["contradictions"]
    assert all(name in found for name in ("r1", "r2", "r3", "90 degrees"))


@pytest.mark.parametrize(
    ("tool", "arguments", "cause"),
    [
        ("add_relation", {"relations": [relation("on", "a", "b"), relation("on", "b", "a")]}, "cycle"),
        ("add_relation", {"relations": [relation("on", "a", "lamp")]}, "larger than lamp"),
        ("add_relation", {"relations": [relation("path", "a", "nowhere")]}, "nothing is called 'nowhere'"),
        ("add_relation", {"relations": [relation("left_of", "a", "a")]}, "itself"),
        ("add_relation", {"relations": [relation("corner", "a", "north", other="south")]}, "do not meet"),
        ("add_relation", {"relations": [relation("facing", "a", "b", gap=1)]}, "no such field"),
        ("add_relation", {"relations": [relation("gap", "a", "b", min=2, max=1)]}, "above max"),
        ("add_relation", {"relations": [relation("at", "a", x=float("nan"))]}, "finite"),
        ("add_relation", {"relations": [relation("mounted", "a", "north", z=2)]}, "ceiling"),
        ("edit_room", {"doors": [{"id": "door", "center": [1, 1]}]}, "off wall_"),
        ("edit_room", {"outline": [[0, 0], [3, 3], [3, 0], [0, 3]]}, "crosses itself"),
        (
            "create_unit",
            {"unit": "u", "anchor": "a", "relations": [relation("against_wall", "a", "north")]},
            "outside u",
        ),
        ("edit_scene", {"objects": [{"id": "a", "pinned": True}]}, "no place"),
        ("edit_scene", {"remove": ["lampp"]}, "Nearest: lamp"),
        ("optimize_layout", {"time_limit": 601}, "600"),
    ],
)
def test_nonsense_is_refused_with_its_cause_and_changes_nothing(workspace, tool, arguments, cause):
    replay(workspace, program(PLAIN, [*PAIR, ("lamp", "table_lamp", [0.2, 0.2, 0.4])]))
    before = workspace.store.load("room")
    with pytest.raises(Refusal, match=cause):
        call(workspace, tool, {"scene": "room"} | arguments)
    assert workspace.store.load("room") == before


def test_editing_a_units_relation_edits_its_copies(workspace):
    objects = [("table", "dining_table", None), ("chair", "chair", None, {"count": 2})]
    unit = {
        "unit": "u",
        "anchor": "table",
        "members": ["chair_*"],
        "relations": [relation("seats", "chair_*", "table")],
        "copies": 3,
    }
    replay(workspace, program({"size": [9, 9]}, objects, units=[unit]))
    call(workspace, "edit_scene", {"scene": "room", "relations": [{"id": "r1", "sides": ["back"]}]})
    assert [r.sides for r in workspace.store.load("room").scene.relations] == [["back"]] * 3
    call(workspace, "edit_scene", {"scene": "room", "remove": ["r1"]})
    assert workspace.store.load("room").scene.relations == []


def test_a_slight_turn_through_north_is_a_slight_move(workspace):
    solved(workspace, program(PLAIN, PAIR, [relation("against_wall", name, "south") for name in "ab"]))
    poses = [{"id": "a", "x": 1, "y": 0.27, "yaw": 358}, {"id": "b", "x": 3, "y": 1, "yaw": 0}]
    call(workspace, "edit_scene", {"scene": "room", "objects": poses})
    assert call(workspace, "optimize_layout", {"scene": "room"})["moved"] == "b, a"
