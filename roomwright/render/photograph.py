"""A 3D view on its page, and the dimensions and labels of an elevation."""

from collections import Counter
from itertools import pairwise

import numpy as np
import shapely
from PIL import Image

from roomwright.geometry.boxes import Array
from roomwright.geometry.polygons import points_of
from roomwright.render import png
from roomwright.render.dimensions import dimension
from roomwright.render.drawing import BLUE, GREY, INK, PAPER, Drawing, Style, Text, channels
from roomwright.render.labels import EMPTY, TAKEN, Labeller, name_of
from roomwright.render.shading import shaded
from roomwright.render.sheet import HEADER, MARGIN, NARROWEST, close, heading
from roomwright.render.shell import WALL
from roomwright.render.staging import Stage, before_wall, origin_of
from roomwright.render.subject import DOT, Subject
from roomwright.render.triangles import triangles_of

SECTION = 5.0  # points of floor, ceiling and side walls round an elevation
ROUND_ELEVATION = 46.0


def _annotate(drawing: Drawing, subject: Subject, stage: Stage, name: str, corner: complex) -> None:
    """Frames an elevation, names what is in it, and gives lengths along the foot and heights up the side."""
    wall, zoom = subject.entities[name], png.PIXELS_PER_POINT
    scale, half = stage.camera.zoom / zoom, wall.size.real / 2
    foot = corner + stage.camera.centre / zoom + 0.5j * wall.top * scale

    def at(along: float, height: float) -> complex:
        return foot + scale * complex(along, -height)

    def extent(thing: str) -> tuple[float, float, float, float]:
        along = np.clip(-((subject.outline_of(thing) - wall.centre) / wall.heading).real, -half, half)
        return along.min(), subject.entities[thing].z, along.max(), min(subject.entities[thing].top, wall.top)

    def ring(thing: str) -> Array:
        return np.array([at(*point) for point in shapely.box(*extent(thing)).exterior.coords])

    low, high, rim = at(-half, wall.top), at(half, 0), SECTION * (1 + 1j)
    for width, colour in ((8 * SECTION, PAPER), (SECTION, WALL)):
        drawing.box(low - rim * width / SECTION / 2, high + rim * width / SECTION / 2, Style(None, colour, width))
    alongs = np.linspace(-half, half, 241)
    for slope in subject.room.slopes:
        eaves = subject.entities[slope.wall]
        local = (wall.centre - wall.heading * alongs - eaves.centre) / eaves.heading
        under = (abs(local.real) <= eaves.size.real / 2 + 1e-6) & (local.imag > -1e-6) & (local.imag < slope.run)
        profile = slope.knee_height + local.imag[under] / slope.run * (wall.top - slope.knee_height)
        edge = [at(along, height) for along, height in zip(alongs[under], profile, strict=True)]
        if slope.wall == name:
            drawing.line(edge, Style(stroke=GREY, dash=4))
        elif edge:
            drawing.polygon([*edge, *(complex(end.real, low.imag) for end in (edge[-1], edge[0]))], Style(WALL))
    objects = [placed for placed in before_wall(subject, name) if not subject.entities[placed.item.id].flat]
    objects.sort(key=lambda placed: ((placed.centre - wall.centre) / wall.heading).imag)
    names = {node.name: node.name.replace("_", " ") for node in stage.nodes if node.role in ("door", "window")}
    openings = list(names)
    names |= {placed.item.id: name_of(placed.item) for placed in objects}
    page, face = (shapely.box(a.real, a.imag, b.real, b.imag) for a, b in ((0j, drawing.size), (low, high)))
    areas = [(owner, points_of(area.exterior.coords)) for owner, area in ((TAKEN, page), (EMPTY, face))]
    labeller = Labeller(drawing, [*areas, *((number, ring(thing)) for number, thing in enumerate(names, 1))])

    # Lengths are given for what stands against this wall, and not for what is merely near it.
    backed = [p.item.id for p in objects if ((p.outline - wall.centre) / wall.heading).imag.min() < 0.15]
    standing = [*(thing for thing in backed if not subject.entities[thing].z), *openings]
    plain = Labeller(drawing, [])
    marks = sorted({-half, half, *(round(extent(thing)[end], 3) for thing in standing for end in (0, 2))})
    for row, stops in enumerate([marks, [-half, half]] if len(marks) > 2 else [marks]):
        for left, right in pairwise(stops):
            start, end = (at(along, 0) + (13 + 16 * row) * 1j for along in (left, right))
            dimension(plain, start, end, 1j, [subject.length(right - left)], 7.5 if row else 6.5)
    dimension(plain, at(-half, 0) - 14, low - 14, -1, [subject.length(wall.top)], 7.5)
    heights = Counter(round(extent(thing)[end], 3) for thing in (*openings, *backed) for end in (1, 3))
    for height in (height for height, _ in heights.most_common() if height):
        mark = at(half, height) + SECTION
        words = Text(subject.length(height), mark + 8, 6.5, BLUE, "start")
        if plain.write_if_free(words):
            drawing.line([mark, mark + 6], Style(stroke=BLUE, width=0.4))
    for number, thing in reversed(list(enumerate(names, 1))):
        outline = ring(thing)
        text = Text(names[thing], complex(outline[:4].mean()), 7.5, INK)
        over = text._replace(at=complex(text.at.real, outline.imag.min() + 3))
        if thing in openings or not labeller.beside(over, outline, [EMPTY], 10):
            is_named = labeller.inside(text, outline, [number], [7.5, 6])
            if not is_named:
                labeller.beside(over, outline, [EMPTY], 90)


def photograph(subject: Subject, stage: Stage, wall: str | None = None) -> Image.Image:
    """`wall` names the wall, if the view is its elevation."""
    triangles = triangles_of(stage.nodes, origin_of(subject), subject.clashing)
    picture = shaded(triangles, stage.camera, stage.sun_axes, channels(PAPER))
    size, border = complex(*picture.size) / png.PIXELS_PER_POINT, ROUND_ELEVATION if wall else MARGIN
    width, top = max(size.real + 2 * border, NARROWEST), HEADER + 12 * bool(wall)
    corner, bottom = complex(round((width - size.real) / 2), top), top + size.imag + (border if wall else 6)
    drawing = Drawing(complex(width, bottom))
    if wall:
        _annotate(drawing, subject, stage, wall, corner)
    heading(drawing, subject, stage.said[0].upper() + stage.said[1:] + DOT + subject.particulars)
    close(drawing, subject, bottom)
    return png.painted(drawing, (picture, corner))
