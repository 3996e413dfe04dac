"""What agents naturally say means what they expect, and replies measure what they ask about."""

import re
from pathlib import Path

import pypdfium2
import pytest
import shapely

from roomwright import tools
from roomwright.errors import Refusal
from tests.support.driving import exported, program, relation, replay, solved

DOOR = {"id": "door", "center": [0.6, 0], "width": 0.9}


def box(name, left, bottom, right, top):
    return {"id": name, "outline": [[left, bottom], [right, bottom], [right, top], [left, top]]}


def shown(workspace, show, **arguments):
    return "\n".join(tools.inspect_scene(workspace, scene="room", show=show, **arguments)[show])


@pytest.mark.parametrize(("laid_there", "overlap"), [(False, 0), (True, 2)])
def test_a_zone_kept_clear_has_no_rug_unless_one_was_put_there(workspace, laid_there, overlap):
    room = {"size": [4, 3], "zones": [box("hearth", 0, 0, 2.4, 3)]}
    near = relation("inside", "rug", "hearth") if laid_there else relation("at", "rug", x=1, priority="prefer")
    _, judge = solved(
        workspace, program(room, [("rug", "rug", [1, 2, 0.01])], [relation("keep_clear", "hearth"), near])
    )
    assert judge.objects["rug"].outline.intersection(shapely.box(0, 0, 2.4, 3)).area == pytest.approx(overlap, abs=0.03)


def test_a_basin_is_not_hung_in_a_shower_and_its_seat_is(workspace):
    objects = [("shower", "roll_in_shower", None), ("seat", "shower_seat", None), ("basin", "basin", [0.5, 0.4, 0.17])]
    relations = [
        relation("corner", "shower", "north", other="west"),
        relation("mounted", "seat", "north", z=0.4),
        relation("at", "seat", x=0.4),
        relation("mounted", "basin", "north", z=0.69),
        relation("at", "basin", x=1.1, priority="prefer"),
    ]
    _, judge = solved(workspace, program({"size": [3, 3]}, objects, relations))
    within = {
        name: judge.objects[name].outline.intersection(judge.objects["shower"].outline).area for name, *_ in objects
    }
    assert within["basin"] < 0.01 < 0.1 < within["seat"]


@pytest.mark.parametrize("seed", range(4))
def test_a_chair_that_faces_a_table_does_not_look_past_it(workspace, seed):
    relations = [relation("at", "table", x=3, y=3), relation("facing", "chair", "table")]
    objects = [("table", "coffee_table", [1, 0.5, 0.4]), ("chair", "armchair", None)]
    _, judge = solved(workspace, program({"size": [6, 6]}, objects, relations), seed=seed)
    chair, table = judge.objects["chair"], judge.objects["table"]
    cone = shapely.MultiPoint([(p.real, p.imag) for p in map(chair.world, (0j, 5.3 + 9j, -5.3 + 9j))]).convex_hull
    assert cone.intersects(table.outline)


def test_a_mug_is_reached_from_beside_its_table(workspace):
    relations = [relation("on", "mug", "table", x=0, y=0), relation("path", "door", "mug", width=0.75)]
    objects = [("table", "dining_table", [1.4, 1, 0.75]), ("mug", "mug", [0.1, 0.1, 0.1])]
    assert solved(workspace, program({"size": [4, 4], "doors": [DOOR]}, objects, relations))[0]["status"] == "solved"


def test_a_turning_circle_that_is_walled_off_does_not_count(workspace):
    room = {"size": [4, 2], "doors": [DOOR], "obstacles": [box("screen", 1.3, 0, 1.5, 1.7)]}
    turning = relation("keep_clear", id="turning", diameter=1.7)
    reply, _ = solved(workspace, program(room, [("mat", "rug", [0.5, 0.5, 0.01])], [turning]))
    assert reply["status"] == "relaxed" and "route from door to turning" in reply["gave"][0]


@pytest.mark.parametrize(("width", "status"), [(0.75, "solved"), (0.915, "relaxed")])
def test_a_turning_circle_may_ask_for_a_wider_route(workspace, width, status):
    room = {"size": [4, 2], "doors": [DOOR], "obstacles": [box("screen", 1.3, 0, 1.5, 1.2)], "clearances": "off"}
    turning = relation("keep_clear", diameter=1.7, width=width)
    assert solved(workspace, program(room, [("mat", "rug", [0.5, 0.5, 0.01])], [turning]))[0]["status"] == status


