"""From a group of level scans to closed meshes: guess, match, borrow, guess together, and fit to the points."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import count

import numpy as np
from numpy.typing import NDArray

from roomwright.scans.borrow import Design, designs, guess
from roomwright.scans.clean import without_scraps
from roomwright.scans.cloud import Cloud, dot
from roomwright.scans.evidence import Evidence
from roomwright.scans.field import Field, Prior
from roomwright.scans.frame import QUARTER, Array, bounds, square_yaw, turn
from roomwright.scans.free_space import without_seen_space
from roomwright.scans.hints import Hints
from roomwright.scans.surface import Faces, closed_mesh, vertex_normals

LARGEST_SET = 9
GUESSES = 8
# How far off centre, as a share of the depth, the top fifth of a shape must lie to count as its back.
BACKREST_OFFSET = 0.12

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


def first_look(prior: Prior, number: int, cloud: Cloud) -> Design:
    """A scan by itself: rid of what its guessed shape disowns, with outward normals and its mirror planes."""
    seen = guess(prior, cloud, square_yaw(cloud.points))
    kept = without_scraps(cloud, seen.field)
    if len(kept) < 0.99 * len(cloud):
        seen = guess(prior, kept, square_yaw(kept.points))
    return Design.of_scan(prior, number, Evidence(kept.facing_out(seen.field), seen.field))


def completions(prior: Prior, design: Design) -> dict[int, Evidence]:
    """For each scan of a design, its own and borrowed points, and its shape as guessed together with the others'."""
    gathered = {number: design.lend(number) for number in design.members}
    yaws = [design.yaw_of(number) for number in gathered]
    guesses = GUESSES if len(gathered) == 1 else GUESSES // 2
    fields = prior.complete([cloud.points for cloud in gathered.values()], yaws, guesses)
    return {number: Evidence(gathered[number], field) for number, field in zip(gathered, fields, strict=True)}


def _front(field: Field, seen: Cloud) -> float:
    """The yaw that puts a backrest or headboard behind, or else that faces the long side which was better seen."""
    local = turn(field.surface[:4000], -field.frame.yaw)
    low, high = bounds(local)
    middle, extent = (low + high) / 2, high - low
    top = ((local[local[:, 2] >= high[2] - 0.2 * extent[2]] - middle) / (extent + 1e-9)).mean(0)[:2]
    if np.abs(top).max() > BACKREST_OFFSET:
        front = -top
    else:
        front = (turn(seen.points.mean(0), -field.frame.yaw) - middle)[:2] + 1e-9
        if max(extent[:2]) > 1.15 * min(extent[:2]):
            front[extent[:2].argmax()] = 0
    return field.frame.yaw + QUARTER * int(np.argmax([front[1], -front[0], -front[1], front[0]]))


def _finished(design: Design, number: int, complete: Evidence, front: float) -> Reconstruction:
    own, transform = design.members[number].scan.cloud, design.members[number].transform
    vertices, faces = closed_mesh(complete.field, complete.cloud)
    sources = np.full(len(vertices), Source.GENERATED, np.uint8)
    reach = max(0.012 * complete.size, own.spacing)
    for source, cloud in (Source.BORROWED, complete.cloud), (Source.OBSERVED, own):
        sources[cloud.tree.query(vertices, distance_upper_bound=reach)[0] < np.inf] = source
    surface = Cloud(vertices, vertex_normals(vertices, faces), 0.0)
    nearest = surface[surface.tree.query(own.points[:2000])[1]]
    fit = float(np.abs(dot(own.points[:2000] - nearest.points, nearest.normals)).mean())
    return Reconstruction(
        vertices, faces, sources, front - transform.yaw, fit, sorted(design.members.keys() - {number})
    )


def sets_of(size: int) -> list[range]:
    """A large group cut into even sets of up to LARGEST_SET, each of which is reconstructed by itself."""
    return [range(part[0], part[-1] + 1) for part in np.array_split(np.arange(size), -(-size // LARGEST_SET))]


def reconstruct(
    prior: Prior, clouds: Sequence[Cloud], progress: Progress = lambda _: None, hints: Sequence[Hints] = ()
) -> list[Reconstruction]:
    """A mesh for each cleaned scan, in its coordinates. `hints`, if any, are one for each scan."""
    ticks = count()

    def tick() -> None:
        progress(min(next(ticks) / (3 * len(clouds)), 0.99))

    def told(*numbers: int) -> Prior:
        return prior.given([hints[number] for number in numbers]) if hints else prior

    singles = []
    for number, cloud in enumerate(clouds):
        tick()
        singles.append(first_look(told(number), number, cloud))
    results = {}
    for design in designs(prior, singles, tick):
        front = _front(design.whole.field, design.measured.cloud)
        for number, complete in completions(told(*design.members), design).items():
            tick()
            if hints and (stations := hints[number].stations) is not None:
                complete = without_seen_space(complete, design.members[number].scan.cloud, stations)
            results[number] = _finished(design, number, complete, front)
    return [results[number] for number in range(len(clouds))]
