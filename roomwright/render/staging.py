"""Where the camera stands for each 3D view, and what is taken away so that it can see."""

import cmath
import math
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import shapely

from roomwright.geometry.boxes import Array
from roomwright.geometry.lengths import compass
from roomwright.geometry.polygons import points_of, xy
from roomwright.layout.entities import use_of
from roomwright.layout.room import nearest_wall, walls_of
from roomwright.meshes.building import ceiling_node
from roomwright.meshes.graph import Node
from roomwright.meshes.simplify import cut_down
from roomwright.render.camera import Camera, axes_towards, framing
from roomwright.render.furnishing import SLIM, is_overhead
from roomwright.render.subject import Placed, Subject

PICTURE, FROM_ABOVE, ELEVATION = (1280, 900), (1200, 1000), (1200, 760)  # the most pixels
STANDING, SITTING = 1.55, 1.15
FIELD_OF_VIEW, HORIZON = math.radians(84), 0.36
ELEVATION_DEPTH = 1.0  # an elevation shows what comes this near to its wall


class Stage(NamedTuple):
    """`nodes` are in the world frame, the camera in one with its zero at `origin_of(subject)`.

    `sun_axes` [3, 3] are the sun's, as of a camera. `said` completes "The room ...".
    """

    nodes: list[Node]
    camera: Camera
    sun_axes: Array
    said: str


def origin_of(subject: Subject) -> complex:
    return sum(subject.bounds) / 2


def _sun(looking: complex, pitch: float = 55) -> Array:
    """From over the camera's left shoulder, so that shadows fall where they can be seen."""
    return axes_towards(looking * cmath.rect(1, math.radians(-62)), math.radians(pitch))


def _corners(subject: Subject, nodes: Sequence[Node], focus: str | None) -> Array:
    """Points [3, n] that the picture must hold."""
    origin = origin_of(subject)
    if focus:
        ring = subject.outline_of(focus) - origin
        ring += 0.6 * (ring - ring.mean()) / np.maximum(abs(ring - ring.mean()), 1e-9)
        top = max(subject.entities[name].top for name in subject.problem.hierarchy.objects_in(focus))
        return np.array([(point.real, point.imag, z) for point in ring for z in (0, top + 0.3)]).T
    low, high = subject.bounds
    shell = [node.to_parent(node.mesh.vertices) for node in nodes if not node.item]
    tops = [
        (np.clip(point.real, low.real, high.real), np.clip(point.imag, low.imag, high.imag), z)
        for placed in subject.placed
        for point in subject.outline_of(placed.item.id).tolist()
        for z in (0, subject.entities[placed.item.id].top)
    ]
    return (np.concatenate([*shell, np.reshape(tops, (-1, 3))]) - [origin.real, origin.imag, 0]).T


def hung_on(subject: Subject) -> dict[str, str]:
    """The wall that each mounted object, and what stands on it, is hidden with. A fixture such as a basin stays."""
    walls = walls_of(subject.room)
    hung: dict[str, str] = {}
    mounted = (placed for placed in subject.placed if subject.entities[placed.item.id].mount == "wall")
    for placed in (placed for placed in mounted if is_overhead(placed) or placed.item.size[1] <= SLIM):
        wall = nearest_wall(walls, back := placed.world(-0.5j * placed.item.size[1]))
        if abs(((back - walls[wall].centre) / walls[wall].heading).imag) < 0.2:
            hung |= dict.fromkeys([placed.item.id, *subject.problem.loads.get(placed.item.id, [])], wall)
    return hung


def _cut_away(subject: Subject, nodes: Sequence[Node], walls: Collection[str]) -> Iterator[Node]:
    hung = hung_on(subject)
    for node in nodes:
        if node.wall in walls and node.role == "wall":
            yield from cut_down(node).flattened()
        elif node.wall not in walls and hung.get(node.name) not in walls:
            yield node


def _in_the_way(subject: Subject, looking: complex, pitch: float) -> set[str]:
    """The walls that would hide floor: those seen from behind, and those with another part of the room behind them."""
    shadow, hiding = looking * subject.room.height / math.tan(pitch), set()
    for name, wall in walls_of(subject.room).items():
        start, end = wall.outline
        hidden = shapely.multipoints(xy(np.array([start, end, end + shadow, start + shadow]))).convex_hull
        if (looking / wall.heading).imag > -0.05 or hidden.intersection(subject.floor).area > 0.3 * hidden.area:
            hiding.add(name)
    return hiding


def best_corner(subject: Subject) -> complex:
    """The direction of looking that shows most fronts, and fewest backs of tall things."""
    longest = max(walls_of(subject.room).values(), key=lambda wall: wall.size.real)
    square = cmath.rect(1, (cmath.phase(longest.heading) + math.pi / 4) % (math.pi / 2) - math.pi / 4)

    def merit(looking: complex) -> float:
        faced = [p for p in subject.placed if p.item.shape != "round"]
        fronts = sum(-(1j * p.heading / looking).real * p.item.size[0] * p.item.size[2] for p in faced)
        windows = sum(-(1j * subject.entities[w.id].heading / looking).real * w.width for w in subject.room.windows)
        return round(fronts + 0.3 * windows, 6)

    return max((square * cmath.rect(1, math.radians(turn)) for turn in (55, 125, -55, -125)), key=merit)


def corner(subject: Subject, nodes: Sequence[Node], looking: complex | None, focus: str | None) -> Stage:
    looking, pitch = looking or best_corner(subject), math.radians(36)
    shown = list(_cut_away(subject, nodes, _in_the_way(subject, looking, pitch)))
    camera = framing(_corners(subject, shown, focus), axes_towards(looking, pitch), PICTURE, distance=5.5)
    return Stage(shown, camera, _sun(looking), f"from the {compass(-looking)}, with the near walls cut away")


