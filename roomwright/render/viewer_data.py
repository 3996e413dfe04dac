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
from roomwright.layout.room import walls_of
from roomwright.meshes.building import room_node
from roomwright.meshes.graph import Mesh, Node, concatenated
from roomwright.meshes.scene import objects_node
from roomwright.meshes.simplify import cut_down, within_budget
from roomwright.render import svg
from roomwright.render.dimensions import offsets
from roomwright.render.lettering import one_line
from roomwright.render.schedule import facing, from_walls
from roomwright.render.sheet import plan_sheet
from roomwright.render.staging import best_corner, hung_on, origin_of
from roomwright.render.subject import Subject

MOST_TRIANGLES = 300_000  # counting each mesh once, since the page draws instances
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
    """Each mesh once, as triangles, 16-bit positions and colours, one after another in `binary`."""

    def __init__(self) -> None:
        self.numbers: dict[str, int] = {}  # by name, since each layout builds its own meshes
        self.table: list[dict[str, Any]] = []
        self.binary = bytearray()

    def number(self, mesh: Mesh, origin: complex = 0) -> int:
        if mesh.name not in self.numbers:
            parts = sorted(mesh.primitives, key=lambda part: part.material.opacity < 1)
            whole = concatenated(parts)
            points = whole.vertices - [origin.real, origin.imag, 0]
            low, span = points.min(0), np.maximum(np.ptp(points, axis=0), 1e-9)
            colours = [
                np.broadcast_to(p.material.colour, p.vertices.shape) if p.vertex_colours is None else p.vertex_colours
                for p in parts
            ]
            self.numbers[mesh.name] = len(self.table)
            self.table.append(
                {
                    "low": low.round(5).tolist(),
                    "step": (span / STEPS).tolist(),
                    "vertices": len(points),
                    "triangles": len(whole.faces),
                    "opaque": sum(len(part.faces) for part in parts if part.material.opacity == 1),
                }
            )
            # Differences between indices are small, and so pack well.
            self.binary += np.diff(whole.faces.ravel(), prepend=0).astype("<i4").tobytes()
            self.binary += ((points - low) / span * STEPS).round().astype("<u2").tobytes()
            self.binary += np.concatenate(colours).astype(np.uint8).tobytes()
        return self.numbers[mesh.name]


def _pose(node: Node, origin: complex) -> list[float]:
    pose = node.pose
    return [round(value, 4) for value in (pose.x - origin.real, pose.y - origin.imag, pose.z, pose.yaw)]


def _shell(subject: Subject, meshes: _Meshes, origin: complex) -> Iterator[dict[str, Any]]:
    for node in room_node(subject.room).flattened():
        # Only doors and windows are modelled about themselves; the rest would lose precision far from the origin.
        shift = 0 if node.role in ("door", "window") else origin
        shown = {"mesh": meshes.number(node.mesh, shift), "pose": _pose(node, origin - shift)}
        if node.role == "wall" and (low := cut_down(node).mesh).primitives:
            shown["stub"] = meshes.number(low, shift)
        yield shown | {"role": node.role, "wall": node.wall}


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
        nodes, plain = within_budget(
            objects_node(shown.scene.objects, files).flattened(), MOST_TRIANGLES, instanced=True
        )
        hung, rows = hung_on(shown), _measurements(shown)
        objects = [
            {
                "id": node.name,
                "name": one_line(node.item.label or "") or node.name.replace("_", " "),
                "mesh": meshes.number(node.mesh),
                "pose": _pose(node, origin),
                "wall": hung.get(node.name),
                "faulty": node.name in shown.clashing,
                "measurements": rows[node.name],
            }
            for node in nodes
            if node.item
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
