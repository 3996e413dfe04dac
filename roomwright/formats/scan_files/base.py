"""What every scan reader returns, and the limits that they share."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from roomwright.formats.scan_files.colours import Colours, colour_fields, colours_in

MOST_BYTES, MOST_POINTS = 2 * 10**9, 50_000_000
Z_UP = (0.0, 0.0, 1.0)

Points = NDArray[np.float64]
Labels = NDArray[np.int32]
Columns = Mapping[str, NDArray[Any]]

# CloudCompare prefixes the fields that it saves with `scalar_`.
_INSTANCE_FIELD = re.compile(r"(scalar_)?(instance|object)s?_?(id|label|index)?", re.IGNORECASE)
_CLASS_FIELD = re.compile(r"(scalar_)?(semantic_?)?(label|class|category|semantic)s?(_?id)?", re.IGNORECASE)


class Unreadable(ValueError):
    """Why a file cannot be read, in words that quote none of it."""


@dataclass(frozen=True)
class Frame:
    """A depth image and the files that go with it.

    `pose` takes a camera with x right, y down and z forward to the world. `lens` is fx, fy, cx, cy for an image `width`
    pixels wide, or as wide as the depth image. `colour_lens` is the colour image's own, if it has one.
    """

    depth: Path
    mask: Path | None
    pose: Points
    lens: Points
    width: float | None = None
    colour: Path | None = None
    colour_lens: Points | None = None


@dataclass(frozen=True)
class Photo:
    """A colour frame: its file, its pose as in `Frame`, and fx, fy, cx, cy for its `size` in pixels."""

    path: Path
    pose: Points
    lens: Points
    size: tuple[int, int]


@dataclass(frozen=True)
class ScanFile:
    """Points [n, 3], NaNs included, and what else the file says.

    `labels` are above 0 where a point has one. Each is one thing if `labels_are_instances`, and otherwise perhaps a
    whole class of things. `metres` is the length of the file's unit, if the file states it. `colours` [n, 3] are
    sRGB. `up` is the direction that the format lays down, or roughly that in which the cameras were held.
    """

    points: Points
    labels: Labels | None = None
    labels_are_instances: bool = False
    metres: float | None = None
    colours: Colours | None = None
    up: tuple[float, ...] | None = None
    photos: tuple[Photo, ...] = ()


def check_count(count: int) -> None:
    if count > MOST_POINTS:
        raise Unreadable(f"it has {count:,} points and the limit is {MOST_POINTS:,}; thin or crop it")


def check_complete(declared: int, held: int) -> None:
    if held != declared:
        fault = "it is cut short or its header is wrong" if held < declared else "its header is wrong"
        raise Unreadable(f"{fault}: it declares {declared:,} points and holds {held:,}")


def check_precision(points: Points) -> None:
    """Single precision, far from the origin, rounds a scan to steps that no later work can undo."""
    sample = points[:: 1 + len(points) // 5000]
    sample = sample[np.isfinite(sample).all(1)]
    if len(sample) < 50 or (sample != sample.astype(np.float32)).any():
        return
    sides = np.ptp(np.percentile(sample, [1, 99], axis=0), axis=0)
    step = float(np.spacing(np.float32(np.abs(np.median(sample, axis=0)).max())))
    if step > 1e-3 and sides.any() and step > sides[sides > 0].min() / 60:
        raise Unreadable(
            f"it holds survey coordinates in single precision, which rounds them to steps of {step:g} m (or of its own "
            "unit); export it again in double precision, as LAS or E57, or shifted to the origin"
        )


def label_field(names: Iterable[str]) -> str | None:
    """The field that best tells things apart."""
    names = list(names)
    return next((name for kind in (_INSTANCE_FIELD, _CLASS_FIELD) for name in names if kind.fullmatch(name)), None)


def wanted_fields(names: Sequence[str]) -> list[str]:
    """The names of x, y and z in whatever case the file has them, and of its labels and colours if any."""
    by_lower = {name.lower(): name for name in names}
    if not by_lower.keys() >= set("xyz"):
        raise Unreadable("its points have no x, y and z; export it uncompressed")
    return [by_lower[axis] for axis in "xyz"] + list(filter(None, [label_field(names)])) + colour_fields(names)


def labelled(points: Points, field: str | None, columns: Columns) -> ScanFile:
    """The points, with the labels in `field` and any colours among `columns`."""
    if field is None:
        return ScanFile(points, colours=colours_in(columns))
    labels = np.nan_to_num(columns[field].astype(float)).clip(0, 2**31 - 1).astype(np.int32)
    return ScanFile(points, labels, bool(_INSTANCE_FIELD.fullmatch(field)), colours=colours_in(columns))


def from_columns(columns: Columns) -> ScanFile:
    axes = wanted_fields(list(columns))[:3]
    points = np.empty((len(columns[axes[0]]), 3))
    for index, axis in enumerate(axes):
        points[:, index] = columns[axis]
    return labelled(points, label_field(columns), columns)


def columns_of(rows: NDArray[np.void]) -> dict[str, NDArray[Any]]:
    return {name: rows[name] for name in rows.dtype.names or ()}
