"""Stores one instance's result, and gives its row of the reply and its object for a scene."""

from collections.abc import Callable
from typing import Any

import numpy as np
import trimesh

from roomwright.catalog.meshes import joined
from roomwright.formats.jointed_meshes import jointed_glb
from roomwright.formats.marked_meshes import MESH_WRITERS, MarkedMesh
from roomwright.formats.own_meshes import item_from_mesh
from roomwright.scans.clean_twin import CleanTwin
from roomwright.scans.config import TWIN
from roomwright.scans.frame import Array
from roomwright.scans.pipeline import Reconstruction
from roomwright.scans.transform import RigidTransform
from roomwright.schemas.scene import Pose
from roomwright.store.store import Store
from roomwright.tools.reconstructing.members import Member
from roomwright.tools.reconstruction import Request

SHARES = ("observed", "borrowed", "generated", "uncertain")


def _matrix(to_file: Callable[[Array], Array], pose: RigidTransform) -> Array:
    """The 4 by 4 matrix of `pose` followed by an affine map."""
    # Long axes keep the rotation exact at survey coordinates.
    origin, *ends = to_file(pose(1e4 * np.eye(4)[:, 1:]))
    return np.vstack([np.column_stack([*((np.array(ends) - origin) / 1e4), origin]), (0, 0, 0, 1)])


def _pose(member: Member, pose: RigidTransform) -> dict[str, float]:
    x, y, z = (pose.shift + member.scan.levelling.origin).round(3).tolist()
    return {"x": x, "y": y, "z": z + 0.0, "yaw": round(float(np.degrees(pose.yaw)), 1) % 360}


def _twin_row(store: Store, member: Member, result: Reconstruction, twin: CleanTwin) -> dict[str, Any]:
    parts, pose = twin.parts, result.pose.after(twin.transform)
    data = jointed_glb(twin.category, parts, _matrix(member.in_upright_file, pose))
    return {
        "mesh": str(store.keep_file(data, ".glb")),
        "category": twin.category,
        "style": twin.style,
        "size": twin.size.round(3).tolist(),
        "faces": sum(len(part.faces) for part in parts),
        "parts": list(dict.fromkeys(part.name for part in parts)),
        "fit": round(float(twin.distances(result.pose.inverse()(result.points[:2000])).mean()), 4),
    }


def kept(store: Store, request: Request, member: Member, result: Reconstruction) -> dict[str, Any]:
    """JSON, so that a job can keep it."""
    # glTF fixes its own unit and up axis. The other formats fix none, so they keep the scan's.
    placement = _matrix(member.in_upright_file if request.format == "glb" else member.in_file, result.pose)
    colours = result.colours if request.colors == "scan" else None
    marked = MarkedMesh(result.vertices, result.faces, placement, result.sources, result.uncertain, colours)
    doubts, size = result.quality.doubts, np.ptp(result.vertices, axis=0)
    row = {
        "id": member.id,
        "mesh": str(store.keep_file(MESH_WRITERS[request.format](marked), f".{request.format}")),
        "size": size.round(3).tolist(),
        "pose": _pose(member, result.pose),
        "fit": round(result.quality.fit, 4),
        **{name: round(getattr(result.quality, name), 2) for name in SHARES},
    }
    if result.twin:
        row["twin"] = twin_row = _twin_row(store, member, result, result.twin)
        if twin_row["fit"] > TWIN.far * size.max():
            doubts.append("the catalogue has no close twin")
    if doubts:
        row["doubts"] = doubts
    if not request.scene:
        return {"row": row}
    category = request.category or (member.imported.found.category if member.imported else None)
    if result.twin:
        mesh, pose = joined(result.twin.parts), _pose(member, result.pose.after(result.twin.transform))
    else:
        mesh = trimesh.Trimesh(result.vertices, result.faces, vertex_colors=result.colours, process=False)
        pose = _pose(member, result.pose)
    # Files are named by their content, so copies refer to one, and exports share it between their instances.
    item = item_from_mesh(store, mesh, member.id, category or (result.twin.category if result.twin else "furniture"))
    # Survey coordinates can be further out than any room.
    if max(abs(pose["x"]), abs(pose["y"])) < 1e7:
        standing = Pose(**pose | {"z": member.imported.found.pose.z if member.imported else 0})
        item = item.model_copy(update={"pose": standing})
    return {"row": row, "item": item.model_dump(mode="json", exclude_defaults=True)}
