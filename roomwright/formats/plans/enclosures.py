"""Rooms from the lines of walls, whether those are drawn single or double, and with gaps for doors or without."""

from typing import NamedTuple

import numpy as np
import shapely
from shapely import LineString, Polygon
from shapely.geometry.base import BaseGeometry

from roomwright.errors import Refusal
from roomwright.formats.plans.plan import Fixture
from roomwright.geometry.boxes import Array
from roomwright.geometry.polygons import points_of, xy
from roomwright.meshes.footprints import areas_of

GRID = 1e-5
MOST_SEGMENTS = 30_000
THICKEST_WALL = 0.62
NARROWEST_DOOR = 0.4
# The widest gap that is closed: across to any wall, to the facing end of another, and where a symbol lies in it.
TO_WALL, TO_JAMB, MARKED = 1.3, 2.0, 6.0


class Enclosures(NamedTuple):
    floors: list[Polygon]
    gaps: list[tuple[complex, complex]]
    partitions: list[Fixture]  # walls of one line that stand inside a floor
    faces: list[Polygon]  # all that is enclosed, walls and cupboards too


def line(*points: complex) -> LineString:
    return LineString(xy(np.array(points)))


def _straight_runs(lines: BaseGeometry) -> Array:
    """The ends of each straight stretch, as (n, 2) points."""
    runs = shapely.get_parts(shapely.line_merge(lines).simplify(2 * GRID))
    points, owner = shapely.get_coordinates(runs, return_index=True)
    return np.stack([points_of(points)[:-1], points_of(points)[1:]], 1)[owner[:-1] == owner[1:]]


def _ends(runs: Array) -> tuple[list[tuple[complex, complex]], list[tuple[complex, complex]]]:
    """Loose ends, and corners of the jambs of double walls, each with the direction in which its wall would go on."""
    links: dict[complex, list[complex]] = {}
    for start, end in runs.tolist():
        links.setdefault(start, []).append(end)
        links.setdefault(end, []).append(start)
    loose = [
        (point, (point - others[0]) / abs(point - others[0])) for point, others in links.items() if len(others) == 1
    ]
    jambs = []
    for start, end in (run for run in runs.tolist() if 0.03 < abs(run[1] - run[0]) < THICKEST_WALL):
        faces = [
            [(other - point) / (end - start) for other in links[point] if other not in (start, end)]
            for point in (start, end)
        ]
        if len(faces[0]) == len(faces[1]) == 1 and faces[0][0].imag * faces[1][0].imag > 0:
            is_square = all(abs(face.real) < 0.05 * abs(face.imag) for (face,) in faces)
            is_pillar = max(abs(face) for (face,) in faces) < 1.5 and _closes(links, start, end)
            onward = -1j * np.sign(faces[0][0].imag) * (end - start) / abs(end - start)
            jambs += [(start, onward), (end, onward)] * (is_square and not is_pillar)
    return loose, jambs


def _closes(links: dict[complex, list[complex]], start: complex, end: complex) -> bool:
    """Whether an edge is one of four in a ring."""
    return any(b in links[a] for a in links[start] if a != end for b in links[end] if b != start)


def _hit(tree: shapely.STRtree, point: complex, onward: complex) -> complex | None:
    """The first line ahead of a point, even one that only ends beside the way."""
    ray = line(point + 0.002 * onward, point + MARKED * onward).buffer(0.001, cap_style="flat")
    met = shapely.get_coordinates(shapely.intersection(tree.geometries[tree.query(ray, "intersects")], ray))
    return point + onward * float(((points_of(met) - point) / onward).real.min()) if len(met) else None


def enclosures(lines: list[BaseGeometry], symbols: BaseGeometry | None = None, slack: float = 0.02) -> Enclosures:
    """`symbols` are the doors and windows drawn, and `slack` is how far short of another a wall may stop."""
    if shapely.get_num_coordinates(lines).sum() > MOST_SEGMENTS:
        raise Refusal(
            f"The walls have over {MOST_SEGMENTS:,} points, which is the limit. Choose a layer, or cut the plan down."
        )
    noded = shapely.union_all(lines, grid_size=GRID)
    if not noded.length:
        return Enclosures([], [], [], [])
    runs = _straight_runs(noded)
    tree = shapely.STRtree(np.asarray(shapely.linestrings(xy(runs))))
    (loose, jambs), links, gaps = _ends(runs), [], []
    open_ends = list(jambs)
    for point, onward in loose:
        spot = shapely.Point(point.real, point.imag)
        near = [other for other in tree.geometries[tree.query(spot, "dwithin", slack)] if other.distance(spot) > GRID]
        ahead = _hit(tree, point, onward) if near else None
        if ahead is not None and abs(ahead - point) <= slack:
            links.append((point, ahead))
        elif near:
            links.append((point, complex(*shapely.shortest_line(spot, min(near, key=spot.distance)).coords[1])))
        else:
            open_ends.append((point, onward))

    points, onwards = np.array(open_ends, complex).reshape(-1, 2).T
    for point, onward in open_ends:
        seen = (points - point) / onward
        facing = points[(seen.real > slack) & (abs(seen.imag) <= slack) & ((onwards / onward).real < -0.98)]
        partner = min(facing.tolist(), key=lambda other: abs(other - point), default=None)
        ahead = _hit(tree, point, onward)
        is_paired = partner is not None and (ahead is None or abs(partner - point) <= abs(ahead - point) + 0.01)
        if (end := partner if is_paired else ahead) is None or abs(end - point) > MARKED:
            continue
        width, middle = abs(end - point), shapely.points(xy(point + np.array([0.35, 0.5, 0.65]) * (end - point)))
        if width <= (TO_JAMB if is_paired else TO_WALL) or shapely.dwithin(middle, symbols, 0.2).all():
            links.append((point, end))
            gaps += [(point, end)] * (width >= NARROWEST_DOOR)

    # Each link runs a little past its end, so that rounding cannot leave it short of the line that it meets.
    closed = [line(start, end, end + 20 * GRID * (end - start) / abs(end - start)) for start, end in links]
    faces = shapely.get_parts(
        shapely.polygonize(shapely.get_parts(shapely.union_all([noded, *closed], grid_size=GRID)))
    )
    floors = [face.simplify(0.002) for face in faces if not face.buffer(-THICKEST_WALL / 2).is_empty]
    floors = [floor for floor in floors if not _is_frame(floor, floors)]
    edges = shapely.MultiPolygon(floors).boundary
    gaps = [gap for gap in gaps if line(*gap).centroid.distance(edges) < 0.01]
    inner = shapely.union_all([floor.buffer(-0.03) for floor in floors])
    stubs = [part for part in shapely.get_parts(noded.intersection(inner)) if part.length > 0.1]
    thick = areas_of(shapely.union_all(shapely.buffer(stubs, 0.03, cap_style="square", join_style="mitre")))
    return Enclosures(floors, gaps, [Fixture(area, "partition") for area in thick], list(faces))


def _is_frame(floor: Polygon, floors: list[Polygon]) -> bool:
    """Whether a face is only the paper between a building and a border, and so holds every other face."""
    holes = [Polygon(ring) for ring in floor.interiors]
    within = [other for hole in holes for other in floors if hole.contains(other.representative_point())]
    return bool(within) and len(within) == len(floors) - 1 and sum(hole.area for hole in holes) > 0.12 * floor.area
