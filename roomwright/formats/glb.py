"""Binary glTF: a named node for each thing, one mesh for things that look alike, and Y up."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import trimesh
from trimesh.visual import TextureVisuals

from roomwright.formats.exported import Exported
from roomwright.formats.standing import standing_of
from roomwright.meshes.graph import Mesh, Node, Primitive
from roomwright.meshes.materials import linear
from roomwright.meshes.scene import scene_graph
from roomwright.meshes.stored import stored_parts
from roomwright.schemas.scene import Scene

Y_UP = np.array([(1, 0, 0), (0, 0, 1), (0, -1, 0)])  # north becomes -Z


def _material(primitive: Primitive) -> dict[str, Any]:
    """Vertex colours multiply the material's, so that is white where there are any."""
    material = primitive.material
    colour = linear(material.colour).round(4).tolist() if primitive.vertex_colours is None else [1, 1, 1]
    return {
        "name": material.name,
        "pbrMetallicRoughness": {
            "baseColorFactor": [*colour, material.opacity],
            "metallicFactor": material.metallic,
            "roughnessFactor": material.roughness,
        },
        "alphaMode": "BLEND" if material.opacity < 1 else "OPAQUE",
        "doubleSided": material.double_sided,
    }


def _primitives(mesh: Mesh) -> Iterator[tuple[trimesh.Trimesh, Primitive]]:
    originals = stored_parts(mesh.source) if mesh.source else []
    for number, primitive in enumerate(mesh.by_material()):
        part = trimesh.Trimesh(primitive.vertices @ Y_UP.T, primitive.faces, process=False)
        if originals and isinstance(visual := originals[number].visual, TextureVisuals):
            part.visual = visual
        elif primitive.vertex_colours is not None:
            colours = (255 * linear(primitive.vertex_colours)).round().astype(np.uint8)
            part.visual = trimesh.visual.ColorVisuals(part, vertex_colors=colours)
        yield part, primitive


def _node(node: Node, mesh: int) -> dict[str, Any]:
    pose, half_turn = node.pose, math.radians(node.pose.yaw) / 2
    about = node.item.model_dump(include={"category", "label", "size"}, exclude_none=True) if node.item else {}
    return {
        "name": node.name,
        "mesh": mesh,
        "translation": [pose.x, pose.z, -pose.y],
        "rotation": [0, math.sin(half_turn), 0, math.cos(half_turn)],
        "extras": {"role": node.role} | about,
    }


def write(scene: Scene, files: Path) -> Exported:
    nodes, standing = scene_graph(scene, files).flattened(), standing_of(scene)
    index = {mesh: number for number, mesh in enumerate(dict.fromkeys(node.mesh for node in nodes))}
    primitives = [(number, *primitive) for mesh, number in index.items() for primitive in _primitives(mesh)]

    def arrange(tree: dict[str, Any]) -> None:
        """trimesh writes the buffers, but cannot put several materials in one mesh."""
        materials, known = tree.setdefault("materials", []), dict[str, int]()
        meshes: list[dict[str, Any]] = [{"name": mesh.name, "primitives": []} for mesh in index]
        for written in tree["meshes"]:
            (number, _, primitive), (entry,) = primitives[int(written["name"])], written["primitives"]
            if "material" not in entry:
                entry["material"] = known.setdefault(primitive.material.name, len(materials))
                materials += [_material(primitive)] * (entry["material"] == len(materials))
            meshes[number]["primitives"].append(entry)
        title = f"{scene.name} ({standing.label})" if standing.failing else scene.name
        root = {"name": title, "children": list(range(1, len(nodes) + 1))}
        tree["meshes"] = meshes
        tree["nodes"] = [root, *(_node(node, index[node.mesh]) for node in nodes)]
        tree["scenes"] = [{"name": title, "nodes": [0], "extras": {"layout": standing.label}}]
        tree["asset"]["generator"] = "Roomwright"

    # The scene's graph is replaced above, so the meshes need no nodes in it.
    holder = trimesh.Scene()
    holder.geometry.update({str(number): mesh for number, (_, mesh, _) in enumerate(primitives)})
    data = trimesh.exchange.gltf.export_glb(holder, include_normals=False, tree_postprocessor=arrange)
    return Exported(data, ["Metres, Y up, north is -Z. There is no ceiling."])
