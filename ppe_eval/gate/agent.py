"""Trials on a team's own harness. Its model calls go through the proxy where they can; otherwise its log is read."""

import os
import re
import shlex
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from http import HTTPStatus
from pathlib import Path
from typing import Any

from ppe_eval import importers, proxy
from ppe_eval.base.errors import InputError
from ppe_eval.gate import install
from ppe_eval.gate.package import Package
from ppe_eval.gate.package.disk import SCRIPT_ENDINGS
from ppe_eval.gate.results import GateSettings
from ppe_eval.gate.sandbox import ProgramOutput, Sandbox, TrialError
from ppe_eval.gate.tasks import Task
from ppe_eval.gate.trials import Attempt
from ppe_eval.trace.events import Event, ToolCall
from ppe_eval.trace.session import Trace

BASE_URL_VARIABLES = ("ANTHROPIC_BASE_URL", "OPENAI_BASE_URL")
_SHELL_WORDS = {"|", "||", "&&", ";", "<", ">", ">>", "2>&1"}
_INTERPRETER = re.compile(r"python[\d.]*|(?:ba|z|da)?sh|node|npx|tsx|deno|bun|ruby|perl|pwsh|uv|poetry|env")
_SKILL_TOOLS = {"skill", "load_skill", "activate_skill"}
_TELLING_LINES, _TELLING_CHARACTERS = 5, 80  # how much of a text is looked for in a request


def parse_command(command: str) -> list[str]:
    """The agent's words. It runs in the workspace, so a program and script named from here get their full paths."""
    try:
        words = shlex.split(command)
    except ValueError as error:
        raise InputError(f"--agent: {error}") from error
    if _SHELL_WORDS.intersection(words):
        raise InputError("--agent runs without a shell: put pipes and redirections in a script, and name that")
    program = words and shutil.which(words[0])
    if not program:
        raise InputError(f"--agent: cannot find the program {words[0] if words else ''!r}")
    if _INTERPRETER.fullmatch(os.path.basename(program)) and (place := _place_of_script(words)):
        words[place] = os.path.abspath(words[place])
    return [os.path.abspath(program), *words[1:]]


def _place_of_script(words: list[str]) -> int | None:
    """Any other file that a command names is the workspace's: the user's own copy would be the same in every arm."""
    for place, word in enumerate(words[1:], 1):
        if word in ("-c", "-m"):
            break
        if os.path.isfile(word) and (place == 1 or word.endswith(SCRIPT_ENDINGS)):
            return place
    return None


