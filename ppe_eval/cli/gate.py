"""`ppe-eval gate`"""

import signal
import sys
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from ppe_eval.cli.model_options import model_options
from ppe_eval.cli.options import TOKENS, json_option, print_json
from ppe_eval.cli.replay_options import SHARE

if TYPE_CHECKING:
    from ppe_eval.gate.inputs import GateRequest
    from ppe_eval.gate.job import Gate
    from ppe_eval.gate.results import GateSettings
    from ppe_eval.jobs import Display

PATH = click.Path(path_type=Path)
AGENT_TOKENS, LONG_TASK_TOKENS = 2_000_000, 20_000_000
LONG_TASK_SECONDS = 3_600
LONG_TASK_BUDGET = 84_000  # which every bundled long task outgrows
REQUESTS_WITH_HISTORY = 8  # the default --trial-tokens leaves room for this many
AGENTS_AT_ONCE = 4
_NEEDS_TRIALS = ("agent", "trials", "trial_tokens", "require", "margin", "live_tools", "place", "time_limit")
_NEEDS_AN_AGENT = ("versus", "no_proxy", "price_model")
_WORST_EXIT_FIRST = (4, 1, 3, 0)
_NEEDS_A_MODEL = ("max_output", "retries", "timeout", "token_cap")


@click.command("gate")
@click.argument("package", type=PATH, required=False)
@click.option("--tasks", type=PATH, metavar="FILE", help="Prompts and their checks, as YAML; or bundled:long.")
@click.option("--all", "every", is_flag=True, help="Each package in ppe-gate/packages.yaml, with its tasks.")
@click.option("--changed-since", metavar="REF", help="The same, for those that changed since this git commit.")
@click.option("--dry-run", is_flag=True, help="Spend nothing: give the cost, what could be detected, and warnings.")
@click.option("--static", is_flag=True, help="Check size, price and cache behaviour, with no model.")
@click.option("--agent", metavar="COMMAND", help="Your own harness, in place of --model. The task is on its stdin.")
@click.option("--against", type=PATH, metavar="OLD_PACKAGE", help="Compare with this version, not with no package.")
@click.option(
    "--trials", type=click.IntRange(1, 100), default=3, metavar="N", help="For each task and arm.  [default: 3]"
)
@click.option(
    "--trial-tokens",
    type=TOKENS,
    help="All input and output of one trial.  [default: 100k; 2m with --agent; 20m with --versus]",
)
@click.option(
    "--require", type=click.Choice(["gain", "no-harm"]), help="To pass.  [default: gain; no-harm with --versus]"
)
@click.option("--margin", type=SHARE, default=0.1, show_default=True, help="The smallest change that matters.")
@click.option("--on-inconclusive", type=click.Choice(["fail", "warn"]), default="fail", help="warn exits 0, not 3.")
@click.option("--history", metavar="TRACE", help="Set the tasks at the end of this session.")
@click.option("--versus", metavar="NAME", help="With --agent: compare --strategy with this one, through the proxy.")
@click.option("--strategy", metavar="NAME", help="Compacts the session.  [default: claude-code; ppe with --versus]")
@click.option("--budget", type=TOKENS, help="Tokens a request in it.  [default: 32k; 84k with --versus]")
@click.option("--no-proxy", is_flag=True, help="Let the agent call its model directly, and read only its log.")
@click.option("--price-model", metavar="NAME", help="The agent's model, for the cost of --dry-run.")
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
    metavar="SECONDS",
    help="For the agent, and for a check's command.  [default: 600; 3600 with --versus]",
)
@click.option("--max-resident", type=TOKENS, help="With --static: fail if the package adds more to each request.")
@model_options
@click.option("--out", type=PATH, metavar="DIR", help="Write here, resuming an unfinished run.")
@json_option
def command(
    package: Path | None,
    tasks: Path | None,
    every: bool,
    changed_since: str | None,
    dry_run: bool,
    price_model: str | None,
    static: bool,
    against: Path | None,
    out: Path | None,
    on_inconclusive: Any,
    limits: Any,
    as_json: bool,
    **given: Any,
) -> None:
    """Test whether a skill, an AGENTS.md or an MCP server earns its tokens, or compare two strategies on real tasks.

    Each task runs without PACKAGE, with it, and with a sham of the same length. With --versus, it runs under each of
    two strategies. Exit 0 is a pass, 1 a failure, 2 bad input, 3 inconclusive, and 4 a run that could not finish.
    """
    typed = _typed_options()
    _check_usage(typed)

    from ppe_eval.gate.inputs import GateRequest
    from ppe_eval.gate.job import Gate
    from ppe_eval.report import gate as report
    from ppe_eval.report.progress import StderrDisplay

    if given["agent"] and "concurrency" not in typed:
        limits = replace(limits, concurrency=AGENTS_AT_ONCE)
    # CI cancels with SIGTERM. Ending as on Ctrl-C also ends the agents, which would go on spending.
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    click.get_current_context().call_on_close(lambda: signal.signal(signal.SIGTERM, before))
    display = StderrDisplay()
    request = GateRequest(package, against, tasks, out, on_inconclusive, _settings(given, static, limits.max_output))
    is_several = every or changed_since is not None
    with redirect_stdout(sys.stderr):  # a plug-in may print
        requests = _for_each_package(request, changed_since, static, display) if is_several else [request]
        gates = [Gate(each, limits, display, report.write_gate) for each in requests]  # bad input stops them all
    outcomes = [_plan(gate, price_model, as_json) if dry_run else _run(gate, as_json, display) for gate in gates]
    if as_json:
        documents = [document for document, _ in outcomes]
        print_json({"packages": documents} if is_several else documents[0])
    sys.exit(min((code for _, code in outcomes), key=_WORST_EXIT_FIRST.index, default=0))


