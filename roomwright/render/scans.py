"""A picture of scans beside their reconstructions."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw
from scipy.spatial import KDTree

from roomwright.catalog.meshes import MATERIALS
from roomwright.formats.marked_meshes import SOURCE_COLOURS, UNCERTAIN_COLOUR, source_colours
from roomwright.scans.cloud import Cloud
from roomwright.scans.frame import Array, turn
from roomwright.scans.pipeline import Reconstruction, Source
from roomwright.scans.surfaces import Faces, area_vectors, surface_samples

TILE, CAPTION, DOTS, MOST_PANELS = 224, 22, 40_000, 12
PAPER, INK, CLUTTER = (250, 249, 246), (45, 45, 50), (165, 165, 165)
ELEVATION = np.radians(24)
FRONT, BACK = np.radians(-145), np.radians(35)
LIGHT = np.array([-0.35, 0.55, 0.76])


@dataclass(frozen=True)
class Panel:
    """One instance: its name, and its scan with any clutter, and its result."""

    name: str
    cloud: Cloud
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


def _solid(vertices: Array, faces: Faces, colours: Array) -> tuple[Array, Array, Array]:
    """Dots that cover a mesh, with their normals and colours."""
    places, normals = surface_samples(np.hstack([vertices, colours]), faces, DOTS)
    return places[:, :3], normals, places[:, 3:]


def _tiles(panel: Panel) -> dict[str, Image.Image]:
    result, back = panel.result, panel.result.pose.inverse()
    middle = (result.vertices.min(0) + result.vertices.max(0)) / 2
    radius = 1.05 * np.linalg.norm(result.vertices - middle, axis=1).max()
    area = np.linalg.norm(area_vectors(result.vertices[result.faces]), axis=1).sum()
    dot = int(2.6 * np.sqrt(area / DOTS) / radius * TILE) + 1

    def tile(points: Array, normals: Array, colours: Array, yaw: float, dot: int) -> Image.Image:
        return _tile((points - middle) / radius, normals, colours, yaw, dot)

    cloud = panel.cloud.moved(back)
    was_kept = KDTree(result.points).query(panel.cloud.points, distance_upper_bound=1e-9)[0] < np.inf
    shades = np.where(was_kept[:, None], SOURCE_COLOURS[Source.OBSERVED], CLUTTER)
    solid = _solid(result.vertices, result.faces, source_colours(result.sources, result.uncertain).astype(float))
    tiles = {
        f"{panel.name[-24:]}: scan": tile(cloud.points, cloud.normals, shades, FRONT, 3),
        "result, front": tile(*solid, FRONT, dot),
        "result, back": tile(*solid, BACK, dot),
    }
    if result.twin:
        vertices, faces = result.twin.mesh()
        paints = [np.tile(MATERIALS[part.material], (len(part.vertices), 1)) for part in result.twin.parts]
        dots = _solid(result.twin.transform(vertices), faces, np.concatenate(paints).astype(float))
        tiles["clean twin"] = tile(*dots, FRONT, dot + 1)
    return tiles


def draw_reconstructions(panels: Sequence[Panel]) -> Image.Image:
    """For each instance: the scan, and the mesh from the front and from behind, coloured by where it came from.

    Of a great many, the first of each design are shown.
    """
    designs = [panel.result.design for panel in panels]
    shown = np.argsort([designs[:index].count(design) for index, design in enumerate(designs)], stable=True)
    drawn = [_tiles(panels[index]) for index in np.sort(shown[:MOST_PANELS])]
    columns, width = 1 if len(drawn) < 4 else 2, TILE * len(drawn[0])
    picture = Image.new("RGB", (width * columns, CAPTION + (TILE + CAPTION) * -(-len(drawn) // columns)), PAPER)
    pen = ImageDraw.Draw(picture)
    legend = {source.name.lower(): tuple(SOURCE_COLOURS[source].tolist()) for source in Source}
    for place, (name, colour) in enumerate((legend | {"uncertain": UNCERTAIN_COLOUR, "clutter": CLUTTER}).items()):
        pen.rectangle((8 + 110 * place, 6, 20 + 110 * place, 18), colour)
        pen.text((26 + 110 * place, 4), name, INK, font_size=13)
    for index, tiles in enumerate(drawn):
        left, top = width * (index % columns), CAPTION + (TILE + CAPTION) * (index // columns)
        for column, (caption, tile) in enumerate(tiles.items()):
            picture.paste(tile, (left + column * TILE, top + CAPTION))
            pen.text((left + column * TILE + 8, top + 6), caption, INK, font_size=13)
    return picture
