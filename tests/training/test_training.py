import itertools
import json
import os
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
import trimesh
from safetensors import safe_open
from safetensors.torch import load_file
from scipy import ndimage

from roomwright.errors import Refusal
from roomwright.models.config import SIZES
from roomwright.models.prior import load_prior
from roomwright.training import stages
from roomwright.training.batches import BatchMaker
from roomwright.training.command import main
from roomwright.training.crops import CropBatchMaker
from roomwright.training.cued_batches import CuedBatchMaker
from roomwright.training.grafts import Stock
from roomwright.training.pieces import catalogue_piece, folder_pieces
from roomwright.training.raycast import Caster, prepare
from roomwright.training.shapes import load_albums, load_shapes

SHORT = ["--size", "tiny", "--vae", "2", "--single", "2", "--joint", "4", "--refine", "0", "--batch", "2"]


@pytest.fixture(scope="module")
def shapes(tmp_path_factory):
    """Five catalogue pieces and a Y-up crate with no bottom."""
    folder = tmp_path_factory.mktemp("training")
    (folder / "meshes/storage").mkdir(parents=True)
    crate = trimesh.creation.box([0.6, 1.2, 0.4])
    crate.update_faces(crate.face_normals[:, 1] > -0.5)
    crate.export(folder / "meshes/storage/crate.obj")
    main(
        [
            "prepare",
            str(folder / "shapes"),
            "--catalogue",
            "5",
            "--grafts",
            "0",
            "--meshes",
            str(folder / "meshes"),
            "--up",
            "y",
        ]
    )
    return folder / "shapes"


def weights(folder):
    return load_file(folder / "jrm.safetensors")


def test_an_open_mesh_from_a_folder_becomes_an_upright_solid(shapes):
    (crate,) = [shape for shape in load_shapes(shapes) if not shape.procedural]
    assert (crate.family, crate.metres) == ("storage", pytest.approx(1.2))
    assert crate.extents[2] == 1
    assert crate.field[24, 24, 24] < -100 < 100 < crate.field[0, 0, 0]


def test_simulated_scans_lie_on_the_fields_that_they_are_trained_towards(shapes):
    batch = BatchMaker(load_shapes(shapes), 48, 0.1).batch(12, 2, np.random.default_rng(0))
    for index, field in enumerate(batch.fields):
        points = batch.observations.points[batch.observations.scan == index].numpy()
        assert np.median(np.abs(ndimage.map_coordinates(field.numpy(), points.T * 48 - 0.5, order=1))) < 0.3


@pytest.mark.parametrize(("share", "fewest", "most"), [(0.0, 0, 0), (0.1, 15, 50), (1.0, 300, 300)])
def test_the_share_of_negative_pairs_is_as_asked(shapes, share, fewest, most):
    maker, rng = BatchMaker(load_shapes(shapes), 8, share), np.random.default_rng(0)
    pairs = [maker.variants(2, rng) for _ in range(300)]
    assert fewest <= sum(first.lift != second.lift for first, second in pairs) <= most


