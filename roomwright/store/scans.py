"""Every revision of every imported scan, as JSON files beside the store's arrays."""

import io
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from roomwright.errors import Refusal, nearest
from roomwright.schemas.scan import RoomScan
from roomwright.store.atomic import write_atomically
from roomwright.store.store import Store


class Scans:
    def __init__(self, store: Store) -> None:
        self._store, self._folder = store, store.files.parent / "scans"

    def _path(self, name: str, revision: int) -> Path:
        return self._folder / f"{name.lower()}.{revision}.json"

    def names(self) -> list[str]:
        return sorted(path.name.removesuffix(".1.json") for path in self._folder.glob("*.1.json"))

    def head(self, name: str) -> int:
        """The newest revision, or 0 if there is no such scan."""
        return sum(path.name.split(".")[0] == name.lower() for path in self._folder.glob("*.json"))

    def load(self, name: str, revision: int | None = None) -> RoomScan:
        if not (head := self.head(name)):
            raise Refusal(f"scan: there is no imported scan {name[:70]!r}. {nearest(name, self.names())}")
        if (revision or head) > head:
            raise Refusal(f"revision: {name} has revisions 1 to {head}, not {revision}.")
        return RoomScan.model_validate_json(self._path(name, revision or head).read_bytes())

    def put(self, name: str, make: Callable[[RoomScan | None], RoomScan]) -> RoomScan:
        """Replace a scan, or its absence, by `make` of it."""
        with FileLock(self._folder.with_suffix(".lock")):  # another server may share the workspace
            before = self.load(name) if (head := self.head(name)) else None
            if (after := make(before)) != before:
                self._folder.mkdir(exist_ok=True)
                write_atomically(self._path(name, head + 1), after.model_dump_json().encode())
            return after

    def keep_array(self, array: NDArray[Any]) -> str:
        buffer = io.BytesIO()
        np.save(buffer, array, allow_pickle=False)
        return self._store.keep_file(buffer.getvalue(), ".npy").name

    def array(self, name: str) -> NDArray[Any]:
        return np.asarray(np.load(self._store.files / name, allow_pickle=False))
