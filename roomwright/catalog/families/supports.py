"""What furniture stands on. Each support fills a `width` by `depth` plan about the origin, up to `top`."""

import numpy as np

from roomwright.catalog.curves import filleted, oval, points, rectangle, smoothed, spaced, stacked, there_and_back
from roomwright.catalog.kit import Kit, builds
from roomwright.catalog.solids import Solid, blob, box, hoop, lathe, near, post, slab, stack, tube

Point = tuple[float, float, float]

# (share of the height, share of the radius), from the floor up.
_TURNINGS = (
    [(0, 0.45), (0.06, 0.7), (0.12, 0.45), (0.55, 1), (0.68, 0.55), (0.74, 1.05), (0.8, 0.7), (0.84, 1), (1, 1)],
    [(0, 0.6), (0.25, 0.8), (0.3, 0.5), (0.4, 1.1), (0.6, 1.1), (0.7, 0.5), (0.78, 1), (1, 0.9)],
    [(0, 0.5), (0.3, 0.9), (0.6, 1), (1, 0.65)],
)
WOODEN_LEGS = (*("tapered", "square", "square", "round", "cone") * 3, "turned", "turned", "cabriole", "sabre")


def turning(kit: Kit, foot: Point, top: Point, radius: float, sides: int = 8) -> Solid:
    """A spindle with beads and hollows."""
    along, girth = points(kit.pick(*_TURNINGS)).T
    return post(points(foot) + along[:, None] * (points(top) - foot), radius * girth, sides)


def leg(kit: Kit, kind: str, foot: Point, top: Point, radius: float) -> Solid:
    """One leg. The curved kinds bow away from the origin."""
    if kind == "turned":
        return turning(kit, foot, top, radius * 1.2)
    if kind in ("cabriole", "sabre"):
        along = np.linspace(0, 1, 7)
        bow = [0.6, -0.2, -0.5, -0.2, 0.5, 0.8, 0] if kind == "cabriole" else [0.8, 0, -0.5, -0.7, -0.6, -0.3, 0]
        outward = np.sign(top) * (1, 1, 0) * min(radius * 1.1, 0.08 * top[2])
        path = points(foot) + along[:, None] * (points(top) - foot) + points(bow)[:, None] * outward
        return post(path, radius * (0.55 + 0.55 * along**1.5), 8 if kind == "cabriole" else 4)
    taper = kit.vary(0.7, 0.5, 0.8) if kind in ("tapered", "cone") else 1.0
    return post([foot, top], [radius * taper, radius], 4 if kind in ("square", "tapered") else 10)


@builds("base")
def four_legs(
    kit: Kit, width: float, depth: float, top: float, radius: float, *, splay: float = 0.0, braced: float = 0.0
) -> tuple[float, float]:
    """Legs whose tops are `splay` inside their feet, with stretchers by chance `braced`. Returns a top's x and y."""
    kind = kit.pick(*WOODEN_LEGS)
    x, y = width / 2 - radius, depth / 2 - radius
    foot, head = (x, y, 0.0), (max(x - splay, 0.4 * x), max(y - splay, 0.4 * y), top)
    material = kit.wood if radius > 0.014 else kit.metal
    kit.quad(material, leg(kit, kind, foot, head, radius))
    if kit.chance(braced) and kind != "cabriole":
        stretchers(kit, material, foot, head, radius * 0.55, 4 if kind in ("square", "tapered") else 6)
    return head[0], head[1]


@builds("base")
def stretchers(kit: Kit, material: str, foot: Point, head: Point, radius: float, sides: int) -> None:
    """Bars between four legs, of which the front right one runs from `foot` to `head`."""
    share = kit.vary(0.35, 0.18, 0.55)
    pattern = kit.pick("h", "h", "box", "box", "stepped", "double", "sides", "cross")
    for level in (share, share + 0.25) if pattern == "double" else (share,):
        x, y, z = points(foot) + level * (points(head) - foot)
        if pattern == "cross":
            kit.pair(material, tube([(x, y, z), (-x, -y, z)], radius, sides))
            continue
        kit.pair(material, tube([(x, -y, z), (x, y, z)], radius, sides))
        if pattern == "stepped":
            x, y, z = points(foot) + (level + 0.15) * (points(head) - foot)
        offsets = {"h": [0.0], "sides": []}.get(pattern, [-y, y])
        kit.add(material, *(tube([(-x, offset, z), (x, offset, z)], radius, sides) for offset in offsets))


def apron(kit: Kit, x: float, y: float, z: tuple[float, float]) -> None:
    """Rails between leg tops at (±x, ±y)."""
    kit.pair(kit.wood, box(near(x, 0.02), 2 * y, z))
    kit.add(kit.wood, box(2 * x, near(y, 0.02), z), box(2 * x, near(-y, 0.02), z))


