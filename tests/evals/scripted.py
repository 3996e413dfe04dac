"""A stand-in for the Claude API: the real SDK sends real requests, and a script answers them as the API would."""

import json

import httpx2

USAGE = {"input_tokens": 100, "cache_creation_input_tokens": 20, "cache_read_input_tokens": 3000, "output_tokens": 1}


def say(text):
    return {"type": "text", "text": text}


def use(tool, **arguments):
    return {"type": "tool_use", "name": tool, "input": arguments}


def events_of(blocks, stop):
    message = {"id": "msg_1", "type": "message", "role": "assistant", "model": "scripted", "content": []}
    yield {"type": "message_start", "message": message | {"usage": USAGE}}
    for index, block in enumerate(blocks):
        if block["type"] == "text":
            start, deltas = say(""), [{"type": "text_delta", "text": block["text"]}]
        elif block["type"] == "thinking":
            start = {"type": "thinking", "thinking": "", "signature": ""}
            deltas = [{"type": "thinking_delta", "thinking": "Hm."}, {"type": "signature_delta", "signature": "signed"}]
        else:
            start, text = block | {"id": f"toolu_{index}", "input": {}}, json.dumps(block["input"])
            deltas = [{"type": "input_json_delta", "partial_json": part} for part in (text[:9], text[9:])]
        yield {"type": "content_block_start", "index": index, "content_block": start}
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        yield {"type": "content_block_stop", "index": index}
    yield {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 50}}
    yield {"type": "message_stop"}


def streamed(events):
    body = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
    return httpx2.Response(200, headers={"content-type": "text/event-stream"}, content=body.encode())


def reply(*blocks, stop=None):
    """Each costs 3,170 tokens."""
    return streamed(events_of(blocks, stop or ("tool_use" if blocks[-1]["type"] == "tool_use" else "end_turn")))


def error_body(kind):
    return {"type": "error", "error": {"type": kind, "message": f"scripted {kind}"}}


def error(status, kind):
    return httpx2.Response(status, headers={"retry-after-ms": "1"}, json=error_body(kind))


class Script:
    """`answers` are responses, exceptions or functions of the request. The last one answers from then on."""

    def __init__(self):
        self.answers, self.requests = [], []

    def __call__(self, request):
        self.requests.append(body := json.loads(request.content))
        answer = self.answers.pop(0) if len(self.answers) > 1 else self.answers[0]
        if isinstance(answer, BaseException):
            raise answer
        answer = answer(body) if callable(answer) else answer
        return httpx2.Response(answer.status_code, headers=answer.headers, content=answer.content)
