"""Requests to the Claude API, with their cost counted and every way that they end put in words."""

import math
import random
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import anyio

from roomwright.errors import Refusal
from roomwright.evals.extras import require

if TYPE_CHECKING:
    from anthropic import APIStatusError, AsyncAnthropic
    from anthropic.types import Message

MODEL = "claude-sonnet-5-6"
RETRIES = 4
SECONDS_BEFORE_RETRY = 2.0  # doubled each time
# Errors that the API sends inside a stream which opened with 200, and the status that each has otherwise.
PASSING_ERRORS = {"rate_limit_error": 429, "api_error": 500, "timeout_error": 504, "overloaded_error": 529}
TOKEN_KINDS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens")
CUT_SHORT = {
    "max_tokens": "Claude's reply passed the limit for one turn and was cut off.",
    "stop_sequence": "Claude stopped at a stop sequence.",
    "refusal": "Claude declined the request.",
    "model_context_window_exceeded": "The conversation no longer fits the model's context window.",
    "schema_enforcement_failed": "The API could not hold Claude's reply to its schema.",
    None: "The API's reply ended before it was complete.",
}
HTTP_ERRORS = {
    401: "The API did not accept the key. Check ANTHROPIC_API_KEY.",
    402: "The API account needs credit.",
    403: "The key is not allowed to make this request.",
    404: "The API does not know that model. Check its name.",
    413: "The conversation has grown too large for one request.",
    429: "The API's rate limit was reached. Wait and try again, or use fewer workers.",
    529: "The API is overloaded. Try again later.",
}


class Stopped(Exception):
    """An agent or judge ended before it had finished. `reason` is for programs, the text for people."""

    def __init__(self, reason: str, text: str) -> None:
        super().__init__(text)
        self.reason = reason


class Tokens(dict[str, int]):
    """A running count, under the API's own names."""

    @classmethod
    def of(cls, message: "Message") -> "Tokens":
        (tokens := cls()).add(message.usage.model_dump())
        return tokens

    def add(self, usage: Mapping[str, Any]) -> None:
        for kind in (kind for kind in TOKEN_KINDS if isinstance(usage.get(kind), int)):
            self[kind] = self.get(kind, 0) + usage[kind]

    @property
    def total(self) -> int:
        return sum(self.values())

    def __str__(self) -> str:
        fresh, written, read, output = (self.get(kind, 0) for kind in TOKEN_KINDS)
        return f"{self.total:,} tokens: {fresh:,} in, {written:,} cached, {read:,} read from cache, {output:,} out"


def connect() -> "AsyncAnthropic":
    """The SDK finds the credentials, and sends nothing yet."""
    require("anthropic", "Claude")
    import anthropic

    try:
        api = anthropic.AsyncAnthropic(max_retries=RETRIES)
    except anthropic.AnthropicError as error:
        raise Refusal(f"The Anthropic credentials could not be used: {error}") from None
    if not (api.api_key or api.auth_token or api.credentials):
        raise Refusal("Claude needs an API key: set ANTHROPIC_API_KEY. `replay`, and `eval` on recordings, need none.")
    return api


def _detail(error: "APIStatusError") -> dict[str, Any]:
    detail = error.body.get("error") if isinstance(error.body, dict) else None
    return detail if isinstance(detail, dict) else {}


def _explained(error: "APIStatusError") -> Stopped:
    detail, status = _detail(error), error.status_code
    said = f" It said: {str(detail.get('message'))[:300]}" if detail else ""
    if status < 400:
        status = PASSING_ERRORS.get(str(detail.get("type")), status)
    text = HTTP_ERRORS.get(status, f"The API answered {status}." if status >= 400 else "The API failed in mid-reply.")
    return Stopped("rate_limit" if status == 429 else "api_error", text + said)


class _Interrupted(Stopped):
    """A reply that began and then broke off, for a reason that may pass."""


async def _ask_once(api: "AsyncAnthropic", tokens: Tokens, request: Mapping[str, Any]) -> "Message":
    import anthropic
    import httpx2

    lost = ("connection", "The connection to the API failed. Check the network and try again.")
    message: Message | None = None
    is_open = False
    try:
        async with api.messages.stream(**request) as stream:
            is_open = True
            async for _ in stream:
                message = stream.current_message_snapshot
    except anthropic.APIStatusError as error:
        stopped, may_pass = _explained(error), is_open and str(_detail(error).get("type")) in PASSING_ERRORS
        raise (_Interrupted(stopped.reason, str(stopped)) if may_pass else stopped) from None
    except (anthropic.APIConnectionError, httpx2.TransportError):
        raise (_Interrupted if is_open else Stopped)(*lost) from None
    except (anthropic.AnthropicError, ValueError) as error:
        raise Stopped("api_error", f"The request to the API failed: {str(error)[:300]}") from None
    finally:
        tokens.add(message.usage.model_dump() if message else {})  # a broken reply is paid for too
    if message is None or message.stop_reason is None:
        raise _Interrupted("incomplete", CUT_SHORT[None])
    return message


async def ask(api: "AsyncAnthropic", tokens: Tokens, budget: float = math.inf, **request: Any) -> "Message":
    """One streamed request. The SDK retries only its opening, so a stream that breaks off is asked for again here.

    Broken replies are paid for, so none is asked for again unless `budget`, a limit on `tokens.total`, covers it.
    """
    for attempt in range(RETRIES):
        before = tokens.total
        try:
            return await _ask_once(api, tokens, request)
        except _Interrupted:
            if tokens.total + (tokens.total - before) + request["max_tokens"] > budget:
                raise
            # The jitter keeps a batch's workers from all coming back at once.
            await anyio.sleep(SECONDS_BEFORE_RETRY * 2**attempt * random.uniform(0.75, 1))
    return await _ask_once(api, tokens, request)


def cut_short(reason: str | None) -> Stopped:
    return Stopped(
        reason or "incomplete", CUT_SHORT.get(reason, f"Claude stopped for a reason unknown here: {reason}.")
    )
