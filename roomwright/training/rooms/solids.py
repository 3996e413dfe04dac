"""The triangle meshes that simulated rooms are made of."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import trimesh
from numpy.typing import ArrayLike, NDArray

from roomwright.scans.frame import Array, turn

Random = np.random.Generator


@dataclass(frozen=True, eq=False)
class Solid:
    """`thickness` [faces] is the second longest side of the part that each face is on, so it is small for a leg."""

    vertices: Array
    faces: NDArray[np.integer]
    thickness: Array

    @classmethod
    def of(cls, vertices: Array, faces: NDArray[np.integer]) -> "Solid":
        """One part. Its sides are measured along its own axes, since legs are often splayed."""
        centred = vertices - vertices.mean(0)
        sides = np.ptp(centred @ np.linalg.eigh(centred.T @ centred)[1], axis=0)
        return cls(vertices, faces, np.full(len(faces), np.sort(sides)[1]))

    @classmethod
    def joined(cls, solids: Sequence["Solid"]) -> "Solid":
        starts = np.cumsum([0, *(len(solid.vertices) for solid in solids)])
        return cls(
            np.concatenate([solid.vertices for solid in solids]),
            np.concatenate([solid.faces + start for solid, start in zip(solids, starts, strict=False)]),
            np.concatenate([solid.thickness for solid in solids]),
        )

    def moved(self, shift: ArrayLike = (0, 0, 0), yaw: float = 0.0, scale: ArrayLike = 1.0) -> "Solid":
        """Scaled, then turned about z, then shifted."""
        return Solid(turn(self.vertices * np.asarray(scale), yaw) + np.asarray(shift), self.faces, self.thickness)


@cache
def _unit(shape: str) -> tuple[Array, NDArray[np.integer]]:
    """A shape that fills the cube from 0 to 1."""
    if shape == "ball":
        mesh = trimesh.creation.icosphere(2, 0.5)
    else:
        mesh = trimesh.creation.cylinder(0.5, 1, 12) if shape == "cylinder" else trimesh.creation.box()
    return np.asarray(mesh.vertices) + 0.5, np.asarray(mesh.faces)


def block(low: ArrayLike, high: ArrayLike, shape: str = "box") -> Solid:
    """A box, ball or cylinder between two corners."""
    vertices, faces = _unit(shape)
    sides = np.subtract(high, low)
    return Solid(vertices * sides + np.asarray(low), faces, np.full(len(faces), np.sort(np.abs(sides))[1]))


def lump(size: ArrayLike, rng: Random) -> Solid:
    """Something soft that stands on the origin: a bag, a cushion, a heap of clothes."""
    vertices, faces = _unit("ball")
    rounded = np.sign(vertices - 0.5) * np.abs(2 * vertices - 1) ** rng.uniform(0.45, 1)
    bumps = np.sin(rounded @ rng.normal(0, 2.2, (3, 4)) + rng.uniform(0, 6, 4)).sum(1, keepdims=True)
    return Solid.of((rounded * (1 + rng.uniform(0.02, 0.1) * bumps) + (0, 0, 0.8)) * np.asarray(size) / 2, faces)


def rod(start: ArrayLike, end: ArrayLike, width: float) -> Solid:
    vertices, faces = _unit("box")
    along = np.subtract(end, start)
    across = np.linalg.svd(along[None])[2][1:] * width
    corners = (vertices - (0.5, 0.5, 0)) @ np.vstack([across, along]) + np.asarray(start)
    return Solid(corners, faces, np.full(len(faces), width))
