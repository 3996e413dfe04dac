"""The furniture that simulated rooms are filled with."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import trimesh
from scipy.spatial import KDTree

from roomwright.catalog.meshes import furniture, joined
from roomwright.scans.frame import Array

# The parts that furniture plays in a room, and the catalogue's categories for each.
ROLES = {
    "chair": "chair chair chair dining_chair dining_chair dining_chair banquet_chair school_chair office_chair",
    "armchair": "armchair",
    "stool": "stool bar_stool",
    "sofa": "sofa sofa sofa loveseat corner_sofa",
    "table": "table dining_table dining_table round_table cafe_table trestle_table conference_table",
    "desk": "desk desk desk school_desk dressing_table",
    "coffee_table": "coffee_table coffee_table side_table ottoman",
    "bed": "double_bed double_bed single_bed single_bed queen_bed king_bed crib bunk_bed",
    "nightstand": "nightstand nightstand side_table desk_pedestal",
    "cabinet": "cabinet wardrobe wardrobe dresser sideboard tv_stand bookcase bookcase shelving_unit filing_cabinet "
    "display_cabinet cubby fridge washing_machine chest",
    "other": "floor_lamp floor_lamp plant plant bin coat_stand laundry_basket bean_bag",
    "small": "table_lamp desk_lamp vase monitor microwave coffee_machine",
}


@dataclass(frozen=True, eq=False)
class Piece:
    """A mesh that stands on the origin and faces +y. Pieces with one `identity` are copies."""

    identity: str
    role: str
    mesh: trimesh.Trimesh

    @classmethod
    def stood(cls, identity: str, role: str, mesh: trimesh.Trimesh) -> "Piece":
        base = np.append(mesh.bounds.mean(0)[:2], mesh.bounds[0, 2])
        return cls(identity, role, trimesh.Trimesh(mesh.vertices - base, mesh.faces, process=False))

    @cached_property
    def size(self) -> Array:
        return np.asarray(self.mesh.extents)

    @cached_property
    def surface(self) -> Array:
        return np.asarray(trimesh.sample.sample_surface(self.mesh, int(min(5000 * self.mesh.area, 30_000)), seed=0)[0])

    @cached_property
    def tree(self) -> KDTree:
        return KDTree(self.surface, balanced_tree=False)


Stock = Callable[[str, np.random.Generator], Piece]  # gives a piece for a role


def catalogue_stock(role: str, rng: np.random.Generator) -> Piece:
    category, style = str(rng.choice(ROLES[role].split())), int(rng.integers(1, 10**6))
    mesh = joined(furniture(category, style=style))
    mesh.vertices = mesh.vertices * rng.uniform((0.88, 0.88, 0.94), (1.15, 1.15, 1.08))
    return Piece.stood(f"{category}-{style}", role, mesh)
