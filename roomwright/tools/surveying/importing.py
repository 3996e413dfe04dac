"""Runs an import or a correction, and words the reply."""

import hashlib
import math
import re
from collections.abc import Sequence, Sized
from dataclasses import asdict
from itertools import count as count_from
from pathlib import Path
from typing import Any

import numpy as np
from shapely import Polygon

from roomwright.errors import Refusal
from roomwright.formats.point_files import digest, read_scan
from roomwright.formats.scan_files.base import Photo
from roomwright.render.room_scans import draw_scan
from roomwright.scans.frame import Array
from roomwright.scans.rooms.imported import ScanPoints, levelling_of
from roomwright.scans.rooms.photos import best_of, shares_seen
from roomwright.scans.rooms.samples import levelled_samples
from roomwright.scans.rooms.segmentation import segmented
from roomwright.scans.rooms.survey import lies_outside, surveyed
from roomwright.scans.rooms.upright import AXES, METRES, upright
from roomwright.scans.rooms.votes import Votes
from roomwright.schemas.scan import Instance, RoomScan, ScanPhoto
from roomwright.store.clearing import mark_reproducible
from roomwright.store.scans import Scans
from roomwright.store.store import Store
from roomwright.tools.editing import count, reply
from roomwright.tools.history import store_as
from roomwright.tools.jobs import Job, as_job
from roomwright.tools.registry import Reply
from roomwright.tools.scanning import Corrections, Reading
from roomwright.tools.surveying.correcting import corrected
from roomwright.tools.surveying.staging import scene_of
from roomwright.tools.workspace import Workspace

LONGEST_NAME = 56  # leaves room for a number in an id
BYTES_A_SECOND = 15e6
PAGE, MOST_CORNERS = 24, 24
MOST_PHOTOS_TRIED, SPARE_PHOTOS = 300, 16


def _name_for(scans: Scans, path: Path, source: str) -> str:
    """The file's own name, numbered if another scan has it."""
    stem = re.sub(r"[^A-Za-z0-9_-]+", "_", path.stem).strip("_-")[:40] or "scan"
    names = (stem if number == 1 else f"{stem}-{number}" for number in count_from(1))
    return next(name for name in names if not scans.head(name) or scans.load(name).source == source)


def _check_same(existing: RoomScan | None, source: str) -> None:
    if existing and existing.source != source:
        raise Refusal(f"scan: {existing.name} is another file, or the same one read another way. Give a new name.")


def _voter(points: Array, voters: Array, *, quick: bool = False) -> Votes:
    from roomwright.models.voting import shipped_segmenter, vote  # torch is slow to load, and a new page needs none

    return vote(shipped_segmenter(), points, voters, quick=quick)


