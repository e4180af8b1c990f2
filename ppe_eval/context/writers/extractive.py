"""The stand-in for a model that writes summaries: it picks lines and names, the same way every time."""

from collections.abc import Sequence

from ppe_eval.context.protocols import SummaryJob
from ppe_eval.context.writers.notable_lines import (
    ACTION,
    AGENT,
    NAMES,
    OUTPUT,
    USER,
    Line,
    lines_of_summary,
    name_tokens,
    names_of,
    notable_lines,
)
from ppe_eval.trace.prompt import Message

# Of a summary's length. What one kind leaves unused goes to the others.
NAME_SHARE = 0.25
SHARES = {USER: 0.3, AGENT: 0.25, ACTION: 0.12, OUTPUT: 0.08}
NAME_WEIGHTS = {"user": 3.0, "assistant": 3.0, "summary": 2.0}  # against 1 for a name in tool output


class ExtractiveWriter:
    """Keeps requests, findings, actions, errors and names. It ignores the sections that a job asks for."""

    def write(self, job: SummaryJob) -> str:
        lines, scores = _scored_lines(job.messages)
        ranked = [lines[text] for text in sorted(lines, key=scores.__getitem__, reverse=True)]
        chosen: set[str] = set()
        room = job.max_tokens - 3
        for kind, share in SHARES.items():
            room -= _take([line for line in ranked if line.kind == kind], int(job.max_tokens * share), chosen)
        room -= _take(ranked, room - int(job.max_tokens * NAME_SHARE), chosen)
        body = "\n".join([text for text in lines if text in chosen])
        if names := _other_names(job, body, room):
            body += f"\n{NAMES}: {' '.join(names)}"
        return body.strip() or "Nothing of note."


def _scored_lines(messages: Sequence[Message]) -> tuple[dict[str, Line], dict[str, float]]:
    """Each distinct line, in the order of its last appearance, and its weight raised by how recent that is."""
    found = [
        line
        for message in messages
        for line in message.event.derived(lines_of_summary if message.layer == "summary" else notable_lines)
    ]
    lines: dict[str, Line] = {}
    scores: dict[str, float] = {}
    for position, line in enumerate(found):
        lines.pop(line.text, None)
        lines[line.text] = line
        scores[line.text] = line.weight * (1 + position / len(found))
    return lines, scores


def _take(ranked: list[Line], room: int, chosen: set[str]) -> int:
    used = 0
    for line in ranked:
        if used + line.tokens <= room and line.text not in chosen:
            chosen.add(line.text)
            used += line.tokens
    return used


def _other_names(job: SummaryJob, body: str, room: int) -> list[str]:
    """The best names that neither the summary's lines nor the view hold, within `room`."""
    shown = set().union(*(message.event.derived(names_of) for message in job.background))
    names = []
    for name in _ranked_names(job.messages):
        if room <= 1:
            break
        if name not in shown and (size := name_tokens(name)) <= room and name not in body:
            names.append(name)
            room -= size
    return names


def _ranked_names(messages: Sequence[Message]) -> list[str]:
    """First those used often and lately, by the people and the agent rather than by tools."""
    scores: dict[str, float] = {}
    for position, message in enumerate(messages):
        weight = NAME_WEIGHTS.get(message.layer, 1.0) * (1 + 2 * position / len(messages))
        for name in message.event.derived(names_of):
            scores[name] = scores.get(name, 0.0) + weight
    return sorted(scores, key=scores.__getitem__, reverse=True)