def test_a_robot_starts_at_its_dock(workspace):
    relations = [relation("against_wall", "dock", "north"), relation("at", "dock", x=1)]
    solved(workspace, program({"size": [5, 4]}, [("dock", "charging dock", [0.4, 0.2, 0.3])], relations))
    assert "spawn is at (1.00, 3.30)" in tools.export_scene(workspace, scene="room", format="mjcf")["notes"][-1]


def test_a_block_of_desks_has_equal_side_aisles(workspace):
    objects = [("desk", "desk", [1.2, 0.5, 0.72], {"count": 6})]
    solved(workspace, program({"size": [7.4, 6]}, objects, [relation("grid", "desk_*", columns=3, gap=0.9, gap_y=1)]))
    assert [item["pose"]["x"] for item in exported(workspace, "room")[:3]] == pytest.approx([1.6, 3.7, 5.8], abs=0.01)


@pytest.mark.parametrize("seed", range(3))
def test_a_grid_in_a_large_hall_is_gathered_and_numbered_as_a_page_reads(workspace, seed):
    objects = [("table", "round table", [1.5, 1.5, 0.75], {"count": 9, "shape": "round"})]
    solved(workspace, program({"size": [24, 24]}, objects, [relation("grid", "table_*", gap=1.05)]), seed=seed)
    places = [(-round(item["pose"]["y"], 2), item["pose"]["x"]) for item in exported(workspace, "room")]
    assert places == sorted(places) and max(abs(complex(x - 12, y + 12)) for y, x in places) < 2 * 2.55


def test_a_gap_may_be_to_many_targets_and_other_kinds_say_that_they_take_one(workspace):
    room = {"size": [5, 2], "obstacles": [box("pillar_1", 0.9, 0.9, 1.1, 1.1), box("pillar_2", 3.9, 0.9, 4.1, 1.1)]}
    relations = [relation("gap", "plant_*", "pillar_*", min=0.9), relation("gap", "plant_*", "plant_*", min=0.8)]
    reply, judge = solved(workspace, program(room, [("plant", "plant", [0.3, 0.3, 1], {"count": 2})], relations))
    one, two = (judge.objects[f"plant_{n}"].outline for n in (1, 2))
    pillars = shapely.union_all([shapely.Polygon(pillar["outline"]) for pillar in room["obstacles"]])
    assert reply["status"] == "solved" and one.distance(two) > 0.79
    assert min(one.distance(pillars), two.distance(pillars)) > 0.89
    with pytest.raises(Refusal, match="one name, not a wildcard"):
        tools.add_relation(workspace, scene="room", relations=[relation("facing", "plant_1", "pillar_*")])


def test_a_relations_sources_can_be_changed(workspace):
    objects = [("a", "bookcase", None), ("b", "bookcase", None)]
    replay(workspace, program({"size": [4, 3]}, objects, [relation("row", ["a", "b"], "north", id="run")]))
    tools.edit_scene(workspace, scene="room", relations=[{"id": "run", "sources": ["B", "a"]}])
    tools.optimize_layout(workspace, scene="room")
    a, b = (item["pose"]["x"] for item in exported(workspace, "room"))
    assert b < a


def desks(count, chairs):
    objects = [("desk", "desk", [1.2, 0.5, 0.72], {"count": count}), ("chair", "chair", None, {"count": chairs})]
    seats = relation("seats", ["chair_1", "chair_2"], "desk_1")
    return objects, {"unit": "pair", "anchor": "desk_1", "members": ["chair_1", "chair_2"], "relations": [seats]}


@pytest.mark.parametrize(("chairs", "total"), [(7, 3 + 7), (3, 3 + 3 + 4)])
def test_copies_use_the_spare_objects_if_there_are_enough(workspace, chairs, total):
    objects, unit = desks(3, chairs)
    calls = program({"size": [6, 6]}, objects, units=[unit | {"copies": 3}])
    replay(workspace, [*calls, calls[-1]])
    scene = workspace.store.load("room").scene
    assert len(scene.objects) == total and [unit.anchor for unit in scene.units] == ["desk_1", "desk_2", "desk_3"]
    assert tools.optimize_layout(workspace, scene="room")["status"] == "solved"


