"""Rooms placed by hand, so that pictures are tested apart from the solver."""

import cmath
import math

from roomwright.schemas.scene import RULES, Layout, Solve
from roomwright.tools import call


def furnish(workspace, name, room, pieces, relations=(), units=()):
    """Each piece is an id, a category, x, y, yaw and optionally more fields."""
    call(workspace, "create_scene", {"scene": name, **room})
    objects = [{"id": piece[0], "category": piece[1], **(piece[5] if len(piece) > 5 else {})} for piece in pieces]
    call(workspace, "add_objects", {"scene": name, "objects": objects})
    poses = [dict(zip(("id", "x", "y", "yaw"), (piece[0], *piece[2:5]), strict=True)) for piece in pieces]
    call(workspace, "edit_scene", {"scene": name, "objects": poses})
    for unit, anchor, *members in units:
        call(workspace, "create_unit", {"scene": name, "unit": unit, "anchor": anchor, "members": members})
    if relations:
        call(workspace, "add_relation", {"scene": name, "relations": list(relations)})
    return name


def bedroom(workspace, name="bedroom", **changes):
    room = {
        "size": [4.4, 3.8],
        "doors": [{"id": "door", "center": [3.0, 0], "hinge": "left"}],
        "windows": [{"id": "window", "center": [0, 1.3], "width": 1.4}],
    }
    pieces = [
        ("bed", "double bed", 2.0, 2.775, 180),
        ("bedside_1", "nightstand", 0.97, 3.6, 180),
        ("bedside_2", "nightstand", 3.03, 3.6, 180),
        ("wardrobe", "wardrobe", 4.1, 2.2, 90),
        ("desk", "desk", 0.9, 0.3, 0, {"size": [1.3, 0.6, 0.75]}),
        ("chair", "chair", 0.9, 0.704, 180),
        ("lamp", "table lamp", 0.97, 3.6, 180),
    ]
    relations = [
        {"kind": "on", "source": "lamp", "target": "bedside_1"},
        {"kind": "seats", "source": "chair", "target": "desk", "sides": ["front"]},
    ]
    return furnish(workspace, name, room | changes, pieces, relations, [("sleeping", "bed", "bedside_1", "bedside_2")])


def solved(workspace, name, status="solved", moves=()):
    """Marks a scene as a solve would. Each of `moves` is a further variant: a status, and new poses by id."""

    def mark(scene):
        poses = {item.id: item.pose for item in scene.objects}
        variants = [Layout(status=standing, poses=poses | moved) for standing, moved in [(status, {}), *moves]]
        return scene.but(
            solve=Solve(status=status, request="", digest=scene.digest(), reply={}, variants=variants, rules=RULES)
        )

    workspace.store.change(name, "solve", mark)
    return name


