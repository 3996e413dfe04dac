"""Server processes for the service benchmarks and tests, and a client that speaks raw JSON-RPC to one."""

import json
import re
import subprocess
import sys
from contextlib import contextmanager
from itertools import count

COMMAND = [sys.executable, "-m", "roomwright"]
HELLO = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "wire", "version": "1"}}
STATELESS = {"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}}


class Wire:
    """One message a line, with no client library in between."""

    def __init__(self, outgoing, incoming):
        self.outgoing, self.incoming, self._ids = outgoing, incoming, count(1)

    def write(self, line):
        self.outgoing.write(line + b"\n")
        self.outgoing.flush()

    def notify(self, method, **params):
        self.write(json.dumps({"jsonrpc": "2.0", "method": method, "params": params}).encode())

    def send(self, method, **params):
        number = next(self._ids)
        self.write(json.dumps({"jsonrpc": "2.0", "id": number, "method": method, "params": params}).encode())
        return number

    def read(self):
        """The next message, or None once the server is gone."""
        line = self.incoming.readline()
        return json.loads(line) if line.endswith(b"\n") else None

    def ask(self, method, **params):
        number = self.send(method, **params)
        while (message := self.read()).get("id") != number:
            pass
        return message

    def greet(self):
        result = self.ask("initialize", **HELLO)["result"]
        self.notify("notifications/initialized")
        return result

    def call(self, tool, /, **arguments):
        result = self.ask("tools/call", name=tool, arguments=arguments)["result"]
        if result.get("isError"):
            raise RuntimeError(f"{tool}: {result['content'][0]['text']}")
        return result.get("structuredContent", result)


@contextmanager
def stdio_server(*options, **popen):
    """The process, and a wire to it that has not yet said hello."""
    command = [*COMMAND, "serve", *map(str, options)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, **popen) as process:
        try:
            yield process, Wire(process.stdin, process.stdout)
        finally:
            process.kill()


@contextmanager
def http_server(*options):
    """The process, and the loopback address that it serves at, without /mcp."""
    command = [*COMMAND, "serve", "--http", "--port", "0", *map(str, options)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process, re.search(r"http://127\.0\.0\.1:\d+", process.stdout.readline())[0]
        finally:
            process.kill()
