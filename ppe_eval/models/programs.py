"""`cli/claude` and `cli/codex`: the user's own signed-in program answers, with its tools off, in an empty folder."""

import json
import os
import re
import shutil
import subprocess
import tempfile
import threading
import tomllib
from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from ppe_eval import wire
from ppe_eval.base.errors import PpeError
from ppe_eval.base.redact import redact
from ppe_eval.cost import PriceModel
from ppe_eval.models import faults
from ppe_eval.models.account import Account
from ppe_eval.models.client import Client, Reply, Request, digest
from ppe_eval.models.endpoint import TIMED_OUT
from ppe_eval.models.plain_text import flatten, reply_from_text
from ppe_eval.trace.events import Event, Usage
from ppe_eval.trace.prompt import Prompt
from ppe_eval.wire.common import CHAT, RESPONSES, Json

INSTRUCTIONS = (
    "You are given a conversation, and you write the assistant's next message from that text alone. "
    "Use no tool but those that the conversation describes, in the way that it describes."
)
MOST_AT_ONCE = 4  # each is a process of some hundreds of megabytes
FAILURES_IN_A_ROW = 3  # the program has already retried each of them
SECONDS_TO_QUIT = 5
_LIMIT_REACHED = re.compile(r"usage limit|hit your.{0,20}limit|limit reached|quota|credit balance", re.IGNORECASE)


@dataclass(frozen=True)
class ProgramAnswer:
    text: str = ""
    usage: Usage = field(default_factory=Usage)
    failure: str | None = None  # in the program's words
    ending: str | None = None  # refused, or cut off


class Program(ABC):
    """An installed coding agent that can answer in place of an API."""

    name: str
    variables: dict[str, str] = {}
    caveat = ""

    @abstractmethod
    def arguments(self, prompt: bytes, scratch: Path) -> list[str]:
        """The prompt comes on standard input."""

    @abstractmethod
    def read(self, records: list[Json]) -> ProgramAnswer | None:
        """From the JSON lines that it printed. None if they hold no outcome."""


