"""Times every export at 250 objects, and measures how still MuJoCo finds the scenes: python benchmarks/formats.py"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from itertools import cycle, product
from pathlib import Path
from typing import Any, get_args

from roomwright import tools
from roomwright.catalog.categories import CATEGORIES
from roomwright.formats.table import Written
from roomwright.geometry.lengths import heading_of

OBJECTS = 250
Placed = tuple[dict[str, Any], complex, float]


def store(workspace: tools.Workspace, name: str, side: float, things: list[Placed], relations: list[Any]) -> None:
    door, window = {"id": "door", "center": [1, 0]}, {"id": "window", "center": [0, 3], "width": 2}
    tools.create_scene(workspace, scene=name, size=[side, side], height=3, doors=[door], windows=[window])
    tools.add_objects(workspace, scene=name, objects=[new for new, _, _ in things])
    poses = [{"id": new["id"], "x": at.real, "y": at.imag, "yaw": yaw} for new, at, yaw in things]
    tools.edit_scene(workspace, scene=name, objects=poses)
    if relations:
        tools.add_relation(workspace, scene=name, relations=relations)


def banquet(workspace: tools.Workspace) -> None:
    """25 tables, each with eight chairs tucked in and a vase on it."""
    things: list[Placed] = []
    relations = []
    for number, (x, y) in enumerate(product(range(3, 23, 4), repeat=2)):
        table, vase, centre = f"table_{number}", f"vase_{number}", complex(x, y)
        things += [
            ({"id": table, "category": "banquet_table"}, centre, 0),
            ({"id": vase, "category": "vase"}, centre, 0),
        ]
        for place in range(8):
            chair = {"id": f"chair_{number}_{place}", "category": "banquet_chair"}
            things.append((chair, centre + 1.004j * heading_of(45 * place), 45 * place + 180))
        relations.append({"kind": "seats", "source": f"chair_{number}_*", "target": table})
        relations.append({"kind": "on", "source": vase, "target": table})
    store(workspace, "banquet", 22, things, relations)


def showroom(workspace: tools.Workspace) -> None:
    """The whole catalogue on the floor, no two objects of one size, so that nothing can be instanced."""
    things: list[Placed] = []
    for number, category in zip(range(OBJECTS), cycle(CATEGORIES.values())):
        size = [length * (1 - number / 2000) for length in category.size]
        new = {"id": f"{category.name}_{number}", "category": category.name, "size": size, "shape": category.shape}
        things.append((new, complex(4 + 5.5 * (number % 16), 4 + 5.5 * (number // 16)), 37 * number % 360))
    store(workspace, "showroom", 92, things, [])


def export(folder: str, scene: str, format: str) -> None:
    """One call in a process that has made none, so that its imports count and its caches are empty."""
    workspace = tools.Workspace(folder)
    wall, cpu = time.perf_counter(), time.process_time()
    reply = tools.export_scene(workspace, scene=scene, format=format, overwrite=True)
    print(json.dumps([time.perf_counter() - wall, time.process_time() - cpu, reply]))


def drift(path: str) -> str:
    import mujoco
    import numpy as np

    model = mujoco.MjModel.from_xml_path(path)
    mujoco.mj_forward(model, data := mujoco.MjData(model))
    start, furthest = data.geom_xpos.copy(), np.zeros(model.ngeom)
    while data.time < 2:
        mujoco.mj_step(model, data, 20)
        furthest = np.maximum(furthest, np.linalg.norm(data.geom_xpos - start, axis=1))
    worst = model.body(model.geom_bodyid[furthest.argmax()]).name
    return f"{model.njnt} free bodies, the furthest moved {1000 * furthest.max():.2f} mm in 2 s ({worst})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("formats", nargs="*", default=get_args(Written))
    parser.add_argument("--physics", action="store_true", help="also simulate each MJCF")
    parser.add_argument("--one", nargs=3, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.one:
        return export(*arguments.one)
    with tempfile.TemporaryDirectory() as folder:
        for build in (banquet, showroom):
            build(tools.Workspace(folder))
            for format in arguments.formats:
                command = [sys.executable, __file__, "--one", folder, build.__name__, format]
                wall, cpu, reply = json.loads(subprocess.check_output(command))
                megabytes = Path(reply["path"]).stat().st_size / 1e6
                print(f"{build.__name__:9}{format:5}{wall:6.2f} s{cpu:6.2f} s of CPU{megabytes:7.2f} MB", flush=True)
                if format == "mjcf" and arguments.physics:
                    print(drift(reply["path"]), *reply["notes"][1:], sep="\n", flush=True)
    return None


if __name__ == "__main__":
    main()
