"""Answers the built-in loop's tool calls. Nothing that a model wrote is ever executed here."""

import posixpath
from contextlib import ExitStack
from dataclasses import replace

from ppe_eval.gate.package import McpTool, Package
from ppe_eval.gate.package.disk import as_text
from ppe_eval.gate.package.stdio import ServerConnection, ServerError, connect
from ppe_eval.gate.resident import LOAD_SKILL, READ_FILE, SKILLS_FOLDER, OfferedTool, skill_text
from ppe_eval.gate.sandbox import Sandbox, TrialError
from ppe_eval.gate.sham import filler
from ppe_eval.gate.tasks import Task, canned_reply
from ppe_eval.gate.trials import Attempt
from ppe_eval.trace.events import ToolCall

MAX_READ_BYTES = 200_000
SHAM_REPLY = filler(16)
READ_FILE_TOOL = McpTool(
    READ_FILE,
    "Read a file of the workspace, or list a folder.",
    {"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]},
)
ToolResult = tuple[str, bool]  # the text, and whether it is an error


class Toolbox(ExitStack):
    """One trial's tools. A live server is started at its first call and ended with the `with` block."""

    def __init__(
        self,
        package: Package,
        offers: dict[str, OfferedTool],
        task: Task,
        sandbox: Sandbox,
        attempt: Attempt,
        live: bool,
    ) -> None:
        super().__init__()
        self._skills = {skill.name: skill for skill in package.skills}
        self._is_sham = package.is_sham
        self._offers, self._task, self._sandbox, self._attempt, self._live = offers, task, sandbox, attempt, live
        self._sessions: dict[str, ServerConnection] = {}

    def answer(self, call: ToolCall, is_offered: bool) -> ToolResult:
        arguments = call.arguments_object
        path = posixpath.normpath(str(arguments.get("path", ".")))
        if not is_offered:  # so a call to a tool that this arm lacks passes no check
            return f"There is no tool named {call.name}.", True
        if call.name == LOAD_SKILL:
            return self._skill_file(str(arguments.get("name")), "SKILL.md")
        name, _, inside = path.removeprefix(f"{SKILLS_FOLDER}/").partition("/")
        if call.name == READ_FILE and path.startswith(SKILLS_FOLDER) and name in self._skills:
            return self._skill_file(name, inside)
        if offer := self._offers.get(call.name):
            return self._server_result(offer, replace(call, name=offer.tool.name))
        self._attempt.calls.append(call)
        return self._workspace_file(path) if call.name == READ_FILE else canned_reply(self._task.replies, call)

    def _skill_file(self, name: str, path: str) -> ToolResult:
        skill = self._skills.get(name)
        if skill is None:
            return f"There is no such skill. The skills are: {', '.join(self._skills)}", True
        if path == "SKILL.md":
            self._attempt.loaded = True
            return skill_text(skill), False
        if path in skill.files:
            return _shown(skill.files[path])
        inside = [file for file in skill.files if not path or file.startswith(f"{path}/")]
        return ("\n".join(inside), False) if inside else ("There is no such file.", True)

    def _workspace_file(self, name: str) -> ToolResult:
        workspace = self._sandbox.workspace
        try:
            path = (workspace / name).resolve()
            if not path.is_relative_to(workspace):
                return "Only files inside the workspace can be read.", True
            if path.is_dir():
                return "\n".join(sorted(item.name + "/" * item.is_dir() for item in path.iterdir())) or "(empty)", False
            with path.open("rb") as file:
                return _shown(file.read(MAX_READ_BYTES + 1))
        except (OSError, ValueError, RuntimeError):
            # A skill names its files by their place in its own folder.
            owners = [skill.name for skill in self._skills.values() if name in skill.files]
            return self._skill_file(owners[0], name) if owners else ("There is no such file.", True)

    def _server_result(self, offer: OfferedTool, call: ToolCall) -> ToolResult:
        self._attempt.loaded = True
        self._attempt.calls.append(call)
        server = offer.server
        if self._is_sham:
            return SHAM_REPLY, False
        if not (self._live and server.launch):
            return canned_reply(self._task.replies, call)
        try:
            if server.name not in self._sessions:
                session = connect(server.name, server.launch, self._sandbox.variables)
                self._sessions[server.name] = self.enter_context(session)
            return self._sessions[server.name].call(call.name, call.arguments_object)
        except ServerError as error:
            raise TrialError(str(error)) from error


def _shown(data: bytes) -> ToolResult:
    is_cut = len(data) > MAX_READ_BYTES
    text = as_text(data[:MAX_READ_BYTES].rpartition(b"\n")[0] if is_cut else data)
    if text is None:
        return "This is not a text file.", True
    return text + "\n[The rest of the file is left out.]" * is_cut, False
