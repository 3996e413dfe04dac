"""The tool that finds a room and its furniture in a scan."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from roomwright.errors import Refusal, listed
from roomwright.fields import Coordinate, Degrees, Id, Name, Point, Record, Size
from roomwright.formats.units import Unit
from roomwright.schemas.room import Outline
from roomwright.tools.history import Ordinal
from roomwright.tools.reconstruction import FilePath, Three, check_frame
from roomwright.tools.registry import Reply, tool
from roomwright.tools.workspace import Workspace

MOST_CORRECTIONS = 200


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def _as_sets(value: Any) -> Any:
    """One set may be given bare."""
    return [value] if isinstance(value, list) and not any(isinstance(item, list) for item in value) else value


# An instance's id, or just its number as the picture shows it.
Ref = Annotated[Name, BeforeValidator(lambda value: str(value) if type(value) is int else value)]
Refs = Annotated[list[Ref], Field(min_length=1, max_length=5000)]
Sets = Annotated[list[Refs], Field(max_length=MOST_CORRECTIONS), BeforeValidator(_as_sets)]


class ScanPiece(Record):
    id: Ref | None = None
    category: Name | None = None
    at: Point | None = None
    size: Size | None = None
    yaw: Degrees | None = None


@dataclass(frozen=True)
class Reading:
    """How to read a file. What is None is to be worked out."""

    path: str
    up: str | None
    up_vector: list[float] | None
    units: str | None
    scale: float | None
    rescan_of: str | None


@dataclass(frozen=True)
class Corrections:
    """In the order that they are applied."""

    revision: int | None
    outline: list[list[float]] | None
    remove: list[str] | None
    merge: list[list[str]] | None
    split: list[str] | None
    crop: list[float] | None
    pieces: list[ScanPiece] | None
    group: list[list[str]] | None


@tool()
def import_scan(
    workspace: Workspace,
    *,
    path: FilePath | None = None,
    scan: Id | None = None,
    up: Literal["z", "y", "-y", "-z", "x", "-x"] | None = None,
    up_vector: Three | None = None,
    units: Unit | None = None,
    scale: Annotated[float, Field(ge=1e-9, le=1e9)] | None = None,
    rescan_of: Id | None = None,
    pieces: Annotated[list[ScanPiece], Field(max_length=MOST_CORRECTIONS)] | None = None,
    crop: Annotated[list[Coordinate], Field(min_length=4, max_length=6)] | None = None,
    split: Annotated[list[Ref], Field(max_length=MOST_CORRECTIONS), BeforeValidator(_as_list)] | None = None,
    merge: Sets | None = None,
    remove: Refs | None = None,
    group: Sets | None = None,
    outline: Outline | None = None,
    revision: Ordinal | None = None,
    zoom: Annotated[list[Coordinate], Field(min_length=4, max_length=4)] | None = None,
    scene: Id | None = None,
    page: Ordinal = 1,
) -> Reply:
    """Find the outline, furniture and groups of copies in a room scan (PLY, OBJ, GLB, PCD, XYZ, LAS, E57, RGB-D folder)
    and draw them numbered. Up and units are worked out or asked for. rescan_of: an earlier scan to group with.

    Check the picture (zoom [x0, y0, x1, y1] for a close-up), then give scan and all corrections at once. pieces: with
    id, changes the fields given; without, adds one centred at [x, y], fitted unless size is given (yaw 0 faces +y, 90
    faces -x). Also remove, merge, split (in two), crop (a box becomes an instance), group (copies), outline, revision
    (restore). scene makes a scene of posed boxes; reconstruct_group with a group and that scene gives them meshes.

    Example: {"path": "lounge.ply", "scan": "lounge", "scene": "lounge"}
    """
    corrections = Corrections(revision, outline, remove, merge, split, crop, pieces, group)
    reading = Reading(path or "", up, up_vector, units, scale, rescan_of)
    if not (path or scan):
        raise Refusal("Give path, a scan to import, or scan, the name of one that is imported.")
    if not path and (options := [name for name, value in vars(reading).items() if value]):
        raise Refusal(f"{listed(options)}: this says how to read a file, so give path too, and a new scan name.")
    check_frame(up, up_vector, units, scale)
    if crop and len(crop) == 5:
        raise Refusal("crop: give [x0, y0, x1, y1] or [x0, y0, z0, x1, y1, z1], in the picture's metres.")
    if zoom and min(abs(zoom[2] - zoom[0]), abs(zoom[3] - zoom[1])) < 0.2:
        raise Refusal("zoom: give [x0, y0, x1, y1], two opposite corners at least 0.2 m apart each way.")
    from roomwright.tools.surveying.importing import imported

    wanted = corrections if any(vars(corrections).values()) else None
    return imported(workspace, scan, reading if path else None, wanted, scene, page, zoom)
