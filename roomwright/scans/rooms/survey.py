"""From a file's points to a stored room scan, and from that to a corrected one."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

import numpy as np

from roomwright.errors import Refusal
from roomwright.scans.frame import Array
from roomwright.scans.rooms.doors import doorways
from roomwright.scans.rooms.grouping import Specimen, grouped
from roomwright.scans.rooms.imported import imported_instances
from roomwright.scans.rooms.patches import SPACING, solid_sample
from roomwright.scans.rooms.shell import Shell
from roomwright.scans.rooms.things import FEWEST_POINTS, HEADROOM, described, halves, owners_of
from roomwright.scans.rooms.voxels import Indices, members_of
from roomwright.schemas.room import Door, Obstacle, Room
from roomwright.schemas.scan import RoomScan
from roomwright.schemas.scene import MOST_OBJECTS
from roomwright.store.scans import Scans
from roomwright.store.store import Store

Tick = Callable[[], None]


def _room(shell: Shell) -> Room:
    outline = shell.plan.outline.round(3) + 0.0
    doors = [
        Door(id=f"door_{number}", center=centre.round(3).tolist(), width=round(width, 2))
        for number, (centre, width) in enumerate(doorways(shell.building, outline), 1)
    ]
    pillars = [Obstacle(id=f"pillar_{n}", outline=p.round(3).tolist()) for n, p in enumerate(shell.plan.pillars, 1)]
    height = shell.height or max(Room.model_fields["height"].default, shell.contents[:, 2].max(initial=0))
    return Room(outline=outline.tolist(), height=round(float(height), 3), doors=doors, obstacles=pillars)


def _doubts(shell: Shell, room: Room) -> list[str]:
    plan = shell.plan
    return [
        *[f"no ceiling was scanned, so the height is taken as {room.height:g} m"] * (shell.height is None),
        *[f"about {plan.unseen:.0f} m of the outline has no wall scanned on it"] * (plan.unseen > 2),
        *[f"{plan.area_left_out:.0f} m2 scanned beyond the walls is left out"] * (plan.area_left_out > 3),
    ]


def _first_owners(shell: Shell, room: Room, are_instances: bool, tick: Tick) -> tuple[Indices, dict[int, int]]:
    """Each point's instance, numbered from the largest, and the file's label for those that it labelled."""
    given = (shell.labels > 0) & are_instances
    parted = 0 if given.all() else owners_of(shell.contents, shell.labels, np.array(room.outline), room.height, tick)
    found = np.where(given, -shell.labels, parted)
    things = {key: own for key, own in members_of(found).items() if key and len(own) >= FEWEST_POINTS}
    if len(things) > MOST_OBJECTS:
        raise Refusal(f"path: the scan holds {len(things):,} things and the limit is {MOST_OBJECTS:,}. Crop it.")

    def bulk(key: int) -> tuple[float, ...]:
        """Coarse, so that like things are numbered by their places and not by their noise."""
        own = shell.contents[things[key]]
        reach = np.linalg.norm(np.ptp(own, axis=0))
        return own[:, 2].min() > 0.45, -round(2 * np.log2(reach + 0.01)), *np.median(own[:, :2], axis=0).round(1)

    owners, order = np.zeros(len(found), np.int32), sorted(things, key=bulk)
    for number, key in enumerate(order, 1):
        owners[things[key]] = number
    return owners, {number: -key for number, key in enumerate(order, 1) if key < 0}


@dataclass
class Survey:
    """A scan with its arrays at hand. Corrections change `owners`, and `settled` brings the record into line."""

    store: Store
    scan: RoomScan
    points: Array
    owners: Indices

    @classmethod
    def of(cls, store: Store, scan: RoomScan) -> "Survey":
        scans = Scans(store)
        return cls(store, scan, scans.array(scan.points).astype(float), scans.array(scan.owners))

    def _fresh_number(self) -> int:
        return max(self.scan.last_number, int(self.owners.max(initial=0))) + 1

    def crop(self, low: Sequence[float], high: Sequence[float]) -> None:
        inside = np.asarray(((self.points >= low) & (self.points <= high)).all(1))
        if high[2] == np.inf:  # lights and beams overhead are not meant
            inside &= (self.owners > 0) | (
                self.points[:, 2] < max(HEADROOM, self.points[inside & (self.owners > 0), 2].max(initial=0))
            )
        if inside.sum() >= FEWEST_POINTS:  # nor are stray points
            inside[inside] = (self.owners[inside] > 0) | (
                solid_sample(self.points[inside]).tree.query(self.points[inside])[0] < SPACING
            )
        if inside.sum() < FEWEST_POINTS:
            raise Refusal(
                f"crop: the box holds {inside.sum()} points that are not floor or wall; {FEWEST_POINTS} are needed."
            )
        if not (first := self.owners[inside][0]) or (inside != (self.owners == first)).any():
            self.owners[inside] = self._fresh_number()

    def split(self, number: int) -> None:
        own = np.flatnonzero(self.owners == number)
        sides = halves(self.points[own], np.array(self.scan.room.outline)) if len(own) >= 2 * FEWEST_POINTS else None
        if sides is None:
            raise Refusal(f"split: {self.scan.id_of(number)} has no two parts large enough. Use crop.")
        self.owners[own[sides == 1]] = self._fresh_number()

    def assign(self, numbers: Collection[int], owner: int) -> None:
        self.owners[np.isin(self.owners, list(numbers))] = owner

    def _specimens(self, scan: RoomScan, members: dict[int, Indices]) -> dict[str, Specimen]:
        earlier = [Scans(self.store).load(name) for name in scan.earlier]
        ids = [other.id_of(found.number) for other in earlier for found in other.instances]
        specimens = {one.id: Specimen.of(one.found, one.points) for one in imported_instances(self.store, ids)}
        return specimens | {
            scan.id_of(f.number): Specimen.of(f, self.points[members[f.number]]) for f in scan.instances
        }

    def settled(self, before: Indices, tick: Tick, labels: dict[int, int] | None = None) -> RoomScan:
        """The record, with the instances whose points differ from `before` described and grouped afresh."""
        scan, differs = self.scan, self.owners != before
        if not differs.any():
            return scan
        last_number, changed = self._fresh_number() - 1, {*before[differs].tolist(), *self.owners[differs].tolist()}
        self.assign(np.flatnonzero(np.bincount(self.owners) < FEWEST_POINTS).tolist(), 0)
        members, old, instances = members_of(self.owners), {found.number: found for found in scan.instances}, []
        for number in sorted(members.keys() - {0}):
            tick()
            own, outline = self.points[members[number]], np.array(scan.room.outline)
            instances.append(
                described(number, own, outline, (labels or {}).get(number)) if number in changed else old[number]
            )
        scan = scan.but(instances=instances, owners=Scans(self.store).keep_array(self.owners), last_number=last_number)
        specimens = self._specimens(scan, members)
        steady = specimens.keys() - {scan.id_of(number) for number in changed}
        groups = [kept for group in scan.groups if (kept := [name for name in group if name in steady])]
        groups += [[name] for name in sorted(steady.difference(*groups))]
        return scan.but(groups=tidy_groups(scan, grouped(specimens, groups, tick)))


def tidy_groups(scan: RoomScan, groups: list[list[str]]) -> list[list[str]]:
    """Those of two or more, the largest first, each with this scan's own instances first and in order."""

    def place(name: str) -> tuple[bool, str, int]:
        owner, _, number = name.rpartition("_")
        return owner != scan.name, owner, int(number)

    return sorted(
        (sorted(group, key=place) for group in groups if len(group) > 1), key=lambda g: (-len(g), place(g[0]))
    )


def surveyed(
    store: Store,
    shell: Shell,
    labels_are_instances: bool,
    tick: Tick,
    *,
    name: str,
    source: str,
    notes: list[str],
    earlier: RoomScan | None,
) -> RoomScan:
    """The record of a new scan, not yet stored. Its groups take in the instances of an `earlier` scan of the room."""
    room, points, scans = _room(shell), shell.contents.astype(np.float32), Scans(store)
    owners, labels = _first_owners(shell, room, labels_are_instances, tick)
    scan = RoomScan(
        name=name,
        source=source,
        rotation=shell.levelling.rotation.tolist(),
        scale=shell.levelling.scale,
        origin=shell.levelling.origin.tolist(),
        room=room,
        points=scans.keep_array(points),
        owners=scans.keep_array(owners),
        instances=[],
        groups=earlier.groups if earlier else [],
        earlier=[*earlier.earlier, earlier.name] if earlier else [],
        notes=[*notes, *_doubts(shell, room), *["instances follow the file's labels"] * bool(labels)],
    )
    return Survey(store, scan, points.astype(float), owners).settled(np.zeros_like(owners), tick, labels)
