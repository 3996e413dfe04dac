"""Daylight: how much of the sun and of the sky reaches each pixel, found with shadow maps."""

import cmath
import math

import numpy as np

from roomwright.geometry.boxes import Array
from roomwright.render.camera import axes_towards, framing
from roomwright.render.raster import rasterised

TILE = 2  # each pixel of a tile asks about a different share of the sky, and a blur pools their answers
SKY_DIRECTIONS, LOWEST_SKY = 16, 0.3
GOLDEN_TURN = math.pi * (3 - math.sqrt(5))
SKY_CELL, SUN_CELL = 0.03, 0.008  # metres, where the room is small enough
MOST_SKY_CELLS, MOST_SUN_CELLS = 640, 1500
PENUMBRA, SKY_FADE, SUN_FADE = 0.03, 0.9, 1.8


class ShadowMap:
    """What parallel light that travels along `-axes[2]` meets first."""

    def __init__(self, casters: Array, bounds: Array, axes: Array, cell: float, most: int) -> None:
        cells = 2 * int(np.clip(np.linalg.norm(np.ptp(bounds, axis=1)) / cell, 128, most) / 2)
        self.camera = camera = framing(bounds, axes, (cells, cells))
        raster = rasterised(*camera.projected(camera.seen(casters)), *camera.size)
        self.nearness = np.pad(np.where(raster.keys > 0, raster.nearness, -np.inf), 1, constant_values=-np.inf)
        self.cell = 1 / camera.zoom

    def reaches(self, points: Array, normals: Array, spread: Array, fade: float) -> Array:
        """The share of the light that gets to each point, tried at each offset in `spread`.

        A shadow has half its depth `fade` metres behind what casts it, as it would under a broad light.
        """
        clear = 1.2 * self.cell + float(abs(spread).max())
        x, y, nearness = self.camera.projected(self.camera.seen(points + np.float32(clear) * normals))
        nearness += np.float32(self.cell)
        (height, width), lit = self.nearness.shape, np.zeros(len(x), np.float32)
        for offset in (spread / self.cell + 1 + 1j).tolist():
            column = np.clip(x + offset.real, 0, width - 1).astype(np.int32)
            row = np.clip(y + offset.imag, 0, height - 1).astype(np.int32)
            behind = (self.nearness.take(row * width + column) - nearness) / np.float32(fade)
            lit += 1 - (behind > 0) / (1 + behind * behind)
        return lit / len(spread)


def _spiral(count: int) -> Array:
    """Points spread evenly over the unit disc."""
    steps = np.arange(count)
    return np.sqrt((steps + 0.5) / count) * np.exp(1j * GOLDEN_TURN * steps)


def _pooled(layers: Array, surface: Array, distances: tuple[int, ...]) -> Array:
    """A blur that keeps to one surface."""
    for apart in distances:
        for image, same in ((layers, surface), (layers.transpose(0, 2, 1), surface.T)):
            difference = (image[:, apart:] - image[:, :-apart]) * (same[apart:] == same[:-apart])
            difference *= np.float32(0.25)
            image[:, :-apart] += difference
            image[:, apart:] -= difference
    return layers


def daylight(
    points: Array, normals: Array, surface: Array, sky_casters: Array, sun_casters: Array, sun_axes: Array
) -> tuple[Array, Array]:
    """The open share of the sky and of the sun for a picture of points. `surface` is 0 where there is nothing."""
    seen = points[:, surface > 0][:, ::7]
    if not seen.size:
        return np.ones(surface.shape, np.float32), np.ones(surface.shape, np.float32)
    low, high = seen.min(1) - 0.1, seen.max(1) + 0.1
    bounds = np.array(np.meshgrid(*zip(low, high, strict=True))).reshape(3, -1).astype(float)
    sun = ShadowMap(sun_casters, bounds, sun_axes, SUN_CELL, MOST_SUN_CELLS)
    # By Nusselt's analogue, an even spread over a disc is the sky as a floor sees it.
    sky = _spiral(SKY_DIRECTIONS) * math.sqrt(1 - LOWEST_SKY**2)
    spread = _spiral(3 * TILE**2) * max(PENUMBRA, sun.cell)
    layers = np.zeros((3, *surface.shape), np.float32)
    for place in range(TILE**2):
        tile = np.s_[place // TILE :: TILE, place % TILE :: TILE]
        solid = surface[tile] > 0
        at, facing = points[:, *tile][:, solid], normals[:, *tile][:, solid]
        sums = np.zeros((3, at.shape[1]), np.float32)
        for spot in sky[place :: TILE**2].tolist():
            axes = axes_towards(cmath.rect(1, cmath.phase(spot)), math.acos(abs(spot)))
            weight = np.clip(axes[2].astype(np.float32) @ facing, 0, 0.4)
            shadows = ShadowMap(sky_casters, bounds, axes, SKY_CELL, MOST_SKY_CELLS)
            sums[0] += weight * shadows.reaches(at, facing, np.zeros(1), SKY_FADE)
            sums[1] += weight
        sums[2] = sun.reaches(at, facing, spread[place :: TILE**2], SUN_FADE)
        layers[:, *tile][:, solid] = sums
    layers = _pooled(layers, surface, (1,))
    open_sky = _pooled(((layers[0] + 0.02) / (layers[1] + 0.02))[None], surface, (2, 4, 7, 1))[0]
    return open_sky, _pooled(layers[2:], surface, (2,))[0]
