"""Artist-made furniture from the Sweet Home 3D libraries (.sh3f), as listed with their credits in artist_meshes.csv."""

import csv
import io
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import trimesh

LISTING = Path(__file__).with_name("artist_meshes.csv")
# The libraries are Y up and face +Z.
TO_Z_UP = np.array([[-1, 0, 0], [0, 0, 1], [0, 1, 0]])


def library_entries(library: zipfile.ZipFile) -> list[dict[str, str]]:
    entries: dict[str, dict[str, str]] = {}
    text = library.read("PluginFurnitureCatalog.properties").decode("latin-1")
    for key, number, value in re.findall(r"^(\w+)#(\d+)=(.*?)\r?$", text, re.MULTILINE):
        entries.setdefault(number, {})[key] = value
    return list(entries.values())


def library_mesh(library: zipfile.ZipFile, entry: dict[str, str]) -> trimesh.Trimesh:
    mesh = trimesh.load_mesh(io.BytesIO(library.read(entry["model"].lstrip("/"))), "obj", skip_materials=True)
    rotation = np.array(entry.get("modelRotation", "1 0 0 0 1 0 0 0 1").split(), float).reshape(3, 3)
    vertices = mesh.vertices @ rotation.T @ TO_Z_UP.T
    metres = np.array([float(entry[side]) for side in ("width", "depth", "height")]) / 100
    return trimesh.Trimesh(vertices * metres / np.ptp(vertices, axis=0), mesh.faces, process=False)


def artist_meshes(folder: Path, split: str) -> Iterator[tuple[str, str, trimesh.Trimesh]]:
    """The id, family and mesh of each listed piece of `split` (train or test) in the folder's libraries."""
    with LISTING.open(encoding="utf-8") as listing:
        families = {row["id"]: row["family"] for row in csv.DictReader(listing) if row["split"] == split}
    for path in sorted(folder.glob("*.sh3f")):
        with zipfile.ZipFile(path) as library:
            for entry in library_entries(library):
                if entry.get("id") in families:
                    yield entry["id"], families[entry["id"]], library_mesh(library, entry)
