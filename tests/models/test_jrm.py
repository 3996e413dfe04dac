from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import save_file

from roomwright.errors import Refusal
from roomwright.models.blocks import CoupledFusionBlock, attend, group_bias
from roomwright.models.checkpoint import SHIPPED, SHIPPED_REFINER, load_model, save_model
from roomwright.models.config import SIZES
from roomwright.models.jrm import JRM
from roomwright.models.points import Observations
from roomwright.scans.frame import Frame

TINY = SIZES["tiny"]


@pytest.fixture(params=["replace", "insert"])
def model(request):
    torch.manual_seed(0)
    model = JRM(replace(TINY, coupling=request.param)).eval()
    torch.nn.init.normal_(model.denoiser.leave.weight, std=0.1)
    return model


@torch.no_grad()
def denoised(model, seeds, group):
    """Each seed stands for one instance: its scan and its noise."""
    scans = [np.random.default_rng(seed).random((200, 3)) for seed in seeds]
    noise = torch.stack([torch.randn(TINY.tokens, TINY.latent, generator=torch.manual_seed(seed)) for seed in seeds])
    seen = Observations.of(scans, [Frame.around(scan, 0.0, 0.2) for scan in scans])
    return model.denoiser(noise, torch.full((len(seeds),), 0.7), model.read(seen, group))


def test_the_order_of_a_group_does_not_matter(model):
    torch.testing.assert_close(denoised(model, [1, 2, 3], 3)[[2, 0, 1]], denoised(model, [3, 1, 2], 3))


def test_a_partner_changes_the_result_and_another_group_does_not(model):
    first, *_ = denoised(model, [1, 2, 3, 4], 2)
    torch.testing.assert_close(first, denoised(model, [1, 2, 5, 6], 2)[0])
    assert (first - denoised(model, [1, 7, 3, 4], 2)[0]).abs().max() > 1e-3


def test_a_partner_that_is_judged_unlike_is_not_heard(model):
    model.backbone.affinity.decide[-1].bias.data.fill_(-6)
    torch.testing.assert_close(denoised(model, [1, 2], 2)[0], denoised(model, [1], 1)[0], atol=1e-4, rtol=0)


@torch.no_grad()
def test_a_checkpoint_of_the_first_format_gives_the_shape_that_it_gave():
    """The fixture and its output were written by the release that had that format."""
    folder, scan = Path(__file__).with_name("fixtures"), np.random.default_rng(0).random((200, 3))
    model = load_model(folder / "first_format.safetensors")
    context = model.read(Observations.of([scan], [Frame.around(scan, 0.0, 0.2)]), 1)
    sample = model.denoiser(torch.randn_like(context.mean), torch.full((1,), 0.7), context)
    assert sample.numpy() == pytest.approx(np.load(folder / "first_format_mean.npy"), abs=1e-4)


def test_a_group_of_one_hears_nobody(model):
    torch.testing.assert_close(denoised(model, [1], 1)[0], denoised(model, [1, 2], 1)[0])


def test_a_coupled_block_neither_reads_nor_changes_conditions():
    block, latents, style = CoupledFusionBlock(TINY), torch.randn(2, TINY.tokens, TINY.width), torch.ones(2, TINY.width)
    conditions = torch.randn(2, 8, TINY.width)
    result, passed = block(latents, conditions, style, group_bias(TINY, 2))
    assert passed is conditions
    assert torch.equal(result, block(latents, -conditions, style, group_bias(TINY, 2))[0])


def test_both_ways_of_attending_agree():
    qkv, bias = torch.randn(2, 9, 3 * 4 * 8, generator=torch.manual_seed(0)), torch.randn(1, 4, 9, 9)
    torch.testing.assert_close(attend(qkv.bfloat16(), 4, bias).float(), attend(qkv, 4, bias), atol=0.04, rtol=0)


def test_the_config_describes_the_papers_size():
    with torch.device("meta"):
        replaced, inserted = JRM(SIZES["paper"]), JRM(replace(SIZES["paper"], coupling="insert"))
    coupled = [[isinstance(block, CoupledFusionBlock) for block in m.backbone.blocks] for m in (replaced, inserted)]
    assert coupled == [[False] * 8 + [False, True] * 8, [False] * 8 + [False, True] * 16]


def test_a_checkpoint_gives_back_the_model(model, tmp_path):
    save_model(model, tmp_path / "m.safetensors")
    loaded = load_model(tmp_path / "m.safetensors")
    assert loaded.config == model.config
    torch.testing.assert_close(denoised(loaded, [1, 2], 2), denoised(model, [1, 2], 2), atol=0.01, rtol=0)


@pytest.mark.parametrize("kind", ["missing", "pickle", "foreign", "diverged"])
def test_other_files_are_refused_as_checkpoints(kind, tmp_path):
    path = tmp_path / "m.safetensors"
    if kind == "pickle":
        torch.save({"a": 1}, path)
    elif kind == "foreign":
        save_file({"a": torch.ones(1)}, path)
    elif kind == "diverged":
        broken = JRM(TINY)
        broken.backbone.places.data.fill_(torch.nan)
        save_model(broken, path)
    with pytest.raises(Refusal, match=r"m\.safetensors"):
        load_model(path)


def test_the_shipped_weights_are_the_shipped_size():
    assert SHIPPED.stat().st_size + SHIPPED_REFINER.stat().st_size <= 25e6
    assert load_model().config == replace(SIZES["shipped"], conditions=True)