def apartment(workspace, name="apartment", **changes):
    """An L-shaped room with one of everything that a plan can show."""
    room = {
        "outline": [[0, 0], [8.4, 0], [8.4, 4], [5, 4], [5, 7], [0, 7]],
        "doors": [
            {"id": "entrance", "center": [4.2, 0], "width": 0.9, "hinge": "right"},
            {"id": "terrace", "center": [5, 5.6], "width": 1.6, "swing": "sliding"},
            {"id": "hall", "center": [7.6, 4], "swing": "out"},
        ],
        "windows": [
            {"id": "north_window", "center": [2.4, 7], "width": 2.2},
            {"id": "west_window", "center": [0, 1.7], "width": 1.6},
            {"id": "east_window", "center": [8.4, 2.2], "width": 1.4},
        ],
        "obstacles": [{"id": "pillar", "outline": [[3.3, 3.2], [3.6, 3.2], [3.6, 3.5], [3.3, 3.5]]}],
        "zones": [{"id": "kitchen", "outline": [[5, 0], [8.4, 0], [8.4, 3], [5, 3]]}],
        "points": [{"id": "socket", "center": [0, 3.3]}],
    }
    pieces = [
        ("rug", "rug", 2.1, 5.2, 90, {"size": [2.6, 2.2, 0.01]}),
        ("sofa", "corner sofa", 3.1, 5.3, 90, {"shape": "l_right", "size": [2.5, 1.6, 0.85]}),
        ("coffee_table", "coffee table", 1.6, 4.9, 90, {"size": [0.9, 0.55, 0.42]}),
        ("tv_stand", "tv stand", 0.2, 5.2, 270),
        ("tv", "tv", 0.2, 5.2, 270),
        ("plant", "plant", 0.45, 6.55, 0),
        ("floor_lamp", "floor lamp", 4.3, 6.7, 0),
        ("bookcase", "bookcase", 0.15, 3.85, 270),
        ("table", "dining table", 1.9, 1.7, 0),
        ("chair_1", "dining chair", 1.5, 2.258, 180),
        ("chair_2", "dining chair", 2.3, 2.258, 180),
        ("chair_3", "dining chair", 1.5, 1.142, 0),
        ("chair_4", "dining chair", 2.3, 1.142, 0),
        ("pendant", "pendant", 1.9, 1.7, 0),
        ("fridge", "fridge", 5.5, 0.34, 0),
        ("counter_1", "base cabinet", 6.15, 0.3, 0),
        ("cooker", "cooker", 6.75, 0.3, 0),
        ("dishwasher", "dishwasher", 7.35, 0.3, 0),
        ("sink", "kitchen sink", 8.025, 0.3, 0, {"size": [0.75, 0.6, 0.9]}),
        ("wall_cabinet", "wall cabinet", 6.15, 0.175, 0),
        ("island", "kitchen island", 6.5, 2.2, 180, {"size": [1.8, 0.8, 0.9]}),
        ("picture", "picture", 5.9, 3.98, 180, {"size": [1.0, 0.04, 0.7]}),
    ]
    relations = [
        {"kind": "on", "source": "tv", "target": "tv_stand"},
        {"kind": "seats", "sources": ["chair_2", "chair_1", "chair_3", "chair_4"], "target": "table"},
        {"kind": "hanging", "source": "pendant", "target": "table"},
        {"kind": "mounted", "source": "wall_cabinet", "target": "wall_1", "z": 1.45},
        {"kind": "mounted", "source": "picture", "target": "wall_3"},
    ]
    return furnish(workspace, name, room | changes, pieces, relations, [("dining", "table", "chair_*")])


def banquet(workspace, columns, rows, name="banquet"):
    """Round tables for eight, nine objects each, and a stage, a bar and five plants."""
    width, depth = 4 * columns + 1, 4 * rows + 4
    doors = [{"id": f"door_{n}", "center": [x, 0], "width": 1.2, "swing": "out"} for n, x in enumerate((1, width - 1))]
    pieces = [("stage", "stage", width / 2, depth - 1.2, 180), ("bar", "bar counter", 1.8, depth - 0.4, 180)]
    pieces += [(f"plant_{n + 1}", "plant", width - 0.5 - 0.7 * n, depth - 0.4, 0) for n in range(5)]
    units, relations = [], []
    for table in range(columns * rows):
        centre = complex(2.5 + 4 * (table % columns), 2.8 + 4 * (table // columns))
        pieces.append((f"table_{table + 1}", "banquet table", centre.real, centre.imag, 0))
        for seat in range(8):
            at = centre + cmath.rect(1.004, (seat + 2) * math.pi / 4)
            pieces.append((f"chair_{table + 1}_{seat + 1}", "banquet chair", at.real, at.imag, 180 + 45 * seat))
        relations.append({"kind": "seats", "source": f"chair_{table + 1}_*", "target": f"table_{table + 1}"})
        units.append((f"party_{table + 1}", f"table_{table + 1}", f"chair_{table + 1}_*"))
    return furnish(workspace, name, {"size": [width, depth], "height": 4, "doors": doors}, pieces, relations, units)
