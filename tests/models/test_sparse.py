import platform
import warnings
from functools import partial

import pytest
import torch
from torch.nn import functional

from roomwright.models.sparse import StridedConv, SubmanifoldConv, Voxels

HAS_SPCONV_WHEEL = (platform.system(), platform.machine()) == ("Linux", "x86_64")
LAYERS = pytest.mark.parametrize(("side", "stride"), [(3, 1), (2, 2), (4, 4)])


def layer_and_voxels(stride):
    torch.manual_seed(0)
    sites = (torch.rand(2, 8, 8, 8) < 0.1).nonzero()
    layer = SubmanifoldConv(3, 5) if stride == 1 else StridedConv(3, 5, stride)
    return layer, Voxels(torch.randn(len(sites), 3, requires_grad=True), sites, 2, 8)


@LAYERS
def test_values_and_gradients_equal_a_dense_convolution(side, stride):
    layer, voxels = layer_and_voxels(stride)
    kernel = layer.kernel.weight.view(5, side, side, side, 3).permute(0, 4, 1, 2, 3)
    dense = functional.conv3d(
        voxels.dense().permute(0, 4, 1, 2, 3), kernel, layer.kernel.bias, stride, int(stride == 1)
    )
    result = layer(voxels)
    expected = dense.permute(0, 2, 3, 4, 1)[tuple(result.sites.T)]
    torch.testing.assert_close(result.features, expected)
    torch.testing.assert_close(
        *(torch.autograd.grad(out.square().sum(), voxels.features) for out in (result.features, expected))
    )


@LAYERS
@pytest.mark.skipif(not HAS_SPCONV_WHEEL, reason="spconv is built for Linux on x86-64 only")
def test_values_equal_spconv(side, stride, request):
    request.addfinalizer(partial(torch.set_num_threads, torch.get_num_threads()))
    torch.set_num_threads(1)
    layer, voxels = layer_and_voxels(stride)
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        import spconv.pytorch as spconv

        theirs = (spconv.SubMConv3d if stride == 1 else spconv.SparseConv3d)(3, 5, side, stride)
        theirs.weight.copy_(layer.kernel.weight.view(5, side, side, side, 3))
        theirs.bias.copy_(layer.kernel.bias)
        given = spconv.SparseConvTensor(voxels.features.detach(), voxels.sites.int().contiguous(), [8] * 3, 2)
        torch.testing.assert_close(layer(voxels).dense(), theirs(given).dense().permute(0, 2, 3, 4, 1))
