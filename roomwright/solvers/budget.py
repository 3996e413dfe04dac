"""How much work a solve may do."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from roomwright.solvers.config import Config


@dataclass
class Budget:
    """Work is counted in rounds of proposals, so that a seed gives the same layout on a busy machine.

    `scale` multiplies the rounds that `config` allows. The `deadline`, on `time.monotonic`, is only a backstop.
    `report` hears of progress, and may raise to cancel.
    """

    rng: np.random.Generator
    deadline: float = math.inf
    report: Callable[[], None] = lambda: None
    scale: float = 1.0
    config: Config = field(default_factory=Config)

    def scaled(self, factor: float) -> "Budget":
        return replace(self, scale=self.scale * factor)

    def for_a_fix(self) -> "Budget":
        """The same when a fix is tested as when it is applied, so that what was promised is found again."""
        return replace(self, rng=np.random.default_rng(0), scale=0.4)

    @property
    def expired(self) -> bool:
        self.report()
        return time.monotonic() > self.deadline
