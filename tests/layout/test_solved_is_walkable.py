"""A room that is called solved can be walked, as judged by geometry that shares nothing with the product.

`python -m benchmarks.solver walked` runs the same check on 2,000 rooms.
"""

import pytest

from tests.support.driving import exported, solved
from tests.support.ordinary_rooms import OrdinaryRoom
from tests.support.walker import Walker

SEEDS = range(16)


def test_solved_rooms_can_be_walked(workspace):
    faults = {}
    for seed in SEEDS:
        room = OrdinaryRoom(seed)
        reply, judge = solved(workspace, room.calls)
        if reply["status"] == "solved":
            walker = Walker(room.room, exported(workspace, f"ordinary_{seed}"), room.seated, room.allowed)
            faults[seed] = walker.faults() + judge.physical_faults()
    assert len(faults) >= len(SEEDS) / 2
    assert not any(faults.values()), faults


@pytest.mark.parametrize(
    ("shelf_y", "shelf_width", "fault"),
    [(2.0, 1.0, None), (2.0, 2.6, "wardrobe cannot be reached"), (3.0, 1.0, "wardrobe has no clear space")],
)
def test_the_walker_can_fail(shelf_y, shelf_width, fault):
    room = {"outline": [[0, 0], [3, 0], [3, 4], [0, 4]], "doors": [{"id": "door", "center": [1, 0], "width": 0.8}]}
    objects = [
        {"id": "wardrobe", "category": "wardrobe", "size": [1, 0.6, 2], "pose": {"x": 1, "y": 3.7, "z": 0, "yaw": 180}},
        {
            "id": "screen",
            "category": "partition",
            "size": [shelf_width, 0.05, 2],
            "pose": {"x": shelf_width / 2, "y": shelf_y, "z": 0, "yaw": 0},
        },
    ]
    assert Walker(room, objects, {}, {}).faults() == [fault] * bool(fault)
