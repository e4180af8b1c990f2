"""The rules that tie a request to the provider's earlier replies, which no request shows by itself."""

from collections.abc import Iterator

from ppe_eval.wire import anthropic
from ppe_eval.wire.common import ANTHROPIC, CHAT, Json, plain
from ppe_eval.wire.content import REASONING_FIELDS


class IssuedReplies:
    """What a provider has signed or sealed so far, and so expects back. `validate` checks a request against it."""

    def __init__(self) -> None:
        self._signed: dict[str, tuple[str, str | None]] = {}  # by signature: its prefix, and the signature before it
        self._fields: dict[str, list[str]] = {}  # by call id: the fields that must come back with the call
        self._reasoning: dict[str, str] = {}  # by item id: the id of the reasoning that led to it

    def note(self, request: Json, reply: object, format: str) -> None:
        """Take in the whole `reply` that `request` got."""
        data = plain(reply)
        if format == ANTHROPIC:
            history = [*request["messages"], {"role": "assistant", "content": data["content"]}]
            before = None
            for _, signature, prefix in anthropic.signatures(request | {"messages": history}):
                self._signed.setdefault(signature, (prefix, before))
                before = signature
        elif format == CHAT:
            message = data["choices"][0]["message"]
            for call in message.get("tool_calls") or ():
                kept = [key for key in REASONING_FIELDS if message.get(key)]
                self._fields[call["id"]] = kept + ["extra_content"] * ("extra_content" in call)
        else:
            reasoning = None
            for item in data["output"]:
                if item["type"] == "reasoning":
                    reasoning = item.get("id")
                elif reasoning and item.get("id"):
                    self._reasoning[item["id"]] = reasoning
                if item.get("namespace") and item.get("call_id"):
                    self._fields[item["call_id"]] = ["namespace"]

    def faults(self, request: Json, format: str) -> Iterator[str]:
        if format == ANTHROPIC:
            return self._thinking_faults(request)
        return self._chat_faults(request) if format == CHAT else self._responses_faults(request)

    def _thinking_faults(self, request: Json) -> Iterator[str]:
        before = None
        for place, signature, prefix in anthropic.signatures(request):
            signed_prefix, signed_after = self._signed.get(signature, (prefix, before))
            if prefix != signed_prefix:
                yield f"{place}: the thinking is bound to a different conversation"
            elif before not in (None, signed_after):
                yield f"{place}: the thinking blocks kept are not one unbroken run"
            before = signature

    def _chat_faults(self, request: Json) -> Iterator[str]:
        for index, message in enumerate(request["messages"]):
            for call in message.get("tool_calls") or ():
                for key in self._fields.get(call["id"], ()):
                    if key not in message and key not in call:
                        yield f"messages[{index}]: the call {call['id']} came with `{key}`, which must be sent back"

    def _responses_faults(self, request: Json) -> Iterator[str]:
        items = [] if isinstance(request["input"], str) else request["input"]
        present = {item.get("id") for item in items}
        for index, item in enumerate(items):
            if self._reasoning.get(item.get("id"), item.get("id")) not in present:
                yield f"input[{index}]: {item['id']} was provided without its reasoning item"
            if item.get("type") == "function_call" and item["call_id"] in self._fields and "namespace" not in item:
                yield f"input[{index}]: the call {item['call_id']} came with `namespace`, which must be sent back"
