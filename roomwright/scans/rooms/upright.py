"""Which way is up in a room scan, what its unit is, and how to turn it so that its walls run along the axes."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

from roomwright.errors import Refusal
from roomwright.scans.cloud import unit
from roomwright.scans.frame import QUARTER, Array, Mask, thinned
from roomwright.scans.level import Levelling
from roomwright.scans.rooms.voxels import Surface, components, evened

FEWEST_POINTS, SAMPLE = 2000, 250_000
STEPS_IN_HEIGHT = 36
AXES = {"z": (0, 0, 1), "y": (0, 1, 0), "-y": (0, -1, 0), "-z": (0, 0, -1), "x": (1, 0, 0), "-x": (-1, 0, 0)}
METRES = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254, "ft": 0.3048}
# The heights of a scan, in its own numbers, that only one unit explains.
TELLING_HEIGHTS = {"m": (1.0, 6.5), "cm": (200, 450), "mm": (1800, 20_000)}
LOWEST, HIGHEST, WIDEST = 0.8, 30.0, 200.0
MOST_LEAN = np.radians(25)  # between a stated up and the floor's normal
NOT_A_ROOM = "That is if it is a room. Give a scan of one object to reconstruct_group, as it is."


@dataclass(frozen=True)
class Stance:
    """One way up for a scan: the heights of its floor and top, and from 0 to 1 how well its contents stand that way."""

    up: Array
    floor: float
    top: float
    merit: float = 0.0

    @property
    def height(self) -> float:
        return self.top - self.floor


def _sample(points: Array) -> tuple[Array, Surface, float]:
    """The middle of a scan, an even sample about that middle, and the sample's spacing."""
    if len(points) > SAMPLE:
        points = points[np.random.default_rng(0).integers(len(points), size=SAMPLE)]
    points = points[(np.abs(points) < 1e15).all(1)]
    if len(points) < FEWEST_POINTS:
        raise Refusal(f"path: the scan has {len(points):,} usable points, and a room needs {FEWEST_POINTS:,}.")
    middle = np.median(points, axis=0)
    reach = np.linalg.norm(points := points - middle, axis=1)
    points = points[reach <= 4 * np.percentile(reach, 90)]
    sides = np.ptp(np.percentile(points @ np.linalg.eigh(np.cov(points.T))[1], [1, 99], axis=0), axis=0)
    if sides.min() <= 1e-3 * sides.max():
        raise Refusal("path: the scan is flat or all in one place, so it is not of a room.")
    step = max(sides.min() / STEPS_IN_HEIGHT, sides.max() / 400)
    surface = Surface.fitted(evened(points, step))
    return middle, surface[surface.reach < 4 * np.median(surface.reach)], step


def _plane_normals(surface: Surface) -> list[Array]:
    """The few directions that most of the flat surface faces."""
    normals = thinned(surface.normals[surface.roughness < 0.25], 6000)
    found, fewest = list[Array](), max(0.02 * len(normals), 20)
    while len(found) < 5 and len(normals) > fewest:
        trials = thinned(normals, 300)
        best = trials[(np.abs(trials @ normals.T) > 0.99).sum(1).argmax()]
        for _ in range(3):
            alike = normals[np.abs(normals @ best) > 0.98]
            best = unit(np.sign(alike @ best) @ alike)
        if len(alike) < fewest:
            break
        found.append(best)
        normals = normals[np.abs(normals @ best) < 0.9]
    return found


def _stance(surface: Surface, up: Array, step: float) -> Stance:
    """The floor is the lowest of the large planes that face `up`."""
    heights = surface.points @ up
    facing = heights[(np.abs(surface.normals @ up) > 0.95) & (surface.roughness < 0.3)]
    counts = ndimage.convolve1d(np.bincount(((facing - facing.min()) / step).astype(int)), [1, 1, 1], mode="constant")
    lowest = facing.min() + step * (np.argmax(counts > 0.2 * counts.max()) + 1)
    floor = np.median(facing[np.abs(facing - lowest) <= 2.5 * step])
    return Stance(up, float(floor), float(np.percentile(heights, 99.5)))


