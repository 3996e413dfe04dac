"""Applies one correction to an imported scan."""

from collections.abc import Sequence

import numpy as np

from roomwright.errors import Refusal, nearest, refuse_if
from roomwright.scans.rooms.survey import Survey, tidy_groups
from roomwright.schemas.scan import RoomScan
from roomwright.store.scans import Scans
from roomwright.tools.scanning import Correction
from roomwright.tools.workspace import Workspace


def _ids(where: str, names: Sequence[str], scans: Sequence[RoomScan]) -> list[str]:
    """The instances named, once each. A bare number means one of the first scan's."""
    known = {scan.id_of(f.number).lower(): scan.id_of(f.number) for scan in scans for f in scan.instances}
    names = [f"{scans[0].name}_{name}" if name.isdecimal() else name for name in names]
    refuse_if(
        f"{where}: there is no instance {name}. {nearest(name, known.values())}"
        for name in names
        if name.lower() not in known
    )
    return list(dict.fromkeys(known[name.lower()] for name in names))


def _numbers(where: str, names: Sequence[str], scan: RoomScan) -> list[int]:
    return [int(name.rpartition("_")[2]) for name in _ids(where, names, [scan])]


def _repartitioned(workspace: Workspace, scan: RoomScan, correction: Correction) -> RoomScan:
    survey = Survey.of(workspace.store, scan)
    before = survey.owners.copy()
    if correction.crop:
        low, high = np.sort(np.reshape(correction.crop, (2, -1)), axis=0).tolist()
        survey.crop([*low, -np.inf][:3], [*high, np.inf][:3])
    elif correction.split:
        survey.split(*_numbers("split", [correction.split], scan))
    elif correction.merge:
        if len(numbers := _numbers("merge", correction.merge, scan)) < 2:
            raise Refusal("merge: name two or more instances.")
        survey.assign(numbers, min(numbers))
    elif correction.remove:
        survey.assign(_numbers("remove", correction.remove, scan), 0)
    return survey.settled(before, lambda: workspace.progress(0.5, "correcting"))


def corrected(workspace: Workspace, scan: RoomScan, correction: Correction) -> RoomScan:
    """The scan as corrected. The correction that was applied last changes nothing if it is sent again."""
    scans = Scans(workspace.store)
    if correction.revision:
        return scans.load(scan.name, correction.revision).but(last_number=scan.last_number, last_correction="")
    if repr(correction).lower() == scan.last_correction:
        return scan
    if correction.group:
        members = _ids("group", correction.group, [scan, *map(scans.load, scan.earlier)])
        others = [[name for name in group if name not in members] for group in scan.groups]
        after = scan.but(groups=tidy_groups(scan, [members, *others]))
    else:
        after = _repartitioned(workspace, scan, correction)
    return scan if after == scan else after.but(last_correction=repr(correction).lower())
