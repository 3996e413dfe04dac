"""The transformer's blocks. Latents are [instances, tokens, width], with a group's instances next to each other."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from roomwright.models.config import ModelConfig

# Attention logits fall by these amounts for each squared cell of distance along x, y and z. Within an instance three
# heads in four look along a line, where mirror images and the rest of a leg or panel lie; the fourth looks everywhere.
OWN_FOCUS = [(0.0, 2.0, 2.0), (2.0, 0.0, 2.0), (2.0, 2.0, 0.0), (0.05, 0.05, 0.05)]
GROUP_FOCUS = [(2.5, 2.5, 4.0), (1.0, 1.0, 3.0), (0.0, 1.5, 3.0), (0.1, 0.1, 0.1)]
# Coupled heads mostly prefer the other instances, and fall back on their own in a group of one.
GROUP_SELF_PENALTY = [5.0, 5.0, 2.0, 0.0]
# Attention logits between two instances fall by this much for each unit of log odds against their being alike.
GATE_GAIN = 5.0
CONDITION_PENALTY = [5.0, 5.0, 5.0, 0.0]


def _per_head(values: list[float], config: ModelConfig) -> Tensor:
    return torch.tensor(values).repeat(config.heads // 4)[:, None, None]


def _distance_bias(config: ModelConfig, focus: list[tuple[float, float, float]]) -> Tensor:
    cells = torch.cartesian_prod(*[torch.arange(float(config.cells))] * 3)
    bias = -((cells[:, None] - cells) ** 2) @ torch.tensor(focus).T
    return bias.clamp(min=-16).permute(2, 0, 1).repeat(config.heads // 4, 1, 1)


def own_bias(config: ModelConfig, conditions: int) -> Tensor:
    """[1, heads, n, n] over one instance's latents followed by its condition tokens."""
    bias = functional.pad(_distance_bias(config, OWN_FOCUS), (0, conditions, 0, conditions))
    bias[:, : config.tokens, config.tokens :] -= _per_head(CONDITION_PENALTY, config)
    return bias[None]


def group_bias(config: ModelConfig, group: int) -> Tensor:
    """[1, heads, n, n] over the latents of a group's instances, one after another."""
    same = torch.kron(torch.eye(group), torch.ones(config.tokens, config.tokens))
    bias = _distance_bias(config, GROUP_FOCUS).repeat(1, group, group)
    return (bias - same * _per_head(GROUP_SELF_PENALTY, config))[None]


