import numpy as np
import pytest
import torch

from roomwright.errors import Refusal
from roomwright.models.segmenter import Segmenter, SegmenterConfig
from roomwright.models.voting import load_segmenter, shipped_segmenter, vote
from roomwright.scans.rooms.boxes import Box
from roomwright.scans.rooms.classes import CLASSES
from roomwright.scans.rooms.detection import detections
from roomwright.scans.rooms.votes import DIRECTIONS, Votes
from roomwright.scans.rooms.voxels import evened
from roomwright.training import sensors
from roomwright.training.command import main
from roomwright.training.rooms.batches import random_batch
from roomwright.training.rooms.examples import load_examples
from roomwright.training.rooms.fitting import fit, losses


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    main(["simulate-rooms", str(folder := tmp_path_factory.mktemp("rooms")), "--rooms", "2"])
    return load_examples(folder)


@pytest.mark.parametrize("degrees", [0, 22.5, 45, 100])
def test_a_box_is_recovered_from_its_bounds(degrees):
    box = Box.at(np.array([3, -2, 0.4]), np.array([1.6, 0.5, 0.9]), np.radians(degrees))
    assert Box.within(box.bounds, box.yaw).iou(box) == pytest.approx(1, abs=1e-5)


def test_the_points_of_a_batch_lie_in_the_boxes_that_they_are_to_vote_for(examples):
    batch = random_batch(examples, 6, np.random.default_rng(0))
    assert batch.has_box.any() and (batch.reach[batch.has_box].min(1).values > -0.1).float().mean() > 0.85


def test_training_lowers_the_loss_and_writes_a_model_that_loads(examples, tmp_path):
    torch.manual_seed(0)
    model, batch = Segmenter(SegmenterConfig((8, 8, 8), 16)), random_batch(examples, 4, np.random.default_rng(0))
    before = sum(losses(model(batch.voxels, batch.points), batch).values())
    fit(model, examples, tmp_path, 20, 0.1)
    trained = load_segmenter(tmp_path / "segmenter.safetensors").train()
    assert sum(losses(trained(batch.voxels, batch.points), batch).values()) < 0.9 * before
    with pytest.raises(Refusal, match="not a segmenter"):
        load_segmenter(tmp_path / "state.safetensors")


def test_a_scan_too_wide_for_one_tile_gets_the_votes_of_its_rooms_alone(scan):
    points = evened(scan.points[scan.owners > 0], 0.04)
    voters, far = points[::50], np.array([40, 0, 0])
    alone = vote(shipped_segmenter(), points, voters, quick=True)
    both = vote(shipped_segmenter(), np.vstack([points, points + far]), np.vstack([voters, voters + far]), quick=True)
    moved = both[np.arange(len(voters)) + len(voters)]
    assert np.median(np.abs(moved.bounds - DIRECTIONS @ far - alone.bounds)) < 0.02


@pytest.mark.parametrize(("length", "count"), [(2.0, 1), (9.0, 0)])
def test_nothing_of_an_implausible_size_is_one_piece(length, count):
    box = Box.at(np.zeros(3), np.array([1.6, length, 0.6]), 0.0)
    points = np.random.default_rng(0).uniform(box.low, box.high, (9000, 3))
    ones, chances = np.ones(len(points)), np.eye(len(CLASSES))[[CLASSES.index("double_bed")] * len(points)]
    votes = Votes(points, chances, np.outer(ones, box.bounds), ones, ones + 0j, ones + 0j, ones)
    assert len(detections(votes, 0 * ones)) == count


def test_a_headset_loses_thin_legs_and_keeps_the_top():
    rng = np.random.default_rng(0)
    top, leg = rng.uniform((0, 0, 0.74), (1, 1, 0.75), (6000, 3)), rng.uniform((0, 0, 0), (0.015, 0.015, 0.6), (400, 3))
    _, kept = sensors.degraded(np.vstack([top, leg]), sensors.HEADSET, rng)
    assert kept[: len(top)].mean() > 0.8 and kept[len(top) :].mean() < 0.1
