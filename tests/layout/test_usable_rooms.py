"""Rooms of each kind, end to end, with clearances on. The checks use plain geometry on the exported poses."""

from itertools import combinations

import pytest
import shapely
from shapely import Point

from roomwright.tools import call
from tests.support.driving import exported, program, relation, replay, solved
from tests.support.judge import Judge, turn, walkable


def door(x, y, name="door", **fields):
    return {"id": name, "center": [x, y], "width": 0.85} | fields


def square(name, x, y, side, **fields):
    return {"id": name, "outline": [[x, y], [x + side, y], [x + side, y + side], [x, y + side]]} | fields


def sound(workspace, calls, **options):
    reply, judge = solved(workspace, calls, **options)
    assert (reply["status"], judge.physical_faults()) == ("solved", []), reply.get("gave")
    return judge


def front_is_clear(judge, name, depth):
    return judge.is_clear(judge.objects[name].strip("front", depth).outline, but=[name])


def reaches(judge, start, end, width):
    return walkable(judge.floor, judge.solids(), judge.things[start].outline, end, width, reach=0.15)


def test_things_with_no_relation_go_back_to_walls_and_can_be_used(workspace):
    room = {"size": [4.2, 3.8], "doors": [door(0.6, 0)], "windows": [{"id": "w", "center": [2.1, 3.8], "width": 1.6}]}
    judge = sound(workspace, program(room, [(name, name, None) for name in ("double_bed", "wardrobe", "dresser")]))
    assert judge.holds(relation("against_wall", ["double_bed", "wardrobe", "dresser"], "any"))
    assert judge.objects["wardrobe"].outline.distance(judge.things["w"].outline) > 0
    for name in ("wardrobe", "dresser"):
        assert front_is_clear(judge, name, 0.9) and reaches(
            judge, "door", judge.objects[name].strip("front", 0.9).outline, 0.61
        )


@pytest.mark.parametrize("seed", range(3))
def test_a_box_room_keeps_everything_reachable(workspace, seed):
    room = {"size": [2.3, 3.3], "doors": [door(1.8, 0, width=0.75)], "clearances": "tight"}
    objects = [
        ("bed", "single_bed", [0.9, 2, 0.5]),
        ("wardrobe", "wardrobe", [0.8, 0.5, 2]),
        ("shelf", "bookcase", [0.8, 0.3, 1]),
    ]
    judge = sound(
        workspace, program(room, objects, [relation("against_wall", ["bed", "wardrobe", "shelf"], "any")]), seed=seed
    )
    assert all(
        reaches(judge, "door", judge.objects[name].strip("front", 0.5).outline, 0.6) for name in ("wardrobe", "shelf")
    )


def test_an_attic_keeps_tall_things_off_the_slope(workspace):
    room = {
        "size": [4, 4],
        "height": 2.4,
        "slopes": [{"wall": "west", "knee_height": 0.9, "run": 2}],
        "doors": [door(4, 1)],
    }
    objects = [("wardrobe", "wardrobe", [1, 0.6, 2.1]), ("chest", "chest", [1, 0.45, 0.6])]
    relations = [relation("against_wall", "wardrobe", "north"), relation("distance", "wardrobe", "west", max=2.2)]
    judge = sound(
        workspace,
        program(room | {"clearances": "off"}, objects, [*relations, relation("against_wall", "chest", "west")]),
    )
    assert 0.9 + 1.5 * judge.objects["wardrobe"].outline.bounds[0] / 2 >= 2.1 - 0.003


