"""Pinhole cameras, and the close-up of a scanned object that a camera in a given place would take."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from roomwright.scans.frame import Array, bounds

# The room left round a scan for what it missed, as a share of its size.
CLOSE_UP_MARGIN = 0.17
WIDEST_TANGENT = 1.5


@dataclass(frozen=True)
class Camera:
    """(u, v, 1) @ `lens` is the ray through a spot of the picture, where u runs right and v down, from 0 to 1."""

    position: Array
    lens: Array

    @classmethod
    def posed(cls, pose: Array, intrinsics: Array, size: tuple[int, int]) -> "Camera":
        """From OpenCV's camera-to-world matrix, its fx, fy, cx and cy, and the picture's width and height."""
        fx, fy, cx, cy = intrinsics
        local = np.array([[size[0] / fx, 0, 0], [0, size[1] / fy, 0], [-(cx + 0.5) / fx, -(cy + 0.5) / fy, 1]])
        return cls(pose[:3, 3], local @ pose[:3, :3].T)

    @classmethod
    def close_up(cls, position: Array, points: Array) -> "Camera":
        """Upright, and stretched to just take in a scan and the floor under it, which is z = 0."""
        points = np.concatenate([points, points * (1, 1, 0)])
        low, high = bounds(points)
        x, y, z = (low + high) / 2 - position
        azimuth, elevation = np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))
        right = np.array([np.sin(azimuth), -np.cos(azimuth), 0])
        ahead = np.append(np.array([np.cos(azimuth), np.sin(azimuth)]) * np.cos(elevation), np.sin(elevation))
        axes, size = np.stack([right, np.cross(ahead, right), ahead]), (high - low).max()
        local = (points - position) @ axes.T
        depths = local[:, 2:].clip(0.1 * size)
        margin = CLOSE_UP_MARGIN * size / np.median(depths)
        first, last = bounds((local[:, :2] / depths).clip(-WIDEST_TANGENT, WIDEST_TANGENT))
        spans = last - first + 2 * margin
        return cls(position, np.vstack([spans[:, None] * axes[:2], np.append(first - margin, 1) @ axes]))

    def moved(self, affine: Callable[[Array], Array]) -> "Camera":
        """The camera that takes the same picture once the world has been moved, stretched or mirrored."""
        position, *ends = affine(np.vstack([self.position, self.position + self.lens]))
        return Camera(position, np.array(ends) - position)

    def rays(self, width: int, height: int) -> Array:
        """A unit ray for each pixel, row by row."""
        rows, columns = np.indices((height, width)).reshape(2, -1) + 0.5
        rays = np.column_stack([columns / width, rows / height, np.ones(len(rows))]) @ self.lens
        return np.asarray(rays / np.linalg.norm(rays, axis=1, keepdims=True))

    def project(self, points: Array) -> tuple[Array, Array]:
        """Each point's (u, v), and its depth, which is negative behind the camera."""
        local = (points - self.position) @ np.linalg.inv(self.lens)
        return local[:, :2] / local[:, 2:].clip(1e-9), local[:, 2]
