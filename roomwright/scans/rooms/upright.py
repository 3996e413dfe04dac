"""Which way is up in a room scan, what its unit is, and how to turn it so that its walls run along the axes."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

from roomwright.errors import Refusal
from roomwright.scans.cloud import unit
from roomwright.scans.frame import QUARTER, Array, thinned
from roomwright.scans.level import Levelling
from roomwright.scans.rooms.votes import HIGHEST, Voter
from roomwright.scans.rooms.voxels import Surface, evened

FEWEST_POINTS, SAMPLE = 2000, 250_000
STEPS_IN_HEIGHT = 36
AXES = {"z": (0, 0, 1), "y": (0, 1, 0), "-y": (0, -1, 0), "-z": (0, 0, -1), "x": (1, 0, 0), "-x": (-1, 0, 0)}
METRES = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254, "ft": 0.3048}
# The heights of a scan, in its own numbers, that only one unit explains.
TELLING_HEIGHTS = {"m": (1.0, 6.5), "cm": (200, 450), "mm": (1800, 20_000)}
LOWEST, TALLEST, WIDEST, USUAL_HEIGHT = 0.8, 30.0, 200.0, 2.6
# In log odds: what a hint adds, what Z gets for want of one, what the winner needs, and by how much it must lead.
HINT_ODDS, Z_UP_ODDS, LEAST_ODDS, LEAST_LEAD = 2.0, 0.8, -0.5, 0.8
TALLNESS_COST = 1.0  # few rooms are much higher than they are wide
MOST_LEAN = np.radians(25)  # between a stated up and the floor's normal
NOT_A_ROOM = "That is if it is a room. Give a scan of one object to reconstruct_group, as it is."


@dataclass(frozen=True)
class Stance:
    """One way up for a scan, with the heights of its floor and top."""

    up: Array
    floor: float
    top: float

    @property
    def height(self) -> float:
        return self.top - self.floor


def _sample(points: Array) -> tuple[Array, Array, Surface, float]:
    """The middle of a scan; a random and an even sample of it, about that middle; and the even one's spacing."""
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
    return middle, points, surface[surface.reach < 4 * np.median(surface.reach)], step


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


def _stance(surface: Surface, up: Array, step: float) -> Stance | None:
    """The floor is the lowest of the large planes that face `up`, unless the walls stand on a higher one.

    That is so when the ground outside was seen through a window. There is no floor if much stands below the plane.
    """
    heights, facing = surface.points @ up, np.abs(surface.normals @ up)
    is_flat, is_wall = (facing > 0.95) & (surface.roughness < 0.3), facing < 0.3
    if not (is_flat.any() and is_wall.any()):
        return None
    across = surface.points @ np.linalg.svd(up[None])[2][1:].T @ [(1, 0, 0.7, 0.7), (0, 1, 0.7, -0.7)]
    ends = np.percentile(across[is_wall], [0.5, 99.5], axis=0)
    indoors = ((across > ends[0] - step) & (across < ends[1] + step)).all(1)
    is_flat &= indoors | ((is_flat & indoors).sum() < 0.1 * is_wall.sum())
    levels = ((heights - heights.min()) / step).astype(int)
    planes, walls = (np.bincount(levels[which], minlength=levels.max() + 12) for which in (is_flat, is_wall))
    planes = ndimage.convolve1d(planes, [1, 1, 1], mode="constant")
    large = planes >= min(0.2 * planes.max(), 0.06 * walls.sum() + 30)
    floor, *higher = np.flatnonzero(large & (planes == ndimage.maximum_filter1d(planes, 5))).tolist()
    for level in higher:
        if np.mean(walls[floor + 1 : max(level - 1, floor + 2)]) > 0.25 * walls[level + 2 : level + 8].mean():
            break
        floor = level if walls[level + 2 :].sum() > 0.6 * walls.sum() else floor
    bottom = float(np.median(heights[is_flat & (np.abs(levels - floor) <= 1)]))
    stance = Stance(up, bottom, float(np.percentile(heights[heights > bottom - 2 * step], 99.5)))
    return stance if (heights[is_wall] < bottom - 2 * step).mean() < 0.25 and stance.height > 4 * step else None


def _likely_metres(stance: Stance, stances: list[Stance]) -> float:
    """The unit, if the scan stood this way, before it is known for sure."""
    heights = [stance.height, *sorted(other.height for other in stances)]
    telling = (
        METRES[name] for height in heights for name, (low, high) in TELLING_HEIGHTS.items() if low <= height <= high
    )
    return next(telling, USUAL_HEIGHT / heights[1])


def _evidence(sample: Array, surface: Surface, stance: Stance, metres: float, voter: Voter) -> float:
    """The segmenter's log odds that the scan is upright this way, over the points that are off its floor."""
    matrix = _rotation(stance.up, surface)[0]
    points = metres * (sample @ matrix.T - (0, 0, stance.floor))
    points = points[(np.abs(points[:, :2]) < 8).all(1) & (points[:, 2] < HIGHEST)]
    voters = thinned(points[points[:, 2] > 0.15], 1500)
    return float(voter(points, voters, quick=True).upright.mean()) if len(voters) > 100 else -np.inf


