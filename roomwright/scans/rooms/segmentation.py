"""Parts a level scan into the building, clutter and pieces of furniture."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import shapely

from roomwright.scans.frame import Array, Mask, turn
from roomwright.scans.rooms.boxes import Box
from roomwright.scans.rooms.classes import BACKGROUND, CEILING, CLUTTER, FIXTURE, FLOOR, KINDS, WALL
from roomwright.scans.rooms.detection import FEWEST_VOTES, described, detections, on_tops, snapped
from roomwright.scans.rooms.outline import Plan, room_plan
from roomwright.scans.rooms.samples import Samples
from roomwright.scans.rooms.sheets import MOST_WARP, Sheet, on_walls
from roomwright.scans.rooms.votes import DIRECTIONS, HIGHEST, VOXEL, Voter, Votes, furniture_chance
from roomwright.scans.rooms.voxels import Indices, Surface, members_of, one_a_cell, voxel_means

FEWEST_POINTS = 30
SPARSE = 0.025  # the spacing at which the segmenter is shown a scan, and at which floor, walls and ceiling are kept


@dataclass(frozen=True)
class Piece:
    """`label` is the file's own, if it had one."""

    category: str
    box: Box
    label: int | None = None


@dataclass(frozen=True)
class Segmentation:
    """Each sample's class of the background, and its piece counted from 1, or 0. `height` is None with no ceiling."""

    samples: Samples
    classes: Indices
    owners: Indices
    pieces: list[Piece]
    plan: Plan
    height: float | None


def votes_of(voters: Array, points: Array, floor: Sheet, voter: Voter) -> Votes:
    """The votes in a scan whose floor may be warped. The segmenter is shown it with the floor made flat."""
    lifts = np.outer(floor.at(voters), (0, 0, 1))
    votes = voter(points - np.outer(floor.at(points), (0, 0, 1)), voters - lifts)
    return replace(votes, points=voters, bounds=votes.bounds + lifts @ DIRECTIONS.T)


def _ceiling(surface: Surface, classes: Indices) -> float | None:
    heights = surface.points[surface.level & np.isin(classes, (FLOOR, CEILING)), 2]
    high = heights[heights > 1.9]
    if len(high) < max(0.12 * (np.abs(heights) < MOST_WARP).sum(), 30):
        return None
    counts, edges = np.histogram(high, np.arange(1.9, high.max() + 0.2, 0.1))
    return float(np.median(high[np.abs(high - edges[counts.argmax()] - 0.05) < 0.15]))


def _labelled_pieces(votes: Votes, labels: Indices) -> list[tuple[Piece, Indices]]:
    """The file's own instances, less those that are floor, wall or ceiling."""
    building = votes.chances[:, [FLOOR, WALL, CEILING]].sum(1)
    return [
        (Piece(*described(votes[members], votes.points[members]), label), members)
        for label, members in members_of(labels).items()
        if label > 0 and len(members) >= FEWEST_VOTES and building[members].mean() < 0.7
    ]


def _pieces(
    votes: Votes, labels: Indices, labels_are_instances: bool, tick: Callable[[], None]
) -> list[tuple[Piece, Indices]]:
    """Each piece, with its rows of the votes."""
    free = ~((labels > 0) & labels_are_instances)
    found, rest = _labelled_pieces(votes, labels * ~free), np.flatnonzero(free)
    found += [(Piece(one.category, one.box), rest[one.members]) for one in detections(votes[rest], labels[rest], tick)]
    for _, members in found:
        free[members] = False
    tops = [piece.box for piece, _ in found if piece.category in (*KINDS["table"], *KINDS["storage"])]
    return found + [(Piece(one.category, one.box), one.members) for one in on_tops(votes, free, tops)]


