"""A room's contents as small smooth patches, and the measures by which a network judges groups of them.

Every measure of a piece or a link is a sum or a maximum, so those of joined pieces follow without going back to points.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray
from scipy import sparse
from scipy.spatial import KDTree

from roomwright.scans.cloud import dot
from roomwright.scans.frame import Array
from roomwright.scans.rooms.voxels import Indices, Surface, cell_keys, components, evened

SPACING, CONTACT, PATCH, COLUMN = 0.025, 0.045, 0.17, 0.07
BANDS = np.array([0.15, 0.33, 0.55, 0.68, 0.8, 1.0, 1.4])  # heights that part legs, seats, table tops and backrests
TURNS = 8  # headings tried for a box, within a quarter turn
_ANGLES = np.arange(4 * TURNS) * np.pi / (2 * TURNS)
_DIRECTIONS = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)])
_PAIRS = np.triu_indices(3)
# The columns of a piece's sums, and of its maxima after the reach in each of the directions.
COUNT, PLACE, MOMENTS, FACING, CONTEXT, PROFILE = (
    0,
    slice(1, 4),
    slice(4, 10),
    slice(10, 16),
    slice(16, 20),
    slice(20, 36),
)
TOP, DEPTH, NEAR_WALL = 4 * TURNS, 4 * TURNS + 1, 4 * TURNS + 2


def summed(rows: Array, groups: Indices, count: int) -> Array:
    return np.asarray(
        sparse.csr_array((np.ones(len(groups)), (groups, np.arange(len(groups)))), (count, len(groups))) @ rows
    )


def highest(rows: NDArray[Any], groups: Indices) -> NDArray[Any]:
    """The maxima of each group's rows. Every group number up to the last must occur."""
    order = np.argsort(groups, kind="stable")
    return np.maximum.reduceat(rows[order], np.flatnonzero(np.diff(groups[order], prepend=-1))) if len(rows) else rows


def solid_sample(points: Array) -> Surface:
    """Points SPACING apart, without the lone ones that scanners leave in the air."""
    points = evened(points, SPACING)
    loneliness = KDTree(points).query(points, [4])[0][:, 0]
    return Surface.fitted(points[loneliness <= max(0.075, 3 * np.median(loneliness))])


