"""The tool that solves a scene and says honestly how it went."""

import json
import math
import time
from typing import TYPE_CHECKING, Annotated, Literal, NamedTuple

import numpy as np
from pydantic import Field

from roomwright.errors import Refusal, listed
from roomwright.fields import Id
from roomwright.layout.capacity import fits_nowhere, floor_left, impossibilities
from roomwright.layout.contradictions import contradictions
from roomwright.layout.findings import findings_of, grouped, length
from roomwright.layout.validation import Validation
from roomwright.schemas.scene import RULES, Layout, Scene, Solve
from roomwright.tools.editing import count, reply
from roomwright.tools.jobs import as_job
from roomwright.tools.registry import Reply, tool
from roomwright.tools.workspace import Workspace

if TYPE_CHECKING:
    from roomwright.solvers.budget import Budget

FAULT_CHARACTERS = 1500
MOST_VARIANTS = 24


class Request(NamedTuple):
    seed: int
    fresh: bool
    variants: int
    time_limit: float
    method: str
    explain: bool


def _summary(validation: Validation, left_out: list[str], unfinished: bool = False) -> str:
    problem = validation.problem
    stated, gave = len(problem.scene.relations), len({name for name, _ in validation.gave})
    short = sum(problem.constraints[constraint_id].origin == "clearance" for constraint_id in validation.broken)
    blocked = sum(route.relation is None for route in validation.blocked)
    if validation.status == "infeasible":
        return f"No valid layout was found{' in time' * unfinished}. The best attempt is stored and marked as failing."
    parts = [f"{count(len(problem.objects), 'object')} placed with no overlap"]
    if cut_off := [route.end for route in validation.blocked if route.cut_off]:
        parts.append(f"but {listed(dict.fromkeys(cut_off), 3)} cannot be reached")
    parts += [f"{count(len(left_out), 'optional object')} left out"] * bool(left_out)
    parts += [f"{stated - gave:,} of {count(stated, 'relation')} hold"] * bool(stated)
    parts += [f"{count(short, 'clearance')} short"] * bool(short) + [f"{count(blocked, 'route')} blocked"] * bool(
        blocked
    )
    narrow = listed(dict.fromkeys(door.door for door in validation.narrow_doors), 3)
    parts += [f"{narrow} too narrow"] * bool(narrow)
    all_kept = not (short or validation.blocked or narrow)
    parts += ["every clearance and route is kept"] * (problem.scene.room.clearances != "off" and all_kept)
    opening = (
        "Unfinished, as time ran out; the best layout so far has"
        if unfinished
        else f"{validation.status.capitalize()}:"
    )
    return f"{opening} {', '.join(parts)}."


def _moves(before: Scene, after: Scene, most: int = 5) -> str:
    """What a solve moved, of the things that had a place."""
    far = {
        old.id: abs(complex(old.pose.x - new.pose.x, old.pose.y - new.pose.y))
        + abs(math.remainder(old.pose.yaw - new.pose.yaw, 360)) / 90
        for old, new in zip(before.objects, after.objects, strict=True)
        if old.pose and new.pose
    }
    moved = sorted((name for name in far if far[name] > 0.005), key=lambda name: -far[name])
    return (listed(moved, most) or "nothing") if far else ""


def _against_the_best(best: Scene, other: Validation) -> str:
    moves = _moves(best, best.arranged(other.problem.poses(other.boxes)), 2)
    return f"{'Solved.' if other.status == 'solved' else _summary(other, [])} Differs most in {moves}."


