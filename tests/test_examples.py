"""The example in every tool's description, and every runnable block of every page, works as written."""

import gc
import io
import json
import re
import shlex
from pathlib import Path

import jsonschema
import numpy as np
import pytest
import trimesh
from PIL import Image

from roomwright import tools
from roomwright.catalog.meshes import furniture, joined
from roomwright.cli import main
from roomwright.commands.calls import make_calls
from roomwright.server.app import build_server
from roomwright.server.reference import reference
from roomwright.tools.registry import in_order
from tests.support.clients import connected

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
RUNNABLE = re.compile(r"roomwright (call|replay|tools|clean|token)\b")


def examples_of(tool):
    text, found = tool.description.partition("Example:")[2], []
    while (start := text.find("{")) >= 0:
        example, end = json.JSONDecoder().raw_decode(text, start)
        found, text = [*found, example], text[end:]
    return found


def sampled(mesh, spacing):
    return trimesh.sample.sample_surface(mesh, int(mesh.area / spacing**2), seed=0)[0]


@pytest.fixture(scope="module")
def scans():
    """The files that examples suppose a reader to have."""
    chair = sampled(joined(furniture("dining_chair")), 0.02)
    shell = sampled(trimesh.creation.box(bounds=[[0, 0, 0], [4, 3, 2.4]]), 0.03)
    lounge = [shell, *(chair + np.array([x, y, 0]) for x in (1, 2.6) for y in (0.9, 2))]
    clouds = {"chair_1": chair[chair[:, 0] < 0.1], "chair_2": chair[chair[:, 0] > -0.1], "lounge": np.vstack(lounge)}
    files = {f"{name}.ply": trimesh.PointCloud(points).export(file_type="ply") for name, points in clouds.items()}
    Image.effect_noise((1920, 1440), 40).save(photograph := io.BytesIO(), "jpeg")
    return files | {"chair.ply": files["chair_1.ply"], "behind.jpg": photograph.getvalue()}


@pytest.fixture
def workspace(tmp_path, monkeypatch, scans):
    (here := tmp_path / "here").mkdir()
    for name, content in scans.items():
        (here / name).write_bytes(content)
    monkeypatch.chdir(here)
    monkeypatch.setenv("ROOMWRIGHT_WORKSPACE", str(tmp_path / "workspace"))
    yield tools.Workspace(allow=[here], base=here)
    gc.unfreeze()


def test_the_examples_in_the_descriptions_work_one_after_another(workspace):
    assert [name for name, tool in in_order().items() if not examples_of(tool)] == ["job"]
    with connected(build_server(workspace)) as client:
        for name, tool in in_order().items():
            for example in examples_of(tool):
                jsonschema.validate(example, tool.schema)
                result = client.call_tool(name, example)
                while (reply := result.structured_content or {}).get("state") == "running":
                    result = client.call_tool("job", {"id": reply["job"]})
                assert not result.is_error, (name, result.content[0].text)
                assert reply.get("state", "done") == "done", name
                assert name != "optimize_layout" or reply["status"] == "solved"


def commands_in(block):
    """Each command's words. A quoted argument may span lines."""
    pending = ""
    for line in block.replace("\\\n", "").splitlines(keepends=True):
        if pending or RUNNABLE.match(line):
            try:
                yield shlex.split(pending := pending + line, comments=True)[1:]
            except ValueError:
                continue
            pending = ""
    assert not pending


def runnable_in(page):
    for language, block in re.findall(r"^```(\w+)\n(.*?)^```$", page.read_text(), re.MULTILINE | re.DOTALL):
        if language == "python":
            yield language, block
        elif language == "sh":
            yield from ((language, words) for words in commands_in(block))
        elif language == "json" and '"tool"' in block:
            yield language, steps if isinstance(steps := json.loads(block), list) else [steps]


def case_of(page):
    """A page whose examples give photographs or descriptions downloads their encoders."""
    downloads = re.search(r"""\b(images|text)['"]?[:=]""", str(list(runnable_in(page))))
    return pytest.param(page, id=page.name, marks=[pytest.mark.external] if downloads else [])


@pytest.mark.parametrize("page", [case_of(page) for page in PAGES if any(runnable_in(page))])
def test_a_page_runs_from_top_to_bottom(page, workspace):
    """A refusal is an exception, in all three forms."""
    Path("examples").symlink_to(ROOT / "examples")
    names = {"__name__": "__main__"}
    for language, example in runnable_in(page):
        if language == "python":
            exec(compile(example, str(page), "exec"), names)
        elif language == "sh":
            main(example[: next((n for n, word in enumerate(example) if word in ("|", ">")), None)])
        else:
            make_calls(workspace, example)


def test_the_tool_reference_is_up_to_date():
    written = (ROOT / "docs/tools.md").read_text()
    assert written == reference() + "\n", "Run: roomwright tools > docs/tools.md"
