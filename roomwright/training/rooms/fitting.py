"""Trains the room segmenter."""

import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from roomwright.models.segmenter import Prediction, Segmenter
from roomwright.models.voting import SHIPPED, save_segmenter
from roomwright.scans.rooms.classes import BACKGROUND, KINDS
from roomwright.training.muon import Muon
from roomwright.training.rooms.batches import Batch, random_batch
from roomwright.training.rooms.examples import Example
from roomwright.training.state import load_state, save_state

BATCH, WARM_UP, SAVE_EVERY = 6, 60, 200
# Each class's kind, where each class of the background is a kind of its own.
_KIND = torch.repeat_interleave(torch.tensor([1] * len(BACKGROUND) + [len(members) for members in KINDS.values()]))


def losses(predicted: Prediction, batch: Batch) -> dict[str, Tensor]:
    """A box's error along an axis is how far its two ends are out, over its true length there.

    exp(-sum of the errors on three perpendicular axes) is close to the boxes' IoU, and is what `quality` learns.
    """
    upright, boxed = batch.upright, batch.has_box
    logits, classes = predicted.logits[upright].flatten(0, 1), batch.classes[upright].flatten()
    kinds = logits.softmax(1) @ functional.one_hot(_KIND).float()
    out, true = (predicted.reach[boxed] - batch.reach[boxed]).abs(), batch.reach[boxed]
    errors = (out[:, :5] + out[:, 5:]) / (true[:, :5] + true[:, 5:] + 0.05)
    overlap = torch.zeros_like(predicted.quality)
    overlap[boxed] = torch.exp(-errors[:, :4].sum(1) / 2 - errors[:, 4]).detach()
    yaw, count = batch.yaw[boxed], boxed.sum() + 1

    def turn_loss(guess: Tensor, angle: Tensor) -> Tensor:
        return functional.smooth_l1_loss(
            guess[boxed], torch.stack([angle.cos(), angle.sin()], 1), reduction="sum", beta=0.3
        )

    quality = functional.binary_cross_entropy_with_logits(predicted.quality[boxed], overlap[boxed], reduction="sum")
    return {
        "class": 0.5 * functional.cross_entropy(logits, classes),
        "kind": 0.7 * functional.nll_loss((kinds + 1e-8).log(), _KIND[classes]),
        "box": 0.45 * torch.log1p(3 * errors).sum() / count,
        "quality": quality / count,
        "front": 0.15 * turn_loss(predicted.front, yaw) / count,
        "square": 0.4 * turn_loss(predicted.square, 4 * yaw) / count,
        # Upset scans are few, so each counts for more.
        "upright": 0.15
        * functional.softplus(predicted.upright * (1 - 2.0 * upright[:, None])).mean(1)
        @ (8 - 7.0 * upright)
        / len(upright),
    }


def fit(model: Segmenter, examples: Sequence[Example], folder: Path, steps: int, rate: float) -> None:
    """Trains for `steps`, or goes on with the run in `folder`. The rate holds, then falls to 0 over the last 60%."""
    model.to(memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    hidden = {p for name, p in model.named_parameters() if p.dim() > 1 and not name.startswith("output")}
    optimisers = [
        Muon([p for p in model.parameters() if p in hidden], 0.05, torch.float32),
        torch.optim.AdamW([p for p in model.parameters() if p not in hidden], betas=(0.9, 0.98), weight_decay=0),
    ]
    folder.mkdir(parents=True, exist_ok=True)
    state, size, totals = folder / "state.safetensors", f"segmenter {model.config.head}", Counter[str]()
    done = load_state(state, model, optimisers, size)["segmenter"] if state.exists() else 0
    for step in range(done + 1, steps + 1):
        batch = random_batch(examples, BATCH, np.random.default_rng([steps, step]))
        parts = losses(model(batch.voxels, batch.points), batch)
        model.zero_grad()
        torch.stack(list(parts.values())).sum().backward()  # type: ignore[no-untyped-call]
        torch.nn.utils.clip_grad_norm_(model.parameters(), 3.0)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = rate * min(step / WARM_UP, 1, (1.002 - step / steps) / 0.6)
            optimiser.step()
        totals.update({name: part.item() for name, part in parts.items()})
        if step % SAVE_EVERY == 0 or step == steps:
            means = ", ".join(f"{name} {total / (step - done):.3f}" for name, total in totals.items())
            print(f"step {step} of {steps}, {time.process_time():.0f} CPU seconds: {means}", flush=True)
            save_state(state, model, optimisers, size, {"segmenter": step})
            save_segmenter(model, folder / SHIPPED.name)
            totals, done = Counter[str](), step
