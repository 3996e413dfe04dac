"""What all editing tools share: commit a checked scene, and say what the change broke."""

import fnmatch
from collections.abc import Callable, Collection
from typing import Any

from roomwright.errors import listed, refuse_if
from roomwright.layout.findings import Finding, findings_of, grouped
from roomwright.layout.integrity import checked_scene, without
from roomwright.layout.moves import at_their_heights
from roomwright.layout.names import Names, roles_of
from roomwright.layout.program import Program
from roomwright.layout.verdict import Verdict
from roomwright.schemas.room import FEATURES
from roomwright.schemas.scene import MOST_RELATIONS, Scene
from roomwright.store.store import Revision
from roomwright.tools.registry import Reply
from roomwright.tools.workspace import Workspace

EDIT_CHARACTERS = 400
COPY = "-copy"  # joins a relation's id to the number of the unit's copy that has a clone of it


def commit(workspace: Workspace, name: str, note: str, edit: Callable[[Scene], Scene]) -> tuple[Scene, Revision]:
    """Apply an edit wholly or not at all. Returns the scene before it and the revision after."""

    def checked(scene: Scene) -> Scene:
        edited = at_their_heights(checked_scene(edit(scene)))
        if not edited.removed:
            return edited
        living = {name.lower() for name, _ in roles_of(edited)}
        return edited.but(removed=[name for name in edited.removed if name.lower() not in living])

    return workspace.store.change(name, note, checked)


def reply(summary: str, **fields: Any) -> Reply:
    """A reply without its empty lists and missing values."""
    return {"summary": summary} | {key: value for key, value in fields.items() if value not in (None, [], {}, "")}


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _faults(scene: Scene) -> list[Finding]:
    has_layout = any(item.pose for item in scene.objects)
    return findings_of(Verdict(Program(scene)), routes=False) if has_layout else []


def newly_broken(before: Scene, after: Scene) -> list[str]:
    faults = _faults(after) if before != after else []
    known = {finding[:2] for finding in _faults(before)} if faults else set()
    return grouped((finding for finding in faults if finding[:2] not in known), EDIT_CHARACTERS)


def copies_of(scene: Scene, names: Collection[str]) -> list[str]:
    """The ids of these relations' clones in the copies of their unit."""
    return [str(r.id) for r in scene.relations if COPY in str(r.id) and str(r.id).partition(COPY)[0] in names]


def removing(scene: Scene, texts: list[str], dropped: list[str]) -> Scene:
    """The scene less what `texts` name. Adds to `dropped` a note of whatever else had to go."""
    if not texts:
        return scene
    names, gone_already = Names(scene), [name.lower() for name in scene.removed]

    def repeated(text: str) -> bool:
        return bool(fnmatch.filter(gone_already, text.lower())) and not fnmatch.filter(names.by_lower, text.lower())

    pending = [text for text in texts if not repeated(text)]
    targets = names.many("remove", pending, sorted(set(names.roles.values()) - {"wall"} | {"object"}))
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