class ClaudeCode(Program):
    name = "claude"
    variables = {"CLAUDE_CODE_DISABLE_ATTACHMENTS": "1"}  # or `@PATH` in a log would send that file along

    def arguments(self, prompt: bytes, scratch: Path) -> list[str]:
        nothing_added = ["--safe-mode", "--strict-mcp-config", "--disable-slash-commands", "--tools="]
        output = ["--print", "--output-format=stream-json", "--verbose", "--no-session-persistence"]
        return [*output, *nothing_added, "--system-prompt", INSTRUCTIONS]

    def read(self, records: list[Json]) -> ProgramAnswer | None:
        result = _last_of_type(records, "result")
        if result is None:
            return None
        text = str(result.get("result") or "")
        usage = _usage(result, "input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
        ending = {"refusal": faults.REFUSED, "max_tokens": faults.CUT_OFF}.get(result.get("stop_reason") or "")
        if result.get("is_error") and not ending:
            return ProgramAnswer(usage=usage, failure=text or str(result.get("subtype")))
        return ProgramAnswer(text, usage, ending=ending)


class Codex(Program):
    """It has no one switch for its tools. Those that it still lists cannot run, or only in a read-only sandbox."""

    name = "codex"
    caveat = " Codex adds your global AGENTS.md, if you have one."
    _FEATURES = (
        "apps browser_use code_mode_host computer_use goals hooks image_generation memories multi_agent plugins "
        "shell_tool sleep_tool tool_suggest unbounded_connection_retries unified_exec view_image"
    ).split()
    _SETTINGS = {
        "agents.enabled": False,
        "approval_policy": "never",
        "developer_instructions": "",
        "include_environment_context": False,
        "include_permissions_instructions": False,
        "notify": [],
        "project_doc_max_bytes": 0,
        "skills.include_instructions": False,
        "web_search": "disabled",
    }

    def arguments(self, prompt: bytes, scratch: Path) -> list[str]:
        (scratch / "instructions.md").write_text(INSTRUCTIONS)
        settings = self._SETTINGS | {f"features.{feature}": False for feature in self._FEATURES}
        settings["model_instructions_file"] = str(scratch / "instructions.md")
        overrides = [f"--config={name}={json.dumps(value, ensure_ascii=False)}" for name, value in settings.items()]
        if servers := ", ".join(f"{json.dumps(name)} = {{enabled = false}}" for name in self._mcp_servers()):
            overrides.append(f"--config=mcp_servers={{{servers}}}")
        if mentions := sorted(set(re.findall(rb"\$([A-Za-z][\w:-]*)", prompt))):  # each would send that skill along
            skills = ",".join(f'{{name="{name.decode()}",enabled=false}}' for name in mentions)
            overrides.append(f"--config=skills.config=[{skills}]")
        return ["exec", "--json", "--ephemeral", "--skip-git-repo-check", "--sandbox=read-only", *overrides]

    def _mcp_servers(self) -> list[str]:
        config = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex", "config.toml")
        try:
            return list(tomllib.loads(config.read_text(encoding="utf-8-sig")).get("mcp_servers", {}))
        except FileNotFoundError:
            return []
        except (OSError, ValueError) as error:
            raise PpeError(f"cannot read {config}, to turn its MCP servers off: {error}") from error

    def read(self, records: list[Json]) -> ProgramAnswer | None:
        if failed := _last_of_type(records, "turn.failed"):
            return ProgramAnswer(failure=str(failed.get("error", {}).get("message")))
        completed = _last_of_type(records, "turn.completed")
        if completed is None:
            return None
        message = _last_of_type([record.get("item", {}) for record in records], "agent_message") or {}
        usage = _usage(completed, "input_tokens", "cached_input_tokens", "cache_write_input_tokens")
        fresh = max(usage.input - usage.cache_read - usage.cache_write, 0)
        return ProgramAnswer(message.get("text", ""), replace(usage, input=fresh))


PROGRAMS: dict[str, Program] = {program.name: program for program in (ClaudeCode(), Codex())}


class ProgramClient(Client):
    def __init__(self, name: str, program: Program, model: str, account: Account, redact: bool) -> None:
        super().__init__(name, f"your `{program.name}` program", PriceModel(name), account, redact)
        self.note = (
            f"{name} gets each context flattened into one prompt, with tools described as text, and at most "
            f"{account.limits.max_calls:,} calls a run (--max-calls).{program.caveat}"
        )
        self._program = program
        self._model_option = [f"--model={model}"] if model else []
        self._slots = threading.Semaphore(MOST_AT_ONCE)
        self._failures_in_a_row = 0

    def find_program(self) -> str:
        if path := shutil.which(self._program.name):
            return os.path.abspath(path)
        raise PpeError(f"{self.name} needs the `{self._program.name}` program on PATH: install it and sign in")

    def request(self, prompt: Prompt, max_tokens: int, repeat: int) -> Request:
        body = flatten(self.safe_to_send(wire.render(prompt, CHAT, copy=False))).encode(errors="replace")
        return Request(prompt, max_tokens, body, digest(self.name, repeat, body))

    def saved_reply(self, request: Request) -> Reply | None:
        stored = self.account.cache.get(request.key)
        return None if stored is None else replace(reply_from_text(stored, request), cached=True)

    def ask(self, request: Request) -> Reply:
        with self._slots:
            self.account.count_program_call()
            worst = self.expected_usage(request.prompt, request.max_tokens)
            with self.account.reserve(self.prices, worst) as reservation:
                output = self._run(request.body)
                if output.usage.prompt:
                    reservation.settle(output.usage)
                if output.failure:
                    return Reply(Event("assistant"), error=self._error_or_stop(output.failure))
                self._failures_in_a_row = 0
                error = output.ending or (None if output.text.strip() else "empty reply")
                if not error:
                    self.account.cache.put(request.key, output.text.encode(errors="replace").decode())
        return replace(reply_from_text(output.text, request), usage=output.usage, error=error)

    def _error_or_stop(self, failure: str) -> str:
        name, said = self._program.name, ascii(" ".join(redact(failure).split())[: faults.QUOTED_CHARACTERS])
        if failure == TIMED_OUT:
            error = TIMED_OUT
        elif faults.TOO_LONG.search(failure):
            return f"too long for {name}: {said}"
        elif _LIMIT_REACHED.search(failure):
            raise self.account.stop(f"`{name}` has reached its limit ({said}). Run again later to go on")
        else:
            error = f"{name} failed: {said}"
        self._failures_in_a_row += 1
        if self._failures_in_a_row >= FAILURES_IN_A_ROW:
            raise self.account.stop(f"`{name}` keeps failing ({said}): check that it is up to date and signed in")
        return error

    def _run(self, prompt: bytes) -> ProgramAnswer:
        """Its input and output are files: a pipe can be held open by a process that it started."""
        with tempfile.TemporaryDirectory(prefix="ppe-eval-", ignore_cleanup_errors=True) as folder:
            scratch = Path(folder)
            (scratch / "empty").mkdir()
            (scratch / "in").write_bytes(prompt)
            command = [self.find_program(), *self._program.arguments(prompt, scratch), *self._model_option]
            if not self._ends_in_time(command, scratch):
                return ProgramAnswer(failure=TIMED_OUT)
            if output := self._program.read(_records(scratch / "out")):
                return output
            last_lines = (scratch / "errors").read_text("utf-8", "replace").strip().splitlines()[-3:]
            return ProgramAnswer(failure="\n".join(last_lines) or "it ended without an answer")

    def _ends_in_time(self, command: list[str], scratch: Path) -> bool:
        with (
            open(scratch / "in", "rb") as stdin,
            open(scratch / "out", "wb") as stdout,
            open(scratch / "errors", "wb") as stderr,
        ):
            variables = {**os.environ, **self._program.variables, "PWD": str(scratch / "empty")}
            try:
                process = subprocess.Popen(
                    command, stdin=stdin, stdout=stdout, stderr=stderr, cwd=scratch / "empty", env=variables
                )
            except OSError as error:
                raise self.account.stop(f"cannot start {command[0]}: {error.strerror}") from error
        with suppress(subprocess.TimeoutExpired):
            process.wait(self.account.limits.timeout)
            return True
        process.terminate()  # a launcher passes this on to the real program, and cannot pass on a kill
        with suppress(subprocess.TimeoutExpired):
            process.wait(SECONDS_TO_QUIT)
        process.kill()
        return False


def _records(file: Path) -> list[Json]:
    records = []
    for line in file.read_bytes().splitlines():
        with suppress(ValueError):
            records.append(json.loads(line))
    return [record for record in records if isinstance(record, dict)]


def _last_of_type(records: list[Json], kind: str) -> Json | None:
    return next((record for record in reversed(records) if record.get("type") == kind), None)


def _usage(record: Json, input: str, read: str, written: str) -> Usage:
    if not faults.has_usable_counts(record, RESPONSES):
        return Usage()
    return Usage(*(record["usage"].get(name) or 0 for name in (input, read, written, "output_tokens")))
