"""Deals out the cells of a lattice all at once, where single moves would take a round for every few members."""

import numpy as np

from roomwright.constraints.relations.base import Lattice
from roomwright.geometry.boxes import Array
from roomwright.solvers.arrays import Poses, ranges
from roomwright.solvers.proposals import Jobs, Proposals
from roomwright.solvers.subproblem import Subproblem

MOST_STEPS = 60  # cells each way from the middle
CELLS_A_MEMBER, SPARE_CELLS = 3, 200  # how many of the cells nearest the middle are priced


def new_lattices(sub: Subproblem) -> list[tuple[Lattice, Array]]:
    """Each lattice of this level whose members have no pose yet and may take any cell, with their bodies."""
    found = []
    for lattice in (lattice for lattice in sub.problem.lattices if lattice.free_cells):
        bodies = sub.body_of[[sub.problem.index[source] for source in lattice.sources]]
        if len(np.unique(bodies)) == len(bodies) and not sub.placed[bodies].any():
            found.append((lattice, bodies))
    return found


def filled(sub: Subproblem, poses: Poses, lattice: Lattice, bodies: Array, seen: Array) -> Poses:
    """The layouts with these bodies, which stand on the lattice, in its free cells nearest the middle.

    They are numbered as a page reads. Each cell is priced for the largest member, against the other `seen` bodies.
    """
    problem, size = sub.problem, poses.centre.shape[1]
    anchors = [problem.index[problem.entities[source].anchor or source] for source in lattice.sources]
    places = sub.attached(np.array(anchors)).at(poses).centre
    heading = sub.attached(np.array([problem.index[lattice.marker]])).at(poses).heading.T
    largest = int(sub.areas[bodies].argmax())
    body, place = bodies[largest], places[largest, :, None]
    middle = problem.entities[lattice.zone].centre if lattice.zone else sub.middle[body]

    pitch, steps, away = lattice.pitch, np.arange(-MOST_STEPS, MOST_STEPS + 1), (middle - place) / heading
    x, y = (
        np.round(away.real / pitch.real) + steps.repeat(len(steps)),
        np.round(away.imag / pitch.imag) + np.tile(steps, len(steps)),
    )
    cells = place + heading * (x * pitch.real + 1j * y * pitch.imag)  # [layouts, cells]
    nearest = (abs(cells - middle) + 1e6 * sub.outside(cells)).argsort(kind="stable")
    cells = np.take_along_axis(cells, nearest[:, : CELLS_A_MEMBER * len(bodies) + SPARE_CELLS], 1)
    if cells.shape[1] < len(bodies):
        return poses

    member, moving = ranges(bodies, sub.ends[bodies])
    others, first = seen & ~np.isin(np.arange(sub.count), moving), np.full(size, body)
    ends = sub.ends[first] if seen[body : sub.ends[body]].all() else first + 1
    proposals = Proposals(sub, poses, Jobs(np.arange(size), first, ends, np.ones(size)), others)
    proposals.tried = Poses(proposals.start.centre + cells - place, proposals.start.heading.repeat(cells.shape[1], 1))
    cost = proposals.project(0, 0.0, np.random.default_rng(0)) + proposals.crowding()
    cells = np.take_along_axis(cells, cost.round(3).argsort(kind="stable")[:, : len(bodies)], 1)
    local = (cells - place) / heading
    cells = np.take_along_axis(cells, np.lexsort((local.real, -np.round(local.imag / pitch.imag))), 1)
    centre = poses.centre.copy()
    centre[moving] += (cells.T - places)[member]
    return Poses(centre, poses.heading)
