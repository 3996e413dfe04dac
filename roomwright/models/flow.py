"""Rectified flow: the straight path from a shape's latents at time 0 to noise at time 1."""

from collections.abc import Callable
from itertools import pairwise

import torch
from torch import Tensor


def noised(clean: Tensor, noise: Tensor, time: Tensor) -> Tensor:
    return torch.lerp(clean, noise, time.view(-1, *[1] * (clean.dim() - 1)))


def velocity(noisy: Tensor, clean: Tensor, time: float) -> Tensor:
    """clean - noise, which points towards the data: minus the path's derivative in time."""
    return (clean - noisy) / time


def training_times(count: int) -> Tensor:
    """Mostly pure noise and the rest close to it, since that is where the scan decides the shape."""
    return (3 * torch.rand(count)).clamp(max=1) ** 0.3


def sample(denoise: Callable[[Tensor, float], Tensor], noise: Tensor, steps: int) -> Tensor:
    """Euler steps from noise to data, shortest at first. One step gives the mean shape, whatever the noise."""
    latents = noise
    for time, following in pairwise([(1 - step / steps) ** 0.5 for step in range(steps + 1)]):
        latents = latents + (time - following) * velocity(latents, denoise(latents, time), time)
    return latents
