"""A scene compiled to frozen arrays: its things, the demands on them, and the rows that measure those."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np
from shapely import Polygon

from roomwright.geometry.boxes import Array, Boxes, extent, span
from roomwright.geometry.lengths import heading_of, yaw_of
from roomwright.layout.clearances import clear_spaces
from roomwright.layout.colliders import Collider, Colliders, physical_colliders, space_colliders
from roomwright.layout.facts import Family, carried, facts_of
from roomwright.layout.habits import habits
from roomwright.layout.integrity import present
from roomwright.layout.waivers import Waivers
from roomwright.relations.base import Relation
from roomwright.relations.demands import ANY_WALL, BODY_HEIGHT, EXACT, ROOM, Demand, Fact, Row, Space, batch_of
from roomwright.relations.measures import Measure
from roomwright.relations.relative import between_name
from roomwright.schemas.scene import Pose, Scene

MUST = 100.0
WEIGHTS = {"must": MUST, "should": 1.0, "clearance": 0.3, "prefer": 0.1, "taste": 0.02}
PROTRUSION = 0.1  # a rail or picture this slim leaves the floor under it clear

Origin = Literal["relation", "share", "tie", "clearance", "taste"]


class Want(NamedTuple):
    """One demand, and where it came from. A `tie` holds a relation to a shared number, and a `share` is that number."""

    origin: Origin
    source: str
    weight: float
    options: int = 1
    relation: Relation | None = None
    name: str = ""  # of the clearance or the shared number


class Program:
    """Things are numbered, with the room's own frame as 0. Rows are sorted by measure."""

    def __init__(self, scene: Scene, extra: Iterable[Demand] = ()) -> None:
        self.scene = scene = present(scene)
        self.floor = Polygon(scene.room.outline)
        self.facts, self.family, self.loads = facts_of(scene), Family(scene), carried(scene)
        self.objects = [item.id for item in scene.objects]
        self.markers: dict[str, str | None] = {}  # each movable frame, and the unit that it moves with
        self.numbers: list[str] = []
        self._spans: dict[str, tuple[str, str, float]] = {}
        self._things = {ROOM: Fact("point"), **self.facts}
        self.wants: list[Want] = []
        self._rows: list[tuple[Row, int, int, str]] = []
        self._colliders: list[Collider] = list(physical_colliders(scene, self.facts, self.loads))

        mounted = (source for relation in scene.relations if relation.kind == "mounted" for source in relation.sources)
        self._laid = [(r.named["target"], s) for r in scene.relations if r.kind == "inside" for s in r.sources]
        self._slim = {name for name in mounted if self.facts[name].size.imag <= PROTRUSION}

        self._riders = {name: [load for load in loads if self.facts[load].z] for name, loads in self.loads.items()}
        self._stated: list[tuple[Relation, Demand]] = []
        self._add_relations(scene.relations)
        if scene.room.clearances != "off":
            for use, demand in clear_spaces(scene, self.facts, Waivers(scene, self.facts, self._stated)):
                self._add(demand, Want("clearance", demand.source, WEIGHTS["clearance"], name=use))
        for demand in habits(scene, self.facts, {name: self.family.outermost(name) for name in self.objects}):
            self._add(demand, Want("taste", demand.source, WEIGHTS["taste"]))
        for demand in extra:
            self._add(demand, Want("taste", demand.source, WEIGHTS["clearance"]))
        self._freeze()

    @property
    def has_routes(self) -> bool:
        asked = (relation.route_width for relation in self.scene.relations)
        return self.scene.room.clearances != "off" or any(asked)

    def _add_relations(self, relations: Sequence[Relation]) -> None:
        uses = Counter((relation.share or "").lower() for relation in relations for _ in relation.sources)
        shares: dict[str, int] = {}
        for relation in relations:
            if (size := relation.marker_size(self.facts)) is not None:
                self._things[relation.marker] = Fact("point", size, round=relation.kind == "keep_clear")
                named = [*relation.sources, *relation.named.values()]
                self.markers[relation.marker] = self.family.scope(named) if named and ANY_WALL not in named else None
            if relation.kind == "between":
                one, two = relation.named.values()
                self._add_span(between_name(one, two), one, two, trim=0)
            weight, share = WEIGHTS[relation.priority], (relation.share or "").lower()
            for demand in relation.demands(self.facts):
                if demand.taste:
                    self._add(demand, Want("taste", demand.source, WEIGHTS["taste"]))
                    continue
                self._stated.append((relation, demand))
                if share and uses[share] > 1:
                    self._add_shared(demand, Want("relation", demand.source, weight, 1, relation, share), shares)
                else:
                    self._add(demand, Want("relation", demand.source, weight, 1, relation))

    def _add_shared(self, demand: Demand, want: Want, shares: dict[str, int]) -> None:
        """A shared number is the x of a frame of its own, so that the solver can move it like anything else."""
        number = f"#={want.name}"
        numbered = [row for row in demand.options[0] if isinstance(row, Row) and row.is_number]
        if numbered and number not in shares:
            shares[number], self._things[number] = len(self.wants), Fact("point")
            self.numbers.append(number)
            stated = numbered[0]._replace(measure=Measure.OFFSET, source=number, target=ROOM, axis=1, own=0, other=0)
            self._add(Demand(number, [[stated]]), want._replace(origin="share", source=number, weight=0))
        if numbered:
            whole = self.wants[shares[number]]
            self.wants[shares[number]] = whole._replace(weight=whole.weight + want.weight)
        if numbered and len(demand.options) == 1:
            self._add(Demand(demand.source, [numbered]), want._replace(origin="tie", weight=MUST), number)
            demand = demand._replace(options=[[row for row in demand.options[0] if row not in numbered]])
        self._add(demand, want, number)

    def _add_span(self, name: str, start: str, end: str, trim: float) -> None:
        self._spans[name], self._things[name] = (start, end, trim), Fact("point")

    def _add(self, demand: Demand, want: Want, number: str = ROOM) -> None:
        index = len(self.wants)
        self.wants.append(want._replace(options=len(demand.options)))
        for rank, option in enumerate(demand.options):
            for term in option:
                if isinstance(term, Space):
                    self._add_space(term, index, rank)
                elif term.is_number and number != ROOM:
                    self._rows.append((term._replace(bounds=EXACT), index, rank, number))
                else:
                    self._rows.append((term, index, rank, ROOM))

    def _add_space(self, space: Space, demand: int, rank: int) -> None:
        carrier, ends = space.carrier, [space.carrier, *([space.to] if space.to else [])]
        ignored = {name for thing in (*ends, *space.ignores) for name in self.family.objects_in(thing)}
        ignored |= {load for end in ends for load in self.loads.get(end, []) if space.to or self.facts[load].z > 0}
        ignored |= self._slim if space.heights == (0, BODY_HEIGHT) else set()
        if space.bars_rugs:
            ignored |= {name for zone, name in self._laid if zone == carrier and self.facts[name].flat}
        if space.to:
            carrier = f"#{len(self._spans)}.{demand}"
            self._add_span(carrier, space.carrier, space.to, space.trim)
        is_fixed = self._things[space.carrier].role not in ("object", "unit") and space.carrier not in self.markers
        space = space._replace(ignores=frozenset(ignored))
        self._colliders += space_colliders(space, carrier, is_fixed and not space.to, self._riders, demand, rank)

    def _freeze(self) -> None:
        self.names = list(self._things)
        self.index = index = {name: number for number, name in enumerate(self.names)}
        things = self._things.values()
        radius = np.array([fact.round * min(fact.size.real, fact.size.imag) / 2 for fact in things], float)
        self._unplaced = Boxes(
            np.array([fact.centre for fact in things], complex),
            np.array([fact.heading for fact in things], complex),
            np.array([fact.size for fact in things], complex) / 2 - radius * (1 + 1j),
            radius,
        )
        self.spans = np.array([(index[n], index[a], index[b]) for n, (a, b, _) in self._spans.items()], int).reshape(
            -1, 3
        )
        self.span_trims = np.array([trim for _, _, trim in self._spans.values()], float)
        held = [(index[unit], index[name]) for unit in self.family.units for name in self.family.objects_in(unit)]
        self.unit_of, self.member = np.array(held, int).reshape(-1, 2).T
        self.units, self._first_member = np.unique(self.unit_of, return_index=True)
        self.anchors = self.member[self._first_member]

        self._rows.sort(key=lambda entry: entry[0].measure)
        self.rows = rows = [entry[0] for entry in self._rows]
        table = [(r.measure, index[r.source], index[r.target], index[n], d, o) for r, d, o, n in self._rows]
        self.measure, self.source, self.target, self.number, self.demand, self.option = (
            np.array(table, int).reshape(-1, 6).T
        )
        self.batch = batch_of(rows)
        self.terms = self.batch.terms
        self.weights = np.array([want.weight for want in self.wants], float)
        self.colliders = Colliders(self._colliders, index)

    def stored(self) -> tuple[Boxes, Array]:
        """Every thing's box at the scene's own poses, and which of them have a pose."""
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
        """The boxes with those of units and spans worked out from their objects."""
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
        x, y, z = (round(value, 6) + 0.0 for value in (centre.real, centre.imag, self._things[name].z))
        return Pose(x=x, y=y, z=z, yaw=yaw_of(heading))

    def rows_of(self, demand: int, option: int = 0) -> Iterator[int]:
        return iter(np.flatnonzero((self.demand == demand) & (self.option == option)).tolist())
