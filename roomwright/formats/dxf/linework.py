"""A drawing's entities as plain lines and blocks, each with the part that its layer or block name gives it."""

import io
import logging
import re
import struct
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Literal, NamedTuple

import numpy as np
from ezdxf import path as paths
from ezdxf import recover
from ezdxf.document import Drawing as Document
from ezdxf.lldxf.const import DXFError
from ezdxf.lldxf.encoding import decode_dxf_unicode
from ezdxf.lldxf.tagger import binary_tags_loader

from roomwright.errors import Refusal
from roomwright.formats.dxf import APPLICATION
from roomwright.formats.plans.naming import category_in
from roomwright.geometry.boxes import Array

Part = Literal["note", "door", "window", "opening", "furniture", "column", "wall", "room", "other"]
# The first that matches wins. Words in English, German, French, Spanish, Italian and Dutch, and the AIA's layer codes.
PARTS: dict[Part, str] = {
    "note": r"\b(anno|text|dims?\b|dimension|note|patt|hatch|iden|defpoints|grid|stem|found|fndn|foot|head|demo|title)",
    "door": r"(?<!in)(?<!out)door|t(ü|ue)r(en)?\b|\bportes?\b|puerta|\bporta\b|deur",
    "window": r"window|\bwin(d|dw)?\b|glaz|fenster|fen[eê]tre|ventana|finestr|\bra(a)?m(en)?\b",
    "opening": r"opening|opng|ouverture",
    "furniture": r"furn|fixt|eqpm|equip|\bcase|pfix|appl|sanit|m(ö|oe|o)bel|mobili|mueble|meub|arred",
    "column": r"\bcols?\b|column|pillar|st(ü|ue)tze|poteau|pilar",
    "wall": r"wall|\bw(a|ä|ae)nd(e|en)?\b|\bmur(s|o|os|i|en)?\b|pared|\bparet|cloison|partition",
    "room": r"\b(rooms?|areas?|spaces?|raum|r(ä|ae)ume|pi[eè]ces?|outline)\b",
}
CURVES = ("LINE", "LWPOLYLINE", "POLYLINE", "ARC", "CIRCLE", "ELLIPSE", "SPLINE")
MOST_ENTITIES, MOST_NESTING = 100_000, 12
DAMAGED = "The file is cut short, damaged or not a DXF."

logging.getLogger("ezdxf").setLevel(logging.ERROR)  # it warns of every oddity that it reads past


class Stroke(NamedTuple):
    """`centre` is an arc's. Strokes of one block reference have one `group`."""

    points: Array
    layer: str
    part: Part
    group: int = 0
    centre: complex | None = None
    facts: Mapping[str, str] = {}

    @property
    def is_closed(self) -> bool:
        return len(self.points) > 3 and bool(abs(self.points[0] - self.points[-1]) < 1e-9)


def number_in(facts: Mapping[str, str], key: str) -> float | None:
    if (text := facts.get(key)) and not re.fullmatch(r"\d{1,4}(\.\d*)?(e-\d+)?", text):
        raise Refusal(f"A {key} that the drawing carries as data is not a number.")
    return float(text) if text else None


class Block(NamedTuple):
    """A reference that is a piece of furniture. `ahead` is where its definition's +y points."""

    name: str
    points: Array
    ahead: complex
    attributes: dict[str, str]


@dataclass
class Linework:
    unit_code: int
    strokes: list[Stroke] = field(default_factory=list)
    blocks: list[Block] = field(default_factory=list)
    words: list[tuple[complex, float, str]] = field(default_factory=list)  # with the height of their letters


def short(name: str) -> str:
    """A layer's or block's name without the prefix of an external reference."""
    return re.split(r"\$\d+\$|\|", name)[-1]


@cache
def part_of(name: str) -> Part:
    spaced = re.sub(r"[\W\d_]+", " ", short(name).lower())
    return next((part for part, words in PARTS.items() if re.search(words, spaced)), "other")


def _document(data: bytes) -> Document:
    if re.match(rb"AC10\d\d", data):
        raise Refusal("The file is a DWG. Save it from the CAD program as DXF.")
    if b"EOF" not in data[-4096:]:
        raise Refusal(DAMAGED)
    if data.startswith(b"AutoCAD Binary DXF"):
        return Document.load(binary_tags_loader(data))
    lines = data.removeprefix(b"\xef\xbb\xbf").splitlines()
    return recover.read(io.BytesIO(b"\n".join(line.rstrip() for line in lines)))[0]


def _check_size(document: Document) -> None:
    """Blocks within blocks multiply, so they are counted before any is opened."""

    @cache
    def held(name: str, depth: int) -> int:
        if depth > MOST_NESTING:
            raise Refusal(f"Blocks nest over the limit of {MOST_NESTING} deep, or a block holds itself.")
        entities: Iterable[Any] = document.blocks.get(name) or ()
        return sum(e.mcount * (1 + held(e.dxf.name, depth + 1)) if e.dxftype() == "INSERT" else 1 for e in entities)

    if held("*Model_Space", 0) > MOST_ENTITIES:
        raise Refusal(f"The drawing unpacks to over the limit of {MOST_ENTITIES:,} entities. Save the room alone.")


