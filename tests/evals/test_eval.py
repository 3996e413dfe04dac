"""`roomwright eval`, with each kind of agent and with the judge."""

import base64
import io
import json
import shlex
import sys
from html.parser import HTMLParser
from pathlib import Path

import pytest
from PIL import Image

from roomwright.evals import cases, pictures
from tests.evals.samples import POSES, RELATIONS, STUDY, lines_of, save, step, study_calls
from tests.evals.scripted import error, reply, say, use

EVAL = ("eval", "--tasks", "tasks", "--out", "run")
GOOD = [step("edit_scene", objects=POSES)]
BAD = [step("edit_scene", objects=[*POSES[:2], {"id": "shelf", "x": 2.5, "y": 2.7}])]


@pytest.fixture(autouse=True)
def one_task(own_folder_and_no_key):
    save("tasks/study.json", STUDY)


@pytest.fixture
def quick_pictures(monkeypatch):
    """A picture whose width tells the shelf's place, since drawing is most of what a case costs."""

    def views_of(scene, files, marked):
        pose = scene.objects[2].pose
        return [Image.new("RGB", (100 + int(100 * (pose.x if pose else 9)), 50)) for _ in pictures.VIEWS]

    monkeypatch.setattr(pictures, "views_of", views_of)


def results():
    return {line["agent"]: line for line in lines_of("run/results.jsonl")}


def log_of(agent):
    return json.loads(Path(f"run/cases/{agent}/study.json").read_text())["log"]


