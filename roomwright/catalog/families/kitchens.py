"""Kitchen units, counters and appliances, drawn to the size asked for so that a run of them lines up."""

from dataclasses import replace

from roomwright.catalog.curves import divided, filleted, points, rectangle, spaced
from roomwright.catalog.families.casework import DOOR, DRAWER_OVER_DOOR, DRAWERS, Column, Finish, carcass, finish
from roomwright.catalog.kit import Hinge, Kit
from roomwright.catalog.solids import box, disc, hollow, lathe, near, pad, stack, tube

WORKTOP = 0.035
_DOORS_OUT = 0.025


def _base_units(kit: Kit, look: Finish, top: float, column: Column, rear: float = 0.0) -> None:
    """Cupboards on a recessed plinth, leaving `rear` free behind them."""
    w, d, h = kit.size
    plinth, back = min(kit.vary(0.1, 0.07, 0.14), 0.2 * h), -d / 2 + rear
    kit.add("dark_metal", box(w, (back, d / 2 - 0.07), (0, plinth + 0.002)))
    count = min(max(round(w / 0.65), 1), 6)
    carcass(kit, look, near(0, w), (back, d / 2 - _DOORS_OUT), (plinth, top), [column] * count)


def counter(kit: Kit) -> None:
    w, d, h = kit.size
    overhang = kit.vary(0.25, 0, 0.3) if d > 0.8 else 0.0
    _base_units(kit, finish(kit, "paint"), h - WORKTOP + 0.002, kit.pick(DRAWER_OVER_DOOR, DOOR, DRAWERS), overhang)
    kit.add("stone", box(w, d, (h - WORKTOP, h)))


def sink_unit(kit: Kit) -> None:
    """The tap sits down in the bowl, so that the worktop is at the full height."""
    w, d, h = kit.size
    look, floor = finish(kit, "paint"), h - min(0.17, 0.3 * h)
    x, y = min(w * kit.vary(0.34, 0.28, 0.38), 0.4), 0.33 * d
    _base_units(kit, look, floor + 0.002, DOOR)
    for material, z, front in (("paint", (floor, h - WORKTOP), d / 2 - _DOORS_OUT), ("stone", (h - WORKTOP, h), d / 2)):
        kit.pair(material, box((x, w / 2), (-d / 2, front), z))
        kit.add(material, box(2 * x, (-d / 2, -y), z), box(2 * x, (y, front), z))
    bowl = hollow(rectangle(2 * x + 0.01, 2 * y + 0.01, 0.02), [(0.9, floor), (1, h - 0.002)], 0.015)
    kit.add("ceramic" if kit.name == "vanity" else "metal", bowl)
    spout = filleted([(0, -y, h - 0.014), (0, -0.2 * y, h - 0.014), (0, -0.2 * y, h - 0.06)], 0.03)
    kit.add("dark_metal", tube(spout, 0.012))


def service_counter(kit: Kit) -> None:
    """Customers stand at the front; staff have a lower worktop behind."""
    w, d, h = kit.size
    ledge = d * kit.vary(0.45, 0.35, 0.55)
    kit.add(kit.wood, box(w - 0.04, (d / 2 - 0.12, d / 2 - 0.07), (0, h - 0.03)))
    kit.pair(kit.wood, box((w / 2 - 0.06, w / 2 - 0.02), (-d / 2, d / 2 - 0.08), (0, 0.7 * h)))
    kit.add(
        "stone",
        box(w, (d / 2 - ledge, d / 2), (h - 0.04, h)),
        box(w - 0.03, (-d / 2, d / 2 - 0.1), near(0.7 * h, 0.03)),
    )
    battens = spaced(-w / 2, w / 2, min(int(w / kit.vary(0.15, 0.1, 0.4)), 40))
    kit.add("dark_wood", *(box(near(x, 0.03), (d / 2 - 0.08, d / 2 - 0.055), (0, h - 0.03)) for x in battens))


