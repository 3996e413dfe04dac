"""Upholstered seats: sofas, corner sofas, armchairs, ottomans and bean bags."""

from dataclasses import dataclass

from roomwright.catalog.curves import divided, filleted, oval, smoothed
from roomwright.catalog.families import supports
from roomwright.catalog.families.backs import Back, open_arms, shell, wrapped_back
from roomwright.catalog.families.chairs import framed_chair
from roomwright.catalog.kit import Kit, builds
from roomwright.catalog.solids import blob, box, disc, near, pad, slab, stack, tube


@dataclass(frozen=True)
class Upholstery:
    """The section that every run of one sofa shares. Heights are from the floor."""

    lift: float
    deck: float
    seat: float
    frame_top: float
    frame_thickness: float
    cushion_thickness: float
    lean: float
    softness: float
    seat_width: float
    arm_kind: str
    arm_width: float
    arm_top: float


def _upholstery(kit: Kit, arms: bool = True) -> Upholstery:
    w, d, h = kit.size
    seat = min(kit.vary(0.45, 0.37, 0.48), 0.62 * h)
    lift = min(kit.pick(0.1, 0.02, 0.04, 0.06, 0.13, 0.18, 0.22), 0.5 * seat)
    loose = kit.chance(0.65, default=True)
    frame_top = h - loose * (h - seat) * kit.vary(0.18, 0, 0.45)
    kind = kit.pick(*["block"] * 5, "rolled", "rolled", "flared", "sloped", "round", "open", "none") if arms else "none"
    arm_width = 0 if kind == "none" else 0.05 if kind == "open" else min(kit.vary(0.16, 0.07, 0.28), 0.2 * w)
    arm_top = frame_top if kit.chance(0.18) and h < 0.9 else min(seat + kit.vary(0.17, 0.08, 0.26), frame_top)
    return Upholstery(
        lift=lift,
        deck=max(seat - kit.vary(0.15, 0.09, 0.2), lift + 0.05),
        seat=seat,
        frame_top=frame_top,
        frame_thickness=min(kit.vary(0.14, 0.08, 0.18) + 0.07 * (not loose), 0.22 * d),
        cushion_thickness=loose * min(kit.vary(0.16, 0.11, 0.21), 0.2 * d),
        lean=kit.vary(10, 3, 18),
        softness=kit.vary(0.04, 0.015, 0.08),
        seat_width=kit.pick(0.62, 0.62, 0.75, 0.9, 0.9, 3.0),
        arm_kind=kind,
        arm_width=arm_width,
        arm_top=arm_top,
    )


def _seats(style: Upholstery, x: tuple[float, float]) -> list[tuple[float, float]]:
    return divided(*x, min(max(round((x[1] - x[0]) / style.seat_width), 1), 3), 0.004)


@builds("seat")
def _seat_run(kit: Kit, style: Upholstery, x: tuple[float, float], y: tuple[float, float]) -> None:
    kit.add(
        kit.fabric,
        box(
            (x[0] - style.arm_width / 3, x[1] + style.arm_width / 3),
            (y[0] + 0.02, y[1] - 0.02),
            (style.lift, style.deck + 0.01),
        ),
    )
    rear = y[0] + style.frame_thickness / 2
    kit.add(
        kit.fabric,
        *(pad(span, (rear, y[1]), (style.deck - 0.01, style.seat), style.softness) for span in _seats(style, x)),
    )


@builds("back")
def _back_run(kit: Kit, style: Upholstery, x: tuple[float, float], rear: float, overhang: float) -> None:
    """A back behind the seats spanning `x`, its frame reaching `overhang` further at both ends."""
    face, frame_x = rear + style.frame_thickness, (x[0] - overhang, x[1] + overhang)
    if style.cushion_thickness:
        kit.add(kit.fabric, pad(frame_x, (rear, face), (style.lift, style.frame_top), style.softness * 0.7))
        y, z = (face - 0.02, face - 0.02 + style.cushion_thickness), (style.seat - 0.04, kit.h - 0.01)
        cushions = (pad(span, y, z, style.softness * 1.4) for span in _seats(style, x))
        kit.add(
            kit.fabric, *(cushion.turned("x", style.lean, (0, face, style.frame_top - 0.08)) for cushion in cushions)
        )
    elif kit.chance(0.5):
        rake = style.lean / 150
        back = Back(
            frame_x[1] - frame_x[0], (rear + face) / 2 + 0.03, style.lift, kit.h, rake, crown=kit.pick(0, 0.05, 0.12)
        )
        kit.add(kit.fabric, back.panel((0, 1), style.frame_thickness, rounding=0.01).moved(sum(x) / 2))
    else:
        upright = pad(frame_x, (rear, face), (style.lift, kit.h), style.softness * 1.3)
        wedge = [(face - 0.03, style.deck), (face + style.lean / 130, style.deck), (face - 0.03, kit.h - 0.03)]
        kit.add(kit.fabric, upright, slab(wedge, x, "x"))


