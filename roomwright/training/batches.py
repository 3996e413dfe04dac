"""Batches of scans with the fields that they should be completed to, singly or in pairs."""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from roomwright.models.points import Observations
from roomwright.scans.frame import QUARTER, Array, Frame, Mask, facing_yaw, square_yaw, thinned, turn
from roomwright.training import simulate, untidy
from roomwright.training.shapes import Shape
from roomwright.training.simulate import Random
from roomwright.training.variants import Variant

# How often a piece is an artist's own, a graft, or the catalogue's.
ORIGIN_WEIGHTS = {"artist": 0.22, "graft": 0.2, "catalogue": 0.58}
FAMILY_WEIGHTS = {"chair": 3.6, "table": 2.0, "sofa": 1.3, "storage": 1.7, "bed": 0.8, "lamp": 0.3, "other": 0.3}
# The shares of scans that have borrowed from twins and mirror images, and that have a real sensor's faults.
MERGED_SHARE, UNTIDY_SHARE = 0.45, 0.5
# Clutter that lies this near the true surface, as a share of the size, does no harm and is not labelled.
HARMLESS = 0.015


class Example(NamedTuple):
    """A scan in metres, which of its points are clutter, its frame, and the piece that it is of."""

    points: Array
    clutter: Mask
    frame: Frame
    variant: Variant


@dataclass(frozen=True)
class Batch:
    """`clutter` labels the observations' points, and `alike` [instances, instances] the pairs of one design."""

    observations: Observations
    fields: Tensor
    clutter: Tensor
    alike: Tensor
    group: int


class BatchMaker:
    def __init__(self, shapes: list[Shape], resolution: int, negative_share: float) -> None:
        self.shapes, self.resolution, self.negative_share = shapes, resolution, negative_share
        self.states: dict[str, list[Shape]] = defaultdict(list)
        self.relatives: dict[str, list[Shape]] = defaultdict(list)
        for shape in shapes:
            self.states[shape.identity].append(shape)
            self.relatives[shape.family].append(shape)
        counts = Counter((shape.family, shape.origin) for shape in shapes)
        weights = np.array(
            [
                FAMILY_WEIGHTS[shape.family] * ORIGIN_WEIGHTS[shape.origin] / counts[shape.family, shape.origin]
                for shape in shapes
            ]
        )
        self.cumulative = np.cumsum(weights / weights.sum())[:-1]

    def _pick(self, rng: Random) -> Shape:
        return self.shapes[np.searchsorted(self.cumulative, rng.random())]

    def _lookalike(self, variant: Variant, rng: Random) -> Variant:
        """Another piece of the family, of nearly the same size: the wrong partner that is hardest to tell."""
        kin, size = self.relatives[variant.shape.family], variant.shape.extents * np.abs(variant.stretch)
        drawn = [Variant.draw(kin[index], rng) for index in rng.integers(len(kin), size=6)]
        return min(drawn, key=lambda other: np.abs(other.shape.extents * np.abs(other.stretch) - size).sum())

    def _partner(self, variant: Variant, rng: Random) -> Variant:
        if rng.random() < self.negative_share:
            return self._lookalike(variant, rng)
        states = self.states[variant.shape.identity]
        state = states[rng.integers(len(states))]
        return replace(variant, shape=state, stretch=variant.stretch * state.metres / variant.shape.metres)

    def _scan(self, shape: Shape, rng: Random, *, merged: bool) -> tuple[Array, Mask]:
        """A scan as it arrives, or, if `merged`, as it is after borrowing from partners and from its mirror image."""
        copies, faulty = rng.choice([1, 1, 1, 2, 3, 4]) if merged else 1, rng.random() < UNTIDY_SHARE
        parts = [simulate.partial_scan(shape, rng, int(rng.choice([700, 2000, 3000, 3000]))) for _ in range(copies)]
        if faulty:
            parts = [untidy.with_drift(untidy.with_losses(part, rng), rng) for part in parts]
        points = np.concatenate([part + rng.normal(0, 0.003, 3) for part in parts])
        if merged and rng.random() < 0.85:
            for axis in shape.mirror_axes[: rng.choice([1, 2, 2])]:
                image = points * np.where(np.arange(3) == axis, -1, 1)
                image[:, axis] += rng.normal(0, 0.006)
                points = np.concatenate([points, image])
        points = thinned(points, 6000)
        scraps = points[:0]
        # Most clutter is gone by the time that scans are merged.
        if faulty and rng.random() < (0.2 if merged else 0.9):
            scraps = untidy.clutter(shape, points, partial(self._pick, rng), rng)
        labels = np.concatenate([np.zeros(len(points), bool), shape.distances(scraps) > HARMLESS])
        return simulate.with_noise(np.concatenate([points, scraps]), rng, rng.uniform(0.001, 0.006)), labels

    def variants(self, size: int, rng: Random) -> list[Variant]:
        """A piece and its partners, each the same piece but for the share that are negative."""
        first = Variant.draw(self._pick(rng), rng)
        return [first, *(self._partner(first, rng) for _ in range(size - 1))]

    def _group(self, size: int, rng: Random) -> list[Example]:
        examples: list[Example] = []
        for variant in self.variants(size, rng):
            merged = rng.random() < MERGED_SHARE
            points, clutter = self._scan(variant.shape, rng, merged=merged)
            points = variant.place(points)
            # A mirror plane gives the true heading; a raw scan has only its own estimate, made from any start.
            spin = rng.uniform(0, QUARTER)
            yaw = rng.normal(0, 0.02) if merged else square_yaw(turn(points, spin)) - spin
            if examples and rng.random() < 0.92:
                yaw += QUARTER * round((examples[0].frame.yaw - yaw) / QUARTER)
            else:
                yaw = facing_yaw(points, yaw)
            padding = rng.uniform(0.1, 0.24) if merged else rng.uniform(0.16, 0.26)
            examples.append(Example(points, clutter, Frame.around(points, yaw, padding), variant))
        return examples

    def examples(self, instances: int, group: int, rng: Random) -> list[Example]:
        return [example for _ in range(instances // group) for example in self._group(group, rng)]

    def gathered(self, examples: list[Example], group: int) -> Batch:
        scans, clutter, frames, variants = zip(*examples, strict=True)
        fields = torch.stack([each.variant.field(each.frame, self.resolution) for each in examples])
        # A variant's lift is drawn at random, so only copies share it.
        designs = [(variant.shape.identity, variant.lift) for variant in variants]
        alike = torch.tensor([[first == second for second in designs] for first in designs])
        labels = torch.from_numpy(np.concatenate(clutter))
        return Batch(Observations.of(scans, frames), fields, labels, alike, group)

    def batch(self, instances: int, group: int, rng: Random) -> Batch:
        return self.gathered(self.examples(instances, group, rng), group)
