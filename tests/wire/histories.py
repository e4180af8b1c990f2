"""Random valid histories in each format, with unknown fields and blocks at every position."""

import base64
import json
import random

from tests.engine.sessions import log_lines
from tests.wire.media import png

PICTURE = base64.b64encode(png(56, 56)).decode()
PICTURE_URL = f"data:image/png;base64,{PICTURE}"
SCHEMA = {"type": "object", "properties": {"path": {"type": "string"}}, "x-order": ["path"]}


class History:
    """`turns()` yields the lists of messages that come between one request and the next."""

    key = "messages"

    def __init__(self, seed, lines=1):
        self.random, self.lines, self.count = random.Random(seed), lines, 0
        self.system, self.opening = None, []

    def turns(self, steps):
        yield [*self.opening, *self.request()]
        for _ in range(steps):
            ids = [f"call_{self.number()}" for _ in range(self.random.choice([0, 1, 1, 3]))]
            answers = self.random.sample(ids, len(ids))
            yield [*self.reply(ids), *(self.results(answers) if ids else self.request())]

    def number(self):
        self.count += 1
        return self.count

    def words(self):
        return f"note {self.number()} " + self.random.choice(["é", "名前", "a\nb", "ends in a break\n"])

    def output(self):
        return f"{self.words()}\n{log_lines(self.count, self.lines)}"

    def odd(self, record):
        """The record, perhaps with a field that no provider has yet."""
        return record | self.random.choice([{}, {f"x_{self.number()}": {"deep": [None, 1.5, {"text": "t"}]}}])

    def mixed(self, parts):
        """The parts in their order, with unknown blocks among them."""
        parts = [self.odd(part) for part in parts]
        for _ in range(self.random.choice([0, 1, 2])):
            parts.insert(self.random.randint(0, len(parts)), {"type": "novel", "serial": self.number()})
        return parts

    def some(self, *makers):
        return [self.random.choice(makers)() for _ in range(self.random.randint(1, 3))]

    def maybe(self, *values):
        return list(values) if self.random.random() < 0.4 else []

    def text(self):
        return {"type": "text", "text": self.words()}


