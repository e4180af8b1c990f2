"""Whether a step costs the same late in a session as early, and whether memory stays bounded with a store.

python -m benchmarks.engine_scaling [STRATEGY]...

The same 1,000 real steps are played ten times over, so that each thousand is the same work. File names and other
identifiers get the lap's number, so that what a strategy remembers has cause to grow.
"""

import json
import re
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from benchmarks.stream import SYSTEM, real_steps
from ppe_eval import Engine

LAP, LAPS = 1000, 10
_FRESH = re.compile(r"(?<=[a-z])(?=\.(?:go|ts|py|md)\b)|(?<=call_)(?=\d)")


def write_laps(path):
    lines = [json.dumps(messages) for messages in real_steps(LAP)]
    with path.open("w") as file:
        file.writelines(f"{_FRESH.sub(str(lap), line)}\n" for lap in range(LAPS) for line in lines)


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def measure(strategy, steps, store):
    seconds, memory = [0.0] * LAPS, [0.0] * LAPS
    with Engine(strategy, system=SYSTEM, store=store) as engine, steps.open() as lines:
        for step, messages in enumerate(map(json.loads, lines)):
            start = time.process_time()
            engine.add(messages)
            request = engine.request("anthropic")
            seconds[step // LAP] += time.process_time() - start
            memory[step // LAP] = peak_megabytes()
    start = time.process_time()
    if store:
        with Engine(store=store) as resumed:
            if resumed.request("anthropic") != request:
                raise SystemExit(f"{strategy} resumed to another request")
    resume = f"{time.process_time() - start:.2f} s" if store else "-"
    times = " | ".join(f"{seconds[lap] / LAP * 1e6:.0f} µs" for lap in (0, 1, -1))
    return (
        f"| `{strategy}` | {'yes' if store else 'no'} | {times} | {memory[1]:.0f} MB | {memory[-1]:.0f} MB | {resume} |"
    )


def main():
    print("| Strategy | Store | Steps to 1,000 | to 2,000 | to 10,000 | Memory at 2,000 | at 10,000 | Resuming |")
    print("|---" * 8 + "|")
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh,
    ):
        steps = Path(folder) / "steps.jsonl"
        fresh.submit(write_laps, steps).result()
        for n, strategy in enumerate(sys.argv[1:] or ["ppe", "mask-batched"]):
            for store in (None, Path(folder) / f"{n}.db"):
                print(fresh.submit(measure, strategy, steps, store).result(), flush=True)


if __name__ == "__main__":
    main()
