import json

import mujoco
import numpy as np
import pytest
import shapely
from PIL import Image
from pxr import Usd, UsdGeom, UsdPhysics, UsdValidation

from roomwright import tools
from roomwright.catalog.categories import CATEGORIES
from roomwright.geometry.lengths import heading_of
from roomwright.meshes.footprints import floor_of


def simulated(path):
    model = mujoco.MjModel.from_xml_path(str(path))
    mujoco.mj_forward(model, data := mujoco.MjData(model))
    return model, data


def drift(model, data):
    """The furthest that any geom's centre gets from its start in 2 s."""
    start, furthest = data.geom_xpos.copy(), 0.0
    while data.time < 2:
        mujoco.mj_step(model, data, 50)
        furthest = max(furthest, np.linalg.norm(data.geom_xpos - start, axis=1).max())
    assert not any(warning.number for warning in data.warning)
    return furthest


def is_free(model, name):
    return bool(model.body(name).jntnum[0])


def test_mujoco_has_each_object_at_its_pose_and_at_rest(flat, export):
    model, data = simulated(export("mjcf"))
    for item in flat.objects:
        body = data.body(item.id)
        assert body.xpos == pytest.approx([item.pose.x, item.pose.y, item.pose.z], abs=1e-5)
        assert complex(body.xmat[0], body.xmat[3]) == pytest.approx(heading_of(item.pose.yaw), abs=1e-5)
    assert {item.id for item in flat.objects if not is_free(model, item.id)} == {"rug", "picture"}
    assert 4 < model.body("chair_1").mass[0] < 9 < 20 < model.body("table").mass[0] < 50
    assert drift(model, data) < 0.005


def test_a_ray_leaves_by_a_doorway_and_by_nothing_else(flat, export):
    model, data = simulated(export("mjcf"))
    colliders = np.array([0, 0, 0, 1, 0, 0], np.uint8)

    def reach(start, way):
        return mujoco.mj_ray(model, data, np.array(start, float), np.array(way, float), colliders, True, -1, None)

    assert reach((0.7, 1, 1), (0, -1, 0)) == -1
    assert reach((0.7, 1, 2.3), (0, -1, 0)) == pytest.approx(1, abs=1e-3)
    assert reach((1.5, 5, 1.5), (0, 1, 0)) == pytest.approx(1.05, abs=0.01)


@pytest.mark.parametrize(
    ("table", "chair", "tuck"),
    [
        ("dining_table", "dining_chair", 0.16),
        ("desk", "office_chair", 0.4),
        ("round_table", "armchair", 0.3),
        ("kitchen_island", "bar_stool", 0.12),
    ],
)
def test_tucked_chairs_are_free_and_do_not_interpenetrate_their_table(workspace, export, table, chair, tuck):
    tools.create_scene(workspace, scene="flat", size=[5, 5])
    tools.add_objects(
        workspace, scene="flat", objects=[{"id": "table", "category": table}, {"id": "chair", "category": chair}]
    )
    y = 2.5 + (CATEGORIES[table].size[1] + CATEGORIES[chair].size[1]) / 2 - tuck
    tools.edit_scene(
        workspace,
        scene="flat",
        objects=[{"id": "table", "x": 2.5, "y": 2.5}, {"id": "chair", "x": 2.5, "y": y, "yaw": 180}],
    )
    tools.add_relation(workspace, scene="flat", relations=[{"kind": "seats", "source": "chair", "target": "table"}])
    model, data = simulated(export("mjcf"))
    assert is_free(model, "chair")
    assert min(data.contact.dist, default=0) > -2e-4
    assert drift(model, data) < 0.005


def test_what_would_fall_or_overlaps_is_fixed_and_named(flat, workspace):
    tools.add_objects(
        workspace, scene="flat", objects=[{"id": "mug", "category": "mug"}, {"id": "bin", "category": "bin"}]
    )
    poses = [{"id": "mug", "x": 1.9, "y": 4.4}, {"id": "bin", "x": 5.3, "y": 2.3}]
    tools.edit_scene(workspace, scene="flat", objects=poses)
    tools.add_relation(workspace, scene="flat", relations=[{"kind": "on", "source": "mug", "target": "sofa"}])
    reply = tools.export_scene(workspace, scene="flat", format="mjcf")
    assert "Fixed, since they would not stay put: 9-plant, bin." in reply["notes"]
    model, data = simulated(reply["path"])
    assert is_free(model, "mug")  # it is on the seat
    assert drift(model, data) < 0.005