def gated(bias: Tensor, affinity: Tensor, group: int) -> Tensor:
    """`group_bias` for each group, lowered between instances whose `affinity` [instances, instances] is negative."""
    if group == 1:
        return bias
    within = affinity.view(-1, group, len(affinity) // group, group).diagonal(dim1=0, dim2=2).permute(2, 0, 1)
    gates = (GATE_GAIN * within.clamp(-10, 0)) * (1 - torch.eye(group, device=bias.device))
    tokens = bias.shape[-1] // group
    return bias + gates.repeat_interleave(tokens, 1).repeat_interleave(tokens, 2)[:, None]


def attend(qkv: Tensor, heads: int, bias: Tensor) -> Tensor:
    query, key, value = torch.unflatten(qkv, -1, (3, heads, -1)).permute(2, 0, 3, 1, 4).unbind()
    bias = bias.to(query.dtype)
    if qkv.is_cuda or query.dtype == torch.float32:
        return functional.scaled_dot_product_attention(query, key, value, bias).transpose(1, 2).flatten(2)
    # In bfloat16 on a CPU, torch's fused backward pass is three times slower than this, which stays in the cache.
    attended = [
        torch.baddbmm(own, queries, keys.mT, alpha=query.shape[-1] ** -0.5).softmax(-1) @ values
        for queries, keys, values, own in zip(query, key, value, bias.expand(len(query), -1, -1, -1), strict=True)
    ]
    return torch.stack(attended).transpose(1, 2).flatten(2)


class Stream(nn.Module):
    """One set of weights on either side of an attention, with the MLP run beside it.

    Latent tokens lie on a grid, so a stream that carries them also convolves a few channels over it.
    """

    def __init__(self, config: ModelConfig, *, on_grid: bool = True) -> None:
        super().__init__()
        width, inner, local = config.width, config.heads * config.head_width, config.local_width * on_grid
        self.cells = config.cells
        self.modulation = nn.Linear(width, 3 * width)
        self.qkv, self.mlp = nn.Linear(width, 3 * inner), nn.Linear(width, config.mlp_width)
        self.from_attention, self.from_mlp = nn.Linear(inner, width), nn.Linear(config.mlp_width, width, bias=False)
        self.local = (
            nn.ModuleList([nn.Linear(width, local), nn.Conv3d(local, local, 3, padding=1), nn.Linear(local, width)])
            if on_grid
            else None
        )
        nn.init.zeros_(self.modulation.weight)
        nn.init.zeros_(self.modulation.bias)

    def read(self, tokens: Tensor, style: Tensor) -> tuple[Tensor, Tensor]:
        """The tokens normalised and modulated, and the gate on what is written back."""
        shift, scale, gate = self.modulation(style)[:, None].chunk(3, -1)
        return torch.addcmul(shift, functional.layer_norm(tokens, tokens.shape[-1:]), 1 + scale), 0.5 + gate

    def update(self, normed: Tensor, attended: Tensor) -> Tensor:
        change: Tensor = self.from_attention(attended) + self.from_mlp(functional.relu(self.mlp(normed), inplace=True))
        if self.local is None:
            return change
        narrow, convolve, widen = self.local
        grid = narrow(normed)[:, : self.cells**3].contiguous().unflatten(1, [self.cells] * 3).permute(0, 4, 1, 2, 3)
        mixed = functional.relu(convolve(grid)).permute(0, 2, 3, 4, 1).flatten(1, 3)
        return torch.add(change, widen(functional.pad(mixed, (0, 0, 0, normed.shape[1] - self.cells**3))))


class DualStreamBlock(nn.Module):
    """Latents and conditions attend to each other, each through weights of its own."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.heads = config.heads
        self.latents, self.conditions = Stream(config), Stream(config, on_grid=False)

    def forward(self, latents: Tensor, conditions: Tensor, style: Tensor, bias: Tensor) -> tuple[Tensor, Tensor]:
        shape, shape_gate = self.latents.read(latents, style)
        seen, seen_gate = self.conditions.read(conditions, style)
        attended = attend(torch.cat([self.latents.qkv(shape), self.conditions.qkv(seen)], 1), self.heads, bias)
        to_shape, to_seen = attended.split_with_sizes([shape.shape[1], seen.shape[1]], 1)
        return (
            torch.addcmul(latents, shape_gate, self.latents.update(shape, to_shape)),
            torch.addcmul(conditions, seen_gate, self.conditions.update(seen, to_seen)),
        )


class SingleStreamBlock(nn.Module):
    """One instance's latents and conditions as one sequence."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.heads = config.heads
        self.stream = Stream(config)

    def transform(self, tokens: Tensor, style: Tensor, bias: Tensor) -> Tensor:
        """Attention runs over as many tokens as `bias` spans, which may be those of several instances."""
        normed, gate = self.stream.read(tokens, style)
        qkv = self.stream.qkv(normed)
        attended = attend(qkv.view(-1, bias.shape[-1], qkv.shape[-1]), self.heads, bias)
        return torch.addcmul(tokens, gate, self.stream.update(normed, attended.reshape(*tokens.shape[:2], -1)))

    def forward(self, latents: Tensor, conditions: Tensor, style: Tensor, bias: Tensor) -> tuple[Tensor, Tensor]:
        tokens = self.transform(torch.cat([latents, conditions], 1), style, bias)
        latents, conditions = tokens.split_with_sizes([latents.shape[1], conditions.shape[1]], 1)
        return latents, conditions


class CoupledFusionBlock(SingleStreamBlock):
    """The latents of a whole group as one sequence. Conditions stay out, so each instance answers to its own scan."""

    def forward(self, latents: Tensor, conditions: Tensor, style: Tensor, bias: Tensor) -> tuple[Tensor, Tensor]:
        return self.transform(latents, style, bias), conditions
