"""The room segmenter: each point of a scan says what it lies on, and votes for that piece's whole box.

Rooms are upright, so the scan's voxels are read as a plan whose channels are heights, and a 2D U-Net runs over it at
a fraction of the cost of a 3D one. A small head then answers for any point, from the plan's features at its place,
its height and the voxels round it, which is how a chair is told from the table above it.
"""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from roomwright.scans.rooms.classes import CLASSES
from roomwright.scans.rooms.votes import DIRECTIONS, LOWEST, SLICES, VOXEL

STRIDE = 8  # the sides of a grid are multiples of this
WINDOW = 5  # side of the cube of voxels that the head sees


@dataclass(frozen=True)
class SegmenterConfig:
    """`widths` are the channels at 10, 20 and 40 cm, and `head` those of the head."""

    widths: tuple[int, int, int] = (64, 96, 128)
    head: int = 128


class Prediction(NamedTuple):
    """For [scans, points]: class logits, metres to the box along each of DIRECTIONS, the logit of that box's overlap
    with the true one, (cos, sin) of its yaw and of four times its yaw, and the logit that the scan is upright."""

    logits: Tensor
    reach: Tensor
    quality: Tensor
    front: Tensor
    square: Tensor
    upright: Tensor


def _conv(inputs: int, outputs: int, kernel: int = 3, stride: int = 1, dilation: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, dilation * (kernel - 1) // 2, dilation, bias=False),
        nn.BatchNorm2d(outputs),
    )


class Residual(nn.Module):
    def __init__(self, width: int, dilation: int = 1) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.ReLU(), _conv(width, width, dilation=dilation), nn.ReLU(inplace=True), _conv(width, width)
        )

    def forward(self, plan: Tensor) -> Tensor:
        return plan + self.layers(plan)  # type: ignore[no-any-return]


def _sampled(plan: Tensor, places: Tensor) -> Tensor:
    """Bilinear samples [scans, points, channels] of plan [scans, channels, x, y], at places in units of its pixels."""
    scans, channels, width, depth = plan.shape
    low = (places - 0.5).floor()
    steps = torch.tensor([(0, 0), (0, 1), (1, 0), (1, 1)])
    weights = (1 - ((places - 0.5 - low)[:, :, None] - steps).abs()).prod(-1)
    x, y = (low.long()[:, :, None] + steps).unbind(-1)
    rows = (torch.arange(scans)[:, None, None] * width + x.clamp(0, width - 1)) * depth + y.clamp(0, depth - 1)
    table = plan.permute(0, 2, 3, 1).reshape(-1, channels)
    blended = functional.embedding_bag(rows.view(-1, 4), table, per_sample_weights=weights.view(-1, 4), mode="sum")
    return blended.view(scans, -1, channels)


def _windows(voxels: Tensor, cells: Tensor) -> Tensor:
    """The occupancy [scans, points, WINDOW^3] round each point."""
    cubes = functional.pad(voxels, (WINDOW // 2,) * 6).unfold(1, WINDOW, 1).unfold(2, WINDOW, 1).unfold(3, WINDOW, 1)
    x, y, z = torch.minimum(cells.long().clamp(min=0), torch.tensor(voxels.shape[1:]) - 1).unbind(-1)
    return cubes[torch.arange(len(voxels))[:, None], x, y, z].flatten(2).float()


class Segmenter(nn.Module):
    def __init__(self, config: SegmenterConfig) -> None:
        super().__init__()
        self.config = config
        (fine, middle, coarse), head = config.widths, config.head
        self.down_fine = nn.Sequential(_conv(SLICES, fine, 2, 2), Residual(fine))
        self.down_middle = nn.Sequential(nn.ReLU(), _conv(fine, middle, 3, 2), Residual(middle))
        self.down_coarse = nn.Sequential(
            nn.ReLU(), _conv(middle, coarse, 3, 2), Residual(coarse), Residual(coarse), Residual(coarse, 2)
        )
        self.from_coarse, self.up_middle = _conv(coarse, middle, 1), Residual(middle)
        self.from_middle, self.up_fine = _conv(middle, fine, 1), nn.Sequential(nn.ReLU(), _conv(fine, fine))
        self.from_plan = nn.Linear(fine + middle, head)
        self.from_window = nn.Linear(WINDOW**3 + 3, head)
        self.from_height = nn.Linear(24, 2 * head)
        self.blocks = nn.ModuleList(
            nn.Sequential(nn.LayerNorm(head), nn.Linear(head, head), nn.ReLU(inplace=True), nn.Linear(head, head))
            for _ in range(2)
        )
        self.sizes = [len(CLASSES), len(DIRECTIONS), 1, 2, 2, 1]
        self.output = nn.Sequential(nn.LayerNorm(head), nn.Linear(head, sum(self.sizes)))

    def plans(self, voxels: Tensor) -> tuple[Tensor, Tensor]:
        """Features [scans, channels, x, y] at 10 and at 20 cm, from occupancy [scans, x, y, SLICES]."""
        fine = self.down_fine(voxels.float().permute(0, 3, 1, 2))
        middle = self.down_middle(fine)
        coarse = self.down_coarse(middle)
        middle = self.up_middle(middle + functional.interpolate(self.from_coarse(coarse), scale_factor=2))
        fine = fine + functional.interpolate(self.from_middle(middle), scale_factor=2)
        return fine + self.up_fine(fine), middle

    def answers(self, voxels: Tensor, plans: tuple[Tensor, Tensor], points: Tensor) -> Prediction:
        """For points [scans, points, 3], in metres from the grid's corner on the floor."""
        cells = (points - points.new_tensor([0, 0, LOWEST])) / VOXEL
        context = torch.cat([_sampled(plans[0], cells[..., :2] / 2), _sampled(plans[1], cells[..., :2] / 4)], -1)
        phases = points[..., 2:] * torch.logspace(0, 1.5, 12)
        gate, shift = self.from_height(torch.cat([phases.sin(), phases.cos()], -1)).chunk(2, -1)
        local = self.from_window(torch.cat([_windows(voxels, cells), 2 * cells.frac() - 1], -1))
        hidden = self.from_plan(context) * 2 * gate.sigmoid() + shift + local
        for block in self.blocks:
            hidden = hidden + block(hidden)
        logits, reach, quality, front, square, upright = self.output(hidden).split(self.sizes, -1)
        # sinh is fine near the point and coarse far from it. The bottom is given as a height, which is mostly 0.
        reach = 0.4 * (reach + 0.8).clamp(-4, 4).sinh()
        reach = torch.cat([reach[..., :-1], points[..., 2:] - reach[..., -1:]], -1)
        return Prediction(logits, reach, quality[..., 0], front, square, upright[..., 0])

    def forward(self, voxels: Tensor, points: Tensor) -> Prediction:
        return self.answers(voxels, self.plans(voxels), points)