def _spoken(up: Array) -> str:
    name = max(AXES, key=lambda axis: up @ AXES[axis])
    return f"up: {name!r}" if up @ AXES[name] > np.cos(MOST_LEAN) else f"up_vector: {(np.round(up, 2) + 0).tolist()}"


def _chosen_stance(stances: list[Stance], evidence: Callable[[Stance], float], hint: Array | None) -> Stance:
    """The way up that is clearly likeliest, from how the scan looks and from what is usual."""

    narrowest = min(stance.height for stance in stances)

    def is_default(stance: Stance) -> bool:
        """The hint, or with none, Z if the room is then no higher than it is wide."""
        if hint is not None:
            return bool(stance.up @ hint > np.cos(2 * MOST_LEAN))
        return bool(stance.up[2] > np.cos(MOST_LEAN) and stance.height < 1.1 * narrowest)

    def odds(stance: Stance) -> float:
        prior = is_default(stance) * (Z_UP_ODDS if hint is None else HINT_ODDS)
        return float(evidence(stance) + prior - TALLNESS_COST * np.log(stance.height / narrowest))

    ranked = sorted(((odds(stance), stance) for stance in stances), key=lambda pair: -pair[0])
    (best, stance), runner_up = ranked[0], ranked[1][0] if len(ranked) > 1 else -np.inf
    if is_default(stance) or best > max(LEAST_ODDS, runner_up + LEAST_LEAD):
        return stance
    options = " or ".join(_spoken(stance.up) for _, stance in ranked[:2])
    raise Refusal(f"Which way is up? The scan does not settle it. The likeliest are {options}. {NOT_A_ROOM}")


def _scale(height: float, stated: float | None) -> float:
    if stated is not None:
        if not LOWEST <= height * stated <= TALLEST:
            raise Refusal(
                f"units: the scan would be {height * stated:.3g} m high, and a room must be {LOWEST:g} to "
                f"{TALLEST:g} m. Check units, scale and up."
            )
        return stated
    for name, (low, high) in TELLING_HEIGHTS.items():
        if low <= height <= high:
            return METRES[name]
    options = [f"{name!r} makes that {height * m:.1f} m" for name, m in METRES.items() if LOWEST < height * m < TALLEST]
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


def _rotation(up: Array, surface: Surface) -> tuple[Array, str, float]:
    """The turn that stands a scan up and squares its walls, the file's axis that is nearest to up, and the yaw."""
    axis = max(AXES, key=lambda name: up @ AXES[name])
    # The nearest axis is stood up first, so that a slight tilt cannot swing the room round.
    stood = Rotation.align_vectors([AXES["z"]], [AXES[axis]])[0]
    rotation = Rotation.align_vectors([AXES["z"]], [stood.apply(up)])[0] * stood
    yaw = _wall_yaw(rotation.apply(thinned(surface.normals[surface.roughness < 0.3], 20_000)))
    return (Rotation.from_rotvec([0, 0, -yaw]) * rotation).as_matrix(), axis, yaw


def upright(
    points: Array, up: Array | None, scale: float | None, hint: Array | None, voter: Voter
) -> tuple[Levelling, list[str]]:
    """The way to metres with the floor at z = 0 and the scan near the origin, and what had to be worked out.

    `up` is the user's word, and holds. `hint` is the format's or the cameras', and yields to clear evidence.
    """
    middle, sample, surface, step = _sample(points)
    ups = [way * normal for normal in _plane_normals(surface) for way in (1, -1)]
    ups = [one for one in ups if up is None or one @ unit(up) > np.cos(MOST_LEAN)]
    stances = [stance for one in ups if (stance := _stance(surface, one, step))]
    if not stances:
        raise Refusal(f"path: the scan shows no flat floor{' that way up' * (up is not None)}. {NOT_A_ROOM}")
    if up is None:
        stance = _chosen_stance(
            stances, lambda one: _evidence(sample, surface, one, scale or _likely_metres(one, stances), voter), hint
        )
    else:
        stance = max(stances, key=lambda one: one.up @ up)
    metres = _scale(stance.height, scale)
    if (width := np.ptp(surface.points, axis=0).max() * metres) > WIDEST:
        raise Refusal(f"path: the scan is {width:,.0f} m across and the limit is {WIDEST:g} m. Crop it to a room.")
    normal, floor = _floor_plane(surface, stance, step)
    matrix, axis, yaw = _rotation(normal, surface)
    tilt = np.degrees(np.arccos(np.clip(normal @ AXES[axis], 0, 1)))
    notes = [f"{axis} is up"] * (up is None and axis != "z") + [f"levelled by {tilt:.0f} deg"] * int(tilt >= 1)
    if up is None and hint is not None and normal @ hint < np.cos(2 * MOST_LEAN):
        notes.append(f"the format or cameras suggest {_spoken(hint)}, but the furniture stands with {_spoken(normal)}")
    notes += [f"read in {name}" for name, m in METRES.items() if scale is None and m == metres != 1]
    notes += [f"turned {-np.degrees(yaw):.0f} deg to square the walls"] * int(abs(yaw) > 0.02)
    return Levelling(matrix, metres, metres * (matrix @ middle + (0, 0, floor))), notes
