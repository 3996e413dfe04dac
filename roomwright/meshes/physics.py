"""A scene as rigid bodies that are at rest: what collides, what is fixed, and what each thing weighs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import shapely
from shapely import affinity
from shapely.geometry.base import BaseGeometry

from roomwright.catalog.categories import category_of
from roomwright.catalog.curves import Floats
from roomwright.constraints.entities import FLAT_HEIGHT
from roomwright.errors import listed
from roomwright.meshes.convex import THINNEST, Collider, boxes_over, convex_parts, cuboid, prism_parts, subtract_box
from roomwright.meshes.footprints import floor_of
from roomwright.meshes.graph import Node, concatenated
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
class RigidBody:
    """A node posed in the world frame. Bodies with one `colliders_name` share their colliders.

    `mass` is in kg, and a body with none is fixed in place. `centre` [3] is the centre of mass in the node's frame.
    """

    node: Node
    colliders_name: str
    colliders: list[Collider]
    mass: float | None = None
    centre: Floats = field(default_factory=lambda: np.zeros(3))

    @property
    def inertia(self) -> Floats:
        """Principal moments [3] in kg m², as of a solid box: Ixx = m (y² + z²) / 12."""
        assert self.node.item and self.mass
        squares = np.square(self.node.item.size)
        return np.asarray(self.mass * (squares.sum() - squares) / 12)


def mass_of(item: Item) -> float:
    known, density = category_of(item.category), OTHER_THINGS
    if known:
        by_use = SMALL_THINGS if known.mount == "surface" else BULK_DENSITY.get(known.use, OTHER_THINGS)
        density = BULK_DENSITY.get(known.family, by_use)
    return max(round(density * float(np.prod(item.size)), 2), 0.05)


def _is_flat(node: Node) -> bool:
    return node.item is not None and node.pose.z + node.item.size[2] <= FLAT_HEIGHT


def _colliders(node: Node) -> list[Collider]:
    if node.item is None and node.role != "window":
        return [shape for part in node.mesh.primitives for shape in prism_parts(part)]
    if node.item is None or not (node.item.mesh or node.item.outline):
        return convex_parts(node.mesh)
    boxes = boxes_over(concatenated(node.mesh.primitives))
    return [cuboid(box.low * (1, 1, box.low[2] > LEVELLED), box.high) for box in boxes]


def _carve(host: RigidBody, guest: RigidBody) -> bool:
    """Take from the host's colliders the space that the guest's need. Returns whether there was any."""
    into_guest = np.linalg.inv(guest.node.matrix) @ host.node.matrix
    lows, highs = np.array([box.low for box in guest.colliders]), np.array([box.high for box in guest.colliders])
    kept, is_cut = [], False
    for shape in host.colliders:
        points, parts = shape.vertices @ into_guest[:3, :3].T + into_guest[:3, 3], [shape]
        for number in np.flatnonzero(((lows < points.max(0) - 1e-4) & (highs > points.min(0) + 1e-4)).all(1)):
            rests = [subtract_box(part, guest.colliders[number], into_guest) for part in parts]
            is_cut |= any(rest is not None for rest in rests)
            parts = [
                left for part, rest in zip(parts, rests, strict=True) for left in ([part] if rest is None else rest)
            ]
        kept += parts
    if is_cut:
        host.colliders, host.colliders_name = kept, f"{host.node.name}#cut"
    return is_cut


def _faces_at(body: RigidBody, height: float) -> Iterator[BaseGeometry]:
    """Where the body's colliders begin or end at a height in the room, seen from above."""
    (xx, xy, _, x), (yx, yy, _, y) = body.node.matrix[:2]
    level = height - body.node.pose.z
    for shape in body.colliders:
        if min(abs(shape.low[2] - level), abs(shape.high[2] - level)) <= RESTING:
            touching = shape.vertices[abs(shape.vertices[:, 2] - level) <= RESTING, :2]
            yield affinity.affine_transform(shapely.MultiPoint(touching).convex_hull, (xx, xy, yx, yy, x, y))


