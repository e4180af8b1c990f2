"""`ppe-eval gate`"""

import signal
import sys
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from ppe_eval.cli.model_options import model_options
from ppe_eval.cli.options import TOKENS, json_option, print_json
from ppe_eval.cli.replay_options import DEFAULT_BUDGET, SHARE

PATH = click.Path(path_type=Path)
LOOP_TOKENS, AGENT_TOKENS = 100_000, 2_000_000
REQUESTS_WITH_HISTORY = 8  # the default --trial-tokens leaves room for this many
AGENTS_AT_ONCE = 4
_NEEDS_TRIALS = ("agent", "trials", "trial_tokens", "require", "margin", "live_tools", "place", "time_limit")
_NEEDS_A_MODEL = ("base_url", "max_output", "retries", "timeout", "token_cap")


@click.command("gate")
@click.argument("package", type=PATH)
@click.option("--tasks", type=PATH, metavar="FILE", help="Prompts and their checks, as YAML.")
@click.option("--static", is_flag=True, help="Check size, price and cache behaviour, with no model.")
@click.option("--agent", metavar="COMMAND", help="Your own harness, in place of --model. The task is on its stdin.")
@click.option("--against", type=PATH, metavar="OLD_PACKAGE", help="Compare with this version, not with no package.")
@click.option(
    "--trials", type=click.IntRange(1, 100), default=3, metavar="N", help="For each task and arm.  [default: 3]"
)
@click.option(
    "--trial-tokens", type=TOKENS, help="All input and output of one trial.  [default: 100k; 2m with --agent]"
)
@click.option("--require", type=click.Choice(["gain", "no-harm"]), default="gain", show_default=True, help="To pass.")
@click.option("--margin", type=SHARE, default=0.1, show_default=True, help="The smallest change that matters.")
@click.option("--on-inconclusive", type=click.Choice(["fail", "warn"]), default="fail", help="warn exits 0, not 3.")
@click.option("--history", metavar="TRACE", help="Set the tasks at the end of this session.")
@click.option("--strategy", default="claude-code", show_default=True, metavar="NAME", help="Compacts that session.")
@click.option("--budget", type=TOKENS, default=DEFAULT_BUDGET, help="Tokens a request in it.  [default: 32k]")
@click.option(
    "--place",
    type=click.Choice(["prefix", "start"]),
    default="prefix",
    help="start: the package's text opens that session, and can be compacted away.",
)
@click.option("--live-tools", is_flag=True, help="Send MCP calls to the real server, not to the canned replies.")
@click.option(
    "--env", multiple=True, metavar="NAME", help="Pass a variable to the agent, servers and checks. Repeatable."
)
@click.option(
    "--time-limit",
    type=click.IntRange(1, 86_400),
    default=600,
    metavar="SECONDS",
    help="For the agent, and for a check's command.  [default: 600]",
)
@click.option("--max-resident", type=TOKENS, help="With --static: fail if the package adds more to each request.")
@model_options
@click.option("--out", type=PATH, metavar="DIR", help="Write here, resuming an unfinished run.")
@json_option
def command(
    package: Path,
    tasks: Path | None,
    static: bool,
    against: Path | None,
    out: Path | None,
    on_inconclusive: Any,
    limits: Any,
    as_json: bool,
    **given: Any,
) -> None:
    """Test whether a skill, an AGENTS.md or an MCP server earns its tokens.

    Each task runs without PACKAGE, with it, and with a sham of the same length. Exit 0 is a pass, 1 a failure,
    2 bad input, 3 inconclusive, and 4 a run that could not finish.
    """
    typed = _typed_options()
    _check_usage(typed)

    from rich.console import Console

    from ppe_eval.gate.inputs import GateRequest
    from ppe_eval.gate.job import Gate
    from ppe_eval.gate.results import GateSettings
    from ppe_eval.report import gate as report
    from ppe_eval.report.progress import StderrDisplay

    if given["agent"] and "concurrency" not in typed:
        limits = replace(limits, concurrency=AGENTS_AT_ONCE)
    given["trial_tokens"] = given["trial_tokens"] or _default_tokens(given)
    if static and "budget" in typed:
        given["max_resident"] = given["max_resident"] or given["budget"]
    settings = GateSettings(needs_log="trial_tokens" in typed, max_output=limits.max_output, **given)
    # CI cancels with SIGTERM. Ending as on Ctrl-C also ends the agents, which would go on spending.
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    click.get_current_context().call_on_close(lambda: signal.signal(signal.SIGTERM, before))
    display = StderrDisplay()
    with redirect_stdout(sys.stderr):  # a plug-in may print
        request = GateRequest(package, against, tasks, out, on_inconclusive, settings)
        results, folder = Gate(request, limits, display, report.write_gate).run()
    report.append_step_summary(results)
    if as_json:
        print_json(results.model_dump(mode="json"))
    else:
        report.print_gate(results, Console())
    if results.unfinished:
        display.say(f"Error: could not finish: {results.unfinished}\nTo resume, add --out {folder}")
    display.say(f"Report: {folder / 'report.html'} (beside it: report.md, junit.xml, results.json)")
    sys.exit(results.exit_code)


def _typed_options() -> set[str]:
    context = click.get_current_context()
    return {name for name in context.params if context.get_parameter_source(name) is not ParameterSource.DEFAULT}


def _check_usage(typed: set[str]) -> None:
    """An option that would do nothing is refused, so that nobody trusts a check that was not made."""

    def refuse(names: tuple[str, ...], reason: str) -> None:
        for name in filter(typed.__contains__, names):
            raise click.UsageError(f"--{name.replace('_', '-')} {reason}")

    if ("tasks" in typed) == ("static" in typed):
        raise click.UsageError("give either --tasks FILE or --static")
    if "static" in typed:
        return refuse((*_NEEDS_TRIALS, *_NEEDS_A_MODEL), "needs --tasks, not --static")
    if ("model" in typed) == ("agent" in typed):
        raise click.UsageError("--tasks needs either --model or --agent")
    refuse(("max_resident",), "needs --static")
    if "agent" in typed:
        refuse(("history", *_NEEDS_A_MODEL), "needs --model, not --agent")
    if "history" not in typed:
        refuse(("strategy", "budget", "place"), "needs --history")
    if not 0.001 <= click.get_current_context().params["margin"] < 1:
        raise click.UsageError("--margin must be at least 0.001 and below 1")
    return None


def _default_tokens(given: dict[str, Any]) -> int:
    if given["agent"]:
        return AGENT_TOKENS
    return max(LOOP_TOKENS, REQUESTS_WITH_HISTORY * given["budget"] if given["history"] else 0)
