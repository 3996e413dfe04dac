"""From a group of level scans to finished meshes: clean, register, sample jointly, fit to the points, and mesh."""

from collections import ChainMap
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from roomwright.catalog.categories import Category
from roomwright.scans.clean_twin import CleanTwin, fitted_twin
from roomwright.scans.cloud import Cloud, dot
from roomwright.scans.clustering import Cluster
from roomwright.scans.colouring import Colours, Paint, palettes, vertex_colours
from roomwright.scans.completion import Completion, completed
from roomwright.scans.config import COLOURING, DOUBTS, SAMPLING, SURFACE, Sampling
from roomwright.scans.decimation import decimated
from roomwright.scans.doubts import Quality
from roomwright.scans.field import Prior
from roomwright.scans.finishing import finished
from roomwright.scans.frame import QUARTER, Array, Mask, bounds
from roomwright.scans.hints import Hints
from roomwright.scans.meshing import Volume, fine_volume, offset_surface
from roomwright.scans.shapes import Shape, distinct_shapes
from roomwright.scans.surfaces import Faces, surface_samples, vertex_normals
from roomwright.scans.transform import RigidTransform

# How far off centre, as a share of the depth, the top fifth of a shape must lie to count as its back.
BACKREST_OFFSET = 0.12

Tick = Callable[[], None]


class Source(IntEnum):
    """Where a vertex comes from: this scan, another instance or the mirror half, or the model alone."""

    OBSERVED = 0
    BORROWED = 1
    GENERATED = 2


@dataclass(frozen=True)
class Scan:
    """One object's cleaned points, with the floor at z = 0, and whatever else is known of it.

    `front` is the heading that its surroundings suggest, and `category` the kind of clean twin to fit.
    """

    cloud: Cloud
    hints: Hints = field(default_factory=Hints)
    paint: Paint | None = None
    front: float | None = None
    category: Category | None = None


@dataclass(frozen=True)
class Options:
    most_faces: int = SURFACE.most_faces
    simplify_error: float = SURFACE.simplify_error
    clean_twin: bool = False
    sampling: Sampling = SAMPLING


@dataclass(frozen=True)
class Reconstruction:
    """A closed mesh that is centred, stands on z = 0 and faces +y, and the `pose` that puts it on its scan.

    Rigid copies have the very same vertices and faces. `sources`, `uncertain` and `colours` are for each vertex.
    `design` numbers the scans of the same design, this one included. `twin` is in the same frame as the vertices.
    `points` are those of the scan that were not clutter.
    """

    vertices: Array
    faces: Faces
    pose: RigidTransform
    sources: NDArray[np.uint8]
    uncertain: Mask
    colours: Colours | None
    quality: Quality
    design: tuple[int, ...]
    twin: CleanTwin | None
    points: Array

    @property
    def placed(self) -> Array:
        return self.pose(self.vertices)


def _front(surface: Array, shape: Shape, scans: Sequence[Scan]) -> int:
    """The quarter turns that put a backrest or headboard behind, or else face the long side that was better seen.

    A room, with its walls and tables, knows better than the shape does.
    """
    stated = [front + each.transform.yaw for n, each in shape.members.items() if (front := scans[n].front) is not None]
    low, high = bounds(surface)
    middle, extent = (low + high) / 2, high - low
    top = ((surface[surface[:, 2] >= high[2] - 0.2 * extent[2]] - middle) / (extent + 1e-9)).mean(0)[:2]
    if stated:
        return int(np.bincount(np.rint(np.array(stated) / QUARTER).astype(int) % 4).argmax())
    if np.abs(top).max() > BACKREST_OFFSET:
        front = -top
    else:
        front = (np.mean([each.placed().points.mean(0) for each in shape.members.values()], 0) - middle)[:2] + 1e-9
        if max(extent[:2]) > 1.15 * min(extent[:2]):
            front[extent[:2].argmax()] = 0
    return int(np.argmax([front[1], -front[0], -front[1], front[0]]))


def _sources(vertices: Array, own: Cloud, shape: Shape, size: float) -> NDArray[np.uint8]:
    sources = np.full(len(vertices), Source.GENERATED, np.uint8)
    for source, cloud in (Source.BORROWED, shape.cloud), (Source.OBSERVED, own):
        sources[cloud.tree.query(vertices, distance_upper_bound=max(DOUBTS.near * size, own.spacing))[0] < np.inf] = (
            source
        )
    return sources


