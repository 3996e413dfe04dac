"""The options of `roomwright design`, `eval` and `generate`."""

import argparse
import json
import math
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar, get_args

from roomwright.errors import Refusal, refuse_if
from roomwright.evals.ablations import ABLATIONS
from roomwright.evals.api import MODEL, connect
from roomwright.evals.workers import workers_on
from roomwright.formats.table import Written

Options = argparse.Namespace
Number = TypeVar("Number", int, float)
MOST_WORKERS, MOST_LAYOUTS = 10_000, 1_000_000


def _between(kind: Callable[[str], Number], low: float, high: float = math.inf) -> Callable[[str], Number]:
    def number(text: str) -> Number:
        if not low <= (value := kind(text)) <= high:
            raise argparse.ArgumentTypeError(f"must be from {low:,}{f' to {high:,}' if high < math.inf else ' up'}")
        return value

    return number


def _design(options: Options) -> None:
    from roomwright.evals.claude import Claude
    from roomwright.evals.design import design

    design(" ".join(options.request), Claude(options.model, options.budget, options.turns), options.out, options.allow)


def _eval(options: Options) -> None:
    from roomwright.evals.agents import contestant
    from roomwright.evals.cases import Case
    from roomwright.evals.claude import Claude
    from roomwright.evals.report import report
    from roomwright.evals.runs import Judge, Run
    from roomwright.evals.summary import as_text, summarised
    from roomwright.evals.tasks import SUITE, load_tasks
    from roomwright.store.atomic import write_atomically

    if options.votes and not options.votes % 2:
        raise Refusal("--votes must be odd, so that there is a majority, or 0 for no comparisons.")
    claude, is_local = Claude(options.model, options.budget, options.turns), options.ray is None
    field = [contestant(text, claude, is_local) for text in options.agent or ["recording"]]
    names = [entrant.name.lower() for entrant in field]
    refuse_if(f"--agent: two are called {name}. Write NAME= before one." for name in names if names.count(name) > 1)
    if is_local and (options.judge or any(entrant.identity.startswith("claude") for entrant in field)):
        connect()
    run = Run(options.out, load_tasks(options.tasks or [SUITE], options.only))
    ablations = tuple(name for name in ABLATIONS if name in options.ablations)
    cases = [
        Case("+".join([name, *ablations]), identity, for_task(task), task, ablations, options.timeout)
        for task in run.tasks
        for name, identity, for_task in field
    ]
    with workers_on(options.ray, options.workers) as workers:
        run.folder.mkdir(parents=True, exist_ok=True)
        run.attempt(cases, workers, options.retry_failed)
        judgements = run.judged(Judge(options.judge, options.ratings, options.votes), workers) if options.judge else []
    summary = summarised(results := run.results(), judgements)
    write_atomically(run.folder / "summary.json", json.dumps(summary, indent=1).encode())
    page = report(run, results, judgements, summary)
    write_atomically(run.folder / "report.html", page.encode(errors="replace"))
    print(f"\n{as_text(summary)}\n\nThe report is {run.folder / 'report.html'}, and each case is in results.jsonl.")
    if any(row["failed"] for row in summary.values()):
        print("Failed cases are scored as they were left. --retry-failed runs them again.")
    if failures := sum(bool(line["error"]) for line in judgements):
        print(f"{failures} of {len(judgements)} judgements failed and are left out. The same command asks again.")


def _generate(options: Options) -> None:
    from roomwright.evals.generate import Order, generate
    from roomwright.evals.sources import scene_from

    scene, file = scene_from(options.scene, options.workspace)
    formats, accepted = tuple(dict.fromkeys(options.format or ["json"])), ("solved", *["relaxed"] * options.relaxed)
    order = Order(scene, file, formats, options.seed, accepted, options.device)
    with workers_on(options.ray, options.workers, options.device) as workers:
        generate(order, options.count, options.difference, options.out or Path(f"{scene.name}-layouts"), workers)


