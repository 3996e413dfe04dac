"""The MCP server: what it lists, and how each request reaches the tools."""

import sys
from collections.abc import Callable
from importlib.metadata import version
from typing import Any

import anyio
from mcp import MCPError, types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from roomwright.errors import Refusal
from roomwright.server import resources, viewer
from roomwright.server.calls import Calls, Context, Lane, Outcome
from roomwright.server.guidance import INSTRUCTIONS, design_prompt
from roomwright.server.loading import SOLVER, BackgroundLoader
from roomwright.tools import Workspace
from roomwright.tools.registry import Tool, in_order

PROMPT = types.Prompt(
    name="design_room",
    description="Design a room from a request: build units, place them, imagine, revise, optimise.",
    arguments=[types.PromptArgument(name="request", description="The room and what should be in it", required=True)],
)
MOST_COMPLETIONS = 100
# An edit gives up the interpreter dozens of times, and by default a solve may keep it for 5 ms each time.
SECONDS_BETWEEN_SWITCHES = 0.0005


def _listing(name: str, tool: Tool) -> types.Tool:
    hints = types.ToolAnnotations(
        read_only_hint=tool.read_only,
        destructive_hint=tool.destructive,
        idempotent_hint=True,
        open_world_hint=tool.open_world,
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


def build_server(
    workspace: Workspace | Callable[[Context], Workspace],
    instructions: str = INSTRUCTIONS,
    loader: BackgroundLoader | None = None,
) -> Server[Any]:
    """`workspace` is everyone's, or a function that finds the caller's."""
    calls = Calls(loader or BackgroundLoader())

    def workspace_of(context: Context) -> Workspace:
        return workspace if isinstance(workspace, Workspace) else workspace(context)

    async def answer(lane: Lane, function: Callable[..., Outcome], *arguments: Any) -> Outcome:
        try:
            return await calls.in_lane(lane, function, *arguments)
        except Refusal as refusal:
            raise MCPError(types.INVALID_PARAMS, str(refusal)) from None

    async def list_tools(context: Context, params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_listing(name, tool) for name, tool in in_order().items()])

    async def call_tool(context: Context, params: types.CallToolRequestParams) -> types.CallToolResult:
        return await calls.tool(workspace_of(context), context, params.name, params.arguments or {})

    async def list_prompts(context: Context, params: object) -> types.ListPromptsResult:
        return types.ListPromptsResult(prompts=[PROMPT])

    async def get_prompt(context: Context, params: types.GetPromptRequestParams) -> types.GetPromptResult:
        if params.name != PROMPT.name or not (request := (params.arguments or {}).get("request")):
            raise MCPError(types.INVALID_PARAMS, f"The one prompt is {PROMPT.name}, and it needs a request.")
        message = types.PromptMessage(role="user", content=types.TextContent(text=design_prompt(request)))
        return types.GetPromptResult(messages=[message])

    async def list_resources(context: Context, params: object) -> types.ListResourcesResult:
        return types.ListResourcesResult(resources=await answer("quick", resources.listing, workspace_of(context)))

    async def list_templates(context: Context, params: object) -> types.ListResourceTemplatesResult:
        return types.ListResourceTemplatesResult(resource_templates=resources.TEMPLATES)

    async def read_resource(context: Context, params: types.ReadResourceRequestParams) -> types.ReadResourceResult:
        return await answer("slow", resources.read, workspace_of(context), str(params.uri))

    async def complete(context: Context, params: types.CompleteRequestParams) -> types.CompleteResult:
        scenes = await answer("quick", workspace_of(context).store.heads) if params.argument.name == "scene" else {}
        names = [name for name in scenes if name.lower().startswith(params.argument.value.lower())]
        values = names[:MOST_COMPLETIONS]
        return types.CompleteResult(completion=types.Completion(values=values, has_more=values != names))

    server = Server(
        "roomwright",
        version=version("roomwright"),
        instructions=instructions,
        # No tool mirrors an argument in a header. Told nothing, the library lists every tool on each HTTP call.
        get_tool_input_schema=lambda name: None,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        on_list_prompts=list_prompts,
        on_get_prompt=get_prompt,
        on_list_resources=list_resources,
        on_list_resource_templates=list_templates,
        on_read_resource=read_resource,
        on_completion=complete,
    )
    server.extensions[viewer.EXTENSION] = {}
    return server


def serve_stdio(workspace: Workspace) -> None:
    loader = BackgroundLoader(SOLVER)

    async def serve() -> None:
        server = build_server(workspace, loader=loader)
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    sys.setswitchinterval(SECONDS_BETWEEN_SWITCHES)
    try:
        anyio.run(serve)
    finally:
        loader.finish()
