"""Keeps an engine for each conversation in progress.

A request is decided by its history and the times in the call log: the engine is asked for one at each step, in order.
So an engine is only a cache. After a fork, a rewind or a restart, a new one reaches the same request.
"""

import copy
import hashlib
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace

from ppe_eval.engine.engine import Engine
from ppe_eval.proxy.call_log import CallLog
from ppe_eval.proxy.client_history import ClientHistory
from ppe_eval.proxy.replies import ReplyCopy
from ppe_eval.proxy.speakers import events_in
from ppe_eval.strategies import make_strategy
from ppe_eval.strategies.ppe import Ppe
from ppe_eval.trace.events import ToolCall
from ppe_eval.trace.prompt import Prompt

MAX_CONVERSATIONS = 64
MAX_FORK_DEPTH = 16  # each fork of a fork reads its log through one more link
MAX_TOKENS_HELD = 10_000_000  # in all their histories


@dataclass(frozen=True)
class ConversationSettings:
    strategy: str
    budget: int  # for the history, once the client's system prompt and tools are taken off
    recall_hint: str
    cache_lifetime: float  # seconds


class Conversation:
    """An engine, and how much of a client's history it has been given."""

    def __init__(self, settings: ConversationSettings, log: CallLog) -> None:
        self.settings, self._log = settings, log
        strategy = make_strategy(settings.strategy)
        if isinstance(strategy, Ppe) and strategy.idle is None:  # here the client picks the lifetime
            strategy.idle = settings.cache_lifetime
        self.engine = Engine(strategy, settings.budget, own_tools=False, recall_hint=settings.recall_hint)
        self.length = 0  # items of the client's history so far
        self.digest = b""
        self.tokens = 0  # in those items
        self.at: float | None = None  # when they were first sent
        self.prompt: Prompt | None = None
        self.fold_name = "unfolded"  # stands for what the strategy left when it last changed what had been sent
        self.previous_fold_name = self.fold_name  # as it was one step ago
        self.latest_reply: ReplyCopy | None = None
        # As it stood before the latest typed message. Side questions and rewinds branch off there, often at every turn.
        self.before_turn: Conversation | None = None
        self._fork_depth = 0

    def is_continued_by(self, history: ClientHistory) -> bool:
        return self.length in history.steps and history.digests[self.length] == self.digest

    def catch_up(self, history: ClientHistory) -> Prompt:
        for step in history.steps:
            if step > self.length or self.prompt is None:
                self._take_step(history, step)
        assert self.prompt
        return self.prompt

    def _take_step(self, history: ClientHistory, step: int) -> None:
        events = list(events_in(history.items[self.length : step], history.format))
        is_worth_a_fork = step == history.steps[-1] and self.tokens > self.settings.budget
        if is_worth_a_fork and any(event.opens_turn for event in events):
            self.before_turn = self._fork() if self._fork_depth < MAX_FORK_DEPTH else None
        self.at, self.previous_fold_name = self._time_of(history, step), self.fold_name
        for event in events:
            self.engine.add(timed := replace(event, at=self.at))
            self.tokens += timed.tokens
        sent = self.prompt.messages if self.prompt else []
        self.prompt = self.engine.prompt()
        if self.prompt.messages[: len(sent)] != sent:
            said = "\0".join(message.event.plain_text for message in self.prompt.messages)
            self.fold_name = hashlib.sha256(said.encode()).hexdigest()
        self.length, self.digest = step, history.digests[step]

    def _time_of(self, history: ClientHistory, step: int) -> float | None:
        if self.prompt is None:  # sessions that are days apart can open alike
            return None
        if logged := self._log.get(history.digests[step]):
            return logged.first_at
        return time.time() if step == history.steps[-1] else None

    def _fork(self) -> "Conversation":
        twin = copy.copy(self)
        twin.engine, twin._fork_depth = self.engine.fork(), self._fork_depth + 1
        twin.latest_reply = twin.before_turn = None
        return twin

    def open_calls(self) -> tuple[ToolCall, ...]:
        """The tool calls that the client is running."""
        reply = self.latest_reply and self.latest_reply.read()[0]
        return reply.calls if reply else ()


class Conversations:
    """Those used last, within a bound on memory."""

    def __init__(self, log: CallLog) -> None:
        self._log = log
        self._held: list[Conversation] = []  # the most recent last

    def __iter__(self) -> Iterator[Conversation]:
        return iter(self._held)

    def follow(self, history: ClientHistory, settings: ConversationSettings) -> tuple[Conversation, Prompt]:
        """The conversation that `history` belongs to, and its next request. One whose engine fails is forgotten."""
        known = [*self._held, *(each.before_turn for each in self._held if each.before_turn)]
        usable = [each for each in known if each.settings == settings and each.is_continued_by(history)]
        conversation = max(usable, key=lambda each: each.length) if usable else Conversation(settings, self._log)
        self._held = [each for each in self._held if each is not conversation]
        for each in self._held:
            if each.before_turn is conversation:
                each.before_turn = None
        prompt = conversation.catch_up(history)
        while self._held and (
            len(self._held) >= MAX_CONVERSATIONS
            or sum(each.tokens for each in self._held) + conversation.tokens > MAX_TOKENS_HELD
        ):
            del self._held[0]
        self._held.append(conversation)
        return conversation, prompt
