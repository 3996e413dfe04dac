"""Closed, outward-wound primitives. All are lofts through rings of points."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from roomwright.catalog.curves import Floats, oval, points, rectangle, stacked

Axis = Literal["x", "y", "z"]
Span = float | tuple[float, float]
"""An interval on one axis: its two ends, or a length centred on zero."""

THINNEST = 1e-3


@dataclass(frozen=True, eq=False)
class Solid:
    """One closed piece: (n, 3) vertices in metres and (m, 3) outward-wound faces."""

    vertices: Floats
    faces: NDArray[np.int64]

    def moved(self, x: float = 0.0, y: float = 0.0, z: float = 0.0) -> Self:
        return replace(self, vertices=self.vertices + np.array([x, y, z]))

    def scaled(self, x: float = 1.0, y: float = 1.0, z: float = 1.0) -> Self:
        faces = self.faces if x * y * z > 0 else self.faces[:, ::-1]
        return replace(self, vertices=self.vertices * (x, y, z), faces=faces)

    def turned(self, axis: Axis, degrees: float, about: ArrayLike = (0, 0, 0)) -> Self:
        """Rotated counter-clockwise. About x, a positive angle leans the top backwards."""
        first, second = (("xyz".index(axis) + step) % 3 for step in (1, 2))
        rotation = np.eye(3)
        rotation[first, first] = rotation[second, second] = np.cos(np.radians(degrees))
        rotation[first, second] = np.sin(np.radians(degrees))
        rotation[second, first] = -rotation[first, second]
        return replace(self, vertices=(self.vertices - points(about)) @ rotation + points(about))


@cache
def _loft_faces(rings: int, size: int, looped: bool) -> NDArray[np.int64]:
    faces = []
    for ring in range(rings if looped else rings - 1):
        low, high = ring * size, (ring + 1) % rings * size
        for here in range(size):
            after = (here + 1) % size
            faces += [(low + here, low + after, high + after), (low + here, high + after, high + here)]
    if not looped:
        # A zigzag closes convex rings and bent ribbons alike, where a fan would leave a ribbon.
        cap = [(i, i + 1, size - 1 - i) for i in range((size - 1) // 2)]
        cap += [(i + 1, size - 2 - i, size - 1 - i) for i in range(size // 2 - 1)]
        last = (rings - 1) * size
        faces += [(c, b, a) for a, b, c in cap] + [(last + a, last + b, last + c) for a, b, c in cap]
    return np.array(faces, dtype=np.int64)


def loft(rings: ArrayLike, looped: bool = False) -> Solid:
    """A skin over (rings, points, 3), capped at both ends or joined in a loop."""
    grid = points(rings)
    vertices = grid.reshape(-1, 3)
    faces = _loft_faces(grid.shape[0], grid.shape[1], looped)
    outward = np.linalg.det((vertices - vertices[0])[faces]).sum() > 0
    return Solid(vertices, faces if outward else faces[:, ::-1])


def ends(span: Span) -> tuple[float, float]:
    low, high = sorted(span if isinstance(span, tuple) else (-span / 2, span / 2))
    return low, max(high, low + THINNEST)


def near(centre: float, length: float) -> tuple[float, float]:
    """The span of `length` about `centre`."""
    return centre - length / 2, centre + length / 2


def _frame(x: Span, y: Span, z: Span) -> tuple[Floats, Floats]:
    bounds = points([ends(x), ends(y), ends(z)])
    return bounds.mean(axis=1), bounds[:, 1] - bounds[:, 0]


_CUBE = loft([stacked(*rectangle(1, 1).T, level) for level in (-0.5, 0.5)])


def box(x: Span, y: Span, z: Span) -> Solid:
    centre, size = _frame(x, y, z)
    return Solid(_CUBE.vertices * size + centre, _CUBE.faces)


def pad(x: Span, y: Span, z: Span, radius: float = 0.03) -> Solid:
    """A box with every edge rounded."""
    centre, size = _frame(x, y, z)
    radius = min(radius, 0.48 * size.min())
    outer = rectangle(size[0], size[1], radius)
    core = np.sign(outer) * (size[:2] / 2 - radius)
    top = [(1.0, 0.0), (0.8, 0.65), (0.2, 1.0)]
    levels = [(-1, *level) for level in reversed(top)] + [(1, *level) for level in top]
    rings = [
        stacked(*(core + (outer - core) * out).T, side * (size[2] / 2 - radius * (1 - up))) for side, out, up in levels
    ]
    return loft(points(rings) + centre)


def blob(x: Span, y: Span, z: Span, squareness: float = 2.0, count: int = 16) -> Solid:
    """An ellipsoid; with more `squareness`, a pillow lying flat."""
    centre, size = _frame(x, y, z)
    latitudes = np.radians(np.linspace(-78, 78, 7))
    profile = stacked(np.cos(latitudes), np.sin(latitudes) / np.sin(latitudes[-1]) * size[2] / 2)
    return stack(oval(size[0], size[1], squareness, count), profile).moved(*centre)


def stack(outline: Floats, profile: ArrayLike, looped: bool = False) -> Solid:
    """A plan outline repeated at each (scale, z) of `profile`."""
    scale, z = points(profile).T[:, :, None]
    scale = np.maximum(scale, THINNEST / 2 / np.abs(outline).max())
    return loft(stacked(scale * outline[:, 0], scale * outline[:, 1], z), looped)


def slab(outline: ArrayLike, span: Span, axis: Axis = "z") -> Solid:
    """A convex outline extruded along `axis`. Its coordinates are the other two axes, in order."""
    first, second = points(outline).T
    order = {"x": [2, 0, 1], "y": [0, 2, 1], "z": [0, 1, 2]}[axis]
    return loft([stacked(first, second, level)[:, order] for level in ends(span)])


def disc(diameter: float, y: Span, x: float = 0.0, z: float = 0.0) -> Solid:
    """A round plate facing forwards, such as a knob or a porthole."""
    return slab(oval(diameter, diameter, count=24 if diameter > 0.1 else 8), y, "y").moved(x, z=z)


def lathe(profile: ArrayLike, sides: int = 16, looped: bool = False) -> Solid:
    """A (radius, z) profile turned about the z axis."""
    return stack(_section(sides), profile, looped)


def hollow(outline: Floats, profile: ArrayLike, wall: float, floor: bool = True) -> Solid:
    """A `stack` as a thin wall: a vessel open at the profile's end, or with no `floor` a sleeve."""
    outer = points(profile)
    reach = np.abs(outline).max(axis=0).min()
    inner = stacked(np.maximum(outer[:, 0] - wall / reach, 0.3 * outer[:, 0]), outer[:, 1])
    rise = outer[-1, 1] - outer[0, 1]
    if floor:
        inner[:, 1] += (outer[-1, 1] - inner[:, 1]) * min(wall / abs(rise), 0.5)
    return stack(outline, np.concatenate([outer, inner[::-1]]), looped=not floor)


