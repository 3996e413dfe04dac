"""The furniture that simulated rooms are filled with."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import trimesh

from roomwright.catalog.meshes import furniture
from roomwright.scans.frame import Array
from roomwright.training.rooms.solids import Random, Solid

# The catalogue's categories that each of the segmenter's stands for, where it stands for more than itself.
MEMBERS = {
    "chair": "chair chair dining_chair dining_chair banquet_chair school_chair",
    "stool": "stool bar_stool",
    "bench": "bench piano_bench",
    "ottoman": "ottoman ottoman ottoman bean_bag",
    "sofa": "sofa sofa sofa sofa loveseat loveseat banquette",
    "table": "table table dining_table dining_table cafe_table trestle_table conference_table",
    "round_table": "round_table",
    "desk": "desk desk desk desk table trestle_table school_desk dressing_table workbench",
    "side_table": "side_table side_table side_table console_table",
    "double_bed": "double_bed queen_bed king_bed",
    "cabinet": "cabinet cabinet dresser dresser sideboard filing_cabinet desk_pedestal shoe_cabinet chest copier",
    "wardrobe": "wardrobe wardrobe wardrobe locker pantry display_cabinet",
    "bookcase": "bookcase bookcase shelving_unit cubby shoe_rack",
    "basin": "basin vanity",
    "bin": "bin bin laundry_basket",
    "table_lamp": "table_lamp table_lamp desk_lamp",
    "microwave": "microwave printer",
}
# The most that a piece's width, depth and height are stretched or shrunk by, as a factor.
STRETCH = {
    "table": (1.35, 1.3, 1.04),
    "round_table": (1.0, 1.0, 1.04),
    "desk": (1.35, 1.22, 1.05),
    "coffee_table": (1.4, 1.3, 1.2),
    "side_table": (1.35, 1.3, 1.2),
    "cabinet": (1.6, 1.25, 1.3),
    "bookcase": (1.6, 1.3, 1.2),
    "tv_stand": (1.5, 1.2, 1.3),
    "wardrobe": (1.6, 1.15, 1.12),
    "sofa": (1.2, 1.13, 1.15),
    "nightstand": (1.3, 1.3, 1.25),
    "double_bed": (1.06, 1.04, 1.25),
    "single_bed": (1.1, 1.04, 1.25),
    "bin": (1.35, 1.35, 1.4),
    "plant": (1.4, 1.4, 1.4),
}
# Models of the Sweet Home 3D libraries that may be trained on, by the end of their id.
ARTIST_MODELS = {
    "chair": "oakChair plasticChair silla2 sillaBlanca chair antiqueChair chairWithCushion chair2 osakaChair thonet "
    "leaf_chair classSeat",
    "armchair": "armchair relaxChair modernArmchair winchesterArmchair mid-century-chair",
    "stool": "stool2 green_stool",
    "bench": "bench",
    "sofa": "sofa couch couch2 sofa2 mid-century-bench-sofa",
    "corner_sofa": "L_shaped_sofa cornerSofa",
    "table": "oakTable table tableWithTablecloth",
    "desk": "lbDesk desk",
    "coffee_table": "coffeeTable",
    "double_bed": "bed1 bedWithTexture bed3",
    "cabinet": "cupboard drawersCabinet filing-cabinet trunk-large",
    "wardrobe": "wardrobeWithSlidingDoors highCabinet",
    "nightstand": "bedsideTable2 bedsideTable",
    "bookcase": "bookcase shelves verticalShelves",
    "fridge": "fridge refrigerator largeFridge",
    "kitchen_island": "kitchenIsland",
    "toilet": "toiletsUnit toilets_unit_jay_hardy modernToilet",
    "basin": "washbasin washbasin_jay_hardy modernVanity",
    "bathtub": "bath_jay_hardy",
    "bin": "residential-trashcan bullet-trash-can",
}


@dataclass(frozen=True, eq=False)
class Piece:
    """A mesh that stands on the origin and faces +y. Pieces with one `identity` are copies."""

    identity: str
    category: str
    solid: Solid

    @classmethod
    def usual(cls, category: str) -> "Piece":
        """The catalogue's plainest design, at its usual size."""
        return cls(category, category, Solid.joined([Solid.of(p.vertices, p.faces) for p in furniture(category)]))

    @cached_property
    def size(self) -> Array:
        return np.asarray(np.ptp(self.solid.vertices, axis=0))


def catalogue_solid(category: str, rng: Random, size: Sequence[float] | None = None) -> Solid:
    parts = furniture(category, size, style=int(rng.integers(1, 10**6)))
    return Solid.joined([Solid.of(part.vertices, part.faces) for part in parts])


def artist_solid(mesh: trimesh.Trimesh) -> Solid:
    """The mesh stood on the origin, with vertices under 12 mm apart merged so that rays are cast at it quickly."""
    vertices = mesh.vertices - np.append(mesh.bounds.mean(0)[:2], mesh.bounds[0, 2])
    _, first, which = np.unique(np.rint(vertices / 0.012), axis=0, return_index=True, return_inverse=True)
    faces = np.sort(which.ravel()[mesh.faces], axis=1)
    faces = np.unique(faces[(np.diff(faces, axis=1) > 0).all(1)], axis=0)
    return Solid(vertices[first], faces, np.ones(len(faces)))


@dataclass(frozen=True)
class Stock:
    """Gives pieces by category: one of `models` with chance `share` where there are any, else a catalogue style."""

    models: Mapping[str, Sequence[Solid]] = field(default_factory=dict)
    share: float = 0.2

    @classmethod
    def of(cls, meshes: Mapping[str, trimesh.Trimesh], names: Mapping[str, str], share: float = 0.2) -> "Stock":
        """`names` lists, for each category, the keys of its `meshes`."""
        listed = {category: [key for key in keys.split() if key in meshes] for category, keys in names.items()}
        return cls({category: [artist_solid(meshes[key]) for key in keys] for category, keys in listed.items()}, share)

    def __call__(self, category: str, rng: Random) -> Piece:
        if (models := self.models.get(category)) and rng.random() < self.share:
            solid = models[int(rng.integers(len(models)))]
        else:
            solid = catalogue_solid(str(rng.choice(MEMBERS.get(category, category).split())), rng)
        stretch = np.array(STRETCH.get(category, (1.15, 1.15, 1.1))) ** rng.uniform(-1, 1, 3)
        if category == "round_table":
            stretch[:2] = rng.uniform(0.7, 1.25)
        return Piece(f"{category}-{rng.integers(10**9)}", category, solid.moved(scale=stretch))
