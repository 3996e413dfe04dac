"""`roomwright eval`: a folder of results that grows a line at a time, so that a run can stop anywhere and resume."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

from roomwright.errors import refuse_if
from roomwright.evals.cases import Case, failed, run_case
from roomwright.evals.judge import Entry, Hearing, hear
from roomwright.evals.storage import Line, append_lines, read_lines
from roomwright.evals.tasks import Task
from roomwright.evals.workers import Failure, Workers
from roomwright.formats.text import printable
from roomwright.store.atomic import write_atomically


@dataclass(frozen=True)
class Judge:
    """The paper's numbers of queries: the scores are averaged, and the majority of the votes decides a task."""

    model: str
    ratings: int = 5
    votes: int = 3


@dataclass(frozen=True)
class Run:
    """Every agent ever run into `folder` is part of it, for those of `tasks` that have not changed since."""

    folder: Path
    tasks: Sequence[Task]

    def file(self, agent: str, task: str, suffix: str) -> Path:
        return self.folder / "cases" / agent / f"{task}{suffix}"

    def results(self) -> list[Line]:
        """The latest line of each case, by task and then by agent."""
        places = {(task.id, task.fingerprint): place for place, task in enumerate(self.tasks)}
        latest = {
            (places[key], line["agent"]): line
            for line in read_lines(self.folder / "results.jsonl")
            if (key := (line.get("task"), line.get("task_fingerprint"))) in places
        }
        return [latest[key] for key in sorted(latest)]

    def attempt(self, cases: Sequence[Case], workers: Workers, retry_failed: bool = False) -> None:
        """Runs the cases that have no result yet."""
        results = self.results()
        known = {line["agent"].lower(): line["agent_fingerprint"] for line in results}
        refuse_if(
            f"--agent: {self.folder} has results of another agent called {case.name}. Write NAME= before this one."
            for case in cases
            if known.get(case.name.lower()) not in (None, case.heading["agent_fingerprint"])
        )
        kept = (line for line in results if not (retry_failed and line["error"]))
        done = {(line["agent"], line["fingerprint"]) for line in kept}
        left = [case for case in cases if (case.name, case.heading["fingerprint"]) not in done]
        if len(left) < len(cases):
            print(f"{len(cases) - len(left)} of {len(cases)} cases already have a result in {self.folder}.", flush=True)
        left.sort(key=lambda case: -len(case.task.scene.objects))  # so that no worker ends on a long one
        for number, (case, outcome) in enumerate(workers.run(run_case, left), 1):
            line, files = failed(case, outcome.error) if isinstance(outcome, Failure) else outcome
            self.file(case.name, case.task.id, "").parent.mkdir(parents=True, exist_ok=True)
            for suffix, data in files.items():
                write_atomically(self.file(case.name, case.task.id, suffix), data)
            append_lines(self.folder / "results.jsonl", line)
            met = f"{len(case.task.file.expect) - len(line['missed'])} of {len(case.task.file.expect)} expectations met"
            error = f". FAILED: {printable(line['error'])}" if line["error"] else ""
            print(f"[{number}/{len(left)}] {case.name} {case.task.id}: {met}{error}", flush=True)

    def _hearings(self, judge: Judge) -> Iterator[Hearing]:
        results = self.results()
        for task in self.tasks:
            entries = [
                Entry(line["agent"], line["layout"], self.file(line["agent"], task.id, ".scene.json").read_bytes())
                if "layout" in line
                else Entry(line["agent"], "", None)
                for line in results
                if line["task"] == task.id
            ]
            yield from (Hearing(judge.model, task, (entry,), judge.ratings) for entry in entries if judge.ratings)
            yield from (
                Hearing(judge.model, task, pair, judge.votes) for pair in combinations(entries, 2) if judge.votes
            )

    def judged(self, judge: Judge, workers: Workers) -> list[Line]:
        """The judgements of the present layouts. Those that are missing, or failed last time, are asked for."""
        path, hearings = self.folder / "judgements.jsonl", list(self._hearings(judge))
        lines = {line["fingerprint"]: line for line in read_lines(path) if not line["error"]}
        left = [hearing for hearing in hearings if hearing.heading["fingerprint"] not in lines]
        if left:
            print(f"Asking {judge.model} {sum(hearing.repeats for hearing in left):,} questions.", flush=True)
        for number, (hearing, found) in enumerate(workers.run(hear, left), 1):
            line: Line = hearing.heading | {"error": found.error, "tokens": {}} if isinstance(found, Failure) else found
            append_lines(path, lines.setdefault(line["fingerprint"], line))
            said = f"FAILED: {printable(line['error'])}" if line["error"] else line.get("scores") or line["winner"]
            print(f"[{number}/{len(left)}] {line['task']} {' or '.join(line['agents'])}: {said}", flush=True)
        return [lines[hearing.heading["fingerprint"]] for hearing in hearings]
