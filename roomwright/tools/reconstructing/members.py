"""Reads a group's scans, from files and from imported rooms, and refuses those that cannot be used."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from roomwright.errors import Refusal, listed, refuse_if
from roomwright.formats.point_files import digest, read_scan
from roomwright.scans.colouring import Colours, Paint
from roomwright.scans.frame import Array
from roomwright.scans.level import LARGEST, LevelScan, level_scans, manageable, turning_up
from roomwright.scans.rooms.imported import ImportedInstance, imported_instances
from roomwright.tools.reconstructing.hinting import CloseUp, Extras
from roomwright.tools.reconstruction import AXES, GroupInstance, Request
from roomwright.tools.workspace import Workspace

Origin = Path | ImportedInstance


@dataclass(frozen=True)
class Member:
    id: str
    scan: LevelScan
    imported: ImportedInstance | None
    extras: Extras
    paint: Paint | None

    def in_file(self, points: Array) -> Array:
        """Level points in the coordinates of the file that the scan came from."""
        points = self.scan.levelling.undo(points)
        return self.imported.levelling.undo(points) if self.imported else points

    def in_upright_file(self, points: Array) -> Array:
        """The same in metres, with the file turned no more than brings its up to +z."""
        levelling = (self.imported or self.scan).levelling
        return levelling.scale * self.in_file(points) @ turning_up(levelling.rotation[2].tolist()).T


def origins_of(workspace: Workspace, request: Request) -> list[Origin]:
    origins: list[Origin] = []
    faults = []
    for place, given in enumerate(request.instances):
        try:
            if given.instance:
                origins += imported_instances(workspace.store, [given.instance])
            elif given.path:
                origins.append(workspace.readable(given.path))
        except Refusal as refusal:
            faults += [f"instances[{place}]: {cause}" for cause in refusal.causes]
    refuse_if(faults)
    return origins


def photos_of(workspace: Workspace, request: Request) -> list[Path]:
    paths, faults = [], []
    for place, given in enumerate(request.instances):
        for number, photo in enumerate(given.images or []):
            try:
                paths.append(workspace.readable(photo.path))
            except Refusal as refusal:
                faults += [f"instances[{place}].images[{number}]: {cause}" for cause in refusal.causes]
    refuse_if(faults)
    return paths


def ids_of(request: Request, origins: list[Origin]) -> list[str]:
    """The caller's ids, and otherwise the files' names, numbered where they repeat."""
    stated = [given.id if isinstance(o, Path) else o.id for given, o in zip(request.instances, origins, strict=True)]
    taken = [name.lower() for name in stated if name]
    if twice := sorted({name for name in taken if taken.count(name) > 1}):
        raise Refusal(f"instances: {listed(twice)} is given twice.")
    ids = []
    for name, given in zip(stated, request.instances, strict=True):
        stem = re.sub(r"[^A-Za-z0-9_-]+", "_", Path(given.path or "").stem).strip("_-")[:56] or "object"
        spare = (stem if number == 1 else f"{stem}_{number}" for number in range(1, len(stated) + 1))
        ids.append(name or next(option for option in spare if option.lower() not in taken))
        taken.append(ids[-1].lower())
    return ids


def content_of(origins: list[Origin]) -> list[str]:
    """A name for what each scan holds."""
    names, faults = [], []
    for origin in origins:
        try:
            names.append(digest(origin) if isinstance(origin, Path) else _digest(origin))
        except Refusal as refusal:
            faults += refusal.causes
    refuse_if(faults)
    return names


def _digest(imported: ImportedInstance) -> str:
    return hashlib.sha256(imported.points.tobytes() + imported.found.model_dump_json().encode()).hexdigest()


def _paint(scan: LevelScan, points: Array, colours: Colours | None) -> Paint | None:
    """One colour throughout is a writer's default, and no measurement."""
    if colours is None or not np.ptp(colours, axis=0).any():
        return None
    level = scan.levelling.apply(points)
    near = (np.abs(level) < 2 * LARGEST).all(1)
    return Paint(level[near], colours[near].astype(float))


def _level_files(workspace: Workspace, request: Request, paths: list[Path]) -> list[tuple[LevelScan, Paint | None]]:
    files, colours, ups, scales, faults = [], [], [], [], []
    for path in paths:
        workspace.progress(0.0, f"reading {path.name}")
        try:
            scan = read_scan(path)
        except Refusal as refusal:
            faults += refusal.causes
        else:
            chosen = manageable(scan.points)
            files.append((str(path), scan.points[chosen]))
            colours.append(None if scan.colours is None else scan.colours[chosen])
            ups.append(request.up or (None if scan.up is None else list(scan.up)))
            scales.append(request.scale or scan.metres or 1.0)
    try:
        levelled = level_scans(files, ups, scales, request.floor) if files else []
    except Refusal as refusal:
        faults += refusal.causes
    refuse_if(faults)
    return [(scan, _paint(scan, file[1], each)) for scan, file, each in zip(levelled, files, colours, strict=True)]


def _extras(workspace: Workspace, given: GroupInstance, scan: LevelScan, imported: ImportedInstance | None) -> Extras:
    def to_level(points: Array) -> Array:
        return scan.levelling.apply(imported.levelling.apply(points) if imported else points)

    close_ups, faults = [], []
    for photo in given.images or []:
        workspace.progress(0.0, "reading photographs")
        try:
            close_ups.append(CloseUp.of(workspace.readable(photo.path), photo, to_level, scan.cloud.points))
        except Refusal as refusal:
            faults += refusal.causes
    refuse_if(faults)
    stations = to_level(np.array(given.scanned_from)) if given.scanned_from else None
    return Extras(close_ups, (given.text or "").strip(), stations)


def members_of(workspace: Workspace, request: Request, origins: list[Origin], ids: list[str]) -> list[Member]:
    files = iter(_level_files(workspace, request, [origin for origin in origins if isinstance(origin, Path)]))
    members = []
    for name, origin, given in zip(ids, origins, request.instances, strict=True):
        if isinstance(origin, Path):
            (scan, paint), imported = next(files), None
        else:
            scan, imported = level_scans([(name, origin.points)], [AXES["z"]], floor=origin.found.pose.z)[0], origin
            paint = _paint(scan, origin.points, origin.colours)
        members.append(Member(name, scan, imported, _extras(workspace, given, scan, imported), paint))
    return members
