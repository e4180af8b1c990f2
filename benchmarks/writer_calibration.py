"""Sets the stand-in writer beside real summaries: `python -m benchmarks.writer_calibration [tuning|held-out|all]`.

At each real compaction with a readable summary, the stand-in gets the same history and the same length. In later
rounds it starts from its own last summary, as the real writer did.
"""

import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from benchmarks.split import real_logs
from ppe_eval import importers
from ppe_eval.context.protocols import SummaryJob
from ppe_eval.context.view import Group
from ppe_eval.context.writers.extractive import ExtractiveWriter
from ppe_eval.replay.corpus import stretches
from ppe_eval.replay.suites.needs import names_in, names_needed
from ppe_eval.text.survival import survival
from ppe_eval.trace.events import Event
from ppe_eval.trace.prompt import Message
from ppe_eval.trace.session import Trace
from ppe_eval.trace.tokens import count_tokens

NEXT_STEPS = 30
SHORT_MESSAGE = range(20, 601)  # characters; "yes" and "go on" would be found anywhere
MEASURES = {"user messages, verbatim": "messages", "user messages, also reworded": "messages", "names": "needed"}


def calibrate(half: str = "all") -> dict[str, Counter]:
    """Counts by round (`first`, `later`): the totals, and what each writer kept under (writer, measure)."""
    counts: dict[str, Counter] = defaultdict(Counter)
    traces = (trace for log in real_logs(half) for trace in importers.load(log) if not trace.is_subagent)
    seen = set()  # a fork repeats its parent's summaries
    for part in (part for trace in traces for part in stretches(trace)):
        for number, (index, summaries) in enumerate(_summaries(part)):
            if summaries["real"] not in seen:
                seen.add(summaries["real"])
                _count(counts["later" if number else "first"], part, index, summaries)
    return counts


def _summaries(trace: Trace) -> Iterator[tuple[int, dict[str, str]]]:
    carried, start = (), 0
    for compaction in trace.compactions:
        if not compaction.summary:
            return
        messages = [*carried, *map(_message, trace.events[start : compaction.index])]
        ours = ExtractiveWriter().write(SummaryJob(messages, (), count_tokens(compaction.summary)))
        carried, start = Group.note(ours, "summary").messages, compaction.index
        yield compaction.index, {"real": compaction.summary, "stand-in": ours}


def _message(event: Event) -> Message:
    return Message(event, "injected" if event.role in ("user", "system") and not event.is_human else event.role)


def _count(counts: Counter, trace: Trace, index: int, summaries: dict[str, str]) -> None:
    before = trace.events[:index]
    typed = {event.text for event in before if event.is_human and len(event.text) in SHORT_MESSAGE}
    known = {name for event in before for name in names_in(event.plain_text)}
    needed = known & _names_used(trace.events[index:], trace.cwd)
    counts.update(summaries=1, messages=len(typed), needed=len(needed))
    for writer, summary in summaries.items():
        verdicts = Counter(survival(text, summary)[0] for text in typed)
        counts[writer, "user messages, verbatim"] += verdicts["verbatim"]
        counts[writer, "user messages, also reworded"] += verdicts["verbatim"] + verdicts["reworded"]
        counts[writer, "names"] += len(needed.intersection(names_in(summary)))


def _names_used(events: Sequence[Event], cwd: str | None) -> set[str]:
    replies = [event for event in events if event.role == "assistant"][:NEXT_STEPS]
    return {name for reply in replies for call in reply.calls for name in names_needed(call, cwd)}


def main() -> None:
    print("| Round | Summaries | Kept | Of | Real | Stand-in |\n|---|--:|---|--:|--:|--:|")
    for name, counts in calibrate(*sys.argv[1:]).items():
        for measure, total in MEASURES.items():
            real, ours = (counts[writer, measure] / max(counts[total], 1) for writer in ("real", "stand-in"))
            print(f"| {name} | {counts['summaries']} | {measure} | {counts[total]} | {real:.0%} | {ours:.0%} |")


if __name__ == "__main__":
    main()
