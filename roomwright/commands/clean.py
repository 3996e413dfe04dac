"""`roomwright clean`: lists or deletes what can be made again, in a workspace and in its users' workspaces."""

from pathlib import Path

from roomwright.errors import Refusal
from roomwright.store.clearing import clear, clearable
from roomwright.store.store import Store


def clean(folder: Path, days: float, delete: bool) -> None:
    if not days >= 0:
        raise Refusal("--days is 0 or more.")
    if not (folder / "scenes.db").is_file():
        raise Refusal(f"{folder} is not a Roomwright workspace.")
    sizes = []
    for database in (folder / "scenes.db", *folder.glob("users/*/scenes.db")):
        store = Store(database.parent)
        for path in clearable(store, days):
            print(path)
            sizes.append(path.stat().st_size)
            if delete:
                clear(store, path)
    outcome = ("Deleted. " if delete else "Add --delete to delete them. ") * bool(sizes)
    print(
        f"Files over {days:g} days old that can be made again: {len(sizes):,}, {sum(sizes) / 1e6:.1f} MB. "
        f"{outcome}Uploads, edited exports and meshes are always kept."
    )
