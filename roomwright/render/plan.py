"""The plan: the room, its furniture, its faults and its overlays, labelled."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from itertools import pairwise
from typing import Literal, NamedTuple

import shapely
from shapely.ops import polylabel

from roomwright.constraints.entities import HEADROOM
from roomwright.formats.symbols import circle, family_of
from roomwright.geometry.boxes import Array
from roomwright.geometry.polygons import points_of, xy
from roomwright.layout.entities import use_of
from roomwright.layout.room import SNAP
from roomwright.layout.routes import Route
from roomwright.render import furnishing, shell
from roomwright.render.dimensions import grid_dimensions, offset_dimensions, reading_angle, wall_dimensions
from roomwright.render.drawing import (
    AMBER,
    BLUE,
    GREEN,
    GREY,
    INK,
    PAPER,
    RED,
    VIOLET,
    Drawing,
    Shape,
    Style,
    Text,
    View,
    mixed,
)
from roomwright.render.labels import EMPTY, TAKEN, Labeller, name_of, tags_of
from roomwright.render.subject import Placed, Subject

Overlay = Literal["routes", "clearances", "dimensions"]

FEW_OBJECTS = 40  # up to here there is floor enough to write names beside things
MANY_ALIKE = 4
MOST_SIZED = 12
# Symbols that words would spoil.
DETAILED = ("plant", "lamp", "pendant", "chandelier", "cooker", "toilet", "bidet", "drum_kit", "clothes_rack", "screen")


class Legend(NamedTuple):
    """What the page must explain: marks with their meanings, the codes used in tags, and objects with no label."""

    marks: dict[str, Style]
    codes: dict[str, str]
    unlabelled: list[str]


def _is_sight_line(subject: Subject, collider: int) -> bool:
    space = subject.problem.colliders.records[collider].space
    return bool(space and space.to and space.heights[1] != HEADROOM)


def _clear_spaces(subject: Subject, view: View, everything: bool) -> Iterator[tuple[str, Shape]]:
    """What was asked for is always shown, as part of the design."""
    for number, constraint in subject.validation.clear_spaces():
        is_sight = _is_sight_line(subject, number)
        if everything or (constraint.relation and not is_sight):
            style = Style(VIOLET, opacity=0.2) if is_sight else Style(BLUE, mixed(BLUE, PAPER, 0.4), 0.4, 2, 0.1)
            shape = view.area(subject.validation.shapes[number].intersection(subject.floor), style)
            yield "line of sight" if is_sight else "kept clear", shape


def _routes(subject: Subject, view: View, routes: list[Route]) -> Iterator[tuple[str, Shape]]:
    from roomwright.render.walks import walks  # scipy is slow to import, and only this overlay needs it

    found = list(walks(routes))
    for rank, width in enumerate(sorted({width for width, _ in found})):
        lines = shapely.multilinestrings([line for clear, line in found if clear == width])
        band = view.area(lines.buffer(width / 2, quad_segs=6), Style(GREEN, opacity=0.08 + 0.09 * min(rank, 2)))
        yield f"{subject.length(width)} route", band
    for _, line in found:
        yield "", view.lines(line, Style(stroke=GREEN, width=0.8))


class PlanPainter:
    """Draws into `drawing`, within the part of the page from `frame[0]` to `frame[1]`."""

    def __init__(self, subject: Subject, drawing: Drawing, view: View, frame: tuple[complex, complex]) -> None:
        self.subject, self.drawing, self.view, self.frame = subject, drawing, view, frame
        self.legend = Legend({"front": Style()} if subject.placed else {}, {}, [])
        self.ordered = furnishing.in_painting_order(subject)
        self.owner = {placed.item.id: number for number, placed in enumerate(self.ordered, 1)}
        self.flats = [number for name, number in self.owner.items() if subject.entities[name].flat][:8]
        self.labeller = Labeller(drawing, self._areas())

    def _outside_frame(self) -> list[Array]:
        """Four strips that cover the page round the frame."""
        (low, high), size = self.frame, self.drawing.size
        strips = [(0.0, 0.0, size.real, low.imag), (0.0, high.imag, size.real, size.imag + 1e3)]
        strips += [(0, 0, low.real, size.imag), (high.real, 0, size.real, size.imag)]
        return [points_of(shapely.get_coordinates(shapely.box(*strip))) for strip in strips]

    def _areas(self) -> Iterator[tuple[int, Array]]:
        subject, view = self.subject, self.view
        outer = subject.floor.buffer(shell.wall_thickness(view), join_style="mitre")
        yield TAKEN, view.area(outer, Style()).rings[0]
        yield EMPTY, view.area(subject.floor, Style()).rings[0]
        for number, obstacle in enumerate(subject.room.obstacles, len(self.ordered) + 1):
            yield number, view.at(points_of(obstacle.outline))
        for placed in self.ordered:
            if not furnishing.is_overhead(placed):
                yield self.owner[placed.item.id], view.at(placed.outline)
                if (mark := furnishing.front_mark(subject, placed, view)) is not None:
                    yield TAKEN, mark
        yield from ((TAKEN, strip) for strip in self._outside_frame())

    def _add(self, meaning: str, shape: Shape) -> None:
        self.drawing.shapes.append(shape)
        if meaning:
            self.legend.marks.setdefault(meaning, shape.style)

    def draw(self, overlays: Collection[Overlay], numbers: Mapping[str, int] | None = None) -> Legend:
        """With `numbers`, each object is labelled by its number in a list."""
        subject, view, shapes = self.subject, self.view, self.drawing.shapes
        shapes += shell.ground(subject, view)
        furniture = list(furnishing.furniture(subject, view))
        shapes += [shape for shape in furniture if subject.entities[shape.name].flat]
        for meaning, shape in _clear_spaces(subject, view, "clearances" in overlays):
            self._add(meaning, shape)
        routes = subject.validation.routes if "routes" in overlays or numbers else []
        # A drawing for print shows only the ways between doors, and those that were asked for.
        routes = [r for r in routes if "routes" in overlays or r.relation or r.end in subject.openings]
        for meaning, shape in _routes(subject, view, routes) if routes else []:
            self._add(meaning, shape)
            for start, end in pairwise(shape.rings[0]) if shape.rings and not shape.closed else []:
                self.labeller.reserve_line(start, end)
        for _, shape in furnishing.unit_outlines(subject, view):
            self._add("unit", shape)
        shapes += shell.built(subject, view)
        shapes += [shape for shape in furniture if not subject.entities[shape.name].flat]
        shapes += [*shell.fixed_points(subject, view), *furnishing.faults(subject, view)]
        if any(map(furnishing.is_overhead, self.ordered)):
            self.legend.marks["overhead"] = Style(None, GREY, 0.6, 2.5)
        if subject.validation.clashes:
            self.legend.marks["fault"] = Style(RED, RED, 0.8, opacity=0.55)
        if subject.missing:
            self.legend.marks["not as asked"] = Style(None, AMBER, 1.2)

        for opening in subject.openings:
            self._label_outside(opening, GREY)
        wall_dimensions(subject, view, self.labeller, "dimensions" in overlays)
        self._mark_pinches(3 if "routes" in overlays else 1)
        if "dimensions" in overlays:
            grid_dimensions(subject, view, self.labeller)
            offset_dimensions(subject, view, self.labeller)
        self._label_objects(numbers)
        self._label_spaces()
        self._label_features()
        shapes += [Shape([strip], Style(PAPER)) for strip in self._outside_frame()]
        return self.legend

    def _label_outside(self, name: str, colour: str) -> bool:
        """Along the outer face of the wall that a thing is in."""
        entity, view = self.subject.entities[name], self.view
        at = view.at(entity.centre - 1j * entity.heading * (shell.wall_thickness(view) + 7 / view.scale))
        angle = reading_angle(entity.heading.conjugate())
        return self.labeller.write_if_free(Text(name.replace("_", " "), at, 7, colour, angle=angle))

    def _mark_pinches(self, most: int) -> None:
        marked: list[complex] = []
        for route in self.subject.validation.blocked[:most]:
            at = self.view.at(route.pinch.point)
            if all(abs(at - other) > 12 for other in marked):
                marked.append(at)
                self._add("route too narrow", Shape([ring := circle(at, 5)], Style(RED, RED, 1, opacity=0.25)))
                text = Text(self.subject.length(route.pinch.width), at, 7.5, RED, bold=True)
                self.labeller.reserve(at, 10 + 10j)
                self.labeller.beside(text, ring, [EMPTY, *self.flats], 30, leader=False)

    def _label_spaces(self) -> None:
        """The size of each clear space and aisle that was asked for, if there are few."""
        subject, problem = self.subject, self.subject.problem
        asked = [
            n
            for n, constraint in subject.validation.clear_spaces()
            if constraint.relation and not _is_sight_line(subject, n)
        ]
        for number in asked if len(asked) <= MOST_SIZED else []:
            record, shape = problem.colliders.records[number], subject.validation.shapes[number]
            width = subject.length(record.size.real)
            words = {"circle": f"\u00d8 {width}", "aisle": f"{width} aisle"}.get(
                record.space.what if record.space else ""
            )
            if shape.area:
                text = Text(words or subject.size(record.size.real, record.size.imag), 0, 7, BLUE)
                ring = self.view.at(points_of(shapely.get_coordinates(shape)))
                middle = self.view.at(complex(*shape.centroid.coords[0]))
                self.labeller.inside(text._replace(at=middle), ring, [EMPTY, *self.flats], [7, 6])

    def _label_features(self) -> None:
        room, view, labeller = self.subject.room, self.view, self.labeller
        floor = [EMPTY, *self.flats]
        for obstacle in room.obstacles:
            ring = view.at(points_of(obstacle.outline))
            text = Text(obstacle.id.replace("_", " "), complex(ring.mean()), 7, GREY)
            labeller.beside(text, ring, floor, 6, leader=False)
        for zone in room.zones:
            ring = view.at(points_of(zone.outline))
            corner = complex(ring[(ring.real + ring.imag).argmin()]) + 4 + 4j
            text = Text(zone.id.replace("_", " "), corner, 8, shell.ZONE)
            if not labeller.inside(text, ring + 3 + 3j, floor, [8, 6.5]):
                labeller.beside(text, ring, floor, 6, leader=False)
        for point in room.points:
            ring = circle(at := view.at(complex(*point.center)), 4)
            labeller.reserve(at, 7 + 7j)
            in_wall = self.subject.floor.exterior.distance(shapely.Point(point.center)) < SNAP
            if not (in_wall and self._label_outside(point.id, BLUE)):
                labeller.beside(Text(point.id.replace("_", " "), at, 7, BLUE), ring, floor, 120)
        for strip in (strip for strip in shell.low_floor(self.subject) if strip.area):
            ring = view.at(points_of(shapely.get_coordinates(strip)))
            words = f"headroom under {self.subject.length(min(HEADROOM, room.height))}"
            labeller.inside(Text(words, view.at(complex(*strip.centroid.coords[0])), 7, GREY), ring, floor, [7])

    def _label_objects(self, numbers: Mapping[str, int] | None) -> None:
        """Names where they fit, then short tags. The second round may use the floor that the first left free."""
        subject, (low, high) = self.subject, self.frame
        centres = ((placed, self.view.at(placed.centre)) for placed in self.ordered)
        seen = [p for p, at in centres if low.real < at.real < high.real and low.imag < at.imag < high.imag]
        tags, few = tags_of([placed.item for placed in seen]), len(seen) <= FEW_OBJECTS
        alike = Counter(tag.stem for tag in tags.values())
        sizes = [8.5, 7.5, 6.5] if few and not numbers else [7.0, 6.0]

        def words(placed: Placed) -> tuple[str, str]:
            name, tag = name_of(placed.item), tags[placed.item.id]
            if not numbers:
                return name, tag.code + tag.number
            number = numbers[placed.item.id]
            return name if name[-1].isdigit() and not few else f"{number}. {name}", str(number)

        def one_of_many(placed: Placed) -> bool:
            return alike[tags[placed.item.id].stem] >= MANY_ALIKE and use_of(placed.item) == "chair"

        # In a crowd, a chair's symbol says all that its label would.
        faulty = subject.clashing | (subject.missing if len(subject.missing) <= FEW_OBJECTS else set())
        plain = [p for p in seen if not (few or numbers) and one_of_many(p) and p.item.id not in faulty]
        plain += [p for p in seen if numbers and p.item.id not in numbers]
        self.legend.unlabelled.extend(placed.item.id for placed in plain)
        skipped, waiting = set(self.legend.unlabelled), []
        for placed in (placed for placed in reversed(seen) if placed.item.id not in skipped):
            in_words = family_of(placed.item) not in DETAILED and ((few and not numbers) or not one_of_many(placed))
            if not (in_words and self._inside(placed, words(placed)[0], sizes)):
                waiting.append(placed)
        for placed in waiting:
            (name, short), tag = words(placed), tags[placed.item.id]
            is_notable = not one_of_many(placed) if few else alike[tag.stem] == 1
            if is_notable and self._beside(placed, name, 7, 70 if few else 8):
                continue
            spoilt = family_of(placed.item) in DETAILED and self._beside(placed, short, 6, 6)
            fitted = spoilt or self._inside(placed, short, [6.5, 5.5, 4.5] if numbers else [6.5, 5.5])
            if not (fitted or self._beside(placed, short, 5.5, 14)):
                self.legend.unlabelled.append(placed.item.id)
            elif not numbers:
                self.legend.codes[tag.code] = tag.stem

    def _text(self, placed: Placed, words: str, size: float) -> Text:
        at = self.view.at(placed.world(0.1j * placed.item.size[1] * (use_of(placed.item) in ("bed", "seat"))))
        if placed.item.outline or placed.item.shape.startswith("l_"):
            at = complex(*polylabel(shapely.Polygon(xy(self.view.at(placed.outline))), 1).coords[0])
        colour = mixed(RED, INK, 0.35) if placed.item.id in self.subject.clashing else INK
        return Text(words, at, size, GREY if self.subject.entities[placed.item.id].flat else colour)

    def _inside(self, placed: Placed, words: str, sizes: list[float]) -> bool:
        text, ring = self._text(placed, words, sizes[0]), self.view.at(placed.outline)
        if self.subject.entities[placed.item.id].flat:
            text = text._replace(at=text.at + 0.8 * (complex(ring[(ring.imag - ring.real).argmax()]) - text.at))
        return self.labeller.inside(text, ring, [self.owner[placed.item.id]], sizes)

    def _beside(self, placed: Placed, words: str, size: float, reach: float) -> bool:
        text, ring = self._text(placed, words, size), self.view.at(placed.outline)
        loads = self.subject.problem.loads
        rests = placed.z > 0 and not furnishing.is_overhead(placed)
        supports = [self.owner[n] for n in loads if rests and n in self.owner and placed.item.id in loads[n]]
        return self.labeller.beside(text, ring, [EMPTY, *self.flats, *supports], reach)
