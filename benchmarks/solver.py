"""The layout solver's figures. Run on a quiet machine: python -m benchmarks.solver PART [FILE ...]

paper    `fast` beside `paper`, and how `paper` converges with and without its re-parameterisation
planted  how many crowded rooms with a known solution are solved
walked   how many ordinary rooms, with clearances, are solved, and whether an independent walker agrees
ablate   planted and ordinary rooms with each pass of the search taken out
scale    banquets of 1,000 and 5,000 objects, with clearances
devices  a batch of layouts and a reconstruction, on the CPU and on CUDA where there is one
sizes    time and memory as rooms grow
usable   the evaluation suite's rooms, which have clearances and routes, as recorded and with all places left open

FILEs are lists of calls as `roomwright replay` takes them. By default the rooms are generated.
"""

import argparse
import json
import math
import resource
import tempfile
import time
from collections import Counter
from itertools import islice
from pathlib import Path

import numpy as np
import torch
import trimesh

from roomwright.commands.calls import steps_in
from roomwright.demo.chairs import MILLIMETRE, SAMPLE
from roomwright.evals.agents import RECORDINGS
from roomwright.evals.tasks import load_tasks
from roomwright.layout.problem import Problem
from roomwright.layout.validation import Validation
from roomwright.solvers.budget import Budget
from roomwright.solvers.config import Config
from roomwright.solvers.r3l_baseline import PHASES, PaperSolver
from roomwright.solvers.solve import many_layouts, running_on, solve, unplaced
from roomwright.tools import Workspace, call
from tests.support.driving import exported, program, relation, replay
from tests.support.judge import Judge
from tests.support.ordinary_rooms import OrdinaryRoom
from tests.support.planted import Planted
from tests.support.walker import Walker

NEARLY = 0.05  # 5 cm or 5 degrees
CONVERGED = 0.01  # of the first loss, above the worse of the two final losses


def stated(workspace, calls):
    replay(workspace, calls)
    return calls[0]["arguments"]["scene"]


def timed_solve(workspace, scene, **options):
    began = time.perf_counter()
    reply = call(workspace, "optimize_layout", {"scene": scene, "fresh": True, "time_limit": 600} | options)
    return reply, time.perf_counter() - began


def nearly_met(scene):
    validation = Validation(Problem(scene))
    constraints = validation.problem.constraints
    far = {
        constraints[n].relation.id
        for n in validation.broken
        if constraints[n].relation and validation.errors[n] > NEARLY
    }
    return len(scene.relations) - len(far)


def steps_to_converge(scene, seed, device):
    """For the first stage, from one start: with the re-parameterisation, and without."""
    with running_on(device):
        solvers = [PaperSolver(Problem(unplaced(scene)), np.random.default_rng(seed), on) for on in (True, False)]
        curves = np.array([list(solver.descend(PHASES[0])) for solver in solvers])
    return (curves <= curves[:, -1].max() + CONVERGED * curves[:, 0].max()).argmax(1) + 1


def beside_the_paper(workspace, options):
    rooms = [json.loads(path.read_bytes()) for path in options.files]
    rooms = [room["calls"] if isinstance(room, dict) else room for room in rooms]
    print("| Room | Objects | Method | Seconds | Status | %CR | %OR | Within 5 cm and 5° |\n" + "|---" * 8 + "|")
    ratios = []
    for calls in rooms or [Planted(2000 + n, area).calls for n, area in enumerate((15, 25, 45, 70))]:
        name = stated(workspace, calls)
        for method in ("fast", "paper"):
            reply, seconds = timed_solve(workspace, name, method=method)
            scene = workspace.store.load(name).scene
            cells = [name, len(scene.objects), method, f"{seconds:.2f}", reply["status"], reply["collision_percent"]]
            cells += [reply["outside_percent"], f"{nearly_met(scene)} of {len(scene.relations)}"]
            print("|", " | ".join(map(str, cells)), "|", flush=True)
        ratios.append((name, np.mean([steps_to_converge(scene, seed, options.device) for seed in range(3)], 0)))
    print("\n| Room | Steps with the re-parameterisation | Without | Ratio |\n" + "|---" * 4 + "|")
    for name, (local, plain) in ratios:
        print(f"| {name} | {local:.0f} | {plain:.0f} | {plain / local:.2f} |")
    print(f"Mean ratio {np.mean([plain / local for _, (local, plain) in ratios]):.2f}")


