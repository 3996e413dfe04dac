"""Gym equipment and games, each drawn at one size in metres. Exercise machines are mounted from the front."""

from roomwright.catalog.curves import filleted, oval, spaced, there_and_back
from roomwright.catalog.kit import Kit
from roomwright.catalog.solids import Solid, box, lathe, near, pad, post, slab, tube


def _wheel(diameter: float, x: tuple[float, float], y: float, z: float, sides: int = 20) -> Solid:
    return slab(oval(diameter, diameter, count=sides), x, "x").moved(y=y, z=z)


def _floor_bars(kit: Kit, width: float, *places: float) -> None:
    kit.add("dark_metal", *(box(width, near(y, 0.06), (0, 0.05)) for y in places))


def treadmill(kit: Kit) -> None:
    kit.add("metal", box(0.78, 1.9, (0, 0.15)))
    kit.add("black", box(0.56, (-0.6, 0.92), (0.14, 0.16)), pad(0.8, (-0.95, -0.58), (0.05, 0.25)))
    rail = [(0.4, -0.85, 0.1), (0.4, -0.68, 1.12), (0.4, kit.vary(-0.1, -0.3, 0), 1.02)]
    kit.pair("dark_metal", tube(filleted(rail, 0.08), 0.026))
    kit.add("black", pad(0.8, 0.08, 0.36).turned("x", 30).moved(y=-0.72, z=1.24))


def exercise_bike(kit: Kit) -> None:
    _floor_bars(kit, 0.55, -0.54, 0.54)
    saddle = kit.vary(0.95, 0.88, 1.02)
    frame = [
        [(0, -0.54, 0.03), (0, -0.3, 1.08)],
        [(0, 0.08, 0.03), (0, 0.3, saddle)],
        [(0, -0.54, 0.04), (0, 0.54, 0.04)],
    ]
    kit.add("metal", *(tube(bar, 0.025, 4) for bar in frame), tube([(0, 0.15, 0.35), (0, -0.38, 0.72)], 0.03, 4))
    kit.add("black", _wheel(0.48, near(0, 0.07), -0.3, 0.32), pad(0.18, near(0.3, 0.27), near(saddle, 0.06)))
    kit.add("black", tube(filleted(there_and_back([(0.22, -0.52, 1.19), (0.22, -0.3, 1.08)]), 0.06), 0.016))
    kit.add("clay", _wheel(0.24, near(0, 0.09), 0.13, 0.32))


def rowing_machine(kit: Kit) -> None:
    _floor_bars(kit, 0.6, -0.9, 1.15)
    kit.add("metal", box(0.08, (-0.8, 1.2), (0.25, 0.31)), *(box(0.06, near(y, 0.05), (0, 0.3)) for y in (-0.9, 1.15)))
    kit.add("black", _wheel(0.48, near(0, 0.2), -0.96, 0.31), pad(0.3, near(kit.vary(0.3, 0, 0.7), 0.26), (0.3, 0.38)))
    kit.pair("black", box((0.03, 0.17), 0.03, 0.3).turned("x", 45).moved(y=-0.35, z=0.26))


def weight_bench(kit: Kit) -> None:
    _floor_bars(kit, 0.55, -0.5, 0.5)
    kit.add("dark_metal", box(0.06, 1.1, (0.33, 0.39)), *(box(0.06, near(y, 0.06), (0, 0.35)) for y in (-0.5, 0.5)))
    split = kit.vary(0.22, 0.15, 0.3)
    kit.add("leather", pad(0.3, (-0.625, split), (0.38, 0.46)), pad(0.3, (split + 0.02, 0.625), (0.38, 0.46)))


def squat_rack(kit: Kit) -> None:
    kit.quad("dark_metal", post([(0.44, 0.6, 0), (0.44, 0.6, 2.15)], 0.03, 4))
    kit.pair("dark_metal", *(box(near(0.44, 0.05), 1.3, near(z, 0.05)) for z in (0.025, 0.8, 2.12)))
    kit.add("dark_metal", *(box(0.88, near(y, 0.05), (2.09, 2.14)) for y in (-0.6, 0.6)))
    bar = kit.vary(1.4, 1.1, 1.5)
    kit.add("metal", tube([(-0.625, 0.56, bar), (0.625, 0.56, bar)], 0.015))
    kit.pair("black", _wheel(0.4, (0.51, 0.58), 0.56, bar))