class Page(HTMLParser):
    def __init__(self):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(Path("run/report.html").read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


def test_a_packaged_recording_is_scored_and_reported_with_no_key(roomwright):
    stop, printed = roomwright("eval", "--only", "bedroom_e*", "--out", "run")
    (line,) = results().values()
    assert stop is None and "8 of 8 expectations met" in printed
    assert (line["stop"], line["status"], line["calls"], line["collision_percent"]) == ("finished", "solved", 4, 0)
    images = [attributes["src"] for tag, attributes in Page().tags if tag == "img"]
    assert len(images) == 2 and all(src.startswith("data:image/webp") and len(src) > 5000 for src in images)
    assert "No LLM judged this run" in Page().text and "Realism" not in printed
    assert roomwright("replay", "run/cases/recording/bedroom_easy.json")[0] is None


def test_a_recording_whose_job_fails_is_a_failed_case(roomwright, quick_pictures, failing_job):
    save("calls/study.json", study_calls())
    roomwright(*EVAL, "--agent", "recording:calls")
    assert "The disk is full" in results()["calls"]["error"]


def test_a_run_resumes_and_redoes_only_what_changed(roomwright, quick_pictures):
    save("good/study.json", GOOD), save("bad/study.json", BAD)
    both = (*EVAL, "--agent", "recording:good", "--agent", "recording:bad")
    roomwright(*both)
    whole = Path("run/results.jsonl").read_text()
    Path("run/results.jsonl").write_text(whole[:-40])  # as if killed while writing the second line
    assert "1 of 2 cases already" in (printed := roomwright(*both)[1]) and "[1/1] bad study" in printed
    assert "2 of 2 cases already" in roomwright(*both)[1]
    summary = json.loads(Path("run/summary.json").read_text())
    assert (summary["good"]["collision_percent"], summary["bad"]["collision_percent"]) == (0, 66.7)
    assert summary["bad"]["error_by_hop"] == {"1": {"percent": 50, "checks": 2}, "2": {"percent": 0, "checks": 1}}

    assert "another agent called good" in roomwright(*EVAL, "--agent", "good=recording:bad")[0]
    save("bad/study.json", GOOD)
    assert "[1/1] bad study: 3 of 3" in roomwright(*both)[1]
    save("tasks/study.json", STUDY | {"expect": STUDY["expect"][:1]})
    assert "[1/1] good study: 1 of 1" in roomwright(*EVAL, "--agent", "recording:good")[1]
    assert list(json.loads(Path("run/summary.json").read_text())) == ["good"]


AGENTS = f"""
import sys, time

async def relations(brief, client):
    assert "expect" not in repr(brief) and brief.instruction in brief.prompt and brief.room["size"] == [4, 3]
    await client.call_tool("add_relation", {{"scene": brief.scene, "relations": {RELATIONS}}})
    await client.call_tool("optimize_layout", {{"scene": brief.scene}})
    return {{"input_tokens": 7, "output_tokens": 5}}

def poses(brief, client):
    assert "edit_scene" in [tool.name for tool in client.list_tools().tools]
    client.call_tool("edit_scene", {{"scene": brief.scene, "objects": {POSES}}})

def raises(brief, client):
    poses(brief, client)
    raise ValueError("<script>alert(1)</script>")

async def exits(brief, client):
    sys.exit("enough")

async def blocks(brief, client):
    time.sleep(3)
"""


def test_functions_are_scored_and_one_that_fails_stops_nothing(roomwright, quick_pictures):
    Path("mine.py").write_text(AGENTS)
    Path("nothing").mkdir()
    agents = [f"--agent=python:mine.py:{name}" for name in ("raises", "exits", "relations", "poses")]
    stop, printed = roomwright(*EVAL, *agents, "--agent=recording:nothing")
    found = results()
    assert stop is None and "--retry-failed" in printed
    assert {name: (line["stop"], line["expectations_percent"]) for name, line in found.items()} == {
        "raises": ("error", 100),
        "exits": ("error", 0),
        "relations": ("finished", 100),
        "poses": ("finished", 100),
        "nothing": ("no_recording", 0),
    }
    assert found["relations"]["tokens"] == {"input_tokens": 7, "output_tokens": 5}
    assert "in raises" in log_of("raises")[-1]["said"]
    assert "<script>alert(1)</script>" in Page().text and "script" not in [tag for tag, _ in Page().tags]
    assert "2 of 4 cases already" in roomwright(*EVAL, *agents, "--retry-failed")[1]


def test_an_agent_that_blocks_is_left_behind(roomwright, quick_pictures, monkeypatch):
    monkeypatch.setattr(cases, "GRACE", 0.1)
    Path("mine.py").write_text(AGENTS)
    roomwright(*EVAL, "--agent=python:mine.py:blocks", "--timeout", 0.2)
    assert results()["blocks"]["stop"] == "timeout"


HOST = f"""
import json, subprocess, sys

server = json.load(open(sys.argv[1]))["mcpServers"]["roomwright"]
assert sys.stdin.read() == sys.argv[2] and "$(touch x) {{config}}" in sys.argv[2]
pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
process = subprocess.Popen([server["command"], *server["args"]], **pipes)

def send(**message):
    print(json.dumps({{"jsonrpc": "2.0", **message}}), file=process.stdin, flush=True)
    return "id" in message and json.loads(process.stdout.readline())["result"]

me = {{"name": "host", "version": "1"}}
send(id=1, method="initialize", params={{"protocolVersion": "2025-06-18", "capabilities": {{}}, "clientInfo": me}})
send(method="notifications/initialized")
assert "optimize_layout" not in [tool["name"] for tool in send(id=2, method="tools/list")["tools"]]
send(id=3, method="tools/call", params={{"name": "edit_scene", "arguments": {{"scene": "study", "objects": {POSES}}}}})
process.communicate()
print(json.dumps({{"usage": {{"output_tokens": 9}}}}))
"""


def test_a_command_speaks_mcp_over_stdio(roomwright, quick_pictures):
    Path("host.py").write_text(HOST)
    save("tasks/study.json", STUDY | {"instruction": "Tidy up $(touch x) {config}"})
    python = shlex.quote(sys.executable)
    agents = [f"host=command:{python} host.py {{config}} {{prompt}}", f"quits=command:{python} -c 'exit(\"no\")'"]
    roomwright(*EVAL, "--coordinates", *(f"--agent={agent}" for agent in agents))
    host, quits = results()["host+coordinates"], results()["quits+coordinates"]
    assert (host["error"], host["expectations_percent"], host["calls"]) == (None, 100, 1)
    assert host["tokens"] == {"output_tokens": 9} and not Path("x").exists()
    assert quits["error"] == "The command exited with status 1. no"


@pytest.mark.parametrize(
    ("switch", "gone"),
    [
        ("no-units", {"create_unit"}),
        ("no-imagining", {"check_collisions"}),
        ("coordinates", {"create_unit", "check_collisions", "add_relation", "optimize_layout"}),
    ],
)
def test_an_ablation_takes_its_tools_from_claude(api, roomwright, quick_pictures, switch, gone):
    unit = use("create_unit", scene="study", unit="work", anchor="desk", members=["chair"], relations=RELATIONS[1:2])
    api.answers = [
        reply(unit, use("render_scene", scene="study"), use("check_collisions", scene="study")),
        reply(say(".")),
    ]
    roomwright(*EVAL, "--agent", "me=claude:claude-test", f"--{switch}")
    request, layout_tools = api.requests[0], {"create_unit", "check_collisions", "add_relation", "optimize_layout"}
    assert layout_tools - {tool["name"] for tool in request["tools"]} == gone
    assert {tool for tool in layout_tools if tool not in request["system"][0]["text"]} == gone
    assert STUDY["instruction"] in request["messages"][0]["content"] and "seated" not in json.dumps(request["messages"])
    made, drawn, checked, _ = log_of(f"me+{switch}")
    assert made["refused"] == ("create_unit" in gone) and "local_map" not in made["reply"]
    assert drawn["refused"] == checked["refused"] == ("check_collisions" in gone)
    assert sum(results()[f"me+{switch}"]["tokens"].values()) == 2 * 3170
    roomwright(*EVAL, "--agent", "me=claude:claude-test", f"--{switch}", "--turns", 99)
    assert len(api.requests) == 2  # a higher limit does not redo what is finished


def test_literal_scoring_shows_the_clash_that_the_solver_hides(roomwright, quick_pictures):
    clash = [*RELATIONS[:2], {"kind": "left_of", "source": "shelf", "target": "desk", "gap": -0.2}]
    save("r/study.json", study_calls(relations=clash))
    roomwright(*EVAL, "--agent", "recording:r"), roomwright(*EVAL, "--agent", "recording:r", "--literal")
    assert results()["r"]["collision_percent"] == 0 < results()["r+literal"]["collision_percent"]
    assert results()["r"]["calls"] == 2  # the calls that set the task up are not the agent's


def judge_who_likes_the_west(request):
    """Tells layouts apart by their pictures alone."""

    content = request["messages"][0]["content"]
    widths = [Image.open(io.BytesIO(base64.b64decode(b["source"]["data"]))).width for b in content if "source" in b]
    if len(widths) == 4:
        return reply(say(json.dumps({"reason": "West.", "winner": "A" if widths[0] < widths[2] else "B"})))
    mark = {"reason": "<b>Fine.</b>", "score": 9 if widths[0] < 200 else 3}
    return reply(
        say(json.dumps({"realism": mark, "functionality": mark, "instruction_following": mark | {"score": 5}}))
    )


JUDGED = (*EVAL, "--agent", "alice=recording:good", "--agent", "bob=recording:bad", "--judge", "claude-test")


@pytest.fixture
def two_agents(quick_pictures):
    save("good/study.json", GOOD), save("bad/study.json", BAD)


def test_the_judge_scores_votes_blind_and_is_not_asked_twice(api, roomwright, two_agents):
    api.answers = [judge_who_likes_the_west]
    roomwright(*JUDGED)
    alice, bob = json.loads(Path("run/summary.json").read_text()).values()
    assert (alice["realism"], bob["realism"], bob["instruction_following"]) == (9, 3, 5)
    assert alice["elo_interval"][0] < bob["elo"] < 1500 < alice["elo"] < bob["elo_interval"][1]
    votes = lines_of("run/judgements.jsonl")[-1]["votes"]
    assert {vote["shown_first"] for vote in votes} == {"alice", "bob"} and [v["for"] for v in votes] == ["alice"] * 3
    assert len(api.requests) == 2 * 5 + 3 and "alice" not in json.dumps(api.requests)
    assert api.requests[0]["output_config"]["format"]["type"] == "json_schema"
    assert STUDY["instruction"] in api.requests[0]["messages"][0]["content"][0]["text"]
    assert "Elo, with 95% intervals" in Page().text and "<b>Fine.</b>" in Page().text
    roomwright(*JUDGED)
    assert len(api.requests) == 13


def test_the_majority_of_the_votes_decides_a_task(api, roomwright, two_agents):
    api.answers = [reply(say(json.dumps({"reason": "The first.", "winner": "A"})))]
    roomwright(*JUDGED, "--ratings", 0)
    (line,) = lines_of("run/judgements.jsonl")
    assert [vote["for"] for vote in line["votes"]] == [line["winner"], line["loser"], line["winner"]]


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (error(429, "rate_limit_error"), "rate limit"),
        (reply(say("No."), stop="refusal"), "declined"),
        (reply(say('{"reason": "Both.", "winner": "C"}')), "not in the form"),
    ],
)
def test_a_judgement_that_fails_is_left_out_and_asked_again(api, roomwright, two_agents, answer, words):
    api.answers = [answer]
    stop, printed = roomwright(*JUDGED, "--ratings", 0)
    assert stop is None and "1 of 1 judgements failed" in printed and words in Page().text and "Elo" not in printed
    api.answers = [judge_who_likes_the_west]
    assert "Elo" in roomwright(*JUDGED, "--ratings", 0)[1]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--agent", "gpt"], "--agent: give recording"),
        (["--agent", "recording:nowhere"], "not a folder"),
        (["--agent", "python:json:nothing"], "no function 'nothing'"),
        (["--agent", "python:absent.py:f"], "could not be imported"),
        (["--agent", "command:no-such-program"], "no program"),
        (["--agent", "recording", "--agent", "recording"], "two are called recording"),
        (["--only", "stdy"], "Nearest: study"),
        (["--votes", 2], "must be odd"),
    ],
)
def test_bad_options_are_refused_before_anything_runs(roomwright, options, words):
    assert words in roomwright(*EVAL, *options)[0] and not Path("run").exists()