def _reasons(scene: Scene, validation: Validation, budget: "Budget") -> Reply:
    """A smallest conflict, whether it is proved, and tested fixes."""
    from roomwright.solvers.remedies import diagnose

    infeasible = validation.status == "infeasible"
    conflict, attempt, fixes = diagnose(scene, "relaxed" if infeasible else "solved", budget)
    named = {
        item.id: f"{item.id} ({' x '.join(length(validation.problem, s) for s in item.size[:2])})"
        for item in scene.objects
    }
    named |= {str(relation.id): f"{relation.id} ({relation.describe()})" for relation in scene.relations}
    proofs = list(impossibilities(validation.problem))
    proofs += fits_nowhere(validation.problem, conflict[0]) if len(conflict) == 1 else []
    if attempt:
        proofs += [
            *impossibilities(attempt.problem),
            *([] if infeasible else contradictions(attempt.problem, attempt.boxes)),
        ]
    smallest = {
        "of": listed((named[name] for name in conflict), 8),
        "even_alone": grouped(findings_of(attempt), FAULT_CHARACTERS // 5) if attempt else [],
    }
    return {
        "certainty": "proved impossible" if proofs else "not found; not proved impossible",
        "proof": list(dict.fromkeys(proofs))[:2],
        "floor_left": floor_left(validation.problem) if infeasible else None,
        "smallest_conflict": smallest if conflict else "not narrowed down in the time allowed",
        "tested_fixes": [
            {"fix": change.words, "gives": _summary(result, []), **change.calls} for change, result in fixes
        ],
    }


def _solved(workspace: Workspace, scene: Scene, request: Request) -> Scene:
    from roomwright.solvers.budget import Budget
    from roomwright.solvers.conflicts import conflicts_of
    from roomwright.solvers.optional import needed_optionals, placed_as
    from roomwright.solvers.r3l_baseline import solve_as_published
    from roomwright.solvers.solve import running_on, solve, unplaced

    began = time.monotonic()

    def report() -> None:
        elapsed = time.monotonic() - began
        workspace.progress(elapsed / (elapsed + 1 + len(scene.objects) / 100), "solving")

    budget = Budget(np.random.default_rng(request.seed), began + request.time_limit, report)
    start = unplaced(scene) if request.fresh else scene
    with running_on(workspace.device):
        validations = (
            [solve_as_published(start, budget)] if request.method == "paper" else solve(start, budget, request.variants)
        )
        validation, arranged, cut_short = validations[0], placed_as(scene, validations[0]), budget.cut_short.is_set()
        explained = request.method == "fast" and (
            validation.status == "infeasible" or (request.explain and validation.status != "solved")
        )
        reasons = _reasons(arranged, validation, budget) if explained else {}
        conflicts = conflicts_of(validation, budget.config) if validation.status == "relaxed" else {}
    left_out = [item.id for item in arranged.objects if item.left_out]
    needed = needed_optionals(scene) if validation.status != "solved" else {}
    ranking = [f"{n}: {_against_the_best(arranged, other)}" for n, other in enumerate(validations[1:], 2)]
    ranking += ["No other layout that really differs was found."] * (len(validations) < request.variants)
    result = reply(
        _summary(validation, left_out, cut_short and (bool(left_out) or validation.status != "solved")),
        status=validation.status,
        collision_percent=validation.collision_percent,
        outside_percent=validation.outside_percent,
        contradictions=contradictions(validation.problem, validation.boxes)[:2]
        if validation.status != "solved"
        else None,
        gave=grouped(findings_of(validation, conflicts), FAULT_CHARACTERS // (3 if explained else 1)),
        **reasons,
        left_out=listed(left_out, 8),
        optional_but_kept=listed(f"{name}, for {load}" for name, load in needed.items()),
        moved=None if request.fresh else _moves(scene, arranged),
        variants=["1: This layout.", *ranking] if request.variants > 1 else None,
        time_limit_hit="The search was cut short; a larger time_limit may do better."
        if budget.cut_short.is_set()
        else None,
    )
    layouts = [Layout(status=v.status, poses=v.problem.poses(v.boxes)) for v in validations if request.variants > 1]
    record = Solve(
        status=validation.status,
        request=json.dumps(request),
        digest=arranged.digest(),
        reply=result,
        variants=layouts,
        rules=RULES,
    )
    return arranged.but(solve=record)


def _solve_and_store(workspace: Workspace, name: str, request: Request) -> Reply:
    scene, revision = workspace.store.load(name)
    if not scene.objects:
        raise Refusal(f"scene: {scene.name} has no objects to place. Call add_objects first.")
    if scene.solve and scene.is_judged and scene.solve.request == json.dumps(request):
        return scene.solve.reply | {"revision": revision}
    solved = _solved(workspace, scene, request)
    workspace.progress(0.99, "storing")

    def unless_changed(head: Scene) -> Scene:
        if head not in (scene, solved):
            raise Refusal(f"{scene.name} was changed while it was being solved, so nothing was stored. Solve again.")
        return solved

    assert solved.solve
    return solved.solve.reply | {"revision": workspace.store.change(name, "optimize_layout", unless_changed)[1].number}


@tool()
def optimize_layout(
    workspace: Workspace,
    *,
    scene: Id,
    seed: Annotated[int, Field(ge=0, lt=2**63)] = 0,
    fresh: bool = False,
    variants: Annotated[int, Field(ge=1, le=MOST_VARIANTS)] = 1,
    explain: bool = False,
    time_limit: Annotated[float, Field(gt=0, le=600)] = 25,
    method: Literal["fast", "paper"] = "fast",
) -> Reply:
    """Find and store a layout. status comes from exact geometry:

    solved: nothing overlaps, leaves the room or blocks a door, and every relation, clearance and route holds.
    relaxed: valid, but what gave lists had to give. explain: true then adds a smallest conflict and tested fixes.
    infeasible: no valid layout; the reply says why, with tested fixes as ready tool arguments.
    It starts from the present layout and moves little; fresh with another seed starts anew. Pinned things never move.
    variants: up to 24 different layouts, ranked; see one with render_scene, pick it with scene_history restore, or
    export them all.
    time_limit is in seconds (default 25). method paper is the slow published baseline.

    Example: {"scene": "study"}
    """
    if method == "paper" and variants > 1:
        raise Refusal("variants: method paper gives one layout. Use method fast, or other seeds.")
    request = Request(seed, fresh, variants, time_limit, method, explain)
    identity = [scene.lower(), workspace.store.load(scene).number, request]
    return as_job(workspace, "optimize_layout", identity, 0, lambda own, _: _solve_and_store(own, scene, request))
