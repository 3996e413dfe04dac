"""Parts a room scan into the building and its contents."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import shapely
from scipy import ndimage
from scipy.spatial import KDTree

from roomwright.scans.cloud import unit
from roomwright.scans.frame import Array, Mask
from roomwright.scans.level import Levelling
from roomwright.scans.rooms.outline import Plan, room_plan
from roomwright.scans.rooms.voxels import Indices, Surface, evened, voxel_means

FINE, COARSE = 0.0125, 0.06
POINTS_AT_ONCE = 1_000_000
TILE = 0.3
MOST_WARP = 0.07  # how far a floor, wall or ceiling may stray from its plane


@dataclass(frozen=True)
class Shell:
    """A room in room coordinates, which start at its south-west corner. `height` is None if no ceiling was scanned.

    `contents` are the points that are neither floor, wall nor ceiling, FINE apart, and `labels` the file's for them.
    `building` is a coarse sample of the whole scan.
    """

    levelling: Levelling
    plan: Plan
    height: float | None
    contents: Array
    labels: Indices
    building: Array


def _chunks(
    points: Array, labels: Indices | None, levelling: Levelling, progress: Callable[[float], None]
) -> Iterator[tuple[Array, Indices]]:
    for start in range(0, len(points), POINTS_AT_ONCE):
        progress(start / len(points))
        rows = slice(start, start + POINTS_AT_ONCE)
        with np.errstate(invalid="ignore", over="ignore"):
            level = levelling.apply(points[rows])
        kept = (np.abs(level[:, :2]) < 250).all(1) & (level[:, 2] > -0.5) & (level[:, 2] < 40)
        yield level[kept], labels[rows][kept] if labels is not None else np.zeros(kept.sum(), np.int32)


def _ceiling(surface: Surface) -> float | None:
    heights = surface.points[surface.level, 2]
    high = heights[heights > 1.9]
    if len(high) < max(0.15 * (np.abs(heights) < MOST_WARP).sum(), 30):
        return None
    counts, edges = np.histogram(high, np.arange(1.9, high.max() + 0.2, 0.1))
    return float(np.median(high[np.abs(high - edges[counts.argmax()] - 0.05) < 0.15]))


def _on_sheet(places: Array, offsets: Array, sheet_places: Array, sheet_offsets: Array) -> Mask:
    """Which points lie on or beyond a floor, wall or ceiling, which real scans show slightly warped.

    Offsets are distances into the room from its plane, and places are in the plane. The sheet is a sample of it.
    """
    on, near = offsets < -MOST_WARP, np.flatnonzero(np.abs(offsets) < 2 * MOST_WARP)
    if len(sheet_places) < 30 or not len(near):
        return offsets < 0.03
    low = np.minimum(places[near].min(0), sheet_places.min(0))
    tiles, sheet_tiles = (((some - low) / TILE).astype(int) for some in (places[near], sheet_places))
    shape = np.maximum(tiles.max(0), sheet_tiles.max(0)) + 1
    centres = low + TILE * (np.indices(shape).reshape(2, -1).T + 0.5)
    warp = np.median(sheet_offsets[KDTree(sheet_places).query(centres, min(len(sheet_places), 120))[1]], axis=1)
    residuals = offsets[near] - ndimage.median_filter(warp.reshape(shape), 3)[tuple(tiles.T)]
    behind = -residuals[(residuals < 0) & (residuals > -0.05)]
    noise = 1.5 * np.median(behind) if len(behind) else 0
    on[near] = residuals < np.clip(3.2 * noise, 0.02, 0.05)
    return on


def _is_building(points: Array, surface: Surface, plan: Plan, height: float | None) -> Mask:
    building = np.zeros(len(points), bool)
    for level, inwards in [(0.0, 1), *([(height, -1)] if height else [])]:
        sheet = surface.points[surface.level & (np.abs(surface.points[:, 2] - level) < MOST_WARP + 0.1 * (level > 0))]
        building |= _on_sheet(
            points[:, :2], inwards * (points[:, 2] - level), sheet[:, :2], inwards * (sheet[:, 2] - level)
        )
    room = shapely.orient_polygons(shapely.Polygon(plan.outline, plan.pillars))
    building[~building] = ~shapely.contains_xy(room, *points[~building, :2].T)
    for ring in (room.exterior, *room.interiors):
        corners = shapely.get_coordinates(ring)
        for start, end in pairwise(corners):
            along, length = unit(end - start), np.linalg.norm(end - start)
            axes, left = np.array([[*along, 0], [0, 0, 1], [-along[1], along[0], 0]]).T, np.flatnonzero(~building)
            local, sample = ((some - (*start, 0)) @ axes for some in (points[left], surface.points))
            beside = (np.abs(local[:, 0] - length / 2) < length / 2 + 0.03) & (np.abs(local[:, 2]) < 2 * MOST_WARP)
            sheet = sample[
                (np.abs(sample[:, 0] - length / 2) < length / 2)
                & (np.abs(sample[:, 2]) < MOST_WARP)
                & (np.abs(surface.normals @ axes[:, 2]) > 0.95)
            ]
            building[left[beside]] = _on_sheet(local[beside, :2], local[beside, 2], sheet[:, :2], sheet[:, 2])
    return building


def room_shell(
    points: Array, labels: Indices | None, levelling: Levelling, progress: Callable[[float], None] = lambda _: None
) -> Shell:
    """The shell of the room that a file's points show, given the `levelling` that `upright` found for them."""
    fine, labels = voxel_means(_chunks(points, labels, levelling, lambda share: progress(0.6 * share)), FINE)
    surface = Surface.fitted(evened(fine, COARSE))
    surface = surface[surface.reach < 0.6]
    progress(0.75)
    height = _ceiling(surface)
    top = height or float(np.percentile(surface.points[surface.upright | surface.level, 2], 98))
    plan = room_plan(surface, max(top, 0.3))
    progress(0.9)
    kept = ~_is_building(fine, surface, plan, height)
    # A label that is mostly on the building names a wall or floor, and what is left of it is noise.
    names, which = np.unique(labels, return_inverse=True)
    kept &= ((np.bincount(which, kept) > 0.2 * np.bincount(which)) | (names == 0))[which]
    corner = np.append(plan.outline.min(0), 0)
    plan = replace(plan, outline=plan.outline - corner[:2], pillars=[pillar - corner[:2] for pillar in plan.pillars])
    levelling = replace(levelling, origin=levelling.origin + corner)
    return Shell(levelling, plan, height, fine[kept] - corner, labels[kept], surface.points - corner)
