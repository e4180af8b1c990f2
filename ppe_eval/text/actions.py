"""What a tool call does, and to which files, whichever harness defined the tool."""

import json
import re
from dataclasses import dataclass
from typing import Any, Literal

from ppe_eval.trace.events import ToolCall

Kind = Literal["read", "search", "edit", "command", "plan", "delegate", "other"]

_PATH_KEYS = ("file_path", "filePath", "path", "absolute_path", "target_file", "notebook_path", "filename", "file")
_OLD_KEYS = ("old_string", "oldString", "old_str", "oldText", "old_text", "search")
_NEW_KEYS = ("new_string", "newString", "new_str", "newText", "new_text", "replace")
_CONTENT_KEYS = ("content", "file_text", "contents")
_KINDS_BY_NAME: tuple[tuple[Kind, re.Pattern[str]], ...] = (
    ("plan", re.compile(r"todo|update_?plan|task_?(create|update|list|get|tracker)")),
    ("delegate", re.compile(r"^(task|agent|spawn_agent|new_task|delegate\w*)$")),
    ("search", re.compile(r"grep|glob|search|find|^ls$|list_?(dir|files)")),
    ("read", re.compile(r"read|view|^open|^cat$|fetch")),
)
_CHANGING = re.compile(r"replace|edit|write|create|delete|remove|rename|move|insert|format")  # search_and_replace
_PATCH = re.compile(r"\*\*\* Begin Patch.*?(?:\*\*\* End Patch|\Z)", re.DOTALL)
_PATCH_FILE = re.compile(r"^\*\*\* (Add|Update|Delete) File: (.+)$", re.MULTILINE)
_SCRIPT_COMMAND = re.compile(r"""\bcmd["']?\s*:\s*("(?:[^"\\\n]|\\.)*")""")
_SHELL_READ = re.compile(
    r"(?:^|&&|;|\n)[^\S\n]*+(?:cat|sed -n|nl|head|tail|bat)\s([^|;&<>\n]*+)(?![^|;&\n]*[<>]{1,2}\s*[^&/])"
)
_SHELL_SEARCH = re.compile(r"\s*(?:cd \S+ && )?(?:rg|grep|find|ls|fd|tree|git grep|git ls-files)\b")
_FILE_WORD = re.compile(r"[\w./~@+\[\]-]*(?:\.[A-Za-z]\w*|[A-Z]\w+file)")


@dataclass(frozen=True)
class Edit:
    """`old` becomes `new` in a file. With no `old`, `new` is the whole file."""

    path: str
    old: str | None
    new: str
    everywhere: bool = False


@dataclass(frozen=True)
class Action:
    """What one tool call does."""

    kind: Kind
    paths: tuple[str, ...] = ()  # the files read or edited, as the call spells them
    edits: tuple[Edit, ...] = ()
    command: str = ""  # the shell text, if any


def action_of(call: ToolCall) -> Action:
    return call.derived(_find_action)


def _find_action(call: ToolCall) -> Action:
    arguments = call.arguments_object
    path = _first(arguments, _PATH_KEYS)
    name = call.name.lower()
    if edits := _argument_edits(arguments, path, name) or _patch_edits(call.plain_text):
        return Action("edit", tuple(dict.fromkeys(edit.path for edit in edits)), tuple(edits))
    if path and isinstance(verb := arguments.get("command"), str) and verb.isidentifier():  # an editor's own command
        return Action("read", (path,)) if verb == "view" else Action("other")
    if command := _shell_text(arguments):
        words = (word.strip("'\"") for match in _SHELL_READ.finditer(command) for word in match[1].split())
        if files := tuple(dict.fromkeys(word for word in words if _FILE_WORD.fullmatch(word))):
            return Action("read", files, command=command)
        return Action("search" if _SHELL_SEARCH.match(command) else "command", command=command)
    if _CHANGING.search(name) and not _KINDS_BY_NAME[0][1].search(name):
        return Action("other")
    kind: Kind = next((kind for kind, pattern in _KINDS_BY_NAME if pattern.search(name)), "other")
    return Action(kind, (path,) if path and kind == "read" else ())


def _first(arguments: dict[str, Any], keys: tuple[str, ...]) -> str | None:
    return next((value for key in keys if isinstance(value := arguments.get(key), str)), None)


def _argument_edits(arguments: dict[str, Any], path: str | None, name: str) -> list[Edit]:
    if not path:
        return []
    parts = arguments.get("edits")
    if not isinstance(parts, list):
        parts = [arguments]
    edits = []
    for part in parts:
        if isinstance(part, dict) and None not in (old := _first(part, _OLD_KEYS), new := _first(part, _NEW_KEYS)):
            edits.append(Edit(path, old or None, new or "", bool(part.get("replace_all") or part.get("replaceAll"))))
    content = _first(arguments, _CONTENT_KEYS)
    if not edits and content is not None and "append" not in name and "insert" not in name:
        edits.append(Edit(path, None, content))
    return edits


def _patch_edits(text: str) -> list[Edit]:
    edits = []
    for patch in _PATCH.findall(text):
        if patch.startswith("*** Begin Patch\\n"):  # inside a script's string literal
            patch = _unescape(patch)
        _, *fields = _PATCH_FILE.split(patch)
        for verb, path, body in zip(fields[::3], fields[1::3], fields[2::3], strict=True):
            for hunk in re.split(r"^@@.*$", body, flags=re.MULTILINE):
                lines = [line for line in hunk.strip("\n").split("\n") if not line.startswith("*** ")]
                old = "\n".join(line[1:] for line in lines if not line.startswith("+"))
                new = "\n".join(line[1:] for line in lines if not line.startswith("-"))
                if verb != "Update" or old or new:
                    edits.append(Edit(path.strip(), old if verb == "Update" else None, new))
    return edits


def _unescape(literal: str) -> str:
    return re.sub(r"\\(.)", lambda match: {"n": "\n", "t": "\t"}.get(match[1], match[1]), literal)


def _shell_text(arguments: dict[str, Any]) -> str:
    command = arguments.get("command", arguments.get("cmd"))
    if isinstance(command, list) and command:
        command = command[-1] if command[1:2] in (["-c"], ["-lc"]) else " ".join(map(str, command))
    if isinstance(command, str):
        return command
    script = arguments.get("input")
    try:
        return "\n".join(map(json.loads, _SCRIPT_COMMAND.findall(script))) if isinstance(script, str) else ""
    except ValueError:
        return ""
