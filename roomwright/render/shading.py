"""Triangles and a camera to a lit picture."""

import numpy as np
from PIL import Image

from roomwright.geometry.boxes import Array
from roomwright.meshes.materials import MATERIALS
from roomwright.render.camera import Camera, clipped
from roomwright.render.lighting import daylight
from roomwright.render.raster import Raster, gradients, rasterised
from roomwright.render.triangles import FLOOR, GLASS, SHELL, THING, Triangles

FINE = 2  # outlines are found at this many times the picture's resolution, and light at its own
AMBIENT, SKY, SUN, BOUNCE, GAMMA = 0.26, 0.58, 0.32, 0.16, 2.2
EDGE_SHADE = 0.8
PLANK = 1.6 + 0.16j
PANE = (205, 226, 238)


def _boards(points: Array) -> Array:
    """A slightly different tone for each floorboard."""
    row = np.floor(points[1] / PLANK.imag)
    board = np.floor(points[0] / PLANK.real + 0.37 * row)
    return 0.965 + 0.07 * (np.sin(12.9898 * row + 78.233 * board) * 43.5453 % 1)


def _drawn(triangles: Triangles, camera: Camera) -> tuple[Raster, Array, Array, Array]:
    """The raster, and for the triangles that it numbers: their sources, their corners on it and their normals."""
    corners = np.concatenate([camera.seen(triangles.corners.astype(float)), triangles.normals])
    corners, source = clipped(corners) if camera.perspective else (corners, np.arange(corners.shape[2]))
    x, y, nearness = camera.projected(corners[:3])
    # Where two parts share a plane, one of them wins it whole.
    nearness = nearness + abs(nearness) * 2e-7 * (triangles.part[source] % 32)
    return rasterised(x, y, nearness, *camera.size), source, np.stack([x, y]), corners[3:]


def _light(
    triangles: Triangles, camera: Camera, sun_axes: Array, drawn: tuple[Raster, Array, Array, Array], surface: Array
) -> Array:
    """The brightness at every `FINE`th pixel."""
    raster, _, screen, corner_normals = drawn
    raster = raster.every(FINE)
    rows, columns = np.nonzero(raster.keys)
    triangle = raster.triangle[rows, columns]
    x, y = (FINE * place.astype(np.float32) + 0.5 for place in (columns, rows))
    points, normals = np.zeros((2, 3, *surface.shape), np.float32)
    points[:, rows, columns] = camera.unprojected(x, y, raster.nearness[rows, columns])
    dx, dy = x - screen[0, 0].astype(np.float32)[triangle], y - screen[1, 0].astype(np.float32)[triangle]
    for axis, values in enumerate(corner_normals):
        first, along, down = (
            part.astype(np.float32)[triangle] for part in (values[0], *gradients(screen[0], screen[1], values))
        )
        normals[axis, rows, columns] = np.clip(first + along * dx + down * dy, -1, 1)
    things, walls = triangles.kind == THING, triangles.kind == SHELL
    sky_casters, sun_casters = triangles.corners[:, :, things | walls], triangles.corners[:, :, things]
    sky, sun = daylight(points, normals, surface, sky_casters, sun_casters, sun_axes)
    towards_sun = np.maximum(np.tensordot(sun_axes[2].astype(np.float32), normals, 1), 0)
    light = AMBIENT + SKY * sky * (0.9 + 0.1 * normals[2]) + SUN * sun * towards_sun
    light += BOUNCE * np.maximum(-normals[2], 0) * sky
    is_floor = np.append(triangles.kind[drawn[1]] == FLOOR, False)[raster.triangle] & (normals[2] > 0.9)
    light[is_floor] *= _boards(points[:2, is_floor])
    return np.where(surface > 0, light ** np.float32(1 / GAMMA), np.float32(1))


def _spread(light: Array, surface: Array) -> Array:
    """Light for each fine pixel, from a neighbouring coarse one on the same surface."""
    fine, coarse = np.empty(surface.shape, np.float32), surface[::FINE, ::FINE]
    light, coarse = (np.pad(image, ((0, 1), (0, 1)), "edge") for image in (light, coarse))
    for down in range(FINE):
        for right in range(FINE):
            beyond = np.s_[down : light.shape[0] - 1 + down, right : light.shape[1] - 1 + right]
            is_beyond = surface[down::FINE, right::FINE] == coarse[beyond]
            fine[down::FINE, right::FINE] = np.where(is_beyond, light[beyond], light[:-1, :-1])
    return fine


def shaded(triangles: Triangles, camera: Camera, sun_axes: Array, backdrop: tuple[int, int, int]) -> Image.Image:
    solid, camera = triangles.where(triangles.kind != GLASS), camera.enlarged(FINE)
    drawn = raster, source, _, _ = _drawn(solid, camera)
    triangle, normal = raster.triangle, solid.normals.sum(1)
    # A surface is one side of one part. Shadows blur within it, and a fine line goes round each part.
    side = 2 * abs(normal * np.array([[1.001], [1], [1]])).argmax(0) + (normal.sum(0) > 1e-3)
    surface = np.append((8 * solid.part + side)[source], 0).astype(np.int32)[triangle]
    light = _spread(_light(solid, camera, sun_axes, drawn, surface[::FINE, ::FINE]), surface)
    light[surface == 0] = 1
    part = surface >> 3
    light[1:, 1:][(part[1:, 1:] != part[:-1, 1:]) | (part[1:, 1:] != part[1:, :-1])] *= EDGE_SHADE
    glass = _drawn(triangles.where(triangles.kind == GLASS), camera)[0]
    pane = np.nonzero(glass.keys)
    near, behind = glass._replace(keys=glass.keys[pane]), raster._replace(keys=raster.keys[pane])
    glazed = tuple(place[(near.nearness > behind.nearness) | (behind.keys == 0)] for place in pane)
    bands = []
    for colours, back, tint in zip(solid.colour, backdrop, PANE, strict=True):
        band = np.append(colours[source], np.float32(back))[triangle] * light
        band[glazed] += 2 * MATERIALS["glass"].opacity * (tint - band[glazed])
        bands.append(Image.fromarray(band).reduce(FINE).convert("L"))
    return Image.merge("RGB", bands)
