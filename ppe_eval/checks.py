"""Checks that a program makes on a model's answer, its tool calls or its workspace, as YAML writes them."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Annotated, Any, Protocol, Self

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, JsonValue, model_validator

from ppe_eval.base.errors import InputError
from ppe_eval.base.yaml import Strict
from ppe_eval.trace.events import ToolCall


class TrialFiles(Protocol):
    """The workspace after a gate's trial."""

    def failure_of(self, command: Sequence[str]) -> str | None:
        """Run a command among the files that a trial left. None if it exited with 0, or else what went wrong."""

    def text_of(self, name: str) -> str | None:
        """None if there is no such text file."""


@dataclass(frozen=True)
class Submission:
    """What checks are run on: a model's answer, its tool calls, and any files that it left."""

    text: str = ""
    calls: Sequence[ToolCall] = ()
    workspace: TrialFiles | None = None


def _compiles(pattern: str) -> str:
    try:
        re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"not a regular expression: {error}") from error
    return pattern


def as_written(value: Any) -> Any:
    """YAML reads 3.10 as 3.1, [T-1] as a list and ### as a comment, so only a plain whole number stands for text."""
    if type(value) is int:
        return str(value)
    if not isinstance(value, str):
        raise ValueError("give a text, in quotes so that it stays as you wrote it")
    return value


def _words(command: Any) -> list[str]:
    if not isinstance(command, list):
        raise ValueError("list the program and its arguments, as in [grep, -q, done, out.txt]: no shell reads them")
    words = list(map(as_written, command))
    if any("\0" in word for word in words):
        raise ValueError("a command cannot hold a NUL character")
    return words


def _inside_workspace(name: str) -> str:
    path = PurePosixPath(name)
    if path.is_absolute() or ".." in path.parts or not path.parts or not name.isprintable():
        raise ValueError("name a file inside the workspace")
    return name


WorkspacePath = Annotated[str, AfterValidator(_inside_workspace)]
Command = Annotated[list[str], Field(min_length=1), BeforeValidator(_words)]
# An empty text is in every answer, so its check could not fail.
Text = Annotated[str, Field(min_length=1), BeforeValidator(as_written)]
Pattern = Annotated[Text, AfterValidator(_compiles)]


def arguments_match(call: ToolCall, pattern: str, flags: int = 0) -> bool:
    return any(re.search(pattern, text, flags) for text in (call.plain_text, call.arguments_text))


class CallPattern(Strict):
    """A call to `tool` whose arguments match, as their plain values or as JSON. What is left out matches any."""

    tool: Text | None = None
    matches: Pattern | None = None

    @model_validator(mode="before")
    @classmethod
    def _a_bare_name_is_the_tool(cls, data: Any) -> Any:
        return {"tool": data} if isinstance(data, str) else data

    def found_in(self, calls: Sequence[ToolCall], flags: int) -> bool:
        named = [call for call in calls if self.tool in (None, call.name)]
        return any(self.matches is None or arguments_match(call, self.matches, flags) for call in named)


class JsonPattern(Strict):
    """The answer is JSON, bare or in a code fence, and holds `equals` at the dotted `path`."""

    path: str = ""
    equals: JsonValue

    def found_in(self, text: str) -> bool:
        fenced = text.split("```")
        for source in [text, *(block.partition("\n")[2] for block in fenced[1::2][-1:])]:
            try:
                value = json.loads(source)
                for key in filter(None, self.path.split(".")):
                    value = value[int(key) if isinstance(value, list) else key]
            except (ValueError, LookupError, TypeError, RecursionError):
                continue
            return bool(value == self.equals) and isinstance(value, bool) == isinstance(self.equals, bool)
        return False


