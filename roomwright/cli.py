"""The `roomwright` command. Each subcommand imports what it needs when it runs."""

import argparse
import re
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from roomwright.errors import Refusal
from roomwright.server.loading import for_good

if TYPE_CHECKING:
    from roomwright.tools import Workspace

Options = argparse.Namespace
HTTP_OPTIONS = ("host", "port", "url", "tokens")


def _folder(options: Options) -> Path:
    from roomwright.tools.workspace import default_folder

    return Path(options.workspace or default_folder()).expanduser()


def _workspace(options: Options, base: Path | None = None) -> "Workspace":
    from roomwright.tools import Workspace

    allow = [*options.allow, *([base] if base and not options.allow else [])]
    workspace = Workspace(options.workspace, allow, options.device, options.checkpoint, base)
    for folder in (folder for folder in workspace.allowed if not folder.is_dir()):
        print(f"Warning: --allow {folder} is not a folder.", file=sys.stderr)
    return workspace


def _serve(options: Options) -> None:
    given = {name: value for name in HTTP_OPTIONS if (value := getattr(options, name)) is not None}
    if options.http:
        from roomwright.server.http import Site, serve_http

        site = Site(**given)
        site.security()  # refuses before a workspace is made
        serve_http(_workspace(options), site)
    elif given:
        raise Refusal(f"--{next(iter(given))} goes with --http.")
    else:
        with for_good():
            from roomwright.server.app import serve_stdio

        serve_stdio(_workspace(options))


def _call(options: Options) -> None:
    with for_good():
        from roomwright.commands import calls

    steps = calls.steps_in(options.file) if "file" in options else calls.one_step(options.tool, options.arguments)
    # A person at a shell means the folder that they are in; a host starts servers anywhere, even in /.
    calls.make_calls(_workspace(options, Path.cwd()), steps)


def _tools(options: Options) -> None:
    from roomwright.server.reference import reference

    print(reference(options.tool))


def _demo(options: Options) -> None:
    from roomwright.demo.running import demo

    demo(options.folder)


def _doctor(options: Options) -> None:
    from roomwright.commands.doctor import doctor

    paths = [("--workspace", _folder(options)), ("--checkpoint", options.checkpoint)]
    paths += [("--allow", folder) for folder in options.allow]
    passed = [word for flag, path in paths if path for word in (flag, str(path.expanduser().resolve()))]
    passed += ["--device", options.device] * (options.device != "auto")
    doctor(_folder(options), options.device, options.checkpoint, passed)


def _clean(options: Options) -> None:
    from roomwright.commands.clean import clean

    clean(_folder(options), options.days, options.delete)


def _token(options: Options) -> None:
    from roomwright.server.tokens import Tokens

    if options.revoke:
        Tokens(options.file).revoke(options.name)
    else:
        print(Tokens(options.file).issue(options.name))


def _device(text: str) -> str:
    if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", text):
        raise argparse.ArgumentTypeError("it is auto, cpu, cuda or cuda:N")
    return text


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="roomwright", description="Exact spatial tools for LLM agents.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, run: Callable[[Options], None], summary: str) -> argparse.ArgumentParser:
        subparser = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        subparser.set_defaults(run=run)
        if run in (_serve, _call, _doctor, _clean):
            subparser.add_argument(
                "--workspace",
                type=Path,
                help="where scenes are kept (default: $ROOMWRIGHT_WORKSPACE, or your data folder)",
            )
        if run in (_serve, _call, _doctor):
            # A desktop bundle passes a list of folders after one flag, which would swallow a positional argument.
            subparser.add_argument(
                "--allow",
                type=Path,
                nargs=1 if run is _call else "*",
                action="extend",
                default=[],
                metavar="FOLDER",
                help="a folder that tools may read and write; repeatable",
            )
            subparser.add_argument("--device", type=_device, default="auto", help="auto (default), cpu or cuda")
            subparser.add_argument(
                "--checkpoint", type=Path, help="reconstruction weights to use, not the packaged ones"
            )
        return subparser

    serve = command("serve", _serve, "run the MCP server, on stdio or over HTTP")
    serve.add_argument("--http", action="store_true", help="serve Streamable HTTP at /mcp, and files at /files")
    serve.add_argument("--host", help="the IP address to listen on (default 127.0.0.1); any other needs --tokens")
    serve.add_argument("--port", type=int, help="default 8765; 0 takes a free one")
    serve.add_argument("--url", action="append", help="an address that clients use, such as a proxy's; repeatable")
    serve.add_argument("--tokens", type=Path, metavar="FILE", help="require a bearer token from this file")
    call = command("call", _call, "call one tool and print its reply")
    call.add_argument("tool")
    call.add_argument("arguments", nargs="?", default="{}", help="a JSON object, or - for standard input")
    replay = command("replay", _call, "make each call in a file and print the replies")
    replay.add_argument("file", type=Path, help='JSON: [{"tool": ..., "arguments": {...}}, ...], or {"calls": [...]}')
    command("tools", _tools, "describe every tool, or one").add_argument("tool", nargs="?")
    demo = command("demo", _demo, "design a room and reconstruct its chairs, through the server")
    demo.add_argument("folder", type=Path, nargs="?", default=Path("roomwright-demo"), help="for the results")
    command("doctor", _doctor, "check the installation and print each host's configuration")
    clean = command("clean", _clean, "list old files that can be made again, such as unedited exports")
    clean.add_argument("--days", type=float, default=30, help="how old they must be (default 30)")
    clean.add_argument("--delete", action="store_true", help="delete them")
    token = command("token", _token, "print a new bearer token for a user of a shared server")
    token.add_argument("file", type=Path, help="the file for serve --tokens")
    token.add_argument("name", help="the user; an earlier token of theirs stops working")
    token.add_argument("--revoke", action="store_true", help="remove the user's token, and keep their scenes")
    commands.add_parser("train", add_help=False, help="train the reconstruction model")
    commands.add_parser("design", add_help=False, help="have Claude design a room from a request")
    commands.add_parser("eval", add_help=False, help="score agents on layout tasks")
    commands.add_parser("generate", add_help=False, help="export many different valid layouts of a scene")
    return parser


def main(argv: Sequence[str] | None = None) -> None:
    argv = list(sys.argv[1:] if argv is None else argv)
    try:
        if argv[:1] == ["train"]:
            from roomwright.training.command import main as train

            train(argv[1:])
        elif argv[:1] in (["design"], ["eval"], ["generate"]):
            from roomwright.evals.command import main as evals

            evals(argv)
        else:
            options = _parser().parse_args(argv)
            options.run(options)
    except (Refusal, OSError) as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(130)
