"""The model's dimensions: the shipped size by default, and the paper's."""

from dataclasses import dataclass
from typing import Literal

# A close-up is PATCHES x PATCHES tokens of DINOv2's, and the object's outline in it is OUTLINE_SIDE pixels a side.
PATCHES, OUTLINE_SIDE = 10, 70
IMAGE_WIDTH, TEXT_WIDTH = 384, 512


@dataclass(frozen=True)
class ModelConfig:
    """A shape is `cells`³ tokens anchored in space, each standing for `patch`³ samples of a distance field.

    `coupling` says whether every other single-stream block is replaced by a coupled fusion block, or one is inserted
    after each. `heads` is a multiple of 4 and `patch` of 2. With `conditions` it also takes images and text.
    """

    cells: int = 6
    patch: int = 8
    latent: int = 48
    vae_width: int = 192
    vae_heads: int = 4
    vae_encoder_layers: int = 0
    vae_decoder_layers: int = 0
    point_width: int = 16
    width: int = 128
    heads: int = 4
    head_width: int = 16
    mlp_width: int = 256
    local_width: int = 64
    dual_blocks: int = 1
    single_blocks: int = 5
    denoiser_blocks: int = 3
    coupling: Literal["replace", "insert"] = "replace"
    conditions: bool = False

    @property
    def tokens(self) -> int:
        return self.cells**3

    @property
    def resolution(self) -> int:
        return self.cells * self.patch


SIZES = {
    "tiny": ModelConfig(
        4, 4, 8, 32, point_width=4, width=32, head_width=8, mlp_width=32, local_width=8, single_blocks=2
    ),
    "shipped": ModelConfig(),
    # The largest that fits the package's 25 MB at half precision, for a GPU.
    "large": ModelConfig(
        8, 6, 32, 256, point_width=32, width=192, heads=8, head_width=24, mlp_width=512, local_width=64, single_blocks=8
    ),
    "paper": ModelConfig(16, 8, 64, 768, 12, 8, 16, 64, 1024, 16, 64, 4096, 64, dual_blocks=8, single_blocks=16),
}
