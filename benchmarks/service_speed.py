"""Times every tool through Python, stdio, HTTP and the command line, and the commands that are not tools.

usage: python -m benchmarks.service_speed [tools] [launch] [revisions]

tools: one session of every tool, on an office with 2 desks and with 20. `first` is a tool's first call in a new
process, `warm` the same on another scene, and `x10` the large input. Every command-line call is a new process.
"""

import json
import multiprocessing
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks.service_processes import COMMAND, http_server, stdio_server

PASSES = {"first": 1, "warm": 1, "x10": 10}
REPEATS = 5


def timed(function, *arguments, clock=time.perf_counter, **options):
    began = clock()
    function(*arguments, **options)
    return clock() - began


def write_inputs(folder):
    import numpy as np

    from benchmarks.service_limits import chair_scans, room_points

    chair_scans(folder, 10)
    for scale in (1, 10):
        np.save(folder / f"room_{scale}.npy", room_points(100_000 * scale))


def designing(scene, scale):
    room = {"size": [5 * scale**0.5, 4.5 * scale**0.5], "doors": [{"id": "door", "center": [0.8, 0]}]}
    objects = [{"id": "desk", "category": "desk"}, {"id": "chair", "category": "office chair"}]
    objects += [{"id": name, "category": name, "count": 2 * scale} for name in ("bookcase", "plant")]
    seated = [{"kind": "seats", "source": "chair", "target": "desk"}]
    placed = [{"kind": "grid", "source": "place_*", "gap": 0.9, "gap_y": 1.5}]
    placed += [{"kind": "against_wall", "source": "bookcase_*", "target": "any"}]
    steps = [
        ("create_scene", room),
        ("add_objects", {"objects": objects}),
        ("create_unit", {"unit": "place", "anchor": "desk", "members": ["chair"], "relations": seated}),
        ("add_relation", {"relations": placed}),
        ("check_collisions", {}),
        ("optimize_layout", {}),
    ]
    steps[2][1]["copies"] = 2 * scale
    return [(tool, {"scene": scene} | arguments) for tool, arguments in steps]


def session(folder, scene, scale):
    """Each step's name, tool and arguments."""
    yield "search_catalog", "search_catalog", {"query": ", ".join(["desk", "sofa"] * scale)}
    yield from ((tool, tool, arguments) for tool, arguments in designing(scene, scale))
    own, saved = {"scene": scene}, str(folder / f"{scene}.json")
    yield "inspect_scene", "inspect_scene", own
    yield "render_scene plan", "render_scene", own
    yield "render_scene 3D", "render_scene", own | {"view": "corner"}
    for suffix in ("json", "pdf", "glb"):
        yield f"export_scene {suffix}", "export_scene", own | {"path": str(folder / f"{scene}.{suffix}")}
    yield "import_scene", "import_scene", {"scene": f"{scene}_again", "path": saved}
    yield "edit_scene", "edit_scene", own | {"objects": [{"id": "plant_1", "x": 2, "y": 2}]}
    yield "edit_room", "edit_room", own | {"windows": [{"id": "window", "center": [0, 2], "width": 1}]}
    yield "scene_history", "scene_history", own | {"action": "restore", "revision": 5}
    yield "import_scan", "import_scan", {"path": str(folder / f"room_{scale}.npy"), "scan": scene}
    chairs = [{"path": str(folder / f"chair_{number}.npy")} for number in range(scale)]
    yield "reconstruct_group", "reconstruct_group", {"instances": chairs, "floor": 0}


def timings(interface, call, folder, passes=PASSES):
    def finished(tool, arguments):
        reply = call(tool, **arguments)
        while isinstance(reply, dict) and reply.get("state") == "running":
            reply = call("job", id=reply["job"])

    return {
        f"{interface} {name}": {
            step: timed(finished, tool, arguments)
            for step, tool, arguments in session(folder, f"{interface}_{name}", scale)
        }
        for name, scale in passes.items()
    }


