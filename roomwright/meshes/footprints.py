"""The floor that a mesh or an object covers."""

import math

import numpy as np
import shapely
from numpy.typing import NDArray
from shapely import Polygon
from shapely.geometry.base import BaseGeometry

from roomwright.geometry.boxes import Array
from roomwright.geometry.lengths import heading_of
from roomwright.geometry.polygons import points_of, xy
from roomwright.layout.entities import own_outline
from roomwright.schemas.scene import Item

MOST_EXACT = 4_000  # triangles; more are drawn on a grid first
GRID = 400
MOST_POINTS = 48
BOXLIKE = 0.97


def areas_of(shape: BaseGeometry, least: float = 1e-8) -> list[Polygon]:
    """The polygons of any result of a set operation, without its lines and slivers."""
    parts = shapely.get_parts(shapely.get_parts(shape))
    return [part for part in parts if isinstance(part, Polygon) and part.area > least]


def arc(centre: complex, start: complex, turn: float, steps: int = 16) -> Array:
    """Points from `centre + start`, turning by `turn` radians."""
    return centre + start * np.exp(1j * np.linspace(0, turn, steps + 1))


def rounded_rectangle(left: float, back: float, right: float, front: float, radius: float) -> Array:
    """Points x + iy, counter-clockwise."""
    radius = min(radius, abs(right - left) / 2, abs(front - back) / 2)
    (left, right), (back, front) = sorted((left, right)), sorted((back, front))
    xs, ys = (right - radius, left + radius), (front - radius, back + radius)
    corners = [complex(xs[0], ys[0]), complex(xs[1], ys[0]), complex(xs[1], ys[1]), complex(xs[0], ys[1])]
    if not radius:
        return np.array(corners)
    steps = 4 if radius < 0.08 else 12
    return np.concatenate([arc(c, radius * 1j**n, math.pi / 2, steps) for n, c in enumerate(corners)])


def _drawn(triangles: NDArray[np.float64]) -> BaseGeometry:
    """The cells of a fine grid that the triangles touch."""
    from PIL import Image, ImageDraw
    from scipy import ndimage

    low, cell = triangles.min((0, 1)), np.ptp(triangles, axis=(0, 1)) / (GRID - 1e-6)
    corners = ((triangles - low) / cell).astype(int)
    image = Image.new("1", (GRID, GRID))
    draw = ImageDraw.Draw(image)
    for triangle in corners[np.ptp(corners, axis=1).max(1) > 1].reshape(-1, 6).tolist():
        draw.polygon(triangle, fill=1)
    covered = np.array(image)
    covered[corners[..., 1], corners[..., 0]] = True
    steps = np.diff(np.pad(ndimage.binary_fill_holes(covered), ((0, 0), (1, 1))).astype(int))
    (rows, starts), ends = np.nonzero(steps > 0), np.nonzero(steps < 0)[1]
    return shapely.transform(shapely.union_all(shapely.box(starts, rows, ends, rows + 1)), lambda at: at * cell + low)


def silhouette(triangles: NDArray[np.float64]) -> list[list[float]] | None:
    """One simple outline round (n, 3, 2) triangles, bays included. None where that is nearly their bounding box."""
    low, high = triangles.min((0, 1)), triangles.max((0, 1))
    if (high - low).min() < 0.02:
        return None
    bounds, slack = shapely.box(*low, *high), max(high - low) / GRID
    if len(triangles) > MOST_EXACT:
        shadow = _drawn(triangles)
    else:
        # Hulls, because an upright face has no area and a valid polygon must have some.
        hulls = shapely.convex_hull(shapely.multipoints(triangles))
        shadow = shapely.union_all(shapely.buffer(hulls, 1e-4, cap_style="square", join_style="bevel"))
    # Loose parts are bridged, and detail dropped, by as little as gives one short outline that still holds them all.
    while True:
        closed = shadow.buffer(2 * slack, join_style="mitre", mitre_limit=2).buffer(-slack, join_style="mitre")
        parts = areas_of(closed.simplify(0.9 * slack).intersection(bounds))
        if len(parts) == 1 and len(parts[0].exterior.coords) <= MOST_POINTS:
            break
        slack *= 1.5
    outline = Polygon(parts[0].exterior)
    return None if outline.area > BOXLIKE * bounds.area else shapely.get_coordinates(outline)[:-1].round(5).tolist()


def footprint(item: Item) -> Array:
    """The outline that the object collides as: points x + iy in its own frame."""
    x, y = item.size[0] / 2, item.size[1] / 2
    if (outline := own_outline(item)) is not None:
        return points_of(shapely.get_coordinates(outline))[:-1]
    return rounded_rectangle(-x, -y, x, y, min(x, y) if item.shape == "round" else 0)


def outline_of(item: Item) -> Polygon:
    """The footprint as a polygon in the object's own frame."""
    return Polygon(xy(footprint(item)))


def floor_of(item: Item) -> Polygon:
    """The footprint as a polygon in the world frame."""
    assert item.pose
    return Polygon(xy(complex(item.pose.x, item.pose.y) + heading_of(item.pose.yaw) * footprint(item)))
