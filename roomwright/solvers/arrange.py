"""One layout of a scene, from its innermost units outwards, judged exactly."""

import math
from collections.abc import Iterator

import numpy as np
import shapely
import torch

from roomwright.geometry.boxes import Array, Boxes
from roomwright.layout.capacity import is_impossible
from roomwright.layout.program import Program
from roomwright.layout.verdict import Verdict
from roomwright.relations.demands import Demand, Row
from roomwright.relations.measures import UNBOUNDED, Measure
from roomwright.relations.patterns import Grid
from roomwright.schemas.scene import Scene
from roomwright.solvers.effort import Effort
from roomwright.solvers.freedom import Freedom
from roomwright.solvers.gathering import gathered
from roomwright.solvers.levels import levels_of, loosened
from roomwright.solvers.pieces import pieces_of
from roomwright.solvers.search import Search
from roomwright.solvers.spacing import spaced
from roomwright.solvers.stage import Stage, tensor

RESHAPINGS = 20
NEIGHBOURLY = 0.5
WIDENINGS = 4
ROUTES_WIDENED = 3
MOST_BENT = 0.5  # beyond this a unit is no longer the thing that was asked for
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


def layouts_of(program: Program, effort: Effort, batch: int | None = None, compact: bool = True) -> Iterator[Verdict]:
    """The best layouts of one search, best first; or a `batch` of independent ones."""
    levels, pieces, (boxes, placed) = levels_of(program), pieces_of(program), starting_boxes(program)
    for level in levels[:-1]:
        stage = Stage(program, level, pieces, boxes, placed)
        boxes = stage.boxes_at(Search(stage, effort, compact=compact).run())
    stage = Stage(program, levels[-1], pieces, boxes, placed)
    poses = Search(stage, effort, batch, (batch or 0) // 2 or 1).run(batch or 1)
    tidy = poses
    if program.scene.room.clearances != "off":
        tidy = spaced(stage, poses if batch else gathered(stage, poses))
    for number in range(poses.centre.shape[1]):
        verdict = Verdict(program, stage.boxes_at(tidy, number))
        if tidy is not poses and verdict.cost > 0:
            plain = Verdict(program, stage.boxes_at(poses, number))
            verdict = plain if plain.cost < verdict.cost - 1e-3 else verdict
        yield verdict


def _with_choices(verdict: Verdict) -> set[str]:
    """The outermost units whose relations leave them more than one shape."""
    program, names = verdict.program, set[str]()
    for level in levels_of(program)[:-1]:
        stage = Stage(program, level, pieces_of(program), verdict.boxes, np.ones(len(program.names), bool))
        open_ended = (Freedom(stage, stage.home).dimensions() > 0) & tensor(stage.movable)
        open_ended[stage.owner[((stage.options > 1) & ~stage.is_taste & ~stage.has_space)[:, 0]]] = True
        for thing in stage.leaders[open_ended.cpu().numpy()]:
            name = program.names[thing]
            if name in program.facts and not program.facts[name].z:  # what stands on a member changes no shape
                names.add(program.family.outermost(name))
    return names & program.family.units.keys()


def _reshaped(scene: Scene, best: Verdict, effort: Effort) -> Verdict:
    """Units are shaped before the room is known, so those at fault make their choices again."""
    flexible = _with_choices(best)
    for number in range(math.ceil(RESHAPINGS * effort.scale) if flexible else 0):
        program, family = best.program, best.program.family
        units = {family.outermost(name) for name in _near_faults(best)} & flexible
        if not units or effort.expired:
            break
        members = {name for unit in units for name in family.objects_in(unit)[1:]}
        if anew := number % 5 == 4:  # the fault may lie in where everything else went
            members |= {item.id for item in scene.objects if not item.pose}
        arranged = scene.arranged(program.poses(best.boxes))
        objects = [
            item.model_copy(update={"pose": None}) if item.id in members and not item.pinned else item
            for item in arranged.objects
        ]
        tried = next(
            layouts_of(
                Program(arranged.but(objects=objects)),
                effort.scaled(0.45 if anew or not number else 0.1),
                compact=False,
            )
        )
        best = min(best, tried, key=lambda verdict: verdict.cost)
    return best


def _near_faults(verdict: Verdict) -> set[str]:
    """The things that clash or gave, and their neighbours."""
    program, colliders = verdict.program, verdict.program.colliders
    sources = (name for demand in verdict.broken for name in program.family.objects_in(program.wants[demand].source))
    at_fault = np.isin(colliders.owner, [program.index[name] for name in sources])
    at_fault[[clash.first for clash in verdict.clashes]] = True
    _, near = shapely.STRtree(verdict.shapes).query(verdict.shapes[at_fault], "dwithin", NEIGHBOURLY)
    return {colliders.records[number].owner for number in near}


def _unsealed(verdict: Verdict, effort: Effort) -> Verdict:
    """The last resort for a unit that cannot fit as it is: let its own relations give."""
    program, placed = verdict.program, np.ones(len(verdict.program.names), bool)
    inner = [w.relation and program.family.scope([w.source, *w.relation.named.values()]) for w in program.wants]
    for _ in range(2):  # a unit's box is known only once its members have moved
        stage = Stage(program, loosened(program), pieces_of(program), verdict.boxes, placed)
        stage.weight = stage.weight * torch.tensor([INNER_WEIGHT if inner[n] else 1.0 for n in stage.demands])[:, None]
        tried = Verdict(program, stage.boxes_at(Search(stage, effort.scaled(0.3)).run()))
        if tried.clashes or any(inner[demand] and tried.errors[demand] > MOST_BENT for demand in tried.broken):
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
        verdict = Verdict(best.program, next(layouts_of(program, effort.scaled(0.3))).boxes)
        best = min(best, verdict, key=lambda v: v.cost)
    return best


def _in_reading_order(verdict: Verdict) -> Verdict:
    """Things of one shape in a new grid change places, so that their numbers run as a page reads."""
    program, (_, placed) = verdict.program, verdict.program.stored()
    for grid in (r for r in program.scene.relations if isinstance(r, Grid) and not r.columns):
        members = [[program.index[name] for name in program.family.objects_in(source)] for source in grid.sources]
        if len({len(names) for names in members}) > 1 or placed[things := np.array(members)].any():
            continue
        boxes = verdict.boxes
        cells = boxes.take(things[:, 0]).seen_from(boxes.take(program.index[grid.marker])).centre
        rows = np.round(cells.imag / grid.spacing(program.facts).imag)
        swap = np.arange(len(program.names))
        swap[things] = things[np.lexsort((cells.real, -rows))]
        if np.allclose(boxes.half[swap], boxes.half):
            tried = Verdict(program, program.completed(boxes.take(swap)))
            verdict = tried if tried.cost < verdict.cost + 1e-6 else verdict
    return verdict


def arrange(scene: Scene, effort: Effort) -> Verdict:
    """Starts from the poses that the scene has."""
    program = Program(scene)
    if is_impossible(program):  # only a picture of the failure is wanted
        return next(layouts_of(program, effort.scaled(0.1)))
    verdict = next(layouts_of(program, effort))
    if (verdict.clashes or verdict.broken) and program.family.units:
        verdict = _reshaped(scene, verdict, effort)
    if verdict.clashes and not effort.expired and any(len(unit.members) > 1 for unit in program.scene.units):
        verdict = _unsealed(verdict, effort)
    return verdict if verdict.clashes else _in_reading_order(_with_routes_open(scene, verdict, effort))
