"""Runs a reconstruction set by set, keeps its meshes and pictures, and words the reply."""

import io
import math
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import trimesh

from roomwright.errors import Refusal, listed
from roomwright.formats.marked_meshes import MESH_WRITERS
from roomwright.formats.own_meshes import item_from_mesh, origin_of
from roomwright.formats.photos import photo_digest
from roomwright.models.prior import ModelPrior, load_prior
from roomwright.render.scans import Panel, draw_reconstructions
from roomwright.scans.frame import QUARTER, turn
from roomwright.scans.reconstruct import Reconstruction, Source, reconstruct, sets_of
from roomwright.schemas.scene import Item, Pose
from roomwright.tools.editing import commit, count, reply
from roomwright.tools.jobs import Job, as_job
from roomwright.tools.reconstructing.members import Member, content_of, ids_of, members_of, origins_of, photos_of
from roomwright.tools.reconstructing.placing import with_meshes
from roomwright.tools.reconstruction import Request
from roomwright.tools.registry import Reply
from roomwright.tools.workspace import Workspace

SECONDS_EACH, SECONDS_A_PHOTO, BYTES_A_SECOND = 1.6, 0.2, 20e6
SECONDS_TO_READ_FIRST = 10
# Part of a job's key, so that a job finished by an older pipeline does not answer the same call today.
RESULTS_VERSION = 2
MOSTLY_GUESSED = 0.6
BASE = 0.08  # of the height


def _heading(member: Member, result: Reconstruction) -> float:
    """The room, with its walls and tables, knows better than the shape which of its four sides is the front."""
    if not member.imported:
        return result.yaw
    return result.yaw + QUARTER * round((math.radians(member.imported.found.pose.yaw) - result.yaw) / QUARTER)


def _down_to_the_floor(mesh: trimesh.Trimesh) -> trimesh.Trimesh:
    """A scene stands things on the floor. Where feet were not seen, the base is stretched to keep the top true."""
    bottom, top = mesh.bounds[:, 2]
    vertices, base = mesh.vertices.copy(), bottom + BASE * (top - bottom)
    vertices[:, 2] = np.interp(vertices[:, 2], [bottom, base, top], [min(bottom, 0), base, top])
    return trimesh.Trimesh(vertices, mesh.faces, process=False)


def _kept(workspace: Workspace, request: Request, member: Member, result: Reconstruction) -> dict[str, Any]:
    """Stores one result, and gives its row of the reply and, for a scene, its object."""
    # glTF fixes its own unit and up axis. The other formats fix none, so they keep the scan's.
    placed = member.in_upright_file if request.format == "glb" else member.in_file
    data = MESH_WRITERS[request.format](placed(result.vertices), result.faces, result.sources)
    yaw, origin = _heading(member, result), member.scan.levelling.origin
    upright = trimesh.Trimesh(turn(result.vertices, -yaw), result.faces, process=False)
    x, y, z = (turn(origin_of([upright]), yaw) + origin).round(3).tolist()
    pose = {"x": x, "y": y, "z": z + 0.0, "yaw": round(float(np.degrees(yaw)), 1) % 360}
    row = {
        "id": member.id,
        "mesh": str(workspace.store.keep_file(data, f".{request.format}")),
        "size": upright.extents.round(3).tolist(),
        "pose": pose,
        "fit": round(result.fit, 4),
        **{source.name.lower(): round(result.share(source), 2) for source in Source},
    }
    if not request.scene:
        return {"row": row}
    category = request.category or (member.imported.found.category if member.imported else "furniture")
    item = item_from_mesh(workspace.store, _down_to_the_floor(upright), member.id, category)
    # Survey coordinates can be further out than any room.
    if max(abs(x), abs(y)) < 1e7:
        standing = Pose(**pose | {"z": member.imported.found.pose.z if member.imported else 0})
        item = item.model_copy(update={"pose": standing})
    return {"row": row, "item": item.model_dump(mode="json", exclude_defaults=True)}


