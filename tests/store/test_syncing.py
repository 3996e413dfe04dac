"""On macOS only F_FULLFSYNC reaches the disk itself. Elsewhere, these tests check that it would be asked for."""

import errno
import os
import stat
import sys
from types import SimpleNamespace

import pytest

from roomwright.store import atomic
from roomwright.store.database import Database


@pytest.mark.skipif(os.name != "posix", reason="only POSIX systems sync a folder")
@pytest.mark.parametrize("is_supported", [True, False])
def test_on_macos_a_file_and_then_its_folder_are_fully_synced(tmp_path, monkeypatch, is_supported):
    asked = []

    def fcntl(descriptor, command):
        asked.append((command, stat.S_ISDIR(os.fstat(descriptor).st_mode), (tmp_path / "plan").exists()))
        if not is_supported:
            raise OSError(errno.ENOTSUP, "a network share")

    monkeypatch.setattr(atomic, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setitem(sys.modules, "fcntl", SimpleNamespace(fcntl=fcntl, F_FULLFSYNC=51))
    atomic.write_atomically(tmp_path / "plan", b"whole")
    assert asked == [(51, False, False), (51, True, True)]
    assert (tmp_path / "plan").read_bytes() == b"whole"


def test_sqlite_syncs_every_commit_fully(tmp_path):
    with Database(tmp_path / "scenes.db").transaction() as db:
        assert [db.execute(f"PRAGMA {name}").fetchone() for name in ("synchronous", "fullfsync")] == [(2,), (1,)]
