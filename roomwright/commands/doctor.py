"""`roomwright doctor`: what is installed, whether it works, and what to tell each host."""

import json
import platform
import re
import tempfile
import time
from collections.abc import Callable, Iterator
from importlib import metadata
from pathlib import Path

import anyio
from mcp import Client

from roomwright.commands.shell import command_line
from roomwright.errors import Refusal
from roomwright.server.launching import over_stdio

EXTRA = re.compile(r"""([\w.-]+).*extra == ['"]([\w-]+)['"]""")


def _version(package: str) -> str | None:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None


def _extras() -> Iterator[str]:
    extras: dict[str, list[str]] = {}
    for match in filter(None, map(EXTRA.match, metadata.requires("roomwright") or [])):
        extras.setdefault(match[2], []).append(match[1])
    for extra, packages in extras.items():
        missing = [package for package in packages if not _version(package)]
        if extra != "dev":
            yield f"{extra} ({'lacks ' + ', '.join(missing) if missing else 'installed'})"


def _workspace(folder: Path) -> str:
    from roomwright.store.store import Store

    if not (folder / "scenes.db").exists():
        return f"{folder}, to be made on first use"
    with tempfile.TemporaryFile(dir=folder):
        return f"{folder}, writable, with {len(Store(folder).heads())} scenes"


def _solver(device: str) -> str:
    from roomwright import tools

    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        workspace = tools.Workspace(folder, device=device)
        tools.create_scene(workspace, scene="trial", size=[3, 3])
        tools.add_objects(workspace, scene="trial", objects=[{"id": "bed", "category": "bed"}])
        if (result := tools.optimize_layout(workspace, scene="trial"))["status"] != "solved":
            raise Refusal(result["summary"])
    return f"solved a trial room on {'cpu' if device == 'auto' else device}"


def _model(checkpoint: Path | None, device: str) -> str:
    from roomwright.models.prior import load_prior

    prior = load_prior(checkpoint, device)
    size = sum(parameter.numel() for parameter in prior.model.parameters())
    return f"{checkpoint or 'packaged weights'}, {size / 1e6:.1f} million parameters, on {prior.device}"


def _viewer() -> str:
    from roomwright.render.page import page

    return f"packaged, {len(page()) // 1000} kB"


def _server() -> str:
    async def listed(folder: str) -> str:
        started = time.perf_counter()
        async with Client(over_stdio("--workspace", folder), read_timeout_seconds=60) as client:
            count = len((await client.list_tools()).tools)
            return f"listed {count} tools over stdio, {time.perf_counter() - started:.1f} s after launch"

    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        return anyio.run(listed, folder)


def host_settings(options: list[str]) -> dict[str, str]:
    launch = over_stdio(*options)
    server, words = {"command": launch.command, "args": launch.args}, [launch.command, *launch.args]
    common = json.dumps({"mcpServers": {"roomwright": server}})
    return {
        "Claude Code (run this)": f"claude mcp add --scope user roomwright -- {command_line(words)}",
        "Claude Desktop (claude_desktop_config.json)": common,
        "Cursor (~/.cursor/mcp.json)": common,
        "Gemini CLI (~/.gemini/settings.json)": common,
        "VS Code (.vscode/mcp.json)": json.dumps({"servers": {"roomwright": {"type": "stdio", **server}}}),
        "Codex (~/.codex/config.toml)": "\n".join(
            ["[mcp_servers.roomwright]", *(f"{k} = {json.dumps(v, ensure_ascii=False)}" for k, v in server.items())]
        ),
    }


def doctor(folder: Path, device: str, checkpoint: Path | None, options: list[str]) -> None:
    """`options` are those for the hosts to pass to `serve`."""
    packages = ", ".join(f"{name} {_version(name) or 'missing'}" for name in ("mcp", "torch", "numpy", "shapely"))
    print(f"Roomwright {_version('roomwright')} on Python {platform.python_version()}, {platform.platform(terse=True)}")
    print(f"Packages: {packages}\nExtras: {', '.join(_extras())}\n")
    checks: dict[str, Callable[[], str]] = {
        "workspace": lambda: _workspace(folder),
        "solver": lambda: _solver(device),
        "model": lambda: _model(checkpoint, device),
        "viewer": _viewer,
        "server": _server,
    }
    failed = []
    for name, check in checks.items():
        try:
            print(f"ok      {name}: {check()}", flush=True)
        except Exception as error:
            print(f"FAILED  {name}: {str(error) or type(error).__name__}", flush=True)
            failed.append(name)
    for host, setting in host_settings(options).items():
        print(f"\n{host}\n{setting}")
    if "--allow" not in options:
        print("\nTools will reach only the workspace. Run doctor with --allow FOLDER to add your own plans and scans.")
    if failed:
        raise Refusal(f"\nFailed: {', '.join(failed)}.")
