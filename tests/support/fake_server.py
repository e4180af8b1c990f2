"""A loopback server that speaks the three wire formats, refuses what the hosted APIs refuse, and plays a script.

A script is a function from `Seen` to a string, a `Say` or a `Fail`. Import the `fake_server` fixture to use one:

    server = fake_server(lambda seen: "yes" if "the rule" in seen.text else "no")
    cli("run", ..., *server.options("anthropic"))

`server.bills` holds each call's usage under its provider's cache rules, and `server.bill` their sum. Replies report it
if `server.reports_cache` is set. `server.now` is the clock, in seconds, by which cache entries expire.
"""

import hashlib
import itertools
import json
import threading
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from ppe_eval import wire
from ppe_eval.trace.events import Usage
from ppe_eval.trace.tokens import count_tokens
from ppe_eval.wire.anthropic import signatures
from tests.support.fake_cache import FakeCache

KEY = "dummy-key-for-tests"
PROVIDERS = ("anthropic", "openai", "openai-chat")
FORMAT_OF_PATH = {
    "/v1/messages": "anthropic",
    "/v1/responses": "openai-responses",
    "/v1/chat/completions": "openai-chat",
}
_OPENAI_PARAMETERS = """model tools tool_choice parallel_tool_calls stream stream_options store metadata temperature
    top_p service_tier user safety_identifier prompt_cache_key prompt_cache_options prompt_cache_retention """
PARAMETERS = {
    "anthropic": """model max_tokens messages system tools tool_choice cache_control stream metadata thinking
        output_config context_management stop_sequences service_tier speed container mcp_servers""".split(),
    "openai-responses": f"""{_OPENAI_PARAMETERS} max_output_tokens input instructions include reasoning text truncation
        client_metadata context_management""".split(),
    "openai-chat": f"""{_OPENAI_PARAMETERS} max_tokens max_completion_tokens messages reasoning_effort response_format
        stop""".split(),
}


@dataclass
class Say:
    text: str = ""
    calls: tuple = ()  # (name, arguments) pairs
    ending: str = "done"  # or "cut off", "refused"
    thinking: str = ""  # must come back with the reply; Anthropic's is signed for the history before it
    input_tokens: int | None = None  # reported in place of the true count


@dataclass
class Fail:
    status: int  # 0 closes the connection without an answer
    message: str = "scripted fault"
    headers: dict = field(default_factory=dict)
    body: str | None = None  # sent as it is, in place of an error object


class Seen:
    """One valid request, as the model reads it."""

    def __init__(self, format, body):
        self.format, self.body, self.model = format, body, body["model"]
        history = body.get("messages") or body["input"]
        history = [{"role": "user", "content": history}] if isinstance(history, str) else history
        events = wire.parse([piece for message in history for piece in _unmerged(message)])
        prefix = wire.parse({"role": "system", "content": body.get("system") or body.get("instructions") or ""})
        self.system = "\n".join(event.text for event in prefix + events if event.role == "system" and event.text)
        self.events = [event for event in events if event.role != "system"]
        self.tools = [wire.tool_spec(tool)[0] for tool in body.get("tools", [])]
        self.text = "\n".join([self.system, *(event.plain_text for event in self.events)])
        self.question = next((event.text for event in reversed(self.events) if event.role == "user"), "")
        blocks = sum(block.tokens for event in events for block in event.blocks)
        self.tokens = count_tokens(self.text + json.dumps(body.get("tools", ""))) + 4 * len(self.events) + blocks

    @property
    def results(self):
        """The texts of the tool results since the last user message."""
        newest = itertools.takewhile(lambda event: event.role != "user", reversed(self.events))
        return [event.text for event in newest if event.role == "tool"][::-1]


def _unmerged(message):
    """Anthropic's format joins neighbouring user messages. A script should see them apart, as in the others."""
    if message.get("role") == "user" and isinstance(message.get("content"), list):
        return [{"role": "user", "content": [part]} for part in message["content"]]
    return [message]


