"""The outline of a level room scan.

Upright planes give lines, and the lines cut the plan into cells. The room is the set of cells that takes in the most
scanned floor and ceiling for the least boundary that no wall was seen on, which a minimum cut finds exactly.
"""

from collections.abc import Callable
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
from roomwright.scans.rooms.voxels import Indices, Surface, components

PIXEL = 0.1
ON_WALL = 0.04
MOST_LINES = 60
# Costs, in metres of boundary with no wall on it: of a metre with a wall, and of a square metre on the wrong side.
WALL_COST, SEEN_AREA_COST, UNSEEN_AREA_COST = 0.06, 1.0, 0.6
SHORTEST_WALL = 0.24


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

    def mean_between(self, values: Array, ends: Array) -> float:
        places = np.linspace(
            ends[0] @ self.along, ends[1] @ self.along, 2 + int(np.linalg.norm(ends[1] - ends[0]) / PIXEL)
        )
        return float(np.interp(places, self.places, values, 0, 0).mean())


def _stops_short(across: Array, columns: Array, below_top: Array, count: int) -> Mask:
    """The columns of a plane in which the ceiling is seen to pass over it, as it does over a tall wardrobe."""

    def has(where: Mask) -> Mask:
        return ndimage.maximum_filter1d(np.isin(np.arange(count), columns[where]), 5)  # type: ignore[no-any-return]

    sides = [has((np.abs(way * across - 0.2) < 0.12) & (np.abs(below_top) < 0.03)) for way in (1, -1)]
    return np.logical_and(*sides) & ~has((np.abs(across) < ON_WALL) & (np.abs(below_top - 0.07) < 0.04))


