"""The baseline: R3L's own optimiser (section 3.4, appendix E). Two stages of SGD from a random start."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch

from roomwright.geometry.boxes import Boxes, extent, span
from roomwright.layout.problem import Problem
from roomwright.layout.validation import Validation
from roomwright.schemas.scene import Scene
from roomwright.solvers.budget import Budget
from roomwright.solvers.pipeline import starting_boxes
from roomwright.solvers.r3l_loss import PaperLoss

ITERATIONS = 600
MOMENTUM = 0.9
CLIPS = (1.0, 0.3, 1.0)


class Phase(NamedTuple):
    rates: tuple[float, float, float]  # of positions, yaws and shared numbers
    physics: float


PHASES = (Phase((0.5, 0.3, 0.0), 0.0), Phase((0.2, 0.1, 0.01), 5.0))


class PaperSolver:
    """With `reparameterise`, a member's pose is in its anchor's frame, and the anchor's is the unit's."""

    def __init__(self, problem: Problem, rng: np.random.Generator, reparameterise: bool = True) -> None:
        self.problem, self.loss = problem, PaperLoss(problem)
        index, hierarchy, (boxes, _) = problem.index, problem.hierarchy, starting_boxes(problem)
        self.given = Boxes(*map(torch.as_tensor, boxes))
        free = np.zeros(len(index), bool)
        free[[index[item.id] for item in problem.scene.objects if not item.pinned]] = True
        free[[index[marker] for marker in problem.markers]] = True
        self.free = torch.as_tensor(free)
        self.is_number = torch.as_tensor(np.isin(np.arange(len(index)), [index[name] for name in problem.numbers]))
        self.members, self.units = torch.as_tensor(problem.member.copy()), torch.as_tensor(problem.units)
        self.anchors, self.unit_number = (
            torch.as_tensor(problem.anchors),
            torch.as_tensor(np.searchsorted(problem.units, problem.unit_of)),
        )
        whole = [unit for unit in hierarchy.units if unit not in hierarchy.parent and reparameterise]
        whole = [unit for unit in whole if free[[index[name] for name in hierarchy.objects_in(unit)]].all()]
        carried = [
            (index[n], index[unit], index[hierarchy.objects_in(unit)[0]])
            for unit in whole
            for n in hierarchy.objects_in(unit)
        ]
        self.carried, self.handle, self.leader = torch.as_tensor(np.array(carried, int).reshape(-1, 3).T.copy())

        left, bottom, right, top = problem.floor.bounds
        position = torch.as_tensor(rng.uniform((left, bottom), (right, top), (len(index), 2)))
        yaw = torch.as_tensor(rng.uniform(-math.pi, math.pi, len(index)))
        follows = self.carried != self.leader
        member, anchor = self.carried[follows], self.leader[follows]
        local = torch.view_as_complex(position[member] - position[anchor]) * torch.exp(-1j * yaw[anchor])
        position[member], yaw[member] = torch.view_as_real(local), yaw[member] - yaw[anchor]
        self.unknowns = [value.requires_grad_() for value in (position, yaw, self.given.centre.real.clone())]

    def _with_unit_boxes(self, boxes: Boxes) -> Boxes:
        if not len(self.units):
            return boxes
        frames = boxes.take(self.anchors)
        local = boxes.take(self.members).seen_from(frames.take(self.unit_number))
        middle, half = torch.view_as_real(local.centre), torch.stack(extent(local), 1)
        reach, groups = torch.cat([half + middle, half - middle], 1), self.unit_number[:, None].expand(-1, 4)
        reach = reach.new_zeros(len(self.units), 4).scatter_reduce(0, groups, reach, "amax", include_self=False)
        high, low = torch.complex(reach[:, 0], reach[:, 1]), -torch.complex(reach[:, 2], reach[:, 3])
        whole = Boxes((high + low) / 2, torch.ones_like(high), (high - low) / 2, boxes.radius[self.units]).carried_by(
            frames
        )
        return Boxes(*(field.index_copy(0, self.units, new) for field, new in zip(boxes, whole, strict=True)))

    def boxes(self) -> Boxes:
        position, yaw, numbers = self.unknowns
        centre = torch.where(self.free, torch.view_as_complex(position), self.given.centre)
        heading = torch.where(self.free, torch.exp(1j * yaw), self.given.heading)
        own = self.given._replace(centre=torch.where(self.is_number, numbers + 0j, centre), heading=heading)
        boxes = self._with_unit_boxes(
            own._replace(centre=own.centre.index_fill(0, self.leader, 0), heading=heading.index_fill(0, self.leader, 1))
        )
        if len(self.carried):
            # A unit's own pose is that of its box's centre.
            turn = heading[self.leader]
            placed = centre[self.leader] + turn * (boxes.centre[self.carried] - boxes.centre[self.handle])
            headings = boxes.heading.index_copy(0, self.carried, turn * boxes.heading[self.carried])
            boxes = self._with_unit_boxes(
                boxes._replace(centre=boxes.centre.index_copy(0, self.carried, placed), heading=headings)
            )
        if len(self.problem.spans):
            strips, starts, ends = torch.as_tensor(self.problem.spans.T.copy())
            middle, along, _ = span(boxes.centre[starts], boxes.centre[ends])
            boxes = boxes._replace(
                centre=boxes.centre.index_copy(0, strips, middle), heading=boxes.heading.index_copy(0, strips, along)
            )
        return boxes

    def descend(self, phase: Phase) -> Iterator[float]:
        """Yields the loss before each step. SGD is written out because torch.optim takes seconds to load."""
        velocities = [torch.zeros_like(unknown) for unknown in self.unknowns]
        for step in range(ITERATIONS):
            annealing, boxes = (1 + math.cos(math.pi * step / ITERATIONS)) / 2, self.boxes()
            loss = self.loss.relations(boxes)
            if phase.physics:
                loss = loss + phase.physics * (1 - annealing) * self.loss.physics(boxes)
            gradients = torch.autograd.grad(loss, self.unknowns, materialize_grads=True)
            with torch.no_grad():
                for unknown, velocity, gradient, rate, clip in zip(
                    self.unknowns, velocities, gradients, phase.rates, CLIPS, strict=True
                ):
                    gradient = gradient.nan_to_num(0, 0, 0)
                    velocity.mul_(MOMENTUM).add_(gradient * (clip / (gradient.norm() + 1e-6)).clamp(max=1))
                    unknown -= rate * annealing * velocity
            yield loss.item()

    def validation(self) -> Validation:
        return Validation(
            self.problem, self.problem.completed(Boxes(*(f.detach().cpu().numpy() for f in self.boxes())))
        )


def solve_as_published(scene: Scene, budget: Budget) -> Validation:
    everything = scene.but(objects=[item.model_copy(update={"left_out": False}) for item in scene.objects])
    solver = PaperSolver(Problem(everything), budget.rng)
    for _ in (loss for phase in PHASES for loss in solver.descend(phase)):
        if budget.expired:
            break
    return solver.validation()
