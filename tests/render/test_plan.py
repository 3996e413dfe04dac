import io
import itertools

import numpy as np
import pytest
import shapely
from PIL import Image

from roomwright.catalog.categories import CATEGORIES
from roomwright.errors import Refusal
from roomwright.formats.symbols import symbol
from roomwright.geometry.polygons import xy
from roomwright.render import png
from roomwright.render.drawing import RED, channels
from roomwright.render.labels import LEADER, tags_of
from roomwright.render.lettering import width_of
from roomwright.render.sheet import plan_sheet
from roomwright.render.walks import walks
from roomwright.schemas.scene import Item, Pose
from roomwright.tools import call
from roomwright.tools.pictures import subject_of
from tests.render.rooms import apartment, banquet, bedroom, furnish, solved


def render(workspace, scene, **arguments):
    return call(workspace, "render_scene", {"scene": scene, **arguments})


def colours_of(workspace, scene, **arguments):
    """A function from a point of the room to the colour of the plan there."""
    sheet = plan_sheet(subject_of(workspace, scene), **arguments)
    image = png.painted(sheet.drawing)

    def colour(x, y):
        at = sheet.view.at(complex(x, y)) * png.PIXELS_PER_POINT
        return np.array(image.getpixel((int(at.real), int(at.imag))))

    return colour


def words_of(workspace, scene, **arguments):
    return [text.text for text in plan_sheet(subject_of(workspace, scene), **arguments).drawing.texts]


def boxes_of(drawing):
    for text in (text for text in drawing.texts if text.align == "middle"):
        half = complex(width_of(text.text, text.size, text.bold), 0.7 * text.size) / 2
        corners = np.array([half, -half.conjugate(), -half, half.conjugate()]) * np.exp(-1j * np.radians(text.angle))
        yield shapely.Polygon(xy(text.at + corners))


def red_pixels(picture):
    return int((np.array(Image.open(io.BytesIO(picture.png))) == channels(RED)).all(2).sum())


def test_walls_have_gaps_for_doors_and_furniture_is_where_it_stands(workspace):
    colour = colours_of(workspace, bedroom(workspace))
    floor = colour(2.2, 1.0)
    assert colour(1.0, -0.06).max() < 90
    assert (colour(3.0, -0.06) == floor).all()
    assert colour(-0.06, 1.3)[2] > colour(-0.06, 1.3)[0] > 150
    assert (colour(3.78, 2.0) == floor).all()
    assert (colour(3.9, 2.0) != floor).any()


@pytest.mark.parametrize("hinge", ["left", "right"])
@pytest.mark.parametrize("swing", ["in", "out"])
def test_a_door_leaf_stands_at_its_hinge_as_seen_from_inside(workspace, hinge, swing):
    door = {"id": "door", "center": [2, 0], "width": 1, "hinge": hinge, "swing": swing}
    call(workspace, "create_scene", {"scene": "room", "size": [4, 3], "doors": [door]})
    colour, y = colours_of(workspace, "room"), 0.8 if swing == "in" else -0.95
    darkest = {x: min(colour(x + step, y).sum() for step in np.linspace(-0.03, 0.03, 30)) for x in (1.5, 2.5)}
    # Facing the south wall, east is on the left.
    assert [x for x in darkest if darkest[x] < 500] == [2.5 if hinge == "left" else 1.5]


def test_an_overlap_is_red_and_the_layout_is_marked_as_failing(workspace):
    assert red_pixels(render(workspace, bedroom(workspace))) == 0
    call(workspace, "edit_scene", {"scene": "bedroom", "objects": [{"id": "wardrobe", "x": 2.8, "y": 2.2}]})
    picture = render(workspace, "bedroom")
    assert "Failing" in picture.caption
    assert "wardrobe" in picture.caption
    assert red_pixels(picture) > 5000
    red, green, blue = colours_of(workspace, "bedroom")(2.62, 1.9)
    assert red > 190 > 150 > max(green, blue)


@pytest.mark.parametrize(("status", "badge"), [("solved", "SOLVED"), ("infeasible", "FAILING: NOT A VALID LAYOUT")])
def test_the_badge_follows_the_solve(workspace, status, badge):
    assert badge in words_of(workspace, solved(workspace, bedroom(workspace), status))


