"""Every revision of every scene, in one SQLite file, beside a folder of files named by their content."""

import hashlib
import os
import sqlite3
import threading
import uuid
import weakref
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from roomwright.errors import Refusal, nearest
from roomwright.schemas.scene import FORMAT_VERSION, Scene

TABLE = """
CREATE TABLE IF NOT EXISTS revisions (
    scene TEXT COLLATE NOCASE NOT NULL,
    number INTEGER NOT NULL,
    note TEXT NOT NULL,
    saved TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP,
    body BLOB NOT NULL,
    PRIMARY KEY (scene, number)
)
"""


class Revision(NamedTuple):
    scene: Scene
    number: int


class Entry(NamedTuple):
    number: int
    note: str
    saved: str


class Store:
    def __init__(self, folder: Path) -> None:
        self.files = folder / "files"
        self.files.mkdir(parents=True, exist_ok=True)
        self._lock = threading.RLock()
        self._db = sqlite3.connect(folder / "scenes.db", timeout=30, isolation_level=None, check_same_thread=False)
        weakref.finalize(self, self._db.close)
        with self._guarded() as db:
            (version,) = db.execute("PRAGMA user_version").fetchone()
            if version > FORMAT_VERSION:
                raise Refusal(
                    f"The workspace has format {version}; this Roomwright reads {FORMAT_VERSION}. Upgrade it."
                )
            db.execute("PRAGMA synchronous = FULL")
            if not version:
                db.execute("PRAGMA journal_mode = WAL")
                db.execute(TABLE)
                db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")

    @contextmanager
    def _guarded(self) -> Iterator[sqlite3.Connection]:
        with self._lock:
            try:
                with self._db:
                    yield self._db
            except sqlite3.DatabaseError as error:
                raise Refusal(f"The workspace could not be used, and nothing was changed: {error}.") from error

    def _find(self, name: str, number: int | None = None) -> Revision | None:
        query = "SELECT body, number FROM revisions WHERE scene = ? AND number <= ? ORDER BY number DESC LIMIT 1"
        row = self._db.execute(query, (name, number or 2**62)).fetchone()
        return Revision(Scene.model_validate_json(zlib.decompress(row[0])), row[1]) if row else None

    def _heads(self) -> dict[str, int]:
        return dict(
            self._db.execute("SELECT scene, max(number) FROM revisions GROUP BY scene ORDER BY max(rowid) DESC")
        )

    def _missing(self, name: str) -> Refusal:
        return Refusal(f"scene: there is no scene {name!r}. {nearest(name, self._heads())}")

    def heads(self) -> dict[str, int]:
        """Each scene's newest revision, the most recently changed first."""
        with self._guarded():
            return self._heads()

    def load(self, name: str, number: int | None = None) -> Revision:
        with self._guarded():
            if not (found := self._find(name, number)):
                raise self._missing(name)
        if number is not None and found.number != number:
            raise Refusal(f"revision: {name} has revisions 1 to {found.number}, not {number}.")
        return found

    def history(self, name: str) -> list[Entry]:
        with self._guarded() as db:
            query = "SELECT number, note, saved FROM revisions WHERE scene = ? ORDER BY number DESC"
            return [Entry(*row) for row in db.execute(query, (name,))]

    def put(self, name: str, note: str, make: Callable[[Scene | None], Scene]) -> tuple[Scene | None, Revision]:
        """Replace a scene, or its absence, by `make` of it, atomically. Returns what was there and what is now."""
        with self._guarded() as db:
            db.execute("BEGIN IMMEDIATE")
            before, number = self._find(name) or (None, 0)
            after = make(before)
            if after != before:
                number += 1
                body = zlib.compress(after.model_dump_json(exclude_none=True).encode(), 1)
                insert = "INSERT INTO revisions (scene, number, note, body) VALUES (?, ?, ?, ?)"
                db.execute(insert, (after.name, number, note, body))
            return before, Revision(after, number)

    def change(self, name: str, note: str, edit: Callable[[Scene], Scene]) -> tuple[Scene, Revision]:
        """`put` for a scene that must exist."""

        def existing(scene: Scene | None) -> Scene:
            if scene is None:
                raise self._missing(name)
            return edit(scene)

        before, after = self.put(name, note, existing)
        assert before is not None
        return before, after

    def keep_file(self, data: bytes, suffix: str) -> Path:
        """Store bytes under a name made from them. `suffix` includes its dot."""
        path = self.files / f"{hashlib.sha256(data).hexdigest()[:24]}{suffix}"
        if not path.exists():
            write_atomically(path, data)
        return path


def write_atomically(path: Path, data: bytes) -> None:
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
