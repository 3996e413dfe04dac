"""Upright chairs and office chairs."""

from collections.abc import Callable

import numpy as np

from roomwright.catalog.curves import (
    divided,
    filleted,
    horseshoe,
    oval,
    rectangle,
    smoothed,
    stacked,
    there_and_back,
)
from roomwright.catalog.families import supports
from roomwright.catalog.families.backs import Back, infill, open_arms, shell, wrapped_back
from roomwright.catalog.kit import Kit, builds
from roomwright.catalog.solids import box, hoop, near, pad, post, slab, stack, tube


def chair(kit: Kit) -> None:
    kit.prefer(w=(0.39, 0.56), d=(0.45, 0.6), h=(0.74, 1.05))
    seat = min(kit.vary(0.46, 0.42, 0.49), 0.62 * kit.h)
    designs: list[Callable[[Kit, float], object]] = [framed_chair] * 7
    designs += [_pipe_chair] * 3 + [_shell_chair, _padded_chair] * 2
    kit.pick(*designs, _stick_chair, _hoop_chair, _tub_chair, _folding_chair)(kit, seat)


@builds("seat")
def seat_board(kit: Kit, width: float, y: tuple[float, float], top: float) -> float:
    """A plank, slatted or cushioned seat. Returns the height of its underside."""
    kind = kit.pick("board", "board", "shaped", "cushion", "cushion", "slats")
    thickness = kit.vary(0.06, 0.04, 0.09) if kind == "cushion" else kit.vary(0.03, 0.015, 0.04)
    z = (top - thickness, top)
    if kind == "cushion":
        kit.add(kit.fabric, pad(width, y, z, kit.vary(0.02, 0.015, 0.04)))
    elif kind == "slats":
        kit.add(kit.wood, *(box(width, span, z) for span in divided(*y, kit.count(5, 3, 7), 0.012)))
    else:
        outline = rectangle(width, y[1] - y[0], 0.02 if kind == "board" else kit.vary(0.06, 0.04, 0.1))
        kit.add(kit.wood, slab(outline, z).moved(y=sum(y) / 2))
    return z[0]


def framed_chair(kit: Kit, seat: float, arms: float = 0.22, lean: float = 1.0) -> Back:
    """Joined timber: the rear legs carry on upwards as the posts of the back."""
    w, d, h = kit.size
    radius, rake = kit.vary(0.018, 0.014, 0.025), min(kit.vary(0.06, 0.0, 0.11) * lean, 0.3 * d)
    x, front, rear = w / 2 - radius - 0.005, d / 2 - radius - 0.01, -d / 2 + radius + rake
    rear_x, crown = x - kit.pick(0, 0, 0.015, 0.03), kit.pick(0, 0, 0.02, 0.05)
    back = Back(2 * rear_x, rear, seat, h, rake, kit.vary(0.012, 0, 0.035), kit.pick(0, 0, 0.08), crown)
    kind = kit.pick(*supports.WOODEN_LEGS)
    sides = 4 if kind in ("square", "tapered", "sabre") else 8
    under = seat_board(kit, w, (rear - radius / 2, d / 2), seat)
    kit.pair(kit.wood, supports.leg(kit, kind, (x, front, 0), (x, front, under + 0.003), radius))
    kick = kit.vary(0.05, 0, 0.09)
    upright = [
        (rear_x, rear - kick, 0),
        (rear_x, rear - kick / 3, seat / 2),
        *back.at(1, np.linspace(0, kit.pick(1, 1, 1.06), 4)),
    ]
    kit.pair(kit.wood, post(upright, radius * np.array([0.8, 0.9, 1, 1, 0.9, 0.8]), sides))
    infill(kit, back, kit.wood)
    with kit.shifted(y=(front + rear) / 2):
        middle_x, half = (x + rear_x) / 2, (front - rear) / 2
        supports.apron(kit, middle_x, half, (under - kit.vary(0.05, 0.02, 0.07), under + 0.003))
        if kit.chance(0.55) and kind != "cabriole":
            foot, head = (middle_x, half + kick / 4, 0), (middle_x, half, under)
            supports.stretchers(kit, kit.wood, foot, head, max(radius * 0.55, (x - rear_x) * 0.7), sides)
    if kit.chance(arms):
        top = min(seat + kit.vary(0.2, 0.18, 0.25), h - 0.05)
        join = float(back.at(1, (top - seat) / (h - seat))[1])
        open_arms(kit, kit.wood, x, (join, front - kit.pick(0, 0.06)), (under, top), kit.pick("posts", "posts", "bent"))
    return back


