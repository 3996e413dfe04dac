"""A route is real floor all the way to the space that it serves."""

import pytest

from roomwright.tools import call
from tests.support.driving import program, relation, replay

DOOR = {"id": "door", "center": [0.6, 0], "width": 0.85, "swing": "out"}


def judged(workspace, room, objects, poses, relations=()):
    """The reply to a solve in which everything is pinned. `poses` has x, y and yaw."""
    replay(workspace, program({"doors": [DOOR]} | room, objects, relations))
    pins = [{"id": name, "x": x, "y": y, "yaw": yaw, "pinned": True} for name, (x, y, yaw) in poses.items()]
    call(workspace, "edit_scene", {"scene": "room", "objects": pins})
    return call(workspace, "optimize_layout", {"scene": "room"})


@pytest.mark.parametrize(("gap", "status"), [(0.05, "relaxed"), (0.4, "relaxed"), (0.7, "solved")])
def test_a_seat_behind_a_thin_wall_is_reached_only_round_its_end(workspace, gap, status):
    outline = [[0, 0], [2, 0], [2, 3 - gap], [2.05, 3 - gap], [2.05, 0], [3.6, 0], [3.6, 3], [0, 3]]
    reply = judged(workspace, {"outline": outline}, [("seat", "armchair", None)], {"seat": (3.18, 2.3, 90)})
    assert reply["status"] == status


@pytest.mark.parametrize("kind", ["armchair", "bookcase", "toilet"])
def test_no_step_passes_through_a_screen(workspace, kind):
    objects = [("thing", kind, [0.6, 0.6, 0.8]), ("screen", "partition", [3, 0.02, 1])]
    reply = judged(workspace, {"size": [3, 3.5]}, objects, {"thing": (1.5, 3.2, 180), "screen": (1.5, 2.1, 0)})
    assert reply["status"] == "relaxed" and "thing cannot be reached" in reply["summary"]


@pytest.mark.parametrize("z", [0, 1])
def test_a_stated_path_does_not_reach_through_a_screen(workspace, z):
    objects = [("thing", "box", [0.3, 0.1, 0.3]), ("screen", "partition", [3, 0.02, 2])]
    relations = [relation("path", "door", "thing", width=0.6), *[relation("mounted", "thing", "north", z=z)] * z]
    poses = {"thing": (1.5, 2.95, 180), "screen": (1.5, 2.85, 0)}
    assert judged(workspace, {"size": [3, 3], "clearances": "off"}, objects, poses, relations)["status"] == "relaxed"


def test_a_sofa_may_be_sidled_into(workspace):
    objects = [("sofa", "sofa", [2, 0.9, 0.8]), ("table", "coffee_table", [2.2, 0.6, 0.4])]
    reply = judged(workspace, {"size": [4, 4]}, objects, {"sofa": (2, 3.55, 180), "table": (2, 2.4, 0)})
    assert reply["status"] == "solved"


@pytest.mark.parametrize(("x", "status"), [(1, "solved"), (2.7, "relaxed")])
def test_a_booth_is_slid_into_from_its_open_end(workspace, x, status):
    objects = [("seat", "banquette", [1.2, 0.6, 1]), ("table", "table", [1.2, 0.7, 0.75]), ("box", "box", [0.1, 2, 1])]
    poses = {"seat": (3.4, 3.7, 180), "table": (3.4, 3, 0), "box": (x, 3, 0)}
    relations = [relation("in_front_of", "table", "seat", gap=0.05)]
    assert judged(workspace, {"size": [4, 4]}, objects, poses, relations)["status"] == status


@pytest.mark.parametrize(("width", "status"), [(1.5, "relaxed"), (1.0, "solved")])
def test_both_sides_of_a_double_bed_are_walked_to_and_one_of_a_single(workspace, width, status):
    objects = [("bed", "bed", [width, 2, 0.6])]
    reply = judged(workspace, {"size": [3.4, 2.3]}, objects, {"bed": (1.9, 1.3, 180)})
    assert reply["status"] == status
    assert status == "solved" or "for the space at its left" in reply["gave"][0]


def test_the_side_of_a_bed_that_is_reached_must_be_the_one_that_is_clear(workspace):
    objects = [("bed", "single_bed", [1, 2, 0.6]), ("box", "box", [0.2, 0.2, 0.5])]
    reply = judged(workspace, {"size": [3.4, 2.3]}, objects, {"bed": (1.9, 1.3, 180), "box": (1.25, 1.3, 0)})
    assert reply["status"] == "relaxed"


@pytest.mark.parametrize("mode", ["winding", "straight"])
@pytest.mark.parametrize(("z", "status"), [(1.3, "relaxed"), (1.85, "relaxed"), (1.9, "solved")])
def test_a_route_needs_headroom(workspace, mode, z, status):
    room = {"size": [1.2, 5], "doors": [DOOR, DOOR | {"id": "back", "center": [0.6, 5]}], "clearances": "off"}
    relations = [relation("mounted", "unit", "west", z=z), relation("path", "door", "back", mode=mode)]
    reply = judged(workspace, room, [("unit", "wall_cabinet", [0.8, 0.6, 0.6])], {"unit": (0.3, 2.5, 270)}, relations)
    assert reply["status"] == status


@pytest.mark.parametrize(
    "room",
    [
        {"outline": [[0, 0], [5, 0], [5, 5], [3, 5], [3, 2], [0, 2]]},
        {"size": [5, 5], "slopes": [{"wall": "west", "knee_height": 1, "run": 3}]},
    ],
)
def test_a_straight_path_goes_neither_through_a_wall_nor_under_a_slope(workspace, room):
    relations = [relation("path", "door", "box", width=0.6, mode="straight")]
    reply = judged(
        workspace, room | {"clearances": "off"}, [("box", "box", [1, 1, 1])], {"box": (4, 4.4, 0)}, relations
    )
    assert reply["status"] == "relaxed"


@pytest.mark.parametrize(
    ("profile", "door", "path", "status"),
    [
        ("comfortable", 0.5, None, "relaxed"),
        ("comfortable", 0.7, None, "solved"),
        ("accessible", 0.8, None, "relaxed"),
        ("accessible", 0.82, 0.915, "solved"),
        ("off", 0.8, 0.9, "solved"),
        ("off", 0.8, 1.2, "relaxed"),
    ],
)
def test_a_door_must_be_wide_enough_for_its_profile_and_its_path(workspace, profile, door, path, status):
    room = {"size": [4, 4], "clearances": profile, "doors": [DOOR | {"center": [2, 0], "width": door}]}
    relations = [relation("path", "door", "box", width=path)] if path else []
    reply = judged(workspace, room, [("box", "box", [1, 1, 1])], {"box": (2, 3.5, 0)}, relations)
    assert reply["status"] == status
    assert status == "solved" or reply["gave"][0].startswith(f"door is {door} m wide")


def test_the_width_of_an_open_route_is_measured(workspace):
    room = {"size": [6, 8], "doors": [DOOR | {"center": [3, 0]}, DOOR | {"id": "back", "center": [3, 8]}]}
    judged(workspace, room, [("box", "box", [2.6, 1, 1])], {"box": (1.3, 4, 0)})
    lines = call(workspace, "inspect_scene", {"scene": "room", "show": "free_space"})["free_space"]
    assert any(line.startswith("route from door to back: 3.4 m at its narrowest") for line in lines)
