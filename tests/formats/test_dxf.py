import math

import ezdxf
import numpy as np
import pytest
import shapely

from roomwright import tools
from roomwright.errors import Refusal

INCH = 0.0254


def two_rooms(scale=1000, units=4, turn=0):
    """As an architect draws: double walls, gaps with jambs, a mirrored door block, a window and furniture blocks."""
    document = ezdxf.new(units=units)
    space = document.modelspace()
    rooms = shapely.box(0, 0, 4, 3) | shapely.box(4.1, 0, 6.5, 3)
    gaps = shapely.box(0.05, -1, 0.95, 0) | shapely.box(4, 2, 4.1, 2.8) | shapely.box(1, 3, 3.4, 4)
    for ring in shapely.get_rings(shapely.get_parts(shapely.box(-0.3, -0.3, 6.8, 3.3) - rooms - gaps)):
        for start, end in zip(ring.coords[:-1], ring.coords[1:], strict=True):
            space.add_line(start, end, {"layer": "Wände"})
    door = document.blocks.new("D90")
    door.add_line((0, 0), (0, 0.9))
    door.add_arc((0, 0), 0.9, 0, 90)
    space.add_blockref("D90", (0.95, 0), {"layer": "Türen", "xscale": -1})
    for y in (3.1, 3.15):
        space.add_line((1, y), (3.4, y), {"layer": "Fenster"})
    space.add_circle((2, 1.5), 0.15, {"layer": "S-COLS"})
    document.blocks.new("Bed_Double").add_lwpolyline([(0, 0), (2, 0), (2, 1.5), (0, 1.5)], close=True)
    space.add_blockref("Bed_Double", (4.5, 0.2), {"layer": "Möbel"})
    space.add_text("Bedroom", height=0.2).set_placement((5, 2.3))
    for entity in space:
        entity.transform(ezdxf.math.Matrix44.scale(scale) @ ezdxf.math.Matrix44.z_rotate(math.radians(turn)))
    return document


def saved(document, folder, **options):
    document.saveas(folder / "plan.dxf", **options)
    return folder / "plan.dxf"


@pytest.mark.parametrize(("display_units", "metres"), [("m", 0.001), ("ft", INCH)])
def test_an_export_passes_the_audit_and_comes_back(
    flat, workspace, export, load, assert_same_objects, display_units, metres
):
    tools.edit_room(workspace, scene="flat", display_units=display_units)
    document = ezdxf.readfile(path := export("dxf"))
    audit = document.audit()
    assert (audit.errors, audit.fixes) == ([], [])
    inserts = {
        insert.get_attrib_text("ID"): insert for insert in document.modelspace().query("INSERT[layer=='I-FURN']")
    }
    assert inserts["chair_1"].dxf.name == inserts["chair_2"].dxf.name
    for item in flat.objects:
        assert (inserts[item.id].dxf.insert * metres).xyz == pytest.approx((item.pose.x, item.pose.y, 0), abs=1e-5)
        assert inserts[item.id].dxf.rotation == item.pose.yaw
    lengths = [dimension.get_measurement() * metres for dimension in document.modelspace().query("DIMENSION")]
    assert sum(lengths) == pytest.approx(shapely.LinearRing(flat.room.outline).length)

    scene, _ = load(path)
    assert_same_objects(scene, flat)
    assert scene.room.model_copy(update={"clearances": "off"}) == flat.room


def test_an_export_is_also_understood_from_its_lines_alone(flat, export, load, folder):
    document = ezdxf.readfile(export("dxf"))
    for entity in document.modelspace():
        entity.discard_xdata("ROOMWRIGHT")
    scene, _ = load(saved(document, folder), layer="a-wall")
    assert np.allclose(scene.room.outline, flat.room.outline, atol=1e-3)
    found = {(tuple(np.round(door.center, 3)), door.width, door.swing, door.hinge) for door in scene.room.doors}
    assert found == {(tuple(door.center), door.width, door.swing, door.hinge) for door in flat.room.doors}
    assert [window.width for window in scene.room.windows] == [1.6]


