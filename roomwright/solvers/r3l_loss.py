"""The objective of R3L appendix F, on the same rows as the fast solver. The weights are those of the authors' code."""

import math

import numpy as np
import shapely
import torch
from torch import Tensor

from roomwright.constraints.constraint import Constraint
from roomwright.constraints.measures import TOLERANCE, Batch, Measure, Terms
from roomwright.geometry.boxes import Boxes, corners, extent
from roomwright.geometry.polygons import points_of, xy
from roomwright.layout.colliders import Layer
from roomwright.layout.problem import Problem
from roomwright.solvers.pieces import pieces_of

COLLISION, BOUNDARY, PRIOR = 2.0, 1.0, 0.1


def overlap_area(one: Boxes, two: Boxes) -> Tensor:
    """Clamping the first box's boundary into the second traces the boundary of their intersection."""
    ring, half = corners(torch, one.seen_from(two)._replace(core=one.half)), two.half
    edge = ring.roll(-1, 0) - ring + 1e-12 * (1 + 1j)
    crossings = [(sign * half.real - ring.real) / edge.real for sign in (-1, 1)]
    crossings += [(sign * half.imag - ring.imag) / edge.imag for sign in (-1, 1)]
    stops = torch.stack([torch.zeros_like(edge.real), *crossings], 1).clamp(0, 1).sort(1).values
    points = (ring[:, None] + stops * edge[:, None]).flatten(0, 1)
    x, y = points.real.clamp(-half.real, half.real), points.imag.clamp(-half.imag, half.imag)
    return torch.sum(x * y.roll(-1, 0) - y * x.roll(-1, 0), 0) / 2


def gated_diou(one: Boxes, two: Boxes) -> Tensor:
    """Eq. 27. The gate is detached, or a deeper overlap could score better."""
    shared, areas = overlap_area(one, two), torch.stack([4 * box.half.real * box.half.imag for box in (one, two)])
    middles = torch.stack([torch.view_as_real(box.centre) for box in (one, two)])
    halves = torch.stack([torch.stack(extent(box), 1) for box in (one, two)])
    diagonal = ((middles + halves).amax(0) - (middles - halves).amin(0)).square().sum(1)
    apart = (middles[0] - middles[1]).square().sum(1)
    return shared / (areas.sum(0) - shared) - apart / diagonal * (shared / areas.amin(0)).detach()


def _weight(constraint: Constraint, is_angle: bool) -> float:
    if constraint.origin not in ("relation", "tie") or constraint.relation is None:
        return PRIOR * (constraint.origin == "share")
    weights = constraint.relation.paper_weights
    return weights.turn if is_angle else weights.position


class PaperLoss:
    """Of the boxes of all things. The paper has no clear spaces, so neither has this."""

    def __init__(self, problem: Problem) -> None:
        self.problem, constraints = (
            problem,
            [problem.constraints[constraint_id] for constraint_id in problem.constraint],
        )
        self.terms = Terms(*map(torch.as_tensor, problem.terms))
        self.ends = [
            torch.as_tensor(np.ascontiguousarray(end)) for end in (problem.source, problem.target, problem.number)
        ]
        is_angle = problem.measure >= Measure.TURN
        self.is_angle = torch.as_tensor(is_angle)
        self.is_side = torch.tensor(
            [w.origin != "share" and bool(w.relation and w.relation.paper_weights.absolute) for w in constraints],
            dtype=torch.bool,
        )
        self.weight = torch.tensor(
            [_weight(*pair) for pair in zip(constraints, is_angle, strict=True)], dtype=torch.float64
        )
        options = np.array([len(constraint.options) for constraint in problem.constraints], int)
        self.slots = torch.as_tensor(np.where(np.arange(options.max(initial=1)) < options[:, None], 0, np.inf))
        self.slot = torch.as_tensor(problem.constraint * self.slots.shape[1] + problem.option)
        self._choose_pairs()

    def _choose_pairs(self) -> None:
        """Members meet members of their unit. In the room, a unit is its box."""
        problem, colliders, pieces = self.problem, self.problem.colliders, pieces_of(self.problem)
        fixed = np.flatnonzero(colliders.layer[pieces.collider] & (Layer.OBSTACLE | Layer.DOOR))
        self.fixtures = Boxes(*map(torch.as_tensor, pieces.box.take(fixed)._replace(radius=np.zeros(len(fixed)))))
        names = [*(name for name in problem.objects if not problem.entities[name].flat), *problem.hierarchy.units]
        things = np.array([*(problem.index[n] for n in names), *(len(problem.names) + np.arange(len(fixed)))], int)
        parents = np.array(
            [*(problem.index.get(problem.hierarchy.parent.get(n, ""), 0) for n in names), *[0] * len(fixed)]
        )
        solid = {record.owner: n for n, record in enumerate(colliders.records) if record.layer & Layer.SOLID}
        collider = np.array([*(solid.get(name, -1) for name in names), *pieces.collider[fixed]], int)
        one, two = np.nonzero(np.triu(parents[:, None] == parents, 1)[: len(names)])
        meet = (collider[one] < 0) | (collider[two] < 0) | colliders.may_not_meet(collider[one], collider[two])
        self.pairs = torch.as_tensor(np.stack([things[one[meet]], things[two[meet]]]))
        loose = [n for n in (*problem.objects, *problem.hierarchy.units) if n not in problem.hierarchy.parent]
        self.loose = torch.tensor([problem.index[name] for name in loose])

    def relations(self, boxes: Boxes) -> Tensor:
        source, target, number = map(boxes.take, self.ends)
        batch = Batch(self.problem.measure, self.terms, source, target, torch)
        value, _ = batch.measure(source, target)
        residual = batch.residual(value - number.centre.real)
        turned = 1 - torch.cos(residual * (math.pi / 180 / TOLERANCE))
        loss = torch.where(self.is_angle, turned, torch.where(self.is_side, residual.abs(), residual.square()))
        return self.slots.ravel().index_add(0, self.slot, self.weight * loss).view_as(self.slots).amin(1).sum()

    def physics(self, boxes: Boxes) -> Tensor:
        everything = Boxes(*(torch.cat(pair) for pair in zip(boxes, self.fixtures, strict=True)))
        with torch.no_grad():
            one, two = self.pairs
            radius = everything.half.abs()
            one, two = self.pairs[
                :, (everything.centre[one] - everything.centre[two]).abs() < radius[one] + radius[two]
            ]
        loose = boxes.take(self.loose)
        points = corners(torch, loose._replace(core=loose.half)).ravel()
        flat = points.detach().cpu().numpy()
        outside = np.flatnonzero(~shapely.intersects_xy(self.problem.floor, flat.real, flat.imag))
        links = shapely.shortest_line(shapely.points(xy(flat[outside])), self.problem.floor)
        beyond = points[outside] - torch.as_tensor(points_of(shapely.get_coordinates(links))[1::2])
        collisions = gated_diou(everything.take(one), everything.take(two)).sum()
        return COLLISION * collisions + BOUNDARY * torch.view_as_real(beyond).square().sum()
