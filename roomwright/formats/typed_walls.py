"""A room measured with a tape and typed wall by wall: "east 4.2, door 0.8 at 0.5", "left 3.1"."""

import cmath
import math
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from shapely import Polygon

from roomwright.errors import Refusal, listed, refuse_if
from roomwright.formats.plans.plan import FloorPlan, Opening, Options, Space
from roomwright.formats.text import decoded
from roomwright.formats.units import length_in
from roomwright.geometry.lengths import COMPASS, compass, format_length
from roomwright.geometry.polygons import xy
from roomwright.layout.room import outline_faults
from roomwright.schemas.room import MOST_OUTLINE_POINTS

MOST_ERROR = 0.02  # of the way round
WAYS = {
    spelling: cmath.rect(1, math.pi / 4 * place)
    for place, name in enumerate(COMPASS)
    for spelling in (name.replace("-", ""), "".join(word[0] for word in name.split("-")))
}
WALL = re.compile(
    r"(?:(left|right)\b\s*(?:(\d+(?:[.,]\d+)?)\s*(?:deg(?:rees)?|°))?"
    r"|((?:north|south)[- ]?(?:east|west)|[a-z]+))[\s:,]*(\d.*|\.\d.*)"
)
OPENING = re.compile(r"(door|window)\s+(.+?)\s+at\s+(.+)")
FORM = 'write the way you walk and the length, then any openings: "east 4.2, door 0.8 at 0.5" or "left 45 deg 1.2"'


class _Wall(NamedTuple):
    way: complex
    length: float
    openings: list[tuple[str, float, float]]


def _wall(text: str, before: complex | None, options: Options) -> _Wall:
    first, *rest = (part.strip(" \t,;") for part in re.split(r"(?=\b(?:door|window)\b)", text.lower()[:300]))
    wall, openings = WALL.fullmatch(first), [OPENING.fullmatch(part) for part in rest]
    if not wall or not all(openings) or not (wall[1] or re.sub("[- ]", "", wall[3]) in WAYS):
        raise ValueError(FORM)
    if wall[1] and before is None:
        raise ValueError("the first wall needs a compass direction")
    turn = math.radians(float((wall[2] or "90").replace(",", "."))) * (1 if wall[1] == "left" else -1)
    way = before * cmath.rect(1, turn) if wall[1] and before else WAYS[re.sub("[- ]", "", wall[3])]
    length = length_in(wall[4], options.units or "m")
    holes = [
        (o[1], length_in(o[2], options.units or "m"), length_in(o[3], options.units or "m")) for o in openings if o
    ]
    if min(length, *(width for _, width, _ in holes), 1) < 0.01:
        raise ValueError("a length is under 1 cm")
    if any(not 0 <= start <= length - width + 0.02 for _, width, start in holes):
        raise ValueError("an opening runs past the wall's end; at is from the wall's start to the opening's near edge")
    return _Wall(way, length, holes)


def walked(texts: Sequence[str], options: Options) -> FloorPlan:
    """The closing error is shared among the walls' lengths, so that right angles stay right."""
    if not 3 <= len(texts) <= MOST_OUTLINE_POINTS:
        raise Refusal(f"walls: give from 3 to {MOST_OUTLINE_POINTS} walls, all the way round.")
    walls, faults = list[_Wall](), list[str]()
    for number, text in enumerate(texts, 1):
        try:
            walls.append(_wall(text, walls[-1].way if walls else 1 if faults else None, options))
        except ValueError as error:
            faults.append(f"wall {number}: {error}.")
    refuse_if(faults)
    ways, typed = np.array([wall.way for wall in walls]), np.array([wall.length for wall in walls])
    miss = complex(ways @ typed)
    ending = f"The walk ends {format_length(abs(miss))} {compass(miss)} of its start"
    directions = xy(ways).T
    lengths = typed - typed * (np.linalg.pinv((directions * typed) @ directions.T) @ xy(np.array(miss)) @ directions)
    if abs(miss) > MOST_ERROR * typed.sum() or (abs(lengths - typed) > 0.1 * typed).any():
        suspects = [
            f"wall {n}" for n, way in enumerate(ways, 1) if abs((way * miss.conjugate()).real) > 0.9 * abs(miss)
        ]
        again = f", or measure again: {listed(suspects)}" * bool(suspects)
        raise Refusal(f"{ending}, too far to be tape error. A wall is missing{again}.")

    corners = np.append(0, np.cumsum(ways * lengths))[:-1]
    refuse_if(outline_faults("walls", xy(corners).tolist()))
    floor = Polygon(xy(corners))
    plan = FloorPlan([Space(floor)], closing_error=round(abs(miss), 4), to_origin=True)
    inward = 1j if floor.exterior.is_ccw else -1j
    for corner, wall in zip(corners.tolist(), walls, strict=True):
        for kind, width, start in wall.openings:
            ends = corner + wall.way * start, corner + wall.way * (start + width)
            plan.openings.append(
                Opening("door", *ends, inward * wall.way) if kind == "door" else Opening("window", *ends)
            )
    changes = [
        f"wall_{n} {1000 * change:+.0f} mm" for n, change in enumerate(lengths - typed, 1) if abs(change) >= 5e-4
    ]
    plan.notes.append(f"{ending}, which is shared out: {listed(changes, 8)}." if changes else "The walls close.")
    plan.notes += ["Doors swing in, hinged at the end that is reached first."] * any(o.opens for o in plan.openings)
    return plan


def _starts_a_wall(line: str) -> bool:
    wall = WALL.match(line.lower())
    return wall is not None and (bool(wall[1]) or re.sub("[- ]", "", wall[3]) in WAYS)


def read(data: bytes, options: Options) -> FloorPlan:
    """A wall on each line. Lines before the first wall are a title."""
    lines = [
        line.strip() for line in decoded(data).splitlines() if line.strip(" \t,;") and not line.lstrip().startswith("#")
    ]
    first = next((number for number, line in enumerate(lines) if _starts_a_wall(line)), 0)
    return walked(lines[first:], options)
