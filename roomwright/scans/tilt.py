"""Whether one object's scan leans, judged by its flat faces: those of upright furniture are level or plumb."""

import numpy as np

from roomwright.scans.cloud import Cloud, unit
from roomwright.scans.frame import Array

NEARLY = np.radians(10)
SAMPLE, TRIED, MOST_AXES = 2000, 200, 3
SQUARE_ENOUGH, CLEARLY_BETTER = 0.3, 0.25  # shares of the surface


def _squareness(normals: Array, axes: Array) -> Array:
    """For each axis taken as up, the share of the surface that is level or plumb."""
    along = np.abs(axes @ normals.T)
    return np.asarray(((along > np.cos(NEARLY)) | (along < np.sin(NEARLY))).mean(1))


def _faces(normals: Array) -> Array:
    """The normals of the largest flat faces, largest first."""
    found: list[Array] = []
    while len(found) < MOST_AXES and len(normals) > TRIED:
        axis = normals[(np.abs(normals[:TRIED] @ normals.T) > np.cos(NEARLY)).sum(1).argmax()]
        for _ in range(3):
            near = normals[np.abs(normals @ axis) > np.cos(NEARLY)]
            axis = unit(np.sign(near @ axis) @ near)
        found.append(axis)
        normals = normals[np.abs(normals @ axis) < np.cos(3 * NEARLY)]
    return np.reshape(found, (-1, 3))


def _refined(normals: Array, up: Array) -> Array:
    """The direction most nearly along the level faces' normals and across the plumb ones'."""
    for _ in range(5):
        along = np.abs(normals @ up)
        level, plumb = normals[along > np.cos(NEARLY)], normals[along < np.sin(NEARLY)]
        up = np.linalg.eigh(level.T @ level - plumb.T @ plumb)[1][:, -1]
    return up


def likelier_ups(cloud: Cloud) -> Array:
    """Axes that suit a leaning scan much better than z does, best first; none for an upright one. Signs are unknown."""
    normals = cloud.normals[:SAMPLE]
    (standing,) = _squareness(normals, np.array([[0, 0, 1.0]]))
    if standing > SQUARE_ENOUGH:
        return normals[:0]
    scores = _squareness(normals, faces := _faces(normals))
    if scores.max(initial=0) < standing + CLEARLY_BETTER:
        return faces[:0]
    faces = faces[np.argsort(-scores)][: (scores > 0.6 * scores.max()).sum()]
    faces = np.array([_refined(normals, face) for face in faces])
    return np.asarray(faces * np.where(faces[:, 2:] < 0, -1, 1))
