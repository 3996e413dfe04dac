"""Lamps that stand, hang or fix to a wall."""

from roomwright.catalog.curves import oval, rectangle, smoothed
from roomwright.catalog.families import supports
from roomwright.catalog.kit import Kit, builds
from roomwright.catalog.solids import Solid, blob, box, hollow, lathe, post, slab, stack, tube

# (share of the radius, share of the height), from the bottom up.
_SHADES: dict[str, list[tuple[float, float]]] = {
    "empire": [(1, 0), (0.7, 1)],
    "drum": [(1, 0), (1, 1)],
    "cone": [(1, 0), (0.42, 1)],
    "bell": [(1, 0), (0.72, 0.25), (0.52, 0.6), (0.45, 1)],
    "dome": [(1, 0), (0.95, 0.3), (0.78, 0.62), (0.48, 0.88), (0.1, 1)],
    "coolie": [(1, 0), (0.25, 0.65), (0.15, 1)],
    "globe": [(0.15, 0), (0.65, 0.12), (0.93, 0.32), (1, 0.5), (0.93, 0.68), (0.65, 0.88), (0.15, 1)],
    "bowl": [(0.1, 0), (0.5, 0.2), (0.82, 0.55), (1, 1)],
}
_BODIES = (
    [(0.5, 0), (1.15, 0.35), (0.8, 0.7), (0.2, 0.85), (0.2, 1)],
    [(0.9, 0), (0.5, 0.1), (1.1, 0.7), (0.6, 0.9), (0.2, 1)],
    [(1, 0), (0.8, 0.2), (0.3, 0.8), (0.2, 1)],
    [(0.7, 0), (0.7, 0.1), (0.7, 0.9), (0.7, 1)],
    [(0.6, 0), (1.3, 0.25), (0.2, 0.52), (1, 0.75), (0.2, 1)],
)


@builds("shade")
def _shade(kit: Kit, kind: str, width: float, z: tuple[float, float]) -> list[Solid]:
    """A shade about the z axis, with the spokes that join it to a stem there."""
    square = kind in ("drum", "empire") and kit.chance(0.18)
    outline = rectangle(width, width) if square else oval(width, width, count=20)
    profile = [(radius, z[0] + (z[1] - z[0]) * height) for radius, height in _SHADES[kind]]
    if kind == "globe":
        return [stack(outline, profile)]
    if kind in ("bowl", "dome", "coolie"):
        return [hollow(outline, profile if kind == "bowl" else profile[::-1], 0.006)]
    across, level = width * profile[-1][0] - 0.004, (z[1] - 0.012, z[1] - 0.006)
    return [hollow(outline, profile, 0.005, floor=False), box(across, 0.005, level), box(0.005, across, level)]


@builds("base")
def _base(kit: Kit, radius: float) -> None:
    thickness = kit.vary(0.025, 0.012, 0.04)
    kind = kit.pick("disc", "disc", "dome", "flare", "plate")
    if kind == "plate":
        kit.add(kit.metal, box(1.7 * radius, 1.7 * radius, (0, thickness)))
        return
    rise = {"disc": [(0.95, 1.0)], "dome": [(0.8, 1.3), (0.45, 1.9), (0.1, 2.1)], "flare": [(0.4, 1.2), (0.08, 4.0)]}
    kit.add(
        kit.metal,
        lathe([(radius, 0), (radius, 0.6 * thickness), *((radius * r, thickness * z) for r, z in rise[kind])], 20),
    )