@builds("base")
def hairpins(kit: Kit, width: float, depth: float, top: float) -> None:
    x, y, inset = width / 2, depth / 2, min(0.12, 0.25 * min(width, depth))
    heads = [(x - inset, y - 0.2 * inset, top), (x - 0.2 * inset, y - inset, top)]
    kit.quad(kit.metal, *(tube([head, (x, y, 0.003)], 0.006, 6) for head in heads))


@builds("base")
def sled(kit: Kit, width: float, depth: float, top: float) -> None:
    """A loop at each side, running along the floor."""
    radius = kit.vary(0.01, 0.007, 0.016)
    x, y, lean = width / 2 - radius, depth / 2 - radius, kit.vary(0.9, 0.7, 1)
    path = [(x * lean, y * lean, top), (x, y, radius), (x, -y, radius), (x * lean, -y * lean, top)]
    kit.pair(kit.metal, tube(filleted(path, kit.vary(0.04, 0.025, 0.08)), radius, kit.pick(8, 8, 4)))
    kit.add(kit.metal, *(box(2 * x * lean, near(end * y * lean, 2 * radius), near(top, 2 * radius)) for end in (-1, 1)))


@builds("base")
def cantilever(kit: Kit, width: float, depth: float, top: float) -> None:
    """One bent pipe with no rear legs."""
    radius = kit.vary(0.012, 0.01, 0.015)
    x, y = width / 2 - radius, depth / 2 - radius
    half = [(x, -y, top), (x, y, top), (x, y, radius), (x, -y, radius)]
    kit.add("metal", tube(filleted(there_and_back(half), kit.vary(0.06, 0.04, 0.1)), radius))
    kit.add("metal", box(2 * x, near(0, 0.03), near(top, 0.015)))


@builds("base")
def pipe_legs(kit: Kit, width: float, depth: float, top: float) -> None:
    """Two pipes bent into arches, side by side or crossing."""
    radius = kit.vary(0.011, 0.008, 0.014)
    x, y, lean = width / 2 - radius, depth / 2 - radius, kit.vary(0.85, 0.6, 0.95)
    far = kit.pick(1, -1)
    path = [(x, y, 0), (x * lean, y * lean, top - radius), (far * x * lean, -y * lean, top - radius), (far * x, -y, 0)]
    kit.pair(kit.metal, tube(filleted(path, 0.05), radius))
    if far == 1:
        kit.add(kit.metal, box(2 * x * lean, y, (top - radius, top + 0.005)))


@builds("base")
def crossed(kit: Kit, width: float, depth: float, top: float, radius: float = 0.014) -> None:
    """An X at each side, as on folding furniture."""
    x, y = width / 2 - radius, depth / 2 - radius
    material, sides = (kit.wood, 4) if radius > 0.013 else (kit.metal, 8)
    kit.quad(material, post([(x, y, 0), (x, -0.85 * y, top)], radius, sides))
    rails = kit.pick([(0.075 * y, top / 2)], [(end * 0.72 * y, 0.15 * top) for end in (-1, 1)])
    rails += [(end * 0.82 * y, top - radius) for end in (-1, 1)]
    kit.add(material, *(tube([(-x, at, z), (x, at, z)], 0.8 * radius, sides) for at, z in rails))


@builds("base")
def star_base(kit: Kit, width: float, depth: float, top: float, wheels: bool | None = None) -> None:
    """A swivel column on spokes, with or without castors."""
    wheels = kit.chance(0.4) if wheels is None else wheels
    spokes = kit.pick(5, 5, 5, 5, 4) if wheels else kit.pick(4, 4, 5)
    reach = (width + depth) / 4 - 0.02
    tip = kit.vary(0.07, 0.06, 0.085) if wheels else 0.014
    hub = min(tip + kit.vary(0.04, 0.0, 0.11), 0.6 * top)
    girth, start = kit.vary(0.018, 0.012, 0.022), kit.pick(0, 180 / spokes, kit.vary(0, 0, 72))
    spoke = [(0, 0, hub), (0, reach / 2, (hub + tip) / 2 + kit.vary(0.005, 0, 0.02)), (0, reach, tip)]
    kit.around(kit.metal, spokes, tube(spoke, [girth * 1.2, girth, 0.013], kit.pick(6, 4), 1.2), start=start)
    if wheels:
        wheel = slab(oval(0.055, 0.055, count=10) + points((reach - 0.01, 0.0275)), 0.045, "x")
        kit.around("black", spokes, wheel, box(0.014, near(reach - 0.008, 0.014), (0.04, tip)), start=start)
    sleeve, joint = kit.vary(0.028, 0.02, 0.036), (hub + top) / 2
    kit.add(kit.metal, lathe([(sleeve, max(hub - 0.04, 0)), (sleeve, joint)], 10), box(0.17, 0.2, (top - 0.03, top)))
    kit.add("metal", lathe([(0.016, hub), (0.016, top)], 8))


