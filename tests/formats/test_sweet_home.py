import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
import shapely

from roomwright.catalog.categories import category_of
from roomwright.errors import Refusal
from roomwright.geometry.lengths import heading_of

PROGRAM = Path("/usr/share/sweethome3d/sweethome3d.jar")
LIBRARIES = [f"/usr/share/java/{name}.jar" for name in ("j3dcore", "j3dutils", "vecmath")]


def home(folder, xml, name="home.sh3d"):
    with zipfile.ZipFile(folder / name, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("Home.xml", xml)
    return folder / name


def example(folder, name):
    """One of the homes that come with the program."""
    with zipfile.ZipFile(PROGRAM) as jar:
        return home(folder, jar.read(f"com/eteks/sweethome3d/io/resources/examples/{name}.xml"))


@pytest.mark.external
def test_the_program_opens_an_export_and_what_it_saves_comes_back(flat, export, load, run, folder, assert_same_objects):
    options = ["-Dj3d.rend=noop", "-XX:TieredStopAtLevel=1", "-cp", ":".join([str(PROGRAM), *LIBRARIES])]
    listing = run(
        "xvfb-run",
        "--auto-servernum",
        "java",
        *options,
        Path(__file__).with_name("OpenHome.java"),
        export("sh3d"),
        folder / "saved.sh3d",
    )
    rows = [line.split("\t") for line in listing.splitlines()]
    pieces = {row[1]: row[2:] for row in rows if row[0] == "piece"}
    for item in flat.objects:
        name, corners, elevation, proportion = pieces[item.id]
        back_right, _, front_left, front_right = np.array(json.loads(corners))[[1, 0, 3, 2]] @ [0.01, -0.01j]
        front = 1j * heading_of(item.pose.yaw) * item.size[1]
        assert (back_right + front_left) / 2 == pytest.approx(complex(item.pose.x, item.pose.y), abs=1e-4)
        assert front_right - back_right == pytest.approx(front, abs=1e-4)
        assert (name, float(elevation) / 100) == (item.label or item.id, pytest.approx(item.pose.z))
        assert float(proportion) == pytest.approx(item.size[0] / item.size[1], rel=0.01)
    walls = [shapely.Polygon(np.array(json.loads(row[1])) * (0.01, -0.01)) for row in rows if row[0] == "wall"]
    (inside,) = shapely.union_all(shapely.buffer(walls, 1e-5)).interiors
    assert inside.hausdorff_distance(shapely.LinearRing(flat.room.outline)) < 1e-3

    scene, _ = load(folder / "saved.sh3d")
    assert_same_objects(scene, flat)
    assert (scene.room.outline, scene.room.height) == (flat.room.outline, flat.room.height)
    assert sorted(scene.room.doors, key=str) == sorted(flat.room.doors, key=str)
    assert scene.room.windows == flat.room.windows
    assert np.allclose(scene.room.obstacles[0].outline, flat.room.obstacles[0].outline, atol=1e-4)


@pytest.mark.external
def test_furniture_in_the_programs_own_studio_has_its_back_to_the_walls(folder, load):
    scene, reply = load(example(folder, "Studio"), room="bathroom")
    floor = shapely.Polygon(scene.room.outline)
    assert floor.area == pytest.approx(4.2, abs=0.1)
    assert [(door.swing, door.hinge) for door in scene.room.doors] == [("in", "left")]
    fittings = [item for item in scene.objects if item.category in ("toilet", "vanity", "shower")]
    assert len(fittings) == 3
    for item in fittings:
        back = complex(item.pose.x, item.pose.y) - 0.5j * heading_of(item.pose.yaw) * item.size[1]
        assert floor.exterior.distance(shapely.Point(back.real, back.imag)) < 0.02
    assert "Kitchen 8.2 m2" in str(reply["notes"])


@pytest.mark.external
def test_rooms_that_are_open_to_each_other_can_be_joined(folder, load):
    path = example(folder, "Studio")
    assert '"1+2" joins' in str(load(path)[1]["notes"])
    scene, _ = load(path, room="bedroom + kitchen + hall")
    assert shapely.Polygon(scene.room.outline).area == pytest.approx(12.0 + 8.2 + 2.7, abs=0.15)
    with pytest.raises(Refusal, match="open to each other"):
        load(path, room="bedroom+balcony")


@pytest.mark.parametrize(
    ("name", "room"),
    [
        ("1BedroomApartmentWithRoundWall", "bedroom"),
        ("1BedroomApartmentWithRoundWall", "living"),
        ("2BedroomHouseWithBasement", "bedroom #1"),
    ],
)
@pytest.mark.external
def test_the_programs_examples_are_read(folder, load, name, room):
    scene, _ = load(example(folder, name), room=room)
    assert scene.room.doors
    assert sum(category_of(item.category) is not None for item in scene.objects) >= 0.6 * len(scene.objects) > 0


def test_walls_alone_make_a_room(folder, load):
    ends = [(0, 0, 400, 0), (400, 0, 400, 300), (400, 300, 0, 300), (0, 300, 0, 0)]
    walls = "".join(
        f"<wall xStart='{a}' yStart='{b}' xEnd='{c}' yEnd='{d}' thickness='20' height='240'/>" for a, b, c, d in ends
    )
    scene, _ = load(home(folder, f"<home>{walls}</home>"))
    assert (scene.room.outline, scene.room.height) == ([[0.1, -2.9], [3.9, -2.9], [3.9, -0.1], [0.1, -0.1]], 2.4)


@pytest.mark.parametrize(
    ("xml", "message"),
    [
        (lambda: "<home>" + " " * 21_000_000 + "</home>", "over the limit of 20 MB"),
        (lambda: "<!DOCTYPE home [<!ENTITY a 'b'>]><home name='&a;'/>", "damaged"),
        (lambda: "<home><room><point x='nan' y='1'/></room></home>", "no valid x"),
        (lambda: "<home/>", "no room"),
    ],
)
def test_bad_homes_are_refused(folder, load, xml, message):
    with pytest.raises(Refusal, match=message):
        load(home(folder, xml()))