def is_sound(workspace, room, reply):
    judge = Judge(room.calls, exported(workspace, room.calls[0]["arguments"]["scene"]))
    sound = not judge.physical_faults() and not judge.broken()
    if reply["status"] == "solved" and not sound:
        raise SystemExit(f"{room.calls[0]['arguments']['scene']} was called solved, and is not.")
    return sound and reply["status"] == "solved"


def planted(workspace, options):
    rows = []
    for seed in range(options.first, options.first + options.count):
        room = Planted(seed)
        reply, seconds = timed_solve(workspace, stated(workspace, room.calls))
        rows.append((is_sound(workspace, room, reply), seconds, len(room.objects), room.covered))
        if not rows[-1][0]:
            print(f"seed {seed}: {reply['status']}: {reply['gave'][0]}", flush=True)
    sound, seconds, objects, covered = np.array(rows).T
    print(f"{sound.sum():.0f} of {len(rows)} solved; {objects.min():.0f} to {objects.max():.0f} objects", end=", ")
    print(f"covering {covered.mean():.0%} of the floor on average")
    print("seconds: median {:.2f}, 90% {:.2f}, worst {:.2f}".format(*np.percentile(seconds, [50, 90, 100])))
    print(f"{(seconds <= np.maximum(1, 0.02 * objects)).mean():.1%} within 1 s or 20 ms an object")


def walked(workspace, options):
    statuses, false, times = Counter(), 0, []
    for seed in range(options.first, options.first + options.count):
        room = OrdinaryRoom(seed)
        reply, seconds = timed_solve(workspace, name := stated(workspace, room.calls))
        statuses[reply["status"]] += 1
        times.append(seconds)
        if reply["status"] == "solved":
            objects = exported(workspace, name)
            faults = Walker(room.room, objects, room.seated, room.allowed).faults()
            if faults := faults + Judge(room.calls, objects).physical_faults():
                false += 1
                print(f"seed {seed} was called solved:", *faults, flush=True)
    print(f"{options.count} rooms: {dict(statuses)}; {false} falsely solved")
    print("seconds: median {:.2f}, 90% {:.2f}, worst {:.2f}".format(*np.percentile(times, [50, 90, 100])))


ABLATIONS = {
    "nothing": {},
    **{name: {"repairs": tuple(other for other in Config().repairs if other != name)} for name in Config().repairs},
    "further starts": {"starts": 1},
    "swaps": {"swapping": 0.0},
    "heat": {"heat": 0.0},
}


def ablate(workspace, options):
    """CPU seconds, so that a busy machine matters little."""
    seeds = range(options.first, options.first + options.count)
    rooms = [
        [workspace.store.load(stated(workspace, kind(seed).calls)).scene for seed in seeds]
        for kind in (Planted, OrdinaryRoom)
    ]
    print("| Taken out | Planted: solved, mean cost, mean s | Ordinary: the same |\n|---|---|---|")
    for name, changes in ABLATIONS.items():
        cells = []
        for scenes in rooms:
            began = time.process_time()
            with running_on(options.device):
                found = [
                    solve(scene, Budget(np.random.default_rng(0), config=Config(**changes)))[0] for scene in scenes
                ]
            cost, seconds = np.mean([min(one.cost, 10) for one in found]), (time.process_time() - began) / len(scenes)
            cells.append(f"{sum(one.status == 'solved' for one in found)}, {cost:.3f}, {seconds:.2f}")
        print(f"| {name} |", " | ".join(cells), "|", flush=True)


def banquet(tables):
    side = 4.9 * math.sqrt(tables)
    room = {"size": [side, side], "doors": [{"id": "door", "center": [1.5, 0], "width": 1.6, "swing": "out"}]}
    objects = [
        ("table", "round_table", [1.5, 1.5, 0.75], {"shape": "round"}),
        ("chair", "banquet_chair", None, {"count": 8}),
    ]
    unit = {
        "unit": "set",
        "anchor": "table",
        "members": ["chair_*"],
        "relations": [relation("seats", "chair_*", "table")],
    }
    return program(
        room, objects, [relation("grid", "set_*", gap=2.8)], [unit | {"copies": tables}], f"banquet_{tables}"
    )


