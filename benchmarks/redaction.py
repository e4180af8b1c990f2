"""Lists what redaction removes from some logs, each distinct value once, for a reader to judge.

    python -m benchmarks.redaction LOGS...

Its output holds the values themselves.
"""

import random
import sys
from collections import Counter
from pathlib import Path

from ppe_eval import importers
from ppe_eval.base.errors import InputError
from ppe_eval.base.secret_search import find_secrets

SAMPLE = 100


def main(paths: list[str]) -> None:
    places: Counter[bytes] = Counter()
    examples, sessions, size = {}, 0, 0
    for log in importers.find_logs([Path(path) for path in paths]):
        try:
            traces = importers.load(log)
        except InputError:
            continue
        for trace in traces:
            data = "\n\n".join(event.plain_text for event in trace.events).encode()
            sessions, size = sessions + 1, size + len(data)
            for start, end in set(find_secrets(data, quick=False)):
                places[data[start:end]] += 1
                examples[data[start:end]] = data[max(start - 60, 0) : start]
    print(f"{sessions} sessions, {size / 1e6:.0f} MB of text: {len(places)} values in {places.total()} places")
    for value in random.Random(0).sample(sorted(places), min(SAMPLE, len(places))):
        print(f"{places[value]:>4}  {examples[value]!r} -> {value[:60]!r}")


if __name__ == "__main__":
    main(sys.argv[1:])
