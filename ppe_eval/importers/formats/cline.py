"""Cline and Roo Code task histories: Anthropic messages, in older versions with calls written as XML."""

import re

from ppe_eval.importers.chat import ChatReader
from ppe_eval.importers.conversations import LoggedConversation
from ppe_eval.importers.draft import Draft, DraftEntry, DraftReply
from ppe_eval.importers.log_format import MessageListFormat
from ppe_eval.importers.values import Record, as_text, dig, objects, parts_of, usage

_ENVIRONMENT = "<environment_details>"
_RESULT = re.compile(r"\[\w+( [^\n]*)?\] Result:")
_OWN_BLOCK = re.compile(r"\s*<(task|answer|user_message|feedback)>")
_INTRODUCTIONS = ("New instructions for task continuation", "The user ", "[TASK RESUMPTION]")
_QUOTED = re.compile(r"<(user_message|feedback)>")
_CALL = re.compile(r"^<([a-z]+(?:_[a-z]+)+)>", re.MULTILINE)
_PARAMETER = re.compile(r"\s*<(\w+)>")
_MOST_PARAMETERS = 50
_FAILURE = "The tool execution failed"


def recognises(conversation: LoggedConversation) -> bool:
    if {"sessionId", "version", "agent"} <= conversation.wrapper.keys():
        return True
    messages = (message for message in objects(conversation.messages) if message.get("role") == "user")
    texts = (as_text(part.get("text")) for message in messages for part in parts_of(message.get("content")))
    return any(text.rstrip().endswith("</environment_details>") for text in texts)


class _ClineReader(ChatReader):
    def __init__(self, draft: Draft) -> None:
        super().__init__(draft)
        self._tags_prompts = draft.id is None  # only the editor extensions wrap what a person typed
        self._visible: list[DraftEntry] = []  # what a summary does not replace

    def add(self, message: Record) -> None:
        draft, start = self.draft, len(self.draft.entries)
        if message.get("isSummary") or message.get("isTruncationMarker"):
            if "condenseId" not in message and "truncationId" not in message:
                draft.warnings.append("the history that a summary replaced is not in the file, so is not replayed")
            draft.fold(draft.text(message["content"]) if message.get("isSummary") else None, kept=list(self._visible))
            return
        super().add(message)
        if not (message.get("condenseParent") or message.get("truncationParent")):
            self._visible += draft.entries[start:]

    def assistant(self, message: Record) -> DraftReply:
        reply = super().assistant(message)
        counts = [dig(message, "metrics", name) for name in ("inputTokens", "outputTokens")]
        counts += [dig(message, "metrics", name) or 0 for name in ("cacheReadTokens", "cacheWriteTokens")]
        reply.usage = usage(*counts, inclusive=True)
        reply.model = dig(message, "modelInfo", "id")
        if self._tags_prompts and not reply.calls and (call := _CALL.search(text := reply.texts[0])):
            body, closed, after = text[call.end() :].rpartition(f"</{call[1]}>")
            reply.texts = [text[: call.start()].strip(), after.strip() if closed else ""]
            reply.calls.append(self.draft.text_call(call[1], _parameters(body if closed else after)))
        return reply

    def user(self, message: Record) -> None:
        parts = parts_of(message["content"])
        if self._tags_prompts:
            self._tagged(parts)
            return
        super().user({"content": [part for part in parts if part.get("type") != "file"]})
        for part in parts:
            if part.get("type") == "file":
                self.draft.injected(f"[file {part.get('path')}]\n{as_text(part.get('content'))}")

    def _tagged(self, parts: list[Record]) -> None:
        """One message can hold a result, the person's words and the harness's notes."""
        outputs: list[str] = []
        notes, typed = [], []
        for part in parts:
            is_result = part.get("type") == "tool_result"
            text, words = _split_typed(self.draft.text(part.get("content") if is_result else part))
            typed += words
            if is_result:
                self.draft.result(part.get("tool_use_id"), text, part.get("is_error") or text.startswith(_FAILURE))
            elif _RESULT.match(text) or (outputs and not text.startswith(_ENVIRONMENT)):
                outputs.append(text)
            else:
                notes.append(text)
        if outputs:
            self.draft.output("\n".join(filter(None, outputs)), any(text.startswith(_FAILURE) for text in outputs))
        if typed:
            self.draft.human("\n\n".join(typed))
        self.draft.injected("\n".join(filter(None, notes)))


def _split_typed(text: str) -> tuple[str, list[str]]:
    """Tags count only at a block's start, since tool output can quote them."""
    tag = _OWN_BLOCK.match(text) or (text.lstrip().startswith(_INTRODUCTIONS) and _QUOTED.search(text))
    if not tag:
        return text, []
    words, _, after = text[tag.end() :].partition(f"</{tag[1]}>")
    return f"{text[: tag.start()]}{after}".strip(), [words.strip()]


def _parameters(body: str) -> Record:
    """The elements of an XML call, whose values are not escaped. Files named in `args` give it a `path`."""
    parameters: Record = {}
    position = 0
    while (opening := _PARAMETER.match(body, position)) and len(parameters) < _MOST_PARAMETERS:
        end = body.rfind(closing := f"</{opening[1]}>", opening.end())
        parameters[opening[1]] = body[opening.end() : end if end >= 0 else None].strip("\n")
        position = end + len(closing) if end >= 0 else len(body)
    if path := as_text(parameters.get("args")).partition("<path>")[2].partition("</path>")[0]:
        parameters.setdefault("path", path)
    return parameters


FORMAT = MessageListFormat("cline", recognises, _ClineReader.read, generality=2)
