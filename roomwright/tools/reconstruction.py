"""The tool that turns partial scans of repeated objects into whole meshes."""

from dataclasses import dataclass
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from roomwright.errors import Refusal
from roomwright.fields import Id, Name, Record, Text
from roomwright.formats.units import METRES, Unit
from roomwright.scans.config import SURFACE
from roomwright.scans.hints import MOST_STATIONS, MOST_VIEWS
from roomwright.tools.registry import Reply, tool
from roomwright.tools.workspace import Workspace

MOST_INSTANCES, FEWEST_FACES, MOST_FACES = 64, 1000, 50_000
AXES = {"z": [0.0, 0.0, 1.0], "y": [0.0, 1.0, 0.0]}

Number = Annotated[float, Field(ge=-1e12, le=1e12)]
Three = Annotated[list[Number], Field(min_length=3, max_length=3)]
Four = Annotated[list[Number], Field(min_length=4, max_length=4)]
FilePath = Annotated[str, Field(min_length=1, max_length=4096)]


class Photo(Record):
    path: FilePath
    pose: Annotated[list[Four], Field(min_length=4, max_length=4)]
    intrinsics: Four

    @model_validator(mode="after")
    def _is_a_camera(self) -> Self:
        pose = np.array(self.pose)
        turning = pose[:3, :3]
        is_turn = np.allclose(turning @ turning.T, np.eye(3), atol=0.02) and np.linalg.det(turning) > 0
        if not (is_turn and np.allclose(pose[3], (0, 0, 0, 1), atol=1e-4)):
            raise ValueError("pose must be a rotation and a shift, row by row, ending in the row [0, 0, 0, 1]")
        if not all(1 <= focal <= 1e6 for focal in self.intrinsics[:2]):
            raise ValueError("intrinsics are fx, fy, cx and cy in pixels, and fx and fy lie between 1 and 1,000,000")
        return self


class GroupInstance(Record):
    path: FilePath | None = None
    instance: Id | None = None
    id: Id | None = None
    images: Annotated[list[Photo], Field(max_length=MOST_VIEWS)] | None = None
    text: Text | None = None
    scanned_from: Annotated[list[Three], Field(max_length=MOST_STATIONS)] | None = None

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.path is None) == (self.instance is None):
            raise ValueError("give either path, a scan file, or instance, an id from import_scan")
        if self.instance and self.id:
            raise ValueError("an imported instance keeps its own id; leave id out")
        return self


@dataclass(frozen=True)
class Request:
    """The call's arguments. `up`, `scale` and `floor` describe the files, and are None where the caller did not say."""

    instances: list[GroupInstance]
    up: list[float] | None
    scale: float | None
    floor: float | None
    format: str
    seed: int
    scene: str | None
    category: str | None
    max_faces: int
    colors: str
    clean_twin: bool


def check_frame(up: str | None, up_vector: list[float] | None, units: Unit | None, scale: float | None) -> None:
    if up and up_vector:
        raise Refusal("Give up or up_vector, not both.")
    if units and scale:
        raise Refusal("Give units or scale, not both.")
    if up_vector and max(map(abs, up_vector)) < 1e-9:
        raise Refusal("up_vector: it has no length; give the direction that points up in the scan.")


@tool(open_world=True)
def reconstruct_group(
    workspace: Workspace,
    *,
    instances: Annotated[list[GroupInstance], Field(min_length=1, max_length=MOST_INSTANCES)],
    up: Literal["y", "z"] | None = None,
    up_vector: Three | None = None,
    units: Unit | None = None,
    scale: Annotated[float, Field(ge=1e-9, le=1e9)] | None = None,
    floor: Number | None = None,
    format: Literal["glb", "ply", "obj"] = "glb",
    seed: Annotated[int, Field(ge=0)] = 0,
    scene: Id | None = None,
    category: Name | None = None,
    max_faces: Annotated[int, Field(ge=FEWEST_FACES, le=MOST_FACES)] = SURFACE.most_faces,
    colors: Literal["scan", "source"] = "scan",
    clean_twin: bool = False,
) -> Reply:
    """Turn partial scans of furniture into complete, closed meshes, each where its scan is. Pass all copies of a design
    together, unaligned: copies share one mesh. Clutter is dropped. Another seed gives another completion; check doubts.
    clean_twin also fits a low-poly catalogue model with joints, which scene then gets.

    An instance is the path of one object's points (PLY, OBJ, XYZ, NPY...) or an instance from import_scan. Files are
    metres and Z up (GLB: Y up) unless up or up_vector, and units or scale (metres per unit), say otherwise. Give floor,
    its height in the file, if known. scene adds the meshes there as objects of this category, named by id or file.

    An instance may add text, a short description; scanned_from, every place that the scanner stood; and images, which
    help only if the object is in clear view, each with pose (camera-to-world; x right, y down, z forward) and
    intrinsics (fx, fy, cx, cy). All use the scan file's coordinates. Images and text download a model at first use.

    Example: {"instances": [{"path": "chair_1.ply"}, {"path": "chair_2.ply"}], "floor": 0}
    """
    check_frame(up, up_vector, units, scale)
    from roomwright.tools.reconstructing.group import reconstructed

    upwards, metres = AXES[up] if up else up_vector, METRES[units] if units else scale
    request = Request(instances, upwards, metres, floor, format, seed, scene, category, max_faces, colors, clean_twin)
    return reconstructed(workspace, request)
