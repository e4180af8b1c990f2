"""The providers' prompt caches, for one session. A hit is never promised, so these give the best case."""

import json
from abc import ABC, abstractmethod
from itertools import compress, count
from math import inf
from operator import is_not

from ppe_eval.cost.model import PriceModel
from ppe_eval.trace.prompt import Message, Prompt
from ppe_eval.wire import anthropic, openai_responses

LOOK_BACK = 20


class PrefixChain:
    """A key and a length for each prefix of the latest request.

    Prefix 0 is the system prompt and tools; prefix n ends with the nth message.
    """

    def __init__(self) -> None:
        self.messages: list[Message] = []
        self.keys = [0]
        self.ends = [0]  # in o200k tokens
        self._head: tuple[object, ...] = ()

    def follow(self, prompt: Prompt) -> tuple[int, list[int]]:
        """Move on to `prompt`. Returns how many prefixes stayed, and the keys of those that went."""
        keys, ends = self.keys, self.ends
        head = (prompt.system, prompt.tools, prompt.prefix_tokens)
        kept = self._shared(prompt.messages) + 1 if head == self._head else 0
        gone = keys[kept:]
        del keys[kept:], ends[kept:]
        if not kept:
            self._head = head
            keys.append(hash((prompt.system, json.dumps(prompt.tools, default=str), prompt.prefix_tokens)))
            ends.append(prompt.prefix_tokens)
        key, end = keys[-1], ends[-1]
        for message in prompt.messages[len(keys) - 1 :]:
            key = hash((key, message.memo.get(PrefixChain) or _content_key(message)))
            end += message.tokens
            keys.append(key)
            ends.append(end)
        self.messages = prompt.messages
        return kept, gone

    def _shared(self, messages: list[Message]) -> int:
        old = self.messages
        if messages[: len(old)] == old:  # the usual case, and several times faster than the search
            return len(old)
        return next(compress(count(), map(is_not, old, messages)), len(messages))


def _content_key(message: Message) -> int:
    event = message.event
    calls = tuple([(call.id, call.name, call.arguments_text) for call in event.calls])
    blocks = json.dumps([block.data for block in event.blocks], default=str) if event.blocks else ""
    key = message.memo[PrefixChain] = hash((event.role, event.text, calls, event.call_id, event.is_error, blocks))
    return key


class PromptCache(ABC):
    """Lengths that come out are in the model's own tokens. Times are in seconds and never go back."""

    def __init__(self, model: PriceModel) -> None:
        self.model = model
        self.chain = PrefixChain()
        self.expiry: dict[int, float] = {}  # by a prefix's key
        self.is_long = False  # whether the latest request asked for the longer lifetime

    @abstractmethod
    def send(self, prompt: Prompt, now: float) -> tuple[int, int]:
        """Make a request. Returns the tokens read and written."""

    @abstractmethod
    def extend(self, now: float) -> int:
        """Make a request that adds to the last one and marks nothing new. Returns the tokens read."""

    def length(self, prefix: int) -> int:
        return round(self.chain.ends[prefix] * self.model.token_scale) if prefix >= 0 else 0


class BreakpointCache(PromptCache):
    """Entries exist only where a request put a breakpoint, so an unchanged prefix need not be a cached one."""

    marks: tuple[int, ...] = ()
    long_lifetime: float

    def __init__(self, model: PriceModel) -> None:
        super().__init__(model)
        self.long_expiry: dict[int, float] = {}  # of the entries that were written with the longer lifetime

    def send(self, prompt: Prompt, now: float) -> tuple[int, int]:
        self.chain.follow(prompt)
        self.marks, self.is_long = self.marks_of(prompt), self.asks_for_long(prompt)
        read = self.extend(now)
        last = -1
        for mark in self.marks:
            if self.length(mark) >= self.model.minimum:
                self._keep(self.chain.keys[mark], now, self.is_long)
                last = mark
        return read, max(self.length(last) - read, 0)

    def extend(self, now: float) -> int:
        # A short-lived entry is of no use to a request for the longer lifetime, which pays to write it all again.
        expiry = self.long_expiry if self.is_long else self.expiry
        hit = -1
        for mark in reversed(self.marks):
            if mark > hit:
                hit = max(hit, self.search(mark, expiry, now))
        if hit >= 0:
            key = self.chain.keys[hit]
            self._keep(key, now, self.renews_long(key, now))
        return self.length(hit)

    def _keep(self, key: int, now: float, is_long: bool) -> None:
        if is_long:
            self.long_expiry[key] = now + self.long_lifetime
        self.expiry[key] = max(now + self.model.lifetime, self.long_expiry.get(key, -inf))

    @abstractmethod
    def marks_of(self, prompt: Prompt) -> tuple[int, ...]:
        """The prefixes that the request marks, in rising order."""

    @abstractmethod
    def asks_for_long(self, prompt: Prompt) -> bool: ...

    @abstractmethod
    def renews_long(self, key: int, now: float) -> bool:
        """Whether reading this entry renews it for the longer lifetime."""

    @abstractmethod
    def search(self, mark: int, expiry: dict[int, float], now: float) -> int:
        """The longest live prefix that this breakpoint finds, or -1."""


