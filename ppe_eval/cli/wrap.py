"""`ppe-eval wrap`"""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import click

from ppe_eval.cli.proxy import proxy_options, report_totals, say, state_folder

_POLL_SECONDS = 0.05
_SIGNALLED = 128  # a shell adds this to the signal's number


@click.command("wrap", context_settings={"allow_interspersed_args": False})
@proxy_options(port=0)
@click.argument("agent", nargs=-1, required=True, type=click.UNPROCESSED, metavar="-- COMMAND...")
def command(agent: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Run a coding agent through the proxy.

    Sets up claude, codex, opencode or pi for this run only, with a recall tool, and edits no settings. Any other
    command gets ANTHROPIC_BASE_URL and OPENAI_BASE_URL. Exits with the command's own code.
    """
    from ppe_eval.proxy import Proxy, connect_agent

    if (program := shutil.which(agent[0])) is None:
        raise click.UsageError(f"cannot find the program {agent[0]!r}")
    notify_at_once = not sys.stderr.isatty()  # a notice would spoil the agent's screen
    proxy = Proxy(folder=state_folder(), notify=say if notify_at_once else None, **options)
    with proxy, tempfile.TemporaryDirectory(prefix="ppe-eval-") as folder:
        words, environment = connect_agent([program, *agent[1:]], os.environ, proxy, Path(folder))
        code = _run(words, environment, as_json)
    if not notify_at_once:
        for notice in proxy.notices:
            say(notice)
    report_totals(proxy, as_json, exit_code=code)
    raise click.exceptions.Exit(code)


def _run(words: list[str], environment: dict[str, str], as_json: bool) -> int:
    received: list[int] = []
    numbers = {signal.SIGINT, signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)}
    handlers = {number: signal.signal(number, lambda caught, _: received.append(caught)) for number in numbers}
    try:
        agent = subprocess.Popen(words, env=environment, stdout=sys.stderr if as_json else None)
        while agent.poll() is None:  # a plain wait would miss a signal that reaches another thread
            # The terminal sends Ctrl-C to the agent too, which often goes on, and then still needs the proxy.
            if received and (caught := received.pop(0)) != signal.SIGINT:
                agent.send_signal(caught)
            time.sleep(_POLL_SECONDS)
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    return agent.returncode if agent.returncode >= 0 else _SIGNALLED - agent.returncode
