"""Fits the catalogue's parametric model to a completed shape, by searching its categories, styles and dimensions."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from roomwright.catalog.categories import CATEGORIES, Category
from roomwright.catalog.meshes import Part, furniture
from roomwright.scans.config import SURFACE, TWIN
from roomwright.scans.frame import QUARTER, Array, turn
from roomwright.scans.meshing import Volume
from roomwright.scans.surfaces import Faces, merged, surface_samples
from roomwright.scans.transform import RigidTransform

# Categories that differ in their designs, and not only in their usual size.
SEARCHED = (
    "chair", "office_chair", "armchair", "stool", "bar_stool", "bench", "ottoman", "sofa", "loveseat", "corner_sofa",
    "table", "round_table", "cafe_table", "coffee_table", "side_table", "console_table", "desk", "double_bed",
    "single_bed", "bunk_bed", "crib", "cabinet", "wardrobe", "dresser", "nightstand", "sideboard", "tv_stand",
    "bookcase", "base_cabinet", "fridge", "toilet", "bathtub", "bin", "floor_lamp", "table_lamp", "plant",
)  # fmt: skip
TRIED_CATEGORIES, SEARCH_SAMPLES, FINAL_SAMPLES = 10, 1500, 8000


@dataclass(frozen=True)
class CleanTwin:
    """`catalog.furniture(category, size, style)`, and the transform that lays it on the completed shape."""

    category: str
    style: int
    size: Array
    transform: RigidTransform

    @property
    def parts(self) -> list[Part]:
        return furniture(self.category, self.size.tolist(), self.style)

    def mesh(self) -> tuple[Array, Faces]:
        return merged(self.parts)

    def distances(self, points: Array) -> Array:
        """From points in the shape's frame to the twin's surface, in metres."""
        samples, normals = surface_samples(*self.mesh(), 5 * FINAL_SAMPLES)
        local = self.transform.inverse()(points)
        gaps, nearest = KDTree(samples).query(local)
        across = np.abs(((local - samples[nearest]) * normals[nearest]).sum(1))
        # The gap between samples is no distance from the surface.
        return np.asarray(np.maximum(across, gaps - 0.01 * self.size.max()))


class _Trial(NamedTuple):
    cost: float
    twin: CleanTwin


class _Target:
    """The completed shape, as a distance from anywhere and as points that a twin must pass near."""

    def __init__(self, volume: Volume, surface: Array, measured: Array) -> None:
        self.volume, self.surface, self.measured = volume, surface, measured
        self.low, self.high = surface.min(0) * (1, 1, 0), surface.max(0)
        self.outside = ndimage.distance_transform_edt(volume.distances >= SURFACE.offset, volume.voxel)

    def cost(self, samples: Array) -> float:
        """The Chamfer distance in metres, with measured points counting double. What is inside the solid is free."""
        places = (samples - self.volume.origin) / self.volume.voxel
        sticking_out = ndimage.map_coordinates(self.outside, places.T, order=0, mode="nearest")
        count = len(samples) // 5
        wanted = np.concatenate([self.surface[:count], self.measured[:count]])
        missing = KDTree(samples, balanced_tree=False).query(wanted, eps=0.3)[0]
        # The root mean square notices a missing arm or a wrong leg, which the mean hardly does.
        return float(sum(each.mean() + np.sqrt(np.square(each).mean()) for each in (sticking_out, missing)) / 4)

    def boxed(self, category: str, style: int, quarters: int) -> CleanTwin:
        size = (self.high - self.low)[[1, 0, 2] if quarters % 2 else [0, 1, 2]]
        middle = (self.low + self.high) / 2 * (1, 1, 0)
        return CleanTwin(category, style, size, RigidTransform(quarters * QUARTER, tuple(middle)))

    def tried(self, twin: CleanTwin, samples: int = SEARCH_SAMPLES) -> _Trial:
        vertices, faces = twin.mesh()
        if len(faces) > TWIN.most_faces:
            return _Trial(np.inf, twin)
        return _Trial(self.cost(twin.transform(surface_samples(vertices, faces, samples)[0])), twin)


def _plausible(size: Array) -> list[str]:
    """The categories whose usual size is nearest."""

    def apart(name: str) -> float:
        usual = np.array(CATEGORIES[name].size)
        return float(np.abs(np.log(np.sort(usual[:2]) / np.sort(size[:2]))).sum() + 2 * abs(np.log(usual[2] / size[2])))

    return sorted(SEARCHED, key=apart)[:TRIED_CATEGORIES]


def _resized(twin: CleanTwin, step: float) -> Iterator[CleanTwin]:
    """The twin with each of its four sides and its top moved in or out by `step` metres."""
    for axis, side in [(0, 1), (0, -1), (1, 1), (1, -1), (2, 0)]:
        for change in np.outer([step, -step], np.eye(3)[axis]):
            shift = twin.transform.shift + turn(side * change / 2, twin.transform.yaw)
            if (twin.size + change).min() > step:
                yield replace(twin, size=twin.size + change, transform=replace(twin.transform, shift=tuple(shift)))


def _with_best_size(target: _Target, twin: CleanTwin) -> _Trial:
    """Coordinate descent. A stretch stands in for rebuilding the model, which would add sampling noise."""
    unit = surface_samples(*twin.mesh(), 2 * SEARCH_SAMPLES)[0] / twin.size

    def stretched(other: CleanTwin) -> _Trial:
        return _Trial(target.cost(other.transform(unit * other.size)), other)

    best = stretched(twin)
    for step in twin.size.max() * np.array([0.04, 0.04, 0.02, 0.02, 0.01]):
        best = min([best, *map(stretched, _resized(best.twin, step))], key=lambda trial: trial.cost)
    return target.tried(replace(best.twin, size=best.twin.size.round(3)), FINAL_SAMPLES)


def _best(trials: list[_Trial], count: int) -> list[CleanTwin]:
    return [trial.twin for trial in sorted(trials, key=lambda trial: trial.cost)[:count]]


def fitted_twin(volume: Volume, surface: Array, measured: Array, category: Category | None, front: int) -> CleanTwin:
    """The twin nearest to a shape, given as points on its `surface` and the `measured` ones, both in a random order.

    It is of `category` if one is given. `front`, in quarter turns, decides between headings that fit alike.
    """
    target = _Target(volume, surface, measured)
    leads = []
    for name in [category.name] if category else _plausible(target.high - target.low):
        headings = [target.tried(target.boxed(name, 0, (front + turns) % 4)) for turns in range(4)]
        turns = int(np.argmin(np.array([trial.cost for trial in headings]) * [1, 1.1, 1.1, 1.1]))
        others = [target.tried(replace(headings[turns].twin, style=style)) for style in range(1, TWIN.trial_styles)]
        leads.append(min([headings[turns], *others], key=lambda trial: trial.cost))
    kinds, trials = _best(leads, TWIN.categories), list(leads)
    for kind in kinds:
        styles = range(TWIN.trial_styles, TWIN.styles // len(kinds))
        trials += [target.tried(replace(kind, style=style)) for style in styles]
    shortlist = [target.tried(twin, FINAL_SAMPLES) for twin in _best(trials, 4 * TWIN.finalists)]
    finalists = [_with_best_size(target, twin) for twin in _best(shortlist, TWIN.finalists)]
    return _best(finalists + shortlist, 1)[0]
