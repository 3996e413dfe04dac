"""Outlines and paths from which solids are built."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]


def points(values: ArrayLike) -> Floats:
    return np.asarray(values, dtype=np.float64)


def stacked(*coordinates: ArrayLike) -> Floats:
    """Points from their coordinates, each an array or a constant."""
    return points(np.stack(np.broadcast_arrays(*coordinates), axis=-1))


def spaced(start: float, stop: float, count: int) -> list[float]:
    """`count` values evenly between the ends, which are left out."""
    return [start + (stop - start) * (index + 1) / (count + 1) for index in range(count)]


def divided(start: float, stop: float, count: int, gap: float = 0.0) -> list[tuple[float, float]]:
    """`count` equal intervals that cover a range, `gap` apart."""
    pitch = (stop - start + gap) / count
    return [(start + index * pitch, start + (index + 1) * pitch - gap) for index in range(count)]


def oval(width: float, depth: float, squareness: float = 2.0, count: int = 24) -> Floats:
    """A superellipse: an ellipse at `squareness` 2, nearing a rectangle above that."""
    angles = np.linspace(0, 2 * np.pi, count, endpoint=False)
    return _superellipse(angles, squareness) * (width / 2, depth / 2)


def horseshoe(width: float, depth: float, sweep: float, squareness: float = 2.0, count: int = 15) -> Floats:
    """`sweep` degrees of an oval, centred on -y and running from left to right."""
    angles = np.radians(np.linspace(-sweep / 2, sweep / 2, count) - 90)
    return _superellipse(angles, squareness) * (width / 2, depth / 2)


def _superellipse(angles: Floats, squareness: float) -> Floats:
    circle = stacked(np.cos(angles), np.sin(angles))
    return points(circle / (np.abs(circle) ** squareness).sum(axis=1, keepdims=True) ** (1 / squareness))


def rectangle(width: float, depth: float, radius: float = 0.0, steps: int = 4) -> Floats:
    """A rectangle about the origin, with `steps` points on each rounded corner."""
    corners = points([(1, 1), (-1, 1), (-1, -1), (1, -1)])
    if radius <= 0:
        return corners * (width / 2, depth / 2)
    radius = min(radius, 0.49 * width, 0.49 * depth)
    angles = (np.arange(4)[:, None] + np.linspace(0, 1, steps)) * np.pi / 2
    centres = corners * (width / 2 - radius, depth / 2 - radius)
    return (centres[:, None] + radius * stacked(np.cos(angles), np.sin(angles))).reshape(-1, 2)


def smoothed(controls: ArrayLike, rounds: int = 2) -> Floats:
    """A smooth path between the end points, made by cutting the corners of a polyline."""
    path = points(controls)
    for _ in range(rounds):
        cuts = np.stack([0.75 * path[:-1] + 0.25 * path[1:], 0.25 * path[:-1] + 0.75 * path[1:]], axis=1)
        path = np.concatenate([path[:1], cuts.reshape(-1, path.shape[1])[1:-1], path[-1:]])
    return path


def filleted(corners: ArrayLike, radius: float) -> Floats:
    """A polyline with each corner bent as a pipe would be."""
    path = points(corners)
    along = np.linspace(0, 1, 4)[:, None]
    pieces = [path[:1]]
    for before, corner, after in zip(path, path[1:], path[2:], strict=False):
        start, end = (
            corner + (other - corner) * min(radius / max(float(np.linalg.norm(other - corner)), 1e-9), 0.45)
            for other in (before, after)
        )
        pieces.append((1 - along) ** 2 * start + 2 * along * (1 - along) * corner + along**2 * end)
    return np.concatenate([*pieces, path[-1:]])


def there_and_back(half: ArrayLike) -> Floats:
    """A path that ends beside the centre line, continued by its mirror image in x."""
    path = points(half)
    return np.concatenate([path, path[::-1] * (-1, 1, 1)])
