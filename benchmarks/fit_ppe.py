"""Fits the two predictors of `ppe` on the tuning repositories, and writes their weights. Needs the `fit` extra.

The labels are the engine's own, not the scorer's: which passages later edits quoted.
"""

import json
from collections import defaultdict
from pathlib import Path

from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from benchmarks.split import real_traces
from ppe_eval.replay.corpus import stretches
from ppe_eval.strategies.ppe import predictors
from ppe_eval.strategies.ppe.outcomes import outcome_of
from ppe_eval.strategies.ppe.workspace import Workspace

WEIGHTS = Path(predictors.__file__).with_name("weights.json")
HORIZON = 3  # steps


def before_each_step(events, quoted):
    """Yield the workspace as it stands before each reply, and add to `quoted` what each step quotes."""
    workspace, calls = Workspace(), {}
    for ref, event in enumerate(events):
        if event.role == "assistant":
            yield workspace
            workspace.see_reply(event)
            calls = {call.id: call for call in event.calls}
        elif event.role != "tool":
            workspace.see_message(event, ref)
        elif event.call_id in calls:
            for file, passage in workspace.see_result(outcome_of(calls[event.call_id], event), ref):
                quoted[workspace.step] |= {file.path, passage}


def add_examples(events, files, passages):
    quoted, moments = defaultdict(set), []

    def soon(step):
        return set().union(*(quoted[step + ahead] for ahead in range(1, HORIZON + 1)))

    for _ in before_each_step(events, quoted):  # a first pass learns which files to look into
        pass
    for workspace in before_each_step(events, quoted):
        shared, by_file = predictors.file_features(workspace)
        wanted = soon(workspace.step)
        for file, features in by_file.items():
            files.append((shared | features, file.path in wanted))
            if file.path in wanted:
                known = file.passages
                moments.append((workspace.step, known, predictors.passage_features(workspace, file, known)))
    for step, known, rows in moments:
        wanted = soon(step)
        for passage, row in zip(known, rows, strict=True):
            passages.append((dict(zip(predictors.PASSAGE_FEATURES, row, strict=True)), passage in wanted))


def fit(examples):
    rows, labels = zip(*examples, strict=True)
    columns = DictVectorizer()
    model = LogisticRegression(solver="newton-cholesky").fit(columns.fit_transform(rows), labels)
    print(f"{len(labels):,} examples, {sum(labels):,} positive")
    weights = dict(zip(columns.feature_names_, model.coef_[0].round(3).tolist(), strict=True))
    return weights | {"bias": round(model.intercept_[0], 3)}


def main():
    files, passages = [], []
    for trace in real_traces("tuning"):
        for part in stretches(trace):
            add_examples(part.events, files, passages)
    WEIGHTS.write_text(json.dumps({"file": fit(files), "passage": fit(passages)}, indent=1) + "\n")


if __name__ == "__main__":
    main()
