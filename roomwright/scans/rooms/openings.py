"""Doors and windows, found along each wall from what the segmenter calls its points and from the gaps between them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from roomwright.scans.frame import Array, Mask
from roomwright.scans.rooms.classes import CURTAIN, DOOR, FLOOR, WALL, WINDOW
from roomwright.scans.rooms.voxels import Indices, one_a_cell
from roomwright.schemas.room import Door, Window

STEP = 0.05
NARROWEST_DOOR, WIDEST_DOORWAY, WIDEST_SHUT_DOOR = 0.6, 2.4, 1.9
LEAST_RELIEF = 0.015
DOOR_FRAME = 0.04  # each side of a shut door's frame is taken for door too
Span = tuple[float, float]


@dataclass(frozen=True)
class Elevation:
    """The points near one wall, in metres `along` it, `inwards` from it and above the floor."""

    length: float
    along: Array
    inwards: Array
    heights: Array
    classes: Indices

    def are(self, *classes: int, within: float) -> Mask:
        return np.asarray(np.isin(self.classes, classes) & (np.abs(self.inwards) < within))

    def between(self, low: float, high: float) -> Mask:
        return (self.heights > low) & (self.heights < high)

    def cover(self, which: Mask) -> Array:
        """For each STEP along the wall, the metres of height that hold any of these points."""
        count = int(self.length / STEP) + 1
        cells = np.unique(
            (self.along[which] / STEP).astype(int) + count * (self.heights[which].clip(0) / STEP).astype(int)
        )
        return STEP * np.bincount(cells % count, minlength=count)


def _spans(columns: Mask, bridge: int = 1) -> Iterator[Span]:
    """The runs of columns, with gaps of fewer than `bridge` closed."""
    closed = ndimage.binary_closing(np.pad(columns, bridge), np.ones(bridge))[bridge:-bridge]
    for (run,) in ndimage.find_objects(ndimage.label(closed)[0]):
        yield STEP * run.start, STEP * run.stop


def _doorways(wall: Elevation) -> Iterator[Span]:
    """Gaps beside which there is wall, and through which the floor is seen to go on."""
    solid = wall.are(WALL, DOOR, WINDOW, CURTAIN, within=0.12) & wall.between(0.3, 1.8)
    beyond = (wall.classes == FLOOR) & (wall.inwards < -0.1) & (np.abs(wall.heights) < 0.1)
    cover = wall.cover(solid)
    for low, high in _spans(cover < 0.12):
        jambs = [cover[max(round(end / STEP) - 3, 0) : round(end / STEP) + 3].max() > 0.5 for end in (low, high)]
        goes_on = (np.histogram(wall.along[beyond], 6, (low, high))[0] > 0).sum() > 3
        if NARROWEST_DOOR - STEP <= high - low <= WIDEST_DOORWAY and goes_on and sum(jambs) > (high - low > 1.3):
            yield max(low - STEP / 2, 0), min(high + STEP / 2, wall.length)


def _relief(wall: Elevation, low: float, high: float) -> float:
    """How far the surface steps in or out across a stretch of wall and its edges, as it does at a door's frame."""
    own = (
        wall.are(WALL, DOOR, within=0.35)
        & wall.between(0.3, 1.8)
        & (wall.along > low - 0.2)
        & (wall.along < high + 0.2)
    )
    columns = (wall.along[own] / STEP).astype(int)
    return float(np.ptp(ndimage.median(wall.inwards[own], columns, np.unique(columns)))) if own.any() else 0.0


def _shut_doors(wall: Elevation) -> Iterator[Span]:
    door, plain = (wall.cover(wall.are(kind, within=0.35) & wall.between(0.1, 1.9)) for kind in (DOOR, WALL))
    for low, high in _spans((door > plain) & (door > 0.5), 4):
        if (
            NARROWEST_DOOR <= high - low - 2 * DOOR_FRAME <= WIDEST_SHUT_DOOR
            and _relief(wall, low, high) > LEAST_RELIEF
        ):
            yield low + DOOR_FRAME, min(high, wall.length) - DOOR_FRAME


def _windows(wall: Elevation) -> Iterator[tuple[Span, Span]]:
    """Each window's ends, and its sill and head. Glass returns nothing, so a window goes on where no wall is."""
    frame = wall.are(WINDOW, within=0.45) & (wall.heights > 0.08)
    framed = wall.cover(frame) > 0
    plain = wall.cover(wall.are(WALL, DOOR, within=0.15) & wall.between(1.25, 1.85))
    for low, high in _spans(plain < 0.3, 2):
        own = frame & (wall.along > low) & (wall.along < high)
        if framed[round(low / STEP) : round(high / STEP)].sum() >= 8 and own.sum() >= 50:
            (left, right), (sill, head) = (np.percentile(values[own], [1, 99]) for values in (wall.along, wall.heights))
            there = (wall.along > left) & (wall.along < right) & wall.between(sill, head) & (wall.inwards < 0.3)
            # Shelves and the ragged top of a scan can pass for a frame, but they are not set back into the wall.
            set_back = np.percentile(wall.inwards[own], 30) < -0.03
            if right - left > 0.45 and head - sill > 0.5 and set_back and own.sum() > 0.3 * there.sum():
                yield (left, right), (max(sill, 0), head)


def openings(points: Array, classes: Indices, outline: Array) -> tuple[list[Door], list[Window]]:
    """From the points of the building, the segmenter's class for each, and a counter-clockwise outline."""
    sample = one_a_cell(points, 0.03)
    points, classes, doors, windows = points[sample], classes[sample], list[Door](), list[Window]()
    for start, end in zip(outline, np.roll(outline, -1, axis=0), strict=True):
        way = (end - start) / (length := float(np.linalg.norm(end - start)))
        along, inwards = ((points[:, :2] - start) @ np.array([way, (-way[1], way[0])]).T).T
        near = (along >= 0) & (along < length) & (inwards > -0.6) & (inwards < 0.45)
        wall = Elevation(length, along[near], inwards[near], points[near, 2], classes[near])
        spans = sorted([*_doorways(wall), *_shut_doors(wall)])
        for low, high in (span for n, span in enumerate(spans) if not n or span[0] >= spans[n - 1][1]):
            centre = (start + way * (low + high) / 2).round(3).tolist()
            doors.append(Door(id=f"door_{len(doors) + 1}", center=centre, width=round(high - low - 0.005, 2)))
        for (low, high), (sill, head) in _windows(wall):
            if all(high < door[0] or low > door[1] for door in spans):
                centre, name = (start + way * (low + high) / 2).round(3).tolist(), f"window_{len(windows) + 1}"
                width, sill, height = np.round([high - low, sill, head - sill], 2).tolist()
                windows.append(Window(id=name, center=centre, width=width, sill=sill, height=height))
    return doors, windows
