"""How many real standing instructions `ppe-eval rules` gives back, and how long it takes in a new process and HOME.

The instructions are those of `data/real-turns` (model-labelled) that a log holds since its context was last cleared.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
from collections import Counter
from statistics import median

from benchmarks.fit_rule_weights import data_rows
from benchmarks.split import SHARED, TUNING_REPOSITORIES, real_logs, repository_of
from ppe_eval.importers import load


def hook(log: os.PathLike) -> tuple[str, float]:
    """Its output, and its seconds of CPU."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    with tempfile.TemporaryDirectory() as home:
        given, command = json.dumps({"transcript_path": str(log)}), [sys.executable, "-m", "ppe_eval", "rules"]
        done = subprocess.run(command, input=given, env={"HOME": home}, capture_output=True, text=True, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return done.stdout, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    turns = data_rows("real-turns/turns")
    standing = [(turn["text"], span["span"]) for turn in turns for span in turn["spans"] if span["label"] == "standing"]
    for name, logs in (("sessions", sorted((SHARED / "sessions").glob("*.gz"))), ("logs", real_logs())):
        counts, seconds = Counter(), []
        for log in logs:
            trace = load(log)[0]
            typed = [event.text for event in trace.events[max(trace.clears, default=0) :] if event.is_human]
            if due := {span for text, span in standing if any(text in message for message in typed)}:
                printed, took = hook(log)
                half = "tuning" if repository_of(log) in TUNING_REPOSITORIES else "held-out"
                counts.update({f"{half} due": len(due), f"{half} back": sum(span in printed for span in due)})
                counts["logs that did not fit"] += "left out or cut" in printed
                seconds.append(took)
        print(f"{name}: {dict(counts)}; {len(seconds)} logs, CPU {median(seconds):.2f} s, at most {max(seconds):.2f} s")


if __name__ == "__main__":
    main()
