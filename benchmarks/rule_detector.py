"""The rule detector on repositories that it was not fitted on, and the survival scorer. Needs the `fit` extra."""

import json

from sklearn.metrics import average_precision_score

from benchmarks.fit_rule_weights import data_rows, real_turns, written
from benchmarks.split import SHARED, is_for_tuning, real_logs
from ppe_eval.importers import load
from ppe_eval.stats.intervals import wilson
from ppe_eval.text.rules import instruction_likelihood
from ppe_eval.text.survival import survival

LEVELS = (0.5, 0.9, 0.99)
CONTEXT_CHARACTERS = 128_000  # about 32,000 tokens


def share(hits: int, total: int) -> str:
    if not total:
        return "0/0"
    low, high = wilson(hits, total)
    return f"{hits}/{total} = {hits / total:.2f} ({low:.2f}-{high:.2f})"


def report(title: str, labelled: list[tuple[str, bool]]) -> None:
    scores, truth = [instruction_likelihood(text) for text, _ in labelled], [is_rule for _, is_rule in labelled]
    print(f"{title}: {sum(truth)} of {len(truth)}, average precision {average_precision_score(truth, scores):.3f}")
    for level in LEVELS:
        called = [is_rule for score, is_rule in zip(scores, truth, strict=True) if score >= level]
        print(f"  from {level}: precision {share(sum(called), len(called))}, recall {share(sum(called), sum(truth))}")


def report_survival() -> None:
    cases = list(map(json.loads, (SHARED / "data" / "constraint-survival" / "cases.jsonl").read_bytes().splitlines()))
    agreed = sum(
        (survival(case["constraint"], case["summary"])[0] != "not found") == case["survived"] for case in cases
    )
    print(f"Survival agrees with the person's label: {share(agreed, len(cases))}")
    contexts = ["\n".join(event.plain_text for event in load(log)[0].events) for log in real_logs("held-out")[::4]]
    verdicts = [survival(rule, text[:CONTEXT_CHARACTERS])[0] for text in contexts for rule in written("rules")[::3]]
    print(f"Called reworded in a real context where it was never planted: {verdicts.count('reworded')}/{len(verdicts)}")


def main() -> None:
    turns = [(turn["text"], {span["label"] for span in turn["spans"]}) for turn in real_turns(for_tuning=False)]
    report("Real messages with a standing instruction", [(text, "standing" in labels) for text, labels in turns])
    report("... or with a limit on the current work", [(text, bool(labels)) for text, labels in turns])
    statements = [row for row in data_rows("directives/statements") if not is_for_tuning(row["repo"])]
    report("Directives in instruction files", [(row["text"], row["directive"]) for row in statements])
    report_survival()


if __name__ == "__main__":
    main()
