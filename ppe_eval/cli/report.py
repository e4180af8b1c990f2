"""`ppe-eval report`."""

from pathlib import Path

import click

from ppe_eval.cli.options import json_option, print_json

RESULTS = click.Path(exists=True, path_type=Path)


@click.command("report")
@click.argument("source", metavar="DIR", type=RESULTS)
@click.argument("other", metavar="[OTHER_DIR]", type=RESULTS, required=False)
@click.option("--no-text", is_flag=True, help="Leave out all text quoted from logs and models, for sharing.")
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), help="Write here instead of into DIR.")
@json_option
def command(source: Path, other: Path | None, no_text: bool, out: Path | None, as_json: bool) -> None:
    """Rebuild a report, or set two runs side by side.

    DIR holds the results.json of `run`, `audit` or `gate`, which is only read. With OTHER_DIR, two runs are compared
    in comparison.html and comparison.md: each change is OTHER_DIR minus DIR.
    """
    if other:
        _compare(source, other, no_text, out, as_json)
    else:
        _rebuild(source, no_text, out, as_json)


def _rebuild(source: Path, no_text: bool, out: Path | None, as_json: bool) -> None:
    from rich.console import Console

    from ppe_eval.report.rebuild import destination, load, reporter_for

    reporter = reporter_for(source)
    results = load(reporter.model, source, no_text)
    folder = destination(source, out)
    reporter.write(results, folder)
    if as_json:
        print_json(results.model_dump(mode="json"))
    else:
        reporter.print(results, Console())
    click.echo(f"Report: {folder / 'report.html'}", err=True)
    if no_text and not out:
        click.echo("Share only the report: the run's other files in that folder are as they were.", err=True)


def _compare(source: Path, other: Path, no_text: bool, out: Path | None, as_json: bool) -> None:
    from rich.console import Console

    from ppe_eval.report.rebuild import destination, load
    from ppe_eval.report.run.compare import SideBySide, print_comparison, write_comparison
    from ppe_eval.results.run import RunResults

    names = ("the first run", "the second") if no_text else (str(source), str(other))
    both = SideBySide(load(RunResults, source, no_text), load(RunResults, other, no_text), names)
    folder = out or destination(source, None)
    write_comparison(both, folder)
    if as_json:
        print_json(both.document())
    else:
        print_comparison(both, Console())
    click.echo(f"Report: {folder / 'comparison.html'}", err=True)
