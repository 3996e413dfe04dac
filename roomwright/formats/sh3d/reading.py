"""A home's rooms, walls, openings and furniture. Only Home.xml is unpacked: models are taken as their boxes."""

import cmath
import io
import math
import zipfile
import zlib
from collections.abc import Iterator
from xml.etree.ElementTree import Element, ParseError

import numpy as np
import shapely
from defusedxml import DefusedXmlException, ElementTree
from shapely import Polygon
from shapely.geometry.base import BaseGeometry

from roomwright.catalog.categories import category_of
from roomwright.errors import Refusal
from roomwright.formats.plans.assembly import tidied
from roomwright.formats.plans.enclosures import enclosures, line
from roomwright.formats.plans.naming import category_in
from roomwright.formats.plans.plan import Fixture, FloorPlan, Opening, Options, Space, Thing, shape_named
from roomwright.formats.sh3d import PROPERTY
from roomwright.geometry.lengths import heading_of
from roomwright.geometry.polygons import points_of, xy
from roomwright.meshes.footprints import areas_of

MOST_XML_BYTES = 20_000_000
PIECES = ("pieceOfFurniture", "doorOrWindow", "light", "shelfUnit")
# Sweet Home 3D's own furniture, where its id alone would mislead.
CATALOGUE = {
    **{"kitchenUpperCabinet": "wall_cabinet", "kitchenCabinet": "base_cabinet", "sink": "kitchen_sink"},
    **{"washbasinWithCabinet": "vanity", "toiletUnit": "toilet", "chest": "dresser", "workLamp": "desk_lamp"},
    **{"wallUplight": "wall_lamp", "floorUplight": "floor_lamp", "frame": "picture", "bed90x190": "single_bed"},
}


def _home(data: bytes) -> Element:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if "Home.xml" not in archive.namelist():
                raise Refusal("The file has no Home.xml. Open it in Sweet Home 3D 5.3 or later and save it again.")
            entry = archive.getinfo("Home.xml")
            if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise NotImplementedError
            with archive.open(entry) as file:
                text = file.read(MOST_XML_BYTES + 1)
        if len(text) > MOST_XML_BYTES:
            raise Refusal(f"The file's Home.xml unpacks to over the limit of {MOST_XML_BYTES // 10**6} MB.")
        return ElementTree.fromstring(text)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ParseError, DefusedXmlException, LookupError):
        raise Refusal("The file is cut short, damaged or not from Sweet Home 3D.") from None


def _number(element: Element, key: str, default: float | None = None) -> float:
    try:
        if abs(value := float(element.get(key, str(default)))) < 1e9:
            return value
    except ValueError:
        pass
    raise Refusal(f"Home.xml: a {element.tag} has no valid {key}.")


def _point(element: Element, end: str = "") -> complex:
    return complex(_number(element, f"x{end}"), -_number(element, f"y{end}")) / 100


def _centre_line(wall: Element) -> shapely.LineString:
    start, end, sweep = _point(wall, "Start"), _point(wall, "End"), -_number(wall, "arcExtent", 0)
    if not 0.01 < abs(sweep) < 6.28:
        return line(start, end)
    centre = (start + end) / 2 + 0.5j * (end - start) / math.tan(sweep / 2)
    between = np.linspace(0, sweep, 2 + int(abs(sweep) / 0.17))[1:-1]
    return line(start, *(centre + (start - centre) * np.exp(1j * between)), end)


def _masonry(walls: list[Element]) -> BaseGeometry:
    """The walls seen from above, with their corners filled."""
    lines = shapely.set_precision(np.array([_centre_line(wall) for wall in walls], object), 1e-6)
    halves = np.array([_number(wall, "thickness") / 200 for wall in walls])
    joined = [
        shapely.line_merge(shapely.multilinestrings(lines[halves >= half])).buffer(
            half, cap_style="flat", join_style="mitre"
        )
        for half in set(halves.tolist())
    ]
    return shapely.union_all(joined)


def _spaces(home: Element, level: Element, name: str, plan: FloorPlan) -> None:
    walls, rooms = ([e for e in home.findall(tag) if e.get("level") == level.get("id")] for tag in ("wall", "room"))
    masonry, floors = _masonry(walls), list[tuple[Polygon, str]]()
    for room in rooms:
        if len(points := [_point(point) for point in room.findall("point")]) > 2:
            drawn = Polygon(xy(np.array(points)))
            # A room is often drawn on into its doorways, or to the middle of its walls.
            clear = shapely.make_valid(drawn).difference(masonry)
            if drawn.is_valid and drawn.area - clear.area < 1e-3:
                floors.append((drawn, room.get("name", "")))
            else:
                trimmed = clear.buffer(-0.02, join_style="mitre").buffer(0.02, join_style="mitre")
                floors += [(tidied(area), room.get("name", "")) for area in areas_of(trimmed, 0.3)]
    if not rooms and walls:
        found = enclosures([masonry.boundary])
        floors += [(tidied(floor), "") for floor in found.floors]
        plan.openings += [Opening("door", *gap, level=name) for gap in found.gaps]
    usual = _number(level, "height", _number(home, "wallHeight", 250))
    tops = [max(top := _number(wall, "height", usual), _number(wall, "heightAtEnd", top)) / 100 for wall in walls]
    tree = shapely.STRtree([_centre_line(wall) for wall in walls])
    for floor, title in floors:
        height = max((tops[number] for number in tree.query(floor, "dwithin", 0.3)), default=0)
        plan.spaces.append(Space(floor, title, height if height > 1.8 else usual / 100, name, bool(rooms)))


