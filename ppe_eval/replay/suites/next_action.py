"""The `next-action` suite: is what the recorded agent took from its history still in the request?"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import filterfalse, repeat
from operator import contains
from random import Random
from typing import ClassVar

from ppe_eval.replay.probes import Found, Probe, ProbedRequest, Script, Suite
from ppe_eval.replay.suites.needs import Lines, bare_lines, names_in, names_needed, quotes_needed, runs_in
from ppe_eval.replay.suites.reloads import ReloadChecker
from ppe_eval.trace.events import Event
from ppe_eval.trace.session import Trace

Need = str | Lines
Reader = Callable[[str], frozenset[Need]]


class NextActionSuite(Suite):
    planted: ClassVar[bool] = False
    follows_actions: ClassVar[bool] = True

    def plant(self, trace: Trace, random: Random) -> Iterator[Script]:
        reloads = ReloadChecker(trace.events, trace.cwd)
        yield Script(trace.events, list(_probes(trace.events, trace.cwd)), probes_of_request=reloads.probes)


def _probes(events: Sequence[Event], cwd: str | None) -> Iterator[Probe]:
    quotes = [[runs for call in event.calls for runs in quotes_needed(call)] for event in events]
    names = [dict.fromkeys(name for call in event.calls for name in names_needed(call, cwd)) for event in events]
    read = _reader({run for step in quotes for runs in step for run in runs}, set().union(*names))
    newest: dict[Need, int] = {}  # the latest event that held each need
    for position, event in enumerate(events):
        for number, runs in enumerate(quotes[position], 1):
            if seen := {run: newest[run] for run in runs if run in newest}:
                source = min(seen.values())  # the run seen longest ago is the first to be lost
                text = "\n".join([*(run[0] for run in seen), *next(reversed(seen))[1:]])
                yield Probe(f"quote-{number}", "quote", position, source, text, partial(_all_held, read, seen))
        for number, name in enumerate(names[position], 1):
            if name in newest:
                source = newest[name]
                yield Probe(f"name-{number}", "name", position, source, name, partial(_held, read, name, source))
        newest.update(dict.fromkeys(read(event.plain_text), position))


def _reader(runs: set[Lines], names: set[str]) -> Reader:
    """A function from a text to the session's needs that it holds."""
    quoted_lines = {line for run in runs for line in run}
    known: dict[str, frozenset[Need]] = {}

    def read(text: str) -> frozenset[Need]:
        if text not in known:
            lines = bare_lines(text) if runs else []
            held_runs = () if quoted_lines.isdisjoint(lines) else runs.intersection(runs_in(lines))
            known[text] = frozenset([*held_runs, *names.intersection(names_in(text))])
        return known[text]

    return read


def _held(read: Reader, name: str, source: int, request: ProbedRequest) -> Found:
    is_held = name in read(request.in_place_of(source)) or any(map(contains, request.scan(read), repeat(name)))
    return "verbatim" if is_held else "not found"


def _all_held(read: Reader, sources: dict[Lines, int], request: ProbedRequest) -> Found:
    said = {run: source for run, source in sources.items() if source < request.position}
    missing: set[Need] = {run for run, source in said.items() if run not in read(request.in_place_of(source))}
    if missing:
        missing.difference_update(*filterfalse(missing.isdisjoint, request.scan(read)))
    return "verbatim" if said and not missing else "not found"
