import json
import struct
import sys

import laspy
import numpy as np
import pye57
import pypcd4
import pyproj
import pytest
import trimesh
from PIL import Image
from scipy.spatial.transform import Rotation

from roomwright.errors import Refusal
from roomwright.formats.point_files import digest, read_scan

POINTS = np.random.default_rng(0).uniform(0, 4, (600, 3)).round(3)
SURVEY = POINTS + np.array([512_000, 4_300_000, 90])
LABELS = np.arange(len(POINTS)) % 5


def write_ply(path, encoding="binary_little_endian", count=None, **columns):
    columns = columns or dict(zip("xyz", SURVEY.T, strict=True))
    table = np.column_stack(list(columns.values())).astype(">f8" if "big" in encoding else "<f8")
    lines = ["ply", f"format {encoding} 1.0", "comment caf\xe9", f"element vertex {count or len(table)}"]
    with path.open("wb") as file:
        file.write("\n".join([*lines, *(f"property double {name}" for name in columns), "end_header\n"]).encode())
        np.savetxt(file, table, "%.3f") if encoding == "ascii" else file.write(table.tobytes())


def write_las(path, wkt=None):
    header = laspy.LasHeader(point_format=6)
    header.scales, header.offsets = [0.001] * 3, SURVEY.min(0).round()
    header.add_extra_dim(laspy.ExtraBytesParams("instance", "i4"))
    if wkt:
        header.vlrs.append(laspy.vlrs.known.WktCoordinateSystemVlr(wkt))
    data = laspy.LasData(header)
    data.x, data.y, data.z = SURVEY.T
    data.instance = LABELS
    data.write(path)


def write_pcd(path, encoding):
    cloud = pypcd4.PointCloud.from_points(SURVEY, ("x", "y", "z"), (np.float64,) * 3)
    cloud.save(path, pypcd4.Encoding(encoding))


def write_e57(path):
    """Two scans, each in its own scanner's frame."""
    with pye57.E57(str(path), "w") as file:
        for seed, half in enumerate(np.split(SURVEY, 2)):
            turn, place = Rotation.random(random_state=seed), half.mean(0)
            local = dict(zip(("cartesianX", "cartesianY", "cartesianZ"), turn.inv().apply(half - place).T, strict=True))
            file.write_scan_raw(local, rotation=turn.as_quat(scalar_first=True), translation=place)


WRITERS = {
    "little.ply": write_ply,
    "big.PLY": lambda path: write_ply(path, "binary_big_endian"),
    "text.ply": lambda path: write_ply(path, "ascii"),
    "a.las": write_las,
    "a.laz": write_las,
    "a.e57": write_e57,
    **{f"{how}.pcd": lambda path, how=how: write_pcd(path, how) for how in ("ascii", "binary", "binary_compressed")},
    "a.pts": lambda path: np.savetxt(path, SURVEY, "%.3f", header=str(len(SURVEY)), comments=""),
    "a.npy": lambda path: np.save(path, SURVEY),
}


