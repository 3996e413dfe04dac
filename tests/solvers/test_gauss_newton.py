"""The linearization against the measures that it stands for, and the two ways of solving it against each other."""

import numpy as np
import pytest
import torch

from roomwright.layout.problem import Problem
from roomwright.layout.validation import Validation
from roomwright.solvers.arrays import Poses
from roomwright.solvers.budget import Budget
from roomwright.solvers.config import Config, Penalty
from roomwright.solvers.evaluation import Evaluation
from roomwright.solvers.gauss_newton import Linearization, entries_of
from roomwright.solvers.moves import Moves
from roomwright.solvers.pipeline import Pipeline, starting_boxes
from roomwright.solvers.solve import solve
from roomwright.solvers.subproblem import Subproblem
from tests.support.driving import program, replay
from tests.support.planted import Planted

PENALTY = Penalty(10.0, 0.01, 0.1)


@pytest.fixture
def scene(workspace):
    replay(workspace, Planted(7, 20).calls)
    return workspace.store.load("planted_7").scene


@pytest.fixture
def evaluation(scene):
    """Three starts for the room, shaken so that nothing is exactly flush or square."""
    pipeline = Pipeline(scene, budget := Budget(np.random.default_rng(0)))
    subproblem = Subproblem(pipeline.problem, pipeline.levels[-1], pipeline.pieces, *starting_boxes(pipeline.problem))
    start, (x, y, yaw) = Moves(subproblem, budget, 3).start(), budget.rng.normal(0, 0.05, (3, subproblem.count, 3))
    shaken = Poses(start.centre + x + 1j * y, start.heading * np.exp(1j * yaw))
    return Evaluation(subproblem, shaken.where(subproblem.movable[:, None], start), 0.2)


def test_pushes_are_the_derivatives_of_residuals_and_gaps(evaluation):
    sub, rng = evaluation.subproblem, np.random.default_rng(1)
    shift = 1e-7 * (rng.normal(size=(sub.count, 3, 2)) @ [1, 1j]) * sub.movable[:, None]
    moved = Evaluation(sub, Poses(evaluation.poses.centre + shift, evaluation.poses.heading), 0.2)
    before, after = entries_of(evaluation, PENALTY), entries_of(moved, PENALTY)
    for old, new in zip(before, after, strict=True):
        first, second = (shift[old.bodies[:, end], old.layout] for end in (0, 1))
        expected = ((first - second) * old.push.numpy().conj()).real
        is_rigid = ~(sub.frozen[old.bodies[:, :2]] & (old.bodies[:, :2] > 0)).any(1)  # spans follow their ends
        assert is_rigid.sum() > 10
        np.testing.assert_allclose((new.value - old.value).numpy()[is_rigid], expected[is_rigid], atol=1e-10)


def test_dense_and_sparse_equations_take_the_same_steps(evaluation):
    dense, sparse = (
        Linearization(evaluation, entries_of(evaluation, PENALTY), Config(most_dense_bodies=most)).stepped(
            [PENALTY] * 2
        )
        for most in (1000, 0)
    )
    assert abs(dense.centre - evaluation.poses.centre).max() > 0.01
    np.testing.assert_allclose(dense, sparse, atol=1e-6)


def test_a_step_never_asks_the_host_for_a_value(evaluation):
    """On the meta device tensors have shapes and no values, so anything that would synchronise a GPU fails."""
    linearization = Linearization(evaluation, entries_of(evaluation, PENALTY), Config())
    for name, value in vars(linearization).items():
        setattr(linearization, name, value.to("meta") if isinstance(value, torch.Tensor) else value)
    linearization.step(PENALTY)
    assert linearization.move.is_meta


def test_a_cancelled_solve_stops_at_its_next_report(scene):
    def cancel():
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        solve(scene, Budget(np.random.default_rng(0), report=cancel))


def test_rigid_moves_do_not_shrink_what_they_move():
    poses = Poses(np.zeros(1), np.array([1 - 1e-12j]) * (1 - 1e-12))
    for _ in range(100):
        poses = poses.moved(poses, Poses(poses.centre + 1, poses.heading * 1j))
    assert abs(poses.heading) == pytest.approx(1)


def test_a_layout_is_judged_at_full_size_whatever_a_solver_returns(workspace):
    replay(workspace, program({"size": [3, 3], "clearances": "off"}, [("box", "box", [1, 1, 1])]))
    problem = Problem(workspace.store.load("room").scene)
    boxes, _ = problem.stored()
    boxes.centre[problem.index["box"]], boxes.heading[problem.index["box"]] = 0.4 + 0.4j, 0.5
    assert Validation(problem, boxes).status == "infeasible"
