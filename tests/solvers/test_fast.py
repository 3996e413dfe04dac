"""The default solver's promises, judged by geometry that shares nothing with it."""

import math

import numpy as np
import pytest

from roomwright.errors import Refusal
from roomwright.solvers.budget import Budget
from roomwright.solvers.solve import difference, many_layouts
from roomwright.tools import Workspace, call
from tests.support.driving import exported, program, relation, replay, solved
from tests.support.judge import Judge
from tests.support.planted import Planted

BARE = {"size": [4, 3], "clearances": "off"}


def boxes(*widths, depth=0.5):
    return [(f"box_{n}", "thing", [width, depth, 1]) for n, width in enumerate(widths, 1)]


def poses(workspace):
    return {item["id"]: item.get("pose") for item in exported(workspace, "room")}


@pytest.mark.parametrize("seed", range(1000, 1010))
def test_planted_rooms_are_solved(workspace, seed):
    room = Planted(seed, area=24)
    known = Judge(room.calls, room.objects)
    assert (known.physical_faults(), known.broken()) == ([], [])
    reply, judge = solved(workspace, room.calls)
    assert (reply["status"], judge.physical_faults(), judge.broken()) == ("solved", [], [])


def test_the_judge_notices_a_spoiled_layout():
    room = Planted(1000, area=24)
    room.objects[0]["pose"]["x"] += 50
    judge = Judge(room.calls, room.objects)
    assert judge.physical_faults() and judge.broken()


def test_a_scene_too_large_for_dense_equations_is_solved(workspace):
    names = [f"box_{n}" for n in range(1, 91)]
    relations = [relation("against_wall", names[side::4], f"wall_{side + 1}") for side in range(4)]
    reply, judge = solved(workspace, program({"size": [16, 16], "clearances": "off"}, boxes(*[0.6] * 90), relations))
    assert (reply["status"], judge.physical_faults(), judge.broken()) == ("solved", [], [])


def test_flush_is_flush(workspace):
    relations = [relation("against_wall", "box_*", "south")]
    _, judge = solved(workspace, program(BARE, boxes(1.5, 1.3, 1.2), relations))
    edges = sorted(thing.outline.bounds[side] for thing in judge.objects.values() for side in (0, 2))
    assert [edges[0], edges[2] - edges[1], edges[4] - edges[3], edges[5]] == pytest.approx([0, 0, 0, 4], abs=1e-4)


def test_one_relation_gives_and_the_rest_stay_exact(workspace):
    relations = [relation("against_wall", f"box_{n}", "south") for n in (1, 2, 3)]
    reply, judge = solved(workspace, program(BARE, boxes(1.5, 1.4, 1.2), relations))
    assert (reply["status"], judge.physical_faults(), len(judge.broken())) == ("relaxed", [], 1)
    assert "cannot hold" in reply["contradictions"][0] and "4.1 m" in reply["contradictions"][0]


def test_a_miss_is_named_with_both_values_and_its_cause(workspace):
    relations = [
        relation("corner", "box_1", "south", other="west", priority="must"),
        relation("against_wall", "box_2", "south"),
    ]
    relations.append(relation("at", "box_2", x=1.3, id="near"))
    reply, _ = solved(workspace, program(BARE, boxes(1, 1), relations))
    (line,) = reply["gave"]
    assert (
        line.startswith("near ") and "stated 1.3 m, reached 1.5 m" in line and "box_1" in line.partition("conflicts")[2]
    )


@pytest.mark.parametrize(
    ("first", "second", "x"), [("prefer", "should", 3), ("must", "should", 1), ("should", "prefer", 1)]
)
def test_the_lower_priority_gives(workspace, first, second, x):
    relations = [relation("at", "box_1", x=1, priority=first), relation("at", "box_1", x=3, priority=second)]
    reply, judge = solved(workspace, program(BARE, boxes(1), relations))
    assert (reply["status"], judge.objects["box_1"].centre.real) == ("relaxed", pytest.approx(x, abs=1e-3))


def test_a_must_that_cannot_hold_is_infeasible(workspace):
    reply, _ = solved(workspace, program(BARE, boxes(1), [relation("at", "box_1", x=9, priority="must")]))
    assert reply["status"] == "infeasible" and reply["tested_fixes"][0]["edit_scene"] == {"remove": ["r1"]}


def test_a_shared_number_gives_for_all(workspace):
    relations = [
        relation("against_wall", "box_1", "south", priority="must"),
        relation("at", "box_1", x=1.2, priority="must"),
    ]
    relations += [
        relation(side, name, "box_1", gap=0.5, share="g")
        for side, name in (("left_of", "box_2"), ("right_of", "box_3"))
    ]
    _, judge = solved(workspace, program(BARE, boxes(1, 0.5, 0.5), relations))
    gaps = [judge.objects[name].outline.distance(judge.objects["box_1"].outline) for name in ("box_2", "box_3")]
    assert gaps == pytest.approx([0.2, 0.2], abs=2e-3)


def test_a_run_longer_than_its_wall_is_relaxed_and_not_left_overlapping(workspace):
    room = BARE | {"doors": [{"id": "door", "center": [3.5, 0]}]}
    relations = [relation("row", "box_*", "south"), relation("corner", "box_3", "south", other="west")]
    reply, judge = solved(workspace, program(room, boxes(1.05, 1.05, 1.05), relations))
    assert (reply["status"], judge.physical_faults()) == ("relaxed", [])