@pytest.mark.parametrize("name", WRITERS)
def test_survey_coordinates_survive_and_a_file_cut_short_is_refused(tmp_path, name):
    WRITERS[name](path := tmp_path / name)
    np.testing.assert_allclose(read_scan(path).points, SURVEY, rtol=0, atol=1e-4)
    path.write_bytes(short := path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(Refusal, match="cut short"):
        read_scan(path)
    assert path.read_bytes() == short


@pytest.mark.parametrize(
    "text",
    [
        "1.5 2 3\n4 5 -6e0\n",
        "\ufeffRoom 1, 2027\r\n\r\nX,Y,Z,R\r\n1.5,2,3,255\r\n,,,\r\n4,5,-6,255\r\n",
        "x;y;z\n1,5;2;3\n4;5;-6\n",
        "1,5\t2\t3\n4\t5\t-6",
        'id,"Z (m)","Y (m)","X (m)"\n7,3,2,1.5\n8,-6,5,4\n',
        "name,x,y,z\nP1,1.5,2,3\nP2,4,5,-6\n",
        "//X Y Z\n1.5 2 3\n# a remark\n4 5 -6\n",
        "1.5, 2, 3\n4, 5, -6\n",
    ],
)
def test_rows_as_people_save_them(tmp_path, text):
    (path := tmp_path / "a.csv").write_bytes(text.encode())
    assert read_scan(path).points.tolist() == [[1.5, 2, 3], [4, 5, -6]]


@pytest.mark.parametrize("encoding", ["ascii", "binary_little_endian"])
@pytest.mark.parametrize(("count", "cause"), [(601, "cut short"), (500, "header is wrong"), (10**12, "limit is 50,0")])
def test_a_ply_header_that_lies(tmp_path, encoding, count, cause):
    write_ply(path := tmp_path / "a.ply", encoding, count)
    with pytest.raises(Refusal, match=cause):
        read_scan(path)


@pytest.mark.parametrize(("count", "cause"), [(40_000_000, "cut short"), (5, "header is wrong"), (10**9, "limit")])
def test_las_and_pcd_headers_that_lie(tmp_path, count, cause):
    write_las(las := tmp_path / "a.las")
    las.write_bytes(las.read_bytes()[:247] + struct.pack("<Q", count) + las.read_bytes()[255:])
    write_pcd(pcd := tmp_path / "a.pcd", "binary")
    pcd.write_bytes(pcd.read_bytes().replace(b" 600\n", b" %d\n" % count))
    for path in (las, pcd):
        with pytest.raises(Refusal, match=cause):
            read_scan(path)


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with (path := tmp_path / "a.xyz").open("wb") as file:
        file.truncate(2 * 10**9 + 1)
    for reader in (digest, read_scan):
        with pytest.raises(Refusal, match="limit is 2,000,000,000"):
            reader(path)


def test_labels_and_units_that_a_file_states(tmp_path):
    wkt = 'PROJCS["x",GEOGCS["y",UNIT["degree",0.01745]],UNIT["US survey foot",0.3048006096]]'
    write_las(path := tmp_path / "a.laz", wkt)
    scan = read_scan(path)
    assert (scan.labels.tolist(), scan.labels_are_instances, scan.metres) == (LABELS.tolist(), True, 0.3048006096)
    write_ply(path := tmp_path / "a.ply", label=LABELS, z=POINTS[:, 2], x=POINTS[:, 0], y=POINTS[:, 1])
    scan = read_scan(path)
    assert (scan.labels.tolist(), scan.labels_are_instances) == (LABELS.tolist(), False)
    assert np.array_equal(scan.points, POINTS)


def test_faint_and_huge_splats_are_left_out(tmp_path):
    scales = {f"scale_{axis}": np.where(LABELS == 1, 2.0, -4.0) for axis in range(3)}
    axes = dict(zip("xyz", POINTS.T, strict=True))
    write_ply(path := tmp_path / "a.ply", opacity=np.where(LABELS == 0, -4.0, 3.0), **scales, **axes)
    assert np.array_equal(read_scan(path).points, POINTS[LABELS > 1])


@pytest.mark.parametrize("suffix", ["ply", "obj", "glb"])
def test_meshes_are_sampled_evenly_where_their_nodes_put_them(tmp_path, suffix):
    scene = trimesh.Scene(trimesh.creation.box((2, 2, 2)))
    scene.add_geometry(trimesh.creation.box(), transform=trimesh.transformations.translation_matrix((10, 0, 0)))
    scene.export(path := tmp_path / f"a.{suffix}")
    points = read_scan(path).points
    small = points[:, 0] > 5
    assert small.mean() == pytest.approx(0.2, abs=0.01)
    np.testing.assert_allclose(np.abs(points[small] - (10, 0, 0)).max(1), 0.5, atol=1e-5)


def write_frames(folder, layout):
    """Two cameras at x = 0 and x = 1, looking down from 2 m at a floor whose left half is instance 3."""
    names = {
        "scannet": ("depth/{}.png", "pose/{}.txt", "instance/{}.png", "intrinsic/intrinsic_depth.txt"),
        "3dmatch": ("frame-{}.depth.png", "frame-{}.pose.txt", "frame-{}.instance.png", "camera-intrinsics.txt"),
        "nerfstudio": ("d/{}.png", "unused/{}.txt", "m/{}.png", "unused/lens.txt"),
    }[layout]
    frames = []
    for number in range(2):
        depth, pose, mask, lens = (folder / name.format(number) for name in names)
        for path in (depth, pose, mask, lens):
            path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(np.pad(np.full((29, 40), 2000, np.uint16), ((0, 1), (0, 0)))).save(depth)
        Image.fromarray(np.tile(np.repeat(np.uint8([3, 0]), 40), (60, 1))).save(mask)
        np.savetxt(pose, [[1, 0, 0, number], [0, -1, 0, 0], [0, 0, -1, 2], [0, 0, 0, 1]])
        np.savetxt(lens, [[40, 0, 20], [0, 40, 15], [0, 0, 1]])
        matrix = trimesh.transformations.translation_matrix((number, 0, 2)).tolist()
        paths = {"depth_file_path": f"d/{number}.png", "instance_file_path": f"m/{number}.png"}
        frames.append({"transform_matrix": matrix} | paths)
    if layout == "nerfstudio":
        lens = {"fl_x": 80, "fl_y": 80, "cx": 40, "cy": 30, "w": 80}
        (folder / "transforms.json").write_text(json.dumps(lens | {"frames": frames}))


@pytest.mark.parametrize("layout", ["scannet", "3dmatch", "nerfstudio"])
def test_posed_depth_frames(tmp_path, layout):
    write_frames(tmp_path, layout)
    scan = read_scan(tmp_path)
    assert len(scan.points) == 2 * 29 * 40
    np.testing.assert_allclose([scan.points.min(0), scan.points.max(0)], [(-1, -0.65, 0), (1.95, 0.75, 0)], atol=1e-9)
    assert scan.labels_are_instances and scan.points[scan.labels == 3, 0].max() == pytest.approx(0.95)


def test_frames_outside_their_folder_are_not_read(tmp_path):
    write_frames(folder := tmp_path / "frames", "nerfstudio")
    (folder / "d/0.png").rename(tmp_path / "0.png")
    (folder / "d/0.png").symlink_to(tmp_path / "0.png")
    for reader in (digest, read_scan):
        with pytest.raises(Refusal, match="outside"):
            reader(folder)


def test_a_missing_extra_gives_the_install_command(tmp_path, monkeypatch):
    write_las(path := tmp_path / "a.las")
    monkeypatch.setitem(sys.modules, "laspy", None)
    with pytest.raises(Refusal, match=r"pip install '\.\[scans\]'"):
        read_scan(path)


@pytest.mark.parametrize("name", ["little.ply", "text.ply", "a.pts", "ascii.pcd", "binary.pcd"])
def test_a_mangled_file_is_read_or_refused_without_being_quoted(tmp_path, name):
    WRITERS[name](path := tmp_path / name)
    whole, rng, refused = path.read_bytes(), np.random.default_rng(0), 0
    insertions = [b"SECRET", b"\n", b"-1", b"9" * 30, b"\0\xff", b" ", b"", b"\nelement face 3\n", b"nan"]
    for _ in range(120):
        at = rng.integers(260)
        path.write_bytes(whole[:at] + insertions[rng.integers(len(insertions))] + whole[at + rng.integers(4) :])
        try:
            assert read_scan(path).points.shape[1] == 3
        except Refusal as refusal:
            refused += 1
            assert "SECRET" not in str(refusal)
    assert refused > 10


SHADES = np.random.default_rng(1).integers(0, 256, (len(POINTS), 3)).astype(np.uint8)


def _coloured_las(path):
    las = laspy.create(point_format=2)
    las.header.scales = [1e-4] * 3
    las.x, las.y, las.z = POINTS.T
    las.red, las.green, las.blue = SHADES.T.astype(np.uint16) * 257
    las.write(path)


def _coloured_pcd(path, encoding):
    packed = pypcd4.PointCloud.encode_rgb(SHADES)
    pypcd4.PointCloud.from_xyzrgb_points(np.column_stack([POINTS.astype("f4"), packed])).save(path, encoding)


def _coloured_e57(path):
    with pye57.E57(str(path), mode="w") as file:
        names = [f"cartesian{axis}" for axis in "XYZ"] + [f"color{name}" for name in ("Red", "Green", "Blue")]
        file.write_scan_raw(dict(zip(names, map(np.ascontiguousarray, [*POINTS.T, *SHADES.T]), strict=True)))


COLOURED = {
    "a.ply": lambda path: trimesh.PointCloud(POINTS, SHADES).export(path),
    "text.ply": lambda path: trimesh.PointCloud(POINTS, SHADES).export(path, encoding="ascii"),
    "a.xyz": lambda path: np.savetxt(path, np.hstack([POINTS, SHADES]), "%g"),
    "a.pts": lambda path: np.savetxt(path, np.hstack([POINTS, -POINTS[:, :1], SHADES]), "%g"),
    "a.csv": lambda path: np.savetxt(path, np.hstack([SHADES / 255, POINTS]), "%g", ",", header="R,G,B,X,Y,Z"),
    "a.npy": lambda path: np.save(path, np.hstack([POINTS, SHADES])),
    "a.las": _coloured_las,
    "a.pcd": lambda path: _coloured_pcd(path, pypcd4.Encoding.BINARY_COMPRESSED),
    "a.e57": _coloured_e57,
}


@pytest.mark.parametrize("name", COLOURED)
def test_colours_are_read_as_bytes(tmp_path, name):
    COLOURED[name](tmp_path / name)
    assert np.array_equal(read_scan(tmp_path / name).colours, SHADES)


def test_rows_with_a_gap_in_their_colours_keep_their_points(tmp_path):
    (tmp_path / "a.csv").write_text("x,y,z,r,g,b\n1,2,3,9,9,9\n4,5,6,,,\n")
    assert read_scan(tmp_path / "a.csv").points.tolist() == [[1, 2, 3], [4, 5, 6]]


def test_normals_are_not_taken_for_colours(tmp_path):
    normals = np.tile([0, 0.6, 0.8], (len(POINTS), 1))
    np.save(tmp_path / "a.npy", np.hstack([POINTS, normals]))
    np.savetxt(tmp_path / "a.xyz", np.hstack([POINTS, normals]))
    assert read_scan(tmp_path / "a.npy").colours is read_scan(tmp_path / "a.xyz").colours is None


def test_a_glb_is_y_up_with_linear_vertex_colours_and_srgb_textures(tmp_path):
    painted, textured = trimesh.creation.box(), trimesh.creation.box().apply_translation((3, 0, 0))
    painted.visual.vertex_colors = (55, 0, 255, 255)
    material = trimesh.visual.material.PBRMaterial(baseColorTexture=Image.new("RGB", (4, 4), (55, 0, 255)))
    textured.visual = trimesh.visual.TextureVisuals(np.full((8, 2), 0.5), material)
    trimesh.Scene([painted, textured]).export(tmp_path / "a.glb")
    painted.export(tmp_path / "a.ply")
    scan = read_scan(tmp_path / "a.glb")
    assert scan.up == (0, 1, 0)
    assert (scan.colours[scan.points[:, 0] < 1] == (128, 0, 255)).all()
    assert (scan.colours[scan.points[:, 0] > 1] == (55, 0, 255)).all()
    assert (read_scan(tmp_path / "a.ply").colours == (55, 0, 255)).all()


def test_survey_coordinates_in_single_precision_are_refused_with_their_step(tmp_path):
    np.save(tmp_path / "a.npy", (POINTS + np.array([300_000, 2_500_000, 10])).astype(np.float32))
    with pytest.raises(Refusal, match=r"steps of 0\.25 m"):
        read_scan(tmp_path / "a.npy")


def test_a_las_unit_follows_from_the_code_of_its_coordinate_system(tmp_path):
    las = laspy.create(point_format=0)
    las.x, las.y, las.z = POINTS.T
    las.header.add_crs(pyproj.CRS.from_epsg(2227))
    las.write(tmp_path / "a.las")
    assert read_scan(tmp_path / "a.las").metres == pytest.approx(0.3048, rel=1e-5)


def test_frames_give_colours_photos_and_the_way_that_the_camera_was_held(tmp_path):
    """A camera that looks 30 degrees down while it turns, in a world with y up, saved as 3DMatch saves it."""
    (frames := tmp_path / "seq-01").mkdir()
    np.savetxt(tmp_path / "camera-intrinsics.txt", [(20, 0, 15.5), (0, 20, 11.5), (0, 0, 1)])
    for number in range(4):
        pose = np.eye(4)
        pose[:3, :3] = Rotation.from_euler("xy", (150, 30 * number), degrees=True).as_matrix()
        np.savetxt(frames / f"frame-{number}.pose.txt", pose)
        Image.fromarray(np.full((24, 32), 2000, np.uint16)).save(frames / f"frame-{number}.depth.png")
        Image.new("RGB", (64, 48), (10, 20, 60 * number)).save(frames / f"frame-{number}.color.png")
    scan = read_scan(tmp_path)
    assert scan.up[1] > 0.85 and scan.colours[-1].tolist() == [10, 20, 180]
    assert len(scan.photos) == 4 and scan.photos[0].lens[0] == 40
