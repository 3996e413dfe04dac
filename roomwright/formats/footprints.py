"""The floor that a mesh or an object covers."""

import numpy as np
import shapely
from numpy.typing import NDArray
from shapely import Polygon
from shapely.geometry.base import BaseGeometry

from roomwright.formats import symbols
from roomwright.formats.pieces import areas_of
from roomwright.geometry.lengths import heading_of
from roomwright.geometry.polygons import xy
from roomwright.schemas.scene import Item

MOST_EXACT = 4_000  # triangles; more are drawn on a grid first
GRID = 400
MOST_POINTS = 48
BOXLIKE = 0.97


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


def footprint(triangles: NDArray[np.float64]) -> list[list[float]] | None:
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


def outline_of(item: Item) -> Polygon:
    """The footprint that the checker uses, in the object's own frame."""
    return Polygon(xy(symbols.footprint(item)))


def floor_of(item: Item) -> Polygon:
    """The same in the room."""
    assert item.pose
    return Polygon(xy(complex(item.pose.x, item.pose.y) + heading_of(item.pose.yaw) * symbols.footprint(item)))