class FakeServer(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, script):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script = script
        self.key = KEY  # None accepts any
        self.seen = []  # each valid request
        self.rejected = []  # the reasons for each invalid one
        self.in_flight = self.peak = 0
        self.lock = threading.Lock()
        self.issued = wire.IssuedReplies()
        self.cache, self.now, self.reports_cache = FakeCache(), 0, False
        self.bills = []

    @property
    def bill(self):
        return sum(self.bills, Usage())

    def url(self, provider="openai-chat"):
        return f"http://127.0.0.1:{self.server_port}" + ("" if provider == "anthropic" else "/v1")

    def options(self, provider="openai-chat", model="fake"):
        return ["--model", f"{provider}/{model}", "--base-url", self.url(provider)]

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """A client that has timed out or been killed is no news."""

    def answer(self, path, headers, body):
        format = FORMAT_OF_PATH.get(path.partition("?")[0])
        if format is None:
            return Fail(404, "no such path")
        given = headers.get("x-api-key") or headers.get("authorization", "").removeprefix("Bearer ")
        if self.key and given != self.key:
            return Fail(401, f"Incorrect API key provided: {given}")
        if faults := request_faults(body, format, self.issued):
            self.rejected.append(faults)
            return Fail(400, "; ".join(faults))
        seen = Seen(format, body)
        with self.lock:
            self.seen.append(seen)
            self.in_flight += 1
            self.peak = max(self.peak, self.in_flight)
        try:
            said = self.script(seen)
        except Exception as error:
            self.rejected.append([f"the script raised {error!r}"])
            return Fail(400, repr(error))
        finally:
            with self.lock:
                self.in_flight -= 1
        return said if isinstance(said, Fail) else self._reply(seen, Say(said) if isinstance(said, str) else said)

    def _reply(self, seen, say):
        with self.lock:
            usage = self.cache.usage(seen.format, seen.body, _sent(seen, say), self.now)
            reply = reply_body(seen, say, usage if self.reports_cache else None)
            self.bills.append(replace(usage, output=_written(say)))
            self.issued.note(seen.body, reply, seen.format)
        return reply


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        answer = self.server.answer(self.path, self.headers, request)
        if not isinstance(answer, Fail):
            return self._send(200, json.dumps(answer), {})
        if answer.status == 0:
            self.close_connection = True
            return None
        error = json.dumps({"type": "error", "error": {"type": "error", "message": answer.message}})
        return self._send(answer.status, error if answer.body is None else answer.body, answer.headers)

    def _send(self, status, text, headers):
        data = text.encode()
        self.send_response(status)
        for name, value in {"content-type": "application/json", "content-length": len(data), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *arguments):
        pass


def request_faults(body, format, issued=None):
    faults = wire.validate(body, format, issued)
    faults += [f"unknown parameter {name}" for name in body.keys() - PARAMETERS[format]]
    faults += [
        f"{name} is required" for name in {"model", "max_tokens" if format == "anthropic" else "model"} - set(body)
    ]
    try:
        json.dumps(body, ensure_ascii=False, allow_nan=False).encode()
    except ValueError as error:
        faults.append(f"not valid JSON: {error}")
    if format == "anthropic" and not faults:  # also those that this server never signed
        forged = [place for place, signature, prefix in signatures(body) if not signature.startswith(prefix)]
        faults += [f"{place}: the thinking is bound to a different conversation" for place in forged]
    return faults


def _signature(body):
    reply = {"role": "assistant", "content": [{"type": "thinking"}]}
    *earlier, (_, _, prefix) = signatures(body | {"messages": [*body["messages"], reply]})
    return f"{prefix}{len(earlier)}"


def _sent(seen, say):
    return seen.tokens if say.input_tokens is None else say.input_tokens


def _written(say):
    return count_tokens(say.text + json.dumps(say.calls))


def reply_body(seen, say, usage=None):
    """Ids follow from the request, so the same conversation always runs the same way, and a fold repeats none."""
    mark = hashlib.sha256(json.dumps([seen.text, len(seen.events)]).encode()).hexdigest()[:8]
    calls = [(f"call_{mark}_{n}", name, arguments) for n, (name, arguments) in enumerate(say.calls)]
    usage = replace(usage or Usage(_sent(seen, say)), output=_written(say))
    build = {"anthropic": _message, "openai-responses": _response, "openai-chat": _completion}[seen.format]
    return {"id": f"reply_{mark}", "model": seen.model, **build(seen, say, calls, usage, mark)}