def test_a_unit_takes_the_side_that_the_room_has_space_for(workspace):
    unit = {
        "unit": "pair",
        "anchor": "box_1",
        "members": ["box_2"],
        "relations": [relation("beside", "box_2", "box_1")],
    }
    for number, other in enumerate(("west", "east")):
        calls = program(
            BARE, boxes(1.5, 0.5), [relation("corner", "box_1", "south", other=other)], [unit], f"r{number}"
        )
        reply, judge = solved(workspace, calls)
        assert (reply["status"], judge.broken()) == ("solved", [])


def test_a_hollow_unit_can_hold_something_else(workspace):
    arms = [relation("right_of", "box_2", "box_1", gap=1.2), relation("angle", "box_2", "box_1")]
    unit = {"unit": "u", "anchor": "box_1", "members": ["box_2"], "relations": arms}
    calls = program(BARE, boxes(0.5, 0.5, 0.8), [relation("distance", "box_3", "u", distance=0)], [unit])
    reply, judge = solved(workspace, calls)
    assert (reply["status"], judge.physical_faults(), judge.broken()) == ("solved", [], [])


def test_a_long_thing_turns_diagonal_when_nothing_else_fits(workspace):
    reply, judge = solved(workspace, program(BARE, boxes(4.4, depth=0.2)))
    assert (reply["status"], judge.physical_faults()) == ("solved", [])


def test_a_thing_fits_into_the_quarter_circles_corner(workspace):
    room = {
        "size": [1.1, 1.1],
        "clearances": "off",
        "doors": [{"id": "door", "center": [0.5, 0], "width": 1, "hinge": "right"}],
    }
    reply, judge = solved(workspace, program(room, boxes(0.36, depth=0.36)))
    assert (reply["status"], judge.physical_faults()) == ("solved", [])


def test_a_resolve_moves_only_what_it_must_and_never_a_pin(workspace):
    relations = [relation("against_wall", f"box_{n}", wall) for n, wall in enumerate(("south", "south", "north"), 1)]
    solved(workspace, program(BARE, boxes(1, 1, 1), relations))
    pin = {"id": "box_1", "x": 2, "y": 0.25, "yaw": 0, "pinned": True}
    call(workspace, "edit_scene", {"scene": "room", "objects": [pin, {"id": "box_2", "x": 2.7}]})
    before = poses(workspace)
    reply = call(workspace, "optimize_layout", {"scene": "room"})
    after = poses(workspace)
    assert (reply["status"], reply["moved"], after["box_2"]["x"]) == ("solved", "box_2", pytest.approx(3, abs=0.01))
    assert (after["box_1"], after["box_3"]) == (before["box_1"], before["box_3"])
    call(workspace, "optimize_layout", {"scene": "room", "fresh": True, "seed": 5})
    assert poses(workspace)["box_1"] == before["box_1"]


def test_a_seed_decides_the_layout(tmp_path):
    def layout(folder, seed):
        solved(workspace := Workspace(tmp_path / folder), program(BARE, boxes(1, 1, 1)), seed=seed)
        return poses(workspace)

    assert layout("a", 4) == layout("b", 4) != layout("c", 5)


def test_solving_twice_stores_once(workspace):
    first, _ = solved(workspace, program(BARE, boxes(1, 1)), fresh=True)
    assert call(workspace, "optimize_layout", {"scene": "room", "fresh": True}) == first


def test_a_time_limit_that_is_hit_is_reported_with_a_true_status(workspace):
    reply, judge = solved(workspace, Planted(1003, area=60).calls, time_limit=1e-3)
    assert "time_limit_hit" in reply and (reply["status"] == "solved") == (
        not judge.physical_faults() and not judge.broken()
    )


def test_a_room_far_from_the_origin_is_solved(workspace):
    room = {"outline": [[5e5 + x, 4e6 + y] for x, y in ((0, 0), (4, 0), (4, 3), (0, 3))], "clearances": "off"}
    reply, judge = solved(workspace, program(room, boxes(1.5, 1.2, 1.2), [relation("against_wall", "box_*", "wall_1")]))
    assert (reply["status"], judge.physical_faults(), judge.broken()) == ("solved", [], [])


def test_a_round_room_is_solved(workspace):
    room = {"outline": [[2 * math.cos(n * math.tau / 120), 2 * math.sin(n * math.tau / 120)] for n in range(120)]}
    reply, judge = solved(workspace, program(room | {"clearances": "off"}, boxes(*[1] * 8, depth=0.7)))
    assert (reply["status"], judge.physical_faults()) == ("solved", [])


def test_a_batch_gives_different_solved_layouts(workspace):
    replay(workspace, program({"size": [5, 4]}, [(name, name, None) for name in ("sofa", "desk", "bookcase")]))
    stream = many_layouts(workspace.store.load("room").scene, Budget(np.random.default_rng(0)))
    layouts = [next(stream) for _ in range(4)]
    assert {layout.status for layout in layouts} == {"solved"}
    assert max(difference(layouts[0], other) for other in layouts[1:]) > 0.5


def test_a_missing_device_is_refused(tmp_path):
    with pytest.raises(Refusal, match="--device"):
        solved(Workspace(tmp_path, device="abacus"), program(BARE, boxes(1)))
