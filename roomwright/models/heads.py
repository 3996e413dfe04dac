"""Two small classifiers on the backbone's tokens: which instances are alike, and which points are clutter."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from roomwright.models.config import ModelConfig
from roomwright.models.points import Observations

AFFINITY_WIDTH, CLUTTER_CHANNELS, CLUTTER_SUBCELLS = 24, 4, 4


def _classifier(inputs: int, width: int) -> nn.Sequential:
    """An MLP that starts by giving 0, so that an untrained head changes nothing."""
    last = nn.Linear(width, 1)
    nn.init.zeros_(last.weight)
    nn.init.zeros_(last.bias)
    return nn.Sequential(nn.Linear(inputs, width), nn.GELU(), nn.Linear(width, width), nn.GELU(), last)


class AffinityHead(nn.Module):
    """The log odds that two instances are of one design. Coupled attention is shut between those that are not."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.describe = nn.Sequential(nn.LayerNorm(config.width), nn.Linear(config.width, AFFINITY_WIDTH))
        self.compare = nn.Linear(2 * AFFINITY_WIDTH, AFFINITY_WIDTH)
        self.decide = _classifier(2 * AFFINITY_WIDTH + 8, 64)

    def forward(self, tokens: Tensor, proportions: Tensor) -> Tensor:
        """Symmetric logits [instances, instances], from tokens [instances, n, width] and frames' shapes."""
        described = self.describe(tokens)
        first, second = described[:, None], described[None]
        by_place = functional.gelu(self.compare(torch.cat([(first - second).abs(), first * second], -1)))
        overall = described.mean(1)
        log_sides = torch.cat([proportions[:, :3] + proportions[:, 3:], proportions[:, 3:]], 1)
        features = [
            by_place.mean(2),
            (overall[:, None] - overall).abs(),
            (8 * (log_sides[:, None] - log_sides).abs()).tanh(),
            (proportions[:, None] + proportions) / 2,
        ]
        logits: Tensor = self.decide(torch.cat(features, -1))[..., 0].float()
        return logits


class ClutterHead(nn.Module):
    """The log odds that a point is not on the object: a scrap of wall, floor or neighbour, or something left on it."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.cells = config.cells
        self.spread = nn.Linear(config.width, CLUTTER_SUBCELLS**3 * CLUTTER_CHANNELS)
        self.decide = _classifier(CLUTTER_CHANNELS + 4, 32)

    def forward(self, features: Tensor, fields: Tensor, observations: Observations) -> Tensor:
        """A logit for each point. It corrects the plain rule that points far outside the mean field are clutter."""
        cells, sub = self.cells, CLUTTER_SUBCELLS
        grids = self.spread(features).float().view(-1, cells, cells, cells, sub, sub, sub, CLUTTER_CHANNELS)
        grids = grids.permute(0, 7, 1, 4, 2, 5, 3, 6).reshape(-1, CLUTTER_CHANNELS, *[cells * sub] * 3)
        distance = observations.sample(fields[:, None].float())
        inputs = torch.cat([observations.sample(grids), 2 * distance, (4 * observations.points - 2).abs() - 1], 1)
        logits: Tensor = (6 * (distance - 0.85) + 3 * self.decide(inputs))[:, 0]
        return logits
