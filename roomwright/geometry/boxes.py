"""Boxes on the floor plane, with optionally rounded corners.

Points and directions are complex numbers, so turning is multiplying. A heading is exp(i yaw): the box's own
right. Its front is i times that. `xp` is numpy or torch, and all arrays broadcast.
"""

from typing import Any, NamedTuple, TypeAlias

Array: TypeAlias = Any
Library: TypeAlias = Any

TINY = 1e-12


class Boxes(NamedTuple):
    """A rectangle of half extents `core`, grown by `radius`. A disc has no core; a sharp box has no radius."""

    centre: Array
    heading: Array
    core: Array
    radius: Array

    @property
    def half(self) -> Array:
        return self.core + self.radius * (1 + 1j)

    def take(self, index: Array) -> "Boxes":
        return Boxes(self.centre[index], self.heading[index], self.core[index], self.radius[index])

    def seen_from(self, frame: "Boxes") -> "Boxes":
        undo = frame.heading.conj()
        return Boxes((self.centre - frame.centre) * undo, self.heading * undo, self.core, self.radius)

    def carried_by(self, frame: "Boxes") -> "Boxes":
        return Boxes(frame.centre + frame.heading * self.centre, frame.heading * self.heading, self.core, self.radius)


def reach(box: Boxes, direction: Array) -> Array:
    """How far a box extends from its centre along a unit direction given in its own frame."""
    return abs(direction.real) * box.core.real + abs(direction.imag) * box.core.imag + box.radius


def extent(box: Boxes) -> tuple[Array, Array]:
    """Half extents along the x and y axes of the frame that the box is given in (R3L Eq. 7)."""
    cos, sin, width, depth = abs(box.heading.real), abs(box.heading.imag), box.core.real, box.core.imag
    return cos * width + sin * depth + box.radius, sin * width + cos * depth + box.radius


def corners(xp: Library, box: Boxes) -> Array:
    """The core's corners, counter-clockwise, along a new first axis."""
    front_right, back_right = box.heading * box.core, box.heading * box.core.conj()
    return box.centre + xp.stack([front_right, -back_right, -front_right, back_right])


def beyond(xp: Library, point: Array, core: Array) -> Array:
    """The vector to a point from the nearest point of a rectangle at the origin; zero inside it."""
    return point - xp.clip(point.real, -core.real, core.real) - 1j * xp.clip(point.imag, -core.imag, core.imag)


def span(start: Array, end: Array) -> tuple[Array, Array, Array]:
    """Centre, heading and half length of a strip whose front points from `start` to `end`."""
    line = end - start + TINY
    return (start + end) / 2, -1j * line / abs(line), abs(line) / 2


def face_gaps(source: Boxes, target: Boxes) -> tuple[Array, Array, Array, Array]:
    """Gaps between two cores along the target's axes, then the source's. `source` is in the target's frame."""
    cos, sin = abs(source.heading.real), abs(source.heading.imag)
    own = source.centre * source.heading.conj()
    sx, sy, tx, ty = source.core.real, source.core.imag, target.core.real, target.core.imag
    return (
        abs(source.centre.real) - (tx + cos * sx + sin * sy),
        abs(source.centre.imag) - (ty + sin * sx + cos * sy),
        abs(own.real) - (sx + cos * tx + sin * ty),
        abs(own.imag) - (sy + sin * tx + cos * ty),
    )


def face_separation(xp: Library, source: Boxes, target: Boxes) -> tuple[Array, Array]:
    """The widest face gap and its direction towards the source. Exact where the cores overlap, else a lower bound."""
    x, y, own_x, own_y = face_gaps(source, target)
    theirs, own = xp.maximum(x, y), xp.maximum(own_x, own_y)
    axis = xp.where(theirs >= own, xp.where(x >= y, 1 + 0j, 1j), source.heading * xp.where(own_x >= own_y, 1 + 0j, 1j))
    return xp.maximum(theirs, own), xp.where((source.centre * axis.conj()).real >= 0, axis, -axis)


def signed_distance(xp: Library, source: Boxes, target: Boxes) -> tuple[Array, Array]:
    """Edge to edge, negative by the depth of an overlap, and the direction in which moving the source widens it."""
    gap, normal = face_separation(xp, source, target)
    undo = source.heading.conj()
    target_corners = corners(xp, Boxes(-source.centre * undo, undo, target.core, target.radius))
    links = xp.concatenate(
        [beyond(xp, corners(xp, source), target.core), -source.heading * beyond(xp, target_corners, source.core)]
    )
    lengths = abs(links)
    shortest = xp.amin(lengths, 0)
    link = (links * (lengths <= shortest)).sum(0)
    apart = gap > 1e-9
    distance = xp.where(apart, shortest, gap) - source.radius - target.radius
    return distance, xp.where(apart, link / (abs(link) + TINY), normal)
