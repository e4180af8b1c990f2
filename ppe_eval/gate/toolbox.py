"""Answers the built-in loop's tool calls. Nothing that a model wrote is ever executed here."""

import posixpath
from contextlib import ExitStack
from dataclasses import replace

from ppe_eval.gate.package import McpTool, Package
from ppe_eval.gate.package.disk import as_text
from ppe_eval.gate.package.stdio import ServerConnection, ServerError, connect
from ppe_eval.gate.resident import LOAD_SKILL, READ_FILE, SKILLS_FOLDER, OfferedTool, skill_text
from ppe_eval.gate.sandbox import Sandbox, TrialError
from ppe_eval.gate.sham import SHAM_REPLY
from ppe_eval.gate.tasks import Task, canned_reply
from ppe_eval.gate.trials import Attempt
from ppe_eval.trace.events import ToolCall

MAX_READ_BYTES = 200_000
WRITE_FILE, EDIT_FILE = "write_file", "edit_file"
ToolResult = tuple[str, bool]  # the text, and whether it is an error


def _file_tool(name: str, description: str, *texts: str) -> McpTool:
    properties = {text: {"type": "string"} for text in ("path", *texts)}
    return McpTool(name, description, {"type": "object", "properties": properties, "required": list(properties)})


READ_TOOL = _file_tool(READ_FILE, "Read a file of the workspace, or list a folder.")
WRITE_TOOLS = (
    _file_tool(WRITE_FILE, "Create a file in the workspace, or replace one.", "content"),
    _file_tool(EDIT_FILE, "Replace a text that occurs exactly once in a file.", "old_text", "new_text"),
)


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

    def answer(self, call: ToolCall, is_offered: bool, is_canned: bool) -> ToolResult:
        """`is_canned` is for the task file's own tools, which may have the name of a file tool."""
        arguments = call.arguments_object
        path = posixpath.normpath(str(arguments.get("path", ".")))
        if not is_offered:  # so a call to a tool that this arm lacks passes no check
            return f"There is no tool named {call.name}.", True
        if call.name == LOAD_SKILL:
            if (skill := self._skills.get(str(arguments.get("name")))) and skill.listed == "never":
                return "Only the user can start this skill.", True
            return self._skill_file(str(arguments.get("name")), "SKILL.md")
        name, _, inside = path.removeprefix(f"{SKILLS_FOLDER}/").partition("/")
        if call.name == READ_FILE and path.startswith(SKILLS_FOLDER) and name in self._skills:
            return self._skill_file(name, inside)
        if offer := self._offers.get(call.name):
            return self._server_result(offer, replace(call, name=offer.tool.name))
        self._attempt.calls.append(call)
        if is_canned:
            return canned_reply(self._task.replies, call)
        return self._workspace_file(path) if call.name == READ_FILE else self._change_file(call, path)

    def _change_file(self, call: ToolCall, name: str) -> ToolResult:
        path, arguments = self._sandbox.inside(name), call.arguments_object
        needed = next(tool for tool in WRITE_TOOLS if tool.name == call.name).schema["required"]
        if not all(isinstance(arguments.get(text), str) for text in needed):
            return f"{call.name} takes {', '.join(needed)}, each as a string.", True
        if path is None:
            return "Only files inside the workspace can be changed.", True
        try:
            if call.name == WRITE_FILE:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(arguments["content"].encode(errors="replace"))
                return f"Wrote {name}.", False
            data = path.read_bytes()
            line_end = "\r\n" if b"\r\n" in data else "\n"  # reading shows every line end as \n
            old, new = (arguments[text].replace("\n", line_end).encode(errors="replace") for text in needed[1:])
            if (count := data.count(old)) != 1:
                return f"old_text occurs {count} times in {name}, and must occur once.", True
            path.write_bytes(data.replace(old, new))
        except (OSError, ValueError) as error:
            return f"Cannot change {name}: {getattr(error, 'strerror', 'not a file name')}.", True
        return f"Edited {name}.", False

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
        try:
            if not (path := self._sandbox.inside(name)):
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
