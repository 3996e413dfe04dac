"""A user's own GLB, OBJ, PLY or STL, brought into metres with Z up and its front towards +y."""

import io
import re
import struct
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import trimesh
from trimesh.visual import ColorVisuals, TextureVisuals

from roomwright.errors import Refusal
from roomwright.formats.text import decoded, parsed_json
from roomwright.formats.units import METRES, Unit, readings, unit_by_size
from roomwright.meshes.materials import linear, srgb

SUFFIXES = ("glb", "obj", "ply", "stl")
MOST_TRIANGLES, MOST_PARTS, MOST_PIXELS = 1_000_000, 2_000, 1024
COMPRESSIONS = ("KHR_draco_mesh_compression", "EXT_meshopt_compression", "KHR_meshopt_compression")
TEXTURES = ("baseColorTexture", "metallicRoughnessTexture", "normalTexture", "occlusionTexture", "emissiveTexture")
TOO_MANY = f"it has over the limit of {MOST_TRIANGLES:,} triangles or {MOST_PARTS:,} parts. Simplify it."
DAMAGED = "it is cut short, damaged or not of the kind that its suffix says."

Beside = Callable[[str], bytes]  # reads a file in the mesh's folder, or refuses


class _Neighbours(trimesh.resolvers.Resolver):
    """The only way from a mesh to another file."""

    def __init__(self, beside: Beside, missing: list[str]) -> None:
        self.beside, self.missing = beside, missing

    def get(self, key: str) -> bytes:
        try:
            return self.beside(key.strip().replace("\\", "/"))
        except Refusal:
            self.missing.append(key)
            raise FileNotFoundError from None

    def keys(self) -> Iterator[str]:
        return iter(())

    def write(self, name: str, data: Any) -> None:
        raise NotImplementedError

    def namespaced(self, namespace: str) -> "_Neighbours":
        return self


def _check_counts(data: bytes, kind: str) -> None:
    """What a header promises, before anything is made room for."""
    if kind == "glb":
        length, described = struct.unpack_from("<II", data, 8)
        if length > len(data) or not data.startswith(b"glTF"):
            raise Refusal(DAMAGED)
        tree = parsed_json(data[20 : 20 + described])
        if set(COMPRESSIONS) & set(tree.get("extensionsRequired", ())):
            raise Refusal("it is compressed with Draco or meshopt. Export it without compression.")
        counts = [accessor["count"] for accessor in tree.get("accessors", ())]
        if sum(counts) > 15 * MOST_TRIANGLES or len(tree.get("nodes", ())) > 5 * MOST_PARTS:
            raise Refusal(TOO_MANY)
    elif kind == "ply":
        header, _, body = data.partition(b"end_header")
        counts = [int(count) for count in re.findall(rb"element \w+ +(\d+)", header)]
        if max(counts) > 3 * MOST_TRIANGLES:
            raise Refusal(TOO_MANY)
        if b"format ascii" in header and len(body.strip().splitlines()) < sum(counts):
            raise Refusal(DAMAGED)
    elif kind == "stl" and b"endsolid" not in data[-1024:].lower():
        (triangles,) = struct.unpack_from("<I", data, 80)
        if len(data) != 84 + 50 * triangles:
            raise Refusal(DAMAGED)


def _plain_looks(part: trimesh.Trimesh, kind: str) -> None:
    """Leave a part with sRGB vertex colours, a glTF material, or neither."""
    visual = part.visual
    if isinstance(visual, TextureVisuals):
        material: Any = visual.material
        material = material if kind == "glb" else material.to_pbr()
        if kind != "glb":
            material.metallicFactor = 0.0
            is_mapped = material.baseColorTexture is not None
            material.baseColorFactor = [1.0] * 4 if is_mapped else [*linear(material.baseColorFactor[:3]), 1.0]
        for image in filter(None, (getattr(material, name) for name in TEXTURES)):
            image.thumbnail((MOST_PIXELS, MOST_PIXELS))
        material.doubleSided = True
        part.visual = TextureVisuals(visual.uv, material)
        if visual.uv is None:
            material.baseColorTexture = None
        if material.baseColorTexture is None and "color" in visual.vertex_attributes:
            part.visual = ColorVisuals(part, vertex_colors=visual.vertex_attributes["color"])
    if isinstance(part.visual, ColorVisuals) and part.visual.defined:
        colours = np.array(part.visual.vertex_colors)[:, :3]
        part.visual = ColorVisuals(part, vertex_colors=srgb(colours / 255) if kind == "glb" else colours)


