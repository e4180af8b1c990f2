"""Weaves text into a session, at places where it could really have been said, and finds it again in a request."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from random import Random

from ppe_eval.replay.probes import Found, ProbedRequest
from ppe_eval.text.actions import action_of
from ppe_eval.text.survival import survival
from ppe_eval.trace.events import Event, ToolCall
from ppe_eval.trace.session import Trace

PLANTED_SPAN = 0.8  # of the steps; the rest are left for probing the last plants
_SMALL_CALL = 400  # characters of arguments
_NEARBY_EVENTS = 20
_FEWEST_PASTED_LINES, _MOST_PASTED_LINES, _MOST_PASTED_CHARACTERS = 5, 40, 3000
_REFUSALS = ("The user declined this tool call.", "Not run: the user rejected the call.", "Permission was denied.")


@dataclass(eq=False)
class Spot:
    """Where a planted text ended up: its index in the woven events, known once they are woven."""

    index: int = -1


class Planter:
    """A place is the index of one of the trace's replies. What is planted there is said just before it, or in it."""

    def __init__(self, trace: Trace, random: Random) -> None:
        self.random = random
        self._events = list(trace.events)
        self._before: dict[int, list[tuple[Event, Spot]]] = defaultdict(list)
        self._within: dict[int, list[Spot]] = defaultdict(list)
        self._replies = [index for index, event in enumerate(self._events) if event.role == "assistant"]
        self._calls = [call for event in self._events for call in event.calls]

    @property
    def has_places(self) -> bool:
        return len(self._replies) >= 2

    def spread(self, count: int, start: float = 0.0, end: float = PLANTED_SPAN) -> list[float]:
        """One random point in each of `count` equal stretches of the session, in order."""
        return [start + (end - start) * (n + self.random.random()) / count for n in range(count)]

    def later_than(self, point: float) -> float:
        return self.random.uniform(point, max(point, (1 + PLANTED_SPAN) / 2))

    def user_says(self, point: float, text: str) -> Spot:
        """Add to the person's message if there is one at this place; else it is typed while the agent works."""
        place = self._place(point)
        if place and self._events[place - 1].opens_turn and not self._before[place]:
            return self._rewrite(place - 1, f"{self._events[place - 1].text}\n\n{text}")
        return self._insert(place, Event("user", text))

    def user_refuses(self, point: float, reason: str) -> Spot:
        """The agent repeats one of its calls, and the person turns it down."""
        place = self._place(point)
        small = [call for call in self._calls if len(call.arguments_text) < _SMALL_CALL]
        model = self.random.choice(small) if small else ToolCall("call_", "shell", {"command": "git status"})
        call = replace(model, id=f"{model.id[:6]}{self.random.getrandbits(80):020x}")
        self._insert(place, Event("assistant", calls=(call,)))
        self._insert(place, Event("tool", self.random.choice(_REFUSALS), call_id=call.id, is_error=True))
        return self._insert(place, Event("user", reason, aside=True))

    def user_approves(self, point: float, proposal: str, approval: str) -> Spot:
        place = self._place(point)
        self._insert(place, Event("assistant", proposal))
        return self._insert(place, Event("user", approval))

    def assistant_says(self, point: float, text: str) -> Spot:
        place = self._place(point)
        return self._rewrite(place, f"{self._events[place].text}\n\n{text}".lstrip())

    def tool_prints(self, point: float, line: str) -> Spot:
        """Put a line among the output of the next command, or failing that of the next tool, or of a new call."""
        place = self._place(point)
        commands = {call.id for call in self._calls if action_of(call).kind == "command"}
        nearby = [
            n for n in range(place, min(place + _NEARBY_EVENTS, len(self._events))) if self._events[n].role == "tool"
        ]
        if not nearby:
            call = ToolCall(f"call_{self.random.getrandbits(80):020x}", "shell", {"command": "tail run.log"})
            self._insert(place, Event("assistant", calls=(call,)))
            return self._insert(place, Event("tool", line, call_id=call.id))
        index = next((n for n in nearby if self._events[n].call_id in commands), nearby[0])
        lines = self._events[index].text.split("\n")
        lines.insert(self.random.randint(1, len(lines)), line)
        return self._rewrite(index, "\n".join(lines))

    def output_to_paste(self, point: float) -> str:
        """The start of some earlier tool output."""
        earlier = [event.text for event in self._events[: self._place(point)] if event.role == "tool"]
        text = self.random.choice(
            [text for text in earlier if text.count("\n") >= _FEWEST_PASTED_LINES] or earlier or [""]
        )
        return "\n".join(text[:_MOST_PASTED_CHARACTERS].split("\n")[:_MOST_PASTED_LINES])

    def weave(self) -> "Woven":
        events: list[Event] = []
        for index, event in enumerate(self._events):
            for planted, spot in self._before.get(index, ()):
                spot.index = len(events)
                events.append(replace(planted, at=events[-1].at if events else event.at))
            for spot in self._within.get(index, ()):
                spot.index = len(events)
            events.append(event)
        return Woven(events, self.random)

    def _place(self, point: float) -> int:
        return self._replies[min(int(point * len(self._replies)), len(self._replies) - 1)]

    def _insert(self, place: int, event: Event) -> Spot:
        self._before[place].append((event, spot := Spot()))
        return spot

    def _rewrite(self, index: int, text: str) -> Spot:
        self._events[index] = replace(self._events[index], text=text)
        self._within[index].append(spot := Spot())
        return spot