@builds("arms")
def _arm(kit: Kit, style: Upholstery, outer: float, y: tuple[float, float]) -> None:
    """An arm on the right, its outside at x = `outer`."""
    width, top, lift = style.arm_width, style.arm_top, style.lift
    inner = outer - width
    if style.arm_kind == "rolled":
        roll = min(max(width, 0.13), top - lift)
        kit.add(kit.fabric, pad((inner, outer - 0.25 * width), y, (lift, top - roll / 3), 0.02))
        kit.add(kit.fabric, disc(roll, y, outer - roll / 2, top - roll / 2))
    elif style.arm_kind == "flared":
        upright = pad((inner - 0.01, outer - 0.3 * width), y, (lift, top), style.softness)
        kit.add(kit.fabric, upright.turned("y", style.lean * 0.7, (inner, 0, style.deck)))
    elif style.arm_kind == "sloped":
        high, low = min(top + 0.12, style.frame_top), max(top - 0.08, style.seat + 0.02)
        side = [(y[0], lift), (y[1], lift), (y[1], low - 0.04), (y[1] - 0.05, low), (y[0] + 0.12, high), (y[0], high)]
        kit.add(kit.fabric, slab(side, (inner, outer), "x"))
    elif style.arm_kind == "open":
        loop = [
            (inner + 0.02, y[0] + 0.04, 0),
            (inner + 0.02, y[0] + 0.1, top),
            (inner + 0.02, y[1] - 0.06, top),
            (inner + 0.02, y[1] - 0.03, 0),
        ]
        kit.add(kit.wood, tube(filleted(loop, style.softness * 1.5), 0.015, 4, 2))
    elif style.arm_kind != "none":
        kit.add(
            kit.fabric,
            pad((inner, outer), y, (lift, top), width / 2 if style.arm_kind == "round" else style.softness * 0.8),
        )


@builds("cushions")
def _scatter_cushions(kit: Kit, style: Upholstery, x: float, rear: float) -> None:
    side = min(kit.vary(0.4, 0.32, 0.46), kit.h - style.seat + 0.04)
    y = rear + style.frame_thickness + style.cushion_thickness + 0.08
    for end in kit.pick((), (), (), (), (-1, 1), (-1, 1), (1,), (-1,)):
        cushion = blob(side, side, 0.14, 6).turned("x", kit.vary(110, 105, 120)).turned("z", end * kit.vary(20, 0, 40))
        kit.add("accent", cushion.moved(end * max(x - side / 2, 0), y, style.seat + 0.42 * side))


def _straight(kit: Kit, style: Upholstery) -> None:
    w, d, _ = kit.size
    inner = w / 2 - style.arm_width + 0.01 * bool(style.arm_width)
    _seat_run(kit, style, (-inner, inner), (-d / 2, d / 2))
    _back_run(kit, style, (-inner, inner), -d / 2, style.arm_width * kit.pick(0.6, 0.3, 0.95))
    setback = kit.pick(0.01, 0.01, 0.03, 0.12)
    y = (-d / 2 + 0.005, d / 2 - setback)
    for side in (-1, 1):
        with kit.mirrored(side < 0):
            _arm(kit, style, w / 2, y)
    if style.arm_kind != "open":
        supports.feet(kit, w - (1.6 if setback > 0.05 else 0.5) * style.arm_width, d - 0.05, style.lift + 0.01)
    if w > 1.2:
        _scatter_cushions(kit, style, inner, -d / 2)


def sofa(kit: Kit) -> None:
    kit.loosen(1.2, 1.1, 1.16)
    kind = kit.pick(*["straight"] * 14, "tub", "framed")
    if kind == "straight":
        _straight(kit, _upholstery(kit))
    else:
        (_tub if kind == "tub" else _framed)(kit)


def banquette(kit: Kit) -> None:
    _straight(kit, _upholstery(kit, arms=False))


