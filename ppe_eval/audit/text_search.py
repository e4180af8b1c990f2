"""`--find`: where something was said, and what each later compaction made of it."""

import re

from ppe_eval.audit.compactions import Handover
from ppe_eval.audit.results import Carried, Mention, TextSearch
from ppe_eval.audit.timeline import Timeline
from ppe_eval.base.redact import redact
from ppe_eval.text.survival import survival

MENTIONS_SHOWN = 8
AROUND = 100  # characters on each side of a match


def search(line: Timeline, query: str) -> TextSearch | None:
    """Case and spacing are ignored, and what the user typed is also matched in other words."""
    pattern = re.compile(r"\s+".join(map(re.escape, query.split())), re.IGNORECASE)
    reworded = {n: survival(query, event.text)[1] for n, event in enumerate(line.events) if event.is_human}
    hits = [n for n, event in enumerate(line.events) if reworded.get(n) or pattern.search(event.plain_text)]
    compactions = list(enumerate(line.compactions.values(), 1))
    summaries = [(one.index, match) for _, one in compactions if (match := pattern.search(one.summary or ""))]
    if not (hits or summaries):
        return None
    shown = sorted(sorted(hits, key=lambda n: not line.events[n].is_human)[:MENTIONS_SHOWN])
    mentions = [_mention(line, n, pattern, reworded.get(n, "")) for n in shown]
    for index, match in summaries[: MENTIONS_SHOWN - len(shown)]:
        mentions.append(Mention(turn=line.turn(index - 1), step=line.step(index), by="summary", excerpt=_around(match)))
    first = min([*hits[:1], *(index - 1 for index, _ in summaries)])
    later = {n: one for n, one in compactions if one.index > first}
    return TextSearch(
        total=len(hits) + len(summaries),
        mentions=sorted(mentions, key=lambda mention: mention.step),
        fates={n: _fate(Handover(line, one), query, pattern, line.turn(one.index - 1)) for n, one in later.items()},
    )


def _fate(handover: Handover, query: str, pattern: re.Pattern[str], turn: int) -> Carried:
    """The text may be only a piece of a rule, so it counts wherever it stands, even after a "never"."""
    if pattern.search(handover.text):
        return Carried(text=query, turn=turn, fate="verbatim")
    return handover.fate_of(query, turn)


def _mention(line: Timeline, position: int, pattern: re.Pattern[str], reworded: str) -> Mention:
    event = line.events[position]
    text = redact(event.plain_text)
    match = pattern.search(text)
    excerpt = _around(match) if match else reworded
    by = "user" if event.is_human else {"assistant": "assistant", "tool": "tool output"}.get(event.role, "harness")
    return Mention(turn=line.turn(position), step=line.step(position) - (event.role == "tool"), by=by, excerpt=excerpt)


def _around(match: re.Match[str]) -> str:
    start, end = max(0, match.start() - AROUND), match.end() + AROUND
    return "…" * bool(start) + match.string[start:end] + "…" * (end < len(match.string))
