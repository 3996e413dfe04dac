"""The MCP server: binds the tools to requests, on worker threads, with progress and cancellation."""

import base64
import importlib
import json
import logging
import threading
import time
from collections.abc import Mapping
from functools import cache
from importlib.metadata import version
from typing import Any

import anyio
from mcp import MCPError, types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from roomwright.errors import Refusal
from roomwright.server import resources, viewer
from roomwright.server.guidance import INSTRUCTIONS, design_prompt
from roomwright.tools import TOOLS, Picture, Reply, Workspace, call
from roomwright.tools.registry import Tool

Context = ServerRequestContext[Any]
SECONDS_BETWEEN_REPORTS = 0.5
PROMPT = types.Prompt(
    name="design_room",
    description="Design a room from a request: build units, place them, imagine, revise, optimise.",
    arguments=[types.PromptArgument(name="request", description="The room and what should be in it", required=True)],
)

logger = logging.getLogger(__name__)


def _listing(name: str, tool: Tool) -> types.Tool:
    hints = types.ToolAnnotations(
        read_only_hint=tool.read_only, destructive_hint=tool.destructive, idempotent_hint=True, open_world_hint=False
    )
    title = name.replace("_", " ").capitalize()
    return types.Tool(
        name=name,
        title=title,
        description=tool.description,
        input_schema=tool.schema,
        annotations=hints,
        _meta=viewer.TOOL_META.get(name),
    )


def _result(outcome: Reply | Picture) -> types.CallToolResult:
    if isinstance(outcome, Picture):
        image = types.ImageContent(data=base64.b64encode(outcome.png).decode(), mime_type="image/png")
        return types.CallToolResult(content=[image, types.TextContent(text=outcome.caption)])
    text = json.dumps(outcome, separators=(",", ":"), ensure_ascii=False, allow_nan=False)
    return types.CallToolResult(content=[types.TextContent(text=text)], structured_content=json.loads(text))


def _run(workspace: Workspace, context: Context, name: str, arguments: Mapping[str, Any]) -> types.CallToolResult:
    """Runs on a worker thread, which learns of a cancellation only by asking."""
    reported, furthest = time.monotonic(), 0.0

    def progress(fraction: float, message: str) -> None:
        nonlocal reported, furthest
        anyio.from_thread.check_cancelled()
        if fraction > furthest and time.monotonic() - reported > SECONDS_BETWEEN_REPORTS:
            reported, furthest = time.monotonic(), fraction
            anyio.from_thread.run(context.session.report_progress, fraction, 1.0, message)

    try:
        result = _result(call(workspace.watched(progress), name, arguments))
        if name in viewer.TOOL_META:
            result.meta = viewer.result_meta(workspace, arguments)
        return result
    except Refusal as refusal:
        text = str(refusal)
    except Exception as error:
        logger.exception("%s failed", name)
        text = f"{name} failed inside Roomwright ({type(error).__name__}). The server's log has the details."
    return types.CallToolResult(content=[types.TextContent(text=text)], is_error=True)


@cache
def _load_solver_in_background() -> None:
    """Torch takes seconds to import, which an agent's first few calls can hide."""
    threading.Thread(target=importlib.import_module, args=["roomwright.solvers.solve"]).start()


def build_server(workspace: Workspace) -> Server[Any]:
    async def list_tools(context: Context, params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_listing(name, tool) for name, tool in TOOLS.items()])

    async def call_tool(context: Context, params: types.CallToolRequestParams) -> types.CallToolResult:
        result = await anyio.to_thread.run_sync(_run, workspace, context, params.name, params.arguments or {})
        _load_solver_in_background()
        return result

    async def list_prompts(context: Context, params: object) -> types.ListPromptsResult:
        return types.ListPromptsResult(prompts=[PROMPT])

    async def get_prompt(context: Context, params: types.GetPromptRequestParams) -> types.GetPromptResult:
        if params.name != PROMPT.name or not (request := (params.arguments or {}).get("request")):
            raise MCPError(types.INVALID_PARAMS, f"The one prompt is {PROMPT.name}, and it needs a request.")
        message = types.PromptMessage(role="user", content=types.TextContent(text=design_prompt(request)))
        return types.GetPromptResult(messages=[message])

    async def list_resources(context: Context, params: object) -> types.ListResourcesResult:
        return types.ListResourcesResult(resources=await anyio.to_thread.run_sync(resources.listing, workspace))

    async def list_templates(context: Context, params: object) -> types.ListResourceTemplatesResult:
        return types.ListResourceTemplatesResult(resource_templates=resources.TEMPLATES)

    async def read_resource(context: Context, params: types.ReadResourceRequestParams) -> types.ReadResourceResult:
        try:
            return await anyio.to_thread.run_sync(resources.read, workspace, str(params.uri))
        except Refusal as refusal:
            raise MCPError(types.INVALID_PARAMS, str(refusal)) from None

    server = Server(
        "roomwright",
        version=version("roomwright"),
        instructions=INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        on_list_prompts=list_prompts,
        on_get_prompt=get_prompt,
        on_list_resources=list_resources,
        on_list_resource_templates=list_templates,
        on_read_resource=read_resource,
    )
    server.extensions[viewer.EXTENSION] = {}
    return server


def serve_stdio(workspace: Workspace) -> None:
    async def serve() -> None:
        server = build_server(workspace)
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    anyio.run(serve)
