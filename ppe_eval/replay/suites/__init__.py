"""Finds a suite by name or path, and checks its file against the model for its `kind`."""

from collections.abc import Sequence
from pathlib import Path
from pkgutil import resolve_name

from ppe_eval.base.errors import InputError
from ppe_eval.base.files import bundled
from ppe_eval.base.yaml import line_of, read_yaml, validate
from ppe_eval.replay.probes import Suite

KINDS = {
    "constraints": "ppe_eval.replay.suites.constraints:ConstraintsSuite",
    "checklist": "ppe_eval.replay.suites.checklist:ChecklistSuite",
    "recall": "ppe_eval.replay.suites.recall:RecallSuite",
    "next-action": "ppe_eval.replay.suites.next_action:NextActionSuite",
    "handover": "ppe_eval.replay.suites.handover:HandoverSuite",
    "tools": "ppe_eval.replay.suites.tools:ToolsSuite",
    "rot": "ppe_eval.replay.suites.rot:RotSuite",
}
# The same kinds in other words, to which nothing was fitted. They are not part of `all`.
BUILT_IN = (*KINDS, "checklist-held-out", "recall-held-out")


def load_suite(name: str) -> Suite:
    """Load a built-in suite by its name, or any suite by its path."""
    path = bundled("suites") / f"{name}.yaml" if name in BUILT_IN else Path(name)
    if not path.is_file():
        raise InputError(f"no suite {name!r}: give a YAML file, `all`, or one of {', '.join(BUILT_IN)}")
    document = read_yaml(path)
    kind = document.get("kind") if isinstance(document, dict) else None
    if document is not None and not (isinstance(kind, str) and kind in KINDS):
        line = line_of(document, ("kind",))
        raise InputError(f"{path}:{line}: kind: must be one of {', '.join(KINDS)}")
    suite: Suite = validate(resolve_name(KINDS[kind]) if kind else Suite, document, path)
    try:
        return suite.with_files(path.parent)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def load_suites(names: Sequence[str], has_model: bool) -> dict[str, Suite]:
    """The suites by name or path, as typed. `all` is each built-in one that can run."""
    runnable = [kind for kind in KINDS if has_model or kind != "rot"]
    expanded = []
    for typed in names:
        expanded += runnable if typed == "all" else [typed]
    suites = {name: load_suite(name) for name in dict.fromkeys(expanded)}
    for name, suite in suites.items():
        if suite.needs_model and not has_model:
            raise InputError(f"the suite {name} measures a model: name one with --model")
    if len({suite.name for suite in suites.values()}) < len(suites):
        raise InputError("two of the suites have the same `name`: change it in one of the files")
    return suites
