"""Judges a layout with exact geometry. Nothing here trusts a solver."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import shapely
from shapely import Polygon, affinity

from roomwright.constraints.constraint import MUST, WEIGHTS, Constraint
from roomwright.constraints.cost import regret
from roomwright.constraints.measures import TOLERANCE, Batch
from roomwright.geometry.boxes import Array, Boxes
from roomwright.geometry.polygons import polygons_of
from roomwright.layout.colliders import Layer
from roomwright.layout.problem import Problem
from roomwright.layout.routes import NarrowDoor, Route, Routes, narrow_doors
from roomwright.schemas.scene import Scene, Status

AREA_TOLERANCE = 3e-4  # square metres, as in R3L appendix G.2
UNREACHABLE = 1.5
WALLS = 0  # the collider that stands for all of them


class Clash(NamedTuple):
    """Two colliders that overlap in `region`. The first is an object or a clear space."""

    first: int
    second: int
    region: Polygon


class Validation:
    """Of `boxes`, or of the scene's stored layout. Things with no pose yet, and their constraints, are not judged.

    `shapes` has each collider's polygon, and `clashes` the overlaps between physical ones, the largest first.
    `errors`, [constraints] in metres, is the worst residual or intrusion of each one's `chosen` option. `broken` lists
    those that are out by more than the tolerance, the worst first and priors aside.
    """

    def __init__(self, problem: Problem, boxes: Boxes | None = None) -> None:
        self.problem = problem
        self.placed: Array
        boxes, self.placed = problem.stored() if boxes is None else (boxes, np.ones(len(problem.names), bool))
        self.boxes = boxes._replace(heading=boxes.heading / abs(boxes.heading))  # only the yaw is stored
        self.shapes = self._shapes()
        clashes, constraint_id = self._clashes(), problem.colliders.constraint
        self.clashes = [clash for clash in clashes if constraint_id[clash.first] < 0]
        self._measure([clash for clash in clashes if constraint_id[clash.first] >= 0])

    def _shapes(self) -> Array:
        colliders = self.problem.colliders
        carriers = self.boxes.take(colliders.carrier)
        boxes = colliders.local.carried_by(carriers)
        is_span = np.isin(colliders.carrier, self.problem.spans[:, 0])
        # A clear space, like a relation, holds if it is short by no more than the tolerance.
        shrink = TOLERANCE * (colliders.constraint >= 0)
        core = boxes.core + is_span * carriers.core - shrink * (boxes.radius == 0) * (1 + 1j)
        core = np.maximum(core.real, 0) + 1j * np.maximum(core.imag, 0)
        shapes = polygons_of(boxes._replace(core=core, radius=np.maximum(boxes.radius - shrink, 0)))
        for number, record in enumerate(colliders.records):
            if record.outline is not None:
                centre, turn = carriers.centre[number], carriers.heading[number]
                matrix = (turn.real, -turn.imag, turn.imag, turn.real, centre.real, centre.imag)
                moved = colliders.carrier[number]
                shapes[number] = affinity.affine_transform(record.outline, matrix) if moved else record.outline
        return shapes

    def _clashes(self) -> list[Clash]:
        colliders, shapes, floor = self.problem.colliders, self.shapes, self.problem.floor
        area: Array = shapely.area(shapes)
        live = np.flatnonzero(self.placed[colliders.carrier] & (area > 0))[1:]
        one, two = live[shapely.STRtree(shapes[live]).query(shapes[live], "intersects")]
        rank = np.where(colliders.constraint >= 0, -2, -1 * (colliders.carrier > 0)) * len(shapes) - np.arange(
            len(shapes)
        )
        keep = (rank[one] < rank[two]) & colliders.may_not_meet(one, two)
        one, two = one[keep], two[keep]
        shapely.prepare(inside := floor.buffer(1e-5, join_style="mitre"))
        out = live[(colliders.avoids[live] & Layer.WALL > 0) & ~shapely.contains(inside, shapes[live])]
        regions = np.concatenate(
            [shapely.intersection(shapes[one], shapes[two]), shapely.difference(shapes[out], floor)]
        )
        one, two = np.concatenate([one, out]), np.concatenate([two, np.full(len(out), WALLS)])
        limit = np.minimum(AREA_TOLERANCE, 0.05 * np.minimum(area[one], area[two]))
        areas: Array = shapely.area(regions)
        real = np.flatnonzero(areas > np.where(colliders.constraint[one] >= 0, 1e-7, limit))
        return [Clash(int(one[n]), int(two[n]), regions[n]) for n in real[np.argsort(-areas[real], kind="stable")]]

    def _measure(self, intrusions: list[Clash]) -> None:
        problem, colliders = self.problem, self.problem.colliders
        ends = self.boxes.take(problem.source), self.boxes.take(problem.target)
        batch = Batch(problem.measure, problem.terms, *ends)
        value, self.slope = batch.measure(*ends)
        live = self.placed[problem.source] & self.placed[problem.target]
        numbers = np.zeros(len(problem.names))
        for number in (problem.index[name] for name in problem.numbers):
            if (ties := live & (problem.number == number)).any():
                numbers[number] = self._shared_value(value, ties, problem.source == number)
            value[problem.source == number], live[problem.source == number] = numbers[number], ties.any()
        self.values = batch.unwrap(value - numbers[problem.number]) + numbers[problem.number]
        self.numbers = numbers
        self.residuals = batch.residual(value - numbers[problem.number])

        counts = problem.option_counts
        errors = np.where(np.arange(counts.max(initial=1)) < counts[:, None], 0.0, np.inf)
        np.maximum.at(errors, (problem.constraint, problem.option), abs(self.residuals))
        for clash in intrusions:
            place = colliders.constraint[clash.first], colliders.option[clash.first]
            errors[place] = max(errors[place], TOLERANCE + width_of(clash.region))
        self.chosen, self.errors = errors.argmin(1), errors.min(1)
        self._option_holds = errors <= TOLERANCE + 1e-6
        self.errors[problem.constraint[~live]] = 0
        self.intrusions = [
            clash
            for clash in intrusions
            if self.chosen[colliders.constraint[clash.first]] == colliders.option[clash.first]
        ]
        broken = np.flatnonzero(self.errors > TOLERANCE + 1e-6).tolist()
        ranked = sorted(broken, key=lambda n: (-min(problem.weights[n], MUST), -self.errors[n]))
        self.broken = [n for n in ranked if problem.constraints[n].origin != "prior"]
        self.prior_cost = sum(problem.weights[n] for n in ranked if problem.constraints[n].origin == "prior")

    def _shared_value(self, value: Array, ties: Array, stated: Array) -> float:
        """The middle one of the values that share a number, each relation counted by its nearest option."""
        terms = self.problem.terms
        low, high, period = terms.low[stated][0], terms.high[stated][0], terms.period[stated][0]
        values = value[ties] - period * np.round((value[ties] - (low + high) / 2) / period) * (period == 360)
        order = np.argsort(abs(values - np.clip(values, low, high)), kind="stable")
        source = self.problem.constraint[ties][order]
        single = self.problem.option_counts[source] == 1
        single[np.unique(source, return_index=True)[1]] = True
        return float(np.sort(values[order][single])[single.sum() // 2])

    def clear_spaces(self) -> Iterator[tuple[int, Constraint]]:
        """The colliders that clearances and relations keep empty in this layout, each with what asks for it."""
        colliders, chosen = self.problem.colliders, self.chosen.copy()
        walked_to = [route.space for route in self.routes if route.space is not None]
        chosen[colliders.constraint[walked_to]] = colliders.option[walked_to]
        for number in np.flatnonzero((colliders.constraint >= 0) & self.placed[colliders.carrier]).tolist():
            constraint = self.problem.constraints[constraint_id := colliders.constraint[number]]
            if constraint.origin != "prior" and colliders.option[number] == chosen[constraint_id]:
                yield from [(number, constraint)] if colliders.records[number].whole_space else []

    @cached_property
    def routes(self) -> list[Route]:
        """From the first door to the others and to each clear space, and those that relations state."""
        if not self.problem.has_routes:
            return []
        routes, colliders = Routes(self.problem, self.boxes, self.shapes, self.placed), self.problem.colliders
        options = defaultdict[int, dict[int, list[Route]]](dict)
        for route in routes.to_clear_spaces():
            record = colliders.records[route.space or 0]
            options[record.constraint].setdefault(record.option, []).append(route)
        served = []
        for constraint_id, ways in options.items():
            # Either side of a single bed will do, if that same side is both clear and reachable.
            clear = (way for option, way in ways.items() if self._option_holds[constraint_id, option])
            served += next((way for way in clear if all(route.open for route in way)), ways[self.chosen[constraint_id]])
        return [*routes.between_doors(), *served, *routes.stated()]

    @cached_property
    def narrow_doors(self) -> Sequence[NarrowDoor]:
        return narrow_doors(self.problem)

    @property
    def blocked(self) -> list[Route]:
        return [route for route in self.routes if not route.open]

    @property
    def detours(self) -> float:
        """The cost of the blocked routes. Not to reach a thing at all is worse than a relation that gave."""
        weights = [WEIGHTS[route.relation.priority if route.relation else "clearance"] for route in self.blocked]
        return sum(weights) + UNREACHABLE * sum(route.cut_off for route in self.blocked)

    @cached_property
    def gave(self) -> set[tuple[str | None, str]]:
        """Each relation id and source that does not hold as stated. A shared number gives for all that use it."""
        constraints = self.problem.constraints
        broken = [constraints[n] for n in self.broken]
        shares = {constraint.name for constraint in broken if constraint.origin == "share"}
        broken += [
            constraint
            for constraint in constraints
            if constraint.origin in ("relation", "tie") and constraint.name in shares
        ]
        gave = {
            (constraint.relation.id, constraint.source)
            for constraint in broken
            if constraint.relation and constraint.origin != "share"
        }
        gave |= {(door.relation.id, door.source) for door in self.narrow_doors if door.relation}
        return gave | {(route.relation.id, route.start) for route in self.blocked if route.relation}

    @property
    def status(self) -> Status:
        musts = {relation.id for relation in self.problem.scene.relations if relation.priority == "must"}
        if self.clashes or any(name in musts for name, _ in self.gave):
            return "infeasible"
        return "relaxed" if self.broken or self.blocked or self.narrow_doors else "solved"

    @property
    def has_faults(self) -> bool:
        """Whether anything is wrong that another layout could mend."""
        return bool(self.clashes or self.broken or self.blocked)

    @cached_property
    def cost(self) -> float:
        """Orders layouts: validity first, then the weight of what gave, then by how much."""
        gave = self.problem.weights[self.broken] @ regret(self.errors[self.broken], 0) + self.prior_cost + self.detours
        return float(gave + sum(10 * MUST * (1 + clash.region.area) for clash in self.clashes))

    @property
    def starting_boxes(self) -> Boxes:
        """This layout with each shared number at the value that it has here, for a solver to go on from."""
        return self.boxes._replace(centre=np.where(self.numbers != 0, self.numbers, self.boxes.centre))

    def _percent(self, names: set[str]) -> float:
        return round(100 * len(names.intersection(self.problem.objects)) / max(len(self.problem.objects), 1), 1)

    @property
    def collision_percent(self) -> float:
        """R3L's %CR: the share of objects that overlap another, or an obstacle."""
        records = self.problem.colliders.records
        solid = [clash for clash in self.clashes if records[clash.second].layer & (Layer.SOLID | Layer.OBSTACLE)]
        return self._percent({records[n].owner for clash in solid for n in clash[:2]})

    @property
    def outside_percent(self) -> float:
        """R3L's %OR: the share of objects that leave the room."""
        records = self.problem.colliders.records
        return self._percent({records[clash.first].owner for clash in self.clashes if clash.second == WALLS})


def status_of(scene: Scene, validation: Validation | None = None) -> Status | Literal["unsolved"]:
    """The last solve's status, or `solved` if everything has a place and holds after the edits made since."""
    if scene.is_judged or not scene.solve:
        return scene.status
    validation = validation or Validation(Problem(scene))
    if scene.status != "unsolved":
        return validation.status
    return "solved" if validation.placed.all() and validation.status == "solved" else "unsolved"


def width_of(region: Polygon) -> float:
    """The lesser side of the smallest rectangle round a region."""
    ring = shapely.get_coordinates(shapely.oriented_envelope(region))
    return float(np.linalg.norm(np.diff(ring[:3], axis=0), axis=1).min()) if len(ring) > 3 else 0.0
