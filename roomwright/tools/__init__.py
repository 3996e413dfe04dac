"""The tools: one plain typed function each, with no knowledge of MCP."""

import importlib
import pkgutil
from collections.abc import Callable
from typing import Any

from roomwright.tools.registry import TOOLS, Picture, Reply, call
from roomwright.tools.workspace import Workspace

__all__ = ["TOOLS", "Picture", "Reply", "Workspace", "call"]

for module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{module.name}")


def __getattr__(name: str) -> Callable[..., Any]:
    """Each tool by its name, as in `from roomwright.tools import create_scene`."""
    if name not in TOOLS:
        raise AttributeError(name)
    return lambda workspace, /, **arguments: TOOLS[name](workspace, arguments)
