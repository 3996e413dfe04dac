"""The two small networks that part and name furniture. They run in numpy, so importing a scan needs no torch."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from roomwright.scans.frame import Array

WEIGHTS = Path(__file__).with_name("networks.safetensors")
CATEGORIES = ("chair", "armchair", "stool", "sofa", "table", "coffee_table", "bed", "nightstand", "cabinet", "object")


@dataclass(frozen=True)
class Network:
    """Layers with ReLU between them. The last row of each matrix is its bias."""

    layers: list[Array]

    def activations(self, inputs: Array) -> list[Array]:
        values = [inputs.astype(np.float32)]
        for layer in self.layers:
            output = values[-1] @ layer[:-1] + layer[-1]
            values.append(output if layer is self.layers[-1] else np.maximum(output, 0))
        return values

    def __call__(self, inputs: Array) -> Array:
        """Log odds, up to a constant, for each class."""
        return self.activations(inputs)[-1]


@cache
def packaged(name: str) -> Network:
    """`links` says whether two pieces are parts of one thing; `names` gives a thing one of CATEGORIES."""
    return Network([layer for key, layer in sorted(load_file(WEIGHTS).items()) if key.startswith(name)])
