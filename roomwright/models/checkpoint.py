"""Checkpoints: half-precision safetensors that carry their own config."""

import json
from dataclasses import asdict
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from roomwright.errors import Refusal
from roomwright.models.config import ModelConfig
from roomwright.models.jrm import JRM
from roomwright.models.refiner import Refiner

SHIPPED = Path(__file__).with_name("jrm.safetensors")
SHIPPED_REFINER = SHIPPED.with_name("refiner.safetensors")
DAMAGE = (OSError, SafetensorError, KeyError, TypeError, ValueError, RuntimeError)

Weights = dict[str, Tensor]


def save_model(model: JRM | Refiner, path: Path) -> None:
    weights = {name: tensor.detach().cpu().half().contiguous() for name, tensor in model.state_dict().items()}
    unfinished = path.with_suffix(".part")
    save_file(weights, unfinished, {"config": json.dumps(asdict(model.config))} if isinstance(model, JRM) else None)
    unfinished.replace(path)


def _from_first_format(weights: Weights, config: ModelConfig) -> Weights:
    """The first format had one transformer, `denoiser`, which was only ever run at t = 1, where it ignores its input.

    That is today's backbone, once the constant input and time are folded into biases. The heads that it lacks start
    neutral, so its every sample is its mean, as before.
    """
    renamed = {name.replace("denoiser.", "backbone."): tensor for name, tensor in weights.items()}
    del renamed["backbone.enter.weight"]
    renamed["backbone.places"] += renamed.pop("backbone.enter.bias")
    style, phases = renamed["backbone.style.0.weight"], torch.tensor([1.5, 3, 6, 12])
    renamed["backbone.style.0.bias"] += style[:, 4:] @ torch.cat([phases.sin(), phases.cos()])
    renamed["backbone.style.0.weight"] = style[:, :4].contiguous()
    with torch.device("meta"):
        expected = JRM(config).state_dict()
    if any(expected[name].shape != tensor.shape for name, tensor in renamed.items()):
        raise ValueError("the config does not describe the weights")
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        fresh = JRM(config).state_dict()
    added = ("denoiser.", "clutter.", "backbone.affinity.")
    return {name: tensor for name, tensor in fresh.items() if name.startswith(added)} | renamed


def _float_weights(path: Path) -> Weights:
    return {name: tensor.float() for name, tensor in load_file(path).items()}


def _check_finite(model: nn.Module, path: Path) -> None:
    if not all(weight.isfinite().all() for weight in model.parameters()):
        raise Refusal(f"{path} holds weights that are not numbers; train again with a lower --rate.")


def load_model(path: Path = SHIPPED) -> JRM:
    try:
        with safe_open(path, "pt") as file:
            config = ModelConfig(**json.loads((file.metadata() or {})["config"]))
        weights = _float_weights(path)
        if "denoiser.places" in weights:
            weights = _from_first_format(weights, config)
        # Nothing is allocated until the config has been checked against the weights that are really there.
        with torch.device("meta"):
            model = JRM(config)
        model.load_state_dict(weights, assign=True)
    except DAMAGE as error:
        raise Refusal(f"{path} is missing or is not a jrm.safetensors written by `roomwright train`.") from error
    _check_finite(model, path)
    return model.eval()


def refiner_beside(checkpoint: Path) -> Path:
    """The refiner that was trained with a checkpoint, or else the packaged one, which suits any."""
    own = checkpoint.with_name(SHIPPED_REFINER.name)
    return own if own.exists() else SHIPPED_REFINER


def load_refiner(path: Path = SHIPPED_REFINER) -> Refiner:
    refiner = Refiner()
    try:
        refiner.load_state_dict(_float_weights(path))
    except DAMAGE as error:
        raise Refusal(f"{path} is missing or is not a refiner.safetensors written by `roomwright train`.") from error
    _check_finite(refiner, path)
    return refiner.eval()
