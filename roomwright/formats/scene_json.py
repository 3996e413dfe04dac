"""Roomwright's own scene file: everything, reloadable."""

import base64
import json
from pathlib import Path
from typing import Any

from roomwright.constraints.relations.base import MOVABLE
from roomwright.errors import Refusal, refuse_if
from roomwright.formats.standing import standing_of
from roomwright.formats.text import parsed_json
from roomwright.layout.integrity import check_names, check_units, checked_scene
from roomwright.layout.moves import at_their_heights
from roomwright.layout.names import Names
from roomwright.layout.room import checked_room, outline_faults
from roomwright.layout.validation import status_of
from roomwright.schemas.scene import FORMAT_VERSION, Scene
from roomwright.store.store import Store


def write(scene: Scene, files: Path | None = None) -> bytes:
    """Given the store's folder of files, it holds the objects' own meshes too."""
    standing = standing_of(scene)
    status = status_of(scene) if standing.failing else standing.label
    fields: dict[str, Any] = {"format": "roomwright", "version": FORMAT_VERSION, "status": status}
    if standing.failing:
        fields["warning"] = standing.label
    fields |= scene.model_dump(mode="json", exclude_none=True)
    if files and (meshed := {item.mesh: item for item in scene.objects if item.mesh}):
        from roomwright.meshes.stored import stored_file

        fields["meshes"] = {
            name: base64.b64encode(stored_file(item, files).read_bytes()).decode() for name, item in meshed.items()
        }
    return json.dumps(fields, indent=1).encode()


def _with_meshes(scene: Scene, meshes: object, store: Store) -> Scene:
    """The scene once its meshes are in the store. A mesh's name in the file is only a key, never a path."""
    from roomwright.formats.mesh_files import checked_stored

    kept: dict[str | None, str] = {}
    for item in (item for item in scene.objects if item.mesh and item.mesh not in kept):
        if not isinstance(meshes, dict) or not isinstance(text := meshes.get(item.mesh), str):
            raise Refusal(f"{item.id}: its mesh is not in the file. Write the file with export_scene.")
        try:
            kept[item.mesh] = store.keep_file(checked_stored(base64.b64decode(text)), ".glb").name
        except ValueError:
            raise Refusal(f"{item.id}: its mesh in the file is damaged.") from None
    return scene.but(objects=[item.model_copy(update={"mesh": kept.get(item.mesh)}) for item in scene.objects])


def read(data: bytes, name: str, store: Store) -> Scene:
    """A scene from a file that people may have edited, held to the same rules as one built by the tools."""
    fields = parsed_json(data)
    if not isinstance(fields, dict) or fields.pop("format", None) != "roomwright":
        raise Refusal('The file is not a Roomwright scene: it lacks "format": "roomwright".')
    if fields.pop("version", None) not in range(1, FORMAT_VERSION + 1):
        raise Refusal(f"The file's version is not one that this Roomwright reads (up to {FORMAT_VERSION}). Upgrade it.")
    meshes, _, _ = (fields.pop(key, None) for key in ("meshes", "status", "warning"))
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
    scene = checked_scene(scene.but(units=units, relations=relations))
    scene = (
        at_their_heights(scene) if scene.status == "unsolved" else scene
    )  # a layout that nobody edited stays as it is
    return _with_meshes(scene, meshes, store) if any(item.mesh for item in scene.objects) else scene
