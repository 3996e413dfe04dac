"""A plan on the usual CAD layers, with a block for each kind of object."""

import cmath
import io
import math
import re
from collections.abc import Iterable
from pathlib import Path

import ezdxf
import shapely
from ezdxf.entities.dxfgfx import DXFGraphic
from ezdxf.enums import TextEntityAlignment
from ezdxf.filemanagement import new
from ezdxf.layouts.blocklayout import BlockLayout
from ezdxf.layouts.layout import Modelspace
from shapely import Polygon

from roomwright.constraints.entities import Entity
from roomwright.formats.dxf import APPLICATION
from roomwright.formats.exported import Exported
from roomwright.formats.standing import standing_of
from roomwright.formats.symbols import symbol
from roomwright.formats.text import printable
from roomwright.formats.units import METRES, Unit
from roomwright.geometry.lengths import yaw_of
from roomwright.geometry.polygons import points_of
from roomwright.layout.room import hinge_of, strip_before
from roomwright.meshes.footprints import areas_of, outline_of
from roomwright.meshes.walls import WALL_THICKNESS, built_walls
from roomwright.schemas.room import Door, Room
from roomwright.schemas.scene import Item, Scene

LAYER_COLOURS = {
    **{"A-WALL": 7, "A-WALL-PATT": 8, "A-DOOR": 2, "A-GLAZ": 4, "A-COLS": 7, "A-AREA": 9, "A-ANNO-ZONE": 6},
    **{"I-FURN": 3, "A-ANNO-IDEN": 8, "A-ANNO-DIMS": 5, "A-ANNO-TEXT": 7, "A-ANNO-FAIL": 1},
}
LETTERS = 0.08  # metres high: 1.6 mm on paper at 1:50
MOST_DIMENSIONS = 40

# Without this, each file holds the time and fresh identifiers, so that a repeated export would differ.
ezdxf.options.write_fixed_meta_data_for_testing = True  # type: ignore[attr-defined]


def literal(text: str) -> str:
    """Text with no control code: %% and \\U+ are codes in a TEXT, and so is a caret."""
    return re.sub(r"%(?=%)|(?<=%)%", "%%%", printable(text).replace("\\", "\\U+005C").replace("^", "^ "))


def _carry(entity: DXFGraphic, **fields: object) -> None:
    entity.set_xdata(APPLICATION, [(1000, f"{key}={value}") for key, value in fields.items() if value is not None])


class _Sheet:
    """Draws in metres on a layout in other units."""

    def __init__(self, layout: Modelspace | BlockLayout, scale: float) -> None:
        self.layout, self.scale = layout, scale

    def at(self, point: complex) -> tuple[float, float]:
        return round(point.real * self.scale, 6) + 0.0, round(point.imag * self.scale, 6) + 0.0

    def path(self, points: Iterable[complex], layer: str, closed: bool = True, **fields: object) -> None:
        line = self.layout.add_lwpolyline(map(self.at, points), close=closed, dxfattribs={"layer": layer})
        if fields:
            _carry(line, **fields)

    def text(self, words: str, point: complex, layer: str, height: float = LETTERS, centred: bool = True) -> None:
        text = self.layout.add_text(literal(words), height=height * self.scale, dxfattribs={"layer": layer})
        text.set_placement(
            self.at(point), align=TextEntityAlignment.MIDDLE_CENTER if centred else TextEntityAlignment.LEFT
        )


def _ring(polygon: Polygon) -> list[complex]:
    return list(points_of(polygon.exterior.coords[:-1]).tolist())


def _door(sheet: _Sheet, door: Door, entity: Entity) -> None:
    sheet.path(_ring(strip_before(entity, -WALL_THICKNESS)), "A-DOOR", id=door.id, swing=door.swing, hinge=door.hinge)
    if door.swing != "sliding":
        hinge, opens = hinge_of(door, entity), 1j * entity.heading * (1 if door.swing == "in" else -1)
        shut = entity.centre - hinge
        start = math.degrees(cmath.phase(shut if (opens / shut).imag > 0 else opens))
        sheet.path([hinge, hinge + opens * door.width], "A-DOOR", closed=False)
        sheet.layout.add_arc(
            sheet.at(hinge), door.width * sheet.scale, start, start + 90, dxfattribs={"layer": "A-DOOR"}
        )


