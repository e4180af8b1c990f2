"""Trials on a team's own harness. Its tokens can only be read from its log afterwards."""

import os
import re
import shlex
import shutil
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ppe_eval import importers
from ppe_eval.base.errors import InputError
from ppe_eval.gate import install
from ppe_eval.gate.package import Package
from ppe_eval.gate.package.disk import SCRIPT_ENDINGS
from ppe_eval.gate.package.stdio import require_sdk
from ppe_eval.gate.results import GateSettings
from ppe_eval.gate.sandbox import Sandbox, TrialError
from ppe_eval.gate.tasks import Task
from ppe_eval.gate.trials import Attempt
from ppe_eval.trace.events import ToolCall
from ppe_eval.trace.session import Trace

_SHELL_WORDS = {"|", "||", "&&", ";", "<", ">", ">>", "2>&1"}
_INTERPRETER = re.compile(r"python[\d.]*|(?:ba|z|da)?sh|node|npx|tsx|deno|bun|ruby|perl|pwsh|uv|poetry|env")
_SKILL_TOOLS = {"skill", "load_skill", "activate_skill"}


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
    def __init__(self, command: list[str], arms: Mapping[str, Package], settings: GateSettings) -> None:
        self._command, self._arms, self._settings = command, arms, settings
        self._has_servers = any(package.servers for package in arms.values())
        if self._has_servers:
            require_sdk()

    def attempt(self, task: Task, arm: str, repeat: int, sandbox: Sandbox, attempt: Attempt) -> None:
        package = self._arms[arm]
        install.clear(sandbox, self._arms.values())
        install.install_texts(sandbox, package)
        if self._has_servers:
            install.install_servers(sandbox, package, task, self._settings.live_tools)
        prompt_file = sandbox.root / "prompt.txt"
        prompt_file.write_bytes(task.prompt.encode(errors="replace"))
        variables = {"PPE_PROMPT_FILE": str(prompt_file), "PPE_LOG_FILE": str(sandbox.home / "agent-log.jsonl")}
        finished = sandbox.run(self._command, task.prompt, variables)

        traces = _logs(sandbox.home)
        _read_logs(traces, package, attempt)
        attempt.answer = _answer(finished.output, traces)
        attempt.printed += [finished.output, finished.errors]
        attempt.printed += (event.plain_text for trace in traces for event in trace.events)
        checks_calls = any(leaf.calls or leaf.not_calls for leaf in task.leaves)
        if finished.code is None:
            attempt.ran_out_of = "time"
        elif attempt.tokens is not None and attempt.tokens > self._settings.trial_tokens:
            attempt.ran_out_of = "tokens"
        elif finished.code:
            raise TrialError(f"the agent exited with {finished.code}: {sandbox.last_words(finished)}")
        elif attempt.tokens is None and (self._settings.needs_log or checks_calls):
            raise TrialError("the agent left no log in HOME or $PPE_LOG_FILE, so its tokens and calls are unknown")


def _logs(home: Path) -> list[Trace]:
    traces: list[Trace] = []
    with suppress(InputError):
        for path in importers.find_logs([home]):
            with suppress(InputError):  # a harness keeps settings and caches there too
                traces += importers.load(path)
    return traces


def _read_logs(traces: list[Trace], package: Package, attempt: Attempt) -> None:
    """Sub-agents count too, and history that logs share counts once."""
    prints = [importers.fingerprint(trace) for trace in traces]
    for trace, own, shared in zip(traces, importers.own_counts(prints), importers.inherited(prints), strict=True):
        context = counted = 0
        for event in trace.events:
            context += event.tokens
            if event.role != "assistant" or importers.reply_key(event) in shared:
                continue
            counted += attempt.count_call(event, context - event.tokens, event.model)
            for call in event.calls:
                _note_call(call, package, attempt)
        if (unplaced := own.usage.prompt + own.usage.output - counted) > 0:
            attempt.spend(unplaced, None)


def _note_call(call: ToolCall, package: Package, attempt: Attempt) -> None:
    text = call.plain_text
    for skill in package.skills:
        if f"{skill.name}/SKILL.md" in text or (call.name.lower() in _SKILL_TOOLS and skill.name in text):
            attempt.loaded = True
            return
    for server in package.servers:
        prefix = re.sub(r"[^\w-]", "_", f"mcp__{server.name}__")
        if any(call.name in (tool.name, prefix + tool.name) for tool in server.tools):
            attempt.loaded = True
            call = replace(call, name=call.name.removeprefix(prefix))
    attempt.calls.append(call)


def _answer(output: str, traces: list[Trace]) -> str:
    """The last reply in the main log. Standard output can also echo the prompt and the package, so it comes second."""
    replies = [
        event.text for trace in traces if not trace.is_subagent for event in trace.events if event.role == "assistant"
    ]
    return replies[-1] if replies and replies[-1].strip() else output
