"""The viewer as an MCP App, which hosts that support apps show beside each picture.

The page holds no scene. A picture's caption names a resource, pinned to its revision, and the page reads that. The
caption carries the name because some hosts strip `_meta` and `structuredContent` from the result that an app is given.
"""

import re
from collections.abc import Mapping
from typing import Any

from mcp import types

from roomwright.render.page import page
from roomwright.tools import Workspace
from roomwright.tools.pictures import subject_of

EXTENSION = "io.modelcontextprotocol/ui"
APP = types.Resource(
    name="viewer",
    uri="ui://roomwright/viewer.html",
    mime_type="text/html;profile=mcp-app",
    description="The interactive viewer that goes with render_scene.",
)
TOOL_META = {"render_scene": {"ui": {"resourceUri": APP.uri}}}
DATA = re.compile(r"roomwright://viewer/([^/]+)/([1-9][0-9]{0,8})(?:/([1-9][0-9]{0,8}))?")


def caption_tag(workspace: Workspace, arguments: Mapping[str, Any]) -> str:
    """What the page needs to know of a call of render_scene that has succeeded: the scene, and the view to open with.

    It is not written as a URI, which would invite the model to read megabytes of meshes.
    """
    revision = arguments.get("revision") or workspace.store.load(arguments["scene"]).number
    numbers = "".join(f"/{int(float(number))}" for number in (revision, arguments.get("variant")) if number)
    first = "room" if arguments.get("view") in ("corner", "above") and not arguments.get("focus") else "picture"
    return f"[viewer {arguments['scene']}{numbers} {first}]"


def contents(workspace: Workspace, uri: str) -> types.TextResourceContents | None:
    """The page or a scene for it; None for any other resource."""
    if uri == APP.uri:
        meta = {"ui": {"prefersBorder": True}}
        return types.TextResourceContents(uri=uri, mime_type=APP.mime_type, text=page(), _meta=meta)
    if not (match := DATA.fullmatch(uri)):
        return None
    from roomwright.render.viewer_data import viewer_data

    subject = subject_of(workspace, match[1], int(match[2]), int(match[3]) if match[3] else None)
    subject.edition = ""  # the page names the variant itself
    data, _ = viewer_data(subject, workspace.store.files)
    return types.TextResourceContents(uri=uri, mime_type="text/plain", text=data)
