"""Tries each stated limit from both sides, each try in a process of its own with capped time and memory.

usage: python -m benchmarks.service_limits [NAME ...]
Times are processor seconds. The scan at the limit takes 2 GB of disk.
"""

import multiprocessing
import resource
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import trimesh

from roomwright import tools
from roomwright.catalog.meshes import furniture, joined
from roomwright.demo.chairs import MILLIMETRE, SAMPLE
from roomwright.errors import Refusal

MOST_SECONDS, MOST_GIGABYTES = 300, 8


def room_points(count):
    """A closed room with four chairs in it."""
    chair = joined(furniture("dining_chair"))
    chairs = [chair.copy().apply_translation([x, y, 0]) for x in (1, 2.6) for y in (0.9, 2)]
    room = trimesh.util.concatenate([trimesh.creation.box(bounds=[[0, 0, 0], [4, 3, 2.4]]), *chairs])
    return trimesh.sample.sample_surface(room, count, seed=0)[0]


def chair_scans(folder, count):
    with np.load(SAMPLE) as sample:
        for number in range(count):
            np.save(folder / f"chair_{number}.npy", sample[f"chair_{number % 6 + 1}"] * MILLIMETRE + [number, 0, 0])
    return [{"path": str(folder / f"chair_{number}.npy")} for number in range(count)]


def _hall(workspace, objects):
    tools.create_scene(workspace, scene="hall", size=[150, 150])
    tools.add_objects(workspace, scene="hall", objects=[{"id": "stool", "category": "stool", "count": objects}])


def objects(workspace, past):
    _hall(workspace, 4999 + past)
    return "add_objects", {"scene": "hall", "objects": [{"id": "last", "category": "stool"}]}


def relations(workspace, past):
    _hall(workspace, 5000)
    pairs = [(n % 5000 + 1, (n + n // 5000 + 1) % 5000 + 1) for n in range(20_000 + past)]
    stated = [{"kind": "gap", "source": f"stool_{a}", "target": f"stool_{b}", "min": 0.2} for a, b in pairs]
    return "add_relation", {"scene": "hall", "relations": stated}


def outline_points(workspace, past):
    circle = 20 * np.exp(2j * np.pi * np.arange(500 + past) / (500 + past))
    return "create_scene", {"scene": "hall", "outline": np.stack([circle.real, circle.imag], 1).tolist()}


def size(workspace, past):
    return "create_scene", {"scene": "hall", "size": [1000, 1000 + past / 100]}


def outline_extent(workspace, past):
    return "create_scene", {"scene": "hall", "outline": [[-500, 0], [500 + past / 100, 0], [0, 1000]]}


def time_limit(workspace, past):
    _hall(workspace, 2)
    return "optimize_layout", {"scene": "hall", "time_limit": 600 + past / 100}


def instances(workspace, past):
    return "reconstruct_group", {"instances": chair_scans(workspace.allowed[0], 64 + past), "floor": 0}


def _ply(path, points, padding, write):
    """Rows of x, y, z and `padding` bytes more. Unless `write`, they are holes in a sparse file."""
    fields = ["float x", "float y", "float z", *(f"uchar extra_{number}" for number in range(padding))]
    lines = ["ply", "format binary_little_endian 1.0", f"element vertex {points}", *(f"property {f}" for f in fields)]
    with path.open("wb") as file:
        file.write("\n".join([*lines, "end_header\n"]).encode())
        length = file.tell() + points * (12 + padding)
        if write:
            rows = np.zeros(10**6, [("xyz", "<f4", 3), ("extra", "u1", padding)])
            rows["xyz"] = room_points(len(rows))
            for _ in range(points // len(rows)):
                rows.tofile(file)
        file.truncate(length)
    return "import_scan", {"path": str(path)}


def scan_points(workspace, past):
    return _ply(workspace.allowed[0] / "scan.ply", 50_000_000 + past, 0, write=not past)


def scan_bytes(workspace, past):
    """About 20 kB to either side."""
    return _ply(workspace.allowed[0] / "scan.ply", 9_008_900 + 180 * past, 210, write=not past)


# Each with the figure that its refusal must name.
LIMITS = {
    **{objects: "5,000", relations: "20,000", outline_points: "500", size: "1000", outline_extent: "1000 m"},
    **{time_limit: "600", instances: "64", scan_points: "50,000,000", scan_bytes: "2,000,000,000"},
}


def attempt(limit, past, folder):
    """Whether the call went as it should, the processor seconds that it took, and its words."""
    workspace = tools.Workspace(folder / "workspace", [folder])
    tool, arguments = limit(workspace, past)
    heads, began = workspace.store.heads(), time.process_time()
    try:
        reply = tools.call(workspace, tool, arguments)
    except Refusal as refusal:
        proper = past and LIMITS[limit] in str(refusal) and workspace.store.heads() == heads
        return proper, time.process_time() - began, str(refusal)
    return not past, time.process_time() - began, reply["summary"]


def _capped(limit, past, folder):
    resource.setrlimit(resource.RLIMIT_CPU, (MOST_SECONDS, MOST_SECONDS))
    resource.setrlimit(resource.RLIMIT_DATA, (MOST_GIGABYTES * 2**30,) * 2)
    proper, seconds, words = attempt(limit, past, folder)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    print(f"{limit.__name__:15} {'past' if past else 'at':5}{seconds:7.2f} s {peak:5} MB  {words[:110]}", flush=True)
    sys.exit(not proper)


def main(names):
    failed = []
    for limit in (limit for limit in LIMITS if limit.__name__ in names or not names):
        for past in (False, True):
            with tempfile.TemporaryDirectory() as folder:
                (process := multiprocessing.Process(target=_capped, args=(limit, past, Path(folder)))).start()
                process.join()
            failed += [f"{limit.__name__} {'past' if past else 'at'} its limit"] * bool(process.exitcode)
    return f"Failed: {', '.join(failed)}" if failed else None


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