def _contents(surface: Surface, stances: list[Stance], step: float) -> Mask:
    """What is well inside the planes that bound the scan, less the inner walls, which span it from side to side."""
    inside = np.all([surface.points @ stance.up > stance.floor + 1.5 * step for stance in stances], axis=0)
    for stance in stances:
        facing = np.flatnonzero(inside & (np.abs(surface.normals @ stance.up) > 0.95))
        pairs = surface[facing].tree.query_pairs(2.5 * step, output_type="ndarray")
        planes = components(len(facing), pairs)
        for plane in np.flatnonzero(np.bincount(planes) > 2 * STEPS_IN_HEIGHT):
            own = facing[planes == plane]
            if any(np.ptp(surface.points[own] @ other.up) > 0.85 * other.height for other in stances):
                inside[surface.tree.query(surface.points[own], 12)[1].ravel()] = False
    return np.asarray(inside)


def _merit(contents: Surface, stance: Stance, step: float) -> float:
    """Furniture reaches down to the floor and leaves the top of the room empty."""
    heights = (contents.points @ stance.up - stance.floor) / stance.height
    things = components(len(contents), contents.tree.query_pairs(2.2 * step, output_type="ndarray"))
    lowest = np.full(things.max() + 1, np.inf)
    np.minimum.at(lowest, things, heights * stance.height)
    weights = np.bincount(things) ** 0.5 * (np.bincount(things) >= 15)
    standing = weights[lowest < 4 * step].sum() / (weights.sum() + 1e-9)
    return float(standing * (heights < 0.55).mean())


def _spoken(up: Array) -> str:
    name = max(AXES, key=lambda axis: up @ AXES[axis])
    return f"up: {name!r}" if up @ AXES[name] > np.cos(MOST_LEAN) else f"up_vector: {(np.round(up, 2) + 0).tolist()}"


def _chosen_stance(surface: Surface, step: float, up: Array | None) -> Stance:
    stances = [_stance(surface, way * normal, step) for normal in _plane_normals(surface) for way in (1, -1)]
    stances = [stance for stance in stances if (surface.points @ stance.up > stance.floor - 2 * step).mean() > 0.75]
    if up is not None:
        stances = [stance for stance in stances if stance.up @ up > np.cos(MOST_LEAN)]
    if not stances:
        raise Refusal(f"path: the scan shows no flat floor{' that way up' * (up is not None)}. {NOT_A_ROOM}")
    if up is not None:
        return max(stances, key=lambda stance: stance.up @ up)
    contents, narrowest = surface[_contents(surface, stances, step)], min(stance.height for stance in stances)
    if len(contents) > 0.01 * len(surface):
        # Furniture also backs on walls, but few rooms are much higher than they are wide.
        stances = [replace(s, merit=_merit(contents, s, step) * min(1.2 * narrowest / s.height, 1)) for s in stances]
    best, *others = sorted(stances, key=lambda stance: -stance.merit)
    # Z up is the default, which holds if a room is no higher than it is wide and nothing speaks against it.
    for default in (stance for stance in stances if stance.up[2] > np.cos(MOST_LEAN)):
        squat = default.height < 1.1 * narrowest
        if (default is best and best.merit > 0.55) or (squat and default.merit > 0.5 * best.merit - 0.05):
            return default
    if best.merit > 0.55 and all(best.merit > 1.5 * other.merit for other in others):
        return best
    likely = sorted(stances, key=lambda stance: (-round(stance.merit, 1), stance.height))[:2]
    options = " or ".join(_spoken(stance.up) for stance in likely)
    raise Refusal(f"Which way is up? The scan does not settle it. The likeliest are {options}. {NOT_A_ROOM}")


