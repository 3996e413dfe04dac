"""From a generated shape and the measured points to a fine distance volume, and from that to one closed mesh."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree
from skimage.measure import marching_cubes

from roomwright.scans.config import SURFACE
from roomwright.scans.field import Field, Prior
from roomwright.scans.frame import FALLOFF, Array, bounds
from roomwright.scans.support import is_stable, stood_up
from roomwright.scans.surfaces import Faces, is_closed

MARGIN = 4  # voxels of air on every side
FAR = 3.0  # the distance, in voxels, at which a volume levels off


@dataclass(frozen=True)
class Volume:
    """Signed distances, in voxels, on a grid of cubes of side `voxel` metres whose first is centred at `origin`.

    The floor lies just below level MARGIN. `stood` and `legs_added` are as in `doubts.Quality`.
    It is `floating` if its body ended far above the floor, and only rods or added legs hold it up.
    """

    distances: Array
    origin: Array
    voxel: float
    stood: bool
    legs_added: bool
    floating: bool = False

    def at(self, places: Array) -> Array:
        """The distance at places [n, 3] that are given in voxels."""
        return np.asarray(ndimage.map_coordinates(self.distances, places.T, order=1, cval=FAR))


def _grid(field: Field, points: Array, mirror_axes: tuple[int, ...]) -> tuple[Array, float, tuple[int, ...]]:
    """The origin, voxel and shape of a grid that holds the shape, and is symmetric where the shape is."""
    solid = np.argwhere(field.distances < 0.4 * FALLOFF * field.frame.size)
    extent = np.concatenate([field.frame.to_world((solid + 0.5) / len(field.distances)), bounds(points)])
    low, high, voxel = extent.min(0), extent.max(0), SURFACE.voxel * field.frame.size
    for axis in mirror_axes:
        high[axis] = max(high[axis], -low[axis])
        low[axis] = -high[axis]
    low[2] = 0
    shape = np.ceil((high - low) / voxel).astype(int) + 2 * MARGIN
    origin = (low + high) / 2 - voxel * (shape - 1) / 2
    origin[2] = (0.5 - MARGIN) * voxel
    return origin, voxel, tuple(shape)


def _bridge(volume: Array, start: Array, end: Array) -> None:
    """Adds a round rod between two places."""
    low = (np.minimum(start, end) - 3).astype(int).clip(0)
    box = volume[tuple(slice(first, int(last) + 4) for first, last in zip(low, np.maximum(start, end), strict=True))]
    offsets, way = np.indices(box.shape).transpose(1, 2, 3, 0) + low - start, end - start
    along = (offsets @ way / (way @ way)).clip(0, 1)
    np.minimum(box, np.linalg.norm(offsets - along[..., None] * way, axis=-1) - SURFACE.bridge_radius, out=box)


def _in_one_piece(volume: Array, places: Array) -> tuple[Array, bool]:
    """Joins the parts that a short gap has cut off, and drops other loose ones. `places` are the measured points.

    Also says whether a long rod was needed.
    """
    labels, count = ndimage.label(volume < SURFACE.offset)
    if count < 2:
        return volume, False
    sizes = np.bincount(labels.ravel())
    sizes[0] = 0
    cells = np.rint(places).astype(int).clip(0, np.array(volume.shape) - 1)
    measured = np.bincount(labels[tuple(cells.T)], minlength=len(sizes)) / len(places)
    skin = np.argwhere((labels > 0) & (volume > SURFACE.offset - 1.5))
    owners, joined = labels[tuple(skin.T)], [int(sizes.argmax())]
    worthy = (sizes > SURFACE.smallest_part * sizes.max()) | ((measured > 0.002) & (sizes > 20))
    # A fragment on the floor is the foot of a leg whose middle is missing.
    worthy[np.unique(labels[:, :, MARGIN])] |= sizes[np.unique(labels[:, :, MARGIN])] > 30
    loose = [int(label) for label in np.flatnonzero(worthy) if label != joined[0] and (owners == label).any()]
    covered = np.flip(np.logical_or.accumulate(np.flip(labels == joined[0], 2), 2), 2)
    underneath = np.bincount(labels[covered], minlength=len(sizes)) > 0.6 * sizes
    essential = (measured > 0.1) | (sizes > 0.25 * sizes.max()) | (underneath & (measured > 0.005))
    longest = 0.0
    while loose:
        tree, gaps = KDTree(skin[np.isin(owners, joined)], balanced_tree=False), []
        for label in loose:
            starts = skin[owners == label]
            lengths, ends = tree.query(starts, eps=0.1)
            gaps.append((lengths.min(), label, starts[lengths.argmin()], tree.data[ends[lengths.argmin()]]))
        # A large part is the object's own however far off it is, and so is a measured one underneath it.
        near = [gap for gap in gaps if gap[0] < SURFACE.longest_bridge or essential[gap[1]]]
        if not near:
            break
        for length, label, start, end in near:
            if length < max(SURFACE.longest_bridge, min(gap[0] for gap in near) + 1):
                _bridge(volume, start, end)
                longest = max(longest, length)
                joined.append(label)
                loose.remove(label)
    dropped = np.ones(len(sizes), bool)
    dropped[[0, *joined]] = False
    volume[dropped[labels]] = SURFACE.offset + 0.5
    return volume, longest >= SURFACE.longest_bridge


def fine_volume(prior: Prior, field: Field, points: Array, mirror_axes: tuple[int, ...] = ()) -> Volume:
    """A solid in one piece that stands on z = 0. The field's frame has a yaw of 0."""
    origin, voxel, shape = _grid(field, points, mirror_axes)
    first, falloff = (origin - field.frame.low) / field.spacing - 0.5, FALLOFF * field.frame.size
    coarse = ndimage.affine_transform(
        field.distances / falloff, np.diag(voxel / field.spacing), first, shape, order=1, cval=1.0
    )
    places = (points - origin) / voxel
    volume = prior.refine(coarse, places).clip(-FAR, FAR)
    for axis in mirror_axes:
        volume = (volume + np.flip(volume, axis)) / 2
    volume = np.pad(volume[2:-2, 2:-2, MARGIN:-2], ((2, 2), (2, 2), (MARGIN, 2)), constant_values=FAR)
    if volume.min() >= SURFACE.offset:  # nothing like furniture: all that can be kept is a skin round the points
        volume[tuple(np.rint(places).astype(int).clip(MARGIN, np.array(shape) - 3).T)] = -1
        volume = ndimage.minimum_filter(volume, 2)
    pieces, _ = ndimage.label(volume < SURFACE.offset)
    body = pieces == np.bincount(pieces.ravel())[1:].argmax() + 1
    clearance = int(body.max((0, 1)).argmax()) - MARGIN
    volume, has_rods = _in_one_piece(volume, places)
    stood = is_stable(volume < SURFACE.offset, np.arange(shape[2]) <= MARGIN + 1)
    volume, legs_added = stood_up(volume, MARGIN)
    for axis in mirror_axes:
        volume = np.minimum(volume, np.flip(volume, axis))
    volume = np.pad(volume[1:-1, 1:-1, 1:-1], 1, constant_values=FAR)
    volume[:, :, :MARGIN] = FAR
    air, _ = ndimage.label(volume >= SURFACE.offset)
    volume[(air > 0) & (air != air[0, 0, 0])] = -1
    return Volume(volume, origin, voxel, stood, legs_added, clearance > SURFACE.floating and (has_rods or legs_added))


def offset_surface(volume: Volume) -> tuple[Array, Faces]:
    """The closed surface SURFACE.offset outside the solid, with vertices in voxels and outward faces."""
    level = volume.distances - SURFACE.offset
    for least in (0.03, 0.1, 0.3, 1.0):
        # A value at zero would put several vertices in one place, and readers that merge them would open the mesh.
        separated = np.where(level < 0, np.minimum(level, -least), np.maximum(level, 1.01 * least))
        vertices, faces, *_ = marching_cubes(separated, 0.0)
        if is_closed(faces):
            break
    else:  # The classic table never leaves an edge with four faces, at some cost to thin parts.
        vertices, faces, *_ = marching_cubes(separated, 0.0, method="lorensen")
    return vertices.astype(float), faces
