"""Cabinets, chests and open shelving."""

from roomwright.catalog.curves import divided, spaced
from roomwright.catalog.families import supports
from roomwright.catalog.families.casework import (
    BOARD,
    DOOR,
    DRAWER_OVER_DOOR,
    DRAWERS,
    SHELVES,
    Column,
    carcass,
    finish,
)
from roomwright.catalog.kit import Hinge, Kit
from roomwright.catalog.solids import box, near, pad, post, slab, tube

_DRAWER_OVER_NICHE: Column = [("drawer", 1), ("open", 1.6)]
_NICHE_OVER_DRAWER: Column = [("open", 1), ("drawer", 1.2)]
_DOOR_OVER_DRAWERS: Column = [("door", 3), ("drawers", 1)]
_GLASS_OVER_DOOR: Column = [("glass", 3), ("door", 2)]
_SHELVES_OVER_DOOR: Column = [("shelves", 3), ("door", 1.8)]
_TWO_DOORS: Column = [("door", 1), ("door", 2)]

# For each category: the usual width of a column, and the columns it may have, the default first.
_FRONTS: dict[str, tuple[float, list[Column]]] = {
    "wardrobe": (0.6, [DOOR, DOOR, DOOR, _DOOR_OVER_DRAWERS, [("door", 1), ("door", 4)]]),
    "dresser": (0.8, [DRAWERS]),
    "nightstand": (0.6, [DRAWERS, DRAWERS, _DRAWER_OVER_NICHE, _NICHE_OVER_DRAWER, DRAWER_OVER_DOOR]),
    "sideboard": (0.5, [DRAWER_OVER_DOOR, DOOR, DOOR, DRAWERS, SHELVES]),
    "tv_stand": (0.55, [_NICHE_OVER_DRAWER, DOOR, DRAWERS, [("open", 1), ("open", 1)]]),
    "filing_cabinet": (0.7, [DRAWERS]),
    "desk_pedestal": (0.7, [DRAWERS]),
    "display_cabinet": (
        0.8,
        [
            _GLASS_OVER_DOOR,
            [("glass", 1)],
            _SHELVES_OVER_DOOR,
            [("glass", 2), ("open", 1), ("drawer", 0.4), ("door", 1.8)],
        ],
    ),
    "shoe_cabinet": (0.9, [DRAWERS, DOOR]),
    "locker": (0.3, [DOOR, [("door", 1), ("door", 1)]]),
    "pantry": (0.7, [_TWO_DOORS, _DOOR_OVER_DRAWERS]),
    "wall_cabinet": (0.7, [DOOR, DOOR, [("glass", 1)]]),
}
_ANY_FRONT = (0.7, [DOOR, DOOR, DRAWER_OVER_DOOR, DRAWERS, _SHELVES_OVER_DOOR, _GLASS_OVER_DOOR, _DRAWER_OVER_NICHE])


def cabinet(kit: Kit) -> None:
    kit.loosen(*((1.7, 1.25, 1.8) if kit.name == "cabinet" else (1.4, 1.12, 1.15)))
    w, d, h = kit.size
    look = finish(kit, "metal" if kit.name in ("locker", "filing_cabinet") else None)
    pitch, choices = _FRONTS.get(kit.name, _ANY_FRONT)
    count = min(max(round(w / (pitch * kit.vary(1, 0.75, 1.3))), 1), 6)
    outer = kit.pick(*choices)
    inner = kit.pick(outer, *choices)
    odd = {count - 1} if count == 2 and kit.chance(0.4) else set(range(1, count - 1))
    lift = (
        0.0
        if kit.category.mount == "wall"
        else min(kit.pick(0.07, 0.0, 0.04, 0.07, 0.1, 0.15, 0.15 if h > 1.2 else 0.28), 0.4 * h)
    )
    lip, top = kit.pick(0.0, 0.0, 0.012, 0.025), kit.vary(0.02, 0.015, 0.045)
    face = d / 2 - 0.02
    columns = [inner if index in odd else outer for index in range(count)]
    carcass(kit, look, near(0, w - 2 * lip), (-d / 2, face), (lift, h - top), columns)
    kit.add(look.material, box(w, (-d / 2, face + lip), (h - top - 0.001, h)))
    if lift:
        with kit.shifted(y=-0.015):
            built_in = ("plinth", "plinth", "blocks") if h > 1.2 else ()
            supports.feet(kit, w - 2 * lip, d - 0.03, lift + 0.002, built_in)


