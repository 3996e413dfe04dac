"""Finds what a workspace can do without: old exports, uploads and jobs, and old files that nothing refers to."""

import re
import time
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from roomwright.store.store import DIGEST_LENGTH, Store

STORED_NAME = re.compile(rb"[0-9a-f]{%d}\.[a-z]+" % DIGEST_LENGTH)


def _files_in(folder: Path) -> Iterator[Path]:
    """Links are listed and never followed, so what they point to is left alone."""
    for path in sorted(folder.iterdir()) if folder.is_dir() else ():
        yield from _files_in(path) if path.is_dir() and not path.is_symlink() else [path]


def clearable(store: Store, days: float) -> list[Path]:
    """Every revision of a scene or a scan stays, and so does each file that one of them or a recent job names."""
    folder, cutoff = store.files.parent, time.time() - days * 86400

    def old(name: str) -> list[Path]:
        return [] if (folder / name).is_symlink() else [p for p in _files_in(folder / name) if is_old(p)]

    def is_old(path: Path) -> bool:
        return path.lstat().st_mtime < cutoff

    jobs = old("jobs")
    records = {*folder.glob("jobs/*.json"), *folder.glob("scans/*.json")}.difference(jobs)
    texts = chain(store.texts(), map(Path.read_bytes, records))
    named = {name.decode() for text in texts for name in STORED_NAME.findall(text)}
    unfinished = [path for path in old("scans") if path.suffix == ".partial"]
    return [*old("exports"), *jobs, *unfinished, *(path for path in old("files") if path.name not in named)]
