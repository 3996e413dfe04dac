"""Flattened nodes as one list of coloured triangles, ready to be lit."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from roomwright.geometry.boxes import Array
from roomwright.meshes.graph import Mesh, Node, concatenated
from roomwright.render.drawing import RED, channels

CREASE = np.cos(np.radians(42))
MOST_NEIGHBOURS = 12
FAULT_SHARE = 0.65
FLOOR, CEILING, SHELL, THING, GLASS = range(5)  # only the shell and things cast shadows
KINDS = {"floor": FLOOR, "slope": CEILING, "ceiling": CEILING, "object": THING, "obstacle": THING}


class Triangles(NamedTuple):
    """`corners` and `normals` are [xyz, corner, n] and `colour` [rgb, n]. `part` [n] numbers each triangle's solid."""

    corners: Array
    normals: Array
    colour: Array
    part: Array
    kind: Array

    def where(self, chosen: Array) -> "Triangles":
        return Triangles(*(field[..., chosen] for field in self))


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


def _in_own_frame(node: Node) -> Triangles:
    parts = node.mesh.primitives
    whole, counts = concatenated(parts), [len(part.faces) for part in parts]
    colours = [
        np.broadcast_to(p.material.colour, p.faces.shape)
        if p.vertex_colours is None
        else p.vertex_colours[p.faces].mean(1)
        for p in parts
    ]
    kind = KINDS.get(node.role, SHELL)
    own = Triangles(
        whole.vertices[whole.faces].T,
        _corner_normals(whole.vertices, whole.faces).T,
        np.concatenate(colours).T.astype(np.float32),
        np.repeat(np.arange(len(counts)), counts),
        np.repeat([GLASS if part.material.opacity < 1 else kind for part in parts], counts),
    )
    if any(part.material.double_sided for part in parts):
        return _joined([own, own._replace(corners=own.corners[:, ::-1], normals=-own.normals[:, ::-1])])
    return own


def _joined(lists: Sequence[Triangles]) -> Triangles:
    return Triangles(*(np.concatenate(field, -1) for field in zip(*lists, strict=True)))


def triangles_of(nodes: Sequence[Node], origin: complex, faulty: Collection[str]) -> Triangles:
    """In a frame with `origin` at zero, so that single precision is enough. Faulty objects are tinted red."""
    meshes: dict[Mesh, Triangles] = {}
    placed, parts = [], 0
    for node in nodes:
        if node.mesh not in meshes:
            meshes[node.mesh] = _in_own_frame(node)
        own, matrix = meshes[node.mesh], node.matrix
        corners, normals = (np.tensordot(matrix[:3, :3], field, 1) for field in (own.corners, own.normals))
        corners += (matrix[:3, 3] - [origin.real, origin.imag, 0])[:, None, None]
        tint = FAULT_SHARE * (node.role == "object" and node.name in faulty)
        colour = own.colour + tint * (np.array(channels(RED), np.float32)[:, None] - own.colour)
        part = own.part + parts if node.role not in ("wall", "slope", "ceiling") else np.full_like(own.part, -1)
        placed.append(Triangles(corners.astype(np.float32), normals.astype(np.float32), colour, part + 2, own.kind))
        parts += len(node.mesh.primitives)
    return _joined(placed)