@builds("base")
def pedestal(kit: Kit, width: float, depth: float, top: float, girth: float = 0.035) -> None:
    """A central column on a disc, a trumpet, a plate, or feet."""
    reach = min(width, depth) / 2
    kind = kit.pick("disc", "disc", "trumpet", "trumpet", "plate", "cross", "claw", "claw")
    material = kit.wood if kind == "claw" else kit.metal
    if kind == "trumpet":
        flare = [(reach, 0.012), (girth, 0.05 * top), (girth * 0.7, 0.6 * top), (girth, 0.9 * top), (reach / 2, top)]
        kit.add("paint", lathe([(reach, 0), *smoothed(flare, 1)], 20))
        return
    hub = kit.vary(0.3, 0.2, 0.45) * top if kind == "claw" else 0.0
    if kind == "claw":
        curve = kit.pick((0.6, 1.0, 0.7, 0.15), (0.3, 0.4, 0.7, 0.1), (0.6, 1.0, 0.9, 0.6))
        path = smoothed(
            [
                (0, 0, hub),
                (0, curve[0] * reach, curve[1] * hub),
                (0, curve[2] * reach, curve[3] * hub + 0.02),
                (0, reach, 0.012),
            ],
            1,
        )
        foot = tube(path, np.linspace(min(girth, 0.035), 0.014, len(path)), 4, 0.8)
        kit.around(material, kit.pick(3, 4, 4), foot, start=kit.pick(0, 45))
        kit.add(material, turning(kit, (0, 0, 0.7 * hub), (0, 0, top), 1.5 * girth, 12))
    else:
        kit.add(material, post([(0, 0, 0.01), (0, 0, top)], girth, 4 if kind == "plate" and kit.chance(0.6) else 14))
    if kind == "disc":
        kit.add(material, lathe([(reach, 0), (reach, 0.012), (girth, kit.vary(0.03, 0.02, 0.06))], 24))
    elif kind == "plate":
        kit.add(material, box(0.9 * width, 0.9 * depth, (0, kit.vary(0.02, 0.012, 0.05))))
    elif kind == "cross":
        foot = slab([(0, 0), (reach, 0), (reach, 0.02), (0, kit.vary(0.04, 0.025, 0.08))], 1.2 * girth, "x")
        kit.around(material, 4, foot, start=kit.pick(0, 45))
    kit.add(material, box(0.8 * reach, 0.8 * reach, (top - 0.012, top)))


@builds("base")
def radial_legs(kit: Kit, width: float, top: float, radius: float, braced: float = 0.0) -> None:
    """Three or four splayed legs under something round, by chance `braced` with a ring."""
    count, reach = kit.pick(4, 4, 3), width / 2 - radius
    head = reach * kit.vary(0.7, 0.45, 0.9)
    material, start = kit.wood if radius > 0.013 else kit.metal, 45 if count == 4 else 0
    kit.around(
        material, count, leg(kit, kit.pick("cone", *WOODEN_LEGS), (0, reach, 0), (0, head, top), radius), start=start
    )
    if kit.chance(braced, default=braced > 0.7):
        share = kit.vary(0.35, 0.25, 0.5)
        span = 2 * (reach + share * (head - reach))
        ring = oval(span, span, count=kit.pick(24, count))
        kit.add(material, hoop(ring, share * top, 0.55 * radius + 0.002).turned("z", 90 + start))


@builds("base")
def end_panels(kit: Kit, width: float, depth: float, top: float, thickness: float) -> None:
    kit.pair(kit.wood, box((width / 2 - thickness, width / 2), depth, (0, top)))


@builds("base")
def end_frames(kit: Kit, width: float, depth: float, top: float, bar: float, caged: bool = False) -> None:
    """A closed loop of bar at each end; `caged` joins the two along the floor and the top."""
    x, y = width / 2 - bar / 2, depth / 2 - bar / 2
    foot, head = kit.pick((y, y), (y, y), (y, y), (y, 0.7 * y), (0.6 * y, y))
    kit.quad(kit.metal, post([(x, foot, 0), (x, head, top)], bar / 2, 4))
    kit.pair(kit.metal, box(near(x, bar), 2 * foot, (0, bar)), box(near(x, bar), 2 * head, (top - bar, top)))
    if caged:
        for y, z in ((foot, bar / 2), (head, top - bar / 2)):
            kit.add(kit.metal, *(box(2 * x, near(side * y, bar), near(z, bar)) for side in (-1, 1)))


