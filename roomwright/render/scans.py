"""A picture of scans beside their reconstructions."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import trimesh
from PIL import Image, ImageDraw

from roomwright.formats.marked_meshes import SOURCE_COLOURS
from roomwright.scans.frame import Array, turn
from roomwright.scans.reconstruct import Reconstruction, Source

TILE, CAPTION = 224, 22
PAPER, INK = (250, 249, 246), (45, 45, 50)
ELEVATION = np.radians(24)
FRONT, BACK = np.radians(-145), np.radians(35)
LIGHT = np.array([-0.35, 0.55, 0.76])


@dataclass(frozen=True)
class Panel:
    """One instance: its name, and its scan in the same coordinates as its result."""

    name: str
    points: Array
    normals: Array
    result: Reconstruction


def _to_camera(vectors: Array, yaw: float) -> Array:
    """Right, up and towards the viewer."""
    sin, cos = np.sin(ELEVATION), np.cos(ELEVATION)
    return np.asarray(turn(vectors, yaw) @ np.array([[1, 0, 0], [0, sin, cos], [0, -cos, sin]]).T)


def _tile(points: Array, normals: Array, colours: Array, yaw: float, dot: int) -> Image.Image:
    """Points inside the unit sphere as lit squares of `dot` pixels, drawn double size and far ones first."""
    seen, side = _to_camera(points, yaw), 2 * TILE
    order = np.argsort(seen[:, 2])
    lit = (colours * (0.5 + 0.6 * np.abs(_to_camera(normals, yaw) @ LIGHT))[:, None]).clip(0, 255)
    corners = ((1 + seen[order, 1::-1] * (-1, 1)) * side / 2 - dot / 2).astype(int).clip(0, side - dot)
    covered = (corners @ (side, 1))[:, None] + (np.arange(dot)[:, None] * side + np.arange(dot)).ravel()
    nearest = np.full(side * side, -1)
    np.maximum.at(nearest, covered.ravel(), np.repeat(np.arange(len(order)), dot * dot))
    pixels = np.vstack([lit[order], PAPER]).astype(np.uint8)[nearest]
    return Image.fromarray(pixels.reshape(side, side, 3)).reduce(2)


def _tiles(panel: Panel) -> list[Image.Image]:
    result = panel.result
    mesh = trimesh.Trimesh(result.vertices, result.faces, process=False)
    middle = mesh.bounds.mean(0)
    radius = 1.02 * np.linalg.norm(result.vertices - middle, axis=1).max()
    scan = ((panel.points - middle) / radius, panel.normals, SOURCE_COLOURS[Source.OBSERVED])
    solid = (
        (mesh.triangles_center - middle) / radius,
        mesh.face_normals,
        SOURCE_COLOURS[result.sources[mesh.faces[:, 0]]],
    )
    dot = int(1.7 * np.sqrt(mesh.area / len(mesh.faces)) / radius * TILE) + 2
    front, back = FRONT - result.yaw, BACK - result.yaw
    return [_tile(*scan, front, 3), _tile(*solid, front, dot), _tile(*solid, back, dot)]


def draw_reconstructions(panels: Sequence[Panel]) -> Image.Image:
    """For each instance: the scan, and the mesh from the front and from behind, coloured by where it came from."""
    columns = 1 if len(panels) < 4 else 2 if len(panels) < 16 else 4
    picture = Image.new("RGB", (3 * TILE * columns, CAPTION + (TILE + CAPTION) * -(-len(panels) // columns)), PAPER)
    pen = ImageDraw.Draw(picture)
    for source in Source:
        pen.rectangle((8 + 110 * source, 6, 20 + 110 * source, 18), tuple(SOURCE_COLOURS[source].tolist()))
        pen.text((26 + 110 * source, 4), source.name.lower(), INK, font_size=13)
    for index, panel in enumerate(panels):
        left, top = 3 * TILE * (index % columns), CAPTION + (TILE + CAPTION) * (index // columns)
        captions = (f"{panel.name[-24:]}: scan", "result, front", "result, back")
        for column, (tile, caption) in enumerate(zip(_tiles(panel), captions, strict=True)):
            picture.paste(tile, (left + column * TILE, top + CAPTION))
            pen.text((left + column * TILE + 8, top + 6), caption, INK, font_size=13)
    return picture
