"""The joint reconstruction model: a diffusion transformer that denoises the shapes of a group together."""

from functools import lru_cache

import torch
from torch import Tensor, nn

from roomwright.models.adapter import Adapter, Steer
from roomwright.models.blocks import CoupledFusionBlock, DualStreamBlock, SingleStreamBlock, group_bias, own_bias
from roomwright.models.config import ModelConfig
from roomwright.models.cues import Cues
from roomwright.models.points import Observations, PointEncoder
from roomwright.models.vae import ShapeVAE


@lru_cache(maxsize=4)
def _biases(config: ModelConfig, conditions: int, group: int, device: torch.device) -> tuple[Tensor, Tensor]:
    with torch.inference_mode(False):
        return own_bias(config, conditions).to(device), group_bias(config, group).to(device)


class Denoiser(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.config = config
        width = config.width
        self.points = PointEncoder(config)
        self.style = nn.Sequential(nn.Linear(4 + 8, width), nn.SiLU(), nn.Linear(width, width), nn.SiLU())
        self.enter = nn.Linear(config.latent, width)
        self.places = nn.Parameter(0.2 * torch.randn(config.tokens, width))
        if config.coupling == "replace":
            kinds = [(SingleStreamBlock, CoupledFusionBlock)[index % 2] for index in range(config.single_blocks)]
        else:
            kinds = [SingleStreamBlock, CoupledFusionBlock] * config.single_blocks
        self.blocks = nn.ModuleList(kind(config) for kind in [*[DualStreamBlock] * config.dual_blocks, *kinds])
        self.leave = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, config.latent))

    def forward(
        self,
        noisy: Tensor,
        time: Tensor,
        observations: Observations,
        group: int,
        steer: Steer = lambda _, latents: latents,
    ) -> Tensor:
        """The clean latents of each instance. Every `group` instances in a row are coupled; `time` 1 is pure noise."""
        anchored, conditions = self.points(observations)
        phases = time[:, None] * time.new_tensor([1.5, 3, 6, 12])
        style = self.style(torch.cat([observations.proportions, phases.sin(), phases.cos()], 1))
        # The best linear guess at the clean latents: it fades to nothing at pure noise, which has nothing to tell.
        trust = ((1 - time) / ((1 - time) ** 2 + time**2))[:, None, None]
        entered = self.enter(trust * noisy)
        # Under mixed precision the tokens stay in the lower one, which halves the memory that each block moves.
        latents, conditions = (entered + anchored + self.places).to(entered.dtype), conditions.to(entered.dtype)
        own, shared = _biases(self.config, conditions.shape[1], group, noisy.device)
        for depth, block in enumerate(self.blocks):
            bias = shared if isinstance(block, CoupledFusionBlock) else own
            latents, conditions = block(steer(depth, latents), conditions, style, bias)
        clean: Tensor = self.leave(steer(len(self.blocks), latents))
        return clean


class JRM(nn.Module):
    """Everything that a checkpoint holds."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.config = config
        self.vae = ShapeVAE(config)
        self.denoiser = Denoiser(config)
        self.adapter = Adapter(config, len(self.denoiser.blocks) + 1) if config.conditions else None

    def denoise(self, noisy: Tensor, time: Tensor, observations: Observations, group: int, cues: Cues | None) -> Tensor:
        steering = [self.adapter(cues)] if self.adapter and cues else []
        return self.denoiser.forward(noisy, time, observations, group, *steering)
