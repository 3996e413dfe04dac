"""Damped Gauss-Newton steps on a batch of layouts.

Rows are reweighted towards the loss log(grip² + error²), so that each is a brittle spring: very stiff while it
holds, and nearly slack once it has given. Contacts are plain springs. Stiffening them breaks the few rows that are
under most strain and leaves the rest exact.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import scipy.sparse
import scipy.sparse.linalg
import torch
from torch import Tensor

from roomwright.solvers.contacts import picked
from roomwright.solvers.stage import Poses, Stage
from roomwright.solvers.strain import SQUARENESS, Strain

RIGID = 1e30
ANGLE_STIFFNESS = 10.0  # or furniture twists to fit
MOST_DENSE_BODIES = 64
LONGEST_TURN = 1.6
STILL = 1e-7


class Firmness(NamedTuple):
    contact: float  # the stiffness of an overlap
    grip: float  # the error, in metres, past which a row begins to give
    damping: float

    @property
    def give(self) -> float:
        """The overlap that the pull of one row can cause."""
        return max(100 / max(self.contact, 1), 5e-5)


class Springs(NamedTuple):
    """Linearised residuals. Each reads seven unknowns: x, y and yaw of two bodies, and a shared number."""

    layout: Tensor
    unknowns: Tensor
    slopes: Tensor
    residual: Tensor
    stiffness: Tensor


def row_stiffness(strain: Strain, weight: Tensor, grip: float) -> Tensor:
    """[rows, layouts]. The other rows of a demand that gave are slackened too, but less."""
    stage, residual = strain.stage, strain.residual
    error = strain.squared.index_select(0, stage.constraint) * 0.1 + residual.square() + grip**2
    taut = strain.acting & (stage.exact | (residual != 0))
    return torch.div(
        weight.index_select(0, stage.constraint) * torch.where(stage.spin > 0, ANGLE_STIFFNESS, 1) * taut, error
    )


def _springs(
    layout: Tensor, bodies: Tensor, push: Tensor, torques: Tensor, shared: Tensor, residual: Tensor, stiffness: Tensor
) -> Springs:
    """`bodies` is [3, springs]: source, target and number. `push` is the slope on the source's position."""
    x, y = push.real, push.imag
    slopes = torch.stack([x, y, torques[0], -x, -y, -torques[1], -shared], 1)
    unknowns = 3 * bodies.T[:, [0, 0, 0, 1, 1, 1, 2]] + torch.tensor([0, 1, 2, 0, 1, 2, 0])
    return Springs(layout, unknowns, slopes, residual, stiffness)


def row_springs(strain: Strain, stiffness: Tensor) -> Springs:
    stage, flat = strain.stage, stiffness.ravel().nonzero()[:, 0]
    row, layout = flat // strain.size, flat % strain.size
    number = stage.number.body if stage.number else torch.zeros_like(stage.constraint)
    bodies = torch.stack([stage.source.body, stage.target.body, number]).index_select(1, row)
    scale = stage.terms.scale.take(row)
    push = strain.slope.take(flat) * scale
    # Turning the target is turning the source the other way about it, so both arms end at the source.
    arms = strain.source.centre.take(flat) - strain.poses.centre.take(bodies[:2] * strain.size + layout)
    torques = (push * arms.conj()).imag + stage.spin.take(row) * scale
    return _springs(layout, bodies, push, torques, scale, strain.residual.take(flat), stiffness.take(flat))


def _mobility(strain: Strain, stiffness: Tensor, contact: float) -> tuple[Tensor, Tensor]:
    """How easily each body slides along a unit direction n, as mean + Re(bias / n²)."""
    stage = strain.stage
    stiffness = stiffness * (stage.spin == 0)
    held = torch.stack([stiffness + 0j, stiffness * strain.slope.square()], 1)
    totals = torch.zeros(stage.count, 2, strain.size, dtype=held.dtype)
    trace, skew = totals.index_add_(0, stage.source.body, held).index_add_(0, stage.target.body, held).unbind(1)
    trace = trace.real + 2 * contact
    inverse = ~stage.frozen / (trace.square() - skew.abs().square())
    return trace * inverse, -skew * inverse


def _touch_points(strain: Strain, way: Tensor, normal: Tensor) -> Tensor:
    """The deepest corner of whichever piece does not own the face that the pair parts along."""
    contacts, on_second = strain.contacts, (way == 2) | (way == 3)
    piece = torch.where(on_second, contacts.second, contacts.first)
    box = picked(strain.boxes, piece, piece * strain.size + contacts.layout)
    inward = torch.where(on_second, normal, -normal) * box.heading.conj()
    x, y = (torch.tanh(50 * part) for part in (inward.real, inward.imag))  # mid-face where faces are parallel
    return torch.add(box.centre, box.heading * torch.complex(x * box.core.real, y * box.core.imag))


