"""The stages of training: the VAE, single objects, pairs, the conditions, and the refiner."""

import copy
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import distributed, nn
from torch.utils.data import DataLoader, Dataset

from roomwright.errors import Refusal, refuse_if
from roomwright.models.checkpoint import SHIPPED_REFINER, save_model
from roomwright.models.config import ModelConfig
from roomwright.models.jrm import JRM
from roomwright.models.refiner import Refiner
from roomwright.training.batches import Batch, BatchMaker
from roomwright.training.crops import CropBatch, CropBatchMaker, refiner_loss
from roomwright.training.cued_batches import CuedBatch, CuedBatchMaker
from roomwright.training.losses import Terms, outline_loss, shape_loss, vae_loss
from roomwright.training.muon import Muon
from roomwright.training.shapes import Album, Shape
from roomwright.training.state import load_state, save_state

STAGES = ("vae", "single", "joint", "outlines", "conditions", "refine")
REPORT_EVERY = 50
# Matrices that scale or classify, which Muon's steps of a fixed size do not suit.
ADAM_ONLY = ("modulation", "style", "trust", "decide.4")


@dataclass(frozen=True)
class Recipe:
    vae: int = field(default=600, metadata={"help": "steps of the VAE stage"})
    single: int = field(default=3000, metadata={"help": "steps on single objects"})
    joint: int = field(default=7000, metadata={"help": "steps on pairs"})
    outlines: int = field(default=0, metadata={"help": "steps on finding the object in photographs"})
    conditions: int = field(default=0, metadata={"help": "steps on steering by photographs and descriptions"})
    refine: int = field(default=3000, metadata={"help": "steps of the refiner, which gives the fine field"})
    batch: int = field(default=16, metadata={"help": "instances a step, on each process"})
    rate: float = field(default=5e-3, metadata={"help": "the highest learning rate"})
    negative_share: float = field(default=0.25, metadata={"help": "the share of pairs that are of different pieces"})
    minutes: float = field(default=0, metadata={"help": "save and stop after this long, to be resumed; 0 for never"})
    seed: int = field(default=0, metadata={"help": "for the weights and the scans"})
    bfloat16: bool = field(default=False, metadata={"help": "mixed precision on a CPU too, as always on CUDA"})
    workers: int = field(default=0, metadata={"help": "extra processes that simulate scans"})

    def __post_init__(self) -> None:
        refuse_if(f"{name} is {value}; it cannot be negative." for name, value in vars(self).items() if not value >= 0)
        if self.batch < 2 or self.negative_share > 1:
            raise Refusal("batch must be at least 2, and negative_share at most 1.")
        if self.outlines and not self.conditions:
            raise Refusal("outlines serve only the conditions stage; give that some steps too.")

    def rate_at(self, stage: str, step: int) -> float:
        """The single and joint stages share one schedule: a warm-up, a plateau, and a fall to nothing."""
        total: int = self.single + self.joint if stage in ("single", "joint") else getattr(self, stage)
        done = step + self.single * (stage == "joint")
        peak = self.rate * (2 if stage == "vae" else 1)
        return peak * min((done + 1) / min(60, total), 1, (1 - done / total) / 0.6)


class Start(NamedTuple):
    """What a run begins from: a size or a trained model, and perhaps a trained refiner."""

    model: ModelConfig | JRM
    refiner: Refiner | None = None


class _Batches(Dataset[Batch]):
    """A step's batch depends only on the seed, stage, step and process, so a resumed run sees the same data."""

    def __init__(self, maker: BatchMaker, recipe: Recipe, stage: str, rank: int) -> None:
        self.maker, self.recipe, self.stage, self.rank = maker, recipe, stage, rank

    def __getitem__(self, step: int) -> Batch:
        rng = np.random.default_rng([self.recipe.seed, STAGES.index(self.stage), step, self.rank])
        # Every third joint step is of single objects, so that a group of one stays as good as it was.
        paired = {"joint": step % 3 > 0, "conditions": step % 3 == 0}.get(self.stage, False)
        return self.maker.batch(self.recipe.batch, 1 + paired, rng)


