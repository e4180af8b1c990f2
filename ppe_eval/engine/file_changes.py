"""Which files a recalled text is from, and whether the session has changed them since."""

import posixpath
import re
from dataclasses import dataclass, field

from ppe_eval.context.context import Context
from ppe_eval.context.protocols import EventLog
from ppe_eval.store.hits import FileSource
from ppe_eval.text.actions import Action, action_of
from ppe_eval.trace.events import ToolCall

_PATH = re.compile(r"(?=.*[./]\w)[\w ./\\:~@+-]{1,260}")
LOOK_BACK = 200  # events, from a result to its call


@dataclass
class FileChanges:
    """It reads the log only when asked, so a session that never recalls pays nothing for it."""

    read_to: int = 0  # the first event not read yet
    latest: dict[str, dict[str, int]] = field(default_factory=dict)  # by file name, then path: the last change's ref

    def source_of(self, context: Context, ref: int) -> FileSource:
        self.catch_up(context)
        call_ref, calls = _calls_behind(context.log, ref)
        files: dict[str, bool] = {}
        for call in calls:
            action = _action(call, context)
            since = call_ref + (action.kind == "edit")  # an edit does not outdate itself
            files.update({path: self._last_change(path) >= since for path in action.paths})
        return FileSource(tuple(files), any(files.values()))

    def catch_up(self, context: Context) -> None:
        log = context.log
        for ref in range(self.read_to, len(log)):
            event = log[ref]
            if event.role == "tool" and not event.is_error:
                call_ref, calls = _calls_behind(log, ref)
                for action in (_action(call, context) for call in calls):
                    if action.kind == "edit":
                        self.note(action.paths, call_ref)
        self.read_to = len(log)

    def note(self, paths: tuple[str, ...], ref: int) -> None:
        for path in map(_normal, paths):
            refs = self.latest.setdefault(posixpath.basename(path), {})
            refs[path] = max(ref, refs.get(path, ref))

    def _last_change(self, path: str) -> int:
        """One call may spell a path in full, and another from the working folder."""
        path = _normal(path)
        changes = self.latest.get(posixpath.basename(path), {}).items()
        return max((ref for other, ref in changes if path.endswith(other) or other.endswith(path)), default=-1)


def _action(call: ToolCall, context: Context) -> Action:
    """What the call does. The files of a tool that the host declared are the arguments that look like paths."""
    action, writes = action_of(call), call.name in context.write_tools
    if not (writes or call.name in context.read_tools):
        return action
    values = (value for value in call.arguments_object.values() if isinstance(value, str))
    return Action("edit" if writes else "read", action.paths or tuple(filter(_PATH.fullmatch, values)))


def _normal(path: str) -> str:
    return "/" + posixpath.normpath(path.replace("\\", "/")).lstrip("/")


def _calls_behind(log: EventLog, ref: int) -> tuple[int, tuple[ToolCall, ...]]:
    """The call that a result answers, or a reply's own calls, and the ref of that reply."""
    event = log[ref]
    if event.role == "tool":
        for earlier in reversed(range(max(ref - LOOK_BACK, 0), ref)):
            for call in log[earlier].calls:
                if call.id == event.call_id:
                    return earlier, (call,)
    return ref, event.calls