def _with_photos(store: Store, scan: RoomScan, photos: Sequence[Photo]) -> RoomScan:
    """Keeps the colour frames that show each instance best, and a few more for instances that are added later."""
    levelling, arrays, moved = levelling_of(scan), ScanPoints.of(store, scan), []
    photos = photos[:: 1 + len(photos) // MOST_PHOTOS_TRIED]
    for photo in photos:
        pose = np.eye(4)
        pose[:3, :3], pose[:3, 3] = levelling.rotation @ photo.pose[:3, :3], levelling.apply(photo.pose[:3, 3])
        moved.append(ScanPhoto(file="", pose=pose.tolist(), lens=photo.lens.tolist(), size=list(photo.size)))
    pieces = [arrays.points[arrays.owners == found.number] for found in scan.instances]
    shares, kept = (
        shares_seen(moved, arrays.points, pieces),
        set(range(0, len(photos), 1 + len(photos) // SPARE_PHOTOS)),
    )
    kept.update(*(best_of(moved, column, piece) for column, piece in zip(shares.T, pieces, strict=True)))
    files = {n: store.keep_file(photos[n].path.read_bytes(), photos[n].path.suffix.lower()).name for n in sorted(kept)}
    return scan.but(photos=[moved[n].model_copy(update={"file": name}) for n, name in files.items()])


def _read(workspace: Workspace, path: Path, reading: Reading, name: str, source: str) -> RoomScan:
    earlier = Scans(workspace.store).load(reading.rescan_of) if reading.rescan_of else None
    workspace.progress(0.02, "reading")
    file = read_scan(path, lambda share: workspace.progress(0.02 + 0.2 * share, "reading"))
    workspace.progress(0.25, "finding the floor")
    up = AXES[reading.up] if reading.up else reading.up_vector
    scale = METRES[reading.units] if reading.units else reading.scale or file.metres
    stated, hint = (np.array(way, float) if way else None for way in (up, file.up))
    levelling, notes = upright(file.points, stated, scale, hint, _voter)
    samples = levelled_samples(
        file.points,
        file.labels,
        file.colours,
        levelling,
        lambda share: workspace.progress(0.3 + 0.3 * share, "thinning"),
    )
    are_instances, photos, ticks = file.labels_are_instances, file.photos, count_from()
    del file

    def tick() -> None:
        workspace.progress(0.97 - 0.37 * 0.99 ** next(ticks), "finding the furniture")

    found = segmented(samples, are_instances, _voter, tick)
    scan = surveyed(workspace.store, found, levelling, tick, name=name, source=source, notes=notes, earlier=earlier)
    return _with_photos(workspace.store, scan, photos) if photos else scan


def _to_room(scan: RoomScan) -> list[list[float]]:
    """The matrix, with as many digits as keep a tenth of a millimetre at the file's distance from its origin."""
    digits = 5 + math.ceil(math.log10(max(np.abs(scan.origin).max(), 1) / scan.scale))
    turn = np.round(scan.scale * np.array(scan.rotation), digits) + 0.0
    return [*np.column_stack([turn, -np.round(scan.origin, 4) + 0.0]).tolist(), [0, 0, 0, 1]]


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
        "door": room.doors,
        "window": room.windows,
        "instance": scan.instances,
        "group": own_groups,
    }
    summary = (
        f"Scan {scan.name}: {Polygon(room.outline).area:.1f} m2, {room.height:.2f} m high, "
        + ", ".join(count(len(things), noun) for noun, things in counts.items())
        + (" of copies; what changed follows" if before else " of copies; check the picture")
        + f"; page {page} of {pages}" * (pages > 1)
    )
    picture_path = workspace.store.keep_file(picture, ".png")
    mark_reproducible(workspace.store, picture_path, picture)
    new_outline = whole or (before and before.room.outline != room.outline)
    return reply(
        f"{summary}.",
        scan=scan.name,
        revision=Scans(workspace.store).head(scan.name),
        picture=str(picture_path),
        outline=np.round(room.outline, 2).tolist() if new_outline and len(room.outline) <= MOST_CORNERS else None,
        to_room=_to_room(scan) if whole else None,
        outside_outline=[scan.id_of(found.number) for found in shown if lies_outside(found, room)],
        gone=[scan.id_of(number) for number in sorted(gone)],
        notes=scan.notes if whole else None,
        **more,
    ) | {"instances": [_row(scan, found) for found in shown], "groups": groups}


def imported(
    workspace: Workspace,
    name: str | None,
    reading: Reading | None,
    correction: Corrections | None,
    scene: str | None,
    page: int,
    zoom: list[float] | None,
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
        scan = corrected(watched, first, correction, _voter) if correction else first
        picture = draw_scan(scan, ScanPoints.of(watched.store, scan), zoom)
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
        before = first if (correction or zoom) and not is_new else None
        return _reply(watched, scan, before, page, picture, scene=scene, not_in_scene=left_out)

    request = [name.lower(), source, repr(correction), scene, page, zoom]
    return as_job(workspace, "import_scan", request, path.stat().st_size / BYTES_A_SECOND if is_new else 0, work)
