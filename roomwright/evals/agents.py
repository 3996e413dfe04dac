"""Whatever can attempt a task: Claude, a recording, a Python function or a command."""

import importlib
import importlib.util
import inspect
import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import anyio
from mcp import Client, types

from roomwright.commands.calls import Step, steps_in
from roomwright.commands.shell import words_of
from roomwright.errors import Refusal
from roomwright.evals.api import Stopped, Tokens
from roomwright.evals.claude import Claude
from roomwright.evals.gateway import gateway, text_of
from roomwright.evals.storage import append_lines
from roomwright.evals.tasks import Task
from roomwright.tools import Workspace

RECORDINGS = Path(__file__).with_name("recordings")
FORMS = "recording[:FOLDER], claude[:MODEL], python:FILE_OR_MODULE:FUNCTION or command:COMMAND"
OUTPUT_KEPT = 20_000


class Brief(NamedTuple):
    """All that an agent is told. `prompt` says the rest in words; `room` and `objects` are the calls' arguments."""

    scene: str
    prompt: str
    instruction: str
    room: dict[str, Any]
    objects: list[dict[str, Any]]


@dataclass
class Attempt:
    """One agent's go at one task."""

    brief: Brief
    workspace: Workspace
    ablations: tuple[str, ...]
    tokens: Tokens = field(default_factory=Tokens)

    @property
    def log(self) -> Path:
        return self.workspace.folder / "log.jsonl"

    def say(self, text: str) -> None:
        append_lines(self.log, {"said": text})

    @asynccontextmanager
    async def client(self) -> AsyncIterator[Client]:
        serving = gateway(self.workspace, partial(append_lines, self.log), self.ablations)
        async with serving as server, Client(server, validate_tool_results=False) as client:
            yield client


class Agent(Protocol):
    async def __call__(self, attempt: Attempt) -> None: ...


@dataclass(frozen=True)
class ClaudeAgent:
    claude: Claude

    async def __call__(self, attempt: Attempt) -> None:
        async with attempt.client() as client:
            await self.claude.run(attempt.brief.prompt, client, attempt.tokens, attempt.say)


@dataclass(frozen=True)
class Recording:
    """It holds its calls, so a worker needs no file. `fault` says why there are none."""

    calls: list[Step]
    fault: str = ""

    async def __call__(self, attempt: Attempt) -> None:
        if self.fault:
            raise Stopped("no_recording", self.fault)
        async with attempt.client() as client:
            for number, step in enumerate(self.calls, 1):
                result = await client.call_tool(step["tool"], step.get("arguments", {}))
                while (reply := result.structured_content or {}).get("state") == "running":
                    result = await client.call_tool("job", {"id": reply["job"]})
                if result.is_error or reply.get("state", "done") != "done":
                    raise Stopped("refused", f"Call {number}, {step['tool']}, was refused: {text_of(result)}")


class BlockingClient(NamedTuple):
    """An MCP client for a function that is not async."""

    client: Client

    @property
    def instructions(self) -> str | None:
        return self.client.instructions

    def list_tools(self) -> types.ListToolsResult:
        return anyio.from_thread.run(self.client.list_tools)

    def call_tool(self, name: str, arguments: dict[str, Any] | None = None) -> types.CallToolResult:
        return anyio.from_thread.run(self.client.call_tool, name, arguments)


@cache
def _function(source: str, name: str, folder: str) -> Callable[..., Any]:
    """Imports as `python FILE` or `python -m MODULE` would, had it been run in `folder`."""
    path = Path(folder, source)
    sys.path.append(str(path.parent) if source.endswith(".py") else folder)
    try:
        if source.endswith(".py") and (spec := importlib.util.spec_from_file_location(f"agent_{path.stem}", path)):
            module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
            assert spec.loader
            spec.loader.exec_module(module)
        else:
            module = importlib.import_module(source)
    except Exception as error:
        raise Refusal(f"--agent: {source} could not be imported. {type(error).__name__}: {error}") from error
    if not callable(function := getattr(module, name, None)):
        raise Refusal(f"--agent: {source} has no function {name!r}.")
    return function  # type: ignore[no-any-return]


