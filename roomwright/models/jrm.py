"""The joint reconstruction model: a transformer that generates the shapes of a group together, by flow matching.

The work is split so that a sample is cheap. The backbone reads the scans once and gives each shape's mean latents.
The denoiser, a third of its size, then runs at every step of every sample. Both have coupled fusion blocks.
"""

from functools import lru_cache
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from roomwright.models.adapter import Adapter, Steer
from roomwright.models.blocks import (
    CoupledFusionBlock,
    DualStreamBlock,
    SingleStreamBlock,
    gated,
    group_bias,
    own_bias,
)
from roomwright.models.config import ModelConfig
from roomwright.models.cues import Cues
from roomwright.models.heads import AffinityHead, ClutterHead
from roomwright.models.points import Observations, PointEncoder
from roomwright.models.vae import ShapeVAE

TIME_FREQUENCIES = (0.4, 0.8, 1.6, 3.2)


@lru_cache(maxsize=16)
def _own_bias(config: ModelConfig, conditions: int, device: torch.device) -> Tensor:
    with torch.inference_mode(False):
        return own_bias(config, conditions).to(device)


@lru_cache(maxsize=4)
def _group_bias(config: ModelConfig, group: int, device: torch.device) -> Tensor:
    with torch.inference_mode(False):
        return group_bias(config, group).to(device)


def _style_network(inputs: int, width: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, width), nn.SiLU(), nn.Linear(width, width), nn.SiLU())


class Context(NamedTuple):
    """What the backbone made of a batch of scans."""

    mean: Tensor  # [instances, tokens, latent]: the expected latents
    features: Tensor  # [instances, tokens, width]
    affinity: Tensor  # [instances, instances]: the log odds of being one design
    coupling: Tensor  # [groups, heads, n, n]: the bias of coupled attention, gated by affinity


class Backbone(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.config = config
        width = config.width
        self.points = PointEncoder(config)
        self.style = _style_network(4, width)
        self.places = nn.Parameter(0.2 * torch.randn(config.tokens, width))
        if config.coupling == "replace":
            kinds = [(SingleStreamBlock, CoupledFusionBlock)[index % 2] for index in range(config.single_blocks)]
        else:
            kinds = [SingleStreamBlock, CoupledFusionBlock] * config.single_blocks
        self.blocks = nn.ModuleList(kind(config) for kind in [*[DualStreamBlock] * config.dual_blocks, *kinds])
        self.affinity = AffinityHead(config)
        self.leave = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, config.latent))

    def forward(
        self, observations: Observations, group: int, least_affinity: float, steer: Steer = lambda _, latents: latents
    ) -> Context:
        """Every `group` instances in a row are coupled, as far as their affinity reaches `least_affinity`."""
        anchored, conditions = self.points(observations)
        style, device = self.style(observations.proportions), anchored.device
        # Under mixed precision the tokens stay in the lower one, which halves the memory that each block moves.
        latents, conditions = (anchored + self.places).to(style.dtype), conditions.to(style.dtype)
        own, first_coupled = _own_bias(self.config, conditions.shape[1], device), self.config.dual_blocks + 1
        for depth, block in enumerate(self.blocks[:first_coupled]):
            latents, conditions = block(steer(depth, latents), conditions, style, own)
        affinity = self.affinity(latents, observations.proportions)
        coupling = gated(_group_bias(self.config, group, device), affinity.detach() - least_affinity, group)
        for depth, block in enumerate(self.blocks[first_coupled:], first_coupled):
            bias = coupling if isinstance(block, CoupledFusionBlock) else own
            latents, conditions = block(steer(depth, latents), conditions, style, bias)
        features = self.leave[0](steer(len(self.blocks), latents))
        return Context(self.leave[1](features).float(), features, affinity, coupling)


class Denoiser(nn.Module):
    """Predicts z_0 from z_t, as the backbone's mean plus a correction."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.config = config
        width = config.width
        self.style = _style_network(2 * len(TIME_FREQUENCIES), width)
        self.enter = nn.Linear(config.latent, width)
        kinds = [(SingleStreamBlock, CoupledFusionBlock)[index % 2] for index in range(config.denoiser_blocks)]
        self.blocks = nn.ModuleList(kind(config) for kind in kinds)
        self.trust = nn.Linear(width, 1)
        self.leave = nn.Linear(width, config.latent)
        for weight in (*self.leave.parameters(), *self.trust.parameters()):
            nn.init.zeros_(weight)

    def forward(self, noisy: Tensor, time: Tensor, context: Context) -> Tensor:
        """`noisy` [instances, tokens, latent] at `time` [instances], which is below 1."""
        time, mean = time[:, None, None], context.mean.detach()
        ratio = time / (1 - time)
        # The Wiener estimate of z_0 - mean, were its variance 1. It fades as noise grows, as the evidence does.
        innovation = (noisy / (1 - time) - mean) / (1 + ratio**2)
        phases = ratio[:, 0].log() * time.new_tensor(TIME_FREQUENCIES)
        style = self.style(torch.cat([phases.sin(), phases.cos()], 1))
        latents = (context.features + self.enter(3 * innovation)).to(style.dtype)
        own = _own_bias(self.config, 0, noisy.device)
        for block in self.blocks:
            bias = context.coupling if isinstance(block, CoupledFusionBlock) else own
            latents, _ = block(latents, latents[:, :0], style, bias)
        normed = functional.layer_norm(latents, latents.shape[-1:])
        clean: Tensor = mean + self.leave(normed) + self.trust(normed) * innovation
        return clean


class JRM(nn.Module):
    """Everything that a checkpoint holds."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.config = config
        self.vae = ShapeVAE(config)
        self.backbone = Backbone(config)
        self.denoiser = Denoiser(config)
        self.clutter = ClutterHead(config)
        self.adapter = Adapter(config, len(self.backbone.blocks) + 1) if config.conditions else None

    def read(
        self, observations: Observations, group: int, cues: Cues | None = None, least_affinity: float = 0.0
    ) -> Context:
        steering = [self.adapter(cues)] if self.adapter and cues else []
        return self.backbone.forward(observations, group, least_affinity, *steering)
