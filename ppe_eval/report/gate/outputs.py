"""Writes and prints a gate's results. Only the HTML page quotes tasks and answers."""

import os
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from rich.console import Console

from ppe_eval.base.errors import PpeError
from ppe_eval.base.files import write_atomic
from ppe_eval.gate.results import JUNIT_FILE, GateResults, Trial
from ppe_eval.report import terminal
from ppe_eval.report.escape import markdown, printable
from ppe_eval.report.gate import wording
from ppe_eval.report.grid import grid_markdown, print_grid
from ppe_eval.report.page import render_page

_COLOURS = {"pass": "green", "fail": "red", "inconclusive": "yellow", "unfinished": "red"}
JUNIT_NAME = "ppe-eval gate"


def write_gate(results: GateResults, folder: Path) -> None:
    write_atomic(folder / "report.md", _markdown(results))
    write_atomic(folder / JUNIT_FILE, junit_xml(results))
    page = render_page("gate.html", results=results, wording=wording, tasks=_by_task(results))
    write_atomic(folder / "report.html", page)


def append_step_summary(results: GateResults) -> None:
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        try:
            with open(path, "a", encoding="utf-8") as file:
                file.write(f"\n{_markdown(results)}")
        except OSError as error:
            raise PpeError(f"cannot append to GITHUB_STEP_SUMMARY ({path}): {error.strerror}") from error


def print_gate(results: GateResults, console: Console) -> None:
    console.print(terminal.text(wording.headline(results), f"bold {_COLOURS[results.status]}"), soft_wrap=True)
    for sentence in wording.explanation(results):
        console.print(terminal.text(sentence), soft_wrap=True)
    for grid in wording.grids(results):
        print_grid(grid, console)
    console.print()
    findings = [finding for check in results.static.checks for finding in check.findings] if results.static else []
    for note in [*findings, *results.notes]:
        console.print(terminal.text(f"! {note}", "yellow"), soft_wrap=True)
    parts = results.package.parts
    if parts:
        more = f" and {len(parts) - 5} more" if len(parts) > 5 else ""
        console.print(terminal.text(f"Read: {', '.join(parts[:5])}{more}.", "dim"), soft_wrap=True)
    console.print(terminal.text(wording.evidence(results), "dim"), soft_wrap=True)


def _markdown(results: GateResults) -> str:
    blocks = ["## ppe-eval gate", f"**{markdown(wording.headline(results))}**"]
    blocks.append(markdown(" ".join(wording.explanation(results))))
    blocks += (grid_markdown(grid, "###") for grid in wording.grids(results))
    blocks += ["\n".join(f"- {markdown(note)}" for note in results.notes), markdown(wording.evidence(results))]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _by_task(results: GateResults) -> dict[str, dict[str, list[Trial]]]:
    tasks: dict[str, dict[str, list[Trial]]] = {}
    for trial in results.trials:
        tasks.setdefault(trial.task, {arm: [] for arm in results.arms})[trial.arm].append(trial)
    return tasks


def junit_xml(results: GateResults) -> str:
    root = Element("testsuites")
    suite = SubElement(root, "testsuite", name=JUNIT_NAME)
    properties = SubElement(suite, "properties")
    for name, value in _properties(results).items():
        SubElement(properties, "property", name=name, value=str(value))
    details = printable("\n".join([*wording.explanation(results), *results.notes, wording.evidence(results)]))
    for name, problem, message in _cases(results):
        case = SubElement(suite, "testcase", classname=JUNIT_NAME, name=name)
        if problem:
            SubElement(case, problem, message=printable(message))
        SubElement(case, "system-out").text = f"{printable(message)}\n{details}"
    for attribute, tag in {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}.items():
        suite.set(attribute, str(len(suite.findall(f".//{tag}"))))
    ElementTree.indent(root)
    return ElementTree.tostring(root, encoding="utf-8", xml_declaration=True).decode() + "\n"  # type: ignore[no-any-return]


def _cases(results: GateResults) -> list[tuple[str, str | None, str]]:
    """Each case's name, the element that marks it as not passed, and its message."""
    if results.static:
        return [(check.name, None if check.passed else "failure", check.figures) for check in results.static.checks]
    undecided = "skipped" if results.on_inconclusive == "warn" else "failure"
    problem = {"pass": None, "fail": "failure", "inconclusive": undecided, "unfinished": "error"}[results.status]
    return [(f"require {results.settings.require}", problem, wording.headline(results))]


def _properties(results: GateResults) -> dict[str, object]:
    properties: dict[str, object] = {"verdict": results.verdict, "package_hash": results.package.hash}
    for name, arm in results.arms.items():
        figures = arm.model_dump(include={"trials", "passed", "ran_out", "errors", "tokens"}, exclude_none=True)
        properties |= {f"{name}.{key}": value for key, value in figures.items()}
    for row in results.comparisons:
        figures = {"effect": row.contrast.effect, "paired_p": row.contrast.paired_p, "fisher_p": row.fisher_p}
        properties |= {f"versus_{row.versus}.{key}": f"{value:.4g}" for key, value in figures.items()}
    return properties
