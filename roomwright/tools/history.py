"""The tool for revisions and variants."""

import math
from typing import Annotated, Literal

from pydantic import Field

from roomwright.errors import Refusal
from roomwright.fields import Id
from roomwright.layout.moves import has_moved
from roomwright.layout.validation import status_of
from roomwright.schemas.scene import Scene
from roomwright.tools.changes import difference
from roomwright.tools.editing import count, reply
from roomwright.tools.registry import Reply, tool
from roomwright.tools.workspace import Workspace

Ordinal = Annotated[int, Field(ge=1, le=10**9)]
PAGE = 15


def _as_variant(scene: Scene, variant: int) -> Scene:
    variants = scene.variants
    if scene.solve is None or variant > len(variants):
        raise Refusal(
            f"variant: there are {len(variants)} since the last edit. optimize_layout with variants makes them."
        )
    chosen = variants[variant - 1]
    arranged = scene.arranged(chosen.poses)
    solve = scene.solve.model_copy(update={"status": chosen.status, "digest": arranged.digest()})
    return arranged.but(solve=solve if arranged.objects == scene.objects else solve.model_copy(update={"request": ""}))


def variants_of(scene: Scene) -> list[Scene]:
    """The scene in each of the layouts that its last solve found. Having none is refused."""
    return [_as_variant(scene, n + 1) for n in range(max(len(scene.variants), 1))]


def version(workspace: Workspace, name: str, revision: int | None = None, variant: int | None = None) -> Scene:
    """A scene as it was at a revision, in one of the layouts that its last solve found."""
    scene = workspace.store.load(name, revision).scene
    return scene if variant is None else _as_variant(scene, variant)


def _largest_moves(before: Scene, after: Scene) -> list[str]:
    old = {item.id: item.pose for item in before.objects if item.pose}
    moves = [
        (
            math.hypot(item.pose.x - was.x, item.pose.y - was.y),
            abs((item.pose.yaw - was.yaw + 180) % 360 - 180),
            item.id,
        )
        for item in after.objects
        if item.pose and (was := old.get(item.id)) and has_moved(was, item.pose)
    ]
    return [f"{name} {far:.2f} m, {turn:.0f} deg" for far, turn, name in sorted(moves, reverse=True)[:5]]


@tool()
def scene_history(
    workspace: Workspace,
    *,
    scene: Id,
    action: Literal["list", "restore", "copy", "compare"] = "list",
    revision: Ordinal | None = None,
    variant: Ordinal | None = None,
    to: Id | None = None,
    page: Ordinal = 1,
) -> Reply:
    """Every change is a revision. list (default) shows them, newest first.

    The other actions take the scene at revision (default the newest), in layout variant if given (see optimize_layout):
    restore makes it the present scene, as a new revision, so nothing is lost; this is undo, and how to pick a variant.
    copy saves it as a new scene named to. compare says how the present scene differs from it.

    Example: {"scene": "study", "action": "copy", "to": "study_b"}
    """
    present, head = workspace.store.load(scene)
    if action == "list":
        entries = workspace.store.history(scene)[(page - 1) * PAGE : page * PAGE]
        lines = [f"{entry.number} {entry.note} {entry.saved} UTC" for entry in entries]
        return reply(
            f"{present.name} has {count(head, 'revision')}; page {page} of {-(-head // PAGE)}.", revisions=lines
        )
    if action != "copy" and revision is None and variant is None:
        raise Refusal(f"{action} needs revision (1 to {head}) or variant.")
    chosen = version(workspace, scene, revision, variant)
    source = f"revision {revision or head}" + f", variant {variant}" * bool(variant)
    if action == "compare":
        statuses = f"{status_of(chosen)} then, {status_of(present)} now"
        return reply(
            f"Since {source}: {difference(chosen, present)}", status=statuses, moves=_largest_moves(chosen, present)
        )
    if action == "restore":
        before, (after, number) = workspace.store.change(scene, f"restore {source}", lambda _: chosen)
        return reply(
            f"Back to {source}. Going back: {difference(before, after)}", revision=number, status=status_of(after)
        )
    if to is None:
        raise Refusal("copy needs to: the name of the new scene.")
    number = store_as(workspace, chosen.but(name=to), f"copy of {present.name} {source}")
    return reply(f"Copied {present.name}, {source}, to the scene {to}.", revision=number)


def store_as(workspace: Workspace, scene: Scene, note: str) -> int:
    """Save a whole scene under a name that is free, or that holds the very same scene. Returns its revision."""

    def create(existing: Scene | None) -> Scene:
        if existing and existing.but(name=scene.name) != scene:
            raise Refusal(f"A different scene called {existing.name} exists. Choose another name.")
        return existing or scene

    return workspace.store.put(scene.name, note, create)[1].number
