"""The plan on a standard sheet of paper, at a standard scale."""

from collections.abc import Mapping
from typing import NamedTuple

from roomwright.render.drawing import POINTS_PER_METRE, RED, Drawing, Style, View
from roomwright.render.plan import FEW_OBJECTS, Overlay, PlanPainter
from roomwright.render.sheet import LINE, dimension_room, heading, key, plan_bounds, remarks, scale_bar, write_lines
from roomwright.render.subject import DOT, Subject

MARGIN, ABOVE, BELOW = 30.0, 66.0, 34.0
OVERLAYS: tuple[Overlay, ...] = ("dimensions",)
# Upright, in millimetres, smallest first.
METRIC_PAPERS = {"A4": 210 + 297j, "A3": 297 + 420j, "A2": 420 + 594j, "A1": 594 + 841j, "A0": 841 + 1189j}
US_PAPERS = {
    "Letter": 215.9 + 279.4j,
    "Tabloid": 279.4 + 431.8j,
    "Arch C": 457.2 + 609.6j,
    "Arch D": 609.6 + 914.4j,
    "Arch E": 914.4 + 1219.2j,
}
METRIC_SCALES = (10, 20, 25, 30, 40, 50, 75, 100, 200, 500, 1000, 2000, 5000)
US_SCALES = {12: '1"', 16: '3/4"', 24: '1/2"', 32: '3/8"', 48: '1/4"', 64: '3/16"', 96: '1/8"', 192: '1/16"'}  # a foot
SITE_SCALES = (360, 600, 1200, 2400, 4800)


class Setting(NamedTuple):
    """A sheet by name, its size in points as it is held, and the scale 1:`ratio`."""

    paper: str
    size: complex
    ratio: int

    @property
    def stated(self) -> str:
        in_inches = f" ({US_SCALES[self.ratio]} = 1'0\")" if self.paper in US_PAPERS and self.ratio in US_SCALES else ""
        return f"1:{self.ratio}{in_inches} on {self.paper}"


def papers_for(subject: Subject) -> dict[str, complex]:
    papers = US_PAPERS if subject.room.display_units == "ft" else METRIC_PAPERS
    return {name: size * POINTS_PER_METRE / 1000 for name, size in papers.items()}


def _setting(subject: Subject, span: complex, spare: complex) -> Setting:
    """The smallest sheet that shows the room at 1:50 or so. From the third size up, 1:100 will do."""
    scales = (*US_SCALES, *SITE_SCALES) if subject.room.display_units == "ft" else METRIC_SCALES
    for place, (paper, upright) in enumerate(papers_for(subject).items()):
        sizes = [upright, complex(upright.imag, upright.real)][:: 1 if span.imag > span.real else -1]
        fitting = (
            Setting(paper, size, ratio)
            for ratio in scales
            for size in sizes
            if min((left := size - spare - span * POINTS_PER_METRE / ratio).real, left.imag) >= 0
        )
        best = next(fitting, Setting(paper, sizes[0], scales[-1]))
        if best.ratio <= (100 if place > (0 if len(subject.placed) <= FEW_OBJECTS else 1) else 50):
            break
    return best


def plan_page(subject: Subject, numbers: Mapping[str, int]) -> tuple[Drawing, Setting]:
    low, high = plan_bounds(subject)
    narrowest = min(size.real for size in papers_for(subject).values())
    lines = remarks(subject, narrowest - 2 * MARGIN)
    below, border = MARGIN + BELOW + LINE * len(lines), dimension_room(OVERLAYS)
    setting = _setting(subject, high - low, complex(2 * (MARGIN + border), ABOVE + below + 2 * border))
    drawing, (width, height) = Drawing(setting.size), (setting.size.real, setting.size.imag)
    view = View((low + high) / 2, complex(width, ABOVE + height - below) / 2, POINTS_PER_METRE / setting.ratio)
    frame = complex(MARGIN / 2, ABOVE), complex(width - MARGIN / 2, height - below)
    legend = PlanPainter(subject, drawing, view, frame).draw(OVERLAYS, numbers)
    heading(drawing, subject, f"Scale {setting.stated}, printed at actual size{DOT}{subject.particulars}", MARGIN)
    reached = scale_bar(drawing, subject, view.scale, complex(MARGIN, height - below + 12))
    last = key(drawing, legend, complex(reached, height - below + 12), MARGIN, width - MARGIN)
    write_lines(drawing, lines, complex(MARGIN, last + 10))
    if subject.failing:
        inset = MARGIN / 2 * (1 + 1j)
        drawing.box(inset, setting.size - inset, Style(stroke=RED, width=2.5))
    return drawing, setting
