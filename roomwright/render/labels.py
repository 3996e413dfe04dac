"""Finds each label a place where it can be read: on its object, or on empty floor beside it."""

import cmath
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import count, product
from typing import NamedTuple

import numpy as np
import shapely
from PIL import Image, ImageDraw

from roomwright.formats.symbols import circle
from roomwright.geometry.boxes import Array
from roomwright.geometry.polygons import points_of, xy
from roomwright.render.drawing import GREY, Drawing, Style, Text
from roomwright.render.lettering import LEADING, can_draw, one_line, width_of
from roomwright.schemas.scene import Item

EMPTY, TAKEN, LINE, WORDS = 0, -1, -2, -3
MOST_TRIES = 800
LEADER = Style(stroke=GREY, width=0.4)
LONGEST_NAME = 40


def name_of(item: Item) -> str:
    """The label, if it can be drawn, and otherwise the id."""
    label = one_line(item.label or "")
    name = label if label and can_draw(label) else item.id.replace("_", " ")
    return name if len(name) <= LONGEST_NAME else name[: LONGEST_NAME - 1].rstrip() + "\u2026"


class Tag(NamedTuple):
    """`bookcase_12` is B12: a code for its stem, which the key explains, and its own numbers."""

    code: str
    stem: str
    number: str


def tags_of(items: Sequence[Item]) -> dict[str, Tag]:
    codes: dict[str, str] = {}
    tags = {}
    for item in items:
        stem = " ".join(re.findall(r"[A-Za-z]+", item.id)).lower() or "object"
        if stem not in codes:
            first, rest = stem[0], stem.replace(" ", "")[1:]
            initials = "".join(word[0] for word in stem.split())[:2].upper()
            used = set(codes.values())
            choices = [initials, *(first.upper() + letter for letter in rest)]
            spares = (f"{first.upper()}{n}-" for n in count(2))
            codes[stem] = next((c for c in choices if c not in used), None) or next(c for c in spares if c not in used)
        tags[item.id] = Tag(codes[stem], stem, ".".join(re.findall(r"\d+", item.id)))
    return tags


def _splits(text: str) -> Iterator[list[str]]:
    """The text on one line, then on two as evenly as its words allow."""
    yield [text]
    if spaces := [place for place, character in enumerate(text) if character == " "]:
        middle = min(spaces, key=lambda place: abs(place - len(text) / 2))
        yield [text[:middle], text[middle + 1 :]]


