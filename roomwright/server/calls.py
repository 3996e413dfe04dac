"""Runs tool calls on worker threads, in lanes, with progress and cancellation."""

import base64
import json
import logging
import time
from collections.abc import Callable, Mapping
from typing import Any, Literal, TypeVar

import anyio
from mcp import types
from mcp.server.context import ServerRequestContext

from roomwright.errors import Refusal
from roomwright.server import viewer
from roomwright.server.loading import BackgroundLoader
from roomwright.tools import Picture, Reply, Workspace, call

Context = ServerRequestContext[Any]
Lane = Literal["quick", "slow", "following"]
Outcome = TypeVar("Outcome")

# Calls that follow a job mostly sleep. The work itself queues for `Workspace.turn`.
THREADS: dict[Lane, int] = {"quick": 4, "slow": 2, "following": 64}
LANES: dict[str, Lane] = {
    **dict.fromkeys(("create_unit", "check_collisions", "render_scene", "export_scene", "import_scene"), "slow"),
    **dict.fromkeys(("optimize_layout", "import_scan", "reconstruct_group", "job"), "following"),
}
MOST_WAITING = 256
SECONDS_BETWEEN_REPORTS = 0.5

logger = logging.getLogger(__name__)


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

    outcome = call(workspace.watched(progress).returning_jobs(), name, arguments)
    if isinstance(outcome, Picture) and name in viewer.TOOL_META:
        outcome = outcome._replace(caption=f"{outcome.caption} {viewer.caption_tag(workspace, arguments)}")
    return _result(outcome)


class Calls:
    """Each lane has threads of its own, so an edit never queues behind a picture or a solve."""

    def __init__(self, loader: BackgroundLoader) -> None:
        self._loader = loader
        self._limiters = {lane: anyio.CapacityLimiter(threads) for lane, threads in THREADS.items()}

    async def in_lane(self, lane: Lane, function: Callable[..., Outcome], *arguments: Any) -> Outcome:
        def work() -> Outcome:
            if lane != "quick":
                self._loader.finish()
            return function(*arguments)

        if (limiter := self._limiters[lane]).statistics().tasks_waiting >= MOST_WAITING:
            raise Refusal(f"The server is busy: {MOST_WAITING} calls are waiting. Nothing was changed; send it again.")
        return await anyio.to_thread.run_sync(work, limiter=limiter)

    async def tool(
        self, workspace: Workspace, context: Context, name: str, arguments: Mapping[str, Any]
    ) -> types.CallToolResult:
        try:
            return await self.in_lane(LANES.get(name, "quick"), _run, workspace, context, name, arguments)
        except Refusal as refusal:
            text = str(refusal)
        except Exception as error:
            logger.exception("%s failed", name)
            text = f"{name} failed inside Roomwright ({type(error).__name__}). The server's log has the details."
        finally:
            self._loader.start()
        return types.CallToolResult(content=[types.TextContent(text=text)], is_error=True)
