"""The switches that take part of the method away, and what the agent is then told."""

from collections.abc import Collection
from typing import NamedTuple

from roomwright.server.guidance import INSTRUCTIONS


class Ablation(NamedTuple):
    help: str
    tools: tuple[str, ...] = ()


ABLATIONS = {
    "no-units": Ablation("withhold create_unit", ("create_unit",)),
    "no-imagining": Ablation(
        "withhold check_collisions, and every report of a clash before a solve", ("check_collisions",)
    ),
    "coordinates": Ablation(
        "withhold relations and the solver: the agent gives each pose itself",
        ("create_unit", "add_relation", "check_collisions", "optimize_layout"),
    ),
    "literal": Ablation("score the layout that the relations literally state, with nothing pushed apart"),
}
FORESIGHT = ("local_map", "faults", "contradictions", "broke")  # the fields of an edit's reply that imagine
BY_COORDINATES = """\
Give every object its place yourself with edit_scene: x and y are the centre of its footprint, and yaw is its turn. \
Keep things inside the room, apart from each other and clear of the doors. \
Metres and degrees; +x is east and +y north; yaw 0 faces north and turns counter-clockwise.\
"""


def withheld(ablations: Collection[str]) -> set[str]:
    return {tool for name in ablations for tool in ABLATIONS[name].tools}


def imagines(ablations: Collection[str]) -> bool:
    return "check_collisions" not in withheld(ablations)


def instructions(ablations: Collection[str]) -> str:
    """The server's own, less each step that needs a withheld tool."""
    if "coordinates" in ablations:
        return BY_COORDINATES
    tools = withheld(ablations)
    return "\n".join(line for line in INSTRUCTIONS.splitlines() if not any(tool in line for tool in tools))
