"""R3L's global-to-local parameterisation: which things move together, as one rigid body, at each level of a solve.

Units are solved first, each in a region of its own with its anchor still. Each is then one body at the next level.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from roomwright.layout.program import Program
from roomwright.relations.demands import ROOM

FIXED = ROOM


class Place(NamedTuple):
    leader: str  # the thing whose frame the body has, or FIXED
    region: int


@dataclass
class Level:
    """Things in different regions never meet. `anchors` has each region's still centre; the room has none."""

    places: dict[str, Place] = field(default_factory=dict)
    anchors: list[str] = field(default_factory=list)


def _parts(program: Program, name: str) -> Iterator[str]:
    """A thing and everything sealed inside it, markers aside."""
    yield name
    for member in program.family.units[name].members if name in program.family.units else []:
        yield from _parts(program, member)


def _sealed(program: Program, level: Level, name: str, region: int, still: bool) -> None:
    level.places |= dict.fromkeys(_parts(program, name), Place(FIXED if still else name, region))


def _add_frames(program: Program, level: Level, regions: dict[str | None, int], settled: set[str]) -> Level:
    """Add the markers, spans and shared numbers that belong to this level's things."""
    places = level.places
    for marker, unit in program.markers.items():
        if unit in regions or unit in places:
            places[marker] = Place(marker, regions[unit]) if unit in regions else places[str(unit)]
    for span, start, end in ([program.names[n] for n in ends] for ends in program.spans):
        if start in places and end in places and places[start].region == places[end].region:
            places[span] = places[start] if places[start] == places[end] else Place(span, places[start].region)
    for row, number in zip(program.rows, program.number, strict=True):
        if number and row.source in places and row.target in places and (name := program.names[number]) not in places:
            places[name] = Place(FIXED if name in settled else name, 0)
    settled |= places.keys() & program.numbers
    return level


def _pinned(program: Program) -> set[str]:
    """Pinned objects, and the units that hold them."""
    pins = [item.id for item in program.scene.objects if item.pinned and item.pose]
    return {name for pin in pins for name in (pin, *program.family.ancestors(pin))}


def levels_of(program: Program) -> list[Level]:
    """The innermost units first, and the room last."""
    family, pinned, settled = program.family, _pinned(program), set[str]()
    heights = {unit: family.height(unit) for unit in family.units}
    levels = []
    for height in sorted(set(heights.values())):
        level, units = Level(), [unit for unit in family.units.values() if heights[unit.id] == height]
        for region, unit in enumerate(units):
            still = [member for member in unit.members if member in pinned] or [unit.anchor]
            level.anchors.append(still[0])
            for member in unit.members:
                _sealed(program, level, member, region, member in still)
        levels.append(_add_frames(program, level, {unit.id: n for n, unit in enumerate(units)}, settled))
    room = _fixtures(program)
    for name in (*program.objects, *family.units):
        if name not in family.parent:
            _sealed(program, room, name, 0, name in pinned)
    return [*levels, _add_frames(program, room, {None: 0}, settled)]


def _fixtures(program: Program) -> Level:
    fixed = [name for name, fact in program.facts.items() if fact.role not in ("object", "unit")]
    return Level(dict.fromkeys([ROOM, *fixed], Place(FIXED, 0)))


def loosened(program: Program) -> Level:
    """The room with its units unsealed: every object moves alone, and a unit's box goes with its anchor."""
    level, pinned = _fixtures(program), _pinned(program)
    level.places |= {name: Place(FIXED if name in pinned else name, 0) for name in program.objects}
    level.places |= {unit: level.places[str(program.facts[unit].anchor)] for unit in program.family.units}
    return _add_frames(program, level, dict.fromkeys([None, *program.family.units], 0), set())
