"""A scene as rigid bodies that are at rest: what collides, what is fixed, and what each thing weighs."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import shapely
from shapely import affinity
from shapely.geometry.base import BaseGeometry

from roomwright.catalog.categories import category_of
from roomwright.catalog.curves import Floats
from roomwright.constraints.entities import FLAT_HEIGHT
from roomwright.errors import listed
from roomwright.formats.footprints import floor_of
from roomwright.formats.simulation.convex import THINNEST, Convex, convex_parts, cuboid, less, own_boxes, prism_parts
from roomwright.formats.solids import Body, bodies_of
from roomwright.formats.standing import Standing
from roomwright.schemas.scene import Item, Scene

# Kilograms in a cubic metre of the bounding box, by family or else by use.
BULK_DENSITY = {
    **{"washer": 230, "dishwasher": 140, "upright_piano": 200, "grand_piano": 110, "pool_table": 100, "book": 600},
    **{"chair": 28, "table": 30, "seat": 32, "bed": 22, "desk": 40, "storage": 55, "shelves": 65, "appliance": 100},
}
SMALL_THINGS, OTHER_THINGS = 120, 35
BUILT_IN = ("counter", "toilet", "basin", "shower", "fireplace")
RESTING = 0.002
LEVELLED = 0.015  # feet that end this close to the underside are let down to it


@dataclass
class Rigid:
    """Bodies with one `shapes_name` share their shapes. One with no `mass` is fixed in place."""

    body: Body
    shapes_name: str
    shapes: list[Convex]
    mass: float | None = None
    centre: Floats = field(default_factory=lambda: np.zeros(3))

    @property
    def inertia(self) -> Floats:
        """That of a solid box of its size."""
        assert self.body.item and self.mass
        squares = np.square(self.body.item.size)
        return np.asarray(self.mass * (squares.sum() - squares) / 12)


def mass_of(item: Item) -> float:
    known, density = category_of(item.category), OTHER_THINGS
    if known:
        by_use = SMALL_THINGS if known.mount == "surface" else BULK_DENSITY.get(known.use, OTHER_THINGS)
        density = BULK_DENSITY.get(known.family, by_use)
    return max(round(density * float(np.prod(item.size)), 2), 0.05)


def _is_flat(body: Body) -> bool:
    return body.item is not None and body.pose.z + body.item.size[2] <= FLAT_HEIGHT


def _shapes(body: Body) -> list[Convex]:
    if body.item is None and body.role != "window":
        return [shape for piece in body.model for shape in prism_parts(piece)]
    if body.item is None or not (body.item.mesh or body.item.outline):
        return convex_parts(body.model)
    return [cuboid(box.low * (1, 1, box.low[2] > LEVELLED), box.high) for box in own_boxes(body.model)]


def _carve(host: Rigid, guest: Rigid) -> bool:
    """Take from the host's shapes the space that the guest's need. Returns whether there was any."""
    into_guest = np.linalg.inv(guest.body.matrix) @ host.body.matrix
    lows, highs = np.array([box.low for box in guest.shapes]), np.array([box.high for box in guest.shapes])
    kept, is_cut = [], False
    for shape in host.shapes:
        points, pieces = shape.vertices @ into_guest[:3, :3].T + into_guest[:3, 3], [shape]
        for number in np.flatnonzero(((lows < points.max(0) - 1e-4) & (highs > points.min(0) + 1e-4)).all(1)):
            rests = [less(piece, guest.shapes[number], into_guest) for piece in pieces]
            is_cut |= any(rest is not None for rest in rests)
            pieces = [
                left for piece, rest in zip(pieces, rests, strict=True) for left in ([piece] if rest is None else rest)
            ]
        kept += pieces
    if is_cut:
        host.shapes, host.shapes_name = kept, f"{host.body.name}#cut"
    return is_cut


def _faces_at(rigid: Rigid, height: float) -> Iterator[BaseGeometry]:
    """Where the body's shapes begin or end at a height in the room, seen from above."""
    (xx, xy, _, x), (yx, yy, _, y) = rigid.body.matrix[:2]
    level = height - rigid.body.pose.z
    for shape in rigid.shapes:
        if min(abs(shape.low[2] - level), abs(shape.high[2] - level)) <= RESTING:
            touching = shape.vertices[abs(shape.vertices[:, 2] - level) <= RESTING, :2]
            yield affinity.affine_transform(shapely.MultiPoint(touching).convex_hull, (xx, xy, yx, yy, x, y))


