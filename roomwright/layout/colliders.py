"""What takes up room, what must stay empty, and which of those may not meet."""

from collections.abc import Iterator, Mapping
from enum import IntFlag
from typing import NamedTuple

import numpy as np
from shapely import Polygon

from roomwright.constraints.constraint import Range, Space
from roomwright.constraints.entities import BODY_HEIGHT, HEADROOM, ROOM, Entities
from roomwright.constraints.measures import UNBOUNDED
from roomwright.geometry.boxes import Array, Boxes
from roomwright.layout.entities import Hierarchy
from roomwright.layout.room import hinge_of, low_ceilings, strip_before, swing_of
from roomwright.schemas.scene import Scene

DOORWAY_DEPTH = 0.3  # kept free before a door that does not swing in
PROTRUSION = 0.1  # metres; what stands no further out from a wall is slim
CHAIR_BACK = 0.2  # the share of a chair's depth that cannot go under a table
ALL_HEIGHTS: Range = (-UNBOUNDED, UNBOUNDED)


class Layer(IntFlag):
    BULKY = 1
    SLIM = 256  # a rail or picture, which leaves the floor under it clear
    SOLID = BULKY | SLIM
    FLAT = 2
    WALL = 4
    OBSTACLE = 8
    DOOR = 16
    WINDOW = 32
    CEILING = 64
    HEADROOM = 128  # floor under a slope where nobody can stand


NOTHING = 0
FLAT_AVOIDS = int(Layer.FLAT | Layer.WALL | Layer.OBSTACLE)
SOLID_AVOIDS = int(Layer.SOLID | Layer.WALL | Layer.OBSTACLE | Layer.DOOR | Layer.CEILING)


class Collider(NamedTuple):
    """A box in `carrier`'s frame, or the `outline` there. It may not meet the layers in `avoids`.

    One with a `constraint` is a clear space, which is wanted; the others are physical, and are required.
    """

    owner: str
    carrier: str
    layer: int
    avoids: int
    heights: Range
    size: complex = 0
    centre: complex = 0
    radius: float = 0
    outline: Polygon | None = None
    constraint: int = -1
    option: int = 0
    ignores: frozenset[str] = frozenset()
    only: frozenset[str] = frozenset()  # it meets these objects whatever their layers
    space: Space | None = None
    hinge: complex | None = None  # of a door's swing, whose radius is `radius`

    @property
    def whole_space(self) -> Space | None:
        """The clear space that this is, unless it only adds a condition to another collider's."""
        return None if not self.space or self.only or self.space.only_building else self.space


def _excused_overlaps(entities: Entities, hierarchy: Hierarchy) -> dict[str, set[str]]:
    """For each object, the things whose boxes it may enter, because it is in one of their voids."""
    excused = {
        name: {o for thing in e.enters for o in hierarchy.objects_in(thing)} for name, e in entities.items() if e.enters
    }
    for name, table in ((name, entities[entity.table]) for name, entity in entities.items() if entity.table):
        on_top = (load for surface, loads in table.loads.items() if surface.z >= table.height - 1e-3 for load in loads)
        excused[name].update(on_top)
    # What stands on such an object is in the void too, if it is low enough: a cushion on a tucked chair.
    for name in sorted((name for name in excused if entities[name].z), key=lambda name: entities[name].z):
        for support in [support for support in entities[name].rests if entities[support].z < entities[name].z]:
            around = excused.get(support, ())
            is_low = entities[name].top <= entities[support].ceiling + 1e-3
            excused[name].update(other for other in around if is_low and entities[name].top < entities[other].top)
    return excused


def physical_colliders(scene: Scene, entities: Entities, hierarchy: Hierarchy) -> Iterator[Collider]:
    """The walls first, then everything else that is really there."""
    room = scene.room

    def fixed(name: str, layer: Layer, heights: Range, outline: Polygon) -> Collider:
        return Collider(name, ROOM, int(layer), NOTHING, heights, outline=outline)

    yield fixed(ROOM, Layer.WALL, ALL_HEIGHTS, Polygon(room.outline))
    for obstacle in room.obstacles:
        yield fixed(obstacle.id, Layer.OBSTACLE, (0, entities[obstacle.id].top), Polygon(obstacle.outline))
    for door in room.doors:
        entity = entities[door.id]
        doorway = fixed(door.id, Layer.DOOR, (0, entity.top), strip_before(entity, DOORWAY_DEPTH))
        swing = doorway._replace(outline=swing_of(door, entity), hinge=hinge_of(door, entity), radius=door.width)
        yield swing if door.swing == "in" else doorway
    mounted = {name for name, entity in entities.items() if entity.mount == "wall"}
    for window in room.windows if mounted else []:
        entity = entities[window.id]
        yield fixed(window.id, Layer.WINDOW, (entity.z, entity.top), strip_before(entity, 0.1))
    for top in sorted({entities[item.id].top for item in scene.objects}) if room.slopes else []:
        for wall, floor in low_ceilings(room, entities, top):
            yield fixed(wall, Layer.CEILING, (top - 0.002, UNBOUNDED), floor)

    for wall, floor in low_ceilings(room, entities, min(HEADROOM, room.height)):
        yield fixed(wall, Layer.HEADROOM, (0, HEADROOM), floor)
    for name, chair in entities.items():
        if chair.table:
            size, centre = (
                complex(chair.size.real, chair.size.imag * CHAIR_BACK),
                -0.5j * chair.size.imag * (1 - CHAIR_BACK),
            )
            yield Collider(name, name, NOTHING, NOTHING, ALL_HEIGHTS, size, centre, only=frozenset([chair.table]))
    excused = _excused_overlaps(entities, hierarchy)
    for item in scene.objects:
        entity = entities[item.id]
        layer, avoids = (Layer.FLAT, FLAT_AVOIDS) if entity.flat else (Layer.BULKY, SOLID_AVOIDS)
        layer = Layer.SLIM if item.id in mounted and entity.size.imag <= PROTRUSION and not entity.flat else layer
        avoids |= int(Layer.WINDOW) * (item.id in mounted)
        heights = entity.z, entity.top
        collider = Collider(
            item.id, item.id, int(layer), avoids, heights, entity.size, 0, entity.radius, entity.footprint
        )
        yield collider._replace(ignores=frozenset(excused[item.id])) if item.id in excused else collider


