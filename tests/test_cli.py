import codecs
import gc
import io
import json
import re
import sys
import tomllib
from importlib.metadata import version
from pathlib import Path

import anyio
import pytest
from mcp import Client

from roomwright.cli import _parser, main
from roomwright.commands import doctor, shell
from roomwright.demo.agent import Agent
from roomwright.demo.bedroom import design
from roomwright.server.app import build_server
from roomwright.server.tokens import Tokens
from roomwright.tools import TOOLS, Workspace, jobs
from roomwright.tools.registry import Tool

ROOM = {"tool": "create_scene", "arguments": {"scene": "den", "size": [4, "300 cm"]}}
BED = {
    "tool": "add_objects",
    "arguments": {"scene": "den", "objects": [{"id": "bed", "category": "bed", "label": "é"}]},
}
TYPO = {"tool": "edit_scene", "arguments": {"scene": "den", "remove": ["bedd"]}}


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command in an empty folder, and gives what it printed."""
    (here := tmp_path / "here").mkdir()
    monkeypatch.chdir(here)
    monkeypatch.setenv("ROOMWRIGHT_WORKSPACE", str(tmp_path / "workspace"))

    def run(*words):
        main([word if isinstance(word, str) else json.dumps(word) for word in words])
        return capsys.readouterr().out

    yield run
    gc.unfreeze()


def test_call_prints_json_keeps_the_scene_and_works_in_the_present_folder(run, monkeypatch):
    assert json.loads(run("call", *ROOM.values()))["revision"] == 1
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(json.dumps(BED["arguments"]).encode())))
    assert json.loads(run("call", "add_objects", "-"))["revision"] == 2
    assert json.loads(run("call", "inspect_scene"))["scenes"] == ["den (revision 2)"]
    run("call", "export_scene", {"scene": "den", "path": "den.json"})
    assert json.loads(Path("den.json").read_bytes())["objects"][0]["label"] == "é"
    assert Path(json.loads(run("call", "render_scene", {"scene": "den"}))["path"]).read_bytes().startswith(b"\x89PNG")
    with pytest.raises(SystemExit, match="outside the allowed folders"):
        run("call", "export_scene", {"scene": "den", "path": "../den.json"})
    run("call", "--allow", "..", "export_scene", {"scene": "den", "path": "../den.json"})
    assert Path("../den.json").exists()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("content", [[ROOM, BED], {"about": "A den", "calls": [ROOM, BED]}])
def test_replay_makes_each_call_and_can_be_repeated(run, content, encoding):
    Path("calls.json").write_bytes(codecs.encode(json.dumps(content, ensure_ascii=False), encoding))
    for revisions in ([1, 2], [2, 2]):
        assert [json.loads(line)["revision"] for line in run("replay", "calls.json").splitlines()] == revisions
    assert "'é'" in json.loads(run("call", "inspect_scene", {"scene": "den"}))["poses"][0]


def test_replay_stops_at_a_refusal_and_says_where(run):
    Path("calls.json").write_text(json.dumps([ROOM, TYPO, BED]))
    with pytest.raises(SystemExit, match=r"Call 2 of 3, edit_scene, was refused:\n.*bedd"):
        run("replay", "calls.json")
    assert "den (revision 1)" in run("call", "inspect_scene")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"[{", "not JSON: .*line 1"),
        (b'["\xe9"]', "UTF-8"),
        (b"[" * 100_000, "nests"),
        (json.dumps(ROOM).encode(), "Each call must be"),
        (json.dumps([ROOM, {"tool": "inspect_scene", "args": {}}]).encode(), "Each call must be"),
    ],
    ids=["cut", "latin-1", "deep", "bare", "misspelt"],
)
def test_a_bad_file_of_calls_is_refused_before_any_is_made(run, content, words):
    Path("calls.json").write_bytes(content)
    with pytest.raises(SystemExit, match=words):
        run("replay", "calls.json")
    assert "0 scenes" in run("call", "inspect_scene")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["call", "create_room"], "Nearest: .*create_scene"),
        (["call", "create_scene", "{scene: den}"], "not JSON"),
        (["call", "create_scene", "[]"], "JSON object"),
        (["call", "create_scene", '{"scene": "den", "size": [NaN, 1]}'], "finite"),
        (["replay", "missing.json"], "No such file"),
        (["tools", "create_room"], "Nearest"),
        (["serve", "--port", "1"], "goes with --http"),
        (["serve", "--http", "--port", "0", "--tokens", "missing"], "No such file"),
    ],
)
def test_mistakes_end_with_a_message(run, words, message):
    with pytest.raises(SystemExit, match=message):
        run(*words)


def test_slow_work_is_waited_for(run, monkeypatch):
    def slow(workspace: Workspace) -> dict:
        return jobs.as_job(workspace, "slow", None, 1000, lambda _, job: job.stopping.wait(0.2) or {"summary": "Done."})

    monkeypatch.setitem(TOOLS, "slow", Tool(slow, False, False))
    assert json.loads(run("call", "slow"))["summary"] == "Done."


def test_tokens_are_issued_and_revoked(run):
    token = run("token", "tokens", "ana").strip()
    assert Tokens(Path("tokens")).holder(token) == "ana"
    run("token", "tokens", "ana", "--revoke")
    assert Tokens(Path("tokens")).holder(token) is None


def test_doctor_tries_each_part_and_prints_settings_that_parse(run, tmp_path):
    (folder := tmp_path / "my 'plans' é").mkdir()
    report = run("doctor", "--allow", str(folder))
    assert re.findall(r"^ok +(\w+)", report, re.MULTILINE) == ["workspace", "solver", "model", "viewer", "server"]
    settings = dict(block.strip().split("\n", 1) for block in report.split("\n\n")[2:])
    code, desktop, _, _, editor, codex = settings.values()
    server = json.loads(desktop)["mcpServers"]["roomwright"]
    assert server["args"][-2:] == ["--allow", str(folder)]
    assert tomllib.loads(codex)["mcp_servers"]["roomwright"] == server
    assert json.loads(editor)["servers"]["roomwright"] == {"type": "stdio", **server}
    assert shell.words_of(code.split(" -- ")[1]) == [server["command"], *server["args"]]


def test_on_windows_commands_are_quoted_for_cmd_and_powershell(monkeypatch):
    monkeypatch.setattr(shell, "IS_WINDOWS", True)
    monkeypatch.setattr(sys, "executable", r"C:\Users\Ana O'Neil\.venv\Scripts\python.exe")
    folders = [r"D:\plans", r"D:\R&D", "\\\\nas\\my scans\\"]
    assert doctor.host_settings(["--allow", *folders])["Claude Code (run this)"].split(" -- ")[1] == (
        f'"{sys.executable}" -P -m roomwright serve '
        r'--allow D:\plans "D:\R&D" "\\nas\my scans\\"'
    )
    assert shell.words_of(r'"C:\Program Files\node.exe" agents\mine.js') == [
        r"C:\Program Files\node.exe",
        r"agents\mine.js",
    ]


def test_doctor_fails_when_a_part_does(run, monkeypatch):
    monkeypatch.setattr(doctor, "_server", lambda: "not tried")
    Path("weights.safetensors").write_bytes(b"not weights")
    with pytest.raises(SystemExit, match=r"Failed: model\.$"):
        run("doctor", "--checkpoint", "weights.safetensors")


def test_the_demo_finds_its_mistake_and_writes_the_plan(tmp_path, capsys):
    async def drive():
        async with Client(build_server(Workspace(tmp_path / "workspace", [tmp_path]))) as client:
            await design(Agent(client, tmp_path))

    anyio.run(drive)
    assert re.search(r"wardrobe blocks door.*no forced fault.*Solved", capsys.readouterr().out, re.DOTALL)
    assert (tmp_path / "plan.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize("folders", [[], ["plans", "my scans"]])
def test_the_desktop_bundle_has_this_version_and_a_command_that_parses(pytestconfig, folders):
    manifest = json.loads((pytestconfig.rootpath / "bundle/manifest.json").read_bytes())
    assert manifest["version"] == version("roomwright")
    assert (pytestconfig.rootpath / manifest["server"]["entry_point"]).exists()
    *words, placeholder = manifest["server"]["mcp_config"]["args"]
    assert placeholder == "${user_config.folders}"
    assert _parser().parse_args([*words[words.index("serve") :], *folders]).allow == list(map(Path, folders))
