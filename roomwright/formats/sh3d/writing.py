"""A home with real walls, doors and windows, and each object's mesh inside the file."""

import io
import math
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np
from PIL import Image, ImageDraw

from roomwright.formats.exported import Exported
from roomwright.formats.sh3d import PROPERTY
from roomwright.formats.standing import standing_of
from roomwright.formats.symbols import symbol
from roomwright.formats.text import numbers, printable
from roomwright.geometry.boxes import Array
from roomwright.geometry.lengths import heading_of
from roomwright.geometry.polygons import points_of, xy
from roomwright.layout.room import walls_of
from roomwright.meshes.graph import Mesh, Node
from roomwright.meshes.materials import MATERIALS, Colour
from roomwright.meshes.scene import scene_graph
from roomwright.meshes.walls import WALL_THICKNESS, mitre
from roomwright.schemas.room import Door, Room
from roomwright.schemas.scene import Scene

VERSION = "6000"
ICON = 128
MODEL_AXES = np.array([(-1, 0, 0), (0, 0, 1), (0, 1, 0)])  # a model has Y up and its front at +Z


def _cm(**metres: float) -> dict[str, str]:
    return {key: numbers(100 * value, 4) for key, value in metres.items()}


def _colour(colour: Colour) -> str:
    return "FF{:02X}{:02X}{:02X}".format(*colour)


def _properties(element: Element, **entities: str | None) -> None:
    for key, value in entities.items():
        if value:
            SubElement(element, "property", name=PROPERTY + key, value=printable(value))


def _model_files(mesh: Mesh) -> Iterator[tuple[str, bytes]]:
    """OBJ and MTL. Whole tenths of a millimetre will do, since a model is stretched to its piece's size."""
    shape, materials, first = ["mtllib model.mtl\n"], [], 1
    for primitive in mesh.by_material():
        material, faces = primitive.material, primitive.faces + first
        vertices = (primitive.vertices @ MODEL_AXES.T * 1e4).round().astype(int)
        shape += [
            f"g {material.name}\nusemtl {material.name}\n",
            "v %d %d %d\n" * len(vertices) % tuple(vertices.ravel().tolist()),
            "f %d %d %d\n" * len(faces) % tuple(faces.ravel().tolist()),
        ]
        colour = numbers(np.divide(material.colour, 255), 3)
        materials.append(f"newmtl {material.name}\nKa {colour}\nKd {colour}\nd {material.opacity}\n")
        first += len(vertices)
    yield from (("model.obj", "".join(shape).encode()), ("model.mtl", "".join(materials).encode()))


def _icon(runs: Sequence[tuple[Array, str]], size: complex, colour: Colour) -> bytes:
    """The plan symbol as Sweet Home 3D shows a piece at angle 0: its front down."""
    scale = (ICON - 1) / max(size.real, size.imag)
    image = Image.new("P", (round(size.real * scale) + 1, round(size.imag * scale) + 1))
    image.putpalette([0, 0, 0, *colour, 60, 60, 60, 250, 250, 250])
    draw = ImageDraw.Draw(image)
    for points, tone in runs:
        pixels = (xy(size / 2 - points.conj()) * scale).ravel().tolist()
        if tone == "line":
            draw.line(pixels, 2)
        else:
            draw.polygon(pixels, 3 if tone == "light" else 1, 2)
    image.save(file := io.BytesIO(), "PNG", transparency=0, compress_level=1)
    return file.getvalue()


def _piece(node: Node, door: Door | None, folder: int) -> Element:
    vertices, pose, is_opening = node.mesh.vertices, node.pose, node.role in ("door", "window")
    low, high = vertices.min(0), vertices.max(0)
    width, depth, height = node.item.size if node.item else high - low
    middle = 0 if node.item else complex(*(low + high)[:2]) / 2
    centre = complex(pose.x, pose.y) + heading_of(pose.yaw) * middle
    yaw = pose.yaw + 180 * bool(door and door.swing == "out")  # a door opens towards its front
    fields = _cm(
        x=centre.real,
        y=-centre.imag,
        elevation=pose.z + (0 if node.item else low[2]),
        width=width,
        depth=depth,
        height=height,
    )
    fields |= {
        "angle": numbers(math.radians((180 - yaw) % 360), 8),
        "model": f"{folder}/model.obj",
        "icon": f"{folder}.png",
    }
    name = printable(node.item.label or "").strip() if node.item else ""
    piece = Element("doorOrWindow" if is_opening else "pieceOfFurniture", fields, name=name or node.name.lstrip("#"))
    if not node.item:
        piece.set("movable", "false")
    if is_opening:
        piece.attrib |= {"cutOutShape": "M0,0 v1 h1 v-1 z", "wallCutOutOnBothSides": "true"}
    if door and door.swing != "sliding":
        at_left = (door.hinge == "left") == (door.swing == "in")  # to someone who faces the piece's front
        turn = {
            "startAngle": str(0 if at_left else math.pi),
            "endAngle": str(-math.pi / 2 if at_left else 1.5 * math.pi),
        }
        SubElement(piece, "sash", turn, xAxis=str(int(not at_left)), yAxis="1", width="1")
    _properties(piece, id=node.name, role=node.role)
    if node.item:
        _properties(piece, category=node.item.category, shape=node.item.shape)
        piece.set("planIcon", fields["icon"])
        piece.set("backFaceShown", str(bool(node.item.mesh)).lower())
    return piece