def _balance(rigid: Rigid, neighbours: list[Rigid]) -> Floats | None:
    """A centre of mass well inside what the body stands on, or None if it stands on too little."""
    item, pose = rigid.body.item, rigid.body.pose
    assert item
    feet = shapely.union_all(list(_faces_at(rigid, pose.z)))
    if pose.z > RESTING:
        below = [face for other in neighbours if other.body.pose.z < pose.z for face in _faces_at(other, pose.z)]
        feet = feet.intersection(shapely.union_all(below))
    base = feet.convex_hull
    if base.buffer(-max(0.02 * item.size[2], THINNEST)).is_empty or base.distance(shapely.Point(pose.x, pose.y)) > 0.05:
        return None
    return (np.linalg.inv(rigid.body.matrix) @ (base.centroid.x, base.centroid.y, pose.z + 0.4 * item.size[2], 1))[:3]


def rigid_bodies(scene: Scene, files: Path, standing: Standing) -> tuple[list[Rigid], list[str]]:
    """With notes for the user. Doorways are open, and rugs are only drawn."""
    shared: dict[str, list[Convex]] = {}
    rigids = []
    for body in (body for body in bodies_of(scene, files) if body.role != "door"):
        is_drawn_only = body.role == "floor" or _is_flat(body)
        if not is_drawn_only and body.model_name not in shared:
            shared[body.model_name] = _shapes(body)
        rigids.append(Rigid(body, body.model_name, [] if is_drawn_only else shared[body.model_name]))

    solids = [rigid for rigid in rigids if rigid.shapes and rigid.body.role in ("object", "obstacle")]
    obstacles = {obstacle.id: shapely.Polygon(obstacle.outline) for obstacle in scene.room.obstacles}
    floors = [floor_of(rigid.body.item) if rigid.body.item else obstacles[rigid.body.name] for rigid in solids]
    tree, room = shapely.STRtree(floors), shapely.Polygon(scene.room.outline).buffer(RESTING, join_style="mitre")
    near = [sorted(set(tree.query(floor).tolist()) - {number}) for number, floor in enumerate(floors)]
    cut, stuck = [], set(standing.clashing)
    for number in sorted(range(len(solids)), key=lambda number: -floors[number].area):
        host = solids[number]
        for other in (other for other in near[number] if (floors[other].area, other) < (floors[number].area, number)):
            guest = solids[other]
            is_faulty = {host.body.name, guest.body.name} <= stuck
            if host.body.item and guest.body.item and not is_faulty and _carve(host, guest):
                cut.append(host.body.name)

    held = {
        source for relation in scene.relations if relation.mount in ("wall", "ceiling") for source in relation.sources
    }
    unsteady = []
    for rigid, floor, others in zip(solids, floors, near, strict=True):
        if not (item := rigid.body.item) or item.id in held | stuck:
            continue
        known, inner = category_of(item.category), floor.buffer(-RESTING)
        if known and known.use in BUILT_IN:
            continue
        pressed = not room.contains(floor) or any(
            inner.intersects(floors[n]) and rigid.body.pose.z < max(s.high[2] for s in solids[n].shapes) - RESTING
            for n in others
            if not solids[n].body.item
        )
        if pressed or (centre := _balance(rigid, [solids[other] for other in others])) is None:
            unsteady.append(item.id)
        else:
            rigid.mass, rigid.centre = mass_of(item), centre

    notes = ["Masses are estimated from size and category. Built-in and hung things are fixed; rugs do not collide."]
    notes += [
        f"Colliders are cut back where another thing's mesh passes through: {listed(dict.fromkeys(cut))}."
    ] * bool(cut)
    notes += [f"Fixed, since they would not stay put: {listed([*standing.clashing, *unsteady])}."] * bool(
        stuck or unsteady
    )
    return rigids, notes
