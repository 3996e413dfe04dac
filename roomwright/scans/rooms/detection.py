"""Turns the segmenter's votes into pieces of furniture.

Points that vote for much the same box are one piece, whether or not they touch. So a table top and its far leg come
together, and a chair that is pushed in stays apart.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree

from roomwright.catalog.categories import CATEGORIES as CATALOGUE
from roomwright.catalog.categories import Category
from roomwright.scans.frame import QUARTER, Array, Mask, square_yaw, turn
from roomwright.scans.rooms.boxes import Box
from roomwright.scans.rooms.classes import BACKGROUND, CATEGORIES, CLASSES, KINDS, OFF_THE_FLOOR
from roomwright.scans.rooms.membership import owners_of
from roomwright.scans.rooms.votes import DIRECTIONS, VOXEL, Votes, furniture_chance, overlaps
from roomwright.scans.rooms.voxels import Indices, components, members_of

FEWEST_VOTES = 12
SAME_BOX = 0.55  # the overlap at which two votes are for one piece
LEAST_SCORE = 0.3
SNAP = 0.05  # a side of a box that is this near the outermost points is moved on to them
# Fitted furniture runs along a whole wall. Anything else is at most this many times its usual length.
LONGEST_RUN, MOST_STRETCH, MOST_CHAIR_STRETCH = 9.0, 2.6, 2.0
STANDING_ALONE = ("table_lamp", "monitor", "tv")
FITTED, RUN_OVERLAP = ("base_cabinet", "wall_cabinet", "cabinet", "tv_stand", "bookcase", "wardrobe"), 0.1
RUNS = (*FITTED, "table", "desk", "bench")


@dataclass(frozen=True)
class Detection:
    """`members` are rows of the votes. `score`, from 0 to 1, is how likely the box is to be right."""

    category: str
    box: Box
    score: float
    members: Indices


def _weights(votes: Votes) -> Array:
    return (furniture_chance(votes) * votes.quality) ** 2 + 1e-9


def agreed_bounds(votes: Votes) -> Array:
    """The mean vote [10]. A point knows best the sides that it is near."""
    weights = _weights(votes)[:, None] / (np.abs(votes.bounds - votes.points @ DIRECTIONS.T) + 0.3) ** 2
    return np.asarray((weights * votes.bounds).sum(0) / weights.sum(0))


def category_of(votes: Votes) -> str:
    """The likeliest category of the likeliest kind."""
    chances = dict(zip(CATEGORIES, _weights(votes) @ votes.chances[:, len(BACKGROUND) :], strict=True))
    return max(max(KINDS.values(), key=lambda members: sum(map(chances.__getitem__, members))), key=chances.__getitem__)


def heading_of(votes: Votes, points: Array) -> float:
    """The voted heading, made exact by the walls or by the piece's own flat sides where either nearly agrees."""
    weights = _weights(votes)
    yaw = float(np.angle(weights @ votes.squares)) / 4
    seen = (square_yaw(points) - yaw + QUARTER / 2) % QUARTER - QUARTER / 2
    yaw += seen * (abs(seen) < np.radians(12))
    yaw *= abs(yaw) > np.radians(3)
    return float(yaw + QUARTER * round((float(np.angle(weights @ votes.fronts)) - yaw) / QUARTER))


def snapped(box: Box, points: Array) -> Box:
    """The box with each side that was seen put exactly on the points. Sides that were hidden stay as they are."""
    if len(points := points[box.holds(points, SNAP)]) < FEWEST_VOTES:
        return box
    seen = Box.around(points, box.yaw, 1.0)
    low = np.where(np.abs(seen.low - box.low) < (SNAP, SNAP, SNAP * (box.low[2] > 0)), seen.low, box.low)
    high = np.where(np.abs(seen.high - box.high) < SNAP, seen.high, box.high)
    return Box(box.yaw, low, np.maximum(high, low + 0.01))


def standing(box: Box, category: str) -> Box:
    """Furniture reaches the floor, whether or not its legs were seen."""
    return box if category in (*OFF_THE_FLOOR, "object") and box.low[2] > 0.25 else box.on_floor()


def is_plausible(box: Box, category: str) -> bool:
    usual, sides = np.sort(CATALOGUE[category].size[:2]), np.sort(box.size[:2])
    longest = (
        LONGEST_RUN if category in RUNS else (MOST_CHAIR_STRETCH if "chair" in category else MOST_STRETCH) * usual[1]
    )
    too_low = category not in OFF_THE_FLOOR and box.size[2] < 0.2
    return bool(sides[1] <= longest and sides[0] <= MOST_STRETCH * usual[0] and sides[1] > 0.12 and not too_low)


