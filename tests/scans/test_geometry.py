import numpy as np
import pytest
import trimesh
from scipy.spatial import KDTree

from roomwright.scans.borrow import designs, is_same_shape
from roomwright.scans.carcass import opened_carcass
from roomwright.scans.clean import cleaned
from roomwright.scans.cloud import Cloud
from roomwright.scans.field import Field
from roomwright.scans.frame import FALLOFF, Frame, turn
from roomwright.scans.reconstruct import first_look, reconstruct, sets_of
from roomwright.scans.surface import MOST_FACES, closed_mesh
from roomwright.scans.transform import RigidTransform
from roomwright.training.evaluation import Subject
from roomwright.training.pieces import catalogue_piece


def off_surface(truth, points):
    """Each point's distance from the true surface, as a share of its size."""
    return KDTree(truth.points).query(points)[0] / truth.size


def looks(prior, scans):
    return [first_look(prior, number, cleaned(points)) for number, (points, _) in enumerate(scans)]


def test_motions_compose_and_invert():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(5, 3))
    for _ in range(30):
        first, second = (
            RigidTransform(rng.uniform(-7, 7), tuple(rng.normal(size=3)), rng.random() < 0.5) for _ in range(2)
        )
        assert second.after(first)(points) == pytest.approx(second(first(points)))
        assert first.inverse()(first(points)) == pytest.approx(points)


def test_large_groups_are_cut_into_even_sets():
    assert sets_of(9) == [range(9)]
    assert sets_of(10) == [range(5), range(5, 10)]
    assert [index for part in sets_of(64) for index in part] == list(range(64))


def test_measured_points_overrule_the_guess_and_keep_a_thin_rod():
    """The guess is a ball 1.5 cm too large, and lacks the rod on which the real one stands."""
    centre, rng = np.array([0, 0, 0.7]), np.random.default_rng(0)
    outwards = trimesh.unitize(rng.normal(size=(5000, 3)))
    around = trimesh.unitize(rng.normal(size=(400, 3)) * (1, 1, 0))
    rod = 0.008 * around + np.outer(rng.uniform(0, 0.4, 400), (0, 0, 1))
    cloud = Cloud.joined([Cloud(centre + 0.3 * outwards, outwards, 0.001), Cloud(rod, around, 0.001)])
    frame = Frame.around(cloud.points, 0.3, 0.2)
    nodes = frame.to_world((np.indices((64,) * 3).transpose(1, 2, 3, 0) + 0.5) / 64)
    guess = FALLOFF * np.tanh((np.linalg.norm(nodes - centre, axis=-1) - 0.315) / FALLOFF)
    mesh = trimesh.Trimesh(*closed_mesh(Field(frame, guess), cloud))
    assert mesh.is_volume and mesh.body_count == 1 and len(mesh.faces) <= MOST_FACES
    upper, lower = mesh.vertices[mesh.vertices[:, 2] > 0.5], mesh.vertices[mesh.vertices[:, 2] < 0.35]
    assert np.linalg.norm(upper - centre, axis=1) == pytest.approx(0.3, abs=0.005)
    assert lower[:, 2].min() < 0.02 and np.linalg.norm(lower[:, :2], axis=1).max() < 0.025


def test_copies_are_aligned_from_any_pose_and_a_stranger_is_not(prior, chair, table):
    rng = np.random.default_rng(1)
    scans = [chair.scan(rng), chair.scan(rng), table.scan(rng)]
    first, second, stranger = looks(prior, scans)
    match, points = first.match(second), scans[1][0]
    assert is_same_shape(match)
    assert np.linalg.norm(match.transform(points) - scans[1][1].onto(scans[0][1])(points), axis=1).max() < 0.02
    assert not is_same_shape(first.match(stranger))


def test_strays_floor_and_a_neighbours_edge_are_dropped(prior, chair, table):
    points, truth = chair.scan(np.random.default_rng(2), beside=table)
    (single,) = looks(prior, [(points, truth)])
    assert (off_surface(truth, points) > 0.04).mean() > 0.1
    assert (off_surface(truth, single.measured.cloud.points) > 0.04).mean() < 0.01


def test_a_neighbours_panel_is_dropped_though_the_model_could_explain_it(prior, chair):
    rng = np.random.default_rng(4)
    points, truth = chair.scan(rng, pose=(0, 0, 0))
    left = truth.points[:, 0].max() + 0.07
    panel = rng.uniform((left, -0.2, 0), (left + 0.01, 0.2, 0.5), (len(points) // 8, 3))
    alone, beside = looks(prior, [(points, truth), (np.concatenate([points, panel]), truth)])
    assert beside.measured.cloud.points[:, 0].max() < left - 0.03
    assert len(beside.measured.cloud) == pytest.approx(len(alone.measured.cloud), rel=0.03)


def test_an_open_drawer_is_not_lent_to_a_shut_dresser(prior):
    rng, scans = np.random.default_rng(0), []
    for openness in (0, [1, 0, 0, 0, 0, 0, 0, 0]):
        subject = Subject(catalogue_piece("dresser", "storage", 0, openness))
        truth = subject.scan(rng)[1]
        scans.append((truth.points[:5000] + rng.normal(0, 0.002, (5000, 3)), truth))
    (design,) = designs(prior, looks(prior, scans))
    offered = design.members[0].transform.inverse()(design.members[1].placed().points)
    assert (off_surface(scans[0][1], offered) > 0.05).mean() > 0.03
    assert (off_surface(scans[0][1], design.lend(0).points) > 0.05).mean() < 0.005


def test_three_cabinets_keep_their_own_drawers_even_if_one_is_seen_from_behind(prior):
    rng, clouds, truths = np.random.default_rng(0), [], []
    for openness in (0, [1, 0, 0, 0, 0, 0, 0, 0], [0, 0, 1, 0, 0, 0, 0, 0]):
        truth = Subject(catalogue_piece("dresser", "storage", 0, openness)).scan(rng)[1]
        towards_scanner = turn(np.array([0.5, 1 if openness else -1, 0.6]), truth.yaw)
        seen = truth.points[truth.normals @ towards_scanner > 0][:4000]
        clouds.append(cleaned(seen + rng.normal(0, 0.002, seen.shape)))
        truths.append(truth)
    for number, (result, truth) in enumerate(zip(reconstruct(prior, clouds), truths, strict=True)):
        assert len(result.twins) == 2
        assert (off_surface(truth, result.vertices) > 0.08).mean() < 0.01
        assert np.percentile(KDTree(result.vertices).query(clouds[number].points)[0], 99) < 0.02


def test_seats_and_tables_are_not_taken_for_open_cabinets(prior, chair, table):
    rng = np.random.default_rng(3)
    singles = looks(prior, [subject.scan(rng) for subject in (chair, chair, table)])
    assert not any(opened_carcass(single.whole) for single in singles)
