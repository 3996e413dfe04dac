"""A relation waives a clearance only where both cannot hold, and by no more than it must."""

import pytest

from roomwright.tools import call
from tests.layout.test_routes import DOOR, judged
from tests.support.driving import program, relation, solved

ROOM = {"size": [5, 5], "doors": [DOOR]}
PAIR = [("dresser", "dresser", [1, 0.5, 0.9]), ("box", "box", [0.4, 0.4, 0.5])]


def with_box_at(workspace, gap, relations):
    return judged(workspace, ROOM, PAIR, {"dresser": (2.5, 4.75, 180), "box": (2.5, 4.3 - gap, 0)}, relations)


@pytest.mark.parametrize(
    ("stated", "gap", "status"),
    [
        (relation("gap", "box", "dresser", max=1.4), 0.2, "relaxed"),
        (relation("gap", "box", "dresser", gap=0.2), 0.2, "relaxed"),  # it could stand at the side
        (relation("distance", "dresser", "box", max=1.4), 0.2, "relaxed"),
        (relation("behind", "dresser", "box", gap=0.2), None, "relaxed"),  # the dresser could turn
        (relation("in_front_of", "box", "dresser", gap=0.2), 0.2, "solved"),
        (relation("in_front_of", "box", "dresser", gap=0.2, priority="prefer"), 0.2, "relaxed"),
        (relation("in_front_of", "box", "dresser", max=0.6), 0.6, "solved"),
        (relation("in_front_of", "box", "dresser", max=0.6), 0.5, "relaxed"),
        (relation("around", "box", "dresser", distance=0.75), 0.3, "solved"),
    ],
)
def test_what_a_relation_waives(workspace, stated, gap, status):
    poses = {"dresser": (2.5, 4.75, 180), "box": (2.5, 4.3 - (gap or 0.2), 0 if gap else 180)}
    reply = judged(workspace, ROOM, PAIR, poses, [stated])
    assert reply["status"] == status
    assert status == "solved" or "storage clearance" in reply["gave"][0]


def test_relations_that_only_together_leave_no_room_waive_it(workspace):
    relations = [
        relation("against_wall", "dresser", "north"),
        relation("gap", "box", "dresser", gap=0.3),
        relation("aligned", "box", "dresser"),
    ]
    assert with_box_at(workspace, 0.3, relations)["status"] == "solved"


def test_a_waiver_is_for_the_one_thing_that_was_stated(workspace):
    objects = [*PAIR, ("other", "box", [0.2, 0.2, 0.5])]
    poses = {"dresser": (2.5, 4.75, 180), "box": (2.5, 4.1, 0), "other": (2.9, 3.8, 0)}
    reply = judged(workspace, ROOM, objects, poses, [relation("in_front_of", "box", "dresser", gap=0.2)])
    assert "cut into by other" in reply["gave"][0]


def test_what_is_called_measured_is_measured(workspace):
    with_box_at(workspace, 0.2, [relation("in_front_of", "box", "dresser", gap=0.2)])
    lines = call(workspace, "inspect_scene", {"scene": "room", "show": "free_space"})["free_space"]
    (line,) = (line for line in lines if line.startswith("dresser"))
    assert line.endswith("apart from box, which relations put 0.2 m away: 0.2 m measured, to box")


def test_a_chair_somewhere_near_a_desk_does_not_stand_for_its_clearance(workspace):
    objects = [("desk", "desk", [1.4, 0.7, 0.75]), ("chair", "chair", None)]
    poses = {"desk": (2.5, 4.5, 0), "chair": (2.5, 2.8, 180)}
    reply = judged(workspace, ROOM, objects, poses, [relation("gap", "chair", "desk", max=1.4)])
    assert "desk clearance" in reply["gave"][0]


def test_a_corner_counter_is_covered_only_by_the_next_run(workspace):
    objects = [("unit", "base_cabinet", None), ("box", "box", [0.5, 0.5, 0.5])]
    poses = {"unit": (4.7, 4.7, 180), "box": (4.7, 4, 0)}
    reply = judged(workspace, ROOM, objects, poses, [relation("corner", "unit", "north", other="east")])
    assert "counter clearance" in reply["gave"][0]


@pytest.mark.parametrize("order", ["fixed", "free"])
def test_a_row_leaves_a_toilet_its_elbow_room(workspace, order):
    objects = [("basin", "vanity", None), ("wc", "toilet", None), ("unit", "cabinet", None)]
    calls = program(
        {"size": [3, 3], "doors": [DOOR]}, objects, [relation("row", ["basin", "wc", "unit"], "north", order=order)]
    )
    reply, judge = solved(workspace, calls)
    assert reply["status"] == "solved"
    assert all(judge.is_clear(judge.objects["wc"].strip(side, 0.19).outline, but=["wc"]) for side in ("left", "right"))


def test_no_relation_waives_a_toilets_elbow_room(workspace):
    objects = [("wc", "toilet", [0.4, 0.7, 0.8]), ("box", "box", [0.4, 0.4, 0.5])]
    poses = {"wc": (2.5, 4.65, 180), "box": (2.9, 4.65, 180)}
    reply = judged(workspace, ROOM, objects, poses, [relation("left_of", "box", "wc")])
    assert "toilet_side clearance" in reply["gave"][0]


@pytest.mark.parametrize(("x", "status"), [(1.4, "relaxed"), (1.75, "solved")])
def test_a_wheelchair_has_room_to_transfer_to_a_toilet(workspace, x, status):
    objects = [("wc", "toilet", [0.4, 0.7, 0.8]), ("box", "box", [0.4, 0.4, 0.5])]
    poses = {"wc": (0.43, 4.65, 180), "box": (x, 4.8, 0)}
    assert judged(workspace, ROOM | {"clearances": "accessible"}, objects, poses)["status"] == status


@pytest.mark.parametrize(("hinge", "status"), [("left", "relaxed"), ("right", "solved")])
def test_a_wheelchair_has_room_beside_the_latch_of_a_door_that_is_pulled(workspace, hinge, status):
    room = ROOM | {"clearances": "accessible", "doors": [DOOR | {"swing": "in", "hinge": hinge}]}
    assert judged(workspace, room, PAIR[1:], {"box": (4, 4, 0)})["status"] == status