@builds("base")
def _any_base(kit: Kit, width: float, depth: float, top: float) -> None:
    kind = kit.pick("dowels", "dowels", "dowels", "pipes", "pipes", "sled", "star", "pedestal")
    if kind == "dowels":
        x, y = supports.four_legs(
            kit, width, depth, top, kit.vary(0.016, 0.009, 0.02), splay=kit.vary(0.08, 0.04, 0.12), braced=0.4
        )
        kit.add(kit.metal, box(2 * x + 0.03, 2 * y + 0.03, (top - 0.012, top + 0.012)))
    elif kind == "pedestal":
        supports.pedestal(kit, width, depth, top + 0.01, 0.025)
    else:
        {"pipes": supports.pipe_legs, "sled": supports.sled, "star": supports.star_base}[kind](
            kit, width, depth, top + 0.01
        )


def _pipe_chair(kit: Kit, seat: float) -> None:
    w, d, h = kit.size
    rake, radius = kit.vary(0.06, 0.03, 0.1), kit.vary(0.011, 0.009, 0.014)
    x, rear = w / 2 - 0.012, -d / 2 + rake
    under = seat_board(kit, w - 0.01, (rear + 0.01, d / 2), seat)
    with kit.shifted(y=rake / 2):
        kind = kit.pick("cantilever", "cantilever", "sled", "legs", "legs", "legs")
        if kind == "legs":
            y, kick = (d - rake) / 2 - radius, kit.vary(0.05, 0.02, 0.09)
            arch = [
                (x, y + 0.01, 0),
                (x, y - 0.02, under - radius / 2),
                (x, -y + 0.01, under - radius / 2),
                (x, -y - kick, 0),
            ]
            kit.pair(kit.metal, tube(filleted(arch, 0.04), radius))
        else:
            {"cantilever": supports.cantilever, "sled": supports.sled}[kind](kit, w, d - rake, under - 0.005)
    back = Back(2 * x, rear + radius, seat, h, rake, kit.vary(0.025, 0.01, 0.05))
    half = [(x, d / 2 - 0.05, under - 0.005), (x, rear + radius, under - 0.005), tuple(back.at(1, 0.97))]
    if kit.chance(0.5):
        kit.add(kit.metal, tube(filleted(there_and_back(half), kit.vary(0.06, 0.04, 0.14)), radius))
    else:
        kit.pair(kit.metal, tube(filleted(half, 0.04), radius))
    infill(kit, back, kit.wood, ("band", "band", "pad", "pad", "rails", "spindles", "board"))
    if kit.chance(0.3):
        open_arms(
            kit, kit.metal, x + 0.01, (rear - rake / 3, d / 2 - 0.07), (under, min(seat + 0.21, h - 0.05)), "bent"
        )


def _shell_chair(kit: Kit, seat: float) -> None:
    w, d, h = kit.size
    thickness = kit.pick(0.012, 0.016, 0.02, 0.045)
    kit.add(kit.pick("paint", kit.wood, kit.fabric), shell(kit, w, d, seat, h, thickness))
    with kit.shifted(y=0.02):
        _any_base(kit, w, d * 0.9, seat - thickness - 0.02)


def _padded_chair(kit: Kit, seat: float) -> None:
    w, d, h = kit.size
    rake, thickness, under = kit.vary(0.06, 0.03, 0.1), kit.vary(0.06, 0.04, 0.09), seat - kit.vary(0.1, 0.06, 0.16)
    rear = -d / 2 + rake
    kit.add(kit.fabric, pad(w, (rear, d / 2), (under, seat), kit.vary(0.02, 0.015, 0.04)))
    back = Back(
        w, rear + thickness / 2, under, h, rake, kit.vary(0.01, 0, 0.04), kit.vary(0, -0.15, 0.05), kit.pick(0, 0, 0.04)
    )
    kit.add(kit.fabric, back.panel((0, 1), thickness, rounding=kit.pick(0.02, 0.02, 0.12)))
    with kit.shifted(y=rake / 2):
        if kit.chance(0.2):
            supports.cantilever(kit, w, d - rake, under)
        else:
            supports.four_legs(
                kit,
                w - 0.01,
                d - rake,
                under + 0.01,
                kit.vary(0.02, 0.012, 0.026),
                splay=kit.pick(0.005, 0.005, 0.05),
                braced=0.2,
            )
    if kit.chance(0.2):
        open_arms(
            kit, kit.wood, w / 2, (rear, d / 2 - 0.06), (under, min(seat + 0.2, h - 0.05)), kit.pick("posts", "bent")
        )


