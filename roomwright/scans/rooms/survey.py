"""From a segmented scan to the record that is stored."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np
import shapely

from roomwright.errors import Refusal
from roomwright.scans.frame import Array
from roomwright.scans.level import Levelling
from roomwright.scans.rooms.grouping import Specimen, grouped
from roomwright.scans.rooms.imported import imported_instances
from roomwright.scans.rooms.openings import openings
from roomwright.scans.rooms.segmentation import Piece, Segmentation
from roomwright.scans.rooms.voxels import Indices, members_of
from roomwright.schemas.room import Obstacle, Room
from roomwright.schemas.scan import Instance, RoomScan
from roomwright.schemas.scene import MOST_OBJECTS, Pose
from roomwright.store.scans import Scans
from roomwright.store.store import Store

Tick = Callable[[], None]


def instance_of(number: int, piece: Piece) -> Instance:
    x, y, z = (piece.box.base.round(3) + 0.0).tolist()
    pose = Pose(x=x, y=y, z=max(z, 0.0), yaw=round(float(np.degrees(piece.box.yaw)), 1) % 360)
    size = piece.box.size.clip(0.01).round(3).tolist()
    return Instance(number=number, category=piece.category, size=size, pose=pose, label=piece.label)


def lies_outside(found: Instance, room: Room) -> bool:
    return not shapely.contains_xy(shapely.Polygon(room.outline).buffer(0.05), found.pose.x, found.pose.y)


def _room(found: Segmentation, points: Array, corner: Array) -> Room:
    outline = (found.plan.outline - corner).round(3) + 0.0
    doors, windows = openings(points, found.classes, outline)
    pillars = [
        Obstacle(id=f"pillar_{number}", outline=(pillar - corner).round(3).tolist())
        for number, pillar in enumerate(found.plan.pillars, 1)
    ]
    tops = [piece.box.high[2] for piece in found.pieces] + [window.sill + window.height for window in windows]
    height = found.height or max([Room.model_fields["height"].default, *tops])
    windows = [window for window in windows if window.sill + window.height <= height]
    return Room(
        outline=outline.tolist(), height=round(float(height), 3), doors=doors, windows=windows, obstacles=pillars
    )


def _doubts(found: Segmentation, room: Room) -> list[str]:
    plan = found.plan
    return [
        *[f"no ceiling was scanned, so the height is taken as {room.height:g} m"] * (found.height is None),
        *[f"about {plan.unseen:.0f} m of the outline has no wall scanned on it"] * (plan.unseen > 2),
        *[f"{plan.area_left_out:.0f} m2 was scanned beyond the outline"] * (plan.area_left_out > 3),
        *["instances follow the file's labels"] * any(piece.label for piece in found.pieces),
    ]


def _order(piece: Piece) -> tuple[float, ...]:
    """Large before small, coarsely, so that like things are numbered by their places and not by their noise."""
    return piece.box.low[2] > 0, -round(1.5 * np.log2(np.linalg.norm(piece.box.size))), *piece.box.base[:2].round(1)


def tidy_groups(scan: RoomScan, groups: Sequence[Sequence[str]]) -> list[list[str]]:
    """Those of two or more, the largest first, each with this scan's own instances first and in order."""

    def place(name: str) -> tuple[bool, str, int]:
        owner, _, number = name.rpartition("_")
        return owner != scan.name, owner, int(number)

    return sorted(
        (sorted(group, key=place) for group in groups if len(group) > 1), key=lambda g: (-len(g), place(g[0]))
    )


def regrouped(
    store: Store, scan: RoomScan, points: Array, owners: Indices, changed: Collection[int], tick: Tick
) -> RoomScan:
    """The scan with the `changed` instances grouped afresh, among its own and those of its earlier scans."""
    earlier, members = [Scans(store).load(name) for name in scan.earlier], members_of(owners)
    ids = [other.id_of(found.number) for other in earlier for found in other.instances]
    specimens: Mapping[str, Specimen] = {
        **{one.id: Specimen.of(one.found, one.points) for one in imported_instances(store, ids)},
        **{scan.id_of(found.number): Specimen.of(found, points[members[found.number]]) for found in scan.instances},
    }
    steady = specimens.keys() - {scan.id_of(number) for number in changed}
    groups = [kept for group in scan.groups if (kept := [name for name in group if name in steady])]
    groups += [[name] for name in sorted(steady.difference(*groups))]
    return scan.but(groups=tidy_groups(scan, grouped(specimens, groups, tick)))


def _named_alike(scan: RoomScan, counts: Indices) -> RoomScan:
    """Copies take the category that most of their points were given. `counts` are each instance's points."""
    by_id = {scan.id_of(found.number): found for found in scan.instances}
    for group in scan.groups:
        shares, own = Counter[str](), [name for name in group if name in by_id]
        for name in own:
            shares[by_id[name].category] += int(counts[by_id[name].number])
        by_id |= {name: by_id[name].model_copy(update={"category": shares.most_common(1)[0][0]}) for name in own}
    return scan.but(instances=list(by_id.values()))


def surveyed(
    store: Store,
    found: Segmentation,
    levelling: Levelling,
    tick: Tick,
    *,
    name: str,
    source: str,
    notes: list[str],
    earlier: RoomScan | None,
) -> RoomScan:
    """The record of a new scan, not yet stored. Its groups take in the instances of an `earlier` scan of the room."""
    if len(found.pieces) > MOST_OBJECTS:
        raise Refusal(f"path: the scan holds {len(found.pieces):,} things and the limit is {MOST_OBJECTS:,}. Crop it.")
    corner, scans = np.append(found.plan.outline.min(0), 0), Scans(store)
    points = (found.samples.points - corner).astype(np.float32)
    pieces = [replace(piece, box=piece.box.moved(-corner)) for piece in found.pieces]
    order = sorted(range(len(pieces)), key=lambda index: _order(pieces[index]))
    owners = np.append(0, 1 + np.argsort(order)).astype(np.int32)[found.owners]
    room = _room(found, points, corner[:2])
    scan = RoomScan(
        name=name,
        source=source,
        rotation=levelling.rotation.tolist(),
        scale=levelling.scale,
        origin=(levelling.origin + corner).tolist(),
        room=room,
        points=scans.keep_array(points),
        owners=scans.keep_array(owners),
        classes=scans.keep_array(found.classes),
        colours=None if found.samples.colours is None else scans.keep_array(found.samples.colours),
        instances=[instance_of(number, pieces[index]) for number, index in enumerate(order, 1)],
        groups=earlier.groups if earlier else [],
        earlier=[*earlier.earlier, earlier.name] if earlier else [],
        notes=[*notes, *_doubts(found, room)],
        last_number=len(pieces),
    )
    return _named_alike(regrouped(store, scan, points, owners, range(1, len(pieces) + 1), tick), np.bincount(owners))
