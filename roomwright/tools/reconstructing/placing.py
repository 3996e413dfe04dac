"""Puts reconstructed objects into a scene."""

from collections.abc import Sequence

from shapely import Point, Polygon

from roomwright.errors import listed
from roomwright.schemas.scene import Item, Scene
from roomwright.tools.objects import with_items
from roomwright.tools.reconstructing.members import Member

SHAPE_FIELDS = ("mesh", "size", "shape", "outline")


def with_meshes(scene: Scene, members: Sequence[Member], items: Sequence[Item], notes: list[str]) -> Scene:
    """The scene with the posed `items`. One whose box import_scan put there takes that box's place."""
    present, room = {item.id.lower(): item for item in scene.objects}, Polygon(scene.room.outline)
    own_scans = {member.imported.scan for member in members if member.imported and member.id.lower() in present}
    added, rescanned, unplaced = [], [], []
    for member, item in zip(members, items, strict=True):
        if member.imported and (box := present.get(item.id.lower())):
            moved = box.pose != member.imported.found.pose
            changes = {field: getattr(item, field) for field in SHAPE_FIELDS} | ({} if moved else {"pose": item.pose})
            present[item.id.lower()] = box.model_copy(update=changes)
        elif member.imported and own_scans and member.imported.scan not in own_scans:
            rescanned.append(item.id)
        elif item.pose and room.contains(Point(item.pose.x, item.pose.y)):
            added.append(item)
        else:
            unplaced.append(item.id)
            added.append(item.model_copy(update={"pose": None}))
    if rescanned:
        notes.append(f"Not added, being from another scan of the room: {listed(rescanned)}.")
    if unplaced:
        notes.append(f"Scanned outside this room, so unplaced until optimize_layout: {listed(unplaced)}.")
    return with_items(scene.but(objects=list(present.values())), added)