def test_a_solve_that_claims_too_much_is_not_believed(workspace):
    furnish(workspace, "room", {"size": [3, 3]}, [("a", "table", 1.5, 1.5, 0), ("b", "table", 1.7, 1.5, 0)])
    assert "Failing" in render(workspace, solved(workspace, "room")).caption


def test_a_scene_without_poses_is_shown_as_imagined_and_nothing_is_stored(workspace):
    call(workspace, "create_scene", {"scene": "room", "size": [4, 3]})
    call(workspace, "add_objects", {"scene": "room", "objects": [{"id": "desk", "category": "desk"}]})
    corner = {"kind": "corner", "source": "desk", "target": "north", "other": "west"}
    call(workspace, "add_relation", {"scene": "room", "relations": [corner]})
    before = workspace.store.load("room")
    assert "Imagined, not solved" in render(workspace, "room").caption
    colour = colours_of(workspace, "room")
    assert (colour(0.2, 2.8) != colour(2, 1)).any()
    assert workspace.store.load("room") == before


def test_variants_and_revisions_show_their_own_layouts(workspace):
    solved(workspace, bedroom(workspace), moves=[("infeasible", {"wardrobe": Pose(x=2.8, y=2.2, yaw=90)})])
    assert red_pixels(render(workspace, "bedroom", variant=1)) == 0
    assert red_pixels(second := render(workspace, "bedroom", variant=2))
    assert "variant 2" in second.caption
    assert "Empty room" in render(workspace, "bedroom", revision=1).caption


def test_every_object_of_a_home_is_named_and_no_words_collide(workspace):
    subject = subject_of(workspace, apartment(workspace))
    sheet = plan_sheet(subject, ["dimensions"])
    assert not sheet.legend.unlabelled
    written = " ".join(text.text for text in sheet.drawing.texts)
    names = ["sofa", "coffee table", "dishwasher", "pendant", "picture", "pillar", "kitchen", "socket", "entrance"]
    assert [name for name in names if name not in written] == []
    assert not any(one.intersects(two) for one, two in itertools.combinations(boxes_of(sheet.drawing), 2))


def test_leaders_cross_no_words_along_a_run_of_wall_cabinets(workspace):
    pieces = [(f"base_{n}", "base cabinet", 0.3, 0.3 + 0.6 * n, 270) for n in range(6)]
    pieces += [(f"upper_{n}", "wall cabinet", 0.175, 0.3 + 0.6 * n, 270) for n in range(6)]
    mounted = {"kind": "mounted", "source": "upper_*", "target": "west", "z": 1.45}
    furnish(
        workspace, "galley", {"size": [2.4, 3.6], "points": [{"id": "tap", "center": [0.1, 1.2]}]}, pieces, [mounted]
    )
    drawing = plan_sheet(subject_of(workspace, "galley")).drawing
    leaders = [shapely.LineString(xy(shape.rings[0])) for shape in drawing.shapes if shape.style is LEADER]
    assert len(leaders) == 7
    assert not any(leader.intersects(box) for leader in leaders for box in boxes_of(drawing))


def test_a_crowd_keeps_its_tables_named_and_focus_names_the_chairs(workspace):
    banquet(workspace, 3, 2)
    assert {f"table {n}" for n in range(1, 7)} <= set(words_of(workspace, "banquet"))
    assert "Not labelled: chair_" in render(workspace, "banquet").caption
    close = words_of(workspace, "banquet", focus="party_1")
    assert sum(text.startswith(("chair", "C1.")) for text in close) >= 8
    assert "table 6" not in close


def test_lengths_are_in_feet_and_inches_when_the_scene_asks(workspace):
    call(workspace, "create_scene", {"scene": "den", "size": ["13'6\"", "10'"], "display_units": "ft"})
    written = " ".join(words_of(workspace, "den"))
    assert "wall 1 \u00b7 13'6\"" in written
    assert "135 sq ft" in written
    assert " m " not in written


