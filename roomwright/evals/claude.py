"""Claude as an agent: the loop between the API and an MCP server."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from mcp import Client

from roomwright.evals.api import MODEL, Stopped, Tokens, ask, connect, cut_short

if TYPE_CHECKING:
    from anthropic.types import ToolUseBlock

ROLE = (
    "You are an interior designer who works through the Roomwright tools. Work until the layout is valid and does "
    "what was asked. Look at the plan with render_scene before you finish, and mend what a designer would object to. "
    "End with two or three sentences on the layout and on anything that had to give."
)
CACHED = {"type": "ephemeral"}
MOST_OUTPUT, LEAST_OUTPUT = 32_000, 1_000
# Guesses on the high side, for the part of a request that the API has not counted yet.
CHARACTERS_PER_TOKEN, TOKENS_PER_PICTURE = 2, 5_000


@dataclass(frozen=True)
class Claude:
    """`budget` is in tokens of every kind, over the whole conversation.

    The limits are left out of `repr`, and so of a case's fingerprint: raising one must not redo the finished cases.
    """

    model: str = MODEL
    budget: int = field(default=1_500_000, repr=False)
    turns: int = field(default=50, repr=False)

    async def run(self, prompt: str, client: Client, tokens: Tokens, say: Callable[[str], None]) -> None:
        """Returns once Claude ends its turn, and otherwise raises `Stopped`."""
        listing = (await client.list_tools()).tools
        tools = [{"name": t.name, "description": t.description, "input_schema": t.input_schema} for t in listing]
        # This mark lets every task share the tools and instructions; the request's own follows the conversation.
        system = [{"type": "text", "text": f"{ROLE}\n\n{client.instructions}", "cache_control": CACHED}]
        messages: list[Any] = [{"role": "user", "content": prompt}]
        context = _estimate([*tools, *system, *messages])
        async with connect() as api:
            for _ in range(self.turns):
                if (room := min(self.budget - tokens.total - context, MOST_OUTPUT)) < LEAST_OUTPUT:
                    raise self._spent()
                request = {"tools": tools, "system": system, "messages": messages, "cache_control": CACHED}
                reply = await ask(api, tokens, self.budget, model=self.model, max_tokens=room, **request)
                for block in reply.content:
                    if block.type == "text" and block.text.strip():
                        say(block.text.strip())
                if reply.stop_reason == "end_turn":
                    return
                if reply.stop_reason not in ("tool_use", "pause_turn"):
                    by_budget = reply.stop_reason == "max_tokens" and room < MOST_OUTPUT
                    raise self._spent() if by_budget else cut_short(reply.stop_reason)
                results = [await _result(client, block) for block in reply.content if block.type == "tool_use"]
                messages += [reply.to_param(), *[{"role": "user", "content": results}] * bool(results)]
                context = Tokens.of(reply).total + _estimate([part for result in results for part in result["content"]])
        raise Stopped("turns", f"The limit of {self.turns} turns was reached. --turns raises it.")

    def _spent(self) -> Stopped:
        return Stopped("budget", f"The budget of {self.budget:,} tokens does not cover more work. --budget raises it.")


def _estimate(parts: list[Any]) -> int:
    return sum(
        TOKENS_PER_PICTURE if part.get("type") == "image" else len(json.dumps(part)) // CHARACTERS_PER_TOKEN
        for part in parts
    )


async def _result(client: Client, use: "ToolUseBlock") -> dict[str, Any]:
    from anthropic.lib.tools.mcp import mcp_content

    result = await client.call_tool(use.name, dict(use.input))
    content = [mcp_content(block) for block in result.content]
    return {"type": "tool_result", "tool_use_id": use.id, "content": content, "is_error": result.is_error}
