"""Builds the scene graph.

    scene
      #room       #floor; each wall, with its doors and windows as children; slopes; obstacles
      #objects    each object that has a pose

No id starts with "#", so those names never clash with a user's.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from roomwright.catalog.shaped import shaped_parts
from roomwright.geometry.surfaces import Surface, surfaces_of
from roomwright.layout.entities import own_outline
from roomwright.meshes.building import room_node
from roomwright.meshes.graph import Mesh, Node, Primitive
from roomwright.schemas.scene import Item, Scene


def scene_graph(scene: Scene, files: Path) -> Node:
    """The root node. `files` is the store's folder of files, which holds users' own meshes."""
    return Node(scene.name, "group", children=(room_node(scene.room), objects_node(scene.objects, files)))


def objects_node(items: Sequence[Item], files: Path) -> Node:
    """Objects that look alike share one mesh, named after the first of them."""
    meshes, nodes = dict[str, Mesh](), []
    for item in items:
        if item.pose and not item.left_out:
            look = item.model_dump_json(include={"category", "size", "shape", "outline", "mesh"})
            if look not in meshes:
                meshes[look] = mesh_of(item, files)
            nodes.append(Node(item.id, "object", meshes[look], item.pose, item=item))
    return Node("#objects", "group", children=tuple(nodes))


def mesh_of(item: Item, files: Path) -> Mesh:
    """An object in its own frame, filling its size: centred, standing on z = 0 and facing +y."""
    if item.mesh:
        from roomwright.meshes.stored import stored_file, stored_mesh  # trimesh is slow to import

        mesh = stored_mesh(stored_file(item, files))
        scale = item.size / np.maximum(np.ptp(mesh.vertices, axis=0), 1e-6)
        return Mesh(item.id, tuple(primitive.scaled(*scale) for primitive in mesh.primitives), mesh.source)
    parts = shaped_parts(item.category, tuple(item.size), item.shape, own_outline(item))
    return Mesh(item.id, tuple(Primitive.of(part, part.material) for part in parts))


def mesh_surfaces(item: Item, files: Path) -> list[Surface]:
    """Where things can rest on and under an object's own mesh."""
    triangles = np.concatenate([part.vertices[part.faces] for part in mesh_of(item, files).primitives])
    return list(surfaces_of(triangles, outline.area if (outline := own_outline(item)) else item.size[0] * item.size[1]))
