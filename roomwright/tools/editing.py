"""What all editing tools share: commit a checked scene, and say what the change broke."""

import fnmatch
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

from roomwright.errors import listed, refuse_if
from roomwright.layout.entities import supports_in
from roomwright.layout.findings import Finding, findings_of, grouped
from roomwright.layout.integrity import checked_scene, misfits, without
from roomwright.layout.moves import at_their_heights
from roomwright.layout.names import Names, roles_of
from roomwright.layout.problem import Problem
from roomwright.layout.validation import Validation
from roomwright.schemas.room import FEATURES
from roomwright.schemas.scene import MOST_RELATIONS, Scene
from roomwright.store.store import Revision
from roomwright.tools.registry import Reply
from roomwright.tools.workspace import Workspace

EDIT_CHARACTERS = 400
COPY = "-copy"  # joins a relation's id to the number of the unit's copy that has a clone of it


def _with_mesh_surfaces(scene: Scene, files: Path) -> Scene:
    """The scene with the surfaces of each mesh of the user's that has something on or under it."""
    supports, objects = supports_in(scene), []
    for item in scene.objects:
        if item.mesh and item.surfaces is None and item.id in supports:
            from roomwright.meshes.scene import mesh_surfaces

            item = item.model_copy(update={"surfaces": mesh_surfaces(item, files)})
        objects.append(item)
    return scene.but(objects=objects)


def _geometry(scene: Scene) -> str:
    """A digest of all that bears on whether a layout holds."""
    unlabelled = {"label": None, "pinned": False, "optional": False}
    room = scene.room.model_copy(update={"display_units": "m"})
    return scene.but(room=room, objects=[item.model_copy(update=unlabelled) for item in scene.objects]).digest()


def _keeping_the_solve(before: Scene, after: Scene) -> Scene:
    """An edit that changes no geometry leaves the last solve's status and variants standing."""
    counts = [(len(scene.objects), len(scene.relations)) for scene in (before, after)]
    if not before.solve or before == after or counts[0] != counts[1] or before.status == "unsolved":
        return after
    if _geometry(before) != _geometry(after) or any(item.left_out and not item.optional for item in after.objects):
        return after
    return after.but(solve=before.solve.model_copy(update={"digest": after.digest(), "request": ""}))


def checked_edit(workspace: Workspace, scene: Scene, edit: Callable[[Scene], Scene]) -> Scene:
    """The scene after an edit, if it then obeys every rule."""
    edited = at_their_heights(checked_scene(_with_mesh_surfaces(edit(scene), workspace.store.files)))
    if found := misfits(edited):
        known = misfits(_with_mesh_surfaces(scene, workspace.store.files))
        refuse_if(fault for fault in found if fault not in known)
    if edited.removed:
        living = {name.lower() for name, _ in roles_of(edited)}
        edited = edited.but(removed=[name for name in edited.removed if name.lower() not in living])
    return _keeping_the_solve(scene, edited)


def commit(workspace: Workspace, name: str, note: str, edit: Callable[[Scene], Scene]) -> tuple[Scene, Revision]:
    """Apply an edit wholly or not at all. Returns the scene before it and the revision after."""
    return workspace.store.change(name, note, lambda scene: checked_edit(workspace, scene, edit))


def reply(summary: str, **fields: Any) -> Reply:
    """A reply without its empty lists and missing values."""
    return {"summary": summary} | {key: value for key, value in fields.items() if value not in (None, [], {}, "")}


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _faults(scene: Scene) -> list[Finding]:
    has_layout = any(item.pose for item in scene.objects)
    return findings_of(Validation(Problem(scene)), routes=False) if has_layout else []


def newly_broken(before: Scene, after: Scene) -> list[str]:
    faults = _faults(after) if before != after else []
    known = {finding[:2] for finding in _faults(before)} if faults else set()
    return grouped((finding for finding in faults if finding[:2] not in known), EDIT_CHARACTERS)


def copies_of(scene: Scene, names: Collection[str]) -> list[str]:
    """The ids of these relations' clones in the copies of their unit."""
    return [str(r.id) for r in scene.relations if COPY in str(r.id) and str(r.id).partition(COPY)[0] in names]


def removing(scene: Scene, texts: list[str], roles: Collection[str], dropped: list[str]) -> Scene:
    """The scene less the things of these `roles` that `texts` name. Adds to `dropped` whatever else had to go."""
    if not texts:
        return scene
    names, gone_already = Names(scene), [name.lower() for name in scene.removed]
    removable = [name.lower() for name, role in names.roles.items() if role in roles]

    def repeated(text: str) -> bool:
        return bool(fnmatch.filter(gone_already, text.lower())) and not fnmatch.filter(removable, text.lower())

    targets = names.many("remove", [text for text in texts if not repeated(text)], roles)
    refuse_if(names.faults)
    room = {
        group: [record for record in records if record.id not in targets]
        for group, records in scene.room
        if group in FEATURES
    }
    left = without(scene, [*targets, *copies_of(scene, set(targets))]).but(room=scene.room.model_copy(update=room))
    lost = names.roles.keys() - dict(roles_of(left)).keys() - set(targets)
    dropped += [listed(sorted(lost), 10)] if lost else []
    return left.but(removed=[*scene.removed, *targets, *sorted(lost)][-MOST_RELATIONS:])