def corner_sofa(kit: Kit) -> None:
    """A sofa with a chaise at one end, or a second run with its own back."""
    kit.prefer(w=(2.1, 3.2), d=(1.4, 2.5), h=(0.68, 0.95))
    w, d, _ = kit.size
    style = _upholstery(kit)
    run = min(kit.vary(0.92, 0.82, 1.02), 0.65 * d, 0.45 * w)
    rear, front, left = -d / 2, -d / 2 + run, -w / 2 + style.arm_width
    backed = d > 1.85 or kit.chance(0.2)
    split = w / 2 - run
    with kit.mirrored(kit.chance(0.5)):
        _seat_run(kit, style, (left, split), (rear, front))
        _back_run(kit, style, (left, split), rear, 0.6 * style.arm_width)
        with kit.mirrored():
            _arm(kit, style, w / 2, (rear, front))
        right = w / 2 - (style.frame_thickness if backed else style.arm_width)
        _back_run(kit, style, (split, right), rear, min(w / 2 - right, 0.15))
        if backed:
            # Built as a straight run along x, then turned to stand against the east side.
            with kit.placed(lambda part: part.turned("z", 90)):
                x = (rear + style.frame_thickness, d / 2 - style.arm_width)
                _seat_run(kit, style, x, (-w / 2, -split))
                _back_run(kit, style, x, -w / 2, 0.6 * style.arm_width)
                _arm(kit, style, d / 2, (-w / 2, -split))
        else:
            _seat_run(kit, style, (split, right), (rear, d / 2))
            _arm(kit, style, w / 2, (rear, front))
        kind = (kit.pick("blocks", "blocks", "pins", "plinth"),)
        with kit.shifted(-run / 2, rear + run / 2):
            supports.feet(kit, w - run - 0.04, run - 0.04, style.lift + 0.01, kind)
        with kit.shifted((split + right) / 2):
            supports.feet(kit, right - split, d - 0.04, style.lift + 0.01, kind)
        _scatter_cushions(kit, style, min(-left, right - style.cushion_thickness), rear)


def armchair(kit: Kit) -> None:
    kit.loosen(1.18, 1.1, 1.15)
    kit.pick(*[_club] * 6, _winged, _winged, _tub, _tub, _tub, _framed, _framed, _rocker, _sprung, _swivel)(kit)


def _club(kit: Kit) -> None:
    _straight(kit, _upholstery(kit))


def _winged(kit: Kit) -> None:
    kit.prefer(w=(0.7, 0.88), h=(0.98, 1.18))
    w, d, h = kit.size
    style = _upholstery(kit)
    _straight(kit, style)
    x, reach = w / 2 - max(style.arm_width, 0.06), kit.vary(0.38, 0.3, 0.45) * d
    wing = [
        (0.02, style.seat),
        (0.7 * reach, style.seat),
        (reach, h - 0.2),
        (0.9 * reach, h - 0.07),
        (0.5 * reach, h - 0.02),
        (0.02, h - 0.02),
    ]
    kit.pair(kit.fabric, slab(wing, 0.08, "x").turned("z", -kit.vary(8, 0, 15)).moved(x, -d / 2))


def _tub(kit: Kit) -> None:
    kit.prefer(d=(0.64, 0.85), h=(0.68, 0.92))
    w, d, h = kit.size
    seat, lift = min(kit.vary(0.44, 0.38, 0.46), 0.62 * h), min(kit.pick(0.02, 0.05, 0.14, 0.22, 0.28), 0.36 * h)
    thickness = min(kit.vary(0.1, 0.05, 0.16), 0.2 * min(w, d))
    kit.add(kit.fabric, wrapped_back(kit, w, d, (lift, h), min(seat + kit.vary(0.18, 0.1, 0.3), h), thickness))
    outline = oval(0.94 * w - thickness, 0.97 * d - thickness, kit.vary(3.5, 2.6, 4.5))
    kit.add(kit.fabric, stack(outline, [(0.92, lift), (1, lift + 0.04), (1, seat - 0.03), (0.9, seat)]).moved(y=0.01))
    if lift > 0.2 and w < 1.1 and kit.chance(0.5):
        supports.star_base(kit, 0.8 * w, 0.8 * d, lift + 0.01, wheels=False)
    else:
        supports.feet(kit, 0.74 * w - thickness / 2, 0.74 * d - thickness / 2, lift + 0.02, ("legs", "splayed", "pins"))


