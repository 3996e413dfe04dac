"""One connection to a workspace's SQLite file, shared by threads, and the file's format."""

import sqlite3
import threading
import time
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from roomwright.errors import Refusal
from roomwright.schemas.scene import FORMAT_VERSION

SECONDS_FOR_A_LOCK = 30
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


@contextmanager
def _refusing(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        raise Refusal(f"The workspace could not be used, and nothing was changed: {error} ({path}).") from error


def _format_of(db: sqlite3.Connection) -> int:
    (version,) = db.execute("PRAGMA user_version").fetchone()
    if version > FORMAT_VERSION:
        raise Refusal(f"The workspace has format {version}; this Roomwright reads {FORMAT_VERSION}. Upgrade it.")
    return int(version)


def _create(db: sqlite3.Connection) -> None:
    deadline = time.monotonic() + SECONDS_FOR_A_LOCK
    while True:
        try:
            db.execute("PRAGMA journal_mode = WAL")
            break
        except sqlite3.OperationalError as error:
            # This statement does not wait for a lock, which another server that starts now may hold.
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
    db.execute(TABLE)
    db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")


class Database:
    def __init__(self, path: Path) -> None:
        self._path, self._lock = path, threading.Lock()
        with _refusing(path):
            self._db = sqlite3.connect(path, timeout=SECONDS_FOR_A_LOCK, isolation_level=None, check_same_thread=False)
            close = weakref.finalize(self, self._db.close)
            try:
                self._db.execute("PRAGMA synchronous = FULL")
                self._db.execute("PRAGMA fullfsync = ON")  # macOS's plain fsync does not survive a power cut
                if not _format_of(self._db):
                    _create(self._db)
            except BaseException:
                close()
                raise

    @contextmanager
    def transaction(self, *, write: bool = False) -> Iterator[sqlite3.Connection]:
        """With `write`, no other thread or process writes until it ends."""
        with self._lock, _refusing(self._path), self._db:
            self._db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            _format_of(self._db)  # a newer server on the same workspace may have upgraded it since
            yield self._db
