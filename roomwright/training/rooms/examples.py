"""Simulated scans with their answers, kept as one small file each."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from roomwright.errors import Refusal
from roomwright.scans.frame import Array

MILLIMETRE = 0.001


@dataclass(frozen=True)
class Example:
    """`millimetres` [n, 3] are the points. `owners` [n] is a class of the background, or counts on into the things.

    Each thing has a box [x, y, z of its base, width, depth, height, yaw in radians], one of CLASSES, and a design
    number that its copies share.
    """

    millimetres: NDArray[np.int16]
    owners: NDArray[np.int16]
    boxes: Array
    classes: NDArray[np.integer]
    designs: NDArray[np.integer]

    @property
    def points(self) -> Array:
        return self.millimetres * np.float32(MILLIMETRE)

    def save(self, path: Path) -> None:
        with (unfinished := path.with_suffix(".part")).open("wb") as file:
            np.savez(file, **vars(self))
        unfinished.replace(path)

    @classmethod
    def load(cls, path: Path) -> "Example":
        with np.load(path) as arrays:
            return cls(**arrays)


def load_examples(folder: Path) -> list[Example]:
    if not (paths := sorted(folder.glob("*.npz"))):
        raise Refusal(f"{folder} holds no scans; fill it with `roomwright train simulate-rooms`.")
    return [Example.load(path) for path in paths]
