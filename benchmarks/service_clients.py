"""Runs the official conformance scenarios, the MCP Inspector and the TypeScript client against the server.

usage: python -m benchmarks.service_clients FOLDER
It needs Node 22 or later, and installs the three into FOLDER.
"""

import json
import os
import subprocess
import sys
import tempfile
from itertools import product
from pathlib import Path

from benchmarks.service_processes import COMMAND, http_server

PACKAGES = {"conformance": "0.1.16", "inspector": "2.19.0", "client": "2.6.0"}
# The other scenarios call tools, prompts and resources that only the suite's own example server has.
SCENARIOS = (
    *("server-initialize", "ping", "tools-list", "resources-list", "prompts-list", "completion-complete"),
    *("server-sse-multiple-streams", "dns-rebinding-protection"),
)
INSPECTIONS = {
    '"optimize_layout"': ["tools/list"],
    "12.0 m2": ["tools/call", "--tool-name", "create_scene", "--tool-arg", "scene=hall", "size=[4,3]"],
}


def checks(folder, scratch, url):
    """Each is a name, a command, words that it must print, and more for subprocess.run."""
    programs = folder / "node_modules/.bin"
    for scenario in SCENARIOS:
        command = [programs / "conformance", "server", "--url", url, "--scenario", scenario]
        yield f"conformance {scenario}", command, " 0 failed", {}
    servers = {
        "http": {"type": "http", "url": url},
        "stdio": {"command": COMMAND[0], "args": [*COMMAND[1:], "serve", "--workspace", str(scratch / "stdio")]},
    }
    (settings := scratch / "servers.json").write_text(json.dumps({"mcpServers": servers}))
    script = Path(__file__).with_name("service_client.mjs").read_text()
    for (transport, server), era in product(servers.items(), ("legacy", "modern")):
        inspector = [programs / "mcp-inspector", "--cli", "--config", settings, "--server", transport]
        for words, method in INSPECTIONS.items():
            command = [*inspector, "--connect-timeout", "120000", "--protocol-era", era, "--method", *method]
            yield f"Inspector {transport} {era} {method[0]}", command, words, {"env": os.environ | {"HOME": scratch}}
        options = {"input": script, "cwd": folder, "env": os.environ | {"SERVER": json.dumps(server), "ERA": era}}
        yield f"TypeScript {transport} {era}", ["node", "--input-type=module"], "", options


def main(folder):
    packages = [f"@modelcontextprotocol/{name}@{version}" for name, version in PACKAGES.items()]
    subprocess.run(["npm", "install", "--silent", "--no-audit", "--prefix", folder, *packages], check=True)
    failures = 0
    with tempfile.TemporaryDirectory() as scratch, http_server("--workspace", Path(scratch, "http")) as (_, url):
        for name, command, words, options in checks(folder, Path(scratch), f"{url}/mcp"):
            done = subprocess.run(command, capture_output=True, text=True, **{"cwd": scratch} | options)
            passed = done.returncode == 0 and words in done.stdout
            print(f"pass  {name}" if passed else f"FAIL  {name}\n{(done.stdout + done.stderr)[-1500:]}", flush=True)
            failures += not passed
    return failures > 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve()))
