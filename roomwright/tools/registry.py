"""Turns a typed function into a tool: strict arguments, readable refusals and a schema that every host accepts."""

import inspect
import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, wraps
from pathlib import PurePath
from typing import Any, Concatenate, NamedTuple, ParamSpec, TypeVar, get_type_hints

from pydantic import BaseModel, ValidationError, create_model

from roomwright.constraints.relations.kinds import KINDS
from roomwright.errors import Refusal, nearest
from roomwright.fields import Record
from roomwright.tools.workspace import Workspace

Reply = dict[str, Any]  # JSON, opening with a one-sentence "summary"


class Picture(NamedTuple):
    png: bytes
    caption: str


P = ParamSpec("P")
Result = TypeVar("Result", Reply, Picture)
SCHEMA_KEYS = ("type", "description", "enum", "required", "minItems", "maxItems")
DEEPEST = 12  # no argument nests half as far
WORKFLOW = (
    *("create_scene", "search_catalog", "add_objects", "create_unit", "add_relation", "check_collisions"),
    *("edit_scene", "edit_room", "optimize_layout", "inspect_scene", "render_scene", "scene_history"),
    *("export_scene", "import_scene", "import_scan", "reconstruct_group"),
)


@dataclass
class Tool:
    function: Callable[..., Reply | Picture]
    read_only: bool
    destructive: bool
    open_world: bool = False

    @property
    def description(self) -> str:
        return inspect.getdoc(self.function) or ""

    @cached_property
    def arguments(self) -> type[BaseModel]:
        hints = get_type_hints(self.function, include_extras=True)
        _, *parameters = inspect.signature(self.function).parameters.values()
        fields: dict[str, Any] = {
            p.name: (hints[p.name], ... if p.default is p.empty else p.default) for p in parameters
        }
        return create_model(self.function.__name__, __base__=Record, **fields)

    @cached_property
    def schema(self) -> dict[str, Any]:
        schema = self.arguments.model_json_schema()
        return _portable(schema, schema.get("$defs", {}))

    def __call__(self, workspace: Workspace, arguments: Mapping[str, Any]) -> Reply | Picture:
        try:
            valid = self.arguments.model_validate(_without_nulls(self._unquoted(arguments)))
        except ValidationError as error:
            raise Refusal(*explain(error, self.schema)) from None
        try:
            return self.function(workspace, **dict(valid))
        except OSError as error:
            if not error.errno:  # a library's own, whose words may quote the file
                raise Refusal("A file could not be used: it is damaged, or not of the kind expected.") from error
            where = f" ({error.filename})" * bool(error.filename)
            raise Refusal(f"A file could not be used: {error.strerror}{where}.") from error

    def _unquoted(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """Some hosts send a list or an object as a string of JSON."""
        plain = dict(arguments)
        for name, value in arguments.items():
            if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
                with suppress(KeyError, ValueError, RecursionError):
                    if self.schema["properties"][name]["type"] in ("array", "object"):
                        plain[name] = json.loads(value)
        return plain


TOOLS: dict[str, Tool] = {}


def tool(
    *, read_only: bool = False, destructive: bool = False, open_world: bool = False
) -> Callable[[Callable[Concatenate[Workspace, P], Result]], Callable[..., Result]]:
    """Register a tool. Its docstring is its description, and Python callers get the same checks as clients."""

    def register(function: Callable[Concatenate[Workspace, P], Result]) -> Callable[..., Result]:
        TOOLS[function.__name__] = entry = Tool(function, read_only, destructive, open_world)

        @wraps(function)
        def checked(workspace: Workspace, /, **arguments: Any) -> Any:
            return entry(workspace, arguments)

        return checked

    return register


def in_order() -> dict[str, Tool]:
    """The tools in the order that a designer meets them."""
    return {name: TOOLS[name] for name in (*WORKFLOW, *TOOLS)}


def tool_named(name: str) -> Tool:
    if name not in TOOLS:
        raise Refusal(f"There is no tool {name[:70]!r}. {nearest(name[:70], TOOLS)}")
    return TOOLS[name]


def call(workspace: Workspace, name: str, arguments: Mapping[str, Any]) -> Reply | Picture:
    return tool_named(name)(workspace, arguments)


def _without_nulls(value: Any, depth: int = 0) -> Any:
    """Some hosts send null for every argument that the model left out. Python callers give paths as paths."""
    if depth > DEEPEST:
        raise Refusal(f"arguments: they nest more than {DEEPEST} deep.")
    if isinstance(value, list):
        return [_without_nulls(item, depth + 1) for item in value]
    if isinstance(value, Mapping):
        return {key: _without_nulls(item, depth + 1) for key, item in value.items() if item is not None}
    return str(value) if isinstance(value, PurePath) else value


def _portable(schema: dict[str, Any], definitions: dict[str, Any]) -> dict[str, Any]:
    """The schema with references inlined and optional values left plain."""
    if "anyOf" in schema or "$ref" in schema:
        inner = schema["anyOf"][0] if "anyOf" in schema else definitions[schema["$ref"].rsplit("/", 1)[1]]
        inner = {key: value for key, value in inner.items() if key != "description"}
        return _portable(inner | {key: schema[key] for key in SCHEMA_KEYS if key in schema}, definitions)
    plain = {key: schema[key] for key in SCHEMA_KEYS if key in schema}
    if plain.get("minItems") != plain.get("maxItems"):
        plain.pop("minItems", None), plain.pop("maxItems", None)
    if "const" in schema:
        plain["enum"] = [schema["const"]]
    if "items" in schema:
        plain["items"] = _portable(schema["items"], definitions)
    if "properties" in schema:
        plain["properties"] = {name: _portable(field, definitions) for name, field in schema["properties"].items()}
    return plain


def explain(error: ValidationError, schema: Mapping[str, Any] | None = None) -> Iterator[str]:
    """A line for each bad value: where it is, what is wrong and what would be valid."""
    for fault in error.errors(include_url=False):
        place, kind, holder, level = "", None, {}, schema or {}
        for before, step in zip((None, *fault["loc"]), fault["loc"], strict=False):
            if isinstance(step, int):
                place, level = f"{place}[{step}]", level.get("items", {})
            elif isinstance(before, int) and step in KINDS and place.split("[")[-2].endswith("relations"):
                kind = step
            else:
                holder = level.get("properties", {})
                place, level = f"{place}.{step[:40]}", holder.get(step, {})
        message = fault["msg"].removeprefix("Value error, ").removeprefix("Input ")
        if fault["type"] == "extra_forbidden" and kind:
            own = [name for name in KINDS[kind].model_fields if name not in ("kind", "sources", "id")]
            message = f"{kind} has no such field; it takes source, {', '.join(own)}"
        elif fault["type"] == "extra_forbidden":
            message = f"unknown argument. {nearest(str(fault['loc'][-1]), holder) if holder else ''}"
        elif fault["type"] in ("union_tag_invalid", "union_tag_not_found"):
            message = f"kind must be one of {', '.join(KINDS)}"
        elif fault["type"] == "too_long":
            message = f"the limit is {fault['ctx']['max_length']:,} items"
        yield f"{place.lstrip('.') or 'arguments'}: {message.rstrip('. ')}."
