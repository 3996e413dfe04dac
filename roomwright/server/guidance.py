"""What the server tells an agent about the method."""

INSTRUCTIONS = """\
Roomwright does the geometry of a room exactly, so never work out coordinates yourself: say how things relate.
1. create_scene, then add_objects with everything in one call.
2. Build locally. For each cluster (bed and tables, table and chairs) call create_unit, thinking only in the anchor's \
own frame. The unit is then sealed: one rigid box with the anchor's front.
3. Place. With one add_relation call, relate units and loose objects to walls, openings and each other. State only \
what matters; the solver chooses the rest and keeps doors, walkways and fronts clear.
4. Imagine. check_collisions places everything literally and names each clash with the change that clears it. \
Revise with edit_scene.
5. Optimise. optimize_layout answers solved, relaxed (valid, but what it lists had to give) or infeasible. \
Look at the result with render_scene, and tell the user about anything that gave.
Metres and degrees; +y is north; yaw 0 faces north and turns counter-clockwise. Left, right, front and back are always \
the target's own, as if you were it. Every call is safe to repeat, and scene_history undoes anything.\
"""


def design_prompt(request: str) -> str:
    return f"Design this room with the Roomwright tools.\n\n{request}\n\n{INSTRUCTIONS}"
