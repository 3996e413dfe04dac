"""How much work a solve may do."""

import math
import threading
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
    cut_short: threading.Event = field(default_factory=threading.Event)  # set once any part of it has expired

    def scaled(self, factor: float) -> "Budget":
        return replace(self, scale=self.scale * factor)

    def keeping_back(self, seconds: float) -> "Budget":
        """One that expires so much sooner, or by a third of the time that is left if that is less."""
        return replace(self, deadline=self.deadline - min(seconds, max(self.deadline - time.monotonic(), 0) / 3))

    def for_a_fix(self) -> "Budget":
        """The same when a fix is tested as when it is applied, so that what was promised is found again."""
        return replace(self, rng=np.random.default_rng(0), scale=0.4)

    @property
    def expired(self) -> bool:
        self.report()
        if expired := time.monotonic() > self.deadline:
            self.cut_short.set()
        return expired