def _cabinet_shell(kit: Kit, material: str, top: float) -> float:
    """An appliance's body. Returns the y of its face."""
    face = kit.d / 2 - 0.035
    kit.add(material, box(kit.w, (-kit.d / 2, face), (0, top)))
    return face


def _drop_door(kit: Kit, material: str, face: float, z: tuple[float, float]) -> None:
    with kit.moving(Hinge((0, face, z[0]), "x", -85)):
        kit.add(material, box(kit.w - 0.04, (face - 0.002, face + 0.015), z))
        kit.add("metal", box(0.75 * kit.w, (face, face + 0.035), near(z[1] - 0.05, 0.02)))


def cooker(kit: Kit) -> None:
    w, d, h = kit.size
    face = _cabinet_shell(kit, "metal", h - 0.02)
    kit.add("black", box(w, (-d / 2, face), (h - 0.022, h - 0.008)))
    _drop_door(kit, "black", face, (h * kit.vary(0.2, 0.1, 0.25), 0.8 * h))
    burner = lathe([(min(0.15 * min(w, d), 0.09), h - 0.01), (0.05, h)], 14)
    for left, right in divided(-w / 2, w / 2, min(max(round(w / 0.3), 1), 4)):
        kit.add("stone", *(burner.moved((left + right) / 2, y * d) for y in (-0.25, 0.2)))
    kit.add("black", *(disc(0.04, (face - 0.002, face + 0.025), x, 0.88 * h) for x in spaced(-w / 2, w / 2, 4)))


def dishwasher(kit: Kit) -> None:
    w, _, h = kit.size
    face, top = _cabinet_shell(kit, "paint", h), h * kit.vary(0.86, 0.82, 0.9)
    _drop_door(kit, "metal", face, (0.1 * h, top))
    kit.add("black", box(w - 0.04, (face - 0.002, face + 0.012), (top + 0.01, h - 0.02)))


def washer(kit: Kit) -> None:
    w, _, h = kit.size
    face, porthole = _cabinet_shell(kit, "ceramic", h), min(w, 0.7 * h) * kit.vary(0.72, 0.6, 0.8)
    with kit.moving(Hinge((porthole / 2, face, 0), "z", -100)):
        kit.add("metal", disc(porthole, (face - 0.002, face + 0.025), z=0.45 * h))
        kit.add("black", disc(0.75 * porthole, (face, face + 0.035), z=0.45 * h))
    kit.add("metal", disc(0.07, (face - 0.002, face + 0.025), z=0.9 * h))
    kit.add("black", box((-0.42 * w, -0.15 * w), (face - 0.002, face + 0.005), near(0.9 * h, 0.05)))


def fridge(kit: Kit) -> None:
    w, d, h = kit.size
    look = replace(finish(kit, "metal"), handle="bar", framed=False, widest_door=0.8)
    column = [("door", 1.0), ("door", kit.pick(0.55, 2.2))] if h > 1.2 else DOOR
    kit.add("black", box(w - 0.02, (-d / 2, d / 2 - 0.05), (0, 0.042)))
    carcass(kit, look, near(0, w), (-d / 2, d / 2 - 0.02), (0.04, h), [column])


def hood(kit: Kit) -> None:
    w, d, h = kit.size
    flue = kit.vary(0.42, 0.35, 0.5)
    profile = [(1, 0), (1, 0.08 * h), (flue, h * kit.vary(0.4, 0.12, 0.45)), (flue, h)]
    kit.add("metal", stack(rectangle(w, d) + points((0, d / 2)), profile))


def microwave(kit: Kit) -> None:
    w, d, h = kit.size
    kit.add("metal", pad(w, (-d / 2, d / 2 - 0.012), (0, h), 0.01))
    face = (d / 2 - 0.014, d / 2)
    kit.add("black", box((-w * kit.vary(0.24, 0.2, 0.28), 0.45 * w), face, (0.12 * h, 0.88 * h)))
    kit.add("black", *(disc(0.16 * h, face, -0.38 * w, z * h) for z in (0.3, 0.65)))
