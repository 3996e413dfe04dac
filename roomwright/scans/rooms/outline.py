"""The outline of a level room scan.

The planes of the points that the segmenter calls wall give lines, and the lines cut the plan into cells. The room is
the set of cells that takes in the most floor, ceiling and furniture for the least boundary that no wall was seen on,
which a minimum cut finds exactly.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import shapely
from scipy import ndimage, sparse
from shapely import Polygon

from roomwright.errors import Refusal
from roomwright.geometry.polygons import xy
from roomwright.scans.cloud import unit
from roomwright.scans.frame import Array, Mask
from roomwright.scans.rooms.boxes import Box
from roomwright.scans.rooms.classes import DOOR, WALL, WINDOW
from roomwright.scans.rooms.sheets import MOST_WARP
from roomwright.scans.rooms.voxels import Indices, Surface, components

PIXEL = 0.1
ON_WALL = 0.05
SMALLEST_PATCH = 0.3  # square metres: less, on its own, is a reflection or noise
MOST_LINES = 60
# Costs, in metres of boundary with no wall on it: of a metre with a wall, and of a square metre on the wrong side.
WALL_COST, SEEN_AREA_COST, UNSEEN_AREA_COST = 0.06, 1.0, 0.6
THROUGH_FURNITURE_COST = 3.0
SHORTEST_WALL, NARROWEST = 0.24, 0.18
SQUARE_WITHIN = 0.2  # a wall whose ends are this near to square is made square
TOO_LITTLE = "path: the scan shows too little floor and wall to outline a room. Check up and units."


@dataclass(frozen=True)
class Line:
    """The places p where p . normal = offset.

    At each of `places` along it, `support` is from 0 to 1 how much it looks like the end of a room, and `divides` is 1
    where it is surely a wall, or a door in one, and not a beam or furniture.
    """

    normal: Array
    offset: float
    places: Array
    support: Array
    divides: Array

    @property
    def along(self) -> Array:
        return np.array([-self.normal[1], self.normal[0]])

    @property
    def ends(self) -> Array:
        """How far it is drawn. A square wall may go on where it is hidden, but one at an angle is not taken far."""
        return np.array([-1e3, 1e3]) if not self.normal.prod() else self.places[self.support > 0][[0, -1]] + (-1, 1)

    def mean_between(self, values: Array, ends: Array) -> float:
        places = np.linspace(
            ends[0] @ self.along, ends[1] @ self.along, 2 + int(np.linalg.norm(ends[1] - ends[0]) / PIXEL)
        )
        return float(np.interp(places, self.places, values, 0, 0).mean())


def _line(normal: Array, offset: float, walls: Surface, top: float) -> Line:
    """Full support takes a surface over much of the room's height, or near its top, as over a door or a wardrobe."""
    is_square = np.abs(normal).min() < 0.1
    alike = 0.7 if is_square else 0.9  # a line at an angle must not gain from the walls that it crosses
    wall = walls[
        (np.abs(walls.points[:, :2] @ normal - offset) < 2 * ON_WALL) & (np.abs(walls.normals[:, :2] @ normal) > alike)
    ]
    if not len(wall):
        return Line(normal, offset, *np.zeros((3, 1)))
    along = wall.points[:, :2] @ (-normal[1], normal[0])
    start = along.min() - 5 * PIXEL
    columns = ((along - start) / PIXEL).astype(int)
    seen = np.zeros((columns.max() + 6, 8), bool)
    seen[columns, (8 * wall.points[:, 2] / top).astype(int).clip(0, 7)] = True
    support = np.maximum((seen.sum(1) / 5).clip(0, 1) ** 0.5, seen[:, 7])
    support = ndimage.grey_closing(support, 5 if np.median(wall.reach) < 0.2 else 9)
    divides = ndimage.binary_closing(
        np.pad(seen[:, 7] & (seen[:, 4:7].sum(1) > 1), 20), np.ones(17 if is_square else 1)
    )[20:-20]
    divides = ndimage.binary_opening(divides, np.ones(6))
    # Rounded corners face every way, and a few of them can fall on one line. A wall is seen unbroken somewhere.
    if not ndimage.binary_erosion(seen.any(1), np.ones(2 if is_square else 6)).any():
        support, divides = 0 * support, 0 * divides
    return Line(normal, offset, start + PIXEL * (np.arange(len(support)) + 0.5), support, 1.0 * divides)


