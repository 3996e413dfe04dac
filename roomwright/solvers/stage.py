"""One level of a solve as tensors: rigid bodies, the rows between them and the pieces that they carry.

A batch of layouts is a pair of complex tensors of shape [bodies, layouts]. Body 0 is everything that stays still.
"""

from typing import NamedTuple

import numpy as np
import shapely
import torch
from torch import Tensor

from roomwright.constraints.constraint import WEIGHTS
from roomwright.constraints.measures import DEGREES, UNBOUNDED, Batch, Measure, Terms
from roomwright.geometry.boxes import Array, Boxes, span
from roomwright.geometry.polygons import bounds_in, points_of
from roomwright.layout.colliders import Layer
from roomwright.layout.problem import Problem
from roomwright.solvers.forest import forest_of
from roomwright.solvers.levels import FIXED, Level
from roomwright.solvers.pieces import Pieces

ABSENT = -1
MOST_DIRECTIONS = 3
ROAMING = 0.25  # overlapping a thing that could stand anywhere is a small fault, since it is easily mended
tensor = torch.as_tensor


class Poses(NamedTuple):
    centre: Tensor
    heading: Tensor

    def layouts(self, index: Tensor | slice) -> "Poses":
        return Poses(self.centre[:, index], self.heading[:, index])

    def where(self, keep: Tensor, other: "Poses") -> "Poses":
        return Poses(torch.where(keep, self.centre, other.centre), torch.where(keep, self.heading, other.heading))

    def beside(self, other: "Poses") -> "Poses":
        return Poses(torch.cat([self.centre, other.centre], 1), torch.cat([self.heading, other.heading], 1))


class Carried(NamedTuple):
    """Boxes in the frames of the bodies that carry them."""

    body: Tensor
    local: Boxes

    def at(self, poses: Poses) -> Boxes:
        frames = (field.index_select(0, self.body) for field in poses)
        return self.local.carried_by(Boxes(*frames, None, None))  # type: ignore[call-arg]


def column(values: Array) -> Tensor:
    return tensor(np.ascontiguousarray(values))[:, None]


