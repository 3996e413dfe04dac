"""Finishes a surface from marching cubes: smooth, with sharp edges, flat faces, straight legs and level feet.

Lengths are in voxels.
"""

import numpy as np
from scipy import ndimage, sparse

from roomwright.scans.cloud import dot, unit
from roomwright.scans.config import SURFACE
from roomwright.scans.frame import Array
from roomwright.scans.meshing import MARGIN, Volume
from roomwright.scans.surfaces import Faces, adjacency, vertex_areas, vertex_normals

EVENING_ROUNDS, NORMAL_ROUNDS, VERTEX_ROUNDS = 2, 6, 8


def _denoised(vertices: Array, faces: Faces, edges: sparse.csr_array) -> Array:
    """Flattens ripples but keeps creases and the girth of legs.

    Taubin's smoothing evens out the triangles. Then each vertex's normal is averaged with those of its neighbours that
    point nearly the same way, and the vertices are moved to suit the new normals.
    """
    degrees, vertices = edges.sum(1)[:, None], vertices.astype(np.float32)
    for rate in (0.6, -0.63) * EVENING_ROUNDS:
        vertices = vertices + rate * (edges @ vertices / degrees - vertices)
    first, second = np.repeat(np.arange(len(vertices)), np.diff(edges.indptr)), edges.indices
    normals = vertex_normals(vertices, faces).astype(np.float32)
    for _ in range(NORMAL_ROUNDS):
        alike = np.exp((dot(normals.take(first, 0), normals.take(second, 0)) - 1) / SURFACE.crease**2)
        normals = unit(normals + sparse.csr_array((alike, second, edges.indptr), edges.shape) @ normals)
    between = unit(normals[first] + normals[second])
    for _ in range(VERTEX_ROUNDS):
        gaps = dot(vertices.take(second, 0) - vertices.take(first, 0), between)
        vertices = vertices + np.add.reduceat(gaps, edges.indptr[:-1])[:, None] / degrees * 0.8 * normals
    return vertices.astype(float)


def _deflated(vertices: Array, faces: Faces, edges: sparse.csr_array, volume: Volume) -> Array:
    """Takes back the offset at which the surface was extracted, as far as leaves a thin part some thickness."""
    normals, degrees = vertex_normals(vertices, faces), edges.sum(1)
    deepest = np.min([volume.at(vertices - depth * normals) for depth in (0.5, 1.0)], 0)
    room = (volume.at(vertices) - deepest - SURFACE.thinnest / 2).clip(0, SURFACE.offset)
    for _ in range(3):
        room = edges @ room / degrees
    return np.asarray(vertices - room[:, None] * normals)


def _flattened(vertices: Array, faces: Faces, edges: sparse.csr_array) -> Array:
    """Puts each large region that faces along an axis and is nearly flat onto one plane."""
    normals, areas, vertices = vertex_normals(vertices, faces), vertex_areas(vertices, faces), vertices.copy()
    axes = np.abs(normals).argmax(1)
    along = np.take_along_axis(normals, axes[:, None], 1)[:, 0]
    sides = np.where(np.abs(along) > np.cos(SURFACE.flat_angle), 2 * axes + (along > 0), -1)
    first, second = edges.nonzero()
    linked = (sides[first] == sides[second]) & (sides[first] >= 0)
    links = sparse.coo_array((np.ones(linked.sum()), (first[linked], second[linked])), edges.shape)
    regions = sparse.csgraph.connected_components(links, directed=False)[1]
    for region in np.flatnonzero(np.bincount(regions, areas) > SURFACE.smallest_flat):
        members = np.flatnonzero(regions == region)
        axis, points = axes[members[0]], vertices[members]
        across = np.column_stack([np.delete(points - points.mean(0), axis, 1), np.ones(len(points))])
        plane = np.linalg.lstsq(across, points[:, axis])[0]
        gaps = points[:, axis] - across @ plane
        inliers = np.abs(gaps - np.median(gaps)) < 2 * SURFACE.flat_deviation
        if inliers.mean() < 0.8:
            continue
        plane = np.linalg.lstsq(across[inliers], points[inliers, axis])[0]
        slight = np.abs(plane[:2]) * np.ptp(across[:, :2], axis=0) < 4 * SURFACE.flat_deviation
        plane[:2] *= ~(slight & (np.abs(plane[:2]) < SURFACE.square_angle))
        gaps = points[:, axis] - across @ plane
        vertices[members, axis] -= gaps * (4 - np.abs(gaps) / SURFACE.flat_deviation).clip(0, 1)
    return vertices


def _straightened(vertices: Array, volume: Volume) -> Array:
    """Puts each leg, post or spindle that is nearly straight on a line, and lets its girth vary only evenly."""
    solid = volume.distances < SURFACE.offset
    in_level = np.zeros((3, 3, 3), bool)
    in_level[:, :, 1] = True
    sections, _ = ndimage.label(solid, in_level)
    slender = np.bincount(sections.ravel()) < SURFACE.widest_leg**2 / 2
    legs, _ = ndimage.label(slender[sections] & solid)
    cells = tuple(np.rint(vertices).astype(int).T)
    owners, vertices = ndimage.maximum_filter(legs, (3, 3, 1))[cells], vertices.copy()
    for label, box in enumerate(ndimage.find_objects(legs), 1):
        if box[2].stop - box[2].start < 3 * SURFACE.shortest_leg:
            continue
        wide = (*(slice(part.start - 1, part.stop + 1) for part in box[:2]), box[2])
        own = ndimage.maximum_filter(legs[wide] == label, (3, 3, 1))
        fill = own * (SURFACE.offset + 0.5 - volume.distances[wide]).clip(0, 1)
        areas, z = fill.sum((0, 1)), np.arange(box[2].start, box[2].stop)
        centres = np.einsum("ixy,xyz->zi", np.mgrid[wide[:2]], fill) / areas[:, None]
        measured, basis = np.column_stack([centres, np.sqrt(areas / np.pi)]), np.column_stack([z, np.ones(len(z))])
        even = basis @ np.linalg.lstsq(basis[1:-2], measured[1:-2])[0]
        # A leg that strays further is curved or turned by design.
        if np.abs(measured - even)[1:-2].mean(0).max() > SURFACE.flat_deviation * 1.5:
            continue
        members = np.flatnonzero(owners == label)
        heights = vertices[members, 2]
        was, now = (np.column_stack([np.interp(heights, z, column) for column in each.T]) for each in (measured, even))
        moved = now[:, :2] + (vertices[members, :2] - was[:, :2]) * (now[:, 2:] / was[:, 2:]).clip(0.6, 1.6)
        from_joint = np.minimum(z[-1] - heights, heights - z[0] if z[0] > MARGIN else np.inf)
        vertices[members, :2] += (from_joint / 3).clip(0, 1)[:, None] * (moved - vertices[members, :2])
    return vertices


def finished(vertices: Array, faces: Faces, volume: Volume) -> Array:
    """The vertices of `meshing.offset_surface`, moved to the finished surface."""
    edges = adjacency(faces, len(vertices))
    soles = vertices[:, 2] < MARGIN - 0.01
    vertices = _denoised(_straightened(vertices, volume), faces, edges)
    vertices = _flattened(_deflated(vertices, faces, edges, volume), faces, edges)
    vertices[:, 2] = np.where(soles, MARGIN - 0.5, np.maximum(vertices[:, 2], MARGIN - 0.4))
    return vertices
