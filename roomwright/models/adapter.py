"""Steers the denoiser by images and text. It adds nothing where there are none, so points alone are unaffected."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from roomwright.models.config import IMAGE_WIDTH, TEXT_WIDTH, ModelConfig
from roomwright.models.cues import Cues
from roomwright.models.outlines import OutlineFinder
from roomwright.models.points import patches

# Outlines are looked up at this many places along each side of a token's cell.
SAMPLES = 6
LOOK_WIDTH = 16

Steer = Callable[[int, Tensor], Tensor]


def _mlp(inputs: int, width: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, width), nn.GELU(), nn.Linear(width, width))


class Adapter(nn.Module):
    """Each token reads the views at the spots where its own cell appears, and is nudged at each of `depths`."""

    def __init__(self, config: ModelConfig, depths: int) -> None:
        super().__init__()
        self.cells, width = config.cells, config.width
        self.outlines = OutlineFinder()
        self.hull = nn.Linear(3 * SAMPLES**3, width)
        self.narrow = nn.Sequential(nn.LayerNorm(IMAGE_WIDTH), nn.Dropout(0.2), nn.Linear(IMAGE_WIDTH, LOOK_WIDTH))
        self.look = _mlp(LOOK_WIDTH + 6, width // 2)
        self.text = nn.Sequential(nn.LayerNorm(TEXT_WIDTH), nn.Dropout(0.2), nn.Linear(TEXT_WIDTH, width // 4))
        self.mix = _mlp(3 * width + width // 2 + width // 4, width)
        self.nudges = nn.ModuleList(_mlp(2 * width, width) for _ in range(depths))
        for name, weight in self.nudges.named_parameters():
            if name.split(".")[1] == "2":
                nn.init.zeros_(weight)

    def _carved(self, cues: Cues, outlines: Tensor, trust: Tensor) -> Tensor:
        """For each cell's places: how surely any view shows it empty, how many do, and how well the rest is watched."""
        side, scans = self.cells * SAMPLES, len(cues.texts)
        shown = cues.pixels[:, 3:] * trust[:, None, None, None]
        empty, watched = cues.lifted(torch.cat([shown * (-outlines).sigmoid(), shown], 1), side).unbind(-1)
        carved = empty.new_zeros(scans, side**3, 3)
        for scan in set(cues.owner.tolist()):
            own = cues.owner == scan
            surest, watchers = empty[own].amax(0), watched[own].sum(0)
            share = empty[own].sum(0) / watchers.clamp(min=1)
            carved[scan] = torch.stack([surest / 2, share / 2, (1 - surest) * (watchers / 2).tanh()], -1)
        return patches(carved.view(scans, side, side, side, 3), SAMPLES)

    def _seen(self, cues: Cues) -> tuple[Tensor, Tensor, Tensor]:
        """Each cell's part of the outlines' hull, its image features, and how many views of each scan are trusted."""
        with torch.no_grad():
            found = self.outlines(cues)
            trust = (found.belongs.sigmoid() * (found.belongs > 0)).float()
            carved = self._carved(cues, found.whole, trust)
        looks = cues.lifted(self.narrow(cues.features).permute(0, 3, 1, 2), self.cells)
        looks = self.look(torch.cat([looks, cues.rays(self.cells)], -1))
        weights = functional.one_hot(cues.owner, len(cues.texts)).T * trust
        trusted = weights.sum(1)
        return carved, torch.tensordot(weights / trusted[:, None].clamp(min=1), looks, 1), trusted

    def forward(self, cues: Cues) -> Steer:
        scans, cells, described = len(cues.texts), self.cells, cues.texts.any(1)
        if len(cues.owner):
            carved, looks, trusted = self._seen(cues)
        else:
            widths = [self.hull.in_features, self.hull.out_features // 2]
            carved, looks = (cues.texts.new_zeros(scans, cells**3, width) for width in widths)
            trusted = cues.texts.new_zeros(scans)
        hull = self.hull(carved).view(scans, cells, cells, cells, -1)
        mirrored = torch.cat([hull, hull.flip(1), hull.flip(2)], -1).flatten(1, 3)
        text = (self.text(cues.texts) * described[:, None])[:, None].expand(-1, cells**3, -1)
        cue = hull.flatten(1, 3) + self.mix(torch.cat([mirrored, looks, text], -1))
        cue, steered = functional.layer_norm(cue, cue.shape[-1:]), (described | (trusted > 0))[:, None, None]

        def steer(depth: int, latents: Tensor) -> Tensor:
            nudge = self.nudges[depth](torch.cat([functional.layer_norm(latents, latents.shape[-1:]), cue], -1))
            return torch.add(latents, (steered * nudge).to(latents.dtype))

        return steer
