"""What a tool call may use: the store, the allowed folders, the device and a line back to the caller."""

import copy
import os
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from pathlib import Path

import platformdirs

from roomwright.errors import Refusal
from roomwright.store.store import Store
from roomwright.tools.turns import Turns

Progress = Callable[[float, str], None]
LONGEST_PATH = 1000


def default_folder() -> Path:
    return Path(os.environ.get("ROOMWRIGHT_WORKSPACE") or platformdirs.user_data_path("roomwright", appauthor=False))


def _resolved(path: Path | str, base: Path = Path()) -> Path:
    # Unlike their pathlib twins, these raise nothing for an unknown ~user or a loop of links.
    return Path(os.path.realpath(base / os.path.expanduser(path)))  # noqa: PTH111


class Workspace:
    """Files are read and written only in `folder` and in `allow`.

    `folder` defaults to $ROOMWRIGHT_WORKSPACE, or else the user's data folder.
    `device` is `auto`, `cpu` or a CUDA device. `checkpoint` replaces the packaged reconstruction weights.
    Relative paths start in `base`, by default the workspace's exports folder.
    Workspaces that share `turns` share one queue for heavy work.
    """

    def __init__(
        self,
        folder: Path | str | None = None,
        allow: Iterable[Path | str] = (),
        device: str = "auto",
        checkpoint: Path | None = None,
        base: Path | None = None,
        turns: Turns | None = None,
    ) -> None:
        if isinstance(allow, str):  # its first letter could be "/"
            raise Refusal("allow is a list of folders, not one string.")
        self.folder = _resolved(folder or default_folder())
        self.allowed = [_resolved(path) for path in allow]
        self.device, self.checkpoint = device, checkpoint
        self.store = Store(self.folder)
        self.exports = self.folder / "exports"
        self.base = base or self.exports
        self.turns = turns or Turns()
        self.progress: Progress = lambda fraction, message: None
        self.returns_jobs = False

    def watched(self, progress: Progress) -> "Workspace":
        """The same workspace for one call. `progress` hears how far it is, and raises to cancel it."""
        workspace = copy.copy(self)
        workspace.progress, workspace.store = progress, self.store.watched(lambda: progress(0.0, "storing"))
        return workspace

    def returning_jobs(self) -> "Workspace":
        """The same workspace for a caller that cannot wait, such as an MCP client: slow calls return a job."""
        workspace = copy.copy(self)
        workspace.returns_jobs = True
        return workspace

    def own_files_only(self) -> "Workspace":
        """The same workspace without the allowed folders."""
        workspace = copy.copy(self)
        workspace.allowed, workspace.base = [], self.exports
        return workspace

    def turn(self) -> AbstractContextManager[None]:
        """To hold round heavy work: waits in the queue, or refuses if that is full."""
        return self.turns.taken(lambda place: self.progress(0.0, f"number {place} in the queue"))

    def _is_in_workspace(self, path: Path) -> bool:
        # By identity, since some file systems give one folder many spellings.
        return any(folder.exists() and folder.samefile(self.folder) for folder in (path, *path.parents))

    def _confined(self, path: str | Path, own: list[Path]) -> Path:
        if len(text := str(path)) > LONGEST_PATH or any(c < " " or "\ud800" <= c <= "\udbff" for c in text):
            raise Refusal(f"path: a path has at most {LONGEST_PATH:,} characters, and no NUL or control character.")
        resolved = _resolved(path, self.base)
        permitted = any(map(resolved.is_relative_to, own)) or (
            any(map(resolved.is_relative_to, self.allowed)) and not self._is_in_workspace(resolved)
        )
        # Past a loop of links, realpath leaves the rest unresolved; a path that is really resolved is its own.
        if not permitted or _resolved(resolved) != resolved:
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
        root = max(filter(resolved.is_relative_to, [self.exports, *self.allowed]))
        if resolved == root or (resolved.exists() and not resolved.is_file()):
            raise Refusal(f"path: {resolved} is a folder or a device; name a file.")
        # Shells, git and editors run what they find in hidden files.
        if any(part.startswith(".") for part in resolved.relative_to(root).parts):
            raise Refusal(f"path: {resolved} is hidden. Choose a file and folders whose names do not start with a dot.")
        self.progress(0.0, "writing")  # a call that was cancelled stops here
        resolved.parent.mkdir(parents=True, exist_ok=True)
        return resolved
