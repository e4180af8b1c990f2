import hashlib
import json
from pathlib import Path

import pytest

from ppe_eval import importers
from ppe_eval.importers.unpacking import zstd
from tests.importers import samples
from tests.importers.logs import ClaudeLog, CodexLog, lines, write
from tests.importers.test_other_agents import opencode_store


def leave_logs(folder, name):
    """A log of every harness, for work in `folder`."""
    home, cwd = Path.home(), str(folder)

    def there(sample):
        return json.loads(json.dumps(sample()).replace('"/menu"', json.dumps(cwd)))

    write(cwd, home / f".gemini/tmp/{name}/.project_root")
    opencode_store(store := home / f".local/share/opencode/opencode-{name}.db", folder).close()
    packed = zstd.compress(lines(CodexLog(cwd=cwd).user("go")).encode())
    return {
        write(packed, home / f".codex/sessions/2026/rollout-{name}.jsonl.zst"),
        write(samples.gemini_cli_lines(), home / f".gemini/tmp/{name}/chats/session-1.jsonl"),
        write(samples.gemini_cli(), home / f".gemini/tmp/{hashlib.sha256(cwd.encode()).hexdigest()}/chats/s.json"),
        write(there(samples.pi), home / f".pi/agent/sessions/{name}/1.jsonl"),
        write(there(samples.copilot_cli), home / f".copilot/session-state/{name}/events.jsonl"),
        write([record | {"cwd": cwd} for record in samples.qwen_code()], home / f".qwen/projects/{name}/chats/1.jsonl"),
        store / "ses_1",
    }


def test_each_harnesses_logs_are_found_for_this_project_or_for_all(tmp_path, cli_json):
    ours, theirs = leave_logs(tmp_path, "ours"), leave_logs(tmp_path.with_name("other"), "theirs")
    assert set(importers.usual_logs(every_project=False)) == ours
    assert set(importers.usual_logs(every_project=True)) > ours | theirs
    assert {row["source"] for row in cli_json("audit")["sessions"]} == set(map(str, ours))


@pytest.mark.parametrize("is_set", [True, False])
def test_claude_code_can_be_told_its_project_folders_name(monkeypatch, tmp_path, is_set):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "config"))
    monkeypatch.setenv("CLAUDE_CODE_PROJECT_DIR_NAME", "shop" if is_set else "")
    named = write(ClaudeLog().user("go"), tmp_path / "config/projects/shop/s.jsonl")
    others = leave_logs(tmp_path, "ours")
    assert set(importers.usual_logs(every_project=False)) - others == ({named} if is_set else set())
