"""Convex shapes that stand for a mesh in a physics engine."""

from collections.abc import Iterator
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray
from scipy import ndimage
from scipy.spatial import ConvexHull, QhullError

from roomwright.catalog.curves import Floats
from roomwright.catalog.solids import Solid
from roomwright.meshes.graph import Mesh

THINNEST = 0.002
TRIM = 0.06  # a part this slim is a box, and one this small is a knob
SKIN = np.array([0.025, 0.025, 1e-6])
BOXLIKE = 0.85
CELLS = 14
SAMPLES = 20_000
CORNERS = np.array(list(product((0, 1), repeat=3)))


class Collider(NamedTuple):
    """The convex hull of `vertices` [n, 3], in its node's frame. With no `faces` it is the box from `low` to `high`."""

    vertices: Floats
    low: Floats
    high: Floats
    faces: NDArray[np.int64] | None = None


def cuboid(low: Floats, high: Floats) -> Collider:
    return Collider(low + CORNERS * (high - low), low, high)


def hull(points: Floats) -> tuple[Collider, float] | None:
    """The convex hull of points [n, 3] and its volume in m³. None if it is too thin for an engine to use."""
    try:
        found = ConvexHull(points)
    except (QhullError, ValueError):
        return None
    if found.volume < found.area * THINNEST / 4:
        return None
    corners = points[found.simplices]
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    outward = (normals * found.equations[:, :3]).sum(1, keepdims=True) > 0
    faces = np.searchsorted(found.vertices, np.where(outward, found.simplices, found.simplices[:, ::-1]))
    return Collider(points[found.vertices], points.min(0), points.max(0), faces), found.volume


def _shell(part: Solid, low: Floats, high: Floats) -> list[Collider]:
    extent = sorted((high - low).tolist())
    bulk, box = extent[0] * extent[1] * extent[2], [cuboid(low, np.maximum(high, low + THINNEST))]
    if extent[1] < TRIM:
        return box
    volume = np.linalg.det((part.vertices - low)[part.faces]).sum() / 6
    if volume > BOXLIKE * bulk or not (found := hull(part.vertices)):
        return box
    return boxes_over(part, CELLS // 2) if found[1] - volume > max(0.02, 0.4 * found[1]) else [found[0]]


def convex_parts(mesh: Mesh) -> list[Collider]:
    """A box or hull for each closed part that is nearly one, and a few boxes for each that is hollow or bent.

    Knobs, and fronts that lie within `SKIN` of the sides of a larger box, need none.
    """
    lows, highs = np.array([(part.vertices.min(0), part.vertices.max(0)) for part in mesh.primitives]).swapaxes(0, 1)
    is_needless = ((highs - lows).max(1) < TRIM) & (lows[:, 2] > THINNEST) & (highs[:, 2] < highs[:, 2].max())
    shapes = []
    for number in np.argsort(-(highs - lows).prod(1), kind="stable").tolist():
        if not is_needless[number]:
            shapes += (shell := _shell(mesh.primitives[number], lows[number], highs[number]))
            if len(shell) == 1 and shell[0].faces is None:
                is_needless |= ((lows >= lows[number] - SKIN) & (highs <= highs[number] + SKIN)).all(1)
    return shapes


def boxes_over(solid: Solid, cells: int = CELLS) -> list[Collider]:
    """Boxes that cover any mesh, open or closed: runs of the grid cells that it fills, drawn tight."""
    triangles, random = solid.vertices[solid.faces], np.random.default_rng(0)
    areas = np.linalg.norm(np.cross(*np.diff(triangles, axis=1).swapaxes(0, 1)), axis=1) + 1e-18
    count = SAMPLES * cells**2 // CELLS**2
    chosen, weights = random.choice(len(areas), count, p=areas / areas.sum()), random.dirichlet((1, 1, 1), count)
    points = np.concatenate([solid.vertices, np.einsum("nc,ncx->nx", weights, triangles[chosen])])
    low, step = points.min(0), np.maximum(np.ptp(points, axis=0), THINNEST) / (cells - 1e-6)
    where = tuple(((points - low) / step).astype(int).T)
    lows, highs = np.full((cells, cells, cells, 3), np.inf), np.full((cells, cells, cells, 3), -np.inf)
    np.minimum.at(lows, where, points)
    np.maximum.at(highs, where, points)
    touched = np.isfinite(lows[..., 0])
    filled = ndimage.binary_fill_holes(touched)
    inside = np.argwhere(filled & ~touched)
    lows[filled & ~touched], highs[filled & ~touched] = low + inside * step, low + (inside + 1) * step
    bounds = ((lows[run].min((0, 1, 2)), highs[run].max((0, 1, 2))) for run in _runs(filled))
    return [cuboid(start, np.maximum(end, start + THINNEST)) for start, end in bounds]


def _runs(filled: NDArray[np.bool_]) -> Iterator[tuple[slice, ...]]:
    """Blocks of filled cells, each grown as far as it goes along x, y and z in turn."""
    left = filled.copy()
    for start in np.argwhere(filled).tolist():
        if left[tuple(start)]:
            run: list[Any] = [slice(first, first + 1) for first in start]
            for axis in range(3):
                while (end := run[axis].stop) < len(left) and left[(*run[:axis], end, *run[axis + 1 :])].all():
                    run[axis] = slice(start[axis], end + 1)
            left[tuple(run)] = False
            yield tuple(run)


def prism_parts(prism: Solid) -> list[Collider]:
    """Exact parts of an upright prism: itself if it is convex, or else a column on each triangle of its base."""
    count = len(prism.vertices) // 2
    base = prism.faces[(prism.faces < count).all(1)]
    area = shapely.area(shapely.polygons(prism.vertices[base][..., :2])).sum()
    is_convex = shapely.MultiPoint(prism.vertices[:count, :2]).convex_hull.area < area * 1.0001
    columns = [prism.vertices] if is_convex else prism.vertices[np.hstack([base, base + count])]
    return [found[0] for column in columns if (found := hull(column))]


def _halves(points: Floats, heights: Floats) -> tuple[Floats, Floats]:
    """A hull's points above and below a plane, given their heights over it."""
    up, down = heights > 0, heights <= 0
    share = (heights[up, None] / (heights[up, None] - heights[down]))[..., None]
    crossings = (points[up, None] + share * (points[down] - points[up, None])).reshape(-1, 3)
    return np.concatenate([points[up], crossings]), np.concatenate([points[down], crossings])


def subtract_box(shape: Collider, box: Collider, into_box: Floats) -> list[Collider] | None:
    """What is left of a shape outside a box's bounds, or None if they do not meet.

    `into_box` [4, 4] takes points from the shape's frame to the box's.
    """
    rest, outside = shape.vertices, []
    for axis, side in product((2, 0, 1), (1, -1)):
        face = (box.high if side > 0 else box.low)[axis] + side * THINNEST / 2
        beyond, within = _halves(rest, side * (rest @ into_box[axis, :3] + into_box[axis, 3] - face))
        if len(beyond):
            if not (found := hull(within)):
                return None
            rest = found[0].vertices
            outside.append(beyond)
    return [found[0] for points in outside if (found := hull(points))]
