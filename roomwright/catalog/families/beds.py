"""Beds, bunks and cribs. The head is at -y."""

from roomwright.catalog.curves import divided, filleted, spaced, there_and_back
from roomwright.catalog.families import supports
from roomwright.catalog.families.backs import Back, infill
from roomwright.catalog.kit import Kit, Range, builds
from roomwright.catalog.solids import blob, box, near, pad, post, tube


def bed(kit: Kit) -> None:
    kind = kit.pick(
        "panel",
        "panel",
        "panel",
        "padded",
        "padded",
        "posts",
        "posts",
        "posts",
        "metal",
        "platform",
        "sleigh",
        "bare",
        "canopy",
    )
    tall = {"bare": (0.5, 0.72), "platform": (0.6, 0.95), "canopy": (1.9, 2.25), "padded": (0.9, 1.4)}
    kit.prefer(d=(1.98, 2.25), h=tall.get(kind, (0.75, 1.3)))
    w, d, h = kit.size
    if (kind == "bare" and h > 0.8) or (kind == "canopy" and h < 1.6):
        kind = "panel"
    sleep = min(kit.vary(0.52, 0.42, 0.64) * (0.75 if kind == "platform" else 1), h - min(0.14, 0.25 * h))
    deck = max(sleep - kit.vary(0.2, 0.14, 0.26), 0.4 * sleep)
    lift = deck * kit.pick(0.45, 0.05, 0.15, 0.45, 0.6, 0.7)
    head = {"bare": 0.0, "padded": kit.vary(0.1, 0.07, 0.16), "sleigh": 0.15}.get(kind, 0.05)
    ledge = kit.vary(0.1, 0.06, 0.16) if kind == "platform" else kit.vary(0.03, 0.015, 0.05)
    material = {"padded": kit.fabric, "bare": kit.fabric, "metal": kit.metal}.get(kind, kit.wood)
    rear, front = -d / 2 + head, d / 2 - (0.1 if kind == "sleigh" else 0.005)
    if kind == "metal":
        lift = deck - 0.05
    kit.add(material, box(w - 0.01, (rear - head / 2, front), (lift, deck + 0.01)))
    _bedding(kit, w - 2 * ledge, (rear, front - max(ledge, 0.04)), (deck, sleep), h)
    foot = min(kit.pick(deck, deck, sleep + 0.04, sleep + kit.vary(0.2, 0.1, 0.3)), h * 0.85)
    if kind in ("posts", "metal", "canopy"):
        _posted_ends(kit, material, kind, deck, foot)
        return
    supports.feet(kit, w - 0.02, d - 0.2, lift + 0.005, ("blocks", "blocks", "legs", "plinth"))
    if kind == "padded":
        count = kit.pick(1, 1, 2, 6)
        kit.add(
            material,
            *(pad(span, (-d / 2, rear + 0.01), (lift / 2, h), 0.04) for span in divided(-w / 2, w / 2, count, -0.015)),
        )
    elif kind != "bare":
        rake, crown = 0.12 if kind == "sleigh" else kit.pick(0, 0, 0, 0.08), kit.pick(0, 0, 0, 0.12)
        kit.add(material, Back(w, rear - 0.02, kit.pick(0, lift), h, rake, crown=crown).panel((0, 1), 0.034))
        if foot > deck and kind != "platform":
            kit.add(
                material,
                Back(w, -front + 0.012, 0, foot, rake * 0.7, crown=crown / 2).panel((0, 1), 0.034).scaled(y=-1),
            )


@builds("ends")
def _posted_ends(kit: Kit, material: str, kind: str, deck: float, foot: float) -> None:
    w, d, h = kit.size
    radius = kit.vary(0.016, 0.013, 0.02) if kind == "metal" else kit.vary(0.03, 0.022, 0.04)
    x, y, sides = w / 2 - radius, d / 2 - radius, 8 if kind == "metal" else kit.pick(4, 4, 10)
    pattern = (
        kit.pick("spindles", "spindles", "rails")
        if kind == "metal"
        else kit.pick("slats", "rails", "board", "board", "spindles", "cross"),
    )
    crown, bent = kit.pick(0, 0, 0.1), kind == "metal" and kit.chance(0.5)
    for at, top in ((-y, 0.55 * h if kind == "canopy" else h), (y, foot)):
        if bent:
            kit.add(material, tube(filleted(there_and_back([(x, at, 0), (x, at, top)]), 0.12), radius))
        else:
            kit.pair(material, post([(x, at, 0), (x, at, h if kind == "canopy" else top)], radius, sides))
        if top > deck + 0.15:
            infill(kit, Back(2 * x, at, deck, top - 0.02, crown=crown * (top - deck)), material, pattern)
    if kind == "canopy":
        supports.apron(kit, x, y, (h - 0.05, h))


