"""Sessions as `opencode export` writes them."""

from collections.abc import Iterator

from ppe_eval.importers.draft import Draft, Fold, each_document
from ppe_eval.importers.log_format import Log, RecordFormat
from ppe_eval.importers.tree import RecordTree
from ppe_eval.importers.values import Record, as_text, dig, number, objects, tool_call, usage
from ppe_eval.trace.events import Usage

_BOOKKEEPING = ("step-start", "step-finish", "patch", "snapshot", "retry", "agent", "subtask", "file")


def recognises(record: Record) -> bool:
    return as_text(dig(record, "info", "id")).startswith("ses_") and "messages" in record


def read(log: Log) -> Iterator[Draft]:
    return each_document(log.records, _session)


def _session(document: Record) -> Draft:
    info = document["info"]
    draft = Draft(id=info.get("id"), cwd=info.get("directory"), version=info.get("version"))
    draft.parent, draft.is_subagent = info.get("parentID"), bool(info.get("parentID"))
    draft.read(document["messages"], _Reader(draft).add)
    return draft


class _Reader:
    def __init__(self, draft: Draft) -> None:
        self.draft = draft
        self._tree = RecordTree(draft)
        self._fold: Fold | None = None

    def add(self, message: Record) -> None:
        info, parts = message["info"], objects(message.get("parts"))
        self._tree.add(info.get("id"), None)
        self.draft.at = dig(info, "time", "created")
        if info["role"] == "user":
            self._user(info, parts)
        elif info["role"] != "assistant":
            self.draft.unknown("message", info["role"])
        elif info.get("summary") is True:
            fold, self._fold, spent = self._fold or self.draft.fold(), None, _usage(info)
            fold.summary, fold.tokens_before = self._text(parts), spent.prompt if spent else None
        else:
            self._assistant(info, parts)

    def _text(self, parts: list[Record]) -> str:
        return self.draft.text([part for part in parts if part.get("type") == "text" and not part.get("ignored")])

    def _user(self, info: Record, parts: list[Record]) -> None:
        for part in parts:
            if part.get("type") == "compaction":
                kept = self.draft.entries_at(self._tree.entries(part.get("tail_start_id"), None))
                self._fold = self.draft.fold(kept=kept, trigger="auto" if part.get("auto") else "manual")
        images = ["[image]" for part in parts if as_text(part.get("mime")).startswith("image/")]
        if typed := self._text([part for part in parts if not part.get("synthetic")]):
            self.draft.human("\n".join([typed, *images]), info.get("id"))
        self.draft.injected(self._text([part for part in parts if part.get("synthetic")]))

    def _assistant(self, info: Record, parts: list[Record]) -> None:
        draft = self.draft
        reply = draft.reply(id=info.get("id"), model=info.get("modelID"), usage=_usage(info), texts=[self._text(parts)])
        for part in parts:
            kind, state = part.get("type"), part.get("state") or {}
            if kind == "reasoning":
                reply.thoughts.append(part.get("text"))
            elif kind == "tool":
                reply.calls.append(tool_call(part.get("callID"), part.get("tool"), state.get("input")))
                draft.at = dig(state, "time", "end") or draft.at
                if (status := state.get("status")) in ("completed", "error"):
                    draft.result(
                        part.get("callID"), as_text(state.get("output", state.get("error"))), status == "error"
                    )
            elif kind != "text" and kind not in _BOOKKEEPING:
                draft.unknown("block", kind)


def _usage(info: Record) -> Usage | None:
    tokens = info.get("tokens") or {}
    cache, reasoning = tokens.get("cache") or {}, tokens.get("reasoning", 0)
    counts = (tokens.get("input"), tokens.get("output"), cache.get("read", 0), cache.get("write", 0))
    # Some versions list reasoning apart from the output, and only the total shows which.
    is_apart = number(tokens.get("total")) == sum(map(number, [*counts, reasoning]))
    return usage(*counts, thought=reasoning if is_apart else 0)


FORMAT = RecordFormat("opencode", recognises, read)