def test_an_office_stacks_things_and_moves_them_with_the_desk(workspace):
    objects = [
        ("desk", "desk", [1.6, 0.75, 0.74]),
        ("chair", "office_chair", None),
        ("screen", "monitor", [0.55, 0.2, 0.45], {"count": 2}),
    ]
    objects += [
        ("drawers", "desk_pedestal", [0.4, 0.5, 0.6]),
        ("shelf", "wall_shelf", None),
        ("rug", "rug", [2, 1.6, 0.01]),
    ]
    relations = [
        relation("against_wall", "desk", "any"),
        relation("seats", "chair", "desk"),
        relation("on", "screen_*", "desk"),
    ]
    relations += [
        relation("under", "drawers", "desk", x=-0.58),
        relation("mounted", "shelf", "any", other="desk", gap=0.6),
    ]
    calls = program(
        {"size": [3.4, 3.2], "doors": [door(0.6, 0)]}, objects, [*relations, relation("at", "rug", x=1.7, y=1.6)]
    )
    judge = sound(workspace, calls)
    assert (
        judge.broken() == [] and judge.objects["chair"].outline.intersection(judge.objects["desk"].outline).area > 0.05
    )
    call(workspace, "edit_scene", {"scene": "room", "objects": [{"id": "desk", "x": 1.7, "y": 1.9, "yaw": 30}]})
    moved = Judge(calls, exported(workspace, "room"))
    for name in ("chair", "screen_1", "drawers"):
        local = [one.objects["desk"].local(one.objects[name].centre) for one in (judge, moved)]
        assert local[0] == pytest.approx(local[1], abs=1e-4)


def test_a_table_stands_in_the_crook_of_an_l_shaped_sofa(workspace):
    objects = [
        ("sofa", "corner_sofa", [2.8, 1.8, 0.85], {"shape": "l_left"}),
        ("table", "coffee_table", [0.8, 0.4, 0.4]),
    ]
    relations = [relation("corner", "sofa", "south", other="west"), relation("at", "table", x=1.9, y=1.6)]
    judge = sound(workspace, program({"size": [5, 4], "doors": [door(4, 4)]}, objects, relations))
    assert judge.objects["sofa"].outline.convex_hull.intersects(judge.objects["table"].outline) and not judge.broken()


def test_an_l_kitchen_has_tight_joints_and_a_free_aisle(workspace):
    names = ["fridge", "base_1", "cooker", "base_2", "sink", "base_3"]
    kinds = ["fridge", "base_cabinet", "cooker", "base_cabinet", "kitchen_sink", "base_cabinet"]
    objects = [(name, kind, [0.6, 0.6, 0.9]) for name, kind in zip(names, kinds, strict=True)]
    relations = [relation("row", names, "north", bends=[4]), relation("corner", "base_2", "north", other="east")]
    judge = sound(workspace, program({"size": [3.6, 3.2], "doors": [door(0.6, 0)]}, objects, relations))
    assert shapely.union_all([thing.outline.buffer(1e-3) for thing in judge.objects.values()]).geom_type == "Polygon"
    assert judge.holds(relation("against_wall", ["sink", "base_3"], "east")) and front_is_clear(judge, "cooker", 1.07)


def test_a_free_order_puts_the_sink_under_the_window(workspace):
    room = {"size": [3, 3], "windows": [{"id": "window", "center": [1.9, 3], "width": 0.8}]}
    objects = [(f"unit_{n}", "base_cabinet", [width, 0.6, 0.9]) for n, width in enumerate((0.8, 0.4, 0.5, 0.6, 0.7))]
    relations = [relation("row", "unit_*", "north", order="free"), relation("aligned", "unit_0", "window")]
    assert sound(workspace, program(room, objects, relations)).broken() == []


def test_a_wheelchair_can_turn_in_a_bathroom(workspace):
    room = {"size": [3, 2.8], "clearances": "accessible", "doors": [door(1.5, 0, swing="out", width=0.92)]}
    objects = [("wc", "toilet", None), ("basin", "basin", None), ("bar", "grab_bar", None)]
    relations = [relation("against_wall", ["wc", "basin"], "any"), relation("keep_clear", diameter=1.525)]
    judge = sound(
        workspace, program(room, objects, [*relations, relation("mounted", "bar", "any", other="wc", z=0.85)])
    )
    free = judge.floor.difference(shapely.union_all([judge.objects[name].outline for name in ("wc", "basin")]))
    assert 2 * shapely.maximum_inscribed_circle(free, 1e-3).length >= 1.51 and front_is_clear(judge, "wc", 1.22)
    assert judge.is_clear(
        Point(judge.objects["wc"].world(0.8j).real, judge.objects["wc"].world(0.8j).imag).buffer(0.38), but=["bar"]
    )


