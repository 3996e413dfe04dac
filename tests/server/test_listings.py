"""What a host sees before and beside tool calls: tools, schemas, annotations, prompts and resources."""

import base64
import json
import re
import subprocess
import sys

import jsonschema
import pytest
from mcp import MCPError, types

from roomwright.tools import TOOLS

PORTABLE = {"type", "description", "enum", "required", "minItems", "maxItems", "items", "properties"}


def parts(schema):
    yield schema
    for inner in [*schema.get("properties", {}).values(), *filter(None, [schema.get("items")])]:
        yield from parts(inner)


def test_every_tool_is_listed_within_what_hosts_accept(each_client):
    tools = each_client.list_tools().tools
    assert {tool.name for tool in tools} == set(TOOLS)
    assert tools[0].name == "create_scene"
    for tool in tools:
        assert 0 < len(tool.description.encode()) <= 2000, tool.name
        assert len(json.dumps(tool.input_schema, separators=(",", ":"))) <= 5000, tool.name
        jsonschema.Draft202012Validator.check_schema(tool.input_schema)
        for part in parts(tool.input_schema):
            assert part.keys() <= PORTABLE, tool.name
            assert part["type"] in ("object", "array", "string", "number", "integer", "boolean"), tool.name
            assert part["type"] != "object" or set(part.get("required", ())) <= part["properties"].keys(), tool.name
            assert part["type"] != "array" or "items" in part, tool.name


def test_no_agent_is_offered_a_length_as_text(client):
    """Lengths are typed as numbers, and a host that validates arguments would refuse text before it is sent."""
    listing = json.dumps([tool.input_schema for tool in client.list_tools().tools])
    for text in [client.client.instructions, listing, *(tool.description for tool in client.list_tools().tools)]:
        assert not re.findall(r"\"-?[\d.]+ ?(?:(?:mm|cm|m|in|ft)\b|')", text)
    assert client.call("edit_room", scene="room", height="250 cm")["revision"] == 3


def test_annotations_say_which_tools_can_change_or_destroy(each_client):
    hints = {tool.name: tool.annotations for tool in each_client.list_tools().tools}
    looking = {"search_catalog", "check_collisions", "inspect_scene", "render_scene"}
    assert {name for name, hint in hints.items() if hint.read_only_hint} == looking
    assert {"edit_scene", "edit_room", "export_scene"} <= {name for name, h in hints.items() if h.destructive_hint}
    assert all(hint.idempotent_hint for hint in hints.values())
    assert [name for name, hint in hints.items() if hint.open_world_hint is not False] == ["reconstruct_group"]


def test_tools_that_say_they_only_read_leave_the_workspace_as_it_is(client, workspace):
    def state():
        return workspace.store.heads(), sorted(workspace.folder.rglob("*"))

    before = state()
    for name in (name for name, tool in TOOLS.items() if tool.read_only):
        assert not client.call_tool(name, {"query": "bed"} if name == "search_catalog" else {"scene": "room"}).is_error
    assert state() == before


def test_listing_loads_no_heavy_library():
    script = (
        "import sys, roomwright.server.app, roomwright.tools as t; [tool.schema for tool in t.TOOLS.values()];"
        "print(*{'torch', 'scipy', 'trimesh', 'PIL', 'anthropic', 'ezdxf', 'reportlab'} & sys.modules.keys())"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout.strip() == b""


def test_the_prompt_holds_the_request_and_the_method(each_client):
    assert "check_collisions" in each_client.client.instructions
    (prompt,) = each_client.list_prompts().prompts
    (message,) = each_client.get_prompt(prompt.name, {"request": "A {small} study"}).messages
    assert "A {small} study" in message.content.text
    assert "optimize_layout" in message.content.text
    for name, arguments in [(prompt.name, {}), ("other", {"request": "A study"})]:
        with pytest.raises(MCPError, match="needs a request"):
            each_client.get_prompt(name, arguments)


def test_resources_follow_the_scene(each_client):
    uris = {str(resource.uri) for resource in each_client.list_resources().resources}
    assert {"roomwright://scenes/room/scene.json", "roomwright://scenes/room/plan.png"} <= uris
    for x in (2, 3):
        each_client.call("edit_scene", scene="room", objects=[{"id": "bed", "x": x, "y": 2}])
        (content,) = each_client.read_resource("roomwright://scenes/ROOM/scene.json").contents
        assert json.loads(content.text)["objects"][0]["pose"]["x"] == x
    (plan,) = each_client.read_resource("roomwright://scenes/room/plan.png").contents
    assert base64.b64decode(plan.blob).startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("uri", "words"), [("roomwright://scenes/rom/scene.json", "Nearest: room"), ("file:///scenes.db", "resources are")]
)
def test_an_unknown_resource_is_an_error_that_helps(each_client, uri, words):
    with pytest.raises(MCPError, match=words):
        each_client.read_resource(uri)


def test_scene_names_are_completed(each_client):
    each_client.call("create_scene", scene="hall", size=[3, 3])
    template = each_client.list_resource_templates().resource_templates[0]
    reference = types.ResourceTemplateReference(type="ref/resource", uri=template.uri_template)
    assert each_client.complete(reference, {"name": "scene", "value": "R"}).completion.values == ["room"]
