"""A drawing as pixels."""

import cmath
import io
import math
from collections.abc import Iterator

import aggdraw
import numpy as np
import shapely
from PIL import Image, ImageDraw

from roomwright.geometry.boxes import Array
from roomwright.geometry.polygons import points_of, xy
from roomwright.render.drawing import PAPER, Drawing, Shape, Text, channels
from roomwright.render.lettering import CAP_HEIGHT, font

PIXELS_PER_POINT = 2
MOST_BYTES = 730_000  # under 1 MB as base64, which is some hosts' limit
FINER = 3  # text is set this much larger and reduced, since hinting spaces small letters unevenly


def _dashed(line: Array, dash: float, gap: float) -> Iterator[Array]:
    along = np.append(0, np.cumsum(abs(np.diff(line))))
    for start in np.arange(0, along[-1], dash + gap):
        end = min(start + dash, along[-1])
        yield np.interp([start, *along[(along > start) & (along < end)], end], along, line)


def _path(lines: list[Array], closed: bool) -> aggdraw.Path:
    path = aggdraw.Path()
    for first, *others in (line.tolist() for line in lines):
        path.moveto(first.real, first.imag)
        for point in others:
            path.lineto(point.real, point.imag)
        if closed:
            path.close()
    return path


def _paint(canvas: aggdraw.Draw, shape: Shape, zoom: float, page: complex) -> None:
    style, rings = shape.style, [ring * zoom for ring in shape.rings if len(ring) > 1]
    if not rings:
        return
    brush = aggdraw.Brush(channels(style.fill), round(255 * style.opacity)) if style.fill else None
    pen = aggdraw.Pen(channels(style.stroke), style.width * zoom) if style.stroke else None
    if brush:
        canvas.path(_path(rings, True), None, brush)
    if pen and style.dash:
        # Clipped first, since a line far longer than the page would have millions of dashes.
        lines = [shapely.LineString(xy(np.append(ring, ring[0]) if shape.closed else ring)) for ring in rings]
        seen = shapely.get_parts(shapely.clip_by_rect(lines, 0, 0, page.real, page.imag))
        dash, gap = (zoom * length for length in style.dashes)
        pieces = [piece for line in seen for piece in _dashed(points_of(shapely.get_coordinates(line)), dash, gap)]
        canvas.path(_path(pieces, False), pen)
    elif pen:
        canvas.path(_path(rings, shape.closed), pen)


def _letter(image: Image.Image, text: Text, zoom: float) -> None:
    face, size = font(text.size * zoom * FINER, text.bold), text.size * zoom
    length = face.getlength(text.text) / FINER
    turn = cmath.rect(1, -math.radians(text.angle))
    middle = text.at * zoom + turn * length * {"start": 0.5, "middle": 0, "end": -0.5}[text.align]
    mask = Image.new("L", (FINER * (math.ceil(length) + 4), FINER * 2 * math.ceil(size)))
    baseline = (mask.height + CAP_HEIGHT * size * FINER) / 2
    ImageDraw.Draw(mask).text((mask.width / 2, FINER * round(baseline / FINER)), text.text, 255, face, "ms")
    mask = mask.rotate(text.angle, Image.Resampling.BILINEAR, expand=True).reduce(FINER)
    image.paste(text.colour, (round(middle.real - mask.width / 2), round(middle.imag - mask.height / 2)), mask)


def painted(drawing: Drawing, under: tuple[Image.Image, complex] | None = None) -> Image.Image:
    """`under` is a picture to draw over, with the place of its top left corner on the page."""
    zoom = PIXELS_PER_POINT
    page = drawing.size * zoom
    image = Image.new("RGB", (round(page.real), round(page.imag)), PAPER)
    if under:
        image.paste(under[0], (round(under[1].real * zoom), round(under[1].imag * zoom)))
    canvas = aggdraw.Draw(image)
    for shape in drawing.shapes:
        _paint(canvas, shape, zoom, page)
    canvas.flush()
    for text in drawing.texts:
        _letter(image, text, zoom)
    return image


def _saved(image: Image.Image, effort: int) -> bytes:
    file = io.BytesIO()
    image.save(file, "PNG", compress_level=effort)
    return file.getvalue()


def encoded(image: Image.Image) -> bytes:
    """A PNG that a host will take. One that is too large loses colours, and then pixels."""
    data = _saved(image, 3)
    while len(data) > MOST_BYTES:
        data = _saved(image.quantize(256, Image.Quantize.FASTOCTREE, dither=Image.Dither.NONE), 6)
        image = image.resize((image.width * 3 // 4, image.height * 3 // 4), Image.Resampling.LANCZOS)
    return data
