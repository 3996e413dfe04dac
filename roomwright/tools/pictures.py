"""The tool that shows a room."""

import cmath
import math
from typing import TYPE_CHECKING, Literal

from roomwright.errors import Refusal, listed, refuse_if
from roomwright.fields import Id, Name
from roomwright.geometry.lengths import COMPASS
from roomwright.layout.names import Names
from roomwright.tools import imagining
from roomwright.tools.history import Ordinal, version
from roomwright.tools.registry import Picture, tool
from roomwright.tools.workspace import Workspace

if TYPE_CHECKING:
    from roomwright.render.staging import Stage
    from roomwright.render.subject import Subject

View = Literal["plan", "corner", "above", "eye", "elevation"]
TAKEN_BY = {
    "overlays": ("plan",),
    "focus": ("plan", "corner", "above", "eye"),
    "viewpoint": ("corner", "eye"),
    "wall": ("elevation",),
}
MOST_TRIANGLES = 400_000


def subject_of(workspace: Workspace, name: str, revision: int | None = None, variant: int | None = None) -> "Subject":
    """A scene as it is shown: at its stored poses, or as imagined if an object has none yet."""
    from roomwright.render.subject import Subject

    scene = version(workspace, name, revision, variant)
    imagined = not scene.is_placed
    edition = ", ".join(f"{word} {n}" for word, n in (("revision", revision), ("variant", variant)) if n)
    return Subject(imagining.as_imagined(workspace, scene) if imagined else scene, imagined, edition)


def _thing(subject: "Subject", argument: str, text: str, *roles: str) -> str:
    names = Names(subject.scene)
    name = names.one(argument, text, roles) if roles else names.one(argument, text)
    refuse_if(names.faults)
    if name not in subject.entities:
        raise Refusal(f"{argument}: {name} was left out of the room.")
    return name


def _direction(word: str) -> complex | None:
    """`south-west` and `southwest` are the direction from the middle of the room to that corner."""
    words = [point.replace("-", "") for point in COMPASS]
    letters = "".join(filter(str.isalpha, word.lower()))
    return cmath.rect(1, words.index(letters) * math.pi / 4) if letters in words else None


def _stage(
    workspace: Workspace, subject: "Subject", view: View, focus: str | None, viewpoint: str | None, wall: str | None
) -> tuple["Stage", list[str]]:
    from roomwright.meshes.scene import scene_graph
    from roomwright.meshes.simplify import within_budget
    from roomwright.render import staging

    side = _direction(viewpoint or "")
    if view == "corner" and viewpoint and not side:
        raise Refusal(f"viewpoint: the corner view is from one of {', '.join(COMPASS)}. The eye view takes an id.")
    place = side or (_thing(subject, "viewpoint", viewpoint) if viewpoint else None)
    nodes, blocks = within_budget(scene_graph(subject.scene, workspace.store.files).flattened(), MOST_TRIANGLES)
    notes = [f"Drawn as plain blocks, to keep the picture quick: {listed(blocks, 3)}."] * bool(blocks)
    if wall:
        return staging.elevation(subject, nodes, wall), notes
    if view == "above":
        return staging.above(subject, nodes, focus), notes
    if view == "eye":
        return staging.eye_level(subject, nodes, place, focus), notes
    stage = staging.corner(subject, nodes, -side if side else None, focus)
    shown = {node.name for node in stage.nodes}
    hidden = [node.name for node in nodes if node.item and node.name not in shown]
    return stage, notes + [f"Cut away with their walls: {listed(hidden, 3)}."] * bool(hidden)


@tool(read_only=True)
def render_scene(
    workspace: Workspace,
    *,
    scene: Id,
    view: View = "plan",
    overlays: list[Literal["routes", "clearances", "dimensions"]] | None = None,
    focus: Name | None = None,
    viewpoint: Name | None = None,
    wall: Name | None = None,
    variant: Ordinal | None = None,
    revision: Ordinal | None = None,
) -> Picture:
    """A picture of the scene, with faults in red. Before a solve it shows the layout as imagined.

    view: plan (default; labelled, takes overlays), or in 3D: corner (near walls cut away), above, eye (eye level) or
    elevation (of wall). viewpoint: where corner or eye looks from, such as south-west; for eye also a door or seat.
    focus: an object, unit or zone to show close up. variant, revision: see scene_history.

    Example: {"scene": "study", "overlays": ["routes"]}
    """
    from roomwright.render import png

    given = {"overlays": overlays, "focus": focus, "viewpoint": viewpoint, "wall": wall}
    refuse_if(
        f"{name}: it goes with view {' or '.join(views)}, not {view}."
        for name, views in TAKEN_BY.items()
        if given[name] and view not in views
    )
    if view == "elevation" and not wall:
        raise Refusal("wall: an elevation needs one, such as north or wall_2.")
    subject = subject_of(workspace, scene, revision, variant)
    focus, wall = focus and _thing(subject, "focus", focus), wall and _thing(subject, "wall", wall, "wall")
    workspace.progress(0.3, "Drawing")
    if view == "plan":
        from roomwright.render.sheet import plan_sheet

        sheet = plan_sheet(subject, overlays or (), focus)
        image, said, unlabelled = png.painted(sheet.drawing), "in plan, north up", sheet.legend.unlabelled
        notes = [f"Not labelled: {listed(unlabelled, 3)}; focus shows a part larger."] * bool(unlabelled)
        if "routes" in (overlays or ()) and not subject.validation.routes:
            notes.append("No routes are checked: clearances are off, or there is nothing to walk to.")
    else:
        from roomwright.render.photograph import photograph

        stage, notes = _stage(workspace, subject, view, focus, viewpoint, wall)
        image, said = photograph(subject, stage, wall), stage.said
    faults = ["Faults: " + "; ".join(fault.words for fault in found) + "."] if (found := subject.faults(2)) else []
    absent = [f"Left out: {listed(subject.absent, 3)}."] * bool(subject.absent)
    opening = f"{subject.scene.name}{subject.edition} {said}. {subject.standing.words.capitalize()}."
    return Picture(png.encoded(image), " ".join([opening, *faults, *absent, *notes]))
