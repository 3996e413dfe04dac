"""The tool reference, in Markdown, made from what clients are given."""

import re
from collections.abc import Iterator
from typing import Any

from roomwright.tools.registry import Tool, in_order, tool_named

INTRODUCTION = """\
# Tools

What each tool tells an agent about itself. `roomwright tools > docs/tools.md` writes this page.

Every tool is also a command, `roomwright call TOOL '{...}'`, and a Python function in `roomwright.tools`.
Lengths are metres, or text with a unit such as `"80 cm"`; angles are degrees. Required arguments are in bold.
"""


def _type(schema: dict[str, Any]) -> str:
    if "enum" in schema:
        return "one of " + ", ".join(f"`{value}`" for value in schema["enum"])
    if schema["type"] != "array":
        return str(schema["type"])
    item = _type(schema["items"])
    if "enum" in schema["items"]:
        return f"list, each {item}"
    return f"{schema.get('minItems', 'list of')} {item}s" if " " not in item else f"list, each {item}"


def _rows(schema: dict[str, Any], prefix: str = "") -> Iterator[str]:
    for name, field in schema.get("properties", {}).items():
        shown = f"**`{prefix}{name}`**" if name in schema.get("required", ()) else f"`{prefix}{name}`"
        yield f"| {shown} | {'. '.join(filter(None, [_type(field), field.get('description')]))} |"
        yield from _rows(field.get("items", field), f"{prefix}{name}{'[]' * ('items' in field)}.")


def _section(name: str, tool: Tool) -> str:
    effect = "Changes nothing." if tool.read_only else "Can replace or remove things." if tool.destructive else "Adds."
    words, _, example = tool.description.partition("Example:")
    parts = [f"## {name}", re.sub(r"([<*])", r"\\\1", words.strip()), f"*{effect}*"]
    parts += [f"Example:\n\n```text\n{example.strip()}\n```"] * bool(example)
    return "\n\n".join([*parts, "\n".join(["| Argument | Type |", "|---|---|", *_rows(tool.schema)])])


def reference(name: str | None = None) -> str:
    """The whole page, or one tool's section."""
    if name:
        return _section(name, tool_named(name))
    contents = ", ".join(f"[{name}](#{name})" for name in in_order())
    return "\n\n".join([f"{INTRODUCTION}\n{contents}", *(_section(*entry) for entry in in_order().items())])
