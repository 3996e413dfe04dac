"""The VAE between a distance field [batch, x, y, z] and a set of latent tokens [batch, tokens, latent]."""

import torch
from torch import Tensor, nn

from roomwright.models.config import ModelConfig
from roomwright.models.points import patches


class _Coder(nn.Module):
    """A linear map of each token, corrected by an MLP with any number of transformer layers in its middle."""

    def __init__(self, config: ModelConfig, inputs: int, outputs: int, layers: int) -> None:
        super().__init__()
        width = config.vae_width
        self.direct = nn.Linear(inputs, outputs)
        self.enter, self.leave = nn.Linear(inputs, width), nn.Linear(width, outputs)
        self.places = nn.Parameter(0.02 * torch.randn(config.tokens, width)) if layers else None
        self.layers = nn.Sequential(
            *(
                nn.TransformerEncoderLayer(width, config.vae_heads, 4 * width, 0, batch_first=True, norm_first=True)
                for _ in range(layers)
            )
        )

    def forward(self, tokens: Tensor) -> Tensor:
        hidden = self.enter(tokens)
        if self.places is not None:
            hidden = self.layers(hidden + self.places)
        coded: Tensor = self.direct(tokens) + self.leave(nn.functional.gelu(hidden))
        return coded


class ShapeVAE(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.config = config
        self.encoder = _Coder(config, config.patch**3, 2 * config.latent, config.vae_encoder_layers)
        self.decoder = _Coder(config, config.latent, config.patch**3, config.vae_decoder_layers)

    def encode(self, field: Tensor) -> tuple[Tensor, Tensor]:
        """The posterior's mean and log variance. Empty space, where the field is 1, is the origin."""
        mean, log_variance = self.encoder(patches(1 - field[..., None], self.config.patch)).chunk(2, -1)
        return mean, log_variance.clamp(-12, 8) - 4

    def decode(self, latents: Tensor) -> Tensor:
        cells, patch = self.config.cells, self.config.patch
        cubes: Tensor = self.decoder(latents).view(-1, cells, cells, cells, patch, patch, patch)
        return 1 - cubes.permute(0, 1, 4, 2, 5, 3, 6).reshape(-1, *[self.config.resolution] * 3)

    def forward(self, field: Tensor) -> tuple[Tensor, Tensor]:
        """The field rebuilt from a sample of its posterior, and the posterior's divergence from a unit normal."""
        mean, log_variance = self.encode(field)
        rebuilt = self.decode(mean + torch.randn_like(mean) * (log_variance / 2).exp())
        return rebuilt, (mean**2 + log_variance.exp() - 1 - log_variance).mean() / 2
