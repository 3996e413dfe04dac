"""Writes a mesh whose vertices each carry a small number, as colours and, in PLY, as the property `source` too."""

from collections.abc import Callable

import numpy as np
import trimesh
from numpy.typing import NDArray

from roomwright.formats.glb import Y_UP
from roomwright.formats.pieces import linear

# Observed is blue, borrowed green and generated amber.
SOURCE_COLOURS = np.array([(70, 130, 200), (90, 175, 120), (235, 180, 95)], np.uint8)

Vertices = NDArray[np.floating]
Faces = NDArray[np.integer]
Sources = NDArray[np.uint8]


def _ply(vertices: Vertices, faces: Faces, sources: Sources) -> bytes:
    """trimesh writes single precision only, which cannot hold survey coordinates."""
    header = [
        "ply",
        "format binary_little_endian 1.0",
        "comment source: 0 observed, 1 borrowed, 2 generated",
        f"element vertex {len(vertices)}",
        *(f"property double {axis}" for axis in "xyz"),
        *(f"property uchar {name}" for name in ("red", "green", "blue", "source")),
        f"element face {len(faces)}",
        "property list uchar int vertex_indices",
        "end_header\n",
    ]
    vertex_rows = [vertices.astype("<f8", order="C").view(np.uint8), SOURCE_COLOURS[sources], sources]
    face_rows = [np.full(len(faces), 3, np.uint8), faces.astype("<i4", order="C").view(np.uint8)]
    return "\n".join(header).encode() + np.column_stack(vertex_rows).tobytes() + np.column_stack(face_rows).tobytes()


def _coloured(vertices: Vertices, faces: Faces, sources: Sources) -> trimesh.Trimesh:
    return trimesh.Trimesh(vertices, faces, vertex_colors=SOURCE_COLOURS[sources], process=False)


def _obj(vertices: Vertices, faces: Faces, sources: Sources) -> bytes:
    return str(_coloured(vertices, faces, sources).export(file_type="obj", header=None)).encode()


def _glb(vertices: Vertices, faces: Faces, sources: Sources) -> bytes:
    """From metres with Z up. glTF is Y up with linear colours, and single precision, so the position goes in a node."""
    vertices = vertices @ Y_UP.T
    scene, middle = trimesh.Scene(), vertices.mean(0)
    placement = np.eye(4)
    placement[:3, 3] = middle
    light = (255 * linear(SOURCE_COLOURS[sources])).round().astype(np.uint8)
    mesh = trimesh.Trimesh(vertices - middle, faces, vertex_colors=light, process=False)
    scene.add_geometry(mesh, "object", "object", transform=placement)
    return bytes(trimesh.exchange.gltf.export_glb(scene))


MESH_WRITERS: dict[str, Callable[[Vertices, Faces, Sources], bytes]] = {"glb": _glb, "ply": _ply, "obj": _obj}
