from collections.abc import Sequence

import numpy as np
import pytest

from roomwright.catalog.categories import CATEGORIES
from roomwright.catalog.meshes import MATERIALS, Part, furniture, joined

VARIED = ["chair", "office_chair", "armchair", "stool", "bench", "table", "desk", "sofa", "corner_sofa"]
VARIED += ["double_bed", "cabinet", "bookcase", "floor_lamp"]


def vertices(parts: Sequence[Part]) -> np.ndarray:
    return np.concatenate([part.vertices for part in parts])


def assert_sound(parts: Sequence[Part], size: Sequence[float] | None = None) -> None:
    for part in parts:
        start, end = part.faces.ravel(), np.roll(part.faces, 1, axis=1).ravel()
        edges, opposites = np.sort(start << 20 | end), np.sort(end << 20 | start)
        assert np.array_equal(edges, opposites) and np.diff(edges).all(), "open or wound both ways"
        assert np.linalg.det((part.vertices - part.vertices[0])[part.faces]).sum() > 0, "inside out"
        assert part.material in MATERIALS
    points = vertices(parts)
    width, depth, height = np.ptp(points, axis=0) if size is None else size
    bounds = [(-width / 2, -depth / 2, 0), (width / 2, depth / 2, height)]
    assert np.allclose([points.min(axis=0), points.max(axis=0)], bounds, atol=1e-9)


@pytest.mark.parametrize("name", CATEGORIES)
def test_every_category_is_closed_and_fills_its_size(name: str) -> None:
    usual = CATEGORIES[name].size
    default = furniture(name)
    assert_sound(default, usual)
    assert all(part.material != "plain" for part in default), "its family has no builder"
    for style, factors in ((1, (1.3, 0.8, 1.1)), (2, (0.1, 9, 0.3))):
        size = np.multiply(usual, factors).tolist()
        assert_sound(furniture(name, size, style), size)


@pytest.mark.parametrize("name", VARIED)
def test_styles_are_sound_repeatable_and_differ_in_construction(name: str) -> None:
    designs = [furniture(name, style=style) for style in range(1, 25)]
    for parts in designs:
        assert_sound(parts)
        assert (np.abs(np.log(np.ptp(vertices(parts), axis=0) / CATEGORIES[name].size)) < np.log(4)).all()
    face_counts = {sum(len(part.faces) for part in parts) for parts in designs}
    assert len(face_counts) >= 12
    assert max(face_counts) < 3600
    assert np.array_equal(vertices(designs[6]), vertices(furniture(name, style=7)))


@pytest.mark.parametrize("name", ["chair", "sofa", "double_bed", "toilet"])
def test_the_back_is_to_the_south(name: str) -> None:
    points = vertices(furniture(name))
    assert (points[points[:, 2] > 0.9 * points[:, 2].max(), 1] < 0).all()


@pytest.mark.parametrize(("name", "size"), [("dining_table", (2.2, 1.0, 0.75)), ("school_desk", (0.6, 0.45, 0.7))])
def test_a_plain_table_leaves_room_for_chairs(name: str, size: tuple[float, float, float]) -> None:
    low = vertices([part for part in furniture(name, size) if part.vertices[:, 2].min() < size[2] - 0.10])
    assert (np.abs(low[:, :2]) > np.divide(size[:2], 2) - 0.09).all()


def test_a_plain_chair_has_no_arms_and_a_seat_at_the_usual_height() -> None:
    points = vertices(furniture("dining_chair"))
    assert points[points[:, 1] > 0, 2].max() == pytest.approx(0.46, abs=0.015)


@pytest.mark.parametrize("name", ["wardrobe", "dresser", "sideboard", "fridge", "cooker"])
@pytest.mark.parametrize("style", [0, 3])
def test_fronts_open_forwards_and_stay_rigid(name: str, style: int) -> None:
    closed, opened = furniture(name, style=style), furniture(name, style=style, openness=1)
    assert vertices(opened)[:, 1].max() > vertices(closed)[:, 1].max() + 0.15
    assert np.array_equal(closed[0].vertices, opened[0].vertices)
    for before, after in zip(closed, opened, strict=True):
        spans = [np.linalg.norm(part.vertices - part.vertices[0], axis=1) for part in (before, after)]
        assert np.allclose(*spans)


def test_openness_is_cycled_over_the_drawers() -> None:
    def travels(openness: float | list[float]) -> list[float]:
        pairs = zip(furniture("dresser"), furniture("dresser", openness=openness), strict=True)
        return [after.vertices[0, 1] - before.vertices[0, 1] for before, after in pairs if after.material == "wood"]

    full = max(travels(1))
    assert [travel for travel in travels([1, 0.5]) if travel] == pytest.approx([full, full / 2, full])


def test_an_unknown_category_is_a_box() -> None:
    mesh = joined(furniture("aquarium", (1, 0.4, 0.5)))
    assert mesh.volume == pytest.approx(0.2)


def test_joined_parts_are_watertight_and_coloured() -> None:
    parts = furniture("sofa")
    mesh = joined(parts)
    assert mesh.is_watertight
    assert tuple(mesh.visual.vertex_colors[0, :3]) == MATERIALS[parts[0].material]


@pytest.mark.parametrize("size", [(1, 1), (1, 0, 1), (1, float("nan"), 1)])
def test_a_bad_size_is_refused(size: tuple[float, ...]) -> None:
    with pytest.raises(ValueError, match="size"):
        furniture("chair", size)


@pytest.mark.parametrize("openness", [[], 1.5, [0, float("nan")]])
def test_a_bad_openness_is_refused(openness: float | list[float]) -> None:
    with pytest.raises(ValueError, match="openness"):
        furniture("cabinet", openness=openness)
