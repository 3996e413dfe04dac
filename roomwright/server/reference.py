"""The tool reference, in Markdown, made from what clients are given."""

import re
from typing import Any

from roomwright.tools.registry import Tool, in_order, tool_named

INTRODUCTION = """\
# Tools

What each tool tells an agent about itself. `roomwright tools > docs/tools.md` writes this page.

Every tool is also a command, `roomwright call TOOL '{...}'`, and a Python function in `roomwright.tools`.
Lengths are metres, and angles degrees. Required arguments are in bold, and a field with no type beside it is a number.

Commands and Python also take a length as text, such as `"80 cm"`. So does the server, but agents are not told: a host
that checks arguments against the schema, as VS Code does, would refuse the call, and other hosts reject a schema that
allows both a number and text.
"""


def _name(name: str, holder: dict[str, Any]) -> str:
    return f"**`{name}`**" if name in holder.get("required", ()) else f"`{name}`"


def _type(schema: dict[str, Any]) -> str:
    if "enum" in schema:
        return " / ".join(map(str, schema["enum"]))
    if "properties" in schema:
        kinds = {name: _type(field) for name, field in schema["properties"].items()}
        return ", ".join(_name(name, schema) + f" ({kind})" * (kind != "number") for name, kind in kinds.items())
    if schema["type"] != "array":
        return str(schema["type"])
    item = _type(schema["items"])
    return f"list, each {item}" if " " in item else f"{schema.get('minItems', 'list of')} {item}s"


def _section(name: str, tool: Tool) -> str:
    words, _, example = tool.description.partition("Example:")
    paragraphs = re.sub(r"(?<=[.:])\n+", "\n\n", re.sub(r"([<*])", r"\\\1", words.strip()))
    rows = [f"| {_name(key, tool.schema)} | {_type(field)} |" for key, field in tool.schema["properties"].items()]
    parts = [f"## {name}", paragraphs, "\n".join(["| Argument | Type |", "|---|---|", *rows])]
    return "\n\n".join(parts + [f"Example:\n\n```text\n{example.strip()}\n```"] * bool(example))


def reference(name: str | None = None) -> str:
    """The whole page, or one tool's section."""
    if name:
        return _section(name, tool_named(name))
    contents = ", ".join(f"[{name}](#{name})" for name in in_order())
    return "\n\n".join([f"{INTRODUCTION}\n{contents}", *(_section(*entry) for entry in in_order().items())])