def contact_springs(strain: Strain, rows: Tensor, weight: Tensor, firmness: Firmness) -> Springs:
    """Each pair parts the way that costs least: two things on one wall slide along it, however deep they overlap."""
    stage, contacts = strain.stage, strain.contacts
    pieces = torch.stack([contacts.first, contacts.second])
    bodies = stage.box.body[pieces]
    flat = bodies * strain.size + contacts.layout
    mean, bias = (field.take(flat).sum(0) for field in _mobility(strain, rows, firmness.contact))
    bias = bias * ~stage.is_wall[pieces].any(0) * 0.97
    depths, normals = contacts.ways
    ease = mean + (bias * normals.square().conj()).real + 1e-30
    way = (depths.clamp(min=0).square() / ease + 1e-9 * depths).min(0, keepdim=True).indices
    depth, normal = depths.gather(0, way)[0], normals.gather(0, way)[0]
    stiffness = torch.full_like(depth, firmness.contact)
    if len(weight) and stage.has_space.any():
        place = contacts.constraint, contacts.layout
        brittle = weight.expand(-1, strain.size)[place] / (strain.squared[place] + firmness.grip**2)
        stiffness = torch.where(contacts.constraint < 0, stiffness, brittle.clamp(max=0.7 * firmness.contact))
    zeros = torch.zeros_like(depth)
    torques = zeros.expand(2, -1)
    if stage.aims is not None:
        # Contacts twist nothing. But what aims at a point turns as it slides, and its corners swing with it.
        arms = _touch_points(strain, way[0], normal) - strain.poses.centre.take(flat)
        torques = (normal * arms.conj()).imag * stage.aims[bodies]
    bodies = torch.cat([bodies, torch.zeros_like(bodies[:1])])
    return _springs(contacts.layout, bodies, normal, torques, zeros, -depth, stiffness)


def solve_springs(springs: Springs, diagonal: Tensor, force: Tensor) -> Tensor:
    """The normal equations. `diagonal` and `force` are [layouts, unknowns], as is the step returned."""
    layouts, size = diagonal.shape
    weighted = springs.slopes * springs.stiffness[:, None]
    rows = springs.unknowns + (springs.layout * size)[:, None]
    force = force.ravel().index_add(0, rows.ravel(), (weighted * springs.residual[:, None]).ravel(), alpha=-1)
    products = weighted[:, :, None] * springs.slopes[:, None]
    if size <= 3 * MOST_DENSE_BODIES:
        matrix = torch.diag_embed(diagonal)
        matrix.view(-1).scatter_add_(0, (rows[:, :, None] * size + springs.unknowns[:, None]).ravel(), products.ravel())
        factor, _ = torch.linalg.cholesky_ex(matrix)
        half = torch.linalg.solve_triangular(factor, force.view(layouts, size, 1), upper=False)
        return torch.nan_to_num(torch.linalg.solve_triangular(factor.mT, half, upper=True)[..., 0], 0, 0, 0)
    moves = springs.unknowns >= 3
    spring, one, two = (moves[:, :, None] & moves[:, None] & (products != 0)).cpu().numpy().nonzero()
    index, every = rows.cpu().numpy(), np.arange(layouts * size)
    values = np.concatenate([products.cpu().numpy()[spring, one, two], diagonal.cpu().numpy().ravel()])
    places = np.concatenate([index[spring, one], every]), np.concatenate([index[spring, two], every])
    sparse = scipy.sparse.csc_array((values, places))
    factors = scipy.sparse.linalg.splu(sparse, "MMD_AT_PLUS_A", 0.0, options={"SymmetricMode": True})
    return torch.as_tensor(factors.solve(force.cpu().numpy())).view(layouts, size).nan_to_num_(0, 0, 0)


def per_unknown(position: Tensor, yaw: Tensor) -> Tensor:
    """[bodies, layouts] values as [layouts, unknowns]."""
    return torch.stack([position.expand_as(yaw).T, position.expand_as(yaw).T, yaw.T], 2).flatten(1)


def per_body(step: Tensor) -> tuple[Tensor, Tensor]:
    x, y, yaw = step.view(len(step), -1, 3).permute(2, 1, 0).contiguous()
    return torch.complex(x, y), yaw


def stepped(
    strain: Strain, weight: Tensor, firmness: Firmness, extra: Springs | None = None, still: Tensor | None = None
) -> Poses:
    """The layouts one step on. `extra` springs act as well, and the bodies that are `still` do not move."""
    stage, poses = strain.stage, strain.poses
    # A default or preference that has given lets go, so that it squeezes nothing that was asked for.
    weight = torch.where(stage.is_minor & (strain.squared > (2 * firmness.grip) ** 2), 0.1 * weight, weight)
    rows = row_stiffness(strain, weight, firmness.grip)
    parts = [row_springs(strain, rows), *([extra] if extra else [])]
    if firmness.contact and len(strain.contacts.depth):
        parts.append(contact_springs(strain, rows, weight, firmness))
    springs = Springs(*(torch.cat(fields) for fields in zip(*parts, strict=True))) if parts[1:] else parts[0]
    square = SQUARENESS * stage.unturned / (strain.crooked.square() + firmness.grip**2)
    damping = (stage.frozen if still is None else still).double() * RIGID + firmness.damping
    force = per_unknown(torch.zeros_like(square), -square * strain.crooked)
    shift, turn = per_body(solve_springs(springs, per_unknown(damping, damping + square), force))
    return Poses(poses.centre + shift, poses.heading * torch.exp(1j * turn.clamp_(-LONGEST_TURN, LONGEST_TURN)))


def relax(stage: Stage, poses: Poses, schedule: Iterable[Firmness], weight: Tensor | None = None) -> Strain:
    """A step at each firmness in turn. `weight` replaces the demands' own, for all layouts or for each."""
    strain, rested = Strain(stage, poses), None
    for firmness in schedule:
        if firmness != rested:
            before, poses = strain.poses, stepped(strain, stage.weight if weight is None else weight, firmness)
            strain = Strain(stage, poses, give=firmness.give)
            if float(((poses.centre - before.centre).abs() + (poses.heading - before.heading).abs()).max()) < STILL:
                rested = firmness
    return strain
