"""Drawings as SVG."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, tostring

from roomwright.render.drawing import PAPER, POINTS_PER_METRE, Drawing, Shape, Text
from roomwright.render.lettering import CAP_HEIGHT, FAMILY


def _number(value: float) -> str:
    return f"{round(value, 2) + 0.0:.10g}"


def _path(parent: Element, shape: Shape) -> None:
    style = shape.style
    rings = (" ".join(f"{p.real:.2f},{p.imag:.2f}" for p in ring.tolist()) for ring in shape.rings if len(ring) > 1)
    attributes = {"d": "".join(f"M{ring}{'Z' * shape.closed}" for ring in rings), "fill": style.fill or "none"}
    if style.opacity < 1:
        attributes["fill-opacity"] = _number(style.opacity)
    if style.stroke:
        attributes |= {"stroke": style.stroke, "stroke-width": _number(style.width)}
    if style.dash:
        attributes["stroke-dasharray"] = " ".join(map(_number, style.dashes))
    if shape.name:
        attributes["data-object"] = shape.name
    if attributes["d"]:
        SubElement(parent, "path", attributes)


def _text(parent: Element, text: Text) -> None:
    x, y = _number(text.at.real), _number(text.at.imag)
    attributes = {"x": x, "y": _number(text.at.imag + CAP_HEIGHT * text.size / 2), "font-size": _number(text.size)}
    attributes |= {"fill": text.colour, "text-anchor": text.align}
    if text.bold:
        attributes["font-weight"] = "500"
    if text.angle:
        attributes["transform"] = f"rotate({_number(-text.angle)} {x} {y})"
    SubElement(parent, "text", attributes).text = text.text


def written(pages: Sequence[Drawing], title: str) -> str:
    """One sheet of true size, as wide as the first page, with the others in rows beneath it."""
    width, corners, corner, height = max(page.size.real for page in pages), [], 0j, 0.0
    for page in pages:
        corner = corner if corner.real + page.size.real <= width + 1 else 1j * height
        corners.append(corner)
        corner, height = corner + page.size.real, max(height, corner.imag + page.size.imag)
    root = Element(
        "svg",
        {
            "xmlns": "http://www.w3.org/2000/svg",
            "width": f"{_number(1000 * width / POINTS_PER_METRE)}mm",
            "height": f"{_number(1000 * height / POINTS_PER_METRE)}mm",
            "viewBox": f"0 0 {_number(width)} {_number(height)}",
            "font-family": f"{FAMILY}, Helvetica, Arial, sans-serif",
            "stroke-linejoin": "round",
        },
    )
    SubElement(root, "title").text = title
    SubElement(root, "rect", width=_number(width), height=_number(height), fill=PAPER)
    for page, corner in zip(pages, corners, strict=True):
        place = {"x": corner.real, "y": corner.imag, "width": page.size.real, "height": page.size.imag}
        group = SubElement(root, "svg", {name: _number(value) for name, value in place.items()})
        for shape in page.shapes:
            _path(group, shape)
        for text in page.texts:
            _text(group, text)
    return tostring(root, encoding="unicode")
