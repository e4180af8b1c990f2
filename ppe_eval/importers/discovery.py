"""Finds logs: under the paths that a user gave, or in each harness's usual place."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from ppe_eval.base.errors import InputError
from ppe_eval.importers.log_format import database_of, record_formats
from ppe_eval.importers.project import Project
from ppe_eval.importers.records import event_files

_SUFFIXES = (".jsonl", ".ndjson", ".json", ".traj", ".eval", ".parquet", ".arrow")
# The last two hold a harness's second copies of what its logs have.
_NEVER_LOGS = (".git", "node_modules", "__pycache__", "__MACOSX", "site-packages", "event_cache", "tool-results")


def find_logs(paths: Iterable[Path | str]) -> list[Path]:
    """Each file named, with its sub-agents' logs, and each likely log under a folder. Sorted, and each once."""
    found: dict[Path, Path] = {}
    for path in map(Path, paths):
        if not (os.path.exists(path) or database_of(path)):
            raise InputError(f"{path}: no such file or folder")
        logs = list(_logs_under(path)) if path.is_dir() else [path, *_subagent_logs(path)]
        if not logs:
            raise InputError(f"{path}: no logs in this folder (files named {', '.join(_SUFFIXES)}, plain or .gz)")
        for log in logs:
            found.setdefault(log.resolve(), log)
    return sorted(found.values())


def usual_logs(every_project: bool, how_to_name: str = "a PATH") -> list[Path]:
    """The logs of the project that the working folder is in, or of every project."""
    project = Project() if every_project else Project.around(Path.cwd())
    places = [format.usual_place for format in record_formats() if format.usual_place]
    logs = {log for place in places for log in place.logs(place.folder(), project)}
    if not logs:
        whose, hint = ("", "") if every_project else (f" of {project.root}", ", or --all for every project")
        folders = ", ".join(str(place.folder()) for place in places)
        raise InputError(f"no logs{whose} in {folders}. Give {how_to_name}{hint}")
    return sorted(logs)


def size_of(log: Path) -> int:
    """A log's bytes on disk. For a session in a database, those of the whole database."""
    if found := database_of(log):
        return found[1].stat().st_size
    if log.is_dir():
        return sum(file.stat().st_size for file in event_files(log))
    return log.stat().st_size


def modified_at(log: Path) -> float:
    """When a log last changed, in seconds since the epoch."""
    if not (found := database_of(log)):
        return log.stat().st_mtime
    database, file, session = found
    return (session and database.changed_at(file, session)) or file.stat().st_mtime


def _subagent_logs(log: Path) -> list[Path]:
    return [found for format in record_formats() if format.subagent_logs for found in format.subagent_logs(log)]


def _logs_under(top: Path) -> Iterator[Path]:
    unreadable: list[OSError] = []
    for name, folders, names in os.walk(top, onerror=unreadable.append):
        folders[:] = [folder for folder in folders if folder not in _NEVER_LOGS]
        if events := set(event_files(folder := Path(name))):
            yield folder
        files = (folder / name for name in names if _is_log_name(name) or database_of(folder / name))
        yield from (file for file in files if file not in events and file.is_file())
    yield from (Path(error.filename) for error in unreadable)  # so that reading it names the cause


def _is_log_name(name: str) -> bool:
    return not name.startswith(".") and name.lower().removesuffix(".gz").removesuffix(".zst").endswith(_SUFFIXES)
