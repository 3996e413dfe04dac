"""What a tool call may use: the store, the allowed folders, the device and a line back to the caller."""

import copy
from collections.abc import Callable, Iterable
from pathlib import Path

import platformdirs

from roomwright.errors import Refusal
from roomwright.store.store import Store

Progress = Callable[[float, str], None]


class Workspace:
    """`folder` defaults to the user's data folder. Files are read and written only there and in `allow`.

    `device` is `auto`, `cpu` or a CUDA device. `checkpoint` replaces the packaged reconstruction weights.
    Relative paths start in `base`, by default the workspace's exports folder.
    """

    def __init__(
        self,
        folder: Path | str | None = None,
        allow: Iterable[Path | str] = (),
        device: str = "auto",
        checkpoint: Path | None = None,
        base: Path | None = None,
    ) -> None:
        self.folder = Path(folder or platformdirs.user_data_path("roomwright")).expanduser().resolve()
        self.allowed = [Path(path).expanduser().resolve() for path in allow]
        self.device, self.checkpoint = device, checkpoint
        self.store = Store(self.folder)
        self.exports = self.folder / "exports"
        self.base = base or self.exports
        self.progress: Progress = lambda fraction, message: None

    def watched(self, progress: Progress) -> "Workspace":
        """The same workspace for one call. `progress` hears how far it is, and raises to cancel it."""
        workspace = copy.copy(self)
        workspace.progress = progress
        return workspace

    def _confined(self, path: str | Path, own: list[Path]) -> Path:
        if "\0" in str(path):
            raise Refusal("path: a path cannot hold a NUL character.")
        resolved = (self.base / Path(path).expanduser()).resolve()
        inside_store = resolved.is_relative_to(self.folder) and not any(map(resolved.is_relative_to, own))
        if inside_store or not any(map(resolved.is_relative_to, [*own, *self.allowed])):
            folders = ", ".join(map(str, [self.exports, *self.allowed]))
            raise Refusal(f"path: {path} is outside the allowed folders ({folders}). The server's --allow adds one.")
        return resolved

    def readable(self, path: str | Path, folder: bool = False) -> Path:
        """An existing file, or with `folder` a folder too, with links resolved."""
        resolved = self._confined(path, [self.exports, self.store.files])
        if not (resolved.is_file() or (folder and resolved.is_dir())):
            raise Refusal(f"path: there is no file at {resolved}.")
        return resolved

    def writable(self, path: str | Path) -> Path:
        resolved = self._confined(path, [self.exports])
        if resolved.is_dir():
            raise Refusal(f"path: {resolved} is a folder; name a file.")
        resolved.parent.mkdir(parents=True, exist_ok=True)
        return resolved
