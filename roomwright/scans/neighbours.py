"""Removes the edge of a neighbour that a loose crop caught.

The model explains whatever it is shown, so a suspect is judged by a guess that was made without it.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from roomwright.scans.cloud import Cloud
from roomwright.scans.evidence import Evidence
from roomwright.scans.field import Field
from roomwright.scans.frame import FALLOFF, QUARTER, Array, Mask, turn

# Lengths here are shares of the object's size.
NARROWEST_GAP, DEEPEST_SCRAP, FURTHEST_SCRAP = 0.035, 0.25, 0.2
LARGEST_SHARE, FEWEST_POINTS = 0.2, 6


class _Suspect(NamedTuple):
    """The points beyond an empty upright slab, which starts at `cut` along `outwards`."""

    points: Mask
    outwards: Array
    cut: float


def _suspects(seen: Evidence) -> Iterator[_Suspect]:
    for side in range(4):
        outwards = turn(np.array([1.0, 0, 0]), seen.field.frame.yaw + side * QUARTER)
        along = seen.cloud.points @ outwards
        outer = np.sort(along)[int((1 - LARGEST_SHARE) * len(along)) :]
        # A slab with two strays in it is still empty.
        gaps = np.flatnonzero(outer[3:] - outer[:-3] > NARROWEST_GAP * seen.size)
        if len(gaps):
            beyond = along > (cut := outer[gaps[0] + 1])
            if beyond.sum() >= FEWEST_POINTS and np.ptp(along[beyond]) < DEEPEST_SCRAP * seen.size:
                yield _Suspect(beyond, outwards, cut)


def _is_disowned(suspect: _Suspect, cloud: Cloud, field: Field) -> bool:
    """The guess ends before the gap. What lies far beyond is likelier the object's own, with the middle hidden."""
    size, points = field.frame.size, cloud.points[suspect.points]
    edge = np.percentile(field.surface @ suspect.outwards, 98)
    return bool(
        field.at(points).mean() > 0.85 * FALLOFF * size
        and edge < suspect.cut + NARROWEST_GAP * size
        and np.median(points @ suspect.outwards) < edge + FURTHEST_SCRAP * size
    )


def without_neighbours(seen: Evidence, guess: Callable[[Cloud], Evidence]) -> Evidence:
    def without(dropped: list[_Suspect]) -> Evidence:
        return guess(seen.cloud[~np.logical_or.reduce([one.points for one in dropped])]) if dropped else seen

    suspects = list(_suspects(seen))
    if sum(suspect.points.mean() for suspect in suspects) > 0.5:
        return seen
    core = without(suspects)
    scraps = [suspect for suspect in suspects if _is_disowned(suspect, seen.cloud, core.field)]
    return core if len(scraps) == len(suspects) else without(scraps)
