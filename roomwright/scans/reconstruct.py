"""From a group of level scans to closed meshes: guess, match, borrow, guess together, and fit to the points."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import count

import numpy as np
from numpy.typing import NDArray

from roomwright.scans.borrow import designs, guess
from roomwright.scans.clean import without_scraps
from roomwright.scans.cloud import Cloud, dot
from roomwright.scans.evidence import Evidence
from roomwright.scans.field import Field, Prior
from roomwright.scans.frame import Array, facing_yaw, square_yaw
from roomwright.scans.surface import Faces, closed_mesh, vertex_normals

LARGEST_SET = 9
GUESSES = 8

Progress = Callable[[float], None]


class Source(IntEnum):
    """Where a vertex comes from: this scan, another instance or the mirror half, or the model alone."""

    OBSERVED = 0
    BORROWED = 1
    GENERATED = 2


@dataclass(frozen=True)
class Reconstruction:
    """A closed mesh facing `yaw`. `fit` is its own points' mean distance from it, and `twins` the scans it drew on."""

    vertices: Array
    faces: Faces
    sources: NDArray[np.uint8]
    yaw: float
    fit: float
    twins: list[int]

    def share(self, source: Source) -> float:
        return float((self.sources == source).mean())


def first_look(prior: Prior, cloud: Cloud) -> Evidence:
    """A scan by itself: rid of what its guessed shape disowns, with its normals turned outwards."""
    seen = guess(prior, cloud, square_yaw(cloud.points))
    kept = without_scraps(cloud, seen.field)
    if len(kept) < 0.99 * len(cloud):
        seen = guess(prior, kept, square_yaw(kept.points))
    return Evidence(kept.facing_out(seen.field), seen.field)


def _finished(own: Cloud, gathered: Cloud, field: Field, twins: list[int]) -> Reconstruction:
    vertices, faces = closed_mesh(field, gathered)
    sources = np.full(len(vertices), Source.GENERATED, np.uint8)
    reach = max(0.012 * field.frame.size, own.spacing)
    for source, cloud in (Source.BORROWED, gathered), (Source.OBSERVED, own):
        sources[cloud.tree.query(vertices, distance_upper_bound=reach)[0] < np.inf] = source
    surface = Cloud(vertices, vertex_normals(vertices, faces), 0.0)
    nearest = surface[surface.tree.query(own.points[:2000])[1]]
    fit = float(np.abs(dot(own.points[:2000] - nearest.points, nearest.normals)).mean())
    return Reconstruction(vertices, faces, sources, facing_yaw(vertices, field.frame.yaw), fit, twins)


def sets_of(size: int) -> list[range]:
    """A large group cut into even sets of up to LARGEST_SET, each of which is reconstructed by itself."""
    return [range(part[0], part[-1] + 1) for part in np.array_split(np.arange(size), -(-size // LARGEST_SET))]


def reconstruct(prior: Prior, clouds: Sequence[Cloud], progress: Progress = lambda _: None) -> list[Reconstruction]:
    """A mesh for each cleaned scan, in its coordinates."""
    ticks = count()

    def tick() -> None:
        progress(min(next(ticks) / (4 * len(clouds)), 0.99))

    scans = []
    for cloud in clouds:
        tick()
        scans.append(first_look(prior, cloud))
    results = {}
    for design in designs(prior, scans, tick):
        members = list(design.members)
        gathered = [design.lend(index, scans) for index in members]
        fields = prior.complete([cloud.points for cloud in gathered], [design.yaw_of(i) for i in members], GUESSES)
        for index, cloud, field in zip(members, gathered, fields, strict=True):
            tick()
            results[index] = _finished(scans[index].cloud, cloud, field, sorted(set(members) - {index}))
    return [results[index] for index in range(len(clouds))]