def _scale(height: float, stated: float | None) -> float:
    if stated is not None:
        if not LOWEST <= height * stated <= HIGHEST:
            raise Refusal(
                f"units: the scan would be {height * stated:.3g} m high, and a room must be {LOWEST:g} to "
                f"{HIGHEST:g} m. Check units, scale and up."
            )
        return stated
    for name, (low, high) in TELLING_HEIGHTS.items():
        if low <= height <= high:
            return METRES[name]
    options = [f"{name!r} makes that {height * m:.1f} m" for name, m in METRES.items() if LOWEST < height * m < HIGHEST]
    facts = "; ".join([f"It is {height:.4g} units high", *options])
    raise Refusal(f"What unit is the scan in? {facts}. Pass units, or scale (metres in one unit). {NOT_A_ROOM}")


def _floor_plane(surface: Surface, stance: Stance, step: float) -> tuple[Array, float]:
    up, height = stance.up, stance.floor
    flat = surface.points[(np.abs(surface.normals @ up) > 0.95) & (surface.roughness < 0.3)]
    for band in (1.5, 0.8, 0.4):
        if len(near := flat[np.abs(flat @ up - height) < band * step]) >= 20:
            normal = np.linalg.eigh(np.cov(near.T))[1][:, 0]
            up = normal * np.sign(normal @ up) if abs(normal @ up) > 0.99 else up
            height = float(near.mean(0) @ up)
    return up, height


def _wall_yaw(normals: Array) -> float:
    """The smallest turn that squares the most wall with the axes."""
    turns = np.exp(4j * np.arctan2(normals[:, 1], normals[:, 0]))[np.abs(normals[:, 2]) < 0.15]
    trials = np.exp(2j * np.pi * np.arange(90) / 90)
    best = trials[np.argmax([(np.abs(turns - trial) < 0.2).sum() for trial in trials])]
    for reach in (0.3, 0.2, 0.15):
        best = np.exp(1j * np.angle(turns[np.abs(turns - best) < reach].sum()))
    return float(np.angle(best) / 4 % QUARTER + QUARTER / 2) % QUARTER - QUARTER / 2


def upright(points: Array, up: Array | None, scale: float | None) -> tuple[Levelling, list[str]]:
    """The way to metres with the floor at z = 0 and the scan near the origin, and what had to be worked out."""
    middle, surface, step = _sample(points)
    stance = _chosen_stance(surface, step, None if up is None else unit(up))
    metres = _scale(stance.height, scale)
    if (width := np.ptp(surface.points, axis=0).max() * metres) > WIDEST:
        raise Refusal(f"path: the scan is {width:,.0f} m across and the limit is {WIDEST:g} m. Crop it to a room.")
    normal, floor = _floor_plane(surface, stance, step)
    axis = max(AXES, key=lambda name: normal @ AXES[name])
    # The nearest axis is stood up first, so that a slight tilt cannot swing the room round.
    stood = Rotation.align_vectors([AXES["z"]], [AXES[axis]])[0]
    rotation = Rotation.align_vectors([AXES["z"]], [stood.apply(normal)])[0] * stood
    yaw = _wall_yaw(rotation.apply(surface.normals[surface.roughness < 0.2]))
    matrix = (Rotation.from_rotvec([0, 0, -yaw]) * rotation).as_matrix()
    tilt = np.degrees(np.arccos(np.clip(normal @ AXES[axis], 0, 1)))
    notes = [f"{axis} is up"] * (up is None and axis != "z") + [f"levelled by {tilt:.0f} deg"] * int(tilt >= 1)
    notes += [f"read in {name}" for name, m in METRES.items() if scale is None and m == metres != 1]
    notes += [f"turned {-np.degrees(yaw):.0f} deg to square the walls"] * int(abs(yaw) > 0.02)
    return Levelling(matrix, metres, metres * (matrix @ middle + (0, 0, floor))), notes
