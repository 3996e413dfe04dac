"""Objects that have a mesh of their own, kept in the store as a GLB in the object's frame, Z up."""

import io
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import trimesh
from trimesh.visual import ColorVisuals, TextureVisuals

from roomwright.errors import Refusal
from roomwright.formats.footprints import footprint
from roomwright.formats.pieces import COLOURS, Piece, colour_of, linear, srgb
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
    item = Item(id=name, category=category, size=size, outline=footprint(triangles[..., :2]))
    scene = trimesh.Scene(dict[str, Any]({f"part_{number}": part for number, part in enumerate(parts)}))
    return item.model_copy(update={"mesh": store.keep_file(trimesh.exchange.gltf.export_glb(scene), ".glb").name})


def origin_of(parts: Sequence[trimesh.Trimesh]) -> np.ndarray:
    """The middle of the underside of the bounding box."""
    corners = np.concatenate([part.bounds for part in parts])
    low, high = corners.min(0), corners.max(0)
    return np.append((low + high)[:2] / 2, low[2])


def stored_file(item: Item, files: Path) -> Path:
    if not (path := files / Path(item.mesh or "").name).is_file():
        raise Refusal(f"{item.id}: its mesh is missing from the workspace. Remove the object and add it again.")
    return path


def stored_parts(path: Path) -> list[trimesh.Trimesh]:
    scene = trimesh.load_scene(io.BytesIO(path.read_bytes()), "glb", process=False)
    return list(scene.geometry.values())


@lru_cache(maxsize=64)
def stored_pieces(path: Path) -> tuple[Piece, ...]:
    """A stored mesh with its textures sampled at the vertices. Files are named by content, so none goes stale."""
    pieces = []
    for number, part in enumerate(stored_parts(path)):
        colours = _colours(part)
        varied = colours if len(np.unique(colours, axis=0)) > 1 else None
        vertices, faces = np.array(part.vertices), np.array(part.faces)
        pieces.append(Piece(vertices, faces, f"own_{path.stem[:8]}_{number}", colour_of(colours), varied))
    return tuple(pieces)


def _colours(part: trimesh.Trimesh) -> np.ndarray:
    """One sRGB colour, or one for each vertex."""
    visual = part.visual
    if isinstance(visual, ColorVisuals) and visual.defined:
        return np.array(visual.vertex_colors)[:, :3]
    if not isinstance(visual, TextureVisuals):
        return np.array([COLOURS["plain"]], np.uint8)
    material: Any = visual.material
    factor, texture = material.baseColorFactor, material.baseColorTexture
    light = np.ones((1, 3)) if factor is None else factor[None, :3] / 255
    if texture is not None and visual.uv is not None:
        light = light * linear(trimesh.visual.uv_to_color(visual.uv, texture)[:, :3])
    return srgb(light)
