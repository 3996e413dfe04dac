"""Everything that a run needs to resume, in one safetensors file."""

import json
from collections.abc import Sequence
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from torch import nn
from torch.optim import Optimizer

from roomwright.errors import Refusal


def save_state(path: Path, models: nn.Module, optimisers: Sequence[Optimizer], size: str, done: dict[str, int]) -> None:
    tensors = {f"models/{name}": tensor for name, tensor in models.state_dict().items()}
    for number, optimiser in enumerate(optimisers):
        for weight, kept in optimiser.state_dict()["state"].items():
            tensors |= {f"{number}/{weight}/{name}": tensor for name, tensor in kept.items()}
    unfinished = path.with_suffix(".part")
    packed = {name: tensor.cpu().contiguous() for name, tensor in tensors.items()}
    save_file(packed, unfinished, {"size": size, "done": json.dumps(done)})
    unfinished.replace(path)


def load_state(path: Path, models: nn.Module, optimisers: Sequence[Optimizer], size: str) -> dict[str, int]:
    """Restores the models and optimisers, and gives the steps done in each stage."""
    try:
        with safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
    except SafetensorError as error:
        raise Refusal(f"{path} is damaged; remove it to start again.") from error
    if metadata.get("size") != size:
        raise Refusal(
            f"{path.parent} holds a run of another model size; pass the same size, "
            "or a new folder with --start to go on from its jrm.safetensors."
        )
    weights, states = {}, [optimiser.state_dict() for optimiser in optimisers]
    for key, tensor in load_file(path).items():
        owner, *rest = key.split("/")
        if owner == "models":
            weights[rest[0]] = tensor
        else:
            states[int(owner)]["state"].setdefault(int(rest[0]), {})[rest[1]] = tensor
    models.load_state_dict(weights)
    for optimiser, state in zip(optimisers, states, strict=True):
        optimiser.load_state_dict(state)
    return dict(json.loads(metadata["done"]))