def test_every_stage_lowers_its_loss(shapes, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(stages, "REPORT_EVERY", 20)
    main(
        [
            "fit",
            str(shapes),
            str(tmp_path),
            "--size",
            "tiny",
            "--vae",
            "40",
            "--single",
            "20",
            "--joint",
            "20",
            "--refine",
            "0",
            "--batch",
            "4",
        ]
    )
    losses = [float(line.split("loss ")[1].split(",")[0]) for line in capsys.readouterr().out.splitlines()]
    assert losses[1] < 0.9 * losses[0]
    assert losses[3] < 0.9 * losses[2]


def test_the_refiner_trains_beside_a_frozen_model_on_crops_whose_points_lie_on_their_fields(shapes, tmp_path):
    detailed = [shape for shape in load_shapes(shapes) if shape.detail.size]
    batch = CropBatchMaker(detailed, 16, 0).batch(16, 1, np.random.default_rng(0))
    assert (batch.truth.abs() * batch.density).sum() / batch.density.sum() < 0.35
    main(["fit", str(shapes), str(tmp_path / "a"), *SHORT])
    start = ["--start", str(tmp_path / "a/jrm.safetensors"), "--vae", "0", "--single", "0", "--joint", "0"]
    main(["fit", str(shapes), str(tmp_path / "b"), *start, "--refine", "2", "--batch", "2"])
    torch.testing.assert_close(weights(tmp_path / "a"), weights(tmp_path / "b"), atol=0, rtol=0)
    own, packaged = (load_prior(tmp_path / run / "jrm.safetensors", "cpu").refiner.leave[-1].weight for run in "ba")
    assert 0 < (own - packaged).abs().max() < 0.1


def test_clutter_is_labelled_and_lies_off_the_true_surface(shapes):
    batch = BatchMaker(load_shapes(shapes), 48, 0.1).batch(24, 1, np.random.default_rng(0))
    distances = batch.observations.sample(batch.fields[:, None])[:, 0]
    assert 0.01 < batch.clutter.float().mean() < 0.15
    assert distances[batch.clutter].median() > 0.7 > 0.2 > distances[~batch.clutter].abs().median()


def test_a_graft_has_the_top_of_one_piece_and_the_legs_of_another():
    casters = [Caster(catalogue_piece(category, "chair", 0).mesh) for category in ("dining_chair", "office_chair")]
    top, legs = (Stock.of(each.mesh, prepare(each, "", "chair", procedural=True, seed=0, views=8)) for each in casters)
    graft = top.on(legs)
    assert graft.extents[2] == pytest.approx(0.9)
    assert np.abs(graft.section((0, 0, 1), (0, 0, 0.25)).vertices[:, :2]).max() < 0.1


def test_a_run_saves_and_stops_when_its_minutes_are_up(shapes, tmp_path, monkeypatch):
    ticks = itertools.count(step=10)
    monkeypatch.setattr(stages, "time", SimpleNamespace(monotonic=lambda: next(ticks), process_time=lambda: 0))
    main(["fit", str(shapes), str(tmp_path), *SHORT, "--vae", "50", "--minutes", "1"])
    with safe_open(tmp_path / "state.safetensors", "pt") as file:
        assert 0 < sum(json.loads(file.metadata()["done"]).values()) < 7


def test_a_stopped_run_resumes_to_the_same_weights(shapes, tmp_path, monkeypatch):
    main(["fit", str(shapes), str(tmp_path / "whole"), *SHORT])
    save = stages.Trainer._save

    def save_and_stop(trainer):
        save(trainer)
        if trainer.done["joint"] == 2:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(stages, "REPORT_EVERY", 2)
        patch.setattr(stages.Trainer, "_save", save_and_stop)
        main(["fit", str(shapes), str(tmp_path / "stopped"), *SHORT])
    main(["fit", str(shapes), str(tmp_path / "stopped"), *SHORT])
    torch.testing.assert_close(weights(tmp_path / "stopped"), weights(tmp_path / "whole"), atol=0, rtol=0)
    with pytest.raises(Refusal, match="another model size"):
        stages.train(
            load_shapes(shapes), stages.Start(replace(SIZES["tiny"], width=16)), stages.Recipe(), tmp_path / "whole"
        )


def test_training_goes_on_from_a_checkpoint_in_mixed_precision(shapes, tmp_path):
    main(["fit", str(shapes), str(tmp_path / "a"), *SHORT])
    start = ["--start", str(tmp_path / "a/jrm.safetensors"), "--vae", "0", "--bfloat16"]
    main(["fit", str(shapes), str(tmp_path / "b"), *SHORT, *start])
    before, after = weights(tmp_path / "a"), weights(tmp_path / "b")
    assert {name.split(".")[0] for name in before if not torch.equal(before[name], after[name])} == {
        "backbone",
        "denoiser",
        "clutter",
    }
    assert all(weight.isfinite().all() for weight in after.values())


def test_two_processes_under_torchrun_learn_from_each_others_batches(shapes, tmp_path):
    main(["fit", str(shapes), str(tmp_path / "one"), *SHORT])
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
    command = [*torchrun, "--nproc-per-node=2", "-m", "roomwright.training", "fit", shapes, tmp_path / "two", *SHORT]
    settings = {"CUDA_VISIBLE_DEVICES": "", "OMP_NUM_THREADS": "1"}
    run = subprocess.run(command, capture_output=True, text=True, env=os.environ | settings, timeout=600)
    assert run.returncode == 0, run.stderr
    assert run.stdout.count("joint 4/4") == 1
    # The first process sees the same batches as a lone one, so any difference came from the second.
    one, two = (weights(tmp_path / name)["backbone.leave.1.weight"] for name in ("one", "two"))
    assert 0 < (one - two).abs().max() < 0.1


@pytest.mark.external
def test_the_conditions_train_an_adapter_and_leave_the_rest_as_it_was(shapes, tmp_path):
    main(["fit", str(shapes), str(tmp_path / "a"), *SHORT])
    start = [
        "--start",
        str(tmp_path / "a/jrm.safetensors"),
        "--vae",
        "0",
        "--single",
        "0",
        "--joint",
        "0",
        "--refine",
        "0",
    ]
    steps = [*start, "--batch", "2", "--outlines", "2", "--conditions", "3"]
    with pytest.raises(Refusal, match="no photographs"):
        main(["fit", str(shapes), str(tmp_path / "b"), *steps])
    main(["prepare", str(tmp_path / "shapes"), "--catalogue", "3", "--grafts", "0", "--photos", "2"])
    main(["fit", str(tmp_path / "shapes"), str(tmp_path / "b"), *steps])
    before, after = weights(tmp_path / "a"), weights(tmp_path / "b")
    assert all(torch.equal(before[name], after[name]) for name in before)
    assert after["adapter.nudges.0.2.weight"].abs().max() > 0
    main(["fit", str(shapes), str(tmp_path / "c"), *SHORT, "--start", str(tmp_path / "b/jrm.safetensors")])
    assert weights(tmp_path / "c").keys() == before.keys()

    maker = CuedBatchMaker(load_shapes(tmp_path / "shapes"), 8, 0, load_albums(tmp_path / "shapes"), 0, 0.3)
    batch = maker.batch(24, 1, np.random.default_rng(0))
    subsets = {(scan in batch.cues.owner, bool(text.any())) for scan, text in enumerate(batch.cues.texts)}
    assert subsets >= {(True, True), (True, False), (False, True)}
    # However a piece was stretched, mirrored and framed, its inside appears within its outline.
    inside = batch.fields[batch.cues.owner].flatten(1) < 0
    missed = batch.cues.lifted(1 - batch.outlines, 8)[..., 0]
    assert missed[inside].mean() < 0.15 < 0.4 < missed[~inside].mean()


def test_fitting_needs_only_torch_numpy_and_safetensors(shapes, tmp_path):
    absent = ["scipy", "trimesh", "shapely", "skimage", "pydantic", "PIL", "embreex"]
    script = f"import runpy, sys; sys.modules.update(dict.fromkeys({absent}))\n"
    script += "runpy.run_module('roomwright.training', run_name='__main__')"
    run = subprocess.run(
        [sys.executable, "-c", script, "fit", shapes, tmp_path, *SHORT, "--refine", "1"], capture_output=True, text=True
    )
    assert "refine 1/1" in run.stdout, run.stderr


def test_bad_folders_and_recipes_are_refused(tmp_path):
    with pytest.raises(Refusal, match="no prepared shapes"):
        main(["fit", str(tmp_path), str(tmp_path / "run")])
    with pytest.raises(Refusal, match="joint is -1"):
        main(["fit", str(tmp_path), str(tmp_path / "run"), "--joint", "-1"])
    with pytest.raises(Refusal, match="holds no mesh"):
        list(folder_pieces(tmp_path, "z"))
    (tmp_path / "broken.ply").write_text("not a mesh")
    with pytest.raises(Refusal, match=r"broken\.ply"):
        list(folder_pieces(tmp_path, "z"))