def test_an_edit_that_breaks_nothing_leaves_a_room_solved(workspace):
    solved(workspace, program({"size": [4, 3]}, [("sofa", "sofa", None)], [relation("against_wall", "sofa", "north")]))

    def after(**change):
        tools.edit_scene(workspace, scene="room", objects=[{"id": "sofa"} | change])
        summary = tools.export_scene(workspace, scene="room")["summary"]
        return tools.inspect_scene(workspace, scene="room")["status"], summary.split()[-1]

    assert after(x=2, label="Ours") == ("solved", "solved.")
    assert after(y=2) == ("unsolved", "unsolved.")


def test_a_thing_out_in_a_corner_is_past_the_wall_that_it_must_leave(workspace):
    replay(workspace, program({"size": [3, 3], "clearances": "off"}, [("chest", "box", [1, 0.6, 1])]))
    broke = tools.edit_scene(workspace, scene="room", objects=[{"id": "chest", "x": 2.55, "y": 0.1, "yaw": 0}])["broke"]
    assert "past wall_1" in broke[0]


def test_spaces_and_heights_are_measured(workspace):
    objects = [("cooker", "cooker", [0.6, 0.6, 0.9]), ("hood", "cooker_hood", [0.6, 0.5, 0.3])]
    relations = [
        relation("against_wall", "cooker", "north"),
        relation("at", "cooker", x=1),
        relation("mounted", "hood", "north", other="cooker", gap=0.7),
        relation("keep_clear", "cooker", depth=0.915),
    ]
    solved(workspace, program({"size": [3, 2.5]}, objects, relations))
    assert "0.6 m x 0.915 m space at its front required, clear: 1.9 m measured" in shown(workspace, "free_space")
    measured = shown(workspace, "measure", ids=["cooker", "hood"])
    assert "middles of fronts 0.1 m, 0.7 m apart in height" in measured
    assert "hood is clear at its own left 1.7 m to wall_2" in measured


def test_every_variant_is_exported_in_one_call(workspace):
    objects = [(name, name, None) for name in ("double_bed", "wardrobe", "desk")]
    reply, _ = solved(workspace, program({"size": [6, 5], "doors": [DOOR]}, objects), variants=10)
    assert len(reply["variants"]) == 10 and "Differs most in" in reply["variants"][-1]
    first = Path(tools.export_scene(workspace, scene="room", path="set.csv", variants=True)["path"])
    assert len({path.read_bytes() for path in first.parent.glob("set-v*.csv")}) == 10
    first.with_name("set-v7.csv").write_text("mine")
    first.unlink()
    with pytest.raises(Refusal, match=r"set-v7\.csv exists"):
        tools.export_scene(workspace, scene="room", path="set.csv", variants=True)
    assert not first.exists()
    tools.edit_room(workspace, scene="room", height=3)
    with pytest.raises(Refusal, match="optimize_layout with variants"):
        tools.export_scene(workspace, scene="room", variants=True)


def test_a_hall_is_symmetrical_and_its_drawing_gives_aisles_and_seats(workspace):
    room = {"size": [16, 12], "doors": [{"id": "main", "center": [8, 0], "width": 1.8}]}
    objects = [("table", "round table", [1.5, 1.5, 0.75], {"shape": "round"}), ("stage", "stage", [4, 2, 0.5])]
    objects.append(("chair", "chair", None, {"count": 8}))
    unit = {"unit": "round", "anchor": "table", "members": ["chair_*"], "copies": 6}
    relations = [
        relation("against_wall", "stage", "north"),
        relation("aligned", "stage", "north"),
        relation("path", "main", "stage", width=1.8, mode="straight"),
        relation("grid", "round_*", gap=1.6),
    ]
    replay(
        workspace, program(room, objects, relations, [unit | {"relations": [relation("seats", "chair_*", "table")]}])
    )
    assert tools.optimize_layout(workspace, scene="room")["status"] == "solved"
    steps = [(item["pose"]["x"] - 8) / 1.55 for item in exported(workspace, "room") if item["id"].startswith("table")]
    assert steps == pytest.approx([round(step) for step in steps], abs=0.01)
    with pypdfium2.PdfDocument(tools.export_scene(workspace, scene="room", format="pdf")["path"]) as document:
        plan, listing = (page.get_textpage().get_text_range() for page in document)
    assert all(words in plan for words in ("48 seats", "1.8 m aisle", "1.6 m", "table 1"))
    assert len(re.findall("with 8 chairs", listing)) == 6