class OwnAgent:
    """Attempts tasks with the user's own agent program."""

    def __init__(self, command: list[str], arms: Mapping[str, Package], settings: GateSettings) -> None:
        self._command, self._arms, self._settings = command, arms, settings
        self._server_names = {server.name for package in arms.values() for server in package.servers}

    def attempt(self, task: Task, arm: str, repeat: int, sandbox: Sandbox, attempt: Attempt) -> None:
        package, settings = self._arms[arm], self._settings
        install.clear(sandbox, self._arms.values())
        install.install_texts(sandbox, package)
        if self._server_names:
            install.install_servers(sandbox, package, task, settings.live_tools, self._server_names)
        meter = _CallMeter(package, task, attempt, settings.trial_tokens)
        output = self._run(task, arm, sandbox, meter)

        traces = _logs(sandbox.home)
        attempt.answer = _answer(output.output, traces)
        attempt.printed += [output.output, output.errors]
        attempt.printed += (event.plain_text for trace in traces for event in trace.events)
        if not attempt.metered:
            _count_from_logs(traces, attempt)
        for reply in list(_own_replies(traces)) or meter.replies:
            _note_calls(reply, package, attempt)

        if meter.stopped_by_cap:
            raise TrialError("stopped at --max-spend")
        if attempt.ran_out_of or (attempt.tokens is not None and attempt.tokens > settings.trial_tokens):
            attempt.ran_out_of = "tokens"
        elif output.code is None:
            attempt.ran_out_of = "time"
        elif output.code:
            raise TrialError(f"the agent exited with {output.code}: {sandbox.last_words(output)}")
        elif meter.provider_fault:
            raise TrialError(meter.provider_fault)
        elif settings.versus and not attempt.metered:
            raise TrialError(
                "no model call came through the proxy, so no strategy was applied: "
                f"have the agent take its address from {' or '.join(BASE_URL_VARIABLES)}"
            )
        elif attempt.tokens is None and (settings.needs_log or task.checks_calls):
            raise TrialError("the agent left no log in HOME or $PPE_LOG_FILE, so its tokens and calls are unknown")

    def _run(self, task: Task, arm: str, sandbox: Sandbox, meter: "_CallMeter") -> ProgramOutput:
        settings = self._settings
        prompt_file = sandbox.root / "prompt.txt"
        prompt_file.write_bytes(task.prompt.encode(errors="replace"))
        files = {"PPE_PROMPT_FILE": str(prompt_file), "PPE_LOG_FILE": str(sandbox.home / "agent-log.jsonl")}
        environment = sandbox.environment | files
        if settings.no_proxy:
            return sandbox.run(self._command, task.prompt, environment)
        # A key that the user passes belongs to the server that the user's own variables name.
        environment |= {name: os.environ[name] for name in BASE_URL_VARIABLES if os.environ.get(name)}
        upstream = settings.base_url
        strategy = arm if settings.versus else "full"
        scratch = sandbox.root / "proxy"
        scratch.mkdir()
        with proxy.Proxy(upstream, strategy, settings.budget, before=meter.before, after=meter.after) as running:
            words, environment = proxy.connect_agent(self._command, environment, running, scratch, sandbox.workspace)
            return sandbox.run(words, task.prompt, environment)


class _CallMeter:
    """Sees each model call of one trial at the proxy: holds it to its tokens, and looks for the package in it."""

    def __init__(self, package: Package, task: Task, attempt: Attempt, limit: int) -> None:
        self._attempt, self._limit = attempt, limit
        bodies = [line for skill in package.skills for line in _telling_lines(skill.body.removeprefix(skill.opening))]
        signs = [*bodies, *(line for part in package.instructions for line in _telling_lines(part.text))]
        for skill in package.skills:
            signs += [*_telling_lines(skill.description), f"{skill.name}/SKILL.md"]
        for server in package.servers:
            signs += (_full_tool_name(server.name, tool.name) for tool in server.tools)
            signs += (line for tool in server.tools for line in _telling_lines(tool.description))
        self._signs, self._body_signs = ([sign for sign in each if sign not in task.prompt] for each in (signs, bodies))
        self.replies: list[Event] = []
        self.stopped_by_cap = False
        self.provider_fault: str | None = None

    def before(self, call: "proxy.ModelCall") -> str | None:
        attempt = self._attempt
        attempt.metered = True
        attempt.outgrew = attempt.outgrew or call.outgrew
        if attempt.tokens is None:
            attempt.spend(0, 0.0)
            attempt.loaded = False
            attempt.reached = False if self._signs else None
        if attempt.spending.is_over:
            self.stopped_by_cap = True
            return "ppe-eval gate: the run has reached its spend cap."
        if attempt.ran_out_of or (attempt.tokens or 0) + call.sent_tokens > self._limit:
            attempt.ran_out_of = "tokens"
            return "ppe-eval gate: this trial has used up its allowance."
        if attempt.reached is False or (self._body_signs and not attempt.loaded):
            text = "\n".join(_strings(call.body))
            attempt.reached = attempt.reached or any(sign in text for sign in self._signs)
            attempt.loaded = attempt.loaded or any(sign in text for sign in self._body_signs)
        return None

    def after(self, call: "proxy.ModelCall") -> None:
        self._attempt.fell_back = self._attempt.fell_back or bool(call.fell_back)
        if call.status is not None and call.status >= HTTPStatus.BAD_REQUEST:
            is_passing = call.status == HTTPStatus.TOO_MANY_REQUESTS or call.status >= HTTPStatus.INTERNAL_SERVER_ERROR
            if is_passing or not self.replies:
                self.provider_fault = f"the agent's last model call was answered with status {call.status}"
            return
        reply = replace(call.reply or Event("assistant"), usage=call.usage)
        self._attempt.rewritten = self._attempt.rewritten or call.rewritten
        self.provider_fault = None
        self.replies.append(reply)
        self._attempt.count_call(reply, call.sent_tokens, call.model)


