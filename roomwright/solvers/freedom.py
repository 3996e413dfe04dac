"""What the stated relations leave open: the motions that change none of them."""

import numpy as np
import torch
from torch import Tensor

from roomwright.constraints.measures import UNBOUNDED
from roomwright.solvers.newton import RIGID, per_body, per_unknown, row_springs, solve_springs
from roomwright.solvers.stage import Poses, Stage, tensor
from roomwright.solvers.strain import Strain

PROBES = 3
SLACK = 1e-8
MOVES = 1e-3


class Freedom:
    """Random pushes on one layout, less the part that the relations resist. Bodies that nothing turns do not turn."""

    def __init__(self, stage: Stage, poses: Poses, layout: int = 0) -> None:
        strain = Strain(stage, poses.layouts(torch.full((PROBES,), layout)))
        binding = (~stage.is_prior & (stage.options == 1))[stage.constraint] & stage.exact
        binding &= (stage.spin > 0) | (stage.terms.period >= UNBOUNDED)  # a grid has other cells to hop to
        springs = row_springs(strain, binding.double().expand(-1, PROBES))
        springs = springs._replace(residual=torch.zeros_like(springs.residual))
        sliding = (stage.frozen * RIGID + SLACK).double().expand(-1, PROBES)
        pushes = tensor(np.random.default_rng(0).normal(size=(PROBES, 3 * stage.count))) * SLACK
        step = solve_springs(springs, per_unknown(sliding, sliding + stage.unturned), pushes)
        self.shift, self.turn = per_body(step)
        self.centre = strain.poses.centre

    def _velocity(self, body: Tensor, point: Tensor) -> Tensor:
        return self.shift[body] + 1j * self.turn[body] * (point[:, None] - self.centre[body])

    def locked(self, one: Tensor, two: Tensor) -> Tensor:
        """For pairs of bodies, whether the relations fix the one's place relative to the other."""
        point = self.centre[torch.maximum(one, two), 0]
        return (self._velocity(one, point) - self._velocity(two, point)).abs().amax(1) < MOVES

    def dimensions(self) -> Tensor:
        """For each body: 0 if it cannot slide, 1 along a line, 2 in any direction."""
        spread = (self.shift * self.shift.roll(1, 1).conj()).imag.abs().amax(1)
        return (self.shift.abs().amax(1) > MOVES).long() + (spread > MOVES**2 * 100).long()
