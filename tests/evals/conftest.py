import os
import time
from contextlib import nullcontext
from functools import partial

import anthropic
import httpx2
import pytest

from roomwright.cli import main
from roomwright.errors import Refusal
from roomwright.evals import command
from roomwright.evals.workers import guarded
from roomwright.tools import jobs, solving
from tests.evals.scripted import Script


@pytest.fixture(autouse=True)
def own_folder_and_no_key(monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith("ANTHROPIC_")]:
        monkeypatch.delenv(name)
    for name in ("HOME", "APPDATA"):  # where the SDK would find a saved login
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.setenv("ROOMWRIGHT_WORKSPACE", str(tmp_path / "workspace"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def api(monkeypatch, own_folder_and_no_key):
    """The script that answers the SDK. Only the transport is replaced."""
    script, real = Script(), anthropic.AsyncAnthropic

    def client(**options):
        return real(**options, http_client=httpx2.AsyncClient(transport=httpx2.MockTransport(script)))

    monkeypatch.setenv("ANTHROPIC_API_KEY", "scripted")
    monkeypatch.setattr(anthropic, "AsyncAnthropic", client)
    monkeypatch.setattr("roomwright.evals.api.SECONDS_BEFORE_RETRY", 0)
    return script


@pytest.fixture
def failing_job(monkeypatch):
    """A solve becomes a job, and fails once its id has been handed out."""

    def solved(workspace, scene, request):
        while not any(workspace.folder.glob("jobs/*.json")):
            time.sleep(0.01)
        raise Refusal("The disk is full.")

    monkeypatch.setattr(jobs, "PATIENCE", 0.05)
    monkeypatch.setattr(solving, "_solved", solved)


class ThisProcess:
    """Workers that cost no start, and that see the scripted transport."""

    def run(self, function, jobs):
        return ((job, guarded(function, job)) for job in jobs)


def _roomwright(capsys, *words):
    try:
        main([str(word) for word in words])
    except SystemExit as stop:
        return str(stop.code), "".join(capsys.readouterr())
    return None, "".join(capsys.readouterr())


@pytest.fixture
def with_workers(capsys):
    """Runs a command, and returns the message that it exited with, if any, and what it printed."""
    return partial(_roomwright, capsys)


@pytest.fixture
def roomwright(with_workers, monkeypatch):
    """The same, with every job run in this process."""

    def run(*words):
        with monkeypatch.context() as patch:
            patch.setattr(command, "workers_on", lambda *options: nullcontext(ThisProcess()))
            return with_workers(*words)

    return run