def lamp(kit: Kit) -> None:
    kit.loosen(1.3, 1.3, 1.2)
    w, _, h = kit.size
    standing = h > 0.95
    kind = kit.pick(
        *(
            ("stem",) * 5 + ("tripod", "tripod", "arc", "branches", "jointed", "column")
            if standing
            else ("body",) * 4 + ("stem",) * 4 + ("tripod", "column", "jointed", "arc")
        )
    )
    if kind in ("arc", "jointed"):
        _reaching(kit, kind, w * kit.vary(1.5, 1.2, 3 if kind == "arc" and standing else 1.8) if kit.free else kit.d)
        return
    if kind == "branches":
        _branches(kit)
        return
    if kind == "column":
        bottom = h * kit.vary(0.1, 0.04, 0.3)
        kit.add("shade", *_shade(kit, kit.pick("drum", "drum", "globe"), w * kit.vary(0.6, 0.5, 0.8), (bottom, h)))
        _base(kit, 0.3 * w)
        kit.add(kit.metal, lathe([(0.01, 0), (0.01, h - 0.008)], 6))
        return
    shape = kit.pick(
        "empire", "empire", "drum", "drum", "cone", "bell", "dome", "globe", "bowl" if standing else "coolie"
    )
    tall = w * {"globe": 0.95, "bowl": 0.35, "dome": 0.5, "coolie": 0.45}.get(shape, kit.vary(0.68, 0.5, 0.95))
    neck, girth = h - min(tall, 0.6 * h), kit.vary(0.011, 0.007, 0.016)
    kit.add("shade", *_shade(kit, shape, w, (neck, h)))
    hub = neck * kit.vary(0.9, 0.35 if standing else 0.8, 0.97) if kind == "tripod" else 0.0
    kit.add(
        kit.metal,
        lathe(
            [
                (girth, hub),
                (girth, neck + 0.01),
                (0.004, neck + 0.012),
                (0.004, neck + 0.015 if shape == "bowl" else h - 0.004),
            ],
            8,
        ),
    )
    if shape not in ("bowl", "globe"):
        kit.add("paint", blob(0.05, 0.05, (neck + 0.2 * (h - neck), neck + 0.6 * (h - neck)), count=8))
    if kind == "tripod":
        kit.around(
            kit.wood,
            3,
            post([(0, w * kit.vary(0.55, 0.4, 0.75), 0), (0, girth, hub + 0.02)], [girth, girth * 1.3], kit.pick(8, 4)),
        )
    elif kind == "body":
        radius = w * kit.vary(0.27, 0.18, 0.36)
        kit.add("ceramic", lathe(smoothed(kit.pick(*_BODIES), 1) * (radius, 0.92 * neck), kit.pick(16, 16, 16, 4)))
    else:
        _base(kit, w * kit.vary(0.34, 0.25, 0.42))
        if kit.chance(0.25):
            kit.add(kit.wood, supports.turning(kit, (0, 0, 0.01), (0, 0, neck), girth * 2.2))


def _reaching(kit: Kit, kind: str, depth: float) -> None:
    """A head held out in front of the base, on a curved or a jointed arm."""
    h = kit.h
    head = min(kit.w * kit.vary(0.9, 0.55, 0.95), 0.6 * depth, 0.45 * h)
    radius, girth = min(0.45 * kit.w, 0.3 * depth), 0.006 + 0.003 * h
    _base(kit, radius)
    reach = depth - radius - head / 2
    if kind == "arc":
        tip = (0, reach, h * kit.vary(0.9, 0.82, 0.95))
        kit.add(
            kit.metal,
            tube(
                smoothed([(0, 0, 0.01), (0, 0, 0.6 * h), (0, 0.1 * reach, h), (0, 0.9 * reach, 1.02 * h), tip]),
                girth,
                6,
            ),
        )
    else:
        elbow, tip = (
            (0, -radius * kit.vary(0.8, 0, 1.2), h * kit.vary(0.6, 0.5, 0.8)),
            (0, reach * 0.85, h - 0.1 * head),
        )
        kit.add(kit.metal, tube([(0, 0, 0.01), elbow], girth, 6), tube([elbow, tip], girth, 6))
        kit.add(kit.metal, slab(oval(4 * girth, 4 * girth, count=8), 3 * girth, "x").moved(*elbow))
    tilt = kit.vary(20, 0, 45) * (kind == "jointed")
    shades = _shade(
        kit, kit.pick("dome", "dome", "cone", "coolie", "drum", "bell"), head, (-head * kit.vary(0.7, 0.5, 0.95), 0.01)
    )
    kit.add(kit.metal, *(solid.turned("x", tilt).moved(*tip) for solid in shades))


