"""Times `roomwright eval` and `roomwright generate` as a user runs them. From the project's root:

python -m benchmarks.evals [suite] [seeds] [generate] [formats] [ray]
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from roomwright.commands.calls import steps_in
from roomwright.evals.agents import RECORDINGS
from roomwright.evals.scoring import as_judged, measures
from roomwright.evals.storage import read_lines, scratch_workspace
from roomwright.evals.summary import PERCENTS, average
from roomwright.evals.tasks import load_tasks
from roomwright.tools import call
from tests.evals.ray_cluster import ray_cluster

FLAT = Path(__file__).parent.parent / "examples" / "studio_flat.json"


def timed(*words: object, inside: Sequence[str] = ()) -> float:
    """Wall-clock seconds of a command, its start included."""
    began = time.monotonic()
    command = [*inside, sys.executable, "-m", "roomwright", *map(str, words)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.monotonic() - began


def suite(folder: Path, options: argparse.Namespace) -> None:
    seconds = timed("eval", "--out", folder / "suite", "--workers", 2)
    print(f"eval: {seconds:.1f} s", json.loads((folder / "suite/summary.json").read_text())["recording"])


def seeds(folder: Path, options: argparse.Namespace) -> None:
    """Whether the recordings hold by their relations, or only by the luck of one seed."""
    found, statuses = [], Counter[str]()
    with scratch_workspace() as workspace:
        for task in load_tasks():
            for step in (*task.setup, *steps_in(RECORDINGS / f"{task.id}.json")):
                if step["tool"] not in ("check_collisions", "optimize_layout"):
                    call(workspace, step["tool"], step["arguments"])
            for seed in range(options.seeds):
                call(workspace, "optimize_layout", {"scene": task.id, "seed": seed, "fresh": True})
                scene = workspace.store.load(task.id).scene
                found.append(scores := measures(task, as_judged(task, scene)))
                statuses[scene.status] += 1
                if scores["missed"] or scene.status != "solved":
                    print(f"  {task.id}, seed {seed}: {scene.status} {scores['missed']}")
    print(f"seeds: {dict(statuses)}", {name: average(scores[name] for scores in found) for name in PERCENTS})


def generate(folder: Path, options: argparse.Namespace) -> None:
    rates = []
    for workers in (1, 2):
        seconds = timed("generate", FLAT, "-n", options.count, "--workers", workers, "--out", folder / f"on-{workers}")
        rates.append(60 * options.count / seconds)
        print(f"generate, {workers} workers: {options.count} in {seconds:.1f} s, {rates[-1]:.0f} a minute", flush=True)
    one, two = (list(read_lines(folder / f"on-{workers}/index.jsonl")) for workers in (1, 2))
    statuses = Counter[object]()
    with scratch_workspace(folder / "on-2") as workspace:
        for line in two[:: max(len(two) // 100, 1)]:
            call(workspace, "import_scene", {"scene": line["name"], "path": line["files"][0]})
            reply = call(workspace, "check_collisions", {"scene": line["name"]})
            statuses[reply.get("status") if isinstance(reply, dict) else None] += 1
    print(f"  ratio {rates[1] / rates[0]:.2f}; the same layouts: {one == two}; a sample read back: {dict(statuses)}")


def formats(folder: Path, options: argparse.Namespace) -> None:
    for name in ("mjcf", "usd", "glb"):
        seconds = timed("generate", FLAT, "-n", 150, "--workers", 2, "--format", name, "--out", folder / name)
        print(f"generate as {name}, 2 workers: 150 in {seconds:.1f} s, {60 * 150 / seconds:.0f} a minute", flush=True)


def ray(folder: Path, options: argparse.Namespace) -> None:
    jobs = {"results.jsonl": ["eval"], "index.jsonl": ["generate", FLAT, "-n", 150]}
    with ray_cluster() as (address, inside):
        for file, words in jobs.items():
            local, remote = folder / f"local-{words[0]}", folder / f"ray-{words[0]}"
            here = timed(*words, "--out", local, "--workers", 2)
            there = timed(*words, "--out", remote, "--ray", address, inside=inside)
            one, two = (sorted(str(line | {"seconds": 0}) for line in read_lines(f / file)) for f in (local, remote))
            print(f"{words[0]}: {here:.1f} s locally, {there:.1f} s on Ray; {len(two)} results, equal: {one == two}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (suite, seeds, generate, formats, ray)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--count", type=int, default=1000, help="how many layouts to generate")
    chosen = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in chosen.parts:
            parts[name](Path(scratch), chosen)
