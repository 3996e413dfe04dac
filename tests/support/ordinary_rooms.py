"""Seeded rooms of the kinds that people furnish, many of them too small, with the relations that agents state."""

import random

from tests.support.driving import program, relation


class OrdinaryRoom:
    """`seated` and `allowed` are what a `Walker` needs to know of the relations."""

    def __init__(self, seed):
        self.rng = rng = random.Random(seed)
        self.objects, self.relations, self.seated, self.allowed = [], [], {}, {}
        furnish, (least, most) = rng.choice(
            [
                (self._bedroom, (2.9, 4.6)),
                (self._living_room, (3.0, 5.2)),
                (self._dining_room, (3.0, 5.0)),
                (self._study, (2.4, 4.0)),
                (self._kitchen, (2.8, 4.6)),
                (self._bathroom, (1.9, 3.2)),
            ]
        )
        profile = rng.choices(["comfortable", "tight", "accessible"], [8, 1, 1])[0]
        self.room = self._room(*(round(rng.uniform(least, most) + (profile == "accessible"), 2) for _ in "xy"))
        self.room |= {"clearances": profile} if profile != "comfortable" else {}
        furnish()
        if rng.random() < 0.2:
            self._add("cupboard", "wall_cabinet")
            self.relations.append(relation("mounted", "cupboard", "any", z=rng.choice([1.25, 1.5, 1.85])))
        self.calls = program(self.room, self.objects, self.relations, scene=f"ordinary_{seed}")

    def _room(self, x, y):
        rng, outline = self.rng, [[0, 0], [x, 0], [x, y], [0, y]]
        if (shape := rng.random()) < 0.2:  # an L
            outline[2:3] = [[x + 0.8, 0], [x + 0.8, y * 0.55], [x * 0.7, y * 0.55], [x * 0.7, y]]
            del outline[1]
        elif shape < 0.35:  # a thin wall, with a way round its end that may be too narrow
            at, gap = x * 0.75, rng.uniform(0.25, 1.2)
            outline[1:3] = [[at, 0], [at, y - gap], [at + 0.1, y - gap], [at + 0.1, 0], [x + 1, 0], [x + 1, y]]
        widths = rng.choices([0.9, 0.85, 0.8, 0.7, 0.55], [8, 5, 4, 2, 0.5], k=2)
        doors = [{"id": "door", "center": [round(rng.uniform(0.5, x * 0.7 - 0.5), 2), 0], "width": widths[0]}]
        doors += [{"id": "back", "center": [0, y - 0.6], "width": widths[1]}] * (rng.random() < 0.25)
        for door in doors:
            door |= {"swing": rng.choice(["in", "in", "out", "sliding"]), "hinge": rng.choice(["left", "right"])}
        a, b = x * rng.uniform(0.35, 0.55), y * rng.uniform(0.45, 0.7)
        pillar = {"id": "pillar", "outline": [[a, b], [a + 0.25, b], [a + 0.25, b + 0.25], [a, b + 0.25]]}
        return {"outline": outline, "doors": doors, "obstacles": [pillar] * (rng.random() < 0.1)}

    def _add(self, name, category=None, chance=1.0, wall=0.0):
        if self.rng.random() >= chance:
            return False
        self.objects.append((name, category or name, None))
        self.relations += [relation("against_wall", name, "any")] * (self.rng.random() < wall)
        return True

    def _near(self, one, two):
        """A wish that leaves room for every clearance, and so waives none."""
        self.relations += [relation("gap", one, two, max=self.rng.uniform(1.25, 1.45))] * (self.rng.random() < 0.3)

    def _seat(self, chairs, category, table):
        for chair in chairs:
            self._add(chair, category)
            self.seated[chair] = table
        self.relations.append(relation("seats", chairs, table))

    def _bedroom(self):
        self._add("bed", self.rng.choice(["double_bed", "double_bed", "single_bed"]), wall=0.8)
        for side in ("left_of", "right_of"):
            if self._add(side + "_table", "nightstand", 0.7):
                self.relations.append(relation(side, side + "_table", "bed", align="back"))
        self._add("wardrobe", wall=0.7)
        self._near("bed", "wardrobe")
        self._add("dresser", chance=0.4, wall=0.5)
        self._add("armchair", chance=0.25)

    def _living_room(self):
        self._add("sofa", self.rng.choice(["sofa", "loveseat"]), wall=0.7)
        self._add("coffee_table")
        self.relations.append(relation("in_front_of", "coffee_table", "sofa", gap=(gap := self.rng.choice([0.3, 0.4]))))
        self.allowed["sofa"] = ["coffee_table"] * (gap < 0.36 or self.room.get("clearances") == "accessible")
        if self._add("tv_stand", chance=0.8, wall=0.8):
            self.relations += [relation("facing", "tv_stand", "sofa")] * (self.rng.random() < 0.6)
        for number in range(self.rng.randint(0, 2)):
            self._add(f"armchair_{number}", "armchair")
        self._add("bookcase", chance=0.4, wall=0.5)
        self._add("floor_lamp", chance=0.3)

    def _dining_room(self):
        self._add("table", self.rng.choice(["dining_table", "round_table"]))
        self._seat([f"chair_{number}" for number in range(self.rng.choice([2, 4, 4, 5]))], "dining_chair", "table")
        if self._add("sideboard", chance=0.7, wall=0.7):
            self._near("sideboard", "table")
        self._add("plant", chance=0.4)

    def _study(self):
        self._add("desk", wall=0.7)
        self._seat(["chair"], "office_chair", "desk")
        for number in range(self.rng.randint(1, 3)):
            self._add(f"bookcase_{number}", "bookcase", wall=0.5)
        if self._add("filing_cabinet", chance=0.5):
            self._near("filing_cabinet", "desk")
        self._add("armchair", chance=0.4)

    def _kitchen(self):
        run = ["kitchen_sink", "base_cabinet", "cooker"]
        self.rng.shuffle(run)
        for name in run:
            self._add(name)
        self.relations.append(relation("row", run, "any"))
        self._add("fridge", wall=0.8)
        if self._add("kitchen_island", chance=0.35):
            self._near("kitchen_island", "fridge")
        self._add("washing_machine", chance=0.3, wall=0.8)

    def _bathroom(self):
        self._add("toilet", wall=0.8)
        self._add("basin", self.rng.choice(["basin", "vanity"]))
        self.relations += [relation("row", ["basin", "toilet"], "any")] * (self.rng.random() < 0.4)
        self._add("bath", self.rng.choice(["bathtub", "shower"]), 0.8, wall=0.8)
