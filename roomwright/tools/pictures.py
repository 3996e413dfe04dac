"""The tool that shows a room."""

from typing import Literal

from roomwright.errors import Refusal, listed, refuse_if
from roomwright.layout.names import Names
from roomwright.relations.fields import Id, Name
from roomwright.tools import imagining
from roomwright.tools.history import Ordinal, version
from roomwright.tools.registry import Picture, tool
from roomwright.tools.workspace import Workspace


@tool(read_only=True)
def render_scene(
    workspace: Workspace,
    *,
    scene: Id,
    view: Literal["plan"] = "plan",
    overlays: list[Literal["routes", "clearances", "dimensions"]] | None = None,
    focus: Name | None = None,
    variant: Ordinal | None = None,
    revision: Ordinal | None = None,
) -> Picture:
    """A picture of the scene, with faults in red. Before a solve it shows what check_collisions imagines.

    Example: {"scene": "study", "overlays": ["routes"]}
    """
    from roomwright.render import png
    from roomwright.render.sheet import plan_sheet
    from roomwright.render.subject import Subject

    shown = version(workspace, scene, revision, variant)
    imagined = any(not item.pose and not item.left_out for item in shown.objects)
    if imagined:
        shown = imagining.as_imagined(workspace, shown)
    edition = ", ".join(f"{word} {n}" for word, n in (("revision", revision), ("variant", variant)) if n)
    subject = Subject(shown, imagined, edition)
    names = Names(shown)
    focus = focus and names.one("focus", focus)
    refuse_if(names.faults)
    if focus and focus not in subject.facts:
        raise Refusal(f"focus: {focus} was left out of the room.")
    sheet = plan_sheet(subject, overlays or (), focus)
    caption = f"Plan of {subject.title}, north up: {subject.standing.words.lower()}."
    if sheet.legend.unlabelled:
        caption += f" Not labelled: {listed(sheet.legend.unlabelled, 3)}; focus shows a part larger."
    return Picture(png.encoded(png.painted(sheet.drawing)), caption)
