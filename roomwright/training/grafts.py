"""New pieces made of the top of one and the legs of another, which multiplies the few artists' meshes."""

from dataclasses import dataclass

import numpy as np
import trimesh
from scipy.spatial import KDTree

from roomwright.scans.frame import Array
from roomwright.training.shapes import FIELD_MARGIN, Shape

# Shares of the largest level section: a seat or top has more than the first, and legs have less than the second.
SLAB_SECTION, LEG_SECTION = 0.55, 0.3
SHORTEST_LEGS, OVERLAP = 0.12, 0.025  # of the height
FURTHEST_JOINT = 0.02


@dataclass(frozen=True)
class Stock:
    """A mesh with a longest side of 1, the height of its seat's or top's underside, and that slab's plan."""

    mesh: trimesh.Trimesh
    metres: float
    cut: float
    plan: Array

    @classmethod
    def of(cls, mesh: trimesh.Trimesh, shape: Shape) -> "Stock | None":
        """None for a piece that does not stand on legs. `mesh` is in the coordinates of `shape`."""
        solid = shape.field < 35
        first, spacing = (
            shape.extents * (-0.5, -0.5, 0) - FIELD_MARGIN,
            (shape.extents + 2 * FIELD_MARGIN) / (len(solid) - 1),
        )
        sections, heights = solid.sum((0, 1)) / solid.sum((0, 1)).max(), first[2] + spacing[2] * np.arange(len(solid))
        level = int(np.argmax(sections > SLAB_SECTION))
        below = sections[(heights > 0) & (heights < heights[level])]
        if heights[level] < SHORTEST_LEGS * shape.extents[2] or not len(below) or np.median(below) > LEG_SECTION:
            return None
        plan = first[:2] + spacing[:2] * np.argwhere(solid[:, :, level : level + 2].any(2))
        return cls(mesh, shape.metres, heights[level], plan.astype(float))

    def _sliced(self, height: float, upwards: int) -> tuple[Array, np.ndarray]:
        normal, origin = np.array([0.0, 0, upwards]), np.array([0, 0, height])
        vertices, faces, _ = trimesh.intersections.slice_faces_plane(
            self.mesh.vertices, self.mesh.faces, normal, origin
        )
        return vertices, faces

    def on(self, other: "Stock") -> trimesh.Trimesh | None:
        """This piece, in metres, with the legs of `other` stretched to fit under it, unless one would hold nothing."""
        overlap = OVERLAP * self.mesh.extents[2]
        (top, top_faces), (legs, leg_faces) = self._sliced(self.cut, 1), other._sliced(other.cut, -1)
        plan = self.plan.min(0) + (legs[:, :2] - other.plan.min(0)) * np.ptp(self.plan, axis=0) / np.ptp(
            other.plan, axis=0
        )
        if KDTree(self.plan).query(plan[legs[:, 2] > other.cut - 1e-6])[0].max(initial=0) > FURTHEST_JOINT:
            return None
        legs = np.column_stack([plan, legs[:, 2] * (self.cut + overlap) / other.cut])
        faces = np.concatenate([top_faces, leg_faces + len(top)])
        return trimesh.Trimesh(self.metres * np.concatenate([top, legs]), faces, process=False)
