"""Decides what is sent upstream for one request: the client's bytes, or the engine's view of its history."""

import json
import math
import re
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace

from ppe_eval import wire
from ppe_eval.base.errors import BudgetError
from ppe_eval.base.redact import cause_of
from ppe_eval.context.context import SMALLEST_ROOM
from ppe_eval.cost import DEFAULT_PRICE_MODEL, price_model
from ppe_eval.proxy.call_log import CallLog, LoggedCall
from ppe_eval.proxy.calls import ModelCall
from ppe_eval.proxy.client_history import ClientHistory, blocks_of, is_reply
from ppe_eval.proxy.conversations import Conversation, Conversations, ConversationSettings
from ppe_eval.proxy.replies import UNREADABLE, ReplyCopy, unpacked
from ppe_eval.strategies import make_strategy
from ppe_eval.trace.prompt import Prompt
from ppe_eval.trace.tokens import count_tokens
from ppe_eval.wire import openai_responses
from ppe_eval.wire.anthropic import LONG_LIFETIME, MAX_BREAKPOINTS, SHORT_LIFETIME
from ppe_eval.wire.common import ANTHROPIC, CHAT, Json
from ppe_eval.wire.content import THINKING

RECALL_HINT = "The `recall` tool of the MCP server `ppe` returns a ref such as e12, or searches all earlier text."
_RECALL_OFFERED = re.compile(r"mcp__ppe\b|ppe__?recall")
_PREFIX_STEP = 256  # tokens; a date or a branch name that changes in the system prompt seldom crosses one
_REFUSED = "the provider refused a rewritten request"


@dataclass
class Outgoing:
    """A request that is ready to be sent."""

    call: ModelCall
    data: bytes
    reply: ReplyCopy
    original: bytes  # the client's body, in the Content-Encoding `encoding`
    encoding: str
    history: ClientHistory | None = None
    before: LoggedCall = field(default_factory=LoggedCall)  # the conversation's call before this one
    logged: LoggedCall = field(default_factory=LoggedCall)  # this one

    @property
    def is_changed(self) -> bool:
        return self.data is not self.original


class Rewriter:
    """Turns each of a client's requests into the one that goes upstream."""

    def __init__(self, strategy: str, budget: int, log: CallLog, notify: Callable[[str], None]) -> None:
        sample = make_strategy(strategy)
        self._is_bounded, self.can_recall = sample.bounded, sample.recall
        self._strategy, self._budget, self._log, self._notify = strategy, budget, log, notify
        self._settings_name = f"{strategy} at {budget}"
        self._conversations = Conversations(log)

    def warm_up(self) -> None:
        """Load the tokenizer and the prices while the agent starts."""
        count_tokens("warm")
        price_model(DEFAULT_PRICE_MODEL)

    def conversations(self) -> Iterable[Conversation]:
        return self._conversations

    def prepare(self, format: str, data: bytes, encoding: str) -> Outgoing | None:
        """None if the body is no model call that can be read, which is then for the provider to judge."""
        outgoing = self._unchanged(format, data, encoding)
        if outgoing is None or (history := outgoing.history) is None:
            return outgoing
        if outgoing.before.given_up == self._settings_name:
            return self._send_whole(outgoing, "an earlier request could not be rewritten", give_up=True)
        try:
            self._fit(outgoing, history)
        except BudgetError:
            reason = f"the system prompt and tools leave no room in a budget of {self._budget:,} tokens"
            if history.previous_digest:
                self._notify(f"{reason}, so requests are sent as they are")
            return self._send_whole(outgoing, reason)
        except Exception as error:
            return self.fall_back(outgoing, f"the engine failed ({cause_of(error)})")
        return outgoing

    def fall_back(self, failed: Outgoing, reason: str = _REFUSED) -> Outgoing:
        """The client's own request, in place of one that failed."""
        self._notify(f"{reason}, so the whole history was sent")
        outgoing = self._unchanged(failed.call.format, failed.original, failed.encoding)
        assert outgoing
        failed.reply.data.clear()
        outgoing.reply = failed.reply  # so that recall still finds the conversation
        return self._send_whole(outgoing, reason, give_up=True)

    def note_sent(self, outgoing: Outgoing) -> None:
        if outgoing.history:
            call = outgoing.call
            facts = replace(outgoing.logged, tokens=call.original_tokens, model=call.model, usage=call.usage)
            self._log.put(outgoing.history.digest, facts)

    def _unchanged(self, format: str, data: bytes, encoding: str) -> Outgoing | None:
        try:
            body = json.loads(unpacked(data, encoding))
            history = ClientHistory(format, body) if ClientHistory.is_in(format, body) else None
            tokens = history.fixed_tokens if history else _rough_tokens(body)
        except UNREADABLE:
            return None
        call = ModelCall(format, body, tokens, tokens, tokens > self._budget)
        outgoing = Outgoing(call, data, ReplyCopy(format), data, encoding, history)
        if history:
            now = time.time()
            outgoing.before = self._log.get(history.digest) or self._log.get(history.previous_digest) or LoggedCall()
            outgoing.logged = LoggedCall(at=now)
            call.previous_tokens, call.pause = outgoing.before.tokens, now - outgoing.before.at
            with suppress(*UNREADABLE):
                call.cache_lifetime = LONG_LIFETIME if history.cache_mark["cache_control"]["ttl"] == "1h" else 0
        return outgoing

    def _fit(self, outgoing: Outgoing, history: ClientHistory) -> None:
        call = outgoing.call
        room = self._budget - math.ceil(history.fixed_tokens / _PREFIX_STEP) * _PREFIX_STEP
        if room < SMALLEST_ROOM and self._is_bounded:
            raise BudgetError
        hint = RECALL_HINT if self.can_recall and _RECALL_OFFERED.search(history.prefix_text) else ""
        usual_lifetime = SHORT_LIFETIME if history.format == ANTHROPIC else openai_responses.SHORT_LIFETIME
        lifetime = max(call.cache_lifetime, usual_lifetime)
        settings = ConversationSettings(self._strategy, room if self._is_bounded else self._budget, hint, lifetime)
        conversation, prompt = self._conversations.follow(history, settings)
        conversation.latest_reply = outgoing.reply
        outgoing.logged = replace(outgoing.logged, first_at=conversation.at)
        call.original_tokens = call.sent_tokens = history.fixed_tokens + conversation.tokens
        call.outgrew = call.original_tokens > self._budget
        # A request with no reply in it is a first one or a side request, such as a transcript to be summed up.
        if not (call.outgrew and history.previous_digest and self._is_bounded):
            self._send(outgoing, history, "", None)
            return
        call.rewritten, call.sent_tokens = True, history.fixed_tokens + prompt.tokens
        view, previous_view = (
            f"{name} {len(history.tool_changes)}" for name in (conversation.fold_name, conversation.previous_fold_name)
        )
        if outgoing.before.view == previous_view:  # the engine has itself taken out the thinking that its fold voids
            outgoing.before = replace(outgoing.before, view=view)
        self._send(outgoing, history, view, _rendered(prompt, history, call.cache_lifetime))

    def _send_whole(self, outgoing: Outgoing, reason: str, give_up: bool = False) -> Outgoing:
        call, history = outgoing.call, outgoing.history
        assert history
        call.original_tokens = call.sent_tokens = _rough_tokens(call.body)
        call.outgrew = call.original_tokens > self._budget
        call.fell_back = reason if call.outgrew else None
        outgoing.logged = replace(outgoing.logged, given_up=self._settings_name if give_up else "")
        self._send(outgoing, history, "", None)
        return outgoing

    def _send(self, outgoing: Outgoing, history: ClientHistory, view: str, items: list[Json] | None) -> None:
        """Send `items` in place of the history, or the history itself if there are none."""
        # Signed thinking holds only after the very messages that it was made after.
        before = outgoing.before
        valid_from = before.thinking_from if view == before.view else len(history.items)
        outgoing.logged = replace(outgoing.logged, view=view, thinking_from=valid_from)
        if history.format == ANTHROPIC and (void := _signatures(history.items[:valid_from])):
            items = _without_thinking(items or history.items, void)
        if items:
            outgoing.call.body = history.body | {history.key: [*history.opening, *items, *history.closing]}
            outgoing.data = json.dumps(outgoing.call.body, separators=(",", ":")).encode()


