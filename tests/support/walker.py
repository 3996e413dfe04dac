"""Walks a furnished room on a raster, by the rules in docs/clearances.md, with nothing of the product.

The product erodes polygons. Here the floor is a grid of cells, a distance transform says where a walker's centre can
be, and a flood fill says where they get to. Each rule is eased by about two cells, so what fails here is really wrong.
"""

import cmath
import math

import numpy as np
import shapely
from scipy import ndimage

CELL = 0.0125
EASE = 0.04  # off each width, for the cells and the product's own tolerance of 1 cm
HEADROOM, BODY, CHEST = 1.9, 1.2, 1.1
PROFILES = ("tight", "comfortable", "accessible")
WIDTHS = {"route": (0.61, 0.9, 0.915), "walkway": (0.6, 0.61, 0.915), "doorway": (0.6, 0.61, 0.815)}
SIDLING = (0.3, 0.3, 0.76)
SEAT, BESIDE_BED, BEHIND_CHAIR = (0.3, 0.36, 0.76), (0.6, 0.61, 0.915), (0.3, 0.45, 0.76)
IN_FRONT = {
    ("wardrobe", "dresser", "sideboard", "tv_stand", "filing_cabinet"): (0.6, 0.9, 1.22),
    ("bookcase",): (0.5, 0.61, 0.915),
    ("fridge", "cooker", "base_cabinet", "kitchen_sink", "kitchen_island", "washing_machine"): (0.9, 1.07, 1.22),
    ("toilet", "basin", "vanity"): (0.53, 0.76, 1.22),
    ("bathtub", "shower"): (0.61, 0.76, 0.76),
    ("desk",): (0.75, 0.91, 1.22),
}
SEATS = ("sofa", "loveseat", "armchair", "dining_chair", "office_chair")


