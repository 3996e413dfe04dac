"""Reads the points of a scan file or folder, in double precision so that survey coordinates survive."""

import hashlib
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from roomwright.errors import Refusal
from roomwright.formats.scan_files.base import MOST_BYTES, ScanFile, Unreadable, check_count, check_precision
from roomwright.formats.scan_files.frames import Allow, frames_of, read_frames
from roomwright.formats.scan_files.lasers import read_e57, read_las, read_pcd
from roomwright.formats.scan_files.meshes import read_mesh
from roomwright.formats.scan_files.ply import read_ply
from roomwright.formats.scan_files.text import read_npy, read_rows

READERS: dict[str, Callable[[Path], ScanFile]] = {
    ".ply": read_ply,
    **dict.fromkeys([".obj", ".glb"], read_mesh),
    ".pcd": read_pcd,
    **dict.fromkeys([".las", ".laz"], read_las),
    ".e57": read_e57,
    **dict.fromkeys([".xyz", ".pts", ".txt", ".csv", ".asc"], read_rows),
    ".npy": read_npy,
}


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    """Refuses a path of the wrong kind or size, and turns any failure to read it into a refusal."""
    try:
        if not path.is_dir() and path.suffix.lower() not in READERS:
            raise Unreadable(f"it is not a known kind of scan; convert it to one of {', '.join(READERS)}")
        if not path.is_dir() and not 0 < (size := path.stat().st_size) <= MOST_BYTES:
            raise Unreadable(f"it has {size:,} bytes and the limit is {MOST_BYTES:,}" if size else "it is empty")
        with warnings.catch_warnings(action="ignore"):
            yield
    except Refusal:
        raise
    except Unreadable as error:
        raise Refusal(f"{path} cannot be read: {error}.") from error
    except ModuleNotFoundError as error:
        install = "run pip install '.[scans]' in Roomwright's folder"
        raise Refusal(f"{path} cannot be read without {error.name}: {install}.") from error
    except Exception as error:  # The libraries' parsers fail in more ways than can be listed, and quote the file.
        cause = getattr(error, "strerror", None) or "it is damaged, cut short or in another format than its name says"
        raise Refusal(f"{path} cannot be read: {cause}. Export the scan again.") from error


def _within(folder: Path) -> Allow:
    def allow(path: Path) -> Path:
        if not path.resolve().is_relative_to(folder.resolve()):
            raise Unreadable("one of its frames is a link or reference to a file outside it")
        if not path.is_file():
            raise Unreadable("one of the files that it names is missing")
        return path

    return allow


def read_scan(path: Path, progress: Callable[[float], None] = lambda _: None) -> ScanFile:
    """A file, or a folder of posed depth frames. Nothing outside `path` is read."""
    with _reading(path):
        scan = read_frames(path, _within(path), progress) if path.is_dir() else READERS[path.suffix.lower()](path)
        check_count(len(scan.points))
        check_precision(scan.points)
    return scan


def digest(path: Path) -> str:
    """A name for the content of a scan file or folder."""
    with _reading(path):
        files, whole = [path], hashlib.sha256()
        if path.is_dir():
            frames = frames_of(path, _within(path))
            files = [_within(path)(file) for frame in frames for file in (frame.depth, frame.mask) if file]
            whole.update(np.array([[*frame.pose.ravel(), *frame.lens] for frame in frames]).tobytes())
        for file in files:
            with file.open("rb") as content:
                whole.update(hashlib.file_digest(content, "sha256").digest())
    return whole.hexdigest()[:24]