def test_a_lounge_sees_its_screen_and_keeps_a_way_through(workspace):
    room = {
        "outline": [[0, 0], [4.5, 0], [4.5, 4], [7, 4], [7, 7.5], [0, 7.5]],
        "doors": [door(4.5, 3, "hall", width=0.9), door(2, 7.5, "garden", swing="sliding", width=1.2)],
    }
    objects = [("sofa", "sofa", None), ("stand", "tv_stand", None), ("tv", "tv", None), ("shelf", "bookcase", None)]
    objects += [("table", "dining_table", None), ("chair", "dining_chair", None, {"count": 6})]
    relations = [
        relation("on", "tv", "stand"),
        relation("against_wall", "stand", "wall_1"),
        relation("sees", "sofa", "tv", angle=15),
    ]
    relations += [
        relation("distance", "sofa", "tv", min=2, max=3),
        relation("seats", "chair_*", "table"),
        relation("path", "hall", "garden", width=1),
    ]
    judge = sound(workspace, program(room, objects, relations))
    assert judge.broken() == [] and reaches(judge, "hall", judge.things["garden"].outline, 1)


def test_a_banquet_takes_five_calls(workspace):
    room = {
        "size": [24, 19],
        "doors": [door(12, 0, width=1.8, swing="out")],
        "obstacles": [square("p1", 6, 9, 0.5), square("p2", 17, 9, 0.5)],
    }
    objects = [
        ("table", "round_table", [1.8, 1.8, 0.75], {"shape": "round"}),
        ("chair", "banquet_chair", None, {"count": 10}),
        ("stage", "stage", [6, 3, 0.5]),
    ]
    unit = {
        "unit": "round",
        "anchor": "table",
        "members": ["chair_*"],
        "relations": [relation("seats", "chair_*", "table")],
        "copies": 20,
    }
    relations = [
        relation("grid", "round_*", gap=1.5),
        relation("against_wall", "stage", "north"),
        relation("aligned", "stage", "door"),
    ]
    replay(
        workspace,
        program(room, objects, [*relations, relation("path", "door", "stage", width=1.5, mode="straight")], [unit]),
    )
    assert call(workspace, "optimize_layout", {"scene": "room"})["status"] == "solved"
    things = Judge(program(room, []), exported(workspace, "room")).objects
    tables = [thing for name, thing in things.items() if name.startswith("table")]
    chairs = [thing for name, thing in things.items() if name.startswith("chair")]
    assert len(chairs) == 200 and all(sum(abs(c.centre - t.centre) < 1.1 for c in chairs) == 10 for t in tables)
    assert min(abs(a.centre - b.centre) for a, b in combinations(tables, 2)) == pytest.approx(3.3, abs=0.01)
    assert not shapely.box(11.26, 0, 12.74, 16).intersects(shapely.union_all([chair.outline for chair in chairs]))
    assert tables == sorted(tables, key=lambda t: (-round(t.centre.imag, 1), t.centre.real))