def _branches(kit: Kit) -> None:
    w, _, h = kit.size
    _base(kit, 0.35 * w)
    kit.add(kit.metal, lathe([(0.012, 0), (0.012, 0.92 * h)], 8))
    count, drop, head = kit.count(3, 2, 5), kit.pick(0, 0.06, 0.1) * h, 0.36 * w
    shades = _shade(kit, kit.pick("globe", "bowl", "cone", "drum"), head, (0, head))
    for index in range(count):
        z = h - head - index * drop
        arm = tube(
            smoothed(
                [(0, 0, z - 0.15), (0, 0.36 * w, z - 0.12), (0, 0.36 * w, z + 0.02), (0, 0.36 * w, z + head - 0.008)], 1
            ),
            0.007,
            6,
        )
        kit.add(kit.metal, arm.turned("z", 360 * index / count))
        kit.add("shade", *(solid.moved(0, 0.36 * w, z).turned("z", 360 * index / count) for solid in shades))


def desk_lamp(kit: Kit) -> None:
    kit.loosen(1.15, 1.25, 1.25)
    _reaching(kit, kit.pick("jointed", "jointed", "arc"), kit.d)


def _flex(kit: Kit, bottom: float) -> None:
    kit.add(
        kit.metal, lathe([(0.005, bottom), (0.005, kit.h - 0.01)], 6), lathe([(0.04, kit.h - 0.03), (0.055, kit.h)], 12)
    )


def pendant(kit: Kit) -> None:
    kit.loosen(1.5, 1.5, 1.3)
    w, _, h = kit.size
    kind = kit.pick("dome", *_SHADES)
    top = min(w * (0.95 if kind == "globe" else kit.vary(0.55, 0.35, 0.9)), 0.75 * h)
    kit.add("shade", *_shade(kit, kind, w, (0, top)))
    _flex(kit, 0.003 if kind == "bowl" else top - 0.012)


def chandelier(kit: Kit) -> None:
    w, _, h = kit.size
    head, level = w * kit.vary(0.18, 0.12, 0.22), h * kit.vary(0.3, 0.2, 0.4)
    reach, count = (w - head) / 2, kit.count(6, 3, 6)
    _flex(kit, 0.4 * h)
    kit.add("brass", supports.turning(kit, (0, 0, 0), (0, 0, 0.55 * h), 0.035))
    arm = smoothed(
        [(0, 0, 0.8 * level), (0, reach / 2, 0.1 * level), (0, reach, 0.3 * level), (0, reach, level + 0.02)]
    )
    kit.around("brass", count, tube(arm, 0.007, 6))
    kit.around(
        "shade",
        count,
        *(solid.moved(y=reach) for solid in _shade(kit, kit.pick("bowl", "globe"), head, (level, level + head))),
    )


def ceiling_light(kit: Kit) -> None:
    w, d, h = kit.size
    kit.add(
        "shade", stack(oval(w, d), [(0.95 * radius, 0.8 * h * z) for radius, z in _SHADES[kit.pick("bowl", "drum")]])
    )
    kit.add("paint", slab(oval(w, d), (0.78 * h, h)))


def wall_lamp(kit: Kit) -> None:
    w, d, h = kit.size
    head = min(w, 0.85 * d)
    y = d / 2 - head / 2
    kit.add(kit.metal, slab(oval(0.5 * w, 0.4 * h), (-d / 2, -d / 2 + 0.015), "y").moved(z=0.2 * h))
    kit.add(
        kit.metal,
        tube(
            smoothed([(0, -d / 2 + 0.01, 0.2 * h), (0, y, 0.15 * h), (0, y, 0.5 * h), (0, y, h - 0.008)], 1), 0.007, 6
        ),
    )
    kit.add(
        "shade",
        *(solid.moved(y=y) for solid in _shade(kit, kit.pick("empire", "drum", "globe", "bell"), head, (0.42 * h, h))),
    )