def detection_of(votes: Votes, members: Indices) -> Detection:
    own = votes[members]
    category, bounds = category_of(own), agreed_bounds(own)
    box = standing(Box.within(bounds, heading_of(own, own.points)), category)
    # A piece of which little was seen, for its size, is less sure than its few points think.
    width, depth, height = box.size
    seen = len(members) * VOXEL**2 / (width * depth + (width + depth) * height)
    sureness = np.sort(furniture_chance(own) * own.quality)[len(members) // 2 :].mean()
    agreement = overlaps(own.bounds, bounds).mean()
    score = float(sureness * agreement**0.5 * min(seen / 0.5, 1) ** 0.5)
    return Detection(category, box, score, members)


def _clusters(votes: Votes, labels: Indices, tick: Callable[[], None]) -> list[Indices]:
    """From the surest vote down: gathers those that agree with it, moves to their mean, and gathers again."""
    sureness = furniture_chance(votes) * votes.quality
    left = np.flatnonzero(furniture_chance(votes) > 0.35)
    left, clusters = left[np.argsort(-sureness[left])], list[Indices]()
    while len(left) >= FEWEST_VOTES and sureness[left[0]] > 0.15:
        tick()
        bounds = votes.bounds[left[0]]
        places = votes.points[left, :2]
        near = left[((places < bounds[[0, 2]] + 0.5) & (places > -bounds[[5, 7]] - 0.5)).all(1)]
        near, members = near[labels[near] == labels[left[0]]], left[:1]
        for _ in range(3):
            if len(agreeing := near[overlaps(votes.bounds[near], bounds) > SAME_BOX]):
                members, bounds = agreeing, agreed_bounds(votes[agreeing])
        clusters += [members] * (len(members) >= FEWEST_VOTES)
        left = left[1:][~np.isin(left[1:], members, kind="table")]
    return clusters


def clashes(category: str, box: Box, other_category: str, other: Box) -> bool:
    """Whether two pieces would fill the same space. A table has room under it, and a corner sofa in its bend."""
    if np.hypot(*(box.base - other.base)[:2]) > (np.hypot(*box.size[:2]) + np.hypot(*other.size[:2])) / 2:
        return False
    shared, volumes = box.shared_volume(other), (box.size.prod(), other.size.prod())
    larger, smaller = (category, other_category)[:: 1 if volumes[0] > volumes[1] else -1]
    is_hollow = larger in (*KINDS["table"], "corner_sofa", "kitchen_island")
    fits_in = smaller not in (KINDS["sofa"] if larger == "corner_sofa" else KINDS["table"])
    tucked = smaller in KINDS["table"] and larger in KINDS["seat"]
    if (is_hollow and fits_in) or tucked or (smaller in OFF_THE_FLOOR) != (larger in OFF_THE_FLOOR):
        return bool(shared > 0.5 * max(volumes))
    return bool(shared > 0.45 * volumes[0] or shared > 0.7 * volumes[1])


def _continues(one: Detection, other: Detection) -> bool:
    """Whether two boxes are overlapping stretches of one run of fitted units, which is too long to be seen whole."""
    if not {one.category, other.category} <= set(FITTED) or abs(np.sin(one.box.yaw - other.box.yaw)) > 0.1:
        return False
    a, b = one.box, other.box.facing(one.box.yaw)
    b = Box.at(b.base, b.size, a.yaw)
    in_line = np.abs([a.low - b.low, a.high - b.high])[:, 1:].max() < 0.15
    return bool(in_line and min(a.high[0], b.high[0]) - max(a.low[0], b.low[0]) > RUN_OVERLAP)


def _runs_joined(candidates: list[Detection]) -> list[Detection]:
    joined = list[Detection]()
    for one in candidates:
        for other in [other for other in joined if _continues(other, one)]:
            surer, rest = sorted((one, other), key=lambda part: -part.score)
            ends = turn(np.pad(rest.box.footprint.exterior.coords, ((0, 0), (0, 1))), -surer.box.yaw)[:, 0]
            low, high = surer.box.low.copy(), surer.box.high.copy()
            low[0], high[0] = min(low[0], ends.min()), max(high[0], ends.max())
            one = replace(surer, box=Box(surer.box.yaw, low, high), members=np.append(surer.members, rest.members))
            joined = [kept for kept in joined if kept is not other]
        joined.append(one)
    return sorted(joined, key=lambda one: -one.score)


def on_tops(votes: Votes, free: Mask, supports: Sequence[Box]) -> Iterator[Detection]:
    """Lamps and screens that stand alone on a top. They are too small for their votes to agree well, but need not."""
    small = [CLASSES.index(category) for category in STANDING_ALONE]
    free = free & (votes.chances[:, small].sum(1) > 0.15)
    for support in supports:
        above = Box.at(np.append(support.base[:2], support.high[2]), np.append(support.size[:2], 1.0), support.yaw)
        rows = np.flatnonzero(free)[
            above.holds(votes.points[free], 0.05) & (votes.points[free, 2] > above.low[2] + 0.02)
        ]
        # Joined in plan, since a shade need not touch its stem.
        pairs = KDTree(votes.points[rows, :2]).query_pairs(1.5 * VOXEL, output_type="ndarray")
        for members in members_of(components(len(rows), pairs)).values():
            own, members = votes[rows[members]], rows[members]
            chances = own.chances[:, small].mean(0)
            if len(members) >= 4 * FEWEST_VOTES and chances.sum() > 0.25:
                category, box = STANDING_ALONE[chances.argmax()], Box.around(own.points, heading_of(own, own.points))
                if box.low[2] < above.low[2] + 0.2 and box.size[2] > 0.2 and is_plausible(box, category):
                    free[members] = False
                    yield Detection(
                        category, replace(box, low=np.append(box.low[:2], above.low[2])), chances.sum(), members
                    )


def detections(
    votes: Votes, labels: Indices, tick: Callable[[], None] = lambda: None, least_score: float = LEAST_SCORE
) -> list[Detection]:
    """The pieces, surest first. None spans two of the voters' `labels`."""
    candidates = [detection_of(votes, members) for members in _clusters(votes, labels, tick)]
    candidates, kept = [one for one in candidates if one.score >= least_score], list[Detection]()
    for one in _runs_joined(candidates):
        free = not any(clashes(one.category, one.box, other.category, other.box) for other in kept)
        if free and is_plausible(one.box, one.category):
            kept.append(one)
    owners = owners_of(votes, labels, [one.box for one in kept], [labels[one.members[0]] for one in kept])
    found = [replace(one, members=np.flatnonzero(owners == number)) for number, one in enumerate(kept, 1)]
    return [one for one in found if len(one.members) >= FEWEST_VOTES]


def described(votes: Votes, points: Array) -> tuple[str, Box]:
    """The category and box of points that are known to be one piece, and of which `votes` are a sample.

    The box holds them all. It takes in hidden parts too if the segmenter agrees that this is one piece.
    """
    voted = detection_of(votes, np.arange(len(votes.points)))
    if furniture_chance(votes).mean() < 0.15:
        return "object", standing(Box.around(points, square_yaw(points)), "object")
    seen = standing(Box.around(points, voted.box.yaw), voted.category)
    if seen.iou(voted.box) > 0.6:
        seen = snapped(
            Box(seen.yaw, np.minimum(seen.low, voted.box.low), np.maximum(seen.high, voted.box.high)), points
        )
    return voted.category, seen


def voted_box_at(votes: Votes, place: Array, category: Category | None) -> Detection | None:
    """The best box about a place [2] that any points vote for, however unsure they are, and that suits `category`."""
    centres = (votes.bounds[:, [0, 2]] - votes.bounds[:, [5, 7]]) / 2
    sides = votes.bounds[:, [0, 2]] + votes.bounds[:, [5, 7]]
    votes = votes[np.hypot(*((centres - place) / sides.clip(0.4)).T) < 0.45]
    chances = votes.chances.copy()
    chances[:, len(BACKGROUND) :] /= furniture_chance(votes)[:, None] + 1e-6  # it is known to be furniture
    votes, options = replace(votes, chances=chances), []
    for members in _clusters(votes, np.zeros(len(chances), int), lambda: None):
        one = detection_of(votes, members)
        ratios = np.ones(3)
        if category:
            ratios = np.append(
                np.sort(one.box.size[:2]) / np.sort(category.size[:2]), one.box.high[2] / category.size[2]
            )
            ratios[1] **= 0.4 if category.name in RUNS else 1
            ratios[2] **= (
                0.4 * (category.mount == "floor")
                if category.use in ("storage", "shelves")
                else category.mount == "floor"
            )
        if (misfit := np.abs(np.log(ratios)).max()) < 0.55:
            options.append((one.score * np.exp(-2 * misfit), one))
    return max(options, key=lambda option: option[0])[1] if options else None
