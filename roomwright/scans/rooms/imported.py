"""The instances of imported scans, looked up by id."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from roomwright.errors import nearest, refuse_if
from roomwright.scans.frame import Array
from roomwright.scans.level import Levelling
from roomwright.schemas.scan import Instance
from roomwright.store.scans import Scans
from roomwright.store.store import Store


@dataclass(frozen=True)
class ImportedInstance:
    """`points` are in room coordinates: metres, Z up, floor at 0. `levelling.undo` takes those back to the file's."""

    id: str
    scan: str
    found: Instance
    points: Array
    levelling: Levelling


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
    arrays = {scan.name: (scans.array(scan.points), scans.array(scan.owners)) for scan in records}
    instances = []
    for scan, found in (known[name.lower()] for name in ids):
        points, owners = arrays[scan.name]
        levelling = Levelling(np.array(scan.rotation), scan.scale, np.array(scan.origin))
        own = points[owners == found.number].astype(float)
        instances.append(ImportedInstance(scan.id_of(found.number), scan.name, found, own, levelling))
    return instances
