"""The real server as an agent meets it: every call is logged, and an ablation takes things away.

`python -m roomwright.evals.gateway WORKSPACE LOG [SWITCH...]` serves it on stdio, for agents that are commands.
"""

import json
import sys
from collections.abc import AsyncIterator, Callable, Collection, Iterable
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from typing import Any

import anyio
from mcp import Client, types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from roomwright.errors import Refusal
from roomwright.evals.ablations import FORESIGHT, imagines, instructions, withheld
from roomwright.evals.storage import Line, append_lines
from roomwright.server.app import build_server
from roomwright.tools import Workspace

Log = Callable[[Line], None]
NOT_FOR_TASKS = ("import_scene", "export_scene", "import_scan", "reconstruct_group")


def _refused(text: str) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=text)], is_error=True)


def _without_foresight(result: types.CallToolResult) -> types.CallToolResult:
    """An edit's reply without what it says of clashes to come."""
    reply = {key: value for key, value in result.structured_content.items() if key not in FORESIGHT}
    reply["summary"] = "Done."
    return types.CallToolResult(content=[types.TextContent(text=json.dumps(reply))], structured_content=reply)


def _is_unplaced(workspace: Workspace, scene: object) -> bool:
    try:
        return not workspace.store.load(str(scene)).scene.is_placed
    except Refusal:
        return False  # the tool says what is wrong with the name


def text_of(result: types.CallToolResult) -> str:
    return "\n".join(block.text for block in result.content if isinstance(block, types.TextContent))


@asynccontextmanager
async def gateway(
    workspace: Workspace, log: Log, ablations: Collection[str] = (), hidden: Collection[str] = NOT_FOR_TASKS
) -> AsyncIterator[Server[Any]]:
    hidden, blind = {*hidden, *withheld(ablations)}, not imagines(ablations)
    async with Client(build_server(workspace), validate_tool_results=False) as real:

        async def list_tools(context: ServerRequestContext[Any], params: object) -> types.ListToolsResult:
            return types.ListToolsResult(tools=[t for t in (await real.list_tools()).tools if t.name not in hidden])

        async def answer(name: str, arguments: dict[str, Any]) -> types.CallToolResult:
            if name in hidden:
                return _refused(f"{name} is not available in this run.")
            if blind and name == "render_scene" and _is_unplaced(workspace, arguments.get("scene")):
                return _refused("In this run a scene can be drawn only once every object has a place.")
            result = await real.call_tool(name, arguments)
            is_edit = name in ("create_unit", "add_relation", "edit_scene", "edit_room")
            return _without_foresight(result) if blind and is_edit and not result.is_error else result

        async def call_tool(
            context: ServerRequestContext[Any], params: types.CallToolRequestParams
        ) -> types.CallToolResult:
            result = await answer(params.name, arguments := params.arguments or {})
            reply = result.structured_content or {"summary": text_of(result)}
            log({"tool": params.name, "arguments": arguments, "refused": result.is_error, "reply": reply})
            return result

        yield Server(
            "roomwright", instructions=instructions(ablations), on_list_tools=list_tools, on_call_tool=call_tool
        )


def replayable(log: Iterable[Line]) -> list[Line]:
    """The calls that took effect. A replay follows a job by itself."""
    calls = (line for line in log if "tool" in line and not line["refused"] and line["tool"] != "job")
    return [{"tool": line["tool"], "arguments": line["arguments"]} for line in calls]


async def _serve(workspace: str, log: str, *ablations: str) -> None:
    async with (
        gateway(Workspace(workspace), partial(append_lines, Path(log)), ablations) as server,
        stdio_server() as (incoming, outgoing),
    ):
        await server.run(incoming, outgoing, server.create_initialization_options())


if __name__ == "__main__":
    anyio.run(partial(_serve, *sys.argv[1:]))
