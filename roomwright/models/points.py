"""The point condition: scans as sparse voxels, and the encoder that turns them into tokens."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor, nn

from roomwright.models.config import ModelConfig
from roomwright.models.sparse import StridedConv, SubmanifoldConv, Voxels, distinct
from roomwright.scans.frame import Array, Frame


@dataclass(frozen=True)
class Observations:
    """A batch of scans: `points` [n, 3] in their frames' unit cubes, the `scan` each is from, the frames' shapes."""

    points: Tensor
    scan: Tensor
    proportions: Tensor

    @classmethod
    def of(cls, scans: Sequence[Array], frames: Sequence[Frame]) -> "Observations":
        units = [frame.to_unit(points) for points, frame in zip(scans, frames, strict=True)]
        return cls(
            torch.from_numpy(np.concatenate(units, dtype=np.float32)),
            torch.from_numpy(np.repeat(np.arange(len(units)), [len(unit) for unit in units])),
            torch.from_numpy(np.array([frame.proportions() for frame in frames], np.float32)),
        )

    def to(self, device: torch.device) -> "Observations":
        return Observations(self.points.to(device), self.scan.to(device), self.proportions.to(device))

    def sample(self, grids: Tensor) -> Tensor:
        """Each point's value [n, channels] in its scan's grid [scans, channels, x, y, z], which fills the unit cube."""
        places = (
            (2 * self.points - 1).flip(1).split_with_sizes(torch.bincount(self.scan, minlength=len(grids)).tolist())
        )
        padded = nn.utils.rnn.pad_sequence(list(places), batch_first=True)[:, None, None]
        values = nn.functional.grid_sample(grids, padded, padding_mode="border", align_corners=False)[:, :, 0, 0].mT
        return torch.cat([row[: len(own)] for row, own in zip(values, places, strict=True)])

    def every(self, step: int) -> "Observations":
        return Observations(self.points[::step], self.scan[::step], self.proportions)

    def voxels(self, resolution: int) -> Voxels:
        """Each occupied voxel with a one, its points' mean offset, and its density against the scan's mean."""
        inside = ((self.points >= 0) & (self.points < 1)).all(1)
        scaled, scans = self.points[inside] * resolution, len(self.proportions)
        cells = scaled.long().clamp(max=resolution - 1)
        sites, which = distinct(torch.cat([self.scan[inside, None], cells], 1), resolution)
        counts = torch.bincount(which)[:, None]
        offsets = scaled.new_zeros(len(sites), 3).index_add(0, which, scaled - cells - 0.5) / counts
        usual = torch.bincount(self.scan[inside], minlength=scans) / torch.bincount(sites[:, 0], minlength=scans)
        density = (counts / usual[sites[:, :1]]).clamp(max=2) - 1
        return Voxels(torch.cat([torch.ones_like(density), 2 * offsets, density / 2], 1), sites, scans, resolution)


class PointEncoder(nn.Module):
    """Gives features to add to each latent token at its own place, and coarser tokens for the condition stream."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.resolution = config.resolution
        fine, width, shared = config.point_width, config.width, config.width // 3
        self.halve = StridedConv(5, fine, 2)
        self.neighbours = SubmanifoldConv(fine, fine)
        self.gather = StridedConv(fine, width, config.patch // 2)
        self.norm = nn.LayerNorm(width)
        self.share = nn.Linear(width, 6 * shared, bias=False)
        self.receive = nn.Linear(6 * shared, width)
        self.coarse = nn.Linear(8 * shared, width)
        self.narrow = nn.Linear(width, shared)
        self.places = nn.Parameter(0.2 * torch.randn((config.cells // 2) ** 3, width))

    def forward(self, observations: Observations) -> tuple[Tensor, Tensor]:
        voxels = self.halve(observations.voxels(self.resolution))
        voxels = replace(voxels, features=voxels.features + self.neighbours(voxels.activated()).features)
        voxels = self.gather(voxels.activated())
        grid = replace(voxels, features=self.norm(voxels.features)).dense()
        # Furniture repeats across its mirror planes and along its axes, so each cell hears from those places at once.
        parts = self.share(grid).chunk(6, -1)
        mirrored = [part.flip(axes) for part, axes in zip(parts, [(1,), (2,), (1, 2)], strict=False)]
        swept = [2 * part.mean(axis, keepdim=True).expand_as(part) for axis, part in enumerate(parts[3:], 1)]
        anchored = grid + self.receive(torch.cat(mirrored + swept, -1))
        return anchored.flatten(1, 3), self.coarse(patches(self.narrow(grid), 2)) + self.places


def patches(grid: Tensor, side: int) -> Tensor:
    """[batch, x, y, z, channels] cut into cubes: [batch, cubes, side³ * channels]."""
    batch, cubes = len(grid), grid.shape[1] // side
    split = grid.reshape(batch, cubes, side, cubes, side, cubes, side, -1)
    return split.permute(0, 1, 3, 5, 2, 4, 6, 7).reshape(batch, cubes**3, -1)