def test_the_spawn_is_free_and_the_map_agrees_with_the_scene(flat, export):
    model, data = simulated(path := export("mjcf"))
    spawn, radius = shapely.Point(data.site("spawn").xpos[:2]), model.numeric("spawn_radius").data[0]
    solid = [floor_of(item) for item in flat.objects if item.id != "rug"]
    assert radius > 0.6
    assert shapely.Polygon(flat.room.outline).contains(spawn.buffer(radius))
    assert shapely.distance(spawn, solid).min() >= radius

    lines = path.with_name(f"{path.stem}-map.yaml").read_text().splitlines()
    about = {key: json.loads(value) for key, value in (line.split(": ", 1) for line in lines)}
    with Image.open(path.with_name(about["image"])) as image:
        cells = np.array(image)[::-1]

    def state(x, y):
        column, row = ((np.array([x, y]) - about["origin"][:2]) / about["resolution"]).astype(int)
        occupancy = (255 - int(cells[row, column])) / 255
        return (
            "occupied"
            if occupancy > about["occupied_thresh"]
            else "free"
            if occupancy < about["free_thresh"]
            else "unknown"
        )

    assert [state(spawn.x, spawn.y), state(0.7, -0.05), state(1.35, 1.3)] == ["free"] * 3
    assert [state(2.4, 2), state(4.4, 3.9), state(2, -0.05), state(1.5, 6.05)] == ["occupied"] * 4
    assert state(5, 5.5) == "unknown"


def test_usd_validates_and_its_physics_parses(flat, export):
    stage = Usd.Stage.Open(str(export("usd")))
    validators = UsdValidation.ValidationRegistry().GetOrLoadAllValidators()
    assert len(validators) > 15
    assert [error.GetMessage() for error in UsdValidation.ValidationContext(validators).Validate(stage)] == []
    assert (UsdGeom.GetStageUpAxis(stage), UsdGeom.GetStageMetersPerUnit(stage)) == ("Z", 1)
    prims = {prim.GetCustomDataByKey("id"): prim for prim in stage.GetPrimAtPath("/World/Objects").GetChildren()}
    bounds = UsdGeom.BBoxCache(Usd.TimeCode.Default(), ["default"])
    for item in flat.objects:
        matrix = np.array(UsdGeom.Xformable(prims[item.id]).ComputeLocalToWorldTransform(0))
        assert matrix[3, :3] == pytest.approx([item.pose.x, item.pose.y, item.pose.z], abs=1e-5)
        assert complex(*matrix[0, :2]) == pytest.approx(heading_of(item.pose.yaw), abs=1e-5)
        assert list(bounds.ComputeUntransformedBound(prims[item.id]).GetRange().GetSize()) == pytest.approx(
            item.size, abs=1e-3
        )
        assert prims[item.id].GetCustomDataByKey("label") == item.label
    assert prims["chair_1"].GetChild("visual").GetPrototype() == prims["chair_2"].GetChild("visual").GetPrototype()
    assert UsdPhysics.MassAPI(prims["table"]).GetMassAttr().Get() > 20

    parsed = UsdPhysics.UsdPhysicsLoadStageFromPrimRange(stage, ["/World"])
    _, bodies = parsed[UsdPhysics.ObjectType.RigidBody]
    assert len(bodies) == len(flat.objects) - 2
    assert all(body.isValid and len(body.collisions) for body in bodies)


def test_a_sloping_ceiling_collides_and_keeps_the_spawn_from_under_it(workspace, export):
    tools.create_scene(workspace, scene="flat", size=[4, 4], slopes=[{"wall": "west", "knee_height": 1, "run": 3.2}])
    model, data = simulated(export("mjcf"))
    up, colliders = np.array([0.0, 0, 1]), np.array([0, 0, 0, 1, 0, 0], np.uint8)
    assert mujoco.mj_ray(model, data, np.array([1, 2, 0.5]), up, colliders, True, -1, None) == pytest.approx(
        1, abs=1e-3
    )
    assert data.site("spawn").xpos[0] == pytest.approx((1.6 + 4) / 2, abs=0.02)