def in_python(folder):
    from roomwright import tools

    workspace = tools.Workspace(folder / "python", [folder])
    return timings("Python", lambda tool, **arguments: tools.call(workspace, tool, arguments), folder)


def command(*words):
    subprocess.run([*COMMAND, *map(str, words)], check=True, stdout=subprocess.DEVNULL)


def every_tool(folder):
    from benchmarks.service_load import Connection

    def by_command(tool, **arguments):
        command("call", "--workspace", folder / "cli", "--allow", folder, tool, json.dumps(arguments))

    write_inputs(folder)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
        columns = fresh.submit(in_python, folder).result()
    with stdio_server("--workspace", folder / "stdio", "--allow", folder) as (_, wire):
        wire.greet()
        columns |= timings("stdio", wire.call, folder)
    with (
        http_server("--workspace", folder / "http", "--allow", folder) as (_, url),
        closing(Connection(url, modern=True)) as connection,
    ):
        columns |= timings("HTTP", connection.call, folder)
    columns |= timings("CLI", by_command, folder, {"first": 1, "x10": 10})
    print(f"| Milliseconds | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
    for step in columns["Python warm"]:
        print(f"| {step} | {' | '.join(f'{1000 * column[step]:,.0f}' for column in columns.values())} |")


def launch(folder):
    def to_list():
        with stdio_server("--workspace", tempfile.mkdtemp(dir=folder)) as (_, wire):
            wire.greet()
            assert wire.ask("tools/list")["result"]["tools"]

    def to_solve():
        with stdio_server("--workspace", tempfile.mkdtemp(dir=folder)) as (_, wire):
            wire.greet()
            assert [wire.call(tool, **arguments) for tool, arguments in designing("office", 1)][-1][
                "status"
            ] == "solved"

    def to_listen():
        with http_server("--workspace", folder / "own"):
            pass

    launches = {"stdio, to the tool list": to_list, "stdio, to the first solve": to_solve, "HTTP, ready": to_listen}
    for name, function in launches.items():
        times = [timed(function) for _ in range(REPEATS)]
        print(f"{name}: median {median(times):.2f} s, worst {max(times):.2f} s")
    own = ["--workspace", folder / "own"]
    for words in (["--help"], ["tools"], ["token", folder / "t", "ana"], ["clean", *own], ["doctor", *own]):
        print(f"roomwright {words[0]}: {timed(command, *words):.2f} s")
    print(f"roomwright demo: {timed(command, 'demo', folder / 'demo'):.1f} s")


def revisions(folder):
    """Processor time of one move in a scene of 1,000 placed objects, round its 10th revision and its 1,000th."""
    from roomwright import tools
    from roomwright.schemas.scene import Scene

    edits = {}
    for middle in (10, 1000):
        workspace = tools.Workspace(folder / f"revisions_{middle}")
        edits[middle] = edit = partial(tools.edit_scene, workspace, scene="hall")
        tools.create_scene(workspace, scene="hall", size=[60, 60])
        tools.add_objects(workspace, scene="hall", objects=[{"id": "chair", "category": "chair", "count": 1000}])
        edit(objects=[{"id": f"chair_{n + 1}", "x": 2 + n % 32 * 1.7, "y": 2 + n // 32 * 1.7} for n in range(1000)])
        for number in range(3, middle - 7):
            workspace.store.change("hall", "filler", partial(Scene.but, removed=[f"gone_{number}"]))
    # In turns, so that the machine's moods fall on both alike.
    moves = [[{"id": "chair_1", "x": 1 + step / 100}] for step in range(13)]
    rounds = [[timed(edit, objects=move, clock=time.process_time) for edit in edits.values()] for move in moves]
    for middle, times in zip(edits, zip(*rounds, strict=True), strict=True):
        print(f"revision {middle:,}: {1000 * median(times):.0f} ms")


if __name__ == "__main__":
    parts = {"tools": every_tool, "launch": launch, "revisions": revisions}
    with tempfile.TemporaryDirectory() as scratch:
        for part in sys.argv[1:] or parts:
            parts[part](Path(scratch))