class AnthropicCache(BreakpointCache):
    """Each breakpoint looks at 20 block positions. A run of tool calls, or of results, is one position."""

    long_lifetime = anthropic.LONG_LIFETIME

    def marks_of(self, prompt: Prompt) -> tuple[int, ...]:
        if prompt.messages and not prompt.breakpoints:
            return ()
        return (0, *[index + 1 for index in prompt.breakpoints[1 - anthropic.MAX_BREAKPOINTS :]])

    def asks_for_long(self, prompt: Prompt) -> bool:
        return prompt.asked_lifetime > anthropic.SHORT_LIFETIME and not self.model.long_writes

    def renews_long(self, key: int, now: float) -> bool:
        return self.long_expiry.get(key, -inf) >= now

    def search(self, mark: int, expiry: dict[int, float], now: float) -> int:
        keys, messages = self.chain.keys, self.chain.messages
        distance = 0
        while distance < LOOK_BACK:
            if expiry.get(keys[mark], -inf) >= now:
                return mark
            if not mark:
                break
            mark -= 1
            event = messages[mark].event
            if event.role != "tool":
                distance += bool(event.text) + bool(event.calls) + len(event.blocks)
            elif not mark or messages[mark - 1].event.role != "tool":
                distance += 1
        return -1


class OpenAICache(BreakpointCache):
    """GPT-5.6 and later. Our requests carry only the implicit breakpoint, which looks at 20 earlier message ends."""

    long_lifetime = openai_responses.LONG_LIFETIME

    def marks_of(self, prompt: Prompt) -> tuple[int, ...]:
        return (_last_eligible(prompt.messages, len(prompt.messages)),)

    def asks_for_long(self, prompt: Prompt) -> bool:
        is_chat = self.model.name.startswith("openai-chat/")
        return openai_responses.asks_for_long(prompt) and not (is_chat or self.model.long_writes)

    def renews_long(self, key: int, now: float) -> bool:
        return self.is_long

    def search(self, mark: int, expiry: dict[int, float], now: float) -> int:
        for _ in range(LOOK_BACK + 1):
            if expiry.get(self.chain.keys[mark], -inf) >= now:
                return mark
            mark = _last_eligible(self.chain.messages, max(mark - 1, 0))
        return 0 if expiry.get(self.chain.keys[0], -inf) >= now else -1


def _last_eligible(messages: list[Message], prefix: int) -> int:
    while prefix and not _is_eligible(messages, prefix):
        prefix -= 1
    return prefix


def _is_eligible(messages: list[Message], prefix: int) -> bool:
    """Whether the prefix ends with a user message or with the last tool result of a run."""
    role = messages[prefix - 1].event.role
    if role == "tool":
        return prefix == len(messages) or messages[prefix].event.role != "tool"
    return role == "user"


class AutomaticCache(PromptCache):
    """Earlier OpenAI models, and most others: every prefix is cached at no charge, in whole intervals."""

    until = -inf  # when the last request's prefixes expire; `expiry` holds those of earlier requests

    def send(self, prompt: Prompt, now: float) -> tuple[int, int]:
        kept, gone = self.chain.follow(prompt)
        keys, hit = self.chain.keys, -1
        if self.until >= now:
            self.expiry.update(dict.fromkeys(gone, self.until))
            hit = kept - 1
            while hit + 1 < len(keys) and self.expiry.get(keys[hit + 1], -inf) >= now:
                hit += 1
        else:
            self.expiry.clear()
        self.until = now + self.model.lifetime
        return self._whole(hit), 0

    def extend(self, now: float) -> int:
        if self.until < now:
            return 0
        self.until = now + self.model.lifetime
        return self._whole(len(self.chain.keys) - 1)

    def _whole(self, prefix: int) -> int:
        tokens = self.length(prefix) // self.model.interval * self.model.interval
        return tokens if tokens >= self.model.minimum else 0


class NoCache(PromptCache):
    def send(self, prompt: Prompt, now: float) -> tuple[int, int]:
        return 0, 0

    def extend(self, now: float) -> int:
        return 0


CACHES: dict[str, type[PromptCache]] = {
    "anthropic": AnthropicCache,
    "openai": OpenAICache,
    "automatic": AutomaticCache,
    "none": NoCache,
}
