"""`roomwright call` and `roomwright replay`: tool calls from a shell, one JSON reply a line."""

import json
import sys
import time
from pathlib import Path
from typing import Any

from roomwright.errors import Refusal
from roomwright.store.clearing import mark_reproducible
from roomwright.tools import Picture, Reply, Workspace, call

Step = dict[str, Any]
SECONDS_BETWEEN_REPORTS = 10


def _json(data: str | bytes, where: str) -> Any:
    try:
        return json.loads(data)
    except json.JSONDecodeError as error:
        raise Refusal(f"{where} is not JSON: {error}.") from None
    except (ValueError, RecursionError):
        raise Refusal(f"{where} is not JSON in UTF-8, or it nests too deeply.") from None


def _checked(steps: Any) -> list[Step]:
    if not isinstance(steps, list) or not all(
        isinstance(step, dict)
        and step.keys() <= {"tool", "arguments"}
        and isinstance(step.get("tool"), str)
        and isinstance(step.get("arguments", {}), dict)
        for step in steps
    ):
        raise Refusal('Each call must be {"tool": NAME, "arguments": {...}}, with a JSON object as its arguments.')
    return steps


def one_step(tool: str, arguments: str) -> list[Step]:
    text = sys.stdin.buffer.read() if arguments == "-" else arguments
    return _checked([{"tool": tool, "arguments": _json(text, "The argument")}])


def steps_in(file: Path) -> list[Step]:
    content = _json(sys.stdin.buffer.read() if str(file) == "-" else file.read_bytes(), str(file))
    return _checked(content.get("calls") if isinstance(content, dict) else content)


def finished(workspace: Workspace, step: Step) -> Reply:
    """The reply to one call. A slow one reports its progress on standard error, and a picture becomes a file."""
    reported = time.monotonic()

    def report(fraction: float, message: str) -> None:
        nonlocal reported
        if time.monotonic() - reported > SECONDS_BETWEEN_REPORTS:
            reported = time.monotonic()
            print(f"{step['tool']}: {fraction:.0%} done", file=sys.stderr)

    result = call(workspace.watched(report), step["tool"], step.get("arguments", {}))
    if isinstance(result, Picture):
        path = workspace.store.keep_file(result.png, ".png")
        mark_reproducible(workspace.store, path, result.png)
        return {"summary": result.caption, "path": str(path)}
    return result


def make_calls(workspace: Workspace, steps: list[Step]) -> None:
    for number, step in enumerate(steps, 1):
        try:
            print(json.dumps(finished(workspace, step)), flush=True)
        except Refusal as refusal:
            heading = [f"Call {number} of {len(steps)}, {step['tool']}, was refused:"] * (len(steps) > 1)
            raise Refusal(*heading, str(refusal)) from None
