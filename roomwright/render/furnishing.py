"""Furniture on a plan: each symbol in its colour, with its front marked, and the outlines of units."""

from collections.abc import Iterator
from functools import cache

import numpy as np
import shapely

from roomwright.catalog.categories import category_of
from roomwright.constraints.entities import BODY_HEIGHT
from roomwright.formats.symbols import Tone, family_of, symbol
from roomwright.geometry.boxes import Array
from roomwright.geometry.polygons import xy
from roomwright.layout.entities import use_of
from roomwright.meshes.footprints import footprint
from roomwright.render.drawing import AMBER, GREY, INK, PAPER, RED, VIOLET, Shape, Style, View, mixed
from roomwright.render.subject import Placed, Subject
from roomwright.schemas.scene import Item

COLOURS = {
    key: colour
    for colour, keys in {
        "#c5d4e2": "seat chair ottoman",
        "#ecdcc0": "table desk",
        "#d5dfcf": "bed",
        "#e0cdb4": "storage shelves cabinet",
        "#dfe2e4": "counter appliance",
        "#dcebee": "toilet basin shower",
        "#efe6dc": "flat",
        "#b5d0a8": "plant",
        "#fbefc4": "lamp desk_lamp pendant chandelier ceiling_light wall_lamp",
    }.items()
    for key in keys.split()
}
AIRY = ("corner_sofa", "grand_piano", "drum_kit")
PLAIN = "#e3e0da"
SLIM = 0.15  # a thing on a wall that is no deeper than this hides nothing
DETAILED = 7.0  # points across, below which a symbol is only its outline
MOST_UNIT_OUTLINES = 400


def colour_of(item: Item) -> str:
    category = category_of(item.category)
    keys = (category.mount, category.use, category.family) if category else ()
    return next((COLOURS[key] for key in keys if key in COLOURS), PLAIN)


@cache
def _style(colour: str, tone: Tone, width: float, faint: bool) -> Style:
    fills = {"body": colour, "light": mixed(colour, PAPER, 0.62), "dark": mixed(colour, INK, 0.25), "line": None}
    return Style(fills[tone], mixed(colour, INK, 0.25 if faint else 0.68), width)


def is_overhead(placed: Placed) -> bool:
    """Drawn dashed and see-through, as is usual for what is above the plan's cut."""
    return placed.z >= BODY_HEIGHT and min(placed.item.size[:2]) > SLIM


def in_painting_order(subject: Subject) -> list[Placed]:
    """From the floor up. Chairs go before tables, since it is their seats that are tucked under."""

    def order(placed: Placed) -> tuple[bool, float, bool, float, float]:
        item, flat = placed.item, subject.entities[placed.item.id].flat
        area = item.size[0] * item.size[1]
        return (
            not flat,
            placed.z,
            use_of(item) != "chair" and item.id not in subject.table_of,
            0 if flat else item.size[2],
            -area,
        )

    return sorted(subject.placed, key=order)


def front_mark(subject: Subject, placed: Placed, view: View) -> Array | None:
    """An arrowhead just inside the middle of the front edge, if the object has a front and room for one."""
    item = placed.item
    size = min(3.2 / view.scale, 0.06, 0.16 * item.size[0], 0.45 * item.size[1])
    if size * view.scale < 0.9 or not _has_front(subject, item):
        return None
    tip = 0.5j * item.size[1]
    if item.outline or item.shape.startswith("l_"):
        axis = shapely.LineString([(0, -item.size[1]), (0, item.size[1])])
        crossing = axis.intersection(shapely.Polygon(xy(footprint(item))))
        tip = tip if crossing.is_empty else 1j * crossing.bounds[3]
    return view.at(placed.world(tip + size * np.array([-0.1j, -1 - 1.15j, 1 - 1.15j])))


def _has_front(subject: Subject, item: Item) -> bool:
    faceless = item.shape == "round" and use_of(item) not in ("chair", "seat")
    return not (faceless or subject.entities[item.id].flat or family_of(item) in ("plant", "lamp"))


def furniture(subject: Subject, view: View) -> Iterator[Shape]:
    ordered = in_painting_order(subject)
    for placed in ordered:
        item, colour, flat = placed.item, colour_of(placed.item), subject.entities[placed.item.id].flat
        outline = view.at(placed.outline)
        width = 0.6 if view.scale > 35 else 0.4
        if is_overhead(placed):
            yield Shape([outline], Style(colour, GREY, width, 2.5, 0.3), name=item.id)
            continue
        if max(item.size[:2]) * view.scale < DETAILED:
            yield Shape([outline], _style(colour, "body", width, flat), name=item.id)
        else:
            if family_of(item) in AIRY:  # the symbol leaves out floor that the object still claims
                yield Shape([outline], Style(colour, mixed(colour, INK, 0.2), 0.3, opacity=0.25), name=item.id)
            for points, tone in symbol(item):
                style = _style(colour, tone, width if tone == "body" else 0.7 * width, flat)
                yield Shape([view.at(placed.world(points))], style, tone != "line", item.id)
        if (mark := front_mark(subject, placed, view)) is not None:
            yield Shape([mark], Style(mixed(colour, INK, 0.75)), name=item.id)
    beneath = {
        name for name, entity in subject.entities.items() if any(not a[0].surface.z for a in entity.rests.values())
    }
    for placed in ordered:
        if placed.item.id in beneath and not subject.entities[placed.item.id].flat:
            yield Shape([view.at(placed.outline)], Style(stroke=GREY, width=0.5, dash=1.5), name=placed.item.id)


def unit_outlines(subject: Subject, view: View) -> Iterator[tuple[str, Shape]]:
    """A dashed line round each unit's box, or round its members if its anchor is round."""
    family, outlines = subject.problem.hierarchy, {placed.item.id: placed.outline for placed in subject.placed}
    for name in family.units if len(family.units) <= MOST_UNIT_OUTLINES else []:
        if members := [outlines[member] for member in family.objects_in(name) if member in outlines]:
            hull = shapely.multipoints(xy(np.concatenate(members))).convex_hull
            if not subject.entities[family.objects_in(name)[0]].round and len(members) == len(family.objects_in(name)):
                hull = shapely.Polygon(xy(subject.outline_of(name)))
            grown = hull.buffer(2.2 * family.height(name) / view.scale, quad_segs=3)
            yield name, view.area(grown, Style(None, VIOLET, 0.45, 2.5))


def faults(subject: Subject, view: View) -> Iterator[Shape]:
    """Red for what is physically wrong, and amber for what gave."""
    validation = subject.validation
    problem = subject.problem
    cuts = [
        c for c in validation.intrusions if problem.constraints[problem.colliders.constraint[c.first]].origin != "prior"
    ]
    for space in dict.fromkeys(cut.first for cut in cuts):
        yield view.area(validation.shapes[space], Style(AMBER, AMBER, 0.5, 2.5, 0.08))
    yield from (view.area(cut.region, Style(AMBER, opacity=0.35)) for cut in cuts)
    for names, colour in ((subject.missing - subject.clashing, AMBER), (subject.clashing, RED)):
        for placed in subject.placed:
            if placed.item.id in names:
                yield Shape([view.at(placed.outline)], Style(stroke=colour, width=1.2), name=placed.item.id)
    for clash in validation.clashes:
        yield view.area(clash.region, Style(RED, RED, 0.8, opacity=0.55))
