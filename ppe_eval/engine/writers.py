"""Keeps what a writer wrote in the journal, so that resuming a session never asks it again."""

import copy
import hashlib
import math
import sys
from typing import Any

from ppe_eval.base.errors import InputError, PpeError
from ppe_eval.context.protocols import SummaryJob, Writer
from ppe_eval.context.writers.extractive import ExtractiveWriter
from ppe_eval.store.journal import Journal


def make_writer(writer: Writer | str) -> Writer:
    if isinstance(writer, str):
        from ppe_eval import models
        from ppe_eval.context.writers.model import ModelWriter

        # A live session has no end to cap spending at, and its text must not reach a shared response cache.
        limits = models.Limits(max_spend=math.inf, token_cap=sys.maxsize, cache=False)
        return ModelWriter(models.connect(writer, account=models.Account(limits)))
    if not callable(getattr(writer, "write", None)):
        raise InputError("writer must be a model's name, such as 'anthropic/NAME', or have a `write` method")
    return writer


class SavedWriter:
    def __init__(self, writer: Writer | None, journal: Journal) -> None:
        self.saved: list[list[str]] = []  # from the journal: each job's digest and its text, "" for a failure
        self._writer = writer
        self._journal = journal

    @property
    def is_needed(self) -> bool:
        """Whether this session has a writer, or has had one."""
        return self._writer is not None or self._journal.latest("summary") is not None

    def write(self, job: SummaryJob) -> str:
        asked = [str(job.max_tokens), *job.sections, *(message.event.plain_text for message in job.messages)]
        digest = hashlib.sha256("\0".join(asked).encode()).hexdigest()
        for index, (known, _) in enumerate(self.saved):
            if known == digest:
                return self.saved.pop(index)[1]
        if self._writer is None or self._journal.is_replaying:  # history, under other settings than it first had
            return ExtractiveWriter().write(job)
        try:
            text = self._writer.write(job).strip()
        except PpeError:
            raise
        except Exception:
            text = ""
        self._journal.record("summary", [digest, text])
        return text

    def __deepcopy__(self, memo: dict[int, Any]) -> "SavedWriter":
        return SavedWriter(self._writer, copy.deepcopy(self._journal, memo))
