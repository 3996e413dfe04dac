"""What each stage of training minimises. A loss is a dict of weighted terms, which are summed and also reported."""

import torch
from torch import Tensor
from torch.nn import functional

from roomwright.models import flow
from roomwright.models.jrm import JRM
from roomwright.training.batches import Batch
from roomwright.training.cued_batches import CuedBatch

Terms = dict[str, Tensor]

LATENT_WEIGHT, FLOW_WEIGHT, CLUTTER_WEIGHT, AFFINITY_WEIGHT, DIVERGENCE_WEIGHT = 0.02, 1.0, 0.08, 0.006, 3e-4
# One point in this many is classified, which is plenty to learn from.
CLUTTER_STEP = 5

cross_entropy = functional.binary_cross_entropy_with_logits


def field_error(predicted: Tensor, truth: Tensor) -> Tensor:
    """Squared error, counted up to three times at the surface, or thin parts would be cheaper to leave out."""
    nearness = 1 - truth.abs()
    error = predicted.float() - truth
    return (error * error * nearness.mul_(nearness).mul_(2).add_(1)).mean()


def vae_loss(model: JRM, batch: Batch, device: torch.device) -> Terms:
    fields = batch.fields.to(device)
    rebuilt, divergence = model.vae(fields)
    return {"field": field_error(rebuilt, fields), "divergence": DIVERGENCE_WEIGHT * divergence}


def _affinity_error(logits: Tensor, alike: Tensor, group: int) -> Tensor:
    """Partners count in full. The other pairs of the batch are many and easy, and count as much as one of them."""
    groups = torch.arange(len(logits), device=logits.device) // group
    weights = torch.where(groups[:, None] == groups, 1.0, 0.5 / len(logits)).fill_diagonal_(0)
    return cross_entropy(logits, alike.float(), weights, reduction="sum") / len(logits)


def shape_loss(model: JRM, batch: Batch, device: torch.device) -> Terms:
    """The mean shape, the flow at a random time, and the two classifiers.

    Each shape term is |z_0 - prediction|², which is the flow-matching loss weighted by t², plus the error of the
    decoded field, which spends effort where it shows.
    """
    fields, observations = batch.fields.to(device), batch.observations.to(device)
    with torch.no_grad():
        clean = model.vae.encode(fields)[0].float()
    context = model.read(observations, batch.group, batch.cues.to(device) if isinstance(batch, CuedBatch) else None)
    mean_fields = model.vae.decode(context.mean)
    terms = {"mean": field_error(mean_fields, fields) + LATENT_WEIGHT * (context.mean - clean).square().mean()}
    logits = model.clutter(context.features, mean_fields.detach(), observations.every(CLUTTER_STEP))
    terms["clutter"] = CLUTTER_WEIGHT * cross_entropy(logits, batch.clutter[::CLUTTER_STEP].to(device).float())
    if isinstance(batch, CuedBatch):
        return terms
    times = flow.training_times(len(clean) // batch.group).repeat_interleave(batch.group).to(device)
    denoised = model.denoiser(flow.noised(clean, torch.randn_like(clean), times), times, context)
    error = field_error(model.vae.decode(denoised), fields) + LATENT_WEIGHT * (denoised - clean).square().mean()
    affinity = _affinity_error(context.affinity, batch.alike.to(device), batch.group)
    return terms | {"flow": FLOW_WEIGHT * error, "affinity": AFFINITY_WEIGHT * affinity}


def outline_loss(model: JRM, batch: CuedBatch, device: torch.device) -> Terms:
    assert model.adapter
    found = model.adapter.outlines(batch.cues.to(device))
    outlines, genuine = batch.outlines.to(device), batch.genuine.to(device)
    own = genuine[:, None, None, None]
    drawn = cross_entropy(found.whole, outlines, own) + 0.3 * cross_entropy(found.unaided, outlines, own)
    return {"outline": drawn, "belongs": 0.1 * cross_entropy(found.belongs, genuine)}
