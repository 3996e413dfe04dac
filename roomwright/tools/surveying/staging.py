"""An imported scan as a scene: its room, and each instance as a box where it was scanned."""

from shapely import Polygon

from roomwright.constraints.relations.base import Relation
from roomwright.constraints.relations.heights import Mounted, On
from roomwright.errors import listed
from roomwright.layout.integrity import checked_scene
from roomwright.layout.moves import at_their_heights
from roomwright.layout.room import checked_room, nearest_wall, walls_of
from roomwright.scans.rooms.boxes import Box
from roomwright.scans.rooms.survey import lies_outside
from roomwright.schemas.scan import Instance, RoomScan
from roomwright.schemas.scene import Item, Scene

RESTS_WITHIN, HANGS_WITHIN = 0.15, 0.15


def _support(scan: RoomScan, found: Instance) -> Relation | None:
    """What holds up a thing that is off the floor: the top of another, or a wall."""
    name, footprint = scan.id_of(found.number), Box.of(found).footprint
    for other in scan.instances:
        level = not other.pose.z and abs(found.pose.z - other.size[2]) < RESTS_WITHIN
        if (
            level
            and not lies_outside(other, scan.room)
            and other.size[2] + found.size[2] < scan.room.height
            and Box.of(other).footprint.intersection(footprint).area > 0.6 * footprint.area
        ):
            return On(id=f"on_{found.number}", kind="on", sources=[name], target=scan.id_of(other.number))
    if Polygon(scan.room.outline).exterior.distance(footprint) < HANGS_WITHIN and found.pose.z > 1:
        wall = nearest_wall(walls_of(scan.room), complex(found.pose.x, found.pose.y))
        return Mounted(id=f"mounted_{found.number}", kind="mounted", sources=[name], target=wall, z=found.pose.z)
    return None


def scene_of(scan: RoomScan, name: str) -> tuple[Scene, str]:
    """The scene, and a note of the instances that it could not hold."""
    items, relations, left_out, outside = [], [], [], []
    for found in scan.instances:
        if lies_outside(found, scan.room):
            outside.append(scan.id_of(found.number))
            continue
        if found.pose.z and not (support := _support(scan, found)):
            left_out.append(scan.id_of(found.number))
            continue
        relations += [support] if found.pose.z else []
        size = [*found.size[:2], max(min(found.size[2], scan.room.height - found.pose.z), 0.001)]
        items.append(Item(id=scan.id_of(found.number), category=found.category, size=size, pose=found.pose))
    scene = Scene.model_validate(
        {"name": name, "room": checked_room(scan.room), "objects": items, "relations": relations}
    )
    causes = {"outside the outline": outside, "off the floor, and on no top or wall": left_out}
    note = "; ".join(f"{listed(names)}: {cause}" for cause, names in causes.items() if names)
    return at_their_heights(checked_scene(scene)), note
