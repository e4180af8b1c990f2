"""Cursor's agent transcripts. They hold no tool output, usage or times."""

import re
from collections.abc import Iterator
from functools import partial

from ppe_eval.importers.draft import Draft
from ppe_eval.importers.log_format import Log, RecordFormat
from ppe_eval.importers.values import Record, between, cut_elements, dig, parts_of, tool_call

_QUERY, _QUERY_END = "<user_query>", "</user_query>"
_CONTEXT = re.compile(r"<(timestamp|rules|[a-z]{1,20}_[a-z_]{1,40})[ >]")


def recognises(record: Record) -> bool:
    is_bare = record.keys() == {"role", "message"} and record["role"] in ("user", "assistant")
    return is_bare and isinstance(dig(record, "message", "content"), list)


def read(log: Log) -> Iterator[Draft]:
    draft = Draft(warnings=["Cursor's transcripts leave out tool output and usage"])
    if log.path.parent.name == "subagents":
        draft.is_subagent, draft.parent = True, log.path.absolute().parent.parent.name
    if "agent-transcripts" in log.path.parts:  # there, the file's name is the session's id
        draft.id = log.path.name.partition(".")[0]
    draft.read(log.records, partial(_add, draft))
    yield draft


def _add(draft: Draft, record: Record) -> None:
    role = record.get("role")
    if role == "user":
        _user(draft, draft.text(record["message"]["content"]))
    elif role == "assistant":
        parts = parts_of(record["message"]["content"])
        reply = draft.reply(texts=[draft.text([part for part in parts if part.get("type") != "tool_use"])])
        for n, use in enumerate(part for part in parts if part.get("type") == "tool_use"):
            id = use.get("id") or f"call_{len(draft.entries)}_{n}"
            reply.calls.append(tool_call(id, use.get("name"), use.get("input")))
    elif record.get("type") != "turn_ended":
        draft.unknown("record", record.get("type") or role)


def _user(draft: Draft, text: str) -> None:
    if _QUERY in text:
        before, _, rest = text.partition(_QUERY)
        after = rest.rpartition(_QUERY_END)[2] if _QUERY_END in rest else ""
        typed, context = between(text, _QUERY, _QUERY_END), (before + after).strip()
    else:
        typed, context = cut_elements(text, _CONTEXT)
    draft.injected(context)
    if typed:
        draft.human(typed)


FORMAT = RecordFormat("cursor", recognises, read)
