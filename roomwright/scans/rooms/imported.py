"""Imported scans and their instances, as they are read back from the store."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from roomwright.errors import nearest, refuse_if
from roomwright.scans.frame import Array
from roomwright.scans.level import Levelling
from roomwright.scans.rooms.classes import CLUTTER
from roomwright.scans.rooms.photos import best_photos
from roomwright.scans.rooms.samples import Colours
from roomwright.scans.rooms.voxels import Indices
from roomwright.schemas.scan import Instance, RoomScan, ScanPhoto
from roomwright.store.scans import Scans
from roomwright.store.store import Store


@dataclass(frozen=True)
class ScanPoints:
    """The arrays of a `RoomScan`."""

    points: Array
    owners: Indices
    classes: Indices
    colours: Colours | None

    @classmethod
    def of(cls, store: Store, scan: RoomScan) -> "ScanPoints":
        scans = Scans(store)
        owners = scans.array(scan.owners)
        classes = scans.array(scan.classes) if scan.classes else np.full(len(owners), CLUTTER, np.uint8)
        return cls(scans.array(scan.points), owners, classes, scans.array(scan.colours) if scan.colours else None)


@dataclass(frozen=True)
class ImportedInstance:
    """`points` are in room coordinates: metres, Z up, floor at 0. `levelling.undo` takes those back to the file's.

    `colours` are the points' in sRGB. `photos` are the colour frames that show it best, each with its file.
    """

    id: str
    scan: str
    found: Instance
    points: Array
    levelling: Levelling
    colours: Colours | None
    photos: list[tuple[Path, ScanPhoto]]


def levelling_of(scan: RoomScan) -> Levelling:
    return Levelling(np.array(scan.rotation), scan.scale, np.array(scan.origin))


def imported_instances(store: Store, ids: Sequence[str]) -> list[ImportedInstance]:
    """The instances that import_scan gave these ids, or a refusal that names every unknown one."""
    if not ids:
        return []
    scans = Scans(store)
    names = {name.lower().rpartition("_")[0] for name in ids}.intersection(scans.names())
    records = [scans.load(name) for name in sorted(names) or scans.names()]
    known = {scan.id_of(found.number).lower(): (scan, found) for scan in records for found in scan.instances}
    refuse_if(
        f"{name[:70]!r} is not an instance from import_scan. {nearest(name, known)}"
        for name in ids
        if name.lower() not in known
    )
    arrays, instances = {scan.name: ScanPoints.of(store, scan) for scan in records}, []
    for scan, found in (known[name.lower()] for name in ids):
        whole = arrays[scan.name]
        own = whole.owners == found.number
        points, colours = whole.points[own].astype(float), None if whole.colours is None else whole.colours[own]
        photos = [(store.files / photo.file, photo) for photo in best_photos(scan.photos, whole.points, points)]
        name = scan.id_of(found.number)
        instances.append(ImportedInstance(name, scan.name, found, points, levelling_of(scan), colours, photos))
    return instances
