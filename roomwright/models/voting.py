"""Loads the room segmenter and asks it about a whole scan."""

import json
from dataclasses import asdict
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file

from roomwright.errors import Refusal
from roomwright.models.segmenter import STRIDE, Segmenter, SegmenterConfig
from roomwright.scans.frame import Array
from roomwright.scans.rooms.classes import CEILING, CLASSES, FLOOR, WALL
from roomwright.scans.rooms.votes import DIRECTIONS, VOXEL, Votes, voxels_of

SHIPPED = Path(__file__).with_name("segmenter.safetensors")
TILE, MARGIN = 16.0, 3.0  # metres: a large scan is read in tiles, each with as much round it as the network can see
POINTS_AT_ONCE = 2048
PLAINLY_BUILDING = 0.7
# The scan is shown turned and mirrored in these ways, and the answers are averaged.
VIEWS = np.array([[(1, 0), (0, 1)], [(0, -1), (1, 0)], [(-1, 0), (0, 1)], [(0, -1), (-1, 0)]], np.float32)


def save_segmenter(model: Segmenter, path: Path) -> None:
    weights = {name: t.half().contiguous() if t.dim() > 1 else t for name, t in model.state_dict().items()}
    save_file(weights, unfinished := path.with_suffix(".part"), {"config": json.dumps(asdict(model.config))})
    unfinished.replace(path)


def load_segmenter(path: Path = SHIPPED) -> Segmenter:
    try:
        with safe_open(path, "pt") as file:
            model = Segmenter(SegmenterConfig(**json.loads((file.metadata() or {})["config"])))
        model.load_state_dict(load_file(path))
    except (OSError, SafetensorError, KeyError, TypeError, ValueError, RuntimeError) as error:
        raise Refusal(f"{path} is missing or is not a segmenter written by `roomwright train fit-rooms`.") from error
    return model.to(memory_format=torch.channels_last).eval()  # type: ignore[call-overload, no-any-return]


shipped_segmenter = cache(load_segmenter)


def _view(model: Segmenter, points: Array, voters: Array, view: Array, shift: float) -> Array:
    """One row for each voter: chances, reach, quality, front, square and upright, in the scan's own axes."""
    matrix = np.eye(3, dtype=np.float32)
    matrix[:2, :2] = view
    points, voters = points @ matrix.T, voters @ matrix.T
    corner = np.append(points[:, :2].min(0) - 0.2 - shift, 0).astype(np.float32)
    width, depth = (STRIDE * np.ceil(((points.max(0) - corner)[:2] + 0.2) / (STRIDE * VOXEL))).astype(int).tolist()
    voxels = torch.from_numpy(voxels_of(points - corner, (width, depth)))[None]
    plans, rows = model.plans(voxels), []
    order = (DIRECTIONS @ matrix.T @ DIRECTIONS.T).argmax(1)
    # A front is the box's +y, so a mirror flips its +x as well.
    back, mirror = torch.from_numpy(view), float(np.linalg.det(view))
    for some in torch.split(torch.from_numpy(voters - corner), POINTS_AT_ONCE):
        logits, reach, quality, front, square, upright = (part[0] for part in model.answers(voxels, plans, some[None]))
        turned = [mirror * front @ back, square * torch.tensor([1, mirror])]
        rows.append(
            torch.cat([logits.softmax(1), reach[:, order], quality.sigmoid()[:, None], *turned, upright[:, None]], 1)
        )
    return torch.cat(rows).numpy()


@torch.inference_mode()
def vote(model: Segmenter, points: Array, voters: Array, *, quick: bool = False) -> Votes:
    """A `Voter`, given its model. If `quick`, the scan is shown in only one of the VIEWS."""
    points, voters = points.astype(np.float32), voters.astype(np.float32)
    rows = np.zeros((len(voters), sum(model.sizes)), np.float32)
    low = voters[:, :2].min(0, initial=np.inf)
    tiles = ((voters[:, :2] - low) // TILE).astype(int)
    for tile in product(*map(range, tiles.max(0, initial=-1) + 1)):
        if (own := (tiles == tile).all(1)).any():
            ends = voters[own, :2].min(0) - MARGIN, voters[own, :2].max(0) + MARGIN
            near = points[((points[:, :2] > ends[0]) & (points[:, :2] < ends[1])).all(1)]
            rows[own] = _view(model, near, voters[own], VIEWS[0], 0)
            # Most of a scan is plainly floor, wall or ceiling, and needs no second look.
            own &= rows[:, [FLOOR, WALL, CEILING]].sum(1) < PLAINLY_BUILDING
            if own.any() and not quick:
                others = (_view(model, near, voters[own], VIEWS[n], 0.11 * n) for n in range(1, len(VIEWS)))
                rows[own] = (rows[own] + sum(others)) / len(VIEWS)
    chances, reach, quality, turns, upright = np.split(rows, np.cumsum([len(CLASSES), len(DIRECTIONS), 1, 4]), axis=1)
    fronts, squares = (turns[:, ::2] + 1j * turns[:, 1::2]).T
    return Votes(voters, chances, voters @ DIRECTIONS.T + reach, quality[:, 0], fronts, squares, upright[:, 0])