def chest(kit: Kit) -> None:
    w, d, h = kit.size
    lift, rim = kit.pick(0.04, 0.02, 0.07), h - kit.vary(0.03, 0.02, 0.2 * h)
    x, y = w / 2 - 0.01, d / 2 - 0.01
    supports.feet(kit, w, d, lift + 0.002, ("blocks", "plinth", "buns"))
    kit.pair(kit.wood, box((x - BOARD, x), 2 * y, (lift, rim)))
    kit.add(kit.wood, *(box(2 * x - BOARD, near(side * (y - BOARD / 2), BOARD), (lift, rim)) for side in (-1, 1)))
    kit.add(kit.wood, box(2 * x - BOARD, 2 * y - BOARD, (lift, lift + BOARD)))
    with kit.moving(Hinge((0, -y, rim), "x", 85)):
        kit.add(kit.wood, pad(w, d, (rim - 0.002, h), kit.vary(0.008, 0.005, 0.05)))
        kit.add(kit.metal, box(0.05, (y, d / 2), (rim - 0.06, rim + 0.01)))


def shelves(kit: Kit) -> None:
    kit.loosen(1.6, 1.2, 1.35)
    kit.prefer(h=(0.75 * kit.h, min(1.05 * kit.h, 2.3)))
    w, d, h = kit.size
    default = {"shelving_unit": "posts", "shoe_rack": "posts", "cubby": "grid", "display_shelf": "spine"}.get(
        kit.name, "case"
    )
    kind = kit.pick(
        default, default, "case", "case", "grid", "grid", "posts", "posts", "staggered", "ladder", "cupboard"
    )
    rows = min(max(round(h / kit.vary(0.36, 0.27, 0.45)), 2), 8)
    bays = min(max(round(w / (kit.vary(0.37, 0.32, 0.5) if kind == "grid" else kit.vary(0.8, 0.55, 1.1))), 1), 6)
    board = kit.vary(0.022, 0.016, 0.045)
    lift = min(kit.pick(0.06, 0.0, 0.1), 0.15 * h)
    if kind in ("case", "cupboard"):
        column = SHELVES if kind == "case" else kit.pick(_SHELVES_OVER_DOOR, [("shelves", 3), ("drawers", 1)])
        look = finish(kit, kit.wood)
        carcass(kit, look, near(0, w), near(0, d), (lift, h), [column] * bays)
        if lift:
            kit.add(look.material, box(w, (-d / 2, d / 2 - BOARD), (0, lift + 0.002)))
        return
    if kind in ("grid", "staggered"):
        lift = 0.0
    top = h - (kit.pick(0, 0, 0.08) if kind in ("posts", "ladder") else 0.2 * (kind == "spine"))
    levels = [lift + board / 2, *spaced(lift, top, rows - 1), top - board / 2]
    uprights = [-w / 2 + board / 2, *spaced(-w / 2, w / 2, bays - 1), w / 2 - board / 2]
    for level in levels:
        front = d / 2 - 0.7 * d * level / h * (kind == "ladder")
        kit.add(kit.wood, box(w - 0.004, (-d / 2 + 0.002, front - 0.002), near(level, board)))
    if kind == "grid":
        kit.add(kit.wood, *(box(near(x, board), d, (0, h)) for x in uprights))
    elif kind == "staggered":
        for row, z in enumerate(divided(0, h, rows)):
            places = [
                uprights[-(row % 2)],
                *(x + (row % 2 - 0.5) * 0.4 * w / (bays + 1) for x in spaced(-w / 2, w / 2, bays)),
            ]
            kit.add(kit.wood, *(box(near(x, board), d, z) for x in places))
    elif kind == "spine":
        kit.add("paint", box(w, 0.03, (0, h)), box(w - 0.02, d - 0.04, (0, lift + 0.01)))
    else:
        material, radius, sides = kit.pick(kit.metal, kit.wood), kit.vary(0.015, 0.011, 0.024), kit.pick(4, 4, 8)
        y = d / 2 - radius
        for x in uprights:
            kit.add(material, post([(x, -y, 0), (x, -y, h)], radius, sides))
            kit.add(material, post([(x, y, 0), (x, y - 0.7 * d * (kind == "ladder"), h)], radius, sides))
        if kit.chance(0.3):
            kit.pair(material, tube([(uprights[0], -y, levels[0]), (uprights[-1], -y, levels[-1])], 0.006, 4))


def wall_shelf(kit: Kit) -> None:
    w, d, h = kit.size
    under = h - min(0.03, h / 2)
    kit.add(kit.wood, box(w, d, (under, h)))
    kit.pair(kit.metal, slab([(-d / 2, 0), (0.35 * d, under), (-d / 2, under)], near(0.35 * w, 0.02), "x"))