class Stage:
    """`boxes` gives the shapes of sealed units and the present poses; `placed` says which of those poses count."""

    def __init__(self, problem: Problem, level: Level, pieces: Pieces, boxes: Boxes, placed: Array) -> None:
        self.problem, self.level = problem, level
        self._choose_bodies()
        frames = boxes.take(self.leaders)
        self._local = boxes.seen_from(frames.take(self.body_of))
        self._boxes = boxes
        self.home = Poses(column(frames.centre), column(frames.heading))
        self.placed = placed[self.leaders] | ~self.movable
        self._add_rows()
        self._add_pieces(pieces)
        self._add_ground()
        spans = problem.spans[self.leaders[self.body_of[problem.spans[:, 0]]] == problem.spans[:, 0]]
        self._spans = tensor(self.body_of[spans[:, 0]]), self._carried(spans[:, 1]), self._carried(spans[:, 2])
        self._trims = column(problem.span_trims[np.isin(problem.spans[:, 0], spans[:, 0])])

    def _choose_bodies(self) -> None:
        problem, places = self.problem, self.level.places
        leaders = list(dict.fromkeys([FIXED, *(place.leader for place in places.values())]))
        number = {leader: n for n, leader in enumerate(leaders)}
        body, self.region_of = np.full((2, len(problem.names)), ABSENT)
        things = [problem.index[name] for name in places]
        body[things] = [number[place.leader] for place in places.values()]
        self.region_of[things] = [place.region for place in places.values()]
        body[0] = 0
        self._choose_demands(body)

        is_span = np.isin([problem.index[leader] for leader in leaders], problem.spans[:, 0])
        links = self._links(body)[problem.measure[self.rows] < Measure.TURN]
        # What stands between two things goes along when the first of them hops with its followers.
        middles = [pair for pair in body[problem.spans[:, :2]].tolist() if pair[0] in links[:, 1] and is_span[pair[0]]]
        forest = forest_of(len(leaders), [*links.tolist(), *middles])
        self.ends, self.parents, self.roots = tensor(forest.ends), tensor(forest.parents), tensor(forest.roots)
        self.leaders = np.array([problem.index[leaders[n]] for n in forest.order])
        self.body_of = np.where(body >= 0, np.argsort(forest.order)[body], 0)
        self.is_number = np.isin(self.leaders, [problem.index[name] for name in problem.numbers])
        self.movable = (self.leaders > 0) & ~is_span[forest.order] & ~self.is_number
        self.count, self.regions = len(leaders), max(len(self.level.anchors), 1)
        self.region = tensor(self.region_of[self.leaders].clip(0))
        self.frozen = column(~self.movable & ~self.is_number)

    def _links(self, body: Array) -> Array:
        """For each row, the body that its relation places, and the one that it is placed by."""
        problem = self.problem
        owners = np.array([problem.index[constraint.source] for constraint in problem.constraints], int)[
            problem.constraint[self.rows]
        ]
        links = body[np.stack([problem.source[self.rows], problem.target[self.rows]], 1)]
        return np.where((links[:, 1] == body[owners])[:, None], links[:, ::-1], links)

    def _choose_demands(self, body: Array) -> None:
        """Those that lie within one region and that some move could change."""
        problem, region, colliders = self.problem, self.region_of, self.problem.colliders
        is_share = np.array([constraint.origin == "share" for constraint in problem.constraints], bool)
        strays = (region[problem.source] < 0) | (region[problem.source] != region[problem.target])
        changes = (body[problem.source] != body[problem.target]) | (body[problem.number] > 0)
        spaces = np.flatnonzero(colliders.constraint >= 0)
        active = np.zeros(len(problem.constraints), bool)
        active[problem.constraint[changes & (body[problem.source] >= 0)]] = active[colliders.constraint[spaces]] = True
        active[problem.constraint[strays & ~is_share[problem.constraint]]] = False
        active[colliders.constraint[spaces[region[colliders.carrier[spaces]] < 0]]] = False
        self.constraints, self.rows = np.flatnonzero(active), np.flatnonzero(active[problem.constraint])
        self._demand_number = np.append(np.where(active, np.cumsum(active) - 1, ABSENT), ABSENT)

    def _carried(self, things: Array, inner: Boxes | None = None) -> Carried:
        local = self._local.take(things)
        return Carried(tensor(self.body_of[things]), Boxes(*map(column, inner.carried_by(local) if inner else local)))

    def _add_rows(self) -> None:
        problem, rows = self.problem, self.rows
        constraints = [problem.constraints[constraint_id] for constraint_id in self.constraints]
        self.source, self.target = self._carried(problem.source[rows]), self._carried(problem.target[rows])
        self.number = self._carried(problem.number[rows]) if problem.number[rows].any() else None
        measure, terms = problem.measure[rows], problem.terms.take(rows)
        self.measure, self.terms = tensor(measure), Terms(*map(column, terms))
        self.batch = Batch(torch, np.bincount(measure, minlength=len(Measure)).tolist(), self.terms)
        self.spin = column((measure >= Measure.TURN) * DEGREES)
        self.exact = column(terms.low == terms.high)
        self.constraint, self.option = (
            tensor(self._demand_number[problem.constraint[rows]]),
            column(problem.option[rows]),
        )

        options = np.array([len(constraint.options) for constraint in constraints], int)
        self.options, self.most_options = column(options), int(options.max(initial=1))
        self.slot = self.constraint * self.most_options + self.option[:, 0]
        ranks = np.arange(self.most_options)
        self.empty_slots = column(np.where(ranks < options[:, None], ranks * 1e-18, np.inf).ravel())
        self.weight = column(problem.weights[self.constraints])
        self.is_prior = column(
            np.array([constraint.origin == "prior" and constraint.weight < 0.1 for constraint in constraints], bool)
        )
        self.is_minor = self.weight <= WEIGHTS["prefer"]
        owners = np.array([problem.index[constraint.source] for constraint in constraints], int)
        self.owner, self.demand_region = tensor(self.body_of[owners]), tensor(self.region_of[owners].clip(0))
        self.has_choice = column(np.isin(np.arange(self.count), self.body_of[owners][options > 1]))
        turned = np.zeros(self.count, bool)
        turned[self.body_of[problem.source[rows]][(measure >= Measure.TURN) & (terms.low == terms.high)]] = True
        aims = np.isin(
            np.arange(self.count),
            self.body_of[problem.source[rows]][(measure == Measure.AIM) & (terms.low == terms.high)],
        )
        self.aims = tensor(aims) if aims.any() else None
        self.unturned = column(self.movable & ~turned)
        ends = {span: bodies for span, *bodies in self.body_of[problem.spans].tolist()}
        self.links = [(a, end) for a, b in self._links(self.body_of).tolist() for end in (b, *ends.get(b, []))]

    def _add_pieces(self, pieces: Pieces) -> None:
        problem, colliders = self.problem, self.problem.colliders
        constraint_id = self._demand_number[colliders.constraint]
        wanted = (self.region_of[colliders.carrier] >= 0) & ((colliders.constraint < 0) | (constraint_id >= 0))
        kept = np.flatnonzero(wanted[pieces.collider])
        self.collider = collider = pieces.collider[kept]
        carrier, constraint_id = colliders.carrier[collider], constraint_id[collider]
        box, rounded = pieces.box.take(kept), pieces.rounded.take(kept)
        on_span = np.isin(carrier, problem.spans[:, 0])
        stretches = on_span & (self.leaders[self.body_of[carrier]] == carrier)
        length = (on_span & ~stretches) * self._boxes.core[carrier]
        self.box = self._carried(carrier, box._replace(core=box.core + length))
        self.rounded = self._carried(carrier, rounded._replace(core=rounded.core + length))
        self.stretches = column(stretches) if stretches.any() else None
        tied = self.roots[self.source.body[(self.target.body == 0) & (self.measure < Measure.TURN)]]
        roams = ~torch.isin(self.roots, tied) & tensor(self.movable)
        self.stubbornness = torch.where(roams, ROAMING, 1.0).double()[self.box.body]
        self.is_round = tensor(rounded.radius > 0)
        self.piece_region = column(self.region_of[carrier])
        self.piece_demand, self.piece_option = tensor(constraint_id), tensor(colliders.option[collider])
        self.is_wall = tensor(colliders.layer[collider] == Layer.WALL)
        self.stays_inside = column((colliders.avoids[collider] & Layer.WALL > 0) & (constraint_id < 0))
        self.has_space = column(np.isin(np.arange(len(self.constraints)), constraint_id))

        # A space that is one of several to choose from counts what its own body puts in it.
        options = np.append(self.options[:, 0].cpu().numpy(), 1)[constraint_id]
        body = self.body_of[carrier]
        apart = (body[:, None] != body) | (options[:, None] > 1) | (options > 1)
        self.conflicts = tensor(colliders.conflict_matrix(collider) & apart)
        self.piece_weight = tensor(np.append(problem.weights[self.constraints], UNBOUNDED)[constraint_id] / options)

    def _add_ground(self) -> None:
        """Where each body may be tried, and the directions that it looks square in."""
        problem, region = self.problem, self.region.cpu().numpy()
        if self.level.anchors:
            anchors = self._boxes.take(np.array([problem.index[name] for name in self.level.anchors]))
            sizes = abs(self._boxes.take(self.leaders).half)
            radius = abs(anchors.half) + 2 * np.sqrt(np.bincount(region, sizes**2, self.regions))
            middle, half, squares = anchors.centre[region], radius[region] * (1 + 1j), anchors.heading[None, region]
            self.floor, self.axes = None, 1 + 0j
        else:
            walls = sorted((f for f in problem.entities.values() if f.role == "wall"), key=lambda wall: -wall.size.real)
            distinct = {np.round(wall.heading**4, 3): wall.heading for wall in reversed(walls)}
            headings = [wall.heading for wall in walls if wall.heading in distinct.values()][:MOST_DIRECTIONS]
            self.floor, self.axes = problem.floor, headings[0].conjugate()
            shapely.prepare(self.floor)
            bounds = bounds_in(points_of(problem.scene.room.outline), headings[0])
            middle, half = (np.full(self.count, value) for value in bounds)
            squares = np.array(headings)[:, None].repeat(self.count, 1)
        self.middle, self.half = tensor(middle), tensor(half)
        own = np.where(self.placed, self._boxes.heading[self.leaders], squares[0])
        self.squares = tensor(
            np.concatenate([squares[:1], own[None]] if self.placed[self.movable].any() else [squares])
        )

    def with_spans(self, poses: Poses) -> tuple[Poses, Tensor | None]:
        """The poses with each span between its ends, and the half lengths to add to the pieces."""
        bodies, starts, ends = self._spans
        if not len(bodies):
            return poses, None
        centre, heading, half = span(starts.at(poses).centre, ends.at(poses).centre)
        poses = Poses(poses.centre.index_copy(0, bodies, centre), poses.heading.index_copy(0, bodies, heading))
        lengths = torch.zeros_like(poses.centre).index_copy(0, bodies, 1j * (half - self._trims).clamp(min=0))
        return poses, None if self.stretches is None else lengths[self.box.body] * self.stretches

    def outside(self, points: Tensor) -> Tensor:
        if self.floor is None:
            return torch.zeros(points.shape, dtype=torch.bool)
        flat = points.cpu().numpy()
        return tensor(~shapely.intersects_xy(self.floor, flat.real, flat.imag))

    def boxes_at(self, poses: Poses, layout: int = 0) -> Boxes:
        """Every thing's box in one layout of a batch."""
        centre, heading = (field[:, layout].cpu().numpy()[self.body_of] for field in poses)
        moved = self._local.carried_by(Boxes(centre, heading, None, None))
        return self.problem.completed(moved)
