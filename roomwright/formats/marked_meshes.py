"""Writes a reconstructed mesh with its vertex colours and, in PLY, where each vertex came from."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import trimesh
from numpy.typing import NDArray

from roomwright.formats.glb import Y_UP
from roomwright.meshes.materials import linear

# Observed is blue, borrowed green and generated amber, or red where it is uncertain too.
SOURCE_COLOURS = np.array([(70, 130, 200), (90, 175, 120), (235, 180, 95)], np.uint8)
UNCERTAIN_COLOUR = (215, 85, 75)
TO_GLTF = np.block([[Y_UP, np.zeros((3, 1))], [np.zeros(3), 1]])


@dataclass(frozen=True)
class MarkedMesh:
    """Vertices in the object's own frame, in metres with Z up, and the 4 by 4 `placement` into the file's.

    `scanned` holds sRGB colours. Without them, a vertex is coloured by its source.
    """

    vertices: NDArray[np.floating]
    faces: NDArray[np.integer]
    placement: NDArray[np.floating]
    sources: NDArray[np.uint8]
    uncertain: NDArray[np.bool_]
    scanned: NDArray[np.uint8] | None = None

    @property
    def placed(self) -> NDArray[np.floating]:
        return np.asarray(self.vertices @ self.placement[:3, :3].T + self.placement[:3, 3])

    @property
    def colours(self) -> NDArray[np.uint8]:
        return source_colours(self.sources, self.uncertain) if self.scanned is None else self.scanned


def source_colours(sources: NDArray[np.uint8], uncertain: NDArray[np.bool_]) -> NDArray[np.uint8]:
    return np.where(uncertain[:, None], UNCERTAIN_COLOUR, SOURCE_COLOURS[sources]).astype(np.uint8)


def _ply(mesh: MarkedMesh) -> bytes:
    """trimesh writes single precision only, which cannot hold survey coordinates."""
    header = [
        "ply",
        "format binary_little_endian 1.0",
        "comment source: 0 observed, 1 borrowed, 2 generated",
        f"element vertex {len(mesh.vertices)}",
        *(f"property double {axis}" for axis in "xyz"),
        *(f"property uchar {name}" for name in ("red", "green", "blue", "source", "uncertain")),
        f"element face {len(mesh.faces)}",
        "property list uchar int vertex_indices",
        "end_header\n",
    ]
    vertex_rows = [mesh.placed.astype("<f8", order="C").view(np.uint8), mesh.colours, mesh.sources, mesh.uncertain]
    face_rows = [np.full(len(mesh.faces), 3, np.uint8), mesh.faces.astype("<i4", order="C").view(np.uint8)]
    return "\n".join(header).encode() + np.column_stack(vertex_rows).tobytes() + np.column_stack(face_rows).tobytes()


def _obj(mesh: MarkedMesh) -> bytes:
    coloured = trimesh.Trimesh(mesh.placed, mesh.faces, vertex_colors=mesh.colours, process=False)
    return str(coloured.export(file_type="obj", header=None)).encode()


def _matte(tree: dict[str, Any]) -> None:
    """glTF's default material is fully metallic, which an engine draws nearly black."""
    tree["materials"] = [{"name": "scanned", "pbrMetallicRoughness": {"metallicFactor": 0, "roughnessFactor": 0.85}}]
    tree["meshes"][0]["primitives"][0]["material"] = 0


def _glb(mesh: MarkedMesh) -> bytes:
    """Y up with linear colours. The pose is the node's, so the pivot is under the object and no precision is lost."""
    scene, light = trimesh.Scene(), (255 * linear(mesh.colours)).round().astype(np.uint8)
    upright = trimesh.Trimesh(mesh.vertices @ Y_UP.T, mesh.faces, vertex_colors=light, process=False)
    scene.add_geometry(upright, "object", "object", transform=TO_GLTF @ mesh.placement @ TO_GLTF.T)
    return bytes(trimesh.exchange.gltf.export_glb(scene, tree_postprocessor=_matte))


MESH_WRITERS: dict[str, Callable[[MarkedMesh], bytes]] = {"glb": _glb, "ply": _ply, "obj": _obj}
