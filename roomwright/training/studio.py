"""Simulated photographs: a piece among others in a room, under random paint, light and camera faults."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import trimesh
from numpy.typing import NDArray
from scipy import ndimage
from skimage.color import hsv2rgb

from roomwright.scans.cameras import Camera
from roomwright.scans.cloud import unit
from roomwright.scans.frame import Array, Mask, turn
from roomwright.training.raycast import Caster
from roomwright.training.simulate import Random

NOISE_SIDE = 16


@dataclass(frozen=True)
class Prop:
    """A mesh scaled, turned and shifted, in the coordinates of the piece that is photographed."""

    caster: Caster
    scale: float
    yaw: float
    shift: Array

    def strike(self, origin: Array, rays: Array) -> tuple[Array, NDArray[np.integer]]:
        reach, faces = self.caster.strike(turn(origin - self.shift, -self.yaw) / self.scale, turn(rays, -self.yaw))
        return reach * self.scale, faces


def viewpoint(caster: Caster, azimuth: float, rng: Random) -> Array:
    """Where someone might hold a camera."""
    elevation = np.radians(rng.triangular(0, 25, 60))
    back = np.array([np.cos(azimuth), np.sin(azimuth), np.tan(elevation)]) * np.cos(elevation)
    return np.asarray(caster.extents * (0, 0, 0.5) + back * rng.uniform(1.2, 3))


def aimed(position: Array, target: Array, size: tuple[int, int], rng: Random) -> tuple[Array, Array]:
    """The pose and intrinsics of a hand-held camera that points roughly at `target`."""
    ahead = unit(unit(target - position) + rng.normal(0, 0.06, 3))
    right = unit(np.cross(ahead, rng.normal((0, 0, 1), 0.08)))
    pose = np.vstack([np.column_stack([right, np.cross(ahead, right), ahead, position]), (0, 0, 0, 1)])
    return pose, np.array([0.8 * size[0], 0.8 * size[0], (size[0] - 1) / 2, (size[1] - 1) / 2])


def clutter(caster: Caster, others: Sequence[Caster], position: Array, rng: Random) -> list[Prop]:
    """Up to three other pieces close by: mostly beside and behind this one, and some in the way."""
    props = []
    for _ in range(rng.choice(4, p=[0.2, 0.35, 0.3, 0.15])):
        other, scale = others[int(rng.integers(len(others)))], rng.uniform(0.5, 1.3)
        bearing = np.arctan2(position[1], position[0]) + np.pi * (rng.random() < 0.7) + rng.normal(0, 0.8)
        way, yaw = np.array([np.cos(bearing), np.sin(bearing), 0]), rng.uniform(0, 2 * np.pi)
        apart = (np.abs(way) @ caster.extents + scale * np.abs(turn(way, -yaw)) @ other.extents) / 2
        props.append(Prop(other, scale, yaw, way * (apart + rng.uniform(0, 0.4))))
    return props


@lru_cache(maxsize=32)
def _parts(caster: Caster) -> NDArray[np.integer]:
    """The connected part that each face belongs to."""
    mesh = caster.mesh
    return np.asarray(trimesh.graph.connected_component_labels(mesh.edges, len(mesh.vertices))[mesh.faces[:, 0]])


def _colours(count: int, rng: Random) -> Array:
    """Mostly the browns and greys of real rooms."""
    hues = np.where(rng.random(count) < 0.5, rng.uniform(0.04, 0.13, count), rng.random(count))
    return np.asarray(hsv2rgb(np.column_stack([hues, 0.85 * rng.random(count) ** 1.5, rng.uniform(0.1, 1, count)])))


def _pattern(points: Array, rng: Random) -> Array:
    """Brightness about 1: blotches, grain, planks or tiles, by how far a block of noise is stretched on each axis."""
    noise, brightness = rng.normal(size=(NOISE_SIDE,) * 3), np.ones(len(points))
    for order in (0, 1):
        places = turn(points, rng.uniform(0, np.pi)) * np.exp(rng.uniform(0, 4, 3))
        grain = ndimage.map_coordinates(noise, places.T % (NOISE_SIDE - 1), order=order)
        brightness += 0.3 * rng.random() ** 3 * grain
    return brightness.clip(0.2)[:, None]


def _room(origin: Array, rays: Array, rng: Random) -> list[tuple[Array, Array]]:
    """How far each ray goes to the floor and to each of four walls, and their normals."""
    yaw, planes = rng.uniform(0, np.pi) * (rng.random() < 0.5), [(np.array([0, 0, 1.0]), 0.0)]
    for side in range(4):
        normal = turn(np.array([1.0, 0, 0]), yaw + side * np.pi / 2)
        planes.append((normal, max(0.55 + rng.exponential(1.2), 0.3 - float(origin @ normal))))
    return [((origin @ normal + away) / (-rays @ normal).clip(1e-9), normal) for normal, away in planes]


def _developed(light: Array, rng: Random) -> NDArray[np.uint8]:
    """With a camera's exposure, colour cast, blur and noise."""
    exposed = light * rng.uniform(0.75, 1.15) / (np.percentile(light[::4, ::4], 97) + 0.15) * rng.normal(1, 0.05, 3)
    blur = rng.uniform(0.4, 1.0)
    picture = ndimage.gaussian_filter(exposed.clip(0, 1) ** rng.uniform(0.6, 1.1), (blur, blur, 0))
    picture += rng.uniform(0, 0.02) * rng.standard_normal(picture.shape, np.float32)
    return np.asarray(255 * picture.clip(0, 1), np.uint8)


