"""Draws a whole base from the catalogue for a seat or top whose legs nobody saw.

The mean of many possible legs is a faint haze, and the packaged denoiser is too small to grow a leg from that. The
haze does say where legs are likely, so bases are drawn with a probability that rises with their likeness to it.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from roomwright.catalog.meshes import furniture
from roomwright.scans.config import BASES, SAMPLING
from roomwright.scans.field import Field
from roomwright.scans.frame import FALLOFF, QUARTER, Array, turn
from roomwright.scans.support import holds
from roomwright.scans.surfaces import Faces, merged, surface_samples

# How many styles of each category lend their bases.
LENDERS = {
    "chair": 40, "office_chair": 8, "armchair": 10, "stool": 8, "table": 28, "round_table": 12, "coffee_table": 10,
    "desk": 10, "sofa": 6, "sideboard": 6,
}  # fmt: skip
# Bases are compared on a grid of this many cells, over a box in which the slab runs from -1 to 1 and the floor is 0.
CELLS, SPAN = (20, 20, 6), ((-1.4, 1.4), (-1.4, 1.4), (0.0, 0.8))


@dataclass(frozen=True)
class Slab:
    """The underside of a seat or top: its middle [3] and its half width, half depth and height above the floor [3]."""

    middle: Array
    scale: Array

    @classmethod
    def over(cls, plan: Array, height: float) -> "Slab":
        low, high = plan.min(0), plan.max(0)
        return cls(np.append((low + high) / 2, 0), np.append((high - low) / 2, height))

    def carried(self, points: Array) -> Array:
        """The points that are not on its base."""
        return np.asarray(points[points[:, 2] > BASES.base_top * self.scale[2]])


@dataclass(frozen=True)
class Base:
    """A catalogue model in its slab's coordinates, that slab's scale in metres, and a blurred picture of its base."""

    vertices: Array
    faces: Faces
    scale: Array
    picture: Array

    @classmethod
    def of(cls, category: str, style: int) -> "Base | None":
        vertices, faces = merged(furniture(category, style=style))
        points, normals = surface_samples(vertices, faces, 2500)
        size = np.ptp(vertices, axis=0)
        under = points[(normals[:, 2] < -0.8) & (points[:, 2] > 0.02 * size[2])]
        under = under[np.argsort(under[:, 2])]
        # The slab starts where faces that look down first become dense.
        counts = np.searchsorted(under[:, 2], under[:, 2] + 0.04 * size[2]) - np.arange(len(under))
        if not len(counts):
            return None
        first = int(np.argmax(counts > 0.7 * counts.max()))
        level = under[first : first + counts[first]]
        slab = Slab.over(level[:, :2], float(np.median(level[:, 2])))
        if (slab.scale[:2] < 0.25 * size[:2]).any():
            return None
        counted = np.histogramdd((points - slab.middle) / slab.scale, CELLS, SPAN)[0]
        picture = np.sqrt(ndimage.gaussian_filter(counted, (1, 1, 0.5)))
        return cls((vertices - slab.middle) / slab.scale, faces, slab.scale, picture) if picture.any() else None

    def points(self, slab: Slab, quarters: int, overlap: float) -> Array:
        """Its surface, turned and stretched to stand under `slab` and to reach `overlap` metres into it."""
        low = self.faces[self.vertices[self.faces, 2].min(1) < 0.9]
        points = surface_samples(turn(self.vertices, quarters * QUARTER) * slab.scale, low, 8000)[0]
        points = points[points[:, 2] < 0.97 * slab.scale[2]]
        return np.asarray(points * (1, 1, 1 + overlap / slab.scale[2]) + slab.middle)


@cache
def _catalogue() -> list[Base]:
    return [base for name, count in LENDERS.items() for style in range(count) if (base := Base.of(name, style))]


def slab_of(field: Field) -> Slab | None:
    """The lowest seat or top of a shape's largest piece, if that is clear of the floor."""
    size = field.frame.size
    pieces, count = ndimage.label(field.distances < SAMPLING.surface_level * size)
    if not count:
        return None
    solid = pieces == np.bincount(pieces.ravel())[1:].argmax() + 1
    sections = solid.sum((0, 1))
    level = int(np.argmax(sections > BASES.slab_section * sections.max()))
    height = field.frame.low[2] + (level + 0.5) * field.spacing[2] + SAMPLING.surface_level * size
    cells = np.argwhere(solid[:, :, level : level + 2].max(2))
    slab = Slab.over(field.frame.low[:2] + (cells + 0.5) * field.spacing[:2], height)
    return slab if height > BASES.shortest * size and slab.scale.min() > 0 else None


