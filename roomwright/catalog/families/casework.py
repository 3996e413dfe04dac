"""Boxes of boards with doors, drawers and shelves, shared by cabinets, desks and kitchens."""

from collections.abc import Sequence
from dataclasses import dataclass

from roomwright.catalog.curves import divided, spaced
from roomwright.catalog.kit import Hinge, Kit, Range, Slide, builds
from roomwright.catalog.solids import box, disc, near

BOARD = 0.018
REVEAL = 0.003

Column = Sequence[tuple[str, float]]
"""Compartments from the top down, each a kind and its share of the height.

The kinds are `drawer`, `drawers` (as many as fit), `door`, `glass`, `open` and `shelves`.
"""

DOOR: Column = [("door", 1)]
DRAWERS: Column = [("drawers", 1)]
SHELVES: Column = [("shelves", 1)]
DRAWER_OVER_DOOR: Column = [("drawer", 1), ("door", 3.5)]


@dataclass(frozen=True)
class Finish:
    """How the fronts of one piece look."""

    material: str
    handle: str
    framed: bool
    drawer_height: float
    shelf_pitch: float
    widest_door: float = 0.66


def finish(kit: Kit, material: str | None = None) -> Finish:
    return Finish(
        material=material or kit.pick(kit.wood, kit.wood, "paint"),
        handle=kit.pick("bar", "bar", "knob", "knob", "none"),
        framed=kit.chance(0.3),
        drawer_height=kit.vary(0.24, 0.16, 0.3),
        shelf_pitch=kit.vary(0.35, 0.27, 0.45),
    )


@builds("carcass")
def carcass(kit: Kit, look: Finish, x: Range, y: Range, z: Range, columns: Sequence[Column]) -> None:
    """A case whose closed fronts, handles aside, end at y[1]."""
    fronted = any(kind not in ("open", "shelves") for column in columns for kind, _ in column)
    inside, across = (y[0], y[1] - BOARD * fronted), (x[0] + BOARD / 2, x[1] - BOARD / 2)
    walls = [across[0], *spaced(*x, len(columns) - 1), across[1]]
    kit.add(look.material, *(box(near(wall, BOARD), inside, z) for wall in walls))
    kit.add(look.material, box(across, (y[0], y[0] + 0.008), z))
    kit.add(look.material, box(across, inside, (z[0], z[0] + BOARD)), box(across, inside, (z[1] - BOARD, z[1])))
    for span, column in zip(divided(*x, len(columns)), columns, strict=True):
        top, total = z[1], sum(share for _, share in column)
        within = (span[0] + BOARD / 2, span[1] - BOARD / 2)
        for kind, share in column:
            bottom = top - (z[1] - z[0]) * share / total
            levels = [top] if top < z[1] else []
            if kind in ("door", "glass", "shelves"):
                count = round((top - bottom) / look.shelf_pitch) - 1
                levels += spaced(bottom, top, min(count, 1) if kind == "door" else count)
            kit.add(look.material, *(box(within, inside, near(level, BOARD)) for level in levels))
            if kind.startswith("drawer"):
                count = min(max(round((top - bottom) / look.drawer_height), 1), 7) if kind == "drawers" else 1
                for level in reversed(divided(bottom, top, count)):
                    drawer(kit, look, span, y, level)
            elif kind in ("door", "glass"):
                leaves = divided(*span, 2 if span[1] - span[0] > look.widest_door else 1)
                for index, leaf in enumerate(leaves):
                    hinged_left = index == 0 if len(leaves) == 2 else sum(span) <= sum(x)
                    _door(kit, look, leaf, y[1], (bottom, top), hinged_left, glazed=kind == "glass")
            top = bottom


def drawer(kit: Kit, look: Finish, x: Range, y: Range, z: Range) -> None:
    left, right, rear, face = x[0] + BOARD, x[1] - BOARD, y[0] + 0.02, y[1] - BOARD / 2
    floor, rim = z[0] + min(BOARD, 0.2 * (z[1] - z[0])), z[1] - 0.2 * (z[1] - z[0])
    with kit.moving(Slide(0.75 * (y[1] - y[0]))):
        _front(kit, look, x, y[1], z, framed=False)
        kit.add(
            "pale_wood",
            box((left, right), (rear, face), (floor, floor + 0.008)),
            box((left, right), (rear, rear + 0.012), (floor, rim)),
            *(box(side, (rear, face), (floor, rim)) for side in ((left, left + 0.012), (right - 0.012, right))),
        )
        _handle(kit, look, sum(x) / 2, y[1], z[0] + 0.6 * (z[1] - z[0]), (min(0.16, 0.4 * (x[1] - x[0])), 0.012))


def _door(kit: Kit, look: Finish, x: Range, face: float, z: Range, hinged_left: bool, glazed: bool) -> None:
    pivot = x[0] + BOARD / 2 if hinged_left else x[1] - BOARD / 2
    grip = min(max(1.0, z[0] + 0.25 * (z[1] - z[0])), z[1] - 0.25 * (z[1] - z[0]))
    with kit.moving(Hinge((pivot, face - BOARD / 2, 0), "z", 90 if hinged_left else -90)):
        _front(kit, look, x, face, z, look.framed or glazed, "glass" if glazed else look.material)
        _handle(
            kit, look, x[1] - 0.04 if hinged_left else x[0] + 0.04, face, grip, (0.012, min(0.16, 0.3 * (z[1] - z[0])))
        )


def _front(kit: Kit, look: Finish, x: Range, face: float, z: Range, framed: bool, panel: str = "") -> None:
    # Seen only in the reveal: it draws the line between fronts, and keeps a closed case sealed.
    kit.add("dark_metal", box(x, (face - 0.014, face - 0.012), z))
    x, y, z = (x[0] + REVEAL, x[1] - REVEAL), (face - BOARD, face), (z[0] + REVEAL, z[1] - REVEAL)
    if not framed:
        kit.add(look.material, box(x, y, z))
        return
    stile = min(0.055, 0.2 * (x[1] - x[0]), 0.2 * (z[1] - z[0]))
    inner = (x[0] + stile, x[1] - stile)
    kit.add(look.material, box((x[0], inner[0]), y, z), box((inner[1], x[1]), y, z))
    kit.add(look.material, box(inner, y, (z[0], z[0] + stile)), box(inner, y, (z[1] - stile, z[1])))
    kit.add(panel, box(inner, (y[0] + 0.002, face - 0.009), (z[0] + stile, z[1] - stile)))


def _handle(kit: Kit, look: Finish, x: float, face: float, z: float, bar: tuple[float, float]) -> None:
    if look.handle == "bar":
        kit.add(kit.metal, box(near(x, bar[0]), (face - 0.002, face + 0.02), near(z, bar[1])))
    elif look.handle == "knob":
        kit.add(kit.metal, disc(0.028, (face - 0.002, face + 0.02), x, z))
