"""R3L's imagine step, done exactly: everything stands where its relations literally say.

Only what they leave open is used to keep things apart, so an overlap between things that they fix is their doing.
"""

from dataclasses import dataclass

import numpy as np
import torch

from roomwright.layout.problem import Problem
from roomwright.layout.validation import Clash, Validation
from roomwright.solvers.arrange import starting_boxes
from roomwright.solvers.budget import Budget
from roomwright.solvers.freedom import Freedom
from roomwright.solvers.levels import levels_of
from roomwright.solvers.pieces import pieces_of
from roomwright.solvers.search import Search
from roomwright.solvers.stage import Stage, tensor

LAYOUTS = 3


@dataclass
class Imagined:
    validation: Validation
    levels: list[tuple[Stage, Freedom]]

    def forced(self, clash: Clash) -> bool:
        """Whether the relations leave these two no way to part."""
        things = self.validation.problem.colliders.carrier[[clash.first, clash.second]]
        for stage, freedom in self.levels:
            one, two = stage.region_of[things]
            bodies = tensor(stage.body_of[things])
            if one == two >= 0 and not freedom.locked(bodies[:1], bodies[1:]):
                return False
        return True

    def open_ends(self) -> dict[str, list[str]]:
        """The things that can still stand anywhere, slide along a line, or face any way."""
        problem, found = self.validation.problem, dict[str, list[str]]()
        for stage, freedom in self.levels:
            dimensions, leads = freedom.dimensions().tolist(), (stage.parents == torch.arange(stage.count)).tolist()
            for body in np.flatnonzero(stage.movable):
                if entity := problem.entities.get(name := problem.names[stage.leaders[body]]):
                    carried = not leads[body] and freedom.locked(tensor([body]), stage.parents[body, None])
                    if dimensions[body] and not carried:
                        found.setdefault(("slides", "anywhere")[dimensions[body] - 1], []).append(name)
                    if stage.unturned[body] and not problem.entities[entity.anchor or name].round:
                        found.setdefault("any_facing", []).append(name)
        return found


@torch.inference_mode()
def imagine(problem: Problem, budget: Budget, with_room: bool = True) -> Imagined:
    """Without the room, only the insides of units mean anything."""
    (boxes, placed), pieces, levels = starting_boxes(problem), pieces_of(problem), []
    for level in levels_of(problem)[: None if with_room else -1]:
        stage = Stage(problem, level, pieces, boxes, placed)
        poses = Search(stage, budget, LAYOUTS).literal()
        boxes = stage.boxes_at(poses)
        levels.append((stage, Freedom(stage, poses)))
    return Imagined(Validation(problem, boxes), levels)
