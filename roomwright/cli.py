"""The `roomwright` command. Each subcommand imports what it needs when it runs."""

import argparse
import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from roomwright.errors import Refusal

if TYPE_CHECKING:
    from roomwright.tools import Workspace


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="roomwright", description="Exact spatial tools for LLM agents.")
    common = argparse.ArgumentParser(add_help=False)
    common.add_argument("--workspace", type=Path, help="where scenes are kept (default: your data folder)")
    common.add_argument(
        "--allow", type=Path, action="append", help="a folder that tools may read and write; repeatable"
    )
    common.add_argument("--device", default="auto", help="auto (default), cpu or cuda")
    common.add_argument("--checkpoint", type=Path, help="reconstruction weights to use instead of the packaged ones")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("serve", parents=[common], help="run the MCP server on stdio")
    call = commands.add_parser("call", parents=[common], help="call one tool and print its reply")
    call.add_argument("tool")
    call.add_argument("arguments", nargs="?", default="{}", help="a JSON object, or - for standard input")
    replay = commands.add_parser("replay", parents=[common], help="make each call in a file and print the replies")
    replay.add_argument("file", type=Path, help='JSON: [{"tool": ..., "arguments": {...}}, ...], or {"calls": [...]}')
    commands.add_parser("train", add_help=False, help="train the reconstruction model")
    commands.add_parser("design", add_help=False, help="have Claude design a room from a request")
    commands.add_parser("eval", add_help=False, help="score agents on layout tasks")
    commands.add_parser("generate", add_help=False, help="export many different valid layouts of a scene")
    return parser


def _workspace(options: argparse.Namespace) -> "Workspace":
    from roomwright.tools import Workspace

    # A person at a shell means the folder that they are in; a host starts servers anywhere, even in /.
    allow = options.allow or ([] if options.command == "serve" else [Path.cwd()])
    base = None if options.command == "serve" else Path.cwd()
    return Workspace(options.workspace, allow, options.device, options.checkpoint, base)


def _json(data: str | bytes, where: str) -> Any:
    try:
        return json.loads(data)
    except (ValueError, RecursionError) as error:
        raise Refusal(f"{where} is not JSON: {error}.") from None


def _calls(options: argparse.Namespace) -> list[dict[str, Any]]:
    if options.command == "call":
        text = sys.stdin.buffer.read() if options.arguments == "-" else options.arguments
        calls = [{"tool": options.tool, "arguments": _json(text, "The argument")}]
    else:
        content = _json(options.file.read_bytes(), str(options.file))
        calls = content.get("calls") if isinstance(content, dict) else content
    if not isinstance(calls, list) or not all(
        isinstance(step, dict) and isinstance(step.get("tool"), str) and isinstance(step.get("arguments", {}), dict)
        for step in calls
    ):
        raise Refusal('Each call must be {"tool": NAME, "arguments": {...}}, with a JSON object as its arguments.')
    return calls


def _make_calls(options: argparse.Namespace) -> None:
    from roomwright.tools import Picture, call

    calls, workspace = _calls(options), _workspace(options)
    for number, step in enumerate(calls, 1):
        try:
            result = call(workspace, step["tool"], step.get("arguments", {}))
        except Refusal as refusal:
            heading = [f"Call {number} of {len(calls)}, {step['tool']}, was refused:"] * (len(calls) > 1)
            raise Refusal(*heading, str(refusal)) from None
        if isinstance(result, Picture):
            result = {"summary": result.caption, "path": str(workspace.store.keep_file(result.png, ".png"))}
        print(json.dumps(result), flush=True)


def main(argv: Sequence[str] | None = None) -> None:
    argv = list(sys.argv[1:] if argv is None else argv)
    try:
        if argv[:1] == ["train"]:
            from roomwright.training.command import main as train

            train(argv[1:])
        elif argv[:1] in (["design"], ["eval"], ["generate"]):
            from roomwright.evals.command import main as evals

            evals(argv)
        elif (options := _parser().parse_args(argv)).command == "serve":
            from roomwright.server.app import serve_stdio

            serve_stdio(_workspace(options))
        else:
            _make_calls(options)
    except (Refusal, OSError) as error:
        sys.exit(str(error))
