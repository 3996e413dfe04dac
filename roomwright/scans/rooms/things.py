"""Finds the things among a room's contents, and says of each what it is, how large and which way it faces."""

from collections.abc import Callable

import numpy as np
import shapely

from roomwright.scans.frame import QUARTER, Array, bounds, facing_yaw, square_yaw, turn
from roomwright.scans.rooms.network import CATEGORIES, packaged
from roomwright.scans.rooms.parting import STAGES, by_network, joinings
from roomwright.scans.rooms.patches import COUNT, SPACING, highest, patches_of, solid_sample
from roomwright.scans.rooms.voxels import Indices, members_of
from roomwright.schemas.scan import Instance
from roomwright.schemas.scene import Pose

FEWEST_POINTS = 50
FEWEST_SAMPLES = {"standing": 70, "resting": 40, "hung": 400}  # 16 samples make a square decimetre
STANDS_BELOW, HEADROOM = 0.25, 1.9
TALLEST = {"chair": 1.6, "armchair": 1.6, "stool": 1.3, "sofa": 1.6, "coffee_table": 1.0, "bed": 2.3, "nightstand": 1.3}
HAS_A_BACK = ("chair", "armchair", "sofa", "bed")


def _is_furniture(own: Array, below: Array, ring: shapely.LinearRing, ceiling: float) -> bool:
    """False for scraps, and for what is fixed to the building: skirting, pictures, curtains, lights and beams."""
    bottom, top = own[:, 2].min(), own[:, 2].max()
    if np.percentile(shapely.distance(ring, shapely.points(own[:: 1 + len(own) // 200, :2])), 95) < 0.14:
        return False
    if bottom < STANDS_BELOW:
        return bool(len(own) >= FEWEST_SAMPLES["standing"] and top > 0.12)
    resting = len(below) > 0 and bottom - below[:, 2].max() < 0.15
    return bool(
        top < ceiling - 0.15 and bottom < HEADROOM and len(own) >= FEWEST_SAMPLES["resting" if resting else "hung"]
    )


def owners_of(
    points: Array, classes: Indices, outline: Array, ceiling: float, tick: Callable[[], None] = lambda: None
) -> Indices:
    """A number above 0 for the points of each thing, and 0 for the rest. No thing spans two `classes`."""
    if len(points) < FEWEST_POINTS or len(surface := solid_sample(points)) < FEWEST_POINTS:
        return np.zeros(len(points), int)
    tick()
    nearest = surface.tree.query(points, distance_upper_bound=1.5 * SPACING)[1]
    labels = np.zeros(len(surface) + 1, int)
    labels[nearest] = classes
    patches, pieces = patches_of(surface, outline, labels[:-1])
    for _, owners in joinings(pieces, by_network(packaged("links")), highest(labels[:-1], patches)):
        things = owners[patches] + 1
        tick()
    ring, kept = shapely.LinearRing(outline), np.zeros(len(surface) + 1, int)
    for number, members in members_of(things).items():
        if len(own := surface.points[members]) >= min(FEWEST_SAMPLES.values()):
            foot = np.append(np.median(own[:, :2], axis=0), own[:, 2].min())
            near = np.array(surface.tree.query_ball_point(foot, 0.2), int)
            below = surface.points[near[(things[near] != number) & (surface.points[near, 2] < foot[2] + 0.03)]]
            kept[members] = number * _is_furniture(own, below, ring, ceiling)
    return np.asarray(kept[nearest])


def halves(points: Array, outline: Array) -> Indices | None:
    """0 or 1 for each of a thing's points, parted where its two large parts are least surely one."""
    surface, found = solid_sample(points), None
    patches, pieces = patches_of(surface, outline, np.zeros(len(surface), int))
    stages = (*STAGES, -2.0, -5.0, -np.inf)
    for joined, owners in joinings(pieces, by_network(packaged("links")), np.zeros(len(pieces), int), stages):
        largest = np.argsort(-joined.sums[:, COUNT])[:2]
        if len(largest) == 2 and joined.sums[largest[1], COUNT] >= max(0.06 * len(surface), 30):
            found = owners[patches], largest
    if found is None:
        return None
    things, largest = found
    cores = np.isin(things, largest)
    return np.asarray(things[cores][surface[cores].tree.query(points)[1]] == largest[1], int)


def _category(points: Array, outline: Array) -> str:
    if len(surface := solid_sample(points)) < 20:
        return "object"
    _, pieces = patches_of(surface, outline, np.zeros(len(surface), int))
    whole = pieces.joined(np.zeros(len(pieces), int))
    guess = CATEGORIES[int(packaged("names")(whole.described).argmax())]
    return guess if points[:, 2].max() <= TALLEST.get(guess, np.inf) else "object"


def _gaps_behind(points: Array, yaws: Array, ring: shapely.LinearRing) -> tuple[Array, Array]:
    """For each heading: how far the thing's back would be from the wall behind it, and how wide that back is."""
    gaps, widths = [], []
    for yaw in yaws:
        low, high = bounds(turn(points, -yaw))
        middle = (low + high) / 2
        ray = shapely.LineString(turn(np.array([middle, middle - (0, 1000, 0)]), yaw)[:, :2])
        hit = ray.intersection(ring)
        gaps.append(shapely.Point(ray.coords[0]).distance(hit) - (middle - low)[1] if not hit.is_empty else 0)
        widths.append((high - low)[0])
    return np.array(gaps), np.array(widths)


def described(number: int, points: Array, outline: Array, label: int | None = None) -> Instance:
    """The box round a thing. Seats and beds face away from their backs, and all else away from a wall behind it."""
    category, ring, yaw = _category(points, outline), shapely.LinearRing(outline), square_yaw(points)
    walls = np.arctan2(*(np.roll(outline, -1, axis=0) - outline).T[::-1])
    askew = (walls - yaw + QUARTER / 2) % QUARTER - QUARTER / 2
    yaw += min(askew, key=abs) * (np.abs(askew).min() < np.radians(2))
    yaws = yaw + QUARTER * np.arange(4)
    gaps, widths = _gaps_behind(points, yaws, ring)
    # Only the front may be seen of a tall cabinet between others.
    facade = category == "cabinet" and widths.min() < 0.15
    backed = (gaps < (0.8 if facade else 0.2)) * widths ** (-1 if category == "bed" else 1)
    if category in HAS_A_BACK:
        side = round((facing_yaw(points, yaw) - yaw) / QUARTER) % 4
        side = int(backed.argmax()) if category == "bed" and backed.any() and not backed[side] else side
    else:
        side = int((backed if backed.any() else widths).argmax())
    low, high = bounds(turn(points, -yaws[side]))
    low[1] -= max(gaps[side] - 0.01, 0) * bool(facade and backed[side])
    low[2] *= low[2] >= STANDS_BELOW + 0.2 * (category != "object")
    x, y, _ = turn((low + high) / 2, yaws[side]).round(3).tolist()
    pose = Pose(x=x, y=y, z=round(float(low[2]), 3) + 0.0, yaw=round(float(np.degrees(yaws[side])), 1) % 360)
    size = (high - low).clip(0.01).round(3).tolist()
    return Instance(number=number, category=category, size=size, pose=pose, label=label)
