"""What goes round a picture: its title and standing above, and its scale, key and faults below."""

import math
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from roomwright.errors import listed
from roomwright.geometry.lengths import INCH
from roomwright.meshes.walls import WALL_THICKNESS
from roomwright.render.dimensions import FIRST_ROW, ROW_PITCH
from roomwright.render.drawing import GREY, INK, PAPER, RED, Drawing, Style, Text, View, mixed
from roomwright.render.lettering import shortened, width_of, wrapped
from roomwright.render.plan import Legend, Overlay, PlanPainter
from roomwright.render.shell import THINNEST
from roomwright.render.subject import DOT, Subject

MARGIN, HEADER, LINE = 18.0, 52.0, 11.5
MOST_FAULTS, MOST_KEY_LINES = 4, 6
USUAL_AREA, LARGEST_AREA, NARROWEST = 680 + 560j, 1000 + 800j, 480.0
LEGIBLE_SCALE = 44.0  # points to the metre at which a chair can hold its tag
AROUND_FOCUS = 1.0


class Sheet(NamedTuple):
    drawing: Drawing
    view: View
    legend: Legend


def heading(drawing: Drawing, subject: Subject, particulars: str, margin: float = MARGIN) -> None:
    """The title, and a badge that says whether the layout holds."""
    words, colour = subject.standing
    right, width, top = drawing.size.real - margin, width_of(words, 8.5, bold=True) + 16, margin - 2
    is_alarm = colour == RED
    drawing.box(
        complex(right - width, top), complex(right, top + 17), Style(RED if is_alarm else mixed(colour, PAPER, 0.87))
    )
    badge = Text(words, complex(right - width / 2, top + 8.5), 8.5, PAPER if is_alarm else colour, bold=True)
    title = shortened(subject.title, 15, right - width - margin - 10, bold=True)
    drawing.texts += [
        badge,
        Text(title, complex(margin, top + 8), 15, INK, "start", bold=True),
        Text(shortened(particulars, 8.5, right - margin), complex(margin, top + 26), 8.5, GREY, "start"),
    ]


def scale_bar(drawing: Drawing, subject: Subject, scale: float, at: complex) -> float:
    """A bar of a round length and an arrow to the north, from `at`. Returns how far to the right they reach."""
    unit = 12 * INCH if subject.room.display_units == "ft" else 1.0
    power = 10 ** math.floor(math.log10(130 / scale / unit))
    steps = max(step for step in (1, 2, 5) if step * power * unit * scale <= 130.001)
    length, parts = steps * power * unit * scale, 5 if steps == 5 else 4
    for part in range(parts):
        corner = at + length * part / parts
        drawing.box(corner - 2j, corner + length / parts + 2j, Style(PAPER if part % 2 else INK, INK, 0.5))
    words = subject.length(steps * power * unit)
    drawing.texts.append(Text(words, at + length + 5, 8, INK, "start"))
    north = at + length + width_of(words, 8) + 22
    drawing.polygon(north + np.array([-7j, 4 + 6j, 3j, -4 + 6j]), Style(INK))
    drawing.texts.append(Text("N", north + 6, 8, INK, "start", bold=True))
    return float(north.real + 30)


def key(drawing: Drawing, legend: Legend, at: complex, left: float, right: float) -> float:
    """A sample of each mark, from `at` and wrapping to `left`. Returns the height on the page of its last line."""
    for meaning, style in legend.marks.items():
        width = 17 + width_of(meaning, 7.5)
        at = at if at.real + width <= right else complex(left, at.imag + 14)
        if meaning == "front":
            drawing.polygon(at + np.array([9 - 2j, 12.5 + 2j, 5.5 + 2j]), Style(GREY))
        else:
            drawing.box(at - 3.5j, at + 13 + 3.5j, style)
        drawing.texts.append(Text(meaning, at + 17, 7.5, GREY, "start"))
        at += width + 12
    return at.imag


def remarks(subject: Subject, width: float) -> list[tuple[str, str]]:
    """Lines and their colours: the faults, and what is not shown."""
    said = subject.faults(MOST_FAULTS)
    lines = [(line, colour) for words, colour in said for line in wrapped(words.split(), 7.5, width)[:2]]
    if subject.absent:
        lines.append((shortened(f"Not in the room: {listed(subject.absent, 8)}", 7.5, width), GREY))
    return lines