def dumbbell_rack(kit: Kit) -> None:
    kit.pair("metal", slab([(-0.275, 0), (0.275, 0), (0.2, 0.35), (-0.2, 0.72)], near(0.63, 0.04), "x"))
    for y, z in ((0.1, 0.3), (-0.1, 0.62)):
        kit.add("metal", box(1.26, near(y, 0.24), (z - 0.03, z)))
        for x in spaced(-0.68, 0.68, kit.count(6, 4, 7)):
            ends = (slab(oval(0.13, 0.13, count=6), near(y + end, 0.08), "y") for end in (-0.1, 0.1))
            kit.add(
                "black",
                *(end.moved(x, z=z + 0.05) for end in ends),
                box(near(x, 0.03), near(y, 0.2), near(z + 0.05, 0.03)),
            )


def _rimmed_bed(kit: Kit, width: float, depth: float, z: tuple[float, float, float], rim: float) -> None:
    """A green playing surface at z[1], in a box from z[0] to z[2]."""
    kit.add("baize", box(width - rim, depth - rim, (z[0] + 0.01, z[1])))
    kit.pair(kit.wood, box((width / 2 - rim, width / 2), depth, (z[0], z[2])))
    kit.add(kit.wood, *(box(width - 2 * rim, near(side * (depth - rim) / 2, rim), (z[0], z[2])) for side in (-1, 1)))


def pool_table(kit: Kit) -> None:
    _rimmed_bed(kit, 2.54, 1.42, (0.56, 0.755, 0.797), 0.12)
    kit.quad(kit.wood, post([(1.02, 0.5, 0), (1.02, 0.5, 0.58)], [kit.vary(0.06, 0.05, 0.1), 0.1], 4))
    pocket = lathe([(0.06, 0.7), (0.06, 0.8)], 10)
    kit.add("black", *(pocket.moved(x, y) for x in (-1.15, 0, 1.15) for y in (-0.6, 0.6)))


def table_tennis(kit: Kit) -> None:
    kit.add("baize", box(2.74, 1.525, (0.73, 0.76)))
    kit.add("ceramic", box(0.008, 1.525, (0.755, 0.91)), box(2.74, 0.015, (0.75, 0.762)))
    for x in (0.25, kit.vary(1.05, 0.9, 1.15)):
        kit.quad("dark_metal", post([(x, 0.6, 0), (x, 0.6, 0.74)], 0.02, 4))
        kit.pair("dark_metal", box(near(x, 0.03), 1.2, near(0.25, 0.03)))


def foosball(kit: Kit) -> None:
    _rimmed_bed(kit, 1.4, 0.74, (0.58, 0.74, 0.9), 0.04)
    kit.quad(kit.wood, post([(0.64, 0.32, 0), (kit.vary(0.6, 0.52, 0.64), 0.3, 0.6)], 0.04, 4))
    for index, x in enumerate(spaced(-0.7, 0.7, 8)):
        side = 1 if index % 2 else -1
        kit.add("metal", tube([(x, -0.4 * side, 0.85), (x, 0.55 * side, 0.85)], 0.01, 6))
        players = (box(near(x, 0.025), near(y, 0.035), (0.76, 0.89)) for y in (-0.18, 0, 0.18))
        kit.add("clay" if index % 2 else "linen", *players)


def arcade(kit: Kit) -> None:
    body, desk = kit.pick("fabric", "clay", "black"), kit.vary(0.95, 0.9, 1.02)
    kit.add(body, box(0.65, (-0.425, 0.25), (0, desk)), box(0.65, (-0.425, 0.425), (desk - 0.12, desk)))
    kit.add(body, slab([(-0.425, desk), (0.15, desk), (-0.02, 1.55), (-0.425, 1.55)], 0.65, "x"))
    kit.add("black", slab([(0.1, desk + 0.06), (0.145, desk + 0.06), (0.005, 1.5), (-0.05, 1.5)], 0.54, "x"))
    kit.add("accent", box(0.65, (-0.425, 0.2), (1.55, 1.75)))
    kit.pair("clay", lathe([(0.008, desk - 0.01), (0.02, desk + 0.08)], 8).moved(0.15, 0.3))
