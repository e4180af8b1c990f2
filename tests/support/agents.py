"""Runs real coding agents against a scripted model, cut off from the network and from the user's settings.

    def test_it(streaming_server, coding_agent):
        server = streaming_server(lambda seen: "Done." if seen.results else Say(calls=[agent.read("a.py")]))
        agent = coding_agent("claude", server.root)
        (agent.project / "a.py").write_text("x = 1")
        agent.turn("Read a.py")  # a later turn continues the session; its log is under agent.home

`install-agents`, beside this file, installs them.
"""

import ctypes
import json
import os
import signal
import socket
import struct
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from tests.support.fake_server import KEY

VARIABLE = "PPE_EVAL_TEST_AGENTS"
TURN_SECONDS = 600
CLONE_NEWNET, SET_INTERFACE_FLAGS, INTERFACE_UP = 0x40000000, 0x8914, 1


@contextmanager
def only_loopback():
    """Move this thread, and the threads and processes that it starts, to a network that has only loopback."""
    import fcntl  # not on Windows

    libc = ctypes.CDLL(None, use_errno=True)
    with open("/proc/thread-self/ns/net") as before:
        if libc.unshare(CLONE_NEWNET):
            raise PermissionError("cannot make a network namespace: run as root, or under `unshare -rn`")
        try:
            with socket.socket() as control:
                fcntl.ioctl(control, SET_INTERFACE_FLAGS, struct.pack("16sh22x", b"lo", INTERFACE_UP))
            yield
        finally:
            libc.setns(before.fileno(), CLONE_NEWNET)


class CodingAgent:
    """One agent with a HOME and a project of its own. `settings` are merged into the agent's own settings file."""

    program = ""
    instruction_file = "AGENTS.md"

    def __init__(self, root, folder, settings=None):
        self.root, self.home, self.project = root, folder / "home", folder / "project"
        for each in (self.home, self.project, folder / "tmp"):
            each.mkdir(parents=True)
        path = f"{Path(os.environ[VARIABLE]).resolve() / 'bin'}:/usr/bin:/bin"
        self.environment = {"PATH": path, "HOME": str(self.home), "TMPDIR": str(folder / "tmp"), "LANG": "C.UTF-8"}
        self.environment |= self.set_up(settings or {})
        self.turns = 0
        self.run(["git", "init", "--quiet"])

    def turn(self, text, *options, through=(), resume=None):
        """Type `text` and wait for the end of the turn. `through` is a command that starts the agent."""
        command = self.command(text, self.turns > 0 if resume is None else resume, options)
        self.turns += 1
        return self.run([*through, *command])

    def run(self, command):
        """Run any command as the agent would be run, and end whatever it leaves behind."""
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        command = [str(word) for word in command]
        with subprocess.Popen(command, cwd=self.project, env=self.environment, start_new_session=True, **pipes) as job:
            try:
                output, errors = job.communicate(timeout=TURN_SECONDS)
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(job.pid, signal.SIGKILL)
        assert job.returncode == 0, f"{command[0]} exited with {job.returncode}:\n{output[-2000:]}\n{errors[-4000:]}"
        return subprocess.CompletedProcess(command, 0, output, errors)

    def recall(self, query):
        """A call to the tool that `wrap` registers."""
        return "mcp__ppe__recall", {"query": query}

    def save(self, path, content):
        (self.home / path).parent.mkdir(parents=True, exist_ok=True)
        (self.home / path).write_text(content if isinstance(content, str) else json.dumps(content))


class ClaudeCode(CodingAgent):
    program = "claude"
    instruction_file = "CLAUDE.md"

    def set_up(self, settings):
        self.save(".claude/settings.json", settings)
        quiet = {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "DISABLE_AUTOUPDATER": "1"}
        return {"ANTHROPIC_BASE_URL": self.root, "ANTHROPIC_API_KEY": KEY, **quiet}

    def command(self, text, resume=False, options=()):
        permissions = ["--permission-mode", "acceptEdits", "--allowedTools", "Read,Edit,Bash"]
        return ["claude", "-p", text, *["--continue"] * resume, *permissions, *options]

    def read(self, path):
        return "Read", {"file_path": str(self.project / path)}

    def edit(self, path, old, new):
        return "Edit", {"file_path": str(self.project / path), "old_string": old, "new_string": new}

    def shell(self, command):
        return "Bash", {"command": command}


