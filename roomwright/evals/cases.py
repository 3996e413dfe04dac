"""One agent on one task, from an empty workspace to its scores. It reads and leaves no file, so it runs anywhere."""

import copy
import json
import threading
import time
import traceback
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import anyio

from roomwright.errors import Refusal
from roomwright.evals.agents import Agent, Attempt, Brief
from roomwright.evals.api import Stopped
from roomwright.evals.gateway import replayable
from roomwright.evals.scoring import as_judged, measures
from roomwright.evals.storage import Line, fingerprint, read_lines, scratch_workspace
from roomwright.evals.tasks import Task
from roomwright.formats import scene_json
from roomwright.server.loading import SOLVER, load
from roomwright.tools import call
from roomwright.tools.imagining import as_imagined

GRACE = 5.0  # seconds for an agent to unwind once its time is up


@dataclass(frozen=True)
class Case:
    """`name` is the agent's in the results, and `identity` the option that it was given by."""

    name: str
    identity: str
    agent: Agent
    task: Task
    ablations: tuple[str, ...] = ()
    timeout: float = 900

    @property
    def heading(self) -> Line:
        """What its result says before anything has run. A result is reused only while its fingerprint holds."""
        return {
            "agent": self.name,
            "task": self.task.id,
            "room_type": self.task.file.room_type,
            "difficulty": self.task.file.difficulty,
            "ablations": list(self.ablations),
            "agent_fingerprint": fingerprint(self.identity),
            "task_fingerprint": self.task.fingerprint,
            "fingerprint": fingerprint(self.task.fingerprint, self.agent, self.ablations),
        }


class Outcome(NamedTuple):
    """A line of the results, and files by their suffix."""

    line: Line
    files: dict[str, bytes]


def _stop_for(error: BaseException, attempt: Attempt) -> Stopped:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, Stopped):
        return error
    if isinstance(error, Refusal):
        return Stopped("error", str(error))
    attempt.say("".join(traceback.format_exception(error)))
    return Stopped("error", f"{type(error).__name__}: {error}")


def _attempted(case: Case, attempt: Attempt) -> Stopped | None:
    """The agent has a thread of its own, so that even one that blocks its event loop can be left behind."""
    stop: Stopped | None = Stopped("timeout", f"The agent was stopped after {case.timeout:g} s. --timeout raises that.")

    async def act() -> None:
        nonlocal stop
        with anyio.move_on_after(case.timeout):
            try:
                await case.agent(attempt)
                stop = None
            except (Exception, SystemExit, BaseExceptionGroup) as error:
                stop = _stop_for(error, attempt)

    thread = threading.Thread(target=anyio.run, args=[act], daemon=True)
    thread.start()
    thread.join(case.timeout + GRACE)
    return stop


@cache
def _load_solver() -> None:
    """Before any clock starts."""
    load(SOLVER)


def failed(case: Case, error: str) -> Outcome:
    """A case that left nothing to score, which counts as an empty room."""
    scores = measures(case.task, as_judged(case.task, case.task.scene))
    return Outcome(case.heading | {"stop": "lost", "error": error, **scores}, {})


def run_case(case: Case) -> Outcome:
    from roomwright.evals.pictures import VIEWS, for_report, views_of
    from roomwright.solvers.solve import unplaced

    _load_solver()
    task, file = case.task, copy.deepcopy(case.task.file)
    with scratch_workspace() as workspace:
        for step in task.setup:
            call(workspace, step["tool"], step["arguments"])
        brief = Brief(task.id, task.prompt, file.instruction, file.room, file.objects)
        attempt, began = Attempt(brief, workspace, case.ablations), time.monotonic()
        stop = _attempted(case, attempt)
        seconds, log, left = (
            time.monotonic() - began,
            list(read_lines(attempt.log)),
            workspace.store.load(task.id).scene,
        )
        if "literal" in case.ablations and left.relations:
            left = as_imagined(workspace, unplaced(left)).but(solve=None)
        judged, calls = as_judged(task, left), [line for line in log if "tool" in line]
        line = case.heading | {
            "stop": stop.reason if stop else "finished",
            "error": str(stop)[:1000] if stop else None,
            "status": left.status,
            **measures(task, judged),
            "calls": len(calls),
            "refused_calls": sum(line["refused"] for line in calls),
            "tokens": dict(attempt.tokens),
            "seconds": round(seconds, 2),
            "layout": judged.digest(),
        }
        transcript = {"author": case.name, "calls": [*task.setup, *replayable(log)], "log": log}
        files = {".json": json.dumps(transcript, indent=1).encode(), ".scene.json": scene_json.write(left)}
        pictures = views_of(judged, workspace.store.files, marked=True)
    return Outcome(line, files | {f".{view}.webp": for_report(p) for view, p in zip(VIEWS, pictures, strict=True)})
