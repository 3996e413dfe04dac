"""Every revision of every scene, in one SQLite file, beside a folder of files named by their content."""

import copy
import hashlib
import os
import sqlite3
import threading
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from pydantic import ValidationError

from roomwright.errors import Refusal, nearest
from roomwright.schemas.scene import Scene
from roomwright.store.atomic import write_atomically
from roomwright.store.database import Database

DIGEST_LENGTH = 24
CACHED_BYTES = 4_000_000  # of JSON, which takes about 15 times as much once parsed


class Revision(NamedTuple):
    scene: Scene
    number: int


class Entry(NamedTuple):
    number: int
    note: str
    saved: str


class _Recent:
    """The last revision parsed of each recent scene. Revisions never change, so none can be stale."""

    def __init__(self) -> None:
        self._kept: dict[str, tuple[Revision, int]] = {}
        self._lock, self._bytes = threading.Lock(), 0

    def get(self, name: str, number: int) -> Revision | None:
        kept = self._kept.get(name.lower())
        return kept[0] if kept and kept[0].number == number else None

    def keep(self, revision: Revision, size: int) -> None:
        with self._lock:
            self._bytes += size - self._kept.pop(revision.scene.name.lower(), (None, 0))[1]
            while self._kept and self._bytes > CACHED_BYTES:
                self._bytes -= self._kept.pop(next(iter(self._kept)))[1]
            self._kept[revision.scene.name.lower()] = revision, size


def _heads(db: sqlite3.Connection) -> dict[str, int]:
    return dict(db.execute("SELECT scene, max(number) FROM revisions GROUP BY scene ORDER BY max(rowid) DESC"))


def _head(db: sqlite3.Connection, name: str) -> int:
    return db.execute("SELECT max(number) FROM revisions WHERE scene = ?", (name,)).fetchone()[0] or 0


def _read_back(text: bytes) -> Scene:
    """Edits copy records unchecked, and a revision that could not be loaded would end its scene's life."""
    try:
        return Scene.model_validate_json(text)
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}." for fault in error.errors(include_url=False))
        raise Refusal("Nothing was stored, because the scene would not be valid:", *faults) from None


class Store:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        # Two connections, so that reading never waits for an edit.
        self._writer, self._reader = Database(folder / "scenes.db"), Database(folder / "scenes.db")
        self._recent = _Recent()
        self._before_storing: Callable[[], None] = lambda: None
        self.files = folder / "files"
        self.files.mkdir(exist_ok=True)

    def watched(self, before_storing: Callable[[], None]) -> "Store":
        """The same store for one call, which `before_storing` can still cancel, by raising."""
        store = copy.copy(self)
        store._before_storing = before_storing
        return store

    def _revision(self, db: sqlite3.Connection, name: str, number: int) -> Revision:
        if revision := self._recent.get(name, number):
            return revision
        (body,) = db.execute("SELECT body FROM revisions WHERE scene = ? AND number = ?", (name, number)).fetchone()
        try:
            revision = Revision(Scene.model_validate_json(text := zlib.decompress(body)), number)
        except (zlib.error, ValidationError):
            raise Refusal(f"Revision {number} of {name} is damaged. Other revisions and scenes are not.") from None
        self._recent.keep(revision, len(text))
        return revision

    def _missing(self, name: str) -> Refusal:
        return Refusal(f"scene: there is no scene {name[:70]!r}. {nearest(name, self.heads())}")

    def heads(self) -> dict[str, int]:
        """Each scene's newest revision, the most recently changed first."""
        with self._reader.transaction() as db:
            return _heads(db)

    def load(self, name: str, number: int | None = None) -> Revision:
        with self._reader.transaction() as db:
            if head := _head(db, name):
                if number is not None and not 1 <= number <= head:
                    raise Refusal(f"revision: {name} has revisions 1 to {head}, not {number}.")
                return self._revision(db, name, number or head)
        raise self._missing(name)

    def history(self, name: str) -> list[Entry]:
        with self._reader.transaction() as db:
            query = "SELECT number, note, saved FROM revisions WHERE scene = ? ORDER BY number DESC"
            return [Entry(*row) for row in db.execute(query, (name,))]

    def texts(self) -> Iterator[bytes]:
        """The JSON of every revision of every scene."""
        with self._reader.transaction() as db:
            yield from (zlib.decompress(body) for (body,) in db.execute("SELECT body FROM revisions"))

    def put(self, name: str, note: str, make: Callable[[Scene | None], Scene]) -> tuple[Scene | None, Revision]:
        """Replace a scene, or its absence, by `make` of it, atomically. Returns what was there and what is now."""
        with self._writer.transaction(write=True) as db:
            before = self._revision(db, name, number).scene if (number := _head(db, name)) else None
            if (after := make(before)) == before:
                return before, Revision(after, number)
            text = after.model_dump_json(exclude_none=True).encode()
            stored = Revision(_read_back(text), number + 1)
            self._before_storing()
            insert = "INSERT INTO revisions (scene, number, note, body) VALUES (?, ?, ?, ?)"
            db.execute(insert, (after.name, stored.number, note, zlib.compress(text, 1)))
        self._recent.keep(stored, len(text))
        return before, Revision(after, stored.number)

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
        path = self.files / f"{hashlib.sha256(data).hexdigest()[:DIGEST_LENGTH]}{suffix}"
        try:
            os.utime(path)  # in use again, so not old enough to clear out
        except FileNotFoundError:
            write_atomically(path, data)
        return path
