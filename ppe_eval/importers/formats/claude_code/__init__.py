"""Claude Code session logs, and what it prints with `--output-format stream-json`."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ppe_eval.importers.draft import Draft
from ppe_eval.importers.formats.claude_code.billing import subagent_logs
from ppe_eval.importers.formats.claude_code.reader import SessionReader
from ppe_eval.importers.log_format import Log, RecordFormat, UsualPlace
from ppe_eval.importers.project import Project, settings_folder
from ppe_eval.importers.tree import parents_first
from ppe_eval.importers.values import Record, dig

_LONGEST_FOLDER_NAME = 200  # Claude Code cuts a longer one, and adds a hash


def recognises(record: Record) -> bool:
    kind = record.get("type")
    if kind in ("user", "assistant"):
        return dig(record, "message", "content") is not None
    is_linked = "parentUuid" in record and kind in ("attachment", "progress")
    return is_linked or kind == "file-history-snapshot" or "leafUuid" in record or "compactMetadata" in record


def read(log: Log) -> Iterator[Draft]:
    main, side = SessionReader(log.path), SessionReader(log.path)

    def add(record: Record) -> None:
        if record.get("isSidechain") or record.get("parent_tool_use_id"):
            side.add(record)
            main.billing.delegated(record, record.get("agentId"))
        else:
            main.add(record)

    main.draft.read(parents_first(log.records, "uuid", "parentUuid"), add)  # a result can be logged before its call
    if main.draft.entries or not side.draft.entries:
        yield main.finish()
        return
    draft = side.finish()  # a file of nothing but sidechain records is a sub-agent's own log
    yield replace(draft, id=side.agent and f"agent-{side.agent}", parent=draft.id, is_subagent=True)


def _projects_folder() -> Path:
    return settings_folder("CLAUDE_CONFIG_DIR", ".claude") / "projects"


def _project_logs(projects: Path, project: Project) -> Iterator[Path]:
    if project.root is None:
        yield from projects.rglob("*.jsonl")
        return
    names = {_folder_name(Path.cwd()), _folder_name(project.root), os.environ.get("CLAUDE_CODE_PROJECT_DIR_NAME")}
    start = _folder_name(project.root)[:_LONGEST_FOLDER_NAME]
    for folder in projects.glob("*"):
        if folder.name in names:
            yield from folder.rglob("*.jsonl")
        elif folder.name.startswith(start):  # one of our folders, or a neighbour: only the log tells /a/b from /a-b
            yield from filter(project.owns, folder.rglob("*.jsonl"))


def _folder_name(folder: Path) -> str:
    return re.sub(r"[^A-Za-z0-9]", "-", str(folder))


FORMAT = RecordFormat("claude-code", recognises, read, UsualPlace(_projects_folder, _project_logs), subagent_logs)
