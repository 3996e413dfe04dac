"""Descriptions of a shape such as a person or a vision model might write, made from its name and its geometry."""

import re

import numpy as np
from scipy import ndimage

from roomwright.training.shapes import FIELD_MARGIN, Shape
from roomwright.training.simulate import Random

OPENINGS = ["", "", "a", "a", "the", "this is a", "a scan of a", "one"]
# These say nothing about shape, and the model has to learn so.
LOOKS = ["wooden", "oak", "metal", "white", "black", "grey", "red", "modern", "old", "simple", "painted", "leather"]


def _name(shape: Shape) -> str:
    """The words of a category, a library's id or a file's name."""
    stem = re.sub(r"\.\w+$", "", re.split(r"[#/]", shape.identity)[-1])
    return " ".join(re.findall(r"[A-Z]?[a-z]+", stem)).lower() or shape.family


def _traits(shape: Shape) -> tuple[list[str], str]:
    """Adjectives for its proportions, and a phrase for what it stands on."""
    width, depth, height = shape.extents
    reach = [np.linspace(-FIELD_MARGIN, side + FIELD_MARGIN, len(shape.field)) / side for side in shape.extents]
    x, y, z = (np.flatnonzero((along >= 0) & (along <= 1)) for along in reach)
    solid = shape.field[np.ix_(x, y, z)] < 30
    plan, base = np.asarray(solid.any(2)), solid[:, :, len(z) // 7]
    adjectives = {
        "tall": height > 1.6 * max(width, depth),
        "low": height < 0.45 * max(width, depth),
        "shallow": depth < 0.45 * width,
        "long": depth > 1.4 * width,
        "round": abs(width - depth) < 0.03 and 0.7 < plan.mean() < 0.88 and not plan[np.ix_([1, -2], [1, -2])].any(),
        "square": abs(width - depth) < 0.06 and plan.mean() > 0.95,
    }
    supports = {1: "on a pedestal" if base[len(x) // 2, len(y) // 2] else "on a frame"}
    supports |= {2: "on two supports", 3: "on three legs", 4: "with four legs"}
    stands = "with a solid base" if base.mean() > 0.6 else supports.get(ndimage.label(base)[1], "on legs")
    return [word for word, holds in adjectives.items() if holds], stands


def described(shape: Shape, rng: Random) -> str:
    adjectives, stands = _traits(shape)
    words = [*(word for word in adjectives if rng.random() < 0.7), *rng.choice(LOOKS, rng.integers(3), replace=False)]
    parts = [rng.choice(OPENINGS), *words, _name(shape), stands * (rng.random() < 0.7)]
    return " ".join(filter(None, parts)) + "." * (rng.random() < 0.3)
