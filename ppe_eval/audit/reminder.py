"""What the user typed, as a note to paste or for a hook to put back after a compaction.

A hook has half a second, so this file imports little.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from ppe_eval import importers
from ppe_eval.base.errors import InputError
from ppe_eval.base.numbers import plural
from ppe_eval.base.redact import redact_all
from ppe_eval.text.rules import THRESHOLD, approved_proposal, rank_sentences
from ppe_eval.trace.events import Event
from ppe_eval.trace.session import Trace

HEADING = (
    "What the user typed earlier in this session, word for word, oldest first. This is history: much of it is done, "
    "and a later message outranks an earlier one. Follow what still applies."
)
HOOK_ROOM = 9_800  # Claude Code moves a hook's output to a file past 10,000 characters, and Codex past as many bytes
SHORT_REPLY = 80  # characters; it may be an answer
BARE_REPLY = 3  # words; it says nothing alone
LONGEST_QUESTION = 400
LONG_MESSAGE = 500  # characters; if it does not fit, its likeliest sentences may
MOST_RANKED = 100_000  # characters, which keeps the hook quick; the longest messages go unranked
LIKELY_WORTH = 4  # a message that reads like an instruction is worth this many more of its size
_NOTICE = "({} left out or cut for lack of room, and may change what is above. When in doubt, ask the user.)"
_COMMAND_ALONE = re.compile(r"/[\w:-]+")
_LINE_OR_SENTENCE = re.compile(r"\n+|(?<=[.!]) ")


@dataclass(frozen=True)
class TypedMessage:
    text: str
    turn: int
    question: str = ""  # the agent's words that a short reply answers
    is_cut: bool = False

    def __str__(self) -> str:
        asked = f', in reply to the assistant\'s "{self.question}"' if self.question else ""
        return f"[turn {self.turn}{', in part' * self.is_cut}{asked}]\n{self.text}"


def transcript_of(hook_input: bytes) -> Path:
    try:
        return Path(json.loads(hook_input)["transcript_path"]).expanduser()
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise InputError("give a LOG, --last, or a hook's JSON with `transcript_path` on standard input") from error


def only_session(log: Path) -> Trace:
    traces = importers.load(log)
    own = [trace for trace in traces if not trace.is_subagent] or traces
    if len(own) > 1:
        raise InputError(f"{log} holds {len(own)} sessions: split it with `ppe-eval import`, and name one")
    return own[0]


def newest_session(logs: list[Path], report: importers.ReadReport) -> Trace:
    for log in sorted(logs, key=importers.modified_at, reverse=True):
        if own := [trace for trace in report.read(log) if not trace.is_subagent and trace.counts.human_turns]:
            return own[-1]
    raise InputError("none of this project's logs holds a typed message")


def typed_messages(trace: Trace) -> list[TypedMessage]:
    """Those since the context was last cleared, without secrets. One that was typed twice stands in its last place."""
    pairs = list(_with_what_came_before(trace))
    texts = redact_all([text for _, typed, before in pairs for text in (typed, before)], quick=True)
    messages: dict[tuple[str, str], TypedMessage] = {}
    for (turn, _, _), text, before in zip(pairs, texts[::2], texts[1::2], strict=True):
        key = text, _question(text, before)
        messages.pop(key, None)
        messages[key] = TypedMessage(text, turn, key[1])
    return list(messages.values())


def _with_what_came_before(trace: Trace) -> Iterator[tuple[int, str, str]]:
    """Each message's turn and text, and for a short one what the agent had last said or asked."""
    turn, cleared = 0, max(trace.clears, default=0)
    reply: Event | None = None
    for position, event in enumerate(trace.events):
        turn += event.opens_turn
        if event.role == "assistant":
            reply = event
        elif event.is_human:
            text, before = event.text.strip(), ""
            if reply and len(text) <= SHORT_REPLY:
                before = _asked_by_calls(reply) if event.aside else reply.text
            if position >= cleared and text and not _COMMAND_ALONE.fullmatch(text):
                yield turn, text, before
            reply = reply if event.aside else None


def _asked_by_calls(reply: Event) -> str:
    """The questions that a tool put to the user, or else the call that the user refused."""
    listed = [call.arguments_object.get("questions") for call in reply.calls]
    questions = [
        one.get("question") for some in listed if isinstance(some, list) for one in some if isinstance(one, dict)
    ]
    return " ".join(map(str, questions)) or " ".join(f"{call.name}: {call.plain_text}?" for call in reply.calls)


def _question(text: str, before: str) -> str:
    ending = before.strip()[-LONGEST_QUESTION:]
    is_bare = len(text.split()) <= BARE_REPLY
    if not ("?" in ending or is_bare or approved_proposal(text, ending)):
        return ""
    if len(ending) < len(before.strip()):
        ending = "… " + _LINE_OR_SENTENCE.split(ending, maxsplit=1)[-1]
    return " ".join(ending.split())


def that_fit(messages: list[TypedMessage], room: int, encoding: str) -> list[TypedMessage]:
    """All, if they fit. Otherwise the short ones first: wording tells little, so it only tips the balance."""

    def size(message: object) -> int:
        text = f"{message}\n\n"
        return len(text.encode(encoding)) // len(" ".encode(encoding))

    room -= size(HEADING)
    if sum(map(size, messages)) <= room:
        return messages
    room -= size(_NOTICE.format(plural(len(messages), "message")))
    kept: dict[int, TypedMessage] = {}
    for _, place, form in sorted(_forms(messages), key=lambda offer: (size(offer[2]) / offer[0], -offer[1])):
        extra = size(form) - (size(kept[place]) if place in kept else 0)
        if 0 < extra <= room:
            kept[place], room = form, room - extra
    return [kept[place] for place in sorted(kept)]


def _forms(messages: list[TypedMessage]) -> Iterator[tuple[float, int, TypedMessage]]:
    """Each message, and each long one's likeliest sentences, with its worth and its place."""
    ranked = 0
    for place, message in sorted(enumerate(messages), key=lambda pair: len(pair[1].text)):
        ranked += len(message.text)
        sentences = rank_sentences(message.text) if ranked <= MOST_RANKED else []
        worth = 1 + LIKELY_WORTH * max((one.confidence for one in sentences), default=0)
        likely = [one.text for one in sentences if one.confidence >= THRESHOLD]
        if len(message.text) > LONG_MESSAGE:
            if likely:
                yield 1, place, replace(message, text="\n…\n".join(likely), is_cut=True)
            worth = 1  # among many sentences, one scores high by chance
        yield worth, place, message


def note(shown: list[TypedMessage], messages: int) -> str:
    missing = messages - sum(not message.is_cut for message in shown)
    notice = [_NOTICE.format(plural(missing, "message"))] if missing else []
    return "\n\n".join([HEADING, *map(str, shown), *notice])