def _size_row(workspace, calls):
    name, began = stated(workspace, calls), time.perf_counter()
    call(workspace, "check_collisions", {"scene": name})
    imagining = time.perf_counter() - began
    reply, seconds = timed_solve(workspace, name)
    count, peak = (
        len(workspace.store.load(name).scene.objects),
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024,
    )
    print(
        f"| {count} | {imagining:.2f} | {seconds:.2f} | {reply['status']} | {peak} |",
        *reply.get("gave", []),
        flush=True,
    )
    return reply


SIZE_COLUMNS = "| Objects | check_collisions, s | optimize_layout, s | Status | Peak MB |\n" + "|---" * 5 + "|"


def scale(workspace, options):
    print(SIZE_COLUMNS)
    for tables in (111, 555):
        _size_row(workspace, banquet(tables))


def chair_scans(folder):
    """The demo's, as reconstruct_group takes them."""
    with np.load(SAMPLE) as sample:
        for name in (name for name in sample if name.startswith("chair_")):
            trimesh.PointCloud(sample[name] * MILLIMETRE).export(folder / f"{name}.ply")
    return [{"id": path.stem, "path": str(path)} for path in sorted(folder.glob("*.ply"))]


def devices(workspace, options):
    scene = workspace.store.load(stated(workspace, Planted(2001, 25).calls)).scene
    for device in ["cpu", *["cuda"] * torch.cuda.is_available()]:
        with running_on(device):
            layouts = many_layouts(scene, Budget(np.random.default_rng(0)))
            next(layouts)
            began = time.perf_counter()
            list(islice(layouts, 100))
        print(f"{device}: {100 / (time.perf_counter() - began):.0f} layouts a second, of {len(scene.objects)} objects")
        with tempfile.TemporaryDirectory() as folder:
            own, instances = Workspace(folder, [folder], device=device), chair_scans(Path(folder))
            for seed in range(2):  # the first loads the weights
                began = time.perf_counter()
                call(own, "reconstruct_group", {"instances": instances, "seed": seed})
            print(f"{device}: {len(instances)} chairs reconstructed in {time.perf_counter() - began:.1f} s")


def sizes(workspace, options):
    print(SIZE_COLUMNS)
    for area in (20, 80, 300, 1200):
        room = Planted(3000 + area, area)
        is_sound(workspace, room, _size_row(workspace, room.calls))


def usable(workspace, options):
    unsaid = ("check_collisions", "optimize_layout")
    ways = {"as recorded": (unsaid, 1), "units only": ((*unsaid, "add_relation", "edit_scene"), 1)}
    ways["units only, three variants"] = ways["units only"][0], 3
    for way, (skipped, variants) in ways.items():
        rows = []
        for task in load_tasks():
            steps = [step for step in steps_in(RECORDINGS / f"{task.id}.json") if step["tool"] not in skipped]
            with tempfile.TemporaryDirectory() as folder:
                own = Workspace(folder, device=options.device)
                reply, seconds = timed_solve(own, stated(own, [*task.setup, *steps]), variants=variants)
                found = len(own.store.load(task.id).scene.solve.variants) or 1
            rows.append((seconds, reply["status"] == "solved" and found == variants))
        seconds, solved = np.array(rows).T
        print(
            f"{way}: {solved.sum():.0f} of {len(rows)}; median {np.median(seconds):.2f} s, worst {seconds.max():.2f} s"
        )


def main():
    parts = {"paper": beside_the_paper} | {
        part.__name__: part for part in (planted, walked, ablate, scale, devices, sizes, usable)
    }
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=parts)
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--first", type=int, default=10_000, help="the first seed of the generated rooms")
    parser.add_argument("--count", type=int, default=500)
    parser.add_argument("--device", default="auto")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        workspace = Workspace(folder, device=options.device)
        timed_solve(workspace, stated(workspace, Planted(1, 15).calls))  # warms torch
        parts[options.part](workspace, options)


if __name__ == "__main__":
    main()
