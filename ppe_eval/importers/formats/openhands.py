"""OpenHands events of either generation: bare, or as runs that each hold a list of them."""

from collections.abc import Iterator
from typing import Any

from ppe_eval.importers.chat import ChatReader
from ppe_eval.importers.conversations import RESPONSE
from ppe_eval.importers.draft import Draft, DraftReply
from ppe_eval.importers.log_format import Log, RecordFormat
from ppe_eval.importers.tree import RecordTree
from ppe_eval.importers.values import BAD_USAGE, Record, as_text, decoded, dig, number, objects, tool_call, usage
from ppe_eval.trace.events import Usage


def recognises(record: Record) -> bool:
    return _is_event(record) or bool(_events_in(record))


def _is_event(record: Any) -> bool:
    if not isinstance(record, dict) or "source" not in record:
        return False
    is_v0 = isinstance(record.get("id"), int | float) and ("action" in record or "observation" in record)
    return is_v0 or as_text(record.get("kind")).endswith(("Event", "Observation", "Condensation"))


def _events_in(run: Any) -> list[Any]:
    lists = (decoded(dig(run, key)) for key in ("history", "trajectory", "events", "items", "messages"))
    return next((events for events in [run, *lists] if isinstance(events, list) and any(map(_is_event, events))), [])


def read(log: Log) -> Iterator[Draft]:
    bare = []
    for record in log.records:
        if events := _events_in(record):
            yield _session(events, dig(record, "instance_id"))
        else:
            bare.append(record)
    if bare:
        yield _session(bare, None)


def _session(events: list[Any], label: Any) -> Draft:
    draft = Draft(label=label)
    reader = V1Reader(draft) if any(dig(event, "kind") for event in events) else V0Reader(draft)
    draft.read(events, reader.add)
    reader.tree.prune()
    return draft


_V0_BOOKKEEPING = ("agent_state_changed", "change_agent_state", "null", "condensation_request")
_RECALLED = ("repo_instructions", "additional_agent_instructions", "conversation_instructions")
_TOTALS = ("prompt_tokens", "completion_tokens", "cache_read_tokens", "cache_write_tokens")


class V0Reader:
    """OpenHands 0.x events: actions and observations."""

    def __init__(self, draft: Draft) -> None:
        self.draft = draft
        self.tree = RecordTree(draft)
        self._visible: list[int] = []  # the ids of the events that no condensation has hidden
        self._calls: dict[int, Any] = {}  # the call's id, by its action's
        self._response: Any = None
        self._totals = [0] * len(_TOTALS)

    def add(self, event: Record) -> None:
        draft, id = self.draft, event["id"]
        if id in self.tree:
            return
        self.tree.add(id, None)
        self._visible.append(id)
        draft.at = event.get("timestamp")
        if (event.get("action") or event.get("observation")) in _V0_BOOKKEEPING:
            return
        if "action" in event:
            self._action(event, event["action"], event.get("args") or {})
        else:
            self._observation(event, event.get("extras") or {})

    def _action(self, event: Record, action: str, arguments: Record) -> None:
        draft, spent = self.draft, self._spent(event)
        if event.get("tool_call_metadata"):
            self._call(event["id"], event["tool_call_metadata"])
        elif action == "system":
            draft.instructions(draft.text(arguments["content"]))
            draft.tools, draft.version = arguments.get("tools"), arguments.get("openhands_version")
        elif action == "condensation":
            self._condense(arguments)
        elif action == "message" and event["source"] == "agent":
            draft.reply(texts=[arguments["content"]], usage=spent)
        elif action == "message":
            draft.human(draft.text([arguments["content"], *("[image]" for _ in arguments.get("image_urls") or [])]))
        elif event["source"] == "agent" and action != "recall":  # from before function calling
            reply = draft.reply(texts=[arguments.pop("thought", "")], usage=spent)
            reply.calls.append(call := draft.text_call(action, arguments))
            self._calls[event["id"]] = call.id

    def _spent(self, event: Record) -> Usage | None:
        """The tokens used since the last running total: all that a plain message tells of its call."""
        totals = dig(event, "llm_metrics", "accumulated_token_usage")
        if not totals:
            return None
        counts = [totals.get(name, 0) for name in _TOTALS]
        if usage(*counts) is BAD_USAGE:
            return BAD_USAGE
        before, self._totals = self._totals, list(map(number, counts))
        return usage(*(max(now - then, 0) for now, then in zip(self._totals, before, strict=True)), inclusive=True)

    def _call(self, action_id: int, metadata: Record) -> None:
        self._calls[action_id] = metadata.get("tool_call_id")
        response = metadata["model_response"]
        if response != self._response:  # each action of a parallel call repeats the whole response
            self._response = response
            ChatReader(self.draft).assistant({**response["choices"][0]["message"], RESPONSE: response})

    def _observation(self, event: Record, extras: Record) -> None:
        text = as_text(event.get("content"))
        if event["observation"] == "recall":
            knowledge = [item.get("content") for item in objects(extras.get("microagent_knowledge"))]
            self.draft.injected(self.draft.text([*map(extras.get, _RECALLED), *knowledge]))
        elif event.get("cause") in self._calls or event.get("tool_call_metadata"):
            call_id = self._calls.get(event.get("cause", -1)) or dig(event, "tool_call_metadata", "tool_call_id")
            failed = event["observation"] == "error" or event.get("success") is False
            self.draft.result(call_id, text + as_text(dig(extras, "metadata", "suffix")), failed)
        else:
            self.draft.injected(text)

    def _condense(self, arguments: Record) -> None:
        first, last = (arguments.get(f"forgotten_events_{end}_id") for end in ("start", "end"))
        hidden = set(arguments.get("forgotten_event_ids") or []) if last is None else range(first or 0, last + 1)
        self._visible = [id for id in self._visible if id not in hidden]
        self.draft.fold(arguments.get("summary"), kept=self.tree.entries_of(self._visible))


