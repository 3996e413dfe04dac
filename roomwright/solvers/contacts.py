"""The solver's one overlap query: a broad phase finds near pairs, and a narrow phase says how deep they are."""

from typing import Literal, NamedTuple

import numpy as np
import torch
from torch import Tensor

from roomwright.geometry.boxes import TINY, Array
from roomwright.solvers.arrays import Poses, ranges, to_device

LANE = 1e5  # metres between layouts, and between regions, along the sweep
SLACK = 1e-6  # so that pieces that only touch are found
STRIP, MOST_STRIPS = 2.0, 500  # metres across the sweep
MOST_IN_ONE_STRIP, MOST_LANES = 1500, 50  # with fewer boxes, or with more lanes, one strip is enough


class Bounds(NamedTuple):
    """Flat lists of axis-aligned boxes: an interval along the sweep, and the middle and half width across it."""

    low: Array
    high: Array
    middle: Array
    reach: Array


def bounds_of(poses: Poses, half: Array, frame: Poses, lane: Array, margin: float = 0.0) -> Bounds:
    """Of boxes with these half extents, along the axes of `frame`. Boxes in different lanes never meet."""
    axes = frame.heading.conjugate()
    centre, heading, pad = (poses.centre - frame.centre) * axes, poses.heading * axes, margin / 2 + SLACK
    cos, sin, key = abs(heading.real), abs(heading.imag), centre.real + lane * LANE
    along, across = cos * half.real + sin * half.imag + pad, sin * half.real + cos * half.imag + pad
    return Bounds((key - along).ravel(), (key + along).ravel(), centre.imag.ravel(), across.ravel())


def _in_strips(bounds: Bounds, origin: float, strips: int) -> tuple[Bounds, Array, Array]:
    """Each box once for every strip along the sweep that it enters, with a lane for each strip; and which box and
    strip each is. So a box meets only its neighbours, and the work grows with the count and not with its square."""
    first, last = (_strip(bounds.middle + side * bounds.reach, origin, strips) for side in (-1, 1))
    box, strip = ranges(first, last + 1)
    shift = (np.round(bounds.low[box] / LANE) * (strips - 1) + strip) * LANE
    return Bounds(bounds.low[box] + shift, bounds.high[box] + shift, bounds.middle[box], bounds.reach[box]), box, strip


def _strip(across: Array, origin: float, strips: int) -> Array:
    return ((across - origin) // STRIP).clip(0, strips - 1).astype(int)


def _swept(one: Bounds, two: Bounds | None, side: Literal["left", "right"] = "left") -> tuple[Array, Array]:
    """The pairs that meet in which the second begins, along the sweep, within the first."""
    order = (two or one).low.argsort(kind="stable")
    other = Bounds(*(field[order] for field in two or one))
    starts = other.low.searchsorted(one.low, side) if two else order.argsort() + 1
    first, place = ranges(starts, other.low.searchsorted(one.high))
    near = abs(one.middle[first] - other.middle[place]) < one.reach[first] + other.reach[place]
    return first[near], order[place[near]]


def near_pairs(one: Bounds, two: Bounds | None = None) -> tuple[Array, Array]:
    """Sweep and prune: the pairs of boxes that meet, within one list or between two."""

    def pairs(one: Bounds, two: Bounds | None) -> tuple[Array, Array]:
        if not two:
            return _swept(one, None)
        (a, b), (d, c) = _swept(one, two), _swept(two, one, "right")
        return np.concatenate([a, c]), np.concatenate([b, d])

    standing = two or one
    if len(standing.low) <= MOST_IN_ONE_STRIP or np.ptp(standing.low) > MOST_LANES * LANE:
        return pairs(one, two)
    origin, end = np.percentile(standing.middle, [1, 99])
    strips = min(int((end - origin) / STRIP) + 1, MOST_STRIPS)
    own, box, strip = _in_strips(one, origin, strips)
    other, other_box, _ = _in_strips(two, origin, strips) if two else (None, box, strip)
    first, second = pairs(own, other)
    strip, first, second = strip[first], box[first], other_box[second]
    # A pair that shares several strips counts in the first of them.
    begins = np.maximum(one.middle[first] - one.reach[first], standing.middle[second] - standing.reach[second])
    once = strip == _strip(begins, origin, strips)
    return first[once], second[once]


class Penetration:
    """The separating axis test for pairs of pieces, each the intersection of a box and a rounded box.

    `pieces` is complex, [5, n]: centre, heading, half extents, the corner radius in both parts, and the rounded box's
    centre in the piece's frame. `pairs` is [pairs, 2], and `curved` masks those in which a piece has a radius.

    `depths`, [pairs, ways] in metres, is how far the first of a pair must move to part them along each of the second's
    two axes, each of its own two, and, if any pair is curved, the line from each one's centre to the other's core.
    A pair overlaps if all are positive.
    """

    def __init__(self, pieces: Tensor, pairs: Array, curved: Array) -> None:
        both = pieces[:, to_device(pairs)]
        self.centre, self.heading, self.half, _, _ = both.unbind()
        their_centre, self._their_heading, their_half = both[:3].flip(2).unbind()
        undo = self._their_heading.conj()
        position, turn = (self.centre - their_centre) * undo, self.heading * undo
        cos, sin = torch.view_as_real(turn).abs().unbind(2)
        reach = their_half + cos * self.half + sin * (self.half.conj() * 1j)
        self._position, self._radial = torch.view_as_real(position), None
        self.depths = (torch.view_as_real(reach) - self._position.abs()).flatten(1)
        if curved.any():
            rows = to_device(np.flatnonzero(curved))
            depth, direction = _radial_ways(both[2:, rows], position[rows], turn[rows])
            self.depths = torch.cat([self.depths, torch.full_like(cos, 1e3).index_copy_(0, rows, depth)], 1)
            self._radial = rows, direction

    def normals(self) -> Tensor:
        """[pairs, ways]: the unit direction in which the first of a pair moves for each way."""
        frames = self._their_heading * to_device(np.array([1.0, -1.0]))
        axes = frames[..., None] * to_device(np.array([1, 1j]))
        normals = torch.where(self._position < 0, -axes, axes).flatten(1)
        if self._radial is None:
            return normals
        return torch.cat([normals, frames * torch.ones_like(frames).index_copy_(0, *self._radial)], 1)


def _radial_ways(shapes: Tensor, position: Tensor, turn: Tensor) -> tuple[Tensor, Tensor]:
    """Depth and direction, [pairs, 2], from the partner's core to each piece's centre. It is exact for a disc."""
    half, radius, offset = shapes.unbind()
    core = torch.view_as_real(half - radius).clamp(min=0)
    their_core, centre = core.flip(1), torch.view_as_real(position + turn * offset - offset.flip(1))
    link = torch.view_as_complex(centre - centre.clamp(-their_core, their_core))
    length = link.abs()
    direction = link / (length + TINY)
    reach = (torch.view_as_real(direction * turn.conj()).abs() * core).sum(2) + radius.real.sum(1, keepdim=True)
    return torch.where(length > TINY, reach - length, 1e3), direction