class Codex(CodingAgent):
    """Its default model has one free-text tool, which runs JavaScript. `settings` are top-level TOML values."""

    program = "codex"

    def set_up(self, settings):
        provider = {"name": "mock", "base_url": f"{self.root}/v1", "wire_api": "responses", "env_key": "OPENAI_API_KEY"}
        values = {
            "model_provider": "mock",
            "sandbox_mode": "workspace-write",
            "check_for_update_on_startup": False,
            "analytics.enabled": False,
            **{f"model_providers.mock.{name}": value for name, value in provider.items()},
            **settings,
        }
        self.save(".codex/config.toml", "".join(f"{name} = {json.dumps(value)}\n" for name, value in values.items()))
        return {"OPENAI_API_KEY": KEY}

    def command(self, text, resume=False, options=()):
        return ["codex", "exec", *options, *["resume", "--last"] * resume, text]

    def read(self, path):
        return self.shell(f"cat {path}")

    def edit(self, path, old, new):
        """`old` and `new` are whole lines."""
        lines = [*(f"-{line}" for line in old.splitlines()), *(f"+{line}" for line in new.splitlines())]
        patch = "\n".join(["*** Begin Patch", f"*** Update File: {path}", "@@", *lines, "*** End Patch"])
        return "exec", f"text(await tools.apply_patch({json.dumps(patch)}));"

    def shell(self, command):
        return "exec", f"text((await tools.exec_command({json.dumps({'cmd': command, 'login': False})})).output);"

    def recall(self, query):
        return "exec", f"text((await tools.mcp__ppe__recall({json.dumps({'query': query})})).content[0].text);"


class OpenCode(CodingAgent):
    program = "opencode"

    def set_up(self, settings):
        provider = {"anthropic": {"options": {"baseURL": f"{self.root}/v1", "apiKey": KEY}}}
        values = {"model": "anthropic/claude-sonnet-5-5", "provider": provider, "snapshot": False, **settings}
        self.save(".config/opencode/opencode.json", values)
        # Without these, each start tries to install its plug-in library.
        needed = {"dependencies": {"@opencode-ai/plugin": "*"}}
        self.save(".config/opencode/package.json", needed)
        self.save(".config/opencode/package-lock.json", {"packages": {"": needed}})
        (self.home / ".config/opencode/node_modules").mkdir()
        return {f"OPENCODE_DISABLE_{name}": "1" for name in ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS")}

    def command(self, text, resume=False, options=()):
        return ["opencode", "run", *["--continue"] * resume, *options, text]

    def read(self, path):
        return "read", {"filePath": str(self.project / path)}

    def edit(self, path, old, new):
        return "edit", {"filePath": str(self.project / path), "oldString": old, "newString": new}

    def shell(self, command):
        return "bash", {"command": command, "description": "Run a command"}

    def recall(self, query):
        return "ppe_recall", {"query": query}


class Pi(CodingAgent):
    """It speaks Chat Completions. The setting `model` is merged into the model's entry, such as its `contextWindow`."""

    program = "pi"

    def set_up(self, settings):
        model = {"id": "gpt-5.5", "contextWindow": 400_000, **settings.get("model", {})}
        provider = {"baseUrl": f"{self.root}/v1", "api": "openai-completions", "apiKey": KEY, "models": [model]}
        self.save(".pi/agent/models.json", {"providers": {"mock": provider}})
        others = {name: value for name, value in settings.items() if name != "model"}
        self.save(".pi/agent/settings.json", {"defaultProvider": "mock", "defaultModel": model["id"], **others})
        return {"PI_OFFLINE": "1", "PI_TELEMETRY": "0"}

    def command(self, text, resume=False, options=()):
        return ["pi", *["--continue"] * resume, *options, "-p", text]

    def read(self, path):
        return "read", {"path": str(path)}

    def edit(self, path, old, new):
        return "edit", {"path": str(path), "edits": [{"oldText": old, "newText": new}]}

    def shell(self, command):
        return "bash", {"command": command}


class GeminiCli(CodingAgent):
    program = "gemini"
    instruction_file = "GEMINI.md"

    def set_up(self, settings):
        values = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        }
        self.save(".gemini/settings.json", values | settings)
        return {"GOOGLE_GEMINI_BASE_URL": self.root, "GEMINI_API_KEY": KEY, "GEMINI_CLI_TRUST_WORKSPACE": "true"}

    def command(self, text, resume=False, options=()):
        return ["gemini", "-m", "gemini-2.5-pro", "--yolo", *["--resume", "latest"] * resume, *options, "-p", text]

    def read(self, path):
        return "read_file", {"file_path": str(path)}

    def edit(self, path, old, new):
        return "replace", {"file_path": str(path), "instruction": "Edit", "old_string": old, "new_string": new}

    def shell(self, command):
        return "run_shell_command", {"command": command}


AGENTS = {agent.program: agent for agent in (ClaudeCode, Codex, OpenCode, Pi, GeminiCli)}


@pytest.fixture
def loopback_only():
    """The test runs in a network of its own. Servers and processes that it starts are there too."""
    if sys.platform != "linux":
        pytest.skip("network namespaces need Linux")
    network = only_loopback()
    try:
        network.__enter__()
    except PermissionError as error:
        pytest.skip(str(error))
    yield
    network.__exit__(None, None, None)


@pytest.fixture
def coding_agent(request, tmp_path_factory):
    """Set up an agent by its program's name, to call the model at the URL `root`."""
    if not os.environ.get(VARIABLE):
        pytest.skip(f"set {VARIABLE} to a folder that tests/support/install-agents has filled")
    request.getfixturevalue("loopback_only")
    return lambda name, root, settings=None: AGENTS[name](root, tmp_path_factory.mktemp(name), settings)
