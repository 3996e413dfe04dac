"""Starts a server on a workspace of its own, so that the demo leaves the user's scenes alone."""

import tempfile
from pathlib import Path

import anyio
from mcp import Client

from roomwright.demo.agent import Agent
from roomwright.demo.bedroom import design
from roomwright.demo.chairs import reconstruct
from roomwright.errors import Refusal
from roomwright.server.launching import over_stdio


def demo(folder: Path) -> None:
    async def run(workspace: str) -> Refusal | None:
        async with Client(over_stdio("--workspace", workspace, "--allow", str(folder))) as client:
            try:
                await design(Agent(client, folder))
                await reconstruct(Agent(client, folder))
            except Refusal as refusal:  # raised in here, it would leave the client wrapped in exception groups
                return refusal
        return None

    (folder := folder.resolve()).mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as workspace:
        if refusal := anyio.run(run, workspace):
            raise refusal
    print(f"\nEverything is in {folder}. Open room.html to look round the bedroom.")