def _room(sheet: _Sheet, room: Room) -> None:
    walls, doors = built_walls(room), {door.id: door for door in room.doors}
    sheet.path(points_of(room.outline), "A-AREA", height=room.height)
    holes = [strip_before(entity, -2 * WALL_THICKNESS) for wall in walls.values() for entity in wall.openings.values()]
    solid = shapely.union_all([block.outline for wall in walls.values() for block in wall.blocks], grid_size=1e-6)
    hatch = sheet.layout.add_hatch(color=256, dxfattribs={"layer": "A-WALL-PATT"})
    for area in areas_of(shapely.difference(solid, shapely.union_all(holes), grid_size=1e-6).simplify(1e-5), 1e-5):
        for place, ring in enumerate(shapely.get_rings(area)):
            sheet.path(points := points_of(ring.coords[:-1]), "A-WALL")
            hatch.paths.add_polyline_path(map(sheet.at, points), flags=0 if place else 1)
    for name, entity in (opening for wall in walls.values() for opening in wall.openings.items()):
        if name in doors:
            _door(sheet, doors[name], entity)
        else:
            sheet.path(
                _ring(strip_before(entity, -WALL_THICKNESS)), "A-GLAZ", id=name, sill=entity.z, height=entity.height
            )
            pane = entity.centre - 0.5j * WALL_THICKNESS * entity.heading
            sheet.path([pane + side * entity.heading * entity.size / 2 for side in (-1, 1)], "A-GLAZ", closed=False)
    for obstacle in room.obstacles:
        sheet.path(points_of(obstacle.outline), "A-COLS", id=obstacle.id, height=obstacle.height)
    for zone in room.zones:
        sheet.path(points := points_of(zone.outline), "A-ANNO-ZONE")
        sheet.text(zone.id, points.mean(), "A-ANNO-ZONE")
    for point in room.points:
        sheet.layout.add_circle(
            sheet.at(complex(*point.center)), 0.04 * sheet.scale, dxfattribs={"layer": "A-ANNO-ZONE"}
        )
        sheet.text(point.id, complex(*point.center) + 0.12j, "A-ANNO-ZONE")
    for wall in sorted((wall.entity for wall in walls.values()), key=lambda entity: -entity.size.real)[
        :MOST_DIMENSIONS
    ]:
        start, end = sorted(wall.outline, key=lambda point: (round(point.real, 6), point.imag))
        away = (-0.45 if ((end - start) / wall.heading).real > 0 else 0.45) * sheet.scale
        where = {"layer": "A-ANNO-DIMS"}
        sheet.layout.add_aligned_dim(sheet.at(start), sheet.at(end), away, dimstyle="PLAN", dxfattribs=where).render()


def _object(sheet: _Sheet, item: Item, block: str, layer: str) -> None:
    assert item.pose
    centre = complex(item.pose.x, item.pose.y)
    insert = sheet.layout.add_blockref(block, sheet.at(centre), dxfattribs={"layer": layer, "rotation": item.pose.yaw})
    upright = (yaw_of(1j if item.size[1] > 1.3 * item.size[0] else 1) + item.pose.yaw + 89.9) % 180 - 89.9
    shown = {"layer": "A-ANNO-IDEN", "height": LETTERS * sheet.scale * 0.75, "rotation": upright}
    insert.add_attrib("ID", item.id, dxfattribs=shown).set_placement(
        sheet.at(centre), align=TextEntityAlignment.MIDDLE_CENTER
    )
    insert.add_attrib("LABEL", literal(item.label or ""), sheet.at(centre), shown | {"flags": 1})
    _carry(insert, category=literal(item.category), shape=item.shape, height=item.size[2], elevation=item.pose.z)


def write(scene: Scene, files: Path) -> Exported:
    unit: Unit = "in" if scene.room.display_units == "ft" else "mm"
    document, scale, standing = new("R2010", units=1 if unit == "in" else 4), 1 / METRES[unit], standing_of(scene)
    document.appids.add(APPLICATION)
    for name, colour in LAYER_COLOURS.items():
        document.layers.add(name, color=colour)
    sizes = {
        key: LETTERS * scale * share
        for key, share in {"dimtxt": 1, "dimtsz": 0.5, "dimexo": 2, "dimexe": 0.6, "dimgap": 0.4}.items()
    }
    document.dimstyles.add(
        "PLAN", dxfattribs=sizes | {"dimdec": 2 * (unit == "in"), "dimtad": 1, "dimlfac": 1, "dimdsep": ord(".")}
    )
    sheet = _Sheet(document.modelspace(), scale)
    _room(sheet, scene.room)

    blocks: dict[str, str] = {}
    for item in (item for item in scene.objects if item.pose):
        look = item.model_dump_json(include={"category", "size", "shape", "outline"})
        if look not in blocks:
            blocks[look] = f"{re.sub('[^A-Za-z0-9]+', '_', item.category)}_{len(blocks) + 1}"
            block = _Sheet(document.blocks.new(blocks[look]), scale)
            block.path(_ring(outline_of(item)), "0")
            for points, tone in symbol(item):
                block.path(points.tolist(), "0", closed=tone != "line")
            for tag in ("ID", "LABEL"):
                block.layout.add_attdef(tag, (0, 0), dxfattribs={"height": LETTERS * scale, "flags": int(tag != "ID")})
        _object(sheet, item, blocks[look], "I-FURN")
        if item.pose and item.id in standing.clashing:
            sheet.layout.add_circle(
                sheet.at(complex(item.pose.x, item.pose.y)), 0.25 * scale, dxfattribs={"layer": "A-ANNO-FAIL"}
            )

    left, bottom, right, top = Polygon(scene.room.outline).bounds
    title_layer = "A-ANNO-FAIL" if standing.failing else "A-ANNO-TEXT"
    sheet.text(
        f"{scene.name} ({unit}): {standing.label}",
        complex(left, bottom - 1.2),
        title_layer,
        1.5 * LETTERS,
        centred=False,
    )
    document.set_modelspace_vport(
        (max(right - left, top - bottom) + 3) * scale, sheet.at(complex(left + right, bottom + top) / 2)
    )
    # ezdxf gathers these from a set, in an order that changes from run to run.
    document.classes.add_required_classes(document.dxfversion)
    document.classes.classes = dict(sorted(document.classes.classes.items()))
    document.write(text := io.StringIO())
    return Exported(
        text.getvalue().encode(), [f"Drawn full size in {unit}. Relations and sloping ceilings are not kept."]
    )
