"""A floor plan from a drawing: which layers are walls, what unit it is in, and its rooms and furniture."""

import fnmatch
import math
import re
from collections import Counter
from collections.abc import Iterator
from statistics import median

import numpy as np
import shapely
from shapely import Polygon

from roomwright.catalog.categories import category_of
from roomwright.errors import Refusal, listed, nearest
from roomwright.formats.dxf.linework import Block, Linework, Stroke, linework_of, number_in, short
from roomwright.formats.dxf.openings import SYMBOLS, leaf_of, openings_of
from roomwright.formats.plans.assembly import tidied
from roomwright.formats.plans.enclosures import enclosures, line
from roomwright.formats.plans.naming import category_in
from roomwright.formats.plans.plan import Fixture, FloorPlan, Options, Space, Thing, shape_named
from roomwright.formats.units import METRES, Unit, readings
from roomwright.geometry.lengths import yaw_of
from roomwright.geometry.polygons import bounds_in, points_of, xy

HEADER_UNITS: dict[int, Unit] = {1: "in", 2: "ft", 4: "mm", 5: "cm", 6: "m"}
UNKNOWN_HEIGHT = 0.75


def _layers(strokes: list[Stroke]) -> str:
    return listed((name[:40] for name, _ in Counter(short(stroke.layer) for stroke in strokes).most_common()), 12)


def _outline_strokes(strokes: list[Stroke], wanted: str | None) -> list[Stroke]:
    """The caller's layers; or else rooms' own outlines, walls, or whatever is nothing else."""
    if wanted:
        patterns = [pattern.strip().lower().replace("[", "[[]") for pattern in (wanted, *wanted.split(","))]
        names = {stroke.layer for stroke in strokes}
        chosen = {name for name in names for p in patterns if fnmatch.filter([name.lower(), short(name).lower()], p)}
        if not chosen:
            raise Refusal(
                f"layer: nothing visible is drawn on {wanted!r}. {nearest(wanted, sorted(map(short, names)))}"
            )
        return [stroke for stroke in strokes if stroke.layer in chosen]
    rooms = [stroke for stroke in strokes if stroke.part == "room" and stroke.is_closed]
    walls = [stroke for stroke in strokes if stroke.part == "wall"]
    return rooms or walls or [stroke for stroke in strokes if stroke.part in ("other", "room")]


def _unit(work: Linework, outline: list[Stroke], notes: list[str]) -> Unit:
    """Headers are often wrong, so one is believed only if it gives a building and doors of some sense."""
    span = float(np.ptp(xy(np.concatenate([stroke.points for stroke in outline])), axis=0).max())
    leaves = [leaf for stroke in work.strokes if stroke.part in SYMBOLS and (leaf := leaf_of(stroke))]
    stated = HEADER_UNITS.get(work.unit_code)
    is_ours = any(stroke.facts for stroke in outline)
    if stated and (
        is_ours or (1.2 <= span * METRES[stated] <= 250 and (not leaves or 0.4 < median(leaves) * METRES[stated] < 1.5))
    ):
        notes.append(f"The unit is {stated}, as the drawing's header says.")
        return stated
    fits = [
        unit
        for unit, metres in METRES.items()
        if (0.55 < median(leaves) * metres < 1.2 and span * metres > 1.2 if leaves else 2 <= span * metres <= 40)
    ]
    header = f"The header's {stated} cannot be right" if stated else "The drawing states no unit"
    if len(fits) != 1:
        raise Refusal(f"units: {header}, and the plan could be {readings(span)} across. Give units.")
    notes.append(f"{header}, so {fits[0]} was inferred from the size of the {'doors' if leaves else 'plan'}.")
    return fits[0]


class _Names:
    """The writing that is words and not measurements, the largest first."""

    def __init__(self, words: list[tuple[complex, float, str]], scale: float) -> None:
        wordy = [word for word in words if re.search(r"[^\W\d]{3}|WC", word[2])]
        self.words = sorted(wordy, key=lambda word: -word[1])
        self.places = xy(np.array([at for at, _, _ in self.words], complex) * scale)

    def within(self, area: shapely.Geometry) -> str:
        inside = np.flatnonzero(shapely.contains_xy(area, self.places))
        return self.words[inside[0]][2][:40] if len(inside) else ""


