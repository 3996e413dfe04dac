"""R3L's imagine step, done exactly: everything stands where its relations literally say.

Only what they leave open is used to keep things apart, so an overlap between things that they fix is their doing.
"""

from dataclasses import dataclass

import numpy as np
import torch

from roomwright.layout.problem import Problem
from roomwright.layout.validation import Clash, Validation
from roomwright.solvers.budget import Budget
from roomwright.solvers.levels import levels_of
from roomwright.solvers.nullspace import Nullspace
from roomwright.solvers.pieces import pieces_of
from roomwright.solvers.pipeline import starting_boxes
from roomwright.solvers.search import Search
from roomwright.solvers.subproblem import Subproblem

LAYOUTS, MOST_PIECES = 3, 2000  # above so many pieces, one layout is imagined


@dataclass
class Imagined:
    validation: Validation
    levels: list[tuple[Subproblem, Nullspace]]

    def forced(self, clash: Clash) -> bool:
        """Whether the relations leave these two no way to part."""
        frames = self.validation.problem.colliders.carrier[[clash.first, clash.second]]
        for subproblem, nullspace in self.levels:
            one, two = subproblem.region_of[frames]
            if one == two >= 0 and not nullspace.locked(*subproblem.body_of[frames]):
                return False
        return True

    def open_ends(self) -> dict[str, list[str]]:
        """The things that can still stand anywhere, slide along a line, or face any way."""
        problem, found = self.validation.problem, dict[str, list[str]]()
        for sub, nullspace in self.levels:
            dimensions, bodies = nullspace.dimensions(), np.arange(sub.count)
            is_carried = (sub.parents != bodies) & nullspace.locked(bodies, sub.parents)
            for body in np.flatnonzero(sub.movable):
                if entity := problem.entities.get(name := problem.names[sub.leaders[body]]):
                    if dimensions[body] and not is_carried[body]:
                        found.setdefault(("slides", "anywhere")[dimensions[body] - 1], []).append(name)
                    if sub.unturned[body] and not problem.entities[entity.anchor or name].round:
                        found.setdefault("any_facing", []).append(name)
        return found


@torch.inference_mode()
def imagine(problem: Problem, budget: Budget, with_room: bool = True) -> Imagined:
    """Without the room, only the insides of units mean anything."""
    (boxes, placed), pieces, levels = starting_boxes(problem), pieces_of(problem), []
    for level in levels_of(problem)[: None if with_room else -1]:
        subproblem = Subproblem(problem, level, pieces, boxes, placed)
        poses = Search(subproblem, budget, LAYOUTS if len(subproblem.collider) <= MOST_PIECES else 1).literal()
        boxes = subproblem.boxes_at(poses)
        levels.append((subproblem, Nullspace(subproblem, poses, budget.config)))
    return Imagined(Validation(problem, boxes), levels)
