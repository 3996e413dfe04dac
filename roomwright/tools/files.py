"""Tools that write scenes to files and read them back."""

from typing import Literal

from pydantic import ValidationError

from roomwright.errors import Refusal
from roomwright.formats import scene_json
from roomwright.relations.fields import Id
from roomwright.store.store import write_atomically
from roomwright.tools.editing import count, reply
from roomwright.tools.history import store_as
from roomwright.tools.registry import Reply, explain, tool
from roomwright.tools.workspace import Workspace

MOST_BYTES = 50_000_000


@tool(destructive=True)
def export_scene(
    workspace: Workspace,
    *,
    scene: Id,
    format: Literal["json"] = "json",
    path: str | None = None,
    overwrite: bool = False,
) -> Reply:
    """Write a scene to a file and return its absolute path. json is the whole scene, which import_scene reloads.

    path is optional; it must be in an allowed folder, and replaces a different file only with overwrite.

    Example: {"scene": "study", "format": "json"}
    """
    current, revision = workspace.store.load(scene)
    data = scene_json.write(current)
    target = workspace.writable(path or workspace.exports / f"{current.name}-r{revision}.{format}")
    if target.exists() and not overwrite and target.read_bytes() != data:
        raise Refusal(f"path: {target} exists. Give another path, or overwrite: true.")
    write_atomically(target, data)
    return reply(f"Wrote {current.name}, which is {current.status}, as {format}.", path=str(target))


@tool()
def import_scene(workspace: Workspace, *, scene: Id, path: str, format: Literal["json"] = "json") -> Reply:
    """Make a new scene from a file in an allowed folder. json is a file that export_scene wrote."""
    source = workspace.readable(path)
    if source.stat().st_size > MOST_BYTES:
        raise Refusal(f"path: {source.name} is over the limit of {MOST_BYTES // 10**6} MB.")
    try:
        imported = scene_json.read(source.read_bytes(), scene)
    except ValidationError as error:
        raise Refusal(*explain(error)) from None
    revision = store_as(workspace, imported, "import_scene")
    return reply(f"Imported {scene}, with {count(len(imported.objects), 'object')}.", revision=revision)
