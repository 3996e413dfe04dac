"""Lighter stand-ins for nodes: walls cut down so that a camera sees past them, and blocks for heavy meshes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from shapely import Polygon

from roomwright.catalog.shaped import prism
from roomwright.meshes.footprints import outline_of
from roomwright.meshes.graph import Mesh, Node, Primitive
from roomwright.meshes.materials import Material

CUT_HEIGHT = 0.1  # metres left of a wall that is cut away


def cut_down(wall: Node) -> Node:
    """The foot of a wall, which is made of upright prisms. Over a full-width doorway nothing is left."""
    low = (block for block in wall.mesh.primitives if block.vertices[:, 2].min() < CUT_HEIGHT)
    cut = (replace(block, vertices=np.minimum(block.vertices, [np.inf, np.inf, CUT_HEIGHT])) for block in low)
    return wall._replace(mesh=Mesh(f"{wall.mesh.name} cut", tuple(cut)))


def within_budget(nodes: Sequence[Node], most: int, instanced: bool = False) -> tuple[list[Node], list[str]]:
    """Replaces the heaviest objects by their extruded footprints, until objects have at most `most` triangles.

    Returns the nodes and the names of those replaced. If `instanced`, a shared mesh counts once.
    """
    items = {node.mesh: node.item for node in nodes if node.item}
    uses = Counter(items.keys() if instanced else (node.mesh for node in nodes if node.item))
    weights = {mesh: uses[mesh] * sum(len(part.faces) for part in mesh.primitives) for mesh in items}
    total, blocks = sum(weights.values()), dict[Mesh, Mesh]()
    for mesh in sorted(weights, key=lambda mesh: -weights[mesh]):
        if total <= most:
            break
        item, largest = items[mesh], max(mesh.primitives, key=lambda part: float(np.ptp(part.vertices, axis=0).prod()))
        block = prism(Polygon(outline_of(item).exterior.simplify(0.02 * min(item.size[:2])).coords), 0, item.size[2])
        plain = Primitive(block.vertices, block.faces, Material("plain", largest.material.colour))
        blocks[mesh] = Mesh(mesh.name, (plain,))
        total -= weights[mesh] - uses[mesh] * len(block.faces)
    lighter = [node._replace(mesh=blocks.get(node.mesh, node.mesh)) for node in nodes]
    return lighter, [node.name for node in nodes if node.mesh in blocks]
