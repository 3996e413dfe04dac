"""Binary glTF: a named node for each thing, one mesh for things that look alike, and Y up."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import trimesh
from trimesh.visual import TextureVisuals

from roomwright.formats.exported import Exported
from roomwright.formats.own_meshes import stored_file, stored_parts
from roomwright.formats.pieces import GLASS_OPACITY, METALS, Piece, by_material, linear
from roomwright.formats.solids import Body, bodies_of
from roomwright.formats.standing import standing_of
from roomwright.schemas.scene import Scene

Y_UP = np.array([(1, 0, 0), (0, 0, 1), (0, -1, 0)])  # north becomes -Z


def _material(piece: Piece) -> dict[str, Any]:
    """Vertex colours multiply the material's, so that is white where there are any."""
    colour = linear(piece.colour).round(4).tolist() if piece.vertex_colours is None else [1, 1, 1]
    is_glass, is_metal = piece.material == "glass", piece.material in METALS
    finish = {
        "baseColorFactor": [*colour, GLASS_OPACITY if is_glass else 1],
        "metallicFactor": 0.5 * is_metal,
        "roughnessFactor": 0.35 if is_glass or is_metal else 0.85,
    }
    return {
        "name": piece.material,
        "pbrMetallicRoughness": finish,
        "alphaMode": "BLEND" if is_glass else "OPAQUE",
        "doubleSided": piece.material.startswith("own_"),
    }


def _primitives(body: Body, files: Path) -> Iterator[tuple[trimesh.Trimesh, Piece]]:
    pieces = by_material(body.model)
    originals = stored_parts(stored_file(body.item, files)) if body.item and body.item.mesh else []
    for number, piece in enumerate(pieces):
        mesh = trimesh.Trimesh(piece.vertices @ Y_UP.T, piece.faces, process=False)
        if originals and isinstance(visual := originals[number].visual, TextureVisuals):
            mesh.visual = visual
        elif piece.vertex_colours is not None:
            mesh.visual = trimesh.visual.ColorVisuals(
                mesh, vertex_colors=(255 * linear(piece.vertex_colours)).round().astype(np.uint8)
            )
        yield mesh, piece


def _node(body: Body, mesh: int) -> dict[str, Any]:
    pose, half_turn = body.pose, math.radians(body.pose.yaw) / 2
    about = body.item.model_dump(include={"category", "label", "size"}, exclude_none=True) if body.item else {}
    return {
        "name": body.name,
        "mesh": mesh,
        "translation": [pose.x, pose.z, -pose.y],
        "rotation": [0, math.sin(half_turn), 0, math.cos(half_turn)],
        "extras": {"role": body.role} | about,
    }


def write(scene: Scene, files: Path) -> Exported:
    bodies, standing = bodies_of(scene, files), standing_of(scene)
    models = {body.model_name: body for body in bodies}
    primitives = [(name, *primitive) for name, body in models.items() for primitive in _primitives(body, files)]

    def arrange(tree: dict[str, Any]) -> None:
        """trimesh writes the buffers, but cannot put several materials in one mesh."""
        materials, known = tree.setdefault("materials", []), dict[str, int]()
        meshes: dict[str, list[dict[str, Any]]] = {name: [] for name in models}
        for written in tree["meshes"]:
            (name, _, piece), (primitive,) = primitives[int(written["name"])], written["primitives"]
            if "material" not in primitive:
                primitive["material"] = known.setdefault(piece.material, len(materials))
                materials += [_material(piece)] * (primitive["material"] == len(materials))
            meshes[name].append(primitive)
        index = {name: number for number, name in enumerate(meshes)}
        title = f"{scene.name} ({standing.label})" if standing.failing else scene.name
        root = {"name": title, "children": list(range(1, len(bodies) + 1))}
        tree["meshes"] = [{"name": name, "primitives": parts} for name, parts in meshes.items()]
        tree["nodes"] = [root, *(_node(body, index[body.model_name]) for body in bodies)]
        tree["scenes"] = [{"name": title, "nodes": [0], "extras": {"layout": standing.label}}]
        tree["asset"]["generator"] = "Roomwright"

    # The scene's graph is replaced above, so the meshes need no nodes in it.
    holder = trimesh.Scene()
    holder.geometry.update({str(number): mesh for number, (_, mesh, _) in enumerate(primitives)})
    data = trimesh.exchange.gltf.export_glb(holder, include_normals=False, tree_postprocessor=arrange)
    return Exported(data, ["Metres, Y up, north is -Z. There is no ceiling."])
