"""Each scene's JSON and plan, and the viewer, as MCP resources."""

import base64
import re

from mcp import types

from roomwright.errors import Refusal
from roomwright.formats import scene_json
from roomwright.server import viewer
from roomwright.tools import Picture, Workspace, call

URI = "roomwright://scenes/{scene}/"
FILES = {"scene.json": "application/json", "plan.png": "image/png"}
TEMPLATES = [types.ResourceTemplate(name=file, uri_template=URI + file, mime_type=mime) for file, mime in FILES.items()]
MOST_SCENES = 100


def listing(workspace: Workspace) -> list[types.Resource]:
    """Those of the most recently changed scenes. The templates reach the rest."""
    return [
        types.Resource(name=f"{scene}/{file}", uri=URI.format(scene=scene) + file, mime_type=mime)
        for scene in list(workspace.store.heads())[:MOST_SCENES]
        for file, mime in FILES.items()
    ] + [viewer.APP]


def read(workspace: Workspace, uri: str) -> types.ReadResourceResult:
    if found := viewer.contents(workspace, uri):
        return types.ReadResourceResult(contents=[found])
    match = re.fullmatch(URI.format(scene="([^/]+)") + "(.+)", uri)
    if not match or match[2] not in FILES:
        raise Refusal(f"The resources are {' and '.join(URI + file for file in FILES)}.")
    scene, mime = match[1], FILES[match[2]]
    if match[2] == "scene.json":
        text = scene_json.write(workspace.store.load(scene).scene).decode()
        return types.ReadResourceResult(contents=[types.TextResourceContents(uri=uri, mime_type=mime, text=text)])
    plan = call(workspace, "render_scene", {"scene": scene})
    assert isinstance(plan, Picture)
    blob = base64.b64encode(plan.png).decode()
    return types.ReadResourceResult(contents=[types.BlobResourceContents(uri=uri, mime_type=mime, blob=blob)])
