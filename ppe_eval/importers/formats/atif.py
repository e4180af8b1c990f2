"""The Agent Trajectory Interchange Format, as Harbor writes it."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from ppe_eval.importers.draft import Draft, each_document
from ppe_eval.importers.log_format import Log, RecordFormat
from ppe_eval.importers.values import Record, as_text, dig, number, objects, tool_call, usage


def recognises(record: Record) -> bool:
    return as_text(record.get("schema_version")).startswith("ATIF-") and "steps" in record


def read(log: Log) -> Iterator[Draft]:
    return each_document(log.records, _trajectory)


def _trajectory(document: Record) -> Draft:
    agent = document.get("agent")
    draft = Draft(label=document.get("session_id"), version=dig(agent, "version"), tools=dig(agent, "tool_definitions"))
    draft.read(document["steps"], partial(_step, draft, dig(agent, "model_name")))
    draft.children = [_trajectory(child) for child in objects(document.get("subagent_trajectories"))]
    return draft


def _step(draft: Draft, model: Any, step: Record) -> None:
    start, source, text = len(draft.entries), step["source"], draft.text(step.get("message"))
    results = objects(dig(step, "observation", "results"))
    draft.at = step.get("timestamp")
    if dig(step, "extra", "context_management", "type") == "compaction":
        draft.fold(draft.text([result.pop("content", None) for result in results]))
    elif source == "agent":
        _reply(draft, step, text, model)
    elif source == "system":
        draft.instructions(text)
    elif source != "user":
        draft.unknown("step", source)
    elif step.get("is_copied_context") and start:  # the hand-over that follows the task in a continuation
        draft.injected(text)
    else:
        draft.human(text)
    for result in results:
        if result.get("source_call_id"):
            draft.result(result["source_call_id"], draft.text(result.get("content")))
    if unpaired := draft.text([result.get("content") for result in results if not result.get("source_call_id")]):
        draft.output(unpaired)
    if step.get("is_copied_context"):
        draft.copied.update(range(start, len(draft.entries)))


def _reply(draft: Draft, step: Record, text: str, model: Any) -> None:
    counts = [dig(step, "metrics", name) for name in ("prompt_tokens", "completion_tokens")]
    counts += [
        dig(step, "metrics", *path) or 0 for path in (["cached_tokens"], ["extra", "cache_creation_input_tokens"])
    ]
    calls = objects(step.get("tool_calls"))
    draft.reply(
        texts=[text],
        thoughts=[step.get("reasoning_content")],
        calls=[tool_call(call.get("tool_call_id"), call.get("function_name"), call.get("arguments")) for call in calls],
        model=step.get("model_name") or model,
        usage=usage(*counts, inclusive=True),
        model_calls=1 if step.get("llm_call_count") is None else number(step["llm_call_count"]),
    )


FORMAT = RecordFormat("atif", recognises, read)
