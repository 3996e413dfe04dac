"""OBJ and GLB: a cloud's points, or points spread over a mesh's faces."""

import io
from pathlib import Path
from typing import Any

import numpy as np
import trimesh
from numpy.typing import NDArray

from roomwright.formats.scan_files.base import Points, ScanFile, Unreadable
from roomwright.formats.scan_files.colours import Colours, srgb_from_linear

SAMPLES_ACROSS = 400
FEWEST_SAMPLES, MOST_SAMPLES = 60_000, 4_000_000
GLTF_UP = (0.0, 1.0, 0.0)
UNCOLOURED = 0.75  # the grey of a part with no colour, in a file whose other parts have some


class Samples:
    """Points spread evenly over a mesh. `faces` is the face that each lies on."""

    def __init__(self, mesh: trimesh.Trimesh) -> None:
        areas = np.nan_to_num(mesh.area_faces, posinf=0)
        if not areas.sum() > 0:
            raise Unreadable("its faces have no area")
        size = np.ptp(mesh.vertices[mesh.faces[areas > 0, 0]], axis=0).max() + np.sqrt(areas.max())
        count = int(np.clip(areas.sum() * (SAMPLES_ACROSS / size) ** 2, FEWEST_SAMPLES, MOST_SAMPLES))
        rng = np.random.default_rng(0)
        self.faces = np.repeat(np.arange(len(areas)), rng.multinomial(count, areas / areas.sum()))
        self._corners, self._weights = np.asarray(mesh.faces), rng.dirichlet(np.ones(3), count).astype(np.float32)
        self.points = self.blended(np.asarray(mesh.vertices))

    def blended(self, values: NDArray[Any]) -> Points:
        """Values [vertices, k] at each point. Only differences meet the weights, so large coordinates stay exact."""
        first = values[self._corners[self.faces, 0]].astype(np.result_type(values, np.float32))
        blend = first.copy()
        for corner in (1, 2):
            blend += self._weights[:, corner, None] * (values[self._corners[self.faces, corner]] - first)
        return np.asarray(blend)


def _vertex_colours(part: Any, linear: bool) -> Points | None:
    """sRGB from 0 to 1. glTF's are linear."""
    visual = part.visual
    colours = visual.vertex_colors if visual.kind == "vertex" else getattr(visual, "vertex_attributes", {}).get("color")
    if colours is None or len(colours) != len(part.vertices):
        return None
    shares = colours[:, :3] / (np.iinfo(colours.dtype).max if colours.dtype.kind in "ui" else 1)
    return np.asarray(srgb_from_linear(shares) if linear else shares)


def _texture(part: Any) -> Any:
    image = getattr(getattr(part.visual, "material", None), "baseColorTexture", None)
    return image if getattr(part.visual, "uv", None) is not None else None


def _filled(parts: list[Any], colours: list[Points | None]) -> Points:
    greys = (np.full((len(part.vertices), 3), UNCOLOURED) for part in parts)
    rows = [grey if own is None else own for own, grey in zip(colours, greys, strict=True)]
    return np.concatenate([np.zeros((0, 3)), *rows]).astype(np.float32)


def _surface(meshes: list[Any], colours: list[Points | None]) -> tuple[Points, Points]:
    """Points on all the meshes, and their colours from the vertices or from a texture that the file holds."""
    vertices, faces = trimesh.util.append_faces([part.vertices for part in meshes], [part.faces for part in meshes])
    if not len(faces):
        return np.asarray(vertices), _filled(meshes, colours)
    samples = Samples(trimesh.Trimesh(vertices, faces, process=False))
    shades, textures = samples.blended(_filled(meshes, colours)), [_texture(part) for part in meshes]
    if any(textures):
        uvs = [
            part.visual.uv if own else np.zeros((len(part.vertices), 2))
            for part, own in zip(meshes, textures, strict=True)
        ]
        places = samples.blended(np.concatenate(uvs).astype(np.float32))
        ends = np.searchsorted(samples.faces, np.cumsum([0, *(len(part.faces) for part in meshes)]))
        for texture, start, end in zip(textures, ends, ends[1:], strict=False):
            if texture and end > start:
                shades[start:end] = trimesh.visual.uv_to_color(places[start:end], texture)[:, :3] / 255
    return samples.points, shades


def _bytes(shares: Points) -> Colours:
    return np.asarray(255 * np.nan_to_num(shares).clip(0, 1) + 0.5, np.uint8)


def read_mesh(path: Path) -> ScanFile:
    # Given bytes and no folder, trimesh cannot follow a reference to another file.
    data, is_gltf = io.BytesIO(path.read_bytes()), path.suffix.lower() == ".glb"
    parts = trimesh.load_scene(data, path.suffix.lower()[1:], process=False, skip_materials=not is_gltf).dump()
    clouds = [part for part in parts if isinstance(part, trimesh.PointCloud)]
    meshes = [part for part in parts if isinstance(part, trimesh.Trimesh)]
    of_clouds, of_meshes = ([_vertex_colours(part, is_gltf) for part in some] for some in (clouds, meshes))
    points, shades = [np.zeros((0, 3)), *(part.vertices for part in clouds)], [_filled(clouds, of_clouds)]
    if meshes:
        on_meshes, their_shades = _surface(meshes, of_meshes)
        points, shades = [*points, on_meshes], [*shades, their_shades]
    coloured = any(own is not None for own in of_clouds + of_meshes) or any(map(_texture, meshes))
    colours = _bytes(np.concatenate(shades)) if coloured else None
    return ScanFile(np.concatenate(points), colours=colours, up=GLTF_UP if is_gltf else None)
