"""Checks every strategy's requests against the providers' rules, in all three formats.

python -m benchmarks.valid_requests LOGS... [--budget 32000] [--jobs N]

A request on either side of a compaction is checked whole, as are the first and the last. One in between is the start
of such a request, so only its end is new: it is checked from its last step on.
"""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, pairwise
from pathlib import Path

import click

from ppe_eval import Engine, importers, strategies, wire
from ppe_eval.base.errors import InputError
from ppe_eval.jobs.workers import open_workers
from ppe_eval.trace.prompt import Prompt
from ppe_eval.trace.session import Trace


def requests(trace: Trace, spec: str, budget: int) -> Iterator[Prompt]:
    engine = Engine(spec, budget=budget, system="You are a coding agent.")
    for event in trace.events:
        if event.role == "assistant":
            yield engine.prompt()
        engine.add(event)
    yield engine.prompt()


def continues(later: Prompt | None, earlier: Prompt | None) -> bool:
    if later is None or earlier is None or (later.system, later.tools) != (earlier.system, earlier.tools):
        return False
    return later.messages[: len(earlier.messages)] == earlier.messages


def from_last_step(prompt: Prompt) -> Prompt:
    start = len(prompt.messages) - 1
    while start > 0 and prompt.messages[start].event.role != "assistant":
        start -= 1
    return replace(prompt, messages=prompt.messages[start:], tools=(), breakpoints=())


def check(trace: Trace, spec: str, budget: int) -> tuple[Counter[str], list[str]]:
    """How many requests were checked, and their faults."""
    counts, faults = Counter[str](), []
    before = None
    for prompt, after in pairwise(chain(requests(trace, spec, budget), [None])):
        is_whole = not (continues(prompt, before) and continues(after, prompt))
        checked, before = prompt if is_whole else from_last_step(prompt), prompt
        counts["whole" if is_whole else "from_the_last_step"] += len(wire.FORMATS)
        for format in wire.FORMATS:
            found = wire.validate(wire.render(checked, format), format)
            faults += [f"{trace.source}, {spec}, {format}: {fault}" for fault in found]
    return counts, faults


def check_log(budget: int, path: Path) -> list[tuple[Counter[str], list[str]]]:
    try:
        traces = importers.load(path)
    except InputError:
        return []
    return [check(trace, spec, budget) for trace in traces for spec in strategies.built_in_names()]


@click.command(help=__doc__)
@click.argument("paths", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--budget", default=32_000)
@click.option("--jobs", type=int)
def main(paths: tuple[Path, ...], budget: int, jobs: int | None) -> None:
    with open_workers(jobs) as workers:
        logs = list(workers.map(partial(check_log, budget), importers.find_logs(list(paths))))
    faults = [fault for log in logs for _, found in log for fault in found]
    summary = {
        "logs": sum(map(bool, logs)),
        "unread_files": logs.count([]),
        "strategies": len(strategies.built_in_names()),
        "requests": sum((counts for log in logs for counts, _ in log), Counter()),
        "faults": len(faults),
        "first_faults": faults[:20],
    }
    click.echo(json.dumps(summary, indent=2))
    raise SystemExit(bool(faults))


if __name__ == "__main__":
    main()