def _stick_chair(kit: Kit, seat: float) -> None:
    """Spindles socketed into a solid seat, under a curved rail."""
    w, d, h = kit.size
    squareness, wraps = kit.vary(3, 2.2, 4), kit.chance(0.4)
    kit.add(kit.wood, stack(oval(w * 0.95, d * 0.84, squareness), [(0.93, seat - 0.035), (1, seat - 0.015), (1, seat)]))
    supports.four_legs(kit, w * 0.95, d * 0.88, seat - 0.02, 0.018, splay=0.07, braced=0.8)
    count = kit.count(7, 5, 9) + 2 * wraps
    plan = horseshoe(
        w * 0.86, d * 0.76, kit.vary(220, 190, 240) if wraps else kit.vary(110, 90, 130), squareness, count
    )
    drop = (h - seat - 0.2) * kit.pick(1, 0.7) if wraps else kit.pick(0, 0.02, 0.12)
    tops = stacked(plan[:, 0] * 1.15, plan[:, 1] * 1.1 - 0.04, h - 0.02 - drop * np.linspace(-1, 1, count) ** 2)
    radii = [0.012, *[0.007] * (count - 2), 0.012]
    kit.add(
        kit.wood,
        *(tube([(*foot, seat - 0.01), top], radius, 6) for foot, top, radius in zip(plan, tops, radii, strict=True)),
    )
    kit.add(kit.wood, tube(tops, 0.012, kit.pick(8, 4), kit.vary(2, 1.1, 3), "z"))


def _hoop_chair(kit: Kit, seat: float) -> None:
    """Bentwood: one rod forms both rear legs and the back."""
    w, d, h = kit.size
    x, rear, radius = 0.38 * w, -0.3 * d, kit.vary(0.014, 0.009, 0.016)
    kit.add(
        kit.pick(kit.wood, kit.fabric),
        stack(oval(w, d * 0.82, kit.vary(2.2, 2, 3)), [(0.97, seat - 0.045), (1, seat - 0.01), (0.92, seat)]),
    )
    outer = [
        (x * 1.1, -d / 2, 0),
        (x * 0.9, rear + 0.03, seat),
        (x * 1.15, rear - 0.06, h - 0.15),
        (x * 0.75, -d / 2, h),
    ]
    kit.add(kit.wood, tube(smoothed(there_and_back(outer)), radius, 6))
    kit.pair(
        kit.wood,
        post(
            smoothed([(x * 1.05, 0.36 * d, 0), (x * 0.85, 0.27 * d, seat / 2), (x * 0.85, 0.27 * d, seat - 0.02)]),
            radius,
        ),
    )
    if kit.chance(0.5):
        inner = [(x * 0.3, rear - 0.04, seat - 0.02), (x * 0.6, rear - 0.07, h - 0.2), (x * 0.35, -d / 2, h - 0.02)]
        kit.add(kit.wood, tube(smoothed(there_and_back(inner)), radius * 0.7, 6))
    else:
        back = Back(2.1 * x, rear - 0.015, seat, h, 0.16 * d, 0.015)
        kit.add(
            kit.pick(kit.wood, kit.fabric),
            back.panel((kit.vary(0.5, 0.3, 0.7), 0.96), kit.pick(0.015, 0.04), rounding=0.22),
        )
    if kit.chance(0.7):
        kit.add(kit.wood, hoop(oval(1.95 * x, 0.63 * d, 5, 16), 0.62 * seat, 0.008).moved(y=-0.025 * d))


