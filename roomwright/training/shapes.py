"""A training shape: its distance field and depth views, stored so that numpy alone can use them."""

import dataclasses
from dataclasses import dataclass, fields
from functools import cache, cached_property
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from roomwright.errors import Refusal
from roomwright.scans.cameras import Camera
from roomwright.scans.frame import FALLOFF, Array
from roomwright.scans.hints import View

FIELD_MARGIN = 0.12
DETAIL_MARGIN, DETAIL_BAND = 0.04, 0.035
DEPTH_RANGE = 0.9
ALBUMS, GRAFT = "albums", "graft-"


@dataclass(frozen=True)
class _Stored:
    def save(self, path: Path) -> None:
        unfinished = path.with_suffix(".part")
        with unfinished.open("wb") as file:
            np.savez_compressed(file, **{item.name: getattr(self, item.name) for item in fields(self)})
        unfinished.replace(path)

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as stored:
            return cls(**{name: value if value.ndim else value.item() for name, value in stored.items()})


@dataclass(frozen=True)
class Shape(_Stored):
    """A piece scaled to a longest side of 1, centred over the origin and standing on z = 0.

    `identity` is shared by the states of one articulated piece. `field` spans the box plus FIELD_MARGIN, corner to
    corner, as 127 * tanh(distance / FALLOFF). Each of `lenses` maps a pixel (u, v, 1) to a ray from its camera, and
    `depths` run from 1 to 255 over DEPTH_RANGE either side of the piece's centre, 0 being a miss. Some shapes also have
    `detail`, a finer field over the box plus DETAIL_MARGIN, as 127 * distance / DETAIL_BAND, clipped.
    """

    identity: str
    family: str
    procedural: bool
    metres: float
    extents: Array
    field: NDArray[np.int8]
    cameras: Array
    lenses: Array
    depths: NDArray[np.uint8]
    detail: NDArray[np.int8] = dataclasses.field(default_factory=lambda: np.zeros(0, np.int8))

    @property
    def origin(self) -> str:
        return "catalogue" if self.procedural else "graft" if self.identity.startswith(GRAFT) else "artist"

    @cached_property
    def mirror_axes(self) -> list[int]:
        """The level axes along which the piece is its own mirror image."""
        field = self.field.astype(np.int16)
        return [axis for axis in (0, 1) if np.abs(field - np.flip(field, axis)).mean() < 2.5]

    def distances(self, points: Array) -> Array:
        """The signed distance at the node of `field` nearest to each point."""
        last = len(self.field) - 1
        shares = (points + self.extents * (0.5, 0.5, 0) + FIELD_MARGIN) / (self.extents + 2 * FIELD_MARGIN)
        nodes = np.rint(shares * last).astype(int).clip(0, last)
        return np.asarray(FALLOFF * np.arctanh(self.field[tuple(nodes.T)] / 127.5))

    def view(self, index: int) -> Array:
        """The points that one camera saw."""
        depths, camera = self.depths[index].ravel(), self.cameras[index]
        hit = np.flatnonzero(depths)
        rays = pixel_rays(self.lenses[index], self.depths.shape[1], hit)
        middle = np.linalg.norm(camera - self.extents * (0, 0, 0.5))
        reach = middle + (depths[hit] - 128.0) * (DEPTH_RANGE / 127)
        return np.asarray(camera[:, None] + rays.T * reach).T


@dataclass(frozen=True)
class Album(_Stored):
    """A shape's photographs and descriptions, as the frozen encoders gave them, and its true outlines."""

    positions: Array
    lenses: Array
    pixels: NDArray[np.uint8]
    features: Array
    outlines: NDArray[np.uint8]
    texts: Array

    def view(self, index: int) -> View:
        return View(Camera(self.positions[index], self.lenses[index]), self.pixels[index], self.features[index])


@cache
def _pixel_centres(pixels: int) -> Array:
    return np.vstack([(np.indices((pixels, pixels)).reshape(2, -1) + 0.5) / pixels, np.ones(pixels**2)])


def pixel_rays(lens: Array, pixels: int, which: NDArray[np.integer]) -> Array:
    """Unit rays through the numbered pixels of a square image."""
    rays = lens.T @ _pixel_centres(pixels).take(which, 1)
    return np.asarray(rays / np.sqrt((rays * rays).sum(0))).T


def load_shapes(folder: Path) -> list[Shape]:
    shapes = [Shape.load(path) for path in sorted(folder.glob("*.npz"))]
    if not shapes:
        raise Refusal(f"{folder} holds no prepared shapes; run `roomwright train prepare` first.")
    return shapes


def load_albums(folder: Path) -> list[Album]:
    """The album of each shape, in the order of `load_shapes`."""
    paths = [folder / ALBUMS / path.name for path in sorted(folder.glob("*.npz"))]
    if not all(path.exists() for path in paths):
        raise Refusal(f"Some shapes in {folder} have no photographs; run `roomwright train prepare` with --photos 5.")
    return [Album.load(path) for path in paths]
