"""Objects that have a mesh of their own, kept in the store as a GLB in the object's frame, Z up."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import trimesh

from roomwright.meshes.footprints import silhouette
from roomwright.schemas.scene import Item
from roomwright.store.store import Store

THINNEST = 0.001


def item_from_mesh(store: Store, mesh: trimesh.Trimesh | Sequence[trimesh.Trimesh], name: str, category: str) -> Item:
    """An object with no pose, from a mesh in metres with Z up and its front towards +y, wherever it lies.

    Its origin is `origin_of` the mesh. Vertex colours are taken as sRGB.
    """
    parts = [part.copy() for part in ([mesh] if isinstance(mesh, trimesh.Trimesh) else mesh)]
    origin = origin_of(parts)
    for part in parts:
        part.apply_translation(-origin)
    triangles = np.concatenate([part.triangles for part in parts])
    size = np.maximum(np.ptp(triangles.reshape(-1, 3), axis=0), THINNEST).round(5).tolist()
    item = Item(id=name, category=category, size=size, outline=silhouette(triangles[..., :2]))
    scene = trimesh.Scene(dict[str, Any]({f"part_{number}": part for number, part in enumerate(parts)}))
    return item.model_copy(update={"mesh": store.keep_file(trimesh.exchange.gltf.export_glb(scene), ".glb").name})


def origin_of(parts: Sequence[trimesh.Trimesh]) -> np.ndarray:
    """The middle of the underside of the bounding box."""
    corners = np.concatenate([part.bounds for part in parts])
    low, high = corners.min(0), corners.max(0)
    return np.append((low + high)[:2] / 2, low[2])