def loaded(data: bytes, kind: str, beside: Beside, notes: list[str]) -> list[trimesh.Trimesh]:
    """The file's triangles in its own frame, a mesh for each material."""
    missing: list[str] = []
    if kind == "obj":
        data = "\n".join(decoded(data).splitlines()).encode()
    try:
        _check_counts(data := data.removeprefix(b"\xef\xbb\xbf"), kind)
        scene = trimesh.load_scene(io.BytesIO(data), kind, resolver=_Neighbours(beside, missing), process=False)
        placed = [(scene.geometry[name], matrix) for matrix, name in map(scene.graph.get, scene.graph.nodes_geometry)]
        placed = [(mesh, matrix) for mesh, matrix in placed if isinstance(mesh, trimesh.Trimesh) and len(mesh.faces)]
        if len(placed) > MOST_PARTS or sum(len(mesh.faces) for mesh, _ in placed) > MOST_TRIANGLES:
            raise Refusal(TOO_MANY)
        for mesh in {id(mesh): mesh for mesh, _ in placed}.values():
            _plain_looks(mesh, kind)
        parts = [
            trimesh.Trimesh(mesh.vertices, mesh.faces, visual=mesh.visual.copy(), process=False).apply_transform(matrix)
            for mesh, matrix in placed
        ]
        is_sound = all(np.isfinite(part.triangles).all() for part in parts)
        for part in parts:
            part.remove_unreferenced_vertices()
    except Refusal:
        raise
    except Exception:  # trimesh's loaders raise whatever a damaged file happens to cause
        raise Refusal(DAMAGED) from None
    if not is_sound or not sum(part.area for part in parts):
        raise Refusal("it has no triangles. For a point cloud, use reconstruct_group." if is_sound else DAMAGED)
    notes += ["its material or texture file is missing or outside the allowed folders"] * bool(missing)
    return parts


def checked_stored(data: bytes) -> bytes:
    """A GLB that comes in a scene file, if it is as the store keeps them: only triangles, and each part once."""

    def nothing(name: str) -> bytes:
        raise Refusal(name)

    missing: list[str] = []
    parts = loaded(data, "glb", nothing, missing)
    if missing or len(parts) != len(trimesh.load_scene(io.BytesIO(data), "glb", process=False).geometry):
        raise Refusal(DAMAGED)
    return data


def _axis(name: str) -> np.ndarray:
    return np.array([(axis == name[-1]) * (-1 if name[0] == "-" else 1) for axis in "xyz"])


def _unit(extent: np.ndarray, kind: str, usual: Sequence[float] | None) -> Unit:
    longest = float(extent.max())
    if kind == "glb" and (0.02 < longest < 8 if usual is None else 0.25 < longest / max(usual) < 4):
        return "m"  # as glTF requires, though not every exporter obeys
    if unit := unit_by_size([longest], [max(usual)]) if usual else "m" if 0.02 < longest < 3 else None:
        return unit
    raise Refusal(f"its unit cannot be told: it could be {readings(longest)} long. Give units.")


def upright_parts(
    name: str,
    beside: Beside,
    units: Unit | None,
    up: str | None,
    front: str | None,
    size: Sequence[float] | None,
    usual: Sequence[float] | None,
) -> tuple[list[trimesh.Trimesh], list[str]]:
    """With what was assumed. It is stretched to `size` if that is given; `usual` is its category's size."""
    if (kind := Path(name).suffix.lower()[1:]) not in SUFFIXES:
        raise Refusal(f"it must be one of {', '.join(SUFFIXES)}.")
    notes: list[str] = []
    parts = loaded(beside(name), kind, beside, notes)
    chosen_up = up or {"y": "z", "z": "y"}.get((front or "x")[-1]) or ("y" if kind in ("glb", "obj") else "z")
    chosen_front = front or {"y": "+z", "z": "-y"}[chosen_up]
    if chosen_front[-1] == chosen_up:
        raise Refusal(f"front cannot be along the up axis, {chosen_up}.")
    turn = np.array([np.cross(_axis(chosen_front), _axis(chosen_up)), _axis(chosen_front), _axis(chosen_up)])
    extent = np.ptp(np.concatenate([part.bounds for part in parts]) @ turn.T, axis=0)
    unit = None if size else units or _unit(extent, kind, usual)
    stretch = np.full(3, METRES[unit]) if unit else np.divide(size or 1, np.where(extent > 0, extent, 1))
    if not 0.005 < (longest := (extent * stretch).max()) < 100:
        raise Refusal(f"it would be {longest:.3g} m long. Check units.")
    matrix = np.eye(4)
    matrix[:3, :3] = stretch[:, None] * turn
    guesses = {"units": (units, unit), "up": (up, chosen_up), "front": (front, chosen_front)}
    notes[:0] = [f"{key} {value} assumed" for key, (given, value) in guesses.items() if value and not given]
    notes += ["stretched unevenly to size; check up and front"] * bool(stretch.max() > 1.25 * stretch.min())
    return [part.apply_transform(matrix) for part in parts], notes
