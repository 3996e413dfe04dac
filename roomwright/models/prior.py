"""The trained model as a shape prior: points and hints in, distance fields out."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from roomwright.errors import Refusal
from roomwright.models import flow
from roomwright.models.checkpoint import SHIPPED, load_model
from roomwright.models.cues import Cues
from roomwright.models.jrm import JRM
from roomwright.models.points import Observations
from roomwright.scans.field import Field
from roomwright.scans.frame import FALLOFF, Array, Frame, thinned
from roomwright.scans.hints import Hints, View

WIDEST_PADDING, NARROWEST_PADDING = 0.25, 0.15
MOST_POINTS = 6000
LEAST_CONTRAST = 3


def _flipped(frame: Frame) -> Frame:
    """The same box with x running the other way."""
    swap = np.array([True, False, False])
    return replace(frame, low=np.where(swap, frame.high, frame.low), high=np.where(swap, frame.low, frame.high))


def _resampled(values: Array, source: Frame, target: Frame, side: int) -> tuple[Array, Array]:
    """Values in one frame at the voxels of another with the same yaw, each times its weight, and those weights."""
    count, weights = len(values), np.ones((), np.float32)
    centres = target.low + (np.arange(side)[:, None] + 0.5) / side * (target.high - target.low)
    for places in ((centres - source.low) / (source.high - source.low) * count - 0.5).T:
        blend = (1 - np.abs(places[:, None] - np.arange(count))).clip(0).astype(np.float32)
        values, weights = np.tensordot(values, blend, (0, 1)), np.multiply.outer(weights, blend.sum(1))
    return values, weights


class ModelPrior:
    """Guesses differ in their frames' padding and handedness, which averages out the seams between tokens."""

    def __init__(self, model: JRM, seed: int = 0, steps: int = 1, hints: Sequence[Hints] = ()) -> None:
        self.model, self.seed, self.steps, self.hints = model, seed, steps, hints
        self.device = next(model.parameters()).device

    def given(self, hints: Sequence[Hints]) -> "ModelPrior":
        return ModelPrior(self.model, self.seed, self.steps, hints if any(each.for_model for each in hints) else ())

    @torch.inference_mode()
    def recognises(self, points: Array, view: View) -> bool:
        """Whether a close-up seems to show the object that these points lie on, and where they lie."""
        # The model takes a blank picture for an object that is wholly hidden.
        if not len(shown := view.pixels[view.pixels[..., 3] == 255]) or shown.std(0).max() < LEAST_CONTRAST:
            return False
        cues = Cues.of([Hints([view])], [points], [Frame.around(points, 0, WIDEST_PADDING)]).to(self.device)
        return bool(self.model.adapter and self.model.adapter.outlines(cues).belongs > 0)

    def _denoise(self, observations: Observations, cues: Cues | None, latents: Tensor, time: float) -> Tensor:
        return self.model.denoise(latents, latents.new_full((len(latents),), time), observations, len(latents), cues)

    def _guess(self, scans: Sequence[Array], frames: Sequence[Frame], rng: np.random.Generator) -> Array:
        config = self.model.config
        noise = torch.from_numpy(rng.standard_normal((len(scans), config.tokens, config.latent), np.float32))
        cues = Cues.of(self.hints, scans, frames).to(self.device) if self.hints else None
        denoise = partial(self._denoise, Observations.of(scans, frames).to(self.device), cues)
        with torch.inference_mode():
            return self.model.vae.decode(flow.sample(denoise, noise.to(self.device), self.steps)).cpu().numpy()

    def complete(self, scans: Sequence[Array], yaws: Sequence[float], guesses: int) -> list[Field]:
        rng, side = np.random.default_rng(self.seed), 16 * self.model.config.resolution // 9
        scans = [thinned(points, MOST_POINTS) for points in scans]
        widest = [Frame.around(points, yaw, WIDEST_PADDING) for points, yaw in zip(scans, yaws, strict=True)]
        # Where no guess reaches, space is empty.
        totals = np.full((len(scans), 2, side, side, side), 1e-3, np.float32)
        for index in range(guesses):
            padding = WIDEST_PADDING + (NARROWEST_PADDING - WIDEST_PADDING) * (index + rng.random() / 2) / guesses
            frames = [Frame.around(points, yaw, padding) for points, yaw in zip(scans, yaws, strict=True)]
            frames = [_flipped(frame) for frame in frames] if index % 2 else frames
            for total, values, *boxes in zip(totals, self._guess(scans, frames, rng), frames, widest, strict=True):
                total += _resampled(values, boxes[0], boxes[1], side)
        return [
            Field(frame, FALLOFF * frame.size * (values / weights).clip(-1, 1))
            for frame, (values, weights) in zip(widest, totals, strict=True)
        ]


@lru_cache(maxsize=2)
def _model_on(path: Path, modified: int, device: str) -> JRM:
    return load_model(path).to(device)


def load_prior(checkpoint: Path | None = None, device: str = "auto", seed: int = 0) -> ModelPrior:
    """The shipped model or another checkpoint, read once for as long as the file stays the same."""
    path = checkpoint or SHIPPED
    if device == "auto":
        device = "cuda" if torch.cuda.is_available() else "cpu"
    elif device.startswith("cuda") and not torch.cuda.is_available():
        raise Refusal(f"The server was started with --device {device}, and torch finds no CUDA device. Use cpu.")
    return ModelPrior(_model_on(path, path.stat().st_mtime_ns if path.exists() else 0, device), seed)
