"""Photographs, descriptions and scanner positions, through the tool, the packaged weights and the real encoders."""

import json
import re
import subprocess
import sys

import numpy as np
import pytest
import torch
import trimesh
from PIL import Image

from roomwright import tools
from roomwright.errors import Refusal
from roomwright.formats.photos import read_photo, reframed
from roomwright.models.checkpoint import load_model, save_model
from roomwright.models.config import SIZES
from roomwright.models.encoders import IMAGE_MODEL, REVISIONS, TEXT_MODEL, encoded_texts
from roomwright.models.jrm import JRM
from roomwright.models.prior import ModelPrior, load_prior
from roomwright.scans.cameras import Camera
from roomwright.scans.cloud import Cloud
from roomwright.scans.config import Sampling
from roomwright.scans.field import Field, Observed
from roomwright.scans.frame import FALLOFF, Frame
from roomwright.scans.free_space import carved, seen_space, unrefuted
from roomwright.scans.hints import Hints
from roomwright.tools import Workspace
from roomwright.training import studio
from roomwright.training.evaluation import Subject
from roomwright.training.pieces import FIRST_HELD_OUT_STYLE, catalogue_piece

SIZE = (320, 240)
# The files are Y up, in millimetres, and far from the origin.
TO_FILE, FILE_SHIFT = np.array([[0, 1, 0], [0, 0, 1], [1, 0, 0]]), np.array([4e6, 0, -7e5])


def in_file(points):
    return 1000 * points @ TO_FILE.T + FILE_SHIFT


class Capture:
    """A table of which only the top quarter was scanned, and photographs from three sides."""

    def __init__(self, folder):
        rng = np.random.default_rng(0)
        self.folder, self.table = folder, Subject(catalogue_piece("side_table", "table", FIRST_HELD_OUT_STYLE))
        seen = np.concatenate([self.table.shape.view(view) for view in (4, 7)])
        self.points, self.truth = self.table.placed(
            seen[seen[:, 2] > 0.75 * self.table.shape.extents[2]], rng, (0, 0, 0)
        )
        np.save(folder / "table.npy", in_file(self.points))
        self.photos = [self.photo(self.table, azimuth, f"{azimuth}.jpg", rng) for azimuth in (0, 2, 4)]

    def photo(self, subject, azimuth, name, rng):
        position = studio.viewpoint(subject.caster, azimuth, rng)
        pose, intrinsics = studio.aimed(position, np.array([0, 0, 0.25]), SIZE, rng)
        picture = studio.photograph(subject.caster, [], Camera.posed(pose, intrinsics, SIZE), SIZE, rng)[0]
        Image.fromarray(picture).save(self.folder / name)
        pose[:3] = np.column_stack([TO_FILE @ pose[:3, :3], in_file(self.truth.place(position))])
        return {"path": name, "pose": pose.tolist(), "intrinsics": intrinsics.tolist()}

    def arguments(self, **extras):
        return {"instances": [{"path": "table.npy", **extras}], "up": "y", "units": "mm", "floor": 0, "format": "ply"}

    def call(self, checkpoint=None, **extras):
        workspace = Workspace(self.folder / "workspace", [self.folder], "cpu", checkpoint, self.folder)
        return tools.call(workspace, "reconstruct_group", self.arguments(**extras))

    def chamfer(self, reply):
        mesh = trimesh.load_mesh(reply["instances"][0]["mesh"])
        assert mesh.is_volume
        return self.truth.score_mesh((mesh.vertices - FILE_SHIFT) @ TO_FILE / 1000, mesh.faces).chamfer


@pytest.fixture(scope="module")
def capture(tmp_path_factory):
    return Capture(tmp_path_factory.mktemp("capture"))


@pytest.fixture(scope="module")
def plain(capture):
    return capture.call()


@pytest.mark.external
def test_photographs_show_what_the_scan_missed(capture, plain):
    station = in_file(capture.truth.place(capture.table.shape.cameras[[4, 7]])).tolist()
    reply = capture.call(images=capture.photos, text="a side table", scanned_from=station)
    assert capture.chamfer(reply) < 0.95 * capture.chamfer(plain)


@pytest.mark.external
def test_photographs_of_something_else_are_named_and_change_nothing(capture, plain):
    lamp = Subject(catalogue_piece("floor_lamp", "lamp", FIRST_HELD_OUT_STYLE))
    Image.new("L", SIZE, 128).save(capture.folder / "blank.png")
    images = [capture.photo(lamp, 1, "lamp.webp", np.random.default_rng(0)), capture.photos[0] | {"path": "blank.png"}]
    reply = capture.call(images=images)
    assert reply["instances"] == plain["instances"]
    assert any("Ignored" in note and "lamp.webp (table), blank.png (table)" in note for note in reply["notes"])


@pytest.mark.external
def test_text_reaches_the_model_and_points_alone_bypass_the_adapter(capture):
    prior, bare = load_prior(device="cpu"), load_model()
    bare.adapter = None
    told, quick = Hints(text=encoded_texts(["a round table on a pedestal"])[0]), Sampling(frames=1, times=())
    alone, without, with_text = (
        each.generate([Observed(capture.points, (), 0, hints)], quick)[0].mean.distances
        for each, hints in [(prior, Hints()), (ModelPrior(bare, prior.refiner), Hints()), (prior, told)]
    )
    assert np.array_equal(alone, without)
    assert np.abs(with_text - alone).max() > 0.005


