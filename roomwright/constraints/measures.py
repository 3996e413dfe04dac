"""The six things that can be measured between two boxes. Every relation is a few of them, each held to a range.

Values are in metres or degrees. Each comes with its slope: the direction, in the target's frame, in which moving
the source raises it. The checker (numpy) and both solvers (torch) call this same code.
"""

import math
from collections.abc import Callable, Sequence
from enum import IntEnum
from typing import NamedTuple

from roomwright.geometry.boxes import TINY, Array, Boxes, Library, reach, signed_distance

DEGREES = 180 / math.pi
UNBOUNDED = 1e9
TOLERANCE = 0.01  # in metres; a degree counts as a centimetre


class Measure(IntEnum):
    OFFSET = 0
    DISTANCE = 1
    GAP = 2
    TURN = 3  # angles from here on
    SQUARE = 4
    AIM = 5


class Terms(NamedTuple):
    """The constants of each row."""

    axis: Array
    own: Array
    other: Array
    low: Array
    high: Array
    period: Array
    scale: Array

    def take(self, index: Array) -> "Terms":
        return Terms(*(field[index] for field in self))


def offset(xp: Library, source: Boxes, target: Boxes, terms: Terms) -> tuple[Array, Array]:
    """Along one of the target's directions, centre to centre, plus multiples of how far each box reaches."""
    undo = terms.axis.conj()
    extents = terms.own * reach(source, source.heading * undo) + terms.other * reach(target, terms.axis)
    return (source.centre * undo).real + extents, xp.broadcast_to(terms.axis, source.centre.shape)


def distance(xp: Library, source: Boxes, target: Boxes, terms: Terms) -> tuple[Array, Array]:
    line = source.centre + TINY
    length = abs(line)
    return length, line / length


def gap(xp: Library, source: Boxes, target: Boxes, terms: Terms) -> tuple[Array, Array]:
    return signed_distance(xp, source, target)


def turn(xp: Library, source: Boxes, target: Boxes, terms: Terms) -> tuple[Array, Array]:
    return xp.angle(source.heading) * DEGREES, xp.zeros_like(source.centre)


def square(xp: Library, source: Boxes, target: Boxes, terms: Terms) -> tuple[Array, Array]:
    """How far the source is turned from facing the target's nearest side. Off a corner, either side will do."""
    x, y, half = source.centre.real, source.centre.imag, target.half
    past_x, past_y = abs(x) - half.real, abs(y) - half.imag
    to_x = xp.angle(source.heading * xp.where(x > 0, -1j, 1j))
    to_y = xp.angle(xp.where(y > 0, -source.heading, source.heading))
    use_x = xp.where((past_x > 0) & (past_y > 0), abs(to_x) < abs(to_y), past_x > past_y)
    return xp.where(use_x, to_x, to_y) * DEGREES, xp.zeros_like(source.centre)


def aim(xp: Library, source: Boxes, target: Boxes, terms: Terms) -> tuple[Array, Array]:
    """How far the source is turned from facing the target's centre."""
    back = -1j * (source.centre + TINY)
    return xp.angle(source.heading * (-back).conj()) * DEGREES, back * (DEGREES / (abs(back) ** 2 + 1e-6))


MEASURES: Sequence[Callable[[Library, Boxes, Boxes, Terms], tuple[Array, Array]]] = (
    *(offset, distance, gap),
    *(turn, square, aim),
)


class Batch:
    """Rows sorted by measure, cut once into a slice for each measure present."""

    def __init__(self, xp: Library, counts: Sequence[int], terms: Terms) -> None:
        self.xp, self.terms = xp, terms
        ends = [sum(counts[: n + 1]) for n in range(len(counts))]
        spans = [(MEASURES[n], slice(end - counts[n], end)) for n, end in enumerate(ends) if counts[n]]
        self.slices = [(measure, rows, terms.take(rows)) for measure, rows in spans or [(offset, slice(0, 0))]]
        self.middle = (terms.low + terms.high) / 2 * (terms.period < UNBOUNDED)

    def measure(self, source: Boxes, target: Boxes) -> tuple[Array, Array]:
        """Each row's value and slope, from boxes in a common frame."""
        local = source.seen_from(target)
        parts = [measure(self.xp, local.take(rows), target.take(rows), terms) for measure, rows, terms in self.slices]
        values, slopes = zip(*parts, strict=True)
        return self.xp.concatenate(values), self.xp.concatenate(slopes)

    def unwrap(self, value: Array) -> Array:
        """Periodic values, moved by whole periods to lie nearest their range."""
        return value - self.terms.period * self.xp.round((value - self.middle) / self.terms.period)

    def residual(self, value: Array) -> Array:
        """How far outside its range each value is, signed, in metres or hundreds of degrees."""
        value = self.unwrap(value)
        return (value - self.xp.clip(value, self.terms.low, self.terms.high)) * self.terms.scale
