"""OBJ and GLB: a cloud's points, or points spread over a mesh's faces."""

import io
from pathlib import Path

import numpy as np
import trimesh
from numpy.typing import NDArray

from roomwright.formats.scan_files.base import Points, ScanFile, Unreadable

SAMPLES_ACROSS = 400
FEWEST_SAMPLES, MOST_SAMPLES = 60_000, 4_000_000


def surface_points(mesh: trimesh.Trimesh) -> tuple[Points, NDArray[np.integer]]:
    """Evenly spread points, and the face that each lies on."""
    areas = np.nan_to_num(mesh.area_faces, posinf=0)
    if not areas.sum() > 0:
        raise Unreadable("its faces have no area")
    size = np.ptp(mesh.vertices[mesh.faces[areas > 0, 0]], axis=0).max() + np.sqrt(areas.max())
    count = int(np.clip(areas.sum() * (SAMPLES_ACROSS / size) ** 2, FEWEST_SAMPLES, MOST_SAMPLES))
    points, faces = trimesh.sample.sample_surface(mesh, count, face_weight=areas, seed=0)[:2]
    return points, faces


def read_mesh(path: Path) -> ScanFile:
    # Given bytes and no folder, trimesh cannot follow a reference to another file.
    data = io.BytesIO(path.read_bytes())
    parts = trimesh.load_scene(data, path.suffix.lower()[1:], process=False, skip_materials=True).dump()
    clouds = [np.asarray(part.vertices, float) for part in parts if isinstance(part, trimesh.PointCloud)]
    if meshes := [(part.vertices, part.faces) for part in parts if isinstance(part, trimesh.Trimesh)]:
        vertices, faces = trimesh.util.append_faces(*zip(*meshes, strict=True))
        clouds.append(surface_points(trimesh.Trimesh(vertices, faces, process=False))[0] if len(faces) else vertices)
    return ScanFile(np.concatenate([np.zeros((0, 3)), *clouds]))
