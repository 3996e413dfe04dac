"""Small arrangements of furniture, each with true poses and with relations that those poses meet."""

import cmath
import math

from tests.support.judge import Thing, box_round


class Group:
    """Poses are in the frame of the first thing. `later` has relations that a unit cannot hold."""

    def __init__(self, rng, number):
        self.rng, self.number = rng, number
        self.things, self.relations, self.later, self.reserved = {}, [], [], []
        self.sealed = rng.random() < 0.7

    def size(self, low, high):
        return round(self.rng.uniform(low, high), 3)

    def add(self, kind, width, depth, height, centre=0j, yaw=0.0, shape="box", z=0.0):
        name = f"{kind}_{self.number}_{len(self.things)}"
        self.things[name] = Thing(complex(centre), yaw, complex(width, depth), shape, z, height)
        return name

    def state(self, kind, source, target=None, later=False, **fields):
        sources = {"sources": source} if isinstance(source, list) else {"source": source}
        relation = {"kind": kind, **sources, **({"target": target} if target else {}), **fields}
        (self.later if later else self.relations).append(relation)

    @property
    def anchor(self):
        return next(iter(self.things))

    @property
    def box(self):
        return box_round(self.things[self.anchor], list(self.things.values()))

    @property
    def handle(self):
        return f"unit_{self.number}" if self.sealed and len(self.things) > 1 else self.anchor


def bed(g):
    width, gap = g.size(0.9, 1.8), g.size(0, 0.15)
    name = g.add("bed", width, 2, 0.55)
    for kind, sign in (("left_of", -1), ("right_of", 1)):
        table = g.add("nightstand", 0.4, 0.36, 0.5, complex(sign * (width / 2 + gap + 0.2), -0.82))
        g.state(kind, table, name, gap=gap, align="back", share=f"bedside_{g.number}")
        g.state("angle", table, name)
    g.state("on", g.add("lamp", 0.2, 0.2, 0.4, g.things[table].centre, shape="round", z=0.5), table)


def sofa(g):
    width, depth, gap = g.size(1.6, 2.3), g.size(0.8, 1), g.size(0.2, 0.4)
    name = g.add("sofa", width, depth, 0.85)
    table = g.add("coffee_table", 1, 0.55, 0.4, 1j * (depth / 2 + gap + 0.275))
    g.state("in_front_of", table, name, min=gap, max=gap + 0.1)
    g.state("angle", table, name)
    g.state("under", g.add("rug", 1.3, 0.8, 0.01, g.things[table].centre), table)
    lamp = g.add("lamp", 0.3, 0.3, 1.6, complex(width / 2 + 0.25, 0.15 - depth / 2), shape="round")
    g.state("beside", lamp, name, gap=0.1, align="back")


def desk(g):
    width, depth = g.size(1.4, 1.7), g.size(0.6, 0.8)
    name = g.add("desk", width, depth, 0.74)
    g.state("seats", g.add("chair", 0.5, 0.5, 0.9, 1j * (depth / 2 + 0.15), 180), name, sides=["front"], tuck=0.1)
    g.state("on", [g.add("monitor", 0.5, 0.18, 0.45, complex(x, -0.15), z=0.74) for x in (-0.3, 0.3)], name)
    g.state("under", g.add("pedestal", 0.4, 0.45, 0.6, 0.48), name, x=0.48, y=0)


def chest(g):
    depth = g.size(0.4, 0.55)
    name = g.add("chest", g.size(0.8, 1.6), depth, 0.8)
    g.sealed = False
    mirror = g.add("mirror", 0.6, 0.04, 0.7, 1j * (0.02 - depth / 2), z=1.1)
    g.state("mounted", mirror, "any", later=True, other=name, gap=0.3)


def wardrobe(g):
    name = g.add("wardrobe", g.size(0.8, 1.5), g.size(0.55, 0.7), 2)
    g.state("keep_clear", name, later=True, depth=0.6)
    g.reserved.append(g.things[name].strip("front", 0.6))


def bookcase(g):
    g.add("bookcase", g.size(0.7, 1.1), g.size(0.3, 0.4), 1.9)


def cabinets(g):
    widths, names, edge = [g.size(0.4, 0.9) for _ in range(g.rng.randint(2, 4))], [], 0
    for width in widths:
        names.append(g.add("cabinet", width, 0.6, 0.9, widths[0] / 2 - edge - width / 2))
        edge += width
    g.state("row", names, order=g.rng.choice(["fixed", "free"]))
    g.sealed = True


def round_table(g):
    across, count = g.size(0.7, 1.1), g.rng.randint(3, 5)
    name, radius = g.add("table", across, across, 0.75, shape="round"), round(across / 2 + 0.3, 3)
    angles = [360 / count * (n - (count - 1) / 2) for n in range(count)]
    chairs = [g.add("chair", 0.42, 0.45, 0.85, cmath.rect(radius, math.radians(90 + a)), a + 180) for a in angles]
    g.state("around", chairs, name, distance=radius)
    g.state("facing", chairs, name, mode="center")
    g.state("hanging", g.add("pendant", 0.4, 0.4, 0.3, z=1.55, shape="round"), name, gap=0.8)


def square_table(g):
    width, depth, gap = g.size(0.7, 1.3), g.size(0.6, 0.9), g.size(0.02, 0.2)
    name = g.add("table", width, depth, 0.75)
    for kind, sign in (("in_front_of", 1), ("behind", -1)):
        chair = g.add("chair", 0.45, 0.5, 0.85, sign * 1j * (depth / 2 + gap + 0.25), 90 + 90 * sign)
        g.state(kind, chair, name, gap=gap)
        g.state("facing", chair, name)


def conversation(g):
    apart = g.size(1.6, 2)
    one, two = g.add("armchair", 0.75, 0.75, 0.85), g.add("armchair", 0.75, 0.75, 0.85, 1j * apart, 180)
    g.state("distance", two, one, distance=apart)
    g.state("aligned", two, one)
    g.state("sees", one, two, angle=20)
    g.state("angle", two, one, angle=180)
    g.state("between", g.add("side_table", 0.4, 0.4, 0.45, 0.5j * apart, shape="round"), one, other=two)


def planter(g):
    name, gap = g.add("planter", 0.9, 0.5, 0.6), g.size(0.05, 0.3)
    g.state("gap", g.add("plant", 0.35, 0.35, 1, 0.625 + gap, shape="round"), name, gap=gap)


def stools(g):
    gap = g.size(0.1, 0.4)
    names = [g.add("stool", 0.4, 0.4, 0.5, (0.4 + gap) * complex(x, -y)) for y in (0, 1) for x in (0, 1)]
    g.state("grid", names, later=True, gap=gap, columns=2)
    g.sealed = False


AT_WALLS = (bed, sofa, desk, chest, wardrobe, bookcase, bookcase, cabinets)
ISLANDS = (round_table, square_table, square_table, conversation, planter, stools)