@contextmanager
def _process() -> Iterator[tuple[int, torch.device]]:
    """This process's rank and device, joined to the others if torchrun started it."""
    cuda = torch.cuda.is_available()
    device = torch.device(f"cuda:{os.environ.get('LOCAL_RANK', 0)}" if cuda else "cpu")
    if "RANK" not in os.environ:
        yield 0, device
        return
    if cuda:
        torch.cuda.set_device(device)
    distributed.init_process_group("nccl" if cuda else "gloo")
    try:
        yield distributed.get_rank(), device
    finally:
        distributed.destroy_process_group()


@contextmanager
def _without_denormals() -> Iterator[None]:
    """Gated attention underflows, and denormal numbers are slow. scipy's k-d trees need them, so they come back."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


def _starting_model(start: ModelConfig | JRM, recipe: Recipe) -> JRM:
    """An adapter suits only the backbone that it was trained on, so it is dropped unless it is to be trained too."""
    model = JRM(replace(start.config if isinstance(start, JRM) else start, conditions=recipe.conditions > 0))
    if isinstance(start, JRM):
        model.load_state_dict(start.state_dict(), strict=False)
    return model


class Trainer:
    """A model, its running average and its optimisers, saved in and resumed from `folder`."""

    def __init__(self, start: Start, recipe: Recipe, folder: Path, rank: int, device: torch.device) -> None:
        self.recipe, self.folder, self.rank, self.device = recipe, folder, rank, device
        self.deadline = time.monotonic() + 60 * (recipe.minutes or np.inf)
        self.mixed = recipe.bfloat16 or device.type == "cuda"
        torch.manual_seed(recipe.seed)
        self.model, self.refiner = _starting_model(start.model, recipe), start.refiner or Refiner()
        self.networks = nn.ModuleList([self.model, self.refiner]).to(device).train()
        self.average, self.average_refiner = copy.deepcopy(self.model), copy.deepcopy(self.refiner)
        self.averages = nn.ModuleList([self.average, self.average_refiner])
        named = dict(self.networks.named_parameters())
        hidden = {name for name, weight in named.items() if weight.dim() > 1 and not name.endswith("places")}
        hidden -= {name for name in named if any(part in name for part in ADAM_ONLY)}
        self.optimisers: list[torch.optim.Optimizer] = [
            Muon([named[name] for name in sorted(hidden)], 0.05, torch.bfloat16 if self.mixed else torch.float32),
            torch.optim.AdamW([named[name] for name in sorted(set(named) - hidden)], betas=(0.9, 0.99), fused=True),
        ]
        self.done = dict.fromkeys(STAGES, 0)
        self._both, self._state = nn.ModuleList([self.networks, self.averages]), folder / "state.safetensors"
        if self._state.exists():
            self.done = load_state(self._state, self._both, self.optimisers, repr(self.model.config))

    def _save(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        save_state(self._state, self._both, self.optimisers, repr(self.model.config), self.done)
        save_model(self.average, self.folder / "jrm.safetensors")
        if self.done["refine"]:
            save_model(self.average_refiner, self.folder / SHIPPED_REFINER.name)

    def _loss(self, stage: str, batch: Batch) -> Terms:
        if isinstance(batch, CropBatch):
            return refiner_loss(self.average, self.refiner, batch, self.device)
        if isinstance(batch, CuedBatch) and stage == "outlines":
            return outline_loss(self.model, batch, self.device)
        return (vae_loss if stage == "vae" else shape_loss)(self.model, batch, self.device)

    @_without_denormals()
    def _step(self, stage: str, batch: Batch) -> dict[str, float]:
        step = self.done[stage]
        torch.manual_seed(hash((self.recipe.seed, STAGES.index(stage), step, self.rank)))
        self.networks.zero_grad()
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.mixed):
            terms = self._loss(stage, batch)
        torch.autograd.backward(torch.stack(list(terms.values())).sum())
        if distributed.is_initialized():
            _average_gradients(self.networks)
        nn.utils.clip_grad_norm_(self.networks.parameters(), 1.0)
        for optimiser in self.optimisers:
            optimiser.param_groups[0]["lr"] = self.recipe.rate_at(stage, step)
            optimiser.step()
        averaged = step + self.done["single"] * (stage == "joint")
        share = 1.0 if stage in ("vae", "outlines") else max(0.01, 1 / (averaged + 1))
        with torch.no_grad():
            for mean, weight in zip(self.averages.parameters(), self.networks.parameters(), strict=True):
                if weight.grad is not None:
                    mean.lerp_(weight, share)
        self.done[stage] += 1
        return {name: term.item() for name, term in terms.items()}

    def _is_out_of_time(self) -> bool:
        """Under torchrun the first process decides, so that all stop at the same step."""
        late = torch.tensor(float(time.monotonic() > self.deadline))
        if distributed.is_initialized() and self.recipe.minutes:
            distributed.broadcast(late := late.to(self.device), 0)
        return bool(late)

    def run(self, stage: str, maker: BatchMaker) -> None:
        total = getattr(self.recipe, stage)
        self.model.vae.requires_grad_(stage == "vae")
        for part in (self.model.backbone, self.model.denoiser, self.model.clutter):
            part.requires_grad_(stage in ("single", "joint"))
        if stage == "conditions" and self.model.adapter:
            self.model.adapter.outlines.eval()
            self.model.backbone.load_state_dict(self.average.backbone.state_dict())
        batches = _Batches(maker, self.recipe, stage, self.rank)
        losses, since = [], time.monotonic()
        for batch in DataLoader(batches, None, sampler=range(self.done[stage], total), num_workers=self.recipe.workers):
            if self._is_out_of_time():
                break
            losses.append(self._step(stage, batch))
            step = self.done[stage]
            if step % REPORT_EVERY and step < total:
                continue
            if self.rank == 0:
                self._save()
                pace = (time.monotonic() - since) / len(losses)
                left = f"{pace:.2f} s a step, {pace * (total - step) / 60:.0f} min left"
                means = {name: np.mean([terms[name] for terms in losses]) for name in losses[0]}
                each = " ".join(f"{name} {mean:.4f}" for name, mean in means.items())
                used = f"{time.process_time() / 60:.1f} CPU min used"
                print(f"{stage} {step}/{total}: loss {sum(means.values()):.4f}, {each}; {left}, {used}", flush=True)
            losses, since = [], time.monotonic()
        if losses and self.rank == 0:
            self._save()


def _average_gradients(model: nn.Module) -> None:
    gradients = [weight.grad for weight in model.parameters() if weight.grad is not None]
    joined = torch.cat([gradient.flatten() for gradient in gradients]) / distributed.get_world_size()
    distributed.all_reduce(joined)
    for gradient, mean in zip(gradients, joined.split_with_sizes([g.numel() for g in gradients]), strict=True):
        gradient.copy_(mean.view(gradient.shape))


def train(shapes: list[Shape], start: Start, recipe: Recipe, folder: Path, albums: Sequence[Album] = ()) -> None:
    """Run whatever is left of the recipe, on a new model or a given one. `folder`/jrm.safetensors stays usable."""
    detailed = [shape for shape in shapes if shape.detail.size]
    if recipe.refine and not detailed:
        print("No shape has a fine field, so the refiner is not trained and the packaged one serves.", flush=True)
    with _process() as (rank, device):
        trainer = Trainer(start, recipe, folder, rank, device)
        making = (shapes, trainer.model.config.resolution, recipe.negative_share)
        for stage in ("vae", "single", "joint"):
            trainer.run(stage, BatchMaker(*making))
        if recipe.conditions:
            trainer.run("outlines", CuedBatchMaker(*making, albums, wrong_share=0.25, dropped_share=0))
            trainer.run("conditions", CuedBatchMaker(*making, albums, wrong_share=0.06, dropped_share=0.2))
        if recipe.refine and detailed:
            trainer.run("refine", CropBatchMaker(detailed, *making[1:]))
