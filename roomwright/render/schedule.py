"""The furniture list: each piece with its size, its place and its distances from the walls."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping

from roomwright.geometry.lengths import compass, yaw_of
from roomwright.layout.entities import use_of
from roomwright.render.dimensions import TOUCHING, Offset, offsets
from roomwright.render.drawing import FAINT, GREY, INK, RED, Drawing, Style, Text
from roomwright.render.lettering import can_draw, one_line, shortened, width_of
from roomwright.render.sheet import heading
from roomwright.render.subject import DOT, Placed, Subject
from roomwright.schemas.scene import Item

TITLES = ("No.", "Name", "Category", "Width \u00d7 depth \u00d7 height", "Faces", "From the walls", "Off floor")
SIZE, SMALLEST, PITCH, GUTTER, FIRST_ROW = 8.0, 6.0, 14.0, 10.0, 62.0


def facing(placed: Placed) -> str:
    yaw = round(yaw_of(placed.heading), 1) % 360
    return compass(1j * placed.heading) + (f" (yaw {yaw:g}\u00b0)" if yaw % 45 else "")


def from_walls(subject: Subject, found: list[Offset]) -> list[str]:
    return [
        (f"{subject.length(distance)} from " if distance >= TOUCHING else "against ") + wall.replace("_", " ")
        for wall, distance, _, _ in found
    ]


def _rows(subject: Subject, numbers: Mapping[str, int], any_script: bool) -> Iterator[tuple[str, list[str]]]:
    found, chairs = offsets(subject), defaultdict[str, list[Item]](list)
    for item in (placed.item for placed in subject.placed if placed.item.id not in numbers):
        chairs[subject.table_of[item.id]].append(item)
    for placed in (placed for placed in subject.placed if placed.item.id in numbers):
        item = placed.item
        label, category = (
            text if any_script or can_draw(text) else "" for text in map(one_line, (item.label or "", item.category))
        )
        cells = [str(numbers[item.id]), label or item.id.replace("_", " "), category.replace("_", " ")]
        cells += [subject.size(*item.size), facing(placed), ", ".join(from_walls(subject, found[item.id]))]
        if use_of(item) in ("toilet", "basin") and len(found[item.id]) == 2:  # plumbers set out from the centre line
            side = subject.entities[found[item.id][1].wall]
            cells[-1] += f" (centre {subject.length(((placed.centre - side.centre) / side.heading).imag)})"
        heights = f"{subject.length(placed.z)} to {subject.length(placed.z + item.size[2])}" if placed.z else ""
        yield RED if item.id in subject.clashing else INK, [*cells, heights]
        for size, number in Counter(tuple(chair.size) for chair in chairs[item.id]).items():
            yield GREY, ["", f"with {number} chair{'s' * (number > 1)}", "", subject.size(*size), "", "", ""]


def _columns(rows: list[list[str]], width: float) -> tuple[float, list[float]]:
    """A size of type and a width for each column. Only names and categories are ever cut short."""
    ems = [max(width_of(cell, 1, bold=True) for cell in column) for column in zip(TITLES, *rows, strict=True)]
    room, free_text = width - GUTTER * (len(ems) - 1), ems[1] + ems[2]
    size = min(max(room / sum(ems), SMALLEST), SIZE)
    left = room - size * (sum(ems) - free_text)
    if left >= size * free_text - 1e-6:
        return size, [size * em + (room - size * sum(ems)) / len(ems) for em in ems]
    category = min(size * ems[2], max(left / 3, left - size * ems[1]))
    return size, [size * ems[0], left - category, category, *(size * em for em in ems[3:])]


def schedule_pages(
    subject: Subject, numbers: Mapping[str, int], paper: complex, margin: float, any_script: bool
) -> Iterator[Drawing]:
    """`any_script` says that the reader will find fonts for letters that the typeface lacks."""
    rows, top = list(_rows(subject, numbers, any_script)), margin + FIRST_ROW
    size, widths = _columns([cells for _, cells in rows], paper.real - 2 * margin)
    per_page = int((paper.imag - top - margin) / PITCH)
    for first in range(0, len(rows), per_page):
        page, shown = Drawing(paper), rows[first : first + per_page]
        about = f"Furniture, page {first // per_page + 1} of {math.ceil(len(rows) / per_page)}"
        heading(page, subject, f"{about}{DOT}distances are from a wall's face to the piece's nearest point", margin)
        for line, (colour, cells) in enumerate([(GREY, list(TITLES)), *shown], -1):
            at = complex(margin, top + PITCH * line)
            rule = Style(stroke=INK if line < 0 else FAINT, width=0.5 if line < 0 else 0.25)
            page.line([at + 0.5j * PITCH, at + paper.real - 2 * margin + 0.5j * PITCH], rule)
            for cell, width in zip(cells, widths, strict=True):
                if cell:
                    page.texts.append(Text(shortened(cell, size, width + 0.01), at, size, colour, "start", line < 0))
                at += width + GUTTER
        yield page
