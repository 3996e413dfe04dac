"""What a picture shows: a scene, judged by exact geometry, and what must be said about it."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import shapely

from roomwright.geometry.boxes import Array
from roomwright.geometry.lengths import format_length, heading_of
from roomwright.geometry.polygons import xy
from roomwright.layout.entities import use_of
from roomwright.layout.findings import clash_finding, door_finding, miss_finding, route_findings
from roomwright.layout.problem import Problem
from roomwright.layout.room import walls_of
from roomwright.layout.validation import Validation, status_of
from roomwright.meshes.footprints import footprint
from roomwright.render.drawing import AMBER, GREEN, GREY, RED
from roomwright.schemas.scene import Item, Scene, Status

SQUARE_FEET = 10.7639
WORTH_COUNTING = 12
TIMES, DOT = "\u00d7", " \u00b7 "


class Standing(NamedTuple):
    words: str
    colour: str


class Placed(NamedTuple):
    item: Item
    centre: complex
    heading: complex
    z: float

    def world(self, points: Array) -> Array:
        return self.centre + self.heading * points

    @property
    def outline(self) -> Array:
        return self.world(footprint(self.item))


class Subject:
    """`imagined` says that the poses are the relations' literal ones, and `edition` which variant or revision it is.

    `status` is a solve's verdict on these poses, where the scene does not carry it.
    """

    def __init__(self, scene: Scene, imagined: bool = False, edition: str = "", status: Status | None = None) -> None:
        self.scene, self.room, self.imagined, self.edition = (
            scene,
            scene.room,
            imagined,
            f" ({edition})" * bool(edition),
        )
        self.problem = Problem(scene)
        self.entities, self.floor = self.problem.entities, self.problem.floor
        self.validation = Validation(self.problem)
        self.status = status or status_of(scene, self.validation)
        self.placed = [
            Placed(
                self._numbered(item),
                complex(item.pose.x, item.pose.y),
                heading_of(item.pose.yaw),
                self.entities[item.id].z,
            )
            for item in self.problem.scene.objects
            if item.pose
        ]
        self.openings = {
            opening.id: self.entities[opening.id] for group in (self.room.doors, self.room.windows) for opening in group
        }
        self.absent = [item.id for item in scene.objects if item.left_out or not item.pose]

    def _numbered(self, item: Item) -> Item:
        """A table that was copied as table_2 and so on is table 1."""
        leads = any(self.entities[unit].anchor == item.id for unit in self.problem.hierarchy.ancestors(item.id))
        is_first = leads and f"{item.id}_2" in self.entities and f"{item.id}_1" not in self.entities and not item.label
        return item.model_copy(update={"label": f"{item.id.replace('_', ' ')} 1"}) if is_first else item

    @cached_property
    def table_of(self) -> dict[str, str]:
        """Each seated chair's table."""
        return {name: entity.table for name, entity in self.entities.items() if entity.table}

    def length(self, metres: float) -> str:
        return format_length(metres, self.room.display_units)

    def size(self, *lengths: float) -> str:
        """Lengths joined by crosses, with a metric unit written once."""
        *others, last = map(self.length, lengths)
        return f" {TIMES} ".join([*(text.removesuffix(f" {self.room.display_units}") for text in others), last])

    def outline_of(self, name: str) -> Array:
        """The corners of any thing that has a place."""
        box = self.validation.boxes.take(self.problem.index[name])
        half = complex(box.half)
        return box.centre + box.heading * np.array([half, -half.conjugate(), -half, half.conjugate()])

    @cached_property
    def bounds(self) -> tuple[complex, complex]:
        """The room, and what sticks out of it by no more than half its size."""
        left, bottom, right, top = self.floor.bounds
        low, high = np.array([left, bottom]), np.array([right, top])
        points = np.concatenate([[low, high], *(xy(placed.outline) for placed in self.placed)])
        spare = (high - low).max() / 2
        points = np.clip(points, low - spare, high + spare)
        return complex(*points.min(0)), complex(*points.max(0))

    @cached_property
    def failing(self) -> bool:
        return self.validation.status == "infeasible" or self.status == "infeasible"

    @cached_property
    def standing(self) -> Standing:
        if self.imagined:
            return Standing("IMAGINED, NOT SOLVED", RED if self.failing else GREY)
        if self.failing:
            return Standing("FAILING: NOT A VALID LAYOUT", RED)
        if self.status == "unsolved":
            return Standing("NOT SOLVED" if self.scene.objects else "EMPTY ROOM", GREY)
        return Standing("SOLVED", GREEN) if self.validation.status == "solved" else Standing("RELAXED", AMBER)

    @cached_property
    def clashing(self) -> set[str]:
        records = self.problem.colliders.records
        return {records[number].owner for clash in self.validation.clashes for number in (clash.first, clash.second)}

    @cached_property
    def missing(self) -> set[str]:
        """Things whose relation, clearance or route gave."""
        sources = {self.problem.constraints[constraint_id].source for constraint_id in self.validation.broken}
        sources |= {route.end for route in self.validation.blocked}
        return {name for source in sources for name in self.problem.hierarchy.objects_in(source)}

    def faults(self, most: int) -> list[Standing]:
        """The worst faults in words, and a count of the rest."""
        validation = self.validation
        lines = [Standing(clash_finding(validation, clash).text, RED) for clash in validation.clashes[:most]]
        lines += [Standing(miss_finding(validation, n).text, AMBER) for n in validation.broken[: most - len(lines)]]
        routes = [door_finding(self.problem, door) for door in validation.narrow_doors[: most - len(lines)]]
        routes += route_findings(self.problem, validation.blocked[: min(most - len(lines) - len(routes), 1)])
        lines += [Standing(finding.text, AMBER) for finding in routes]
        rest = (
            len(validation.clashes)
            + len(validation.broken)
            + len(validation.blocked)
            + len(validation.narrow_doors)
            - len(lines)
        )
        return lines + [Standing(f"and {rest} more", GREY)] * bool(rest)

    @property
    def title(self) -> str:
        return self.scene.name.replace("_", " ") + self.edition

    @property
    def particulars(self) -> str:
        left, bottom, right, top = self.floor.bounds
        in_feet = self.room.display_units == "ft"
        area = f"{self.floor.area * SQUARE_FEET:,.0f} sq ft" if in_feet else f"{self.floor.area:,.1f} m\u00b2"
        sides = [wall.size.real for wall in walls_of(self.room).values()]
        size = self.size(right - left, top - bottom)
        if self.floor.area < 0.999 * self.floor.envelope.area:
            is_oblong = len(sides) == 4 and self.floor.area > 0.999 * shapely.oriented_envelope(self.floor).area
            size = self.size(*sides[:2]) if is_oblong else f"{size} overall"
        objects = f"{len(self.placed)} object{'s' * (len(self.placed) != 1)}"
        parts = [size, area, f"ceiling {self.length(self.room.height)}"]
        seats = sum(placed.item.id in self.table_of or use_of(placed.item) == "chair" for placed in self.placed)
        return DOT.join([*parts, objects, *[f"{seats} seats"] * (seats >= WORTH_COUNTING)])
