"""Stools and benches."""

from roomwright.catalog.curves import oval, smoothed
from roomwright.catalog.families import supports
from roomwright.catalog.families.backs import wrapped_back
from roomwright.catalog.families.chairs import framed_chair, seat_board
from roomwright.catalog.kit import Kit
from roomwright.catalog.solids import box, hoop, near, stack


def stool(kit: Kit) -> None:
    kit.loosen(1.15, 1.15, 1.15)
    seat, tall = kit.h, kit.h > 0.6
    if tall and kit.chance(0.35):
        kit.prefer(h=(seat + 0.15, seat + 0.35))
        seat = min(seat, kit.h - 0.15)
        if kit.chance(0.5):
            framed_chair(kit, seat, arms=0.1, lean=0.5)
            return
        kit.add(kit.fabric, wrapped_back(kit, kit.w, kit.d, (seat - 0.03, kit.h), seat + 0.04, kit.pick(0.015, 0.04)))
    w, d, _ = kit.size
    kind = kit.pick(
        "radial", "radial", "radial", "square", "square", "square", "column", "column", "frame", "crossed", "drum"
    )
    if kind == "drum" and not tall:
        kit.add(kit.wood, stack(oval(w, d), smoothed([(0.9, 0), (kit.vary(1, 0.2, 1.2), seat / 2), (0.95, seat)])))
        return
    if kind in ("square", "frame", "crossed"):
        under = seat_board(kit, w * 0.92, near(0, d * 0.92), seat) + 0.004
    else:
        under = seat - kit.vary(0.035, 0.025, 0.09)
        profile = [(0.9, under - 0.004), (1, under + 0.008), (1, seat - 0.008), (0.93, seat)]
        kit.add(kit.pick(kit.wood, kit.fabric), stack(oval(w * 0.9, d * 0.9), profile))
    if kind == "square":
        x, y = supports.four_legs(
            kit,
            w * 0.95,
            d * 0.95,
            under,
            kit.vary(0.017, 0.011, 0.022),
            splay=kit.vary(0.04, 0.015, 0.06),
            braced=1 if tall else 0.6,
        )
        supports.apron(kit, x, y, (under - 0.04, under))
    elif kind == "frame":
        supports.end_frames(kit, w * 0.92, d * 0.92, under, 0.02, caged=tall or kit.chance(0.4))
    elif kind == "crossed":
        supports.crossed(kit, w * 0.9, d, under)
    elif kind == "column":
        if kit.chance(0.3):
            supports.star_base(kit, w * 1.2, d * 1.2, under)
        else:
            supports.pedestal(kit, w, d, under, 0.024)
        if tall:
            kit.add("metal", hoop(oval(0.7 * w, 0.6 * d, count=16), 0.4 * seat, 0.01).moved(y=0.3 * d - 0.015))
    else:
        supports.radial_legs(
            kit, w * kit.vary(1.2, 0.95, 1.3), under, kit.vary(0.018, 0.01, 0.022), braced=1 if tall else 0.4
        )


def bench(kit: Kit) -> None:
    kit.loosen(1.4, 1.15, 1.03)
    if kit.name == "bench" and kit.chance(0.45):
        kit.prefer(w=(1.1, 1.9), d=(0.5, 0.68), h=(0.75, 0.98))
    w, d, h = kit.size
    if h > 0.7:
        framed_chair(kit, min(kit.vary(0.45, 0.4, 0.47), 0.6 * h), arms=0.65, lean=1.3)
        return
    under = seat_board(kit, w, near(0, d), h) + 0.004
    span = w - kit.vary(0.04, 0.02, 0.2 * w)
    kind = kit.pick("legs", "legs", "legs", "panels", "frames", "trestles", "crossed")
    if kind == "legs":
        x, y = supports.four_legs(
            kit, span, d - 0.03, under, kit.vary(0.022, 0.016, 0.035), splay=kit.pick(0, 0, 0.05), braced=0.4
        )
        supports.apron(kit, x, y, (under - 0.05, under))
    elif kind == "panels":
        supports.end_panels(kit, span, d - 0.02, under, kit.vary(0.04, 0.025, 0.1))
        kit.add(kit.wood, box(span - 0.02, kit.pick(0.03, d - 0.04), near(0.35 * h, 0.03)))
    else:
        supports.end_supports(kit, kind, span, d, under)
