"""The scene graph's types, named as in glTF: a node places a mesh, which has primitives of one material each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from roomwright.catalog.curves import Floats
from roomwright.catalog.solids import Solid
from roomwright.geometry.lengths import heading_of
from roomwright.meshes.materials import MATERIALS, Material
from roomwright.schemas.scene import Item, Pose

Role = Literal["group", "floor", "wall", "door", "window", "slope", "ceiling", "obstacle", "object"]
IDENTITY = Pose(x=0, y=0)


@dataclass(frozen=True, eq=False)
class Primitive(Solid):
    """Vertices [n, 3] in the mesh's frame and faces [m, 3]. sRGB `vertex_colours` [n, 3] replace the material's."""

    material: Material
    vertex_colours: NDArray[np.uint8] | None = None

    @classmethod
    def of(cls, solid: Solid, material: str) -> Self:
        return cls(solid.vertices, solid.faces, MATERIALS[material])


def concatenated(solids: Sequence[Solid]) -> Solid:
    """All the triangles in one list. No vertices are merged."""
    starts = np.cumsum([0, *(len(solid.vertices) for solid in solids)])
    faces = [solid.faces + start for solid, start in zip(solids, starts, strict=False)]
    return Solid(np.concatenate([solid.vertices for solid in solids]), np.concatenate(faces))


@dataclass(frozen=True, eq=False)
class Mesh:
    """Geometry that nodes share. Meshes compare by identity, so a writer stores each once by using it as a key.

    Each primitive is one closed solid, unless the mesh is a user's own. Then `source` is the GLB with its textures.
    """

    name: str
    primitives: tuple[Primitive, ...] = ()
    source: Path | None = None

    @property
    def vertices(self) -> Floats:
        """[n, 3], of all the primitives."""
        return np.concatenate([primitive.vertices for primitive in self.primitives])

    def by_material(self) -> list[Primitive]:
        """One primitive for each material."""
        groups: dict[Material, list[Primitive]] = {}
        for primitive in self.primitives:
            groups.setdefault(primitive.material, []).append(primitive)
        return [replace(group[0], **vars(concatenated(group))) for group in groups.values()]


class Node(NamedTuple):
    """A named frame at `pose` in its parent's, with a mesh, children or both.

    `wall` names the wall that a wall, door, window or slope is hidden with. `item` is an object's record.
    """

    name: str
    role: Role
    mesh: Mesh = Mesh("")
    pose: Pose = IDENTITY
    children: tuple["Node", ...] = ()
    wall: str | None = None
    item: Item | None = None

    @property
    def matrix(self) -> Floats:
        """[4, 4], from the node's frame to its parent's: a turn about z, then a translation."""
        turn, pose = heading_of(self.pose.yaw), self.pose
        rows = [(turn.real, -turn.imag, 0, pose.x), (turn.imag, turn.real, 0, pose.y), (0, 0, 1, pose.z), (0, 0, 0, 1)]
        return np.array(rows, float)

    def to_parent(self, points: Floats) -> Floats:
        """Points [n, 3] of the node's frame, in its parent's."""
        matrix = self.matrix
        return points @ matrix[:3, :3].T + matrix[:3, 3]

    def flattened(self) -> list["Node"]:
        """Every node from here down that has triangles, parents first, posed in this node's parent's frame.

        For the root that is the world frame. The nodes returned have no children.
        """
        below = [node for child in self.children for node in child.flattened()]
        if self.pose != IDENTITY:
            below = [node._replace(pose=self._composed(node.pose)) for node in below]
        return [self._replace(children=()), *below] if self.mesh.primitives else below

    def _composed(self, pose: Pose) -> Pose:
        x, y, z = self.to_parent(np.array([pose.x, pose.y, pose.z])).tolist()
        return Pose(x=x, y=y, z=z, yaw=(self.pose.yaw + pose.yaw) % 360)
