"""The methods that the reconstruction benchmark compares. Each gives a score for the first scan of a group."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree
from skimage.measure import marching_cubes

from roomwright.scans.borrow import Design, designs
from roomwright.scans.clean import cleaned
from roomwright.scans.cloud import Cloud, dot
from roomwright.scans.field import Field, Prior
from roomwright.scans.frame import FALLOFF, Array, Frame, facing_yaw, square_yaw
from roomwright.scans.reconstruct import completions, first_look, reconstruct
from roomwright.scans.surface import closed_mesh, sharpened
from roomwright.scans.transform import RigidTransform
from roomwright.training.evaluation import Score, Truth

GUESSES = 4


class NoModel:
    """Stands in for the model, and guesses nothing but a thin shell behind the points."""

    def complete(self, scans: Sequence[Array], yaws: Sequence[float], guesses: int) -> list[Field]:
        return [self._shell(points, yaw) for points, yaw in zip(scans, yaws, strict=True)]

    def _shell(self, points: Array, yaw: float, side: int = 56) -> Field:
        frame, cloud = Frame.around(points, yaw, 0.1), Cloud.fitted(points)
        outwards = np.sign(dot(cloud.normals, points - points.mean(0) * (1, 1, 0.5)))[:, None] * cloud.normals
        nodes = frame.to_world((np.indices((side,) * 3).reshape(3, -1).T + 0.5) / side)
        half, falloff = 0.012 * frame.size, FALLOFF * frame.size
        distances = KDTree(points - half * outwards).query(nodes, eps=0.2, distance_upper_bound=3 * falloff)[0] - half
        return Field(frame, falloff * np.tanh(distances / falloff).reshape((side,) * 3).astype(np.float32))


@dataclass(frozen=True, eq=False)
class Scan:
    """A scan with its answer. What is worked out from it alone is kept, since it serves in many groups."""

    prior: Prior
    number: int
    points: Array
    truth: Truth

    @cached_property
    def cloud(self) -> Cloud:
        return cleaned(self.points)

    @cached_property
    def single(self) -> Design:
        return first_look(self.prior, self.number, self.cloud)

    @cached_property
    def _motions(self) -> dict[int, RigidTransform]:
        return {self.number: RigidTransform()}

    def motion_of(self, other: "Scan") -> RigidTransform:
        """The best fit of another scan on this one, whether or not it is of the same piece."""
        if other.number not in self._motions:
            self._motions[other.number] = self.single.match(other.single).transform
        return self._motions[other.number]


def _score_points(truth: Truth, points: Array) -> Score:
    return truth.score(points, Cloud.fitted(points).normals)


def unchanged(group: Sequence[Scan]) -> Score:
    return _score_points(group[0].truth, group[0].points)


def aligned(group: Sequence[Scan]) -> Score:
    """Every scan's points laid on the first, with no check that they belong."""
    return _score_points(group[0].truth, np.concatenate([group[0].motion_of(scan)(scan.points) for scan in group]))


def coupled(group: Sequence[Scan], prior: Prior | None = None) -> Score:
    """The model's own surface. The partners are turned to face as the first does, and lend no points."""
    first = group[0]
    yaw = facing_yaw(first.cloud.points, square_yaw(first.cloud.points))
    yaws = [yaw - first.motion_of(scan).yaw for scan in group]
    field = sharpened((prior or first.prior).complete([scan.cloud.points for scan in group], yaws, GUESSES)[0])
    vertices, faces, *_ = marching_cubes(field.distances, max(0.0, field.distances.min() + 1e-3))
    return first.truth.score_mesh(field.frame.to_world((vertices + 0.5) / len(field.distances)), faces)


def uncoupled(group: Sequence[Scan], prior: Prior | None = None) -> Score:
    return coupled(group[:1], prior)


def default(group: Sequence[Scan]) -> Score:
    """The steps of `reconstruct`, meshing only the first scan."""
    first = group[0]
    (design,) = (d for d in designs(first.prior, [scan.single for scan in group]) if first.number in d.members)
    complete = completions(first.prior, design)[first.number]
    return first.truth.score_mesh(*closed_mesh(complete.field, complete.cloud))


def independent(group: Sequence[Scan]) -> Score:
    return default(group[:1])


def rigid(group: Sequence[Scan]) -> Score:
    """The paper's FM-align: every scan laid on the first by its true pose, and the heap taken as one scan."""
    first = group[0]
    heap = np.concatenate([scan.truth.onto(first.truth)(scan.points) for scan in group])
    return default([Scan(first.prior, first.number, heap, first.truth)])


def without_model(group: Sequence[Scan]) -> Score:
    result = reconstruct(NoModel(), [scan.cloud for scan in group])[0]
    return group[0].truth.score_mesh(result.vertices, result.faces)
