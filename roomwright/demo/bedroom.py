"""A bedroom stated with a mistake, which the imagine step finds; then revised, solved and drawn."""

from roomwright.demo.agent import Agent
from roomwright.errors import Refusal

SCENE = "bedroom"
ROOM = {
    "size": [4.6, 4.2],
    "doors": [{"id": "door", "center": [0.7, 0], "width": 0.85}],
    "windows": [{"id": "window", "center": [4.6, 1.3], "width": 1.4}],
}
OBJECTS = [
    {"id": "bed", "category": "double bed", "size": [1.6, 2.05, 1.0]},
    {"id": "nightstand", "category": "nightstand", "count": 2},
    {"id": "lamp", "category": "table lamp", "count": 2},
    {"id": "wardrobe", "category": "wardrobe", "size": [1.5, 0.6, 2.1]},
    {"id": "desk", "category": "desk", "size": [1.2, 0.6, 0.74]},
    {"id": "chair", "category": "office chair"},
    {"id": "plant", "category": "plant"},
]
BEDSIDE = [
    {"kind": "left_of", "source": "nightstand_1", "target": "bed", "gap": 0.05, "align": "back"},
    {"kind": "right_of", "source": "nightstand_2", "target": "bed", "gap": 0.05, "align": "back"},
    {"kind": "angle", "source": "nightstand_*", "target": "bed"},
    {"kind": "on", "source": "lamp_1", "target": "nightstand_1"},
    {"kind": "on", "source": "lamp_2", "target": "nightstand_2"},
]
PLACES = [
    {"kind": "against_wall", "source": "sleeping", "target": "north"},
    {"kind": "at", "source": "sleeping", "x": 2.3},
    {"kind": "against_wall", "source": "desk", "target": "east"},
    {"kind": "aligned", "source": "desk", "target": "window"},
    {"kind": "seats", "source": "chair", "target": "desk"},
    {"kind": "corner", "source": "plant", "target": "south", "other": "east", "gap": 0.05},
    {"kind": "against_wall", "source": "wardrobe", "target": "south"},
    {"kind": "at", "source": "wardrobe", "x": 1.5, "id": "wardrobe_place"},  # the mistake: the door opens there
]


async def design(agent: Agent) -> None:
    print("State the room by its relations, with one mistake")
    await agent.call("create_scene", scene=SCENE, **ROOM)
    await agent.call("add_objects", scene=SCENE, objects=OBJECTS)
    members = ["nightstand_*", "lamp_*"]
    await agent.call("create_unit", scene=SCENE, unit="sleeping", anchor="bed", members=members, relations=BEDSIDE)
    await agent.call("add_relation", scene=SCENE, relations=PLACES)

    print("\nImagine it")
    if not (await agent.call("check_collisions", scene=SCENE)).get("faults"):
        raise Refusal("check_collisions did not find the mistake.")
    await agent.picture("imagined.png", scene=SCENE)

    print("\nRevise, imagine again, and solve")
    await agent.call("edit_scene", scene=SCENE, relations=[{"id": "wardrobe_place", "x": 2.3}])
    await agent.call("check_collisions", scene=SCENE)
    if (await agent.call("optimize_layout", scene=SCENE))["status"] != "solved":
        raise Refusal("The revised room was not solved.")
    await agent.picture("plan.png", scene=SCENE, overlays=["routes"])
    await agent.picture("room.png", scene=SCENE, view="corner")
    await agent.export("plan.pdf", SCENE)
    await agent.export("room.html", SCENE)
