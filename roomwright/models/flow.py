"""Rectified flow: the straight path z_t = (1 - t) z_0 + t e from a shape's latents z_0 to Gaussian noise e.

The network predicts z_0 rather than the velocity. At t = 1 the best prediction is the mean shape given the scan, so
the first Euler step always goes towards that mean, and the later steps commit to one shape.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise

import torch
from torch import Tensor

# A part such as a leg is a change of length 5 to 15 in latent space, so whether it is there is settled while the
# noise-to-signal ratio t / (1 - t) falls from about 8 to 1. Training spends its effort there.
MEDIAN_LOG_RATIO, LOG_RATIO_DEVIATION = 0.9, 0.75


def noised(clean: Tensor, noise: Tensor, time: Tensor) -> Tensor:
    """z_t, for latents [batch, ...] and times [batch]."""
    return torch.lerp(clean, noise, time.view(-1, *[1] * (clean.dim() - 1)))


def velocity(noisy: Tensor, clean: Tensor, time: float) -> Tensor:
    """z_0 - e = (z_0 - z_t) / t, which points towards the data."""
    return (clean - noisy) / time


def training_times(count: int) -> Tensor:
    """Logit-normal times."""
    return torch.sigmoid(MEDIAN_LOG_RATIO + LOG_RATIO_DEVIATION * torch.randn(count))


def sample(denoise: Callable[[Tensor, float], Tensor], mean: Tensor, noise: Tensor, times: Sequence[float]) -> Tensor:
    """Euler steps from `noise` at t = 1 through the falling `times` to t = 0. With no times the result is `mean`.

    `denoise(z_t, t)` predicts z_0, and `mean` is that prediction at t = 1.
    """
    latents = noise
    for time, following in pairwise([1.0, *times, 0.0]):
        clean = mean if time == 1 else denoise(latents, time)
        latents = latents + (time - following) * velocity(latents, clean, time)
    return latents
