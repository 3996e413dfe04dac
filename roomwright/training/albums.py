"""Photographs and describes a shape, and runs the frozen encoders once, so that fitting needs neither."""

from collections.abc import Sequence

import numpy as np

from roomwright.models.config import OUTLINE_SIDE
from roomwright.models.encoders import CLOSE_UP_SIDE, encoded_texts, encoded_view
from roomwright.scans.cameras import Camera
from roomwright.training.descriptions import described
from roomwright.training.raycast import Caster
from roomwright.training.shapes import Album, Shape
from roomwright.training.simulate import Random, partial_scan
from roomwright.training.studio import clutter, photograph, viewpoint

CUT_OFF_SHARE = 0.2


def album_of(caster: Caster, shape: Shape, others: Sequence[Caster], count: int, rng: Random) -> Album:
    """Close-ups from all round. Each is framed on a partial scan, as when serving, so it gives away no true size."""
    views, outlines, step = [], [], CLOSE_UP_SIDE // OUTLINE_SIDE
    for azimuth in (np.arange(count) + rng.random(count)) * 2 * np.pi / count:
        camera = Camera.close_up(viewpoint(caster, azimuth, rng), partial_scan(shape, rng, 1000))
        props = clutter(caster, others, camera.position, rng)
        picture, outline = photograph(caster, props, camera, (CLOSE_UP_SIDE, CLOSE_UP_SIDE), rng)
        close_up = np.dstack([picture, np.full_like(picture[..., 0], 255)])
        if rng.random() < CUT_OFF_SHARE:
            np.rot90(close_up, int(rng.integers(4)))[: rng.integers(CLOSE_UP_SIDE // 2)] = 0
        views.append(encoded_view(camera, close_up))
        outlines.append(255 * outline.reshape(OUTLINE_SIDE, step, OUTLINE_SIDE, step).mean((1, 3)))
    return Album(
        np.array([view.camera.position for view in views]),
        np.array([view.camera.lens for view in views]),
        np.array([view.pixels for view in views]),
        np.array([view.features for view in views]),
        np.array(outlines, np.uint8),
        encoded_texts([described(shape, rng) for _ in range(count)]),
    )
