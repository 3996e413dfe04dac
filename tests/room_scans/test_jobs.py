import subprocess
import sys
import threading

import pytest

from roomwright.errors import Refusal
from roomwright.tools import job, jobs


@pytest.fixture
def workspace(workspace):
    return workspace.returning_jobs()


class Steps:
    """Work in three parts, which waits before the second until it is let go."""

    def __init__(self):
        self.done, self.waiting, self.go = [], threading.Event(), threading.Event()

    def __call__(self, workspace, running):
        for name in "abc":
            while name == "b" and not self.go.wait(0.005):
                workspace.progress(0.33, "waiting")
                self.waiting.set()
            running.part(name, lambda name=name: self.done.append(name) or name.upper())
        return {"summary": "Finished."}


def start(workspace, steps, seconds=100):
    started = jobs.as_job(workspace, "steps", {"n": 3}, seconds, steps)
    assert started["state"] == "running" and steps.waiting.wait(30)
    return started["job"]


def test_quick_work_answers_directly_and_leaves_no_job(workspace):
    steps = Steps()
    steps.go.set()
    assert jobs.as_job(workspace, "steps", {}, 1, steps) == {"summary": "Finished."}
    assert not (workspace.folder / "jobs").exists()


def test_slow_work_reports_progress_and_the_same_call_joins_it(workspace):
    name = start(workspace, steps := Steps())
    report = job(workspace, id=name.upper(), wait=0)
    assert (report["state"], report["progress"], report["step"]) == ("running", 0.33, "waiting")
    assert start(workspace, steps) == name
    steps.go.set()
    assert job(workspace, id=name) == job(workspace, id=name) == {"summary": "Finished.", "job": name, "state": "done"}
    assert steps.done == ["a", "b", "c"]


def test_work_that_outlasts_its_estimate_becomes_a_job(workspace, monkeypatch):
    monkeypatch.setattr(jobs, "PATIENCE", 0.05)
    assert job(workspace, id=start(workspace, Steps(), seconds=0), cancel=True)["state"] == "cancelled"


def test_a_cancelled_job_keeps_its_parts_and_resumes_from_them(workspace):
    name = start(workspace, steps := Steps())
    report = job(workspace, id=name, cancel=True)
    assert (report["state"], report["finished"]) == ("cancelled", {"a": "A"})
    steps.go.set()
    assert jobs.as_job(workspace, "steps", {"n": 3}, 1, steps)["summary"] == "Finished."
    assert steps.done == ["a", "b", "c"]
    assert job(workspace, id=name)["state"] == "done"


def test_a_cancelled_call_stops_its_work_and_stores_nothing(workspace):
    steps = Steps()

    def cancel(fraction, message):
        if steps.waiting.is_set():
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        jobs.as_job(workspace.watched(cancel), "steps", {}, 1, steps)
    assert steps.done == ["a"] and not jobs._RUNNING and not (workspace.folder / "jobs").exists()


def test_cancelling_a_wait_leaves_the_job_running(workspace):
    name = start(workspace, Steps())

    def cancel(fraction, message):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        job(workspace.watched(cancel), id=name)
    assert job(workspace, id=name, wait=0.05)["state"] == "running"
    job(workspace, id=name, cancel=True)


def test_a_refusal_reaches_the_caller_or_the_job(workspace):
    go = threading.Event()

    def refuse(workspace, running):
        go.wait(30)
        raise Refusal("Which way is up?")

    name = jobs.as_job(workspace, "refuse", 1, 100, refuse)["job"]
    go.set()
    report = job(workspace, id=name)
    assert report["state"] == "failed" and "Which way is up?" in report["summary"]
    with pytest.raises(Refusal, match="Which way"):
        jobs.as_job(workspace, "refuse", 2, 1, refuse)
    with pytest.raises(Refusal, match=f"no job .*{name}"):
        job(workspace, id=name[:-1])


def test_parts_outlive_a_server_that_is_killed(workspace):
    script = """
import os, sys, threading
from roomwright.tools import Workspace, jobs
told = threading.Event()
def work(workspace, running):
    told.wait()
    running.part("a", lambda: "A")
    os._exit(0)
print(jobs.as_job(Workspace(sys.argv[1]).returning_jobs(), "steps", 1, 100, work)["job"], flush=True)
told.set()
threading.Event().wait()
"""
    name = subprocess.check_output([sys.executable, "-c", script, workspace.folder], text=True).strip()
    report = job(workspace, id=name)
    assert (report["state"], report["finished"]) == ("interrupted", {"a": "A"})
