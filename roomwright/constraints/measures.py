"""The six things that can be measured between two boxes. Every relation is a few of them, each held to a range.

Each is a function of the source's centre p and heading h in the target's frame, as complex numbers. It returns a value
in metres or degrees, and a slope: the gradient of the value in p. The validation (numpy) and both solvers (torch) run
this same code, so a message quotes the number that was optimised.
"""

import math
from collections.abc import Callable
from enum import IntEnum
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from roomwright.geometry.boxes import TINY, Array, Boxes, Library, reach, signed_distance

DEGREES = 180 / math.pi
UNBOUNDED = 1e9
TOLERANCE = 0.01  # in metres; a degree counts as a centimetre

Kernel = Callable[[Array, Array], tuple[Array, Array]]
Convert = Callable[[Array], Array]


class Measure(IntEnum):
    OFFSET = 0
    DISTANCE = 1
    GAP = 2
    TURN = 3  # angles from here on
    SQUARE = 4
    AIM = 5


class Terms(NamedTuple):
    """The constants of each residual. `scale` takes its value to metres."""

    axis: Array
    own: Array
    other: Array
    low: Array
    high: Array
    period: Array
    scale: Array

    def take(self, index: Array) -> "Terms":
        return Terms(*(field[index] for field in self))


def offset(xp: Library, convert: Convert, terms: Terms, source: Boxes, target: Boxes) -> Kernel:
    """p·a + own·R_source(a) + other·R_target(a), where a is `axis` and R is how far a box reaches along it.

    So own = other = -1 is the gap between facing edges, and own = other = 0 is centre to centre.
    """
    fixed = terms.own * source.radius + terms.other * reach(target, terms.axis)
    constants = terms.axis, terms.axis.conj(), terms.own * source.core.real, terms.own * source.core.imag, fixed
    axis, undo, width, depth, fixed = map(convert, constants)

    def kernel(p: Array, h: Array) -> tuple[Array, Array]:
        turn = h * undo
        return (p * undo).real + abs(turn.real) * width + abs(turn.imag) * depth + fixed, xp.broadcast_to(axis, p.shape)

    return kernel


def distance(xp: Library, convert: Convert, terms: Terms, source: Boxes, target: Boxes) -> Kernel:
    """|p|."""

    def kernel(p: Array, h: Array) -> tuple[Array, Array]:
        length = abs(line := p + TINY)
        return length, line / length

    return kernel


def gap(xp: Library, convert: Convert, terms: Terms, source: Boxes, target: Boxes) -> Kernel:
    """The signed distance between the two footprints."""
    own, other = ([convert(box.core), convert(box.radius)] for box in (source, target))
    return lambda p, h: signed_distance(xp, Boxes(p, h, *own), Boxes(0, 1, *other))


def turn(xp: Library, convert: Convert, terms: Terms, source: Boxes, target: Boxes) -> Kernel:
    """arg h."""
    return lambda p, h: (xp.angle(h) * DEGREES, xp.zeros_like(p))


def square(xp: Library, convert: Convert, terms: Terms, source: Boxes, target: Boxes) -> Kernel:
    """How far the source is turned from facing the target's nearest side. Off a corner, either side will do."""
    half_width, half_depth = convert(target.half.real), convert(target.half.imag)

    def kernel(p: Array, h: Array) -> tuple[Array, Array]:
        x, y = p.real, p.imag
        past_x, past_y = abs(x) - half_width, abs(y) - half_depth
        to_x, to_y = xp.angle(h * xp.where(x > 0, -1j, 1j)), xp.angle(xp.where(y > 0, -h, h))
        use_x = xp.where(xp.minimum(past_x, past_y) > 0, abs(to_x) < abs(to_y), past_x > past_y)
        return xp.where(use_x, to_x, to_y) * DEGREES, xp.zeros_like(p)

    return kernel


def aim(xp: Library, convert: Convert, terms: Terms, source: Boxes, target: Boxes) -> Kernel:
    """How far the source is turned from facing the target's centre: arg(h / ip), since its front is ih."""

    def kernel(p: Array, h: Array) -> tuple[Array, Array]:
        inverse = (p * 1j + 1e-9).conj()
        return xp.angle(h * inverse) * DEGREES, -DEGREES / inverse

    return kernel


MEASURES = (offset, distance, gap, turn, square, aim)


class Batch:
    """Residuals, sorted by `measure`, between boxes of fixed sizes. Like measures are evaluated as one slice.

    Only the sizes of `source` and `target` are read here. `convert` takes each constant to the array library `xp`.
    """

    def __init__(
        self,
        measure: Array,
        terms: Terms,
        source: Boxes,
        target: Boxes,
        xp: Library = np,
        convert: Convert = lambda x: x,
    ) -> None:
        ends = np.searchsorted(measure, np.arange(len(Measure) + 1)).tolist()
        spans = [
            (build, slice(*span)) for build, span in zip(MEASURES, pairwise(ends), strict=True) if span[0] < span[1]
        ]
        self._xp, self._kernels = (
            xp,
            [
                (rows, build(xp, convert, terms.take(rows), source.take(rows), target.take(rows)))
                for build, rows in spans or [(offset, slice(0, 0))]
            ],
        )
        middle = (terms.low + terms.high) / 2 * (terms.period < UNBOUNDED)
        self._middle, self._period = convert(middle), convert(terms.period)
        self.low, self.high, self.scale = convert(terms.low), convert(terms.high), convert(terms.scale)

    def measure(self, source: Array, target: Array) -> tuple[Array, Array]:
        """Each row's value and slope. Both arguments have a `centre` and a `heading`, [rows, ...], in one frame."""
        undo = target.heading.conj()
        p, h = (source.centre - target.centre) * undo, source.heading * undo
        values, slopes = zip(*(kernel(p[rows], h[rows]) for rows, kernel in self._kernels), strict=True)
        return self._xp.concatenate(values), self._xp.concatenate(slopes)

    def unwrap(self, value: Array) -> Array:
        """Periodic values, moved by whole periods to lie nearest their range."""
        return value - self._period * self._xp.round((value - self._middle) / self._period)

    def excess(self, unwrapped: Array) -> Array:
        """How far outside its range each value is, signed, in metres or hundreds of degrees."""
        return (unwrapped - self._xp.clip(unwrapped, self.low, self.high)) * self.scale

    def residual(self, value: Array) -> Array:
        return self.excess(self.unwrap(value))
