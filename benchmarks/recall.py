"""How often one recall call returns a planted fact that has left the context, its current value first.

python -m benchmarks.recall [--half held-out] [--strategy ppe] [--seeds 3]
"""

import argparse
import time
from collections import Counter, defaultdict
from random import Random

from benchmarks.split import is_for_tuning, real_logs
from ppe_eval import Engine, importers
from ppe_eval.replay.corpus import stretches
from ppe_eval.replay.probes import PASSING, ProbedRequest
from ppe_eval.replay.suites import load_suite

BUDGET = 32_000


def scripts(half, seeds):
    """The half's sessions, planted with the half's facts."""
    suite = load_suite("recall")
    facts = [fact for fact in suite.facts if half == "all" or is_for_tuning(fact.id) == (half == "tuning")]
    suite = suite.model_copy(update={"facts": facts})
    for log in real_logs(half):
        for trace in importers.load(log):
            for part in () if trace.is_subagent else stretches(trace):
                for seed in range(seeds):
                    yield from suite.plant(part, Random(f"{log.name} {seed}"))


def forgotten(script, strategy):
    """Each probe whose fact is not in the request, with the engine at that moment."""
    due = defaultdict(list)
    for probe in script.probes:
        due[probe.position].append(probe)
    engine = Engine(strategy, BUDGET)
    for position, event in enumerate(script.events if due else ()):
        if event.role == "assistant":
            request = ProbedRequest(engine.prompt())
            yield from ((engine, probe) for probe in due[position] if probe.score(request) not in PASSING)
        engine.add(event)


def place_of(text, hits):
    return next((place for place, hit in enumerate(hits) if text in hit.text), len(hits))


def is_returned(fact, hits):
    current = place_of((fact.later or fact).text, hits)
    return current < len(hits) and current <= place_of(fact.text, hits)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--half", default="held-out", choices=["tuning", "held-out", "all"])
    parser.add_argument("--strategy", default="ppe")
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    facts = {fact.id: fact for fact in load_suite("recall").facts}
    asked, returned, first, seconds = Counter(), Counter(), Counter(), []
    for script in scripts(options.half, options.seeds):
        for engine, probe in forgotten(script, options.strategy):
            start = time.process_time()
            hits = engine.recall(probe.question)
            seconds.append(time.process_time() - start)
            wording = probe.labels["wording"]
            asked[wording] += 1
            returned[wording] += is_returned(facts[probe.id], hits)
            first[wording] += is_returned(facts[probe.id], hits[:1])
    for wording, count in sorted(asked.items()):
        print(
            f"{wording}: {returned[wording] / count:.1%} of {count} returned, {first[wording] / count:.1%} at the top"
        )
    print(f"median call: {sorted(seconds)[len(seconds) // 2] * 1000:.0f} ms")


if __name__ == "__main__":
    main()