def _telling_lines(text: str) -> list[str]:
    """A harness may wrap a text, number its lines or cut it short, so the starts of its longest lines stand for it."""
    lines = sorted(filter(None, map(str.strip, text.splitlines())), key=len, reverse=True)[:_TELLING_LINES]
    return [line[:_TELLING_CHARACTERS] for line in lines if 2 * len(line) >= min(len(lines[0]), _TELLING_CHARACTERS)]


def _strings(data: Any) -> Iterator[str]:
    if isinstance(data, str):
        yield data
    elif isinstance(data, dict):
        yield from _strings(list(data.values()))
    elif isinstance(data, list):
        for item in data:
            yield from _strings(item)


def _logs(home: Path) -> list[Trace]:
    traces: list[Trace] = []
    with suppress(InputError):
        for path in importers.find_logs([home]):
            with suppress(InputError):  # a harness keeps settings and caches there too
                traces += importers.load(path)
    return traces


def _own_replies(traces: list[Trace]) -> Iterable[Event]:
    return (reply for replies in _replies_by_log(traces) for reply, _ in replies)


def _replies_by_log(traces: list[Trace]) -> Iterator[list[tuple[Event, int]]]:
    """Each reply with the tokens before it. Sub-agents count too, and history that logs share counts once."""
    for trace, shared in zip(traces, importers.inherited(list(map(importers.fingerprint, traces))), strict=True):
        replies, context = [], 0
        for event in trace.events:
            if event.role == "assistant" and importers.reply_key(event) not in shared:
                replies.append((event, context))
            context += event.tokens
        yield replies


def _count_from_logs(traces: list[Trace], attempt: Attempt) -> None:
    totals = importers.own_counts(list(map(importers.fingerprint, traces)))
    for replies, own in zip(_replies_by_log(traces), totals, strict=True):
        counted = sum(attempt.count_call(reply, context, reply.model) for reply, context in replies)
        if (unplaced := own.usage.prompt + own.usage.output - counted) > 0:
            attempt.spend(unplaced, None)


def _full_tool_name(server: str, tool: str) -> str:
    return re.sub(r"[^\w-]", "_", f"mcp__{server}__") + tool


def _note_calls(reply: Event, package: Package, attempt: Attempt) -> None:
    tools = {
        name: tool.name
        for server in package.servers
        for tool in server.tools
        for name in (tool.name, _full_tool_name(server.name, tool.name))
    }
    attempt.loaded = bool(attempt.loaded)
    for call in reply.calls:
        if _loads_a_skill(call, package):
            attempt.loaded = True
        else:
            attempt.loaded = attempt.loaded or call.name in tools
            attempt.calls.append(replace(call, name=tools.get(call.name, call.name)))


def _loads_a_skill(call: ToolCall, package: Package) -> bool:
    text, is_skill_tool = call.plain_text, call.name.lower() in _SKILL_TOOLS
    return any(f"{skill.name}/SKILL.md" in text or (is_skill_tool and skill.name in text) for skill in package.skills)


def _answer(output: str, traces: list[Trace]) -> str:
    """The last reply in the main log. Standard output can also echo the prompt and the package, so it comes second."""
    replies = [
        event.text for trace in traces if not trace.is_subagent for event in trace.events if event.role == "assistant"
    ]
    return replies[-1] if replies and replies[-1].strip() else output
