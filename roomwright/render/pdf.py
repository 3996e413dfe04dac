"""Drawings as PDF pages, with the typeface embedded."""

import io
from collections.abc import Sequence
from functools import cache

from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.ttfonts import TTFont
from reportlab.pdfgen.canvas import FILL_NON_ZERO, Canvas

from roomwright.render.drawing import Drawing, Shape, Text, channels
from roomwright.render.lettering import CAP_HEIGHT, FAMILY, font_file

ROUND_JOINS = 1


@cache
def _font_name(bold: bool) -> str:
    name = FAMILY + "-Medium" * bold
    pdfmetrics.registerFont(TTFont(name, font_file(bold)))
    return name


def _shares(colour: str) -> list[float]:
    return [round(channel / 255, 3) for channel in channels(colour)]


def _paint(canvas: Canvas, shape: Shape, height: float) -> None:
    style, rings = shape.style, [ring.tolist() for ring in shape.rings if len(ring) > 1]
    if not rings:
        return
    if style.fill:
        canvas.setFillColorRGB(*_shares(style.fill), alpha=style.opacity)
    if style.stroke:
        canvas.setStrokeColorRGB(*_shares(style.stroke))
        canvas.setLineWidth(style.width)
        canvas.setDash(list(style.dashes) if style.dash else [])
    path = canvas.beginPath()
    for first, *others in rings:
        path.moveTo(first.real, height - first.imag)
        for point in others:
            path.lineTo(point.real, height - point.imag)
        if shape.closed:
            path.close()
    canvas.drawPath(path, stroke=bool(style.stroke), fill=bool(style.fill), fillMode=FILL_NON_ZERO)


def _letter(canvas: Canvas, text: Text, height: float) -> None:
    write = {"start": canvas.drawString, "middle": canvas.drawCentredString, "end": canvas.drawRightString}
    canvas.saveState()
    canvas.translate(text.at.real, height - text.at.imag)
    canvas.rotate(text.angle)
    canvas.setFont(_font_name(text.bold), text.size)
    canvas.setFillColorRGB(*_shares(text.colour), alpha=1)
    write[text.align](0, -CAP_HEIGHT * text.size / 2, text.text)
    canvas.restoreState()


def written(pages: Sequence[Drawing], title: str) -> bytes:
    """The same pages give the same bytes."""
    file = io.BytesIO()
    canvas = Canvas(file, invariant=True, initialFontName=_font_name(False))
    canvas.setTitle(title)
    canvas.setAuthor("")
    canvas.setSubject("Floor plan")
    canvas.setCreator("Roomwright")
    canvas.setViewerPreference("PrintScaling", "None")
    for page in pages:
        canvas.setPageSize((page.size.real, page.size.imag))
        canvas.setLineJoin(ROUND_JOINS)
        for shape in page.shapes:
            _paint(canvas, shape, page.size.imag)
        for text in page.texts:
            _letter(canvas, text, page.size.imag)
        canvas.showPage()
    canvas.save()
    return file.getvalue()