def _tub_chair(kit: Kit, seat: float) -> None:
    kit.prefer(w=(0.52, 0.64), d=(0.52, 0.62), h=(seat + 0.27, seat + 0.42))
    w, d, h = kit.size
    under = seat - kit.vary(0.08, 0.05, 0.11)
    kit.add(
        kit.fabric,
        stack(oval(w * 0.86, d * 0.88, 3), [(0.85, under), (1, under + 0.025), (1, seat - 0.015), (0.9, seat)]),
    )
    kit.add(
        kit.fabric,
        wrapped_back(
            kit, w, d, (under + 0.02, h), min(seat + kit.vary(0.18, 0.05, 0.24), h), kit.pick(0.015, 0.04, 0.05)
        ),
    )
    _any_base(kit, w * 0.85, d * 0.85, under)


def _folding_chair(kit: Kit, seat: float) -> None:
    w, d, h = kit.size
    radius = kit.vary(0.012, 0.009, 0.017)
    material, sides = (kit.wood, 4) if radius > 0.012 else (kit.metal, 8)
    x, y = w / 2 - radius, d / 2 - radius
    under = seat_board(kit, 2 * x - radius, (-0.45 * y, 0.95 * y), seat)
    kit.pair(material, post([(x, y, 0), (x, -0.3 * y, seat), (x, -y, h)], radius, sides))
    kit.pair(material, post([(x - radius, -y, 0), (x - radius, 0.7 * y, under + 0.005)], radius, sides))
    kit.add(
        material,
        *(tube([(-x, at * y, 0.15 * seat), (x, at * y, 0.15 * seat)], 0.8 * radius, sides) for at in (0.8, -0.73)),
    )
    infill(kit, Back(2 * x, -0.36 * y, seat, h, 0.64 * y, 0.015), kit.wood, ("band", "rails"))


def office_chair(kit: Kit) -> None:
    kit.prefer(w=(0.54, 0.72), h=(0.8, 1.3))
    kit.prefer(d=(kit.w, kit.w * 1.08))
    w, d, h = kit.size
    seat = min(kit.vary(0.48, 0.43, 0.55), 0.6 * h)
    width, rear, front = w * kit.vary(0.78, 0.7, 0.85), -0.33 * d, 0.4 * d
    under = seat - kit.vary(0.08, 0.05, 0.12)
    supports.star_base(kit, w, d, under + 0.01, wheels=kit.chance(0.88, default=True))
    if kit.chance(0.2):
        kit.add(kit.fabric, shell(kit, width, 0.9 * d, under + 0.06, h, kit.vary(0.05, 0.025, 0.07)))
    else:
        outline = oval(width, front - rear, kit.vary(5, 2.5, 7))
        kit.add(
            kit.fabric,
            stack(outline, [(0.88, under), (1, under + 0.02), (1, seat - 0.02), (0.9, seat)]).moved(
                y=(front + rear) / 2
            ),
        )
        headrest = h - seat > 0.62 and kit.chance(0.5)
        top, rake = h - 0.19 * headrest, kit.vary(0.07, 0.02, 0.14)
        back = Back(
            width * kit.vary(0.94, 0.8, 1),
            rear + 0.01,
            seat,
            top,
            rake,
            kit.vary(0.035, 0.01, 0.06),
            kit.vary(-0.08, -0.25, 0.08),
            kit.vary(0.02, 0, 0.06),
        )
        low = kit.pick(0.12, -0.05, -0.05, 0.3)
        kit.add(kit.fabric, back.panel((low, 1), kit.vary(0.055, 0.025, 0.1), rounding=kit.vary(0.15, 0.03, 0.3)))
        spine = [
            (0, 0, under - 0.005),
            (0, rear - back.bow - 0.01, under - 0.005),
            tuple(back.at(0, 0.55) - (0, 0.02, 0)),
        ]
        kit.add("black", tube(filleted(spine, 0.07), 0.011, 4, 3))
        if headrest:
            y = float(back.at(0, 1)[1])
            kit.add("black", box(0.05, near(y, 0.02), (top - 0.08, h - 0.06)))
            kit.add(kit.fabric, pad(0.6 * width, near(y + 0.02, 0.06), (h - 0.15, h)))
    if kit.chance(0.7, default=True):
        x = width / 2 + 0.03
        kit.add("black", box(2 * x, (0.1 * d, 0.2 * d), near(under + 0.01, 0.016)))
        open_arms(
            kit,
            "black",
            x,
            (rear - 0.02, 0.2 * d),
            (under + 0.01, min(seat + 0.2, h - 0.03)),
            kit.pick("tee", "tee", "loop", "loop", "bent"),
        )
