"""Files that outlive a run, and workspaces that do not."""

import hashlib
import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from roomwright.errors import Refusal
from roomwright.formats.text import decoded, parsed_json
from roomwright.tools import Workspace

MOST_MEGABYTES = 20
Line = dict[str, Any]


@contextmanager
def scratch_workspace(beside: Path | None = None) -> Iterator[Workspace]:
    """A workspace that can reach no file outside itself, or only those in the folder `beside`."""
    with tempfile.TemporaryDirectory(prefix="roomwright-", ignore_cleanup_errors=True) as folder:
        yield Workspace(folder, [beside] if beside else [], base=beside)


def fingerprint(*parts: object) -> str:
    """Of values that `repr` writes in full."""
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]


def read_json(path: Path) -> Any:
    if not path.is_file():
        raise Refusal("There is no such file.")
    if path.stat().st_size > MOST_MEGABYTES * 10**6:
        raise Refusal(f"The file is over the limit of {MOST_MEGABYTES} MB.")
    return parsed_json(decoded(path.read_bytes()).encode())


def read_lines(path: Path) -> Iterator[Line]:
    """A file of JSON lines, less any that a stopped run left half written."""
    if not path.exists():
        return
    with path.open("rb") as file:
        for text in file:
            try:
                line = json.loads(text)
            except ValueError:
                continue
            if isinstance(line, dict):
                yield line


def append_lines(path: Path, *lines: Line) -> None:
    with path.open("a+b") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - 1, 0))
        unfinished = file.read(1) not in (b"", b"\n")
        file.write(b"\n" * unfinished + "".join(f"{json.dumps(line)}\n" for line in lines).encode())
