import json
import multiprocessing
import subprocess
import sys
from itertools import count, islice
from pathlib import Path

import pytest

from roomwright.evals.workers import DIED, Failure, workers_on
from tests.evals import jobs
from tests.evals.ray_cluster import ray_cluster
from tests.evals.samples import RELATIONS, STUDY, lines_of, save


def test_a_local_worker_that_dies_loses_no_job_and_a_bad_job_stops_no_other():
    with workers_on(None, 2) as workers:
        found = dict(workers.run(jobs.square, [1, "always die", 2, 3, "raise", 4]))
        assert len(list(islice(workers.run(jobs.square, count(10)), 5))) == 5
    assert found == {1: 1, 2: 4, 3: 9, 4: 16, "always die": DIED, "raise": Failure("KeyError: 'lost'")}
    assert Path("died").exists() and not multiprocessing.active_children()


AGENT = f"""
import os, pathlib, runpy

here = pathlib.Path(__file__).parent

def agent(brief, client):
    (here / f"worker-{{os.getpid()}}").touch()
    client.call_tool("add_relation", {{"scene": brief.scene, "relations": {RELATIONS}}})
    if brief.scene == "b":
        runpy.run_path({jobs.__file__!r})["die_once"](here / "died")
    client.call_tool("optimize_layout", {{"scene": brief.scene}})
"""


def results(folder):
    return {line["task"]: line | {"seconds": None} for line in lines_of(f"{folder}/results.jsonl")}


@pytest.mark.external
def test_ray_gives_the_local_results_though_a_worker_is_killed(with_workers):
    for width, name in enumerate("abc", 4):
        save(f"tasks/{name}.json", STUDY | {"room": STUDY["room"] | {"size": [width, 3]}})
    Path("mine.py").write_text(AGENT)
    command = ["eval", "--tasks", "tasks", "--agent", "python:mine.py:agent"]
    with ray_cluster() as (address, inside):
        on_ray = [*inside, sys.executable, "-m", "roomwright", *command, "--out", "ray", "--ray", address]
        subprocess.run(on_ray, check=True, timeout=900)
    assert Path("died").exists() and len(list(Path().glob("worker-*"))) >= 2

    assert with_workers(*command, "--out", "local", "--workers", 1)[0] is None
    assert results("ray") == results("local") and len(results("ray")) == 3
    assert json.loads(Path("ray/summary.json").read_text())["agent"]["expectations_percent"] == 100
    assert Path("ray/cases/agent/b.scene.json").read_bytes() == Path("local/cases/agent/b.scene.json").read_bytes()


def test_without_ray_the_install_command_is_given(with_workers, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    assert "pip install '.[ray]'" in with_workers("eval", "--only", "gym_easy", "--ray", "auto")[0]
