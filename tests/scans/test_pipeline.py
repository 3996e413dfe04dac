"""The stages that use the packaged weights."""

from dataclasses import replace

import numpy as np
import pytest
import trimesh
from scipy.spatial import KDTree

from roomwright.models.prior import load_prior
from roomwright.scans.articulation import opened_carcass
from roomwright.scans.cleaning import cleaned
from roomwright.scans.clustering import Cluster, is_same_shape
from roomwright.scans.completion import completed
from roomwright.scans.config import SAMPLING
from roomwright.scans.frame import turn
from roomwright.scans.hints import Hints
from roomwright.scans.pipeline import Scan, reconstruct, shapes_of
from roomwright.scans.shapes import distinct_shapes
from roomwright.training.evaluation import Subject, stands
from roomwright.training.pieces import catalogue_piece

QUICK = replace(SAMPLING, frames=2, samples=2)


def off_surface(truth, points):
    """Each point's distance from the true surface, as a share of its size."""
    return KDTree(truth.points).query(points)[0] / truth.size


def singles(prior, scans):
    return [Cluster.of_scan(prior, number, cleaned(points)) for number, (points, _) in enumerate(scans)]


def test_copies_are_aligned_from_any_pose_and_a_stranger_is_not(prior, chair, table):
    rng = np.random.default_rng(1)
    scans = [chair.scan(rng), chair.scan(rng), table.scan(rng)]
    first, second, stranger = singles(prior, scans)
    match, points = first.match(second), scans[1][0]
    assert is_same_shape(match)
    assert np.linalg.norm(match.transform(points) - scans[1][1].onto(scans[0][1])(points), axis=1).max() < 0.025
    assert not is_same_shape(first.match(stranger))
    assert not any(opened_carcass(single.whole) for single in (first, second, stranger))


def test_strays_floor_and_a_neighbours_edge_are_dropped(prior, chair, table):
    points, truth = chair.scan(np.random.default_rng(2), beside=table)
    (single,) = singles(prior, [(points, truth)])
    assert (off_surface(truth, points) > 0.04).mean() > 0.1
    assert (off_surface(truth, single.measured.cloud.points) > 0.04).mean() < 0.01


def test_a_wall_and_a_mug_are_neither_welded_on_nor_mirrored(prior, table):
    rng = np.random.default_rng(4)
    points, _ = table.scan(rng, pose=(0, 0, 0))
    wall = rng.uniform((-0.2, 0.37, 0.1), (0.3, 0.375, 0.5), (300, 3))
    mug = (0.3, 0.1, 0.47) + 0.05 * trimesh.unitize(rng.normal(size=(80, 3)))
    (result,) = reconstruct(prior, [Scan(cleaned(np.concatenate([points, wall, mug])))])
    assert np.ptp(result.placed, axis=0) == pytest.approx([1.1, 0.6, 0.42], abs=0.04)
    assert 0.08 < result.quality.dropped < 0.25


def test_a_chair_with_no_legs_seen_is_whole_symmetric_and_on_the_floor(prior, chair):
    points, _ = chair.scan(np.random.default_rng(1), pose=(0, 0, 0.4))
    (result,) = reconstruct(prior, [Scan(cleaned(points[points[:, 2] > 0.4]))])
    mesh = trimesh.Trimesh(result.vertices, result.faces)
    assert mesh.is_volume and mesh.body_count == 1 and stands(result.vertices, result.faces)
    surface = mesh.sample(30_000, seed=0)
    assert KDTree(surface).query(surface[:2000] * (-1, 1, 1))[0].max() < 0.015
    assert result.quality.doubts


def test_a_seat_with_only_scraps_of_a_base_gets_a_whole_one_and_says_so(prior):
    subject = Subject(catalogue_piece("office_chair", "chair", 0))
    points = subject.surface[0][:4000] * subject.shape.metres
    scrap = np.random.default_rng(0).uniform((0.05, -0.1, 0.07), (0.2, 0.1, 0.09), (120, 3))
    (result,) = reconstruct(prior, [Scan(cleaned(np.concatenate([points[points[:, 2] > 0.42], scrap])))])
    assert stands(result.vertices, result.faces) and not result.quality.legs_added
    assert any("from the catalogue" in doubt for doubt in result.quality.doubts)


def test_seeds_differ_where_nothing_was_seen_and_agree_where_it_was(prior, table):
    top = table.surface[0][table.surface[0][:, 2] > 0.95 * table.shape.extents[2]][:2000] * table.shape.metres
    shapes = shapes_of(prior, [Scan(cleaned(top + np.random.default_rng(0).normal(0, 0.003, top.shape)))])
    first, again, other = (completed(load_prior(None, "cpu", seed), shapes, [Hints()], QUICK)[0] for seed in (0, 0, 1))
    assert np.array_equal(first.field.distances, again.field.distances)
    below = first.field.surface[first.field.surface[:, 2] < 0.25]
    seen = shapes[0].cloud.points
    apart = [np.abs(first.field.at(points) - other.field.at(points)).mean() for points in (below, seen)]
    assert apart[0] > max(0.003, 2 * apart[1])
    assert first.uncertainty(below).mean() > 2 * first.uncertainty(seen).mean()


def test_an_unregistered_copy_changes_a_shape_and_a_stranger_does_not(prior, chair, table):
    rng = np.random.default_rng(1)
    own, copy, stranger = singles(prior, [chair.scan(rng), chair.scan(rng), table.scan(rng)])

    def field(*partners):
        shapes = [shape for single in (own, *partners) for shape in distinct_shapes(prior, [single])]
        return completed(prior, shapes, [Hints()] * 3, replace(QUICK, times=()))[0].field.distances

    alone = field()
    assert np.abs(field(stranger) - alone).max() < 0.0002 < 0.002 < np.abs(field(copy) - alone).max()


def test_three_cabinets_keep_their_own_drawers_even_if_one_is_seen_from_behind(prior):
    rng, scans, truths = np.random.default_rng(0), [], []
    for openness in (0, [1, 0, 0, 0, 0, 0, 0, 0], [0, 0, 1, 0, 0, 0, 0, 0]):
        truth = Subject(catalogue_piece("dresser", "storage", 0, openness)).scan(rng)[1]
        towards_scanner = turn(np.array([0.5, 1 if openness else -1, 0.6]), truth.yaw)
        seen = truth.points[truth.normals @ towards_scanner > 0][:4000]
        scans.append(Scan(cleaned(seen + rng.normal(0, 0.002, seen.shape))))
        truths.append(truth)
    for scan, result, truth in zip(scans, reconstruct(prior, scans), truths, strict=True):
        surface = trimesh.Trimesh(result.placed, result.faces).sample(30_000, seed=0)
        assert result.design == (0, 1, 2)
        assert (off_surface(truth, surface) > 0.08).mean() < 0.02
        assert np.percentile(KDTree(surface).query(scan.cloud.points)[0], 90) < 0.02
