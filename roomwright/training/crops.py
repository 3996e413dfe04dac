"""Batches for the refiner: small crops of generated shapes, with their measured points and true fine fields."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from roomwright.models import flow
from roomwright.models.jrm import JRM
from roomwright.models.refiner import BAND_VOXELS, Refiner, point_density
from roomwright.scans.config import SURFACE
from roomwright.scans.frame import Array, Frame, turn
from roomwright.training.batches import Batch, BatchMaker, Example
from roomwright.training.losses import Terms
from roomwright.training.shapes import DETAIL_BAND
from roomwright.training.simulate import Random

CROP_SIDE, CROPS_EACH = 32, 3
WRONG = 0.6  # of the band
# The times from which the shape is denoised. Late ones leave errors, which the refiner learns to mend by the points.
EARLIEST, LATEST = 0.5, 0.9


@dataclass(frozen=True)
class CropBatch(Batch):
    """For each crop, CROPS_EACH to a scan: its voxels' `places` in the scan's frame, its points and its true field."""

    places: Tensor
    density: Tensor
    truth: Tensor


def _crop(example: Example, centre: Array, rng: Random) -> tuple[Tensor, Tensor, Tensor]:
    variant, frame = example.variant, example.frame
    voxel = SURFACE.voxel * frame.size * rng.uniform(0.9, 1.15)
    low = turn(centre, -frame.yaw) + voxel * (rng.uniform(-6, 6, 3) - CROP_SIDE / 2)
    box = Frame(frame.yaw, low, low + voxel * CROP_SIDE, frame.size)
    # The pipeline drops nearly all clutter before refining.
    points = example.points[~example.clutter | (rng.random(len(example.points)) < 0.05)]
    density = point_density(box.to_unit(points) * CROP_SIDE - 0.5, (CROP_SIDE,) * 3)
    metres = DETAIL_BAND * np.abs(variant.stretch).mean() * variant.detail(box, CROP_SIDE)
    steps = (low + voxel * (np.arange(CROP_SIDE)[:, None] + 0.5) - frame.low) / (frame.high - frame.low)
    places = torch.cartesian_prod(*torch.from_numpy(2 * steps.T - 1).float()).flip(1)
    return places, density, (metres / (BAND_VOXELS * voxel)).clamp(-1, 1)


class CropBatchMaker(BatchMaker):
    def batch(self, instances: int, group: int, rng: Random) -> CropBatch:
        examples, crops = self.examples(max(instances // 4, 1), 1, rng), []
        for index, example in enumerate(examples):
            shape = example.variant.shape
            if rng.random() < 0.15:  # a dense, even scan, as from a mesh
                views = [shape.view(int(view)) for view in rng.integers(len(shape.cameras), size=5)]
                dense = np.concatenate(views)[:: rng.integers(1, 3)]
                dense = example.variant.place(dense + rng.normal(0, 0.002, dense.shape))
                examples[index] = example = example._replace(points=dense, clutter=np.zeros(len(dense), bool))
            surface = example.variant.place(shape.view(int(rng.integers(len(shape.cameras)))))
            # Low parts are few and matter most, so one crop is centred low.
            lowest = surface[surface[:, 2] <= np.quantile(surface[:, 2], 0.12)]
            sources = [lowest, *[surface] * (CROPS_EACH - 2), example.points]
            crops += [_crop(example, points[rng.integers(len(points))], rng) for points in sources]
        places, density, truth = map(torch.stack, zip(*crops, strict=True))
        return CropBatch(**vars(self.gathered(examples, 1)), places=places, density=density, truth=truth)


def _spread(mask: Tensor, voxels: int) -> Tensor:
    """A mask [batch, x, y, z] dilated by a cube."""
    for axis in (1, 2, 3):
        mask = torch.stack([mask.roll(step, axis) for step in range(-voxels, voxels + 1)]).any(0)
    return mask


def refiner_loss(model: JRM, refiner: Refiner, batch: CropBatch, device: torch.device) -> Terms:
    """The error of the fine field near the surface, and of its gradient, which is what makes faces flat."""
    with torch.no_grad():
        clean = model.vae.encode(batch.fields.to(device))[0].float()
        times = torch.empty(len(clean), device=device).uniform_(EARLIEST, LATEST)
        context = model.read(batch.observations.to(device), 1)
        shapes = model.vae.decode(model.denoiser(flow.noised(clean, torch.randn_like(clean), times), times, context))
        places = batch.places.to(device).view(len(shapes), 1, 1, -1, 3)
        emptiness = functional.grid_sample(1 - shapes[:, None].float(), places, align_corners=False)
    truth = batch.truth.to(device)
    coarse, density = 1 - emptiness.view(truth.shape), batch.density.to(device)
    fine = refiner(coarse, density).float()
    # A wrong guess far from any point cannot be mended. Counting it would teach the refiner to erase what is unsure.
    wrong = _spread(((1.7 * coarse).clamp(-1, 1) - truth).abs() > WRONG, 1)
    counted = _spread(density > 0, 4) | ~wrong
    # Beyond the band only the side matters.
    error = torch.where((truth.abs() > 0.95) & (fine * truth > 0.95), 0.0, fine - truth)
    # A part that is lost costs more than air that is filled, so that thin parts stay whole.
    weights = 1 + 2 * (truth.abs() < 0.5) + 2 * ((truth < 0.2) & (error > 0))
    inner = counted[:, 1:, 1:, 1:]
    slopes = sum(((error - error.roll(1, axis))[:, 1:, 1:, 1:].abs() * inner).mean() for axis in (1, 2, 3))
    distance = functional.smooth_l1_loss(error, torch.zeros_like(error), reduction="none", beta=0.1)
    return {"distance": (weights * counted * distance).mean(), "slope": 1.5 * torch.as_tensor(slopes)}