@pytest.mark.parametrize(
    ("scale", "units", "said"),
    [(1000, 4, "unit is mm"), (100, 0, "so cm was inferred"), (1 / INCH, 4, "mm cannot be right, so in was")],
)
def test_double_walls_with_gaps_become_rooms(folder, load, scale, units, said):
    scene, reply = load(saved(two_rooms(scale, units), folder))
    assert np.allclose(scene.room.outline, [[0, 0], [4, 0], [4, 3], [0, 3]], atol=1e-4)
    hinged, doorway = scene.room.doors
    assert (hinged.center, hinged.width, hinged.swing, hinged.hinge) == ([0.5, 0], 0.9, "in", "left")
    assert (doorway.center, doorway.width, doorway.swing) == ([4, 2.4], 0.8, "sliding")
    assert [(window.center, window.width) for window in scene.room.windows] == [([2.2, 3], 2.4)]
    assert shapely.Polygon(scene.room.obstacles[0].outline).area == pytest.approx(math.pi * 0.15**2, rel=0.02)
    assert said in str(reply["notes"])
    assert "layer Wände" in str(reply["notes"])


@pytest.mark.parametrize("turn", [0, 33])
def test_a_room_is_chosen_by_name_and_its_bed_turned_from_the_wall(folder, load, turn):
    scene, _ = load(saved(two_rooms(turn=turn), folder), room="bedroom")
    assert (len(scene.room.outline), shapely.Polygon(scene.room.outline).area) == (4, pytest.approx(7.2, abs=1e-3))
    (bed,) = scene.objects
    assert (bed.category, bed.size[:2], bed.pose.yaw) == ("double_bed", [1.5, 2], pytest.approx(90 + turn))


def test_other_ways_of_saving_give_the_same_room(folder, load):
    clean = load(path := saved(two_rooms(), folder))[0].room
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b" \r\n"))
    assert load(path)[0].room == clean
    assert load(saved(two_rooms(), folder, fmt="bin"))[0].room == clean
    (old := two_rooms()).dxfversion = "AC1015"  # in a Windows code page
    assert load(saved(old, folder))[0].room == clean


def test_single_lines_that_miss_each_other_inside_a_border(folder, load):
    document = ezdxf.new(units=6)
    for start, end in [
        ((0, 0), (2, 0)),
        ((2.9, 0), (5.1, 0)),
        ((5, 0), (5, 3.99)),
        ((5, 4), (0, 4)),
        ((0, 4), (0, 0.01)),
    ]:
        document.modelspace().add_line(start, end)
    document.modelspace().add_lwpolyline([(-3, -3), (9, -3), (9, 7), (-3, 7)], close=True)
    scene, _ = load(saved(document, folder))
    assert np.allclose(scene.room.outline, [[0, 0], [5, 0], [5, 4], [0, 4]], atol=1e-3)
    assert [(door.center, door.width) for door in scene.room.doors] == [([2.45, 0], 0.9)]


def test_an_ambiguous_unit_or_a_wrong_layer_is_asked_about(folder, load):
    document = ezdxf.new(units=0)
    document.modelspace().add_lwpolyline(
        [(0, 0), (400, 0), (400, 300), (0, 300)], close=True, dxfattribs={"layer": "plan"}
    )
    with pytest.raises(Refusal, match=r"4 m in cm.*10\.2 m in in"):
        load(path := saved(document, folder))
    with pytest.raises(Refusal, match="Nearest: plan"):
        load(path, layer="plans")
    assert load(path, units="cm")[0].room.outline[2] == [4, 3]


def test_blocks_that_multiply_past_the_limit_are_refused(folder, load):
    document = two_rooms()
    for level in range(8):
        block = document.blocks.new(f"level{level}")
        for _ in range(10):
            block.add_blockref(f"level{level - 1}" if level else "D90", (0, 0))
    document.modelspace().add_blockref("level7", (0, 0))
    with pytest.raises(Refusal, match="limit of 100,000"):
        load(saved(document, folder))


def test_multilines_are_double_walls(folder, load):
    document = ezdxf.new(units=6)
    corners = [(0, 0), (4.2, 0), (4.2, 3.2), (0, 3.2)]
    document.modelspace().add_mline(corners, close=True, dxfattribs={"scale_factor": 0.2, "justification": 1})
    scene, _ = load(saved(document, folder))
    assert np.allclose(scene.room.outline, [[0.1, 0.1], [4.1, 0.1], [4.1, 3.1], [0.1, 3.1]])