@builds("base")
def trestles(kit: Kit, width: float, depth: float, top: float) -> None:
    """Two ends shaped like an I or an A, usually tied by a beam."""
    x, y, bar = width / 2 - 0.04, depth / 2, kit.vary(0.05, 0.03, 0.08)
    kind, tie = kit.pick("post", "board", "posts", "a", "sawhorse"), kit.vary(0.3, 0.2, 0.7) * top
    material = kit.wood if bar > 0.04 else kit.metal
    kit.pair(material, box(near(x, bar), 1.8 * y, (top - bar * 0.7, top)))
    if kind == "sawhorse":
        spread = min(0.25 * top, 0.2 * width)
        kit.quad(
            material, *(post([(x + side * spread, 0.85 * y, 0), (x, 0.8 * y, top)], bar / 3, 4) for side in (-1, 0.6))
        )
        return
    if kind == "a":
        kit.quad(material, post([(x, y - bar / 2, 0), (x, 0.35 * y, top)], bar / 2, 4))
        kit.pair(material, box(near(x, 0.7 * bar), 2 * y * (1 - 0.65 * tie / top) - bar, near(tie, bar)))
    else:
        kit.pair(
            material,
            slab([(-y, 0), (y, 0), (y, bar / 2), (y / 3, bar), (-y / 3, bar), (-y, bar / 2)], near(x, bar), "x"),
        )
        breadth = bar * 1.3 if kind == "post" else depth * kit.vary(0.4, 0.25, 0.6)
        if kind == "posts":
            kit.quad(material, box(near(x, 0.8 * bar), near(breadth / 2, bar), (0, top)))
            kit.pair(material, box(near(x, 0.6 * bar), breadth, near(tie, bar)))
        else:
            waist = kit.pick(1, 1, 0.55, 1.3)
            levels = stacked([1, waist, 1], [0.01, top / 2, top])
            kit.pair(material, stack(rectangle(0.7 * bar, breadth), levels).moved(x))
    if kit.chance(0.8, default=True):
        kit.add(material, box(2 * x, 0.03, near(tie, 1.3 * bar)))


@builds("base")
def end_supports(kit: Kit, kind: str, width: float, depth: float, top: float) -> None:
    """`kind` is frames, crossed, hairpins, sled or trestles."""
    if kind == "frames":
        caged = kit.category.use == "none" and kit.chance(0.5)
        end_frames(kit, width, depth, top, kit.vary(0.03, 0.018, 0.06), caged)
    elif kind == "crossed":
        crossed(kit, width, depth, top, kit.vary(0.025, 0.012, 0.04))
    else:
        {"hairpins": hairpins, "sled": sled, "trestles": trestles}[kind](kit, width, depth, top)


@builds("base")
def feet(kit: Kit, width: float, depth: float, top: float, kinds: tuple[str, ...] = ()) -> None:
    """Short supports under a sofa, a bed or a cabinet."""
    kind = kit.pick(
        *(kinds or ("legs", "legs", "legs", "splayed", "blocks", "blocks", "pins", "plinth", "runners", "buns"))
    )
    if kind == "plinth" and top < 0.13:
        inset = kit.vary(0.06, 0.0, 0.12)
        kit.add("dark_wood", box(width - inset, depth - inset, (0, top)))
    elif kind == "runners" and top > 0.06:
        end_frames(kit, width - 0.08, depth - 0.06, top, 0.02)
    elif kind == "buns" and top < 0.1:
        kit.quad(kit.wood, blob(near(width / 2 - 0.06, 0.09), near(depth / 2 - 0.06, 0.09), (0, top + 0.01), count=8))
    else:
        radius = {"blocks": kit.vary(0.03, 0.025, 0.045), "pins": 0.012}.get(kind, 0.024)
        inset, splay = kit.vary(0.05, 0.01, 0.12), 0.3 * top * (kind == "splayed")
        shape = "square" if kind == "blocks" else kit.pick("cone", "round") if top < 0.1 else kit.pick(*WOODEN_LEGS)
        x, y = (width - inset) / 2 - radius, (depth - inset) / 2 - radius
        material = kit.metal if kind == "pins" else kit.wood
        kit.quad(material, leg(kit, shape, (x, y, 0), (x - splay, y - splay, top + 0.005), radius))
        if width > 1.7 and kit.chance(0.3):
            kit.add(material, *(post([(0, at, 0), (0, at, top)], 0.8 * radius) for at in spaced(-3 * y, 3 * y, 2)))
