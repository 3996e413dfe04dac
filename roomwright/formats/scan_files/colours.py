"""The colours of a scan's points, as 8-bit sRGB, from the many ways that files store them."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

Colours = NDArray[np.uint8]

SPLAT_FIELDS = ("f_dc_0", "f_dc_1", "f_dc_2")
_FIELDS = (
    ("red", "green", "blue"),
    ("r", "g", "b"),
    ("diffuse_red", "diffuse_green", "diffuse_blue"),
    ("colorred", "colorgreen", "colorblue"),
    SPLAT_FIELDS,
    ("rgb",),
    ("rgba",),
)


def colour_fields(names: Iterable[str]) -> list[str]:
    """Three fields, one field of packed bytes, or none."""
    by_lower = {name.lower(): name for name in names}
    return next(([by_lower[name] for name in fields] for fields in _FIELDS if by_lower.keys() >= set(fields)), [])


def as_bytes(values: NDArray[Any]) -> Colours | None:
    """Colours [n, 3] that run up to 1, 255 or 65,535. None if all are black, as in a file that has none."""
    if values.dtype != np.uint8:
        values = np.nan_to_num(values.astype(np.float32), posinf=0)
        top = values.max(initial=0)
        values = (values * (255 if top <= 1 else 1 if top < 256 else 1 / 257) + 0.5).clip(0, 255).astype(np.uint8)
    return values if values.any() else None


def colours_in(columns: Mapping[str, NDArray[Any]]) -> Colours | None:
    if not (fields := colour_fields(columns)):
        return None
    values = np.column_stack([columns[name] for name in fields])
    if len(fields) == 1:  # PCL packs the bytes into an integer, or into the bits of a float that is then tiny or huge
        packed = values[:, 0]
        whole = packed.dtype.kind != "f" or (packed.dtype.itemsize == 8 and (packed == np.floor(packed)).all())
        bits = packed.astype(np.int64) if whole else packed.astype(np.float32).view(np.uint32)
        values = np.column_stack([(bits >> shift).astype(np.uint8) for shift in (16, 8, 0)])
    elif tuple(fields) == SPLAT_FIELDS:  # the constant term of spherical harmonics
        values = (0.5 + 0.28209 * values).clip(0, 1)
    return as_bytes(values)


def srgb_from_linear(linear: NDArray[np.floating]) -> NDArray[np.floating]:
    """Both run from 0 to 1."""
    return np.where(linear > 0.0031308, 1.055 * linear.clip(0) ** (1 / 2.4) - 0.055, 12.92 * linear)
