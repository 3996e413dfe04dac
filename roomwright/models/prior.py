"""The trained networks as a shape prior: points and hints in, distance fields out."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from roomwright.errors import Refusal
from roomwright.models import flow
from roomwright.models.checkpoint import SHIPPED, load_model, load_refiner, refiner_beside
from roomwright.models.cues import Cues
from roomwright.models.jrm import JRM, Context
from roomwright.models.points import Observations
from roomwright.models.refiner import BAND_VOXELS, STRIDE, Refiner, point_density
from roomwright.scans.config import CLEANING, SAMPLING, Sampling
from roomwright.scans.field import Field, Generated, Observed
from roomwright.scans.frame import FALLOFF, QUARTER, Array, Frame, thinned
from roomwright.scans.hints import Hints, View

LEAST_CONTRAST = 3


def _frame(points: Array, yaw: float, padding: float, mirror_axes: Sequence[int] = (), flipped: bool = False) -> Frame:
    """The frame of a scan, centred on its mirror planes, and with x running the other way if `flipped`."""
    frame = Frame.around(points, yaw, padding)
    low, high = frame.low.copy(), frame.high.copy()
    for axis in mirror_axes:
        high[axis] = max(high[axis], -low[axis])
        low[axis] = -high[axis]
    if flipped:
        low[0], high[0] = high[0], low[0]
    return replace(frame, low=low, high=high)


def _resampled(values: Array, source: Frame, target: Frame, side: int) -> Array:
    """A field from -1 to 1 in one frame, at side³ voxels of another with the same yaw. Beyond the first it is 1."""
    count, emptiness = len(values), 1 - values
    centres = target.low + (np.arange(side)[:, None] + 0.5) / side * (target.high - target.low)
    for places in ((centres - source.low) / (source.high - source.low) * count - 0.5).T:
        blend = (1 - np.abs(places[:, None] - np.arange(count))).clip(0).astype(np.float32)
        emptiness = np.tensordot(emptiness, blend, (0, 1))
    return 1 - emptiness


def _as_field(values: Array, frame: Frame) -> Field:
    return Field(frame, FALLOFF * frame.size * values.clip(-1, 1))


def _unturned(field: Field, quarters: int) -> Field:
    """A field whose frame has a yaw of this many quarter turns, in the same box with a yaw of 0."""
    corners = field.frame.to_world(np.array([[0.0, 0, 0], [1, 1, 1]]))
    frame = Frame(0.0, corners.min(0), corners.max(0), field.frame.size)
    return Field(frame, np.ascontiguousarray(np.rot90(field.distances, quarters)))


class ModelPrior:
    """A scan is read in several frames that differ in padding and handedness, which hides the seams between tokens."""

    def __init__(self, model: JRM, refiner: Refiner, seed: int = 0) -> None:
        self.model, self.refiner, self.seed = model, refiner, seed
        self.device = next(model.parameters()).device

    @torch.inference_mode()
    def recognises(self, points: Array, view: View) -> bool:
        """Whether a close-up seems to show the object that these points lie on, and where they lie."""
        # The model takes a blank picture for an object that is wholly hidden.
        if not len(shown := view.pixels[view.pixels[..., 3] == 255]) or shown.std(0).max() < LEAST_CONTRAST:
            return False
        cues = Cues.of([Hints([view])], [points], [Frame.around(points, 0, SAMPLING.widest_padding)]).to(self.device)
        return bool(self.model.adapter and self.model.adapter.outlines(cues).belongs > 0)

    @torch.inference_mode()
    def guess(self, points: Array, yaw: float) -> tuple[Field, Array]:
        frames = [_frame(points, yaw, SAMPLING.widest_padding), _frame(points, yaw, 0.19, flipped=True)]
        seen = Observations.of([thinned(points, CLEANING.most_points)] * 2, frames).to(self.device)
        context = self.model.read(seen, 1)
        values = self.model.vae.decode(context.mean)
        logits = self.model.clutter(context.features, values, Observations.of([points] * 2, frames).to(self.device))
        side = self.model.config.resolution * 7 // 6
        fields = [_resampled(*each, frames[0], side) for each in zip(values.cpu().numpy(), frames, strict=True)]
        return _as_field(np.mean(fields, 0), frames[0]), logits.view(2, -1).sigmoid().mean(0).cpu().numpy()

    @torch.inference_mode()
    def affinity(self, pair: Sequence[Array], yaw: float) -> float:
        scans = [thinned(points, CLEANING.most_points) for points in pair]
        seen = Observations.of(scans, [_frame(points, yaw, 0.19) for points in scans]).to(self.device)
        return float(self.model.read(seen, 1).affinity[0, 1])

    def _symmetrised(self, latents: Tensor, mirror_axes: Sequence[Sequence[int]]) -> Tensor:
        """Each instance's latents, made those of its field's mean with its mirror images."""
        if not (which := [index for index, axes in enumerate(mirror_axes) if axes]):
            return latents
        fields = self.model.vae.decode(latents[which])
        for field, index in zip(fields, which, strict=True):
            for axis in mirror_axes[index]:
                field.copy_((field + field.flip(axis)) / 2)
        latents[which] = self.model.vae.encode(fields)[0]
        return latents

    def _read(self, subjects: Sequence[Observed], frames: Sequence[Frame], sampling: Sampling) -> Context:
        scans, hints = [subject.points for subject in subjects], [subject.hints for subject in subjects]
        cues = Cues.of(hints, scans, frames).to(self.device) if any(each.for_model for each in hints) else None
        seen = Observations.of(scans, frames).to(self.device)
        return self.model.read(seen, len(scans) if sampling.coupled else 1, cues, sampling.least_affinity)

    def _sample(self, subjects: Sequence[Observed], context: Context, noise: Tensor, sampling: Sampling) -> Tensor:
        def denoise(noisy: Tensor, time: float) -> Tensor:
            clean = self.model.denoiser(noisy, noisy.new_full((len(noisy),), time), context)
            return self._symmetrised(clean, [subject.mirror_axes for subject in subjects])

        return flow.sample(denoise, context.mean, noise.to(self.device).expand_as(context.mean), sampling.times)

    @torch.inference_mode()
    def generate(self, subjects: Sequence[Observed], sampling: Sampling) -> list[Generated]:
        """Each sample is drawn in one frame. What it adds to that frame's mean is added to the mean of all frames."""
        rng, side = np.random.default_rng(self.seed), self.model.config.resolution * 4 // 3
        # From here on, mirror axes are those of the turned frames.
        subjects = [
            Observed(thinned(points, CLEANING.most_points), tuple((axis + turns) % 2 for axis in axes), turns, hints)
            for points, axes, turns, hints in subjects
        ]
        framings = [
            [
                _frame(each.points, each.quarters * QUARTER, padding, each.mirror_axes, index % 2 == 1)
                for each in subjects
            ]
            for index, padding in enumerate(
                np.linspace(sampling.widest_padding, sampling.narrowest_padding, sampling.frames)
            )
        ]

        def decoded(latents: Tensor, framing: int) -> Array:
            """Fields [subjects, x, y, z] in the first framing."""
            fields = zip(self.model.vae.decode(latents).cpu().numpy(), framings[framing], framings[0], strict=True)
            return np.array([_resampled(*each, side) for each in fields])

        contexts = [self._read(subjects, frames, sampling) for frames in framings]
        means = [decoded(context.mean, framing) for framing, context in enumerate(contexts)]
        drawn = [np.mean(means, 0)]
        for index in range(sampling.samples if sampling.times else 0):
            framing = index % sampling.frames
            # Every subject has the same noise whatever its company, so that a partner changes only what coupling does.
            noise = torch.from_numpy(rng.standard_normal(contexts[0].mean.shape[1:], np.float32))
            sample = self._sample(subjects, contexts[framing], sampling.temperature * noise, sampling)
            drawn.append(drawn[0] + decoded(sample, framing) - means[framing])
        fields = [
            [_unturned(_as_field(values[number], frame), subjects[number].quarters) for values in drawn]
            for number, frame in enumerate(framings[0])
        ]
        return [Generated(mean, samples) for mean, *samples in fields]

    @torch.inference_mode()
    def refine(self, coarse: Array, places: Array) -> Array:
        x, y, z = coarse.shape
        padding = (0, -z % STRIDE, 0, -y % STRIDE, 0, -x % STRIDE)
        padded = functional.pad(torch.from_numpy(coarse).float(), padding, value=1.0).to(self.device)
        density = point_density(places, tuple(padded.shape)).to(self.device)
        fine: Array = self.refiner(padded[None], density[None])[0, :x, :y, :z].cpu().numpy()
        return BAND_VOXELS * fine


@lru_cache(maxsize=2)
def _networks(path: Path, refiner: Path, modified: tuple[int, ...], device: str) -> tuple[JRM, Refiner]:
    return load_model(path).to(device), load_refiner(refiner).to(device)


def load_prior(checkpoint: Path | None = None, device: str = "auto", seed: int = 0) -> ModelPrior:
    """The shipped model or another checkpoint, read once for as long as its files stay the same."""
    paths = checkpoint or SHIPPED, refiner_beside(checkpoint or SHIPPED)
    if device == "auto":
        device = "cuda" if torch.cuda.is_available() else "cpu"
    elif device.startswith("cuda") and not torch.cuda.is_available():
        raise Refusal(f"The server was started with --device {device}, and torch finds no CUDA device. Use cpu.")
    modified = tuple(path.stat().st_mtime_ns for path in paths if path.exists())
    return ModelPrior(*_networks(*paths, modified, device), seed)
