import base64
import json
import shlex
import signal
import sys
from pathlib import Path
from typing import get_args

import httpx2
import pytest
from anthropic.types import StopReason
from PIL import Image

from roomwright.evals import design
from roomwright.evals.api import CUT_SHORT, RETRIES
from roomwright.tools import TOOLS, Workspace
from tests.evals.samples import study_calls
from tests.evals.scripted import error, error_body, events_of, reply, say, streamed, use

CREATE, ADD, RELATE, SOLVE = (use(call["tool"], **call["arguments"]) for call in study_calls("room"))


def transcript():
    return json.loads(Path("design-1/transcript.json").read_text())


def test_claude_designs_sees_the_plan_and_leaves_a_transcript_that_replays(api, roomwright, monkeypatch):
    api.answers = [
        reply({"type": "thinking"}, say("First the \x1b[2Jroom."), CREATE, ADD),
        reply(use("add_relation", scene="room", relations=[{"kind": "seats", "source": "char", "target": "desk"}])),
        reply(RELATE, use("check_collisions", scene="room")),
        reply(say("Thinking it over."), stop="pause_turn"),
        reply(SOLVE, use("render_scene", scene="room")),
        reply(say("The desk is on the north wall.")),
    ]
    stop, printed = roomwright("design", "a small study", "--model", "claude-test")

    assert stop is None
    first, last = api.requests[0], api.requests[-1]
    assert first["model"] == "claude-test" and "a small study" in first["messages"][0]["content"]
    assert {tool["name"] for tool in first["tools"]} == set(TOOLS)
    assert first["cache_control"] == first["system"][0]["cache_control"] == {"type": "ephemeral"}
    for earlier in api.requests:  # the cache is hit only if each request begins with the one before
        assert (earlier["tools"], earlier["system"]) == (last["tools"], last["system"])
        assert earlier["messages"] == last["messages"][: len(earlier["messages"])]
    assert last["messages"][1]["content"][0] == {"type": "thinking", "thinking": "Hm.", "signature": "signed"}
    assert last["messages"][1]["content"][1] == say("First the \x1b[2Jroom.")
    assert [result["tool_use_id"] for result in last["messages"][2]["content"]] == ["toolu_2", "toolu_3"]
    (refusal,) = last["messages"][4]["content"]
    assert refusal["is_error"] and "Nearest: chair" in refusal["content"][0]["text"]
    picture = last["messages"][-1]["content"][1]["content"][0]
    assert base64.b64decode(picture["source"]["data"]).startswith(b"\x89PNG")

    assert "  add_relation was refused" in printed and "  optimize_layout: Solved" in printed and "\x1b" not in printed
    assert "19,020 tokens: 600 in, 120 cached, 18,000 read from cache, 300 out" in printed
    for name in ("plan.png", "view.png"):
        with Image.open(f"design-1/{name}") as image:
            assert image.width > 500

    monkeypatch.delenv("ANTHROPIC_API_KEY")
    assert roomwright(*shlex.split(printed.rpartition("no key: roomwright ")[2]))[0] is None
    made, again = (Workspace(f"design-1/{name}").store.load("room").scene for name in ("workspace", "replayed"))
    assert again == made and made.status == json.loads(Path("design-1/scene.json").read_text())["status"] == "solved"


def test_every_stop_reason_of_the_sdk_is_handled():
    assert set(get_args(StopReason)) == CUT_SHORT.keys() - {None} | {"end_turn", "tool_use", "pause_turn"}


