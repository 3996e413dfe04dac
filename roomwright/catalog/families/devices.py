"""Screens and small machines, each drawn at one size in metres."""

from roomwright.catalog.curves import divided, oval
from roomwright.catalog.kit import Kit
from roomwright.catalog.solids import box, disc, lathe, near, pad, slab


def screen(kit: Kit) -> None:
    bottom = kit.vary(0.11, 0.08, 0.14) if kit.name == "monitor" else kit.vary(0.04, 0.025, 0.05)
    kit.add("dark_metal", box(0.6, 0.025, (bottom, 0.46)), box(0.06, (-0.03, -0.01), (0.005, 0.3)))
    kit.add("dark_metal", slab(oval(0.26, 0.2, 4), (0, 0.012)))
    kit.add("black", box(0.58, (0.01, 0.015), (bottom + 0.012, 0.45)))


def _keys(kit: Kit, x: tuple[float, float], y: tuple[float, float], z: tuple[float, float]) -> None:
    columns = divided(*x, kit.count(12, 10, 14), 0.004)
    kit.add("black", *(box(column, row, z) for column in columns for row in divided(*y, 4, 0.004)))


def laptop(kit: Kit) -> None:
    kit.add("metal", box(0.33, (-0.09, 0.14), (0, 0.012)))
    _keys(kit, (-0.14, 0.14), (-0.06, 0.05), (0.01, 0.014))
    with kit.placed(lambda part: part.turned("x", 13).moved(y=-0.087, z=0.006)):
        kit.add("metal", box(0.33, 0.007, (0, 0.22)))
        kit.add("black", box(0.31, (0.002, 0.005), (0.015, 0.21)))


def keyboard(kit: Kit) -> None:
    kit.add("metal", box(0.44, 0.14, (0, 0.02)))
    _keys(kit, (-0.21, 0.21), (-0.06, 0.06), (0.018, 0.03))


def coffee_machine(kit: Kit) -> None:
    kit.add("dark_metal", box(0.25, 0.35, (0, 0.04)), box(0.24, (-0.17, -0.02), (0.03, 0.3)))
    kit.add("metal", pad(0.25, (-0.175, 0.15), (kit.vary(0.25, 0.22, 0.28), 0.36), 0.015))
    kit.add("glass", lathe([(0.065, 0.038), (0.075, 0.1), (0.05, 0.19)]).moved(y=0.075))


def projector(kit: Kit) -> None:
    kit.add("paint", pad(0.34, (-0.14, 0.12), (0, 0.11), 0.02), lathe([(0.018, 0.1), (0.018, 0.28), (0.07, 0.3)], 10))
    kit.add("black", disc(0.075, (0.11, 0.14), kit.vary(0.08, -0.09, 0.09), 0.055))


def ceiling_fan(kit: Kit) -> None:
    kit.add(kit.metal, lathe([(0.05, 0), (0.11, 0.04), (0.11, 0.13), (0.015, 0.15), (0.015, 0.3), (0.07, 0.35)]))
    blade = slab([(-0.03, 0.08), (0.03, 0.08), (0.075, 0.55), (0, 0.6), (-0.075, 0.55)], near(0.1, 0.01))
    kit.around(kit.wood, kit.count(4, 3, 6), blade)
