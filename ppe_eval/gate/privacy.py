"""Which files stay out of a trial's workspace: the packages, the expected answers, and all that git ignores."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from ppe_eval.base.errors import InputError
from ppe_eval.gate.package import Package, Skill
from ppe_eval.gate.package.disk import git_ignored
from ppe_eval.gate.tasks import TASKS_FOLDER, TaskFile

_PLAIN_PATH = re.compile(r"/[\w./-]+")
_WILDCARD = re.compile(r"[*?\[$]")


class AnswerFiles:
    """The task file's folder is where answers lie, so none of it is copied, but for a workspace inside it.

    Inside such a workspace, place cannot tell an answer from the work. There, what a command names is kept out.
    """

    def __init__(self, path: Path, tasks: TaskFile) -> None:
        self.folder = path.resolve().parent
        self._path, self._tasks = path, tasks
        self._mentions = {text: _path_meant(self.folder, text) for text in tasks.after_tasks_folder}
        for text in self._mentions:
            if _PLAIN_PATH.fullmatch(text) and not os.path.exists(f"{self.folder}{text}"):
                raise InputError(f"{path}: a check names {TASKS_FOLDER}{text}, which is not in {self.folder}")
        self.named = sorted({meant for meant in self._mentions.values() if not self._holds_work(meant)})

    def _holds_work(self, path: Path) -> bool:
        return any(folder.is_relative_to(path) for folder in (self.folder, *self._tasks.workspaces))

    def hidden_from(self, workspace: Path, always: Iterable[Path]) -> set[Path]:
        unplaced = [text for text, meant in self._mentions.items() if meant == workspace]
        if any(workspace == self.folder or _WILDCARD.search(text) for text in unplaced):
            raise InputError(
                f"{self._path}: a check reads files that cannot be told from those of the workspace {workspace}. "
                "Move the task file and the expected answers to a folder of their own, such as ppe-gate"
            )
        wanted = [workspace / name for name in self._tasks.copy_ignored]
        ignored = [part for path in git_ignored(workspace) for part in _all_but(path, wanted)]
        return {*always, *self.named, *_all_but(self.folder, [workspace]), *ignored}

    def taken_out_of(self, package: Package) -> Package:
        """A skill is installed in the workspace, so answers that lie in its folder are no part of it."""
        return replace(package, skills=tuple(map(self._without_answers, package.skills)))

    def _without_answers(self, skill: Skill) -> Skill:
        private = [path for path in (self.folder, *self.named) if skill.folder in path.parents]

        def is_answer(name: str) -> bool:
            is_real_part = name.rpartition("/")[2] in skill.body
            return not is_real_part and any(map((skill.folder / name).is_relative_to, private))

        return replace(skill, files={name: data for name, data in skill.files.items() if not is_answer(name)})

    def lie_among_the_work(self) -> bool:
        """Whether a named file's neighbours are copied into a workspace."""
        return any(
            path.is_relative_to(workspace)
            and (workspace.is_relative_to(self.folder) or not path.is_relative_to(self.folder))
            for path in self.named
            for workspace in self._tasks.workspaces
        )


def _all_but(path: Path, kept: list[Path]) -> Iterator[Path]:
    """The fewest paths that cover `path` and leave out those `kept`."""
    if not any(each.is_relative_to(path) for each in kept):
        yield path
    elif path not in kept and path.is_dir():
        for entry in path.iterdir():
            yield from _all_but(entry, kept)


def _path_meant(folder: Path, text: str) -> Path:
    """The deepest existing path that `text` starts with. The disk decides where a name ends, not a shell's grammar."""
    while text.startswith("/") and os.path.isdir(folder):
        text = text.lstrip("/").lstrip("'\"")
        names = (name for name in (*os.listdir(folder), ".", "..") if _starts_with_name(text, name))
        if not (name := max(names, key=len, default="")):
            break
        folder, text = folder / name, text.removeprefix(name)
    return Path(os.path.realpath(folder))


def _starts_with_name(text: str, name: str) -> bool:
    following = text[len(name) : len(name) + 1]
    return text.startswith(name) and not (following.isalnum() or following in ("_", "-", ".", "*", "?"))
