"""Tables and desks."""

from roomwright.catalog.curves import Floats, divided, oval, rectangle
from roomwright.catalog.families import supports
from roomwright.catalog.families.casework import DRAWER_OVER_DOOR, DRAWERS, SHELVES, Finish, carcass, drawer, finish
from roomwright.catalog.kit import Kit, builds
from roomwright.catalog.solids import box, hollow, near, post, slab, stack


def table(kit: Kit) -> None:
    kit.loosen(1.3, 1.15, 1.04 if 0.7 < kit.h < 0.8 else 1.2)
    shape = (
        "oval"
        if kit.category.shape == "round"
        else kit.pick(*["square"] * 7, "rounded", "rounded", "oval", "boat", "circle")
    )
    if shape == "circle" or kit.name in ("cafe_table", "side_table") or kit.chance(0.08):
        side = min((kit.w + kit.d) / 2, 1.5)
        kit.prefer(w=(side, side), d=(side, side))
    w, d, _ = kit.size
    outline = {
        "square": rectangle(w, d, kit.pick(0.015, 0, 0)),
        "rounded": rectangle(w, d, kit.vary(0.1, 0.05, 0.3) * min(w, d), 6),
        "boat": oval(w, d, 3.2, 32),
    }.get(shape, oval(w, d, count=8 if abs(w - d) < 0.01 and kit.chance(0.06) else 40))
    under = _top(kit, outline, planked=shape == "square" and kit.chance(0.12))
    if shape in ("oval", "circle") and max(w, d) < 1.25 * min(w, d):
        _round_base(kit, outline, under)
    elif shape == "oval" and kit.plain:
        supports.pedestal(kit, 0.5 * w, 0.5 * d, under, 0.05)
    else:
        share = {"square": 1.0, "rounded": 0.88, "boat": 0.8}.get(shape, 0.7)
        _oblong_base(kit, share * w, share * d, under)


@builds("top")
def _top(kit: Kit, outline: Floats, planked: bool = False) -> float:
    """Returns the height at which a base meets the top."""
    w, d, h = kit.size
    under = h - min(kit.pick(0.03, 0.012, 0.02, 0.025, 0.03, 0.04, 0.05, 0.07), 0.2 * h)
    if planked:
        kit.add(kit.wood, *(box(w, span, (under, h)) for span in divided(-d / 2, d / 2, kit.count(5, 4, 9), 0.008)))
        kit.pair(kit.wood, box(near(0.35 * w, 0.05), 0.96 * d, (under - 0.02, under + 0.002)))
    else:
        undercut = kit.pick(1, 1, 1 - 0.04 / max(w, d))
        material = "glass" if h - under < 0.015 else kit.wood
        kit.add(material, stack(outline, [(undercut, under), (1, (under + h) / 2), (1, h)]))
    return under + 0.002


@builds("base")
def _round_base(kit: Kit, outline: Floats, top: float) -> None:
    w, d, _ = kit.size
    span = min(w, d)
    kind = kit.pick("pedestal", "pedestal", "pedestal", "radial", "radial", "apron", "drum", "crossing")
    if kind == "pedestal":
        foot = span * kit.vary(0.45, 0.45, 0.75) + 0.08
        supports.pedestal(kit, foot, foot, top, kit.vary(0.045, 0.025, 0.07) * span**0.7)
    elif kind == "drum":
        radius, waist = kit.vary(0.4, 0.3, 0.6 if top > 0.6 else 0.95), kit.vary(1, 0.4, 1)
        kit.add(kit.wood, stack(outline, [(radius, 0), (radius * waist, top / 2), (radius * kit.pick(1, waist), top)]))
    elif kind == "crossing":
        strut = post([(0.015, 0.4 * span, 0), (0.015, -0.35 * span, top)], kit.vary(0.02, 0.01, 0.03), kit.pick(4, 8))
        kit.around(kit.wood, kit.pick(3, 4), strut)
    else:
        supports.radial_legs(
            kit, span * kit.vary(0.9, 0.8, 0.98), top, kit.vary(0.025, 0.011, 0.035) * span**0.4, braced=0.3
        )
        if kind == "apron":
            kit.add(kit.wood, hollow(outline, [(0.85, top - 0.07), (0.85, top)], 0.02, floor=False))
        if top < 0.65 and kit.chance(0.35):
            kit.add(kit.wood, slab(outline * 0.78, near(0.35 * top, 0.018)))


