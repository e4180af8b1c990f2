"""Fits the three predictors of `ppe` on the tuning half of the real logs, and writes their weights.

The labels are the engine's own, not the scorer's: which passages later edits quoted, and which names later calls used.
"""

import json
from collections import defaultdict
from pathlib import Path

import numpy as np
from scipy.special import expit

from benchmarks.split import real_logs
from ppe_eval import importers
from ppe_eval.replay.corpus import stretches
from ppe_eval.strategies.ppe import regression
from ppe_eval.strategies.ppe.index import NameIndex, names_used
from ppe_eval.strategies.ppe.reuse import candidate_files, file_features, passage_features
from ppe_eval.strategies.ppe.workspace import Workspace

WEIGHTS = Path(regression.__file__).with_name("weights.json")
QUOTE_HORIZON = 3  # steps
NAME_HORIZON = 15  # about the steps between two folds


class Examples:
    def __init__(self):
        self.rows, self.labels, self.features = [], [], []

    def add(self, features, candidates, wanted):
        self.features = list(features)
        columns = [np.broadcast_to(value, len(candidates)) for value in features.values()]
        self.rows.append(np.column_stack(columns).astype("f4"))
        self.labels += [candidate in wanted for candidate in candidates]

    def fit(self):
        """Logistic regression with a unit ridge penalty, by Newton's method."""
        x = np.column_stack([np.vstack(self.rows), np.ones(len(self.labels))])
        y, weights = np.array(self.labels), np.zeros(x.shape[1])
        for _ in range(12):
            p = expit(x @ weights)
            weights -= np.linalg.solve(x.T * (p * (1 - p)) @ x + np.eye(len(weights)), x.T @ (p - y) + weights)
        p = expit(x @ weights)
        print(f"{len(y):,} examples, {y.sum():,} positive, log loss {-np.log(np.where(y, p, 1 - p)).mean():.4f}")
        return dict(zip([*self.features, "bias"], weights.round(3).tolist(), strict=True))


def before_each_step(events, on_event):
    """Yield the workspace as it stands before each reply, and call `on_event` once it has seen each event."""
    workspace = Workspace()
    for ref, event in enumerate(events):
        if event.role == "assistant":
            yield workspace
        workspace.observe(event, ref)
        on_event(event, workspace)


def add_quote_examples(events, files, passages):
    quoted_paths, quoted_passages = defaultdict(set), defaultdict(set)

    def record(_, workspace):
        quoted_paths[workspace.step].update(file.paths for file, _ in workspace.latest.quoted)
        quoted_passages[workspace.step].update(passage for _, passage in workspace.latest.quoted)

    for _ in before_each_step(events, record):  # a first pass learns which files to look into
        pass
    moments = []
    for workspace in before_each_step(events, record):
        wanted = soon(quoted_paths, workspace.step, QUOTE_HORIZON)
        if candidates := candidate_files(workspace):
            files.add(file_features(workspace, candidates), [file.paths for file in candidates], wanted)
        for file in candidates:
            if file.paths in wanted:
                moments.append((passage_features(workspace, file), file.passages, workspace.step))
    for features, known, step in moments:
        passages.add(features, known, soon(quoted_passages, step, QUOTE_HORIZON))


def add_name_examples(events, names):
    index, used, moments = NameIndex(), defaultdict(set), []

    def record(event, workspace):
        index.observe(event, workspace)
        used[workspace.step].update(names_used(event))

    for workspace in before_each_step(events, record):
        if workspace.step % NAME_HORIZON == NAME_HORIZON - 1:
            moments.append((index.features(workspace), list(index.rows), workspace.step))
    for features, known, step in moments:
        names.add(features, known, soon(used, step, NAME_HORIZON))


def soon(by_step, step, horizon):
    return set().union(*(by_step[step + ahead] for ahead in range(1, horizon + 1)))


def save(weights):
    WEIGHTS.write_text(json.dumps(json.loads(WEIGHTS.read_text()) | weights, indent=1) + "\n")


def main():
    traces = [importers.load(log)[0] for log in real_logs("tuning")]
    chosen = importers.independent([importers.fingerprint(trace) for trace in traces])
    sessions = [part.events for position in chosen for part in stretches(traces[position])]
    files, passages, names = Examples(), Examples(), Examples()
    for events in sessions:
        add_quote_examples(events, files, passages)
    save({"file": files.fit(), "passage": passages.fit()})  # the names' features use these
    for events in sessions:
        add_name_examples(events, names)
    save({"name": names.fit()})


if __name__ == "__main__":
    main()