def _walls(home: Element, room: Room) -> None:
    """A wall here is its centre line, which lies half a thickness outside the room."""
    walls = list(walls_of(room).values())
    corners = [wall.outline[0] + mitre(wall, walls[place - 1], math.inf) / 2 for place, wall in enumerate(walls)]
    for place, (start, end) in enumerate(zip(corners, [*corners[1:], corners[0]], strict=True)):
        fields = _cm(
            xStart=start.real,
            yStart=-start.imag,
            xEnd=end.real,
            yEnd=-end.imag,
            height=room.height,
            thickness=WALL_THICKNESS,
        )
        joins = {"wallAtStart": f"wall{(place - 1) % len(walls)}", "wallAtEnd": f"wall{(place + 1) % len(walls)}"}
        colours = dict.fromkeys(("leftSideColor", "rightSideColor"), _colour(MATERIALS["wall"].colour))
        SubElement(home, "wall", fields | joins | colours, id=f"wall{place}")


def write(scene: Scene, files: Path) -> Exported:
    room, standing = scene.room, standing_of(scene)
    home, corners = Element("home", _cm(wallHeight=room.height), version=VERSION), points_of(room.outline)
    _properties(home, layout=standing.label)
    middle, reach = corners.mean(), 2 * abs(corners - corners.mean()).max() + room.height
    view = _cm(x=middle.real, y=0.7 * reach - middle.imag, z=reach) | {
        "yaw": str(math.pi),
        "pitch": "0.96",
        "fieldOfView": "1.1",
    }
    SubElement(home, "camera", view, attribute="topCamera")

    doors, outlines = (
        {door.id: door for door in room.doors},
        {obstacle.id: obstacle.outline for obstacle in room.obstacles},
    )
    folders, entries = dict[Mesh, int](), dict[str, bytes]()
    for node in (node for node in scene_graph(scene, files).flattened() if node.role not in ("floor", "wall", "slope")):
        if node.mesh not in folders:
            folders[node.mesh] = folder = len(folders)
            entries |= {f"{folder}/{name}": data for name, data in _model_files(node.mesh)}
            size = complex(*node.item.size[:2]) if node.item else 1 + 1j
            runs = list(symbol(node.item)) if node.item else [(np.array([1, 1j, -1, -1j]) * (0.5 + 0.5j), "body")]
            main = max(node.mesh.primitives, key=lambda primitive: len(primitive.faces))
            entries[f"{folder}.png"] = _icon(runs, size, main.material.colour)
        home.append(piece := _piece(node, doors.get(node.name), folders[node.mesh]))
        if node.name in outlines:
            outline = np.array(outlines[node.name])
            _properties(piece, outline=numbers((outline - outline.min(0)) / np.ptp(outline, axis=0) - 0.5, 8))
    _walls(home, room)
    floor = SubElement(
        home, "room", name=scene.name, floorColor=_colour(MATERIALS["floor"].colour), ceilingVisible="false"
    )
    for corner in corners:
        SubElement(floor, "point", _cm(x=corner.real, y=-corner.imag))
    if standing.failing:
        banner = SubElement(home, "label", _cm(x=middle.real, y=0.5 - corners.imag.min()), color="FFCC0000")
        SubElement(banner, "text").text = standing.label
    indent(home)

    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, data in {"Home.xml": tostring(home, "utf-8", xml_declaration=True), **entries}.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED, compresslevel=1)
    return Exported(
        file.getvalue(),
        ["Relations, zones, points and sloping ceilings are not kept."],
    )