def _finish_set(
    workspace: Workspace, request: Request, prior: ModelPrior, members: Sequence[Member], indices: range
) -> dict[str, Any]:
    def progress(fraction: float) -> None:
        workspace.progress(0.98 * (indices[0] + fraction * len(indices)) / len(members), "reconstructing")

    chosen = [members[index] for index in indices]
    hints, ignored = [], []
    for member in chosen:
        progress(0.0)
        known, names = member.extras.hints(prior, member.scan.cloud.points)
        hints.append(known)
        ignored += [f"{name} ({member.id})" for name in names]
    results = reconstruct(prior, [member.scan.cloud for member in chosen], progress, hints)
    panels = [Panel(m.id, m.scan.cloud.points, m.scan.cloud.normals, r) for m, r in zip(chosen, results, strict=True)]
    picture = io.BytesIO()
    draw_reconstructions(panels).save(picture, "png", compress_level=3)
    progress(1.0)
    shapes = sorted({tuple(sorted([index, *result.twins])) for index, result in enumerate(results)})
    return {
        "kept": [_kept(workspace, request, member, result) for member, result in zip(chosen, results, strict=True)],
        "shapes": [[chosen[index].id for index in shape] for shape in shapes],
        "ignored": ignored,
        "picture": str(workspace.store.keep_file(picture.getvalue(), ".png")),
    }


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


def _reply(workspace: Workspace, request: Request, members: Sequence[Member], parts: list[dict[str, Any]]) -> Reply:
    kept = [one for part in parts for one in part["kept"]]
    rows, shapes = [one["row"] for one in kept], [shape for part in parts for shape in part["shapes"]]
    unmatched = [shape[0] for shape in shapes if len(shape) == 1 and len(rows) > 1]
    notes, revision = _floor_notes(request, members), None
    scales = {(member.imported or member.scan).levelling.scale for member in members}
    if request.format != "glb" and (units := listed(f"{scale:.4g} m" for scale in sorted(scales - {1}))):
        notes.append(
            f"The mesh files keep their scan's axes and unit ({units}). Sizes here, and scenes, are in metres."
        )
    if guessed := [row["id"] for row in rows if row["generated"] > MOSTLY_GUESSED]:
        notes.append(f"Mostly guessed, so check sizes or scan more: {listed(guessed)}.")
    if ignored := [name for part in parts for name in part["ignored"]]:
        notes.append(f"Ignored, as they do not seem to show the scan where their poses put it: {listed(ignored)}.")
    if request.scene:
        items = [Item.model_validate(one["item"]) for one in kept]
        edit = partial(with_meshes, members=members, items=items, notes=notes)
        revision = commit(workspace, request.scene, "reconstruct_group", edit)[1].number
    generated = np.mean([row["generated"] for row in rows])
    return reply(
        f"Reconstructed {count(len(rows), 'object')}, {generated:.0%} of the surface generated"
        + (f"; {listed(unmatched)} matched no other, so could borrow only from a mirror half." if unmatched else "."),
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
        parts = [
            job.part(f"set_{number}", partial(_finish_set, watched, request, prior, members, indices))
            for number, indices in enumerate(sets_of(len(members)), 1)
        ]
        watched.progress(0.99, "saving")
        return _reply(watched, request, members, parts)

    extras = [given.model_dump(include={"images", "text", "scanned_from"}) for given in request.instances]
    call = asdict(request) | {
        "instances": list(zip(ids, contents, extras, strict=True)),
        "photos": [photo_digest(photo) for photo in photos],
        "version": RESULTS_VERSION,
        "model": str(workspace.checkpoint),
    }
    seconds = reading + SECONDS_EACH * len(origins) + SECONDS_A_PHOTO * len(photos)
    return as_job(workspace, "reconstruct_group", call, seconds, work)