def test_without_transformers_points_work_and_text_names_the_extra(capture):
    script = (
        "import json, pathlib, sys; sys.modules['transformers'] = None; from roomwright import tools\n"
        "workspace = tools.Workspace('bare', ['.'], 'cpu', base=pathlib.Path())\n"
        "for call in sys.argv[1:]: print(tools.call(workspace, 'reconstruct_group', json.loads(call))['summary'])"
    )
    calls = [json.dumps(capture.arguments()), json.dumps(capture.arguments(text="a table"))]
    run = subprocess.run([sys.executable, "-c", script, *calls], cwd=capture.folder, capture_output=True, text=True)
    assert "Reconstructed 1 object" in run.stdout
    assert "pip install '.[conditions]'" in run.stderr


def test_a_checkpoint_without_the_adapter_refuses_text(capture):
    torch.manual_seed(0)
    save_model(JRM(SIZES["tiny"]), capture.folder / "points.safetensors")
    with pytest.raises(Refusal, match="points alone"):
        capture.call(capture.folder / "points.safetensors", text="a table")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda photo: {"pose": (np.array(photo["pose"]) * (1, -1, -1, 1)).tolist()}, "negate its y and z"),
        (lambda photo: {"pose": np.transpose(photo["pose"]).tolist()}, "row by row"),
        (lambda photo: {"pose": (np.array(photo["pose"]) * (-1, 1, 1, 1)).tolist()}, "a rotation"),
        (lambda _: {"intrinsics": [0.8, 0.8, 0.5, 0.5]}, "in pixels"),
        (lambda _: {"intrinsics": [1024, 1024, 640, 480]}, "320 by 240"),
        (lambda _: {"path": "table.npy"}, "not a JPEG"),
        (lambda _: {"path": "nothing.jpg"}, r"images\[0\].*no file"),
        (lambda _: {"path": "../elsewhere.jpg"}, "outside the allowed"),
    ],
)
def test_a_bad_photograph_is_refused_with_its_cause(capture, change, cause):
    with pytest.raises(Refusal, match=cause):
        capture.call(images=[capture.photos[0] | change(capture.photos[0])])


def test_depth_images_and_cut_files_are_refused(capture, tmp_path):
    Image.fromarray(np.full((8, 8), 2000, np.uint16)).save(tmp_path / "depth.png")
    (tmp_path / "cut.jpg").write_bytes((capture.folder / "0.jpg").read_bytes()[:2000])
    for name, cause in ("depth.png", "colour photograph"), ("cut.jpg", "cut short"):
        with pytest.raises(Refusal, match=cause):
            read_photo(tmp_path / name)


def test_every_encoder_is_pinned_to_a_commit():
    assert all(re.fullmatch("[0-9a-f]{40}", REVISIONS[name]) for name in (IMAGE_MODEL, TEXT_MODEL))


def test_a_close_up_shows_a_point_where_its_camera_says():
    """The dot is drawn by OpenCV's formula, for a camera on its side that sees only part of the scan."""
    pose = np.array([[0, 0, 1, -2], [0, 1, 0, 0.6], [-1, 0, 0, 0.5], [0, 0, 0, 1.0]])
    dot, points = np.array([0.1, 0.2, 0.8]), np.random.default_rng(0).uniform((-0.5, -0.5, 0), (0.5, 0.5, 1), (500, 3))
    x, y, z = (dot - pose[:3, 3]) @ pose[:3, :3]
    rows, columns = np.indices((1200, 1600))
    photo = Image.fromarray(np.hypot(columns - (1500 * x / z + 790), rows - (1400 * y / z + 610)) < 20).convert("RGB")
    camera = Camera.close_up(pose[:3, 3], points)
    picture = reframed(photo, Camera.posed(pose, np.array([1500, 1400, 790, 610]), photo.size), camera, 140)
    found = np.argwhere(picture[..., 0] > 127).mean(0)[::-1] + 0.5
    assert found == pytest.approx(140 * camera.project(dot[None])[0][0], abs=0.5)
    assert (picture[70, 0, 3], picture[70, -1, 3]) == (255, 0)


@pytest.mark.parametrize(("stations", "cleared"), [([3], True), ([-3, 3], True), ([-3], False)])
def test_space_is_cleared_only_between_a_surface_and_a_scanner_that_it_faces(stations, cleared):
    """A wall at x = 0 facing +x, a guess that is solid on both sides of it, and a borrowed drawer front before it."""
    wall = np.random.default_rng(0).uniform((0, -0.5, 0), (0, 0.5, 1), (6000, 3))
    scan = Cloud(wall, np.tile([1.0, 0, 0], (len(wall), 1)), 0.002)
    drawer = Cloud(wall[:200] * 0.2 + (0.15, 0, 0.4), scan.normals[:200], 0.002)
    guess = Field(Frame.around(wall, 0, 0.25), np.full((64,) * 3, -FALLOFF, np.float32))
    places = np.array([[x, 0, 0.5] for x in stations])
    empty = seen_space(guess, [(scan, places)])
    before, behind, beside = carved(guess, empty).at(np.array([[0.15, 0, 0.5], [-0.15, 0, 0.5], [0.15, 0.6, 0.5]]))
    assert (before > 0, behind > 0, beside > 0) == (cleared, False, False)
    assert len(unrefuted(Cloud.joined([scan, drawer]).points, [scan], empty)) == len(scan) + len(drawer) * (not cleared)
