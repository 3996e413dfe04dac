"""Sparse 3D convolution in plain torch: gather each output's inputs, then one matrix product."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor, nn


@dataclass(frozen=True)
class Voxels:
    """`features` [n, channels] at `sites` [n, 4], each (scan, x, y, z), in `scans` grids of side `resolution`."""

    features: Tensor
    sites: Tensor
    scans: int
    resolution: int

    def dense(self) -> Tensor:
        """[scans, x, y, z, channels], zero where there is no voxel."""
        grid = self.features.new_zeros(self.scans, *[self.resolution] * 3, self.features.shape[1])
        return grid.index_put(tuple(self.sites.T), self.features)

    def activated(self) -> "Voxels":
        return replace(self, features=nn.functional.gelu(self.features))


def keys_of(sites: Tensor, side: int) -> Tensor:
    """One integer for each site of grids of the given side."""
    return ((sites[..., 0] * side + sites[..., 1]) * side + sites[..., 2]) * side + sites[..., 3]


def distinct(sites: Tensor, side: int) -> tuple[Tensor, Tensor]:
    """The different sites in order, and which of them each given site is."""
    keys, which = torch.unique(keys_of(sites, side), return_inverse=True)
    return torch.stack([keys // side**3, keys // side**2 % side, keys // side % side, keys % side], 1), which


class SubmanifoldConv(nn.Module):
    """A 3x3x3 convolution evaluated only where there is a voxel."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.kernel = nn.Linear(27 * inputs, outputs)

    def forward(self, voxels: Voxels) -> Voxels:
        count, side, device = len(voxels.sites), voxels.resolution + 2, voxels.sites.device
        steps = torch.arange(3, device=device)
        window = keys_of(torch.cartesian_prod(steps[:1], steps, steps, steps), side)
        corners = keys_of(voxels.sites, side)
        rows = torch.full((voxels.scans * side**3,), count, device=device)
        rows[corners + window[13]] = torch.arange(count, device=device)
        padded = nn.functional.pad(voxels.features, (0, 0, 0, 1))
        gathered = padded.index_select(0, rows[corners[:, None] + window].flatten())
        return replace(voxels, features=self.kernel(gathered.view(count, -1)))


class StridedConv(nn.Module):
    """A convolution whose kernel is as wide as its stride."""

    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.stride = stride
        self.kernel = nn.Linear(stride**3 * inputs, outputs)

    def forward(self, voxels: Voxels) -> Voxels:
        side = voxels.resolution // self.stride
        divisor = voxels.sites.new_tensor([1, *[self.stride] * 3])
        sites, parent = distinct(voxels.sites // divisor, side)
        slots = parent * self.stride**3 + keys_of(voxels.sites % divisor, self.stride)
        gathered = voxels.features.new_zeros(len(sites) * self.stride**3, voxels.features.shape[1])
        gathered = gathered.index_copy(0, slots, voxels.features)
        return Voxels(self.kernel(gathered.view(len(sites), -1)), sites, voxels.scans, side)
