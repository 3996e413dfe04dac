"""Open doorways: gaps in a wall through which the floor is seen to go on."""

from collections.abc import Iterator

import numpy as np
from scipy import ndimage

from roomwright.scans.cloud import unit
from roomwright.scans.frame import Array

STEP = 0.02
NARROWEST, WIDEST = 0.6, 2.4


def doorways(building: Array, outline: Array) -> Iterator[tuple[Array, float]]:
    """The centre and width of each, from a coarse sample of the scan and a counter-clockwise outline."""
    for start, end in zip(outline, np.roll(outline, -1, axis=0), strict=True):
        way, length = unit(end - start), float(np.linalg.norm(end - start))
        along, inwards = ((building[:, :2] - start) @ np.array([way, (-way[1], way[0])]).T).T
        heights, steps = building[:, 2], np.arange(0, length + STEP / 2, STEP)
        wall = (np.abs(inwards) < 0.08) & (heights > 0.3) & (heights < 1.8)
        beyond = (inwards < -0.1) & (inwards > -0.6) & (np.abs(heights) < 0.06)
        if len(steps) < 2:
            continue
        empty = np.histogram(along[wall], steps)[0] < 2
        for (run,) in ndimage.find_objects(ndimage.label(empty)[0]):
            low, high = steps[run.start], steps[run.stop]
            if NARROWEST <= high - low <= WIDEST and (np.histogram(along[beyond], 6, (low, high))[0] > 0).sum() > 3:
                yield start + way * (low + high) / 2, float(high - low)
