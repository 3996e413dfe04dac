"""The exports that are pictures: drawings to scale, and the viewer's page."""

from pathlib import Path

from roomwright.errors import listed
from roomwright.formats.exported import Exported
from roomwright.render.drawing import Drawing
from roomwright.render.lettering import can_draw, one_line
from roomwright.render.paper import MARGIN, papers_for, plan_page
from roomwright.render.plan import FEW_OBJECTS
from roomwright.render.schedule import schedule_pages
from roomwright.render.subject import Subject
from roomwright.schemas.scene import Scene


def _pages(subject: Subject, any_script: bool) -> tuple[list[Drawing], list[str]]:
    # In a crowd, chairs are listed with their table.
    own_row = [p for p in subject.placed if len(subject.placed) <= FEW_OBJECTS or p.item.id not in subject.table_of]
    numbers = {placed.item.id: number for number, placed in enumerate(own_row, 1)}
    plan, setting = plan_page(subject, numbers)
    upright = next(iter(papers_for(subject).values()))
    notes = [f"Scale {setting.stated}: print it at actual size."]
    foreign = [p.item.id for p in subject.placed if not can_draw(one_line(p.item.label or ""))]
    if foreign and not any_script:
        notes.append(f"The typeface lacks letters in the labels of {listed(foreign)}, so their ids are shown.")
    return [plan, *schedule_pages(subject, numbers, upright, MARGIN, any_script)], notes


def svg(scene: Scene, files: Path) -> Exported:
    from roomwright.render.svg import written

    pages, notes = _pages(subject := Subject(scene), any_script=True)
    return Exported(written(pages, subject.title).encode(), notes)


def pdf(scene: Scene, files: Path) -> Exported:
    from roomwright.render.pdf import written

    pages, notes = _pages(subject := Subject(scene), any_script=False)
    return Exported(written(pages, subject.title), notes)


def html(scene: Scene, files: Path) -> Exported:
    from roomwright.render.page import page
    from roomwright.render.viewer_data import viewer_data

    data, notes = viewer_data(Subject(scene), files)
    return Exported(page(data).encode(), notes)