@builds("bedding")
def _bedding(kit: Kit, width: float, y: Range, z: Range, ceiling: float) -> None:
    """A mattress over `z`, usually with a duvet and pillows, all below `ceiling`."""
    length, top = y[1] - y[0], z[1]
    kit.add("linen", pad(width, y, (z[0] - 0.01, top), kit.vary(0.04, 0.025, 0.07)))
    if kit.chance(0.75, default=True):
        start, loft = y[0] + length * kit.vary(0.28, 0.2, 0.4), min(kit.vary(0.03, 0.015, 0.07), (ceiling - top) / 2)
        hem, drape = kit.pick(z[0] + 0.03, z[0] + 0.03, 0.5 * z[0]), kit.vary(0.03, 0.02, 0.1)
        kit.add(kit.fabric, pad(width + drape, (start, y[1] + 0.02), (hem, top + loft), kit.vary(0.05, 0.04, 0.1)))
        if kit.chance(0.5, default=True):
            kit.add(
                "linen",
                pad(
                    width + drape + 0.01, (start - 0.01, start + 0.12 * length), (z[0] + 0.05, top + loft + 0.015), 0.05
                ),
            )
    if kit.chance(0.88, default=True):
        thickness, deep = (
            min(kit.vary(0.15, 0.1, 0.2), ceiling - top + 0.03),
            min(kit.vary(0.42, 0.34, 0.5), 0.25 * length),
        )
        tilt = kit.pick(8, 0, 0, 20, 45) if ceiling - top > 0.4 else 0
        for span in divided(-0.46 * width, 0.46 * width, 2 if width > 1.2 else 1, 0.05):
            pillow = blob(near(sum(span) / 2, min(span[1] - span[0], 0.75)), (-deep, 0), (0, thickness), 6)
            pillow = pillow.turned("x", -tilt)
            _, rear, underside = pillow.vertices.min(axis=0)
            kit.add("linen", pillow.moved(y=y[0] + 0.01 - rear, z=top - 0.035 - underside))


def bunk_bed(kit: Kit) -> None:
    with kit.mirrored(kit.chance(0.5)):
        _bunks(kit)


def _bunks(kit: Kit) -> None:
    kit.prefer(w=(0.92, 1.15), d=(1.98, 2.12), h=(1.45, 1.95))
    w, d, h = kit.size
    radius = kit.vary(0.028, 0.018, 0.036)
    material, sides = (kit.metal, 8) if radius < 0.022 else (kit.wood, 4)
    x, y = w / 2 - radius - 0.02, d / 2 - radius
    kit.quad(material, post([(x, y, 0), (x, y, h)], radius, sides))
    upper, rails = h * kit.vary(0.76, 0.72, 0.8), kit.count(2, 1, 3)
    for deck in (upper,) if kit.chance(0.2) else (h * kit.vary(0.19, 0.14, 0.22), upper):
        guard = deck + h - upper
        kit.add(material, box(2 * x + 0.02, 2 * y + 0.02, (deck - 3 * radius, deck)))
        _bedding(kit, 2 * x - 0.09, (-y + 0.02, y - 0.04), (deck, deck + 0.4 * (h - upper)), guard)
        for z in [*spaced(deck + 0.05, guard, rails - 1), guard - 0.04]:
            kit.add(material, *(box(2 * x, near(end, 0.02), near(z, 2 * radius)) for end in (-y, y)))
            if deck == upper:
                kit.add(
                    material,
                    box(near(-x, 0.02), 2 * y, near(z, 2 * radius)),
                    box(near(x, 0.02), (-y, 0.4 * y), near(z, 2 * radius)),
                )
    lean, stiles = kit.pick(0, 0, 0.25), (0.4 * y, 0.85 * y)
    kit.add(material, *(post([(x + 0.025 + lean, at, 0), (x + 0.025, at, h - 0.02)], 0.018, sides) for at in stiles))
    for z in spaced(0, upper + 0.2, 4):
        kit.add(material, box(near(x + 0.025 + lean * (1 - z / h), 0.03), stiles, near(z, 0.03)))


def crib(kit: Kit) -> None:
    w, d, h = kit.size
    x, y, deck, pitch = w / 2 - 0.02, d / 2 - 0.02, h * kit.vary(0.28, 0.2, 0.4), kit.vary(0.085, 0.07, 0.1)
    kit.quad(kit.wood, post([(x, y, 0), (x, y, h)], 0.02, 4))
    for z in ((deck - 0.05, deck), (h - 0.06, h - 0.02)):
        supports.apron(kit, x, y, z)
    bars = (deck - 0.01, h - 0.03)
    kit.add(
        kit.wood,
        *(
            box(near(at, 0.02), near(side, 0.012), bars)
            for at in spaced(-x, x, min(int(w / pitch), 24))
            for side in (-y, y)
        ),
    )
    if kit.chance(0.4):
        kit.pair(kit.wood, box(near(x, 0.014), 2 * y, bars))
    else:
        kit.pair(
            kit.wood, *(box(near(x, 0.012), near(at, 0.02), bars) for at in spaced(-y, y, min(int(d / pitch), 24)))
        )
    kit.add("linen", pad(2 * x, 2 * y, (deck - 0.03, deck + 0.09)))