def _add_claude(parser: argparse.ArgumentParser) -> None:
    from roomwright.evals.claude import Claude

    add = parser.add_argument
    add("--model", default=MODEL, help="default %(default)s")
    add("--budget", type=_between(int, 1), default=Claude.budget, help="tokens for one room (default %(default)s)")
    add("--turns", type=_between(int, 1), default=Claude.turns, help="replies for one room (default %(default)s)")


def _add_workers(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--workers", type=_between(int, 1, MOST_WORKERS), help="how many at once (default: one a core)")
    parser.add_argument("--ray", metavar="ADDRESS", help="run on this Ray cluster, not on local processes")


def _design_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("request", nargs="+", help="the room and what it is for, in your own words")
    add("--out", type=Path, help="a new folder for the results (default design-1, design-2...)")
    add("--allow", type=Path, action="append", default=[], help="a folder that Claude may read and write; repeatable")
    _add_claude(parser)


def _eval_options(parser: argparse.ArgumentParser) -> None:
    from roomwright.evals.agents import FORMS

    add = parser.add_argument
    add("--agent", action="append", metavar="[NAME=]AGENT", help=f"{FORMS}; repeatable (default recording)")
    add("--tasks", type=Path, nargs="+", action="extend", help="task files or folders (default: the packaged suite)")
    add("--only", nargs="+", action="extend", default=[], metavar="PATTERN", help="task ids, such as '*_easy'")
    add("--out", type=Path, default=Path("roomwright-eval"), help="the folder to fill or resume (default %(default)s)")
    add("--timeout", type=_between(float, 0.1, 86_400), default=900, help="seconds for a case (default %(default)s)")
    add("--retry-failed", action="store_true", help="run the cases that failed again")
    for name, ablation in ABLATIONS.items():
        add(f"--{name}", dest="ablations", action="append_const", const=name, default=[], help=ablation.help)
    add("--judge", nargs="?", const=MODEL, metavar="MODEL", help="have Claude score the layouts and compare the agents")
    add(
        "--ratings", type=_between(int, 0, 99), default=5, help="the judge's scorings of a layout (default %(default)s)"
    )
    add("--votes", type=_between(int, 0, 99), default=3, help="its votes on a pair of layouts (default %(default)s)")
    _add_claude(parser)
    _add_workers(parser)


def _generate_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("scene", help="a scene in the workspace, an exported JSON scene, or a file of calls that builds one")
    add("-n", "--count", type=_between(int, 1, MOST_LAYOUTS), default=100, help="default %(default)s")
    add("--format", action="append", choices=get_args(Written), help="repeatable (default json)")
    add("--out", type=Path, help="the folder to fill or resume (default SCENE-layouts)")
    add("--seed", type=_between(int, 0), default=0, help="default %(default)s")
    add(
        "--difference",
        type=_between(float, 0.001, 1),
        default=0.15,
        help="the share of objects that must stand elsewhere than in each earlier layout (default %(default)s)",
    )
    add("--relaxed", action="store_true", help="also accept valid layouts in which a relation or clearance gave")
    add("--device", choices=["auto", "cpu", "cuda"], default="auto", help="auto (default) is the CPU")
    add("--workspace", type=Path, help="where scenes are kept (default: as for serve)")
    _add_workers(parser)


COMMANDS = {
    "design": ("Have Claude design a room from a request.", _design_options, _design),
    "eval": ("Score agents on layout tasks.", _eval_options, _eval),
    "generate": ("Export many different valid layouts of a scene.", _generate_options, _generate),
}


def main(argv: list[str]) -> None:
    """`argv` starts with the command's name."""
    description, add_options, run = COMMANDS[argv[0]]
    add_options(parser := argparse.ArgumentParser(prog=f"roomwright {argv[0]}", description=description))
    run(parser.parse_args(argv[1:]))