def _rough_tokens(body: Json) -> int:
    return count_tokens(json.dumps(body, ensure_ascii=False))


def _rendered(prompt: Prompt, history: ClientHistory, cache_lifetime: float) -> list[Json]:
    """The view as messages. It asks for caching only if the client did, and for the same lifetime."""
    breakpoints: tuple[int, ...] = ()
    if history.format == ANTHROPIC and history.cache_mark:
        marked = [part for part in history.prefix_parts if part.get("cache_control")]
        for part in marked[:-1]:  # the last one covers them, and the view has use for their places
            del part["cache_control"]
        free = MAX_BREAKPOINTS - len(marked[-1:]) - bool(history.body.get("cache_control"))
        breakpoints = prompt.breakpoints[-free:]
    prompt = replace(prompt, breakpoints=breakpoints, cache_lifetime=None, caller_lifetime=cache_lifetime or None)
    items: list[Json] = wire.render(prompt, history.format, copy=False)[history.key]
    if history.format != ANTHROPIC and history.cache_mark:
        items[-1] = _marked(items[-1], history)
    first_reply = next((n for n, item in enumerate(items) if is_reply(item)), len(items))  # a valid place for them
    return [*items[:first_reply], *history.tool_changes, *items[first_reply:]]


def _marked(item: Json, history: ClientHistory) -> Json:
    key = "output" if "output" in item else "content"
    content = item.get(key)
    if isinstance(content, str):
        content = [{"type": "text" if history.format == CHAT else "input_text", "text": content}]
    return item | {key: [*content[:-1], content[-1] | history.cache_mark]} if content else item


def _signature(block: Json) -> str | None:
    return str(block.get("signature") or block.get("data")) if block.get("type") in THINKING else None


def _signatures(messages: list[Json]) -> set[str | None]:
    replies = (message for message in messages if message.get("role") == "assistant")
    return {_signature(block) for reply in replies for block in blocks_of(reply.get("content"))} - {None}


def _without_thinking(messages: list[Json], void: set[str | None]) -> list[Json]:
    kept = []
    for message in messages:
        blocks = blocks_of(message.get("content"))
        rest = [block for block in blocks if _signature(block) not in void]
        if len(rest) == len(blocks):
            kept.append(message)
        elif rest:
            kept.append(message | {"content": rest})
    return kept
