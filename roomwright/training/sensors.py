"""What real scanners do to a surface, as functions on points. Every simulator of scans shares them.

Points are [n, 3] in metres with Z up and the floor at 0. A fault either moves the points or gives a mask of those kept,
so that labels can follow. `degraded` applies all the faults of one `Sensor`.
"""

from dataclasses import dataclass

import numpy as np

from roomwright.scans.frame import Array, Mask

Random = np.random.Generator
Range = tuple[float, float]


@dataclass(frozen=True)
class Sensor:
    """A kind of scanner. Each scan draws its own value from every range; lengths are in metres."""

    name: str
    noise: Range  # deviation of a point from the surface
    smoothing: Range  # radius over which meshing rounds edges off
    warp: Range  # deviation of the slow bending that tracking errors leave
    drift: Range  # deviation between two passes over a surface, which doubles it
    holes: Range  # share of the surface that returns nothing, in patches
    thinnest: Range  # legs and rails thinner than this are lost
    strays: Range  # share of points that lie on no surface


HANDHELD = Sensor("handheld", (0.002, 0.012), (0, 0.03), (0.003, 0.02), (0, 0.02), (0, 0.12), (0, 0.035), (0, 5e-4))
PHONE = Sensor("phone", (0.001, 0.006), (0.02, 0.05), (0.003, 0.02), (0, 0.015), (0, 0.06), (0.01, 0.05), (0, 2e-4))
HEADSET = Sensor("headset", (0, 0.003), (0.03, 0.08), (0.002, 0.012), (0, 0.004), (0, 0.1), (0.03, 0.08), (0, 0))
LASER = Sensor("laser", (0.002, 0.015), (0, 0), (0, 0.003), (0, 0.012), (0, 0.04), (0, 0), (1e-4, 2e-3))
SENSORS = {sensor.name: sensor for sensor in (HANDHELD, PHONE, HEADSET, LASER)}


def smooth_noise(points: Array, wavelength: float, rng: Random, channels: int = 1) -> Array:
    """A random field [n, channels] of unit variance that varies over about `wavelength`: a sum of plane waves."""
    waves = 10
    frequencies = (rng.normal(size=(3, waves)) * 2 * np.pi / (wavelength * np.sqrt(3))).astype(np.float32)
    phases = points.astype(np.float32) @ frequencies + rng.uniform(0, 2 * np.pi, waves).astype(np.float32)
    return np.asarray(np.sin(phases) @ (rng.choice([-1, 1], (waves, channels)) * np.sqrt(2 / waves)).astype(np.float32))


def warped(points: Array, deviation: float, rng: Random) -> Array:
    """Bent over several metres, with a ripple a fifth as high over half a metre."""
    return points + deviation * (smooth_noise(points, 6.0, rng, 3) + 0.2 * smooth_noise(points, 0.6, rng, 3))


def doubled(points: Array, deviation: float, rng: Random) -> Array:
    """Where a second pass overlaps the first, half of the points are shifted as one."""
    second = (smooth_noise(points, 2.0, rng)[:, 0] > 0) & (rng.random(len(points)) < 0.5)
    return np.asarray(points + second[:, None] * rng.normal(0, deviation, 3))


def smoothed(points: Array, radius: float) -> Array:
    """Each point at the mean of its neighbours within `radius`, which rounds edges and shrinks thin parts."""
    from scipy.spatial import KDTree  # not at the top: fitting the reconstruction model needs no scipy

    if radius <= 0 or len(points) < 2:
        return points
    cells = np.floor(points / (0.6 * radius)).astype(np.int64)
    sample = points[np.unique(cells @ (2**40, 2**20, 1), return_index=True)[1]]
    distances, nearest = KDTree(sample, balanced_tree=False).query(points, 10, distance_upper_bound=1.5 * radius)
    weights = np.exp(-((distances / radius) ** 2))
    return np.asarray(np.einsum("nk,nki->ni", weights, sample[nearest % len(sample)]) / weights.sum(1, keepdims=True))


def outside_holes(points: Array, share: float, rng: Random) -> Mask:
    """False on patches, from a hand's breadth to a metre across, that cover `share` of the points."""
    field = smooth_noise(points, rng.uniform(0.4, 1.6), rng)[:, 0] + 0.3 * smooth_noise(points, 0.2, rng)[:, 0]
    return np.asarray(field >= np.quantile(field, share))


def outside_thin_parts(points: Array, thinnest: float) -> Mask:
    """False on legs and rails thinner than `thinnest`: where the points within a hand's breadth lie along a line.

    For points alone. A simulator that has the mesh does better to leave such parts out before it casts rays.
    """
    from scipy.spatial import KDTree

    if thinnest <= 0 or len(points) < 2:
        return np.ones(len(points), bool)
    sample = points[np.unique(np.floor(points / 0.025).astype(np.int64) @ (2**40, 2**20, 1), return_index=True)[1]]
    distances, nearest = KDTree(sample).query(points, 20, distance_upper_bound=0.1)
    weights = np.isfinite(distances) / np.isfinite(distances).sum(1, keepdims=True)
    around = sample[nearest % len(sample)]
    offsets = around - np.einsum("nk,nki->ni", weights, around)[:, None]
    spreads = np.linalg.eigvalsh((offsets * weights[..., None]).transpose(0, 2, 1) @ offsets)
    return np.asarray(np.sqrt(12 * spreads[:, 1].clip(0)) >= thinnest)  # a strip of width w has variance w^2 / 12


def with_strays(points: Array, share: float, rng: Random) -> tuple[Array, Mask]:
    """The points with `share` of them thrown off the surface, and which those are."""
    stray = rng.random(len(points)) < share
    moved = points.copy()
    moved[stray] += rng.normal(0, 0.15, (stray.sum(), 3))
    return moved, stray


def degraded(points: Array, sensor: Sensor, rng: Random, *, lose_thin_parts: bool = True) -> tuple[Array, Mask]:
    """Exact surface points as `sensor` would give them, and the mask [n] of the given points that they came from."""
    kept = outside_holes(points, rng.uniform(*sensor.holes), rng)
    if lose_thin_parts:
        kept &= outside_thin_parts(points, rng.uniform(*sensor.thinnest))
    radius = rng.uniform(*sensor.smoothing)
    seen = smoothed(points[kept], radius if radius > 0.02 else 0)
    seen = warped(doubled(seen, rng.uniform(*sensor.drift), rng), rng.uniform(*sensor.warp), rng)
    seen = seen + rng.normal(0, rng.uniform(*sensor.noise), seen.shape)
    return with_strays(seen, rng.uniform(*sensor.strays), rng)[0], kept
