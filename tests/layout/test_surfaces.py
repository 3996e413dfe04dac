"""`on` and `under` use the surfaces and voids that things really have, as their exported meshes show."""

import numpy as np
import pytest
import trimesh

from roomwright.catalog.meshes import furniture, joined
from roomwright.errors import Refusal
from roomwright.tools import Workspace, call
from tests.support.driving import program, relation, replay, solved

ROOM = {"size": [5, 5], "clearances": "off"}


def depths_over(mesh, corner_points):
    """For each point, how far it is below and above the mesh's faces in its column: signed heights, [points, faces]."""
    a, b, c = (mesh.triangles[:, n] for n in range(3))
    u, v, w = b - a, c - a, corner_points[:, None] - a
    area = u[:, 0] * v[:, 1] - u[:, 1] * v[:, 0]
    area = np.where(abs(area) > 1e-10, area, np.nan)
    s, t = (w[..., 0] * v[:, 1] - w[..., 1] * v[:, 0]) / area, (u[:, 0] * w[..., 1] - u[:, 1] * w[..., 0]) / area
    return np.where((s >= 0) & (t >= 0) & (s + t <= 1), s * u[:, 2] + t * v[:, 2] - w[..., 2], np.nan)


def rests_freely(mesh, support, thing):
    """Whether something of the mesh, or the floor, is just beneath the thing, and nothing of it is inside the thing."""
    steps = np.linspace(-0.45, 0.45, 5)
    points = [
        support.local(thing.world(complex(x * thing.size.real, y * thing.size.imag))) for x in steps for y in steps
    ]
    heights = depths_over(mesh, np.array([[point.real, point.imag, thing.z] for point in points]))
    supported = not thing.z or (abs(heights) < 0.025).any(1).mean() > 0.6
    return supported and not ((heights > 0.025) & (heights < thing.height - 0.005)).any()


@pytest.mark.parametrize(
    ("kind", "support", "size", "count", "heights"),
    [
        ("on", "sofa", [0.4, 0.4, 0.12], 3, (0.4, 0.5)),
        ("on", "armchair", [0.4, 0.15, 0.4], 1, (0.4, 0.5)),
        ("on", "double_bed", [0.5, 0.5, 0.1], 2, (0.5, 0.6)),
        ("on", "dining_chair", [0.38, 0.38, 0.05], 1, (0.44, 0.48)),
        ("on", "bookcase", [0.2, 0.2, 0.3], 9, (0.4, 1.6)),
        ("on", "sideboard", [0.3, 0.3, 0.3], 2, (0.8, 0.8)),
        ("on", "wardrobe", [0.6, 0.4, 0.3], 1, (2, 2)),
        ("under", "desk", [0.4, 0.5, 0.6], 2, (0, 0)),
        ("under", "double_bed", [0.6, 0.8, 0.12], 2, (0, 0)),
    ],
)
def test_things_rest_on_real_surfaces(workspace, kind, support, size, count, heights):
    objects = [("support", support, None), ("thing", "box", size, {"count": count})]
    reply, judge = solved(workspace, program(ROOM, objects, [relation(kind, "thing*", "support")]))
    assert (reply["status"], judge.physical_faults()) == ("solved", [])
    mesh, base = joined(furniture(support)), judge.objects.pop("support")
    assert all(
        heights[0] <= thing.z <= heights[1] and rests_freely(mesh, base, thing) for thing in judge.objects.values()
    )


@pytest.mark.parametrize(
    ("stated", "support", "size"),
    [
        ({"kind": "under"}, "double_bed", [0.8, 0.45, 0.5]),
        ({"kind": "under"}, "dresser", [0.3, 0.3, 0.1]),
        ({"kind": "under"}, "desk", [0.4, 0.4, 0.72]),
        ({"kind": "on", "shelf": 2}, "bookcase", [0.2, 0.2, 0.5]),
        ({"kind": "on", "y": -0.3}, "sofa", [0.4, 0.3, 0.2]),
    ],
)
def test_what_has_no_room_is_refused(workspace, stated, support, size):
    calls = program(
        ROOM, [("support", support, None), ("thing", "box", size)], [stated | {"source": "thing", "target": "support"}]
    )
    with pytest.raises(Refusal, match="has no room"):
        replay(workspace, calls)


