"""Backs and arms of chairs and benches. Headboards use the same backs."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from roomwright.catalog.curves import Floats, divided, filleted, horseshoe, points, smoothed, spaced, stacked
from roomwright.catalog.kit import Kit, builds
from roomwright.catalog.solids import Solid, box, near, pad, post, sheet, tube


@dataclass(frozen=True)
class Back:
    """A leaning, curved surface. On it `u` runs from -1 to 1 across and `v` from 0 to 1 upwards."""

    width: float
    y: float
    bottom: float
    top: float
    rake: float = 0.0
    bow: float = 0.0
    flare: float = 0.0
    crown: float = 0.0

    def at(self, u: ArrayLike, v: ArrayLike) -> Floats:
        across, up = points(u), points(v)
        return stacked(
            across * self.width / 2 * (1 + self.flare * up),
            self.y - self.rake * up * (0.6 + 0.4 * np.abs(up)) - self.bow * (1 - across**2),
            self.bottom + up * (self.top - self.bottom - self.crown * across**2),
        )

    def panel(
        self, v: tuple[float, float], thickness: float, u: tuple[float, float] = (-1, 1), rounding: float = 0.0
    ) -> Solid:
        """Part of the surface as a solid; `rounding` draws in its corners."""
        soft = thickness > 0.035 or rounding > 0
        rows = points([0, 0.06, 0.22, 0.5, 0.78, 0.94, 1]) if soft else np.linspace(0, 1, 4 if v[1] - v[0] > 0.4 else 2)
        columns = points([0, 0.07, 0.27, 0.5, 0.73, 0.93, 1]) if u[1] - u[0] > 0.9 else points([0, 1])
        narrowing = 1 - rounding * np.abs(2 * rows[:, None] - 1) ** 4
        return sheet(
            self.at((u[0] + columns * (u[1] - u[0])) * narrowing, v[0] + rows[:, None] * (v[1] - v[0])), thickness
        )

    def spindle(self, u: tuple[float, float], v: tuple[float, float], radius: float, sides: int = 6) -> Solid:
        return tube(self.at(np.linspace(*u, 4), np.linspace(*v, 4)), radius, sides)


@builds("back")
def infill(kit: Kit, back: Back, material: str, kinds: tuple[str, ...] = ()) -> None:
    """What spans two uprights: rails, slats, spindles, a splat, a cross or a pad."""
    kind = kit.pick(
        *(kinds or ("rails", "rails", "slats", "slats", "spindles", "splat", "cross", "pad", "board", "band"))
    )
    rise, thickness = back.top - back.bottom, kit.vary(0.018, 0.012, 0.026)
    low, rail = kit.vary(0.45, 0.1, 0.4), min(kit.vary(0.08, 0.035, 0.1) / rise, 0.3)
    if kind == "rails":
        count = kit.count(2, 2, 5)
        gap = (1 - low) / count * kit.vary(0.45, 0.2, 0.7)
        kit.add(material, *(back.panel(span, thickness) for span in divided(low, 1, count, gap)))
    elif kind == "band":
        kit.add(
            kit.pick(material, kit.fabric), back.panel((kit.vary(0.6, 0.45, 0.78), 1), thickness * 1.3, (-1.06, 1.06))
        )
    elif kind == "board":
        kit.add(material, back.panel((kit.pick(0.0, low), 1), thickness))
    elif kind == "pad":
        kit.add(kit.fabric, back.panel((kit.pick(low, low, 0.0), 1), kit.vary(0.05, 0.036, 0.07)))
    else:
        low = kit.pick(low * 0.7, low * 0.7, -0.03)
        between = (low + 0.02, 1 - rail / 2)
        kit.add(material, back.panel((1 - rail, 1), thickness * 1.15), back.panel((low, low + 0.035 / rise), thickness))
        count = min(max(2, round(back.width / kit.vary(0.1, 0.065, 0.15)) - 1), 16)
        if kind == "slats":
            half = kit.vary(0.4, 0.25, 0.7) / (count + 1)
            kit.add(material, *(back.panel(between, 0.011, (u - half, u + half)) for u in spaced(-1, 1, count)))
        elif kind == "spindles":
            gather = kit.pick(1, 1, 0.65)
            kit.add(material, *(back.spindle((u * gather, u), between, 0.008) for u in spaced(-1, 1, count)))
        elif kind == "splat":
            half = kit.vary(0.3, 0.2, 0.44)
            kit.add(material, back.panel(between, 0.012, (-half, half), kit.pick(0, 0.5, -0.4)))
        else:
            for left, right in divided(-0.95, 0.95, max(1, round(back.width / 0.5))):
                kit.add(material, *(back.spindle(u, between, 0.011, 4) for u in ((left, right), (right, left))))


@builds("arms")
def open_arms(kit: Kit, material: str, x: float, y: tuple[float, float], z: tuple[float, float], kind: str) -> None:
    """Arms at ±x from the back, y[0], to y[1], standing on z[0] and reaching z[1]."""
    (rear, front), (seat, top) = y, z
    if kind == "posts":
        breadth, radius = kit.vary(0.045, 0.03, 0.07), kit.vary(0.015, 0.011, 0.02)
        kit.pair(material, box(near(x, breadth), (rear, front + 0.03), (top - 0.024, top)))
        stations = [front, *spaced(rear, front, kit.pick(0, 0, 0, 1, 3))]
        kit.pair(material, *(post([(x - 0.01, at, seat), (x, at, top - 0.01)], radius, 4) for at in stations))
    elif kind == "bent":
        path = [
            (x - 0.01, rear, top + kit.vary(0, -0.02, 0.05)),
            (x + 0.015, front, top),
            (x - 0.01, front + kit.vary(0, -0.05, 0.03), seat),
        ]
        kit.pair(material, tube(filleted(path, kit.vary(0.06, 0.04, 0.14)), 0.011, kit.pick(8, 4), kit.vary(1, 1, 2.2)))
    elif kind == "loop":
        path = [
            (x - 0.06, front - 0.06, seat),
            (x, front - 0.05, seat),
            (x, front + 0.02, top),
            (x, rear + 0.04, top),
            (x, rear + 0.1, seat),
            (x - 0.06, rear + 0.11, seat),
        ]
        kit.pair(material, tube(filleted(path, 0.05), 0.013))
    else:
        middle = (rear + front) / 2
        stem = filleted([(x - 0.12, middle, seat), (x, middle, seat), (x, middle, top - 0.02)], 0.05)
        kit.pair(
            material,
            tube(stem, 0.01, 4, 2, "y"),
            pad(near(x, 0.07), near(middle + 0.02, 0.25), (top - 0.03, top), 0.014),
        )


@builds("back")
def wrapped_back(kit: Kit, width: float, depth: float, z: tuple[float, float], arm: float, thickness: float) -> Solid:
    """A tub: one wall round the back and sides, falling from z[1] to the height `arm` at its ends."""
    plan = horseshoe(width - thickness, depth - thickness, kit.vary(240, 200, 275), kit.vary(2.8, 2, 4), 17)
    along = np.abs(np.linspace(-1, 1, len(plan)))
    start = kit.vary(0.3, 0.1, 0.4)
    fall = np.clip((along - start) / kit.vary(0.6, 0.25, 1 - start), 0, 1)
    heights = z[1] + (arm - z[1]) * fall**2 * (3 - 2 * fall)
    level = z[0] + points([0, 0.3, 0.65, 0.94, 1])[:, None] * (heights - z[0])
    spread = 1 - kit.vary(0.12, 0, 0.22) * (1 - (level - z[0]) / (z[1] - z[0])) ** 1.5
    return sheet(stacked(plan[:, 0] * spread, plan[:, 1] * spread, level), thickness)


@builds("shell")
def shell(kit: Kit, width: float, depth: float, seat: float, top: float, thickness: float) -> Solid:
    """A seat and back moulded as one, with its edges curling towards the sitter."""
    rake, front = kit.vary(0.18, 0.1, 0.3) * (top - seat), depth / 2
    rear, level = -front + rake, seat - thickness / 2
    bend = kit.vary(0.1, 0.06, 0.16)
    spine = smoothed(
        [
            (front, level - 0.025),
            (front - 0.07, level + 0.01),
            (rear + bend, level - 0.025),
            (rear, level),
            (rear - rake * 0.25, seat + bend * 1.3),
            (-front, top - 0.04),
            (-front - 0.004, top),
        ],
        1,
    )
    along = np.linspace(0, 1, len(spine))
    stations = [0, 0.12, 0.35, 0.6, 0.82, 0.92, 1]
    waist, shoulder = kit.vary(0.9, 0.6, 1), kit.vary(0.9, 0.75, 1)
    halves = width / 2 * np.interp(along, stations, [0.85, 1, 1, waist, shoulder, shoulder * 0.95, shoulder * 0.72])
    curl = kit.vary(0.03, 0.01, 0.05 if waist < 0.8 else 0.12) * np.interp(
        along, stations, [0.1, 0.4, 0.9, 0.8, 0.8, 0.5, 0.3]
    )
    u = points([-1, -0.85, -0.5, 0, 0.5, 0.85, 1])
    turn = np.clip((along - 0.25) / 0.5, 0, 1)[:, None] * np.pi / 2
    lift = curl[:, None] * np.abs(u) ** 2.5
    return sheet(
        stacked(halves[:, None] * u, spine[:, :1] + lift * np.sin(turn), spine[:, 1:] + lift * np.cos(turn)), thickness
    )
