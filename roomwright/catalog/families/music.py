"""Instruments and loudspeakers, each drawn at one size in metres. The player is at the front."""

from roomwright.catalog.curves import divided, oval, points, smoothed
from roomwright.catalog.kit import Kit
from roomwright.catalog.solids import box, disc, lathe, near, post, slab


def _keys(kit: Kit, case: str, front: float) -> None:
    kit.add(case, box(1.5, (front - 0.3, front), (0.62, 0.7)))
    kit.add("ceramic", box(1.3, (front - 0.17, front - 0.015), (0.69, 0.725)))
    naturals = divided(-0.65, 0.65, 35)
    sharps = (edge for index, (_, edge) in enumerate(naturals) if index % 7 not in (2, 6))
    kit.add("black", *(box(near(x, 0.02), (front - 0.17, front - 0.07), (0.72, 0.737)) for x in sharps))
    kit.pair(case, box((0.65, 0.75), (front - 0.3, front), (0.69, 0.76)))


def upright_piano(kit: Kit) -> None:
    case = kit.pick("dark_wood", "black", "wood")
    kit.add(
        case,
        box(1.48, (-0.3, 0.06), (0, 1.23)),
        box(1.5, (-0.3, 0.08), (1.22, 1.25)),
        box(1.3, (0, 0.135), (0.69, 0.79)),
    )
    _keys(kit, case, 0.3)
    kit.pair(case, post([(0.7, 0.25, 0), (0.7, 0.25, 0.63)], [kit.vary(0.025, 0.02, 0.035), 0.035], 4))
    kit.add("brass", *(box(near(x, 0.035), (0.05, 0.17), (0.04, 0.055)) for x in (-0.09, 0, 0.09)))


def grand_piano(kit: Kit) -> None:
    case, tail = kit.pick("black", "dark_wood", "paint"), kit.vary(0.0, -0.15, 0.1)
    # The curved side is hollow, so the case is two convex halves.
    bass = [
        (0.75, 0.73),
        *smoothed([(0.75, -0.3), (0.75, -0.9), (tail, -0.9), (tail - 0.15, -0.2)]),
        (tail - 0.2, 0.73),
    ]
    treble = [(-0.75, 0.73), *smoothed([(-0.75, 0.45), (-0.75, 0.08), (0.1, -0.25)]), (0.1, 0.73)]
    kit.add(case, slab(points(bass), (0.62, 0.92)), slab(points(treble), (0.621, 0.919)))
    _keys(kit, case, 0.9)
    kit.add(
        case,
        *(post([(x, y, 0), (x, y, 0.63)], [0.03, 0.055], 4) for x, y in ((-0.65, 0.6), (0.65, 0.6), (0.35, -0.65))),
    )
    kit.add(case, box(0.7, near(0.52, 0.02), (0.91, 1)), box(0.2, near(0.55, 0.04), (0.06, 0.63)))


def drum_kit(kit: Kit) -> None:
    shell = kit.pick("clay", "fabric", "black")
    kit.add(shell, disc(0.56, (-0.62, -0.2), z=0.28))
    kit.add("linen", disc(0.52, (-0.63, -0.19), z=0.28))
    for x, y, top, radius, deep in (
        (0.17, -0.35, 0.82, 0.14, 0.2),
        (-0.17, -0.35, 0.82, 0.15, 0.22),
        (-0.45, 0.15, 0.62, 0.2, 0.38),
        (0.3, 0.1, 0.66, 0.18, 0.14),
    ):
        with kit.shifted(x, y):
            kit.add(shell, lathe([(radius, top - deep), (radius, top)]))
            kit.add("linen", lathe([(radius + 0.006, top - 0.01), (radius + 0.006, top + 0.008)]))
            kit.add("metal", lathe([(0.1, 0), (0.012, 0.03), (0.012, top - deep + 0.01)], 6))
    for x, y, top in ((0.58, -0.4, 1.15), (-0.58, -0.35, kit.vary(1.05, 0.95, 1.15)), (0.62, 0.25, 0.88)):
        kit.add("brass", lathe([(0.21, top - 0.03), (0.02, top)]).moved(x, y))
        kit.add("metal", lathe([(0.14, 0), (0.01, 0.04), (0.01, top - 0.01)], 6).moved(x, y))
    kit.add(
        "black",
        slab(oval(0.32, 0.32), (0.42, 0.5)).moved(y=0.49),
        lathe([(0.15, 0), (0.02, 0.05), (0.02, 0.43)], 8).moved(y=0.49),
    )


def speaker(kit: Kit) -> None:
    w, d, h = kit.size
    kit.add(kit.pick("dark_wood", "black"), box(w, (-d / 2, d / 2 - 0.01), (0, h)))
    for low, high in divided(0.05 * h, 0.95 * h, min(max(round(h / w), 1), 3)):
        cone = min(w, high - low) * kit.vary(0.75, 0.6, 0.85)
        kit.add("stone", disc(cone, (d / 2 - 0.012, d / 2 - 0.004), z=(low + high) / 2))
        kit.add("black", disc(0.8 * cone, (d / 2 - 0.012, d / 2), z=(low + high) / 2))
