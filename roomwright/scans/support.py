"""Whether a solid stands, and the repair of one that does not. Volumes hold signed distances in voxels, z last."""

from collections.abc import Iterator

import numpy as np
import shapely
from numpy.typing import NDArray
from scipy import ndimage

from roomwright.scans.config import SURFACE
from roomwright.scans.frame import Array, Mask

# The centre must be this many voxels inside the outline of the feet.
STABILITY_MARGIN = 2.0
ADDED_LEG_RADIUS, ADDED_LEG_INSET = 1.6, 4.0


def holds(feet: Mask, solid: Mask) -> bool:
    """Whether the solid's centre, taken as that of a hollow shell, is over the convex hull of `feet` [x, y]."""
    if not feet.any():
        return False
    weights = (solid & ~ndimage.binary_erosion(solid)).sum(2)
    hull = shapely.MultiPoint(np.argwhere(feet & ~ndimage.binary_erosion(feet))).convex_hull
    return bool(hull.buffer(-STABILITY_MARGIN).contains(shapely.Point(ndimage.center_of_mass(weights))))


def is_stable(solid: Mask, at_floor: Mask) -> bool:
    """`at_floor` marks the levels that count as touching the floor."""
    return holds(solid[:, :, at_floor].max(2, initial=False), solid)


def _stumps(solid: Mask, floor: int, highest: float) -> Iterator[NDArray[np.integer]]:
    """The voxels [n, 3] of each slender part that ends in the air, below this share of the height."""
    top = floor + int(highest * (np.flatnonzero(solid.any((0, 1)))[-1] - floor))
    done = np.zeros(solid.shape[:2], bool)
    # Cutting at falling heights finds each stump at its longest, where it has just parted from the rest.
    for cut in range(top + SURFACE.shortest_leg, floor + 2, -2):
        labels, _ = ndimage.label(solid[:, :, :cut])
        for label, box in enumerate(ndimage.find_objects(labels), 1):
            bottom, length = box[2].start, cut - box[2].start
            near_floor = bottom - floor <= SURFACE.shortest_leg
            if bottom <= floor or box[2].stop < cut or length < (2 if near_floor else SURFACE.shortest_leg):
                continue
            if max(part.stop - part.start for part in box[:2]) > SURFACE.widest_leg:
                continue
            voxels = np.argwhere(labels[box] == label) + np.array([part.start for part in box])
            if not done[voxels[:, 0], voxels[:, 1]].any():
                done[voxels[:, 0], voxels[:, 1]] = True
                yield voxels


def _lengthened(volume: Array, stump: NDArray[np.integer], floor: int) -> None:
    """Carries a stump's section on down, along its own slope."""
    bottom, top = stump[:, 2].min(), stump[:, 2].max()
    level = min(bottom + 2, top)
    section = np.zeros(volume.shape[:2], bool)
    section[tuple(stump[stump[:, 2] == level, :2].T)] = True
    profile = np.where(ndimage.binary_dilation(section, iterations=2), volume[:, :, level], volume.max())
    slope = np.polyfit(stump[:, 2], stump[:, :2], 1)[0].clip(-0.3, 0.3) if top - bottom >= 10 else np.zeros(2)
    for z in range(floor, level):
        shifted = ndimage.shift(profile, slope * (z - level), order=1, cval=volume.max())
        volume[:, :, z] = np.minimum(volume[:, :, z], shifted)


def _add_legs(volume: Array, floor: int) -> None:
    """Puts a plain leg under each corner of the lowest part that is wide enough to carry the rest."""
    solid = volume < SURFACE.offset
    levels = range(floor + 1, solid.shape[2] + 1)
    level = next((z for z in levels if holds(solid[:, :, :z].max(2), solid)), solid.shape[2])
    under = solid[:, :, : level + 3]
    plan, grid = np.argwhere(under.any(2)), np.indices(solid.shape[:2]).transpose(1, 2, 0)
    middle, half = (plan.min(0) + plan.max(0)) / 2, (np.ptp(plan, axis=0) / 2 - ADDED_LEG_INSET).clip(0)
    feet = np.argwhere(solid[:, :, floor])
    for corner in middle + half * np.array([(1, 1), (1, -1), (-1, 1), (-1, -1)]):
        spot = plan[np.square(plan - corner).sum(1).argmin()]
        if len(feet) and np.abs(feet - spot).max(1).min() < SURFACE.widest_leg:
            continue
        post = np.abs(grid - spot).max(-1) - ADDED_LEG_RADIUS
        column = volume[:, :, floor : under[spot[0], spot[1]].argmax() + 1]
        np.minimum(column, post[..., None], out=column)


def stood_up(volume: Array, floor: int) -> tuple[Array, bool]:
    """The volume with its feet on the floor, whose first level is `floor`, and whether legs had to be made up."""
    volume, at_floor = volume.copy(), np.arange(volume.shape[2]) <= floor
    # What hangs high up is a leg only if the shape needs one. Otherwise it is likelier a handle or a lever.
    for highest in SURFACE.stump_heights:
        for stump in list(_stumps(volume < SURFACE.offset, floor, highest)):
            _lengthened(volume, stump, floor)
        if is_stable(volume < SURFACE.offset, at_floor):
            return volume, False
    # A base that stops just short of the floor is carried down to it.
    low = volume[:, :, floor : floor + SURFACE.shortest_leg]
    if holds(low.min(2) < SURFACE.offset, volume < SURFACE.offset):
        low[:] = np.minimum.accumulate(low[:, :, ::-1], 2)[:, :, ::-1]
        return volume, False
    _add_legs(volume, floor)
    return volume, True
