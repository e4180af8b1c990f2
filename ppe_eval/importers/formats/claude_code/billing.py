"""Finds every call that a Claude Code session was billed for, or says that it is missing."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import astuple, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from ppe_eval.base.errors import InputError
from ppe_eval.importers.draft import Draft, DraftReply
from ppe_eval.importers.records import records_holding
from ppe_eval.importers.values import (
    BAD_USAGE,
    Record,
    anthropic_usage,
    as_text,
    dig,
    number,
    objects,
    provider_usage,
    timestamp,
    usage,
)
from ppe_eval.trace.events import Usage
from ppe_eval.trace.session import FAST_MODE, Purpose

ModelUsage = tuple[str, Usage | None]  # a model, and what the call used
_CLOCK_SLACK = 1.0  # seconds by which a call can be logged after the compaction that it wrote
_FURTHER: dict[Any, Purpose] = {"advisor_message": "advisor", "compaction": "compaction"}  # not in the reply's counts
_TOTALS = ("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")


def subagent_logs(log: Path) -> Iterator[Path]:
    files = _subagents_folder(log).rglob("[!.]*.jsonl*")
    return (file for file in files if file.name.endswith((".jsonl", ".jsonl.gz", ".jsonl.zst")))


def _subagents_folder(log: Path) -> Path:
    """A sub-agent's own sub-agents are beside it."""
    return next((one for one in log.parents if one.name == "subagents"), None) or _session_folder(log) / "subagents"


def _session_folder(log: Path) -> Path:
    return log.parent / log.name.partition(".")[0]


