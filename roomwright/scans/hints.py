"""What may be known of an object besides its points."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from roomwright.scans.cameras import Camera
from roomwright.scans.frame import Array
from roomwright.scans.transform import RigidTransform

MOST_VIEWS, MOST_STATIONS = 5, 16


class View(NamedTuple):
    """A close-up: its camera, its RGBA pixels, clear where the photograph ends, and its patches' DINOv2 features."""

    camera: Camera
    pixels: NDArray[np.uint8]
    features: Array


@dataclass(frozen=True)
class Hints:
    """Close-ups, a description's T5 features, and the places that the scanner stood, in the scan's coordinates."""

    views: list[View] = field(default_factory=list)
    text: Array | None = None
    stations: Array | None = None

    def moved(self, transform: RigidTransform) -> "Hints":
        views = [view._replace(camera=view.camera.moved(transform)) for view in self.views]
        return Hints(views, self.text, None if self.stations is None else transform(self.stations))

    @property
    def for_model(self) -> bool:
        return bool(self.views) or self.text is not None
