"""A scripted stand-in for an agent, which prints what it is told."""

import base64
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mcp import Client, types

from roomwright.errors import Refusal


@dataclass
class Agent:
    """Results are written to `folder`."""

    client: Client
    folder: Path

    async def _content(self, tool: str, arguments: dict[str, Any]) -> tuple[str, bytes]:
        result = await self.client.call_tool(tool, arguments)
        text = "".join(block.text for block in result.content if isinstance(block, types.TextContent))
        if result.is_error:
            raise Refusal(f"{tool}: {text}")
        return text, b"".join(base64.b64decode(b.data) for b in result.content if isinstance(b, types.ImageContent))

    async def call(self, tool: str, **arguments: Any) -> dict[str, Any]:
        reply: dict[str, Any] = json.loads((await self._content(tool, arguments))[0])
        print(f"  {tool}: {reply['summary']}", *reply.get("faults", []), sep="\n    ", flush=True)
        return await self.call("job", id=reply["job"]) if reply.get("state") == "running" else reply

    async def picture(self, file: str, **arguments: Any) -> None:
        (self.folder / file).write_bytes((await self._content("render_scene", arguments))[1])
        print(f"  render_scene: {self.folder / file}")

    async def export(self, file: str, scene: str) -> None:
        arguments = {"scene": scene, "path": str(self.folder / file), "overwrite": True}
        print(f"  export_scene: {json.loads((await self._content('export_scene', arguments))[0])['path']}")
