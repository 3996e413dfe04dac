"""How hard a solve may try."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np


@dataclass
class Budget:
    """`scale` multiplies the rounds that a search may take. `report` hears of progress, and may raise to cancel."""

    rng: np.random.Generator
    deadline: float = math.inf
    report: Callable[[], None] = lambda: None
    scale: float = 1.0
    unexplained: list[int] = field(default_factory=list)  # bodies in each search that failed for no reason it could see

    def scaled(self, factor: float) -> "Budget":
        return replace(self, scale=self.scale * factor)

    def for_a_fix(self) -> "Budget":
        """The same when a fix is tested as when it is applied, so that what was promised is found again."""
        return replace(self, rng=np.random.default_rng(0), scale=0.4)

    @property
    def expired(self) -> bool:
        self.report()
        return time.monotonic() > self.deadline
