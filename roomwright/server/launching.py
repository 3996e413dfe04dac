"""How a client starts this installation's server, whatever its own PATH and folder are."""

import os
import sys

from mcp import StdioServerParameters


def over_stdio(*options: str) -> StdioServerParameters:
    # -P keeps files in the host's folder from being imported in place of packages.
    arguments = ["-P", "-m", "roomwright", "serve", *options]
    return StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
