"""Fittings and ornaments, drawn to the size asked for."""

import numpy as np

from roomwright.catalog.curves import divided, oval, rectangle, smoothed, stacked
from roomwright.catalog.kit import Kit
from roomwright.catalog.solids import blob, box, disc, hollow, lathe, near, sheet, slab, tube

# (share of the radius, share of the height), from the bottom up.
_VESSELS: dict[str, tuple[str, list[tuple[float, float]]]] = {
    "vase": ("ceramic", [(0.55, 0), (0.95, 0.2), (1, 0.4), (0.45, 0.78), (0.6, 1)]),
    "bowl": ("ceramic", [(0.4, 0), (0.8, 0.4), (1, 1)]),
    "plate": ("ceramic", [(0.6, 0), (0.72, 0.6), (1, 1)]),
    "bin": ("metal", [(0.85, 0), (1, 1)]),
    "laundry_basket": ("pale_wood", [(0.8, 0), (0.97, 0.5), (1, 1)]),
}
_PANEL_COLOURS = {
    "mirror": ("pale_wood", "glass"),
    "picture": ("dark_wood", "warm_fabric"),
    "wall_tv": ("dark_metal", "black"),
}


def vessel(kit: Kit) -> None:
    w, d, h = kit.size
    material, shares = _VESSELS[kit.name]
    profile = [(radius ** kit.vary(1, 0.6, 1.3), z * h) for radius, z in shares]
    kit.add(material, hollow(oval(w, d), profile, 0.006))


def mug(kit: Kit) -> None:
    w, d, h = kit.size
    kit.add("ceramic", hollow(oval(0.7 * w, d), [(kit.vary(0.92, 0.8, 1), 0), (1, h)], 0.005))
    handle = smoothed([(x * w, 0, z * h) for x, z in ((0.33, 0.8), (0.62, 0.85), (0.62, 0.3), (0.31, 0.22))])
    kit.add("ceramic", tube(handle, 0.005, 6, across="y"))


def book(kit: Kit) -> None:
    w, d, h = kit.size
    cover = h * kit.vary(0.1, 0.05, 0.15)
    kit.add("linen", box(0.96 * w, 0.96 * d, (cover / 2, h - cover / 2)))
    kit.add(kit.fabric, box(w, d, (0, cover)), box(w, d, (h - cover, h)), box((0.46 * w, w / 2), d, (cover, h - cover)))


def picture(kit: Kit) -> None:
    w, d, h = kit.size
    frame, face = _PANEL_COLOURS.get(kit.name, ("metal", "ceramic"))
    border = kit.vary(0.025, 0.01, 0.06)
    kit.add(face, box(w - border, (-d / 2, 0.3 * d), (border / 2, h - border / 2)))
    kit.pair(frame, box((w / 2 - border, w / 2), d, (0, h)))
    kit.add(frame, box(w - 2 * border, d, (0, border)), box(w - 2 * border, d, (h - border, h)))


def clock(kit: Kit) -> None:
    w, d, _ = kit.size
    kit.add("black", disc(w, (-d / 2, 0.3 * d)))
    kit.add("linen", disc(w * kit.vary(0.9, 0.8, 0.95), (0, 0.4 * d)))
    if kit.name == "dartboard":
        sector = slab([(0, 0), (0.06 * w, 0.38 * w), (-0.06 * w, 0.38 * w)], (0.3 * d, d / 2), "y")
        kit.add("baize", *(sector.turned("y", angle) for angle in range(0, 360, 36)))
        return
    for angle, length in ((-60, 0.36), (55, 0.25)):
        kit.add("black", box(0.03 * w, (0.3 * d, d / 2), (0, length * w)).turned("y", angle))


def curtain(kit: Kit) -> None:
    w, d, h = kit.size
    kit.add(kit.metal, tube([(-w / 2, 0, h - 0.03), (w / 2, 0, h - 0.03)], 0.012))
    along = np.linspace(0, 1, 37)
    x = w * (0.48 - kit.vary(0.25, 0.18, 0.47) * along)
    kit.pair(kit.fabric, sheet(stacked(x, 0.45 * d * np.sin(12 * np.pi * along), [[0.0], [h]]), 0.004))


def rug(kit: Kit) -> None:
    w, d, h = kit.size
    border = min(w, d) * kit.vary(0.14, 0.05, 0.25)
    for material, inset, top in ((kit.pick("warm_fabric", "fabric"), 0, 0.8 * h), ("linen", border, h)):
        size = (w - inset, d - inset)
        kit.add(material, slab(oval(*size, count=40) if kit.category.shape == "round" else rectangle(*size), (0, top)))


def dance_floor(kit: Kit) -> None:
    w, d, h = kit.size
    tile = kit.vary(0.8, 0.6, 1.2)
    columns, rows = (divided(-side / 2, side / 2, min(max(round(side / tile), 1), 12)) for side in (w, d))
    for column, x in enumerate(columns):
        for row, y in enumerate(rows):
            kit.add("wood" if (column + row) % 2 else "pale_wood", box(x, y, (0, h)))


def fireplace(kit: Kit) -> None:
    w, d, h = kit.size
    jamb, lintel, body = w * kit.vary(0.28, 0.24, 0.34), h * kit.vary(0.68, 0.6, 0.75), (-d / 2, 0.25 * d)
    kit.add("stone", box(w, d, (0, 0.05)))
    kit.pair("paint", box((jamb, 0.46 * w), body, (0.04, lintel)))
    kit.add("paint", box(0.92 * w, body, (lintel, h - 0.04)))
    kit.add("black", box(2 * jamb, (-d / 2, -0.35 * d), (0.04, lintel)))
    kit.add(kit.wood, box(w, (-d / 2, 0.35 * d), (h - 0.05, h)))
    logs = ((-0.15 * d, 0.085), (0.08 * d, 0.085), (-0.03 * d, 0.15))
    kit.add("dark_wood", *(tube([(-0.6 * jamb, y, z), (0.6 * jamb, y, z)], 0.04) for y, z in logs))


def radiator(kit: Kit) -> None:
    w, d, h = kit.size
    fins = divided(-w / 2, w / 2, min(round(w / kit.vary(0.06, 0.05, 0.09)), 50), 0.02)
    kit.add("paint", *(box(x, d, (0, h)) for x in fins))
    kit.add("paint", *(box(w - 0.01, 0.4 * d, near(z * h, 0.04)) for z in (0.1, 0.9)))


def plant(kit: Kit) -> None:
    w, _, h = kit.size
    soil = h * kit.vary(0.27, 0.2, 0.35)
    kit.add("clay", lathe([(0.22 * w, 0), (0.3 * w, soil)]))
    kit.add(
        "dark_wood",
        lathe([(0.27 * w, soil - 0.02), (0.25 * w, soil + 0.005), (0.015, soil + 0.01), (0.008, 0.85 * h)], 12),
    )
    count = kit.count(17, 11, 20)
    for index in range(count):
        share = index / (count - 1)
        length = 0.55 * w * (1 - 0.15 * share)
        leaf = blob(0.45 * length, (0, length), 0.012, count=8).turned("x", 20 + 50 * share**2)
        kit.add("leaf", leaf.turned("z", 137.5 * index).moved(z=soil + (0.85 * h - soil) * (0.15 + 0.85 * share)))