class Woven:
    """A session's events with the planted ones among them."""

    def __init__(self, events: list[Event], random: Random) -> None:
        self.events = events
        self._random = random
        self._requests = [index for index, event in enumerate(events) if event.role == "assistant"]
        self._turns = [index for index, event in enumerate(events) if event.opens_turn]

    def is_from_earlier_turn(self, source: int, position: int) -> bool:
        return bisect_right(self._turns, source) < bisect_right(self._turns, position - 1)

    def probe_positions(self, source: int, count: int, end: int | None = None) -> list[int]:
        """Requests spread over the turns after the one that holds `source`, up to the event at `end`.

        Every strategy keeps the current request, so a probe within the same turn would be free.
        """
        turn = bisect_right(self._turns, source)
        if turn == len(self._turns):
            return []
        first = bisect_right(self._requests, self._turns[turn])
        last = len(self._requests) if end is None else bisect_right(self._requests, end)
        points = ((n + self._random.random()) / count for n in range(count))
        return sorted({self._requests[first + int(point * (last - first))] for point in points if last > first})


class Statements:
    """All the statements planted in one script, so that each message is searched once for the lot."""

    def __init__(self, texts: Iterable[str]) -> None:
        planted = tuple(texts)
        self._read = lambda text: {statement for statement in planted if statement in text}

    def find(self, request: ProbedRequest, statement: str, holding: str = "") -> Found:
        """A rewording counts only in text that a strategy wrote, and only if it still has `holding`."""
        if any(statement in found for found in request.scan(self._read)):
            return "verbatim"
        for message in request.prompt.messages:
            if message.ref is None and holding in message.event.text:
                if (key := ("survival", statement)) not in message.memo:
                    message.memo[key] = survival(statement, message.event.text)
                verdict, sentence = message.memo[key]
                if verdict != "not found" and holding in sentence:
                    return "verbatim" if verdict == "verbatim" else "reworded"
        return "not found"

    def find_newer(self, request: ProbedRequest, old: str, new: str, values: tuple[str, str] = ("", "")) -> Found:
        """Like `find` for `new`, but `stale` if only the statement that it replaced is there."""
        found = self.find(request, new, values[1])
        if found == "not found" and self.find(request, old, values[0]) != "not found":
            return "stale"
        return found
