"""A catalogue model as a GLB for a simulator or an engine: a named node for each part, with materials and joints."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import trimesh
from numpy.typing import NDArray
from trimesh.visual import TextureVisuals
from trimesh.visual.material import PBRMaterial

from roomwright.catalog.meshes import Part
from roomwright.formats.glb import Y_UP
from roomwright.formats.marked_meshes import TO_GLTF
from roomwright.meshes.graph import concatenated
from roomwright.meshes.materials import MATERIALS, linear


def _coloured(parts: Sequence[Part], pivot: NDArray[np.floating]) -> trimesh.Trimesh:
    solid, look = concatenated(parts), MATERIALS[parts[0].material]
    material = PBRMaterial(
        look.name,
        baseColorFactor=[*linear(look.colour), 1.0],
        metallicFactor=look.metallic,
        roughnessFactor=0.35 if look.metallic else 0.85,
    )
    vertices = (solid.vertices - pivot) @ Y_UP.T
    return trimesh.Trimesh(vertices, solid.faces, visual=TextureVisuals(material=material), process=False)


def jointed_glb(name: str, parts: Sequence[Part], placement: NDArray[np.floating]) -> bytes:
    """`placement` is 4 by 4, in metres with Z up. A moving part's node is at its pivot, with `joint` in its extras."""
    named: dict[str, list[Part]] = defaultdict(list)
    for part in parts:
        named[part.name].append(part)
    scene = trimesh.Scene()
    scene.graph.update(name, matrix=TO_GLTF @ placement @ TO_GLTF.T)
    for node, members in named.items():
        joint, pivot, extras = members[0].joint, np.zeros(3), {}
        if joint:
            pivot, limit = joint.pivot(members[0]), joint.limit(members[0])
            axis = (Y_UP @ np.eye(3)["xyz".index(joint.axis)] + 0.0).tolist()
            extras = {"joint": {"type": joint.kind, "axis": axis, "range": sorted([0.0, round(limit, 4)])}}
        scene.graph.update(node, name, translation=Y_UP @ pivot, metadata=extras)
        for material in dict.fromkeys(part.material for part in members):
            mesh = _coloured([part for part in members if part.material == material], pivot)
            scene.add_geometry(mesh, f"{node}_{material}", f"{node}_{material}", parent_node_name=node)
    return bytes(trimesh.exchange.gltf.export_glb(scene, include_normals=False))