def _settings(given: dict[str, Any], static: bool, max_output: int | None) -> "GateSettings":
    from ppe_eval.gate.results import LOOP_TOKENS, GateSettings

    chosen = {name: value for name, value in given.items() if value is not None}
    defaults: dict[str, Any] = {}
    if given["versus"]:
        defaults = {"strategy": "ppe", "budget": LONG_TASK_BUDGET, "require": "no-harm"}
        defaults |= {"trial_tokens": LONG_TASK_TOKENS, "time_limit": LONG_TASK_SECONDS}
    elif given["agent"]:
        defaults["trial_tokens"] = AGENT_TOKENS
    elif given["history"]:
        defaults["trial_tokens"] = max(LOOP_TOKENS, REQUESTS_WITH_HISTORY * (given["budget"] or GateSettings().budget))
    if static:
        defaults["max_resident"] = given["budget"]
    settings = GateSettings(needs_log="trial_tokens" in chosen, max_output=max_output, **defaults | chosen)
    if settings.versus == settings.strategy:
        raise click.UsageError("--strategy and --versus must differ")
    return settings


def _for_each_package(
    request: "GateRequest", changed_since: str | None, static: bool, display: "Display"
) -> list["GateRequest"]:
    from ppe_eval.gate import repository

    chosen = repository.packages_to_gate(changed_since)
    for path in repository.not_gated(repository.gated_packages()):
        display.say(f"Warning: {path} is not in {repository.PACKAGE_LIST}; `ppe-eval init` adds it.")
    names = ", ".join(str(entry.package) for entry in chosen)
    display.say(f"Gating {names}." if chosen else f"No package has changed since {changed_since}.")
    return [
        replace(
            request,
            package=entry.package,
            tasks=None if static else entry.tasks,
            out=request.out and request.out / entry.name,
        )
        for entry in chosen
    ]


def _plan(gate: "Gate", priced_as: str | None, as_json: bool) -> tuple[dict[str, Any], int]:
    from rich.console import Console

    from ppe_eval.report.gate import print_plan

    with redirect_stdout(sys.stderr):
        plan = gate.plan(priced_as)
    if not as_json:
        print_plan(plan, Console())
    return plan.model_dump(mode="json"), 0


def _run(gate: "Gate", as_json: bool, display: "Display") -> tuple[dict[str, Any], int]:
    from rich.console import Console

    from ppe_eval.report.gate import append_step_summary, print_gate

    with redirect_stdout(sys.stderr):
        results, folder = gate.run()
    append_step_summary(results)
    if not as_json:
        print_gate(results, Console())
    if results.unfinished:
        display.say(f"Error: could not finish: {results.unfinished}\nTo resume, add --out {folder}")
    display.say(f"Report: {folder / 'report.html'} (beside it: report.md, junit.xml, results.json)")
    return results.model_dump(mode="json"), results.exit_code


def _typed_options() -> set[str]:
    context = click.get_current_context()
    return {
        name
        for name, value in context.params.items()
        if context.get_parameter_source(name) is not ParameterSource.DEFAULT and value is not None
    }


def _check_usage(typed: set[str]) -> None:
    """An option that would do nothing is refused, so that nobody trusts a check that was not made."""

    def refuse(names: tuple[str, ...], reason: str) -> None:
        for name in filter(typed.__contains__, names):
            raise click.UsageError(f"{'PACKAGE' if name == 'package' else '--' + name.replace('_', '-')} {reason}")

    if typed & {"every", "changed_since"}:
        refuse(("package", "tasks", "against", "versus"), "does not go with --all or --changed-since")
    elif ("tasks" in typed) == ("static" in typed):
        raise click.UsageError("give either --tasks FILE or --static")
    elif not typed & {"package", "versus"}:
        raise click.UsageError("name a PACKAGE, or two strategies with --strategy and --versus")
    if "static" in typed:
        needs_trials = (*_NEEDS_TRIALS, *_NEEDS_A_MODEL, *_NEEDS_AN_AGENT, "base_url", "dry_run")
        return refuse(needs_trials, "needs --tasks, not --static")
    if ("model" in typed) == ("agent" in typed):
        raise click.UsageError("--tasks needs either --model or --agent")
    refuse(("max_resident",), "needs --static")
    if "agent" in typed:
        refuse(("history", *_NEEDS_A_MODEL), "needs --model, not --agent")
    else:
        refuse(_NEEDS_AN_AGENT, "needs --agent, not --model")
    if "no_proxy" in typed:
        refuse(("versus", "base_url"), "needs the proxy")
    if "dry_run" not in typed:
        refuse(("price_model",), "needs --dry-run")
    if "versus" in typed:
        refuse(("against", "place"), "does not go with --versus")
    elif "history" not in typed:
        refuse(("strategy", "budget", "place"), "needs --history or --versus")
    if not 0.001 <= click.get_current_context().params["margin"] < 1:
        raise click.UsageError("--margin must be at least 0.001 and below 1")
    return None
