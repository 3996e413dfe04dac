import json

import numpy as np
import pytest
import trimesh

from roomwright.errors import Refusal

# A session starts wherever the phone is: here crooked, and 1.4 m above the floor.
SESSION = trimesh.transformations.compose_matrix(angles=(0, 0.4, 0), translate=(2, -1.4, -3))


def box(category, centre, dimensions, degrees=0, **more):
    placed = SESSION @ trimesh.transformations.compose_matrix(angles=(0, np.radians(degrees), 0), translate=centre)
    return {"category": {category: {}}, "dimensions": dimensions, "transform": placed.T.ravel().tolist()} | more


def capture():
    """4 m along X by 3 m along -Z. One wall stops 6 cm short."""
    walls = [((2, 1.2, 0), 4, 0), ((4, 1.2, -1.5), 3, 90), ((2.03, 1.2, -3), 3.94, 180), ((0, 1.2, -1.5), 3, 270)]
    return {
        "walls": [box("wall", centre, [width, 2.4, 0], turn) for centre, width, turn in walls],
        "doors": [box("door", (1, 1, 0), [0.8, 2, 0])],
        "windows": [box("window", (4, 1.5, -2), [1, 1.2, 0], 90)],
        "objects": [
            box("table", (2, 0.375, -2.6), [1.4, 0.75, 0.8], attributes={"TableType": "dining"}),
            box("chair", (2, 0.45, -2.1), [0.5, 0.9, 0.5], 180, attributes={"ChairType": "swivel"}),
            box("television", (2, 1.01, -2.8), [0.9, 0.5, 0.1]),
        ],
    }


def saved(folder, fields):
    (folder / "Room.json").write_text(json.dumps(fields))
    return folder / "Room.json"


def test_a_scan_is_squared_up_and_furnished(folder, load):
    scene, reply = load(saved(folder, capture()))
    assert np.allclose(scene.room.outline, [[0, 0], [4, 0], [4, 3], [0, 3]], atol=1e-4)
    (door,), (window,) = scene.room.doors, scene.room.windows
    assert [*door.center, door.width, scene.room.height] == pytest.approx([1, 0, 0.8, 2.4], abs=1e-4)
    assert [*window.center, window.sill, window.height] == pytest.approx([4, 2, 0.9, 1.2], abs=1e-4)
    poses = {item.category: list(item.pose.model_dump().values()) for item in scene.objects}
    assert poses["dining_table"] == pytest.approx([2, 2.6, 0, 180], abs=1e-4)
    assert poses["office_chair"] == pytest.approx([2, 2.1, 0, 0], abs=1e-4)
    assert poses["tv"] == pytest.approx([2, 2.8, 0.75, 180], abs=1e-4)
    assert {relation.kind for relation in scene.relations} == {"on", "seats"}
    assert "layout" not in reply


def test_an_unfinished_scan_falls_back_on_its_floor(folder, load):
    fields = capture()
    del fields["walls"][2]
    with pytest.raises(Refusal, match="enclose no room"):
        load(saved(folder, fields))
    flat = SESSION @ trimesh.transformations.rotation_matrix(-np.pi / 2, (1, 0, 0))
    corners = [[0, 0, 0], [4, 0, 0], [4, 3, 0], [0, 3, 0]]
    fields["floors"] = [{"dimensions": [4, 3, 0], "transform": flat.T.ravel().tolist(), "polygonCorners": corners}]
    scene, reply = load(saved(folder, fields))
    assert np.allclose(scene.room.outline, np.array(corners)[:, :2], atol=1e-4)
    assert "do not close" in str(reply["notes"])


def test_a_bad_field_is_named(folder, load):
    (fields := capture())["doors"][0]["transform"].pop()
    with pytest.raises(Refusal, match=r"doors\[0\]\.transform"):
        load(saved(folder, fields))