class _Mesher:
    """Makes the one mesh of a shape. `dense` is its finished surface before decimation, on which it is judged."""

    def __init__(
        self, prior: Prior, shape: Shape, completion: Completion, scans: Sequence[Scan], sampling: Sampling
    ) -> None:
        self.shape, self.completion, self.scans, self.size = shape, completion, scans, completion.field.frame.size
        self.volume: Volume = fine_volume(prior, completion.field, completion.points, shape.mirror_axes)
        if (
            self.volume.floating
            and sampling.bases
            and sampling.times
            and (mended := completion.on_drawn_base(prior.seed))
        ):
            self.completion, self.volume = mended, fine_volume(prior, mended.field, mended.points, shape.mirror_axes)
        vertices, self.faces = offset_surface(self.volume)
        vertices = self.volume.origin + self.volume.voxel * finished(vertices, self.faces, self.volume)
        self.dense = Cloud(vertices, vertex_normals(vertices, self.faces), 0.0)
        self.samples = surface_samples(vertices, self.faces, 4000)[0]
        self.paints = {
            number: paint.on(member.scan.cloud, self.size).moved(member.transform)
            for number, member in shape.members.items()
            if (paint := scans[number].paint) is not None
        }

    def uncertain(self, points: Array) -> Mask:
        """Where the samples disagree and nothing was measured."""
        unsure = self.completion.uncertainty(points) > SAMPLING.uncertain_distance * self.size
        unsure[unsure] = self.shape.cloud.tree.query(points[unsure])[0] > 2 * DOUBTS.near * self.size
        return np.asarray(unsure)

    def colours(self, vertices: Array) -> dict[int, Colours]:
        found: dict[int, Colours] = {}
        for numbers in palettes(self.paints):
            colours = vertex_colours(vertices, [self.paints[n] for n in numbers], self.shape.mirror_axes, self.size)
            found |= dict.fromkeys(numbers, colours)
        return found

    def simplified(self, options: Options) -> tuple[Array, Faces]:
        """Edges are kept where the colour changes, or without colours, where measured surface ends."""
        vertices, voxel = self.dense.points, self.volume.voxel
        if self.paints:
            values = COLOURING.edge_weight * next(iter(self.colours(vertices).values())).astype(float)
        else:
            own = next(iter(self.shape.members.values())).placed()
            values = 1.5 * SURFACE.simplify_error * _sources(vertices, own, self.shape, self.size)[:, None]
        vertices, faces = decimated(vertices / voxel, self.faces, options.most_faces, options.simplify_error, values)
        return vertices * voxel, faces

    def quality(self, number: int, own: Cloud) -> Quality:
        gaps, nearest = self.dense.tree.query(own.points[:2000])
        across = np.abs(dot(own.points[:2000] - self.dense.points[nearest], self.dense.normals[nearest]))
        gaps = np.maximum(across, gaps - self.volume.voxel)
        shares = np.bincount(_sources(self.samples, own, self.shape, self.size), minlength=len(Source))
        observed, borrowed, generated = (shares / len(self.samples)).tolist()
        return Quality(
            float(gaps.mean()),
            observed,
            borrowed,
            generated,
            uncertain=float(self.uncertain(self.samples).mean()),
            dropped=1 - len(own) / len(self.scans[number].cloud),
            unexplained=float((gaps > DOUBTS.unexplained_distance * self.size).mean()),
            unfamiliar=float(
                (np.abs(self.completion.chosen.at(own.points)) > DOUBTS.unfamiliar_distance * self.size).mean()
            ),
            base_drawn=self.completion.base_drawn,
            stood=self.volume.stood,
            legs_added=self.volume.legs_added,
        )

    def results(self, options: Options) -> dict[int, Reconstruction]:
        shape, (vertices, faces) = self.shape, self.simplified(options)
        front = _front(self.samples, shape, self.scans)
        middle = (vertices.min(0) + vertices.max(0)) / 2 * (1, 1, 0)
        to_shape, twin = RigidTransform(front * QUARTER, tuple(middle)), None
        if options.clean_twin:
            category = self.scans[min(shape.members)].category
            twin = fitted_twin(self.volume, self.samples, shape.cloud.points, category, front)
            twin = replace(twin, transform=to_shape.inverse().after(twin.transform))
        centred, uncertain, colours = to_shape.inverse()(vertices), self.uncertain(vertices), self.colours(vertices)
        results = {}
        for number, member in shape.members.items():
            own, pose = member.placed(), member.transform.inverse().after(to_shape)
            sources, quality = _sources(vertices, own, shape, self.size), self.quality(number, own)
            points = member.scan.cloud.points
            results[number] = Reconstruction(
                centred, faces, pose, sources, uncertain, colours.get(number), quality, shape.design, twin, points
            )
        return results


def shapes_of(prior: Prior, scans: Sequence[Scan], tick: Tick = lambda: None) -> list[Shape]:
    """The distinct shapes among the scans. It does not depend on the prior's seed."""
    singles = []
    for number, scan in enumerate(scans):
        tick()
        singles.append(Cluster.of_scan(prior, number, scan.cloud))
    return distinct_shapes(prior, singles, tick)


def sets_of(shapes: Sequence[Shape]) -> list[Sequence[Shape]]:
    """Even sets that are small enough to be generated together."""
    parts = np.array_split(np.arange(len(shapes)), -(-len(shapes) // SAMPLING.largest_group))
    return [shapes[part[0] : part[-1] + 1] for part in parts]


def meshes_of(
    prior: Prior, shapes: Sequence[Shape], scans: Sequence[Scan], options: Options, tick: Tick = lambda: None
) -> Iterator[dict[int, Reconstruction]]:
    """Generates one set of shapes together. Then, shape by shape, gives the result for each scan by its number."""
    completions = completed(prior, shapes, [scan.hints for scan in scans], options.sampling)
    for shape, completion in zip(shapes, completions, strict=True):
        tick()
        yield _Mesher(prior, shape, completion, scans, options.sampling).results(options)


def reconstruct(prior: Prior, scans: Sequence[Scan], options: Options | None = None) -> list[Reconstruction]:
    results: dict[int, Reconstruction] = {}
    for shapes in sets_of(shapes_of(prior, scans)):
        results |= ChainMap(*meshes_of(prior, shapes, scans, options or Options()))
    return [results[number] for number in range(len(scans))]