def above(subject: Subject, nodes: Sequence[Node], focus: str | None) -> Stage:
    shown = [node for node in nodes if node.role != "slope"]
    camera = framing(_corners(subject, shown, focus), axes_towards(1j, math.pi / 2), FROM_ABOVE, distance=3.2)
    return Stage(shown, camera, _sun(-1j * cmath.rect(1, math.radians(100)), 60), "from above, north up")


def _standing_place(subject: Subject, side: complex) -> complex:
    """The free floor that lies furthest to one side."""
    tall = [shapely.Polygon(xy(p.outline)) for p in subject.placed if subject.entities[p.item.id].top > 0.6]
    fixed = [shapely.Polygon(obstacle.outline) for obstacle in subject.room.obstacles]
    free = subject.floor.buffer(-0.15).difference(shapely.union_all([*tall, *fixed]).buffer(0.3))
    points = points_of(shapely.get_coordinates(subject.floor.representative_point() if free.is_empty else free))
    return complex(points[(points / side).real.argmax()])


def _best_bearing(subject: Subject, eye: complex) -> complex:
    """The direction that has the most furniture in the picture and not behind a wall."""
    weighted = [(p.centre, math.sqrt(p.item.size[0] * max(p.item.size[1:]))) for p in subject.placed]
    weighted.append((complex(*subject.floor.representative_point().coords[0]), 0.5))
    spots, weights = (np.array(column) for column in zip(*weighted, strict=True))
    lines = shapely.linestrings(xy(np.stack([np.full_like(spots, eye), spots], 1)))
    weights = weights * (0.05 + shapely.covers(subject.floor.buffer(0.05), lines)) * np.minimum(abs(spots - eye) / 2, 1)
    bearings = np.exp(1j * np.radians(np.arange(0, 360, 3)))
    off_axis = abs(np.angle((spots - eye) / bearings[:, None])) / (FIELD_OF_VIEW / 2)
    return complex(bearings[(np.maximum(1 - off_axis**2, 0) @ weights).argmax()])


def eye_level(subject: Subject, nodes: Sequence[Node], place: str | complex | None, focus: str | None) -> Stage:
    """From a thing, or from a side of the room; by default from the first door."""
    room, height, looking, own = subject.room, STANDING, None, None
    place = place or (room.doors[0].id if room.doors else -best_corner(subject))
    if isinstance(place, complex):
        eye, where = _standing_place(subject, place), f"the {compass(place)}"
    else:
        where, name = place, subject.problem.hierarchy.objects_in(place)[0]
        box = subject.validation.boxes.take(subject.problem.index[name])
        eye, front = complex(box.centre), 1j * complex(box.heading)
        item = next((placed.item for placed in subject.placed if placed.item.id == name), None)
        if item and use_of(item) in ("chair", "seat", "bed"):
            height, looking = SITTING, front
        elif item and subject.entities[name].top > SITTING:
            own, looking = name, front
        elif subject.entities[name].role != "zone" and not item:
            eye += front * (complex(box.half).imag + 0.1)
    if focus and abs(towards := complex(subject.outline_of(focus).mean()) - eye) > 1e-6:
        looking = towards
    looking, eye = looking or _best_bearing(subject, eye), eye - origin_of(subject)
    zoom = PICTURE[0] / 2 / math.tan(FIELD_OF_VIEW / 2)
    # A level camera with its lens shifted down keeps uprights upright, as in architectural photographs.
    centre = complex(PICTURE[0] / 2, HORIZON * PICTURE[1])
    position = np.array([eye.real, eye.imag, min(height, 0.9 * room.height)])
    camera = Camera(position, axes_towards(looking, 0), zoom, centre, PICTURE)
    shown = [*(node for node in nodes if node.name != own), ceiling_node(room)]
    return Stage(shown, camera, _sun(looking / abs(looking)), f"at eye level from {where}, looking {compass(looking)}")


def before_wall(subject: Subject, name: str) -> list[Placed]:
    """What an elevation shows: the objects near a wall, and those that rest on them."""
    wall, near = subject.entities[name], set()
    for placed in subject.placed:
        local = (placed.outline - wall.centre) / wall.heading
        alongside = min(local.real.max(), -local.real.min()) > 0.01 - wall.size.real / 2
        if alongside and local.imag.max() > 0 and local.imag.min() < ELEVATION_DEPTH:
            near |= {
                placed.item.id,
                *(n for n in subject.problem.loads.get(placed.item.id, []) if subject.entities[n].z),
            }
    near -= {load for holder, loads in subject.problem.loads.items() if holder not in near for load in loads}
    return [placed for placed in subject.placed if placed.item.id in near]


def elevation(subject: Subject, nodes: Sequence[Node], name: str) -> Stage:
    wall, origin = subject.entities[name], origin_of(subject)
    strip = shapely.LineString(xy(np.array(wall.outline))).buffer(ELEVATION_DEPTH, cap_style="flat")
    names = {placed.item.id for placed in before_wall(subject, name)}
    names |= {o.id for o in subject.room.obstacles if strip.intersects(shapely.Polygon(o.outline))}
    shown = [node for node in nodes if node.name in names or (node.wall == name and node.role != "slope")]
    corners = np.array([((end - origin).real, (end - origin).imag, z) for end in wall.outline for z in (0, wall.top)])
    looking = -1j * wall.heading
    camera = framing(corners.T, axes_towards(looking, 0), ELEVATION)
    sun = axes_towards(looking * cmath.rect(1, math.radians(-12)), math.radians(14))
    return Stage(shown, camera, sun, f"facing {name.replace('_', ' ')}, to the {compass(looking)}")
