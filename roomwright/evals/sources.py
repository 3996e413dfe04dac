"""The scene that `generate` is pointed at."""

from pathlib import Path

from roomwright.commands.calls import finished, steps_in
from roomwright.errors import Refusal
from roomwright.evals.storage import read_json, scratch_workspace
from roomwright.fields import ID
from roomwright.formats import scene_json
from roomwright.schemas.scene import Scene
from roomwright.tools import TOOLS, Workspace, call

NOT_BUILDING = ("export_scene", "job")


def _build(workspace: Workspace, path: Path) -> str:
    """Makes a file's scene in the workspace, and returns its name."""
    try:
        content = read_json(path)
    except Refusal as refusal:
        raise Refusal(f"{path}: {refusal}") from None
    if isinstance(content, dict) and "calls" not in content:
        name = name if ID.fullmatch(name := str(content.get("name"))) else "scene"
        call(workspace, "import_scene", {"scene": name, "path": str(path.resolve()), "format": "json"})
        return name
    for number, step in enumerate(steps_in(path), 1):
        if (tool := step["tool"]) in NOT_BUILDING or (tool in TOOLS and TOOLS[tool].read_only):
            continue
        try:
            finished(workspace, step)
        except Refusal as refusal:
            raise Refusal(f"Call {number} in {path}, {tool}, was refused:", str(refusal)) from None
    if not (names := list(workspace.store.heads())):
        raise Refusal(f"The calls in {path} make no scene.")
    return names[0]


def _loaded(workspace: Workspace, name: str) -> tuple[Scene, bytes]:
    scene = workspace.store.load(name).scene
    if not scene.objects:
        raise Refusal(f"{scene.name} has no objects to place.")
    # The present layout is not part of the order, so solving the scene again does not make it another one.
    objects = [i if i.pinned else i.model_copy(update={"pose": None, "left_out": False}) for i in scene.objects]
    scene = scene.but(objects=objects, markers={}, solve=None)
    return scene, scene_json.write(scene, workspace.store.files)


def scene_from(source: str, folder: Path | None) -> tuple[Scene, bytes]:
    """The scene, and a file that holds it with its meshes. `source` is a file, or a name in the workspace `folder`."""
    if ID.fullmatch(source) and not Path(source).is_file():
        return _loaded(Workspace(folder), source)
    with scratch_workspace(Path(source).resolve().parent) as workspace:
        return _loaded(workspace, _build(workspace, Path(source)))
