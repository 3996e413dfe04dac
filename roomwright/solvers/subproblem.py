"""One level of a solve as arrays: rigid bodies, the residuals between them, and the pieces that they carry."""

from functools import cached_property

import numpy as np
import shapely
import torch

from roomwright.constraints.constraint import WEIGHTS
from roomwright.constraints.measures import DEGREES, TOLERANCE, UNBOUNDED, Batch, Measure, Terms
from roomwright.geometry.boxes import Array, Boxes, span
from roomwright.geometry.polygons import bounds_in, points_of
from roomwright.layout.colliders import Layer
from roomwright.layout.problem import Problem
from roomwright.solvers.arrays import Attached, Poses, to_device
from roomwright.solvers.forest import forest_of
from roomwright.solvers.levels import FIXED, Level
from roomwright.solvers.pieces import Pieces

ABSENT = -1
MOST_DIRECTIONS = 3  # that walls may run in, for a thing to be square to
ROAMING = 0.25  # overlapping a thing that could stand anywhere is a small fault, since it is easily mended
MOST_TABULATED = 600  # pieces, up to which every pair is looked up once


class Subproblem:
    """`boxes` gives the shapes of sealed units and the present poses; `placed` masks the frames whose poses count.

    Body 0 is everything that stays still. Each body comes straight before its followers, up to `ends`.
    Constraint 0 is that solids do not overlap. Then come the problem's that some move here could change, and then, for
    each body that nothing turns, a prior that it stands square. `constraints` has their numbers in the problem, or -1.
    """

    def __init__(self, problem: Problem, level: Level, pieces: Pieces, boxes: Boxes, placed: Array) -> None:
        self.problem, self.level, self._boxes = problem, level, boxes
        stated_rows = self._choose_bodies()
        frames = boxes.take(self.leaders)
        self._local = boxes.seen_from(frames.take(self.body_of))
        self.home = Poses(frames.centre[:, None], frames.heading[:, None])
        self.areas = 4 * frames.half.real * frames.half.imag
        self.placed = placed[self.leaders] | ~self.movable
        self._add_ground()
        self._add_residuals(stated_rows)
        self._add_pieces(pieces)
        is_body = self.leaders[self.body_of[problem.spans[:, 0]]] == problem.spans[:, 0]
        strips, starts, ends = problem.spans[is_body].T
        self._spans = self.body_of[strips], self.attached(starts), self.attached(ends)
        self._trims = problem.span_trims[is_body, None]
        attached = self.source, self.target, self.pieces, *([self.number] if self.number else [])
        self.frames = Attached(*(to_device(np.concatenate(fields)) for fields in zip(*attached, strict=True)))
        self.frame_counts = [len(frames.body) for frames in attached]

    def _choose_bodies(self) -> Array:
        """Also chooses the problem's constraints, and returns their rows."""
        problem, places = self.problem, self.level.places
        leaders = list(dict.fromkeys([FIXED, *(place.leader for place in places.values())]))
        number = {leader: n for n, leader in enumerate(leaders)}
        body, self.region_of = np.full((2, len(problem.names)), ABSENT)
        things = [problem.index[name] for name in places]
        body[things] = [number[place.leader] for place in places.values()]
        self.region_of[things] = [place.region for place in places.values()]
        body[0] = 0
        active = self._active_constraints(body)
        self._stated, rows = np.flatnonzero(active), np.flatnonzero(active[problem.constraint])

        is_span = np.isin([problem.index[leader] for leader in leaders], problem.spans[:, 0])
        links = self._links(body, rows)[problem.measure[rows] < Measure.TURN]
        # What stands between two things goes along when the first of them moves with its followers.
        middles = [pair for pair in body[problem.spans[:, :2]].tolist() if pair[0] in links[:, 1] and is_span[pair[0]]]
        forest = forest_of(len(leaders), [*links.tolist(), *middles])
        self.ends, self.parents, self.roots = np.array(forest.ends), np.array(forest.parents), np.array(forest.roots)
        self.leaders = np.array([problem.index[leaders[n]] for n in forest.order])
        self.body_of = np.where(body >= 0, np.argsort(forest.order)[body], 0)
        is_number = np.isin(self.leaders, [problem.index[name] for name in problem.numbers])
        self.movable = (self.leaders > 0) & ~is_span[forest.order] & ~is_number
        self.frozen = ~self.movable & ~is_number
        self.count, self.regions = len(leaders), max(len(self.level.anchors), 1)
        self.region = self.region_of[self.leaders].clip(0)
        ends = {strip: bodies for strip, *bodies in self.body_of[problem.spans].tolist()}
        self.links = [(a, end) for a, b in self._links(self.body_of, rows).tolist() for end in (b, *ends.get(b, []))]
        return rows

    def _links(self, body: Array, rows: Array) -> Array:
        """[rows, 2]: the body that each row's constraint places, and the one that it is placed by."""
        problem = self.problem
        links = body[np.stack([problem.source[rows], problem.target[rows]], 1)]
        return np.where((links[:, 1] == body[problem.owners[problem.constraint[rows]]])[:, None], links[:, ::-1], links)

    def _active_constraints(self, body: Array) -> Array:
        """Mask of the problem's constraints that lie within one region, and that some move could change."""
        problem, region, colliders = self.problem, self.region_of, self.problem.colliders
        strays = (region[problem.source] < 0) | (region[problem.source] != region[problem.target])
        changes = (body[problem.source] != body[problem.target]) | (body[problem.number] > 0)
        spaces, active = np.flatnonzero(colliders.constraint >= 0), np.zeros(len(problem.constraints), bool)
        active[problem.constraint[changes & (body[problem.source] >= 0)]] = active[colliders.constraint[spaces]] = True
        active[problem.constraint[strays & (problem.origins != "share")[problem.constraint]]] = False
        active[colliders.constraint[spaces[region[colliders.carrier[spaces]] < 0]]] = False
        return active

    def _add_ground(self) -> None:
        """Where each body may be tried, and the headings, [directions, bodies], at which it looks square."""
        problem, region = self.problem, self.region
        if self.level.anchors:
            anchors = self._boxes.take(np.array([problem.index[name] for name in self.level.anchors]))
            sizes = abs(self._boxes.take(self.leaders).half)
            radius = abs(anchors.half) + 2 * np.sqrt(np.bincount(region, sizes**2, self.regions))
            self.middle, self.half = anchors.centre[region], radius[region] * (1 + 1j)
            squares = anchors.heading[None, region]
        else:
            walls = sorted((e for e in problem.entities.values() if e.role == "wall"), key=lambda wall: -wall.size.real)
            distinct = {np.round(wall.heading**4, 3): wall.heading for wall in reversed(walls)}
            headings = list(dict.fromkeys(w.heading for w in walls if w.heading in distinct.values()))[:MOST_DIRECTIONS]
            middle, half = bounds_in(points_of(problem.scene.room.outline), headings[0])
            self.middle, self.half = np.full(self.count, middle), np.full(self.count, half)
            squares = np.array(headings)[:, None].repeat(self.count, 1)
            shapely.prepare(problem.floor)
        self.sweep = Poses(self.middle[0], squares[0, 0])  # the frame of the broad phase
        own = np.where(self.placed, self.home.heading[:, 0], squares[0])
        self.squares = np.stack([squares[0], own]) if self.placed[self.movable].any() else squares

    def attached(self, frames: Array) -> Attached:
        return Attached(self.body_of[frames], self._local.centre[frames, None], self._local.heading[frames, None])

    def _add_residuals(self, rows: Array) -> None:
        problem, measure, terms = self.problem, self.problem.measure[rows], self.problem.terms.take(rows)
        sources, is_exact = self.body_of[problem.source[rows]], terms.low == terms.high
        self.unturned = self.movable & ~np.isin(np.arange(self.count), sources[(measure >= Measure.TURN) & is_exact])
        self.aims = np.isin(np.arange(self.count), sources[(measure == Measure.AIM) & is_exact])

        loose, stated, directions = np.flatnonzero(self.unturned), self._stated, len(self.squares)
        self.constraints = np.concatenate([[ABSENT], stated, np.full(len(loose), ABSENT)])
        self._own_number = np.zeros(len(problem.constraints) + 1, int)
        self._own_number[stated] = 1 + np.arange(len(stated))
        self.weight = np.concatenate([[0], problem.weights[stated], np.full(len(loose), WEIGHTS["prior"])])
        self.options = np.concatenate([[1], problem.option_counts[stated], np.full(len(loose), directions)])
        owners = np.concatenate([[0], problem.owners[stated], self.leaders[loose]])
        self.owner, self.constraint_region = self.body_of[owners], self.region_of[owners].clip(0)
        self.is_prior, self.is_minor = self.weight < WEIGHTS["prefer"], self.weight <= WEIGHTS["prefer"]
        self.is_binding = ~self.is_prior & (self.options == 1)
        self.has_choice = np.isin(np.arange(self.count), self.owner[(self.options > 1) & (self.constraints >= 0)])

        square, option = np.divmod(np.arange(len(loose) * directions), directions)
        room, yaw = np.zeros_like(square), np.angle(self.squares[option, loose[square]]) * DEGREES
        order = np.append(measure, room + Measure.TURN).argsort(kind="stable")

        def column(stated: Array, squareness: Array) -> Array:
            return np.append(stated, np.broadcast_to(squareness, square.shape))[order]

        self.measure, self.option = column(measure, Measure.TURN), column(problem.option[rows], option)
        self.constraint = column(self._own_number[problem.constraint[rows]], 1 + len(stated) + square)
        self.terms = Terms(*map(column, terms, (1, 0, 0, yaw, yaw, 90, TOLERANCE)))
        self.source_frame = column(problem.source[rows], self.leaders[loose[square]])
        self.target_frame, numbers = column(problem.target[rows], room), column(problem.number[rows], room)
        self.source, self.target = self.attached(self.source_frame), self.attached(self.target_frame)
        self.number = self.attached(numbers) if numbers.any() else None
        self.is_angle, self.is_exact = self.measure >= Measure.TURN, self.terms.low == self.terms.high
        self.batch = self.batch_of(np.arange(len(order)))

        # Squared errors are summed in a slot for each option. One that a constraint lacks is never the least.
        self.most_options, ranks = int(self.options.max()), np.arange(self.options.max())
        self.empty_slots = np.where(ranks < self.options[:, None], ranks * 1e-18, np.inf)
        self.slots = to_device(self.empty_slots.reshape(-1, 1)), to_device(self.constraint * len(ranks) + self.option)

    def batch_of(self, rows: Array) -> Batch:
        """These rows, which are in order, on the device, with constants of shape [rows, 1]."""
        source, target = (self._local.take(frames[rows, None]) for frames in (self.source_frame, self.target_frame))
        return Batch(self.measure[rows], self.terms.take(rows[:, None]), source, target, torch, to_device)

    def _add_pieces(self, pieces: Pieces) -> None:
        """Sorted by body, so that those of a body and its followers are one run."""
        problem, colliders = self.problem, self.problem.colliders
        constraint = self._own_number[colliders.constraint]
        wanted = (self.region_of[colliders.carrier] >= 0) & ((colliders.constraint < 0) | (constraint > 0))
        kept = np.flatnonzero(wanted[pieces.collider])
        kept = kept[self.body_of[colliders.carrier[pieces.collider[kept]]].argsort(kind="stable")]
        self.collider = collider = pieces.collider[kept]
        carrier, box = colliders.carrier[collider], pieces.box.take(kept)
        attached = box.carried_by(self._local.take(carrier))
        self.pieces = Attached(self.body_of[carrier], attached.centre[:, None], attached.heading[:, None])
        on_span = np.isin(carrier, problem.spans[:, 0])
        self._stretches = on_span & (self.leaders[self.pieces.body] == carrier)
        half = box.core + (on_span & ~self._stretches) * self._boxes.core[carrier]
        self.shapes = np.stack([half, box.radius * (1 + 1j), pieces.rounding_centre[kept]])[..., None]
        self.is_round, self.piece_region = box.radius > 0, self.region_of[carrier]
        self.piece_constraint, self.piece_option = constraint[collider], colliders.option[collider]
        self.is_wall = colliders.layer[collider] == Layer.WALL
        self.stays_inside = (colliders.avoids[collider] & Layer.WALL > 0) & (self.piece_constraint == 0)
        self.has_space = np.isin(np.arange(len(self.weight)), self.piece_constraint) & (self.weight > 0)
        options = self.options[self.piece_constraint]
        self.piece_weight = np.where(self.piece_constraint > 0, self.weight[self.piece_constraint] / options, UNBOUNDED)
        self._is_optional = options > 1
        tied = self.roots[self.source.body[(self.target.body == 0) & ~self.is_angle]]
        self.stubbornness = np.where(~np.isin(self.roots, tied) & self.movable, ROAMING, 1.0)[self.pieces.body]

    def _conflicting(self, first: Array, second: Array) -> Array:
        # A space that is one of several to choose from counts what its own body puts in it.
        apart = (
            (self.pieces.body[first] != self.pieces.body[second]) | self._is_optional[first] | self._is_optional[second]
        )
        return apart & self.problem.colliders.may_not_meet(self.collider[first], self.collider[second])

    @cached_property
    def _conflict_table(self) -> Array:
        every = np.arange(len(self.collider))
        return self._conflicting(every[:, None], every)

    def may_not_meet(self, first: Array, second: Array) -> Array:
        """Mask of the pairs of pieces whose overlap is a fault that a move here could mend."""
        if len(self.collider) > MOST_TABULATED:
            return self._conflicting(first, second)
        return self._conflict_table[first, second]

    def with_spans(self, poses: Poses) -> tuple[Poses, Array]:
        """The poses with each span between its ends, and the pieces' `shapes` with those on spans stretched."""
        bodies, starts, ends = self._spans
        if not len(bodies):
            return poses, self.shapes
        centre, heading, lengths = poses.centre.copy(), poses.heading.copy(), np.zeros(poses.centre.shape)
        centre[bodies], heading[bodies], half = span(starts.at(poses).centre, ends.at(poses).centre)
        lengths[bodies], shapes = (half - self._trims).clip(min=0), self.shapes.repeat(centre.shape[1], 2)
        shapes[0] += 1j * lengths[self.pieces.body] * self._stretches[:, None]
        return Poses(centre, heading), shapes

    def outside(self, points: Array) -> Array:
        """Mask of the points that are not in the room. Inside a unit there is no room."""
        if self.level.anchors:
            return np.zeros(points.shape, bool)
        return ~shapely.intersects_xy(self.problem.floor, points.real, points.imag)

    def boxes_at(self, poses: Poses, layout: int = 0) -> Boxes:
        """Every frame's box in one layout of a batch."""
        centre, heading = (field[self.body_of, layout] for field in poses)
        return self.problem.completed(self._local.carried_by(Boxes(centre, heading, None, None)))