def _balance(body: RigidBody, neighbours: list[RigidBody]) -> Floats | None:
    """A centre of mass well inside what the body stands on, or None if it stands on too little."""
    item, pose = body.node.item, body.node.pose
    assert item
    feet = shapely.union_all(list(_faces_at(body, pose.z)))
    if pose.z > RESTING:
        below = [face for other in neighbours if other.node.pose.z < pose.z for face in _faces_at(other, pose.z)]
        feet = feet.intersection(shapely.union_all(below))
    base = feet.convex_hull
    if base.buffer(-max(0.02 * item.size[2], THINNEST)).is_empty or base.distance(shapely.Point(pose.x, pose.y)) > 0.05:
        return None
    return (np.linalg.inv(body.node.matrix) @ (base.centroid.x, base.centroid.y, pose.z + 0.4 * item.size[2], 1))[:3]


def rigid_bodies(scene: Scene, root: Node, clashing: Sequence[str]) -> tuple[list[RigidBody], list[str]]:
    """The bodies of a scene's graph, and notes for the user. Doorways are open; the floor and rugs are only drawn.

    `clashing` names objects that overlap something, which are fixed so that they do not fly apart.
    """
    shared: dict[str, list[Collider]] = {}
    bodies = []
    for node in (node for node in root.flattened() if node.role != "door"):
        is_drawn_only = node.role == "floor" or _is_flat(node)
        if not is_drawn_only and node.mesh.name not in shared:
            shared[node.mesh.name] = _colliders(node)
        bodies.append(RigidBody(node, node.mesh.name, [] if is_drawn_only else shared[node.mesh.name]))

    solids = [body for body in bodies if body.colliders and body.node.role in ("object", "obstacle")]
    obstacles = {obstacle.id: shapely.Polygon(obstacle.outline) for obstacle in scene.room.obstacles}
    floors = [floor_of(body.node.item) if body.node.item else obstacles[body.node.name] for body in solids]
    tree, room = shapely.STRtree(floors), shapely.Polygon(scene.room.outline).buffer(RESTING, join_style="mitre")
    near = [sorted(set(tree.query(floor).tolist()) - {number}) for number, floor in enumerate(floors)]
    cut, stuck = [], set(clashing)
    for number in sorted(range(len(solids)), key=lambda number: -floors[number].area):
        host = solids[number]
        for other in (other for other in near[number] if (floors[other].area, other) < (floors[number].area, number)):
            guest = solids[other]
            is_faulty = {host.node.name, guest.node.name} <= stuck
            if host.node.item and guest.node.item and not is_faulty and _carve(host, guest):
                cut.append(host.node.name)

    held = {
        source for relation in scene.relations if relation.mount in ("wall", "ceiling") for source in relation.sources
    }
    unsteady = []
    for body, floor, others in zip(solids, floors, near, strict=True):
        if not (item := body.node.item) or item.id in held | stuck:
            continue
        known, inner = category_of(item.category), floor.buffer(-RESTING)
        if known and known.use in BUILT_IN:
            continue
        pressed = not room.contains(floor) or any(
            inner.intersects(floors[n]) and body.node.pose.z < max(s.high[2] for s in solids[n].colliders) - RESTING
            for n in others
            if not solids[n].node.item
        )
        if pressed or (centre := _balance(body, [solids[other] for other in others])) is None:
            unsteady.append(item.id)
        else:
            body.mass, body.centre = mass_of(item), centre

    notes = ["Masses are estimated from size and category. Built-in and hung things are fixed; rugs do not collide."]
    notes += [
        f"Colliders are cut back where another thing's mesh passes through: {listed(dict.fromkeys(cut))}."
    ] * bool(cut)
    notes += [f"Fixed, since they would not stay put: {listed([*clashing, *unsteady])}."] * bool(stuck or unsteady)
    return bodies, notes
