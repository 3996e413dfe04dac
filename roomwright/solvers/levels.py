"""R3L's global-to-local parameterisation: which things move together, as one rigid body, at each level of a solve.

Units are solved first, each in a region of its own with its anchor still. Each is then one body at the next level.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from roomwright.constraints.entities import ROOM
from roomwright.layout.problem import Problem

FIXED = ROOM


class Place(NamedTuple):
    leader: str  # the thing whose frame the body has, or FIXED
    region: int


@dataclass
class Level:
    """Things in different regions never meet. `anchors` has each region's still centre; the room has none."""

    places: dict[str, Place] = field(default_factory=dict)
    anchors: list[str] = field(default_factory=list)


def _parts(problem: Problem, name: str) -> Iterator[str]:
    """A thing and everything sealed inside it, markers aside."""
    yield name
    for member in problem.hierarchy.units[name].members if name in problem.hierarchy.units else []:
        yield from _parts(problem, member)


def _sealed(problem: Problem, level: Level, name: str, region: int, still: bool) -> None:
    level.places |= dict.fromkeys(_parts(problem, name), Place(FIXED if still else name, region))


def _add_frames(problem: Problem, level: Level, regions: dict[str | None, int], settled: set[str]) -> Level:
    """Add the markers, spans and shared numbers that belong to this level's things."""
    places = level.places
    for marker, unit in problem.markers.items():
        if unit in regions or unit in places:
            places[marker] = Place(marker, regions[unit]) if unit in regions else places[str(unit)]
    for span, start, end in ([problem.names[n] for n in ends] for ends in problem.spans):
        if start in places and end in places and places[start].region == places[end].region:
            places[span] = places[start] if places[start] == places[end] else Place(span, places[start].region)
    for row, number in zip(problem.rows, problem.number, strict=True):
        if number and row.source in places and row.target in places and (name := problem.names[number]) not in places:
            places[name] = Place(FIXED if name in settled else name, 0)
    settled |= places.keys() & problem.numbers
    return level


def _pinned(problem: Problem) -> set[str]:
    """Pinned objects, and the units that hold them."""
    pins = [item.id for item in problem.scene.objects if item.pinned and item.pose]
    return {name for pin in pins for name in (pin, *problem.hierarchy.ancestors(pin))}


def levels_of(problem: Problem) -> list[Level]:
    """The innermost units first, and the room last."""
    hierarchy, pinned, settled = problem.hierarchy, _pinned(problem), set[str]()
    heights = {unit: hierarchy.height(unit) for unit in hierarchy.units}
    levels = []
    for height in sorted(set(heights.values())):
        level, units = Level(), [unit for unit in hierarchy.units.values() if heights[unit.id] == height]
        for region, unit in enumerate(units):
            still = [member for member in unit.members if member in pinned] or [unit.anchor]
            level.anchors.append(still[0])
            for member in unit.members:
                _sealed(problem, level, member, region, member in still)
        levels.append(_add_frames(problem, level, {unit.id: n for n, unit in enumerate(units)}, settled))
    room = _fixtures(problem)
    for name in (*problem.objects, *hierarchy.units):
        if name not in hierarchy.parent:
            _sealed(problem, room, name, 0, name in pinned)
    return [*levels, _add_frames(problem, room, {None: 0}, settled)]


def _fixtures(problem: Problem) -> Level:
    fixed = [name for name, entity in problem.entities.items() if entity.role not in ("object", "unit")]
    return Level(dict.fromkeys([ROOM, *fixed], Place(FIXED, 0)))


def loosened(problem: Problem) -> Level:
    """The room with its units unsealed: every object moves alone, and a unit's box goes with its anchor."""
    level, pinned = _fixtures(problem), _pinned(problem)
    level.places |= {name: Place(FIXED if name in pinned else name, 0) for name in problem.objects}
    level.places |= {unit: level.places[str(problem.entities[unit].anchor)] for unit in problem.hierarchy.units}
    return _add_frames(problem, level, dict.fromkeys([None, *problem.hierarchy.units], 0), set())
