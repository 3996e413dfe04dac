"""Fittings of offices, classrooms, shops and halls, each drawn at one size in metres."""

from roomwright.catalog.curves import divided, filleted, oval, smoothed, spaced, there_and_back
from roomwright.catalog.kit import Kit
from roomwright.catalog.solids import blob, box, lathe, near, pad, post, slab, stack, tube


def lectern(kit: Kit) -> None:
    kit.add(kit.wood, box(0.55, 0.45, (0, 0.04)), box(kit.vary(0.4, 0.15, 0.45), 0.22, (0.03, 1.06)))
    kit.add(kit.wood, box(0.6, 0.5, 0.035).turned("x", -16).moved(z=1.07))


def music_stand(kit: Kit) -> None:
    kit.around("black", 3, post([(0, 0.28, 0), (0, 0, kit.vary(0.25, 0.2, 0.35))], 0.012))
    kit.add("black", lathe([(0.01, 0.15), (0.01, 1.08)], 8))
    with kit.placed(lambda part: part.turned("x", 20).moved(y=0.05, z=0.95)):
        kit.add("black", box(0.5, 0.008, (0, 0.32)), box(0.5, (0, 0.05), (0, 0.008)))


def coat_stand(kit: Kit) -> None:
    kit.add(kit.wood, lathe([(0.022, 0.2), (0.018, 1.8)], 10))
    kit.around(kit.wood, 4, tube(smoothed([(0, 0, 0.35), (0, 0.1, 0.12), (0, 0.25, 0.01)]), 0.014))
    hook = tube(smoothed([(0, 0, 1.55), (0, 0.16, 1.56), (0, 0.2, 1.72)]), 0.009, 6)
    kit.around(kit.wood, kit.count(4, 3, 6), hook, hook.scaled(y=0.7).moved(z=-0.25).turned("z", 45))


def clothes_rack(kit: Kit) -> None:
    kit.add("metal", tube(filleted(there_and_back([(0.58, 0, 0.01), (0.58, 0, 1.585)]), 0.06), 0.014))
    kit.pair("metal", box(near(0.58, 0.04), 0.5, (0, 0.025)))
    for index, x in enumerate(spaced(-0.58, 0.58, kit.count(8, 4, 10))):
        hem = 0.5 + 0.13 * (index * 2 % 3)
        garment = slab([(-0.2, hem), (0.2, hem), (0.22, 1.44), (0, 1.53), (-0.22, 1.44)], near(x, 0.04), "x")
        kit.add(("fabric", "linen", "warm_fabric", "green_fabric")[index % 4], garment)
        kit.add("metal", box(near(x, 0.005), 0.01, (1.51, 1.585)))


def mannequin(kit: Kit) -> None:
    waist = kit.vary(0.62, 0.55, 0.8)
    figure = [(0.85, 0.8), (0.88, 0.95), (waist, 1.1), (0.92, 1.3), (1, 1.43), (0.24, 1.48), (0.22, 1.57)]
    kit.add("linen", stack(oval(0.45, 0.28), figure), blob(0.16, 0.19, (1.53, 1.75)))
    kit.add(kit.metal, lathe([(0.175, 0), (0.175, 0.02), (0.015, 0.04), (0.015, 0.82)]))


def printer(kit: Kit) -> None:
    top = 1.15 if kit.name == "copier" else 0.38
    slot = top - kit.vary(0.2, 0.17, 0.23)
    kit.add("paint", box(0.6, (-0.32, 0.3), (0, slot)), box(0.6, (-0.32, 0.3), (top - 0.1, top - 0.03)))
    kit.add("black", box(0.56, (-0.3, 0.1), (slot - 0.01, top - 0.09)), box(0.56, (-0.3, 0.2), (top - 0.035, top)))
    kit.add("black", box((-0.27, -0.05), (0.22, 0.33), (top - 0.05, top - 0.02)))
    trays = divided(0.03, slot - 0.03, max(1, round(slot / 0.22)), 0.02)
    kit.add("metal", *(box(0.54, (0.29, 0.31), z) for z in trays))


def vending_machine(kit: Kit) -> None:
    kit.add(kit.pick("clay", "fabric", "black"), box(0.9, (-0.4, 0.38), (0, 1.83)))
    kit.add("glass", box((-0.18, 0.4), (0.37, 0.39), (0.55, 1.74)))
    kit.add("black", box((-0.18, 0.4), (0.37, 0.39), (0.2, 0.4)), box((-0.38, -0.24), (0.37, 0.39), (0.95, 1.4)))
    for z in spaced(0.45, 1.82, kit.count(4, 4, 6)):
        kit.add("accent", *(box(near(x, 0.07), (0.38, 0.4), near(z, 0.13)) for x in spaced(-0.21, 0.43, 4)))


def water_cooler(kit: Kit) -> None:
    kit.add("paint", pad(0.32, (-0.17, 0.15), (0, 0.92), kit.vary(0.02, 0.01, 0.05)))
    kit.add("black", box(0.2, (0.14, 0.17), (0.55, 0.8)))
    kit.add("glass", lathe([(0.05, 0.91), (0.135, 1), (0.135, 1.27), (0.11, 1.3)]).moved(y=-0.01))


def partition(kit: Kit) -> None:
    kit.add(kit.fabric, *(pad(x, 0.05, (0.08, 1.6), 0.02) for x in divided(-0.75, 0.75, kit.count(1, 1, 3), -0.02)))
    kit.pair("metal", slab([(-0.15, 0), (0.15, 0), (0, 0.12)], near(0.6, 0.03), "x"))


def easel(kit: Kit) -> None:
    kit.pair(kit.wood, post([(0.32, 0.31, 0), (0.12, -0.02, 1.8)], 0.016, 4))
    kit.add(kit.wood, post([(0, -0.31, 0), (0, 0, 1.65)], 0.016, 4))
    with kit.placed(lambda part: part.turned("x", 10.4).moved(y=0.335)):
        ledge = kit.vary(0.85, 0.75, 1)
        kit.add("ceramic", box(0.68, 0.025, (ledge, 1.76)))
        kit.add(kit.wood, box(0.7, (-0.02, 0.06), near(ledge, 0.025)))


def stage(kit: Kit) -> None:
    kit.add("black", box(3.94, 2.34, (0, 0.36)))
    kit.add(kit.wood, *(box(x, 2.4, (0.35, 0.4)) for x in divided(-2, 2, kit.count(4, 2, 6), 0.01)))
