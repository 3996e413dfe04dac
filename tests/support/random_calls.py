"""Seeded sequences of calls, many of them senseless."""

import random

from roomwright.constraints.relations.kinds import KINDS

OBJECTS = [f"o{n}" for n in range(6)]
THINGS = [*OBJECTS * 3, "u0", "u1", "u0_1", "o*"]
FIXED = ["door", "window", "pillar", "zone", "socket", "wall_1", "wall_2", "wall_3", "any"]
CATEGORIES = [
    "desk",
    "chair",
    "double_bed",
    "rug",
    "wardrobe",
    "table_lamp",
    "round_table",
    "corner_sofa",
    "toilet",
    "dance_floor",
]
WORDS = {
    "align": ["back", "front", "left", "right", "center", "any"],
    "mode": ["center", "either", "straight", "abreast", "outward", "square"],
    "order": ["fixed", "free"],
    "sides": [["front"], ["left", "right"], ["front", "back", "left", "right"]],
    "bends": [[1], [1, 2]],
    "columns": [1, 2, 5],
    "pitch": [[1, 1], [0.2, 3]],
    "allow": [["o1"], ["u0"]],
    "share": ["s", "t"],
    "priority": ["must", "should", "prefer"],
    "angle": [0, 45, 90, 180, -30],
    "sweep": [90, 360],
}


def _number(rng):
    return rng.choice([0, 0.05, 0.3, 0.5, 1, 1, 2, 3.5, 30])


def _relation(rng, things, targets):
    kind = rng.choice(list(KINDS))
    relation = {"kind": kind, "sources": rng.sample(things, rng.choice([1, 1, 1, 2, 3]))}
    for field, info in KINDS[kind].model_fields.items():
        likely = 0.9 if field in ("target", "distance", "depth") else 0.08 if field in ("min", "max", "share") else 0.3
        if field not in ("kind", "sources", "id") and (info.is_required() or rng.random() < likely):
            roles = KINDS[kind].references.get(field)
            names = roles and (FIXED[5:] if "any" in roles else ["zone"] if roles == ("zone",) else targets)
            relation[field] = rng.choice(names or WORDS[field]) if names or field in WORDS else _number(rng)
    return relation


def _object(rng, name):
    size = [rng.choice([0.3, 0.6, 1, 2]), rng.choice([0.02, 0.4, 0.6, 1.5]), rng.choice([0.01, 0.4, 0.75, 2])]
    extras = {"size": size, "shape": rng.choice(["round", "l_left", "box"]), "optional": True, "clearance": 0.4}
    return {"id": name, "category": rng.choice(CATEGORIES)} | {k: v for k, v in extras.items() if rng.random() < 0.3}


def _step(rng):
    roll = rng.random()
    if roll < 0.55:
        return "add_relation", {"relations": [_relation(rng, THINGS, THINGS + FIXED[:-1] * 2)]}
    if roll < 0.68:
        anchor, *members = names = rng.sample([*OBJECTS, "u0"], rng.randint(1, 3))
        relations = [_relation(rng, (members or names) * 3, [anchor]) for _ in range(rng.randint(0, 1))]
        unit = {
            "unit": rng.choice(["u0", "u1"]),
            "anchor": anchor,
            "members": members,
            "copies": rng.choice([1, 1, 1, 2]),
        }
        return "create_unit", unit | {"relations": relations}
    if roll < 0.78:
        change = rng.choice(
            [
                {"x": _number(rng), "y": 1, "yaw": 20, "pinned": rng.random() < 0.6},
                {"size": [1, 1, 1]},
                {"optional": True},
            ]
        )
        return "edit_scene", {"objects": [{"id": rng.choice(THINGS)} | change]}
    if roll < 0.83:
        return "edit_scene", {"remove": [rng.choice([*OBJECTS, "u0", "r1", "r2", "zone", "door"])]}
    if roll < 0.86:
        return "edit_room", rng.choice(
            [{"size": [6, 5]}, {"clearances": "tight"}, {"slopes": [{"wall": "wall_1", "knee_height": 1, "run": 1}]}]
        )
    if roll < 0.92:
        return "check_collisions", rng.choice([{}, {"map": True}, {"unit": "u0", "map": True}])
    if roll < 0.96:
        return "inspect_scene", {
            "show": rng.choice(["poses", "relations", "faults", "free_space", "measure"]),
            "ids": ["o1", "o2"],
        }
    return "optimize_layout", {"seed": rng.randrange(9)}


def random_calls(seed, steps=25):
    """The first two calls are valid, and the last is a solve."""
    rng = random.Random(seed)
    room = {
        "outline": rng.choice([[[0, 0], [6, 0], [6, 5], [0, 5]], [[0, 0], [6, 0], [6, 3], [4, 3], [4, 5], [0, 5]]]),
        "doors": [{"id": "door", "center": [1, 0], "swing": rng.choice(["in", "out"])}],
        "windows": [{"id": "window", "center": [0, 2], "width": 1}],
        "obstacles": [{"id": "pillar", "outline": [[3, 2], [3.4, 2], [3.2, 2.4]]}],
        "zones": [{"id": "zone", "outline": [[0, 2], [3, 2], [3, 5], [0, 5]]}],
        "points": [{"id": "socket", "center": [6, 1]}],
        "clearances": rng.choice(["off", "off", "comfortable"]),
    }
    calls = [("create_scene", room), ("add_objects", {"objects": [_object(rng, name) for name in OBJECTS]})]
    calls += [*(_step(rng) for _ in range(steps)), ("check_collisions", {}), ("optimize_layout", {})]
    return [{"tool": tool, "arguments": {"scene": "room"} | arguments} for tool, arguments in calls]
