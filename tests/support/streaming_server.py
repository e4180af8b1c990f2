"""The fake server, as coding agents need it: it streams its replies, counts tokens, and also answers Gemini CLI.

Scripts are those of `fake_server`. A call whose arguments are a string is a free-text call, as Codex's are.
"""

import json
import re
from http.server import BaseHTTPRequestHandler

import pytest

from ppe_eval.trace.tokens import count_tokens
from tests.support.fake_server import FORMAT_OF_PATH, Fail, FakeServer, checked_servers

GEMINI_PATH = re.compile(r"/v1beta/models/([^:]+):(streamG|g)enerateContent")


class StreamingServer(FakeServer):
    def __init__(self, script):
        super().__init__(script)
        self.RequestHandlerClass = _Handler
        self.root = self.url("anthropic")
        self.received = []  # the path, the headers and the bytes of every request


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        self.server.received.append((self.path, self.headers, b""))
        self._send_failure(Fail(404, "no such path"))

    def do_POST(self):
        data = self.rfile.read(int(self.headers["content-length"]))
        self.server.received.append((self.path, self.headers, data))
        path, body = self.path.partition("?")[0], json.loads(data)
        if path.endswith(("/count_tokens", ":countTokens")):
            tokens = count_tokens(data.decode())
            return self._send(200, json.dumps({"input_tokens": tokens, "totalTokens": tokens}))
        if gemini := GEMINI_PATH.fullmatch(path):
            return self._answer_gemini(body, gemini[1], streams=gemini[2] != "g")
        reply = self.server.answer(path, self.headers, body)
        if isinstance(reply, Fail):
            return self._send_failure(reply)
        reply = _with_free_text_calls(reply)
        if not body.get("stream"):
            return self._send(200, json.dumps(reply))
        return self._stream(STREAMS[FORMAT_OF_PATH[path]](reply))

    def _answer_gemini(self, body, model, streams):
        headers = {"x-api-key": self.headers["x-goog-api-key"]}
        reply = self.server.answer("/v1/chat/completions", headers, _chat_request(body, model))
        if isinstance(reply, Fail):
            return self._send_failure(reply)
        return self._stream([_gemini_reply(reply)]) if streams else self._send(200, json.dumps(_gemini_reply(reply)))

    def _send_failure(self, fail):
        if fail.status == 0:
            self.close_connection = True
            return
        error = json.dumps({"type": "error", "error": {"type": "error", "message": fail.message}})
        self._send(fail.status, error if fail.body is None else fail.body, fail.headers)

    def _send(self, status, text, headers=()):
        self._start(status, {"content-type": "application/json", "content-length": len(text.encode()), **dict(headers)})
        self.wfile.write(text.encode())

    def _stream(self, events):
        self._start(200, {"content-type": "text/event-stream", "transfer-encoding": "chunked"})
        for data in [*map(encoded, events), b""]:
            self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def _start(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()

    def log_message(self, *arguments):
        pass


def encoded(event):
    if isinstance(event, str):
        return f"data: {event}\n\n".encode()
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n".encode()


def _with_free_text_calls(reply):
    for item in reply.get("output", ()):
        if item["type"] == "function_call" and isinstance(text := json.loads(item["arguments"]), str):
            del item["arguments"]
            item.update(type="custom_tool_call", id=f"ctc_{item['call_id']}", input=text)
    return reply


def _message_events(reply):
    opening = {"content": [], "stop_reason": None, "usage": reply["usage"] | {"output_tokens": 1}}
    yield {"type": "message_start", "message": reply | opening}
    for index, block in enumerate(reply["content"]):
        if block["type"] == "tool_use":
            empty, deltas = {"input": {}}, [{"type": "input_json_delta", "partial_json": json.dumps(block["input"])}]
        else:
            empty = {name: "" for name in ("text", "thinking", "signature") if name in block}
            deltas = [{"type": f"{name}_delta", name: block[name]} for name in empty]
        yield {"type": "content_block_start", "index": index, "content_block": block | empty}
        for delta in deltas:
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    ending = {"stop_reason": reply["stop_reason"], "stop_sequence": None}
    yield {"type": "message_delta", "delta": ending, "usage": {"output_tokens": reply["usage"]["output_tokens"]}}
    yield {"type": "message_stop"}


def _response_events(reply):
    yield {"type": "response.created", "response": reply | {"status": "in_progress", "output": [], "usage": None}}
    for index, item in enumerate(reply["output"]):
        empty = {"content": []} if item["type"] == "message" else {}
        yield {"type": "response.output_item.added", "output_index": index, "item": item | empty}
        for part in item.get("content", ()):
            place = {"item_id": item.get("id"), "output_index": index, "content_index": 0}
            yield {"type": "response.content_part.added", **place, "part": part | {"text": ""}}
            yield {"type": "response.output_text.delta", **place, "delta": part.get("text", "")}
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
    yield {"type": f"response.{reply['status']}", "response": reply}


def _completion_events(reply):
    [choice] = reply["choices"]
    chunk = {"id": reply["id"], "object": "chat.completion.chunk", "created": 0, "model": reply["model"]}
    deltas = [{name: value for name, value in choice["message"].items() if name != "tool_calls"}]
    deltas += [{"tool_calls": [call | {"index": n}]} for n, call in enumerate(choice["message"].get("tool_calls", ()))]
    for delta in deltas:
        yield chunk | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]}
    yield chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]}
    yield chunk | {"choices": [], "usage": reply["usage"]}
    yield "[DONE]"