@dataclass(frozen=True)
class Function:
    """`function(brief, client)`, which may return its token counts."""

    source: str
    name: str
    folder: str

    async def __call__(self, attempt: Attempt) -> None:
        function = _function(self.source, self.name, self.folder)
        async with attempt.client() as client:
            if inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(type(function).__call__):
                usage = await function(attempt.brief, client)
            else:
                blocking = BlockingClient(client)
                usage = await anyio.to_thread.run_sync(function, attempt.brief, blocking, abandon_on_cancel=True)
        attempt.tokens.add(usage if isinstance(usage, Mapping) else {})


@dataclass(frozen=True)
class Command:
    """A program that is its own MCP host. No shell is involved, so a prompt is only ever text."""

    words: tuple[str, ...]

    async def __call__(self, attempt: Attempt) -> None:
        folder, brief = attempt.workspace.folder, attempt.brief
        arguments = ["-P", "-m", "roomwright.evals.gateway", str(folder), str(attempt.log), *attempt.ablations]
        config, printed = folder / "mcp.json", folder / "output.txt"
        config.write_text(json.dumps({"mcpServers": {"roomwright": {"command": sys.executable, "args": arguments}}}))
        values = {"config": str(config), "prompt": brief.prompt, "scene": brief.scene}
        words = [re.sub(r"\{(config|prompt|scene)\}", lambda found: values[found[1]], word) for word in self.words]
        (prompt := folder / "prompt.txt").write_text(brief.prompt, encoding="utf-8")
        environment = os.environ | {"ROOMWRIGHT_MCP_CONFIG": str(config), "ROOMWRIGHT_SCENE": brief.scene}
        # Files, not pipes: a child that the program leaves behind would hold a pipe open.
        with prompt.open("rb") as given, printed.open("w+b") as output:
            try:
                process = await anyio.run_process(
                    words, stdin=given, stdout=output, stderr=subprocess.STDOUT, env=environment, check=False
                )
            finally:
                output.seek(max(output.seek(0, os.SEEK_END) - OUTPUT_KEPT, 0))
                attempt.say(text := output.read().decode(errors="replace").strip())
        last = text.rpartition("\n")[2]
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            attempt.tokens.add(json.loads(last)["usage"])
        if process.returncode:
            raise Stopped("exit", f"The command exited with status {process.returncode}. {last[-300:]}")


class Contestant(NamedTuple):
    """`identity` is what was asked for, and `for_task` makes the agent that a worker is sent."""

    name: str
    identity: str
    for_task: Callable[[Task], Agent]


def _recording(folder: Path, task: Task) -> Recording:
    try:
        return Recording([step for step in steps_in(folder / f"{task.id}.json") if step not in task.setup])
    except FileNotFoundError:
        return Recording([], f"There is no recording {task.id}.json in {folder.name}.")
    except (Refusal, OSError) as error:
        return Recording([], str(error))


def _named_agent(kind: str, rest: str, claude: Claude, is_local: bool) -> tuple[str, Callable[[Task], Agent]]:
    if kind == "recording":
        if not (folder := Path(rest).expanduser() if rest else RECORDINGS).is_dir():
            raise Refusal(f"--agent: {folder} is not a folder of recordings.")
        return folder.resolve().name if rest else "recording", partial(_recording, folder)
    if kind == "claude":
        chosen = replace(claude, model=rest or claude.model)
        return chosen.model, lambda task: ClaudeAgent(chosen)
    if kind == "python" and ":" in rest:
        source, _, name = rest.rpartition(":")
        function = Function(source, name, str(Path.cwd()))
        if is_local:
            _function(source, name, function.folder)
        return name, lambda task: function
    if kind == "command" and rest.strip():
        try:
            words = tuple(words_of(rest))
        except ValueError as error:
            raise Refusal(f"--agent: the command could not be read. {error}.") from None
        if is_local and not shutil.which(words[0]):
            raise Refusal(f"--agent: there is no program {words[0]!r}.")
        return Path(words[0]).stem, lambda task: Command(words)
    raise Refusal(f"--agent: give {FORMS}, with NAME= before it if you like.")


def contestant(text: str, claude: Claude, is_local: bool = True) -> Contestant:
    """From an `--agent` option. What will run on this machine is checked at once."""
    named = re.fullmatch(r"([^:=]+)=(.*)", text, re.DOTALL)
    kind, _, rest = (identity := named[2] if named else text).partition(":")
    name, for_task = _named_agent(kind, rest, claude, is_local)
    name = re.sub(r"[^\w-]", "_", named[1] if named else name)[:64] or kind
    return Contestant(name, identity, for_task)
