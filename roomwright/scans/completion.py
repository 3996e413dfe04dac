"""Generates whole shapes for a group, and chooses among the samples of each."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from roomwright.scans.bases import is_unsupported, slab_of, with_bases
from roomwright.scans.config import ARTICULATION, FITTING, Sampling
from roomwright.scans.field import Field, Generated, Observed, Prior
from roomwright.scans.fitting import bent
from roomwright.scans.frame import FALLOFF, QUARTER, Array
from roomwright.scans.free_space import carved, seen_space, unrefuted
from roomwright.scans.hints import MOST_VIEWS, Hints
from roomwright.scans.registration import rough_matches
from roomwright.scans.shapes import Shape
from roomwright.scans.support import is_stable


@dataclass(frozen=True)
class Completion:
    """`field` is the `chosen` one of the `samples`, fitted to the evidence. The mesh is to fit `points`."""

    field: Field
    chosen: Field
    samples: list[Field]
    points: Array
    base_drawn: bool

    def on_drawn_base(self, seed: int) -> "Completion | None":
        """The same with a base from the catalogue, for when only scraps of its own were measured."""
        if self.base_drawn or not (slab := slab_of(self.field)):
            return None
        field, *others = with_bases(
            [self.field, *self.samples[:2]], self.field, slab, self.points, np.random.default_rng(seed)
        )
        return Completion(field, field, [field, *others], slab.carried(self.points), base_drawn=True)

    def uncertainty(self, points: Array) -> Array:
        """How far the other samples' surfaces lie from points on the chosen one, in metres: their root mean square."""
        return np.asarray(
            np.sqrt(np.square([sample.at(points) - self.chosen.at(points) for sample in self.samples]).mean(0))
        )


def _pooled_hints(shape: Shape, hints: Sequence[Hints]) -> Hints:
    known = [hints[number].moved(member.transform) for number, member in shape.members.items()]
    views = [view for each in known for view in each.views]
    return Hints(views[:MOST_VIEWS], next((each.text for each in known if each.text is not None), None))


def _quarters(shapes: Sequence[Shape]) -> list[int]:
    """How many quarter turns make each shape face as the most similar earlier one does.

    Coupled attention looks at like places, so it needs that much. It needs no alignment, and no proof of a match.
    """
    quarters = [0]
    for index, shape in enumerate(shapes[1:], 1):
        nearest = min(range(index), key=lambda other: abs(shapes[other].cluster.height - shape.cluster.height))
        match = rough_matches(shapes[nearest].cluster.whole, shape.cluster.whole)[0]
        between = shapes[nearest].from_cluster.after(match.transform).after(shape.from_cluster.inverse())
        quarters.append(quarters[nearest] - round(between.yaw / QUARTER))
    return quarters


def _cost(sample: Field, generated: Generated, shape: Shape, empty: Field | None, sampling: Sampling) -> float:
    """In shares of the size: the sample's distance from the others, plus what the evidence has against it."""
    size, cloud = sample.frame.size, shape.cloud[:1500]
    solid = sample.distances < sampling.surface_level * size
    if not solid.any():
        return np.inf
    skin = solid & (sample.distances > -sampling.surface_level * size)
    apart = [
        np.abs(other.distances[skin]).mean() + np.abs(sample.distances[np.abs(other.distances) < 0.01 * size]).mean()
        for other in generated.samples
        if other is not sample and np.abs(other.distances).min() < 0.01 * size
    ]
    misfit = np.abs(sample.at(cloud.points)).mean()
    surface = sample.frame.to_world((np.argwhere(skin & (sample.distances < 0))[::2] + 0.5) / len(skin))
    scans = list(shape.members.values())[:4]
    buried = np.mean([scan.sight.buried_by(transform.inverse()(surface)) for scan, transform in scans])
    in_sight = 0.0 if empty is None else empty.distances[solid].mean()
    volumes = np.bincount(ndimage.label(solid, np.ones((3, 3, 3)))[0].ravel())[1:]
    heights = sample.frame.low[2] + (np.arange(len(solid)) + 0.5) * sample.spacing[2]
    return float(
        (np.mean(apart or [0]) / 2 + sampling.misfit_weight * misfit) / size
        + sampling.seen_space_weight * (0.1 * buried + in_sight)
        + sampling.loose_weight * (1 - volumes.max() / volumes.sum())
        + sampling.toppling_cost * (not is_stable(solid, heights < 0.025 * size))
    )


def _without_props(sample: Field, shape: Shape) -> Field:
    """An open drawer hangs from its cabinet, though the model may take it for a desk and give it legs."""
    if not shape.carcass:
        return sample
    parts, size = shape.carcass.open_parts(shape.cluster.measured.cloud).points, sample.frame.size
    if not len(parts) or np.ptp(parts[:, 2]) > ARTICULATION.tallest_drawer * shape.cluster.height:
        return sample
    side = len(sample.distances)
    nodes = sample.frame.to_world((np.indices((side, side, 1)).reshape(3, -1).T + 0.5) / side)
    outside = shape.carcass.is_open(shape.from_cluster.inverse()(nodes)).reshape(side, side, 1)
    heights = sample.frame.low[2] + (np.arange(side) + 0.5) * sample.spacing[2]
    below = (parts[:, 2].min() - heights).clip(max=FALLOFF * size)
    return Field(sample.frame, np.where(outside & (below > 0), np.maximum(sample.distances, below), sample.distances))


def _chosen(generated: Generated, shape: Shape, hints: Sequence[Hints], sampling: Sampling, seed: int) -> Completion:
    watched = [
        (member.placed(), member.transform(stations))
        for number, member in shape.members.items()
        if (stations := hints[number].stations) is not None
    ]
    empty = seen_space(generated.mean, watched) if watched else None
    samples = generated.samples or [generated.mean]
    slab = slab_of(generated.mean) if generated.samples and sampling.bases else None
    drawn = slab is not None and is_unsupported(slab, generated.mean, shape.cloud.points)
    if slab and drawn:
        samples = with_bases(samples, generated.mean, slab, shape.cloud.points, np.random.default_rng(seed))
    samples = [_without_props(sample, shape) for sample in samples]
    generated = Generated(generated.mean, samples)
    best = min(samples, key=lambda sample: _cost(sample, generated, shape, empty, sampling))
    fitted = bent(best, shape.cloud[:6000])
    if empty is not None:
        own = [member.placed() for member in shape.members.values()]
        return Completion(carved(fitted, empty), best, samples, unrefuted(shape.cloud.points, own, empty), drawn)
    watchers = [member for member in shape.members.values() if len(member.scan.sight.views)][: FITTING.most_watchers]
    if likely := [(member.placed(), member.transform(member.scan.sight.stations[:6])) for member in watchers]:
        fitted = carved(fitted, seen_space(fitted, likely))
    return Completion(fitted, best, samples, shape.cloud.points, drawn)


def completed(prior: Prior, shapes: Sequence[Shape], hints: Sequence[Hints], sampling: Sampling) -> list[Completion]:
    """`hints` has an entry for every scan number."""
    quarters = _quarters(shapes) if sampling.coupled else [0] * len(shapes)
    subjects = [
        Observed(shape.cloud.points, shape.mirror_axes, turns, _pooled_hints(shape, hints))
        for shape, turns in zip(shapes, quarters, strict=True)
    ]
    generated = prior.generate(subjects, sampling)
    return [_chosen(each, shape, hints, sampling, prior.seed) for each, shape in zip(generated, shapes, strict=True)]
