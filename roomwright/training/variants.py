"""Random restyling of a shape, applied alike to its scans and to its distance fields."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from roomwright.scans.frame import Array, Frame, turn
from roomwright.training.shapes import DETAIL_MARGIN, FIELD_MARGIN, Shape
from roomwright.training.simulate import Random


@dataclass(frozen=True)
class Variant:
    """A shape stretched or mirrored along each axis, to metres, and bent by amounts that depend on height alone.

    `lift` raises or lowers its middle, `taper` widens its top, `splay` spreads its feet, and `lean` tips its upper
    half backwards.
    """

    shape: Shape
    stretch: Array
    lift: float = 0.0
    taper: float = 0.0
    splay: float = 0.0
    lean: float = 0.0

    @classmethod
    def draw(cls, shape: Shape, rng: Random) -> "Variant":
        stretch = shape.metres * np.exp(rng.normal(0, 0.1, 3) + rng.normal(0, 0.12)) * (rng.choice([-1, 1]), 1, 1)
        bendable = np.array([shape.family != "storage", shape.family in ("chair", "table"), shape.family == "chair"])
        taper, splay, lean = rng.normal((0, 0.05, 0.02), (0.1, 0.1, 0.07)) * (rng.random(3) < 0.3) * bendable
        return cls(shape, stretch, rng.uniform(-0.35, 0.35), taper, splay, lean)

    def _section(self, level: Array) -> tuple[Array, Array]:
        """The scale [n, 1] and shift [n, 2] of the level sections at these shares of the height."""
        scale = 1 + self.taper * level + self.splay * (1 - 2 * level).clip(0)
        return scale[:, None], np.outer((2 * level - 1).clip(0), (0, -self.lean))

    def place(self, points: Array) -> Array:
        """From the shape's own coordinates to metres."""
        height = self.shape.extents[2]
        level = np.clip(points[:, 2] / height, 0, 1)
        raised = points[:, 2] + height * (level / (1 + self.lift * (1 - level)) - level)
        scale, shift = self._section(level)
        return np.asarray(np.column_stack([points[:, :2] * scale + shift, raised]) * self.stretch)

    def field(self, frame: Frame, resolution: int) -> Tensor:
        """The restyled `Shape.field`, from -1 to 1, at the centres of the frame's voxels."""
        return self._resampled(self.shape.field, FIELD_MARGIN, frame, resolution)

    def detail(self, frame: Frame, resolution: int) -> Tensor:
        """The same of `Shape.detail`."""
        return self._resampled(self.shape.detail, DETAIL_MARGIN, frame, resolution)

    def _resampled(self, stored: NDArray[np.int8], margin: float, frame: Frame, resolution: int) -> Tensor:
        extents, steps = self.shape.extents, (np.arange(resolution) + 0.5) / resolution
        x, y, z = (frame.low + steps[:, None] * (frame.high - frame.low)).T
        plan = turn(np.stack(np.broadcast_arrays(x[:, None], y, 0.0), -1), frame.yaw) / self.stretch
        raised = np.clip(z / self.stretch[2] / extents[2], 0, 1)
        level = raised * (1 + self.lift) / (1 + self.lift * raised)
        half, nodes = extents / 2 + margin, len(stored)
        # Heights are interpolated first, then each level in the plane: several times quicker than sampling in 3D.
        rows = (z / self.stretch[2] + extents[2] * (level - raised) + margin) / (2 * half[2]) * (nodes - 1)
        weights = (1 - np.abs(rows[:, None] - np.arange(nodes))).clip(0).astype(np.float32) / 127
        emptiness = weights @ (127 - stored.astype(np.float32)).reshape(-1, nodes).T
        scale, shift = (part.astype(np.float32)[:, None, None, ::-1] for part in self._section(level))
        grid = (plan[..., 1::-1].astype(np.float32) - shift) / (scale * half[1::-1].astype(np.float32))
        slices = torch.from_numpy(emptiness).view(resolution, 1, nodes, nodes)
        return 1 - functional.grid_sample(slices, torch.from_numpy(grid), align_corners=True)[:, 0].permute(1, 2, 0)
