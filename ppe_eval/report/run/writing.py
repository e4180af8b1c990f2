"""Writes a run's two report files."""

from pathlib import Path

from ppe_eval.base.files import write_atomic
from ppe_eval.report.run.html import run_html
from ppe_eval.report.run.markdown import run_markdown
from ppe_eval.results.run import RunResults


def write_run(results: RunResults, folder: Path) -> None:
    write_atomic(folder / "report.md", run_markdown(results))
    write_atomic(folder / "report.html", run_html(results))
