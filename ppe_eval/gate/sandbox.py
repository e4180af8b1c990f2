"""A trial's own folders and processes. It keeps trials apart; it does not confine a hostile program."""

import os
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Self

from ppe_eval.base.errors import PpeError
from ppe_eval.base.processes import end_group
from ppe_eval.base.redact import redact_with_values
from ppe_eval.gate.package.disk import is_left_out
from ppe_eval.gate.tasks import OWN_PYTHON, TASKS_FOLDER, Task

MAX_OUTPUT_BYTES = 10_000_000


class TrialError(Exception):
    """The trial can be neither passed nor failed."""


@dataclass(frozen=True)
class ProgramOutput:
    code: int | None  # None when the time ran out
    output: str
    errors: str


class Sandboxes:
    """Makes sandboxes. Leaving its `with` block ends their processes and removes them."""

    def __init__(
        self, variables: Mapping[str, str], hidden: Mapping[Path, set[Path]], tasks_folder: Path, time_limit: float
    ) -> None:
        """`hidden` has, for each workspace, what its copy leaves out."""
        self.variables = variables
        self.tasks_folder = tasks_folder
        self.time_limit = time_limit
        self._root = tempfile.TemporaryDirectory(prefix="ppe-eval-", ignore_cleanup_errors=True)
        self._hidden = {folder: {*paths, Path(self._root.name).resolve()} for folder, paths in hidden.items()}
        self._running: set[int] = set()
        self._lock = threading.Lock()
        self._closed = False

    def without_secrets(self, texts: list[str]) -> list[str]:
        """Whole texts only: part of a secret is not recognised."""
        return redact_with_values(texts, self.variables.values())

    @contextmanager
    def open(self, task: Task) -> Iterator["Sandbox"]:
        with tempfile.TemporaryDirectory(dir=self._root.name, ignore_cleanup_errors=True) as root:
            sandbox = Sandbox(Path(root).resolve(), self)
            if task.workspace:
                left_out = partial(_left_out, self._hidden[task.workspace])
                shutil.copytree(task.workspace, sandbox.workspace, symlinks=True, ignore=left_out, dirs_exist_ok=True)
            for name, text in task.files.items():
                sandbox.write(name, text.encode(errors="replace"))
            if task.setup and (output := sandbox.run_task_command(task.setup, "")).code != 0:
                raise TrialError(f"the task's setup failed: {sandbox.last_words(output)}")
            yield sandbox

    @contextmanager
    def watch(self, process: subprocess.Popen[bytes]) -> Iterator[None]:
        """End the process, and all that it started, when the block or the run ends."""
        try:
            with self._lock:
                self._running.add(process.pid)
                if self._closed:
                    end_group(process.pid)
            yield
        finally:
            with self._lock:
                self._running.discard(process.pid)
                end_group(process.pid)
            process.wait()
        if self._closed:
            raise PpeError("the run was stopped")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._closed = True
            for leader in self._running:
                end_group(leader)
        self._root.cleanup()


def _left_out(hidden: set[Path], folder: str, names: list[str]) -> list[str]:
    """Git's history holds the packages and the answers too."""
    paths = (Path(folder, name) for name in names)
    return [path.name for path in paths if path.name == ".git" or is_left_out(path, hidden) or _leads_to(path, hidden)]


def _leads_to(link: Path, hidden: set[Path]) -> bool:
    """Whether it is a link into a hidden folder, or one whose copy would still point at a folder that holds one."""
    if not link.is_symlink():
        return False
    target = Path(os.path.realpath(link))
    opens_onto_one = link.readlink().is_absolute() and any(path.is_relative_to(target) for path in hidden)
    return opens_onto_one or not hidden.isdisjoint(target.parents)


class Sandbox:
    """One trial's workspace and home folder."""

    def __init__(self, root: Path, owner: Sandboxes) -> None:
        self.root = root
        self.workspace, self.home = root / "workspace", root / "home"
        self.variables = {**owner.variables, "WORKSPACE": str(self.workspace)}
        self.without_secrets = owner.without_secrets
        self._owner = owner
        for folder in (self.workspace, self.home, root / "tmp"):
            folder.mkdir()

    def last_words(self, output: ProgramOutput) -> str:
        """The last line that a program wrote, without secrets."""
        errors, printed = self.without_secrets([output.errors, output.output])
        return (errors.strip() or printed.strip()).rpartition("\n")[2]

    def remove(self, name: str) -> Path:
        """Clear a place in the workspace. A copied link on the way to it may lead back to the user's own files."""
        path = self.workspace / name
        for parent in reversed(path.parents):
            if parent.is_relative_to(self.workspace) and not parent.resolve().is_relative_to(self.workspace):
                parent.unlink()
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        path.unlink(missing_ok=True)
        return path

    def write(self, name: str, data: bytes) -> Path:
        path = self.remove(name)
        path.parent.resolve().mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
        return path

    def inside(self, name: str) -> Path | None:
        """The path of a name, unless it or a link on the way leads out of the workspace."""
        path = None if "\0" in name else Path(os.path.realpath(self.workspace / name))
        return path if path and path.is_relative_to(self.workspace) else None

    @property
    def environment(self) -> dict[str, str]:
        basics = {"PATH": os.environ.get("PATH", os.defpath), "LANG": "C.UTF-8", "TMPDIR": str(self.root / "tmp")}
        return {**basics, **self.variables, "HOME": str(self.home)}

    def run_task_command(self, command: Sequence[str], given: str) -> ProgramOutput:
        folder = str(self._owner.tasks_folder)
        words = [word.replace(OWN_PYTHON, sys.executable).replace(TASKS_FOLDER, folder) for word in command]
        return self.run(words, given, self.environment)

    def run(self, command: Sequence[str], given: str, environment: Mapping[str, str]) -> ProgramOutput:
        """Run a program in the workspace, with no shell. `given` is its standard input."""
        with tempfile.TemporaryFile() as stdin, tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
            stdin.write(given.encode(errors="replace"))
            stdin.seek(0)
            try:
                process = subprocess.Popen(
                    command,
                    stdin=stdin,
                    stdout=stdout,
                    stderr=stderr,
                    cwd=self.workspace,
                    env=environment,
                    start_new_session=True,
                )
            except OSError as error:
                raise TrialError(f"cannot run {command[0]}: {error.strerror}") from error
            code = None
            with self._owner.watch(process), suppress(subprocess.TimeoutExpired):
                code = process.wait(self._owner.time_limit)
            return ProgramOutput(code, _end_of(stdout), _end_of(stderr))


def _end_of(stream: IO[bytes]) -> str:
    stream.seek(max(0, stream.seek(0, os.SEEK_END) - MAX_OUTPUT_BYTES))
    return stream.read().decode(errors="replace")
