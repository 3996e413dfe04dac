"""A scan file's points, levelled and thinned to an even spacing, with their labels and colours."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from roomwright.scans.frame import Array, Mask
from roomwright.scans.level import Levelling
from roomwright.scans.rooms.voxels import Indices, voxel_means

FINE = 0.0125
POINTS_AT_ONCE = 500_000
Colours = NDArray[np.uint8]


@dataclass(frozen=True)
class Samples:
    """`points` [n, 3] in metres with the floor at 0. `labels` are the file's own, or 0. `colours` are sRGB."""

    points: Array
    labels: Indices
    colours: Colours | None

    def __getitem__(self, which: Mask | Indices) -> "Samples":
        return Samples(self.points[which], self.labels[which], None if self.colours is None else self.colours[which])


def levelled_samples(
    points: Array,
    labels: Indices | None,
    colours: Colours | None,
    levelling: Levelling,
    progress: Callable[[float], None],
) -> Samples:
    """The mean of each voxel of side FINE. What lies well below the floor, such as the street outside, is left out."""

    def chunks() -> Iterator[tuple[Array, Indices]]:
        for start in range(0, len(points), POINTS_AT_ONCE):
            progress(start / len(points))
            rows = slice(start, start + POINTS_AT_ONCE)
            with np.errstate(invalid="ignore", over="ignore"):
                level = levelling.apply(points[rows]).astype(np.float32)
            kept = (np.abs(level[:, :2]) < 250).all(1) & (level[:, 2] > -0.3) & (level[:, 2] < 40)
            values = level if colours is None else np.hstack([level, colours[rows]])
            yield values[kept], np.zeros(kept.sum(), np.int32) if labels is None else labels[rows][kept]

    means, highest = voxel_means(chunks(), FINE)
    shades = None if colours is None else (means[:, 3:] + 0.5).astype(np.uint8)
    return Samples(np.ascontiguousarray(means[:, :3]), highest, shades)