class Labeller:
    """Keeps a map of the page, a point to a cell, of which object is seen where and where text already is."""

    def __init__(self, drawing: Drawing, areas: Iterable[tuple[int, Array]]) -> None:
        """`areas` are outlines in the order of painting, each with a number for its owner, or EMPTY or TAKEN."""
        self.drawing = drawing
        image = Image.new("I", (math.ceil(drawing.size.real), math.ceil(drawing.size.imag)))
        pen = ImageDraw.Draw(image)
        for owner, ring in areas:
            pen.polygon([(point.real - 0.5, point.imag - 0.5) for point in ring.tolist()], owner)
        self.owners = np.array(image)

    def _window(self, low: complex, high: complex) -> tuple[Array, complex]:
        left, top = max(math.floor(low.real), 0), max(math.floor(low.imag), 0)
        right, bottom = max(math.ceil(high.real), 0), max(math.ceil(high.imag), 0)
        return self.owners[top:bottom, left:right], complex(left, top)

    def reserve(self, centre: complex, size: complex) -> None:
        self._window(centre - size / 2, centre + size / 2)[0][:] = WORDS

    def _cells(self, points: Array) -> tuple[Array, Array]:
        height, width = self.owners.shape
        return np.clip(points.imag, 0, height - 1).astype(int), np.clip(points.real, 0, width - 1).astype(int)

    def reserve_line(self, start: complex, end: complex) -> None:
        """Keeps labels off a line, wherever it crosses floor or furniture."""
        cells = self._cells(np.linspace(start, end, min(math.ceil(abs(end - start)), 4000)))
        self.owners[cells] = np.where(self.owners[cells] >= EMPTY, LINE, self.owners[cells])

    def write_if_free(self, text: Text) -> bool:
        """Write text where it is, unless other text or a wall is there."""
        size = _block([text.text], text.size, text.bold)
        own = np.arange(0, size.real, 0.7) + 1j * np.arange(0, size.imag, 0.7)[:, None] - size / 2
        own += size.real / 2 * (text.align == "start")
        cells = self._cells(text.at + own * cmath.rect(1, -math.radians(text.angle)))
        if np.isin(self.owners[cells], (TAKEN, WORDS)).any():
            return False
        self.owners[cells] = WORDS
        self.drawing.texts.append(text)
        return True

    def _spots(self, ring: Array, reach: float, size: complex, owners: Sequence[int]) -> Array:
        """The centres of the boxes that cover only cells of these owners, within reach of the ring."""
        low, high = complex(ring.real.min(), ring.imag.min()), complex(ring.real.max(), ring.imag.max())
        margin = reach * (1 + 1j) + (size if reach else 0)
        window, corner = self._window(low - margin, high + margin)
        width, height = math.ceil(size.real), math.ceil(size.imag)
        if window.shape[0] < height or window.shape[1] < width:
            return np.array([], complex)
        sums = np.zeros((window.shape[0] + 1, window.shape[1] + 1), np.int32)
        sums[1:, 1:] = np.logical_and.reduce([window != owner for owner in owners]).cumsum(0).cumsum(1)
        bad = sums[height:, width:] - sums[:-height, width:] - sums[height:, :-width] + sums[:-height, :-width]
        rows, columns = np.nonzero(bad == 0)
        return corner + columns + 1j * rows + complex(width, height) / 2

    def _write(self, lines: list[str], at: complex, size: complex, model: Text) -> None:
        self.reserve(at, size)
        step = LEADING * model.size * (1 if model.angle else 1j)
        for number, line in enumerate(lines):
            self.drawing.texts.append(model._replace(text=line, at=at + step * (number - (len(lines) - 1) / 2)))

    def inside(self, model: Text, ring: Array, owners: Sequence[int], sizes: Sequence[float]) -> bool:
        """Write on the object itself, as near to `model.at` as can be: level if that fits, or else turned."""
        choices = [(lines, angle) for angle in (0, 90)[: 1 + (len(model.text) > 3)] for lines in _splits(model.text)]
        if np.ptp(ring.imag) > 1.8 * np.ptp(ring.real):
            choices.sort(key=lambda choice: len(choice[0]))
        for (lines, angle), height in product(choices, sizes):
            size = _block(lines, height, model.bold)
            size = complex(size.imag, size.real) if angle else size
            if len(spots := self._spots(ring, 0, size, owners)):
                self._write(
                    lines,
                    complex(spots[abs(spots - model.at).argmin()]),
                    size,
                    model._replace(size=height, angle=angle),
                )
                return True
        return False

    def beside(self, model: Text, ring: Array, owners: Sequence[int], reach: float, leader: bool = True) -> bool:
        """Write on the nearest cells of `owners`, with a line to just inside the ring that crosses no words."""
        size = _block([model.text], model.size, model.bold) + (4 + 4j)
        if not len(spots := self._spots(ring, reach, size, owners)):
            return False
        spots = spots[np.argsort(abs(spots - model.at), kind="stable")[: 3 * MOST_TRIES : 3]]
        starts, ends = _leaders(spots, size / 2 - (1 + 1j), ring, model.at)
        crossed = self.owners[self._cells(np.linspace(starts, ends, 40))] == WORDS
        best = int(crossed.any(0).argmin()) if leader else 0
        self._write([model.text], complex(spots[best]), size - (2 + 2j), model)
        if leader and abs(starts[best] - ends[best]) > 1:
            self.drawing.line([starts[best], ends[best]], LEADER)
            self.drawing.polygon(circle(ends[best], 0.8), Style(fill=GREY))
            self.reserve_line(starts[best], ends[best])
        return True


def _leaders(spots: Array, half: complex, ring: Array, middle: complex) -> tuple[Array, Array]:
    """Lines from the edges of boxes at these spots to just inside a ring."""
    links = shapely.shortest_line(shapely.Polygon(xy(ring)), shapely.points(xy(spots)))
    edges = points_of(shapely.get_coordinates(links))[::2]
    ends = edges + (middle - edges) * np.minimum(0.5, 3 / np.maximum(abs(middle - edges), 1e-9))
    away = ends - spots
    return spots + away / np.maximum(np.maximum(abs(away.real) / half.real, abs(away.imag) / half.imag), 1), ends


def _block(lines: list[str], size: float, bold: bool) -> complex:
    return complex(max(width_of(line, size, bold) for line in lines) + 3, size * (LEADING * (len(lines) - 1) + 1.05))
