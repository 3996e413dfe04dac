"""Progress, cancellation, and what goes on while something slow runs."""

import queue
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import anyio
import pytest

from roomwright.errors import Refusal
from roomwright.formats import scene_json
from roomwright.server import calls
from roomwright.tools import editing, jobs, pictures
from roomwright.tools.turns import Turns

PATIENCE = 120  # only a broken server makes a test wait this long
SLOW_SOLVE = {"scene": "room", "method": "paper", "time_limit": 45}
STOOL = {"scene": "room", "objects": [{"id": "stool", "category": "stool"}]}


@pytest.fixture
def ended(monkeypatch):
    """A queue of the tools whose worker threads have let go."""
    names, run = queue.Queue(), calls._run

    def watched(workspace, context, name, arguments):
        try:
            return run(workspace, context, name, arguments)
        finally:
            names.put(name)

    monkeypatch.setattr(calls, "_run", watched)
    monkeypatch.setattr(calls, "SECONDS_BETWEEN_REPORTS", 0)
    return names


def start_solving(client):
    reports = queue.Queue()

    async def hear(progress, total, message):
        reports.put((progress, total, message))

    return client.start("optimize_layout", SLOW_SOLVE, progress_callback=hear), reports


def test_a_solve_reports_progress_and_stores_nothing_when_cancelled(each_client, workspace, ended):
    solving, reports = start_solving(each_client)
    (first, total, message), (second, _, _) = reports.get(timeout=PATIENCE), reports.get(timeout=PATIENCE)
    assert 0 < first < second <= total
    assert message
    solving.cancel()
    assert ended.get(timeout=PATIENCE) == "optimize_layout"
    assert workspace.store.heads() == {"room": 2}
    assert each_client.call("add_objects", **STOOL)["revision"] == 3


def test_an_edit_answers_during_a_solve(client, workspace, ended):
    solving, reports = start_solving(client)
    reports.get(timeout=PATIENCE)
    assert client.call("add_objects", **STOOL)["revision"] == 3
    assert not solving.done()
    solving.cancel()
    assert [ended.get(timeout=PATIENCE) for _ in range(2)] == ["add_objects", "optimize_layout"]


@pytest.mark.parametrize(
    ("tool", "arguments", "step"),
    [("add_objects", STOOL, (editing, "checked_scene")), ("export_scene", {"scene": "room"}, (scene_json, "write"))],
)
def test_a_call_that_is_cancelled_halfway_stores_nothing(
    each_client, workspace, ended, monkeypatch, tool, arguments, step
):
    halfway, real = threading.Event(), getattr(*step)

    def until_cancelled(*arguments):
        halfway.set()
        with suppress(BaseException):
            for _ in range(100 * PATIENCE):
                anyio.from_thread.check_cancelled()
                time.sleep(0.01)
        return real(*arguments)

    monkeypatch.setattr(*step, until_cancelled)
    calling = each_client.start(tool, arguments)
    assert halfway.wait(PATIENCE)
    calling.cancel()
    ended.get(timeout=PATIENCE)
    assert not workspace.exports.exists()
    assert workspace.store.heads() == {"room": 2}


def test_pictures_queue_within_a_bound_and_edits_pass_them(client, monkeypatch):
    release = threading.Event()

    def stuck(*arguments):
        release.wait(PATIENCE)
        raise Refusal("released")

    monkeypatch.setattr(pictures, "subject_of", stuck)
    monkeypatch.setattr(calls, "MOST_WAITING", 3)
    drawing, answers = [client.start("render_scene", {"scene": "room"}) for _ in range(8)], queue.Queue()
    for future in drawing:
        future.add_done_callback(lambda done: answers.put(done.result().content[0].text))
    try:
        assert all("busy" in answers.get(timeout=PATIENCE) for _ in range(3))
        assert client.call("add_objects", **STOOL)["revision"] == 3
    finally:
        release.set()
    assert [answers.get(timeout=PATIENCE) for _ in range(5)] == ["released"] * 5


def test_turns_are_taken_in_order_within_a_bound_and_can_be_given_up():
    turns, served, places = Turns(at_once=1, most_waiting=3), [], [queue.Queue() for _ in range(3)]
    leaving = threading.Event()

    def work(number):
        def waiting(place):
            places[number].put(place)
            if number == 1 and leaving.is_set():
                raise InterruptedError

        with turns.taken(waiting):
            served.append(number)

    with ThreadPoolExecutor(3) as threads, turns.taken(print):
        futures = []
        for number in range(3):
            futures.append(threads.submit(work, number))
            assert places[number].get(timeout=PATIENCE) == number + 1
        with pytest.raises(Refusal, match="busy"), turns.taken(print):
            pass
        leaving.set()
        assert isinstance(futures[1].exception(PATIENCE), InterruptedError)
        assert served == []
    assert served == [0, 2]


def test_a_job_waits_for_its_turn_and_a_full_queue_refuses(workspace):
    def submit(name):
        return jobs.as_job(workspace.returning_jobs(), "slow", name, 1000, lambda *_: {"summary": name})

    workspace.turns = Turns(at_once=1, most_waiting=1)
    with workspace.turn():
        first = submit("first")["job"]
        while "queue" not in jobs.job(workspace, id=first, wait=0.05).get("step", ""):
            pass
        with pytest.raises(Refusal, match="busy"):
            jobs.as_job(workspace, "slow", "second", 0, lambda *_: {})
    assert jobs.job(workspace, id=first)["summary"] == "first"
