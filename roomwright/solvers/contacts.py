"""Which pieces overlap, how deeply, and the ways to part them."""

from typing import NamedTuple

import torch
from torch import Tensor

from roomwright.geometry.boxes import Boxes, extent, face_gaps, signed_distance

LANE = 1e5  # layouts and regions lie this far apart along the sweep
SLACK = 1e-6
TOUCHING = -1e-9  # a contact that has just been closed still holds


class Bounds(NamedTuple):
    """Flat lists of upright bounding boxes: an interval along the sweep, and the middle and reach across it."""

    low: Tensor
    high: Tensor
    middle: Tensor
    reach: Tensor


class Overlaps(NamedTuple):
    """For each pair, several ways out: [ways, pairs] of depths, and of unit moves for the first of the pair."""

    depths: Tensor
    normals: Tensor


def bounds_of(boxes: Boxes, axes: complex, lane: Tensor, margin: float = 0.0) -> Bounds:
    centre = boxes.centre * axes
    along, across = extent(boxes._replace(heading=boxes.heading * axes))
    key, along = centre.real + lane * LANE, along + (margin + SLACK)
    return Bounds(
        (key - along).ravel(), (key + along).ravel(), centre.imag.ravel(), (across + (margin + SLACK)).ravel()
    )


def _runs(one: Bounds, two: Bounds, order: Tensor, start: Tensor, end: Tensor) -> tuple[Tensor, Tensor]:
    """Each of `one` with its run of `two`, in sorted order, less the pairs that are apart across the sweep."""
    counts = (end - start).clamp(min=0)
    first = torch.repeat_interleave(counts)
    place = torch.arange(len(first)) + (start + counts - counts.cumsum(0)).index_select(0, first)
    apart = one.middle.index_select(0, first) - two.middle[order].index_select(0, place)
    reach = one.reach.index_select(0, first) + two.reach[order].index_select(0, place)
    near = (apart.abs_() < reach).nonzero()[:, 0]
    return first.index_select(0, near), order.index_select(0, place.index_select(0, near))


def near_pairs(bounds: Bounds) -> tuple[Tensor, Tensor]:
    """Sweep and prune within one list."""
    lows, order = bounds.low.sort(stable=True)
    start = torch.empty_like(order).scatter_(0, order, torch.arange(1, len(order) + 1))
    return _runs(bounds, bounds, order, start, torch.searchsorted(lows, bounds.high))


def near_pairs_between(one: Bounds, two: Bounds) -> tuple[Tensor, Tensor]:
    def starting_within(outer: Bounds, inner: Bounds, right: bool) -> tuple[Tensor, Tensor]:
        lows, order = inner.low.sort(stable=True)
        start, end = torch.searchsorted(lows, outer.low, right=right), torch.searchsorted(lows, outer.high)
        return _runs(outer, inner, order, start, end)

    (a, b), (d, c) = starting_within(one, two, False), starting_within(two, one, True)
    return torch.cat([a, c]), torch.cat([b, d])


def picked(boxes: Boxes, piece: Tensor, flat: Tensor) -> Boxes:
    """From [pieces, layouts] boxes, whose sizes may have one column."""
    core = boxes.core.take(flat if boxes.core.shape[1] > 1 else piece)
    return Boxes(boxes.centre.take(flat), boxes.heading.take(flat), core, boxes.radius.take(piece))


def box_depths(one: Boxes, two: Boxes) -> Tensor:
    """Along each box's two axes, the second's first."""
    return -torch.stack(face_gaps(one.seen_from(two), two))


def box_overlaps(one: Boxes, two: Boxes) -> Overlaps:
    axes = torch.stack([two.heading, 1j * two.heading, one.heading, 1j * one.heading])
    return Overlaps(box_depths(one, two), torch.where(((one.centre - two.centre) * axes.conj()).real < 0, -axes, axes))


def round_overlap(one: Boxes, two: Boxes) -> tuple[Tensor, Tensor]:
    distance, normal = signed_distance(torch, one.seen_from(two), two)
    return -distance, normal * two.heading
