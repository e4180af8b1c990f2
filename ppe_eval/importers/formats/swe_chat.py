"""Tables with a row for each turn, as in the SWE-chat dataset. A session's rows must be neighbours."""

from collections.abc import Iterator
from functools import partial
from itertools import groupby

from ppe_eval.importers.draft import Draft, DraftReply
from ppe_eval.importers.log_format import Log, RecordFormat
from ppe_eval.importers.values import Record, as_text, dig, number, tool_call


def recognises(record: Record) -> bool:
    return {"session_id", "turn_number", "role"} <= record.keys()


def read(log: Log) -> Iterator[Draft]:
    seen = set()
    for id, rows in groupby(log.records, lambda row: as_text(dig(row, "session_id"))):
        draft = Draft(id=id)
        if id in seen:
            draft.warnings.append("this is a later part of a session whose rows are apart: sort by session_id")
        seen.add(id)
        draft.read(sorted(rows, key=lambda row: number(dig(row, "turn_number"))), partial(_turn, draft))
        yield draft


def _turn(draft: Draft, row: Record) -> None:
    role, kind, text = row["role"], as_text(row.get("turn_type")), as_text(row.get("content"))
    draft.at = row.get("timestamp")
    if "tool_result" in (role, kind):
        draft.result(row.get("tool_call_id"), text)
    elif "tool_use" in (role, kind):
        _reply(draft).calls.append(tool_call(row.get("tool_call_id"), row.get("tool_name"), row.get("tool_input_json")))
    elif role == "assistant":
        reply = _reply(draft)
        (reply.thoughts if "thinking" in kind else reply.texts).append(text)
    elif role != "user":
        draft.unknown("row", kind or role)
    elif kind in ("", "user_prompt"):
        draft.human(text)
    else:
        draft.injected(text)


def _reply(draft: Draft) -> DraftReply:
    latest = draft.entries[-1] if draft.entries else None
    return latest if isinstance(latest, DraftReply) else draft.reply()


FORMAT = RecordFormat("swe-chat", recognises, read)
