"""A catalogue mesh that keeps to an object's footprint, whichever shape that is."""

from dataclasses import replace
from functools import lru_cache

import numpy as np
from shapely import Polygon

from roomwright.catalog.curves import oval
from roomwright.catalog.meshes import furniture
from roomwright.formats.pieces import Model, Piece, prism
from roomwright.layout.facts import L_ARM, category_of
from roomwright.schemas.scene import Shape

ROUND_KINDS = {"table": "round_table", "desk": "round_table", "rug": "round_rug"}  # by family


def _model(category: str, *size: float) -> Model:
    return tuple(Piece.of(part, part.material) for part in furniture(category, size))


@lru_cache(maxsize=1024)
def catalogue_model(category: str, size: tuple[float, ...], shape: Shape, outline: Polygon | None) -> Model:
    known = category_of(category)
    if known and shape.startswith("l_"):
        model = _corner_sofa(*size) if known.family in ("sofa", "corner_sofa") else _two_runs(category, *size)
        return model if shape == "l_right" else tuple(piece.scaled(x=-1) for piece in model)
    if outline:
        return (Piece.of(prism(outline, 0, size[2]), "plain"),)
    if shape != "round" or (known and known.shape == "round"):
        return _model(category, *size)
    if known and known.family in ROUND_KINDS:
        return _model(ROUND_KINDS[known.family], *size)
    bulkiest = max(_model(category, *size), key=lambda piece: np.ptp(piece.vertices, axis=0).prod())
    return (Piece.of(prism(Polygon(oval(size[0], size[1], count=32)), 0, size[2]), bulkiest.material),)


def _corner_sofa(width: float, depth: float, height: float) -> Model:
    """The catalogue's, with its inner corner moved to the footprint's."""
    model, arm = _model("corner_sofa", width, depth, height), L_ARM * min(width, depth)
    x, y, _ = np.concatenate([piece.vertices for piece in model]).T
    across = [-width / 2, x[y > 0.4 * depth].min(), width / 2], [-width / 2, width / 2 - arm, width / 2]
    along = [-depth / 2, y[x < -0.2 * width].max(), depth / 2], [-depth / 2, arm - depth / 2, depth / 2]

    def fitted(piece: Piece) -> Piece:
        x, y, z = piece.vertices.T
        return replace(piece, vertices=np.column_stack([np.interp(x, *across), np.interp(y, *along), z]))

    return tuple(map(fitted, model))


def _two_runs(category: str, width: float, depth: float, height: float) -> Model:
    """One run along the back, and one down the right that faces the inner corner."""
    arm = L_ARM * min(width, depth)
    back = (piece.moved(y=(arm - depth) / 2) for piece in _model(category, width, arm, height))
    side = (
        piece.turned("z", 90).moved((width - arm) / 2, arm / 2) for piece in _model(category, depth - arm, arm, height)
    )
    return (*back, *side)
