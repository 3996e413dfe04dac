"""Finds the files of a workspace that can be made again, or that nobody was ever given.

Nothing is cleared for being old or unreferenced alone: an upload, an edited export or a reconstructed mesh may be the
only copy. A tool that writes a file from a stored revision leaves a receipt with the digest of what it wrote, and the
file is cleared only while it still matches that receipt.
"""

import hashlib
import os
import re
import time
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from roomwright.store.atomic import PARTIAL_NAME
from roomwright.store.store import DIGEST_LENGTH, Store

STORED_NAME = re.compile(rf"[0-9a-f]{{{DIGEST_LENGTH}}}\.[a-z]+")
SECONDS_A_DAY = 86400


def _receipt(store: Store, path: Path) -> Path:
    folder = store.files.parent
    return folder / "receipts" / hashlib.sha256(os.fsencode(path.relative_to(folder).as_posix())).hexdigest()


def mark_reproducible(store: Store, path: Path, data: bytes) -> None:
    """Record that `data`, written at `path`, was made from stored revisions alone. Only the workspace is cleared."""
    if path.is_relative_to(store.files.parent):
        (receipt := _receipt(store, path)).parent.mkdir(exist_ok=True)
        # Not synced: a receipt that is lost or cut short only keeps its file.
        receipt.write_bytes(hashlib.sha256(data).digest())


def _is_reproducible(store: Store, path: Path) -> bool:
    if not (receipt := _receipt(store, path)).is_file():
        return False
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest() == receipt.read_bytes()


def _files_in(folder: Path) -> Iterator[Path]:
    """Regular files at any depth. Links are the user's own, and are neither listed nor followed."""
    for path in sorted(folder.iterdir()) if folder.is_dir() and not folder.is_symlink() else ():
        if path.is_file() and not path.is_symlink():
            yield path
        yield from _files_in(path)


def _names_in(text: bytes) -> set[str]:
    return set(STORED_NAME.findall(text.decode(errors="replace")))


def _age_in_days(path: Path) -> float:
    try:
        return (time.time() - path.stat().st_mtime) / SECONDS_A_DAY
    except FileNotFoundError:  # a running server has just renamed it
        return -1.0


def clearable(store: Store, days: float) -> Iterator[Path]:
    """The files at least `days` old that can go. Each is judged as it is yielded, so delete it at once."""
    folder = store.files.parent
    records = [*folder.glob("jobs/*.json"), *folder.glob("scans/*.json")]
    referenced = set[str]().union(*map(_names_in, chain(store.texts(), map(Path.read_bytes, records))))

    def is_left_over(path: Path) -> bool:
        """Half a file from a crash, or the points of an import that stopped before it was stored."""
        is_array = path.parent == store.files and path.suffix == ".npy" and STORED_NAME.fullmatch(path.name)
        return bool(PARTIAL_NAME.fullmatch(path.name) or (is_array and path.name not in referenced))

    def is_spent_job(path: Path) -> bool:
        """A record that names meshes stays, as the only note of which object each is and where it stood."""
        is_record = path.parent == folder / "jobs" and path.match("job_*.json")
        return is_record and all(name.endswith(".png") for name in _names_in(path.read_bytes()))

    for path in chain(*(_files_in(folder / name) for name in ("exports", "files", "jobs", "scans"))):
        if (age := _age_in_days(path)) < days:
            continue
        # Within a day, what looks left over may belong to a call that is still running.
        if (age >= 1 and is_left_over(path)) or is_spent_job(path) or _is_reproducible(store, path):
            yield path


def clear(store: Store, path: Path) -> None:
    """Delete a file that `clearable` gave, with its receipt."""
    path.unlink(missing_ok=True)
    _receipt(store, path).unlink(missing_ok=True)
