"""A slow call gives Python its result, and an MCP client a job."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from roomwright import tools
from roomwright.errors import Refusal
from roomwright.server.app import build_server
from roomwright.tools import jobs
from tests.support.clients import connected


@pytest.fixture
def den(workspace, monkeypatch):
    """A scene in a workspace where every call is slow."""
    monkeypatch.setattr(jobs, "PATIENCE", 0)
    tools.create_scene(workspace, scene="den", size=[4, 3])
    tools.add_objects(workspace, scene="den", objects=[{"id": "sofa", "category": "sofa"}])
    return workspace


def test_a_python_function_returns_the_result(den):
    reply = tools.optimize_layout(den, scene="den")
    assert reply["status"] == "solved" and "job" not in reply


def test_an_mcp_client_is_given_a_job(den, monkeypatch):
    with connected(build_server(den)) as client:
        with den.turn(), den.turn():  # both turns, so that the solve cannot end first
            reply = client.call("optimize_layout", scene="den")
        assert reply["state"] == "running"
        monkeypatch.setattr(jobs, "PATIENCE", 120)
        assert client.call("job", id=reply["job"], wait=120)["status"] == "solved"


class TwoParts:
    """Work that waits between its parts until it is let go."""

    def __init__(self):
        self.done, self.waiting, self.go = [], threading.Event(), threading.Event()

    def __call__(self, workspace, running):
        running.part("first", lambda: self.done.append("first"))
        while not self.go.wait(0.005):
            workspace.progress(0.5, "waiting")
            if running.path.exists():
                self.waiting.set()
        running.part("second", lambda: self.done.append("second"))
        return {"summary": "Finished."}


def test_an_interrupted_python_call_resumes_from_its_finished_parts(workspace):
    def interrupt(fraction, message):
        if work.waiting.is_set():
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        jobs.as_job(workspace.watched(interrupt), "steps", None, 1000, work := TwoParts())
    work.go.set()
    assert jobs.as_job(workspace, "steps", None, 1000, work) == {"summary": "Finished."}
    assert work.done == ["first", "second"]


def test_a_python_call_whose_work_another_caller_cancels_is_refused(workspace):
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(jobs.as_job, workspace, "steps", None, 1000, work := TwoParts())
        assert work.waiting.wait(120)
        tools.job(workspace, id=next(workspace.folder.glob("jobs/*.json")).stem, cancel=True)
        with pytest.raises(Refusal, match="cancelled"):
            waiting.result(120)
