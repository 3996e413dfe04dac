"""Crowded rooms that are known to have a layout meeting every relation, because the layout is made first.

Pieces on a wall are given no place along it and most islands no place at all, so the solver has to pack them.
"""

import cmath
import math
import random
from dataclasses import replace

import shapely
from shapely import LineString, Point, Polygon
from shapely.ops import substring

from tests.support.groups import AT_WALLS, ISLANDS, Group
from tests.support.judge import Thing, swing_of, walkable, walls_of, xy

HEIGHT = 2.7


def _outline(rng, area):
    width = math.sqrt(area * rng.uniform(1, 1.6))
    depth, a, b = area / width, rng.uniform(0.55, 0.7), rng.uniform(0.55, 0.7)
    corner = rng.choice([[(1, 1)], [(1, b), (a, b), (a, 1)], [(1, b), (a, 1)]])
    spin = cmath.rect(1, rng.choice([0, 0, rng.uniform(0, math.tau)]))
    points = [complex(x * width, y * depth) * spin for x, y in [(0, 0), (1, 0), *corner, (0, 1)]]
    return [[round(p.real, 5), round(p.imag, 5)] for p in points[:: rng.choice([1, -1])]]


class Planted:
    def __init__(self, seed, area=None):
        self.rng = rng = random.Random(seed)
        outline = _outline(rng, area or rng.uniform(18, 70))
        self.floor, self.walls = Polygon(outline), walls_of(outline)
        wall = max(self.walls.values(), key=lambda wall: wall.size.real * rng.uniform(0.7, 1))
        self.door = Thing(wall.world(rng.uniform(-0.3, 0.3) * (wall.size.real - 1)), wall.yaw, 0.85 + 0j)
        hinge, middle = rng.choice(["left", "right"]), self.floor.representative_point()
        column = Thing(complex(middle.x, middle.y), wall.yaw, 0.4 + 0.4j).outline
        self.solids, self.reserved = [column], [swing_of(self.door, hinge)]
        self.things, self.units, self.relations, self.zones, self.count = {}, [], [], [], 0
        for name in self.walls:
            self._line(name)
        for _ in range(int(self.floor.area * 3)):
            self._scatter()
        self._add_route()
        room = {
            "outline": outline,
            "height": HEIGHT,
            "clearances": "off",
            "doors": [{"id": "door", "center": list(xy(self.door.centre)), "width": 0.85, "hinge": hinge}],
            "obstacles": [{"id": "column", "outline": [list(point) for point in column.exterior.coords[:4]]}],
            "zones": self.zones,
        }
        self.objects = [
            {
                "id": name,
                "size": [*xy(t.size), t.height],
                "shape": t.shape,
                "pose": {"x": t.centre.real, "y": t.centre.imag, "z": t.z, "yaw": t.yaw},
            }
            for name, t in self.things.items()
        ]
        stated = [
            {"category": item["id"].rsplit("_", 2)[0]} | {key: item[key] for key in ("id", "size", "shape")}
            for item in self.objects
        ]
        calls = [
            ("create_scene", room),
            ("add_objects", {"objects": stated}),
            *(("create_unit", unit) for unit in self.units),
        ]
        calls.append(("add_relation", {"relations": self.relations}))
        self.calls = [
            {"tool": tool, "arguments": {"scene": f"planted_{seed}"} | arguments} for tool, arguments in calls
        ]

    @property
    def covered(self):
        return shapely.union_all(self.solids).area / self.floor.area

    def _group(self, makers):
        self.count += 1
        self.rng.choice(makers)(group := Group(self.rng, self.count))
        return group

    def _set_down(self, group, frame):
        """Add a group with its anchor at `frame`, if it fits there."""

        def moved(thing):
            return replace(thing, centre=frame.world(thing.centre), yaw=frame.yaw + thing.yaw)

        things = {name: moved(thing) for name, thing in group.things.items()}
        shape = shapely.union_all([thing.outline for thing in things.values()]).convex_hull
        spaces = [moved(space).outline for space in group.reserved]
        inside = all(self.floor.buffer(1e-7).contains(part) for part in (shape, *spaces))
        if (
            not inside
            or shapely.intersects(shape, self.solids + self.reserved).any()
            or any(shapely.intersects(space, self.solids).any() for space in spaces)
        ):
            return None
        self.things |= things
        self.solids.append(shape)
        self.reserved += spaces
        if group.handle != group.anchor:
            self.units.append(
                {
                    "unit": group.handle,
                    "anchor": group.anchor,
                    "members": list(things)[1:],
                    "relations": group.relations,
                }
            )
        self.relations += group.later + group.relations * (group.handle == group.anchor)
        return moved(group.box if group.handle != group.anchor else group.things[group.anchor])

    def _line(self, name):
        rng, wall = self.rng, self.walls[name]
        edge = start = -wall.size.real / 2
        while edge < wall.size.real / 2:
            group = self._group(AT_WALLS)
            box = group.box
            frame = Thing(wall.world(edge + box.size / 2 - box.centre), wall.yaw, 0j)
            if edge + box.size.real > wall.size.real / 2 or not (placed := self._set_down(group, frame)):
                edge += 0.15
                continue
            relation = {"kind": "against_wall", "source": group.handle, "target": "any" if rng.random() < 0.1 else name}
            others = [
                n
                for n, w in self.walls.items()
                if n != name and w.outline.distance(placed.outline) < 1e-6 and abs(w.span(placed, 1j)[0]) < 1e-6
            ]
            if edge == start and others:
                relation |= {"kind": "corner", "target": name, "other": others[0]}
            self.relations.append(relation)
            edge += box.size.real + rng.uniform(0.02, 0.3)

    def _scatter(self):
        rng, (left, bottom, right, top), wall = self.rng, self.floor.bounds, self.walls["wall_1"]
        group = self._group(ISLANDS)
        is_grid = any(relation["kind"] == "grid" for relation in group.later)
        yaw = 0 if is_grid else wall.yaw + rng.choice([0, 90, 180, 270])
        frame = Thing(complex(rng.uniform(left, right), rng.uniform(bottom, top)), yaw, 0j)
        if not (placed := self._set_down(group, frame)) or is_grid:
            return
        turned = {"kind": "angle", "angle": yaw - wall.yaw} if yaw != wall.yaw + 180 else {"kind": "facing"}
        self.relations.append(turned | {"source": group.handle, "target": "wall_1"})
        if (chance := rng.random()) < 0.3:
            self.relations.append(
                {"kind": "at", "source": group.handle, "x": placed.centre.real, "y": placed.centre.imag}
            )
        elif chance < 0.5:
            zone = replace(placed, size=placed.size + 1 + 1j, shape="box")
            self.zones.append({"id": f"zone_{group.number}", "outline": [list(xy(point)) for point in zone.points]})
            self.relations.append({"kind": "inside", "source": group.handle, "target": f"zone_{group.number}"})

    def _add_route(self):
        """A path from the door to something that can be reached, straight if it is."""
        standing = {name: thing for name, thing in self.things.items() if not thing.z and thing.height > 0.1}
        name = self.rng.choice([name for name in standing if name.endswith("_0")])
        others = [
            self.solids[0],
            *(thing.outline for other, thing in self.things.items() if other != name and thing.height > 0.1),
        ]
        path = {"kind": "path", "source": "door", "target": name, "width": 0.5}
        line = LineString([xy(self.door.centre), xy(standing[name].centre)])
        middle, most = (substring(line, trim, max(line.length - trim, trim)) for trim in (0.5, 0.15))
        indoors = all(self.floor.contains(s) for s in (middle.buffer(0.25, cap_style="flat"), most.buffer(0.05)))
        if indoors and not shapely.intersects(line.buffer(0.25, cap_style="flat"), others).any():
            self.relations.append(path | {"mode": "straight"})
        elif walkable(
            self.floor,
            [*others, standing[name].outline],
            Point(xy(self.door.centre)),
            standing[name].outline,
            0.52,
            reach=0.1,
        ):
            self.relations.append(path)
