"""The history as `ppe` keeps it: an entry for each thing that was said, and one for each tool call.

An entry has an allowance of characters, which only ever shrinks. What it cannot hold can be recalled by its ref.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from ppe_eval.trace.prompt import ref_tag

Span = tuple[int, int]
GAP = "[…]"
MADE, FAILED = "made", "failed"  # how a call ended
UNLIMITED = 1e9
SHORTEST_PROSE = 160  # characters; less of a reply or a report tells nothing
SHORTEST_OUTPUT = 60  # output this short is always kept
SHORTEST_EXTRACT = 120
WHOLE_OUTPUT = 2.5  # output is far more use whole than cut
SHORTEST_LINE = 30  # a call whose allowance falls below this loses its line too
LABEL = 110  # characters of a call's arguments that its line always shows
WHOLE = 1.25  # a text that is this little over its allowance is not worth cutting
MESSAGE_FRAME_TOKENS = 5
CUT_TOKENS = 12
LINE_TOKENS = 11
CARRIER_TOKENS = 42
SEARCH_STEPS = 8


@dataclass(eq=False)
class Said:
    """Text from the user, the agent or the harness. Narration is what the agent says beside a tool call."""

    kind: Literal["typed", "reply", "narration", "summary", "report", "standing"]
    ref: int
    step: int
    length: int
    tokens: int
    allowance: float
    weight: float = 1.0
    spans: list[Span] = field(default_factory=list)  # these stay, whatever the allowance
    subject: str = ""  # of standing context: a later entry on the same subject replaces it
    summary: str = ""
    is_aside: bool = False  # typed in answer to a tool call

    @property
    def is_whole(self) -> bool:
        return self.length <= self.allowance * WHOLE

    @property
    def is_gone(self) -> bool:
        if not self.length:  # it held only media, or a block that we cannot read
            return not self.subject
        return not (self.is_whole or self.spans or self.allowance >= SHORTEST_PROSE)

    def size(self, allowance: float) -> float:
        """About how many tokens it takes."""
        if self.length <= allowance * WHOLE:
            return self.tokens + MESSAGE_FRAME_TOKENS
        kept = allowance if allowance >= SHORTEST_PROSE else 0
        for start, end in self.spans:
            kept += end - start
        return kept and min(kept / self.length, 1) * self.tokens + MESSAGE_FRAME_TOKENS + CUT_TOKENS

    def kept_spans(self, text: str) -> list[Span]:
        if self.is_whole:
            return [(0, len(text))]
        return merged(text, [*self.spans, *ends_of(text, self.allowance * (self.allowance >= SHORTEST_PROSE))])

    def shown(self, text: str) -> str:
        return text if self.is_whole else joined(text, self.kept_spans(text), f"[… the whole is {ref_tag(self.ref)}]")


@dataclass(eq=False)
class Done:
    """A tool call: what was sent, how it ended, and the part of its output that is worth keeping."""

    ref: int  # of the reply that made the call
    step: int
    number: int  # among that reply's calls
    given_id: str
    call_id: str  # the same, unless it was in use already
    tool: str
    shown_ref: int  # the event that holds most of it
    sent: str = ""
    path: str = ""
    ending: str = "no result"
    output: str = ""
    trouble: list[Span] = field(default_factory=list)  # the lines of the output that say what went wrong
    is_carrier: bool = False  # it follows a message, so it is written out as a real call
    result_ref: int | None = None
    density: float = 0.3  # tokens for each character
    allowance: float = UNLIMITED
    weight: float = 1.0
    sent_share: float = 1.0  # this and the next multiply the allowance
    output_share: float = 1.0
    subject: str = ""

    @property
    def is_gone(self) -> bool:
        return self.allowance < SHORTEST_LINE

    def size(self, allowance: float) -> float:
        if allowance < SHORTEST_LINE:
            return 0
        output, room = len(self.output), allowance * self.output_share
        if output > SHORTEST_OUTPUT and output > room * WHOLE_OUTPUT:
            output = (
                int(room)
                if room >= SHORTEST_EXTRACT
                else self.trouble[0][1] - self.trouble[0][0]
                if self.trouble
                else 0
            )
        frame = CARRIER_TOKENS if self.is_carrier else LINE_TOKENS
        return frame + (min(len(self.sent), LABEL + allowance * self.sent_share) + output) * self.density

    @property
    def sent_allowance(self) -> float:
        return LABEL + self.allowance * self.sent_share

    @property
    def shown_output(self) -> str:
        """All of it, or else what went wrong, and as room allows its first and last lines."""
        room = self.allowance * self.output_share
        if len(self.output) <= max(SHORTEST_OUTPUT, room * WHOLE_OUTPUT):
            return self.output
        spans: list[Span] = []
        for start, end in self.trouble:
            if not spans or end - start <= room:
                spans.append((start, end))
                room -= end - start
        if room >= SHORTEST_EXTRACT:
            spans += _end_lines(self.output, int(room))
        return joined(self.output, merged(self.output, spans), GAP) if spans else ""


Entry = Said | Done


def size_of(entries: Sequence[Entry]) -> float:
    return sum([entry.size(entry.allowance) for entry in entries])


def shrink_to_fit(entries: Sequence[Entry], tokens: float, weight_of: Callable[[Entry], float], most: float) -> float:
    """Lower each allowance to its weight times one scale, the largest up to `most` at which they fit. Returns it."""
    weighted = [(entry.size, entry.allowance, weight_of(entry)) for entry in entries]

    def fits(scale: float) -> bool:
        return sum([size(min(allowance, scale * weight)) for size, allowance, weight in weighted]) <= tokens

    low, high = 1.0, most
    if fits(most):
        low = most
    else:
        for _ in range(SEARCH_STEPS):
            middle = (low * high) ** 0.5
            low, high = (middle, high) if fits(middle) else (low, middle)
    for entry, (_, allowance, weight) in zip(entries, weighted, strict=True):
        entry.allowance = min(allowance, low * weight)
    return low


def abridged(text: str, characters: float) -> str:
    return text if len(text) <= characters * WHOLE else joined(text, ends_of(text, characters), GAP)


def _end_lines(output: str, characters: int) -> list[Span]:
    """The first and the last lines, whole. Parts of lines are kept only where there is room for them to make sense."""
    start = output.find("\n", len(output) - characters // 2 - 1) + 1 or len(output)
    end = max(output.rfind("\n", 0, characters - (len(output) - start) + 1), 0)
    if characters >= 2 * SHORTEST_PROSE and end + len(output) - start < characters // 2:
        return ends_of(output, characters)
    return [(first, last) for first, last in ((0, end), (start, len(output))) if first < last]


def ends_of(text: str, characters: float) -> list[Span]:
    """The start and the end of a text, which most often say what it is and how it came out. Cut between words."""
    if not characters:
        return []
    end, start = int(characters * 0.6), len(text) - int(characters * 0.4)
    for boundary in ("\n", ". ", " "):
        if (found := text.rfind(boundary, end // 2, end + 1)) > 0:
            end = found + len(boundary) - 1
            break
    for boundary in ("\n", ". ", " "):
        if (found := text.find(boundary, start - 1, (start + len(text)) // 2)) > 0:
            start = found + len(boundary)
            break
    return [(0, end), (start, len(text))]


def merged(text: str, spans: list[Span]) -> list[Span]:
    """In order, and joined where they overlap or only a list marker parts them."""
    result: list[Span] = []
    for start, end in sorted(spans):
        if result and (start <= result[-1][1] or len(text[result[-1][1] : start].strip()) < len(GAP) * 2):
            result[-1] = result[-1][0], max(end, result[-1][1])
        else:
            result.append((start, end))
    return result


def joined(text: str, spans: list[Span], marker: str) -> str:
    """The spans, with `marker` at the first gap and a short one at each other."""
    parts, position = [], 0
    for start, end in [*spans, (len(text), len(text))]:
        if (gap := text[position:start]).strip():
            space = "\n" if "\n" in gap else " "
            parts.append(f"{space}{marker}{space}")
            marker = GAP
        parts.append(text[start:end])
        position = end
    return "".join(parts).strip()
