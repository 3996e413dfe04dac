"""A scene compiled to frozen arrays: its frames, its constraints, their residuals, and the colliders."""

from collections.abc import Iterable

import numpy as np
from shapely import Polygon

from roomwright.constraints.clearances import clear_spaces
from roomwright.constraints.constraint import Constraint, Residual, Space, terms_of
from roomwright.constraints.entities import ANY_WALL, ROOM, Entity
from roomwright.constraints.priors import priors
from roomwright.constraints.stated import stated_constraints, with_shared_numbers
from roomwright.constraints.waivers import Waivers
from roomwright.geometry.boxes import Array, Boxes, extent, span
from roomwright.geometry.lengths import heading_of, yaw_of
from roomwright.layout.colliders import Colliders, physical_colliders, space_colliders
from roomwright.layout.entities import Hierarchy, carried, entities_of
from roomwright.layout.integrity import present
from roomwright.schemas.scene import Pose, Scene


class Problem:
    """What the validation and both solvers read. `extra` constraints are added to the scene's own.

    Every entity has a frame, numbered by `index`, and the room's is 0. There are three more kinds of frame: `markers`,
    which relations add and the solver moves; `spans`, which lie between two others; and shared `numbers`.
    A layout is `Boxes` of shape [frames]. Each residual is one row of `source`, `target`, `number`, `constraint`,
    `option` and `terms`, and the rows are sorted by `measure`.
    """

    def __init__(self, scene: Scene, extra: Iterable[Constraint] = ()) -> None:
        self.scene = scene = present(scene)
        self.floor, self.clearances = Polygon(scene.room.outline), scene.room.figures
        self.entities, self.hierarchy, self.loads = entities_of(scene), Hierarchy(scene), carried(scene)
        self.objects = [item.id for item in scene.objects]
        self.has_routes = self.clearances.apply or any(relation.route_width for relation in scene.relations)
        self.lattices = [lattice for relation in scene.relations if (lattice := relation.lattice(self.entities))]

        stated = stated_constraints(scene.relations, self.entities)
        self.constraints = with_shared_numbers(stated)
        if self.clearances.apply:
            self.constraints += clear_spaces(self.entities, self.clearances, Waivers(self.entities, stated))
            self.constraints += priors(self.entities, scene.relations, self.hierarchy.outermost)
        self.constraints += extra
        self.weights = np.array([constraint.weight for constraint in self.constraints], float)
        self.option_counts = np.array([len(constraint.options) for constraint in self.constraints], int)
        self.origins = np.array([constraint.origin for constraint in self.constraints], str)

        terms = [
            (term, number, rank)
            for number, constraint in enumerate(self.constraints)
            for rank, option in enumerate(constraint.options)
            for term in option
        ]
        spaces = [(term, number, rank) for term, number, rank in terms if isinstance(term, Space)]
        self._number_frames([space for space, _, _ in spaces])
        self._add_residuals([(term, number, rank) for term, number, rank in terms if isinstance(term, Residual)])
        self._add_colliders(spaces)

    def _number_frames(self, spaces: list[Space]) -> None:
        self._frames = frames = {ROOM: Entity("point"), **self.entities}
        self.markers: dict[str, str | None] = {}  # each with the unit that it moves with
        spans = dict[str, tuple[str, str, float]]()
        for relation in self.scene.relations:
            if marker := relation.marker_entity(self.entities):
                named, frames[relation.marker] = [*relation.sources, *relation.named.values()], marker
                self.markers[relation.marker] = self.hierarchy.scope(named) if named and ANY_WALL not in named else None
            spans |= {name: (*ends, 0.0) for name, ends in relation.midpoints().items()}
        spans |= {space.frame: (space.carrier, space.to, space.trim) for space in spaces if space.to}
        self.numbers = [constraint.source for constraint in self.constraints if constraint.origin == "share"]
        frames |= {name: Entity("point") for name in (*self.numbers, *spans)}
        self.names = list(frames)
        self.index = index = {name: number for number, name in enumerate(self.names)}
        self.owners = np.array([index[constraint.source] for constraint in self.constraints], int)

        centre, heading, size, radius = np.array(
            [(e.centre, e.heading, e.size, e.radius) for e in frames.values()], complex
        ).T
        self._unplaced = Boxes(centre, heading, size / 2 - radius * (1 + 1j), radius.real)
        self.spans = np.array([(index[name], index[a], index[b]) for name, (a, b, _) in spans.items()], int).reshape(
            -1, 3
        )
        self.span_trims = np.array([trim for _, _, trim in spans.values()], float)
        held = [(index[unit], index[name]) for unit in self.hierarchy.units for name in self.hierarchy.objects_in(unit)]
        self.unit_of, self.member = np.array(held, int).reshape(-1, 2).T
        self.units, self._first_member = np.unique(self.unit_of, return_index=True)
        self.anchors = self.member[self._first_member]

    def _add_residuals(self, residuals: list[tuple[Residual, int, int]]) -> None:
        residuals.sort(key=lambda entry: entry[0].measure)
        self.rows, index = [residual for residual, _, _ in residuals], self.index
        table = [(r.measure, index[r.source], index[r.target], index[r.minus], *place) for r, *place in residuals]
        columns = np.array(table, int).reshape(-1, 6).T.copy()
        self.measure, self.source, self.target, self.number, self.constraint, self.option = columns
        self.terms = terms_of(self.rows)

    def _add_colliders(self, spaces: list[tuple[Space, int, int]]) -> None:
        entities, records = self.entities, list(physical_colliders(self.scene, self.entities, self.hierarchy))
        riders = {name: [load for load in loads if entities[load].z] for name, loads in self.loads.items()}
        rugs = {name: entity.enters for name, entity in entities.items() if entity.flat}
        for space, number, rank in spaces:
            ends = [space.carrier, space.to] if space.to else [space.carrier]
            ignored = {name for thing in (*ends, *space.ignores) for name in self.hierarchy.objects_in(thing)}
            ignored.update(load for end in ends for load in (self.loads if space.to else riders).get(end, []))
            ignored.update(rug for rug in (rugs if space.bars_rugs else ()) if space.carrier in rugs[rug])
            is_fixed = self._frames[space.carrier].role not in ("object", "unit") and space.carrier not in self.markers
            space = space._replace(ignores=frozenset(ignored))
            records += space_colliders(space, is_fixed and not space.to, riders, number, rank)
        self.colliders = Colliders(records, self.index)

    def stored(self) -> tuple[Boxes, Array]:
        """The layout that the scene has, and a mask [frames] of those that have a pose in it."""
        boxes = Boxes(*(field.copy() for field in self._unplaced))
        placed = np.ones(len(self.names), bool)
        poses = [(item.id, item.pose) for item in self.scene.objects]
        for name, pose in [*poses, *((marker, self.scene.markers.get(marker)) for marker in self.markers)]:
            if pose:
                boxes.centre[self.index[name]] = complex(pose.x, pose.y)
                boxes.heading[self.index[name]] = heading_of(pose.yaw)
            placed[self.index[name]] = pose is not None
        np.logical_and.at(placed, self.unit_of, placed[self.member])
        placed[self.spans[:, 0]] = placed[self.spans[:, 1]] & placed[self.spans[:, 2]]
        return self.completed(boxes), placed

    def completed(self, boxes: Boxes) -> Boxes:
        """A layout with the boxes of its units and spans worked out from its objects.

        A unit's box is the bounding box of its members in its anchor's frame.
        """
        centre, heading, core, radius = (field.copy() for field in boxes)
        if len(self.units):
            anchor_of = self.anchors[np.searchsorted(self.units, self.unit_of)]
            local = boxes.take(self.member).seen_from(boxes.take(anchor_of))
            middle, half = np.stack([local.centre.real, local.centre.imag]), np.stack(extent(local))
            low = np.array([1, 1j]) @ np.minimum.reduceat(middle - half, self._first_member, axis=1)
            high = np.array([1, 1j]) @ np.maximum.reduceat(middle + half, self._first_member, axis=1)
            heading[self.units], core[self.units] = heading[self.anchors], (high - low) / 2
            centre[self.units] = centre[self.anchors] + heading[self.anchors] * (high + low) / 2
        strips, starts, ends = self.spans.T
        centre[strips], heading[strips], half_length = span(centre[starts], centre[ends])
        core[strips] = 1j * np.maximum(half_length - self.span_trims, 0)
        return Boxes(centre, heading, core, radius)

    def poses(self, boxes: Boxes) -> dict[str, Pose]:
        return {name: self.pose(boxes, name) for name in (*self.objects, *self.markers)}

    def pose(self, boxes: Boxes, name: str) -> Pose:
        centre, heading = complex(boxes.centre[self.index[name]]), complex(boxes.heading[self.index[name]])
        x, y, z = (round(value, 6) + 0.0 for value in (centre.real, centre.imag, self._frames[name].z))
        return Pose(x=x, y=y, z=z, yaw=yaw_of(heading))

    def rows_of(self, constraint: int, option: int = 0) -> list[int]:
        return list(np.flatnonzero((self.constraint == constraint) & (self.option == option)).tolist())