@builds("base")
def _oblong_base(kit: Kit, w: float, d: float, top: float) -> None:
    occasional = kit.category.use == "none"
    kinds = [
        *["apron"] * 6,
        "flush",
        "flush",
        "splayed",
        "splayed",
        "frames",
        "frames",
        "panels",
        "crossed",
        "hairpins",
        "pedestals",
    ]
    kind = kit.pick(*kinds, *(("panels", "block", "flush", "sled") if occasional else ("trestles",) * 3))
    margin = kit.vary(0.03, 0.02, 0.09) * min(d / 0.8, 1)
    span = w - 2 * margin - kit.pick(0, 0.1, 0.2) * w
    shelved = kit.chance(0.45 * occasional)
    if kind in ("apron", "flush", "splayed"):
        radius = min(kit.vary(0.026, 0.014, 0.045), 0.06 * min(w, d))
        margin *= kind != "flush"
        splay = kit.vary(0.1, 0.08, 0.2) * top * (kind == "splayed")
        x, y = supports.four_legs(
            kit, w - 2 * margin, d - 2 * margin, top, radius, splay=splay, braced=0.2 * (not shelved)
        )
        if kind == "apron" or kit.chance(0.5):
            supports.apron(kit, x, y, (top - min(kit.vary(0.06, 0.04, 0.12), 0.3 * top), top))
        if w > 2.4 and kit.chance(0.4):
            kit.add(kit.wood, *(post([(0, at, 0), (0, at, top)], radius, 4) for at in (-y, y)))
        span, d = 2 * x + 1.4 * splay + radius, 2 * y + 1.4 * splay + radius
    elif kind == "panels":
        span = kit.pick(w, span)
        supports.end_panels(kit, span, d, top, kit.vary(0.04, 0.02, 0.08))
        if not occasional and kit.chance(0.5):
            kit.add(kit.wood, box(span - 0.02, 0.025, (0.55 * top, top)))
        if shelved and kit.chance(0.5):
            kit.add(kit.wood, box(0.02, d - 0.02, (0.3 * top, top)))
    elif kind == "block":
        inset = kit.vary(0.8, 0.5, 0.97)
        kit.add(kit.wood, box(inset * w, inset * d, (0, top)))
    elif kind == "pedestals":
        twin, foot = w > 1.6 * d, 0.7 * min(w, d)
        with kit.paired(twin), kit.shifted(0.27 * w * twin):
            supports.pedestal(kit, foot, foot, top, kit.vary(0.04, 0.03, 0.08) * min(d, 1))
    else:
        supports.end_supports(kit, kind, span, d - 2 * margin, top)
    if shelved and kind in ("apron", "flush", "splayed", "panels", "frames"):
        kit.add(kit.wood, box(span - 0.004, d - 2 * margin * (kind == "frames") - 0.004, near(0.3 * top, 0.02)))


def desk(kit: Kit) -> None:
    kit.loosen(1.25, 1.12, 1.0)
    surface = kit.h
    hutch, returned = kit.chance(0.12), kit.name == "desk" and kit.chance(0.1)
    if hutch:
        kit.prefer(h=(surface + 0.2, surface + 0.75))
    if returned:
        kit.prefer(w=(1.4, 2.0), d=(1.2, 1.7))
    w, full_depth, h = kit.size
    hutch = hutch and h > 0.9
    surface = min(surface, 0.78) if hutch else h
    d = min(full_depth, 0.65) if returned else full_depth
    under, look = surface - kit.vary(0.03, 0.018, 0.05), finish(kit)
    kit.add(kit.wood, slab(rectangle(w, d, kit.pick(0.01, 0, 0, 0.05)), (under - 0.002, surface)))
    _desk_base(kit, look, w, d, under)
    if returned and full_depth > d + 0.2:
        with kit.mirrored(kit.chance(0.5)):
            x, end = (w / 2 - min(0.55, 0.4 * w), w / 2), full_depth - d / 2
            kit.add(
                kit.wood,
                box(x, (d / 2 - 0.05, end), (under, surface)),
                box(x, (end - 0.03, end - 0.005), (0, under + 0.002)),
            )
    if hutch:
        carcass(
            kit,
            look,
            near(0, w),
            (-d / 2, -0.1 * d),
            (max(surface - 0.002, h - 0.35), h),
            [[("open", 1)]] * kit.count(3, 2, 4),
        )
        kit.pair(look.material, box((w / 2 - 0.02, w / 2), (-d / 2, -0.1 * d), (under, h)))


@builds("base")
def _desk_base(kit: Kit, look: Finish, w: float, d: float, top: float) -> None:
    kind = kit.pick(
        "legs",
        "legs",
        "legs",
        "panels",
        "panels",
        "panels",
        "panels",
        "frames",
        "trestles",
        "trestles",
        "hairpins",
        "crossed",
    )
    y = (-d / 2 + 0.02, d / 2 - 0.025)
    stacks = kit.pick((), (1,), (-1,), (-1, 1)) if w > 0.95 and kind in ("legs", "panels", "frames") else ()
    if kind == "legs":
        x, leg_y = supports.four_legs(kit, w - 0.04, d - 0.04, top, kit.vary(0.022, 0.013, 0.032))
        if kit.chance(0.75, default=True):
            supports.apron(kit, x, leg_y - 0.005, (top - 0.06, top))
    elif kind == "panels":
        supports.end_panels(kit, w - 0.02, d - 0.03, top, kit.vary(0.025, 0.018, 0.05))
        kit.add(
            kit.wood, box(w - 0.04, near(y[0] + kit.pick(0.01, 0.1), 0.018), (top * kit.vary(0.5, 0.05, 0.75), top))
        )
    else:
        supports.end_supports(kit, kind, w * (0.85 if kind == "trestles" else 0.97), d - 0.04, top)
    breadth = min(kit.vary(0.4, 0.32, 0.46), 0.3 * w)
    bottom = kit.pick(0.0, 0.03) if kind == "panels" else top * kit.vary(0.5, 0.2, 0.65)
    for side in stacks:
        column = kit.pick(DRAWERS, DRAWERS, DRAWERS, DRAWER_OVER_DOOR, SHELVES)
        carcass(kit, look, near(side * (w / 2 - 0.025 - breadth / 2), breadth), y, (bottom, top), [column])
    if not stacks and kit.chance(0.5):
        carcass(
            kit,
            look,
            near(0, w - 0.08),
            y,
            (top - kit.vary(0.11, 0.09, 0.15), top),
            [[(kit.pick("drawer", "drawer", "open"), 1)]] * max(1, round(w / 0.55)),
        )
    elif stacks and kit.chance(0.4):
        drawer(
            kit, look, near(-sum(stacks) * breadth / 2, w - 0.05 - len(stacks) * breadth), y, (top - 0.09, top + 0.002)
        )
