"""How surfaces look, in the terms of glTF's metallic-roughness model."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from roomwright.catalog.meshes import MATERIALS as FURNITURE_COLOURS

Colour = tuple[int, int, int]  # sRGB, 0 to 255


class Material(NamedTuple):
    """`double_sided` is for users' own meshes, which may be open or wound either way."""

    name: str
    colour: Colour
    opacity: float = 1
    metallic: float = 0.0
    roughness: float = 0.85
    double_sided: bool = False


_COLOURS = FURNITURE_COLOURS | {"floor": (214, 196, 168), "wall": (238, 235, 228), "trim": (250, 250, 247)}
MATERIALS = {name: Material(name, colour) for name, colour in _COLOURS.items()}
MATERIALS["glass"] = MATERIALS["glass"]._replace(opacity=0.3, roughness=0.35)
MATERIALS |= {name: MATERIALS[name]._replace(metallic=0.5, roughness=0.35) for name in ("metal", "dark_metal", "brass")}


def linear(srgb: ArrayLike) -> NDArray[np.float64]:
    """Linear light from 0 to 1, as glTF and USD state colours, from sRGB bytes."""
    share = np.asarray(srgb, float) / 255
    return np.asarray(np.where(share <= 0.04045, share / 12.92, ((share + 0.055) / 1.055) ** 2.4))


def srgb(light: ArrayLike) -> NDArray[np.uint8]:
    """The inverse of `linear`."""
    share = np.clip(np.asarray(light, float), 0, 1)
    encoded = np.where(share <= 0.0031308, share * 12.92, 1.055 * share ** (1 / 2.4) - 0.055)
    return np.asarray((255 * encoded).round(), np.uint8)
