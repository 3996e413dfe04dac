"""Finds the scanned object in a close-up, from DINOv2's features, the pixels, and where the scan's points fall."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from roomwright.models.config import IMAGE_WIDTH, OUTLINE_SIDE, PATCHES
from roomwright.models.cues import Cues

PATCH_SIDE = OUTLINE_SIDE // PATCHES


class Outlines(NamedTuple):
    """Logits for each view: the object's whole outline, that outline judged without the points, and whether the
    picture is of this object at all."""

    whole: Tensor
    unaided: Tensor
    belongs: Tensor


class _Residual(nn.Module):
    def __init__(self, width: int, dilation: int = 1) -> None:
        super().__init__()
        self.spread = nn.Conv2d(width, width, 3, padding=dilation, dilation=dilation)
        self.mix = nn.Conv2d(width, width, 1)

    def forward(self, maps: Tensor) -> Tensor:
        return torch.add(maps, self.mix(functional.relu(self.spread(maps))))


def _mean_under(maps: Tensor, mask: Tensor) -> Tensor:
    return (maps * mask).sum((2, 3), keepdim=True) / (mask.sum((2, 3), keepdim=True) + 1e-3)


def _joined(*maps: Tensor) -> Tensor:
    return torch.cat(maps, 1).contiguous(memory_format=torch.channels_last)


class OutlineFinder(nn.Module):
    def __init__(self, width: int = 64, fine: int = 24) -> None:
        super().__init__()
        area = PATCH_SIDE**2
        self.read = nn.Sequential(nn.Dropout(0.1), nn.Conv2d(IMAGE_WIDTH, width, 1), _Residual(width))
        self.unaided = nn.Sequential(nn.Conv2d(width, area, 1), nn.PixelShuffle(PATCH_SIDE))
        self.coarse = nn.Sequential(nn.Conv2d(2 * width + area + 1, width, 1), _Residual(width), _Residual(width, 2))
        self.rough = nn.Sequential(nn.Conv2d(width, 3 * area, 1), nn.PixelShuffle(PATCH_SIDE))
        self.fine = nn.Sequential(nn.Conv2d(9, fine, 4, 2, 1), _Residual(fine), _Residual(fine, 2))
        self.sharp = nn.Sequential(nn.Conv2d(fine, 4, 1), nn.PixelShuffle(2))
        self.judge = nn.Sequential(nn.Linear(width + fine + 3, width), nn.ReLU(), nn.Linear(width, 1))

    def forward(self, cues: Cues) -> Outlines:
        features = functional.layer_norm(cues.features, [IMAGE_WIDTH]).permute(0, 3, 1, 2)
        pixels, mask = cues.pixels, cues.masks * cues.pixels[:, 3:]
        patches = functional.pixel_unshuffle(mask, PATCH_SIDE)
        covered = patches.mean(1, keepdim=True)
        # What looks like the patches and pixels that points fall on is likely the same object.
        likeness = 3 * (features * _mean_under(features, covered)).mean(1, keepdim=True) - 1
        unlike = (pixels - _mean_under(pixels, mask)).abs().sum(1, keepdim=True)
        tokens = self.read(features)
        unaided = self.unaided(tokens)
        tokens = self.coarse(_joined(tokens, tokens * _mean_under(tokens, covered).tanh(), patches, likeness))
        rough = self.rough(tokens)
        fine = self.fine(_joined(4 * pixels[:, :3] - 2, pixels[:, 3:], mask, 2 * unlike, rough.tanh()))
        shown = unaided.detach().sigmoid()
        agreement = [_mean_under(shown, mask), _mean_under((shown < 0.2).float(), mask), _mean_under(mask, shown)]
        summary = [tokens.relu().mean((2, 3), keepdim=True), fine.relu().mean((2, 3), keepdim=True)]
        belongs = self.judge(torch.cat([*summary, *(4 * share for share in agreement)], 1).flatten(1))
        return Outlines(2 * rough[:, :1] + 2 * self.sharp(fine), unaided, belongs[:, 0])
