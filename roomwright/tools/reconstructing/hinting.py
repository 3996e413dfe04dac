"""Turns an instance's photographs, description and scanner positions into hints for its level scan."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from roomwright.errors import Refusal
from roomwright.formats.photos import read_photo, reframed
from roomwright.models.encoders import CLOSE_UP_SIDE, encoded_texts, encoded_view
from roomwright.models.prior import ModelPrior
from roomwright.scans.cameras import Camera
from roomwright.scans.frame import Array
from roomwright.scans.hints import Hints
from roomwright.tools.reconstruction import Photo

LEAST_SHARE_IN_VIEW = 0.1


@dataclass(frozen=True)
class CloseUp:
    name: str
    camera: Camera
    pixels: NDArray[np.uint8]

    @classmethod
    def of(cls, path: Path, given: Photo, to_level: Callable[[Array], Array], points: Array) -> "CloseUp":
        photo, (*_, cx, cy) = read_photo(path), given.intrinsics
        if not (0.3 < cx / photo.width < 0.7 and 0.3 < cy / photo.height < 0.7):
            raise Refusal(
                f"{path} is {photo.width} by {photo.height} pixels, and cx, cy = {cx:g}, {cy:g} is far from its "
                "middle. Give intrinsics in pixels, for the image at this size and as it is stored."
            )
        taken_by = Camera.posed(np.array(given.pose), np.array(given.intrinsics), photo.size).moved(to_level)
        spots, depths = taken_by.project(points)
        if ((depths > 0) & ((spots > 0) & (spots < 1)).all(1)).mean() < LEAST_SHARE_IN_VIEW:
            raise Refusal(
                f"{path}: the scan is out of this camera's view. pose is camera-to-world in the scan file's axes and "
                "units, with the camera's x right, y down and z forward. "
                "From OpenGL or ARKit, negate its y and z columns."
            )
        camera = Camera.close_up(taken_by.position, points)
        return cls(path.name, camera, reframed(photo, taken_by, camera, CLOSE_UP_SIDE))


@dataclass(frozen=True)
class Extras:
    """What came with a scan, read and checked, and not yet encoded."""

    close_ups: list[CloseUp]
    text: str
    stations: Array | None

    def hints(self, prior: ModelPrior, points: Array) -> tuple[Hints, list[str]]:
        """The hints, and the names of the photographs that do not show what was scanned."""
        views, ignored = [], []
        for close_up in self.close_ups:
            view = encoded_view(close_up.camera, close_up.pixels)
            if prior.recognises(points, view):
                views.append(view)
            else:
                ignored.append(close_up.name)
        return Hints(views, encoded_texts([self.text])[0] if self.text else None, self.stations), ignored