@cache
def _section(sides: int) -> Floats:
    return rectangle(2, 2) if sides == 4 else oval(2, 2, count=sides)


def post(path: ArrayLike, radii: ArrayLike, sides: int = 8) -> Solid:
    """Level sections along a rising path, so that a splayed leg still stands flat. Four sides make it square."""
    centres = points(path)
    sizes = np.broadcast_to(points(radii), len(centres))
    return loft(centres[:, None] + sizes[:, None, None] * stacked(*_section(sides).T, 0))


def tube(path: ArrayLike, radius: ArrayLike, sides: int = 8, breadth: float = 1.0, across: Axis = "x") -> Solid:
    """A section swept along a path, `breadth` times as wide in the direction `across`."""
    centres = points(path)
    steps = _unit(np.diff(centres, axis=0))
    tangents = _unit(np.concatenate([steps[:1], steps[:-1] + steps[1:], steps[-1:]]))
    side = np.eye(3)["xyz".index(across)]
    if abs(side @ tangents[0]) > 0.99:
        side = np.roll(side, 1)
    laterals = np.empty_like(centres)
    for index, tangent in enumerate(tangents):
        side = side - (side @ tangent) * tangent
        laterals[index] = side = side / max(float(np.sqrt(side @ side)), 1e-9)
    basis = np.stack([laterals * breadth, np.cross(tangents, laterals)], axis=1)
    sizes = np.broadcast_to(points(radius), len(centres))
    return loft(centres[:, None] + sizes[:, None, None] * (_section(sides) @ basis))


def hoop(outline: Floats, z: float, radius: float, sides: int = 6) -> Solid:
    """A level ring of round section."""
    outward = _unit(outline)
    out, up = radius * _section(sides).T
    return loft(stacked(outline[:, :1] + outward[:, :1] * out, outline[:, 1:] + outward[:, 1:] * out, z + up), True)


def sheet(surface: Floats, thickness: float) -> Solid:
    """A (rows, columns, 3) surface given a thickness. A thick one has soft edges, like upholstery."""
    normals = _unit(np.cross(np.gradient(surface, axis=0), np.gradient(surface, axis=1)))
    offsets = normals * thickness / 2
    if thickness > 0.035:
        if surface.shape[0] > 3:
            offsets[[0, -1]] *= 0.6
        if surface.shape[1] > 3:
            offsets[:, [0, -1]] *= 0.6
    return loft(np.concatenate([surface + offsets, (surface - offsets)[:, ::-1]], axis=1))


def _unit(vectors: Floats) -> Floats:
    return points(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9))
