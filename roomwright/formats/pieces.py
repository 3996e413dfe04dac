"""Coloured triangles."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import shapely
from numpy.typing import ArrayLike, NDArray
from shapely import Polygon
from shapely.geometry.base import BaseGeometry

from roomwright.catalog.meshes import MATERIALS
from roomwright.catalog.solids import Solid

Colour = tuple[int, int, int]
GLASS_OPACITY = 0.3
METALS = ("metal", "dark_metal", "brass")
COLOURS: dict[str, Colour] = MATERIALS | {"floor": (214, 196, 168), "wall": (238, 235, 228), "trim": (250, 250, 247)}


@dataclass(frozen=True, eq=False)
class Piece(Solid):
    """Triangles of one material. A user's own mesh may be open, and may have an sRGB colour at each vertex."""

    material: str
    colour: Colour
    vertex_colours: NDArray[np.uint8] | None = None

    @classmethod
    def of(cls, solid: Solid, material: str) -> Self:
        return cls(solid.vertices, solid.faces, material, COLOURS[material])


Model = tuple[Piece, ...]


def areas_of(shape: BaseGeometry, least: float = 1e-8) -> list[Polygon]:
    """The polygons of any result of a set operation, without its lines and slivers."""
    parts = shapely.get_parts(shapely.get_parts(shape))
    return [part for part in parts if isinstance(part, Polygon) and part.area > least]


def fused(solids: Sequence[Solid]) -> Solid:
    starts = np.cumsum([0, *(len(solid.vertices) for solid in solids)])
    faces = [solid.faces + start for solid, start in zip(solids, starts, strict=False)]
    return Solid(np.concatenate([solid.vertices for solid in solids]), np.concatenate(faces))


def by_material(pieces: Sequence[Piece]) -> list[Piece]:
    """One piece for each material."""
    groups: dict[str, list[Piece]] = {}
    for piece in pieces:
        groups.setdefault(piece.material, []).append(piece)
    return [replace(group[0], **vars(fused(group))) for group in groups.values()]


def colour_of(values: ArrayLike) -> Colour:
    """The mean of some colours."""
    red, green, blue = np.atleast_2d(values)[:, :3].mean(0).round().astype(int).tolist()
    return red, green, blue


def linear(srgb: ArrayLike) -> NDArray[np.float64]:
    """Light from 0 to 1, as glTF and USD state colours, from sRGB bytes."""
    share = np.asarray(srgb, float) / 255
    return np.asarray(np.where(share <= 0.04045, share / 12.92, ((share + 0.055) / 1.055) ** 2.4))


def srgb(light: ArrayLike) -> NDArray[np.uint8]:
    share = np.clip(np.asarray(light, float), 0, 1)
    encoded = np.where(share <= 0.0031308, share * 12.92, 1.055 * share ** (1 / 2.4) - 0.055)
    return np.asarray((255 * encoded).round(), np.uint8)
