"""Runs a reconstruction set by set, keeps its meshes and pictures, and words the reply."""

import io
import math
from collections import ChainMap
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from roomwright.catalog.categories import find_category
from roomwright.errors import Refusal, listed
from roomwright.formats.photos import photo_digest
from roomwright.models.prior import ModelPrior, load_prior
from roomwright.render.scans import Panel, draw_reconstructions
from roomwright.scans.pipeline import Options, Scan, meshes_of, sets_of, shapes_of
from roomwright.scans.shapes import Shape
from roomwright.schemas.scene import Item
from roomwright.tools.editing import commit, count, reply
from roomwright.tools.jobs import Job, as_job
from roomwright.tools.reconstructing.members import Member, content_of, ids_of, members_of, origins_of, photos_of
from roomwright.tools.reconstructing.placing import with_meshes
from roomwright.tools.reconstructing.results import kept
from roomwright.tools.reconstruction import Request
from roomwright.tools.registry import Reply
from roomwright.tools.workspace import Workspace

SECONDS_EACH, SECONDS_A_PHOTO, BYTES_A_SECOND = 1.6, 0.2, 20e6
SECONDS_A_TWIN, SECONDS_TO_READ_FIRST = 3, 10
# Part of a job's key, so that a job finished by an older pipeline does not answer the same call today.
RESULTS_VERSION = 3


def _scan_of(prior: ModelPrior, request: Request, member: Member) -> tuple[Scan, list[str]]:
    """What the pipeline needs of a member, and the names of its photographs that were ignored."""
    found = member.imported.found if member.imported else None
    hints, ignored = member.extras.hints(prior, member.scan.cloud.points)
    category = find_category(request.category or (found.category if found else ""))
    scan = Scan(member.scan.cloud, hints, member.paint, math.radians(found.pose.yaw) if found else None, category)
    return scan, [f"{name} ({member.id})" for name in ignored]


class _Progress:
    """Reports an estimate of the share done, and so lets a cancelled call stop."""

    def __init__(self, workspace: Workspace, instances: int) -> None:
        self.workspace, self.instances, self.ticks = workspace, instances, 0

    def __call__(self) -> None:
        self.workspace.progress(0.98 * (1 - math.exp(-self.ticks / (2 * self.instances))), "reconstructing")
        self.ticks += 1


def _finished_sets(
    workspace: Workspace, job: Job, request: Request, prior: ModelPrior, members: Sequence[Member]
) -> tuple[list[dict[str, Any]], list[str]]:
    """The stored results of each set of shapes, and the names of the photographs that were ignored."""
    tick, scans, ignored = _Progress(workspace, len(members)), [], []
    for member in members:
        tick()
        scan, names = _scan_of(prior, request, member)
        scans.append(scan)
        ignored += names

    def finish(shapes: Sequence[Shape]) -> dict[str, Any]:
        options = Options(request.max_faces, clean_twin=request.clean_twin)
        results = ChainMap(*meshes_of(prior, shapes, scans, options, tick))
        numbers, picture = sorted(results), io.BytesIO()
        panels = [Panel(members[number].id, scans[number].cloud, results[number]) for number in numbers]
        draw_reconstructions(panels).save(picture, "png", compress_level=3)
        tick()
        return {
            "kept": [kept(workspace.store, request, members[number], results[number]) for number in numbers],
            "designs": [[members[number].id for number in shape.design] for shape in shapes],
            "picture": str(workspace.store.keep_file(picture.getvalue(), ".png")),
        }

    sets = sets_of(shapes_of(prior, scans, tick))
    return [job.part(f"set_{number}", partial(finish, shapes)) for number, shapes in enumerate(sets, 1)], ignored


