"""Standing rules: exact spans of what a person typed, and the note that carries them past a compaction."""

from collections.abc import Container, Iterable
from dataclasses import dataclass

from ppe_eval.trace.tokens import count_tokens

HEADING = "Standing rules from the user, word for word, oldest first. A later rule outranks an earlier one."
_NOTICE = "({} more did not fit here. Ask the user, or search the history, before assuming there is no rule.)"


@dataclass(frozen=True)
class Pin:
    text: str
    ref: int | None  # the message it was typed in; None when the host pinned it
    turn: int
    proposal: str = ""  # what the assistant had proposed, when `text` is a person's approval of it
    confidence: float = 1.0  # when room runs out, the least certain go first
    proposal_ref: int | None = None
    in_setting: str = ""  # `text` with the sentences beside it, which often give its subject or its reason

    def is_among(self, shown: Container[int | None]) -> bool:
        """Whether the messages that make up the rule are all `shown`. A "yes" needs its proposal."""
        return self.ref is not None and self.ref in shown and (not self.proposal or self.proposal_ref in shown)

    @property
    def line(self) -> str:
        return self._line(self.text)

    @property
    def full_line(self) -> str:
        return self._line(self.in_setting or self.text)

    def _line(self, text: str) -> str:
        place = "" if self.ref is None else f"(turn {self.turn}) "
        approved = f"\n  [in reply to the assistant's: {self.proposal}]" if self.proposal else ""
        return f"- {place}{text}{approved}"


class Pins:
    def __init__(self, pins: Iterable[Pin] = ()) -> None:
        self._sizes: dict[Pin, tuple[int, int]] = {}  # oldest first: each one's tokens, and its setting's
        self.left_out: list[Pin] = []  # what the latest note had no room for
        for pin in pins:
            self.add(pin)

    @property
    def all(self) -> list[Pin]:
        return list(self._sizes)

    def add(self, pin: Pin) -> None:
        """Add a rule. One that is said again moves to the end, where it outranks what came between."""
        same = [old for old in self._sizes if (old.text, old.proposal) == (pin.text, pin.proposal)]
        if any(old.ref is None for old in same):
            return
        for old in same:
            del self._sizes[old]
        size = count_tokens(pin.line)
        self._sizes[pin] = size + 1, count_tokens(pin.full_line) - size if pin.in_setting else 0

    def remove(self, text: str) -> bool:
        before = len(self._sizes)
        self._sizes = {pin: size for pin, size in self._sizes.items() if pin.text != text}
        return len(self._sizes) < before

    @property
    def tokens(self) -> int:
        return sum(map(sum, self._sizes.values()))

    @property
    def host_tokens(self) -> int:
        """The room that the host's pins need. They are never left out."""
        sizes = [size for pin, (size, _) in self._sizes.items() if pin.ref is None]
        return sum(sizes) + _frame_tokens() if sizes else 0

    def note(self, room: int, shown: Container[int | None] = ()) -> str:
        """The note of at most `room` tokens, without the pins whose message (by ref) is `shown` elsewhere."""
        due = [pin for pin in self._sizes if not pin.is_among(shown)]
        self.left_out = []
        if not due:
            return ""
        room -= _frame_tokens()
        kept: dict[Pin, str] = {}
        for pin in sorted(due, key=lambda pin: (pin.ref is not None, -pin.confidence, -(pin.ref or 0))):
            if pin.ref is None or self._sizes[pin][0] <= room:
                kept[pin] = pin.line
                room -= self._sizes[pin][0]
        for pin in sorted(kept, key=lambda pin: self._sizes[pin][1]):
            if 0 < self._sizes[pin][1] <= room:
                kept[pin] = pin.full_line
                room -= self._sizes[pin][1]
        self.left_out = [pin for pin in due if pin not in kept]
        notice = [_NOTICE.format(len(self.left_out))] if self.left_out else []
        return "\n".join([HEADING, *(kept[pin] for pin in due if pin in kept), *notice])


def _frame_tokens() -> int:
    return count_tokens(HEADING + _NOTICE) + 8
