import json
import os
from pathlib import Path

import pytest
from click.testing import CliRunner

from ppe_eval.cli.main import main

pytest_plugins = [f"tests.support.{name}" for name in ("fake_server", "streaming_server", "real_server", "agents")]

SHARED = Path(__file__).resolve().parents[2] / "shared"
USER_SETTINGS = ("ANTHROPIC_", "OPENAI_", "CLAUDE_", "CODEX_", "XDG_", "GITHUB_", "LANGSMITH_", "LANGCHAIN_")


@pytest.fixture(scope="session", autouse=True)
def isolated_user(tmp_path_factory):
    """No test sees the user's home folder, settings, keys or coding agents."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(USER_SETTINGS)]:
            patch.delenv(name)
        patch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
        stand_ins = tmp_path_factory.mktemp("programs")  # found first, so that no test starts a signed-in agent
        for name in ("claude", "codex"):
            (stand_ins / name).write_text(f"#!/bin/sh\necho 'tests must not run your own {name}' >&2; exit 127\n")
            (stand_ins / name).chmod(0o755)
        patch.setenv("PATH", f"{stand_ins}{os.pathsep}{os.environ['PATH']}")
        # The secret scanner's rules take seconds to compile, so tests share them.
        patch.setenv("KF_RULE_CACHE_DIR", str(tmp_path_factory.mktemp("scanner")))
        yield


@pytest.fixture(autouse=True)
def fresh_folders(tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def shared():
    """The folder of real logs and labelled data, which is not part of the repository."""
    if not SHARED.is_dir():
        pytest.skip("the real logs and data are not at ../shared")
    return SHARED


@pytest.fixture
def cli():
    """Run `ppe-eval` with the given arguments and check its exit code."""

    def run(*arguments, exit_code=0, **options):
        result = CliRunner().invoke(main, [str(argument) for argument in arguments], **options)
        assert result.exit_code == exit_code, result.output
        return result

    return run


@pytest.fixture
def cli_json(cli):
    return lambda *arguments, **options: json.loads(cli(*arguments, "--json", **options).stdout)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"a skipped test fails in CI: {report.longrepr}"
    return report
