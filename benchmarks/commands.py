"""Times every command on small and large inputs, and how `run` grows: `python -m benchmarks.commands [PART]...`

The parts are `help`, `commands`, `growth` and `everything`; the last takes minutes, and runs only when named.
`$PPE_EVAL_PROGRAM` names another installation's `ppe-eval` to time.
"""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from benchmarks.split import SHARED, real_logs
from ppe_eval import importers
from ppe_eval.trace.events import Event
from ppe_eval.trace.native import write_trace
from ppe_eval.trace.session import Trace

PPE_EVAL = os.environ.get("PPE_EVAL_PROGRAM") or str(Path(sys.executable).with_name("ppe-eval"))
EXAMPLE_PACKAGE = Path(__file__).parents[1] / "examples/gate/changelog"
GROWTH_RUN = ["run", "--suite", "constraints", "--suite", "next-action", "--jobs", "1"]


@dataclass(frozen=True)
class Timing:
    wall: float
    cpu: float  # with its worker processes
    megabytes: float  # the peak of its largest process


def timed(*command: object) -> Timing:
    """It leaves output.txt and errors.txt in the working folder."""
    started = time.perf_counter()
    with open("output.txt", "w") as output, open("errors.txt", "w") as errors:
        process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=errors)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed:\n{Path('errors.txt').read_text()}")
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return Timing(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, megabytes)


def row(label: str, timing: Timing) -> Timing:
    print(f"{label:<58} {timing.wall:8.2f} s {timing.cpu:8.2f} CPU s {timing.megabytes:6.0f} MB", flush=True)
    return timing


def help_against_inspect() -> None:
    peer = shutil.which("inspect", path=Path(sys.executable).parent) or sys.exit("the peer is missing: install `bench`")
    ours, theirs = (
        row(f"{Path(program).name} --help, best of 5", min((timed(program, "--help") for _ in range(5)), key=_cpu))
        for program in (PPE_EVAL, peer)
    )
    print(f"{theirs.cpu / ours.cpu:.1f}x as fast in CPU time")


def _cpu(timing: Timing) -> float:
    return timing.cpu


def every_command() -> None:
    """Each runs twice: in a new HOME, and then with whatever that run cached there."""
    timed(PPE_EVAL, "--help")
    known = Path("output.txt").read_text().split()
    print("| Command | Cold, CPU s | Warm, CPU s | Warm, seconds | Peak MB |\n|---|--:|--:|--:|--:|")
    with socket.create_server(("127.0.0.1", 0)) as unused_provider:
        for label, arguments in _commands(f"http://127.0.0.1:{unused_provider.getsockname()[1]}").items():
            if arguments[0] in known:
                os.environ["HOME"] = mkdtemp(dir=Path.cwd())
                cold, warm = timed(PPE_EVAL, *arguments), timed(PPE_EVAL, *arguments)
                figures = f"{cold.cpu:.2f} | {warm.cpu:.2f} | {warm.wall:.2f} | {warm.megabytes:.0f}"
                print(f"| {label} | {figures} |", flush=True)


def _commands(upstream: str) -> dict[str, list[object]]:
    by_size = sorted(real_logs("held-out"), key=lambda log: log.stat().st_size)
    small, large = next(log for log in by_size if not importers.load(log)[0].is_subagent), by_size[-1]
    logs = [SHARED / "logs/claude-code", SHARED / "logs/codex"]
    traces = [word for folder in logs for word in ("--traces", folder)]
    gate = ["gate", EXAMPLE_PACKAGE, "--static"]
    return {
        "`list`": ["list"],
        "`stats 8/10 3/10`": ["stats", "8/10", "3/10"],
        "`wrap -- true`: the proxy starts and stops": ["wrap", "--upstream", upstream, "--", "true"],
        "`gate --static`": gate,
        "`gate --static`, with the largest log as history": [*gate, "--history", large],
        **{f"`{name}`, a small log": [name, small] for name in ("rules", "show", "import", "audit")},
        **{f"`{name}`, the largest log": [name, large] for name in ("rules", "show")},
        **{f"`{name}`, all logs": [name, *logs] for name in ("import", "audit")},
        "`run --suite constraints`, the samples": ["run", "--suite", "constraints", "--out", "samples"],
        "`run --suite constraints`, a small log": ["run", "--suite", "constraints", "--traces", small],
        "`run --suite next-action`, all logs": ["run", "--suite", "next-action", *traces, "--out", "real"],
        "`report`, of the samples": ["report", "samples"],
        "`report`, of all logs": ["report", "real"],
        "`recommend --sessions 10`, all logs": ["recommend", "--sessions", 10, *traces],
    }


def growth() -> None:
    """Start-up is taken off both sides of each ratio, as it would flatter them."""
    logs = sorted(real_logs("held-out"), key=lambda log: log.stat().st_size)
    ten = [importers.load(log)[0] for log in logs[-10:]]  # long ones, as steps before a first compaction are cheap
    one_step = (Event("user", "Hello."), Event("assistant", "Hello."))
    write_trace(replace(ten[0], events=one_step, compactions=()), Path("tiny/0.jsonl"))
    write_trace(replace(ten[0], events=sum((one.events for one in ten), ()), compactions=()), Path("joined/0.jsonl"))
    for number, trace in enumerate(ten):
        write_trace(trace, Path(f"ten/{number}.jsonl"))
    for number in range(30):
        for folder in ("three", "thirty") if number < 3 else ("thirty",):
            write_trace(_copy(ten[number % 3], number), Path(f"{folder}/{number}.jsonl"))
    timed(PPE_EVAL, *GROWTH_RUN, "--traces", "tiny")
    labels = {"tiny": "start-up", "ten": "ten sessions", "joined": "the ten joined into one"}
    labels |= {"three": "three sessions", "thirty": "ten copies of each of the three"}
    times = {name: row(label, _timed_run(name)) for name, label in labels.items()}
    work = {name: timing.cpu - times["tiny"].cpu for name, timing in times.items()}
    print(f"ten times as long: {10 * work['joined'] / work['ten']:.1f}x the time")
    memory = times["thirty"].megabytes / times["three"].megabytes
    print(f"ten times as many: {work['thirty'] / work['three']:.1f}x the time, {memory:.2f}x the memory")


def _timed_run(folder: str) -> Timing:
    timing = timed(PPE_EVAL, *GROWTH_RUN, "--traces", folder, "--out", f"{folder}-run")
    if skipped := json.loads(Path(f"{folder}-run/results.json").read_text())["skipped_counts"]:
        sys.exit(f"the run left out sessions of {folder}, which would flatter it: {skipped}")
    return timing


def _copy(trace: Trace, number: int) -> Trace:
    """A session that is no fork of the original."""
    events = (replace(event, id=None) for event in trace.events)
    return replace(trace, id=str(number), events=(Event("user", f"Session {number}."), *events), compactions=())


def everything() -> None:
    arguments = ["--suite", "all", "--strategy", "all", "--traces", SHARED / "logs", "--jobs", 2]
    row("every strategy and model-free suite, all logs, 32k", timed(PPE_EVAL, "run", *arguments))


PARTS = {"help": help_against_inspect, "commands": every_command, "growth": growth, "everything": everything}

if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        os.environ["HOME"] = scratch
        os.environ.pop("XDG_CACHE_HOME", None)
        os.chdir(scratch)
        for part in sys.argv[1:] or ["help", "commands", "growth"]:
            PARTS[part]()
