"""The tool that finds a room and its furniture in a scan."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from roomwright.errors import Refusal, listed
from roomwright.formats.units import Unit
from roomwright.relations.fields import Coordinate, Id, Name
from roomwright.tools.history import Ordinal
from roomwright.tools.reconstruction import FilePath, Three, check_frame
from roomwright.tools.registry import Reply, tool
from roomwright.tools.workspace import Workspace

# An instance's id, or just its number as the picture shows it.
Ref = Annotated[Name, BeforeValidator(lambda value: str(value) if type(value) is int else value)]
Refs = Annotated[list[Ref], Field(min_length=1, max_length=5000)]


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
class Correction:
    crop: list[float] | None
    split: str | None
    merge: list[str] | None
    remove: list[str] | None
    group: list[str] | None
    revision: int | None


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
    crop: Annotated[list[Coordinate], Field(min_length=4, max_length=6)] | None = None,
    split: Ref | None = None,
    merge: Refs | None = None,
    remove: Refs | None = None,
    group: Refs | None = None,
    revision: Ordinal | None = None,
    scene: Id | None = None,
    page: Ordinal = 1,
) -> Reply:
    """Find the outline, furniture and groups of copies in a room scan (PLY, OBJ, GLB, PCD, XYZ, LAS, E57, RGB-D folder)
    and draw them numbered. Up and units are worked out or asked for. rescan_of: an earlier scan to group with.

    To correct, give scan and one of: crop [x0, y0, x1, y1] (that box becomes an instance), split (in two), merge,
    remove, group (just these), revision (restore).
    scene makes a scene of posed boxes; reconstruct_group with a group and that scene gives them meshes.

    Example: {"path": "lounge.ply", "scan": "lounge", "scene": "lounge"}
    """
    correction = Correction(crop, split, merge, remove, group, revision)
    corrections = [name for name, value in vars(correction).items() if value]
    reading = Reading(path or "", up, up_vector, units, scale, rescan_of)
    if not (path or scan):
        raise Refusal("Give path, a scan to import, or scan, the name of one that is imported.")
    if len(corrections) > 1:
        raise Refusal(f"Give one correction a call, not {listed(corrections)}.")
    if not path and (options := [name for name, value in vars(reading).items() if value]):
        raise Refusal(f"{listed(options)}: this says how to read a file, so give path too, and a new scan name.")
    check_frame(up, up_vector, units, scale)
    if crop and len(crop) == 5:
        raise Refusal("crop: give [x0, y0, x1, y1] or [x0, y0, z0, x1, y1, z1], in the picture's metres.")
    from roomwright.tools.surveying.importing import imported

    return imported(workspace, scan, reading if path else None, correction if corrections else None, scene, page)
