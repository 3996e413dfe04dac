"""Fills a new grid from its middle, so that the cells left empty are at the edge and not scattered through it."""

import numpy as np
import torch

from roomwright.geometry.boxes import Array
from roomwright.solvers.stage import Poses, Stage, tensor
from roomwright.solvers.strain import Strain

MOST_MOVED, MOST_TRIED, MOST_STEPS = 40, 16, 30


def _nearer_cells(centres: Array, own: complex, pitch: complex, heading: complex, middle: complex) -> Array:
    """The shifts that take one member to an empty cell nearer the middle, the nearest first."""
    steps = np.arange(-MOST_STEPS, MOST_STEPS + 1)
    shifts = (heading * (steps * pitch.real + 1j * steps[:, None] * pitch.imag)).ravel()
    shifts = shifts[abs(own + shifts - middle) < abs(own - middle) - 0.05]
    shifts = shifts[abs(own + shifts[:, None] - centres).min(1) > min(pitch.real, pitch.imag) / 2]
    return shifts[np.argsort(abs(own + shifts - middle), kind="stable")]


def _moved_inwards(stage: Stage, poses: Poses, body: int, shifts: Array) -> Poses:
    """The first shift that costs nothing, if there is one."""
    follows = (torch.arange(stage.count) >= body) & (torch.arange(stage.count) < stage.ends[body])
    for begin in range(0, min(len(shifts), 3 * MOST_TRIED), MOST_TRIED):
        centre = poses.centre + follows[:, None] * tensor(np.append(0, shifts[begin : begin + MOST_TRIED]))
        tried = Strain(stage, Poses(centre, poses.heading.expand_as(centre).contiguous()))
        cost = torch.add(*tried.cost(firm=True))[0]
        if len(free := (cost[1:] < cost[0] + 1e-3).nonzero()):
            return tried.poses.layouts(free[0] + 1)
    return poses


def gathered(stage: Stage, poses: Poses) -> Poses:
    """For one layout."""
    problem = stage.problem
    for grid in (lattice for lattice in problem.lattices if lattice.free_cells):
        bodies = np.unique(stage.body_of[[problem.index[source] for source in grid.sources]])
        if len(bodies) < len(grid.sources) or stage.placed[bodies].any():
            continue
        middle = problem.entities[grid.zone].centre if grid.zone else complex(stage.middle[0])
        heading = complex(poses.heading[stage.body_of[problem.index[grid.marker]], 0])
        for body in bodies[np.argsort(-abs(poses.centre[:, 0].cpu().numpy()[bodies] - middle))][:MOST_MOVED]:
            centres = poses.centre[:, 0].cpu().numpy()
            shifts = _nearer_cells(centres[bodies], centres[body], grid.pitch, heading, middle)
            poses = _moved_inwards(stage, poses, int(body), shifts)
    return poses
