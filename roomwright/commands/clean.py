"""`roomwright clean`: lists or deletes what a workspace and its users' workspaces no longer need."""

from pathlib import Path

from roomwright.errors import Refusal
from roomwright.store.clearing import clearable
from roomwright.store.store import Store


def clean(folder: Path, days: float, delete: bool) -> None:
    if not days >= 0:
        raise Refusal("--days is 0 or more.")
    if not (folder / "scenes.db").is_file():
        raise Refusal(f"{folder} is not a Roomwright workspace.")
    stores = [Store(database.parent) for database in (folder / "scenes.db", *folder.glob("users/*/scenes.db"))]
    paths = [path for store in stores for path in clearable(store, days)]
    megabytes = sum(path.lstat().st_size for path in paths) / 1e6
    for path in paths:
        print(path)
        if delete:
            path.unlink(missing_ok=True)
    outcome = "Deleted." if delete else "Add --delete to delete them."
    print(f"Files over {days:g} days old and not needed: {len(paths):,}, {megabytes:.1f} MB. {outcome * bool(paths)}")
