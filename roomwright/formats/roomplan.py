"""Apple RoomPlan's CapturedRoom or CapturedStructure, as Swift's JSONEncoder writes it.

Metres, with Y up. A transform is 16 numbers, column by column, and places the centre of a box. An object faces +Z.
"""

import cmath
from statistics import median
from typing import Annotated, Any

import numpy as np
import shapely
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from roomwright.errors import Refusal
from roomwright.formats.plans.assembly import tidied
from roomwright.formats.plans.enclosures import enclosures, line
from roomwright.formats.plans.plan import FloorPlan, Opening, Options, Space, Thing
from roomwright.formats.text import parsed_json
from roomwright.geometry.lengths import yaw_of
from roomwright.geometry.polygons import xy
from roomwright.meshes.footprints import areas_of
from roomwright.schemas.scene import Shape

# By category, or by category and the value of one of its attributes.
CATEGORIES = {
    **{"storage": "cabinet", "storage shelf": "shelving_unit", "refrigerator": "fridge", "stove": "cooker"},
    **{"oven": "cooker", "sink": "basin", "washerDryer": "washing_machine", "television": "tv", "bed": "double_bed"},
    **{"chair swivel": "office_chair", "chair stool": "stool", "chair dining": "dining_chair"},
    **{"table coffee": "coffee_table", "table dining": "dining_table", "sofa singleSeat": "armchair"},
}
SLACK = 0.15  # scanned walls may stop this far short of each other
STEP = 0.15  # what is scanned this near the floor is on it

Number = Annotated[float, Field(ge=-1e4, le=1e4)]
Triple = tuple[Number, Number, Number]
# Swift writes an enum as {"case": {}}.
Case = Annotated[str, BeforeValidator(lambda value: next(iter(value), "") if isinstance(value, dict) else value)]


def _flat(value: Any) -> Any:
    is_nested = isinstance(value, list) and all(isinstance(column, list) for column in value)
    return [number for column in value for number in column] if is_nested else value


class _Record(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)


class _Box(_Record):
    category: Case = ""
    dimensions: Triple
    transform: Annotated[list[Number], Field(min_length=16, max_length=16), BeforeValidator(_flat)]
    corners: list[Triple] = Field(default_factory=list, alias="polygonCorners")
    attributes: Any = None
    curve: Any = None
    story: int = 0

    def at(self, x: float = 0, y: float = 0, z: float = 0) -> complex:
        """A point of its own frame, seen from above."""
        east, _, south, _ = np.array([x, y, z, 1]) @ np.reshape(self.transform, (4, 4))
        return complex(east, -south)

    @property
    def ends(self) -> tuple[complex, complex]:
        return self.at(-self.dimensions[0] / 2), self.at(self.dimensions[0] / 2)

    @property
    def bottom(self) -> float:
        return self.transform[13] - self.dimensions[1] / 2


class _Section(_Record):
    label: Case
    center: Triple
    story: int = 0


Boxes = Annotated[list[_Box], Field(default_factory=list, max_length=5000)]


class _Capture(_Record):
    walls: Annotated[list[_Box], Field(min_length=1, max_length=5000)]
    doors: Boxes
    windows: Boxes
    openings: Boxes
    floors: Boxes
    objects: Boxes
    sections: list[_Section] = Field(default_factory=list)


def _thing(box: _Box, turn: complex, floor: float, level: str) -> Thing:
    traits = [str(value) for value in box.attributes.values()] if isinstance(box.attributes, dict) else []
    keys = [*(f"{box.category} {trait}" for trait in traits), box.category]
    category = next((CATEGORIES[key] for key in keys if key in CATEGORIES), box.category)
    width, height, depth = box.dimensions
    category = "single_bed" if category == "double_bed" and width < 1.2 else category
    shape: Shape = "round" if "circularElliptic" in traits else "box"
    z, front = box.bottom - floor, (box.at(z=1) - box.at()) * turn
    size = (width, depth, height + z * (z < STEP))
    return Thing(category, category, size, box.at() * turn, yaw_of(-1j * front), z * (z >= STEP), shape, level=level)


def _storey(capture: _Capture, story: int, turn: complex, level: str, plan: FloorPlan) -> None:
    def here(boxes: list[_Box]) -> list[_Box]:
        return [box for box in boxes if box.story == story]

    walls = here(capture.walls)
    floor, lines = median(wall.bottom for wall in walls), [line(*(end * turn for end in wall.ends)) for wall in walls]
    found = enclosures([*lines], slack=SLACK)
    floors = found.floors
    if not floors:
        rings = [
            xy(np.array([box.at(*corner) * turn for corner in box.corners]))
            for box in here(capture.floors)
            if len(box.corners) > 2
        ]
        floors = [area for ring in rings for area in areas_of(shapely.make_valid(shapely.Polygon(ring)), 0.5)]
        plan.notes += ["The scanned walls do not close, so the scanned floor is the outline."] * bool(floors)
    labels = [(complex(s.center[0], -s.center[2]) * turn, s.label) for s in capture.sections if s.story == story]
    for area in floors:
        name = "/".join(
            label for at, label in labels if shapely.contains_xy(area, at.real, at.imag) and label != "unidentified"
        )
        tops = [
            wall.bottom + wall.dimensions[1] - floor
            for wall, drawn in zip(walls, lines, strict=True)
            if drawn.distance(area) < SLACK
        ]
        plan.spaces.append(Space(tidied(area), name, max(tops, default=None), level))
    plan.fixtures += [fixture._replace(level=level) for fixture in found.partitions]
    for box in here([*capture.doors, *capture.openings, *capture.windows]):
        (start, end), sill = box.ends, box.bottom - floor
        is_window = box.category == "window" or sill > 2 * STEP
        plan.openings.append(
            Opening(
                "window" if is_window else "door", start * turn, end * turn, None, sill, box.dimensions[1], level=level
            )
        )
    plan.openings += [Opening("door", *gap, name="gap", level=level) for gap in found.gaps]
    plan.things += [_thing(box, turn, floor, level) for box in here(capture.objects)]


def read(data: bytes, options: Options) -> FloorPlan:
    capture, plan = _Capture.model_validate(parsed_json(data)), FloorPlan(to_origin=True)
    start, end = max(capture.walls, key=lambda wall: wall.dimensions[0]).ends
    turn = cmath.rect(1, -cmath.phase((end - start) ** 4) / 4)
    plan.notes.append(
        f"A scan has no north: it is turned {(yaw_of(turn) + 180) % 360 - 180:.1f} deg to square its longest wall."
    )
    plan.notes += ["Curved walls are taken as straight."] * any(wall.curve for wall in capture.walls)
    plan.notes += ["Some walls are not rectangles: the ceiling is taken as level, at its highest."] * any(
        wall.corners for wall in capture.walls
    )
    stories = sorted({wall.story for wall in capture.walls})
    for story in stories:
        _storey(capture, story, turn, f"storey {story}" * (len(stories) > 1), plan)
    if not plan.spaces:
        raise Refusal("The scanned walls enclose no room, and the scan has no floor. Scan all the way round.")
    return plan
