"""Batches of scans with the fields that they should be completed to, singly or in pairs."""

from collections import Counter, defaultdict
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from roomwright.models.points import Observations
from roomwright.scans.frame import QUARTER, Array, Frame, facing_yaw, square_yaw, thinned, turn
from roomwright.training import simulate
from roomwright.training.shapes import FIELD_MARGIN, Shape
from roomwright.training.simulate import Random

ARTIST_SHARE = 0.27
FAMILY_WEIGHTS = {"chair": 3.8, "table": 2.0, "sofa": 1.4, "storage": 1.3, "bed": 0.8, "lamp": 0.35, "other": 0.35}


@dataclass(frozen=True)
class Variant:
    """A shape restyled: stretched or mirrored along each axis, its middle raised or lowered, and its top tapered."""

    shape: Shape
    stretch: Array
    lift: float
    taper: float

    @classmethod
    def draw(cls, shape: Shape, rng: Random) -> "Variant":
        stretch = shape.metres * np.exp(rng.normal(0, 0.1, 3) + rng.normal(0, 0.12)) * (rng.choice([-1, 1]), 1, 1)
        return cls(shape, stretch, rng.uniform(-0.35, 0.35), rng.normal(0, 0.1) * (rng.random() < 0.3))

    def place(self, points: Array) -> Array:
        """From the shape's own coordinates to metres."""
        height = self.shape.extents[2]
        level = np.clip(points[:, 2] / height, 0, 1)
        raised = points[:, 2] + height * (level / (1 + self.lift * (1 - level)) - level)
        return np.asarray(np.column_stack([points[:, :2] * (1 + self.taper * level[:, None]), raised]) * self.stretch)

    def field(self, frame: Frame, resolution: int) -> Tensor:
        """The restyled shape's field at the centres of the frame's voxels."""
        extents, steps = self.shape.extents, (np.arange(resolution) + 0.5) / resolution
        x, y, z = (frame.low + steps[:, None] * (frame.high - frame.low)).T
        plan = turn(np.stack(np.broadcast_arrays(x[:, None], y, 0.0), -1), frame.yaw) / self.stretch
        raised = np.clip(z / self.stretch[2] / extents[2], 0, 1)
        level = raised * (1 + self.lift) / (1 + self.lift * raised)
        half, nodes = extents / 2 + FIELD_MARGIN, len(self.shape.field)
        # Heights are interpolated first, then each level in the plane: several times quicker than sampling in 3D.
        rows = (z / self.stretch[2] + extents[2] * (level - raised) + FIELD_MARGIN) / (2 * half[2]) * (nodes - 1)
        weights = (1 - np.abs(rows[:, None] - np.arange(nodes))).clip(0).astype(np.float32) / 127
        emptiness = weights @ (127 - self.shape.field.astype(np.float32)).reshape(-1, nodes).T
        across = (plan[..., 1::-1] / half[1::-1]).astype(np.float32)
        grid = across / (1 + self.taper * level).astype(np.float32)[:, None, None, None]
        slices = torch.from_numpy(emptiness).view(resolution, 1, nodes, nodes)
        return 1 - functional.grid_sample(slices, torch.from_numpy(grid), align_corners=True)[:, 0].permute(1, 2, 0)


Member = tuple[Array, Frame, Variant]


@dataclass(frozen=True)
class Batch:
    observations: Observations
    fields: Tensor
    group: int


class BatchMaker:
    def __init__(self, shapes: list[Shape], resolution: int, negative_share: float) -> None:
        self.shapes, self.resolution, self.negative_share = shapes, resolution, negative_share
        self.states: dict[str, list[Shape]] = defaultdict(list)
        for shape in shapes:
            self.states[shape.identity].append(shape)
        counts = Counter((shape.family, shape.procedural) for shape in shapes)
        weights = np.array(
            [
                FAMILY_WEIGHTS[shape.family]
                * (1 - ARTIST_SHARE if shape.procedural else ARTIST_SHARE)
                / counts[shape.family, shape.procedural]
                for shape in shapes
            ]
        )
        self.cumulative = np.cumsum(weights / weights.sum())[:-1]

    def _pick(self, rng: Random) -> Shape:
        return self.shapes[np.searchsorted(self.cumulative, rng.random())]

    def _partner(self, variant: Variant, rng: Random) -> Variant:
        if rng.random() < self.negative_share:
            return Variant.draw(self._pick(rng), rng)
        states = self.states[variant.shape.identity]
        state = states[rng.integers(len(states))]
        return Variant(state, variant.stretch * state.metres / variant.shape.metres, variant.lift, variant.taper)

    def _scan(self, shape: Shape, rng: Random, *, merged: bool) -> Array:
        """A scan as it arrives, or, if `merged`, as it is after borrowing from partners and from its mirror image."""
        copies = rng.choice([1, 1, 2, 2, 3]) if merged else 1
        parts = [simulate.partial_scan(shape, rng, int(rng.choice([700, 2000, 3000, 3000]))) for _ in range(copies)]
        points = np.concatenate([part + rng.normal(0, 0.003, 3) for part in parts])
        if merged and rng.random() < 0.85:
            for axis in shape.mirror_axes[: rng.choice([1, 2, 2])]:
                image = points * np.where(np.arange(3) == axis, -1, 1)
                image[:, axis] += rng.normal(0, 0.006)
                points = np.concatenate([points, image])
        points = thinned(points, 6000)
        extras = [points]
        if rng.random() < 0.1:
            extras.append(simulate.strays(points, rng, rng.uniform(0, 0.004)))
        if not merged and rng.random() < 0.06:
            extras.append(simulate.floor_scrap(shape, rng, len(points) // 12))
        if not merged and rng.random() < 0.1:
            extras.append(simulate.neighbour_scrap(shape, self._pick(rng), rng, len(points) // 10))
        return simulate.with_noise(np.concatenate(extras), rng, rng.uniform(0.001, 0.007))

    def variants(self, size: int, rng: Random) -> list[Variant]:
        """A piece and its partners, each the same piece but for the share that are negative."""
        first = Variant.draw(self._pick(rng), rng)
        return [first, *(self._partner(first, rng) for _ in range(size - 1))]

    def _group(self, size: int, rng: Random) -> list[Member]:
        merged = rng.random() < (0.5 if size == 1 else 0.15)
        members: list[Member] = []
        for variant in self.variants(size, rng):
            points = variant.place(self._scan(variant.shape, rng, merged=merged))
            # A mirror plane gives the true heading; a raw scan has only its own estimate, made from any start.
            spin = rng.uniform(0, QUARTER)
            yaw = rng.normal(0, 0.02) if merged else square_yaw(turn(points, spin)) - spin
            if members and rng.random() < 0.9:
                yaw += QUARTER * round((members[0][1].yaw - yaw) / QUARTER)
            else:
                yaw = facing_yaw(points, yaw)
            padding = rng.uniform(0.08, 0.22) if merged else rng.uniform(0.16, 0.26)
            members.append((points, Frame.around(points, yaw, padding), variant))
        return members

    def _members(self, instances: int, group: int, rng: Random) -> list[Member]:
        return [member for _ in range(instances // group) for member in self._group(group, rng)]

    def _gathered(self, members: list[Member], group: int) -> Batch:
        scans, frames, _ = zip(*members, strict=True)
        fields = torch.stack([variant.field(frame, self.resolution) for _, frame, variant in members])
        return Batch(Observations.of(scans, frames), fields, group)

    def batch(self, instances: int, group: int, rng: Random) -> Batch:
        return self._gathered(self._members(instances, group, rng), group)
