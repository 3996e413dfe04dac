"""What the stated relations leave open: the motions that change none of them."""

import numpy as np

from roomwright.constraints.measures import UNBOUNDED
from roomwright.geometry.boxes import Array
from roomwright.solvers.arrays import Poses, to_device, to_host
from roomwright.solvers.config import Config
from roomwright.solvers.evaluation import Evaluation
from roomwright.solvers.gauss_newton import Linearization, residual_entries
from roomwright.solvers.subproblem import Subproblem

PROBES = 3
SLACK = 1e-8
MOVES = 1e-3


class Nullspace:
    """Random motions f of one layout, projected onto the nullspace of its equalities: δ = ε (JᵀJ + εI)⁻¹ f.

    `shift` and `turn` are [bodies, probes]. Bodies that nothing turns do not turn.
    """

    def __init__(self, subproblem: Subproblem, poses: Poses, config: Config) -> None:
        sub, evaluation = subproblem, Evaluation(subproblem, poses.layouts([0] * PROBES), None)
        binding = sub.is_binding[sub.constraint] & sub.is_exact
        binding &= sub.is_angle | (sub.terms.period >= UNBOUNDED)  # a lattice has other cells to move to
        entries = residual_entries(evaluation, binding[:, None].repeat(PROBES, 1), np.ones(evaluation.errors.shape))
        damping = SLACK + np.outer(sub.unturned, [0, 0, 1]).ravel()
        motions = np.random.default_rng(0).normal(size=(PROBES, 3 * sub.count)) * SLACK
        step = Linearization(evaluation, [entries], config).solve(
            *map(to_device, (np.ones(len(entries.layout)), damping, motions))
        )
        x, y, self.turn = to_host(step).reshape(PROBES, -1, 3).T
        self.shift, self.centre = x + 1j * y, evaluation.poses.centre

    def _velocity(self, body: Array, point: Array) -> Array:
        return self.shift[body] + 1j * self.turn[body] * (point - self.centre[body])

    def locked(self, one: Array, two: Array) -> Array:
        """For pairs of bodies, whether the relations fix the one's place relative to the other."""
        point = self.centre[np.maximum(one, two)]
        return abs(self._velocity(one, point) - self._velocity(two, point)).max(-1) < MOVES

    def dimensions(self) -> Array:
        """For each body: 0 if it cannot slide, 1 along a line, 2 in any direction."""
        spread = abs((self.shift * np.roll(self.shift, 1, 1).conj()).imag).max(1)
        return 1 * (abs(self.shift).max(1) > MOVES) + (spread > MOVES**2 * 100)