def write_lines(drawing: Drawing, lines: list[tuple[str, str]], corner: complex) -> None:
    for number, (line, colour) in enumerate(lines):
        drawing.texts.append(Text(line, corner + 1j * LINE * (number + 0.5), 7.5, colour, "start"))


def close(drawing: Drawing, subject: Subject, top: float, notes: list[str] | None = None) -> None:
    """Writes `notes` and the faults from `top` down, ends the page there, and frames a failing layout in red."""
    width = drawing.size.real
    lines = [(note, GREY) for note in notes or []] + remarks(subject, width - 2 * MARGIN)
    write_lines(drawing, lines, complex(MARGIN, top))
    drawing.size = complex(width, top + LINE * len(lines) + 10)
    if subject.failing:
        drawing.box(1.5 + 1.5j, drawing.size - (1.5 + 1.5j), Style(stroke=RED, width=3))


def plan_bounds(subject: Subject, free: float = 0) -> tuple[complex, complex]:
    """The room, its walls and the doors that swing out of it, less the `free` metres of margin that they can use."""
    low, high = subject.bounds
    doors = [subject.entities[door.id] for door in subject.room.doors if door.swing == "out"]
    swings = [
        d.centre + d.heading * (d.size.real * side - 1j * max(d.size.real - free, 0))
        for d in doors
        for side in (-0.5, 0.5)
    ]
    points, wall = np.array([low, high, *swings]), WALL_THICKNESS * (1 + 1j)
    return complex(points.real.min(), points.imag.min()) - wall, complex(points.real.max(), points.imag.max()) + wall


def dimension_room(overlays: Collection[Overlay]) -> float:
    """The points needed round a plan for its dimension lines."""
    return FIRST_ROW + THINNEST + 14 + ROW_PITCH * ("dimensions" in overlays)


def _scale(subject: Subject, span: complex, border: complex) -> float:
    usual, largest = (
        min((area - 2 * border).real / span.real, (area - 2 * border).imag / span.imag)
        for area in (USUAL_AREA, LARGEST_AREA)
    )
    return min(max(usual, LEGIBLE_SCALE), largest) if len(subject.placed) > 20 else usual


def plan_sheet(
    subject: Subject, overlays: Collection[Overlay] = (), focus: str | None = None, titled: bool = True
) -> Sheet:
    """The plan for a screen, as large as its contents need. `focus` names a thing to come close to."""
    low, high = plan_bounds(subject, free=math.inf)
    border = dimension_room(overlays) * (1 + 1j)
    low, high = plan_bounds(subject, free=(border.real - 6) / _scale(subject, high - low, border))
    if focus:
        corners, spare = subject.outline_of(focus), AROUND_FOCUS * (1 + 1j)
        low = complex(corners.real.min(), corners.imag.min()) - spare
        high, border = complex(corners.real.max(), corners.imag.max()) + spare, MARGIN + 4j
    scale = _scale(subject, span := high - low, border)
    size = span * scale + 2 * border
    top = HEADER if titled else 8
    width, bottom = max(size.real, NARROWEST), top + size.imag
    drawing = Drawing(complex(width, bottom))
    view = View(complex(low.real, high.imag), complex((width - span.real * scale) / 2, top + border.imag), scale)
    legend = PlanPainter(subject, drawing, view, (complex(4, top), complex(width - 4, bottom))).draw(overlays)
    if titled:
        heading(drawing, subject, subject.particulars + (f"{DOT}round {focus}" if focus else ""))
    reached = scale_bar(drawing, subject, scale, complex(MARGIN, bottom + 12))
    last = key(drawing, legend, complex(reached, bottom + 12), MARGIN, width - MARGIN)
    codes = [f"{code} {stem}" for code, stem in sorted(legend.codes.items())]
    close(drawing, subject, last + 12, wrapped(codes, 7.5, width - 2 * MARGIN, DOT)[:MOST_KEY_LINES])
    return Sheet(drawing, view, legend)
