"""Writes and prints a gate's results. Markdown and JUnit are safe to publish: they quote no task or answer."""

import os
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from rich.console import Console

from ppe_eval.base.errors import PpeError
from ppe_eval.base.files import write_atomic
from ppe_eval.gate.plan import GatePlan
from ppe_eval.gate.results import JUNIT_FILE, GateResults, Trial
from ppe_eval.report import terminal
from ppe_eval.report.escape import markdown, one_line, printable
from ppe_eval.report.gate import wording
from ppe_eval.report.grid import grid_markdown, print_grid
from ppe_eval.report.page import render_page

SHOWN_FAILURES, SHOWN_CHARACTERS = 3, 200  # on a terminal
SHOWN_PARTS = 5
_COLOURS = {"pass": "green", "fail": "red", "inconclusive": "yellow", "unfinished": "red"}


def write_gate(results: GateResults, folder: Path) -> None:
    write_atomic(folder / "report.md", _markdown(results))
    write_atomic(folder / JUNIT_FILE, junit_xml(results))
    page = render_page("gate.html", results=results, wording=wording, tasks=_by_task(results), heading=_title(results))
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
    _print_failures(results, console)
    console.print()
    findings = [finding for check in results.static.checks for finding in check.findings] if results.static else []
    for note in [*findings, *results.notes, *results.package_notes]:
        console.print(terminal.text(f"! {note}", "yellow"), soft_wrap=True)
    parts = results.package.parts if results.package else []
    if parts:
        more = f" and {len(parts) - SHOWN_PARTS} more" if len(parts) > SHOWN_PARTS else ""
        console.print(terminal.text(f"Read: {', '.join(parts[:SHOWN_PARTS])}{more}.", "dim"), soft_wrap=True)
    console.print(terminal.text(wording.evidence(results), "dim"), soft_wrap=True)


def _print_failures(results: GateResults, console: Console) -> None:
    failed = {trial.task: trial for trial in results.trials if trial.arm == results.tested_arm and trial.failures}
    for task, trial in list(failed.items())[:SHOWN_FAILURES]:
        console.print(terminal.text(f"\nFailed in the {trial.arm} arm: {task}", "bold red"), soft_wrap=True)
        failure = trial.failures[0]
        rows = {
            "Prompt": results.task_texts[task].prompt,
            "Expected": failure.expected,
            "Found": failure.found or trial.answer,
        }
        for label, text in rows.items():
            console.print(
                terminal.text(f"  {label:<9}{one_line(text, SHOWN_CHARACTERS) or '(nothing)'}"), soft_wrap=True
            )
    if len(failed) > SHOWN_FAILURES:
        console.print(terminal.text(f"\nThe report has {len(failed) - SHOWN_FAILURES} more failed tasks."))


def print_plan(plan: GatePlan, console: Console) -> None:
    for sentence in wording.plan_sentences(plan):
        console.print(terminal.text(sentence), soft_wrap=True)
    for warning in plan.warnings:
        console.print(terminal.text(f"! {warning}", "yellow"), soft_wrap=True)


def _markdown(results: GateResults) -> str:
    blocks = [f"## {markdown(_title(results))}", f"**{markdown(wording.headline(results))}**"]
    notes = [*results.notes, *results.package_notes]
    blocks.append(markdown(" ".join(wording.explanation(results))))
    blocks += (grid_markdown(grid, "###") for grid in wording.grids(results))
    blocks += ["\n".join(f"- {markdown(note)}" for note in notes), markdown(wording.evidence(results))]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _title(results: GateResults) -> str:
    settings = results.settings
    if settings.versus:
        return f"ppe-eval gate: {settings.strategy} against {settings.versus}"
    return printable(f"ppe-eval gate: {results.package and results.package.name}")


def _by_task(results: GateResults) -> dict[str, dict[str, list[Trial]]]:
    tasks: dict[str, dict[str, list[Trial]]] = {}
    for trial in results.trials:
        tasks.setdefault(trial.task, {arm: [] for arm in results.arms})[trial.arm].append(trial)
    return tasks


def junit_xml(results: GateResults) -> str:
    root = Element("testsuites")
    suite = SubElement(root, "testsuite", name=_title(results))
    properties = SubElement(suite, "properties")
    for name, value in _properties(results).items():
        SubElement(properties, "property", name=printable(name), value=str(value))
    details = printable("\n".join([*wording.explanation(results), *results.notes, wording.evidence(results)]))
    for name, problem, message in _cases(results):
        case = SubElement(suite, "testcase", classname=_title(results), name=name)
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
    properties: dict[str, object] = {"verdict": results.verdict}
    if results.package:
        properties["package_hash"] = results.package.hash
    for name, arm in results.arms.items():
        figures = arm.model_dump(include={"trials", "passed", "ran_out", "errors", "tokens"}, exclude_none=True)
        properties |= {f"{name}.{key}": value for key, value in figures.items()}
    for row in results.comparisons:
        figures = {"effect": row.contrast.effect, "paired_p": row.contrast.paired_p, "fisher_p": row.fisher_p}
        properties |= {f"versus_{row.versus}.{key}": f"{value:.4g}" for key, value in figures.items()}
    return properties