class Billing:
    """Gathers the usage of one session's replies and side calls as its records are read."""

    def __init__(self, draft: Draft, log: Path) -> None:
        self._draft, self._log = draft, log
        self._within_replies: dict[int, tuple[int, list[Record]]] = {}  # by reply: its place, its further model calls
        self._delegated: dict[Any, tuple[int, ModelUsage]] = {}  # by the reply's id
        self._latest_of_agent: dict[Any, ModelUsage] = {}
        self._missing_agents: dict[Any, int] = {}  # where each one's result is
        self._compactions: list[tuple[int, float]] = []  # place and time
        self._runs: list[dict[str, Usage]] = []  # the harness's own totals by model, for each run of the program
        self._run_started: Any = None
        self._totals_place = 0

    def reply(self, reply: DraftReply, message: Record, is_streamed: bool) -> None:
        """Streamed output passes on the provider's counts, where null can stand for none. A log has no nulls."""
        counts = message.get("usage")
        reply.usage = (provider_usage if is_streamed else anthropic_usage)(counts) or reply.usage
        if not isinstance(counts, dict):
            return
        if counts.get("speed") == "fast":
            reply.model = _model(message)
        if further := [step for step in objects(counts.get("iterations")) if step.get("type") in _FURTHER]:
            steps = [{**step, "model": step.get("model") or message.get("model")} for step in further]
            self._within_replies[id(reply)] = (len(self._draft.entries), steps)

    def delegated(self, record: Record, agent: Any) -> None:
        """A sub-agent's record inside its parent's log."""
        message = record.get("message")
        if record.get("type") == "assistant" and dig(message, "usage") and not self._has_log(agent):
            call = self._latest_of_agent[agent] = (_model(record["message"]), provider_usage(dig(message, "usage")))
            self._delegated[dig(message, "id") or object()] = (len(self._draft.entries), call)

    def delegation_ended(self, details: Any) -> None:
        agent, place = dig(details, "agentId"), len(self._draft.entries)
        if self._has_log(agent) or None in self._latest_of_agent or (not agent and self._agent_logs):
            return
        if agent not in self._latest_of_agent:
            self._missing_agents[agent or place] = place
            return
        # Progress records leave out the last call, which the result describes.
        (model, latest), last = self._latest_of_agent[agent], provider_usage(dig(details, "usage"))
        if last and latest and last.prompt != latest.prompt:
            self._delegated[agent, last] = (place, (model, last))

    def compaction(self) -> None:
        self._compactions.append((len(self._draft.entries), timestamp(self._draft.at) or 0))

    def totals(self, record: Record) -> None:
        """A `cost-state`, or the `result` that ends a streamed turn."""
        if record["type"] == "result":
            self._complete_output(number(dig(record, "usage", "output_tokens")))
        self._totals_place = len(self._draft.entries)
        by_model = {_plain(model): _total(counts) for model, counts in (record.get("modelUsage") or {}).items()}
        goes_on = self._runs and record.get("startTime") == self._run_started
        if goes_on and _size(by_model.values()) >= _size(self._runs[-1].values()):
            self._runs.pop()
        self._runs.append(by_model)
        self._run_started = record.get("startTime")

    def _complete_output(self, total: int) -> None:
        """A streamed reply has the output count from the start of its stream. The rest is shared out by length."""
        entries = self._draft.entries[self._totals_place :]
        replies = [
            (one, one.usage) for one in entries if isinstance(one, DraftReply) and one.usage and one.usage.prompt
        ]
        lengths = [len(as_text([reply.texts, reply.thoughts, str(reply.calls)])) for reply, _ in replies]
        lacking, length_left = max(total - sum(spent.output for _, spent in replies), 0), sum(lengths)
        for (reply, spent), length in zip(replies, lengths, strict=True):
            share = lacking * length // length_left
            reply.usage = replace(spent, output=spent.output + share)
            lacking, length_left = lacking - share, length_left - length

    def finish(self) -> None:
        draft = self._draft
        for place, steps in self._within_replies.values():
            for step in steps:
                draft.side_call(_FURTHER[step["type"]], step["model"], provider_usage(step), place)
        for place, call in self._delegated.values():
            draft.side_call("sub-agent", *call, place)
        unbilled = self._read_side_calls()
        covered = self._totals_place if self._add_remainder() else -1
        for place in unbilled:
            if place >= covered:
                draft.side_call("compaction", place=place)
        if missing := [place for place in self._missing_agents.values() if place >= covered]:
            draft.warnings.append(f"the logs of {len(missing)} sub-agent(s) are missing, so their cost is unknown")
        for place in missing:
            draft.side_call("sub-agent", place=place)

    def _read_side_calls(self) -> list[int]:
        """Newer versions list them in a file of their own. Returns where the compactions are that it leaves out."""
        file = _session_folder(self._log) / "subagents" / "model-calls" / "calls.jsonl.record"
        models: Record = {}
        billed = set()
        for record in _records(file, '"model_call"'):
            source, at = as_text(dig(record, "attachment", "source")), timestamp(record.get("timestamp")) or 0
            models[source] = dig(record, "attachment", "sent", "model") or models.get(source)
            if spent := anthropic_usage(dig(record, "attachment", "came", "usage")):
                later = (
                    place for place, time in self._compactions if source == "compact" and time >= at - _CLOCK_SLACK
                )
                billed.add(place := next(later, self._place_at(at)))
                self._draft.side_call("compaction" if source == "compact" else "other", models[source], spent, place)
        return [place for place, _ in self._compactions if place not in billed]

    def _place_at(self, time: float) -> int:
        """Just after the last reply before a time."""
        entries = self._draft.entries
        places = reversed(range(len(entries)))
        return next((n + 1 for n in places if isinstance(one := entries[n], DraftReply) and (one.at or 0) <= time), 0)

    def _add_remainder(self) -> bool:
        """Bill what the harness's own totals hold beyond every logged call. Returns whether that is any input."""
        totals = _by_model((model, spent) for run in self._runs for model, spent in run.items())
        if not totals:
            return False
        calls = list(self._logged_calls())
        if any(spent is BAD_USAGE for _, spent in calls):
            return False
        logged = _by_model(calls)
        if not logged.keys() <= totals.keys():  # a gateway renames models, so only the sums can be compared
            model = max(totals, key=lambda model: totals[model].prompt)
            totals, logged = ({model: sum(group.values(), Usage())} for group in (totals, logged))
        rests = {model: _less(total, logged.get(model, Usage())) for model, total in totals.items()}
        for model, rest in rests.items():
            if rest != Usage():
                self._draft.side_call("other", model, rest, self._totals_place)
        return any(rest.prompt for rest in rests.values())

    def _logged_calls(self) -> Iterator[ModelUsage]:
        draft, end = self._draft, self._totals_place
        yield from ((_plain(one.model), one.usage) for one in draft.entries[:end] if isinstance(one, DraftReply))
        yield from ((_plain(call.model), call.usage) for call in draft.side_calls if call.index <= end)
        for log in self._agent_logs:
            billing = Billing(Draft(), log)
            for record in _records(log, '"usage"'):
                billing.delegated(record, None)
            yield from ((_plain(model), spent) for _, (model, spent) in billing._delegated.values())

    @cached_property
    def _agent_logs(self) -> list[Path]:
        return list(subagent_logs(self._log))

    @cached_property
    def _agent_names(self) -> set[str]:
        """Older versions keep a sub-agent's log beside its parent's."""
        return {log.name.partition(".")[0] for log in [*self._agent_logs, *self._log.parent.glob("agent-*.jsonl*")]}

    def _has_log(self, agent: Any) -> bool:
        return bool(agent) and f"agent-{agent}" in self._agent_names


def _records(file: Path, word: str) -> Iterator[Record]:
    with suppress(InputError, OSError):
        yield from records_holding(file, word)


def _model(message: Record) -> str:
    """Fast mode has its own price, and so its own name."""
    return as_text(message.get("model")) + (FAST_MODE if dig(message, "usage", "speed") == "fast" else "")


def _plain(model: Any) -> str:
    return as_text(model).removesuffix(FAST_MODE).removesuffix("[1m]")


def _total(counts: Record) -> Usage:
    sent, written, read, cached = (counts.get(name, 0) for name in _TOTALS)
    return usage(sent, written, read, cached, counts.get("cacheCreationEphemeral1hInputTokens", 0)) or Usage()


def _by_model(calls: Iterable[ModelUsage]) -> dict[str, Usage]:
    sums: dict[str, Usage] = defaultdict(Usage)
    for model, spent in calls:
        if spent:
            sums[model] += spent
    return dict(sums)


def _size(usages: Iterable[Usage]) -> int:
    return sum(spent.prompt + spent.output for spent in usages)


def _less(total: Usage, part: Usage) -> Usage:
    rest = Usage(*(max(whole - some, 0) for whole, some in zip(astuple(total), astuple(part), strict=True)))
    return replace(rest, cache_write_long=min(rest.cache_write_long, rest.cache_write))
