"""One example of each kind, and the properties that every kind must have."""

import numpy as np
import pytest
import torch

from roomwright.constraints.measures import Batch, Terms
from roomwright.constraints.relations.kinds import KINDS
from roomwright.geometry.boxes import Boxes
from roomwright.layout.problem import Problem
from roomwright.layout.validation import Validation
from roomwright.tools import call
from tests.support.driving import program, relation, replay, solved

ROOM = {
    "size": [7, 6],
    "clearances": "off",
    "doors": [{"id": "door", "center": [1.6, 0], "width": 0.9}],
    "zones": [{"id": "zone", "outline": [[3, 2], [6, 2], [6, 5], [3, 5]]}],
}
OBJECTS = [
    ("table", "thing", [1.6, 0.9, 0.75]),
    ("a", "thing", [0.45, 0.5, 0.6]),
    ("b", "thing", [0.45, 0.5, 0.6]),
    ("disc", "thing", [0.5, 0.5, 0.4], {"shape": "round"}),
]
EXAMPLES = [
    relation("against_wall", "table", "north", gap=0.1),
    relation("against_wall", "table", "any"),
    relation("corner", "table", "east", other="north"),
    relation("at", "table", x=3, y=2),
    relation("at", "table", x=5, min=5, max=5.5),
    relation("inside", "table", "zone"),
    relation("left_of", "a", "table", gap=0.2, align="back"),
    relation("right_of", "a", "table", align="front", offset=0.1),
    relation("beside", "a", "table", align="any"),
    relation("in_front_of", "a", "table", align="left", min=0.3, max=0.4),
    relation("behind", "disc", "table", offset=-0.2),
    relation("facing", "a", "table"),
    relation("facing", "a", "disc", mode="center"),
    relation("facing", "a", "west"),
    relation("angle", "a", "table", angle=33),
    relation("distance", "a", "table", distance=2.5),
    relation("gap", "disc", "table", gap=0.7),
    relation("around", ["a", "b"], "disc", distance=1.2, sweep=90, angle=180),
    relation("aligned", "a", "door"),
    relation("between", "disc", "a", other="b"),
    relation("on", "disc", "table", x=0.4),
    relation("under", "a", "table", x=-0.3),
    relation("mounted", "a", "east", other="table", gap=0.4),
    relation("hanging", "disc", "table", gap=0.9),
    relation("seats", ["a", "b"], "table"),
    relation("row", ["a", "table", "b"], "west", gap=0.05),
    relation("row", ["a", "table", "b"], "any", order="free"),
    relation("grid", ["a", "b"], "zone", gap=1.1),
    relation("keep_clear", "table", depth=2.2, sides=["front", "back"]),
    relation("path", "door", "table", width=3, mode="straight"),
    relation("sees", "a", "door", angle=3),
]
each_example = pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example["kind"])


def scattered(workspace, example):
    """The example's program, and boxes at random poses."""
    replay(workspace, program(ROOM, OBJECTS, [example]))
    compiled, rng = Problem(workspace.store.load("room").scene), np.random.default_rng(3)
    boxes, placed = compiled.stored()
    boxes.centre[~placed] = rng.uniform(1, 5, ((~placed).sum(), 2)) @ [1, 1j]
    boxes.heading[~placed] = np.exp(1j * rng.uniform(0, 6.28, (~placed).sum()))
    return compiled, compiled.completed(boxes)


def measured(compiled, source, target, xp=np):
    return Batch(compiled.measure, Terms(*map(xp.asarray, compiled.terms)), source, target, xp).measure(source, target)


def ends(compiled, boxes):
    return boxes.take(compiled.source), boxes.take(compiled.target)


def test_every_kind_has_an_example():
    assert {example["kind"] for example in EXAMPLES} == set(KINDS)


@each_example
def test_a_solved_example_holds_by_independent_geometry(workspace, example):
    reply, judge = solved(workspace, program(ROOM, OBJECTS, [example]))
    assert (reply["status"], judge.broken(), judge.physical_faults()) == ("solved", [], [])


@each_example
def test_a_scattered_example_does_not_hold(workspace, example):
    assert Validation(*scattered(workspace, example)).broken


@each_example
def test_torch_and_numpy_agree_and_gradients_are_finite(workspace, example):
    compiled, boxes = scattered(workspace, example)
    tensors = Boxes(*map(torch.tensor, boxes))
    tensors.centre.requires_grad_(), tensors.heading.requires_grad_()
    value, _ = measured(compiled, *ends(compiled, tensors), torch)
    np.testing.assert_allclose(value.detach(), measured(compiled, *ends(compiled, boxes))[0], atol=1e-9)
    gradients = torch.autograd.grad(value.sum(), tensors[:2], materialize_grads=True)
    assert all(gradient.isfinite().all() for gradient in gradients)


@each_example
def test_values_do_not_change_when_everything_moves_together(workspace, example):
    compiled, boxes = scattered(workspace, example)
    moved = boxes.carried_by(Boxes(40 - 7j, np.exp(0.9j), None, None))
    np.testing.assert_allclose(
        measured(compiled, *ends(compiled, moved))[0], measured(compiled, *ends(compiled, boxes))[0], atol=1e-7
    )


@each_example
def test_slopes_are_the_derivatives_of_values(workspace, example):
    compiled, boxes = scattered(workspace, example)
    source, target, step = boxes.take(compiled.source), boxes.take(compiled.target), 1e-6 * (0.6 + 0.8j)
    value, slope = measured(compiled, source, target)
    nudged, _ = measured(compiled, source._replace(centre=source.centre + step), target)
    np.testing.assert_allclose(nudged - value, (step / target.heading * slope.conj()).real, atol=1e-9)


def test_left_is_the_targets_own_left(workspace):
    relations = [relation("against_wall", "table", "north"), relation("left_of", "a", "table")]
    _, judge = solved(workspace, program(ROOM, OBJECTS, relations))
    assert judge.objects["table"].yaw == pytest.approx(180)
    assert judge.objects["a"].centre.real > judge.objects["table"].centre.real


def test_an_angle_may_take_either_sign(workspace):
    relations = [
        relation("against_wall", "table", "east"),
        relation("angle", "table", "north", angle=90, mode="either"),
    ]
    assert solved(workspace, program(ROOM, OBJECTS, relations))[0]["status"] == "solved"
    call(workspace, "edit_scene", {"scene": "room", "relations": [{"id": "r2", "mode": "signed"}]})
    assert call(workspace, "optimize_layout", {"scene": "room"})["status"] == "relaxed"


def test_distance_to_a_wall_is_measured_square_to_it(workspace):
    relations = [relation("distance", "a", "west", distance=0.43), relation("against_wall", "a", "north")]
    reply, judge = solved(workspace, program(ROOM, OBJECTS, relations))
    assert (reply["status"], judge.objects["a"].centre.real) == ("solved", pytest.approx(0.43, abs=1e-4))
