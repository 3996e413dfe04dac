"""A 3D U-Net that turns a generated shape and the measured points into a fine distance field.

It is local, so it is trained on small crops and runs on a grid of any size. It moves the surface onto the points,
restores thin parts, and makes faces flat and edges sharp.
"""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from roomwright.scans.frame import Array

WIDTHS = (24, 48, 64)
# A grid's sides must be multiples of this.
STRIDE = 2 ** len(WIDTHS)
# The output is the signed distance in units of this many voxels, and is clipped to one such unit.
BAND_VOXELS = 3.0


def point_density(places: Array, shape: tuple[int, ...]) -> Tensor:
    """Points [n, 3], in voxels, spread trilinearly on a grid, which keeps their places to a fraction of a voxel."""
    places = places[((places >= 0) & (places < np.array(shape) - 1)).all(1)]
    corners = places.astype(int)[:, None] + np.indices((2, 2, 2)).reshape(3, -1).T
    weights = (1 - np.abs(places[:, None] - corners)).prod(-1)
    cells = np.ravel_multi_index(tuple(corners.reshape(-1, 3).T), shape)
    totals = np.bincount(cells, weights.ravel(), int(np.prod(shape))).reshape(shape)
    return torch.from_numpy(totals.astype(np.float32))


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.convolve, self.mix = nn.Conv3d(width, width, 3, padding=1), nn.Conv3d(width, width, 1)

    def forward(self, grid: Tensor) -> Tensor:
        return torch.add(grid, self.mix(functional.relu(self.convolve(grid), inplace=True)))


def _doubled(grid: Tensor) -> Tensor:
    """[batch, 8 c, x, y, z] to [batch, c, 2 x, 2 y, 2 z], in channels-last memory."""
    batch, _, x, y, z = grid.shape
    split = grid.permute(0, 2, 3, 4, 1).reshape(batch, x, y, z, 2, 2, 2, -1)
    return split.permute(0, 1, 4, 2, 5, 3, 6, 7).reshape(batch, 2 * x, 2 * y, 2 * z, -1).permute(0, 4, 1, 2, 3)


class Refiner(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        fine, middle, coarse = WIDTHS
        self.enter = nn.Sequential(nn.Conv3d(2, fine, 2, 2), _Residual(fine))
        self.down = nn.Sequential(nn.Conv3d(fine, middle, 2, 2), _Residual(middle))
        self.bottom = nn.Sequential(
            nn.Conv3d(middle, coarse, 2, 2), _Residual(coarse), _Residual(coarse), nn.Conv3d(coarse, 8 * middle, 1)
        )
        self.up = nn.Sequential(_Residual(middle), _Residual(middle), nn.Conv3d(middle, 8 * fine, 1))
        last = nn.Conv3d(fine, 8, 1)
        nn.init.zeros_(last.weight)
        self.leave = nn.Sequential(_Residual(fine), _Residual(fine), last)
        self.to(memory_format=torch.channels_last_3d)  # type: ignore[call-overload]

    def forward(self, coarse: Tensor, density: Tensor) -> Tensor:
        """The fine field, from the generated one (-1 to 1) and `point_density`. All are [batch, x, y, z]."""
        inputs = torch.stack([2 * (1 - coarse), 3 * torch.log1p(2 * density)], -1).permute(0, 4, 1, 2, 3)
        fine = self.enter(inputs)
        middle = self.down(fine)
        middle = middle + _doubled(self.bottom(middle))
        fine = fine + _doubled(self.up(middle))
        return (1.7 * coarse).clamp(-1, 1) + 0.5 * _doubled(self.leave(fine))[:, 0]
