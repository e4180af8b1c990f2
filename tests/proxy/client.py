"""A small agent loop in each wire format, which shows the bytes that it sends."""

import copy
import http.client
import json
import random
import subprocess
import sys
from contextlib import contextmanager

from tests.support.fake_server import KEY, Say

PATHS = {"anthropic": "/v1/messages", "openai-responses": "/v1/responses", "openai-chat": "/v1/chat/completions"}
FORMATS = tuple(PATHS)
BUDGET = 8000
RULE = "Never change anything under vendor/."
SYSTEM = "You are a coding agent. " * 100
SCHEMA = {"type": "object", "properties": {"path": {"type": "string"}}}
WORDS = "parse load merge split index flush retry queue token frame".split()


def source_file(name, lines=40):
    pick = random.Random(name).choice
    return "\n".join(f"def {pick(WORDS)}_{pick(WORDS)}_{n}(): return '{name} {pick(WORDS)}'" for n in range(lines))


def reading(seen):
    """A model that reads one file after another, and thinks first."""
    number = random.Random(seen.text).randrange(10**9)
    return Say(calls=[("read", {"path": f"file{number}.py"})], thinking=f"Next is {number}.")


def post(url, path, data, headers=(), method="POST"):
    """The open response."""
    connection = http.client.HTTPConnection(url.removeprefix("http://"), timeout=60)
    connection.request(method, path, data, {"content-type": "application/json", "x-api-key": KEY, **dict(headers)})
    return connection.getresponse()


class Client:
    def __init__(self, url, format="anthropic", task=f"Review the project. {RULE}", tools=("read",), ttl=None):
        self.url, self.format, self.tools = url, format, tools
        self.mark = {"cache_control": {"type": "ephemeral", **({"ttl": ttl} if ttl else {})}}
        self.history = []
        self.say(task)

    def say(self, text):
        self.history.append({"role": "user", "content": text})

    def fork(self, length=None):
        twin = copy.deepcopy(self)
        twin.history = twin.history[:length]
        return twin

    def body(self, **more):
        if self.format == "anthropic":
            *earlier, last = self.history
            *blocks, end = (
                [{"type": "text", "text": last["content"]}] if isinstance(last["content"], str) else last["content"]
            )
            return {
                "model": "claude-sonnet-5-6",
                "max_tokens": 100,
                "tools": [{"name": name, "input_schema": SCHEMA} for name in self.tools],
                "system": [{"type": "text", "text": text, **self.mark} for text in ("Be careful.", SYSTEM)],
                "messages": [*earlier, last | {"content": [*blocks, end | self.mark]}],
                **more,
            }
        functions = [{"name": name, "parameters": SCHEMA} for name in self.tools]
        if self.format == "openai-chat":
            tools = [{"type": "function", "function": function} for function in functions]
            messages = [{"role": "system", "content": SYSTEM}, *self.history]
            return {"model": "gpt-5.5", "messages": messages, **({"tools": tools} if tools else {}), **more}
        tools = [{"type": "function", **function} for function in functions]
        return {"model": "gpt-6.2-sol", "instructions": SYSTEM, "tools": tools, "input": self.history, **more}

    def send(self, **more):
        self.sent = json.dumps(self.body(**more), indent=1).encode()
        return post(self.url, PATHS[self.format], self.sent)

    def run(self, steps=1):
        for _ in range(steps):
            response = self.send()
            reply = json.loads(response.read())
            assert response.status == 200, reply
            self._take(reply)
        return self

    def _take(self, reply):
        if self.format == "anthropic":
            self.history.append({"role": "assistant", "content": reply["content"]})
            for call in [block for block in reply["content"] if block["type"] == "tool_use"]:
                result = {"type": "tool_result", "tool_use_id": call["id"], "content": _output(call["input"])}
                self.history.append({"role": "user", "content": [result]})
        elif self.format == "openai-chat":
            self.history.append(message := reply["choices"][0]["message"])
            for call in message.get("tool_calls", ()):
                output = _output(json.loads(call["function"]["arguments"]))
                self.history.append({"role": "tool", "tool_call_id": call["id"], "content": output})
        else:
            self.history += reply["output"]
            for call in [item for item in reply["output"] if item["type"] == "function_call"]:
                output = _output(json.loads(call["arguments"]))
                self.history.append({"type": "function_call_output", "call_id": call["call_id"], "output": output})


def _output(arguments):
    return source_file(arguments.get("path", "nothing"))


@contextmanager
def proxy_process(upstream, *options):
    """`ppe-eval proxy` on a free port, which is at `.url`."""
    command = [
        sys.executable,
        "-m",
        "ppe_eval",
        "proxy",
        "--port",
        "0",
        "--budget",
        str(BUDGET),
        "--upstream",
        upstream,
    ]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*command, *map(str, options)], **pipes) as process:
        try:
            line = process.stderr.readline()
            assert "listening on" in line, line + process.stderr.read()
            process.url = line.split()[3].rstrip(",")
            yield process
        finally:
            process.kill()
