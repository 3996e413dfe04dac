"""Reads photographs, and cuts from one what another camera in the same place would see."""

import hashlib
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

from roomwright.errors import Refusal
from roomwright.scans.cameras import Camera

MOST_PIXELS = 65_000_000


def photo_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_photo(path: Path) -> Image.Image:
    """RGB, as stored: intrinsics describe the sensor, so an EXIF turn is not applied."""
    too_large = Refusal(f"{path} has over {MOST_PIXELS:,} pixels; scale it and its intrinsics down.")
    try:
        with Image.open(path, formats=["JPEG", "PNG", "WEBP"]) as image:
            if image.width * image.height > MOST_PIXELS:
                raise too_large
            if image.mode.startswith("I"):
                raise Refusal(f"{path} is 16-bit grey, as depth images are; pass the colour photograph.")
            return image.convert("RGBA").convert("RGB") if image.mode == "P" else image.convert("RGB")
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise too_large from error
    except Refusal:
        raise
    except (OSError, SyntaxError, ValueError) as error:
        raise Refusal(f"{path} cannot be read: it is damaged, cut short, or not a JPEG, PNG or WebP.") from error


def reframed(photo: Image.Image, taken_by: Camera, camera: Camera, side: int) -> NDArray[np.uint8]:
    """A square RGBA picture, clear where the photograph ends."""
    spots, depths = taken_by.project(camera.position + camera.rays(2 * side, 2 * side))
    inside = (depths > 0) & ((spots >= 0) & (spots <= 1)).all(1)
    picture = np.zeros((len(spots), 4))
    if inside.any():
        # Shrunk first to about the density of the samples, or fine patterns would alias.
        photo = photo.reduce(
            max(1, int((np.ptp(spots[inside], axis=0) * photo.size).prod() ** 0.5 / inside.sum() ** 0.5))
        )
        places = (spots[inside] * photo.size - 0.5).T[::-1]
        channels = [
            ndimage.map_coordinates(np.asarray(band), places, order=1, mode="nearest") for band in photo.split()
        ]
        picture[inside] = np.column_stack([*channels, np.full(inside.sum(), 255)])
    return np.asarray(picture.reshape(side, 2, side, 2, 4).mean((1, 3)).round(), np.uint8)
