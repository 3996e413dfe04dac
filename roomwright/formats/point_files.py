"""Reads the points of a scan file, in double precision so that survey coordinates survive."""

import hashlib
import re
import warnings
from collections.abc import Callable
from itertools import chain
from pathlib import Path

import numpy as np
import trimesh
from numpy.typing import NDArray

from roomwright.errors import Refusal

MOST_BYTES, MOST_POINTS = 2 * 10**9, 50_000_000
MESH_SAMPLES = 60_000

Points = NDArray[np.float64]


def _check_count(count: int) -> None:
    if count > MOST_POINTS:
        raise ValueError(f"it declares {count:,} points and the limit is {MOST_POINTS:,}")


def _through_trimesh(path: Path) -> Points:
    """A cloud's points, or points spread over a mesh's faces."""
    parts = trimesh.load_scene(path, process=False, skip_materials=True).dump()
    clouds = [np.zeros((0, 3))]
    for part in parts:
        if isinstance(part, trimesh.Trimesh) and 0 < part.area < np.inf:
            clouds.append(trimesh.sample.sample_surface(part, MESH_SAMPLES, seed=0)[0])
        elif isinstance(part, trimesh.Trimesh | trimesh.PointCloud):
            clouds.append(np.asarray(part.vertices))
    return np.concatenate(clouds)


def _read_ply(path: Path) -> Points:
    with path.open("rb") as file:
        declared = re.search(rb"^element\s+vertex\s+(\d+)", file.read(65_536), re.MULTILINE)
    if not declared:
        raise ValueError("it has no PLY header with a count of vertices")
    count = int(declared[1])
    _check_count(count)
    points = _through_trimesh(path) if count else np.zeros((0, 3))
    if len(points) < min(count, MESH_SAMPLES):
        raise ValueError(f"it is cut short: its header declares {count:,} points and it holds {len(points):,}")
    return points


_NUMBER = r"""["']?[-+]?(?:[\d.]+(?:[eE][-+]?\d+)?|nan|inf)["']?"""
_ROW = re.compile(rf"\s*{_NUMBER}(?:[\s,;|]+{_NUMBER}){{2}}", re.IGNORECASE)


def _read_xyz(path: Path) -> Points:
    """Rows that begin x y z, after any title, header or count. Further columns are ignored."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        first = next((line for line in file if _ROW.match(line)), None)
        if first is None:
            raise ValueError("no line of it begins with three numbers in UTF-8 text")
        delimiter = next((mark for mark in ";|\t" if mark in first.strip()), None)
        if delimiter is None and "," in first and not re.match(r"\s*\S*\d\s+\S*\d\s+\S", first):
            delimiter = ","
        rows = (line for line in chain([first], file) if line.strip(" \t\r\n,;|"))
        return np.loadtxt(
            rows, delimiter=delimiter, usecols=(0, 1, 2), quotechar='"', ndmin=2, max_rows=MOST_POINTS + 1
        )


def _read_npy(path: Path) -> Points:
    array = np.lib.format.open_memmap(path, mode="r")
    if array.ndim < 2 or array.shape[-1] < 3 or array.dtype.kind not in "fiu" or array.shape[-1] > 16:
        raise ValueError(f"it holds {array.dtype} of shape {array.shape}, not numbers of shape [points, 3]")
    _check_count(array.size // array.shape[-1])
    return np.array(array[..., :3], float).reshape(-1, 3)


READERS: dict[str, Callable[[Path], Points]] = {
    ".ply": _read_ply,
    ".obj": _through_trimesh,
    ".xyz": _read_xyz,
    ".npy": _read_npy,
}


def read_points(path: Path) -> Points:
    """The file's points as [n, 3], NaNs included."""
    if path.suffix.lower() not in READERS:
        raise Refusal(f"{path} is not a kind of scan that can be read; convert it to one of {', '.join(READERS)}.")
    try:
        if not 0 < (size := path.stat().st_size) <= MOST_BYTES:
            raise ValueError(f"it has {size:,} bytes and the limit is {MOST_BYTES:,}" if size else "it is empty")
        with warnings.catch_warnings(action="ignore"):
            points = READERS[path.suffix.lower()](path)
        _check_count(len(points))
    except Exception as error:  # The libraries' parsers fail on a damaged file in more ways than can be listed.
        raise Refusal(f"{path} cannot be read: {str(error).rstrip('.')[:200]}. Export the scan again.") from error
    return points


def digest(path: Path) -> str:
    """A name for a file's content."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:24]
