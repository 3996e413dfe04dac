"""Rules out the space that a scanner looked through, given the places where it stood."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from roomwright.scans.cloud import Cloud, dot, unit
from roomwright.scans.field import Field
from roomwright.scans.frame import FALLOFF, Array

# Lengths here are shares of the object's size.
STEPS = np.arange(0.04, 0.7, 0.018)
BLOCKING_RADIUS, LINE_SPACING, BLUR = 0.015, 0.012, 0.014
# The cosine below which a line grazes its surface, and would shave it, or comes from behind, as from a wrong station.
GRAZING = 0.2


def _sight_lines(scan: Cloud, field: Field, stations: Array) -> Array:
    """Samples along each point's line of sight.

    Nothing says which station saw which point, and a wrong line could run through a part that the scan missed. So a
    point takes only its clearest line, and none if measured surface blocks them all.
    """
    size = field.frame.size
    ends = scan.evened(LINE_SPACING * size)
    clearest, chosen = np.full(len(ends), np.inf), np.zeros((len(ends), len(STEPS), 3))
    usable = np.zeros(len(ends), bool)
    for station in stations:
        ways = unit(station - ends.points)
        lines = ends.points[:, None] + ways[:, None] * STEPS[:, None] * size
        guessed, facing = field.at(lines, order=0), dot(ways, ends.normals)
        near = guessed < 0.6 * FALLOFF * size
        blocked = np.zeros_like(near)
        blocked[near] = scan.tree.query(lines[near], distance_upper_bound=BLOCKING_RADIUS * size)[0] < np.inf
        murk = np.where(blocked.any(1), np.inf, (guessed < 0.2 * FALLOFF * size).sum(1) - facing)
        better = murk < clearest
        clearest[better], chosen[better], usable[better] = murk[better], lines[better], facing[better] > GRAZING
    return chosen[usable].reshape(-1, 3)


def seen_space(field: Field, scans: Sequence[tuple[Cloud, Array]]) -> Field:
    """From 0 to 1, how surely each voxel of `field` was looked through, given scans and where each was taken from."""
    size, side = field.frame.size, len(field.distances)
    lines = np.concatenate([_sight_lines(scan, field, stations) for scan, stations in scans])
    counts = np.histogramdd(field.frame.to_unit(lines), side, [(0, 1)] * 3)[0]
    # Where lines lie side by side they reach this density; a lone line, or the rim of a bundle, clears nothing.
    full = field.spacing.prod() / (LINE_SPACING**2 * (STEPS[1] - STEPS[0]) * size**3)
    empty = (ndimage.gaussian_filter(counts / full, BLUR * size / field.spacing) * 4 - 1).clip(0, 1)
    return Field(field.frame, empty.astype(np.float32))


def carved(field: Field, empty: Field) -> Field:
    """`field` with the solid removed from space that was seen to be `empty`."""
    cleared = (0.7 * FALLOFF * field.frame.size - field.distances).clip(0)
    return Field(field.frame, field.distances + empty.distances * cleared)


def unrefuted(points: Array, scans: Sequence[Cloud], empty: Field) -> Array:
    """The points, less those that were borrowed and lie in space that was seen to be `empty`."""
    refuted, own = empty.at(points) > 0.5, Cloud.joined(scans)
    refuted[refuted] = own.tree.query(points[refuted])[0] > BLOCKING_RADIUS * empty.frame.size
    return np.asarray(points[~refuted])