def _floor_notes(request: Request, members: Sequence[Member]) -> list[str]:
    """Says where a floor was chosen for the caller, since the legs are drawn down to it."""
    heights = {}
    for member in members:
        levelling = member.scan.levelling
        height = levelling.origin[2] / levelling.scale
        if not member.imported and (request.floor is None or not np.isclose(height, request.floor, rtol=1e-12)):
            heights[member.id] = f"{round(height, 3) + 0.0:.10g}"
    if not heights:
        return []
    if request.floor is not None:
        return [f"Far above the floor, so stood on their own lowest points: {listed(heights)}."]
    found = listed(sorted(set(heights.values())))
    return [f"The floor was taken to be at {found}. If that is wrong, call again with floor."]


def _reply(
    workspace: Workspace, request: Request, members: Sequence[Member], parts: list[dict[str, Any]], ignored: list[str]
) -> Reply:
    by_id = {one["row"]["id"]: one for part in parts for one in part["kept"]}
    results = [by_id[member.id] for member in members]
    rows = [one["row"] for one in results]
    shapes = [list(design) for design in dict.fromkeys(tuple(design) for part in parts for design in part["designs"])]
    unmatched = [shape[0] for shape in shapes if len(shape) == 1 and len(rows) > 1]
    notes, revision = _floor_notes(request, members), None
    scales = {(member.imported or member.scan).levelling.scale for member in members}
    if request.format != "glb" and (units := listed(f"{scale:.4g} m" for scale in sorted(scales - {1}))):
        notes.append(
            f"The mesh files keep their scan's axes and unit ({units}). Sizes here, and scenes, are in metres."
        )
    if ignored:
        notes.append(f"Ignored, as they do not seem to show the scan where their poses put it: {listed(ignored)}.")
    if request.scene:
        items = [Item.model_validate(one["item"]) for one in results]
        edit = partial(with_meshes, members=members, items=items, notes=notes)
        revision = commit(workspace, request.scene, "reconstruct_group", edit)[1].number
    generated = np.mean([row["generated"] for row in rows])
    doubtful = [row["id"] for row in rows if "doubts" in row]
    return reply(
        f"Reconstructed {count(len(rows), 'object')}, {generated:.0%} of the surface generated"
        + (f"; {listed(unmatched)} matched no other" if unmatched else "")
        + (f"; {listed(doubtful)} may be wrong: see doubts." if doubtful else "."),
        instances=rows,
        same_shape=[shape for shape in shapes if len(shape) > 1],
        unmatched=unmatched,
        pictures=[part["picture"] for part in parts],
        revision=revision,
        notes=notes,
    )


def reconstructed(workspace: Workspace, request: Request) -> Reply:
    if request.scene:
        workspace.store.load(request.scene)
    origins = origins_of(workspace, request)
    ids, contents = ids_of(request, origins), content_of(origins)
    photos, prior = photos_of(workspace, request), load_prior(workspace.checkpoint, workspace.device, request.seed)
    if not prior.model.config.conditions and (photos or any(given.text for given in request.instances)):
        raise Refusal("The server's checkpoint was trained on points alone; leave out images and text.")
    read = partial(members_of, request=request, origins=origins, ids=ids)
    reading = sum(file.stat().st_size for file in [*origins, *photos] if isinstance(file, Path)) / BYTES_A_SECOND
    # Where reading is quick, a bad scan is refused now and not by a job that fails later.
    known = read(workspace) if reading < SECONDS_TO_READ_FIRST else None

    def work(watched: Workspace, job: Job) -> Reply:
        members = known or read(watched)
        parts, ignored = _finished_sets(watched, job, request, prior, members)
        watched.progress(0.99, "saving")
        return _reply(watched, request, members, parts, ignored)

    extras = [given.model_dump(include={"images", "text", "scanned_from"}) for given in request.instances]
    call = asdict(request) | {
        "instances": list(zip(ids, contents, extras, strict=True)),
        "photos": [photo_digest(photo) for photo in photos],
        "version": RESULTS_VERSION,
        "model": str(workspace.checkpoint),
    }
    seconds = (
        reading + (SECONDS_EACH + SECONDS_A_TWIN * request.clean_twin) * len(origins) + SECONDS_A_PHOTO * len(photos)
    )
    return as_job(workspace, "reconstruct_group", call, seconds, work)
