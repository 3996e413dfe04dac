import numpy as np
import pytest

from roomwright.catalog.solids import box
from roomwright.meshes.graph import Mesh, Node, Primitive
from roomwright.meshes.scene import scene_graph
from roomwright.schemas.scene import Pose


def test_flattening_composes_the_transforms_of_every_ancestor():
    mesh = Mesh("cube", (Primitive.of(box(1, 1, (0, 1)), "wood"),))
    drawer = Node("drawer", "object", mesh, Pose(x=0.2, y=0.5, z=0.3, yaw=200))
    chest = Node("chest", "object", mesh, Pose(x=2, y=-1, yaw=250), (drawer,))
    storey = Node("storey", "group", pose=Pose(x=10, y=0, z=3, yaw=90), children=(chest,))
    first, second = storey.flattened()
    assert (first.name, first.children, second.name) == ("chest", (), "drawer")
    assert (first.pose.x, first.pose.y, first.pose.z, first.pose.yaw) == pytest.approx((11, 2, 3, 340))
    assert np.allclose(second.matrix, storey.matrix @ chest.matrix @ drawer.matrix)


def test_walls_hold_their_openings_and_like_objects_share_a_mesh(flat, workspace):
    room, objects = scene_graph(flat, workspace.store.files).children
    openings = {child.name: node.name for node in room.children for child in node.children}
    assert openings == {"front": "wall_1", "back": "wall_2", "bay": "wall_5", "pocket": "wall_6"}
    meshes = {node.name: node.mesh for node in objects.children}
    assert meshes["chair_1"] is meshes["chair_2"]
    assert len(set(meshes.values())) == len(flat.objects) - 1