def _kept_in(box: Box, points: Array, outline: Array) -> Box:
    """The box, less any hidden part that was guessed to lie behind a wall."""
    walls = shapely.LinearRing(turn(np.pad(outline, ((0, 0), (0, 1))), -box.yaw)[:, :2])
    seen, middle = Box.around(points, box.yaw), (box.low + box.high)[:2] / 2
    low, high = box.low.copy(), box.high.copy()
    for axis in (0, 1):
        ends = np.array([middle, middle])
        ends[:, axis] = low[axis], high[axis]
        for place in shapely.get_coordinates(walls.intersection(shapely.LineString(ends)))[:, axis]:
            if place < middle[axis]:
                low[axis] = max(low[axis], min(place, seen.low[axis]))
            else:
                high[axis] = min(high[axis], max(place, seen.high[axis]))
    return Box(box.yaw, low, high)


def _own_points(piece: Piece, points: Array, voted: Mask, overhead: Mask) -> tuple[Piece, Indices]:
    """The rows of `points` that are the piece's, and the piece with its box made exact by them.

    The segmenter sees no higher than HIGHEST, so a piece that reaches so far goes on up through what is `overhead`.
    """
    box, own = piece.box, np.flatnonzero(voted)
    if box.high[2] > HIGHEST - 0.15 and overhead.any():
        above = np.flatnonzero(overhead)
        above = above[replace(box, high=np.append(box.high[:2], 2 * HIGHEST)).holds(points[above], 0.03)]
        if len(above) > 0.03 * len(own):
            box, own = replace(box, high=np.append(box.high[:2], points[above, 2].max())), np.union1d(own, above)
    if piece.label is None:
        own = own[box.holds(points[own], 0.08)]
    return replace(piece, box=snapped(box, points[own])), own


def segmented(samples: Samples, labels_are_instances: bool, voter: Voter, tick: Callable[[], None]) -> Segmentation:
    """Labels that are not instances are classes, and only keep their different values apart."""
    points, sparse = samples.points, one_a_cell(samples.points, SPARSE)
    coarse, labels = voxel_means([(points, samples.labels)], VOXEL)
    coarse = np.ascontiguousarray(coarse, float)
    surface = Surface.fitted(coarse)
    floor, seen = Sheet.fitted(coarse[surface.level], 400), np.flatnonzero(coarse[:, 2] < HIGHEST)
    tick()
    votes = votes_of(coarse[seen], points[sparse], floor, voter)
    classes = np.where(surface.level, CEILING, np.where(surface.upright, WALL, FIXTURE)).astype(np.uint8)
    classes[seen] = np.where(furniture_chance(votes) > 0.5, CLUTTER, votes.chances[:, : len(BACKGROUND)].argmax(1))

    found = _pieces(votes, labels[seen], labels_are_instances, tick)
    voted = np.zeros(len(coarse), np.int32)
    for number, (_, members) in enumerate(found, 1):
        voted[seen[members]], classes[seen[members]] = number, CLUTTER

    height = _ceiling(surface, classes)
    plan = room_plan(surface, classes, [piece.box for piece, _ in found], height)
    tick()
    nearest = surface.tree.query(points, eps=0.5)[1]
    walls, classes, voted = coarse[classes == WALL], classes[nearest], voted[nearest]
    # A voxel may hold both a piece and the floor or wall that it touches, so those are cut off more finely.
    loose = np.flatnonzero((classes == CLUTTER) & ~((samples.labels > 0) & labels_are_instances))
    for kind, on in ((WALL, on_walls(points[loose], walls, plan.outline)), (FLOOR, floor.holds(points[loose]))):
        classes[loose[on]], voted[loose[on]] = kind, 0
    overhead = (points[:, 2] >= HIGHEST) & (points[:, 2] < (height or np.inf) - 0.04) & ~voted.astype(bool)
    overhead[overhead] = ~on_walls(points[overhead], walls, plan.outline)

    pieces, owners = list[Piece](), np.zeros(len(points), np.int32)
    for number, (piece, _) in enumerate(found, 1):
        tick()
        piece, own = _own_points(
            piece, points, samples.labels == piece.label if piece.label else voted == number, overhead
        )
        if len(own) >= FEWEST_POINTS:
            pieces.append(replace(piece, box=_kept_in(piece.box, points[own], plan.outline)))
            owners[own], classes[own] = len(pieces), CLUTTER
    kept = ~np.isin(classes, (FLOOR, WALL, CEILING))
    kept[sparse] = True
    return Segmentation(samples[kept], classes[kept], owners[kept], pieces, plan, height)
