"""Runs an import or a correction, and words the reply."""

import hashlib
import re
from collections.abc import Sized
from dataclasses import asdict
from itertools import count as count_from
from pathlib import Path
from typing import Any

import numpy as np
from shapely import Polygon

from roomwright.errors import Refusal
from roomwright.formats.point_files import digest, read_scan
from roomwright.render.room_scans import draw_scan
from roomwright.scans.rooms.shell import room_shell
from roomwright.scans.rooms.survey import Survey, surveyed
from roomwright.scans.rooms.upright import AXES, METRES, upright
from roomwright.schemas.scan import Instance, RoomScan
from roomwright.store.scans import Scans
from roomwright.tools.editing import count, reply
from roomwright.tools.history import store_as
from roomwright.tools.jobs import Job, as_job
from roomwright.tools.registry import Reply
from roomwright.tools.scanning import Correction, Reading
from roomwright.tools.surveying.correcting import corrected
from roomwright.tools.surveying.staging import scene_of
from roomwright.tools.workspace import Workspace

LONGEST_NAME = 56  # leaves room for a number in an id
BYTES_A_SECOND = 15e6
PAGE, MOST_CORNERS = 24, 24


def _name_for(scans: Scans, path: Path, source: str) -> str:
    """The file's own name, numbered if another scan has it."""
    stem = re.sub(r"[^A-Za-z0-9_-]+", "_", path.stem).strip("_-")[:40] or "scan"
    names = (stem if number == 1 else f"{stem}-{number}" for number in count_from(1))
    return next(name for name in names if not scans.head(name) or scans.load(name).source == source)


def _check_same(existing: RoomScan | None, source: str) -> None:
    if existing and existing.source != source:
        raise Refusal(f"scan: {existing.name} is another file, or the same one read another way. Give a new name.")


def _read(workspace: Workspace, path: Path, reading: Reading, name: str, source: str) -> RoomScan:
    earlier = Scans(workspace.store).load(reading.rescan_of) if reading.rescan_of else None
    workspace.progress(0.02, "reading")
    file = read_scan(path, lambda share: workspace.progress(0.02 + 0.2 * share, "reading"))
    workspace.progress(0.25, "finding the floor")
    up = AXES[reading.up] if reading.up else reading.up_vector
    scale = METRES[reading.units] if reading.units else reading.scale or file.metres
    levelling, notes = upright(file.points, np.array(up, float) if up else None, scale)
    shell = room_shell(
        file.points, file.labels, levelling, lambda share: workspace.progress(0.3 + 0.45 * share, "finding the walls")
    )
    are_instances, ticks = file.labels_are_instances, count_from()
    del file

    def tick() -> None:
        workspace.progress(0.97 - 0.22 * 0.99 ** next(ticks), "finding the furniture")

    return surveyed(workspace.store, shell, are_instances, tick, name=name, source=source, notes=notes, earlier=earlier)


def _row(scan: RoomScan, found: Instance) -> dict[str, Any]:
    pose = {key: round(value, 2) for key, value in found.pose if value or key != "z"} | {
        "yaw": round(found.pose.yaw) % 360
    }
    row = {"id": scan.id_of(found.number), "category": found.category, "size": [round(side, 2) for side in found.size]}
    return row | {"pose": pose} | ({"label": found.label} if found.label else {})


def _reply(
    workspace: Workspace, scan: RoomScan, before: RoomScan | None, page: int, picture: bytes, **more: Any
) -> Reply:
    """After a correction, only what it changed."""
    shown = [found for found in scan.instances if not before or found not in before.instances]
    pages, room = max(-(-len(shown) // PAGE), 1), scan.room
    shown = shown[(page - 1) * PAGE : page * PAGE]
    ids = {scan.id_of(found.number) for found in shown}
    groups = [
        {"members": group} for group in scan.groups if (group not in before.groups if before else group[0] in ids)
    ]
    gone = {found.number for found in before.instances} - {found.number for found in scan.instances} if before else ()
    whole = not before and page == 1
    own_groups = [group for group in scan.groups if group[0].rpartition("_")[0] == scan.name]
    counts: dict[str, Sized] = {
        "wall": room.outline,
        "open door": room.doors,
        "instance": scan.instances,
        "group": own_groups,
    }
    summary = (
        f"Scan {scan.name}: {Polygon(room.outline).area:.1f} m2, {room.height:.2f} m high, "
        + ", ".join(count(len(things), noun) for noun, things in counts.items())
        + (" of copies; what changed follows" if before else " of copies; categories are guesses")
        + f"; page {page} of {pages}" * (pages > 1)
    )
    return reply(
        f"{summary}.",
        scan=scan.name,
        revision=Scans(workspace.store).head(scan.name),
        picture=str(workspace.store.keep_file(picture, ".png")),
        outline=np.round(room.outline, 2).tolist() if whole and len(room.outline) <= MOST_CORNERS else None,
        gone=[scan.id_of(number) for number in sorted(gone)],
        notes=scan.notes if whole else None,
        **more,
    ) | {"instances": [_row(scan, found) for found in shown], "groups": groups}


def imported(
    workspace: Workspace,
    name: str | None,
    reading: Reading | None,
    correction: Correction | None,
    scene: str | None,
    page: int,
) -> Reply:
    scans, path, source = Scans(workspace.store), Path(), ""
    if name and len(name) > LONGEST_NAME:
        raise Refusal(f"scan: the limit is {LONGEST_NAME} characters.")
    if reading:
        path = workspace.readable(reading.path, folder=True)
        source = hashlib.sha256(repr(asdict(reading) | {"path": digest(path)}).lower().encode()).hexdigest()[:24]
        name = name or _name_for(scans, path, source)
    assert name
    is_new = bool(reading) and not scans.head(name)
    if not is_new:
        _check_same(existing := scans.load(name), source or existing.source)
    elif scene and scene.lower() in map(str.lower, workspace.store.heads()):
        raise Refusal(f"scene: {scene} exists. Give a new name.")

    def work(watched: Workspace, _: Job) -> Reply:
        first = _read(watched, path, reading, name, source) if reading and is_new else scans.load(name)
        scan = corrected(watched, first, correction) if correction else first
        survey = Survey.of(watched.store, scan)
        picture = draw_scan(scan, survey.points, survey.owners)
        staged, left_out = scene_of(scan, scene) if scene else (None, None)
        watched.progress(0.99, "saving")

        def save(present: RoomScan | None) -> RoomScan:
            _check_same(present, scan.source)
            if present and present not in (first, scan):
                raise Refusal(f"scan: another call changed {present.name} meanwhile. Send this one again.")
            if staged:
                store_as(watched, staged, "import_scan")
            return scan

        scans.put(name, save)
        before = first if correction and not is_new else None
        return _reply(watched, scan, before, page, picture, scene=scene, not_in_scene=left_out)

    request = [name.lower(), source, correction and asdict(correction), scene, page]
    return as_job(workspace, "import_scan", request, path.stat().st_size / BYTES_A_SECOND if is_new else 0, work)
