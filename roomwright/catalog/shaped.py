"""A catalogue mesh that keeps to an object's footprint, whichever shape that is, and the surfaces that it has."""

from dataclasses import replace
from functools import lru_cache

import numpy as np
import shapely
from shapely import Polygon

from roomwright.catalog.categories import L_ARM, category_of
from roomwright.catalog.curves import oval
from roomwright.catalog.meshes import Part, furniture
from roomwright.catalog.solids import Solid
from roomwright.geometry.surfaces import Surface, surfaces_of

ROUND_KINDS = {"table": "round_table", "desk": "round_table", "rug": "round_rug"}  # by family


def prism(outline: Polygon, bottom: float, top: float) -> Solid:
    """A closed, outward-wound extrusion of any polygon."""
    caps = shapely.get_parts(shapely.orient_polygons(shapely.constrained_delaunay_triangles(outline)))
    points, index = np.unique(
        shapely.get_coordinates(caps).reshape(-1, 4, 2)[:, :3].reshape(-1, 2), axis=0, return_inverse=True
    )
    cap, count = index.reshape(-1, 3), len(points)
    edges = {(a, b) for row in cap.tolist() for a, b in zip(row, [*row[1:], row[0]], strict=True)}
    rim = sorted((a, b) for a, b in edges if (b, a) not in edges)
    sides = [face for a, b in rim for face in ((a, b, b + count), (a, b + count, a + count))]
    vertices = np.column_stack([np.tile(points, (2, 1)), np.repeat([bottom, top], count)])
    return Solid(vertices, np.concatenate([cap[:, ::-1], cap + count, sides]))


def _block(outline: Polygon, height: float, material: str) -> list[Part]:
    solid = prism(outline, 0, height)
    return [Part(solid.vertices, solid.faces, material)]


@lru_cache(maxsize=1024)
def shaped_parts(category: str, size: tuple[float, ...], shape: str, outline: Polygon | None) -> list[Part]:
    """The parts of an object in its own frame. `outline` is its footprint, where that is neither a box nor round."""
    known = category_of(category)
    if known and shape.startswith("l_"):
        parts = _corner_sofa(*size) if known.family in ("sofa", "corner_sofa") else _two_runs(category, *size)
        return parts if shape == "l_right" else [part.scaled(x=-1) for part in parts]
    if outline:
        return _block(outline, size[2], "plain")
    if shape != "round" or (known and known.shape == "round"):
        return furniture(category, size)
    if known and known.family in ROUND_KINDS:
        return furniture(ROUND_KINDS[known.family], size)
    bulkiest = max(furniture(category, size), key=lambda part: np.ptp(part.vertices, axis=0).prod())
    return _block(Polygon(oval(size[0], size[1], count=32)), size[2], bulkiest.material)


@lru_cache(maxsize=1024)
def shaped_surfaces(category: str, size: tuple[float, ...], shape: str, outline: Polygon | None) -> tuple[Surface, ...]:
    triangles = np.concatenate([part.vertices[part.faces] for part in shaped_parts(category, size, shape, outline)])
    area = outline.area if outline else size[0] * size[1] * (np.pi / 4 if shape == "round" else 1)
    return surfaces_of(triangles, area)


def _corner_sofa(width: float, depth: float, height: float) -> list[Part]:
    """The catalogue's, with its inner corner moved to the footprint's."""
    parts, arm = furniture("corner_sofa", (width, depth, height)), L_ARM * min(width, depth)
    x, y, _ = np.concatenate([part.vertices for part in parts]).T
    across = [-width / 2, x[y > 0.4 * depth].min(), width / 2], [-width / 2, width / 2 - arm, width / 2]
    along = [-depth / 2, y[x < -0.2 * width].max(), depth / 2], [-depth / 2, arm - depth / 2, depth / 2]

    def fitted(part: Part) -> Part:
        x, y, z = part.vertices.T
        return replace(part, vertices=np.column_stack([np.interp(x, *across), np.interp(y, *along), z]))

    return list(map(fitted, parts))


def _two_runs(category: str, width: float, depth: float, height: float) -> list[Part]:
    """One run along the back, and one down the right that faces the inner corner."""
    arm = L_ARM * min(width, depth)
    back = (part.moved(y=(arm - depth) / 2) for part in furniture(category, (width, arm, height)))
    side = furniture(category, (depth - arm, arm, height))
    return [*back, *(part.turned("z", 90).moved((width - arm) / 2, arm / 2) for part in side)]