STREAMS = {"anthropic": _message_events, "openai-responses": _response_events, "openai-chat": _completion_events}


def _chat_request(body, model):
    """Gemini's request as one of Chat Completions. Its results answer its calls in order."""
    system = "\n".join(part["text"] for part in body.get("systemInstruction", {}).get("parts", ()))
    messages, waiting = [{"role": "system", "content": system}] if system else [], []
    for index, content in enumerate(body["contents"]):
        parts = content["parts"]
        text = "\n".join(part["text"] for part in parts if "text" in part)
        for result in [part["functionResponse"]["response"] for part in parts if "functionResponse" in part]:
            output = str(result.get("output", result))
            messages.append({"role": "tool", "tool_call_id": waiting.pop(0), "content": output})
        if content["role"] == "model":
            calls = [part["functionCall"] for part in parts if "functionCall" in part]
            waiting = [f"call_{index}_{n}" for n in range(len(calls))]
            functions = [{"name": call["name"], "arguments": json.dumps(call["args"])} for call in calls]
            made = [{"id": id, "type": "function", "function": it} for id, it in zip(waiting, functions, strict=True)]
            messages.append({"role": "assistant", "content": text or None} | ({"tool_calls": made} if made else {}))
        elif text:
            messages.append({"role": "user", "content": text})
    tools = [
        {"name": tool["name"], "description": tool.get("description", ""), "parameters": tool["parametersJsonSchema"]}
        for group in body.get("tools", ())
        for tool in group.get("functionDeclarations", ())
    ]
    request = {"model": model, "messages": messages}
    return request | ({"tools": [{"type": "function", "function": tool} for tool in tools]} if tools else {})


def _gemini_reply(reply):
    message, usage = reply["choices"][0]["message"], reply["usage"]
    parts = [{"text": message["content"]}] if message["content"] else []
    for call in message.get("tool_calls", ()):
        function = call["function"]
        parts.append({"functionCall": {"name": function["name"], "args": json.loads(function["arguments"])}})
    counts = {
        "promptTokenCount": usage["prompt_tokens"],
        "candidatesTokenCount": usage["completion_tokens"],
        "totalTokenCount": usage["total_tokens"],
    }
    candidate = {"content": {"role": "model", "parts": parts}, "finishReason": "STOP", "index": 0}
    return {"candidates": [candidate], "usageMetadata": counts, "modelVersion": reply["model"]}


@pytest.fixture
def streaming_server():
    yield from checked_servers(StreamingServer)
