"""How far the relations between two objects force one into the clear space of the other.

A stated relation waives a clearance only where the two cannot both hold, and by no more than it must. To find out, the
pair is solved alone: the other object starts well clear of the owner, on every side and in every direction, and is
projected onto the relations. The poses that result are the roomiest that the relations allow.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache, partial
from itertools import islice, product
from typing import NamedTuple

import numpy as np
import shapely
from shapely import Polygon

from roomwright.constraints.constraint import WEIGHTS, Constraint, Residual, Space, terms_of
from roomwright.constraints.entities import Entities, leading_object
from roomwright.constraints.measures import TOLERANCE, UNBOUNDED, Batch, Measure
from roomwright.geometry.boxes import Array, Boxes
from roomwright.geometry.polygons import points_of, polygons_of, rectangle, xy

OWNER, OTHER = "owner", "other"
STARTING_GAP = 2.0  # metres; more than any clearance
MOST_STEPS, MOST_COMBINATIONS = 12, 8
NUDGE = 1e-5  # for finite differences
UNKNOWNS = np.array([1.0, 1.0, 0.1])  # the scales of x, y and yaw: a pose slides before it turns
IN_FRONT_OF_THE_WALL = Residual("", Measure.OFFSET, OTHER, OWNER, (0.0, UNBOUNDED), 1j, -1, 1)

Options = tuple[tuple[Space, ...], ...]


class Footprint(NamedTuple):
    size: complex
    radius: float
    outline: Polygon | None

    def at(self, centre: Array, heading: Array) -> Boxes:
        core = self.size / 2 - self.radius * (1 + 1j)
        return Boxes(centre, heading, np.full(centre.shape, core), np.full(centre.shape, self.radius))

    def polygons(self, centre: Array, heading: Array) -> Array:
        if self.outline is None:
            return polygons_of(self.at(centre, heading))
        ring = points_of(shapely.get_coordinates(self.outline.exterior))
        return shapely.polygons(xy(centre[:, None] + heading[:, None] * ring))


class Pair(NamedTuple):
    """Two objects and the constraints between them, without their names, so that like pairs are solved once."""

    owner: Footprint
    other: Footprint
    constraints: tuple[tuple[tuple[Residual, ...], ...], ...]
    may_overlap: bool


def _projected(pair: Pair, rows: Sequence[Residual]) -> tuple[Array, Array]:
    """Centres and headings of the other object, in the owner's frame, at which all the rows hold.

    Gauss-Newton from 32 starts. The rows underdetermine the pose, so each step is the least-norm one, -J⁺ r.
    """
    rows = sorted(rows, key=lambda row: row.measure)
    moves, still = np.array([row.source == OTHER for row in rows])[:, None, None], np.zeros((1, 1, 1), complex)
    owner, other = pair.owner.at(still, still + 1), pair.other.at(still, still + 1)

    def ends(other: Boxes) -> tuple[Boxes, Boxes]:
        return Boxes(*map(partial(np.where, moves), other, owner)), Boxes(*map(partial(np.where, moves), owner, other))

    terms = terms_of(rows).take((slice(None), None, None))
    batch = Batch(np.array([row.measure for row in rows]), terms, *ends(other))
    far = (abs(pair.owner.size) + abs(pair.other.size)) / 2 + STARTING_GAP
    bearing, yaw = (np.pi / 4 * angles.ravel() for angles in np.meshgrid(np.arange(8), np.arange(0, 8, 2)))
    pose = np.stack([far * np.cos(bearing), far * np.sin(bearing), yaw], 1)  # [starts, 3]
    for _ in range(MOST_STEPS):
        x, y, yaw = np.moveaxis(pose[:, None] + NUDGE * np.eye(4, 3, -1), 2, 0)  # [starts, 4]: as it is, then nudged
        values, _ = batch.measure(*ends(other._replace(centre=x + 1j * y, heading=np.exp(1j * yaw))))
        residuals = np.moveaxis(batch.residual(values), 0, 1)  # [starts, rows, 4]
        holds = abs(residuals[..., 0]).max(1) < TOLERANCE / 20
        if holds.all():
            break
        jacobian = (residuals[..., 1:] - residuals[..., :1]) / NUDGE * UNKNOWNS
        step = (np.linalg.pinv(jacobian, 1e-3) @ residuals[..., :1])[..., 0] * UNKNOWNS
        pose -= np.clip(step, [-far, -far, -1], [far, far, 1]) * ~holds[:, None]
    x, y, yaw = np.unique(pose[holds].round(4), axis=0).T
    return x + 1j * y, np.exp(1j * yaw)


@lru_cache(maxsize=4096)
def placements(pair: Pair) -> tuple[Polygon, Array]:
    """The owner's footprint, and the other's in each of the roomiest poses. None if the relations contradict."""
    choices = islice(product(*pair.constraints), MOST_COMBINATIONS)
    poses = [_projected(pair, [row for option in choice for row in option]) for choice in choices]
    shapes = pair.other.polygons(*map(np.concatenate, zip(*poses, strict=True)))
    (own,) = pair.owner.polygons(np.zeros(1, complex), np.ones(1, complex))
    return own, shapes if pair.may_overlap else shapes[~shapely.intersects(shapes, own.buffer(-TOLERANCE))]


def _depths_left(space: Space, owner: Footprint, shapes: Array) -> Array:
    """For each shape, how deep the space can be before it meets it, in metres."""
    cuts = shapely.intersection(shapes, rectangle(space.centre, 1, space.size / 2 - TOLERANCE * (1 + 1j)))
    coordinates, shape = shapely.get_coordinates(cuts, return_index=True)
    points = points_of(coordinates)
    if space.outward:
        depths = ((points - space.centre) / space.outward).real + space.depth / 2
    else:
        depths = np.maximum(abs(points.real) - owner.size.real / 2, abs(points.imag) - owner.size.imag / 2)
    left = np.full(len(shapes), np.inf)
    np.minimum.at(left, shape, np.where(depths < 1.5 * TOLERANCE, 0, depths))
    return left


@lru_cache(maxsize=4096)
def _waived_depths(pair: Pair, options: Options) -> dict[Space, float]:
    """The spaces that the other object must enter, each with the depth that is left before it."""
    if not len(shapes := placements(pair)[1]):
        return {}
    left = {space: _depths_left(space, pair.owner, shapes) for option in options for space in option}
    # The area of a space all round its owner stands for its depth: it has only to be positive.
    losses = {space: np.maximum((space.depth or abs(space.size)) - left[space], 0) for space in left}
    loss = np.array([np.max([losses[space] for space in option], 0) for option in options])  # [options, poses]
    roomiest = loss <= loss.min() + TOLERANCE / 10
    return {
        space: round(float(left[space][poses].min()), 3)
        for option, poses in zip(options, roomiest, strict=True)
        for space in option
        if poses.any() and losses[space][poses].max() > 0
    }


class Waivers:
    """The pairs of objects that `must` and `should` relations tie together. A unit stands for its anchor."""

    def __init__(self, entities: Entities, constraints: Iterable[Constraint]) -> None:
        self._entities = entities
        self._object = partial(leading_object, entities=entities)
        self._backed = {self._object(name) for name, entity in entities.items() if entity.is_backed}
        self._ties = defaultdict[str, dict[str, list[Constraint]]](dict)
        for constraint in (constraint for constraint in constraints if constraint.weight >= WEIGHTS["should"]):
            rows = (row for option in constraint.options for row in option if isinstance(row, Residual))
            names = tuple({self._object(name) for row in rows for name in (row.source, row.target)})
            if len(names) == 2 and all(name in entities and entities[name].role == "object" for name in names):
                for owner, other in (names, names[::-1]):
                    self._ties[owner].setdefault(other, []).append(constraint)

    def _footprint(self, name: str) -> Footprint:
        entity = self._entities[name]
        return Footprint(entity.size, entity.radius, entity.footprint)

    def tied_to(self, owner: str) -> list[str]:
        return list(self._ties[owner])

    def pair(self, owner: str, other: str) -> Pair:
        def unnamed(row: Residual) -> Residual:
            source, target = (OWNER, OTHER) if self._object(row.source) == owner else (OTHER, OWNER)
            return row._replace(source=source, target=target)

        ties = self._ties[owner][other]
        constraints = [
            tuple(tuple(unnamed(row) for row in option if isinstance(row, Residual)) for option in constraint.options)
            for constraint in ties
        ]
        constraints += [((IN_FRONT_OF_THE_WALL,),)] * (owner in self._backed)
        may_overlap = any(tie.relation and tie.relation.lets_overlap for tie in ties) or self._entities[owner].flat
        return Pair(self._footprint(owner), self._footprint(other), tuple(constraints), may_overlap)

    def applied(self, owner: str, options: Sequence[Sequence[Space]]) -> list[list[Space]]:
        """An owner's clear spaces, each with the objects that are forced into it and the depth that they leave."""
        unnamed = tuple(
            tuple(Space("", OWNER, space.size, space.centre, outward=space.outward) for space in option)
            for option in options
        )
        waived = defaultdict[Space, list[tuple[str, float]]](list)
        for other in self._ties[owner]:
            if not self._entities[other].flat and self._entities[other].z < options[0][0].heights[1]:
                for space, depth in _waived_depths(self.pair(owner, other), unnamed).items():
                    waived[space].append((other, depth))
        return [
            [space._replace(waived=tuple(waived[key])) for space, key in zip(option, keys, strict=True)]
            for option, keys in zip(options, unnamed, strict=True)
        ]
