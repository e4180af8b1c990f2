"""Tunes the strongest rivals on the tuning half: `python -m benchmarks.tune [--check | --rank] [NAME...]`.

The measure is the next-action suite at 32k: the mean of the shares of quotes and of names missed. The search starts
from a setting that fills the room, and tries those one notch from the best so far, then those two notches away.
A setting may cost no more than `window` does.
`--check` skips the search, and scores each rival's faithful and tuned settings on both halves.
`--rank` scores every rival's faithful setting on the tuning half, strongest first.
"""

import argparse
import sys
import time
from dataclasses import dataclass
from random import Random

from benchmarks.split import real_logs
from ppe_eval import cost, importers
from ppe_eval.replay.corpus import stretches
from ppe_eval.replay.probes import PASSING, ProbedRequest
from ppe_eval.replay.stage import Prefix, Stage
from ppe_eval.replay.suites import load_suite
from ppe_eval.strategies import built_in_names, describe
from ppe_eval.strategies.settings import defaults_of

BUDGET = 32_000
TRIALS = 30  # at most, for each rival
# Without a limit on cost, every search would end at an edit for each step, with no prompt cache left.
DEAREST = "window"
LEVELS = (0.7, 0.8, 0.85, 0.88, 0.9, 0.92)
TAILS = (0.3, 0.4, 0.5, 0.55, 0.6, 0.65, 0.7, 0.75)
# No choice shrinks a summary or the room for user text: this suite would reward that, and the others punish it.
CAPS = (0.1, 0.15, 0.2)
CHOICES = {  # for each setting, its start and its notches
    "window-batched": {"level": (0.85, LEVELS)},
    "evict": {"level": (0.88, LEVELS)},
    "mask-batched": {
        "protect": (0.7, (0.4, 0.5, 0.6, 0.7, 0.8)),
        "enough": (0.95, (0.85, 0.9, 0.95)),
        "level": (0.85, LEVELS),
        "stub": ("preview", ("size", "preview", "lines")),
    },
    "opencode": {"trigger": (1.0, (0.85, 1.0)), "tail": (0.6, TAILS), "cap": (0.1, CAPS)},
    "combo": {
        "trigger": (1.0, (0.9, 1.0)),
        "tail": (0.6, TAILS),
        "protect": (0.8, (0.35, 0.5, 0.65, 0.8, 1.0)),
        "batch": (0.1, (0.1, 0.2, 0.3)),
        "cap": (0.1, CAPS),
    },
    "lcm": {
        "trigger": (1.0, (0.9, 1.0)),
        "tail": (0.6, TAILS),
        "log": (0.15, (0.1, 0.15, 0.25, 0.375)),
        "chunk": (0.25, (0.15, 0.25, 0.4)),
        "leaf": (0.03, (0.03, 0.05)),
    },
    "observational": {
        "raw": (1.0, (0.6, 0.8, 1.0)),
        "tail": (0.5, TAILS),
        "log": (0.2, (0.15, 0.2, 0.3, 0.4)),
        "chunk": (0.3, (0.15, 0.3, 0.5)),
        "ratio": (0.1, (0.05, 0.1, 0.2)),
    },
    "claude-code": {
        "trigger": (1.0, (0.835, 1.0)),
        "keep": (40, (10, 20, 40)),
        "batch": (0.2, (0.1, 0.2, 0.35, 1.0)),
        "files": (0.45, (0.25, 0.35, 0.45, 0.55)),
        "cap": (0.1, CAPS),
    },
}


@dataclass(frozen=True)
class Score:
    spec: str
    quotes: float  # shares missed
    names: float
    usd: float  # for 1,000 steps, the writer included
    tokens: float  # resident, on average
    seconds: float

    @property
    def missed(self) -> float:
        return (self.quotes + self.names) / 2

    def __str__(self) -> str:
        return (
            f"{self.missed:6.2%} missed  quotes {self.quotes:6.2%}  names {self.names:6.2%}  ${self.usd:6.2f}  "
            f"{self.tokens:6,.0f} tokens  {self.seconds:4.1f} s  {self.spec}"
        )


