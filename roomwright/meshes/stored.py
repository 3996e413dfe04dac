"""Users' own meshes, which the store keeps as GLB files in the object's frame, Z up."""

import io
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import trimesh
from trimesh.visual import ColorVisuals, TextureVisuals

from roomwright.errors import Refusal
from roomwright.meshes.graph import Mesh, Primitive
from roomwright.meshes.materials import MATERIALS, Material, linear, srgb
from roomwright.schemas.scene import Item


def stored_file(item: Item, files: Path) -> Path:
    if not (path := files / Path(item.mesh or "").name).is_file():
        raise Refusal(f"{item.id}: its mesh is missing from the workspace. Remove the object and add it again.")
    return path


def stored_parts(path: Path) -> list[trimesh.Trimesh]:
    scene = trimesh.load_scene(io.BytesIO(path.read_bytes()), "glb", process=False)
    return list(scene.geometry.values())


@lru_cache(maxsize=64)
def stored_mesh(path: Path) -> Mesh:
    """A stored mesh with its textures sampled at the vertices. Files are named by content, so none goes stale."""
    primitives = []
    for number, part in enumerate(stored_parts(path)):
        colours = _colours(part)
        red, green, blue = colours.mean(0).round().astype(int).tolist()
        material = Material(f"own_{path.stem[:8]}_{number}", (red, green, blue), double_sided=True)
        varied = colours if len(np.unique(colours, axis=0)) > 1 else None
        primitives.append(Primitive(np.array(part.vertices), np.array(part.faces), material, varied))
    return Mesh(path.stem, tuple(primitives), path)


def _colours(part: trimesh.Trimesh) -> np.ndarray:
    """sRGB bytes: [1, 3] for one colour, or [vertices, 3]."""
    visual = part.visual
    if isinstance(visual, ColorVisuals) and visual.defined:
        return np.array(visual.vertex_colors)[:, :3]
    if not isinstance(visual, TextureVisuals):
        return np.array([MATERIALS["plain"].colour], np.uint8)
    material: Any = visual.material
    factor, texture = material.baseColorFactor, material.baseColorTexture
    light = np.ones((1, 3)) if factor is None else factor[None, :3] / 255
    if texture is not None and visual.uv is not None:
        light = light * linear(trimesh.visual.uv_to_color(visual.uv, texture)[:, :3])
    return srgb(light)
