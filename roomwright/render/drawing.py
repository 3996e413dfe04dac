"""The display list that every flat picture is drawn to, and that PNG, SVG and PDF are written from.

A page is measured in points from its top left corner. Positions are complex numbers.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from roomwright.geometry.boxes import Array
from roomwright.geometry.polygons import points_of

INK, GREY, FAINT, PAPER = "#2b2f36", "#6b7280", "#b9bdc4", "#ffffff"
RED, AMBER, GREEN, BLUE, VIOLET = "#d62828", "#c26a00", "#2e7d4f", "#2f6fa8", "#7a5fa8"
POINTS_PER_METRE = 72 / 0.0254


class Style(NamedTuple):
    """Colours are `#rrggbb`. `opacity` is the fill's, and `dash` the length of a dash."""

    fill: str | None = None
    stroke: str | None = None
    width: float = 0.6
    dash: float = 0
    opacity: float = 1

    @property
    def dashes(self) -> tuple[float, float]:
        return self.dash, 0.6 * self.dash


class Shape(NamedTuple):
    """Closed rings, with holes wound the other way, or open lines. `name` is the object that it shows."""

    rings: Sequence[Array]
    style: Style
    closed: bool = True
    name: str = ""


class Text(NamedTuple):
    """One line, with `at` halfway up its capitals. `angle` turns it counter-clockwise."""

    text: str
    at: complex
    size: float = 8
    colour: str = INK
    align: Literal["start", "middle", "end"] = "middle"
    bold: bool = False
    angle: float = 0


@dataclass
class Drawing:
    """Shapes are painted in order, and all text goes over them."""

    size: complex
    shapes: list[Shape] = field(default_factory=list)
    texts: list[Text] = field(default_factory=list)

    def line(self, points: Iterable[complex], style: Style) -> None:
        self.shapes.append(Shape([np.array(list(points))], style, closed=False))

    def polygon(self, points: Iterable[complex], style: Style) -> None:
        self.shapes.append(Shape([np.array(list(points))], style))

    def box(self, low: complex, high: complex, style: Style) -> None:
        self.polygon([low, complex(high.real, low.imag), high, complex(low.real, high.imag)], style)


class View(NamedTuple):
    """Puts the room's point `corner` at the page's `origin`, with `scale` points to the metre and north up."""

    corner: complex
    origin: complex
    scale: float

    def at(self, points: Any) -> Any:
        return self.origin + self.scale * np.conj(points - self.corner)

    def area(self, geometry: BaseGeometry, style: Style, name: str = "") -> Shape:
        rings = shapely.get_rings(shapely.get_parts(shapely.orient_polygons(geometry)))
        return Shape([self.at(points_of(shapely.get_coordinates(ring))[:-1]) for ring in rings], style, name=name)

    def lines(self, geometry: BaseGeometry, style: Style) -> Shape:
        parts = [part for part in shapely.get_parts(geometry) if part.length]
        return Shape([self.at(points_of(shapely.get_coordinates(part))) for part in parts], style, closed=False)


def channels(colour: str) -> tuple[int, int, int]:
    return int(colour[1:3], 16), int(colour[3:5], 16), int(colour[5:7], 16)


def mixed(colour: str, other: str, share: float) -> str:
    """`colour`, moved towards `other` by `share`."""
    pairs = zip(channels(colour), channels(other), strict=True)
    return "#" + "".join(f"{round(a + share * (b - a)):02x}" for a, b in pairs)