def is_unsupported(slab: Slab, field: Field, measured: Array) -> bool:
    """Whether neither the shape nor the measured points have anything to hold the slab up."""
    solid, knee = field.distances < SAMPLING.surface_level * field.frame.size, BASES.knee * slab.scale[2]
    below = solid[:, :, : int((knee - field.frame.low[2]) / field.spacing[2]) + 1].max(2)
    return bool(not holds(below, solid) and (measured[:, 2] < knee).mean() <= BASES.most_seen)


def _likeness(mean: Field, slab: Slab, measured: Array) -> Array:
    """[bases, quarter turns]: the correlation with the haze under the slab, less the differences in size."""
    steps = [np.linspace(*span, 2 * count + 1)[1::2] for span, count in zip(SPAN, CELLS, strict=True)]
    nodes = np.stack(np.meshgrid(*steps, indexing="ij"), -1) * slab.scale + slab.middle
    haze = 1 - mean.at(nodes) / (FALLOFF * mean.frame.size)
    haze += 0.3 * np.histogramdd((measured - slab.middle) / slab.scale, CELLS, SPAN)[0].clip(0, 2)
    pictures = np.array([base.picture.ravel() for base in _catalogue()])
    hazes = np.array([np.rot90(haze, -quarters).ravel() for quarters in range(4)])
    correlation = np.corrcoef(pictures, hazes + 1e-6 * np.arange(hazes.shape[1]) / hazes.shape[1])[:-4, -4:]
    scales = np.array([base.scale for base in _catalogue()])[:, None]
    stretch = np.abs(np.log(scales / slab.scale[np.array([[0, 1, 2], [1, 0, 2]] * 2)])).sum(-1)
    return np.asarray(correlation - BASES.stretch_cost * stretch - BASES.turning_cost * np.array([0, 1, 1, 1]))


def with_bases(samples: list[Field], mean: Field, slab: Slab, measured: Array, rng: np.random.Generator) -> list[Field]:
    """Each sample with what it has under `slab`, other than near `measured` points that it carries, replaced."""
    size, likeness = mean.frame.size, _likeness(mean, slab, measured)
    # The largest of logits plus Gumbel noise are draws from their softmax, without replacement.
    best = np.argsort(-(likeness.max(1) / BASES.temperature + rng.gumbel(size=len(likeness))))
    side, falloff = len(mean.distances), FALLOFF * size
    levels = min(side, int((slab.scale[2] + falloff - mean.frame.low[2]) / mean.spacing[2]))
    nodes = mean.frame.to_world((np.indices((side, side, levels)).transpose(1, 2, 3, 0) + 0.5) / side)
    from_points = KDTree(slab.carried(measured)).query(nodes, distance_upper_bound=1.5 * falloff, eps=0.5)[0]
    cleared = ((slab.scale[2] - nodes[..., 2]) / falloff - 0.5).clip(0, 1) * (from_points / falloff - 0.5).clip(0, 1)
    completed = []
    for sample, index in zip(samples, best, strict=False):
        points = _catalogue()[index].points(slab, int(likeness[index].argmax()), BASES.overlap * size)
        gaps = KDTree(points, balanced_tree=False).query(nodes, distance_upper_bound=2.5 * falloff, eps=0.3)[0]
        distances = sample.distances.copy()
        lower = distances[:, :, :levels]
        lower[:] = np.minimum(
            lower + cleared * (falloff - lower), falloff * np.tanh(gaps / falloff - BASES.girth / FALLOFF)
        )
        completed.append(Field(sample.frame, distances))
    return completed