def _lines(all_walls: Surface, top: float) -> list[Line]:
    """The upright planes, the largest first. One that is nearly square to the axes is made so."""
    walls, lines = all_walls, list[Line]()
    for _ in range(2 * MOST_LINES):
        if len(walls) < 15 or len(lines) == MOST_LINES:
            break
        flat, facing = walls.points[:, :2], unit(walls.normals[:, :2])
        trials, voters = (np.arange(0, len(walls), 1 + len(walls) // most) for most in (150, 2500))
        offsets = facing[trials] @ flat[voters].T - (facing[trials] * flat[trials]).sum(1)[:, None]
        votes = (np.abs(offsets) < ON_WALL) & (np.abs(facing[trials] @ facing[voters].T) > 0.95)
        seed = trials[(votes @ walls.reach[voters].clip(0, 0.3)).argmax()]
        normal, offset = facing[seed], float(facing[seed] @ flat[seed])
        on = np.arange(len(walls)) == seed
        for _ in range(4):
            near = (np.abs(flat @ normal - offset) < ON_WALL) & (np.abs(facing @ normal) > 0.9)
            if near.sum() < 10:
                break
            on, (spreads, axes) = near, np.linalg.eigh(np.cov(flat[near].T))
            normal = axes[:, 0] if spreads[1] > 0.01 else normal
            if (askew := np.abs(normal).min()) * np.ptp(flat[near] @ axes[:, 1]) < SQUARE_WITHIN and askew < 0.3:
                normal = np.round(normal)
            offset = float(np.median(flat[on] @ normal))
        if on.sum() >= 25:
            line = _line(normal, offset, all_walls, top)
            # A line at an angle offers a short cut across every hidden corner, so it has to be a wall for sure.
            evidence = line.support if np.abs(normal).min() < 0.1 else (line.support == 1) / 3
            lines += [line] if evidence.sum() * PIXEL > 0.2 else []
        walls = walls[~(on | ((np.abs(flat @ normal - offset) < 2.5 * ON_WALL) & (np.abs(facing @ normal) > 0.8)))]
    return lines


def _seen(places: Array, furniture: shapely.Geometry) -> tuple[Array, Mask]:
    """The centres of the plan's pixels, and which of them have furniture or one of the `places` [n, 2]."""
    low = places.min(0) - 1
    shape = ((places.max(0) + 1 - low) / PIXEL).astype(int)
    seen, pixels = np.zeros(shape, bool), low + PIXEL * (np.indices(shape).reshape(2, -1).T + 0.5)
    seen[tuple(((places - low) / PIXEL).astype(int).T)] = True
    seen |= shapely.contains_xy(furniture, *pixels.T).reshape(shape)
    patches = ndimage.label(ndimage.binary_closing(seen, np.ones((5, 5))))[0].ravel()
    sizes = np.bincount(patches) * (np.arange(patches.max() + 1) > 0)
    return pixels, sizes[patches] >= min(SMALLEST_PATCH / PIXEL**2, sizes.max())


def _cheapest_side(gains: Array, borders: dict[tuple[int, int], float]) -> Indices:
    """Which cells are inside. Cell number len(gains) is the outside, and `borders` cost what they say where cut."""
    outside, source = len(gains), len(gains) + 1
    links: list[tuple[float, ...]] = [
        (source, cell, gain) if gain > 0 else (cell, outside, -gain) for cell, gain in enumerate(gains)
    ]
    links += [(*pair[::way], cost) for pair, cost in borders.items() for way in (1, -1)]
    starts, ends, costs = np.array(links).T
    graph = sparse.csr_array(
        ((1e4 * costs).astype(np.int32), (starts.astype(np.int32), ends.astype(np.int32))), (source + 1,) * 2
    )
    spare = graph - sparse.csgraph.maximum_flow(graph, source, outside).flow
    reached = sparse.csgraph.breadth_first_order(spare > 0, source, return_predecessors=False)
    return np.asarray(reached[reached < outside])


def _tidied(ring: shapely.LinearRing, bare_length: Callable[[Array], float]) -> Array:
    """Corners counter-clockwise from the south-west, without those that make next to no difference."""
    corners = shapely.get_coordinates(shapely.orient_polygons(Polygon(ring)).exterior)[:-1] @ (1, 1j)
    while len(corners) > 3:
        before, after = corners - np.roll(corners, 1), np.roll(corners, -1) - corners
        bulge = np.abs((before.conj() * after).imag) / (np.abs(before + after) + 1e-9)
        if bulge.min() < 0.02:
            corners = np.delete(corners, bulge.argmin())
            continue
        # An edge across a corner gives way to the corner itself if it is tiny, or short with little wall on it.
        bare = np.array([bare_length(xy(ends)) for ends in np.column_stack([corners, corners + after])])
        askew = np.abs(after.real * after.imag) > 1e-3
        doubtful = (np.abs(after) < SHORTEST_WALL * (1 + askew)) | (
            (np.abs(after) < 1.2) & (bare > 0.4 * np.abs(after))
        )
        turn = (before.conj() * np.roll(after, -1)).imag
        across = doubtful & (np.abs(turn) > 0.5 * np.abs(before * np.roll(after, -1)))
        if not across.any() or len(corners) == 4:
            break
        cut = int(np.where(across, np.abs(after), np.inf).argmin())
        corners[cut] += before[cut] * (after.conj() * np.roll(after, -1)).imag[cut] / turn[cut]
        corners = np.delete(corners, (cut + 1) % len(corners))
    corners = np.roll(corners, -int((corners.real + 1.01 * corners.imag).argmin()))
    return np.asarray(xy(corners))


@dataclass(frozen=True)
class Plan:
    """`pillars` are full-height things inside `outline`. `unseen` is the length of outline where no wall was seen."""

    outline: Array
    pillars: list[Array]
    unseen: float
    area_left_out: float


def room_plan(surface: Surface, classes: Indices, boxes: Sequence[Box], height: float | None) -> Plan:
    """The plan of the largest room in an even sample whose floor is z = 0, given its classes and furniture."""
    dense = (surface.reach < 0.6) & (surface.points[:, 2] > -MOST_WARP)
    walls = surface[dense & (np.abs(surface.normals[:, 2]) < 0.3) & np.isin(classes, (WALL, DOOR, WINDOW))]
    if not (inside_a_room := dense & ~surface.upright & ~np.isin(classes, (WALL, DOOR, WINDOW))).any():
        raise Refusal(TOO_LITTLE)
    furniture = shapely.union_all([shapely.Polygon(), *(box.footprint.buffer(-0.12) for box in boxes)])
    shapely.prepare(furniture)
    pixels, seen = _seen(surface.points[inside_a_room, :2], furniture)
    lines = _lines(walls, height or float(np.percentile(np.append(walls.points[:, 2], 1), 97).clip(1.0)))
    # Where a wall was not scanned, the room ends where the scan does.
    for axis, low, high in zip(np.eye(2), *np.percentile(pixels[seen], [0.2, 99.8], axis=0), strict=True):
        for edge in (low - PIXEL / 2, high + PIXEL / 2):
            if not any(
                abs(line.normal @ axis) > 0.999 and abs(line.offset * (line.normal @ axis) - edge) < 0.25
                for line in lines
            ):
                lines.append(Line(axis, edge, *np.zeros((3, 1))))
    frame = shapely.box(*pixels.min(0), *pixels.max(0))
    drawn = shapely.linestrings([line.normal * line.offset + np.outer(line.ends, line.along) for line in lines])
    edges = shapely.get_parts(shapely.union_all([*shapely.intersection(drawn, frame.buffer(1)), frame.exterior]))
    cells = shapely.get_parts(shapely.polygonize(edges))
    cells = cells[shapely.contains(frame, shapely.point_on_surface(cells))]
    pixel, cell = shapely.STRtree(cells).query(shapely.points(pixels), "intersects")
    share = (np.bincount(cell, seen[pixel], len(cells)) + 0.01) / (np.bincount(cell, minlength=len(cells)) + 0.02)
    gains = shapely.area(cells) * (SEEN_AREA_COST * share - UNSEEN_AREA_COST * (1 - share))

    def lines_through(ends: Array) -> list[Line]:
        return [line for line in lines if np.abs(ends @ line.normal - line.offset).max() < 0.03]

    def bare_length(ends: Array) -> float:
        support = [line.mean_between(line.support, ends) for line in lines_through(ends)]
        return float(np.linalg.norm(ends[1] - ends[0])) * (1 - max(support, default=0))

    sides: dict[tuple[float, ...], list[int]] = {}
    for number, polygon in enumerate(cells):
        ring = [tuple(corner) for corner in shapely.get_coordinates(polygon).tolist()]
        for start, end in pairwise(ring):
            sides.setdefault(min(start, end) + max(start, end), []).append(number)
    borders: dict[tuple[int, int], float] = {}
    passages = [(0, 0)]
    for side, owners in sides.items():
        ends, pair = np.reshape(side, (2, 2)), (owners[0], [*owners, len(cells)][1])
        borders[pair] = borders.get(pair, 0) + WALL_COST * float(np.linalg.norm(ends[1] - ends[0])) + bare_length(ends)
        through = furniture.intersection(edge).length if furniture.intersects(edge := shapely.LineString(ends)) else 0
        borders[pair] += THROUGH_FURNITURE_COST * through
        divided = max((line.mean_between(line.divides, ends) for line in lines_through(ends)), default=0)
        divided *= through < 0.2
        passages += [pair] * int(divided < 0.5 or (1 - divided) * np.linalg.norm(ends[1] - ends[0]) > 1.2)
    # A scan that lacks its walls is still of a room: boundary is made cheaper until something is inside.
    for cheapness in (1, 0.3, 0.1):
        inside = _cheapest_side(gains, {pair: cheapness * cost for pair, cost in borders.items()})
        if shapely.area(cells[inside]).sum() > max(0.25 * seen.sum() * PIXEL**2, 0.5):
            break
    else:
        raise Refusal(TOO_LITTLE)
    rooms = components(len(cells) + 1, np.array(passages)[np.isin(passages, inside).all(1)].reshape(-1, 2))[inside]
    largest = inside[rooms == np.bincount(rooms, shapely.area(cells[inside])).argmax()]
    floor = shapely.union_all(cells[largest])
    for distance in (NARROWEST / 2, -NARROWEST, NARROWEST / 2):  # closes slits, then takes off spikes
        floor = floor.buffer(distance, join_style="mitre", mitre_limit=2)
    if floor.is_empty:
        raise Refusal(TOO_LITTLE)
    room = max(shapely.get_parts(floor), key=lambda part: part.area)
    outline = _tidied(room.exterior, bare_length)
    outline = outline if Polygon(outline).is_valid else shapely.get_coordinates(room.exterior.simplify(0.02))[:-1]
    pillars: list[Array] = [
        shapely.get_coordinates(hole.simplify(0.02))[:-1] for hole in room.interiors if Polygon(hole).area > 0.02
    ]
    unseen = sum(bare_length(np.array(ends)) for ends in zip(outline, np.roll(outline, -1, axis=0), strict=True))
    beyond = ~shapely.contains_xy(room.buffer(0.3), *pixels[seen].T)
    return Plan(outline, pillars, unseen, float(beyond.sum() * PIXEL**2))