class Walker:
    """`room` is create_scene's arguments and `objects` a JSON export's. `seated` maps each chair to its table.

    `allowed` maps an object to those that the test has stated to be in its clear space.
    """

    def __init__(self, room, objects, seated, allowed):
        self.room, self.seated, self.allowed = room, seated, allowed
        self.profile = PROFILES.index(room.get("clearances", "comfortable"))
        self.objects = {item["id"]: item for item in objects if item.get("pose")}
        floor = shapely.Polygon(room["outline"])
        left, bottom, right, top = floor.buffer(0.1).bounds
        x, y = np.meshgrid(np.arange(left, right, CELL), np.arange(bottom, top, CELL))
        self.points, self.built = x + 1j * y, ~shapely.contains_xy(floor, x, y)
        for obstacle in room.get("obstacles", []):
            self.built |= shapely.contains_xy(shapely.Polygon(obstacle["outline"]), x, y)
        self.footprints = {
            name: self._footprint(item) for name, item in self.objects.items() if self._top(item) > 0.036
        }
        self.clearance = ndimage.distance_transform_edt(~self._taken(below=HEADROOM)) * CELL

    @staticmethod
    def _top(item):
        return item["pose"]["z"] + item["size"][2]

    def _local(self, item):
        pose = item["pose"]
        return (self.points - complex(pose["x"], pose["y"])) * cmath.rect(1, -math.radians(pose["yaw"]))

    def _footprint(self, item):
        local, (width, depth, _) = self._local(item), item["size"]
        if item.get("shape") == "round":
            return abs(local) < min(width, depth) / 2
        return (abs(local.real) < width / 2) & (abs(local.imag) < depth / 2)

    def _taken(self, below, above=0.0, but=()):
        counted = [
            cells
            for name, cells in self.footprints.items()
            if name not in but
            and self.objects[name]["pose"]["z"] < below - 0.002
            and self._top(self.objects[name]) > above
        ]
        return np.logical_or.reduce([self.built, *counted])

    def _patch(self, item, left, back, right, front):
        local = self._local(item)
        return (local.real > left) & (local.real < right) & (local.imag > back) & (local.imag < front)

    @staticmethod
    def _flooded(passable, start):
        labels, _ = ndimage.label(passable, np.ones((3, 3)))
        return np.isin(labels, labels[start & passable])

    def _doorway(self, door, width):
        return abs(self.points - complex(*door["center"])) < math.hypot(width / 2 + EASE, door["width"] / 2)

    def centres(self, width):
        """Where the centre of a walker of this width can get to from the first door."""
        return self._flooded(self.clearance > (width - EASE) / 2, self._doorway(self.room["doors"][0], width))

    @staticmethod
    def _distance_from(cells):
        return ndimage.distance_transform_edt(~cells) * CELL if cells.any() else np.full(cells.shape, np.inf)

    def _spaces(self, name, item):
        """Alternatives, each a list of strips as (side, length, offset along the side, depth)."""
        kind, (width, depth, _) = item["category"], item["size"]
        if kind.endswith("_bed"):
            sides = [(side, 0.6 * depth, 0.2 * depth, BESIDE_BED[self.profile]) for side in (-1, 1)]
            return [sides] if width >= 1.25 and self.profile == 1 else [[side] for side in sides]
        if name in self.seated:
            at_desk = self.objects[self.seated[name]]["category"] == "desk"
            return [
                [
                    (
                        -1j,
                        width,
                        0,
                        IN_FRONT["desk",][self.profile] - 0.7 * depth if at_desk else BEHIND_CHAIR[self.profile],
                    )
                ]
            ]
        if kind in SEATS:
            return [[(1j, width, 0, SEAT[self.profile])]]
        needs = [figures for kinds, figures in IN_FRONT.items() if kind in kinds and name not in self.seated.values()]
        return [[(1j, width, 0, figures[self.profile])] for figures in needs]

    def _strip(self, item, side, length, offset, depth, ease):
        half = item["size"][0 if side.real else 1] / 2
        local = self._local(item)
        along, out = (local.imag if side.real else local.real) - offset, (local / side).real - half
        return (abs(along) < length / 2 - ease) & (out > ease) & (out < depth - ease)

    def faults(self):
        """What a room that is called solved must not have."""
        width, seat = WIDTHS["walkway"][self.profile], SIDLING[self.profile]
        centres = self.centres(width)
        from_walkway = self._distance_from(centres)
        from_tall = ndimage.distance_transform_edt(~self._taken(HEADROOM, above=CHEST)) * CELL
        not_in_a_slit = self._distance_from(from_tall > (0.45 - EASE) / 2) < 0.45 / 2
        sidling = self._flooded((self.clearance > (seat - EASE) / 2) & (from_walkway < 1.55) & not_in_a_slit, centres)
        walked, sidled = from_walkway < width / 2 + EASE, self._distance_from(sidling) < seat / 2 + EASE
        faults = []
        for door in self.room["doors"]:
            faults += [f"{door['id']} is too narrow"] * (door["width"] < WIDTHS["doorway"][self.profile] - 0.011)
        for door in self.room["doors"][1:]:
            through = self.centres(route := WIDTHS["route"][self.profile]) & self._doorway(door, route)
            faults += [f"{door['id']} cannot be reached"] * (not through.any())
        for name, item in self.objects.items():
            if item["pose"]["z"] or not (alternatives := self._spaces(name, item)):
                continue
            taken = self._taken(BODY, but=[name, *self.allowed.get(name, [])])
            clear = [a for a in alternatives if not any((self._strip(item, *s, 0.02) & taken).any() for s in a)]
            swept = sidled if item["category"] in SEATS else walked
            usable = any(all((self._strip(item, *s[:3], 0.3, 0) & swept).any() for s in strips) for strips in clear)
            faults += [f"{name} has no clear space" if not clear else f"{name} cannot be reached"] * (not usable)
            if item["category"] == "toilet":
                half = item["size"][1] / 2 - 0.02
                faults += [f"{name} has no elbow room"] * bool(
                    (self._patch(item, -0.36, -half, 0.36, half) & taken).any()
                )
        return faults
