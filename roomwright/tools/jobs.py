"""Work that could outlast a client's patience: it runs on a thread of its own, and the `job` tool follows it."""

import atexit
import hashlib
import json
import logging
import math
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import Field

from roomwright.errors import Refusal, nearest
from roomwright.fields import Id
from roomwright.schemas.scan import JobRecord
from roomwright.store.atomic import write_atomically
from roomwright.tools.editing import count, reply
from roomwright.tools.registry import Reply, tool
from roomwright.tools.workspace import Workspace

PATIENCE = 45.0  # seconds; some clients give up at 60
SECONDS_TO_STOP = 10.0
FINISHED_CHARACTERS = 3000

Part = TypeVar("Part")
logger = logging.getLogger(__name__)


class _Stopped(BaseException):
    """Raised through the work by its next report of progress. No `except Exception` on the way may swallow it."""


class Job:
    """One run of some work. It reaches the disk only once it has proved slow, so that it can be resumed."""

    def __init__(self, path: Path, record: JobRecord) -> None:
        self.path, self.record = path, record
        self.error: Exception | None = None
        self.stopping, self.ended = threading.Event(), threading.Event()
        self._published, self._lock = False, threading.Lock()
        self._stopped_as = "cancelled"

    def part(self, name: str, compute: Callable[[], Part]) -> Part:
        """The JSON that `compute` returns, kept, so that a stopped job shows it and a restarted one skips it."""
        if name not in self.record.finished:
            self._update(finished=self.record.finished | {name: compute()})
        return self.record.finished[name]  # type: ignore[no-any-return]

    def publish(self) -> None:
        self._published = True
        self._update()

    def _update(self, *, save: bool = True, **changes: Any) -> None:
        with self._lock:
            self.record = self.record.model_copy(update=changes)
            if save and self._published:
                self.path.parent.mkdir(exist_ok=True)
                write_atomically(self.path, self.record.model_dump_json().encode())

    def _progress(self, fraction: float, message: str) -> None:
        if self.stopping.is_set():
            raise _Stopped
        self._update(save=False, progress=max(float(fraction), self.record.progress), message=message)

    def run(self, workspace: Workspace, work: "Work") -> None:
        try:
            with (watched := workspace.watched(self._progress)).turn():
                self._update(result=work(watched, self), state="done", progress=1.0)
        except _Stopped:
            self._update(state=self._stopped_as)
        except Exception as error:
            self.error, cause = error, str(error)
            if not isinstance(error, Refusal):
                logger.exception("%s failed", self.record.id)
                cause = f"{type(error).__name__} inside Roomwright. The server's log has the details."
            self._update(state="failed", message=cause)
        finally:
            with _LOCK:
                del _RUNNING[self.path]
            self.ended.set()

    def follow(self, workspace: Workspace, seconds: float) -> bool:
        """Pass progress on to a caller until the work ends or the time is up. True if it ended."""
        deadline = time.monotonic() + seconds
        while not self.ended.wait(min(0.05, max(deadline - time.monotonic(), 0))) and time.monotonic() < deadline:
            workspace.progress(self.record.progress, self.record.message)
        return self.ended.is_set()

    def stop(self, state: str = "cancelled") -> None:
        self._stopped_as = state
        self.stopping.set()
        self.ended.wait(SECONDS_TO_STOP)


Work = Callable[[Workspace, Job], Reply]
_RUNNING: dict[Path, Job] = {}
_LOCK = threading.Lock()


@atexit.register
def _stop_all() -> None:
    """A thread that is still inside numpy or torch as the interpreter exits can crash it."""
    for running in list(_RUNNING.values()):
        running.stop("interrupted")


def _path(workspace: Workspace, name: str) -> Path:
    return workspace.folder / "jobs" / f"{name.lower()}.json"


def as_job(workspace: Workspace, tool_name: str, request: object, expected_seconds: float, work: Work) -> Reply:
    """The reply of `work`, however long it takes.

    Where the workspace `returns_jobs`, work that is expected to outlast PATIENCE, or turns out to, gives a job instead.
    `request` is JSON that identifies the call, with files named by their content: the same call joins the running job,
    or resumes a stopped one. `work` must call `progress` on the workspace that it is given, which is how it is stopped.
    """
    name = "job_" + hashlib.sha256(json.dumps([tool_name, request], sort_keys=True).encode()).hexdigest()[:10]
    path = _path(workspace, name)
    with _LOCK:
        if started := path not in _RUNNING:
            kept = JobRecord.model_validate_json(path.read_bytes()).finished if path.exists() else {}
            _RUNNING[path] = Job(path, JobRecord(id=name, tool=tool_name, finished=kept))
            threading.Thread(target=_RUNNING[path].run, args=(workspace, work), daemon=True).start()
        running = _RUNNING[path]
    if path.exists():
        running.publish()
    try:
        workspace.progress(0.0, "starting")
        ended = running.follow(workspace, PATIENCE if expected_seconds <= PATIENCE else 0)
        if not ended and not workspace.returns_jobs:
            running.publish()
            ended = running.follow(workspace, math.inf)
    except BaseException:
        if started:
            running.stop()
        raise
    if ended and running.error:
        raise running.error
    if ended and running.record.state == "done":
        return running.record.result
    if not workspace.returns_jobs:  # another caller, who shared the job, cancelled it
        raise Refusal(_report(running.record)["summary"])
    running.publish()
    return _report(running.record)


def _report(record: JobRecord, page: int = 1) -> Reply:
    if record.state == "done":
        return record.result | {"job": record.id, "state": "done"}
    pages: list[dict[str, Any]] = [{}]
    for name, part in record.finished.items() if record.state != "running" else ():
        if pages[-1] and len(json.dumps(pages[-1] | {name: part})) > FINISHED_CHARACTERS:
            pages.append({})
        pages[-1][name] = part
    kept = f"{count(len(record.finished), 'finished part')} kept" + f" (page {page} of {len(pages)})" * (len(pages) > 1)
    summary = {
        "running": f"{record.tool} is running as a job, {record.progress:.0%} done. Call job with this id to wait.",
        "failed": f"{record.tool} failed, with {kept}: {record.message}",
    }.get(record.state, f"{record.tool} was {record.state}, with {kept}. The same call again resumes it.")
    return reply(
        summary,
        job=record.id,
        state=record.state,
        progress=round(record.progress, 2),
        step=record.message if record.state == "running" else None,
        finished=pages[page - 1] if page <= len(pages) else None,
    )


@tool()
def job(
    workspace: Workspace,
    *,
    id: Id,
    wait: Annotated[float, Field(ge=0)] = 40,
    cancel: bool = False,
    page: Annotated[int, Field(ge=1)] = 1,
) -> Reply:
    """Follow a job that a slow call returned: waits up to wait seconds (default 40), then gives progress or the result.
    cancel stops it and keeps its finished parts.
    """
    path = _path(workspace, id)
    if running := _RUNNING.get(path):
        if cancel:
            running.stop()
        elif not running.follow(workspace, min(wait, PATIENCE)):
            return _report(running.record)
        stopping = {"summary": "The job will stop after its present step."} if not running.ended.is_set() else {}
        return _report(running.record, page) | stopping
    if not path.exists():
        raise Refusal(
            f"id: there is no job {id!r}. {nearest(id, (other.stem for other in path.parent.glob('*.json')))}"
        )
    record = JobRecord.model_validate_json(path.read_bytes())
    return _report(record.model_copy(update={"state": "interrupted"}) if record.state == "running" else record, page)