def photograph(
    caster: Caster, props: Sequence[Prop], camera: Camera, size: tuple[int, int], rng: Random
) -> tuple[NDArray[np.uint8], Mask]:
    """An RGB picture of the given width and height, and the piece's whole outline in it, hidden parts included."""
    origin, rays, things = camera.position, camera.rays(*size), [Prop(caster, 1.0, 0.0, np.zeros(3)), *props]
    strikes, planes = [thing.strike(origin, rays) for thing in things], _room(origin, rays, rng)
    reaches = np.array([reach for reach, _ in (*strikes, *planes)])
    nearest, points = reaches.argmin(0), origin + rays * reaches.min(0)[:, None]
    paint, normals, palette = np.zeros_like(points), np.zeros_like(points), _colours(2, rng)
    for number, (thing, (_, faces)) in enumerate(zip(things, strikes, strict=True)):
        seen, parts = nearest == number, _parts(thing.caster)
        # Neighbours often match, as the chairs at one table do.
        colours = palette if not number or rng.random() < 0.25 else _colours(2, rng)
        second = rng.random(parts.max() + 1) < rng.choice([0, 0.3, 0.5])
        paint[seen] = colours[second[parts[faces[seen]]].astype(int)] * _pattern(points[seen], rng)
        normals[seen] = turn(thing.caster.mesh.face_normals[faces[seen]], thing.yaw)
    floor, wall = _colours(2, rng)
    for number, (_, normal) in enumerate(planes):
        seen = nearest == len(things) + number
        paint[seen], normals[seen] = (wall**0.5 if number else floor) * _pattern(points[seen], rng), normal
    normals *= -np.sign((normals * rays).sum(1, keepdims=True))
    sun, lamp = (way / np.linalg.norm(way) for way in rng.normal((0, 0, 1), (0.8, 0.8, 0.3), (2, 3)))
    # Scattering the sun's rays softens its shadows.
    towards = sun + rng.uniform(0, 0.3) * rng.standard_normal(points.shape, np.float32)
    lit = caster.reach(points + 0.003 * normals, towards / np.linalg.norm(towards, axis=1, keepdims=True)) == np.inf
    direct = rng.uniform(0.1, 0.7) * lit * (normals @ sun).clip(0)
    gloss = rng.random() ** 3 * lit * (normals * (sun - rays) / 1.8).sum(1).clip(0, 1) ** 20
    light = paint * (rng.uniform(0.3, 0.6) + 0.2 * normals @ lamp + direct)[:, None] + 0.4 * gloss[:, None]
    return _developed(light.reshape(*size[::-1], 3), rng), (reaches[0] < np.inf).reshape(size[::-1])