def _framed(kit: Kit) -> None:
    """Loose cushions in a show-wood frame."""
    kit.prefer(w=(0.75 * kit.w, 0.9 * kit.w), d=(0.62, 0.85))
    w, d, h = kit.size
    seat = min(kit.vary(0.33, 0.28, 0.38), 0.45 * h)
    back = framed_chair(kit, seat, arms=0.9, lean=2.2)
    count, thickness = max(1, round(w / 0.7)), kit.vary(0.1, 0.06, 0.14)
    kit.add(
        kit.fabric,
        *(
            pad(span, (back.y, d / 2), (seat - 0.01, seat + thickness), 0.04)
            for span in divided(-w / 2 + 0.04, w / 2 - 0.04, count)
        ),
    )
    kit.add(
        kit.fabric,
        *(
            back.panel((0.1, 1.02), thickness, span).moved(y=thickness / 2 - 0.01)
            for span in divided(-0.92, 0.92, count)
        ),
    )


def _rocker(kit: Kit) -> None:
    kit.prefer(w=(0.52, 0.66), d=(0.52, 0.62), h=(0.9, 1.12))
    w, d, h = kit.size
    with kit.shifted(z=0.03):
        framed_chair(kit, min(0.4, 0.45 * h), arms=0.9, lean=1.6)
    runner = smoothed([(w / 2 - 0.03, y * d, z) for y, z in ((-0.9, 0.12), (-0.4, 0.01), (0.3, 0.0), (0.68, 0.07))])
    kit.pair(kit.wood, tube(runner, 0.02, 4, 1.3))


def _sprung(kit: Kit) -> None:
    """A slung seat between two bent frames."""
    kit.prefer(w=(0.6, 0.76), h=(0.75, 1.05))
    w, d, h = kit.size
    x, seat = w / 2 - 0.03, min(0.4, 0.5 * h)
    arm, rear = min(seat + 0.17, 0.8 * h), -0.36 * d
    frame = [(x, rear, arm - 0.04), (x, 0.45 * d, arm), (x, 0.45 * d, 0.012), (x, -0.42 * d, 0.012)]
    if kit.chance(0.5):
        frame = [(x, -d / 2, 0), (x, -0.25 * d, arm - 0.02), (x, 0.35 * d, arm), (x, 0.45 * d, 0)]
    kit.pair(kit.wood, tube(filleted(frame, kit.vary(0.1, 0.05, 0.16)), 0.012, 4, kit.vary(2.4, 1.2, 2.6)))
    kit.add(
        kit.wood,
        box(2 * x, near(0.41 * d, 0.05), near(seat - 0.06, 0.04)),
        box(2 * x, near(rear + 0.04, 0.08), near(arm - 0.05, 0.03)),
    )
    kit.add(kit.fabric, shell(kit, 2 * x, d, seat, h, kit.vary(0.07, 0.04, 0.1)))


def _swivel(kit: Kit) -> None:
    w, d, h = kit.size
    seat, thickness = min(0.42, 0.5 * h), kit.vary(0.09, 0.06, 0.12)
    kit.add(kit.fabric, shell(kit, 0.85 * w, d, seat, h, thickness))
    if kit.chance(0.7):
        supports.star_base(kit, 0.8 * w, 0.8 * d, seat - thickness, wheels=False)
    else:
        supports.pedestal(kit, 0.75 * w, 0.75 * d, seat - thickness)
    if kit.chance(0.6):
        open_arms(kit, kit.fabric, 0.44 * w, (-0.3 * d, 0.25 * d), (seat - thickness / 2, seat + 0.17), "tee")


def ottoman(kit: Kit) -> None:
    kit.loosen(1.4, 1.2, 1.1)
    w, d, h = kit.size
    lift = h * kit.pick(0.2, 0.05, 0.1, 0.4, 0.6)
    if kit.chance(0.35):
        kit.add(kit.fabric, stack(oval(w, d), [(0.85, 0), (1, 0.15 * h), (1, 0.85 * h), (0.85, h)]))
    else:
        kit.add(kit.fabric, pad(w, d, (lift, h), kit.vary(0.04, 0.02, 0.07)))
        supports.feet(kit, w - 0.03, d - 0.03, lift + 0.01)


def bean_bag(kit: Kit) -> None:
    w, d, h = kit.size
    kit.add(
        kit.fabric, stack(oval(w, d), [(0.75, 0), (0.97, 0.12 * h), (1, 0.3 * h), (0.85, 0.5 * h), (0.45, 0.58 * h)])
    )
    kit.add(kit.fabric, blob(0.85 * w, (-d / 2, kit.vary(0.05, 0, 0.15) * d), (0.05 * h, h)))
