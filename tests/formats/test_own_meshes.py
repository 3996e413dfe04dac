import numpy as np
import pytest
import shapely
import trimesh

from roomwright import tools
from roomwright.catalog.shaped import prism
from roomwright.errors import Refusal
from roomwright.meshes.building import room_node
from roomwright.meshes.footprints import outline_of, silhouette
from roomwright.meshes.scene import mesh_of
from roomwright.schemas.scene import Item

L_SHAPE = shapely.Polygon([(-1, -0.7), (1, -0.7), (1, 0.7), (0.3, 0.7), (0.3, 0), (-1, 0)])
Y_UP_FRONT_Z = [(-1, 0, 0), (0, 0, 1), (0, 1, 0)]


def sofa(axes=Y_UP_FRONT_Z, scale=1):
    solid = prism(L_SHAPE, 0, 0.8)
    return trimesh.Trimesh((solid.vertices @ np.transpose(axes) + 3) * scale, solid.faces)


@pytest.fixture
def add(workspace):
    tools.create_scene(workspace, scene="room", size=[5, 5], clearances="off")

    def added(path, **fields):
        new = {"id": "sofa", "category": "sofa", "mesh": str(path)} | fields
        reply = tools.add_objects(workspace, scene="room", objects=[new])
        return workspace.store.load("room").scene.objects[-1], reply["meshes"][new["id"]]

    return added


@pytest.mark.parametrize(
    ("name", "axes", "scale", "stated", "said"),
    [
        ("a.glb", Y_UP_FRONT_Z, 1, {}, "units m assumed, up y assumed, front +z assumed"),
        ("a.obj", Y_UP_FRONT_Z, 100, {}, "units cm assumed"),
        ("a.STL", np.diag([-1, -1, 1]), 1000, {}, "units mm assumed, up z assumed, front -y assumed"),
        (
            "a.ply",
            [(0, 1, 0), (0, 0, 1), (1, 0, 0)],
            1 / 0.0254,
            {"units": "in", "up": "y", "front": "+x"},
            "footprint",
        ),
    ],
)
def test_a_mesh_gives_its_size_and_real_footprint(add, folder, name, axes, scale, stated, said):
    sofa(axes, scale).export(folder / name)
    item, line = add(folder / name, **stated)
    assert item.size == pytest.approx([2, 1.4, 0.8], abs=1e-4)
    assert shapely.Polygon(item.outline).buffer(1e-4).contains(L_SHAPE)
    assert shapely.Polygon(item.outline).hausdorff_distance(L_SHAPE) < 0.015
    assert line.endswith(said) or said in line
    assert add(folder / name, **stated)[0] == item


def test_a_table_fits_in_the_bay_of_a_mesh(add, workspace, folder):
    sofa().export(folder / "a.glb")
    add(folder / "a.glb")
    tools.add_objects(workspace, scene="room", objects=[{"id": "table", "category": "side table"}])
    poses = [{"id": "sofa", "x": 2, "y": 2}, {"id": "table", "x": 1.6, "y": 2.4}]
    assert "broke" not in tools.edit_scene(workspace, scene="room", objects=poses)
    assert "overlaps" in str(tools.edit_scene(workspace, scene="room", objects=[{"id": "table", "x": 2.3}])["broke"])


def test_the_footprint_of_a_dense_mesh_in_two_pieces_holds_both():
    balls = [trimesh.creation.icosphere(4, 0.3).apply_translation(at) for at in ((0, 0, 0), (0.8, 0.5, 0))]
    points = (mesh := trimesh.util.concatenate(balls)).vertices[:, :2]
    outline = shapely.Polygon(silhouette(mesh.triangles[..., :2]))
    assert outline.is_valid
    assert shapely.contains_xy(outline.buffer(1e-4), points).all()
    assert outline.area < 0.8 * 1.4 * 1.1


def test_a_material_file_is_read_only_from_an_allowed_folder(add, workspace, folder, tmp_path):
    faces = sofa().export(file_type="obj", header=None)
    for name, place, reference in (("near", folder, "red.mtl"), ("far", tmp_path, "../red.mtl")):
        (place / "red.mtl").write_text("newmtl red\nKd 0.8 0 0\n")
        text = f"\ufeffmtllib {reference}\nusemtl red\n{faces}".replace("\n", "\r\n")
        (folder / f"{name}.obj").write_bytes(text.encode())
        if name == "far":
            (folder / "red.mtl").unlink()
        item, line = add(folder / f"{name}.obj", id=name)
        is_red = mesh_of(item, workspace.store.files).primitives[0].material.colour == pytest.approx((204, 0, 0), abs=1)
        assert (is_red, "outside the allowed" in line) == (name == "near", name == "far")


@pytest.mark.parametrize(
    ("name", "kind"), [("a.glb", "glb"), ("a.stl", "stl"), ("a.stl", "stl_ascii"), ("a.ply", "ply")]
)
def test_a_truncated_mesh_is_refused(add, folder, name, kind):
    data = sofa().export(file_type=kind)
    data = data.encode() if isinstance(data, str) else data
    (folder / name).write_bytes(data[:-60])
    with pytest.raises(Refusal, match=r"objects\[0\]\.mesh: it is cut short"):
        add(folder / name)


def test_what_cannot_be_told_or_is_too_big_is_refused(add, folder):
    sofa(scale=100).export(folder / "a.obj")
    with pytest.raises(Refusal, match=r"2 m in cm.*Give units"):
        add(folder / "a.obj", category="sculpture")
    with pytest.raises(Refusal, match="along the up axis"):
        add(folder / "a.obj", up="y", front="-y")
    (folder / "a.ply").write_bytes(b"ply\nformat ascii 1.0\nelement vertex 900000000\nproperty float x\nend_header\n")
    with pytest.raises(Refusal, match="limit"):
        add(folder / "a.ply")
    trimesh.PointCloud(sofa().vertices).export(folder / "a.ply")
    with pytest.raises(Refusal, match="reconstruct_group"):
        add(folder / "a.ply")


@pytest.mark.parametrize("shape", ["round", "l_left", "l_right"])
@pytest.mark.parametrize("category", ["sofa", "desk", "ottoman", "unheard of"])
def test_a_catalogue_mesh_keeps_to_its_footprint(category, shape, folder):
    item = Item(id="a", category=category, size=[2.2, 1.5, 0.8], shape=shape)
    points = mesh_of(item, folder).vertices
    assert np.ptp(points, axis=0) == pytest.approx(item.size, abs=1e-3)
    assert shapely.contains_xy(outline_of(item).buffer(0.01), points[:, :2]).all()


def test_walls_are_closed_solids_less_their_openings(flat):
    walls = {node.name: node for node in room_node(flat.room).flattened() if node.role == "wall"}
    meshes = [trimesh.Trimesh(piece.vertices, piece.faces) for piece in walls["wall_1"].mesh.primitives]
    assert all(mesh.is_volume for mesh in meshes)
    assert sum(mesh.volume for mesh in meshes) == pytest.approx(0.1 * (6.1 * 2.7 - 0.9 * 2))
