"""Damped Gauss-Newton steps on a batch of layouts, with iteratively reweighted residuals.

A linearization fixes everything discrete: each constraint's option, the pairs of pieces that are near, and the axis
along which each pair parts. Its values are then v = v₀ + Jδ in the bodies' moves δ, and its residuals are
r = v - clip(v, low, high). Each step solves (JᵀKJ + damping·I) Δδ = -JᵀKr, on tensors of fixed shape and with no
branching.

A constraint's stiffness is k = weight / (r² + s²), which minimises weight·log(r² + s²) for the loss scale s. So it is a
brittle spring: very stiff while it holds, and nearly slack once it has given. A contact between solids is a plain
spring. Stiffening the contacts breaks the few constraints under most strain, and leaves the rest exact.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
import scipy.sparse
import scipy.sparse.linalg
import torch
from torch import Tensor

from roomwright.constraints.measures import DEGREES, UNBOUNDED
from roomwright.geometry.boxes import Array
from roomwright.solvers.arrays import Poses, to_device, to_host
from roomwright.solvers.config import Config, Penalty, Schedule
from roomwright.solvers.evaluation import Evaluation
from roomwright.solvers.subproblem import Subproblem

RIGID = 1e30
ANGLE_STIFFNESS = 10.0  # or furniture twists to fit
SIBLINGS = 0.1  # how far the errors of a constraint's other residuals slacken each one
SPACE_STIFFNESS = 0.7  # the most that a clear space has, as a share of a solid's
TOUCHING = 1e-9  # metres; a contact that has just been closed still holds
LONGEST_TURN = 1.6  # radians, for one linearization
STILL = 1e-6


class Entries(NamedTuple):
    """Linearised residuals, each in one layout. The first three fields are on the device, and the rest on the host.

    `push` is the complex gradient of `value` in the first body's position, and minus that in the second's. `torques`,
    [entries, 2], is its derivative in the first body's yaw, and minus that in the second's. `bodies`, [entries, 3], has
    those two and the shared number, of which `shared` times as much is taken from the value.
    The stiffness is at most `most` + `of_contact` times the penalty's contact stiffness.
    """

    value: Tensor
    push: Tensor
    torques: Tensor
    bodies: Array
    layout: Array
    constraint: Array
    shared: Array
    low: Array
    high: Array
    weight: Array
    most: Array
    of_contact: Array


def residual_entries(evaluation: Evaluation, acting: Array, weight: Array) -> Entries:
    """For the rows that `acting`, [rows, layouts], masks. `weight` is [constraints, layouts]."""
    sub, size, (row, layout) = evaluation.subproblem, evaluation.size, np.nonzero(acting)
    flat, scale, constraint = to_device(row * size + layout), sub.terms.scale[row], sub.constraint[row]
    bodies = np.stack([sub.source.body[row], sub.target.body[row], sub.number.body[row] if sub.number else 0 * row], 1)
    scales, spin = to_device(np.stack([scale, sub.is_angle[row] * scale * DEGREES])).unbind()
    push = evaluation.slope.take(flat) * scales
    # Turning the target is turning the source the other way about it, so both arms end at the source.
    centres = evaluation.on_device.centre.take(to_device(bodies[:, :2] * size + layout[:, None]))
    arms = evaluation.source.centre.take(flat)[:, None] - centres
    torques = (push[:, None] * arms.conj()).imag + spin[:, None]
    weights = weight[constraint, layout] * np.where(sub.is_angle[row], ANGLE_STIFFNESS, 1)
    limits = sub.terms.low[row] * scale, sub.terms.high[row] * scale, weights, np.full(len(row), RIGID), 0 * scale
    return Entries(evaluation.value.take(flat) * scales, push, torques, bodies, layout, constraint, scale, *limits)


def _ease(evaluation: Evaluation, residuals: Entries, penalty: Penalty, normals: Tensor) -> Tensor:
    """[pairs, ways]: how far a unit force along each normal n parts a pair, given the constraints on its two bodies.

    A body's stiffness matrix is Σ k ppᵀ over its residuals' pushes p. In complex form its compliance along n is
    (t - Re(b / n²)) / (t² - |b|²), where t = Σ k|p|² and b = Σ k p².
    """
    sub, pairs, size = evaluation.subproblem, evaluation.pairs, evaluation.size
    row, layout = np.nonzero(evaluation.acting_rows)
    error, push = to_host(evaluation.residual)[row, layout], to_host(residuals.push)
    held = (
        residuals.weight
        / (error**2 + penalty.loss_scale**2)
        * (~sub.is_angle[row] & (sub.is_exact[row] | (error != 0)))
    )
    cells, count = (residuals.bodies[:, :2] * size + layout[:, None]).ravel(), sub.count * size
    trace, real, imag = (
        np.bincount(cells, v.repeat(2), count) for v in (held, held * (push**2).real, held * (push**2).imag)
    )
    total, skew = trace + 2 * penalty.contact, real + 1j * imag
    inverse = ~sub.frozen.repeat(size) / (total**2 - abs(skew) ** 2)
    cells = sub.pieces.body[pairs.pieces] * size + pairs.layout[:, None]
    mean = (total * inverse)[cells].sum(1, keepdims=True) + 1e-30
    bias = 0.97 * (skew * inverse)[cells].sum(1, keepdims=True) * ~sub.is_wall[pairs.pieces].any(1, keepdims=True)
    return to_device(mean) - (to_device(bias.conj()) * normals.square()).real


def _contact_torques(evaluation: Evaluation, way: Tensor, normal: Tensor, bodies: Array) -> Tensor:
    """Contacts twist nothing. But what aims at a point turns as it slides, and its corners swing with it."""
    if not (aims := evaluation.subproblem.aims[bodies]).any():
        return to_device(np.zeros(bodies.shape))
    # The point of contact is the deepest corner of the piece that does not own the face, or mid-face if parallel.
    penetration, side = evaluation.penetration, (way // 2 == 1).long()
    centre, heading, half = torch.stack([penetration.centre, penetration.heading, penetration.half]).take_along_dim(
        side[None], 2
    )
    inward = torch.view_as_real(normal * (2 * side - 1) * heading.conj())
    point = centre + heading * torch.view_as_complex(torch.tanh(50 * inward) * torch.view_as_real(half))
    arms = point - to_device(evaluation.poses.centre[bodies, evaluation.pairs.layout[:, None]])
    return torch.mul((normal * arms.conj()).imag, to_device(aims))


def contact_entries(evaluation: Evaluation, residuals: Entries, weight: Array, penalty: Penalty) -> Entries:
    """One for each near pair, whose value is their gap along the axis on which they part with least energy.

    So two things on one wall slide along it, however deep they overlap.
    """
    sub, pairs, depths = evaluation.subproblem, evaluation.pairs, evaluation.penetration.depths
    normals, bodies = evaluation.penetration.normals(), sub.pieces.body[pairs.pieces]
    energy = depths.clamp(min=0).square() / _ease(evaluation, residuals, penalty, normals)
    way = torch.add(energy, depths, alpha=1e-9).argmin(1, keepdim=True)
    normal, zeros = normals.gather(1, way), np.zeros(len(bodies))
    # Pieces that are apart on both axes may pass each other's corners.
    acts = evaluation.acting_pairs & (evaluation.depths[:, :2].max(1) > 1e-4)
    is_space = pairs.constraint > 0
    return Entries(
        *(-depths.gather(1, way).squeeze(1), normal.squeeze(1), _contact_torques(evaluation, way, normal, bodies)),
        *(np.column_stack([bodies, 0 * pairs.layout]), pairs.layout, pairs.constraint, zeros),
        *(zeros + TOUCHING, zeros + UNBOUNDED, np.where(is_space, weight[pairs.constraint, pairs.layout], RIGID)),
        *(zeros, acts * np.where(is_space, SPACE_STIFFNESS, 1.0)),
    )


class Linearization:
    """The normal equations of some entries. There are three unknowns a body: x and y in metres, and yaw in radians.

    They are solved by dense Cholesky on the device, or, for many bodies, by sparse LU on the host.
    """

    def __init__(self, evaluation: Evaluation, parts: Sequence[Entries], config: Config, still: Array = None) -> None:
        sub, fields = evaluation.subproblem, list(zip(*parts, strict=True))
        entries = Entries._make([*map(torch.cat, fields[:3]), *map(np.concatenate, fields[3:])])
        self.poses, self.value, self.shape = evaluation.poses, entries.value, (evaluation.size, 3 * sub.count)
        limits = (
            entries.low,
            entries.high,
            entries.weight,
            entries.most,
            entries.of_contact,
            entries.low == entries.high,
        )
        self._low, self._high, self._weight, self._most, self._of_contact, self._exact = to_device(np.stack(limits))
        self._group = to_device(entries.constraint * evaluation.size + entries.layout)
        self._no_errors = to_device(np.zeros(evaluation.errors.size))

        xy, (first, second) = torch.view_as_real(entries.push), entries.torques.chunk(2, 1)
        self._slopes = torch.cat(
            [xy, first, -xy, -second, *([to_device(-entries.shared[:, None])] if sub.number else [])], 1
        )
        columns = (3 * entries.bodies[:, :, None] + np.arange(3)).reshape(-1, 9)[:, : self._slopes.shape[1]]
        unknowns = columns + entries.layout[:, None] * self.shape[1]
        self._unknowns, self.move = to_device(unknowns), to_device(np.zeros(self.shape))
        frozen = np.tile((sub.frozen if still is None else still).repeat(3), (evaluation.size, 1))
        self._frozen, self._jacobian = to_device(RIGID * frozen), None
        if sub.count <= config.most_dense_bodies:
            self._cells = to_device((unknowns[:, :, None] * self.shape[1] + columns[:, None]).ravel())
            self._products = (self._slopes[:, :, None] * self._slopes[:, None]).flatten(1)
        else:
            slopes, starts = (
                to_host(self._slopes) * ~frozen.ravel()[unknowns],
                np.arange(len(unknowns) + 1) * columns.shape[1],
            )
            self._jacobian = scipy.sparse.csr_array(
                (slopes.ravel(), unknowns.ravel().copy(), starts), (len(unknowns), frozen.size)
            )
            self._jacobian.eliminate_zeros()

    def solve(self, stiffness: Tensor, damping: Tensor | float, force: Tensor) -> Tensor:
        """δ, [layouts, unknowns], such that (JᵀKJ + damping·I) δ = force."""
        diagonal = self._frozen + damping
        if self._jacobian is None:
            matrix = torch.diag_embed(diagonal)
            matrix.view(-1).scatter_add_(0, self._cells, (self._products * stiffness[:, None]).view(-1))
            factor = torch.linalg.cholesky_ex(matrix).L
            half = torch.linalg.solve_triangular(factor, force[..., None], upper=False)
            return torch.nan_to_num(torch.linalg.solve_triangular(factor.mT, half, upper=True).squeeze(2), 0, 0, 0)
        acting = self._jacobian[active := np.flatnonzero(weights := to_host(stiffness))]
        sparse = acting.T @ scipy.sparse.diags_array(weights[active]) @ acting
        sparse = (sparse + scipy.sparse.diags_array(to_host(diagonal).ravel())).tocsc()
        factors = scipy.sparse.linalg.splu(sparse, "MMD_AT_PLUS_A", 0.0, options={"SymmetricMode": True})
        return to_device(factors.solve(to_host(force).ravel())).view(self.shape).nan_to_num_(0, 0, 0)

    def step(self, penalty: Penalty) -> None:
        residual = self.value - self.value.clamp(self._low, self._high)
        squared = residual.square()
        siblings = self._no_errors.index_add(0, self._group, squared).take(self._group)
        brittle = self._weight / squared.add_(siblings, alpha=SIBLINGS).add_(penalty.loss_scale**2)
        stiffness = brittle.clamp_(max=torch.add(self._most, self._of_contact, alpha=penalty.contact))
        stiffness *= torch.logical_or(residual, self._exact)
        force = torch.zeros_like(self.move).put_(self._unknowns, self._slopes * (stiffness * residual)[:, None], True)
        back = self.solve(stiffness, penalty.damping, force)
        self.move -= back
        self.value = self.value - torch.linalg.vecdot(self._slopes, back.take(self._unknowns))

    def stepped(self, penalties: Iterable[Penalty]) -> Poses:
        """The layouts after a step at each penalty in turn."""
        for penalty in penalties:
            self.step(penalty)
        x, y, yaw = to_host(self.move).reshape(self.shape[0], -1, 3).T
        turn = np.exp(1j * yaw.clip(-LONGEST_TURN, LONGEST_TURN))
        return Poses(self.poses.centre + x + 1j * y, self.poses.heading * turn)


def entries_of(evaluation: Evaluation, penalty: Penalty, weight: Array = None) -> list[Entries]:
    """The residuals', and the contacts' if there are any. `weight` replaces the constraints' own, in each layout."""
    sub = evaluation.subproblem
    # A prior or preference that has given lets go, so that it squeezes nothing that was asked for.
    has_given = sub.is_minor[:, None] & (evaluation.errors > 2 * penalty.loss_scale)
    weight = np.where(has_given, 0.1, 1.0) * (sub.weight[:, None] if weight is None else weight)
    residuals = residual_entries(evaluation, evaluation.acting_rows, weight)
    return (
        [residuals, contact_entries(evaluation, residuals, weight, penalty)] if len(evaluation.depth) else [residuals]
    )


def relax(
    subproblem: Subproblem,
    poses: Poses,
    schedule: Schedule,
    config: Config,
    weight: Array = None,
    interrupt: Callable[[], None] = lambda: None,
) -> Evaluation:
    """The layouts once a schedule of steps has been taken. Steps that have come to rest are not repeated.

    `interrupt` may raise to cancel.
    """
    rested = None
    for penalties in schedule:
        if penalties == rested:
            continue
        interrupt()
        margin = min(config.contact_margin, 1e3 * penalties[0].give) if penalties[0].contact else None
        evaluation = Evaluation(subproblem, poses, margin)
        poses = Linearization(evaluation, entries_of(evaluation, penalties[0], weight), config).stepped(penalties)
        if max(abs(new - old).max() for new, old in zip(poses, evaluation.poses, strict=True)) < STILL:
            rested = penalties
    return Evaluation(subproblem, poses)