class Bench:
    def __init__(self, half: str, budget: int) -> None:
        suite = load_suite("next-action")
        traces = [trace for log in real_logs(half) for trace in importers.load(log) if not trace.is_subagent]
        parts = [part for trace in traces for part in stretches(trace)]
        self._stages = [Stage(next(suite.plant(part, Random(0))), part, Prefix(), 1) for part in parts]
        self._budget = budget
        self._prices = cost.price_model(cost.DEFAULT_PRICE_MODEL)

    def score(self, spec: str) -> Score:
        started = time.process_time()
        missed: dict[str, list[bool]] = {"quote": [], "name": []}
        usd = tokens = steps = 0
        for stage in self._stages:
            engine, meter = stage.engine(spec, self._budget, None), cost.CostMeter(self._prices)
            for step, position, prompt in stage.play(engine):
                calls = engine.context.tally.side_calls
                paid = meter.request(prompt, stage.sent_at(position), stage.reply_tokens(position), calls)
                usd, tokens, steps = usd + paid.agent_usd + paid.writer_usd, tokens + prompt.tokens, steps + 1
                request = ProbedRequest(prompt, engine, stage.readings, position)
                for probe in stage.probes.get(step, ()):
                    missed[probe.kind].append(probe.score(request) not in PASSING)
        quotes, names = (sum(outcomes) / len(outcomes) for outcomes in missed.values())
        return Score(spec, quotes, names, 1000 * usd / steps, tokens / steps, time.process_time() - started)


def tune(bench: Bench, name: str, most_usd: float) -> tuple[Score, int]:
    """The best setting found, and how many were tried."""
    choices, faithful = CHOICES[name], defaults_of(describe(name).factory)
    tried: list[tuple[dict, Score]] = []
    waiting = [{key: start for key, (start, _) in choices.items()}]
    while waiting and len(tried) < TRIALS:
        changed = (f"{key}={value}" for key, value in waiting[0].items() if value != faithful[key])
        tried.append((waiting[0], bench.score(f"{name}:{','.join(changed)}")))
        print(tried[-1][1], file=sys.stderr)
        chosen, best = min(tried, key=lambda trial: (max(trial[1].usd, most_usd), trial[1].missed))
        near = _neighbours(chosen, choices)
        farther = [setting for one in near for setting in _neighbours(one, choices)]
        Random(0).shuffle(farther)
        waiting = [setting for setting in [*near, *farther] if all(setting != old for old, _ in tried)]
    return best, len(tried)


def _neighbours(setting: dict, choices: dict) -> list[dict]:
    return [
        setting | {key: notch}
        for key, (_, notches) in choices.items()
        for n, notch in enumerate(notches)
        if abs(n - notches.index(setting[key])) == 1
    ]


def print_search(names: list[str]) -> None:
    bench = Bench("tuning", BUDGET)
    most_usd = bench.score(DEAREST).usd
    for name in names:
        print("{}  ({} trials)".format(*tune(bench, name, most_usd)), flush=True)


def print_check(names: list[str]) -> None:
    for half in ("tuning", "held-out"):
        bench = Bench(half, BUDGET)
        print(f"{half} half")
        for spec in [DEAREST, *(spec for name in names for spec in (name, f"{name}:tuned"))]:
            print(bench.score(spec), flush=True)


def print_ranking() -> None:
    bench = Bench("tuning", BUDGET)
    rivals = [name for name in built_in_names() if describe(name).ranked and name != "ppe"]
    print(*sorted(map(bench.score, rivals), key=lambda score: score.missed), sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(CHOICES))
    parser.add_argument("--check", action="store_true")
    parser.add_argument("--rank", action="store_true")
    options = parser.parse_args()
    print("Dollars are for 1,000 steps.")
    if options.rank:
        print_ranking()
    else:
        (print_check if options.check else print_search)(options.names)


if __name__ == "__main__":
    main()
