"""A picture of an imported scan: its plan and a view from above a corner, with every instance numbered."""

import colorsys
import math

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from roomwright.render.drawing import FAINT, GREY, INK, PAPER, Drawing, Style, Text, View
from roomwright.render.png import PIXELS_PER_POINT, encoded, painted
from roomwright.scans.frame import Array
from roomwright.scans.rooms.things import HEADROOM
from roomwright.schemas.scan import RoomScan

PANEL, MARGIN, HEADING = 400, 30, 22  # points
POINT_SPACING = 0.026
LOOSE = (240, 242, 246)
# Right, up and towards the viewer, for one who looks down on the room from the south-west.
_SWING, _DIP = math.radians(25), math.radians(42)
OBLIQUE = np.array([[1, 0, 0], [0, math.sin(_DIP), math.cos(_DIP)], [0, -math.cos(_DIP), math.sin(_DIP)]]) @ np.array(
    [[math.cos(_SWING), -math.sin(_SWING), 0], [math.sin(_SWING), math.cos(_SWING), 0], [0, 0, 1]]
)


def _colour(number: int) -> tuple[int, ...]:
    """Hues a golden angle apart, so that neighbouring numbers differ most."""
    channels = colorsys.hls_to_rgb((0.58 + 0.382 * number) % 1, (0.5, 0.64, 0.42)[number % 3], 0.66)
    return tuple(round(255 * channel) for channel in channels)


def _splat(pixels: NDArray[np.uint8], seen: Array, colours: Array, view: View) -> None:
    """Paints the nearest point at each pixel, darker where the surface falls away, which outlines every part."""
    height, width, _ = pixels.shape
    places = view.at(seen[:, 0] + 1j * seen[:, 1]) * PIXELS_PER_POINT
    dot = max(round(POINT_SPACING * view.scale * PIXELS_PER_POINT), 2)
    order, nearest = np.argsort(seen[:, 2]), np.full(height * width, -1)
    rows, columns = (places.imag - dot / 2).clip(0, height - dot), (places.real - dot / 2).clip(0, width - dot)
    corners = (rows.astype(int) * width + columns.astype(int))[order]
    for down, across in np.ndindex(dot, dot):
        np.maximum.at(nearest, corners + down * width + across, np.arange(len(order)))
    nearest = nearest.reshape(height, width)
    depth = np.append(seen[order, 2], -100)[nearest]
    drop = sum((depth - np.roll(depth, step, axis)).clip(0, 0.15) for step in (-2, 2) for axis in (0, 1))
    painted_here = nearest >= 0
    pixels[painted_here] = colours[order[nearest[painted_here]]] * (1 - 1.1 * np.asarray(drop)[painted_here, None])


def _fitted(corners: Array, left: float, height: float) -> View:
    low, sides = corners[:, :2].min(0), np.ptp(corners[:, :2], axis=0)
    scale = float(min((PANEL - 2 * MARGIN) / sides[0], (height - 2 * MARGIN) / sides[1]))
    return View(complex(*(low + sides / 2)), complex(left + PANEL / 2, HEADING + height / 2), scale)


def _ruled(page: Drawing, view: View, extent: Array) -> None:
    """Room coordinates along two edges of the plan, to read a crop box from."""
    step = next(step for step in (1, 2, 5, 10, 20, 50) if step * view.scale > 24)
    for way, outwards, length in ((1, 1j, extent[0]), (1j, -1, extent[1])):
        for metres in range(0, int(length) + 1, step):
            foot = view.at(way * metres) + 4 * outwards
            page.line([foot, foot + 4 * outwards], Style(stroke=GREY))
            page.texts.append(Text(str(metres), foot + 11 * outwards, 8, GREY))


def _number(page: Drawing, number: int, at: complex, taken: list[complex]) -> None:
    """A tag on the thing, or as near as is free."""
    spots = (at + 2.5 * math.sqrt(step) * np.exp(2.4j * step) for step in range(60))
    spot = next((spot for spot in spots if all(abs(spot - other) > 13 for other in taken)), at)
    taken.append(spot)
    rim = "#{:02x}{:02x}{:02x}".format(*_colour(number))
    page.polygon(spot + 6.5 * np.exp(2j * np.pi * np.arange(24) / 24), Style(PAPER, rim, 1.3))
    page.texts.append(Text(str(number), spot, 8 if number < 100 else 6, INK, bold=True))


def draw_scan(scan: RoomScan, points: Array, owners: NDArray[np.integer]) -> bytes:
    """A PNG. Grey points belong to no instance."""
    floor = np.pad(scan.room.outline, ((0, 0), (0, 1)))
    shown = (owners > 0) | (points[:, 2] < HEADROOM)
    points, owners = points[shown], owners[shown]
    height = 2 * MARGIN + round((PANEL - 2 * MARGIN) * np.clip(floor[:, 1].max() / floor[:, 0].max(), 0.75, 1.2))
    page = Drawing(complex(2 * PANEL, HEADING + height))
    pixels = np.full((PIXELS_PER_POINT * (HEADING + height), PIXELS_PER_POINT * 2 * PANEL, 3), 255, np.uint8)
    colours = np.array([LOOSE, *map(_colour, range(1, owners.max(initial=0) + 1))], float)[owners]
    for left, camera in ((0, np.eye(3)), (PANEL, OBLIQUE)):
        seen, corners = points @ camera.T, floor @ camera.T
        view, taken = _fitted(np.vstack([corners, seen]), left, height), list[complex]()
        _splat(pixels, seen, colours, view)
        page.polygon(
            view.at(corners[:, :2] @ (1, 1j)), Style(stroke=FAINT if left else INK, width=0.7 if left else 1.6)
        )
        for found in scan.instances:
            pose = found.pose
            x, y, _ = camera @ (pose.x, pose.y, pose.z + found.size[2])
            centre, forward = view.at(complex(x, y)), np.conj(1j * np.exp(1j * math.radians(pose.yaw)))
            if not left:
                page.line([centre, centre + forward * max(found.size[1] / 2 * view.scale, 10)], Style(stroke=INK))
            _number(page, found.number, centre, taken)
        if not left:
            _ruled(page, view, floor.max(0))
            for pillar in scan.room.obstacles:
                page.polygon(view.at(np.array(pillar.outline) @ (1, 1j)), Style(GREY))
            for door in scan.room.doors:
                page.texts.append(Text("door", view.at(complex(*door.center)) - 8j, 8, GREY))
    page.texts.append(
        Text(f"{scan.name}: plan in metres, north up. A stroke points to each front.", 12 + 14j, 10, INK, "start")
    )
    page.texts.append(Text("From the south-west. Grey points are in no instance.", PANEL + 12 + 14j, 10, INK, "start"))
    return encoded(painted(page, (Image.fromarray(pixels), 0j)))
