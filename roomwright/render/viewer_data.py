"""Everything that the viewer shows of a scene, packed as one string."""

import base64
import cmath
import json
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from roomwright.errors import listed
from roomwright.formats.pieces import Model, fused
from roomwright.formats.solids import Body, object_bodies, room_bodies
from roomwright.layout.room import walls_of
from roomwright.render import svg
from roomwright.render.dimensions import offsets
from roomwright.render.lettering import one_line
from roomwright.render.schedule import facing, from_walls
from roomwright.render.sheet import plan_sheet
from roomwright.render.staging import best_corner, hung_on, origin_of, stub
from roomwright.render.subject import Subject
from roomwright.render.triangles import within_budget

MOST_TRIANGLES = 300_000  # counting each model once, since the page draws instances
STEPS = 2**16 - 1


def _layouts(subject: Subject) -> list[tuple[str, Subject]]:
    """The last solve's variants if it has several, with the scene as it stands among them."""
    scene, layouts = subject.scene, []
    for number, variant in enumerate(scene.variants, 1):
        arranged = scene.arranged(variant.poses)
        is_present = arranged.objects == scene.objects
        layouts.append((f"Variant {number}", subject if is_present else Subject(arranged, status=variant.status)))
    return layouts if any(shown is subject for _, shown in layouts) else [("As it stands", subject), *layouts]


class _Meshes:
    """Each model once, as triangles, 16-bit positions and colours, one after another in `binary`."""

    def __init__(self) -> None:
        self.numbers: dict[str, int] = {}
        self.table: list[dict[str, Any]] = []
        self.binary = bytearray()

    def number(self, name: str, model: Model, origin: complex = 0) -> int:
        if name not in self.numbers:
            pieces = sorted(model, key=lambda piece: piece.material == "glass")
            whole = fused(pieces)
            points = whole.vertices - [origin.real, origin.imag, 0]
            low, span = points.min(0), np.maximum(np.ptp(points, axis=0), 1e-9)
            colours = [
                np.broadcast_to(p.colour, p.vertices.shape) if p.vertex_colours is None else p.vertex_colours[:, :3]
                for p in pieces
            ]
            self.numbers[name] = len(self.table)
            self.table.append(
                {
                    "low": low.round(5).tolist(),
                    "step": (span / STEPS).tolist(),
                    "vertices": len(points),
                    "triangles": len(whole.faces),
                    "opaque": sum(len(piece.faces) for piece in pieces if piece.material != "glass"),
                }
            )
            # Differences between indices are small, and so pack well.
            self.binary += np.diff(whole.faces.ravel(), prepend=0).astype("<i4").tobytes()
            self.binary += ((points - low) / span * STEPS).round().astype("<u2").tobytes()
            self.binary += np.concatenate(colours).astype(np.uint8).tobytes()
        return self.numbers[name]


def _pose(body: Body, origin: complex) -> list[float]:
    pose = body.pose
    return [round(value, 4) for value in (pose.x - origin.real, pose.y - origin.imag, pose.z, pose.yaw)]


def _shell(subject: Subject, meshes: _Meshes, origin: complex) -> Iterator[dict[str, Any]]:
    for body in (body for body in room_bodies(subject.room) if body.model):
        # Only doors and windows are modelled about themselves; the rest would lose precision far from the origin.
        shift = 0 if body.role in ("door", "window") else origin
        shown = {"mesh": meshes.number(f"#{body.name}", body.model, shift), "pose": _pose(body, origin - shift)}
        if body.role == "wall" and (low := stub(body).model):
            shown["stub"] = meshes.number(f"#{body.name} cut", low, shift)
        yield shown | {"role": body.role, "wall": body.wall}


def _measurements(subject: Subject) -> dict[str, list[tuple[str, str]]]:
    found, rows = offsets(subject), {}
    for placed in subject.placed:
        item = placed.item
        rows[item.id] = [
            ("Id", item.id),
            ("Category", one_line(item.category).replace("_", " ")),
            *zip(("Width", "Depth", "Height"), map(subject.length, item.size), strict=True),
            ("Centre", f"x {subject.length(placed.centre.real)}, y {subject.length(placed.centre.imag)}"),
            ("Faces", facing(placed)),
            *(("Stands", words) for words in from_walls(subject, found[item.id])),
            *[("Off the floor", subject.length(placed.z))] * bool(placed.z),
            *(("In unit", unit) for unit in subject.problem.hierarchy.ancestors(item.id)[:1]),
        ]
    return rows


def viewer_data(subject: Subject, files: Path) -> tuple[str, list[str]]:
    """Base64 of a zlib stream: a line of JSON, then the meshes that it describes. Also notes on what was simplified."""
    meshes, origin, layouts, blocks = _Meshes(), origin_of(subject), [], dict[str, None]()
    shell, present = list(_shell(subject, meshes, origin)), 0
    for number, (name, shown) in enumerate(_layouts(subject)):
        bodies, plain = within_budget(list(object_bodies(shown.scene.objects, files)), MOST_TRIANGLES, each_once=True)
        hung, rows = hung_on(shown), _measurements(shown)
        objects = [
            {
                "id": body.name,
                "name": one_line(body.item.label or "") or body.name.replace("_", " "),
                "mesh": meshes.number(body.model_name, body.model),
                "pose": _pose(body, origin),
                "wall": hung.get(body.name),
                "faulty": body.name in shown.clashing,
                "measurements": rows[body.name],
            }
            for body in bodies
            if body.item
        ]
        layouts.append(
            {
                "name": name,
                "standing": shown.standing,
                "particulars": shown.particulars,
                "faults": shown.faults(3),
                "plan": svg.written([plan_sheet(shown, titled=False).drawing], shown.title),
                "objects": objects,
            }
        )
        blocks, present = blocks | dict.fromkeys(plain), number if shown is subject else present
    low, high = subject.bounds
    walls = {
        name: [(wall.centre - origin).real, (wall.centre - origin).imag, -wall.heading.imag, wall.heading.real]
        for name, wall in walls_of(subject.room).items()
    }
    header = {
        "title": subject.title,
        "extent": [(high - low).real, (high - low).imag, subject.room.height],
        "bearing": cmath.phase(best_corner(subject)),
        "walls": walls,
        "shell": shell,
        "meshes": meshes.table,
        "layouts": layouts,
        "present": present,
    }
    packed = zlib.compress(json.dumps(header, separators=(",", ":")).encode() + b"\n" + meshes.binary)
    notes = [f"Shown as plain blocks, to keep the page light: {listed(blocks)}."] * bool(blocks)
    return base64.b64encode(packed).decode(), notes
