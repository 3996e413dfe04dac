"""A mesh for any category, size and style. One design serves pictures, exports, colliders and training."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from inspect import getmembers, isfunction
from itertools import cycle
from types import ModuleType
from typing import TYPE_CHECKING

import numpy as np

from roomwright.catalog.categories import CATEGORIES, Category, find_category
from roomwright.catalog.curves import Floats, points
from roomwright.catalog.families import (
    bathrooms,
    beds,
    chairs,
    decor,
    devices,
    kitchens,
    lamps,
    music,
    sofas,
    sports,
    stools,
    storage,
    tables,
    workplaces,
)
from roomwright.catalog.kit import Hinge, Kit, Part
from roomwright.catalog.solids import box

if TYPE_CHECKING:
    import trimesh

__all__ = ["MATERIALS", "Part", "furniture", "joined"]

MATERIALS: dict[str, tuple[int, int, int]] = {
    "wood": (186, 146, 104),
    "dark_wood": (112, 82, 62),
    "pale_wood": (220, 196, 158),
    "paint": (232, 229, 221),
    "fabric": (124, 144, 164),
    "warm_fabric": (190, 146, 126),
    "green_fabric": (128, 150, 130),
    "accent": (212, 172, 98),
    "leather": (140, 96, 70),
    "linen": (236, 230, 216),
    "metal": (180, 185, 190),
    "dark_metal": (78, 81, 88),
    "brass": (186, 158, 100),
    "black": (46, 48, 53),
    "glass": (192, 214, 220),
    "ceramic": (238, 240, 240),
    "stone": (160, 158, 153),
    "shade": (246, 232, 198),
    "leaf": (96, 138, 92),
    "baize": (66, 122, 98),
    "clay": (184, 116, 88),
    "plain": (196, 190, 180),
}


def _plain_box(kit: Kit) -> None:
    kit.add("plain", box(kit.w, kit.d, (0, kit.h)))


def _builders(*modules: ModuleType) -> dict[str, Callable[[Kit], None]]:
    """A family is built by the function of its name."""
    families = {category.family for category in CATEGORIES.values()}
    return {
        name: builder
        for module in modules
        for name, builder in getmembers(module, isfunction)
        if name in families and builder.__module__ == module.__name__
    }


_DRAWN_AT_ONE_SIZE = _builders(bathrooms, devices, music, sports, workplaces)
_BUILDERS = _DRAWN_AT_ONE_SIZE | _builders(beds, chairs, decor, kitchens, lamps, sofas, stools, storage, tables)
_UNKNOWN = Category("box", (0.5, 0.5, 0.5), (), "box", "box", "floor", "none", False)

# A design is drawn within these multiples of its usual size and stretched the rest of the way,
# so that an odd size cannot turn a board or a cushion inside out.
_DRAWN_WITHIN = (0.5, 4.0)


def furniture(
    category: str, size: Sequence[float] | None = None, style: int = 0, openness: float | Sequence[float] = 0.0
) -> list[Part]:
    """The closed parts of one object, standing on z = 0 about the origin and facing +y.

    Closed, it fills `size` exactly. With no `size`, style 0 has the usual one and other styles choose
    their own. `openness`, from 0 to 1, is one value for all doors and drawers, or is cycled over them.
    """
    known = find_category(category) or _UNKNOWN
    usual = points(known.size)
    wanted = usual if size is None else points(size)
    if wanted.shape != (3,) or not (np.isfinite(wanted) & (wanted > 0)).all():
        raise ValueError(f"size must be three positive lengths, not {size}.")
    amounts = np.atleast_1d(points(openness))
    if not amounts.size or not ((amounts >= 0) & (amounts <= 1)).all():
        raise ValueError(f"openness must be one or more values from 0 to 1, not {openness}.")

    width, depth, height = np.clip(wanted, usual * _DRAWN_WITHIN[0], usual * _DRAWN_WITHIN[1]).tolist()
    kit = Kit(known, (width, depth, height), style, sized=size is not None)
    _BUILDERS.get(known.family, _plain_box)(kit)

    vertices = np.concatenate([part.vertices for part in kit.parts])
    low, high = vertices.min(axis=0), vertices.max(axis=0)
    origin = np.append((low[:2] + high[:2]) / 2, low[2])
    if kit.free:
        wanted = points(kit.size) if known.family in _DRAWN_AT_ONE_SIZE else high - low
    stretch = wanted / (high - low)
    # Faces are copied because solids of one kind share theirs.
    parts = [replace(part, vertices=(part.vertices - origin) * stretch, faces=part.faces.copy()) for part in kit.parts]
    _open(parts, kit, amounts.tolist(), origin, stretch)
    return parts


def _open(parts: list[Part], kit: Kit, amounts: list[float], origin: Floats, stretch: Floats) -> None:
    """Move doors and drawers after the stretch to size, so that they stay rigid."""
    for (joint, members), amount in zip(kit.joints, cycle(amounts)):
        for index in members if amount else ():
            if isinstance(joint, Hinge):
                pivot = (points(joint.pivot) - origin) * stretch
                parts[index] = parts[index].turned(joint.axis, amount * joint.degrees, pivot)
            else:
                parts[index] = parts[index].moved(y=amount * joint.travel * stretch[1])


def joined(parts: Sequence[Part]) -> "trimesh.Trimesh":
    """All the parts as one mesh, coloured by material. Each stays a closed shell of its own."""
    import trimesh  # slow to load, and most callers want only the parts

    counts = [len(part.vertices) for part in parts]
    starts = np.cumsum([0, *counts[:-1]])
    return trimesh.Trimesh(
        np.concatenate([part.vertices for part in parts]),
        np.concatenate([part.faces + start for part, start in zip(parts, starts, strict=True)]),
        vertex_colors=np.repeat(np.array([MATERIALS[part.material] for part in parts], np.uint8), counts, axis=0),
        process=False,
    )