def test_a_classroom_is_units_of_units_in_straight_rows(workspace):
    objects = [("desk", "school_desk", [1.2, 0.5, 0.72]), ("chair", "school_chair", None, {"count": 2})]
    place = {
        "unit": "place",
        "anchor": "desk",
        "members": ["chair_*"],
        "relations": [relation("seats", "chair_*", "desk")],
        "copies": 3,
    }
    line = {
        "unit": "line",
        "anchor": "place_1",
        "members": ["place_*"],
        "relations": [relation("row", "place_*", gap=0.9)],
        "copies": 3,
    }
    room = {"size": [7.5, 7], "doors": [door(7.5, 1, swing="out")]}
    replay(
        workspace, program(room, objects, [relation("grid", "line_*", columns=1, gap_y=1.1, angle=180)], [place, line])
    )
    assert call(workspace, "optimize_layout", {"scene": "room"})["status"] == "solved"
    things = Judge(program(room, []), exported(workspace, "room")).objects
    desks = [thing.centre for name, thing in things.items() if name.startswith("desk")]
    assert (len({round(d.real, 3) for d in desks}), len({round(d.imag, 3) for d in desks}), len(desks)) == (3, 3, 9)
    assert all(turn(thing.yaw) < 0.01 for name, thing in things.items() if name.startswith("chair"))


def test_an_optional_thing_goes_only_if_it_must_and_the_reply_says_so(workspace):
    objects = [
        ("a", "thing", [1.9, 1.9, 1]),
        ("small", "thing", [0.5, 0.5, 1], {"optional": True}),
        ("big", "thing", [1.5, 1.5, 1], {"optional": True}),
    ]
    reply, judge = solved(workspace, program({"size": [3, 2], "clearances": "off"}, objects))
    assert (reply["status"], reply["left_out"], set(judge.objects)) == ("solved", "big", {"a", "small"})
    call(workspace, "edit_room", {"scene": "room", "size": [4, 2]})
    assert "left_out" not in call(workspace, "optimize_layout", {"scene": "room"})


def test_a_grid_takes_as_many_as_fit(workspace):
    objects = [("crate", "thing", [1, 1, 1], {"count": 20, "optional": True})]
    reply, judge = solved(
        workspace, program({"size": [5.7, 4.2], "clearances": "off"}, objects, [relation("grid", "crate_*", gap=0.5)])
    )
    assert (reply["status"], len(judge.objects), judge.broken()) == ("solved", 12, [])


def test_variants_really_differ_and_can_be_picked(workspace):
    calls = program(
        {"size": [5, 4], "doors": [door(0.6, 0)]}, [(name, name, None) for name in ("double_bed", "wardrobe", "desk")]
    )
    reply, _ = solved(workspace, calls, variants=3)
    layouts = []
    for variant in (3, 2, 1):
        call(
            workspace,
            "scene_history",
            {"scene": "room", "action": "restore", "revision": reply["revision"], "variant": variant},
        )
        layouts.append(Judge(calls, exported(workspace, "room")))
        assert layouts[-1].physical_faults() == []
    for one, two in combinations(layouts, 2):
        assert max(abs(one.objects[name].centre - two.objects[name].centre) for name in one.objects) > 0.3


def test_a_blocked_route_names_its_narrowest_point(workspace):
    room = {"size": [3, 6], "doors": [door(1.5, 0, "front"), door(1.5, 6, "back")]}
    objects = [("left", "thing", [1.2, 0.6, 1]), ("right", "thing", [1.3, 0.6, 1])]
    relations = [
        relation("at", "left", x=0.6, y=3, priority="must"),
        relation("at", "right", x=2.35, y=3, priority="must"),
    ]
    reply, _ = solved(
        workspace, program(room, objects, [*relations, relation("facing", ["left", "right"], "north", priority="must")])
    )
    (line,) = reply["gave"]
    assert reply["status"] == "relaxed" and "narrows to 0.5 m" in line and "left" in line and "right" in line


def test_feet_and_inches_are_read_and_written(workspace):
    room = {"size": ["12'", "10 ft 6 in"], "display_units": "ft", "clearances": "off"}
    created, *_ = replay(
        workspace,
        program(
            room,
            [("a", "thing", ["4'", "2'", "3'"])],
            [relation("at", "a", x="0.5'"), relation("facing", "a", "north", priority="must")],
        ),
    )
    assert created["walls"][1] == "wall_2 east 10'6\""
    assert "stated 6\", reached 2'" in call(workspace, "optimize_layout", {"scene": "room"})["gave"][0]
