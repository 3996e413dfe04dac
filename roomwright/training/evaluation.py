"""Scans with known answers, and the paper's measures of a reconstruction against them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import shapely
import trimesh
from scipy.spatial import KDTree

from roomwright.scans.frame import Array, turn
from roomwright.scans.surfaces import Faces, surface_samples
from roomwright.scans.transform import RigidTransform
from roomwright.training import simulate, untidy
from roomwright.training.pieces import Piece
from roomwright.training.raycast import Caster, prepare

SAMPLES = 20_000
NOISE = 0.004


class Score(NamedTuple):
    """Chamfer distance in hundredths of the longest side; normal consistency and F-scores in percent."""

    chamfer: float
    normals: float
    f5: float
    f2: float


@dataclass(frozen=True)
class Truth:
    """A piece's outer surface where it stands, its longest side, and the yaw and shift that put it there."""

    points: Array
    normals: Array
    size: float
    yaw: float
    shift: Array

    def score(self, points: Array, normals: Array) -> Score:
        accuracy, to_truth = KDTree(self.points).query(points)
        coverage, to_result = KDTree(points).query(self.points)
        accuracy, coverage = accuracy * 100 / self.size, coverage * 100 / self.size
        cosines = (normals * self.normals[to_truth]).sum(1), (self.normals * normals[to_result]).sum(1)
        shares = [((accuracy < limit).mean(), (coverage < limit).mean()) for limit in (5, 2)]
        return Score(
            (accuracy.mean() + coverage.mean()) / 2,
            50 * sum(np.abs(cosine).mean() for cosine in cosines),
            *(200 * precision * recall / max(precision + recall, 1e-9) for precision, recall in shares),
        )

    def place(self, points: Array) -> Array:
        """From the shape's own coordinates to where the piece stands."""
        return turn(points * self.size, self.yaw) + self.shift

    def onto(self, other: "Truth") -> RigidTransform:
        """The true motion from this copy of a piece to another."""
        yaw = other.yaw - self.yaw
        return RigidTransform(yaw, tuple(other.shift - turn(self.shift, yaw)))

    def score_mesh(self, vertices: Array, faces: Array) -> Score:
        mesh = trimesh.Trimesh(vertices, faces, process=False)
        points, which = trimesh.sample.sample_surface(mesh, SAMPLES, seed=0)[:2]
        return self.score(points, mesh.face_normals[which])


def stands(vertices: Array, faces: Faces) -> bool:
    """Whether the centre of a mesh's surface is over the convex hull of its vertices within 1 cm of the floor."""
    feet, centre = vertices[vertices[:, 2] < 0.01, :2], surface_samples(vertices, faces, 2000)[0].mean(0)
    return bool(shapely.MultiPoint(feet).convex_hull.contains(shapely.Point(centre[:2])))


class Subject:
    """A piece that can be stood anywhere on the floor and scanned."""

    def __init__(self, piece: Piece, seed: int = 0) -> None:
        caster = Caster(piece.mesh)
        self.piece, self.caster = piece, caster
        self.shape = prepare(caster, piece.identity, piece.family, procedural=False, seed=seed, views=24, pixels=80)
        self.surface = caster.outer_surface(SAMPLES, seed)

    def scan(
        self, rng: simulate.Random, beside: "Subject | None" = None, pose: tuple[float, float, float] | None = None
    ) -> tuple[Array, Truth]:
        """A partly hidden, noisy scan at `pose` (x, y, yaw), by default a random one.

        With `beside`, the crop also catches strays, floor and the edge of that piece.
        """
        parts = [simulate.partial_scan(self.shape, rng)]
        if beside:
            parts.append(simulate.strays(parts[0], rng, 0.02))
            parts.append(simulate.floor_scrap(self.shape, rng, len(parts[0]) // 6))
            parts.append(simulate.neighbour_scrap(self.shape, beside.shape, rng, len(parts[0]) // 10))
        return self.placed(np.concatenate(parts), rng, pose)

    def untidy_scan(self, rng: simulate.Random, beside: "Subject") -> tuple[Array, Truth]:
        """A scan with a real sensor's faults, and with clutter that includes parts of `beside`."""
        points = untidy.with_drift(untidy.with_losses(simulate.partial_scan(self.shape, rng), rng), rng)
        return self.placed(np.concatenate([points, untidy.clutter(self.shape, points, lambda: beside.shape, rng)]), rng)

    def opposite_scans(self, rng: simulate.Random) -> list[tuple[Array, Truth]]:
        """Two copies, each seen in one view with things in the way, from opposite sides."""
        start = rng.random()
        return [self.placed(simulate.sweep(self.shape, rng, around=[at]).points, rng) for at in (start, start + 0.5)]

    def placed(
        self, points: Array, rng: simulate.Random, pose: tuple[float, float, float] | None = None
    ) -> tuple[Array, Truth]:
        """Points in the shape's own coordinates, made noisy and moved with the piece to `pose`."""
        x, y, yaw = pose or rng.uniform((-3, -3, 0), (3, 3, 2 * np.pi))
        size, shift = self.shape.metres, np.array([x, y, 0.0])
        truth = Truth(turn(self.surface[0] * size, yaw) + shift, turn(self.surface[1], yaw), size, yaw, shift)
        return truth.place(simulate.with_noise(points, rng, NOISE)), truth
