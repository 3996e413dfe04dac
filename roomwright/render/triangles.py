"""Bodies as one list of coloured triangles, ready to be lit."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from shapely import LinearRing, Polygon

from roomwright.catalog.shaped import prism
from roomwright.formats.pieces import Model, Piece, fused
from roomwright.formats.solids import Body
from roomwright.formats.symbols import footprint
from roomwright.geometry.boxes import Array
from roomwright.geometry.polygons import xy
from roomwright.render.drawing import RED, channels

CREASE = np.cos(np.radians(42))
MOST_NEIGHBOURS = 12
FAULT_SHARE = 0.65
FLOOR, CEILING, SHELL, THING, GLASS = range(5)  # only the shell and things cast shadows


class Triangles(NamedTuple):
    """`corners` and `normals` are x, y, z by corner by triangle. `part` numbers the solid that each belongs to."""

    corners: Array
    normals: Array
    colour: Array
    part: Array
    kind: Array

    def where(self, chosen: Array) -> "Triangles":
        return Triangles(*(field[..., chosen] for field in self))


def within_budget(bodies: Sequence[Body], most: int, each_once: bool = False) -> tuple[list[Body], list[str]]:
    """The bodies with the heaviest models made plain blocks until `most` triangles are left, and which those are."""
    objects = {body.model_name: body for body in bodies if body.item}
    uses = Counter(objects.keys() if each_once else (body.model_name for body in bodies if body.item))
    weights = {name: uses[name] * sum(len(piece.faces) for piece in body.model) for name, body in objects.items()}
    total, blocks = sum(weights.values()), dict[str, Model]()
    for name in sorted(weights, key=lambda name: -weights[name]):
        if total > most and (item := objects[name].item):
            largest = max(objects[name].model, key=lambda piece: float(np.ptp(piece.vertices, axis=0).prod()))
            block = prism(
                Polygon(LinearRing(xy(footprint(item))).simplify(0.02 * min(item.size[:2])).coords), 0, item.size[2]
            )
            blocks[name] = (Piece(block.vertices, block.faces, "plain", largest.colour),)
            total -= weights[name] - uses[name] * len(block.faces)
    plain = [body._replace(model=blocks[body.model_name]) if body.model_name in blocks else body for body in bodies]
    return plain, [body.name for body in bodies if body.model_name in blocks]


def _corner_normals(vertices: Array, faces: Array) -> Array:
    """At each corner, the mean by area of the faces round its vertex that make no crease with its own."""
    a, b, c = vertices[faces].transpose(1, 0, 2)
    areas = np.cross(b - a, c - a)
    order = np.argsort(faces.ravel(), kind="stable")
    vertex, weighted = faces.ravel()[order], areas[order // 3]
    unit = weighted / np.maximum(np.linalg.norm(weighted, axis=1, keepdims=True), 1e-30)
    sums = weighted.copy()
    for apart in range(1, MOST_NEIGHBOURS):
        pairs = np.flatnonzero(vertex[apart:] == vertex[:-apart])
        pairs = pairs[np.einsum("ij,ij->i", unit[pairs], unit[pairs + apart]) > CREASE]
        sums[pairs] += weighted[pairs + apart]
        sums[pairs + apart] += weighted[pairs]
    normals = np.empty_like(sums)
    normals[order] = sums / np.maximum(np.linalg.norm(sums, axis=1, keepdims=True), 1e-30)
    return normals.reshape(-1, 3, 3)


def _of_model(body: Body) -> Triangles:
    whole, counts = fused(body.model), [len(piece.faces) for piece in body.model]
    colours = [
        np.broadcast_to(p.colour, p.faces.shape) if p.vertex_colours is None else p.vertex_colours[p.faces, :3].mean(1)
        for p in body.model
    ]
    kind = {"floor": FLOOR, "slope": CEILING, "object": THING, "obstacle": THING}.get(body.role, SHELL)
    own = Triangles(
        whole.vertices[whole.faces].T,
        _corner_normals(whole.vertices, whole.faces).T,
        np.concatenate(colours).T.astype(np.float32),
        np.repeat(np.arange(len(counts)), counts),
        np.repeat([GLASS if piece.material == "glass" else kind for piece in body.model], counts),
    )
    if body.item and body.item.mesh:  # someone's own mesh may be open, or wound either way
        return _joined([own, own._replace(corners=own.corners[:, ::-1], normals=-own.normals[:, ::-1])])
    return own


def _joined(lists: Sequence[Triangles]) -> Triangles:
    return Triangles(*(np.concatenate(field, -1) for field in zip(*lists, strict=True)))


def triangles_of(bodies: Sequence[Body], origin: complex, faulty: Collection[str]) -> Triangles:
    """In a frame with `origin` at zero, so that single precision is enough. Faulty objects are tinted red."""
    models: dict[str, Triangles] = {}
    placed, parts = [], 0
    for body in (body for body in bodies if body.model):
        if body.model_name not in models:
            models[body.model_name] = _of_model(body)
        own, matrix = models[body.model_name], body.matrix
        corners, normals = (np.tensordot(matrix[:3, :3], field, 1) for field in (own.corners, own.normals))
        corners += (matrix[:3, 3] - [origin.real, origin.imag, 0])[:, None, None]
        tint = FAULT_SHARE * (body.role == "object" and body.name in faulty)
        colour = own.colour + tint * (np.array(channels(RED), np.float32)[:, None] - own.colour)
        part = own.part + parts if body.role not in ("wall", "slope") else np.full_like(own.part, -1)
        placed.append(Triangles(corners.astype(np.float32), normals.astype(np.float32), colour, part + 2, own.kind))
        parts += len(body.model)
    return _joined(placed)
