"""Reading and listing files within limits, and without those that are private."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Collection, Iterator
from pathlib import Path

from ppe_eval.base.errors import InputError
from ppe_eval.gate.results import JUNIT_FILE
from ppe_eval.results.json_file import RESULTS_FILE

MAX_FILE_BYTES = 20_000_000
MAX_FILES = 50_000
SCRIPT_ENDINGS = (".py", ".sh", ".js", ".mjs", ".ts", ".rb", ".pl", ".ps1")
_NOT_IGNORED = 1  # how `git check-ignore` exits inside a repository
_GIT_PLACES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
_NOT_PACKAGE = {".git", ".venv", "venv", "node_modules", "__pycache__", ".DS_Store"}


def read_bytes(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path}: larger than the limit of {MAX_FILE_BYTES // 10**6} MB")
        if not path.is_file():
            raise InputError(f"{path}: not a regular file")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


def read_text(path: Path) -> str:
    text = as_text(read_bytes(path))
    if text is None:
        raise InputError(f"{path}: not UTF-8 text, so a harness would misread it; save it as UTF-8")
    return text


def as_text(data: bytes) -> str | None:
    try:
        return None if b"\0" in data else data.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError:
        return None


def walk(root: Path, leave_out: Collection[Path], stop_at: str | None = None) -> Iterator[Path]:
    """The files under `root` in a fixed order. A folder that holds `stop_at`, linked or not, stands for its files."""
    seen = 0
    for folder, folders, files in os.walk(root):
        seen += len(folders) + len(files)
        if seen > MAX_FILES:
            raise InputError(f"{root}: more than the limit of {MAX_FILES:,} files")
        inside, own = (_wanted(Path(folder), names, leave_out) for names in (folders, files))
        whole = [path for path in inside if stop_at and (path / stop_at).exists()]
        folders[:] = [path.name for path in inside if path not in whole]
        yield from own + whole


def _wanted(folder: Path, names: list[str], leave_out: Collection[Path]) -> list[Path]:
    paths = (folder / name for name in sorted(names) if name not in _NOT_PACKAGE)
    return [path for path in paths if not is_left_out(path, leave_out)]


def is_left_out(path: Path, leave_out: Collection[Path]) -> bool:
    """Whether it is one of these resolved paths, or an earlier gate's results, which quote answers."""
    is_results = all(os.path.isfile(path / name) for name in (RESULTS_FILE, JUNIT_FILE))
    target = Path(os.path.realpath(path))
    return is_results or target in leave_out or Path(os.path.realpath(path.parent), path.name) in leave_out


def git_ignored(folder: Path) -> list[Path]:
    """The files and folders under `folder` that git ignores, which is where a project keeps its secrets."""
    folder = folder.resolve()
    if not shutil.which("git"):
        if any((each / ".gitignore").exists() for each in (folder, *folder.parents)):
            raise InputError(f"{folder}: git is needed, to keep the files that it ignores out of the trials")
        return []
    listing = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    standing = run_git(folder, "check-ignore", "--quiet", "--no-index", ".").returncode
    if standing == _NOT_IGNORED:
        found = run_git(folder, *listing)
    else:  # no repository knows it, so its own .gitignore files decide
        with tempfile.TemporaryDirectory() as empty:
            run_git(Path(empty), "init", "--quiet", "--bare", "--template=")
            found = run_git(folder, "--git-dir", empty, "--work-tree", ".", *listing, "--exclude=.env")
    if found.returncode:
        raise InputError(f"{folder}: git cannot list what it ignores: {os.fsdecode(found.stderr).strip()}")
    ignored = {folder / os.fsdecode(name) for name in found.stdout.split(b"\0") if name} - {folder}
    return [*ignored, *(path for inner in _inner_repositories(folder, ignored) for path in git_ignored(inner))]


def _inner_repositories(root: Path, ignored: Collection[Path]) -> Iterator[Path]:
    for folder, folders, files in os.walk(root):
        if folder != str(root) and ".git" in (*folders, *files):
            folders.clear()
            yield Path(folder)
        folders[:] = [name for name in folders if name != ".git" and Path(folder, name) not in ignored]


def run_git(folder: Path, *words: str) -> subprocess.CompletedProcess[bytes]:
    """A hook's variables would point git at another repository, and a file monitor is a program of the folder's."""
    environment = {name: value for name, value in os.environ.items() if name not in _GIT_PLACES}
    command = ["git", "-c", "core.fsmonitor=false", *words]
    return subprocess.run(command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, capture_output=True)
