"""Sanitary ware, each drawn at one size in metres."""

from roomwright.catalog.curves import filleted, oval, rectangle, spaced
from roomwright.catalog.kit import Kit
from roomwright.catalog.solids import box, hollow, lathe, near, pad, post, slab, stack, tube


def _tap(kit: Kit, y: float, z: float, rise: float = 0.08) -> None:
    kit.add("metal", tube(filleted([(0, y, z - 0.01), (0, y, z + rise), (0, y + 0.11, z + 0.8 * rise)], 0.03), 0.012))


def _pan(kit: Kit) -> None:
    outline, foot = oval(0.37, 0.48, kit.vary(2.3, 2, 3.5)), kit.vary(0.65, 0.55, 0.85)
    kit.add("ceramic", stack(outline, [(foot, 0), (0.9 * foot, 0.12), (0.75, 0.24)]).moved(y=0.08))
    kit.add("ceramic", hollow(outline, [(0.7, 0.2), (0.93, 0.3), (1, 0.41)], 0.055).moved(y=0.1))


def toilet(kit: Kit) -> None:
    _pan(kit)
    kit.add("ceramic", pad(0.24, (-0.33, -0.09), (0, 0.41)), pad(0.36, (-0.335, -0.16), (0.38, 0.74)))
    kit.add("ceramic", pad(0.38, (-0.34, -0.15), (0.73, 0.77), 0.015))
    kit.add("metal", lathe([(0.025, 0.76), (0.025, 0.78)], 10).moved(y=-0.245))


def bidet(kit: Kit) -> None:
    _pan(kit)
    kit.add("ceramic", pad(0.28, (-0.21, -0.08), (0, 0.41)))
    _tap(kit, -0.15, 0.41, 0.06)


def basin(kit: Kit) -> None:
    outline = oval(0.55, 0.4, kit.vary(3, 2, 6))
    kit.add("ceramic", hollow(outline, [(0.5, 0.6), (0.88, 0.68), (1, 0.77)], 0.03).moved(y=0.025))
    kit.add("ceramic", pad(0.46, (-0.225, -0.12), (0.68, 0.775), 0.015))
    kit.add("ceramic", stack(oval(0.2, 0.2, 3), [(1.1, 0), (0.8, 0.3), (1, 0.62)]).moved(y=-0.04))
    _tap(kit, -0.17, 0.77)


def bathtub(kit: Kit) -> None:
    freestanding = kit.chance(0.4)
    outline = rectangle(1.7, 0.75, 0.36 if freestanding else 0.1, 7)
    profile = [(0.7, 0), (0.88, 0.15), (1, 0.52)] if freestanding else [(1, 0), (1, 0.52)]
    kit.add("ceramic", hollow(outline, profile, 0.035))
    _tap(kit, -0.355, 0.52, 0.06)


def shower(kit: Kit) -> None:
    """A tray with one glass side, open to the front so that it can be seen into."""
    kit.add("ceramic", hollow(rectangle(0.9, 0.9, 0.02), [(1, 0), (1, 0.07)], 0.04))
    with kit.mirrored(kit.chance(0.5)):
        kit.add("glass", box(near(-0.435, 0.01), 0.88, (0.06, 1.98)), box(0.88, near(-0.435, 0.01), (0.06, 1.98)))
    kit.quad("metal", post([(0.435, 0.435, 0.06), (0.435, 0.435, 2)], 0.012, 4))
    kit.pair("metal", box(near(0.435, 0.02), 0.88, (1.98, 2)))
    kit.add("metal", *(box(0.88, near(y, 0.02), (1.98, 2)) for y in (-0.435, 0.435)))
    kit.add("dark_metal", tube(filleted([(0, -0.41, 1), (0, -0.41, 1.92), (0, -0.1, 1.9)], 0.08), 0.012))
    kit.add("dark_metal", slab(oval(0.22, 0.22), (1.87, 1.895)).moved(y=-0.1), box(0.22, (-0.435, -0.37), (0.98, 1.03)))


def rails(kit: Kit) -> None:
    kit.pair("metal", post([(0.235, 0.03, 0), (0.235, 0.03, 0.9)], 0.015))
    kit.pair("metal", *(tube([(0.235, -0.05, z), (0.235, 0.03, z)], 0.01) for z in (0.1, 0.8)))
    kit.add("metal", *(tube([(-0.235, 0.03, z), (0.235, 0.03, z)], 0.01) for z in spaced(0, 0.9, kit.count(8, 5, 12))))


def wet_floor(kit: Kit) -> None:
    kit.add("ceramic", box(1.5, 0.9, (0, 0.008)))
    kit.add("metal", box(1.2, near(-0.36, 0.06), (0.002, 0.01)))


def grab_bar(kit: Kit) -> None:
    bends = [(-0.44, -0.04, 0.02), (-0.44, 0.02, 0.02), (0.44, 0.02, 0.02), (0.44, -0.04, 0.02)]
    kit.add("metal", tube(filleted(bends, 0.04), 0.02))
