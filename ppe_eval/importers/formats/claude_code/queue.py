"""Prompts typed while the agent works. Some versions log them only as operations on a queue."""

import re
from collections import deque
from itertools import islice

from ppe_eval.importers.draft import Draft
from ppe_eval.importers.formats.claude_code.text import split_prompt
from ppe_eval.importers.values import Record

_NO_PROMPT = re.compile(r'/[\w:-]+(\s|$)|\{"task_id"')  # a command, which is logged if it runs, or a task's notice
_REMEMBERED = 100  # prompts


class PromptQueue:
    """An operation seldom names its prompt, so each is taken to be the oldest one's.

    A prompt that has left the queue becomes a turn at the next reply, unless a record of its own turns up.
    """

    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self._waiting: deque[str] = deque()
        self._sent: list[str] = []
        self._added: dict[str, int] = {}  # each prompt's place in the draft
        self._was_dequeued = False

    def add(self, record: Record) -> None:
        operation, content = record.get("operation"), self._draft.text(record.get("content"))
        typed = "" if _NO_PROMPT.match(content) else split_prompt(content)[1]
        if operation == "enqueue" and typed:
            self._waiting.append(typed)
            self._added.pop(typed, None)
        elif operation == "popAll" and content:  # taken back into the editor
            self._forget(content)
        elif operation == "popAll":
            self._waiting.clear()
        elif operation in ("dequeue", "remove"):
            self._was_dequeued |= operation == "dequeue"
            if self._waiting and not content:
                self._sent.append(self._waiting.popleft())
            elif typed in self._waiting:
                self._waiting.remove(typed)
                self._sent.append(typed)

    def logged(self, text: str, by_person: bool, as_attachment: bool) -> None:
        """A message has a record of its own. A `user` record comes from the queue only after a dequeue."""
        if (as_attachment or self._was_dequeued) and not self._forget(text) and by_person and self._sent:
            del self._sent[0]  # the same prompt, with its pasted text or images filled in

    def flush(self) -> None:
        for typed in self._sent:
            self._added[typed] = len(self._draft.entries)
            self._draft.human(typed)
        while len(self._added) > _REMEMBERED:
            del self._added[next(iter(self._added))]
        self._sent, self._was_dequeued = [], False

    def _forget(self, text: str) -> bool:
        for prompts in (self._sent, self._waiting):
            if found := next((typed for typed in islice(prompts, _REMEMBERED) if _holds(text, typed)), None):
                prompts.remove(found)
                return True
        if (place := self._added.pop(split_prompt(text)[1], None)) is not None:
            self._draft.discard(place)
        return place is not None


def _holds(text: str, typed: str) -> bool:
    """Whole lines must match, or any text would hold a prompt such as "y"."""
    return f"\n{typed}\n" in f"\n{text.strip()}\n"
