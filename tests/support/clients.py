"""The MCP library's client, for tests that are not async."""

import json
from contextlib import contextmanager
from functools import partial

from anyio.from_thread import start_blocking_portal
from mcp import Client


class Blocking:
    def __init__(self, portal, client):
        self.portal, self.client = portal, client

    def __getattr__(self, name):
        return lambda *arguments, **options: self.portal.call(
            partial(getattr(self.client, name), *arguments, **options)
        )

    def start(self, tool, arguments, **options):
        """A future for a call's result. Cancelling it cancels the request."""
        return self.portal.start_task_soon(partial(self.client.call_tool, tool, arguments, **options))

    def call(self, tool, /, **arguments):
        result = self.call_tool(tool, arguments)
        assert not result.is_error, result.content[0].text
        assert json.loads(result.content[0].text) == result.structured_content
        return result.structured_content

    def refusal(self, tool, /, **arguments):
        result = self.call_tool(tool, arguments)
        assert result.is_error, result.content[0].text
        assert "inside Roomwright" not in result.content[0].text
        return result.content[0].text


@contextmanager
def connected(server, **options):
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(server, **options)) as client:
        yield Blocking(portal, client)
