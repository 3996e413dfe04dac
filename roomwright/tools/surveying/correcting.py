"""Applies one call's corrections to an imported scan."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from roomwright.catalog.categories import find_category, search_categories
from roomwright.errors import listed, nearest, refuse_if
from roomwright.layout.room import distinct_points, outline_faults
from roomwright.scans.rooms.boxes import Box
from roomwright.scans.rooms.editing import Editor
from roomwright.scans.rooms.segmentation import Piece
from roomwright.scans.rooms.survey import tidy_groups
from roomwright.scans.rooms.votes import Voter
from roomwright.schemas.scan import RoomScan
from roomwright.store.scans import Scans
from roomwright.tools.scanning import Corrections, ScanPiece
from roomwright.tools.workspace import Workspace


def _ids(where: str, names: Sequence[str], scans: Sequence[RoomScan], faults: list[str]) -> list[str]:
    """The instances named, once each. A bare number means one of the first scan's."""
    known = {scan.id_of(f.number).lower(): scan.id_of(f.number) for scan in scans for f in scan.instances}
    names = [f"{scans[0].name}_{name}" if name.isdecimal() else name for name in names]
    faults += [
        f"{where}: there is no instance {name}. {nearest(name, known.values())}"
        for name in names
        if name.lower() not in known
    ]
    return list(dict.fromkeys(known[name.lower()] for name in names if name.lower() in known))


def _piece_faults(where: str, given: ScanPiece) -> Iterator[str]:
    if not (given.id or given.at):
        yield f"{where}: give id to change an instance, or at to add one."
    if given.category and not (given.id or given.size or find_category(given.category)):
        like = listed([category.name for category in search_categories(given.category, 4)] or ["none"])
        yield f"{where}: the catalogue has no {given.category!r}, so give its size. Nearest: {like}."


def _place(editor: Editor, where: str, given: ScanPiece, number: int | None) -> None:
    """What is not given stays as it was, or for a new piece is fitted to the scan."""
    known = find_category(given.category) if given.category else None
    category, yaw = known.name if known else given.category, None if given.yaw is None else float(np.radians(given.yaw))
    if number:
        old = editor.pieces[number]
        box = old.box if yaw is None else old.box.facing(yaw)
        if not (given.at or given.size) and (yaw is None or abs(yaw - box.yaw) < np.radians(3)):
            editor.rename(number, Piece(category or old.category, box))
            return
        base = np.append(given.at or box.base[:2], box.base[2])
        box = Box.at(base, np.array(given.size or box.size), box.yaw if yaw is None else yaw)
        editor.place(where, Piece(category or old.category, box), number)
    elif given.size and given.at:
        box = Box.at(np.append(given.at, 0), np.array(given.size), yaw or 0.0)
        box = editor.lifted(box) if known and known.mount != "floor" else box
        editor.place(where, Piece(category or editor.guessed_category(box), box))
    elif given.at:
        editor.place(where, editor.box_at(where, given.at, known, yaw))


def _edited(workspace: Workspace, scan: RoomScan, asked: Corrections, voter: Voter) -> RoomScan:
    faults = list[str]()

    def numbers(where: str, names: Sequence[str]) -> list[int]:
        return [int(name.rpartition("_")[2]) for name in _ids(where, names, [scan], faults)]

    removed, split = numbers("remove", asked.remove or []), numbers("split", asked.split or [])
    merged = [numbers("merge", names) for names in asked.merge or []]
    pieces = [
        (f"pieces[{n}]", one, numbers(f"pieces[{n}]", [one.id] if one.id else []))
        for n, one in enumerate(asked.pieces or [])
    ]
    faults += ["merge: name two or more instances."] * (not faults and any(len(some) < 2 for some in merged))
    faults += [fault for where, one, _ in pieces for fault in _piece_faults(where, one)]
    faults += outline_faults("outline", distinct_points(asked.outline)) if asked.outline else []
    uses = Counter([*removed, *split, *(number for some in merged for number in some)])
    faults += [
        f"{scan.id_of(n)} is named twice among remove, merge and split." for n, count in uses.items() if count > 1
    ]
    gone = {*removed, *(number for some in merged for number in sorted(some)[1:])}
    faults += [
        f"{where}: {scan.id_of(own[0])} is removed or merged away by this call. A merge keeps its lowest number."
        for where, _, own in pieces
        if gone.intersection(own)
    ]
    refuse_if(faults)

    editor = Editor(workspace.store, scan, voter)
    if asked.outline:
        editor.set_outline(np.array(distinct_points(asked.outline)))
    editor.remove(removed)
    for some in merged:
        editor.merge(some)
    for number in split:
        editor.split(number)
    if asked.crop:
        low, high = np.sort(np.reshape(asked.crop, (2, -1)), axis=0).tolist()
        editor.crop([*low, -np.inf][:3], [*high, np.inf][:3])
    editor.protect([number for _, _, own in pieces for number in own])
    # Changes come before additions, so that a new piece is fitted to the points that they set free.
    for where, given, own in sorted(pieces, key=lambda piece: (not piece[2], not piece[1].size)):
        workspace.progress(0.5, "correcting")
        if set(own) <= editor.pieces.keys():
            _place(editor, where, given, own[0] if own else None)
    return editor.result(lambda: workspace.progress(0.9, "grouping"))


def corrected(workspace: Workspace, scan: RoomScan, asked: Corrections, voter: Voter) -> RoomScan:
    """The scan as corrected. The corrections that were applied last change nothing if they are sent again."""
    scans, mark = Scans(workspace.store), hashlib.sha256(repr(asked).lower().encode()).hexdigest()[:24]
    if mark == scan.last_correction:
        return scan
    after = scan
    if asked.revision:
        after = scans.load(scan.name, asked.revision).but(
            last_number=scan.last_number, last_correction=scan.last_correction
        )
    if any(vars(replace(asked, revision=None, group=None)).values()):
        after = _edited(workspace, after, asked, voter)
    faults = list[str]()
    for names in asked.group or []:
        members = _ids("group", names, [after, *map(scans.load, scan.earlier)], faults)
        others = [[name for name in group if name not in members] for group in after.groups]
        after = after.but(groups=tidy_groups(after, [members, *others]))
    refuse_if(faults)
    return scan if after == scan else after.but(last_correction=mark)