def _pieces(parent: Element) -> Iterator[Element]:
    waiting = list(reversed(parent))
    while waiting:
        if (element := waiting.pop()).get("visible") != "false":
            waiting += reversed(element) if element.tag == "furnitureGroup" else []
            yield from [element] * (element.tag in PIECES)


def _openings(piece: Element, thing: Thing, role: str | None) -> Iterator[Opening]:
    assert thing.centre is not None
    width, depth, height = thing.size
    front = 1j * heading_of(thing.yaw)
    across = 1j * front * width * (-1 if piece.get("modelMirrored") == "true" else 1)  # along the model's x
    # An open leaf or a sill is part of the model, so the wall passes through only some of its depth.
    middle = thing.centre + front * depth * (
        _number(piece, "wallDistance", 0) + _number(piece, "wallThickness", 1) / 2 - 0.5
    )
    left, right = middle - across / 2, middle + across / 2
    name = thing.name if role else ""
    if role == "window" or (not role and (thing.z > 0.2 or height < 1.7 or "fixed" in piece.get("catalogId", ""))):
        yield Opening("window", left, right, None, thing.z, height, name, thing.level)
        return
    sashes = piece.findall("sash")[:2]
    for sash in sashes:
        sweep = (_number(sash, "startAngle") + _number(sash, "endAngle")) / 2
        hinge, latch = (left, right) if _number(sash, "xAxis") < 0.5 else (right, left)
        opens = front if cmath.rect(1, sweep).imag < 0 else -front
        yield Opening("door", hinge, middle if len(sashes) > 1 else latch, opens, name=name, level=thing.level)
    yield Opening("door", left, right, name=name, level=thing.level)


def _add(piece: Element, level: str, plan: FloorPlan) -> None:
    ours = {
        p.get("name", "").removeprefix(PROPERTY): p.get("value", "")
        for p in piece.findall("property")
        if p.get("name", "").startswith(PROPERTY)
    }
    width, depth, height = (
        _number(piece, f"{side}InPlan", _number(piece, side)) / 100 for side in ("width", "depth", "height")
    )
    title, entry = piece.get("name", ""), piece.get("catalogId", "").rpartition("#")[2]
    category = ours.get("category") or CATALOGUE.get(entry) or category_in(entry) or category_in(title) or title
    known = category_of(category)
    is_round = known and known.shape == "round" and math.isclose(width, depth, rel_tol=0.2)
    shape = shape_named(ours.get("shape"), is_round)
    name, centre, yaw = ours.get("id") or title.lower(), _point(piece), 180 - math.degrees(_number(piece, "angle", 0))
    z, label = _number(piece, "elevation", 0) / 100, title if title != name else None
    thing = Thing(name, category, (width, depth, height), centre, yaw, z, shape, label, level)
    if piece.tag == "doorOrWindow" or piece.get("doorOrWindow") == "true":
        plan.openings[:0] = _openings(piece, thing, ours.get("role"))
    elif ours.get("role") == "obstacle":
        try:
            corners = points_of(np.array(ours["outline"].split(), float).reshape(-1, 2) * (width, depth))
            plan.fixtures.append(
                Fixture(Polygon(xy(centre + heading_of(yaw) * corners)), name, round(height, 5), level)
            )
        except (KeyError, ValueError):
            raise Refusal("Home.xml: an obstacle's outline is damaged.") from None
    elif piece.get("catalogId", "").endswith("LightSource"):
        plan.notes += ["Skipped the invisible light sources."]
    else:
        plan.things.append(thing)


def read(data: bytes, options: Options) -> FloorPlan:
    home, plan = (
        _home(data),
        FloorPlan(notes=["Models are replaced by the catalogue's, at the same size. The top of the plan is north."]),
    )
    levels = home.findall("level") or [Element("level")]
    titles = [level.get("name", "") for level in levels]
    names = {
        level.get("id"): "" if len(levels) == 1 else f"{title} ({n + 1})" if titles.count(title) > 1 else title
        for n, (level, title) in enumerate(zip(levels, titles, strict=True))
    }
    for level in levels:
        _spaces(home, level, names[level.get("id")], plan)
    for piece in _pieces(home):
        _add(piece, names.get(piece.get("level"), ""), plan)
    if not plan.spaces:
        raise Refusal("The home has no room, and its walls enclose none. Draw a room in Sweet Home 3D.")
    return plan
