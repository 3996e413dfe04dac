"""Judges poses against the calls that stated a scene, with plain geometry and nothing of the product."""

import cmath
import fnmatch
import math
from dataclasses import dataclass
from itertools import combinations, pairwise

import shapely
import shapely.ops
from shapely import LineString, Point, Polygon

NEAR, NEAR_ANGLE, AREA = 0.0102, 1.02, 3.1e-4
SIDES = {"left": -1, "right": 1, "front": 1j, "back": -1j}
DIRECTIONS = {"left_of": [-1], "right_of": [1], "beside": [-1, 1], "in_front_of": [1j], "behind": [-1j]}


def xy(point):
    return point.real, point.imag


def turn(degrees):
    return abs((degrees + 180) % 360 - 180)


def bearing(line):
    return math.degrees(cmath.phase(line)) - 90


@dataclass
class Thing:
    centre: complex
    yaw: float
    size: complex
    shape: str = "box"
    z: float = 0
    height: float = 0

    @property
    def right(self):
        return cmath.rect(1, math.radians(self.yaw))

    def world(self, point):
        return self.centre + self.right * point

    def local(self, point):
        return (point - self.centre) / self.right

    @property
    def points(self):
        half = self.size / 2
        if self.shape == "round":
            radius = min(xy(half))
            arc = [cmath.rect(radius, n * math.pi / 32) for n in range(64)]
            shifts = [
                complex(math.copysign(half.real - radius, p.real), math.copysign(half.imag - radius, p.imag))
                for p in arc
            ]
            return [self.world(point + shift) for point, shift in zip(arc, shifts, strict=True)]
        ring = [half, -half.conjugate(), -half, half.conjugate()]
        if self.shape.startswith("l_"):
            x, y, arm = half.real, half.imag, 0.55 * min(xy(self.size))
            ring = [-half, half.conjugate(), half, complex(x - arm, y), complex(x - arm, arm - y), complex(-x, arm - y)]
            ring = ring if self.shape == "l_right" else [-point.conjugate() for point in ring]
        return [self.world(point) for point in ring]

    @property
    def outline(self):
        return (
            Polygon(map(xy, self.points)) if self.size.imag else shapely.MultiPoint([*map(xy, self.points)]).convex_hull
        )

    def span(self, other, axis):
        """The least and the most that `other` reaches along one of this thing's own directions."""
        along = [(self.local(point) / axis).real for point in other.points]
        return min(along), max(along)

    def strip(self, side, depth):
        out = SIDES[side]
        size = complex(self.size.real, depth) if side in ("front", "back") else complex(depth, self.size.imag)
        return Thing(self.world(out * (self.span(self, out)[1] + depth / 2)), self.yaw, size)


def box_round(anchor, members):
    (left, right), (back, front) = (
        (min(anchor.span(m, axis)[0] for m in members), max(anchor.span(m, axis)[1] for m in members))
        for axis in (1, 1j)
    )
    return Thing(anchor.world(complex(left + right, back + front) / 2), anchor.yaw, complex(right - left, front - back))


def walls_of(points):
    inward = 0 if shapely.is_ccw(shapely.linearrings(points)) else 180
    corners = [complex(*point) for point in (*points, points[0])]
    return {
        f"wall_{n}": Thing((a + b) / 2, bearing(b - a) + 90 + inward, complex(abs(b - a)))
        for n, (a, b) in enumerate(pairwise(corners), 1)
    }


def swing_of(door, hinge):
    pivot = door.world(door.size.real / 2 * (1 if hinge == "left" else -1))
    return Point(xy(pivot)).buffer(door.size.real).intersection(door.strip("front", door.size.real).outline)


def walkable(floor, solids, start, end, width, reach=0.3):
    """Whether a disc of this width can go from one shape to another."""
    lanes = shapely.get_parts(floor.difference(shapely.union_all(solids)).buffer(-(width - 0.012) / 2))
    return any(
        max(lane.distance(start), lane.distance(end)) <= width / 2 + reach + 0.01 for lane in lanes if not lane.is_empty
    )


