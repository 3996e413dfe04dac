"""The objective of R3L appendix F, on the same rows as the fast solver. The weights are those of the authors' code."""

import math

import numpy as np
import shapely
import torch
from torch import Tensor

from roomwright.geometry.boxes import Boxes, corners, extent
from roomwright.geometry.polygons import points_of, xy
from roomwright.layout.colliders import Layer
from roomwright.layout.program import Program, Want
from roomwright.relations.measures import TOLERANCE, Batch, Measure, Terms
from roomwright.solvers.pieces import pieces_of

COLLISION, BOUNDARY, PRIOR = 2.0, 1.0, 0.1
SIDE_KINDS = ("left_of", "right_of", "beside", "in_front_of", "behind")
WEIGHTS = {"gap": 0.1, "distance": 0.1, "against_wall": 3.0, "facing": 3.0, "around": 2.5, "angle": 1.5}
WEIGHTS |= dict.fromkeys(SIDE_KINDS, 0.75)
WALL_TURN = 10.0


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


def _weight(want: Want, is_angle: bool) -> float:
    if want.origin not in ("relation", "tie") or want.relation is None:
        return PRIOR * (want.origin == "share")
    turn = WALL_TURN if is_angle and want.relation.kind in ("against_wall", "corner") else 1
    return WEIGHTS.get(want.relation.kind, 1.0) * turn


class PaperLoss:
    """Of the boxes of all things. The paper has no clear spaces, so neither has this."""

    def __init__(self, program: Program) -> None:
        self.program, wants = program, [program.wants[demand] for demand in program.demand]
        terms = Terms(*(torch.as_tensor(np.ascontiguousarray(field)) for field in program.terms))
        self.batch = Batch(torch, np.bincount(program.measure, minlength=len(Measure)).tolist(), terms)
        self.ends = [
            torch.as_tensor(np.ascontiguousarray(end)) for end in (program.source, program.target, program.number)
        ]
        is_angle = program.measure >= Measure.TURN
        self.is_angle = torch.as_tensor(is_angle)
        self.is_side = torch.tensor(
            [w.origin != "share" and getattr(w.relation, "kind", "") in SIDE_KINDS for w in wants], dtype=torch.bool
        )
        self.weight = torch.tensor([_weight(*pair) for pair in zip(wants, is_angle, strict=True)], dtype=torch.float64)
        options = np.array([want.options for want in program.wants], int)
        self.slots = torch.as_tensor(np.where(np.arange(options.max(initial=1)) < options[:, None], 0, np.inf))
        self.slot = torch.as_tensor(program.demand * self.slots.shape[1] + program.option)
        self._choose_pairs()

    def _choose_pairs(self) -> None:
        """Members meet members of their unit. In the room, a unit is its box."""
        program, colliders, pieces = self.program, self.program.colliders, pieces_of(self.program)
        fixed = np.flatnonzero(colliders.layer[pieces.collider] & (Layer.OBSTACLE | Layer.DOOR))
        self.fixtures = Boxes(*map(torch.as_tensor, pieces.box.take(fixed)))
        names = [*(name for name in program.objects if not program.facts[name].flat), *program.family.units]
        things = np.array([*(program.index[n] for n in names), *(len(program.names) + np.arange(len(fixed)))], int)
        parents = np.array(
            [*(program.index.get(program.family.parent.get(n, ""), 0) for n in names), *[0] * len(fixed)]
        )
        solid = {record.owner: n for n, record in enumerate(colliders.records) if record.layer & Layer.SOLID}
        collider = np.array([*(solid.get(name, -1) for name in names), *pieces.collider[fixed]], int)
        one, two = np.nonzero(np.triu(parents[:, None] == parents, 1)[: len(names)])
        meet = (collider[one] < 0) | (collider[two] < 0) | colliders.may_not_meet(collider[one], collider[two])
        self.pairs = torch.as_tensor(np.stack([things[one[meet]], things[two[meet]]]))
        loose = [n for n in (*program.objects, *program.family.units) if n not in program.family.parent]
        self.loose = torch.tensor([program.index[name] for name in loose])

    def relations(self, boxes: Boxes) -> Tensor:
        source, target, number = self.ends
        value, _ = self.batch.measure(boxes.take(source), boxes.take(target))
        residual = self.batch.residual(value - boxes.centre.real[number])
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
        outside = np.flatnonzero(~shapely.intersects_xy(self.program.floor, flat.real, flat.imag))
        links = shapely.shortest_line(shapely.points(xy(flat[outside])), self.program.floor)
        beyond = points[outside] - torch.as_tensor(points_of(shapely.get_coordinates(links))[1::2])
        collisions = gated_diou(everything.take(one), everything.take(two)).sum()
        return COLLISION * collisions + BOUNDARY * torch.view_as_real(beyond).square().sum()