def _openai_usage(usage, input, output):
    details = {"cached_tokens": usage.cache_read}
    if usage.cache_write:
        details["cache_write_tokens"] = usage.cache_write
        details["cache_write_tokens_details"] = {"ttl_12h_tokens": usage.cache_write_long}
    counts = {f"{input}_tokens": usage.prompt, f"{output}_tokens": usage.output, f"{input}_tokens_details": details}
    return counts | {"total_tokens": usage.prompt + usage.output}


def _message(seen, say, calls, billed, mark):
    content = [{"type": "text", "text": say.text}] if say.text else []
    if say.thinking:
        content.insert(0, {"type": "thinking", "thinking": say.thinking, "signature": _signature(seen.body)})
    content += [{"type": "tool_use", "id": id, "name": name, "input": arguments} for id, name, arguments in calls]
    stop = {"cut off": "max_tokens", "refused": "refusal", "done": "tool_use" if calls else "end_turn"}[say.ending]
    usage = {"input_tokens": billed.input, "output_tokens": billed.output}
    usage["cache_read_input_tokens"] = billed.cache_read or None
    if billed.cache_write:
        usage["cache_creation_input_tokens"] = billed.cache_write
        short, long = billed.cache_write - billed.cache_write_long, billed.cache_write_long
        usage["cache_creation"] = {"ephemeral_5m_input_tokens": short, "ephemeral_1h_input_tokens": long}
    return {"type": "message", "role": "assistant", "content": content, "stop_reason": stop, "usage": usage}


def _response(seen, say, calls, billed, mark):
    part = {"type": "output_text", "text": say.text, "annotations": []}
    if say.ending == "refused":
        part = {"type": "refusal", "refusal": say.text}
    output = [{"type": "reasoning", "id": f"rs_{mark}", "summary": [], "encrypted_content": say.thinking}] * bool(
        say.thinking
    )
    if say.text or not calls:
        output.append(
            {"type": "message", "id": f"msg_{mark}", "role": "assistant", "status": "completed", "content": [part]}
        )
    for id, name, arguments in calls:
        call = {"call_id": id, "name": name, "arguments": json.dumps(arguments)}
        output.append({"type": "function_call", "id": f"fc_{id}", "status": "completed", **call})
    status = {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}
    usage = _openai_usage(billed, "input", "output") | {"output_tokens_details": {"reasoning_tokens": 0}}
    rest = {"object": "response", "created_at": 0, "error": None, "output": output, "usage": usage}
    return rest | (status if say.ending == "cut off" else {"status": "completed"})


def _completion(seen, say, calls, billed, mark):
    message = {"role": "assistant", "content": say.text or None}
    if say.ending == "refused":
        message = {"role": "assistant", "content": None, "refusal": say.text or "No."}
    if say.thinking:
        message["reasoning_content"] = say.thinking
    if calls:
        message["tool_calls"] = [
            {"id": id, "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
            for id, name, arguments in calls
        ]
    finish = "length" if say.ending == "cut off" else "tool_calls" if calls else "stop"
    usage = _openai_usage(billed, "prompt", "completion")
    choices = [{"index": 0, "message": message, "finish_reason": finish}]
    return {"object": "chat.completion", "created": 0, "choices": choices, "usage": usage}


def checked_servers(server_class):
    """Yields a function that starts a server for a script. The test fails if any request was invalid."""
    servers = []
    with ExitStack() as stack:

        def start(script=lambda seen: "ok"):
            servers.append(stack.enter_context(server_class(script)))
            return servers[-1]

        yield start
    assert [faults for server in servers for faults in server.rejected] == []


@pytest.fixture
def fake_server(monkeypatch):
    """Start a server for a script, with the dummy key set."""
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    yield from checked_servers(FakeServer)