def space_colliders(
    space: Space, is_fixed: bool, loads: Mapping[str, list[str]], constraint: int, option: int
) -> Iterator[Collider]:
    """A clear space; then, for each object that it is waived for, the part that still stands against that object."""
    avoids = (
        Layer.BULKY
        | Layer.SLIM * (space.heights != (0, BODY_HEIGHT))
        | Layer.FLAT * space.bars_rugs
        | Layer.OBSTACLE * (not is_fixed or space.bars_obstacles)
    )
    avoids = (Layer.HEADROOM if space.only_building else avoids) | Layer.WALL * (not space.may_cross_walls)
    stacks = ([name, *loads.get(name, [])] for name, _ in space.waived)
    whole = Collider(space.carrier, space.frame, NOTHING, int(avoids), space.heights, space.size, space.centre)
    whole = whole._replace(radius=space.radius, constraint=constraint, option=option, space=space)
    yield whole._replace(ignores=space.ignores.union(*stacks))
    for name, depth in space.waived:
        if depth and space.outward:
            lost = space.outward * (space.depth - depth)
            size, centre = space.size - complex(abs(lost.real), abs(lost.imag)), space.centre - lost / 2
            yield whole._replace(avoids=NOTHING, size=size, centre=centre, only=frozenset([name]))


class Colliders:
    """The same as arrays. `local` is each one's box in its carrier's frame."""

    def __init__(self, records: list[Collider], index: Mapping[str, int]) -> None:
        self.records = records
        self.owner = np.array([index[record.owner] for record in records])
        self.carrier = np.array([index[record.carrier] for record in records])
        self.layer = np.array([record.layer for record in records], np.uint16)
        self.avoids = np.array([record.avoids for record in records], np.uint16)
        self.bottom, self.top = np.array([record.heights for record in records], float).T
        self.constraint = np.array([record.constraint for record in records])
        self.option = np.array([record.option for record in records])
        radius = np.array([record.radius for record in records], float)
        core = np.array([record.size for record in records], complex) / 2 - radius * (1 + 1j)
        centre = np.array([record.centre for record in records], complex)
        self.local = Boxes(centre, np.ones_like(centre), core, radius)

        body = {r.owner: n for n, r in enumerate(records) if r.layer & ~int(Layer.CEILING | Layer.HEADROOM)}
        self.body = body  # the collider of each object or fixture itself
        excused = [(n, body[name]) for n, record in enumerate(records) for name in record.ignores if name in body]
        forced = [(n, body[name]) for n, record in enumerate(records) for name in record.only]
        exceptions = dict.fromkeys(self._keys(*np.array(excused, int).reshape(-1, 2).T).tolist(), False)
        exceptions |= dict.fromkeys(
            [*self._keys(*np.array(forced, int).reshape(-1, 2).T).tolist(), len(records) ** 2], True
        )
        self._exceptions, self._forced = np.array(sorted(exceptions.items())).T

    def _keys(self, a: Array, b: Array) -> Array:
        return np.minimum(a, b) * len(self.records) + np.maximum(a, b)

    def may_not_meet(self, a: Array, b: Array) -> Array:
        """For pairs of colliders, whether an overlap between them is a fault. The two arrays broadcast."""
        layers = ((self.avoids[a] & self.layer[b]) | (self.avoids[b] & self.layer[a])) > 0
        level = (self.bottom[a] < self.top[b] - 1e-3) & (self.bottom[b] < self.top[a] - 1e-3)
        place = self._exceptions.searchsorted(keys := self._keys(a, b))
        by_rule = layers & level & (self.owner[a] != self.owner[b])
        return np.where(self._exceptions[place] == keys, self._forced[place] > 0, by_rule)
