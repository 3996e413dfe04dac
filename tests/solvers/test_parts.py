"""The solvers' building blocks, against brute force."""

import itertools

import numpy as np
import pytest
import shapely
import torch

from roomwright.geometry.boxes import Boxes, signed_distance
from roomwright.geometry.polygons import polygons_of
from roomwright.solvers.arrays import Poses
from roomwright.solvers.contacts import Penetration, bounds_of, near_pairs
from roomwright.solvers.forest import forest_of, waves_of
from roomwright.solvers.r3l_loss import gated_diou, overlap_area
from roomwright.solvers.subsets import largest_holding, smallest_failing


def random_boxes(seed, count=200, spread=3.0, rounded=False):
    rng = np.random.default_rng(seed)
    centre, core = rng.uniform(0, spread, (count, 2)) @ [1, 1j], rng.uniform(0.05, 1, (count, 2)) @ [1, 1j]
    return Boxes(centre, np.exp(1j * rng.uniform(0, 7, count)), core, rng.uniform(0, 0.4, count) * rounded)


def as_tensors(boxes):
    return Boxes(*map(torch.tensor, boxes))


def test_signed_distance_is_shapelys():
    one, two = random_boxes(0, spread=5, rounded=True), random_boxes(1, spread=5)
    distance, _ = signed_distance(np, one.seen_from(two), two)
    np.testing.assert_allclose(distance.clip(0), shapely.distance(polygons_of(one), polygons_of(two)), atol=1e-3)


@pytest.mark.parametrize("rounded", [False, True])
def test_every_way_out_parts_the_pieces(rounded):
    one, two = random_boxes(2), random_boxes(3)
    if rounded:  # against a disc, the test is exact
        two = two._replace(core=0 * two.core, radius=two.core.real)
    fields = [(box.centre, box.heading, box.half, box.radius * (1 + 1j), 0 * box.centre) for box in (one, two)]
    pairs = np.arange(400).reshape(2, 200).T
    penetration = Penetration(torch.tensor(np.hstack(fields)), pairs, np.full(200, rounded))
    depths, normals = penetration.depths.numpy().T, penetration.normals().numpy().T
    distance, _ = signed_distance(np, one.seen_from(two), two)
    assert ((depths.min(0) > 0) == (distance < 0)).all() and 20 < (distance < 0).sum() < 180
    for depth, normal in zip(depths, normals, strict=True):
        moved = polygons_of(one._replace(centre=one.centre + depth * normal))
        assert shapely.area(shapely.intersection(moved, polygons_of(two)))[depth < 100].max() < 1e-9


@pytest.mark.parametrize("count", [200, 2000])
def test_the_sweep_finds_each_overlapping_pair_once(count):
    one, two = (random_boxes(seed, count, spread=count**0.5) for seed in (4, 5))
    a, b = (bounds_of(boxes, boxes.half, Poses(0j, np.exp(0.3j)), np.zeros(count)) for boxes in (one, two))
    within = [tuple(sorted(pair)) for pair in np.stack(near_pairs(a)).T.tolist()]
    between = [tuple(pair) for pair in np.stack(near_pairs(a, b)).T.tolist()]
    tree = shapely.STRtree(polygons_of(one))
    assert len(set(within)) == len(within) and len(set(between)) == len(between)
    assert set(within) >= {(i, j) for i, j in tree.query(polygons_of(one), "intersects").T.tolist() if i < j}
    assert set(between) >= {(i, j) for j, i in tree.query(polygons_of(two), "intersects").T.tolist()}


def test_the_papers_overlap_area_is_shapelys():
    one, two = random_boxes(6), random_boxes(7)
    exact = shapely.area(shapely.intersection(polygons_of(one), polygons_of(two)))
    np.testing.assert_allclose(overlap_area(as_tensors(one), as_tensors(two)), exact, atol=1e-9)


def test_gated_diou_pushes_a_contained_box_outwards_and_leaves_a_distant_one():
    centres = torch.tensor([0.2 + 0j, 5 + 0j], dtype=torch.complex128, requires_grad=True)
    ones = torch.ones_like(centres)
    small, large = Boxes(centres, ones, ones * (0.1 + 0.1j), 0), Boxes(0 * ones, ones, ones * (1 + 1j), 0)
    (gradient,) = torch.autograd.grad(gated_diou(small, large).sum(), centres)
    assert gradient[0].real < 0 and gradient[1].abs() == pytest.approx(0)


def test_followers_come_straight_after_their_leader_and_loops_are_opened():
    forest = forest_of(6, [(1, 3), (4, 1), (3, 4), (5, 0), (2, 3)])
    assert forest.order == [0, 3, 1, 4, 2, 5] and forest.ends == [1, 5, 4, 4, 5, 6]
    assert waves_of([1, 2, 3, 4], [(1, 2), (2, 1), (3, 2)]) == [[4], [1], [2], [3]]


@pytest.mark.parametrize("conflict", [set(c) for size in (1, 2, 3) for c in itertools.combinations((0, 3, 4, 8), size)])
def test_the_smallest_failing_set_is_found(conflict):
    assert set(smallest_failing(range(9), lambda kept: not conflict <= set(kept))) == conflict


def test_as_many_as_fit_are_granted():
    assert largest_holding([5] * 7 + [1] * 9, lambda kept: sum(kept) <= 23, kind=int) == [5] * 4 + [1] * 3