_CRITIC = "The task appears incomplete (iteration"
_V1_BOOKKEEPING = (
    *("CondensationRequest", "CondensationSummaryEvent", "ConversationErrorEvent", "ConversationStateUpdateEvent"),
    *("HookExecutionEvent", "LLMCompletionLogEvent", "PauseEvent", "TokenEvent"),
)


class V1Reader:
    """OpenHands SDK events, each of which has a `kind`."""

    def __init__(self, draft: Draft) -> None:
        self.draft = draft
        self.tree = RecordTree(draft)
        self._visible: list[Any] = []  # the ids of the events that no condensation has hidden
        self._latest: DraftReply | None = None

    def add(self, event: Record) -> None:
        id, kind = event.get("id"), event["kind"]
        if id in self.tree:
            return
        self.tree.add(id, event.get("parent_id"))
        if kind in _V1_BOOKKEEPING:
            return
        self.tree.mark_choice()
        self._visible.append(id)
        self.draft.at = event.get("timestamp")
        readers = {
            "SystemPromptEvent": self._system,
            "MessageEvent": self._message,
            "ActionEvent": self._action,
            "ObservationEvent": self._observation,
            "AgentErrorEvent": self._failure,
            "UserRejectObservation": self._rejection,
            "Condensation": self._condensation,
        }
        readers.get(kind, lambda _: self.draft.unknown("record", kind))(event)

    def _system(self, event: Record) -> None:
        self.draft.instructions(self.draft.text([event.get("system_prompt"), event.get("dynamic_context")]))
        self.draft.tools = [
            {"name": tool["title"], "description": tool.get("description", "")} if "title" in tool else tool
            for tool in objects(event.get("tools"))
        ]

    def _message(self, event: Record) -> None:
        draft, message = self.draft, event["llm_message"]
        text = draft.text(message.get("content"))
        if event["source"] == "agent":
            self._reply(event, text, message.get("reasoning_content"))
        elif event["source"] == "user" and not text.startswith(_CRITIC):
            draft.human(text, event.get("id"))
        else:
            draft.injected(text)
        draft.injected(draft.text(event.get("extended_content")))

    def _reply(self, event: Record, text: str, thought: Any) -> DraftReply:
        id = event.get("llm_response_id") or event.get("id")
        if not (self._latest and id and self._latest.id == id):
            self._latest = self.draft.reply(id=id)
        self._latest.texts.append(text)
        self._latest.thoughts.append(thought)
        return self._latest

    def _action(self, event: Record) -> None:
        call: Any = event.get("tool_call") or {}
        arguments = (call.get("function") or call).get("arguments", event.get("action"))
        reply = self._reply(event, self.draft.text(event.get("thought")), event.get("reasoning_content"))
        reply.calls.append(tool_call(event.get("tool_call_id"), event.get("tool_name"), arguments))

    def _observation(self, event: Record) -> None:
        observation = event["observation"]
        text = self.draft.text(observation.get("content") or observation.get("output"))
        failed = observation.get("is_error") or dig(observation, "metadata", "exit_code") not in (None, 0, -1)
        self.draft.result(event.get("tool_call_id"), text, failed)

    def _failure(self, event: Record) -> None:
        self.draft.result(event.get("tool_call_id"), as_text(event.get("error")), True)

    def _rejection(self, event: Record) -> None:
        reason = as_text(event.get("rejection_reason"))
        typed = event.get("rejection_source", "user") == "user" and not reason.startswith("User rejected")
        self.draft.result(event.get("tool_call_id"), "Action rejected:" + ("" if typed else f" {reason}"), True)
        self.draft.human(reason if typed else "", aside=True)

    def _condensation(self, event: Record) -> None:
        hidden = set(event.get("forgotten_event_ids") or [])
        self._visible = [id for id in self._visible if id not in hidden]
        self.draft.fold(event.get("summary"), kept=self.tree.entries_of(self._visible))


FORMAT = RecordFormat("openhands", recognises, read)
