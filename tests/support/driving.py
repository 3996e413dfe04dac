"""Calls the tools as a script would."""

import json
from pathlib import Path

from roomwright.tools import call
from tests.support.judge import Judge


def replay(workspace, calls):
    return [call(workspace, step["tool"], step["arguments"]) for step in calls]


def exported(workspace, scene):
    path = call(workspace, "export_scene", {"scene": scene, "format": "json"})["path"]
    return json.loads(Path(path).read_bytes())["objects"]


def solved(workspace, calls, **options):
    """The reply of optimize_layout, and an independent judge of the layout that it stored."""
    replay(workspace, calls)
    scene = calls[0]["arguments"]["scene"]
    reply = call(workspace, "optimize_layout", {"scene": scene} | options)
    return reply, Judge(calls, exported(workspace, scene))


def program(room, objects, relations=(), units=(), scene="room"):
    """Calls from short notation: each object is (id, category, size or None, other fields)."""
    items = [
        {"id": name, "category": category, "size": size} | dict(*fields) for name, category, size, *fields in objects
    ]
    calls = [("create_scene", room), ("add_objects", {"objects": items}), *(("create_unit", unit) for unit in units)]
    calls += [("add_relation", {"relations": list(relations)})] * bool(relations)
    return [{"tool": tool, "arguments": {"scene": scene} | arguments} for tool, arguments in calls]


def relation(kind, source=None, target=None, **fields):
    names = {"sources" if isinstance(source, list) else "source": source, "target": target}
    return {"kind": kind} | {key: value for key, value in names.items() if value} | fields