def test_a_shelf_can_be_chosen_and_changed(workspace):
    objects = [("case", "bookcase", None), ("vase", "vase", None)]
    _, judge = solved(workspace, program(ROOM, objects, [relation("on", "vase", "case", shelf=1)]))
    assert judge.objects["vase"].z == pytest.approx(0.08, abs=0.01)
    call(workspace, "edit_scene", {"scene": "room", "relations": [{"id": "r1", "shelf": 6}]})
    assert workspace.store.load("room").scene.objects[1].pose.z == 1.9
    with pytest.raises(Refusal, match=r"no shelf 7; it has 1 at 0\.08 m"):
        call(workspace, "edit_scene", {"scene": "room", "relations": [{"id": "r1", "shelf": 7}]})


def test_a_stack_on_a_shelf_keeps_under_the_next(workspace):
    objects = [("case", "bookcase", None), *((name, "box", [0.2, 0.2, 0.15]) for name in "abc")]
    relations = [relation("on", "a", "case"), relation("on", "b", "a")]
    assert solved(workspace, program(ROOM, objects, relations))[0]["status"] == "solved"
    with pytest.raises(Refusal, match="has no room on b"):
        call(workspace, "add_relation", {"scene": "room", "relations": [relation("on", "c", "b")]})


def test_a_cushion_goes_under_the_table_with_its_chair(workspace):
    objects = [("table", "dining_table", None), ("chair", "dining_chair", None), ("pad", "box", [0.38, 0.38, 0.04])]
    relations = [relation("seats", "chair", "table"), relation("on", "pad", "chair")]
    assert solved(workspace, program(ROOM, objects, relations))[0]["status"] == "solved"


def test_a_mesh_of_the_users_has_its_own_surfaces(tmp_path):
    seat = trimesh.creation.box(bounds=[[-1, -0.4, 0], [1, 0.4, 0.31]])
    back = trimesh.creation.box(bounds=[[-1, -0.4, 0], [1, -0.3, 0.9]])
    trimesh.util.concatenate([seat, back]).export(path := tmp_path / "sofa.stl")
    objects = [("sofa", "sofa", None, {"mesh": str(path), "up": "z", "front": "+y", "units": "m"})]
    calls = program(ROOM, [*objects, ("pad", "box", [0.4, 0.4, 0.1])], [relation("on", "pad", "sofa")])
    _, judge = solved(Workspace(tmp_path / "workspace", [tmp_path]), calls)
    assert judge.objects["pad"].z == pytest.approx(0.31)


def test_rugs_lie_apart_unless_one_is_stated_to_be_on_the_other(workspace):
    objects = [("rug", "rug", [2.3, 1.6, 0.01], {"count": 2}), ("mat", "mat", None)]
    reply, judge = solved(workspace, program({"size": [4, 3.4]}, objects, [relation("on", "mat", "rug_1")]))
    one, two, mat = (thing.outline for thing in judge.objects.values())
    assert reply["status"] == "solved" and one.intersection(two).area < 1e-3 and one.buffer(0.011).contains(mat)


@pytest.mark.parametrize(("count", "status"), [(4, "solved"), (6, "relaxed")])
def test_a_row_keeps_to_one_shelf(workspace, count, status):
    objects = [
        ("case", "bookcase", None),
        ("big", "box", [0.5, 0.1, 0.2]),
        ("pot", "box", [0.15, 0.1, 0.2], {"count": count}),
    ]
    relations = [relation("on", "pot_*", "case"), relation("row", "pot_*"), relation("on", "big", "case")]
    reply, judge = solved(workspace, program(ROOM, objects, relations))
    assert (reply["status"], len({judge.objects[f"pot_{n + 1}"].z for n in range(count)})) == (status, 1)
