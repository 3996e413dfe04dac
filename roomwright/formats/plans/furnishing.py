"""Imported furniture as objects, with the relations that hold things up and let chairs tuck in."""

import cmath
import math
from collections.abc import Iterator, Sequence
from typing import Any

import shapely
from shapely import Polygon

from roomwright.catalog.categories import category_of
from roomwright.constraints.entities import FLAT_HEIGHT, SIDES, Entity
from roomwright.constraints.relations.base import Relation
from roomwright.constraints.relations.heights import Hanging, Mounted, On, Under
from roomwright.constraints.relations.patterns import Seats
from roomwright.constraints.relations.resting import box_surfaces
from roomwright.errors import listed
from roomwright.formats.plans.naming import Ids
from roomwright.formats.plans.plan import Thing
from roomwright.formats.symbols import family_of
from roomwright.geometry.lengths import heading_of
from roomwright.layout.entities import entities_of, use_of
from roomwright.layout.integrity import check_limits
from roomwright.layout.room import nearest_wall, walls_of
from roomwright.meshes.footprints import floor_of
from roomwright.schemas.room import Room
from roomwright.schemas.scene import Item, Pose, Scene

RESTS = 0.04  # an underside this near a top is on it
TOUCHES = 0.08
OVERLAPS = 3e-4


def _facing(thing: Thing, floor: Polygon, tables: Sequence[complex]) -> Thing:
    """The quarter turn that best suits the category: its proportions, its back to a wall, a chair towards a table."""
    known, centre = category_of(thing.category), thing.centre
    if thing.front_known or not known or centre is None:
        return thing
    table = min(tables, key=lambda point: abs(point - centre), default=math.inf) - centre

    def misfit(turned: Thing) -> float:
        (width, depth, _), front = turned.size, 1j * heading_of(turned.yaw)
        back = centre - front * depth / 2
        cost = abs(math.log(width / depth * known.size[1] / known.size[0]))
        if known.use == "chair" and 0 < abs(table) < 1.5:
            return cost + abs(cmath.phase(table / front))
        backs = known.backs_wall or known.use in ("seat", "desk")
        return cost + 0.8 * backs * (floor.boundary.distance(shapely.Point(back.real, back.imag)) > 2 * TOUCHES)

    width, depth, height = thing.size
    sizes = ((width, depth, height), (depth, width, height))
    turns = (thing._replace(yaw=thing.yaw + 90 * turn, size=sizes[turn % 2]) for turn in range(4))
    return min(turns, key=lambda turned: round(misfit(turned), 2))


def _item(thing: Thing, name: str) -> Item:
    pose = None
    if thing.centre is not None:
        x, y, z = (round(value, 6) + 0.0 for value in (thing.centre.real, thing.centre.imag, max(thing.z, 0)))
        pose = Pose(x=x, y=y, z=z, yaw=round(thing.yaw, 4) % 360)
    size = [max(round(length, 5), 0.001) for length in thing.size]
    label = thing.label[:200] if thing.label else None
    return Item(id=name, category=thing.category[:80] or "box", size=size, shape=thing.shape, label=label, pose=pose)


def _seen_from(entity: Entity, point: complex) -> complex:
    return (point - entity.centre) / entity.heading


