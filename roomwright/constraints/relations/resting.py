"""Which of a thing's real surfaces each object on or under it takes, and where on that surface."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from roomwright.constraints.entities import Area, Entity
from roomwright.constraints.measures import TOLERANCE
from roomwright.geometry.surfaces import OPEN_SKY, SAME_LEVEL, Rectangle, Surface

TOP_THICKNESS = 0.03  # of a thing whose shape is not known
HIGHEST_WORKTOP, HANDY_HEIGHT = 1.5, 1.2  # metres: a higher top is used last, and a shelf near the second first
LEAST_WORKTOP = 0.3  # a top that is less of the footprint than this is a rim or a backrest
LEAST_SHELF = 0.15  # metres each way


class Wish(NamedTuple):
    """What is stated of an object's place in its support's frame, and the height there that it has now."""

    x: float | None = None
    y: float | None = None
    present_z: float | None = None


def box_surfaces(height: float) -> tuple[Surface, ...]:
    """For a thing whose shape is not known: a full top, and whatever room beneath it the caller says it has."""
    return Surface(height), Surface(0.0, height - TOP_THICKNESS)


def extent_of(surface: Surface, support: Entity) -> Rectangle:
    half = support.size / 2
    return surface.rectangle or Rectangle(-half.real, -half.imag, half.real, half.imag)


def _is_shelf(surface: Surface, support: Entity) -> bool:
    size = extent_of(surface, support).size
    return surface.z > 0 and (not surface.rectangle or min(size.real, size.imag) >= LEAST_SHELF)


def shelves_of(support: Entity) -> list[float]:
    """The heights of its surfaces that are more than ledges, from the lowest."""
    return sorted({surface.z for surface in support.surfaces if _is_shelf(surface, support)})


def tops_of(support: Entity) -> list[Surface]:
    """The surfaces that things can stand on, in the order that people use them."""
    if not shelves_of(support):  # a lectern or a rail: whatever is put on it lies across its top
        return [Surface(support.height)]
    surfaces = [surface for surface in support.surfaces if surface.z > 0]
    largest, footprint = max(extent_of(s, support).area for s in surfaces), support.size.real * support.size.imag

    def rank(surface: Surface) -> tuple[bool, bool, float, float]:
        area, is_top = extent_of(surface, support).area, surface.z > support.height - 2 * SAME_LEVEL
        is_high = support.z + surface.z > HIGHEST_WORKTOP
        is_worktop = is_top and not is_high and area > LEAST_WORKTOP * footprint
        return not is_worktop, is_top and is_high, -round(2 * area / largest), abs(support.z + surface.z - HANDY_HEIGHT)

    return sorted(surfaces, key=rank)


def voids_of(support: Entity) -> list[Surface]:
    """The floor under it, each part with its headroom from the room's floor, the largest first."""
    own = [s._replace(headroom=s.headroom + support.z) for s in support.surfaces if not s.z]
    return [Surface(0.0, support.z)] * bool(support.z) + sorted(own, key=lambda s: -extent_of(s, support).area)


def _holds(bounds: Rectangle, size: complex, wish: Wish) -> bool:
    """Whether a box of this size lies in a rectangle, at the position wished for, if any."""
    x = bounds.centre.real if wish.x is None else wish.x
    y = bounds.centre.imag if wish.y is None else wish.y
    box = Rectangle(x - size.real / 2, y - size.imag / 2, x + size.real / 2, y + size.imag / 2)
    return bounds.holds(box, TOLERANCE)


def area_for(surface: Surface, size: complex, wish: Wish, overhanging: bool) -> Area | None:
    """Where an object can be on a surface, square to it. To overhang, half of it each way must be supported."""
    if not (surface.rectangle and surface.free):
        return Area(surface)
    for angle, turned in ((0, size), (90, complex(size.imag, size.real))):
        if not overhanging and _holds(surface.rectangle, turned, wish):
            return Area(surface, surface.rectangle, angle=angle)
        if overhanging and _holds(surface.free, turned, wish) and _holds(surface.rectangle, turned / 2, wish):
            return Area(surface, surface.free, surface.rectangle, angle)
    return None


def areas_among(
    surfaces: Sequence[Surface], entity: Entity, height: float, wish: Wish, ceiling: float = OPEN_SKY
) -> list[Area]:
    """The places that can take an object of this height, under a `ceiling`. It overhangs only if it must."""
    tall_enough = [surface for surface in surfaces if min(surface.headroom, ceiling - surface.z) >= height - 1e-3]
    for overhanging in (False, True):
        if areas := [area for s in tall_enough if (area := area_for(s, entity.size, wish, overhanging))]:
            return areas
    return []


def _rows(sizes: Sequence[complex], width: float) -> Iterator[list[int]]:
    """Next-fit shelf packing: the numbers of the boxes in each row."""
    row, used = list[int](), 0.0
    for number, size in enumerate(sizes):
        if row and used + size.real > width:
            yield row
            row, used = [], 0.0
        row.append(number)
        used += size.real
    yield row


def spread(sizes: Sequence[complex], bounds: Rectangle) -> list[complex] | None:
    """Centres that share out a rectangle among boxes, in rows from its back; None if they do not fit so."""
    rows = list(_rows(sizes, bounds.size.real))
    depths = [max(sizes[number].imag for number in row) for row in rows]
    if len(sizes) > 1 and sum(depths) > bounds.size.imag:
        return None
    centres, y = [], bounds.back
    for row, depth in zip(rows, depths, strict=True):
        depth += (bounds.size.imag - sum(depths)) / len(rows)
        spare, x = (bounds.size.real - sum(sizes[number].real for number in row)) / len(row), bounds.left
        for number in row:
            centres.append(complex(x + (sizes[number].real + spare) / 2, y + depth / 2))
            x += sizes[number].real + spare
        y += depth
    return centres


def chosen_area(areas: Sequence[Area], entity: Entity, support: Entity, wish: Wish) -> Area:
    """The first area with room left, trying the object's present height first; failing that, the emptiest.

    An object that a relation places beside another on the same support stays at that one's height.
    """
    joined = {
        s.z for s, loads in support.loads.items() if any(not group.isdisjoint(loads) for group in entity.companions)
    }
    areas = [area for area in areas if area.surface.z in joined] or areas

    def is_present(area: Area) -> bool:
        return wish.present_z is not None and abs(area.surface.z - wish.present_z) < SAME_LEVEL

    def sizes_on(area: Area) -> list[complex]:
        return [*support.loads.get(area.surface, {}).values(), area.turned(entity.size)]

    def fullness(area: Area) -> float:
        return sum(size.real * size.imag for size in sizes_on(area)) / extent_of(area.surface, support).area

    ranked = sorted(areas, key=lambda area: not is_present(area))
    roomy = (area for area in ranked if spread(sizes_on(area), extent_of(area.surface, support)))
    return next(roomy, None) or min(ranked, key=lambda area: (not is_present(area), fullness(area)))