@dataclass(frozen=True)
class Pieces:
    """Groups of points, the plan's columns that each occupies, and the `links` [n, 2] between those that are near."""

    sums: Array
    maxima: Array
    columns: sparse.csr_array
    links: Indices
    link_sums: Array
    link_maxima: Array

    def __len__(self) -> int:
        return len(self.sums)

    def joined(self, groups: Indices) -> "Pieces":
        count, ends = int(groups.max()) + 1, np.sort(groups[self.links], axis=1).astype(np.int64)
        apart = ends[:, 0] != ends[:, 1]
        keys, which = np.unique(ends[apart] @ (count, 1), return_inverse=True)
        return Pieces(
            summed(self.sums, groups, count),
            highest(self.maxima, groups),
            (sparse.csr_array((np.ones(len(groups)), (groups, np.arange(len(groups))))) @ self.columns).sign(),
            np.column_stack(np.divmod(keys, count)),
            summed(self.link_sums[apart], which, len(keys)),
            highest(self.link_maxima[apart], which),
        )

    @cached_property
    def described(self) -> Array:
        """What each piece looks like, whatever its place and heading."""
        return _described(self.sums, self.maxima, self.columns.sum(1))

    def link_features(self) -> Array:
        """For each link: the larger piece, the smaller, the two as one, and how they meet."""
        counts, (a, b) = self.sums[:, COUNT], self.links.T
        a, b = np.where(counts[a] >= counts[b], (a, b), (b, a))
        cover, shared = self.columns.sum(1), (self.columns[a] * self.columns[b]).sum(1)
        both = _described(
            self.sums[a] + self.sums[b], np.maximum(self.maxima[a], self.maxima[b]), cover[a] + cover[b] - shared
        )
        contacts, gap = self.link_sums[:, 0], -self.link_maxima[:, 0]
        all_contacts = np.bincount(self.links.ravel(), np.repeat(contacts, 2), len(self)) + 1
        least_gap = np.full(len(self), np.inf)
        np.minimum.at(least_gap, self.links.ravel(), np.repeat(gap, 2))
        centres, facing = self.sums[:, PLACE] / counts[:, None], self.sums[:, FACING] / counts[:, None]
        offset, overhang = centres[b] - centres[a], (self.maxima[b] - self.maxima[a])[:, :TOP]
        offsets = (offset[:, :, None] * offset[:, None])[:, *_PAIRS] * (1, 2, 2, 1, 2, 1)
        widths = self.maxima[:, : TOP // 2] + self.maxima[:, TOP // 2 : TOP]
        apart = -(self.maxima[a, :TOP] + np.roll(self.maxima[b, :TOP], TOP // 2, axis=1)).min(1)
        meeting = [
            *(np.log1p(contacts), contacts / all_contacts[a], contacts / all_contacts[b]),
            *(self.link_sums[:, 1:] / (contacts[:, None] + 1e-9)).T,
            *(_soft(gap), _soft(gap - least_gap[a]), _soft(gap - least_gap[b]), *self.link_maxima[:, 1:].T),
            *(
                shared / cover[a],
                shared / cover[b],
                _soft(apart),
                _soft(overhang.max(1)),
                _soft(overhang.clip(0).mean(1)),
            ),
            *(_soft(np.hypot(*offset[:, :2].T)), _soft(offset[:, 2]), dot(facing[a] * (1, 2, 2, 1, 2, 1), facing[b])),
            *(_soft(np.sqrt(dot(facing[end], offsets).clip(0))) for end in (a, b)),
            *(_soft(self.maxima[b, side] - self.maxima[a, side]) for side in (TOP, DEPTH, NEAR_WALL)),
            _soft(np.abs(widths[a] - widths[b]).mean(1)),
            _soft(np.sort(np.abs(overhang[:, : TOP // 2]) + np.abs(overhang[:, TOP // 2 :]), axis=1)[:, 0]),
        ]
        return np.column_stack([self.described[a], self.described[b], both, *meeting]).astype(np.float32)


def _soft(lengths: Array) -> Array:
    """Lengths on a scale that tells centimetres apart near zero and only metres far from it."""
    return np.asarray(np.arcsinh(lengths / 0.04))


def _described(sums: Array, maxima: Array, cover: Array) -> Array:
    means, rows = sums / sums[:, :1], np.arange(len(sums))
    widths = maxima[:, : TOP // 2] + maxima[:, TOP // 2 : TOP] + SPACING
    turn = (widths[:, :TURNS] * widths[:, TURNS:]).argmin(1)
    sides = np.sort([widths[rows, turn], widths[rows, turn + TURNS]], axis=0)
    centre = means[:, PLACE]
    xx, xy, xz, yy, yz, zz = (means[:, MOMENTS] - (centre[:, :, None] * centre[:, None])[:, *_PAIRS]).T
    mean, uneven = (xx + yy) / 2, np.hypot((xx - yy) / 2, xy)
    spreads = np.sqrt(np.clip([mean + uneven, mean - uneven, zz, np.hypot(xz, yz)], 0, None))
    nxx, nxy, _, nyy, _, nzz = means[:, FACING].T
    top, bottom = maxima[:, TOP], -maxima[:, DEPTH]
    return np.column_stack(
        [
            *(np.log(sums[:, COUNT]), np.log(cover), cover * COLUMN**2 / (sides + COLUMN).prod(0)),
            *(*_soft(sides), *sides.clip(0, 3), *_soft(spreads), top, bottom, _soft(bottom), _soft(top - bottom)),
            *(centre[:, 2], _soft(-maxima[:, NEAR_WALL]), nzz, np.hypot(nxx - nyy, 2 * nxy)),
            means[:, CONTEXT],
            np.sqrt(means[:, PROFILE]),
        ]
    )


def _patch_numbers(surface: Surface, pairs: Indices, labels: Indices) -> Indices:
    """Each point goes to the seed that is nearest along the surface, where creases and steps count as far."""
    pairs = pairs[labels[pairs[:, 0]] == labels[pairs[:, 1]]]
    (a, b), normals = pairs.T, surface.normals
    offsets = surface.points[a] - surface.points[b]
    step = np.abs(dot(offsets, normals[a])) + np.abs(dot(offsets, normals[b]))
    lengths = 10 * dot(offsets, offsets) + 2 * step + 0.3 * (1 - np.abs(dot(normals[a], normals[b]))) + 1e-6
    smoothest = np.argsort(surface.roughness)
    keys = np.column_stack([cell_keys(surface.points, PATCH), components(len(surface), pairs), surface.level])
    seeds = smoothest[np.unique(keys[smoothest], axis=0, return_index=True)[1]]
    graph = sparse.csr_array((lengths, (a.astype(np.int32), b.astype(np.int32))), (len(surface),) * 2)
    nearest = sparse.csgraph.dijkstra(graph, False, seeds, return_predecessors=True, min_only=True)[2]
    return np.unique(nearest, return_inverse=True)[1]


def _near_links(surface: Surface, patches: Indices, centres: Array) -> tuple[Indices, Array]:
    """Links to patches that do not touch, since hidden parts leave gaps, with the width of each gap."""
    found = []
    for squash, count in ((1, 7), (0.3, 5)):  # the second kind joins a leg to the top above it
        places = centres * (1, 1, squash)
        nearest = KDTree(places).query(places, range(2, count + 2), distance_upper_bound=0.8)[1]
        found.append(np.column_stack([np.repeat(np.arange(len(centres)), count), nearest.ravel()]))
    links = np.concatenate(found)
    links = np.unique(np.sort(links[links[:, 1] < len(centres)], axis=1), axis=0)
    counts = np.bincount(patches)
    picks = (np.cumsum(counts) - counts)[:, None] + (counts[:, None] * np.linspace(0, 0.999, 10)).astype(int)
    probes = surface.points[np.argsort(patches, kind="stable")[picks]].astype(np.float32)
    offsets = probes[links[:, 0], :, None] - probes[links[:, 1], None]
    return links, np.sqrt(dot(offsets, offsets).min((1, 2)))


def patches_of(surface: Surface, outline: Array, labels: Indices) -> tuple[Indices, Pieces]:
    """Each point's patch, and the patches. No patch holds two different `labels`."""
    points, normals, heights = surface.points, surface.normals, surface.points[:, 2]
    pairs = surface.tree.query_pairs(CONTACT, output_type="ndarray")
    patches = _patch_numbers(surface, pairs, labels)
    count = int(patches.max()) + 1
    columns = np.unique(cell_keys(points[:, :2], COLUMN), return_inverse=True)[1]
    above, below = highest(np.column_stack([heights, -heights]), columns)[columns].T
    roof = highest(np.where(surface.level, heights, 0), columns)[columns]
    context = [(above - heights).clip(0, 1), (heights + below).clip(0, 1), roof > heights + 0.05, surface.roughness]
    profile = np.eye(16)[np.digitize(heights, BANDS) + 8 * surface.level]
    outer = [(vectors[:, :, None] * vectors[:, None])[:, *_PAIRS] for vectors in (points, normals)]
    sums = summed(np.column_stack([np.ones(len(points)), points, *outer, *context, profile]), patches, count)
    maxima = highest(np.column_stack([points[:, :2] @ _DIRECTIONS, heights, -heights]), patches)
    centres = sums[:, PLACE] / sums[:, :1]
    to_wall = shapely.distance(shapely.linearrings(outline), shapely.points(centres[:, :2])).clip(0, 1)

    a, b = pairs[patches[pairs[:, 0]] != patches[pairs[:, 1]]].T
    offsets, level = points[a] - points[b], (heights[a] + heights[b]) / 2
    distance, alike = np.sqrt(dot(offsets, offsets)), np.abs(dot(normals[a], normals[b]))
    step = np.abs(dot(offsets, normals[a])) + np.abs(dot(offsets, normals[b]))
    rough = surface.roughness[a] + surface.roughness[b]
    contact_sums = np.column_stack([np.ones(len(a)), level, alike, step, rough, distance < 0.03, np.abs(offsets[:, 2])])
    near, gaps = _near_links(surface, patches, centres)
    unjoined = Pieces(
        sums,
        np.column_stack([maxima, -to_wall]),
        sparse.csr_array((np.ones(len(points)), (patches, columns))),
        np.concatenate([np.column_stack([patches[a], patches[b]]), near]),
        np.concatenate([contact_sums, np.zeros((len(near), contact_sums.shape[1]))]),
        np.concatenate([np.column_stack([-distance, level, 3 - level]), np.outer(-gaps, (1, 0, 0))]),
    )
    return patches, unjoined.joined(np.arange(count))
