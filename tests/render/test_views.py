"""The 3D views, and the rasteriser under them."""

import io

import numpy as np
import pytest
import shapely
import trimesh
from PIL import Image

from roomwright.meshes.scene import scene_graph
from roomwright.meshes.simplify import within_budget
from roomwright.render import staging
from roomwright.render.drawing import channels
from roomwright.render.raster import rasterised
from roomwright.render.shading import shaded
from roomwright.render.shell import WALL
from roomwright.render.triangles import triangles_of
from roomwright.tools import call
from roomwright.tools.pictures import subject_of
from tests.render.rooms import apartment, banquet, bedroom, furnish

BACKDROP = (255, 0, 255)


@pytest.fixture(autouse=True)
def small_pictures(monkeypatch):
    monkeypatch.setattr(staging, "PICTURE", (400, 300))
    monkeypatch.setattr(staging, "FROM_ABOVE", (400, 300))
    monkeypatch.setattr(staging, "ELEVATION", (400, 300))


def colours_of(workspace, scene, view, *arguments):
    """A function from a point of the room to the colour that the view has there, and the view's stage."""
    subject = subject_of(workspace, scene)
    stage = view(subject, scene_graph(subject.scene, workspace.store.files).flattened(), *arguments)
    origin = staging.origin_of(subject)
    image = shaded(triangles_of(stage.nodes, origin, subject.clashing), stage.camera, stage.sun_axes, BACKDROP)

    def colour(x, y, z):
        column, row, _ = stage.camera.projected(stage.camera.seen(np.array([x - origin.real, y - origin.imag, z])))
        return np.array(image.getpixel((int(column), int(row))))

    return colour, stage


def is_blue(colour):
    return colour[2] > colour[1] > colour[0]


def test_the_nearest_triangle_wins_each_pixel():
    x, y, nearness = np.random.default_rng(1).uniform(-10, 50, (3, 3, 60))
    columns, rows = np.meshgrid(np.arange(40) + 0.5, np.arange(30) + 0.5)
    depths = np.full((61, 30, 40), -np.inf)
    for n in range(60):
        triangle = shapely.Polygon(zip(x[:, n], y[:, n], strict=True))
        if not triangle.exterior.is_ccw:  # counter-clockwise as seen, since y is down
            a, b, c = np.linalg.solve(np.column_stack([x[:, n], y[:, n], np.ones(3)]), nearness[:, n])
            depths[n + 1] = np.where(shapely.contains_xy(triangle, columns, rows), a * columns + b * rows + c, -np.inf)
    raster = rasterised(x, y, nearness, 40, 30)
    assert (raster.triangle == depths.argmax(0) - 1).all()
    assert raster.nearness[raster.keys > 0] == pytest.approx(depths.max(0)[raster.keys > 0], abs=1e-4)


@pytest.mark.parametrize("looking", [1 + 1j, -1 + 1j, 1 - 1j])
def test_near_walls_do_not_hide_the_bed(workspace, looking):
    colour, stage = colours_of(workspace, bedroom(workspace), staging.corner, looking / abs(looking), None)
    assert is_blue(colour(1.8, 2.1, 0.55))
    tall = [b for b in stage.nodes if b.role == "wall" and b.mesh.vertices[:, 2].max() > 2]
    assert {node.name for node in tall} == {
        "wall_2" if looking.real > 0 else "wall_4",
        "wall_3" if looking.imag > 0 else "wall_1",
    }


def test_from_above_north_is_up_and_furniture_casts_a_soft_shadow(workspace):
    furnish(workspace, "room", {"size": [4, 4]}, [("box", "crate", 2, 2.5, 0, {"size": [1, 1, 0.8]})])
    colour, stage = colours_of(workspace, "room", staging.above, None)
    assert stage.camera.axes[1] == pytest.approx([0, 1, 0])
    away = -stage.sun_axes[2] / np.linalg.norm(stage.sun_axes[2][:2])
    tones = [int(colour(2 + away[0] * far, 2.5 + away[1] * far, 0).sum()) for far in np.arange(0.85, 1.5, 0.01)]
    assert tones[0] < 0.92 * tones[-1]
    assert abs(np.diff(tones)).max() < 0.5 * (tones[-1] - tones[0])


def test_a_window_is_a_hole_and_left_is_left_in_an_elevation(workspace):
    colour, stage = colours_of(workspace, bedroom(workspace), staging.elevation, "wall_4")
    assert colour(0, 1.3, 1.5)[1] < 200 < colour(0, 3, 1.5)[1]  # the backdrop has no green
    assert stage.camera.axes[0] == pytest.approx([0, 1, 0])  # facing west, north is on the right
    assert "wardrobe" not in {node.name for node in stage.nodes}


