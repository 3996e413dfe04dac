"""An imported room scan and a job: what the store keeps of each."""

from typing import Any, Literal, Self

from pydantic import Field

from roomwright.fields import Id, Record, Size
from roomwright.schemas.room import Room
from roomwright.schemas.scene import Pose


class Instance(Record):
    """One thing found in a scan, as a box round the whole of it. `label` is the file's own, if it had one."""

    number: int
    category: str
    size: Size
    pose: Pose
    label: int | None = None


class ScanPhoto(Record):
    """A colour frame, kept in the store as `file`. `lens` is fx, fy, cx, cy for its `size` in pixels.

    `pose` is the 4 by 4 matrix that takes a camera with x right, y down and z forward to room coordinates.
    """

    file: str
    pose: list[list[float]]
    lens: list[float]
    size: list[int]


class RoomScan(Record):
    """Room coordinates are the file's, turned by `rotation`, times `scale`, less `origin`.

    `points`, `owners`, `classes` and `colours` are arrays in the store: the scan, and for each point its instance
    number or 0, its class of the background, and its sRGB colour. A scan with no `classes` has no points of the
    building. `groups` hold instance ids, some of which may belong to the scans named in `earlier`.
    """

    name: Id
    source: str  # a digest of the file's content and of how it was to be read
    rotation: list[list[float]]
    scale: float
    origin: list[float]
    room: Room
    points: str
    owners: str
    classes: str | None = None
    colours: str | None = None
    photos: list[ScanPhoto] = Field(default_factory=list)
    instances: list[Instance]
    groups: list[list[str]] = Field(default_factory=list)
    earlier: list[Id] = Field(default_factory=list)
    notes: list[str] = Field(default_factory=list)
    last_number: int = 0  # numbers are never used twice
    last_correction: str = ""  # so that a repeated call is not applied twice

    def but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)

    def id_of(self, number: int) -> str:
        return f"{self.name}_{number}"


class JobRecord(Record):
    """`finished` holds the parts done so far, by name. `message` is the present step, or why the job failed."""

    id: Id
    tool: str
    state: Literal["running", "done", "failed", "cancelled", "interrupted"] = "running"
    progress: float = 0.0
    message: str = ""
    finished: dict[str, Any] = Field(default_factory=dict)
    result: dict[str, Any] = Field(default_factory=dict)