class Anthropic(History):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.system = [self.odd(self.text()) for _ in range(3)]
        self.tools = [
            self.odd({"name": "read", "input_schema": SCHEMA, "strict": True}),
            {"type": "mcp_toolset", "mcp_server_name": "one"},
            {"type": "mcp_toolset", "mcp_server_name": "two"},
            {"type": "web_search_20250305", "name": "web_search"},
        ]

    def image(self):
        return {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": PICTURE}}

    def reminder(self):
        return {"type": "text", "text": f"<system-reminder>{self.words()}</system-reminder>"}

    def notice(self):
        return self.maybe(self.odd({"role": "system", "content": [self.text()], "output_config": {"effort": "low"}}))

    def request(self):
        content = self.random.choice([self.words(), self.mixed(self.some(self.text, self.image, self.reminder))])
        before = self.maybe({"role": "user", "content": self.words()})
        return [*before, self.odd({"role": "user", "content": content}), *self.notice()]

    def reply(self, ids):
        def thinking():
            return {"type": "thinking", "thinking": "", "signature": f"signed {self.number()}"}

        cited = self.text() | {"citations": [{"type": "char_location", "cited_text": "x"}]}
        calls = [{"type": "tool_use", "id": id, "name": "read", "input": {"path": id}, "caller": {}} for id in ids]
        parts = self.random.sample([*self.some(thinking, self.text), *calls], k=len(calls) + 1)
        parts += [call for call in calls if call not in parts]
        return [self.odd({"role": "assistant", "content": self.mixed([*parts, cited])})]

    def results(self, ids):
        def content():
            return self.random.choice(
                [self.output(), self.mixed([self.image(), self.text() | {"text": self.output()}])]
            )

        results = [{"type": "tool_result", "tool_use_id": id, "content": content(), "is_error": False} for id in ids]
        parts = self.mixed([*results, *self.maybe(self.reminder(), self.text())])
        return [self.odd({"role": "user", "content": parts}), *self.notice()]


class Chat(History):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.opening = [
            self.odd({"role": "system", "content": self.words()}),
            {"role": "developer", "content": [self.text()]},
        ]
        self.tools = [
            self.odd({"type": "function", "function": self.odd({"name": "read", "parameters": SCHEMA})}),
            {"type": "function", "function": {"name": "bare"}},
            {"type": "custom", "custom": {"name": "patch"}},
        ]

    def request(self):
        image = {"type": "image_url", "image_url": {"url": PICTURE_URL, "detail": "low"}}
        reminder = {"type": "text", "text": f"<system-reminder>{self.words()}</system-reminder>"}
        content = self.random.choice([self.words(), self.mixed([reminder, self.text(), image, self.text()])])
        later = self.maybe(self.odd({"role": self.random.choice(["system", "developer"]), "content": self.words()}))
        return [self.odd({"role": "user", "content": content, "name": "ann"}), *later]

    def call(self, id):
        function = {"type": "function", "function": self.odd({"name": "read", "arguments": f'{{ "path":"{id}" }}'})}
        custom = {"type": "custom", "custom": {"name": "patch", "input": self.words()}}
        signed = {"extra_content": {"google": {"thought_signature": id}}}
        return self.odd({"id": id, **self.random.choice([function, function | signed, custom])})

    def reply(self, ids):
        content = self.random.choice([self.words(), self.mixed([self.text()]), *[None] * len(ids)])
        thoughts = [{}, {"reasoning_content": self.words()}, {"reasoning_details": [{"data": self.words()}]}]
        calls = {"tool_calls": [self.call(id) for id in ids]} if ids else {}
        return [self.odd({"role": "assistant", "content": content, **self.random.choice(thoughts), **calls})]

    def results(self, ids):
        contents = (self.random.choice([self.output(), self.mixed([self.text(), self.text()])]) for _ in ids)
        return [self.odd({"role": "tool", "tool_call_id": id, "content": next(contents)}) for id in ids]


class Responses(History):
    key = "input"

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.system, self.kinds = self.words(), {}
        more = {"type": "additional_tools", "role": "developer", "tools": [{"type": "custom", "name": "exec"}]}
        self.opening = [self.odd(more), self.message("developer")]
        self.tools = [self.odd({"type": "function", "name": "read", "parameters": SCHEMA}), {"type": "web_search"}]

    def text(self):
        return {"type": "input_text", "text": self.words()}

    def message(self, role, *parts):
        return self.odd({"type": "message", "role": role, "content": self.mixed([*parts, self.text()])})

    def request(self):
        reminder = {"type": "input_text", "text": f"<system-reminder>{self.words()}</system-reminder>"}
        image = {"type": "input_image", "image_url": PICTURE_URL}
        agent = {"type": "agent_message", "author": "a", "recipient": "b", "content": [self.text()]}
        sealed = {"type": "compaction", "encrypted_content": self.words()}
        later = self.maybe(self.random.choice([self.message("developer"), self.opening[1], agent, sealed]))
        return [self.message("user", *self.maybe(reminder, image)), *later]

    def call(self, id):
        forms = {
            "function_call": {"name": "read", "namespace": "files", "arguments": json.dumps({"path": id}, indent=1)},
            "custom_tool_call": {"name": "exec", "input": self.words()},
            "shell_call": {"action": {"commands": ["ls"]}},
            "apply_patch_call": {"operation": {"type": "delete_file", "path": id}, "status": "completed"},
            "computer_call": {"action": {"type": "screenshot"}, "pending_safety_checks": []},
            "tool_search_call": {"arguments": {"query": "pdf"}, "execution": "client"},
        }
        kind = self.kinds[id] = self.random.choice(list(forms))
        return {"type": kind, "id": f"fc_{id}", "call_id": id, **forms[kind]}

    def reply(self, ids):
        def item(kind, **fields):
            return {"type": kind, "id": f"{kind}_{self.number()}", **fields}

        parts = self.mixed([{"type": "output_text", "text": self.words(), "annotations": []}])
        said = item("message", role="assistant", phase="commentary", status="completed", content=parts)
        searched = self.maybe(item("reasoning", summary=[]), item("web_search_call", status="failed"))
        thought = self.maybe(item("reasoning", summary=[], encrypted_content=self.words()))
        return self.mixed([*searched, *thought, said, *map(self.call, ids)])

    def result(self, id):
        kind = self.kinds[id]
        outputs = {
            "shell_call": {"output": [{"stdout": self.output(), "stderr": "", "outcome": {"type": "timeout"}}]},
            "apply_patch_call": {"status": "failed", "output": self.output()},
            "computer_call": {"output": {"type": "computer_screenshot", "image_url": PICTURE_URL}},
            "tool_search_call": {"type": "tool_search_output", "execution": "client", "tools": self.tools[:1]},
        }
        plain = {"output": self.random.choice([self.output(), self.mixed([self.text(), self.text()])])}
        return {"type": f"{kind}_output", "call_id": id, **outputs.get(kind, plain)}

    def results(self, ids):
        *most, last = map(self.result, ids)
        return [*self.mixed(most), self.odd(last)]


HISTORIES = {"anthropic": Anthropic, "openai-chat": Chat, "openai-responses": Responses}
