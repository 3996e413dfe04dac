"""Runs one function over many jobs, on local processes or on Ray. A worker that dies loses no job."""

import logging
import multiprocessing
import multiprocessing.connection
import os
import signal
import traceback
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from multiprocessing.connection import Connection
from typing import Any, NamedTuple, Protocol, TypeVar

from roomwright.errors import Refusal
from roomwright.evals.extras import require

Job = TypeVar("Job")
Result = TypeVar("Result")
ATTEMPTS = 3
MOST_PER_CORE = 8  # an agent mostly waits for its model


class Failure(NamedTuple):
    """What stands for the result of a job that raised, or whose workers kept dying."""

    error: str


DIED = Failure(f"The worker died each of the {ATTEMPTS} times that it ran this.")


def guarded(function: Callable[[Job], Result], job: Job) -> Result | Failure:
    try:
        return function(job)
    except Refusal as refusal:
        return Failure(str(refusal))
    except Exception as error:
        traceback.print_exc()
        return Failure(f"{type(error).__name__}: {error}")


class Workers(Protocol):
    def run(
        self, function: Callable[[Job], Result], jobs: Iterable[Job]
    ) -> Generator[tuple[Job, Result | Failure], None, None]:
        """Each job with its result, as they finish. `jobs` is read only as workers come free, and may be endless."""


def _work(pipe: Connection) -> None:
    # The parent decides what Ctrl-C means. SIG_IGN would be inherited by a command agent, which would run on.
    signal.signal(signal.SIGINT, lambda *_: None)
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    with suppress(EOFError, ConnectionError):
        while True:
            pipe.send(guarded(*pipe.recv()))


class Processes:
    """Each process has a pipe of its own. In a standard pool, one death fails every job in flight."""

    def __init__(self, count: int) -> None:
        self.count = count
        self._processes: dict[Connection, multiprocessing.process.BaseProcess] = {}

    def _start(self) -> Connection:
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe()
        self._processes[ours] = process = context.Process(target=_work, args=[theirs])
        process.start()
        theirs.close()
        return ours

    def _end(self, pipe: Connection) -> None:
        process = self._processes.pop(pipe)
        process.kill()
        process.join()
        pipe.close()

    def close(self) -> None:
        for pipe in list(self._processes):
            self._end(pipe)

    def run(
        self, function: Callable[[Job], Result], jobs: Iterable[Job]
    ) -> Generator[tuple[Job, Result | Failure], None, None]:
        waiting, busy = iter(jobs), dict[Any, tuple[Job, int]]()

        def send(job: Job, attempt: int) -> None:
            pipe = next((pipe for pipe in self._processes if pipe not in busy), None) or self._start()
            busy[pipe] = job, attempt
            with suppress(ConnectionError):  # a dead worker shows itself when its answer is read
                pipe.send((function, job))

        try:
            while True:
                for job in islice(waiting, self.count - len(busy)):
                    send(job, 1)
                if not busy:
                    return
                pipe: Any = multiprocessing.connection.wait(list(busy))[0]
                job, attempt = busy.pop(pipe)
                try:
                    result = pipe.recv()
                except (EOFError, OSError):
                    self._end(pipe)
                    if attempt < ATTEMPTS:
                        send(job, attempt + 1)
                        continue
                    result = DIED
                yield job, result
        finally:
            for pipe in busy:
                self._end(pipe)


class Cluster:
    """`count` limits the jobs in flight; by default there are two for each of the cluster's CPUs."""

    def __init__(self, count: int | None, gpus: float) -> None:
        self.count, self.gpus = count, gpus

    def run(
        self, function: Callable[[Job], Result], jobs: Iterable[Job]
    ) -> Generator[tuple[Job, Result | Failure], None, None]:
        import ray

        remote: Any = ray.remote(num_cpus=1, num_gpus=self.gpus, max_retries=ATTEMPTS - 1, max_calls=0)(guarded)
        waiting, busy = iter(jobs), dict[Any, Job]()
        try:
            while True:
                most = self.count or 2 * max(int(ray.cluster_resources().get("CPU", 0)), 1)
                busy |= {remote.remote(function, job): job for job in islice(waiting, max(most - len(busy), 0))}
                if not busy:
                    return
                (done,), _ = ray.wait(list(busy))
                try:
                    result = ray.get(done)
                except ray.exceptions.WorkerCrashedError:
                    result = DIED
                except ray.exceptions.RayError as error:
                    result = Failure(f"Ray could not run this: {str(error).strip().splitlines()[-1]}")
                yield busy.pop(done), result
        finally:
            for pending in busy:
                ray.cancel(pending, force=True)


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def workers_on(address: str | None, count: int | None, device: str = "auto") -> Iterator[Workers]:
    """The Ray cluster at `address`, or else local processes: one a core unless `count` says otherwise."""
    if address is None:
        if (count or 0) > (most := MOST_PER_CORE * usable_cores()):
            raise Refusal(f"--workers: each is a process, and the limit on this machine is {most}. --ray goes further.")
        processes = Processes(count or usable_cores())
        try:
            yield processes
        finally:
            processes.close()
        return
    if address in ("", "local"):
        raise Refusal("--ray takes the address of a running cluster, or auto. Leave it out to use this machine.")
    require("ray", "--ray")
    import ray

    try:
        ray.init(address, logging_level=logging.ERROR)
    except (ConnectionError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
        raise Refusal(f"--ray: no cluster could be joined at {address}. {error}") from None
    try:
        if (gpus := device.startswith("cuda")) and not ray.cluster_resources().get("GPU"):
            raise Refusal("--device: the cluster has no GPU.")
        yield Cluster(count, gpus)
    finally:
        ray.shutdown()