def _block_thing(block: Block, scale: float) -> Thing:
    facts, heading = block.attributes, -1j * block.ahead
    centre, half = bounds_in(block.points * scale, heading)
    width, depth = 2 * half.real, 2 * half.imag
    if {"category", "shape", "elevation"} <= facts.keys():
        size, z = (width, depth, number_in(facts, "height") or UNKNOWN_HEIGHT), number_in(facts, "elevation") or 0
        shape = shape_named(facts["shape"])
        return Thing(
            facts.get("id", ""), facts["category"], size, centre, yaw_of(heading), z, shape, facts.get("label")
        )
    known = category_of(category := category_in(block.name) or block.name)
    filled = shapely.multipoints(xy(block.points * scale)).convex_hull.area / max(width * depth, 1e-9)
    shape = shape_named(None, abs(filled - math.pi / 4) < 0.02)
    size = (width, depth, known.size[2] if known else UNKNOWN_HEIGHT)
    # Blocks are mostly drawn with their back to the top of the page.
    return Thing(category.lower(), category, size, centre, yaw_of(-heading), 0, shape, block.name, front_known=False)


def _loose_blocks(strokes: list[Stroke], names: _Names) -> Iterator[Block]:
    """Closed shapes on furniture layers, named by what is written in them."""
    shapes = [
        Polygon(xy(stroke.points)).convex_hull for stroke in strokes if stroke.part == "furniture" and stroke.is_closed
    ]
    inner, outer = shapely.STRtree(shapes).query(np.array(shapes, object), "within")
    details = {
        a for a, b in zip(inner.tolist(), outer.tolist(), strict=True) if (shapes[a].area, a) < (shapes[b].area, b)
    }
    for shape in (shape for number, shape in enumerate(shapes) if number not in details and shape.area > 0.02):
        first, second = points_of(shapely.get_coordinates(shapely.oriented_envelope(shape)))[:2]
        yield Block(
            names.within(shape) or "furniture",
            points_of(shapely.get_coordinates(shape)),
            (second - first) / abs(second - first),
            {},
        )


def read(data: bytes, options: Options) -> FloorPlan:
    work, plan = linework_of(data), FloorPlan()
    if not work.strokes:
        raise Refusal("No lines are drawn in the model space, on layers that are visible.")
    if not (outline := _outline_strokes(work.strokes, options.layer)):
        raise Refusal(f"layer: no layer looks like walls. Give one of: {_layers(work.strokes)}.")
    scale, chosen = METRES[options.units or _unit(work, outline, plan.notes)], set(map(id, outline))
    strokes = [
        s._replace(points=s.points * scale, centre=None if s.centre is None else s.centre * scale) for s in work.strokes
    ]
    outline = [scaled for scaled, stroke in zip(strokes, work.strokes, strict=True) if id(stroke) in chosen]
    names = _Names(work.words, scale)
    plan.notes.append(
        f"The outline is from layer {_layers(outline)}{'' if options.layer else '; layer chooses another'}."
    )

    are_rooms = all(stroke.part == "room" and stroke.is_closed for stroke in outline)
    walls = [stroke for stroke in strokes if stroke.part == "wall"] if are_rooms else outline
    walls = [stroke for stroke in walls if not 0.55 < (leaf_of(stroke) or 0) < 1.2 or stroke.part == "wall"]
    symbols = shapely.MultiLineString([line(*stroke.points) for stroke in strokes if stroke.part in SYMBOLS])
    found = enclosures([line(*stroke.points) for stroke in walls], symbols)
    if are_rooms:
        floors = [(Polygon(xy(stroke.points)), number_in(stroke.facts, "height")) for stroke in outline]
    else:
        floors = [(tidied(floor), None) for floor in found.floors]
        plan.fixtures += found.partitions
    plan.spaces = [
        Space(floor, names.within(floor), height, is_drawn=are_rooms) for floor, height in floors if floor.is_valid
    ]
    if not plan.spaces:
        raise Refusal(f"layer: lines on {_layers(outline)} enclose no room. Check units, or try: {_layers(strokes)}.")
    plan.openings += openings_of(strokes, found, [space.floor for space in plan.spaces], plan.notes)
    for stroke in (stroke for stroke in strokes if stroke.part == "column" and stroke.is_closed):
        facts = stroke.facts
        plan.fixtures.append(Fixture(Polygon(xy(stroke.points)), facts.get("id", "column"), number_in(facts, "height")))
    plan.things = [_block_thing(block, scale) for block in work.blocks] + [
        _block_thing(b, 1) for b in _loose_blocks(strokes, names)
    ]
    plan.notes += ["Furniture has the catalogue's heights, and stands on the floor."] * any(
        not t.front_known for t in plan.things
    )
    used = {stroke.layer for stroke in outline}
    unused = [stroke for stroke in strokes if stroke.part == "other" and stroke.layer not in used]
    plan.notes += [f"Skipped layers: {_layers(unused)}."] * bool(unused)
    plan.notes += ["Skipped loose lines on furniture layers."] * any(
        s.part == "furniture" and not s.is_closed for s in strokes
    )
    return plan