def _flat(points: Iterable[Any]) -> Array:
    return np.array([complex(point.x, point.y) for point in points], complex)


def _plain(text: str) -> str:
    return decode_dxf_unicode(text.replace("%%%", "%").replace("^ ", "^"))


def _facts(entity: Any) -> dict[str, str]:
    tags = entity.get_xdata(APPLICATION) if entity.has_xdata(APPLICATION) else ()
    return {key: _plain(value) for key, _, value in (str(tag.value).partition("=") for tag in tags)}


class _Reader:
    def __init__(self, document: Document) -> None:
        self.found = Linework(document.header.get("$INSUNITS", 0))
        self.hidden = {layer.dxf.name.lower() for layer in document.layers if layer.is_frozen() or layer.is_off()}
        self.groups = 0

    def strokes(
        self, entities: Iterable[Any], outer: str = "0", within: Part | None = None, group: int = 0
    ) -> Iterator[Stroke]:
        """What is on layer 0 inside a block is on the layer of the block's reference."""
        for entity in entities:
            kind, layer = (
                entity.dxftype(),
                entity.dxf.get("layer", "0") if entity.is_supported_dxf_attrib("layer") else "0",
            )
            layer = outer if layer == "0" else layer
            part = within or part_of(layer)
            if layer.lower() in self.hidden:
                continue
            if kind == "INSERT":
                for reference in entity.multi_insert() if entity.mcount > 1 else [entity]:
                    yield from self._reference(reference, layer, within, group) if reference.block() is not None else ()
            elif kind in ("TEXT", "MTEXT"):
                at = entity.dxf.insert if kind == "MTEXT" else entity.ocs().to_wcs(entity.get_placement()[1])
                height = entity.dxf.char_height if kind == "MTEXT" else entity.dxf.height
                self.found.words.append((complex(at.x, at.y), height, " ".join(entity.plain_text().split())))
            elif kind == "MLINE" or (
                kind in ("LWPOLYLINE", "POLYLINE") and part in ("door", "opening") and entity.has_arc
            ):
                yield from self.strokes(entity.virtual_entities(), layer, within, group)
            elif kind in CURVES and not (kind == "POLYLINE" and (entity.is_polygon_mesh or entity.is_poly_face_mesh)):
                yield from self._curve(entity, layer, part, group)

    def _curve(self, entity: Any, layer: str, part: Part, group: int) -> Iterator[Stroke]:
        kind, centre = entity.dxftype(), None
        if kind == "LINE":
            points = _flat((entity.dxf.start, entity.dxf.end))
        elif kind == "LWPOLYLINE" and not entity.has_arc:
            points = _flat(entity.vertices_in_wcs())
            points = np.append(points, points[: int(entity.closed)])
        else:
            points = _flat(paths.make_path(entity).flattening(distance=1e12, segments=8))
        if kind in ("ARC", "ELLIPSE"):
            centre = _flat([entity.ocs().to_wcs(entity.dxf.center) if kind == "ARC" else entity.dxf.center])[0]
        if len(points) > 1 and np.isfinite(points).all() and 0 < np.ptp(abs(points - points[0])) < 1e12:
            yield Stroke(points, layer, part, group, centre, _facts(entity))

    def _reference(self, insert: Any, layer: str, within: Part | None, group: int) -> Iterator[Stroke]:
        name, inner = short(insert.dxf.name), insert.virtual_entities()
        part = next(
            (part for part in (part_of(name), part_of(layer)) if part in ("door", "window", "opening")), part_of(layer)
        )
        is_furniture = part == "furniture" or (part_of(layer) in ("other", "room") and category_in(name) is not None)
        if within or not (is_furniture or part in ("door", "window", "opening")):
            yield from self.strokes(inner, layer, within, group)
        elif not is_furniture:
            self.groups += 1
            yield from self.strokes(inner, layer, part, self.groups)
        elif drawn := [stroke.points for stroke in self.strokes(inner, layer, "furniture")]:
            attributes = {tag.dxf.tag.lower(): _plain(tag.dxf.text) for tag in insert.attribs} | _facts(insert)
            ahead = _flat([insert.matrix44().transform_direction((0, 1, 0))])[0]
            self.found.blocks += [Block(name, np.concatenate(drawn), ahead / abs(ahead), attributes)] if ahead else []


def linework_of(data: bytes) -> Linework:
    """Model space, in the drawing's own units. Layers that are off or frozen are left out."""
    try:
        _check_size(document := _document(data))
        reader = _Reader(document)
        reader.found.strokes += reader.strokes(document.modelspace())
    except Refusal:
        raise
    except (DXFError, ValueError, LookupError, ArithmeticError, TypeError, AttributeError, StopIteration, struct.error):
        raise Refusal(DAMAGED) from None
    return reader.found
