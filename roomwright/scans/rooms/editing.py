"""Corrections to the instances of an imported scan."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import shapely
from scipy.cluster.vq import kmeans2
from scipy.spatial import KDTree

from roomwright.catalog.categories import Category
from roomwright.errors import Refusal
from roomwright.scans.frame import Array, Mask, square_yaw, turn
from roomwright.scans.rooms.boxes import Box
from roomwright.scans.rooms.classes import CEILING, CLUTTER, FIXTURE, FLOOR, WALL
from roomwright.scans.rooms.detection import clashes, described, snapped, voted_box_at
from roomwright.scans.rooms.imported import ScanPoints
from roomwright.scans.rooms.openings import openings
from roomwright.scans.rooms.segmentation import FEWEST_POINTS, SPARSE, Piece, votes_of
from roomwright.scans.rooms.sheets import Sheet
from roomwright.scans.rooms.survey import instance_of, regrouped
from roomwright.scans.rooms.votes import VOXEL, Voter, Votes, overlaps
from roomwright.scans.rooms.voxels import Indices, evened, one_a_cell
from roomwright.schemas.room import Door, Window
from roomwright.schemas.scan import RoomScan
from roomwright.store.scans import Scans
from roomwright.store.store import Store

HEADROOM = 1.9  # a crop with no top leaves out the lamps and beams above this


def _on(
    ring: shapely.LinearRing, kind: str, old: Sequence[Door | Window], new: Sequence[Door | Window]
) -> list[Door | Window]:
    """The old openings that still lie on the outline, and the new ones that are not the same."""
    kept = [one for one in old if ring.distance(shapely.Point(one.center)) < 0.02]
    kept += [one for one in new if all(np.hypot(*np.subtract(one.center, k.center)) > k.width for k in kept)]
    return [one.model_copy(update={"id": f"{kind}_{number}"}) for number, one in enumerate(kept, 1)]


class Editor:
    """A scan with its points at hand. Each method changes `owners` and `pieces`, and `result` makes the new record."""

    def __init__(self, store: Store, scan: RoomScan, voter: Voter) -> None:
        arrays = ScanPoints.of(store, scan)
        self._store, self._voter, self.scan = store, voter, scan
        self.points, self.classes, self.owners = arrays.points, arrays.classes, arrays.owners
        self.pieces = {f.number: Piece(f.category, Box.of(f), f.label) for f in scan.instances}
        self._last_number, self._changed = scan.last_number, set[int]()
        self._stated = set[int]()  # those whose boxes this call has given, which nothing else in it may move

    @cached_property
    def _floor(self) -> Sheet:
        return Sheet.fitted(self.points[self.classes == FLOOR][::4], 400)

    @cached_property
    def _sparse(self) -> Array:
        return self.points[one_a_cell(self.points, SPARSE)]

    def _votes(self, which: Mask) -> tuple[Votes, Indices]:
        """The votes of a sample of these points, and the nearest voter to each of them."""
        voters = evened(self.points[which], VOXEL)
        return votes_of(voters, self._sparse, self._floor, self._voter), KDTree(voters).query(self.points[which])[1]

    def _fresh_number(self) -> int:
        self._last_number += 1
        return self._last_number

    def _set(self, number: int, piece: Piece) -> None:
        self.pieces[number] = piece
        self._changed.add(number)

    def _refit(self, number: int, category: str | None = None) -> None:
        """Gives an instance the box of the points that it now has."""
        own = self.owners == number
        if own.sum() < FEWEST_POINTS:
            self.remove([number])
        else:
            guess, box = described(self._votes(own)[0], self.points[own])
            self._set(number, Piece(category or guess, box))

    def _loose(self, box: Box, margin: float) -> Mask:
        """What is in the box and not floor, ceiling or the outline's wall. A cupboard may have been taken for wall."""
        inside = box.holds(self.points, margin) & ~np.isin(self.classes, (FLOOR, CEILING))
        walls = np.flatnonzero(inside & (self.classes == WALL))
        inside[walls] = shapely.contains_xy(
            shapely.Polygon(self.scan.room.outline).buffer(-0.1), *self.points[walls, :2].T
        )
        return inside

    def _take(self, number: int, taken: Mask) -> None:
        """Gives points to an instance. One that loses most of its own goes, and one that loses many is fitted again."""
        had, lost = np.bincount(self.owners), np.bincount(self.owners[taken])
        self.owners[taken] = number
        for other in set(np.flatnonzero(lost).tolist()) - {0, number}:
            if had[other] - lost[other] < (FEWEST_POINTS if other in self._stated else 0.25 * had[other]):
                self.remove([other])
            elif lost[other] > 0.15 * had[other] and other not in self._stated:
                self._refit(other, self.pieces[other].category)
            elif had[other] - lost[other] < FEWEST_POINTS:
                self.remove([other])

    def remove(self, numbers: Collection[int]) -> None:
        self.owners[np.isin(self.owners, list(numbers))] = 0
        self.pieces = {number: piece for number, piece in self.pieces.items() if number not in numbers}
        self._changed.update(numbers)

    def merge(self, numbers: Collection[int]) -> None:
        self.owners[np.isin(self.owners, list(numbers))] = min(numbers)
        self.remove(set(numbers) - {min(numbers)})
        self._refit(min(numbers))

    def split(self, number: int) -> None:
        """In two: by the boxes that its points vote for, or where those agree, across its length."""
        own, box = self.owners == number, self.pieces[number].box
        votes, nearest = self._votes(own)
        lengthwise = turn(votes.points, -box.yaw)[:, int(box.size[1] > box.size[0])]
        features = np.column_stack([votes.bounds, 0.7 * lengthwise])
        centred = features - features.mean(0)
        spread = centred @ np.linalg.svd(centred, full_matrices=False)[2][0]
        starts = features[[spread.argmin(), spread.argmax()]]
        sides = kmeans2(features, starts, minit="matrix")[1][nearest] if np.ptp(spread) > 0 else nearest * 0
        if np.bincount(sides, minlength=2).min() < FEWEST_POINTS:
            raise Refusal(f"split: {self.scan.id_of(number)} has no two parts large enough. Use pieces.")
        self.owners[np.flatnonzero(own)[sides != np.bincount(sides).argmax()]] = fresh = self._fresh_number()
        self._refit(number)
        self._refit(fresh)

    def crop(self, low: Sequence[float], high: Sequence[float]) -> None:
        inside = self._loose(Box(0.0, np.array(low), np.array(high)), 0)
        if high[2] == np.inf:
            inside &= (self.owners > 0) | ((self.points[:, 2] < HEADROOM) & (self.classes != FIXTURE))
        if inside.sum() < FEWEST_POINTS:
            raise Refusal(
                f"crop: the box holds {inside.sum()} points that are not floor or wall; {FEWEST_POINTS} are needed."
            )
        if not (first := self.owners[inside][0]) or (inside != (self.owners == first)).any():
            self._take(number := self._fresh_number(), inside)
            self._refit(number)

    def box_at(self, where: str, at: Sequence[float], category: Category | None, yaw: float | None) -> Piece:
        """The piece at a place: the one that the points there vote for, or else one of the category's usual size."""
        usual = np.array(category.size if category else (0.6, 0.6, 1.0))
        region = np.array([usual[:2].max() + 0.2] * 2 + [max(1.5 * usual[2], HEADROOM)])
        near = self._loose(Box.at(np.array([*at, 0]), region, 0.0), 0)
        if near.sum() < FEWEST_POINTS:
            raise Refusal(f"{where}: only floor and wall were scanned near {list(at)}. Check at against the picture.")
        if voted := voted_box_at(self._votes(near)[0], np.array(at), category):
            name, box = category.name if category else voted.category, voted.box
        else:
            free = self.points[
                near & (self.owners == 0) if (near & (self.owners == 0)).sum() >= FEWEST_POINTS else near
            ]
            name, heading = category.name if category else "object", square_yaw(free) if yaw is None else yaw
            boxes = [Box.at(np.array([*at, 0]), usual, heading + quarter) for quarter in (0, np.pi / 2)]
            box = max(boxes[: 1 + (yaw is None)], key=lambda one: one.holds(free).sum())
        return Piece(name, snapped(box if yaw is None else box.facing(yaw), self.points[near]))

    def guessed_category(self, box: Box) -> str:
        inside = self._loose(box, 0.03)
        return described(self._votes(inside)[0], self.points[inside])[0] if inside.any() else "object"

    def lifted(self, box: Box) -> Box:
        """The box of a piece that is not on the floor, at the height where it holds most points that are nothing's."""
        column = self._loose(replace(box, high=np.append(box.high[:2], self.scan.room.height)), 0)
        heights = np.sort(self.points[column & (self.owners == 0), 2])
        held = np.searchsorted(heights, heights + box.size[2]) - np.arange(len(heights))
        return box.moved(np.array([0, 0, heights[held.argmax()]])) if len(heights) else box

    def protect(self, numbers: Collection[int]) -> None:
        """Keeps the boxes of these instances as they are when others take their points."""
        self._stated.update(numbers)

    def rename(self, number: int, piece: Piece) -> None:
        """A new category or front, for the same points."""
        self._set(number, piece)

    def place(self, where: str, piece: Piece, number: int | None = None) -> None:
        """Gives an instance, or a new one, this box and the points in it.

        It takes them all from an instance that could not stand in the same space. With one that could, as a table can
        over a chair, each point goes to the box that is more like its vote.
        """
        inside, number = self._loose(piece.box, 0.04), number or self._fresh_number()
        self.owners[(self.owners == number) & ~inside] = 0
        taken = inside.copy()
        for other in set(np.unique(self.owners[inside]).tolist()) - {0, number}:
            rival, contested = self.pieces[other], inside & (self.owners == other)
            if other in self._stated or not clashes(piece.category, piece.box, rival.category, rival.box):
                votes, nearest = self._votes(contested)
                ours, theirs = (overlaps(votes.bounds, box.bounds) for box in (piece.box, rival.box))
                gaps = [box.outside(self.points[contested]).clip(0) for box in (piece.box, rival.box)]
                taken[contested] = (ours - theirs)[nearest] > 20 * (gaps[0] - gaps[1])
        taken = taken if taken.sum() >= FEWEST_POINTS else inside
        if taken.sum() < FEWEST_POINTS:
            raise Refusal(
                f"{where}: the box holds {taken.sum()} points that are not floor or wall; {FEWEST_POINTS} are needed."
            )
        self._set(number, piece)
        self._stated.add(number)
        self._take(number, taken)

    def set_outline(self, outline: Array) -> None:
        """Doors and windows that still lie on it are kept, and others are looked for."""
        ring = shapely.orient_polygons(shapely.Polygon(outline)).exterior
        outline, room = shapely.get_coordinates(ring)[:-1], self.scan.room
        building = self.classes != CLUTTER
        doors, windows = openings(self.points[building], self.classes[building], outline)
        changes = {"doors": _on(ring, "door", room.doors, doors), "windows": _on(ring, "window", room.windows, windows)}
        pillars = [one for one in room.obstacles if shapely.Polygon(ring).contains(shapely.Polygon(one.outline))]
        room = room.model_copy(update={"outline": outline.tolist(), "obstacles": pillars, **changes})
        notes = [note for note in self.scan.notes if "outline" not in note]
        self.scan = self.scan.but(room=room, notes=notes)

    def result(self, tick: Callable[[], None]) -> RoomScan:
        old = {found.number: found for found in self.scan.instances}
        instances = [
            instance_of(number, replace(piece, label=None)) if number in self._changed else old[number]
            for number, piece in sorted(self.pieces.items())
        ]
        owners = Scans(self._store).keep_array(self.owners)
        scan = self.scan.but(instances=instances, owners=owners, last_number=self._last_number)
        return regrouped(self._store, scan, self.points, self.owners, self._changed, tick) if self._changed else scan
