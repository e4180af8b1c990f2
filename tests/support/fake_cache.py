"""The providers' prompt caches, worked out from the bodies of requests alone. It shares no code with the simulator."""

import hashlib
import json
import re
from itertools import accumulate

from ppe_eval import wire
from ppe_eval.trace.events import Usage
from ppe_eval.trace.tokens import count_tokens

LOOK_BACK = 20
SHORTEST = 1024
INTERVAL = 128
LIFETIMES = {"5m": 300, "1h": 3600, "30m": 1800, "12h": 43_200}
HAS_BREAKPOINTS = re.compile(r"gpt-(5\.[6-9]|[6-9])")


class FakeCache:
    def __init__(self):
        self._entries = {}  # by a prefix's digest: when it was last used, and its lifetime
        self._sizes = {}

    def usage(self, format, body, tokens, now):
        """How the request's `tokens` are billed at the time `now`."""
        blocks = list(_anthropic_blocks(body) if format == "anthropic" else _openai_blocks(body))
        digest, keys, sizes = hashlib.sha256(body["model"].encode()), [], []
        for role, block in blocks:
            text = json.dumps([role, wire.without_marks(block)], ensure_ascii=False)
            digest.update(text.encode())
            keys.append(digest.digest())
            if keys[-1] not in self._sizes:
                self._sizes[keys[-1]] = count_tokens(text)
            sizes.append(self._sizes[keys[-1]])
        total = sum(sizes)
        ends = [end * tokens // total for end in accumulate(sizes)]
        if format == "anthropic":
            return self._at_breakpoints(keys, ends, *_anthropic_marks(body, blocks), now)
        if HAS_BREAKPOINTS.search(body["model"]):
            return self._at_breakpoints(keys, ends, *_openai_marks(body, blocks), now)
        read = max((end for key, end in zip(keys, ends, strict=True) if self._is_live(key, now)), default=0)
        read = read // INTERVAL * INTERVAL if read >= SHORTEST else 0
        self._entries.update(dict.fromkeys(keys, (now, LIFETIMES["30m"])))
        return Usage(tokens - read, read)

    def _at_breakpoints(self, keys, ends, marks, searched, now):
        hit = max((index for index in searched if self._is_live(keys[index], now)), default=-1)
        read = written = long = ends[hit] if hit >= 0 else 0
        if hit >= 0:
            self._entries[keys[hit]] = (now, self._entries[keys[hit]][1])
        for index, ttl in marks.items():
            if ends[index] >= SHORTEST and index != hit:
                self._entries[keys[index]] = (now, LIFETIMES[ttl])
                written = max(written, ends[index])
                long = max(long, ends[index]) if ttl in ("1h", "12h") else long
        return Usage(ends[-1] - written, read, written - read, 0, long - read)

    def _is_live(self, key, now):
        return key in self._entries and now <= sum(self._entries[key])


def _parts(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def _anthropic_blocks(body):
    yield from (("tool", tool) for tool in body.get("tools", []) if not tool.get("defer_loading"))
    yield from (("system", part) for part in _parts(body.get("system")))
    yield from ((message["role"], part) for message in body["messages"] for part in _parts(message.get("content")))


def _anthropic_marks(body, blocks):
    """The lifetime at each marked block, and the blocks at which the marks look for an entry."""
    given = {index: block.get("cache_control") for index, (_, block) in enumerate(blocks)}
    given[len(blocks) - 1] = given[len(blocks) - 1] or body.get("cache_control")
    marks = {index: mark.get("ttl", "5m") for index, mark in given.items() if mark}
    kinds = [block.get("type") for _, block in blocks]
    is_new = [
        not (index and kind == kinds[index - 1] in ("tool_use", "tool_result")) for index, kind in enumerate(kinds)
    ]
    positions = list(accumulate(is_new))
    return marks, [n for mark in marks for n in range(mark + 1) if positions[mark] - positions[n] < LOOK_BACK]


def _openai_blocks(body):
    yield "tools", {"tools": body.get("tools"), "instructions": body.get("instructions")}
    history = body.get("messages") or body["input"]
    for item in [{"role": "user", "content": history}] if isinstance(history, str) else history:
        yield "tool" if item.get("type", "").endswith("_output") else item.get("role", "assistant"), item


def _openai_marks(body, blocks):
    roles = [role for role, _ in blocks] + [None]
    ends = [n for n, role in enumerate(roles) if role == "user" or (role == "tool" and roles[n + 1] != "tool")]
    explicit = [n for n, (_, item) in enumerate(blocks) if '"prompt_cache_breakpoint"' in json.dumps(item)]
    ttl = body.get("prompt_cache_options", {}).get("ttl", "30m")
    return dict.fromkeys([*explicit[-3:], *ends[-1:]], ttl), [*explicit, *ends[-1 - LOOK_BACK :]]