def test_an_elevation_cuts_through_the_slope_beside_it(workspace):
    slopes = [{"wall": "north", "knee_height": 1, "run": 2}]
    call(workspace, "create_scene", {"scene": "attic", "size": [4, 4], "slopes": slopes})
    picture = call(workspace, "render_scene", {"scene": "attic", "view": "elevation", "wall": "east"})
    cut = (np.array(Image.open(io.BytesIO(picture.png))) == channels(WALL)).all(2)
    left, right = (half.sum() for half in np.array_split(cut, 2, axis=1))
    assert left > 2 * right  # facing east, north is on the left


def test_at_eye_level_the_room_is_closed_all_round(workspace):
    subject = subject_of(workspace, bedroom(workspace, windows=[]))
    stage = staging.eye_level(subject, scene_graph(subject.scene, workspace.store.files).flattened(), None, "bed")
    pixels = np.array(shaded(triangles_of(stage.nodes, staging.origin_of(subject), ()), *stage[1:3], BACKDROP))
    assert not (pixels == BACKDROP).all(2).any()
    assert is_blue(pixels[230, 200])
    assert stage.said == "at eye level from door, looking north"


def test_a_clash_is_red_in_3d(workspace):
    furnish(workspace, "room", {"size": [3, 3]}, [("a", "table", 1.5, 1.5, 0), ("b", "table", 1.7, 1.5, 0)])
    red, green, _ = colours_of(workspace, "room", staging.corner, None, None)[0](1.2, 1.5, 0.75)
    assert red > 2 * green


def test_an_open_mesh_is_seen_from_both_sides(workspace):
    workspace.exports.mkdir(exist_ok=True)
    tent = trimesh.Trimesh([[-1, -1, 0], [1, -1, 0], [1, 1, 1], [-1, 1, 1]], [[0, 2, 1], [0, 3, 2]])
    tent.visual.vertex_colors = [20, 60, 220, 255]
    tent.export(workspace.exports / "tent.ply")
    furnish(workspace, "room", {"size": [4, 4]}, [("tent", "tent", 2, 2, 0, {"mesh": "tent.ply", "up": "z"})])
    assert is_blue(colours_of(workspace, "room", staging.above, None)[0](2, 2, 0.5))


def test_the_heaviest_models_become_blocks_past_the_budget(workspace):
    nodes = scene_graph(workspace.store.load(banquet(workspace, 2, 1)).scene, workspace.store.files).flattened()
    lighter, blocks = within_budget(nodes, 9000)
    assert blocks == [f"plant_{n}" for n in range(1, 6)]
    assert sum(len(piece.faces) for node in lighter if node.item for piece in node.mesh.primitives) <= 9000


def test_what_is_cut_away_with_a_wall_is_named(workspace):
    arguments = {"scene": apartment(workspace), "view": "corner", "viewpoint": "South East"}
    assert "Cut away with their walls: wall_cabinet" in call(workspace, "render_scene", arguments).caption


RING = [[5 * np.cos(turn), 5 * np.sin(turn)] for turn in np.linspace(0, 2 * np.pi, 60, endpoint=False)]
FAR = 9e6
ODD_ROOMS = {
    "cupboard": ({"size": [0.05, 0.05], "height": 0.9}, [("a", "sofa", 0, 0, 30)]),
    "corridor": ({"size": [1000, 1]}, [("a", "chair", 500, 0.5, 0), ("b", "chair", -5000, 9000, 0)]),
    "round": ({"outline": RING}, [("a", "bed", 0, 0, 10, {"size": [0.001, 900, 0.001]})]),
    "surveyed": (
        {
            "outline": [[FAR, FAR], [FAR, FAR + 4], [FAR + 5, FAR]],
            "slopes": [{"wall": "wall_1", "knee_height": 1, "run": 2}],
        },
        [("a", "chair", FAR + 1, FAR + 1, 0)],
    ),
}


@pytest.mark.parametrize("name", ODD_ROOMS)
def test_every_view_of_an_odd_room_is_a_picture_of_a_usable_size(workspace, name):
    furnish(workspace, name, *ODD_ROOMS[name])
    views = [
        {"overlays": ["routes", "clearances", "dimensions"]},
        {"focus": "a"},
        {"view": "elevation", "wall": "wall_1"},
    ]
    for arguments in [*views, {"view": "corner"}, {"view": "above", "focus": "a"}, {"view": "eye"}]:
        image = Image.open(io.BytesIO(call(workspace, "render_scene", {"scene": name, **arguments}).png))
        assert 100 < min(image.size) <= max(image.size) <= 2100
    for format in ("svg", "pdf", "html"):
        call(workspace, "export_scene", {"scene": name, "format": format})