def _line(normal: Array, offset: float, surface: Surface, top: float) -> Line:
    """Furniture has upright planes too, so full support takes a surface near the top of the room."""
    surface = surface[np.abs(surface.points[:, :2] @ normal - offset) < 0.35]
    across, beside = surface.points[:, :2] @ normal - offset, surface.points[:, :2] @ (-normal[1], normal[0])
    on = (np.abs(across) < 1.5 * ON_WALL) & surface.upright & (np.abs(surface.normals[:, :2] @ normal) > 0.8)
    wall, along = surface[on], beside[on]
    start = along.min() - 5 * PIXEL
    columns = ((along - start) / PIXEL).astype(int)
    seen = np.zeros((columns.max() + 6, 8), bool)
    seen[columns, (8 * wall.points[:, 2] / top).astype(int).clip(0, 7)] = True
    seen &= ~_stops_short(across, (beside - start) // PIXEL, top - surface.points[:, 2], len(seen))[:, None]
    support = np.where(seen[:, 7], 1, np.maximum(0.7 * seen.mean(1), 0.6 * seen[:, 6]))
    support = ndimage.grey_closing(support, 5 if np.median(wall.reach) < 0.2 else 9)
    divides = ndimage.binary_closing(np.pad(seen[:, 7] & (seen[:, 4:7].sum(1) > 1), 20), np.ones(17))[20:-20]
    divides = ndimage.binary_opening(divides, np.ones(6))
    return Line(normal, offset, start + PIXEL * (np.arange(len(support)) + 0.5), support, 1.0 * divides)


def _lines(surface: Surface, top: float) -> list[Line]:
    """The upright planes in the upper half of the room, the largest first."""
    walls = surface[surface.upright & (surface.points[:, 2] > 0.5 * top)]
    lines = list[Line]()
    for _ in range(2 * MOST_LINES):
        if len(walls) < 15 or len(lines) == MOST_LINES:
            break
        flat, facing = walls.points[:, :2], unit(walls.normals[:, :2])
        trials, voters = (np.arange(0, len(walls), 1 + len(walls) // most) for most in (200, 4000))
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
            if np.abs(normal).min() * np.sqrt(12 * spreads[1]) < 0.04 and np.abs(normal).min() < 0.1:
                normal = np.round(normal)  # square to within 4 cm over its length
            offset = float(np.median(flat[on] @ normal))
        if on.sum() >= 10:
            line = _line(normal, offset, surface, top)
            # A line at an angle offers a short cut across every hidden corner, so it has to be a wall for sure.
            evidence = line.support if np.abs(normal).min() < 0.1 else (line.support == 1) / 2
            lines += [line] if evidence.sum() * PIXEL > 0.2 else []
        walls = walls[~(on | ((np.abs(flat @ normal - offset) < 2 * ON_WALL) & (np.abs(facing @ normal) > 0.8)))]
    return lines


def _seen(surface: Surface) -> tuple[Array, Mask]:
    """The centres of the plan's pixels, and which of them have floor, ceiling or furniture."""
    low = surface.points[:, :2].min(0) - 1
    shape = ((surface.points[:, :2].max(0) + 1 - low) / PIXEL).astype(int)
    seen = np.zeros(shape, bool)
    seen[tuple(((surface.points[~surface.upright, :2] - low) / PIXEL).astype(int).T)] = True
    return low + PIXEL * (np.indices(shape).reshape(2, -1).T + 0.5), ndimage.binary_closing(
        seen, np.ones((5, 5))
    ).ravel()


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
        doubtful = (np.abs(after) < SHORTEST_WALL) | ((np.abs(after) < 1.2) & (bare > 0.4 * np.abs(after)))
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


def room_plan(surface: Surface, top: float) -> Plan:
    """The plan of the largest room in an even sample whose floor is z = 0 and whose walls reach `top`."""
    pixels, seen = _seen(surface)
    lines = _lines(surface, top)
    # Where a wall was not scanned, the room ends where the scan does.
    for axis, low, high in zip(np.eye(2), *np.percentile(pixels[seen], [0.2, 99.8], axis=0), strict=True):
        for edge in (low - PIXEL / 2, high + PIXEL / 2):
            if not any(
                abs(line.normal @ axis) > 0.999 and abs(line.offset * (line.normal @ axis) - edge) < 0.25
                for line in lines
            ):
                lines.append(Line(axis, edge, *np.zeros((3, 1))))
    frame = shapely.box(*pixels.min(0), *pixels.max(0))
    drawn = shapely.linestrings([line.normal * line.offset + np.outer([-1e3, 1e3], line.along) for line in lines])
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
        divided = max((line.mean_between(line.divides, ends) for line in lines_through(ends)), default=0)
        passages += [pair] * int(divided < 0.5 or (1 - divided) * np.linalg.norm(ends[1] - ends[0]) > 1.2)
    # A scan that lacks its walls is still of a room: boundary is made cheaper until something is inside.
    for cheapness in (1, 0.3, 0.1):
        inside = _cheapest_side(gains, {pair: cheapness * cost for pair, cost in borders.items()})
        if shapely.area(cells[inside]).sum() > max(0.25 * seen.sum() * PIXEL**2, 0.5):
            break
    else:
        raise Refusal("path: the scan shows too little floor and wall to outline a room. Check up and units.")
    rooms = components(len(cells) + 1, np.array(passages)[np.isin(passages, inside).all(1)].reshape(-1, 2))[inside]
    largest = inside[rooms == np.bincount(rooms, shapely.area(cells[inside])).argmax()]
    room = max(shapely.get_parts(shapely.union_all(cells[largest])), key=lambda part: part.area)
    outline = _tidied(room.exterior, bare_length)
    outline = outline if Polygon(outline).is_valid else shapely.get_coordinates(room.exterior.simplify(0.02))[:-1]
    pillars: list[Array] = [
        shapely.get_coordinates(hole.simplify(0.02))[:-1] for hole in room.interiors if Polygon(hole).area > 0.02
    ]
    unseen = sum(bare_length(np.array(ends)) for ends in zip(outline, np.roll(outline, -1, axis=0), strict=True))
    beyond = ~shapely.contains_xy(room.buffer(0.3), *pixels[seen].T)
    return Plan(outline, pillars, unseen, float(beyond.sum() * PIXEL**2))
