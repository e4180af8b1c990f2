"""`ppe-eval proxy`, and what `wrap` shares with it."""

import signal
import threading
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ppe_eval.cli.options import TOKENS, Decorator, json_option, print_json, stacked
from ppe_eval.proxy import DEFAULT_BUDGET

if TYPE_CHECKING:
    from ppe_eval.proxy import Proxy

DEFAULT_PORT = 8484


def proxy_options(port: int) -> Decorator:
    options = [
        click.option(
            "--port",
            type=click.IntRange(0, 65535),
            default=port,
            metavar="N",
            help=f"Where to listen on 127.0.0.1. 0 takes any free port.  [default: {port}]",
        ),
        click.option("--upstream", metavar="URL", help="The provider's root, without /v1, if it is not the usual one."),
        click.option("--strategy", default="ppe", show_default=True, metavar="NAME", help="What decides what stays."),
        click.option(
            "--budget",
            type=TOKENS,
            default=DEFAULT_BUDGET,
            help=f"For the whole request.  [default: {DEFAULT_BUDGET // 1000}k]",
        ),
        click.option(
            "--record",
            type=click.Path(file_okay=False, path_type=Path),
            metavar="DIR",
            help="Write each conversation there as a redacted trace, for `run` and `audit`.",
        ),
        json_option,
    ]
    return stacked(options)


def state_folder() -> Path:
    from platformdirs import user_state_path

    return user_state_path("ppe-eval") / "proxy"


def say(line: str) -> None:
    from ppe_eval.report.escape import printable

    click.echo(f"ppe-eval: {printable(line)}", err=True)


def report_totals(proxy: "Proxy", as_json: bool, **more: Any) -> None:
    from ppe_eval.report.proxy import summary

    for line in summary(proxy.totals):
        say(line)
    if as_json:
        print_json(proxy.totals.document() | {"notices": proxy.notices, **more})


@click.command("proxy")
@proxy_options(DEFAULT_PORT)
def command(as_json: bool, **options: Any) -> None:
    """Keep any agent's requests within a budget.

    Serves Anthropic Messages, OpenAI Responses and Chat Completions on this machine until Ctrl-C. Give its address to
    the agent as a base URL. `wrap` does that for you.
    """
    from ppe_eval.proxy import Proxy

    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    with Proxy(folder=state_folder(), notify=say, **options) as proxy:
        say(f"listening on {proxy.url}, with {options['strategy']} at {options['budget']:,} tokens")
        say(f"set ANTHROPIC_BASE_URL={proxy.url} or OPENAI_BASE_URL={proxy.url}/v1")
        while not stop.wait(1):  # with no time-out, Windows would not deliver the signal
            pass
    report_totals(proxy, as_json)