def test_routes_keep_their_width_clear_and_reach_the_other_doors(workspace):
    subject = subject_of(workspace, apartment(workspace))
    standing = [p for p in subject.placed if not p.z and p.item.id != "rug"]
    solid = shapely.union_all([subject.floor.exterior, *(shapely.Polygon(xy(p.outline)) for p in standing)])
    found = list(walks(subject.validation.routes))
    assert {width for width, _ in found} == {0.61, 0.9}
    assert all(line.distance(solid) > width / 2 - 0.01 for width, line in found)
    wide = shapely.union_all([line for width, line in found if width == 0.9]).buffer(0.001)
    assert wide.geom_type == "Polygon"
    assert all(wide.distance(shapely.Point(door.center)) < 0.6 for door in subject.room.doors)


def test_overlays_show_only_when_asked_for(workspace):
    bedroom(workspace)
    before_wardrobe = (3.4, 2.0)
    plain, cleared = (colours_of(workspace, "bedroom", overlays=shown) for shown in ([], ["clearances"]))
    assert (plain(*before_wardrobe) == plain(2.2, 1.0)).all()
    assert cleared(*before_wardrobe)[0] < plain(*before_wardrobe)[0]
    assert "2.6 m" in words_of(workspace, "bedroom", overlays=["dimensions"])  # from the corner to the door
    assert "2.6 m" not in words_of(workspace, "bedroom")


def test_a_turning_circle_is_always_shown_with_its_diameter(workspace):
    call(
        workspace, "add_relation", {"scene": bedroom(workspace), "relations": [{"kind": "keep_clear", "diameter": 1.2}]}
    )
    workspace.store.change(
        "bedroom", "place", lambda scene: scene.but(markers={scene.relations[-1].marker: Pose(x=2.4, y=1)})
    )
    assert {"kept clear", "\u00d8 1.2 m"} <= set(words_of(workspace, "bedroom"))


def test_a_blocked_route_is_marked_with_its_width(workspace):
    doors = [{"id": "west_door", "center": [0, 1.5]}, {"id": "east_door", "center": [6, 1.5]}]
    furnish(workspace, "hall", {"size": [6, 3], "doors": doors}, [("box", "crate", 3, 1.25, 0, {"size": [1, 2.5, 1]})])
    assert {"route too narrow", "0.5 m"} <= set(words_of(workspace, "hall"))


def test_every_symbol_stays_in_its_box_at_any_proportions():
    for category, stretch in itertools.product(CATEGORIES.values(), [(1, 1), (0.1, 3), (3, 0.1)]):
        size = [category.size[0] * stretch[0], category.size[1] * stretch[1], 1]
        for shape in (category.shape, "l_left"):
            strokes = symbol(Item(id="a", category=category.name, size=size, shape=shape))
            reach = abs(xy(np.concatenate([stroke.points for stroke in strokes]))).max(0)
            assert (reach <= np.array(size[:2]) / 2 + 1e-6).all(), (category.name, stretch)
            assert (reach >= 0.4 * np.array(size[:2])).all(), (category.name, stretch)


def test_different_names_get_different_codes():
    names = ["bed_1", "bench_1", "b_1", "be_1", "bar_stool_2", "book_shelf_2", "7"]
    tags = tags_of([Item(id=name, category="box", size=[1, 1, 1]) for name in names])
    assert len({tag.code for tag in tags.values()}) == len(names)


def test_a_picture_that_packs_badly_still_fits_a_megabyte():
    noise = Image.fromarray(np.random.default_rng(0).integers(0, 256, (900, 1000, 3), np.uint8))
    assert len(png.encoded(noise)) * 4 / 3 < 1e6


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"focus": "bde"}, "Nearest: bed"),
        ({"view": "elevation"}, "needs one"),
        ({"view": "elevation", "wall": "bed"}, "must be wall"),
        ({"view": "corner", "overlays": ["routes"]}, "goes with view plan"),
        ({"view": "corner", "viewpoint": "door"}, "south-west"),
        ({"variant": 2}, "optimize_layout"),
        ({"revision": 99}, "revisions 1 to"),
    ],
)
def test_a_refusal_says_what_to_change(workspace, arguments, words):
    with pytest.raises(Refusal, match=words):
        render(workspace, bedroom(workspace), **arguments)
