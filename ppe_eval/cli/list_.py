"""`ppe-eval list`."""

from typing import Any

import click

from ppe_eval.cli.options import json_option, print_json

TOPICS = ("strategies", "modifiers", "suites", "formats")


@click.command("list")
@click.argument("topics", nargs=-1, type=click.Choice(TOPICS))
@json_option
def command(topics: tuple[str, ...], as_json: bool) -> None:
    """List the strategies with their settings, the modifiers, the suites and the log formats."""
    listing = {topic: _rows(topic) for topic in topics or TOPICS}
    if as_json:
        print_json(listing)
    else:
        from ppe_eval.report.listing import print_listing

        print_listing(listing)


def _rows(topic: str) -> list[dict[str, Any]]:
    from ppe_eval import importers, strategies
    from ppe_eval.replay.suites import BUILT_IN, load_suite

    if topic == "strategies":
        return strategies.listing()
    if topic == "modifiers":
        return [{"name": f"+{name}", "description": text} for name, text in strategies.MODIFIERS.items()]
    if topic == "suites":
        return [{"name": name, "description": load_suite(name).description} for name in BUILT_IN]
    return [{"name": name} for name in importers.FORMATS]
