"""Checkpoints: half-precision safetensors that carry their own config."""

import json
from dataclasses import asdict
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file

from roomwright.errors import Refusal
from roomwright.models.config import ModelConfig
from roomwright.models.jrm import JRM

SHIPPED = Path(__file__).with_name("jrm.safetensors")


def save_model(model: JRM, path: Path) -> None:
    weights = {name: tensor.detach().cpu().half().contiguous() for name, tensor in model.state_dict().items()}
    unfinished = path.with_suffix(".part")
    save_file(weights, unfinished, {"config": json.dumps(asdict(model.config))})
    unfinished.replace(path)


def load_model(path: Path = SHIPPED) -> JRM:
    try:
        with safe_open(path, "pt") as file:
            config = ModelConfig(**json.loads((file.metadata() or {})["config"]))
        # Nothing is allocated until the config has been checked against the weights that are really there.
        with torch.device("meta"):
            model = JRM(config)
        model.load_state_dict({name: tensor.float() for name, tensor in load_file(path).items()}, assign=True)
    except (OSError, SafetensorError, KeyError, TypeError, ValueError, RuntimeError) as error:
        raise Refusal(f"{path} is missing or is not a jrm.safetensors written by `roomwright train`.") from error
    if not all(weight.isfinite().all() for weight in model.parameters()):
        raise Refusal(f"{path} holds weights that are not numbers; train again with a lower --rate.")
    return model.eval()
