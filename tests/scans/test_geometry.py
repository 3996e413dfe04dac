"""The parts of reconstruction that need no model."""

import numpy as np
import pytest
import trimesh
from scipy.spatial import KDTree

from roomwright.scans.cloud import Cloud
from roomwright.scans.colouring import Paint, palettes, vertex_colours
from roomwright.scans.config import SURFACE
from roomwright.scans.decimation import decimated
from roomwright.scans.finishing import finished
from roomwright.scans.icp import align
from roomwright.scans.meshing import MARGIN, Volume, offset_surface
from roomwright.scans.pipeline import sets_of
from roomwright.scans.support import is_stable, stood_up
from roomwright.scans.surfaces import is_closed
from roomwright.scans.transform import RigidTransform
from roomwright.scans.visibility import Sight

NODES = np.indices((48, 40, 48)).transpose(1, 2, 3, 0)
CORNERS = [(x, y) for x in (9.2, 38.2) for y in (9.2, 30.2)]


def box(low, high):
    return np.maximum(low - NODES, NODES - np.array(high)).max(-1).astype(np.float32)


def table(bottoms):
    """A top on legs that end at these levels; None leaves a leg out."""
    legs = [box((x - 2, y - 2, z), (x + 2, y + 2, 38)) for (x, y), z in zip(CORNERS, bottoms, strict=True) if z]
    return np.min([box((5.3, 5.3, 36.3), (42.3, 34.3, 40.3)), *legs], 0).clip(-3, 3)


def feet(volume):
    return [volume[round(x), round(y), MARGIN] < 0 for x, y in CORNERS]


@pytest.fixture(scope="module")
def rough_table():
    """A table whose field is rippled, as the finished and the raw surface."""
    ripples = 0.2 * np.sin(NODES @ (0.5, 0.3, 0.45)).astype(np.float32)
    volume = Volume(table([MARGIN - 0.5] * 4) + ripples, np.zeros(3), 1.0, stood=True, legs_added=False)
    vertices, faces = offset_surface(volume)
    return finished(vertices, faces, volume), vertices, faces


def test_transforms_compose_and_invert():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(5, 3))
    for _ in range(30):
        first, second = (
            RigidTransform(rng.uniform(-7, 7), tuple(rng.normal(size=3)), rng.random() < 0.5) for _ in "ab"
        )
        assert second.after(first)(points) == pytest.approx(second(first(points)))
        assert first.inverse()(first(points)) == pytest.approx(points)


def test_icp_finds_a_small_turn_and_shift(chair):
    points, truth = chair.surface[0], RigidTransform(0.12, (0.03, -0.02, 0))
    found = align(Cloud.fitted(truth(points[:3000])), points[3000:3500], RigidTransform(), [0.1] * 4 + [0.04] * 4)
    assert np.abs(found(points) - truth(points)).max() < 0.005


def test_many_shapes_are_cut_into_even_sets():
    assert sets_of(range(9)) == [range(9)]
    assert sets_of(range(10)) == [range(5), range(5, 10)]
    assert [index for part in sets_of(range(64)) for index in part] == list(range(64))


def test_short_legs_are_carried_to_the_floor_and_missing_ones_are_added():
    at_floor = np.arange(48) <= MARGIN
    short = table([MARGIN - 0.5, 9, 14, 6])
    assert not is_stable(short < 0, at_floor)
    mended, added = stood_up(short, MARGIN)
    assert all(feet(mended)) and not added
    mended, added = stood_up(table([MARGIN - 0.5, MARGIN - 0.5, None, None]), MARGIN)
    assert all(feet(mended)) and added
    whole = table([MARGIN - 0.5] * 4)
    assert np.array_equal(stood_up(whole, MARGIN)[0], whole)


def test_finishing_makes_the_top_flat_the_legs_straight_and_the_feet_level(rough_table):
    vertices, raw, _ = rough_table
    top = (raw[:, 2] > 40) & (np.abs(raw[:, :2] - (24, 20)) < (14, 10)).all(1)
    assert np.ptp(vertices[top, 2]) < 1e-6 < 0.3 < np.ptp(raw[top, 2])
    assert vertices[top, 2].mean() == pytest.approx(40.3, abs=0.1)
    side = (raw[:, 0] < 7.5) & (np.abs(raw[:, 1] - 9.2) < 1) & (np.abs(raw[:, 2] - 20) < 12)
    assert vertices[side, 0].std() < 0.5 * raw[side, 0].std()
    assert vertices[:, 2].min() == MARGIN - 0.5


@pytest.mark.parametrize("most", [3000, 300])
def test_decimation_keeps_to_its_budget_and_stays_closed_and_close(rough_table, most):
    vertices, _, faces = rough_table
    mesh = trimesh.Trimesh(*decimated(vertices, faces, most, SURFACE.simplify_error, np.zeros((len(vertices), 1))))
    assert len(mesh.faces) <= most and is_closed(mesh.faces) and mesh.is_volume and mesh.euler_number == 2
    assert mesh.volume == pytest.approx(trimesh.Trimesh(vertices, faces).volume, rel=0.06)
    assert KDTree(vertices).query(mesh.sample(2000, seed=0))[0].max() < 1.3


def test_a_panel_across_open_shelves_would_have_hidden_them_and_one_behind_would_not():
    across = np.random.default_rng(0).uniform(-0.5, 0.5, (3000, 2))
    shelves = Cloud(np.insert(across, 1, 0, 1), np.tile([0, 1.0, 0], (3000, 1)), 0.0)
    sight = Sight.of(shelves, shelves, 1.0)
    assert sight.buried_by(shelves.points + np.array([0, 0.1, 0])) > 0.4
    assert sight.buried_by(shelves.points - np.array([0, 0.1, 0])) == 0


def test_unseen_parts_take_the_colour_of_their_height_and_copies_of_another_colour_keep_theirs(chair):
    points = chair.surface[0][:6000]
    colours = np.where(points[:, 2:] > 0.5, (200.0, 30, 30), (40.0, 40, 40))
    seen = points[:, 0] > 0.1
    paint = Paint(points[seen], colours[seen])
    found = vertex_colours(points, [paint], (), 1.0)
    assert (np.abs(found - colours).max(1) < 20).mean() > 0.9
    assert palettes(
        {0: paint, 1: Paint(paint.points, paint.colours + 10), 2: Paint(points, 0 * colours + (0, 0, 200))}
    ) == [[0, 1], [2]]
