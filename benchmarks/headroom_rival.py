"""Headroom's own proxy as a rival: `python -m benchmarks.headroom_rival ENVIRONMENT [--sessions N]`.

ENVIRONMENT is a virtual environment with `headroom-ai[proxy]`. It runs in a network namespace that has only loopback,
in front of a stand-in provider. A `cmd:` strategy sends it each step's whole history, as an agent would, and returns
what reached the provider. Headroom takes no budget, so it is given none; the others run at each of BUDGETS.
"""

import argparse
import http.client
import json
import os
import shlex
import sys
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.proxy import MODEL, Provider, headroom, send
from benchmarks.split import SHARED
from benchmarks.stream import SYSTEM
from ppe_eval import importers
from ppe_eval.replay.run import replay_sessions
from ppe_eval.replay.suites.handover import read_questions
from tests.support.agents import only_loopback

QUESTIONS = SHARED / "data/handover/questions.jsonl"
BUDGETS = (32_000, 64_000)
NO_BUDGET = 10_000_000


class RecordingProvider(Provider):
    def __init__(self, last_request):
        super().__init__()
        self.last_request = last_request

    def usage(self, data):
        self.last_request.write_bytes(data)
        return super().usage(data)


def serve(port, last_request):
    """The strategy. It is given what it last returned and then the new messages, and keeps the originals itself."""
    history, answers = [], {}
    for line in sys.stdin:
        question = json.loads(line)
        if question["state"] is None:
            history = []
        history += question["messages"][question["state"] or 0 :]
        body = json.dumps({"model": MODEL, "messages": [{"role": "system", "content": SYSTEM}, *history]}).encode()
        # Each suite replays the session again, and Headroom would take that for a session that it knows.
        if (key := hash(body)) not in answers:
            last_request.unlink(missing_ok=True)
            send(http.client.HTTPConnection("127.0.0.1", port, timeout=300), body)
            answers[key] = json.loads(last_request.read_bytes())["messages"][1:]
        assert len(answers[key]) == len(history), "Headroom added or dropped a message"
        print(json.dumps({"id": question["id"], "messages": answers[key], "state": len(history)}), flush=True)


@contextmanager
def headroom_strategy(environment):
    with TemporaryDirectory() as scratch, only_loopback():
        last_request = Path(scratch, "request.json")
        with headroom(environment, RecordingProvider(last_request)) as route:
            words = [sys.executable, "-m", "benchmarks.headroom_rival", "serve", str(route.port), str(last_request)]
            yield f"cmd:{shlex.join(words)}"


def print_table(rows):
    by_setting = defaultdict(lambda: defaultdict(list))
    for name, row in rows:
        by_setting[name][row.suite].append(row)
    print("| Strategy | Mean request | Cost a session, with refetches | Quotes | Names | Hand-over evidence |")
    print("|---|--:|--:|--:|--:|--:|")
    for name, suites in by_setting.items():
        actions = suites["next-action"]
        tokens = sum(row.totals.resident_tokens for row in actions) / sum(row.totals.steps for row in actions)
        usd = sum(row.usd_with_refetches for row in actions) / len(actions)
        counts = [[row.of_kind(kind) for row in actions] for kind in ("quote", "name")]
        counts.append([row.totals for row in suites["handover"]])
        shares = [sum(one.passed for one in each) / sum(one.probes for one in each) for each in counts]
        print(f"| {name} | {tokens / 1000:.0f}k | ${usd:.2f} | {' | '.join(f'{share:.1%}' for share in shares)} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("environment", type=Path, nargs="?", help="without it, only the other rows")
    parser.add_argument("--sessions", type=int, default=6, help="of those with hand-over questions, evenly spaced")
    options = parser.parse_args()
    names = list(dict.fromkeys(question.session for question in read_questions(QUESTIONS)))
    chosen = names[:: max(len(names) // options.sessions, 1)][: options.sessions]
    traces = [importers.load(SHARED / "sessions" / name)[0] for name in chosen]
    os.environ["PPE_EVAL_STRATEGY_TIMEOUT"] = "300"

    def replay(strategies, budgets):
        return replay_sessions(traces, strategies, budgets, ["next-action", "handover"], questions=QUESTIONS)

    rows = [("`full`", row) for row in replay(["full"], [NO_BUDGET])]
    if options.environment:
        with headroom_strategy(options.environment.resolve()) as strategy:
            rows += [("Headroom", row) for row in replay([strategy], [NO_BUDGET])]
    rows += [(f"`{row.strategy}` at {row.budget // 1000}k", row) for row in replay(["ppe", "cmv"], BUDGETS)]
    print(f"{len(traces)} sessions, history only\n")
    print_table(rows)


if __name__ == "__main__":
    serve(int(sys.argv[2]), Path(sys.argv[3])) if sys.argv[1:2] == ["serve"] else main()