class Check(Strict):
    """One condition that a submission must meet."""

    model_config = ConfigDict(serialize_by_alias=True)

    contains: Text | None = None
    not_contains: Text | None = None
    matches: Pattern | None = None
    not_matches: Pattern | None = None
    equals: Annotated[str, BeforeValidator(as_written)] | None = None
    json_: JsonPattern | None = Field(default=None, alias="json")
    calls: CallPattern | None = None
    not_calls: CallPattern | None = None
    command: Command | None = None
    any_of: Annotated[list["Check"], Field(min_length=1)] | None = None
    ignore_case: bool = False
    file: WorkspacePath | None = None  # checked in place of the answer

    @model_validator(mode="before")
    @classmethod
    def _is_a_mapping(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            raise ValueError('a check is a key and a value, such as contains: "text"')
        if len(data) == 1 and None in data.values():
            raise ValueError(f"{next(iter(data))} has no value: put a text that starts with # in quotes")
        return data

    @model_validator(mode="after")
    def _has_one_kind(self) -> Self:
        if len(kinds := self._kinds()) != 1:
            raise ValueError(f"a check has exactly one of {', '.join(_KINDS.values())}; this has {len(kinds)}")
        if self.any_of and self.ignore_case:
            raise ValueError("put ignore_case on the checks inside any_of")
        if self.file and (self.any_of or self.command or self.calls or self.not_calls):
            raise ValueError(f"`file` goes beside a check on text, and not beside {self.kind}")
        return self

    def _kinds(self) -> list[str]:
        return [key for name, key in _KINDS.items() if getattr(self, name) is not None]

    @property
    def kind(self) -> str:
        return self._kinds()[0]

    def leaves(self) -> Iterator["Check"]:
        """This check, or all that an `any_of` holds."""
        if self.any_of is None:
            yield self
        for check in self.any_of or ():
            yield from check.leaves()

    @property
    def expectation(self) -> str:
        """What it asks for, in words."""
        if self.any_of:
            return ", or ".join(check.expectation for check in self.any_of)
        if self.command:
            words = (f'"{word}"' if len(word.split()) != 1 else word for word in self.command)
            return f"`{' '.join(words)}` exits with 0"
        if call := self.calls or self.not_calls:
            arguments = f" with arguments that match /{call.matches}/" if call.matches else ""
            return f"{'a' if self.calls else 'no'} call to {call.tool or 'any tool'}{arguments}"
        if self.json_:
            wanted = f"is JSON with {json.dumps(self.json_.equals)} at {self.json_.path or 'its root'}"
        else:
            wanted = _IN_WORDS[self.kind].format(getattr(self, self.kind))
        return f"{self.file or 'the answer'} {wanted}{', in any case' * self.ignore_case}"

    def passes(self, outcome: Submission) -> bool:
        return self.failure(outcome) is None

    def failure(self, outcome: Submission) -> str | None:
        """None if it passes. Otherwise what was found, which is empty where that is the answer itself."""
        if self.any_of:
            found = []
            for check in self.any_of:
                if (failure := check.failure(outcome)) is None:
                    return None
                found.append(failure)
            return "\n".join(filter(None, dict.fromkeys(found)))
        if call := self.calls or self.not_calls:
            if call.found_in(outcome.calls, self._flags) == bool(self.calls):
                return None
            return "\n".join(f"{made.name} {made.arguments_text}" for made in outcome.calls) or "no calls"
        if self.command:
            return _files_of(outcome).failure_of(self.command)
        if not self.file:
            return None if self._holds_for(outcome.text) else ""
        if (text := _files_of(outcome).text_of(self.file)) is None:
            return f"there is no text file {self.file}"
        return None if self._holds_for(text) else text or "an empty file"

    @property
    def _flags(self) -> int:
        return re.MULTILINE | (re.IGNORECASE if self.ignore_case else 0)

    def _holds_for(self, text: str) -> bool:
        if wanted := self.contains or self.not_contains:
            return (self._fold(wanted) in self._fold(text)) == bool(self.contains)
        if pattern := self.matches or self.not_matches:
            return bool(re.search(pattern, text, self._flags)) == bool(self.matches)
        if self.json_:
            return self.json_.found_in(text)
        return self._fold(text.strip()) == self._fold((self.equals or "").strip())

    def _fold(self, text: str) -> str:
        return text.casefold() if self.ignore_case else text


_IN_WORDS = {
    "contains": 'contains "{}"',
    "not_contains": 'does not contain "{}"',
    "matches": "matches /{}/",
    "not_matches": "does not match /{}/",
    "equals": 'is "{}"',
}
_KINDS = {
    name: field.alias or name for name, field in Check.model_fields.items() if name not in ("ignore_case", "file")
}


def _files_of(outcome: Submission) -> TrialFiles:
    if outcome.workspace is None:
        raise InputError("a command check needs a workspace, as does `file`, and only `ppe-eval gate` has one")
    return outcome.workspace


def run_checks(checks: Iterable[Check], outcome: Submission) -> bool:
    """Whether every check passes."""
    return all(check.passes(outcome) for check in checks)
