"""The lines that people would walk along, through the floor that the checker found open."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
import shapely
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra
from shapely import Geometry, LineString, Polygon

from roomwright.geometry.boxes import Array
from roomwright.geometry.polygons import points_of, xy
from roomwright.layout.routes import Route

LONGEST_EDGE = 0.5
MOST_ENDS, APART = 40, 2.5  # past so many ends, one stands for all those within so many metres of it


def _nearest(lane: Polygon, place: Geometry | None) -> complex:
    link = shapely.shortest_line(lane, shapely.centroid(place) if place else lane.representative_point())
    return complex(*link.coords[0])


def _in_sight(start: complex, ends: Array, lane: Polygon) -> Array:
    return shapely.covers(lane, shapely.linestrings(xy(np.stack([np.full_like(ends, start), ends], 1))))


def _pulled(chain: list[int], nodes: Array, lane: Polygon) -> list[int]:
    """A chain of nodes with every corner cut that can be."""
    kept = [0]
    while kept[-1] < len(chain) - 1:
        clear = _in_sight(nodes[chain[kept[-1]]], nodes[chain[kept[-1] + 1 :]], lane)
        kept.append(kept[-1] + 1 + int(np.flatnonzero(clear).max(initial=0)))
    return [chain[place] for place in kept]


def _slacken(chains: list[list[int]], nodes: Array, movable: int, lane: Polygon) -> None:
    """Moves each bend and fork, the nodes under `movable`, towards the middle of its neighbours."""
    neighbours = defaultdict(list)
    for one, two in (pair for chain in chains for pair in pairwise(chain)):
        neighbours[one].append(two)
        neighbours[two].append(one)
    for node in [node for node in neighbours if node < movable] * 3:
        around = nodes[neighbours[node]]
        middle = np.average(around, weights=1 / (abs(around - nodes[node]) + 0.2))
        steps = (nodes[node] + share * (middle - nodes[node]) for share in (1, 0.4))
        nodes[node] = next((step for step in steps if _in_sight(step, around, lane).all()), nodes[node])


def _tree(lane: Polygon, start: complex, ends: Sequence[complex]) -> Iterator[Array]:
    """Ways from one point to many that share their trunks, found through the middles of the lane's triangles' edges."""
    spacing = max(LONGEST_EDGE, lane.length / 2000)
    triangles = shapely.get_parts(shapely.constrained_delaunay_triangles(lane.segmentize(spacing)))
    corners = points_of(shapely.get_coordinates(triangles)).reshape(-1, 4)
    middles, sides = np.unique((corners[:, :3] + corners[:, 1:]) / 2, return_inverse=True)
    sides, stops = sides.reshape(-1, 3), np.array([start, *ends])
    holders = shapely.STRtree(triangles).nearest(shapely.points(xy(stops)))
    nodes, first = np.append(middles, stops), len(middles)
    one = np.append(sides, np.repeat(first + np.arange(len(stops)), 3))
    two = np.append(np.roll(sides, 1, axis=1), sides[holders])
    graph = coo_array((abs(nodes[one] - nodes[two]) + 1e-9, (one, two)), shape=(len(nodes),) * 2)
    parent = dijkstra(graph, directed=False, indices=first, return_predecessors=True)[1].tolist()
    used: set[int] = set()
    for node in range(first + 1, len(nodes)):
        while parent[node] >= 0 and node not in used:
            used.add(node)
            node = parent[node]
    children = Counter(parent[node] for node in used)
    shapely.prepare(roomy := lane.buffer(1e-4, join_style="mitre"))
    chains = []
    for node in sorted(node for node in used if children[node] != 1):
        chain = [node, parent[node]]
        while children[chain[-1]] == 1 and chain[-1] in used:
            chain.append(parent[chain[-1]])
        chains.append(_pulled(chain, nodes, roomy))
    _slacken(chains, nodes, first, roomy)
    return (nodes[_pulled(chain, nodes, roomy)] for chain in chains)


def walks(routes: Sequence[Route]) -> Iterator[tuple[float, LineString]]:
    """Centre lines for the open routes, each with the width that is clear along it."""
    groups: dict[tuple[str, float, Polygon], list[Route]] = defaultdict(list)
    for route in (route for route in routes if route.open):
        groups[route.start, route.width, route.lane].append(route)
    for (_, width, lane), members in groups.items():
        entry = members[0].ends[0]
        start = _nearest(lane, entry.goal(width) if entry else None)
        ends: list[complex] = []
        for end in sorted((_nearest(lane, r.ends[1].goal(width)) for r in members), key=lambda end: abs(end - start)):
            if len(members) <= MOST_ENDS or min((abs(end - other) for other in ends), default=APART) >= APART:
                ends.append(end)
        for line in _tree(lane, start, ends):
            yield width, LineString(xy(line))
