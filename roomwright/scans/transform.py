"""The motions of upright furniture: a turn about z and a shift, perhaps after a reflection."""

from dataclasses import dataclass, replace

import numpy as np

from roomwright.scans.frame import Array, turn


@dataclass(frozen=True)
class RigidTransform:
    """x is negated if `mirrored`; then comes a turn about z, then a shift."""

    yaw: float = 0.0
    shift: tuple[float, ...] = (0.0, 0.0, 0.0)
    mirrored: bool = False

    @classmethod
    def reflection(cls, yaw: float, through: Array) -> "RigidTransform":
        """Left for right, for an object at this yaw whose middle plane holds the point `through`."""
        across = np.array([np.cos(yaw), np.sin(yaw), 0])
        return cls(2 * yaw, tuple(2 * (through @ across) * across), True)

    def turned(self, vectors: Array) -> Array:
        return turn(vectors * (-1, 1, 1) if self.mirrored else vectors, self.yaw)

    def __call__(self, points: Array) -> Array:
        return self.turned(points) + self.shift

    def inverse(self) -> "RigidTransform":
        back = RigidTransform(self.yaw if self.mirrored else -self.yaw, mirrored=self.mirrored)
        return replace(back, shift=tuple(-back.turned(np.array(self.shift))))

    def after(self, first: "RigidTransform") -> "RigidTransform":
        yaw = self.yaw - first.yaw if self.mirrored else self.yaw + first.yaw
        return RigidTransform(yaw, tuple(self(np.array(first.shift))), self.mirrored != first.mirrored)
