"""One layout of a scene, from its innermost units outwards, judged exactly."""

from collections.abc import Iterator

import numpy as np
import torch

from roomwright.geometry.boxes import Array, Boxes
from roomwright.layout.program import Program
from roomwright.layout.verdict import Verdict
from roomwright.relations.demands import Demand, Row
from roomwright.relations.measures import UNBOUNDED, Measure
from roomwright.schemas.scene import Scene
from roomwright.solvers.levels import Level, levels_of, loosened
from roomwright.solvers.pieces import pieces_of
from roomwright.solvers.search import Effort, Search
from roomwright.solvers.stage import Stage

CANDIDATES = 4  # layouts whose routes are tried before the solver widens one
WIDENINGS = 4
ROUTES_WIDENED = 3
INNER_WEIGHT = 3.0  # an unsealed unit still gives last


def starting_boxes(program: Program) -> tuple[Boxes, Array]:
    """The stored poses and shared numbers, and which things can start from theirs."""
    boxes, placed = program.stored()
    numbers = np.array([program.index[name] for name in program.numbers], int)
    stated = np.isin(program.source, numbers)
    boxes.centre[program.source[stated]] = np.clip(0, program.terms.low[stated], program.terms.high[stated])
    if len(numbers) and placed[[program.index[name] for name in program.objects]].all():
        boxes.centre[numbers] = Verdict(program).numbers[numbers]
    np.logical_and.at(placed, program.member, placed[program.anchors][np.searchsorted(program.units, program.unit_of)])
    placed[[program.index[item.id] for item in program.scene.objects if item.pinned and item.pose]] = True
    placed[program.units] = placed[program.anchors]
    return boxes, placed


def _staged(program: Program, levels: list[Level], boxes: Boxes, placed: Array, effort: Effort) -> Iterator[Verdict]:
    """The last level's best layouts, best first."""
    pieces = pieces_of(program)
    for level in levels[:-1]:
        stage = Stage(program, level, pieces, boxes, placed)
        boxes = stage.boxes_at(Search(stage, effort).run())
    stage = Stage(program, levels[-1], pieces, boxes, placed)
    has_routes = program.scene.room.clearances != "off" or any(r.kind == "path" for r in program.scene.relations)
    poses = Search(stage, effort).run(CANDIDATES if has_routes else 1)
    return (Verdict(program, stage.boxes_at(poses, n)) for n in range(poses.centre.shape[1]))


def _best(verdicts: Iterator[Verdict]) -> Verdict:
    """They come in order of all but their routes, so the first with none blocked is as good as the rest."""
    best = next(verdicts)
    while best.blocked and (verdict := next(verdicts, None)):
        best = min(best, verdict, key=lambda v: v.cost)
    return best


def _unsealed(verdict: Verdict, effort: Effort) -> Verdict:
    """The last resort for a unit that cannot fit as it is: let its own relations give."""
    program, placed = verdict.program, np.ones(len(verdict.program.names), bool)
    inner = [w.relation and program.family.scope([w.source, *w.relation.named.values()]) for w in program.wants]
    for _ in range(2):  # a unit's box is known only once its members have moved
        stage = Stage(program, loosened(program), pieces_of(program), verdict.boxes, placed)
        stage.weight = stage.weight * torch.tensor([INNER_WEIGHT if inner[n] else 1.0 for n in stage.demands])[:, None]
        tried = Verdict(program, stage.boxes_at(Search(stage, effort.scaled(0.3)).run()))
        if tried.clashes:
            break
        verdict = min(verdict, tried, key=lambda v: v.cost)
    return verdict


def _widenings(verdict: Verdict) -> Iterator[Demand]:
    """For blocked routes, a demand that the two things at the narrowest point stand apart."""
    for route in verdict.blocked[:ROUTES_WIDENED]:
        names = [name for name in route.pinch.between if name in verdict.program.index]
        if len(names) == 2:
            one, two = sorted(names, key=lambda name: verdict.program.facts[name].role != "object")
            yield Demand(one, [[Row("route", Measure.GAP, one, two, (route.width + 0.005, UNBOUNDED))]])


def _with_routes_open(scene: Scene, best: Verdict, effort: Effort) -> Verdict:
    """Routes are judged on the whole floor and have no gradient, so each pinch found becomes a gap to keep."""
    verdict, gaps = best, list[Demand]()
    for _ in range(WIDENINGS):
        if not best.blocked or effort.expired or not (new := [gap for gap in _widenings(verdict) if gap not in gaps]):
            break
        gaps += new
        program = Program(scene.arranged(verdict.program.poses(verdict.boxes)), gaps)
        found = _staged(program, levels_of(program), *starting_boxes(program), effort.scaled(0.3))
        verdict = _best(Verdict(best.program, wider.boxes) for wider in found)
        best = min(best, verdict, key=lambda v: v.cost)
    return best


def arrange(scene: Scene, effort: Effort) -> Verdict:
    """Starts from the poses that the scene has."""
    program = Program(scene)
    verdict = _best(_staged(program, levels_of(program), *starting_boxes(program), effort))
    if verdict.clashes and any(len(unit.members) > 1 for unit in program.scene.units):
        verdict = _unsealed(verdict, effort)
    return verdict if verdict.clashes else _with_routes_open(scene, verdict, effort)