OPENING = list(events_of([say("So")], "end_turn"))[:3]
ENDINGS = {
    "max_tokens": (reply(ADD, stop="max_tokens"), "cut off"),
    "refusal": (reply(say("No."), stop="refusal"), "declined"),
    "stop_sequence": (reply(say("So"), stop="stop_sequence"), "stop sequence"),
    "model_context_window_exceeded": (reply(ADD, stop="model_context_window_exceeded"), "context window"),
    "schema_enforcement_failed": (reply(ADD, stop="schema_enforcement_failed"), "schema"),
    "newfangled": (reply(ADD, stop="newfangled"), "unknown here: newfangled"),
    "rate_limit": (error(429, "rate_limit_error"), "rate limit was reached"),
    "api_error key": (error(401, "authentication_error"), "Check ANTHROPIC_API_KEY"),
    "api_error model": (error(404, "not_found_error"), "does not know that model"),
    "api_error request": (error(400, "invalid_request_error"), "400. It said: scripted invalid_request_error"),
    "api_error load": (error(529, "overloaded_error"), "overloaded"),
    "api_error midway": (streamed([*OPENING, error_body("overloaded_error")]), "API is overloaded"),
    "api_error other": (streamed([*OPENING, error_body("invalid_request_error")]), "mid-reply"),
    "incomplete": (streamed(OPENING), "before it was complete"),
    "incomplete empty": (streamed([]), "before it was complete"),
    "connection": (httpx2.ConnectError("scripted"), "connection to the API failed"),
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_any_stop_is_explained_and_the_scene_is_kept(api, roomwright, monkeypatch, ending):
    answer, words = ENDINGS[ending]
    monkeypatch.setattr(design, "VIEWS", {})
    monkeypatch.setattr("anthropic._base_client.INITIAL_RETRY_DELAY", 0)
    api.answers = [reply(CREATE), answer]
    stop, printed = roomwright("design", "a study")
    assert words in stop and "kept in design-1" in printed
    assert transcript()["stop"] == ending.split()[0]
    assert [call["tool"] for call in transcript()["calls"]] == ["create_scene"]  # a cut-off call is not made
    assert json.loads(Path("design-1/scene.json").read_text())["room"]["outline"][2] == [4, 3]


@pytest.mark.parametrize("ending", [[error_body("overloaded_error")], [error_body("api_error")], []])
def test_a_reply_that_breaks_off_is_asked_for_again(api, roomwright, monkeypatch, ending):
    monkeypatch.setattr(design, "VIEWS", {})
    half_a_call = list(events_of([ADD], "tool_use"))[:3]
    api.answers = [reply(CREATE), *[streamed([*half_a_call, *ending])] * RETRIES, reply(ADD), reply(say("Done."))]
    roomwright("design", "a study")
    assert transcript()["stop"] == "end_turn"
    assert [call["tool"] for call in transcript()["calls"]] == ["create_scene", "add_objects"]
    assert api.requests[1:-1] == [api.requests[1]] * (RETRIES + 1)
    assert sum(transcript()["tokens"].values()) == 3 * 3170 + RETRIES * 3121


@pytest.mark.parametrize(
    ("kind", "cost", "requests"),
    [("overloaded_error", 100, RETRIES + 1), ("invalid_request_error", 100, 1), ("overloaded_error", 400_000, 2)],
)
def test_asking_again_stops_at_the_retry_limit_a_lasting_error_or_the_budget(api, roomwright, kind, cost, requests):
    start = OPENING[0] | {"message": OPENING[0]["message"] | {"usage": {"input_tokens": cost, "output_tokens": 0}}}
    api.answers = [streamed([start, error_body(kind)])]
    assert f"scripted {kind}" in roomwright("design", "a study", "--budget", 1_000_000)[0]
    assert len(api.requests) == requests


def test_ctrl_c_keeps_the_scene(api, roomwright, monkeypatch):
    def interrupt(request):
        signal.raise_signal(signal.SIGINT)
        return reply(ADD)

    monkeypatch.setattr(design, "VIEWS", {})
    api.answers = [reply(CREATE), interrupt]
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
    try:
        assert roomwright("design", "a study")[0] == "130"
    finally:
        signal.signal(signal.SIGINT, before)
    assert transcript()["stop"] == "interrupted" and Path("design-1/scene.json").exists()


def test_a_rate_limit_that_passes_is_waited_out(api, roomwright):
    api.answers = [*[error(429, "rate_limit_error")] * RETRIES, reply(say("Nothing to do."))]
    stop, printed = roomwright("design", "a study")
    assert stop is None and "No scene was made" in printed and len(api.requests) == RETRIES + 1


def test_the_budget_and_the_turns_stop_an_agent_that_never_would(api, roomwright):
    api.answers = [reply(use("inspect_scene"))]
    stop, printed = roomwright("design", "a study", "--budget", 30_000)
    assert "budget of 30,000 tokens" in stop and "within 30,000 tokens" in printed
    assert 30_000 - 2 * 3170 < sum(transcript()["tokens"].values()) <= 30_000
    assert api.requests[-1]["max_tokens"] < 3170 + 1000

    api.requests.clear()
    assert "limit of 2 turns" in roomwright("design", "a study", "--turns", 2)[0] and len(api.requests) == 2
    assert "budget" in roomwright("design", "a study", "--budget", 500)[0] and len(api.requests) == 2


def test_what_is_missing_is_said_before_anything_is_made(roomwright, monkeypatch):
    assert "set ANTHROPIC_API_KEY" in roomwright("design", "a study")[0]
    assert "set ANTHROPIC_API_KEY" in roomwright("eval", "--agent", "claude")[0]
    assert "set ANTHROPIC_API_KEY" in roomwright("eval", "--judge")[0]
    monkeypatch.setitem(sys.modules, "anthropic", None)
    assert "pip install '.[anthropic]'" in roomwright("design", "a study")[0]
    assert not list(Path().iterdir())


def test_an_earlier_design_is_not_overwritten(api, roomwright):
    Path("mine").mkdir()
    Path("mine/plan.png").write_text("mine")
    assert "not empty" in roomwright("design", "a study", "--out", "mine")[0] and not api.requests
