"""The frozen encoders of photographs and descriptions. transformers is imported, and they are fetched, on first use."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from roomwright.errors import Refusal
from roomwright.models.config import OUTLINE_SIDE, PATCHES
from roomwright.scans.cameras import Camera
from roomwright.scans.frame import Array
from roomwright.scans.hints import View

IMAGE_MODEL, TEXT_MODEL = "facebook/dinov2-small", "google-t5/t5-small"
# The adapter's weights suit these exact features, so each encoder is pinned to a commit.
REVISIONS = {
    IMAGE_MODEL: "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    TEXT_MODEL: "df1b051c49625cf57a3d0d8d3863ed4d13564fe4",
}
CLOSE_UP_SIDE = 14 * PATCHES
# DINOv2 was trained on colours standardised by ImageNet's.
COLOUR_MEAN, COLOUR_DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


@cache
def _pretrained(kind: str, name: str) -> Any:
    try:
        import transformers
    except ModuleNotFoundError as error:
        install = "run pip install '.[conditions]' in Roomwright's folder, or leave them out"
        raise Refusal(f"Images and text need {error.name}: {install}.") from error
    transformers.logging.disable_progress_bar()
    # The copy on disk is tried first, so that only the first use needs a network.
    for local in (True, False):
        try:
            return getattr(transformers, kind).from_pretrained(name, revision=REVISIONS[name], local_files_only=local)
        except (OSError, ValueError) as error:
            cause = error
    raise Refusal(
        f"{name} could not be downloaded from Hugging Face. Connect once, point HF_HOME at a cache that holds it, "
        "or leave out images and text."
    ) from cause


@torch.inference_mode()
def encoded_view(camera: Camera, close_up: NDArray[np.uint8]) -> View:
    """`close_up` is RGBA, CLOSE_UP_SIDE pixels a side."""
    colours = (close_up[..., :3] / 255 - COLOUR_MEAN) / COLOUR_DEVIATION * (close_up[..., 3:] / 255)
    tokens = _pretrained("Dinov2Model", IMAGE_MODEL)(torch.from_numpy(colours).float().permute(2, 0, 1)[None])
    features = tokens.last_hidden_state[0, 1:].reshape(PATCHES, PATCHES, -1).half().numpy()
    step = CLOSE_UP_SIDE // OUTLINE_SIDE
    pixels = close_up.reshape(OUTLINE_SIDE, step, OUTLINE_SIDE, step, 4).mean((1, 3)).round().astype(np.uint8)
    return View(camera, pixels, features)


@torch.inference_mode()
def encoded_texts(texts: Sequence[str]) -> Array:
    """The mean of each text's tokens."""
    # Where only the model has been downloaded, AutoTokenizer silently makes a tokenizer that knows no words.
    tokenizer, model = _pretrained("PreTrainedTokenizerFast", TEXT_MODEL), _pretrained("T5EncoderModel", TEXT_MODEL)
    tokens = [tokenizer(text.lower(), return_tensors="pt").input_ids for text in texts]
    return np.array([model(each).last_hidden_state[0].mean(0).numpy() for each in tokens])
