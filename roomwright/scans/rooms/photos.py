"""Which of a capture's colour frames show a piece best."""

from collections.abc import Sequence

import numpy as np

from roomwright.scans.frame import Array, thinned
from roomwright.scans.rooms.voxels import Indices
from roomwright.schemas.scan import ScanPhoto

PHOTOS_A_PIECE = 3
GRID = 48  # what hides what is judged on a picture this many pixels a side
LEAST_SHARE = 0.3


def _projected(photo: ScanPhoto, points: Array) -> tuple[Indices, Array]:
    """Each point's pixel on the coarse picture, or GRID^2 if it is out of view, and its depth."""
    pose = np.array(photo.pose)
    local = (points - pose[:3, 3]) @ pose[:3, :3]
    places = (local[:, :2] / local[:, 2:].clip(1e-3) * photo.lens[:2] + photo.lens[2:]) / photo.size
    in_view = ((places >= 0) & (places < 1)).all(1) & (local[:, 2] > 0.1)
    return np.where(in_view, (GRID * places.clip(0, 1)).astype(int) @ (GRID, 1), GRID**2), local[:, 2]


def shares_seen(photos: Sequence[ScanPhoto], scan: Array, pieces: Sequence[Array]) -> Array:
    """[photos, pieces]: the share of each piece's points that are in view and not behind another of the scan's."""
    shares, scan = np.zeros((len(photos), len(pieces))), thinned(scan, 15_000)
    probes = [thinned(piece, 300) for piece in pieces]
    for row, photo in zip(shares, photos, strict=True):
        nearest = np.full(GRID**2 + 1, np.inf)
        np.minimum.at(nearest, *_projected(photo, scan))
        nearest[-1] = -np.inf
        for column, (pixels, depths) in enumerate(_projected(photo, piece) for piece in probes):
            row[column] = (depths < nearest[pixels] + 0.25).mean()
    return shares


def best_of(photos: Sequence[ScanPhoto], shares: Array, piece: Array) -> list[int]:
    """The few photos that show most of a piece, each from a side at least 25 degrees from the others."""
    bearings = np.array([np.array(photo.pose)[:3, 3] for photo in photos]) - piece.mean(0)
    bearings /= np.linalg.norm(bearings, axis=1, keepdims=True) + 1e-9
    chosen = list[int]()
    for index in np.argsort(-shares)[: (shares > LEAST_SHARE).sum()].tolist():
        if len(chosen) < PHOTOS_A_PIECE and (bearings[chosen] @ bearings[index] < np.cos(np.radians(25))).all():
            chosen.append(index)
    return chosen


def best_photos(photos: Sequence[ScanPhoto], scan: Array, piece: Array) -> list[ScanPhoto]:
    if not photos:
        return []
    return [photos[index] for index in best_of(photos, shares_seen(photos, scan, [piece])[:, 0], piece)]