class Judge:
    """`objects` is the list of a JSON export. Units made with `copies` are not known to it."""

    def __init__(self, calls, objects):
        stated = {tool: [c["arguments"] for c in calls if c["tool"] == tool] for tool in {c["tool"] for c in calls}}
        (room,) = stated["create_scene"]
        x, y = room.get("size", (0, 0))
        points = room.get("outline") or [[0, 0], [x, 0], [x, y], [0, y]]
        self.floor, self.walls = Polygon(points), walls_of(points)
        self.objects = {
            item["id"]: Thing(
                complex(pose["x"], pose["y"]),
                pose["yaw"],
                complex(*item["size"][:2]),
                item.get("shape", "box"),
                pose["z"],
                item["size"][2],
            )
            for item in objects
            if (pose := item.get("pose"))
        }
        self.things = self.objects | self.walls
        if "size" in room:
            self.things |= dict(zip(("south", "east", "north", "west"), self.walls.values(), strict=True))
        for opening in (*room.get("doors", []), *room.get("windows", [])):
            wall = min(self.walls.values(), key=lambda wall: wall.outline.distance(Point(opening["center"])))
            self.things[opening["id"]] = Thing(
                complex(*opening["center"]), wall.yaw, complex(opening.get("width", 0.8))
            )
        self.things |= {point["id"]: Thing(complex(*point["center"]), 0, 0j) for point in room.get("points", [])}
        self.swings = [
            swing_of(self.things[d["id"]], d.get("hinge", "left"))
            for d in room.get("doors", [])
            if d.get("swing", "in") == "in"
        ]
        self.obstacles = [(Polygon(o["outline"]), o.get("height", math.inf)) for o in room.get("obstacles", [])]
        self.zones = {zone["id"]: Polygon(zone["outline"]) for zone in room.get("zones", [])}
        self.members = {}
        for unit in stated.get("create_unit", []):
            names = [unit["anchor"], *self.matching(unit.get("members", []))]
            self.members[unit["unit"]] = [inner for name in names for inner in self.members.get(name, [name])]
            members = [self.objects[name] for name in self.members[unit["unit"]] if name in self.objects]
            self.things[unit["unit"]] = box_round(members[0], members)
        self.relations = [
            r
            for call in (*stated.get("create_unit", []), *stated.get("add_relation", []))
            for r in call.get("relations", [])
        ]

    def matching(self, patterns):
        return [name for pattern in patterns for name in fnmatch.filter(self.things, pattern)]

    def sources(self, relation):
        return self.matching(relation.get("sources") or [relation.get("source", "")])

    def solids(self, above=0.036, below=1.2, but=()):
        kept = [t for name, t in self.objects.items() if name not in but and t.z + t.height > above and t.z < below]
        return [*(thing.outline for thing in kept), *(shape for shape, height in self.obstacles if height > above)]

    def is_clear(self, shape, **which):
        inner = shape.buffer(-NEAR, join_style="mitre")
        return self.floor.buffer(1e-4).contains(inner) and all(
            inner.intersection(s).area < 1e-5 for s in self.solids(**which)
        )

    def physical_faults(self):
        shapes = {name: thing.outline for name, thing in self.objects.items()}
        faults = [f"{name} is outside" for name, shape in shapes.items() if shape.difference(self.floor).area > AREA]
        excused = {
            frozenset((s, r["target"]))
            for r in self.relations
            if r["kind"] in ("seats", "on", "under")
            for s in self.sources(r)
        }
        solid = {name: thing for name, thing in self.objects.items() if thing.z + thing.height > 0.035}
        tables = {s: r["target"] for r in self.relations if r["kind"] == "seats" for s in self.sources(r)}
        excused |= {
            frozenset((chair, s))
            for r in self.relations
            if r["kind"] == "on"
            for s in self.sources(r)
            for chair, table in tables.items()
            if table == r["target"]
        }
        for (a, one), (b, two) in combinations(solid.items(), 2):
            level = one.z < two.z + two.height - 0.001 and two.z < one.z + one.height - 0.001
            if level and frozenset((a, b)) not in excused and shapes[a].intersection(shapes[b]).area > AREA:
                faults.append(f"{a} overlaps {b}")
        for name, thing in solid.items():
            fixed = [
                *(shape for shape, height in self.obstacles if height > thing.z + 0.001),
                *self.swings * (thing.z < 2),
            ]
            faults += [
                f"{name} is in a swing or obstacle" for shape in fixed if shape.intersection(shapes[name]).area > AREA
            ]
        return faults

    def broken(self):
        return [relation for relation in self.relations if not self.holds(relation)]

    def holds(self, relation):
        kind, names = relation["kind"], self.sources(relation)
        if whole := getattr(self, f"_all_{kind}", None):
            return whole(relation, [self.things[name] for name in names])
        check = self._side if kind in DIRECTIONS else getattr(self, f"_{kind}")
        target = relation.get("target", "")
        targets = self.walls.values() if target == "any" else [self.things.get(target)]
        return all(any(check(relation, name, self.things[name], one) for one in targets) for name in names)

    @staticmethod
    def _is(relation, field, value):
        if "min" in relation or "max" in relation:
            return relation.get("min", -math.inf) - NEAR <= value <= relation.get("max", math.inf) + NEAR
        return abs(value - relation.get(field, 0)) <= NEAR

    def _against_wall(self, relation, name, source, wall):
        along = max(map(abs, wall.span(source, 1))) <= wall.size.real / 2 + NEAR
        return (
            along and self._is(relation, "gap", wall.span(source, 1j)[0]) and turn(source.yaw - wall.yaw) <= NEAR_ANGLE
        )

    def _corner(self, relation, name, source, wall):
        other = relation.get("other", "any")
        others = [w for w in self.walls.values() if w is not wall] if other == "any" else [self.things[other]]
        touches = any(self._is(relation, "gap", other.span(source, 1j)[0]) for other in others)
        return touches and self._against_wall(relation, name, source, wall)

    def _at(self, relation, name, source, _):
        return all(
            self._is(relation, key, value)
            for key, value in zip("xy", xy(source.centre), strict=True)
            if key in relation
        )

    def _inside(self, relation, name, source, target):
        shape = Point(xy(source.centre)) if relation.get("mode") == "center" else source.outline
        return (
            (target.outline if target else self.zones[relation["target"]])
            .buffer(NEAR, join_style="mitre")
            .contains(shape)
        )

    def _side(self, relation, name, source, target):
        def on(side):
            slide = 1j if side in (1, -1) else 1
            own, other, align = target.span(source, slide), target.span(target, slide), relation.get("align", "center")
            shifts = {"center": sum(own) / 2, "back": own[0] - other[0], "front": own[1] - other[1]}
            shift = shifts.get({"left": "back", "right": "front"}.get(align, align))
            lined = (
                abs(sum(own) / 2) <= other[1] + NEAR
                if shift is None
                else abs(shift - relation.get("offset", 0)) <= NEAR
            )
            return lined and self._is(relation, "gap", target.span(source, side)[0] - target.span(target, side)[1])

        return any(map(on, DIRECTIONS[relation["kind"]]))

    def _facing(self, relation, name, source, target):
        if any(target is wall for wall in self.walls.values()):
            return turn(source.yaw - target.yaw - 180) <= NEAR_ANGLE
        if relation.get("mode") == "center" or target.shape == "round":
            return turn(source.yaw - bearing(target.centre - source.centre)) <= NEAR_ANGLE
        past = {
            side: (target.local(source.centre) / side).real - target.span(target, side)[1] for side in SIDES.values()
        }
        nearest = [side for side in past if past[side] > 0 or past[side] == max(past.values())]
        return any(turn(source.yaw - target.yaw - bearing(-side)) <= NEAR_ANGLE for side in nearest)

    def _angle(self, relation, name, source, target):
        return turn(source.yaw - target.yaw - relation.get("angle", 0)) <= NEAR_ANGLE

    def _distance(self, relation, name, source, target):
        return self._is(relation, "distance", abs(source.centre - target.centre))

    def _gap(self, relation, name, source, target):
        return self._is(relation, "gap", source.outline.distance(target.outline))

    def _aligned(self, relation, name, source, target):
        return self._is(relation, "offset", xy(target.local(source.centre))[relation.get("mode") == "abreast"])

    def _between(self, relation, name, source, target):
        return abs(source.centre - (target.centre + self.things[relation["other"]].centre) / 2) <= 1.5 * NEAR

    def _placed(self, relation, source, target):
        return all(
            abs(value - relation.get(key, value)) <= NEAR
            for key, value in zip("xy", xy(target.local(source.centre)), strict=True)
        )

    def _on(self, relation, name, source, target):
        level = abs(source.z - (target.z + target.height) * (target.height > 0.035)) < 1e-4
        return level and self._inside({}, name, source, target) and self._placed(relation, source, target)

    def _under(self, relation, name, source, target):
        if source.height <= 0.035:
            return self._placed({"x": 0, "y": 0} | relation, source, target)
        return self._inside({}, name, source, target) and self._placed(relation, source, target)

    def _mounted(self, relation, name, source, wall):
        other = self.things.get(relation.get("other"))
        over = not other or abs(source.local(other.centre).real) <= NEAR
        z = other.z + other.height + relation["gap"] if "gap" in relation else relation.get("z", source.z)
        return over and abs(source.z - z) < 1e-4 and self._against_wall({}, name, source, wall)

    def _hanging(self, relation, name, source, target):
        z = target.z + target.height + relation["gap"] if "gap" in relation else relation.get("z", source.z)
        return abs(source.z - z) < 1e-4 and (not target or self._placed({"x": 0, "y": 0} | relation, source, target))

    def _seats(self, relation, name, chair, table):
        tucked = chair.outline.distance(table.outline) < 0.1 and not table.outline.contains(
            Point(xy(chair.world(-0.45j * chair.size.imag)))
        )
        return tucked and self._facing({}, name, chair, table)

    def _keep_clear(self, relation, name, source, _):
        but = [name, *self.matching(relation.get("allow", []))]
        sides = (
            self.is_clear(source.strip(side, relation["depth"]).outline, but=but)
            for side in relation.get("sides", ["front"])
        )
        return any(sides) if relation.get("mode") == "either" else all(sides)

    def _ends(self, relation, name):
        return [inner for end in (name, relation["target"]) for inner in self.members.get(end, [end])]

    def _sees(self, relation, name, source, target):
        line = LineString([xy(source.centre), xy(target.centre)])
        z = relation.get("z", 0.7)
        blockers = self.solids(above=z, below=z + 0.8, but=self._ends(relation, name))
        visible = not any(shapely.ops.substring(line, 0.17, line.length - 0.17).intersects(shape) for shape in blockers)
        return (
            visible
            and turn(source.yaw - bearing(target.centre - source.centre)) <= relation.get("angle", 35) + NEAR_ANGLE
        )

    def _path(self, relation, name, source, target):
        width = relation.get("width", 0.9)
        if relation.get("mode") != "straight":
            return walkable(self.floor, self.solids(), source.outline, target.outline, width)
        aisle = LineString([xy(source.centre), xy(target.centre)]).buffer(width / 2, cap_style="flat").buffer(-NEAR)
        return all(aisle.intersection(shape).area < 1e-5 for shape in self.solids(but=self._ends(relation, name)))

    def _all_around(self, relation, sources):
        target, sweep, count = self.things[relation["target"]], relation.get("sweep", 360), len(sources)
        step = sweep / (count if sweep == 360 else max(count - 1, 1))
        angles = [90 + relation.get("angle", 0) + step * (n - (count - 1) / 2) for n in range(count)]
        places = [target.world(cmath.rect(relation["distance"], math.radians(angle))) for angle in angles]
        return all(abs(source.centre - place) <= 1.5 * NEAR for source, place in zip(sources, places, strict=True))

    def _all_row(self, relation, sources):
        if relation.get("order") == "free":
            sources = sorted(sources, key=lambda source, frame=sources[0]: -frame.local(source.centre).real)
        joint = {"kind": "left_of", "align": "back", "gap": relation.get("gap", 0)}
        joined = all(self._side(joint, "", b, a) and turn(a.yaw - b.yaw) <= NEAR_ANGLE for a, b in pairwise(sources))
        return joined and (
            not relation.get("target")
            or self.holds({"kind": "against_wall", "sources": self.sources(relation), "target": relation["target"]})
        )

    def _all_grid(self, relation, sources):
        first, gap = sources[0], relation.get("gap", 0.9)
        pitch = first.size + complex(gap, relation.get("gap_y", gap))
        cells = [first.local(source.centre) for source in sources]
        off = [abs(math.remainder(a, b)) for cell in cells for a, b in zip(xy(cell), xy(pitch), strict=True)]
        inside = not relation.get("target") or self.holds(relation | {"kind": "inside"})
        return inside and max(off) <= 2 * NEAR and all(turn(source.yaw - first.yaw) <= NEAR_ANGLE for source in sources)
