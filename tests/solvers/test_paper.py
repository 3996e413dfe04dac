import numpy as np
import pytest

from roomwright.layout.problem import Problem
from roomwright.solvers.r3l_baseline import PaperSolver
from tests.support.driving import program, relation, replay, solved

INNER = [relation("in_front_of", "chair", "desk", gap=0.3), relation("facing", "chair", "desk", mode="center")]
CALLS = program(
    {"size": [4, 4], "clearances": "off"},
    [("desk", "desk", [1.4, 0.7, 0.7]), ("chair", "chair", [0.5, 0.5, 0.9]), ("chest", "chest", [1, 0.5, 0.8])],
    [relation("against_wall", "work", "north"), relation("at", "work", x=2), relation("at", "chest", x=2, y=3)],
    [{"unit": "work", "anchor": "desk", "members": ["chair"], "relations": INNER}],
)


def test_the_published_method_nears_the_relations_and_is_judged_exactly(workspace):
    calls = [
        *CALLS[:3],
        {
            "tool": "add_relation",
            "arguments": CALLS[3]["arguments"] | {"relations": CALLS[3]["arguments"]["relations"][:2]},
        },
    ]
    reply, judge = solved(workspace, calls, method="paper", time_limit=600)
    assert judge.objects["desk"].centre == pytest.approx(2 + 3.65j, abs=0.05)
    assert judge.objects["chair"].centre == pytest.approx(2 + 2.75j, abs=0.05)
    assert (reply["status"] == "infeasible") == bool(judge.physical_faults())


@pytest.mark.parametrize("reparameterise", [True, False])
def test_a_unit_moves_as_one_only_with_the_reparameterisation(workspace, reparameterise):
    replay(workspace, CALLS)
    compiled = Problem(workspace.store.load("room").scene)
    solver = PaperSolver(compiled, np.random.default_rng(0), reparameterise)
    before = solver.boxes().centre.detach()
    solver.unknowns[0].data[compiled.index["desk"], 0] += 1
    shift = solver.boxes().centre.detach() - before
    assert complex(shift[compiled.index["desk"]]) == pytest.approx(1)
    assert complex(shift[compiled.index["chair"]]) == pytest.approx(1 if reparameterise else 0, abs=1e-9)