class _Contacts:
    """Works out, from the floor up, what rests on or reaches under what."""

    def __init__(self, room: Room, items: list[Item], ids: Ids) -> None:
        self.room, self.ids, self.walls = room, ids, walls_of(room)
        self.items = sorted((item for item in items if item.pose), key=lambda item: item.pose.z if item.pose else 0)
        self.floors = [floor_of(item) for item in self.items]
        self.tree = shapely.STRtree(self.floors)
        self.entities = {
            item.id: Entity(
                "object",
                complex(*item.size[:2]),
                item.size[2],
                pose.z,
                item.shape == "round",
                complex(pose.x, pose.y),
                heading_of(pose.yaw),
            )
            for item in self.items
            if (pose := item.pose)
        }

    def _made(self, kind: type[Relation], sources: list[str], **fields: Any) -> Relation | None:
        word = kind.__name__.lower()
        relation = kind(kind=word, sources=sources, **fields)
        if any(relation.objections(self.entities)):
            return None
        return relation.model_copy(update={"id": self.ids.new(f"{sources[0][:48]}_{word}", word)})

    def _met(self, number: int) -> Iterator[tuple[Item, float]]:
        """What an object overlaps in plan, with the share of its own footprint, the most first."""
        floor = self.floors[number]
        areas = [
            (floor.intersection(self.floors[other]).area, other)
            for other in self.tree.query(floor).tolist()
            if other != number
        ]
        return (
            (self.items[other], area / floor.area) for area, other in sorted(areas, reverse=True) if area > OVERLAPS
        )

    def _stacked(self, kind: type[Relation], name: str, target: str, share: float) -> Relation | None:
        place = _seen_from(self.entities[target], self.entities[name].centre)
        priority = "must" if share > 0.999 else "prefer"  # it overhangs in the file, so a solve may leave it so
        return self._made(
            kind, [name], target=target, x=round(place.real, 4), y=round(place.imag, 4), priority=priority
        )

    def lift(self, number: int) -> Relation | None:
        name = self.items[number].id
        entity = self.entities[name]
        for other, share in self._met(number):
            below = self.entities[other.id]
            rests = share > 0.5 and below.z < entity.z and abs(below.top - entity.z) <= RESTS
            if (
                rests
                and below.top + entity.height <= self.room.height
                and (relation := self._stacked(On, name, other.id, share))
            ):
                entity.z = below.top
                return relation
        back = entity.centre - 0.5j * entity.heading * entity.size.imag
        wall = self.walls[wall_name := nearest_wall(self.walls, back)]
        if abs(_seen_from(wall, back).imag) < TOUCHES and (entity.heading / wall.heading).real > 0.99:
            return self._made(Mounted, [name], target=wall_name, z=entity.z)
        return self._made(Hanging, [name], z=entity.z)

    def _layered(self, number: int) -> Iterator[Relation | None]:
        """Rugs may overlap only where a relation says so."""
        rug = self.items[number]
        for other, _ in self._met(number):
            if self.entities[other.id].flat and (other.size[0] * other.size[1], other.id) < (
                rug.size[0] * rug.size[1],
                rug.id,
            ):
                yield self._stacked(Under, rug.id, other.id, 0)

    def relations(self) -> Iterator[Relation | None]:
        seated: dict[tuple[str, str], list[tuple[float, float, str]]] = {}
        for number, item in enumerate(self.items):
            entity = self.entities[item.id]
            if entity.z > FLAT_HEIGHT:
                yield self.lift(number)
                continue
            entity.z = 0
            yield from self._layered(number) if entity.flat else []
            tables = ((o, share) for o, share in self._met(number) if use_of(o) in ("table", "desk", "counter"))
            table, share = next(tables, (None, 0))
            if not table or entity.flat or self.entities[table.id].z > FLAT_HEIGHT:
                continue
            if use_of(item) == "chair" or family_of(item) in ("bench", "armchair"):
                side, order, tuck = self._seat(entity, self.entities[table.id])
                seated.setdefault((table.id, side), []).append((order, tuck, item.id))
            elif share > 0.95 and use_of(table) != "counter":
                yield self._stacked(Under, item.id, table.id, share)
        for (table_id, side), chairs in seated.items():
            deepest = 0.79 * min(self.entities[name].size.imag for _, _, name in chairs)
            tuck = round(min(max(sum(tuck for _, tuck, _ in chairs) / len(chairs), 0), deepest), 4)
            names = [name for _, _, name in sorted(chairs)]
            yield self._made(
                Seats, names, target=table_id, sides=[side] if side else None, tuck=tuck, priority="prefer"
            )

    @staticmethod
    def _seat(chair: Entity, table: Entity) -> tuple[str, float, float]:
        """A chair's side of its table, its rank along that side, and how far it is tucked."""
        place, half = _seen_from(table, chair.centre), table.size / 2
        if table.round and abs(half.real - half.imag) < 0.01:
            return "", (cmath.phase(place / 1j) + 0.1) % math.tau, half.real + chair.size.imag / 2 - abs(place)
        beyond = {side: (place / way).real - abs((half / way).real) for side, way in SIDES.items()}
        side = max(beyond, key=beyond.__getitem__)
        return side, (place / SIDES[side]).imag, chair.size.imag / 2 - beyond[side]


def with_surfaces_as_found(scene: Scene) -> Scene:
    """Where a file has something on or under a piece, and our model of it has no room there, the file is right."""
    entities, unlike = entities_of(scene), set[str]()
    heights = {item.id: item.pose.z for item in scene.objects if item.pose}
    for relation in (relation for relation in scene.relations if relation.uses_surfaces):
        if any(relation.misfits(entities)) or any(abs(entities[s].z - heights[s]) > RESTS for s in relation.sources):
            unlike.add(relation.named["target"])
    objects = [
        item.model_copy(update={"surfaces": list(box_surfaces(item.size[2]))}) if item.id in unlike else item
        for item in scene.objects
    ]
    return scene.but(objects=objects)


def furnished(room: Room, things: Sequence[Thing], ids: Ids, notes: list[str]) -> tuple[list[Item], list[Relation]]:
    check_limits(len(things))
    floor = Polygon(room.outline)
    tables = [
        t.centre
        for t in things
        if t.centre is not None and (c := category_of(t.category)) and c.use in ("table", "desk")
    ]
    items, lowered = [], []
    for thing in things:
        name = ids.new(thing.name, known.name if (known := category_of(thing.category)) else "object")
        if thing.centre is not None and thing.z + thing.size[2] > room.height + 1e-3:
            lowered.append(name)
            height = min(thing.size[2], room.height)
            thing = thing._replace(size=(*thing.size[:2], height), z=room.height - height)
        items.append(_item(_facing(thing, floor, tables), name))
    relations = [relation for relation in _Contacts(room, items, ids).relations() if relation]
    unknown = [item.id for item in items if not category_of(item.category)]
    guessed = [item.id for item, thing in zip(items, things, strict=True) if not thing.front_known]
    notes += [f"Not in the catalogue, so plain boxes: {listed(unknown)}."] * bool(unknown)
    notes += [f"Fronts were guessed: {listed(guessed)}."] * bool(guessed)
    notes += [f"Lowered or cut down to fit under the ceiling: {listed(lowered)}."] * bool(lowered)
    notes += [f"Relations added for what is lifted or tucked in: {listed(str(r.id) for r in relations)}."] * bool(
        relations
    )
    return items, relations
