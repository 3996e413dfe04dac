"""Roomwright's own scene file: everything, reloadable."""

import json

from roomwright.errors import Refusal, refuse_if
from roomwright.layout.integrity import check_names, check_units, checked_scene
from roomwright.layout.moves import at_their_heights
from roomwright.layout.names import Names
from roomwright.layout.room import checked_room, outline_faults
from roomwright.relations.base import MOVABLE
from roomwright.schemas.scene import FORMAT_VERSION, Scene


def write(scene: Scene) -> bytes:
    header = {"format": "roomwright", "version": FORMAT_VERSION, "status": scene.status}
    return json.dumps(header | scene.model_dump(mode="json", exclude_none=True), indent=1).encode()


def read(data: bytes, name: str) -> Scene:
    """A scene from a file that people may have edited, held to the same rules as one built by the tools."""
    try:
        fields = json.loads(data)
    except (ValueError, RecursionError) as error:
        place = f" (line {error.lineno}, column {error.colno})" if isinstance(error, json.JSONDecodeError) else ""
        raise Refusal(f"The file is not complete JSON{place}.") from None
    if not isinstance(fields, dict) or fields.pop("format", None) != "roomwright":
        raise Refusal('The file is not a Roomwright scene: it lacks "format": "roomwright".')
    if fields.pop("version", None) not in range(1, FORMAT_VERSION + 1):
        raise Refusal(f"The file's version is not one that this Roomwright reads (up to {FORMAT_VERSION}). Upgrade it.")
    fields.pop("status", None)
    scene = Scene.model_validate(fields | {"name": name})
    refuse_if(
        f"relations[{place}]: it needs an id." for place, relation in enumerate(scene.relations) if not relation.id
    )
    refuse_if(fault for item in scene.objects if item.outline for fault in outline_faults(item.id, item.outline))
    refuse_if(f"{item.id}: it is pinned but has no pose." for item in scene.objects if item.pinned and not item.pose)
    scene = scene.but(room=checked_room(scene.room))
    check_names(scene)
    check_units(scene)
    names = Names(scene)
    units = [u.model_copy(update={"members": [names.one(u.id, m, MOVABLE) for m in u.members]}) for u in scene.units]
    refuse_if(names.faults)
    relations = [names.relation(str(relation.id), relation) for relation in scene.relations]
    refuse_if(names.faults)
    return at_their_heights(checked_scene(scene.but(units=units, relations=relations)))
