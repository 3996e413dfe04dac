"""Brings scans into metres with Z up, near the origin and on a floor at 0, and refuses those that cannot be used."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from roomwright.errors import Refusal, refuse_if
from roomwright.scans.cleaning import cleaned, rough_size
from roomwright.scans.cloud import Cloud
from roomwright.scans.config import CLEANING
from roomwright.scans.frame import Array, bounds
from roomwright.scans.tilt import likelier_ups

SMALLEST, LARGEST = 0.03, 12.0
MOST_POINTS_READ = 300_000


@dataclass(frozen=True)
class Levelling:
    """Level coordinates are the file's, turned by `rotation`, times `scale`, less `origin`."""

    rotation: Array
    scale: float
    origin: Array

    def apply(self, points: Array) -> Array:
        return points @ self.rotation.T * self.scale - self.origin

    def undo(self, points: Array) -> Array:
        return (points + self.origin) / self.scale @ self.rotation


@dataclass(frozen=True)
class LevelScan:
    levelling: Levelling
    cloud: Cloud


def turning_up(up: Sequence[float]) -> Array:
    """The smallest rotation that takes `up` to +z."""
    return np.asarray(Rotation.align_vectors([(0, 0, 1)], [up])[0].as_matrix())


def _size_faults(name: str, points: Array) -> list[str]:
    if len(points) < CLEANING.fewest_points:
        return [f"{name} has {len(points)} usable points; at least {CLEANING.fewest_points} are needed."]
    size = rough_size(points)
    if size == 0:
        return [f"{name} has nearly all its points in one place; pass a scan of an object."]
    if not SMALLEST <= size <= LARGEST:
        return [
            f"{name} would be {size:.3g} m across, and objects must be {SMALLEST:g} to {LARGEST:g} m. What unit is it "
            "in? Pass `units` or `scale`, or crop it to one object."
        ]
    return []


def _shape_faults(name: str, points: Array, cloud: Cloud) -> list[str]:
    size = rough_size(points)
    if (points[:, 2] < -0.1 * size).mean() > 0.05:
        return [
            f"{name} reaches {-points[:, 2].min():.2f} m below the floor; correct `floor` or `up`, or omit `floor`."
        ]
    if len(cloud) < CLEANING.fewest_points:
        return [f"{name} is flat on the floor or scattered, leaving {len(cloud)} points on an object; scan more of it."]
    return []


def _flat_faults(names: Sequence[str], clouds: Sequence[Cloud]) -> list[str]:
    """One measured face, like a wardrobe's front, passes if another scan of the group has depth to lend."""
    flat, faces = list[str](), list[str]()
    for name, cloud in zip(names, clouds, strict=True):
        centred, size = cloud.points - cloud.points.mean(0), rough_size(cloud.points)
        across = np.linalg.eigh(centred.T @ centred)[1][:, 0]
        if np.ptp(centred @ across) < max(4 * cloud.noise, 0.004 * size):
            (faces if cloud.noise > 1e-4 * size else flat).append(name)
    refused = flat + faces * (len(flat + faces) == len(names))
    return [
        f"{name} is flat, so the object's depth cannot be told; add a view from the side or above." for name in refused
    ]


def _lean_faults(names: Sequence[str], clouds: Sequence[Cloud]) -> list[str]:
    leaning = [(name, axes) for name, cloud in zip(names, clouds, strict=True) if len(axes := likelier_ups(cloud))]
    return [
        f"{name} seems to lean: hardly any of it is level or plumb with Z up. Its flat faces suggest `up_vector` "
        f"{' or '.join(str((axis.round(3) + 0.0).tolist()) for axis in axes)}, or the opposite; check the picture. "
        "If it is upright, pass `up` as 'z'."
        for name, axes in leaning[: 2 * len(leaning) > len(names)]
    ]


def _looks_y_up(points: Array) -> bool:
    """It stands on y = 0 and hangs well below z = 0."""
    low, size = bounds(points)[0], rough_size(points)
    return bool(abs(low[1]) < 0.015 * size and low[2] < -0.1 * size)


def _span(points: Array) -> tuple[float, float]:
    low, high = bounds(points)
    return float(low[2]), float(high[2])


def _floor_of(points: Array, spans: Sequence[tuple[float, float]], stated: float | None) -> float:
    """What a scan stands on. The lowest parts are the most often hidden, so its own lowest point is a last resort."""
    bottom, top = _span(points)
    if stated is not None:
        return stated if bottom - stated < 2 * rough_size(points) else bottom
    if -0.02 * top <= bottom < 0.4 * top:
        return 0.0
    return min(low for low, high in spans if abs(high - top) <= 0.05 * (top - bottom))


def manageable(points: Array) -> NDArray[np.integer]:
    """The indices of the finite points, and among a great many, of a random sample."""
    chosen = np.sort(np.random.default_rng(0).choice(len(points), min(len(points), MOST_POINTS_READ), replace=False))
    return chosen[(np.abs(points[chosen]) < 1e15).all(1)]


def level_scans(
    files: Sequence[tuple[str, Array]],
    ups: Sequence[Sequence[float] | None] | None = None,
    scales: Sequence[float] | None = None,
    floor: float | None = None,
) -> list[LevelScan]:
    """Each named set of points levelled and cleaned. `floor` is a height along up, in each file's own units.

    An up of None is taken to be Z, and such scans are refused if they plainly do not stand that way.
    """
    ups, scales = ups or [None] * len(files), scales or [1.0] * len(files)
    uprights = [
        Levelling(turning_up(up or (0, 0, 1)), scale, np.zeros(3)) for up, scale in zip(ups, scales, strict=True)
    ]
    assumed = [index for index, up in enumerate(ups) if up is None]
    names = [name for name, _ in files]
    scans = [upright.apply(points[manageable(points)]) for upright, (_, points) in zip(uprights, files, strict=True)]
    refuse_if(fault for name, points in zip(names, scans, strict=True) for fault in _size_faults(name, points))
    if assumed and all(_looks_y_up(scans[index]) for index in assumed):
        name = names[assumed[0]]
        raise Refusal(f"{name} stands on y = 0 and reaches below z = 0. Is Y up? Pass `up` as 'y' or 'z'.")
    spans = [_span(points) for points in scans]
    levelled, faults = [], []
    for name, points, upright in zip(names, scans, uprights, strict=True):
        height = _floor_of(points, spans, None if floor is None else floor * upright.scale)
        origin = np.append(np.median(points[:, :2], axis=0), height)
        levelled.append(LevelScan(replace(upright, origin=origin), cleaned(points - origin)))
        faults += _shape_faults(name, points - origin, levelled[-1].cloud)
    refuse_if(faults)
    refuse_if(_flat_faults(names, [scan.cloud for scan in levelled]))
    refuse_if(_lean_faults([names[index] for index in assumed], [levelled[index].cloud for index in assumed]))
    return levelled
